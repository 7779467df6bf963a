//! Takes secret values out of text.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::HIDDEN;

/// A shorter value, such as `1` or `test`, is too common to hide wherever it stands.
const SHORTEST: usize = 6;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let endings = "token|secret|password|passwd|passphrase|key|credentials?|webhook";
    Regex::new(&format!("(?i-u)({endings})($|[_.-])|(^|[_.-])(pass|pat|auth|dsn|cookie)$|[_-]pwd$")).unwrap()
});
/// Rarer names, whose values are hidden too.
static OTHER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)(api_?(keys|tokens)|passwords|(token|secret|password|_key)[0-9]+|_pw|(db|ssh|smtp)pass)$")
        .unwrap()
});
/// The password in a connection string: `Server=db;Password=x`, `jdbc:postgresql://db/app?password=x`.
static IN_A_CONNECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[;?& ](password|pwd|accountkey)=(?<value>[^;&\s]+)").unwrap());
/// The name of a variable that says where a secret is, or which one, and does not hold it.
static POINTER_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)[_-](file|path|dir|name|stdin)$").unwrap());

const VALUE: &str = r#"(?<value>"[^"\n]*"|'[^'\n]*'|[^ \t\r\n"';&|]+)"#;
/// `NAME=value`, `"name": "value"`, `--name value`.
static NAMED: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let name = "(?<name>[A-Za-z_][A-Za-z0-9_.-]*)";
    [format!(r#"{name}["']?[ \t]*[=:][ \t]*{VALUE}"#), format!("--{name}[ \t]+{VALUE}")]
        .map(|pattern| Regex::new(&pattern).unwrap())
});
/// The ways in which well-known programs take a password that has no name.
static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
    let flags = r#"curl .*(-u|--user) *["']?[^ :]+:|(mysql[a-z]*|mariadb) (.* )?-p|(sshpass|login( .*)?) -p *|redis-cli (.* )?-a +"#;
    Regex::new(&format!("({flags}){VALUE}")).unwrap()
});
/// What is a secret by its shape, in any text.
static SHAPES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r#"://[^ \t\r\n/:@"']*:(?<value>[^ \t\r\n/"'$<{][^ \t\r\n/"']*)@"#,
        r"(?i-u)authorization: *(bearer|basic|token) +(?<value>[a-z0-9._~+/=-]{6,})",
        r"(?-u)\b(?<value>(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(ant|proj)-|sk_live_|npm_|pypi-Ag)[\w-]*[A-Za-z0-9]{20}[\w-]*|AKIA[A-Z0-9]{16})",
        r"PRIVATE KEY-----\r?\n(?<value>[A-Za-z0-9+/=\r\n]{40,})",
        r"https?://(?<value>[A-Za-z0-9_-]{20,})@",
    ]
    .map(|pattern| Regex::new(pattern).unwrap())
});

/// Whether a variable, a flag or a setting of this name holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    // Git fails outright when one of its numbered `GIT_CONFIG_KEY_` variables is missing.
    !name.starts_with("GIT_CONFIG_") && SECRET_NAME.is_match(name)
}

fn holds_a_secret(name: &str) -> bool {
    (names_a_secret(name) || OTHER_NAME.is_match(name)) && !POINTER_NAME.is_match(name)
}

fn value<'t>(found: &Captures<'t>) -> &'t str {
    found.name("value").map_or("", |value| value.as_str().trim_matches(['"', '\'']))
}

/// The credentials that a command line or a file of settings spells out. A reference such as `$TOKEN` is none.
fn credentials(text: &str) -> Vec<Captures<'_>> {
    let mut found: Vec<_> = SHAPES.iter().chain([&*UNNAMED]).flat_map(|shape| shape.captures_iter(text)).collect();
    for pattern in NAMED.iter() {
        let mut from = 0;
        // The search goes on from the name, since a value may hold another pair: `sh -c "TOKEN=x make"`.
        while let Some(pair) = pattern.captures_at(text, from) {
            from = pair.name("name").map_or(text.len(), |name| name.end());
            // `test:auth:unit` is the name of a script.
            let is_one_word = pair[0].starts_with(&format!("{}:{}", &pair["name"], &pair["value"]));
            if holds_a_secret(&pair["name"]) && !is_one_word {
                found.push(pair);
            }
        }
    }
    found.retain(|found| {
        let value = value(found);
        !matches!(value, "" | "true" | "false" | HIDDEN) && !value.starts_with(['$', '`', '-', '{'])
    });
    found
}

pub(super) fn has_credential(text: &str) -> bool {
    !credentials(text).is_empty()
}

/// Hides the secrets that it was shown, and whatever has the shape of one: a password in a URL, an `Authorization`
/// header, a well-known kind of token, a private key.
#[derive(Clone, Default)]
pub struct Scrubber {
    replacements: BTreeMap<String, String>,
}

impl Scrubber {
    /// Learns the values of secret variables, and the passwords of URLs and connection strings in any variable.
    pub fn with_environment(mut self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        for (name, text) in variables {
            if holds_a_secret(name.as_ref()) {
                text.as_ref().lines().for_each(|line| self.learn(line.trim()));
            }
            for shape in [&SHAPES[0], &*IN_A_CONNECTION] {
                shape.captures_iter(text.as_ref()).for_each(|found| self.learn(value(&found)));
            }
        }
        self
    }

    /// Learns the credentials in a command line, or in the text of a secret file such as `.env`.
    pub fn with_text(mut self, text: &str) -> Self {
        for found in credentials(text) {
            let (whole, value) = (&found[0], value(&found));
            self.learn(value);
            if let Some((before, after)) = whole.rsplit_once(value).filter(|_| value.len() < SHORTEST) {
                self.replacements.insert(whole.to_owned(), format!("{before}{HIDDEN}{after}"));
            }
        }
        self
    }

    /// As [`Self::with_text`], for a secret file. There a value runs to the end of its line, `&` and spaces included.
    pub fn with_file(mut self, text: &str) -> Self {
        for (name, rest) in text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('=')) {
            let value = rest.split(" #").next().unwrap_or(rest).trim().trim_matches(['"', '\'']);
            let is_a_name = name.trim().chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
            let is_a_reference = value.starts_with("${") || value.starts_with("$(");
            if is_a_name && holds_a_secret(name.trim()) && !is_a_reference && value.len() >= SHORTEST {
                self.learn(value);
                // The longest match goes first, and `NAME=a` must not come before `NAME=a&b`.
                self.replacements.insert(format!("{name}={rest}"), format!("{name}={}", rest.replace(value, HIDDEN)));
            }
        }
        self.with_text(text)
    }

    fn learn(&mut self, value: &str) {
        if value.len() >= SHORTEST && !HIDDEN.contains(value) {
            self.replacements.insert(value.to_owned(), HIDDEN.to_owned());
        }
    }

    /// Scrub a text before cutting it: half of a secret is not recognised.
    pub fn scrub(&self, text: &str) -> String {
        let mut known: Vec<_> = self.replacements.iter().filter(|(secret, _)| text.contains(*secret)).collect();
        // One secret may be a part of another.
        known.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        let text = known.into_iter().fold(text.to_owned(), |text, (secret, shown)| text.replace(secret, shown));
        SHAPES.iter().fold(text, |text, shape| {
            let hide = |found: &Captures| {
                let (before, after) = found[0].rsplit_once(found["value"].trim_end()).unwrap_or_default();
                format!("{before}{HIDDEN}{after}")
            };
            shape.replace_all(&text, hide).into_owned()
        })
    }

    /// The same, but for the `names` in it. Where a password is `postgres`, `src/postgres.py` is still that file.
    pub fn scrub_around(&self, text: &str, names: &[&str]) -> String {
        let is_at_risk = |name: &&&str| {
            !self.replacements.contains_key(**name) && self.replacements.keys().any(|secret| name.contains(secret))
        };
        match names.iter().filter(is_at_risk).filter(|name| text.contains(**name)).max_by_key(|name| name.len()) {
            Some(name) => Vec::from_iter(text.split(name).map(|part| self.scrub_around(part, names))).join(name),
            None => self.scrub(text),
        }
    }

    /// A command line as it may be stored or sent.
    pub fn command(line: &str) -> String {
        Self::default().with_text(line).scrub(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_loses_its_credentials_and_nothing_else() {
        for (line, shown) in [
            ("PGPASSWORD=abc psql", "PGPASSWORD=(hidden) psql"),
            (r#"sh -c "API_KEY='two words' make""#, r#"sh -c "API_KEY='(hidden)' make""#),
            ("deploy --password hunter2 --token=x1", "deploy --password (hidden) --token=(hidden)"),
            ("psql postgres://me:p@ss@db/app", "psql postgres://me:(hidden)@db/app"),
            ("curl -s -u me:hunter2 http://x", "curl -s -u me:(hidden) http://x"),
            ("curl -H 'Authorization: Bearer abcdef12' x", "curl -H 'Authorization: Bearer (hidden)' x"),
            ("mysql -u root -phunter2 app", "mysql -u root -p(hidden) app"),
        ] {
            assert_eq!(Scrubber::command(line), shown);
            assert_eq!(Scrubber::command(shown), shown);
        }
        for line in ["TOKEN=$(cat t) make", "cargo test -p app key::tests", "x --key-file a.pem", "npm run test:auth"] {
            assert_eq!(Scrubber::command(line), line);
        }
    }

    #[test]
    fn rarer_names_and_connection_strings_are_known() {
        for (name, text) in [
            ("API_KEYS", "hunter2"),
            ("DB_PW", "hunter2"),
            ("TOKEN2", "hunter2"),
            ("SSHPASS", "hunter2"),
            ("DB", "Server=db;Password=hunter2;"),
            ("DB", "jdbc:postgresql://db/app?user=me&password=hunter2"),
            ("REMOTE", "https://hunter2hunter2hunter2@git.example/app"),
        ] {
            let shown = Scrubber::default().with_environment([(name, text)]).scrub(text);
            assert!(!shown.contains("hunter2"), "{name}={shown}");
        }
        assert_eq!(Scrubber::default().with_environment([("MAX_TOKENS", "128000")]).scrub("128000"), "128000");
    }

    #[test]
    fn output_loses_the_values_of_secret_variables_and_files() {
        let variables = [
            ("NPM_TOKEN", "abcdef"),
            ("DB_PASS", "abcdef-longer"),
            ("DATABASE_URL", "postgres://me:s3cretive@db/app"),
            ("USE_KEY", "1"),
            ("PWD", "/home/me"),
            ("KEY_FILE", "/home/me"),
        ];
        let scrubber = Scrubber::default().with_environment(variables).with_text("STRIPE_SECRET=\"from-a-file\"\r\n");
        assert_eq!(
            scrubber.scrub("1 abcdef abcdef-longer s3cretive from-a-file /home/me"),
            "1 (hidden) (hidden) (hidden) (hidden) /home/me"
        );
        assert_eq!(scrubber.scrub(&format!("got ghp_{}.", "a1".repeat(18))), "got (hidden).");
    }

    #[test]
    fn a_value_in_a_file_is_hidden_whole() {
        let file =
            "export SECRET_KEY=ab&cd;ef|gh\nPASSWORD=two words # old\r\nAPI_KEY=-dashed\nTOKEN=${OTHER}\nMODE=testing";
        assert_eq!(
            Scrubber::default().with_file(file).scrub("ab&cd;ef|gh, two words, -dashed, ${OTHER}, testing"),
            "(hidden), (hidden), (hidden), ${OTHER}, testing"
        );
        let line = "DB_PASSWORD=x&secret";
        assert_eq!(Scrubber::default().with_file(line).scrub(line), "DB_PASSWORD=(hidden)");
    }
}
