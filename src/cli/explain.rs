use std::path::PathBuf;

use donegate_rules::error::Result;

use super::target::{self, Target};
use super::ui::{self, Format, inline, style};
use super::{Exit, report};
use crate::api::{Explanation, PathQuery};
use crate::client::{Client, segment};

/// Say why a path holds a run, or why it does not, with the evidence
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
        let (_, path) = target::locate(&client, &run, &self.path)?;
        let explanation = ui::progress("Asking the remote", || {
            client.query(&format!("/runs/{}/explain", segment(&run.run_id)), &PathQuery { path })
        })?;
        self.format.print(&explanation, |it| render(it, &run.topic_id))?;
        Ok(Exit::Done)
    }
}

fn render(explanation: &Explanation, topic: &str) -> String {
    let verb = if explanation.holds { "holds" } else { "does not hold" };
    let what = explanation.artifact.as_ref().map(|it| format!(": {}, {}", it.class, report::state(it)));
    let mut lines = vec![format!(
        "{} {verb} {}{}",
        style(inline(&explanation.path)).bold(),
        inline(topic),
        what.unwrap_or_default()
    )];
    lines.extend(explanation.evidence.iter().map(|line| format!("  {}", inline(line))));
    lines.extend(explanation.holds.then(|| "How to clear it:".to_owned()));
    lines.extend(explanation.ways_to_clear.iter().map(|way| format!("  - {}", inline(way))));
    lines.join("\n")
}
