use donegate_rules::error::Result;

use super::Exit;
use super::target::Target;
use super::ui::{self, Format, style};
use crate::api::{Claim, Verdict};
use crate::client::Client;

/// Claim that a run is done, and print the verdict
///
/// Exits 3 if artifacts are unbuilt, else 0 if the claim is met, else 1. A held claim counts towards
/// the breaker; `donegate status` looks without counting.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run_id = Some(self.target.find(&client)?.run_id);
        let verdict = claim(&client, &Claim { run_id, ..Claim::default() })?;
        self.format.print(&verdict, |verdict| {
            let outcome = match (verdict.met, verdict.scope_accretion.unbuilt.is_empty()) {
                (true, true) => style("met:").green(),
                (true, false) => style("let go:").yellow(),
                (false, _) => style("not met:").red(),
            };
            format!("{} {}", outcome.bold(), ui::lines(&verdict.reason))
        })?;
        Ok(Exit::of_run(verdict.scope_accretion.unbuilt.len(), verdict.met))
    }
}

pub fn claim(client: &Client, claim: &Claim) -> Result<Verdict> {
    ui::progress("Checking the claim", || client.post_across_restart("/autonomous/evaluate-completion", claim))
}
