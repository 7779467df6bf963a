use donegate_rules::error::Result;

use super::Exit;
use super::init::Consent;
use super::setup::{self, Project};
use super::target::current_dir;

/// Undo `donegate init` in this project
///
/// A file that nobody has edited since gets its old bytes back; from any other, only donegate's hook is
/// taken out. Runs and their records stay.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::find(&current_dir()?)?;
        self.consent.carry_out(&project, &setup::uninstall(&project)?)?;
        Ok(Exit::Done)
    }
}
