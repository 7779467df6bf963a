use donegate_rules::error::Result;

use super::prompt::Prompt;
use super::ui::{self, count};
use super::{Exit, attention};
use crate::api::{Acknowledged, Acknowledgement, AttentionList};
use crate::client::Client;

/// Close attention items that you have seen. Needs the PIN, and defers nothing
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).args(["ids", "all"]))]
pub struct Args {
    /// As `donegate attention` shows them
    #[arg(value_name = "ID")]
    ids: Vec<String>,

    /// Every open item, as listed before the PIN is asked for
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    prompt: Prompt,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (client, mut ids) = (Client::new()?, self.ids);
        if self.all {
            for item in client.get::<AttentionList>("/attention")?.items {
                ui::note(attention::render(&item) + "\n");
                ids.push(item.id);
            }
        }
        if !ids.is_empty() {
            let request = Acknowledgement { pin: Some(self.prompt.ask("PIN")?), ids, all: false };
            let Acknowledged { acknowledged, kept_open } = client.post("/attention/acknowledge", &request)?;
            kept_open
                .iter()
                .for_each(|item| ui::say(format_args!("{} is not closed: {}", ui::inline(&item.id), item.why)));
            ids = acknowledged;
        }
        ui::out(format_args!("Acknowledged {}.", count(ids.len(), "item")));
        Ok(Exit::Done)
    }
}
