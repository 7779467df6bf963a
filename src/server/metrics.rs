//! The server's figures, as Prometheus text and as JSON.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use donegate_rules::error::{Context, Result};
use jiff::Timestamp;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};

use super::Server;
use super::runs::Totals;
use super::store::{Batch, Store, Table};
use crate::api::{AttentionItem, ChannelStatus, Features, GateFigures};

/// One row.
const LAST_SWEEP: Table<Sweep> = Table::new("last-sweep");

type Labelled<Metric> = Family<[(&'static str, String); 1], Metric>;

#[derive(Serialize, Deserialize)]
pub struct Sweep {
    pub at: Timestamp,
    pub took: Duration,
}

pub struct Figures {
    pub totals: Totals,
    pub unbuilt_of_live_runs: Vec<usize>,
    pub last_sweep: Option<Sweep>,
    /// Oldest first.
    pub attention: Vec<AttentionItem>,
    pub channels: Vec<ChannelStatus>,
    pub reconcile_finds: u64,
    pub pin_locked: bool,
}

pub fn record_sweep(store: &Store, took: Duration) -> Result<()> {
    let mut batch = Batch::default();
    batch.put(&LAST_SWEEP, "", &Sweep { at: Timestamp::now(), took });
    store.append(batch)
}

impl Figures {
    pub fn of(server: &Server) -> Result<Self> {
        let (totals, unbuilt_of_live_runs) = server.runs.totals()?;
        Ok(Self {
            totals,
            unbuilt_of_live_runs,
            last_sweep: server.store.get(&LAST_SWEEP, "")?,
            attention: server.attention.open()?,
            channels: server.outbox.channels()?.channels,
            reconcile_finds: server.runs.reconcile_finds(),
            pin_locked: server.operator.pin_status()?.locked,
        })
    }

    pub fn features(&self) -> Features {
        let Totals { holds, breaker_trips, ratifications, enumerations, .. } = self.totals;
        let sweep_latency_ms = self.last_sweep.as_ref().map_or(0.0, |sweep| sweep.took.as_secs_f64() * 1000.0);
        Features {
            scope_accretion: GateFigures { holds, breaker_trips, ratifications, enumerations, sweep_latency_ms },
        }
    }

    pub fn prometheus(&self, now: Timestamp) -> Result<String> {
        let (mut registry, mut text) = (Registry::with_prefix("donegate"), String::new());
        self.register_runs(&mut registry);
        self.register_attention(&mut registry, now);
        self.register_channels(&mut registry, now);
        prometheus_text::encode(&mut text, &registry).context("cannot encode the metrics")?;
        Ok(text)
    }

    fn register_runs(&self, registry: &mut Registry) {
        for (name, help, value) in [
            ("runs", "Runs registered", self.totals.runs),
            ("holds", "Done-claims held by unbuilt artifacts", self.totals.holds),
            ("breaker_trips", "Runs let go by the breaker", self.totals.breaker_trips),
            ("ratifications", "Times that the operator ratified a deferral", self.totals.ratifications),
            ("enumerations", "Runs that ended with artifacts unbuilt", self.totals.enumerations),
            (
                "reconcile_finds",
                "Full scans since the start that found what the events had missed",
                self.reconcile_finds,
            ),
        ] {
            registry.register(name, help, ConstCounter::new(value));
        }
        for (name, help, value) in [
            ("live_runs", "Runs that are live", self.unbuilt_of_live_runs.len()),
            ("unbuilt_artifacts", "Artifacts that hold a live run", self.unbuilt_of_live_runs.iter().sum()),
            ("pin_locked", "1 while wrong guesses have locked the PIN", self.pin_locked.into()),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        if let Some(Sweep { at, took }) = &self.last_sweep {
            registry.register(
                "last_sweep_timestamp_seconds",
                "When the last sweep ended",
                ConstGauge::new(at.as_second()),
            );
            registry.register("last_sweep_duration_seconds", "How long it took", ConstGauge::new(took.as_secs_f64()));
        }
    }

    fn register_attention(&self, registry: &mut Registry, now: Timestamp) {
        let mut kinds = BTreeMap::from([("breaker", 0), ("run-end", 0)]);
        self.attention.iter().for_each(|item| *kinds.entry(&item.kind).or_default() += 1);
        let open = Labelled::<Gauge>::default();
        kinds.into_iter().for_each(|(kind, count)| _ = open.get_or_create(&[("kind", kind.to_owned())]).set(count));
        registry.register("attention_items", "Open attention items", open);
        let oldest = ConstGauge::new(age(self.attention.first().map(|item| item.raised_at), now));
        registry.register("oldest_attention_item_age_seconds", "How long the oldest open item has waited", oldest);
    }

    fn register_channels(&self, registry: &mut Registry, now: Timestamp) {
        let [delivered, failed]: [Labelled<Counter<u64, AtomicU64>>; 2] = Default::default();
        let [pending, oldest]: [Labelled<Gauge>; 2] = Default::default();
        for status in &self.channels {
            let labels = [("channel", status.channel.to_string())];
            delivered.get_or_create(&labels).inc_by(status.delivered);
            failed.get_or_create(&labels).inc_by(status.failed_attempts);
            pending.get_or_create(&labels).set(status.pending as i64);
            oldest.get_or_create(&labels).set(age(status.pending_since, now));
        }
        registry.register("notices_delivered", "Notices that a channel took", delivered);
        registry.register("notice_failures", "Attempts to deliver a notice that failed", failed);
        registry.register("pending_notices", "Notices in the outbox", pending);
        registry.register("oldest_pending_notice_age_seconds", "How long the oldest of them has waited", oldest);
    }
}

fn age(since: Option<Timestamp>, now: Timestamp) -> i64 {
    since.map_or(0, |since| now.duration_since(since).as_secs())
}
