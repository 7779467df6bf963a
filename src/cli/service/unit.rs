//! The text of the unit: the one in `contrib/`, fitted to this program and this user's toolchain.

use std::path::Path;

use donegate_rules::error::{Error, Result};

use crate::system::environment::Environment;

const PACKAGED: &str = include_str!("../../../contrib/systemd/donegate.service");
const HEADER: &str =
    "# Written by `donegate service install`. Keep your own changes in `systemctl --user edit donegate`.";

/// What says where toolchains and their caches are. None of them is a secret or belongs to one project.
pub const TOOLCHAIN_VARIABLES: &str = "CARGO_HOME RUSTUP_HOME GOROOT GOPATH GOMODCACHE JAVA_HOME GRADLE_USER_HOME \
    MAVEN_HOME ANDROID_HOME DOTNET_ROOT NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_DIR PYENV_ROOT RBENV_ROOT \
    GEM_HOME GEM_PATH ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NIX_PATH NIX_SSL_CERT_FILE PKG_CONFIG_PATH \
    LD_LIBRARY_PATH XDG_CACHE_HOME CLAUDE_CONFIG_DIR CODEX_HOME GH_CONFIG_DIR";

pub struct Unit<'a> {
    pub program: &'a str,
    pub listen: Option<&'a str>,
    pub environment: &'a Environment,
    /// Whether checks are kept from gaining privileges.
    pub confined: bool,
}

impl Unit<'_> {
    pub fn render(&self) -> Result<String> {
        let mut start = format!("ExecStart={} serve --service", quote(self.program)?);
        if let Some(address) = self.listen {
            start += &format!(" --listen {}", quote(address)?);
        }
        let wanted = PACKAGED.split("\n\n").filter(|block| self.confined || !block.contains("NoNewPrivileges="));
        let mut lines = vec![HEADER.to_owned()];
        for line in wanted.flat_map(|block| block.lines().chain([""])) {
            lines.push(if line.starts_with("ExecStart=") { start.clone() } else { line.to_owned() });
        }
        for (name, value) in self.environment {
            lines.push(format!("Environment={}", quote(&format!("{name}={value}"))?));
        }
        Ok(lines.join("\n") + "\n")
    }
}

pub fn is_ours(text: &str) -> bool {
    text.starts_with(HEADER)
}

/// The value that a rendered unit gives to a variable.
pub fn variable(text: &str, name: &str) -> Option<String> {
    let mut settings = text.lines().filter_map(|line| shlex::split(line.strip_prefix("Environment=")?)?.pop());
    settings.find_map(|setting| Some(setting.strip_prefix(name)?.strip_prefix('=')?.replace("%%", "%")))
}

/// `path` less the folders that belong to the project which the terminal happens to be in.
pub fn shared_path(path: &str, virtual_env: Option<&Path>) -> Vec<String> {
    let is_shared = |folder: &Path| {
        folder.is_absolute()
            && !folder.ends_with("node_modules/.bin")
            && virtual_env.is_none_or(|own| !folder.starts_with(own))
    };
    path.split(':').filter(|folder| is_shared(Path::new(folder))).map(Into::into).collect()
}

fn quote(text: &str) -> Result<String> {
    if text.contains(char::is_control) {
        return Err(Error::bad_input(format!("{text:?} has a control character, which a unit file cannot hold"))
            .hint("change or unset it for this command"));
    }
    Ok(format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_service_gets_no_folder_of_one_project() {
        let path = "/work/app/.venv/bin:/work/app/node_modules/.bin::.:bin:/home/me/.cargo/bin:/usr/bin";
        assert_eq!(shared_path(path, Some(Path::new("/work/app/.venv"))), ["/home/me/.cargo/bin", "/usr/bin"]);
    }

    #[test]
    fn a_value_reads_back_and_cannot_add_a_line() {
        let render = |value: &str| {
            let environment = &Environment::from([("A".into(), value.into())]);
            Unit { program: "/bin/donegate", listen: None, environment, confined: true }.render()
        };
        let awkward = r#"50%h "a" \b $c 'd' #e"#;
        assert_eq!(variable(&render(awkward).unwrap(), "A").as_deref(), Some(awkward));
        assert!(render("a\nExecStartPre=/bin/false").is_err());
    }
}
