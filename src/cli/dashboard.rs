use donegate_rules::error::{Error, Result};

use super::{Exit, ui};
use crate::api::{Nothing, SignInLink};
use crate::client::Client;

/// Open the dashboard in your browser, signed in
#[derive(clap::Args)]
pub struct Args {
    /// Only print the link, at `dashboard.url` if that is set. It signs one browser in, within ten minutes
    #[arg(long)]
    print: bool,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let SignInLink { path, public_url } = client.post("/sign-in-links", &Nothing {})?;
        let gone = || Error::failed("the server stopped just now").hint("try again");
        let local_url = client.home.endpoint().ok_or_else(gone)?.url + &path;
        if self.print {
            ui::out(public_url.unwrap_or(local_url));
            return Ok(Exit::Done);
        }
        ui::out(&local_url);
        let opened = open::that_detached(&local_url).is_ok();
        ui::note(if opened { "If no browser opens, visit that link." } else { "Visit that link within ten minutes." });
        Ok(Exit::Done)
    }
}
