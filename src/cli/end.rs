use donegate_rules::error::Result;
use donegate_rules::verdict::CommandEnd;

use super::target::Target;
use super::ui::{self, Format};
use super::{Exit, report};
use crate::api::{RunDetail, RunEnd, RunEnded, RunSummary};
use crate::client::{Client, segment};
use crate::system::lease::Lease;

/// End a run without a met claim, and report what it leaves unbuilt
///
/// Exits 3 if work is left unbuilt, which also leaves an attention item.
#[derive(clap::Args)]
pub struct Args {
    /// Why the run ends, for the operator
    #[arg(long, value_name = "TEXT", default_value = "by hand")]
    reason: String,

    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = end(&client, &self.target.find(&client)?, &self.reason)?;
        self.format.print(&run, report::ending)?;
        Ok(Exit::of_run(run.summary.unbuilt, true))
    }
}

pub fn end(client: &Client, run: &RunSummary, reason: &str) -> Result<RunDetail> {
    send(client, run, reason, RunEnd::default())
}

/// Ends the run of a command that has exited, or reports what that made after somebody else ended it.
pub fn after_command(
    client: &Client,
    run: &RunSummary,
    reason: &str,
    command: Option<CommandEnd>,
) -> Result<RunDetail> {
    send(client, run, reason, RunEnd { command_exited: true, command, ..RunEnd::default() })
}

/// Ends the runs that were started inside one whose command has exited, unless they have a command of their own
/// that goes on. Returns those that leave something unbuilt: it is theirs, but must not hide behind a success.
pub fn inner_runs(client: &Client, outer: &RunDetail) -> Result<Vec<RunDetail>> {
    let mut loud = Vec::new();
    for id in &outer.inner_runs {
        let inner = client.run(id)?.summary;
        if !Lease::is_held(&Lease::named(&client.home, &inner.topic_id)) {
            let inner = after_command(client, &inner, "the run around it has ended", None)?;
            let further = inner_runs(client, &inner)?;
            loud.extend(Some(inner).filter(|inner| inner.summary.unbuilt > 0).into_iter().chain(further));
        }
    }
    Ok(loud)
}

fn send(client: &Client, run: &RunSummary, reason: &str, request: RunEnd) -> Result<RunDetail> {
    let request = RunEnd { reason: Some(reason.to_owned()), run_id: Some(run.run_id.clone()), ..request };
    let path = format!("/autonomous/{}/run-end", segment(&run.topic_id));
    ui::progress("Ending the run", || client.post_across_restart::<RunEnded>(&path, &request))?;
    client.run(&run.run_id)
}
