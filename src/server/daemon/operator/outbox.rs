//! The outbox: a notice is stored with its attention item, and stays until its channel has taken it.

use std::time::Duration;

use donegate_rules::error::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::{AttentionItem, ChannelList, ChannelStatus};
use crate::config::Settings;
use crate::operator;
use crate::server::daemon::Daemon;
use crate::server::daemon::attention::CLIENT;
use crate::server::notices::{Channel, ChannelName, Failure, Notice, Parcel};
use crate::server::store::{Batch, Table};
use crate::system::random;

/// By channel, then time.
const OUTBOX: Table<Parcel> = Table::new("outbox");
/// By channel.
const TALLIES: Table<Tally> = Table::new("channels");

/// While notices wait, a change of the settings is noticed this soon.
const RECHECK: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_hours(1);
const UNDELIVERED: &str = "undelivered";

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    delivered: u64,
    failed_attempts: u64,
    /// An attention item tells of the present outage. It lasts until the outbox is empty.
    reported: bool,
}

impl Daemon {
    /// Adds an item's notice, for each channel, to a batch. It does not raise the item.
    pub fn post_notice(&self, batch: &mut Batch, item: &AttentionItem) {
        let settings = self.current_settings();
        let page = item.run_id.as_deref().map_or_else(|| "/".to_owned(), operator::run_path);
        let notice = Notice { url: settings.dashboard.as_ref().map(|it| it.link(&page)), ..Notice::of(item) };
        let parcel = Parcel::new(notice, item.raised_at);
        for (name, _) in ChannelName::configured(&settings) {
            let is_about_itself = item.kind == UNDELIVERED && item.id.starts_with(&outage_prefix(name));
            if !is_about_itself {
                batch.put(&OUTBOX, &format!("{name}/{:.9}/{}", item.raised_at, item.id), &parcel);
            }
        }
    }

    /// Stores a batch, and wakes the channels if it has notices for them.
    pub(in crate::server::daemon) fn store_and_dispatch(&self, batch: Batch) -> Result<()> {
        let has_notices = batch.writes_to(&OUTBOX);
        let saved = self.store.append(batch);
        if has_notices {
            self.desk.posted.bump();
        }
        saved
    }

    pub fn channels(&self) -> Result<ChannelList> {
        let settings = self.current_settings();
        let channels = ChannelName::configured(&settings).map(|(name, _)| self.channel_status(name));
        Ok(ChannelList { channels: channels.collect::<Result<_>>()? })
    }

    /// Sends a notice through every channel at once, past the outbox. Each `problem` is that attempt's.
    pub fn test_channels(&self) -> Result<ChannelList> {
        let settings = Settings::of_server(&self.home)?;
        let text = "This is a test of donegate's notices.\nNothing needs your attention.";
        let item = AttentionItem::new(format!("test-{}", random::hex(4)?), "test", text.to_owned());
        let notice = &Notice { url: settings.dashboard.as_ref().map(|it| it.link("/")), ..Notice::of(&item) };
        std::thread::scope(|scope| {
            let attempts = ChannelName::configured(&settings);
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
        let deaf = || self.desk.telegram_problem.lock().clone().filter(|_| channel == ChannelName::Telegram);
        Ok(ChannelStatus {
            channel,
            pending: parcels.len(),
            pending_since: parcels.first().map(|(_, parcel)| parcel.queued_at),
            delivered,
            failed_attempts,
            problem: failure.map(|(_, failure)| failure.reason.clone()).or_else(deaf),
        })
    }

    pub(super) fn keep_delivering(&self, name: ChannelName) {
        let started = Timestamp::now();
        loop {
            let seen = self.desk.posted.get();
            let wait = self.deliver_due(name, started).unwrap_or_else(|error| {
                tracing::error!("{name}: {error}");
                RECHECK
            });
            self.desk.posted.wait_past(seen, wait);
        }
    }

    /// Tries each notice whose time has come. Returns how long there is nothing to do.
    fn deliver_due(&self, name: ChannelName, started: Timestamp) -> Result<Duration> {
        let (mut parcels, settings, fresh_start) =
            (self.parcels(name)?, self.current_settings(), self.fresh_start(started));
        let wait = |parcel: &Parcel| parcel.wait(Timestamp::now(), fresh_start);
        // The parcel that was throttled stands for the whole channel. And a client's flood must not delay a trip.
        parcels.sort_by_key(|(_, parcel)| (!parcel.is_throttled(), parcel.notice.kind == CLIENT));
        let mut idle = if parcels.is_empty() { IDLE } else { RECHECK };
        for (key, mut parcel) in parcels {
            if wait(&parcel).is_zero() {
                let outcome = match name.channel(&settings) {
                    Some(channel) => attempt(channel, &mut parcel),
                    None if parcel.is_stale(Timestamp::now()) => Err(Failure::passing("it is no longer configured")),
                    None => continue,
                };
                parcel.last_failure = outcome.err().map(|failure| (Timestamp::now(), failure));
                self.record(name, &key, &parcel)?;
            }
            idle = idle.min(wait(&parcel));
            if parcel.is_throttled() {
                break;
            }
        }
        Ok(idle)
    }

    /// The last time that a channel may have been mended: the server's start, or an edit of its settings.
    fn fresh_start(&self, started: Timestamp) -> Timestamp {
        let edited = self.home.config_file().metadata().and_then(|file| file.modified()).ok();
        let edited = edited.and_then(|at| Timestamp::try_from(at).ok()).filter(|at| *at <= Timestamp::now());
        edited.map_or(started, |edited| edited.max(started))
    }

    /// Stores how the last attempt went.
    fn record(&self, name: ChannelName, key: &str, parcel: &Parcel) -> Result<()> {
        let (mut tally, mut batch, key) = (self.tally(name)?, Batch::default(), format!("{name}/{key}"));
        batch.remove(&OUTBOX, &key);
        if let Some((at, failure)) = &parcel.last_failure {
            tracing::warn!(notice = parcel.notice.id, "{name}: {}", failure.reason);
            tally.failed_attempts += 1;
            if !parcel.is_stale(*at) {
                batch.put(&OUTBOX, &key, parcel);
            }
            if (failure.is_serious(parcel.failures) || parcel.is_stale(*at))
                && !std::mem::replace(&mut tally.reported, true)
            {
                let text = format!(
                    "A notice could not be delivered by {name}.\n{}\nIt is tried for a week. \
                     `donegate notify status` shows what is waiting.",
                    failure.reason
                );
                self.raise(&mut batch, &AttentionItem::new(outage_prefix(name) + &random::hex(4)?, UNDELIVERED, text))?;
            }
        } else {
            tally.delivered += 1;
            tally.reported = tally.reported && self.parcels(name)?.len() > 1;
        }
        batch.put(&TALLIES, &name.to_string(), &tally);
        self.save(batch)
    }

    /// Oldest first.
    fn parcels(&self, name: ChannelName) -> Result<Vec<(String, Parcel)>> {
        self.store.scan(&OUTBOX, &format!("{name}/"))
    }

    fn tally(&self, name: ChannelName) -> Result<Tally> {
        Ok(self.store.get(&TALLIES, &name.to_string())?.unwrap_or_default())
    }
}

fn attempt(channel: &dyn Channel, parcel: &mut Parcel) -> Result<(), Failure> {
    let sent_before = parcel.parts_sent;
    let outcome = channel.deliver(&parcel.notice, &mut parcel.parts_sent);
    parcel.failures = if parcel.parts_sent > sent_before { 1 } else { parcel.failures + 1 };
    outcome
}

fn outage_prefix(name: ChannelName) -> String {
    format!("{UNDELIVERED}-{name}-")
}
