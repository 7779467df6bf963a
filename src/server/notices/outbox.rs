//! The outbox: a notice is stored with its attention item, and stays until its channel has taken it.

use std::sync::Arc;

use donegate_rules::error::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Notice, Parcel, configured, run_path};
use crate::api::{AttentionItem, ChannelList, ChannelName, ChannelStatus};
use crate::config::Settings;
use crate::server::settings::ServerSettings;
use crate::server::store::{Batch, Store, Table};
use crate::system::random;

/// By channel, then time.
pub(super) const OUTBOX: Table<Parcel> = Table::new("outbox");
/// By channel.
pub(super) const TALLIES: Table<Tally> = Table::new("channels");

pub(super) const UNDELIVERED: &str = "undelivered";
pub(super) const CLIENT: &str = "client";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub delivered: u64,
    pub failed_attempts: u64,
    /// An attention item tells of the present outage. It lasts until the outbox is empty.
    pub reported: bool,
}

pub struct Outbox {
    pub(super) store: Arc<Store>,
    pub(super) settings: Arc<ServerSettings>,
    /// Why Telegram's updates cannot be read, if they cannot.
    telegram_problem: Mutex<Option<String>>,
}

impl Outbox {
    pub fn new(store: Arc<Store>, settings: Arc<ServerSettings>) -> Self {
        Self { store, settings, telegram_problem: Mutex::default() }
    }

    /// Returns whether that is news.
    pub fn set_telegram_problem(&self, problem: Option<String>) -> bool {
        std::mem::replace(&mut *self.telegram_problem.lock(), problem.clone()) != problem
    }

    /// Adds an item's notice, for each channel, to a batch. It does not raise the item.
    pub fn post(&self, batch: &mut Batch, item: &AttentionItem) {
        let settings = self.settings.current();
        let page = item.run_id.as_deref().map_or_else(|| "/".to_owned(), run_path);
        let notice = Notice { url: settings.dashboard.as_ref().map(|it| it.link(&page)), ..Notice::of(item) };
        let parcel = Parcel::new(notice, item.raised_at);
        for (name, _) in configured(&settings) {
            let is_about_itself = item.kind == UNDELIVERED && item.id.starts_with(&outage_prefix(name));
            if !is_about_itself {
                batch.put(&OUTBOX, &format!("{name}/{:.9}/{}", item.raised_at, item.id), &parcel);
            }
        }
    }

    pub fn channels(&self) -> Result<ChannelList> {
        let settings = self.settings.current();
        let channels = configured(&settings).map(|(name, _)| self.channel_status(name));
        Ok(ChannelList { channels: channels.collect::<Result<_>>()? })
    }

    /// Sends a notice through every channel at once, past the outbox. Each `problem` is that attempt's.
    pub fn test_channels(&self, settings: &Settings) -> Result<ChannelList> {
        let text = "This is a test of donegate's notices.\nNothing needs your attention.";
        let item = AttentionItem::new(format!("test-{}", random::hex(4)?), "test", text.to_owned());
        let notice = &Notice { url: settings.dashboard.as_ref().map(|it| it.link("/")), ..Notice::of(&item) };
        std::thread::scope(|scope| {
            let attempts = configured(settings);
            let attempts: Vec<_> =
                attempts.map(|(name, it)| (name, scope.spawn(move || it.deliver(notice, &mut 0)))).collect();
            let channels = attempts.into_iter().map(|(name, attempt)| {
                let outcome = attempt.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                Ok(ChannelStatus { problem: outcome.err().map(|failure| failure.reason), ..self.channel_status(name)? })
            });
            Ok(ChannelList { channels: channels.collect::<Result<_>>()? })
        })
    }

    fn channel_status(&self, channel: ChannelName) -> Result<ChannelStatus> {
        let (parcels, Tally { delivered, failed_attempts, .. }) = (self.parcels(channel)?, self.tally(channel)?);
        let failure = parcels.iter().find_map(|(_, parcel)| parcel.last_failure.as_ref());
        let deaf = || self.telegram_problem.lock().clone().filter(|_| channel == ChannelName::Telegram);
        Ok(ChannelStatus {
            channel,
            pending: parcels.len(),
            pending_since: parcels.first().map(|(_, parcel)| parcel.queued_at),
            delivered,
            failed_attempts,
            problem: failure.map(|(_, failure)| failure.reason.clone()).or_else(deaf),
        })
    }

    /// Oldest first.
    pub(super) fn parcels(&self, name: ChannelName) -> Result<Vec<(String, Parcel)>> {
        self.store.scan(&OUTBOX, &format!("{name}/"))
    }

    pub(super) fn tally(&self, name: ChannelName) -> Result<Tally> {
        Ok(self.store.get(&TALLIES, &name.to_string())?.unwrap_or_default())
    }
}

pub(super) fn outage_prefix(name: ChannelName) -> String {
    format!("{UNDELIVERED}-{name}-")
}
