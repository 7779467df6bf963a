//! Where a server keeps its state, and how commands find that server.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::system::files;

pub const HOME_VARIABLE: &str = "DONEGATE_HOME";

#[derive(Clone, Debug)]
pub struct Home {
    state: PathBuf,
    config: PathBuf,
}

/// The content of `endpoint.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    pub token: String,
    pub pid: u32,
}

impl Home {
    /// `$DONEGATE_HOME`, else the XDG folders. Creates nothing.
    pub fn locate() -> Result<Self> {
        if let Some(folder) = std::env::var_os(HOME_VARIABLE).filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(std::path::absolute(folder).context(HOME_VARIABLE)?));
        }
        let xdg = etcetera::base_strategy::Xdg::new()
            .context("cannot find your home folder")
            .map_err(|error| error.hint(format!("set HOME or {HOME_VARIABLE}")))?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self { state: state.join("donegate"), config: xdg.config_dir().join("donegate") })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.clone(), state: folder }
    }

    /// What `$DONEGATE_HOME` must be for another process to find this home, unless it is the XDG one.
    pub fn variable(&self) -> Option<&Path> {
        (self.state == self.config).then_some(&self.state)
    }

    /// Makes the state folder, private to its owner.
    pub fn create(&self) -> Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.state)
            .and_then(|()| fs::set_permissions(&self.state, Permissions::from_mode(0o700)))
            .context(format_args!("cannot create {}", self.state.display()))
            .map_err(|error| error.hint(format!("point {HOME_VARIABLE} at a folder that you may write")))
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.json")
    }

    /// The log of a server that a command started.
    pub fn log_file(&self) -> PathBuf {
        self.state.join("server.log")
    }

    /// Where the last server listened. It may be dead by now.
    pub fn endpoint(&self) -> Option<Endpoint> {
        serde_json::from_slice(&fs::read(self.endpoint_file()).ok()?).ok()
    }

    pub fn publish(&self, endpoint: &Endpoint) -> Result<()> {
        let json = serde_json::to_vec(endpoint).context("cannot encode the endpoint")?;
        files::write_atomically(&self.endpoint_file(), &json, 0o600)
    }

    pub fn endpoint_file(&self) -> PathBuf {
        self.state.join("endpoint.json")
    }
}
