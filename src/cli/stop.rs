use donegate_rules::error::Result;
use donegate_rules::verdict::Ending;
use donegate_watchers::Checkout;

use super::target::{Target, current_dir};
use super::ui::{self, Format};
use super::{Exit, end, report};
use crate::api::{RunDetail, RunFilter, RunList};
use crate::client::Client;
use crate::system::lease::Holder;

/// The emergency stop: end this repository's live runs and plans, and the commands that `donegate run` started
///
/// Outside a repository it stops every live run. Exits 3 if work is left unbuilt.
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
        let here =
            current_dir().ok().filter(|_| !self.all).and_then(|folder| donegate_watchers::discover(&folder).ok());
        let (named, asker) = (self.run.clone(), client.clone());
        let told = self.tell_commands(&client, here.as_ref());
        let stopped = client.unless_silent(|| true, move || end_runs(&asker, named, here, &told))?;
        self.format.print(&stopped, |stopped| match &stopped[..] {
            [] if self.all => "No run is live.".to_owned(),
            [] => "No run is live here. `donegate stop --all` stops those of other repositories.".to_owned(),
            _ => stopped.iter().map(report::ending).collect::<Vec<_>>().join("\n"),
        })?;
        Ok(Exit::of_run(stopped.iter().map(|run| run.summary.unbuilt).sum(), true))
    }

    /// Signals the commands themselves, which takes no server. Returns the ids of their runs.
    fn tell_commands(&self, client: &Client, here: Option<&Checkout>) -> Vec<String> {
        let mut holders = Holder::all(&client.home);
        holders.retain(|(topic, holder)| match (&self.run, here) {
            (Some(name), _) => name == topic || holder.run_id.as_ref() == Some(name),
            (None, Some(here)) => {
                donegate_watchers::discover(&holder.work_tree).is_ok_and(|it| it.common_dir == here.common_dir)
            }
            (None, None) => true,
        });
        holders.retain(|(_, holder)| holder.stop());
        for (topic, holder) in &holders {
            ui::note(format_args!(
                "Stopping the {} {topic}.",
                if holder.run_id.is_some() { "command of" } else { "plan" }
            ));
        }
        holders.into_iter().filter_map(|(_, holder)| holder.run_id).collect()
    }
}

/// A command that was `told` may have ended its run already.
fn end_runs(client: &Client, named: Option<String>, here: Option<Checkout>, told: &[String]) -> Result<Vec<RunDetail>> {
    let mut runs = if named.is_some() {
        vec![Target { run: named }.find(client)?]
    } else {
        let live = RunFilter { live: Some(true), work_dir: here.map(|here| here.work_tree), limit: None };
        client.query::<RunList>("/runs", &live)?.runs
    };
    for id in told {
        if runs.iter().all(|run| run.run_id != *id) {
            runs.push(client.run(id)?.summary);
        }
    }
    // One that fails must not keep the others running.
    let ends: Vec<_> = runs.iter().map(|run| end::end(client, run, Ending::EMERGENCY_STOP)).collect();
    ends.into_iter().collect()
}
