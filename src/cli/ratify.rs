use std::path::PathBuf;

use donegate_rules::error::Result;

use super::Exit;
use super::prompt::Prompt;
use super::target::{self, Target};
use super::ui::{self, Format, count, inline};
use crate::api::{Ratification, Ratified, Revoked};
use crate::client::{Client, segment};

/// Defer unbuilt work, so that it no longer holds its run. Needs the PIN
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).args(["paths", "all"]))]
pub struct Args {
    /// The files, from this folder or from the top of the work tree
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Everything that is unbuilt now, as listed before the PIN is asked for
    #[arg(long)]
    all: bool,

    /// Take the deferral of these paths back
    #[arg(long, conflicts_with = "all")]
    undo: bool,

    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    prompt: Prompt,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = self.target.find(&client)?;
        let artifacts: Vec<_> = if self.all {
            client.run(&run.run_id)?.unbuilt().into_iter().cloned().collect()
        } else {
            self.paths.iter().map(|path| Ok(target::locate(&client, &run, path)?.1)).collect::<Result<_>>()?
        };
        if self.undo {
            let request = Ratification { pin: Some(self.prompt.ask("PIN")?), artifacts, all: false };
            let revoked = client.post(&format!("/autonomous/{}/revoke-deferral", segment(&run.run_id)), &request)?;
            self.format.print(&revoked, |Revoked { revoked }| listing("No longer deferred:", revoked))?;
            return Ok(Exit::Done);
        }
        let ratified = if artifacts.is_empty() {
            Ratified { ratified: artifacts }
        } else {
            if !self.prompt.stdin {
                ui::note(listing(&format!("To be deferred in {}:", inline(&run.topic_id)), &artifacts));
            }
            let request = Ratification { pin: Some(self.prompt.ask("PIN")?), artifacts, all: false };
            client.post(&format!("/autonomous/{}/ratify-deferral", segment(&run.run_id)), &request)?
        };
        self.format.print(&ratified, |Ratified { ratified }| match ratified.len() {
            0 => "Nothing is unbuilt.".to_owned(),
            many => listing(&format!("Deferred {}", count(many, "file")), ratified),
        })?;
        Ok(Exit::Done)
    }
}

fn listing(heading: &str, paths: &[String]) -> String {
    paths.iter().fold(heading.to_owned(), |text, path| text + "\n  " + &inline(path))
}
