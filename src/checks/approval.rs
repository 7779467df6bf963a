//! Commands that come from a project run outside the agent's sandbox, so each is approved once.

use std::path::{Path, PathBuf};

use donegate_rules::error::Result;
use donegate_watchers::Checkout;
use sha2::{Digest, Sha256};

use super::test_command;
use crate::config::{self, Settings};
use crate::system::files;
use crate::system::home::Home;

/// One repository's approved commands: an empty file each, in the state folder.
pub struct Approvals<'a> {
    pub home: &'a Home,
    pub checkout: &'a Checkout,
}

/// What the server would run on a project's say-so.
pub struct ProjectCommands {
    pub commands: Vec<String>,
    /// No checks are configured, and this is a guess at the test command.
    pub detected: bool,
}

impl Approvals<'_> {
    pub fn cover(&self, commands: &[String]) -> bool {
        commands.iter().all(|command| self.marker(command).exists())
    }

    pub fn grant(&self, commands: &[String]) -> Result<()> {
        let mut new = commands.iter().map(|command| self.marker(command)).filter(|marker| !marker.exists());
        new.try_for_each(|marker| self.home.create().and_then(|()| files::write_atomically(&marker, b"", 0o600)))
    }

    fn marker(&self, command: &str) -> PathBuf {
        let repository = self.checkout.common_dir.as_os_str().as_encoded_bytes();
        let digest = Sha256::digest([repository, b"\0", command.as_bytes()].concat());
        self.home.state().join("approved").join(base16ct::lower::encode_string(&digest))
    }
}

impl ProjectCommands {
    /// `subfolder` is where in the work tree the user is.
    pub fn of(work_tree: &Path, subfolder: &Path, settings: &Settings) -> Result<Self> {
        let mut commands = without_blanks(&settings.checks);
        let detected = commands.is_empty();
        if detected {
            commands.extend(nearest_test_command(work_tree, subfolder));
        } else if config::project_layer(work_tree)?.is_none_or(|layer| layer.get("checks").is_none()) {
            // The server's own configuration is the operator's word already.
            commands.clear();
        }
        Ok(Self { commands, detected })
    }
}

/// A blank command would be a check that cannot fail.
pub fn without_blanks(commands: &[String]) -> Vec<String> {
    commands.iter().filter(|command| !command.trim().is_empty()).cloned().collect()
}

/// In a repository of several projects, that of the one that the user is in.
fn nearest_test_command(work_tree: &Path, subfolder: &Path) -> Option<String> {
    subfolder.ancestors().find_map(|folder| {
        let command = test_command(&work_tree.join(folder))?;
        match folder.to_str()? {
            "" => Some(command),
            folder => Some(format!("cd {} && {command}", shlex::try_quote(&format!("./{folder}")).ok()?)),
        }
    })
}
