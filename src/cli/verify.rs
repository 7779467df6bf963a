use std::path::PathBuf;

use donegate_rules::error::Result;

use super::Exit;
use super::target::{self, Target};
use super::ui::{self, Format, style};
use crate::api::{CeremonyRequest, CeremonyResult, Topic};
use crate::client::Client;

/// Have the server check an artifact, and clear it if it passes
///
/// The server runs the run's checks, and its judge if it has one. A spec, audit or incident document
/// also needs docs/specs/reports/<slug>-convergence.md, naming the files that carry it out.
/// Exits 0 if it passed, else 1.
#[derive(clap::Args)]
pub struct Args {
    /// The file, from this folder or from the top of the work tree
    path: PathBuf,

    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = self.target.find(&client)?;
        let (_, spec_path) = target::locate(&client, &run, &self.path)?;
        let request = CeremonyRequest { spec_path, topic_id: Some(Topic(run.run_id)), environment: None };
        let result: CeremonyResult =
            ui::progress("Checking it", || client.post_across_restart("/spec/conformance-check", &request))?;
        self.format.print(&result, |result| {
            let outcome = if result.passed { style("passed:").green() } else { style("not passed:").red() };
            format!("{} {}", outcome.bold(), ui::lines(&result.reason))
        })?;
        Ok(if result.passed { Exit::Done } else { Exit::Failed })
    }
}
