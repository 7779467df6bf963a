use donegate_rules::error::{Error, Kind, Result};

use super::Exit;
use super::prompt::{self, Prompt};
use super::ui::{self, style};
use crate::api::{NewPin, PinStatus};
use crate::client::Client;
use crate::server::operator::pin;

/// Set the PIN, which every decision needs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a first PIN while no run is live, or change it
    ///
    /// With --stdin, the last line is the new PIN, and the line before it is the current one.
    Set(Prompt),
    /// Replace a lost PIN while no run is live. This raises an attention item
    Reset(Prompt),
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let (Action::Set(prompt) | Action::Reset(prompt)) = self.action;
        let reset = matches!(self.action, Action::Reset(_));
        let (pin, new_pin) =
            if prompt.stdin { piped()? } else { typed(!reset && client.get::<PinStatus>("/pin")?.set)? };
        client.post::<PinStatus>("/pin", &NewPin { new_pin, pin, reset })?;
        ui::out("The PIN is set. Keep it where your agents cannot read it.");
        Ok(Exit::Done)
    }
}

/// Gives an operator at a terminal a first PIN, since none can be set once the run has begun.
pub fn mint_if_missing() -> Result<()> {
    if !prompt::has_terminal() {
        return Ok(());
    }
    let client = Client::new()?;
    if client.get::<PinStatus>("/pin")?.set {
        return Ok(());
    }
    let new_pin = pin::mint()?;
    match client.post::<PinStatus>("/pin", &NewPin { new_pin: new_pin.clone(), ..NewPin::default() }) {
        Ok(_) => ui::say(format_args!(
            "your PIN is {}. Note it now: it is shown only once.\n  \
             It lets you defer what a run leaves unbuilt. `donegate pin set` changes it.",
            style(new_pin).bold().yellow()
        )),
        // Another run is live, so this may be an agent's terminal.
        Err(error) if error.kind == Kind::Forbidden => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// The current PIN and the new one.
fn piped() -> Result<(Option<String>, String)> {
    match prompt::piped_lines()?.as_slice() {
        [new] => Ok((None, new.clone())),
        [current, new] => Ok((Some(current.clone()), new.clone())),
        lines => Err(Error::bad_input(format!("standard input has {}", ui::count(lines.len(), "line")))
            .hint("give the new PIN, after a line with the current one if there is one")),
    }
}

fn typed(needs_current: bool) -> Result<(Option<String>, String)> {
    let current = needs_current.then(|| prompt::typed("Current PIN")).transpose()?;
    let new = prompt::typed("New PIN")?;
    if prompt::typed("New PIN again")? != new {
        return Err(Error::bad_input("the two new PINs differ, so nothing was changed").hint("try again"));
    }
    Ok((current, new))
}
