use donegate_rules::error::Result;
use donegate_rules::verdict::Ending;

use super::target::{Target, current_dir};
use super::ui::Format;
use super::{Exit, end, plan, report};
use crate::api::{RunFilter, RunList};
use crate::client::Client;

/// The emergency stop: end this repository's live runs and plans, and the commands that `donegate run` started
///
/// Outside a repository it stops every live run. Exits 3 if artifacts are left unbuilt.
#[derive(clap::Args)]
pub struct Args {
    /// Stop only the run with this topic or id
    #[arg(long, visible_alias = "topic", value_name = "RUN", conflicts_with = "all")]
    run: Option<String>,

    /// Stop the live runs of every repository
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let runs = if self.run.is_some() {
            vec![Target { run: self.run }.find(&client)?]
        } else {
            let work_dir =
                current_dir().ok().filter(|it| !self.all && donegate_watchers::Checkout::discover(it).is_ok());
            let live = RunFilter { live: Some(true), work_dir, limit: None };
            let runs = client.query::<RunList>("/runs", &live)?.runs;
            plan::tenure::stop(&client, live.work_dir.as_deref())?;
            runs
        };
        // One that fails must not keep the others running.
        let ends: Vec<_> = runs.iter().map(|run| end::end(&client, run, Ending::EMERGENCY_STOP)).collect();
        let stopped = ends.into_iter().collect::<Result<Vec<_>>>()?;
        self.format.print(&stopped, |stopped| match &stopped[..] {
            [] if self.all => "No run is live.".to_owned(),
            [] => "No run is live here. `donegate stop --all` stops those of other repositories.".to_owned(),
            _ => stopped.iter().map(report::ending).collect::<Vec<_>>().join("\n"),
        })?;
        Ok(Exit::of_run(stopped.iter().map(|run| run.summary.unbuilt).sum(), true))
    }
}
