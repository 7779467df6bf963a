//! What the server does by itself: it ends overdue runs, delivers notices, and sweeps at its start and daily.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::runs::Look;
use super::{Server, background, metrics, notices};
use crate::api::AttentionItem;

/// Polling sees a clock that jumped and a holder that died, neither of which a timer would.
const TICK: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_hours(24);
const DEFAULT_RETENTION_DAYS: u32 = 90;

pub fn start(server: &Server) -> Result<()> {
    let (ticker, sweeper, operator) = (server.clone(), server.clone(), server.operator.clone());
    background::spawn("expiry", move || keep_ticking(&ticker))?;
    background::spawn("sweep", move || keep_sweeping(&sweeper))?;
    background::spawn("conversation", move || operator.keep_listening())?;
    notices::start_couriers(&server.outbox, &server.attention)
}

/// An end may wait for a remote, so each has a thread.
fn keep_ticking(server: &Server) {
    let ending = Arc::new(Mutex::new(HashSet::new()));
    loop {
        server.plans.tend();
        for run in server.runs.overdue().into_iter().filter(|run| ending.lock().insert(run.id.clone())) {
            let (gate, id, under_way) = (server.gate.clone(), run.id.clone(), ending.clone());
            let end = move || {
                gate.end_overdue(&run);
                under_way.lock().remove(&run.id);
            };
            if let Err(error) = background::spawn("ending", end) {
                tracing::error!(run = id, "{error}");
                ending.lock().remove(&id);
            }
        }
        std::thread::sleep(TICK);
    }
}

fn keep_sweeping(server: &Server) {
    loop {
        if let Err(error) = sweep(server) {
            tracing::error!("the sweep failed: {error}");
        }
        std::thread::sleep(SWEEP_EVERY);
        server.runs.reconcile_all();
    }
}

fn sweep(server: &Server) -> Result<()> {
    let began = Instant::now();
    for item in server.attention.open()?.iter().filter(|item| !item.artifacts.is_empty()) {
        if let Err(error) = close_if_settled(server, item) {
            tracing::warn!(item = item.id, "{error}");
        }
    }
    let days = server.settings.at_start.retention_days.unwrap_or(DEFAULT_RETENTION_DAYS);
    let is_old = |at: Timestamp| Timestamp::now().duration_since(at) > SignedDuration::from_hours(24 * i64::from(days));
    server.plans.forget_old(is_old)?;
    server.runs.forget_old(is_old)?;
    server.attention.forget_closed(is_old)?;
    metrics::record_sweep(&server.store, began.elapsed())
}

/// Closes an item whose artifacts have all landed or been ratified since.
fn close_if_settled(server: &Server, item: &AttentionItem) -> Result<()> {
    let Some(id) = &item.run_id else { return Ok(()) };
    server.evidence.ask_remotes_if_pushed(id)?;
    server.runs.with_run(id, Look::AsItIs, |open| {
        open.close_if_settled(item);
        Ok(())
    })
}
