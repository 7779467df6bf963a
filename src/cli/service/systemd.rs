//! The user's service manager, through its own programs.

use std::process::{Command, Stdio};

use donegate_rules::error::{Error, Result};
use serde::Serialize;

pub const UNIT: &str = "donegate.service";

/// What the manager knows of the unit.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnitState {
    /// `active`, `inactive`, `failed` or another of systemd's words.
    pub activity: String,
    pub enabled: bool,
    pub pid: Option<u32>,
}

/// `None` where the manager has no such unit. An error where there is no manager.
pub fn unit_state() -> Result<Option<UnitState>> {
    let shown = systemctl(&["show", "--property=LoadState,ActiveState,UnitFileState,MainPID", UNIT])?;
    let property = |name| shown.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    Ok((property("LoadState=") != "not-found").then(|| UnitState {
        activity: property("ActiveState=").to_owned(),
        enabled: property("UnitFileState=") == "enabled",
        pid: property("MainPID=").parse().ok().filter(|pid| *pid != 0),
    }))
}

/// Whether the manager outlives the user's last session.
pub fn lingers() -> bool {
    let user = rustix::process::getuid().as_raw().to_string();
    run("loginctl", &["show-user", &user, "--property=Linger", "--value"]).is_ok_and(|said| said.trim() == "yes")
}

pub fn systemctl(arguments: &[&str]) -> Result<String> {
    run("systemctl", &[&["--user"], arguments].concat())
}

fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let failed = |cause: String| Error::failed(format!("`{program} {}` failed: {cause}", arguments.join(" ")));
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
