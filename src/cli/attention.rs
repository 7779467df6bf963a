use donegate_rules::error::Result;
use donegate_rules::unfinished::in_plain_words;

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
    let text: Vec<_> = item.text.lines().map(in_plain_words).collect();
    format!("{}  {when}\n{}", style(&item.kind).yellow().bold(), ui::lines(&text.join("\n")))
}
