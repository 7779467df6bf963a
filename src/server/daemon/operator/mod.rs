//! The operator's side of the server: decisions, signing in, notices and figures.

mod decisions;
mod outbox;
mod pin;
mod sign_in;
mod telegram;
mod totals;

use std::sync::Arc;

use donegate_rules::error::{Context, Result};
use parking_lot::Mutex;

pub use self::sign_in::SESSION_LIFE;
use super::{Counter, Daemon};
use crate::config::Settings;
use crate::server::notices::ChannelName;

#[derive(Default)]
pub(super) struct Desk {
    /// Held while a PIN or a sign-in link is checked, so that guesses count one by one. Taken before any other lock.
    door: Mutex<()>,
    /// Goes up when the outbox is written.
    posted: Counter,
    last_good_settings: Mutex<Option<Arc<Settings>>>,
    /// Why Telegram's updates cannot be read, if they cannot.
    telegram_problem: Mutex<Option<String>>,
}

impl Daemon {
    /// Each channel has a thread, so that one that hangs delays no other.
    pub(super) fn start_notices(self: &Arc<Self>) -> Result<()> {
        for name in ChannelName::ALL {
            let daemon = self.clone();
            let courier = std::thread::Builder::new().name(name.to_string());
            courier.spawn(move || daemon.keep_delivering(name)).context("cannot start a thread")?;
        }
        let daemon = self.clone();
        let listener = std::thread::Builder::new().name("conversation".into());
        listener.spawn(move || daemon.keep_listening()).map(drop).context("cannot start a thread")
    }

    /// The server's file as it is now, so that a channel is added or mended without a restart.
    /// While the file is malformed, which every registration reports, notices go where they last went.
    pub fn current_settings(&self) -> Arc<Settings> {
        let mut last_good = self.desk.last_good_settings.lock();
        match Settings::of_server(&self.home) {
            Ok(settings) => last_good.insert(Arc::new(settings)).clone(),
            Err(_) => last_good.get_or_insert_with(|| Arc::new(self.settings.clone())).clone(),
        }
    }
}
