//! This process's variables, to hand to the commands that the server runs on its behalf.

use std::ffi::OsString;

use donegate_rules::secret::names_a_secret;

/// The variables that a command runs with.
pub type Environment = std::collections::BTreeMap<String, String>;

/// Set for the command that `donegate run` starts.
pub const RUN_VARIABLE: &str = "DONEGATE_RUN";

/// All that a server started by a command passes on, so that one project's variables never reach another's.
pub const MINIMAL: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "LANG",
    "TZ",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
];

/// How the outside is reached. Such a server borrows them for its notices, the forges and the judge.
pub const NETWORK: &[&str] = &[
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];
/// Tells a server that its [`NETWORK`] variables are borrowed.
const BORROWED: &str = "DONEGATE_BORROWED_NETWORK";

/// A variable that is not UTF-8 cannot travel in JSON, and is left out.
pub fn current() -> Environment {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

/// A run's environment is lost with the server that it was registered with.
pub fn or_current(registered: Option<std::sync::Arc<Environment>>) -> std::sync::Arc<Environment> {
    registered.unwrap_or_else(|| current().into())
}

/// The run that this process was started under.
pub fn enclosing_run() -> Option<String> {
    std::env::var(RUN_VARIABLE).ok().filter(|id| !id.is_empty())
}

/// The path of this program. After an upgrade that is the new one, though this process runs the old.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), Into::into))
}

/// What a command gives the server that it starts.
pub fn for_server() -> impl Iterator<Item = (&'static str, OsString)> {
    let kept = MINIMAL.iter().chain(NETWORK).filter_map(|name| Some((*name, std::env::var_os(name)?)));
    kept.chain([(BORROWED, "1".into())])
}

/// What a judge command runs with: the variables of the command that registered the run, else the server's own
/// less its secrets.
pub fn for_judge(registered: Option<&Environment>) -> Environment {
    let mut variables = registered.cloned().unwrap_or_else(current);
    // An agent CLI that acts as the judge must not take itself for a part of the run.
    variables.retain(|name, _| name != RUN_VARIABLE && (registered.is_some() || !names_a_secret(name)));
    variables
}

/// The same for a check, which is a project's code, and so gets nothing that the server borrowed from another.
pub fn for_checks(registered: Option<&Environment>) -> Environment {
    let mut variables = for_judge(registered);
    if variables.remove(BORROWED).is_some() {
        variables.retain(|name, _| !NETWORK.contains(&name.as_str()));
    }
    variables
}
