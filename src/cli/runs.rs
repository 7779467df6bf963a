use donegate_rules::error::Result;

use super::ui::{self, Format, inline, style};
use super::{Exit, report};
use crate::api::{RunFilter, RunList, RunSummary};
use crate::client::Client;

/// List runs, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those that are live
    #[arg(long)]
    live: bool,

    /// How many to list
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let filter = RunFilter { live: Some(self.live), work_dir: None, limit: Some(self.limit) };
        self.format.print(&Client::new()?.query::<RunList>("/runs", &filter)?, |list| {
            if list.runs.is_empty() {
                return "No runs. `donegate run -- COMMAND` starts one.".to_owned();
            }
            let header = ["TOPIC", "STARTED", "STATE", "UNBUILT", "WORK TREE"].map(|it| style(it).dim().to_string());
            ui::table(&[header.to_vec()].into_iter().chain(list.runs.iter().map(row)).collect::<Vec<_>>())
        })?;
        Ok(Exit::Done)
    }
}

fn row(run: &RunSummary) -> Vec<String> {
    let (topic, place) = (inline(&run.topic_id).into_owned(), inline(&run.work_tree.to_string_lossy()).into_owned());
    vec![topic, ui::local_time(run.started_at), report::standing(run), run.unbuilt.to_string(), place]
}
