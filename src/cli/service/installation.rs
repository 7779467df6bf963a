//! The server as a systemd user service.

use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Error, Result};
use etcetera::BaseStrategy;
use serde::Serialize;

use super::systemd::{self, UNIT, UnitState, systemctl};
use super::unit::{self, TOOLCHAIN_VARIABLES, Unit};
use crate::system::environment::Environment;
use crate::system::home::{HOME_VARIABLE, Home};
use crate::system::{environment, files};

pub const LOG_HINT: &str = "see `journalctl --user --unit donegate`";
const MAX_UNIT_BYTES: u64 = 1 << 20;

/// The service that a home has, or could have.
pub struct Service<'a> {
    home: &'a Home,
    pub file: PathBuf,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServiceState {
    #[serde(flatten)]
    pub unit: UnitState,
    /// Whether it goes on after the user's last session.
    pub lingers: bool,
    /// Folders of this terminal's `PATH` in which the service does not look.
    pub missing_from_path: Vec<String>,
}

impl<'a> Service<'a> {
    pub fn of(home: &'a Home) -> Result<Self> {
        let folders = etcetera::base_strategy::Xdg::new().context("cannot find your home folder")?;
        Ok(Self { home, file: folders.config_dir().join("systemd/user").join(UNIT) })
    }

    /// What the service keeps of this terminal's variables, and of those in `more`.
    pub fn environment(&self, more: &[String]) -> Result<Environment> {
        let mut kept = environment::current();
        if let Some(unset) = more.iter().find(|name| !kept.contains_key(*name)) {
            return Err(
                Error::bad_input(format!("the variable {unset} is not set")).hint("export it, and give its name")
            );
        }
        let usual = || environment::MINIMAL.iter().copied().chain(TOOLCHAIN_VARIABLES.split_whitespace());
        // A session's temporary folder may go when the session does.
        let is_usual = |name: &str| name != "TMPDIR" && usual().any(|usual| usual == name);
        // A proxy's password does not go into a unit file unasked.
        let is_way_out = |name: &str, value: &str| environment::NETWORK.contains(&name) && !value.contains('@');
        kept.retain(|name, value| more.contains(name) || is_usual(name) || is_way_out(name, value));
        kept.insert("PATH".into(), terminal_path().join(":"));
        kept.extend(self.home_variable().map(|folder| (HOME_VARIABLE.into(), folder)));
        Ok(kept)
    }

    /// Writes the unit and starts it. The new server takes over from any other of this home.
    pub fn install(&self, unit: &Unit) -> Result<()> {
        let text = unit.render()?;
        systemd::unit_state().map_err(|error| {
            error.hint("it needs a login session with systemd; without one, commands start the server by themselves")
        })?;
        self.own_text()?;
        files::write_atomically(&self.file, text.as_bytes(), 0o644)?;
        // By its path, since the manager may have another XDG_CONFIG_HOME than this terminal.
        systemctl(&["enable", &self.file.to_string_lossy()])?;
        systemctl(&["daemon-reload"])?;
        self.control("restart")
    }

    /// Says whether there was anything to remove.
    pub fn uninstall(&self) -> Result<bool> {
        let (has_file, state) = (self.own_text()?.is_some(), self.state());
        let is_known = state.is_some_and(|state| has_file || state.unit.enabled || state.unit.pid.is_some());
        if is_known {
            self.control("stop")?;
            systemctl(&["disable", UNIT])?;
        }
        if has_file {
            std::fs::remove_file(&self.file).context(format_args!("cannot remove {}", self.file.display()))?;
        }
        if is_known {
            systemctl(&["daemon-reload"])?;
        }
        Ok(has_file || is_known)
    }

    /// `restart` or `stop`.
    pub fn control(&self, verb: &str) -> Result<()> {
        systemctl(&[verb, UNIT]).map(drop).map_err(|error| error.hint(LOG_HINT))
    }

    /// `None` unless the manager has a unit for this home, ours or the package's, and it is in use.
    pub fn state(&self) -> Option<ServiceState> {
        let text = self.own_text().ok().flatten();
        let variable = |name| unit::variable(text.as_deref()?, name);
        let unit = systemd::unit_state().ok().flatten().filter(|_| variable(HOME_VARIABLE) == self.home_variable())?;
        let mut missing_from_path = terminal_path();
        missing_from_path.retain(|folder| variable("PATH").is_some_and(|path| path.split(':').all(|it| it != folder)));
        let in_use = text.is_some() || unit.enabled || unit.pid.is_some();
        in_use.then(|| ServiceState { unit, lingers: systemd::lingers(), missing_from_path })
    }

    /// An error for a unit that somebody else wrote, or that serves another home.
    fn own_text(&self) -> Result<Option<String>> {
        let Some(text) = files::read_text(&self.file, MAX_UNIT_BYTES)? else { return Ok(None) };
        let (cause, hint) = match unit::variable(&text, HOME_VARIABLE) {
            _ if !unit::is_ours(&text) => ("was not written by donegate", "move it away first".to_owned()),
            home if home == self.home_variable() => return Ok(Some(text)),
            home => (
                "serves another home",
                format!("remove it with `{HOME_VARIABLE}={} donegate service uninstall`", home.unwrap_or_default()),
            ),
        };
        Err(Error::conflict(format!("{} {cause}", self.file.display())).hint(hint))
    }

    fn home_variable(&self) -> Option<String> {
        self.home.variable().map(|folder| folder.to_string_lossy().into_owned())
    }
}

fn terminal_path() -> Vec<String> {
    let virtual_env = std::env::var_os("VIRTUAL_ENV").filter(|folder| !folder.is_empty());
    unit::shared_path(&std::env::var("PATH").unwrap_or_default(), virtual_env.as_deref().map(Path::new))
}
