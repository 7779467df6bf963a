//! Takes notices from the outbox to their channels, and reports a channel that keeps failing.

use std::sync::Arc;
use std::time::Duration;

use donegate_rules::error::Result;
use jiff::Timestamp;

use super::outbox::{CLIENT, OUTBOX, TALLIES, UNDELIVERED, outage_prefix};
use super::{Attention, Channel, Failure, Outbox, Parcel, channel};
use crate::api::{AttentionItem, ChannelName};
use crate::server::background;
use crate::server::store::Batch;
use crate::system::random;

/// While notices wait, a change of the settings is noticed this soon.
const RECHECK: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_hours(1);

struct Courier {
    outbox: Arc<Outbox>,
    attention: Arc<Attention>,
}

/// Each channel has a thread, so that one that hangs delays no other.
pub fn start_couriers(outbox: &Arc<Outbox>, attention: &Arc<Attention>) -> Result<()> {
    ChannelName::ALL.into_iter().try_for_each(|name| {
        let courier = Courier { outbox: outbox.clone(), attention: attention.clone() };
        background::spawn(&name.to_string(), move || courier.keep_delivering(name))
    })
}

impl Courier {
    fn keep_delivering(&self, name: ChannelName) {
        let (started, posted) = (Timestamp::now(), self.outbox.store.subscribe(&OUTBOX));
        loop {
            let seen = posted.get();
            let wait = self.deliver_due(name, started).unwrap_or_else(|error| {
                tracing::error!("{name}: {error}");
                RECHECK
            });
            posted.wait_past(seen, wait);
        }
    }

    /// Tries each notice whose time has come. Returns how long there is nothing to do.
    fn deliver_due(&self, name: ChannelName, started: Timestamp) -> Result<Duration> {
        let (mut parcels, settings, fresh_start) =
            (self.outbox.parcels(name)?, self.outbox.settings.current(), self.fresh_start(started));
        let wait = |parcel: &Parcel| parcel.wait(Timestamp::now(), fresh_start);
        // The parcel that was throttled stands for the whole channel. And a client's flood must not delay a trip.
        parcels.sort_by_key(|(_, parcel)| (!parcel.is_throttled(), parcel.notice.kind == CLIENT));
        let mut idle = if parcels.is_empty() { IDLE } else { RECHECK };
        for (key, mut parcel) in parcels {
            if wait(&parcel).is_zero() {
                let outcome = match channel(name, &settings) {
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
        self.outbox.settings.edited_at().map_or(started, |edited| edited.max(started))
    }

    /// Stores how the last attempt went.
    fn record(&self, name: ChannelName, key: &str, parcel: &Parcel) -> Result<()> {
        let (mut tally, mut batch, key) = (self.outbox.tally(name)?, Batch::default(), format!("{name}/{key}"));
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
                self.attention.raise(
                    &mut batch,
                    &AttentionItem::new(outage_prefix(name) + &random::hex(4)?, UNDELIVERED, text),
                )?;
            }
        } else {
            tally.delivered += 1;
            tally.reported = tally.reported && self.outbox.parcels(name)?.len() > 1;
        }
        batch.put(&TALLIES, &name.to_string(), &tally);
        self.outbox.store.append(batch)
    }
}

fn attempt(channel: &dyn Channel, parcel: &mut Parcel) -> Result<(), Failure> {
    let sent_before = parcel.parts_sent;
    let outcome = channel.deliver(&parcel.notice, &mut parcel.parts_sent);
    parcel.failures = if parcel.parts_sent > sent_before { 1 } else { parcel.failures + 1 };
    outcome
}
