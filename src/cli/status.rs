use donegate_rules::error::Result;
use serde::Serialize;

use super::target::Target;
use super::ui::{self, Format, count, inline, style};
use super::{Exit, report};
use crate::api::{RunDetail, RunFilter, RunList, ServerStatus};
use crate::client::Client;

/// Show the live runs, or else this repository's last, with their artifacts
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Status {
    server: ServerStatus,
    runs: Vec<RunDetail>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let status = ui::progress("Reading the runs", || -> Result<_> {
            let mut names = Vec::from_iter(self.target.named());
            if names.is_empty() {
                let live: RunList = client.query("/runs", &RunFilter { live: Some(true), ..RunFilter::default() })?;
                let last_here = live.runs.is_empty().then(|| self.target.find(&client).ok()).flatten();
                names.extend(live.runs.into_iter().chain(last_here).map(|run| run.run_id));
            }
            let runs = names.iter().map(|name| client.run(name)).collect::<Result<_>>()?;
            Ok(Status { runs, server: client.get("/status")? })
        })?;
        self.format.print(&status, render)?;
        Ok(Exit::Done)
    }
}

fn render(Status { server, runs }: &Status) -> String {
    let mut parts: Vec<_> = runs.iter().map(render_run).collect();
    if runs.iter().all(|run| run.summary.ended_at.is_some()) {
        parts.push("No run is live.".to_owned());
    }
    for watch in &server.watches {
        let repository = inline(&watch.repository.to_string_lossy()).into_owned();
        if let Some(why) = &watch.scanning_because {
            parts.push(format!("Claims in {repository} scan in full, which is slower: {}.", inline(why)));
        } else if watch.overflows > 0 {
            let times = count(watch.overflows as usize, "time");
            parts.push(format!("The event queue of {repository} overflowed {times}; a full scan made up for it."));
        }
    }
    if server.open_attention_items > 0 {
        let items = style(count(server.open_attention_items, "open attention item")).yellow();
        parts.push(format!("{items}: see `donegate attention`."));
    }
    parts.join("\n")
}

fn render_run(detail: &RunDetail) -> String {
    let run = &detail.summary;
    let until = if run.ended_at.is_none() { format!(", until {}", ui::local_time(run.end_at)) } else { String::new() };
    let place = inline(&run.work_tree.to_string_lossy()).into_owned();
    let artifacts = if detail.artifacts.is_empty() && detail.items.is_empty() { "\n  no artifacts" } else { "" };
    let topic = style(inline(&run.topic_id)).bold();
    format!("{topic} in {place}: {}{until}{artifacts}{}", report::standing(run), report::artifacts(detail))
}
