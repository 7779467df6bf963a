use donegate_rules::error::Result;

use super::Exit;
use super::registration::{self, Setup};
use super::target::current_dir;
use super::ui::Format;
use crate::agents::enclosing_session;
use crate::api::Registration;
use crate::client::Client;

/// Start a run in this repository, for an agent that you launch yourself
///
/// The run lasts until a `donegate claim` is met, until `donegate end`, or until its time is up.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,

    /// A name for the run; a topic has one live run at a time [default: a new one]
    #[arg(long)]
    topic: Option<String>,

    /// The agent's session id, by which its claims find the run [default: that of the agent that runs this]
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let topic = self.topic.map_or_else(registration::mint_topic, Ok)?;
        let session_id = self.session.or_else(enclosing_session);
        let client = Client::new()?;
        let registration = Registration { session_id, ..self.setup.registration(&client, topic, &current_dir()?)? };
        self.format.print(&registration::register(&client, &registration)?, registration::summary)?;
        Ok(Exit::Done)
    }
}
