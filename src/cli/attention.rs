use donegate_rules::error::Result;

use super::Exit;
use super::ui::{self, Format, inline, style};
use crate::api::{AttentionItem, AttentionList};
use crate::client::Client;

/// List what waits for the operator, such as runs that left work unbuilt
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        self.format.print(&Client::new()?.get::<AttentionList>("/attention")?, |list| match &list.items[..] {
            [] => "Nothing needs attention.".to_owned(),
            items => items.iter().map(render).collect::<Vec<_>>().join("\n\n"),
        })?;
        Ok(Exit::Done)
    }
}

pub fn render(item: &AttentionItem) -> String {
    let when = style(format!("{}  {}", ui::local_time(item.raised_at), inline(&item.id))).dim();
    format!("{}  {when}\n{}", style(&item.kind).yellow().bold(), ui::lines(&item.text))
}
