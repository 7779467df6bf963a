use donegate_rules::error::{Error, Result};

use super::Exit;
use super::ui::{self, Format, inline, style};
use crate::api::{ChannelList, ChannelStatus, Nothing};
use crate::client::Client;

/// Try the channels that notices go to, or see how they fare. Exits 1 if one has a problem
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send a test notice through every channel
    Test(Format),
    /// Show what each channel has delivered, and what is waiting
    Status(Format),
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let (Action::Test(format) | Action::Status(format)) = self.action;
        let list: ChannelList = match self.action {
            Action::Test(_) => ui::progress("Sending", || client.post("/notices/test", &Nothing {}))?,
            Action::Status(_) => client.get("/notices")?,
        };
        if list.channels.is_empty() {
            let file = client.home.config_file();
            return Err(Error::failed("no channel is configured")
                .hint(format!("run `donegate telegram setup`, or add `email` or `webhook` to {}", file.display())));
        }
        let row = |ChannelStatus { channel, pending, delivered, problem, .. }: &ChannelStatus| {
            let outcome = match (&self.action, problem) {
                (Action::Status(_), _) => style(format!("{delivered} delivered, {pending} waiting")),
                (Action::Test(_), None) => style("sent".to_owned()).green(),
                (Action::Test(_), Some(_)) => style("failed".to_owned()).red(),
            };
            vec![channel.to_string(), outcome.to_string(), inline(problem.as_deref().unwrap_or_default()).into_owned()]
        };
        format.print(&list, |list| ui::table(&list.channels.iter().map(row).collect::<Vec<_>>()))?;
        Ok(if list.channels.iter().any(|it| it.problem.is_some()) { Exit::Failed } else { Exit::Done })
    }
}
