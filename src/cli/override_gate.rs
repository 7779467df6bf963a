use donegate_rules::error::Result;

use super::Exit;
use super::prompt::Prompt;
use super::target::Target;
use super::ui::{self, inline};
use crate::api::{Overridden, Override};
use crate::client::{Client, segment};

/// Turn the holds of one live run off, or on again. Needs the PIN
///
/// While they are off nothing holds the run. What it leaves unbuilt is still reported at its end.
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["on", "off"])]
    position: String,

    /// Why, for the run's timeline
    #[arg(long, value_name = "TEXT")]
    reason: String,

    #[command(flatten)]
    target: Target,

    #[command(flatten)]
    prompt: Prompt,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = self.target.find(&client)?;
        let request =
            Override { pin: Some(self.prompt.ask("PIN")?), enabled: self.position == "on", reason: self.reason };
        client
            .post::<Overridden>(&format!("/autonomous/{}/scope-accretion-override", segment(&run.run_id)), &request)?;
        ui::out(format_args!("The holds of {} are {}.", inline(&run.topic_id), self.position));
        Ok(Exit::Done)
    }
}
