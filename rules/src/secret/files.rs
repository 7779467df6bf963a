//! Which files are secret.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::scrub::has_credential;

/// How many bytes at the start of a file decide whether it is secret.
pub const SECRET_IS_WITHIN: usize = 16 * 1024;

fn file_names(pattern: &str) -> Regex {
    Regex::new(&format!("(?isx-u)(^|/)({pattern})$")).unwrap()
}

/// Files that exist to hold credentials.
static ALWAYS: LazyLock<Regex> = LazyLock::new(|| {
    file_names(
        r"\.env([._-][^/]*)? | [^/]*\.(env|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate(\.backup)?)
        | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | [._]netrc | \.dev\.vars | kubeconfig
        | \.(pypirc|pgpass|htpasswd|git-credentials|vault-token|s3cfg|boto|dockercfg|authinfo)
        | \.?(credentials|secrets)(\.(json|ya?ml|toml|ini|txt|tfrc\.json))? | application_default_credentials\.json
        | (client_secret|service[-_]?account)[^/]*\.json | \.docker/config\.json | \.kube/config | gh/hosts\.yml",
    )
});
/// Settings that projects commit, and that people also put credentials into.
static SOMETIMES: LazyLock<Regex> = LazyLock::new(|| {
    file_names(
        r"\.(npmrc|envrc(\.[^/]*)?|yarnrc(\.yml)?|gemrc|terraformrc|my\.cnf|sentryclirc) | [^/]*\.tfvars(\.json)?
        | pip\.(conf|ini) | (auth|token|local\.settings)\.json | (gradle|local)\.properties | \.bundle/config",
    )
});
static TEMPLATE: LazyLock<Regex> =
    LazyLock::new(|| file_names(r"([^/]*[._-])?(example|sample|template|dist|defaults|schema)(\.[^/]*)?"));
/// A Helm chart's, which is filled in from elsewhere.
static CHART: LazyLock<Regex> = LazyLock::new(|| file_names(r"templates/secrets\.ya?ml"));
static SOURCE: LazyLock<Regex> =
    LazyLock::new(|| file_names(r"[^/]*\.(rs|go|py|rb|[cm]?[jt]sx?|java|kt|c|cc|cpp|h|cs|php|swift|md)"));
/// A key file, or a cloud service account.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let header = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----";
    Regex::new(&format!(r#"(?mR)^\u{{feff}}?{header}\s*$|"private_key"\s*:\s*"{header}|^AGE-SECRET-KEY-1"#)).unwrap()
});

/// Whether its name alone is a reason to ask [`is_secret_file`].
pub fn is_named_like_a_secret(path: &str) -> bool {
    ALWAYS.is_match(path.as_bytes()) || SOMETIMES.is_match(path.as_bytes())
}

/// Whether a file must not be committed, stored or shown to a judge. `content` is called only where the name does not
/// decide, and need give no more than [`SECRET_IS_WITHIN`] bytes.
pub fn is_secret_file<C: AsRef<[u8]>>(path: impl AsRef<Path>, content: impl FnOnce() -> C) -> bool {
    let path = path.as_ref().as_os_str().as_encoded_bytes();
    // A test that embeds a throwaway key is somebody's work, and so is `.env.ts`.
    if SOURCE.is_match(path) {
        return false;
    }
    let is_template = TEMPLATE.is_match(path);
    let is_of_a_chart = CHART.is_match(path);
    if ALWAYS.is_match(path) && !is_template && !is_of_a_chart {
        return true;
    }
    let content = content();
    let start = &content.as_ref()[..content.as_ref().len().min(SECRET_IS_WITHIN)];
    PRIVATE_KEY.is_match(start)
        || (is_of_a_chart
            && (!start.windows(2).any(|it| it == b"{{") || has_credential(&String::from_utf8_lossy(start))))
        || (SOMETIMES.is_match(path) && !is_template && has_credential(&String::from_utf8_lossy(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_secret_by_its_name_or_by_what_it_holds() {
        let key = "-----BEGIN OPENSSH PRIVATE KEY-----\r\nabc\r\n";
        let secret = [
            (".env", ""),
            ("api/.ENV.local", ""),
            ("home/.netrc", ""),
            (".pypirc", ""),
            ("config/credentials.json", ""),
            (".aws/credentials", ""),
            ("client_secret_12.json", ""),
            (".docker/config.json", ""),
            (".npmrc", "//registry.example/:_authToken=abc\n"),
            (".envrc", "use flake\nexport API_KEY='abc'\n"),
            ("prod.tfvars", "db_password = \"abc\"\n"),
            ("pip.conf", "index-url = https://me:abc@index.example/\n"),
            ("auth.json", r#"{"password": "abc"}"#),
            ("deploy/server.pem", key),
            ("key.example", key),
            ("chart/templates/secrets.yaml", "db: aHVudGVyMg==\n"),
            ("chart/templates/secrets.yaml", "name: {{ .Release.Name }}\npassword: abc\n"),
        ];
        let plain = [
            (".env.example", "TOKEN=abc"),
            (".env.d.ts", ""),
            ("chart/templates/secrets.yaml", "kind: Secret\npassword: {{ .Values.password | b64enc }}\n"),
            (".npmrc", "save-exact=true\nalways-auth=true\n//registry.example/:_authToken=${NPM_TOKEN}\n"),
            (".envrc", "use flake\n"),
            ("src/credentials.rs", ""),
            ("secrets/index.html", ""),
            ("config.json", ""),
            ("tests/tls.py", key),
            ("cert.pem", "-----BEGIN CERTIFICATE-----\n"),
        ];
        for (files, expected) in [(&secret[..], true), (&plain[..], false)] {
            for (path, content) in files {
                assert_eq!(is_secret_file(path, || content), expected, "{path}");
            }
        }
    }
}
