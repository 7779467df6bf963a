//! What the server does by itself: it ends overdue runs, and sweeps at its start and daily.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Result};
use donegate_rules::verdict::Ending;
use jiff::{SignedDuration, Timestamp};

use super::attention::CLOSED;
use super::records::{self, RUNS};
use super::watch::Asker;
use super::{Daemon, Look};
use crate::api::AttentionItem;
use crate::server::store::Batch;
use crate::system::lease::Lease;

/// Polling sees a clock that jumped and a holder that died, neither of which a timer would.
const TICK: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_hours(24);
const DEFAULT_RETENTION_DAYS: u32 = 90;

impl Daemon {
    pub(super) fn start_housekeeping(self: &Arc<Self>) -> Result<()> {
        let (ticker, sweeper) = (self.clone(), self.clone());
        let tick = move || {
            loop {
                ticker.tend_plans();
                ticker.end_overdue_runs();
                std::thread::sleep(TICK);
            }
        };
        let sweep = move || {
            loop {
                if let Err(error) = sweeper.sweep() {
                    tracing::error!("the sweep failed: {error}");
                }
                std::thread::sleep(SWEEP_EVERY);
                sweeper.reconcile_everything();
            }
        };
        std::thread::Builder::new().name("expiry".into()).spawn(tick).context("cannot start a thread")?;
        std::thread::Builder::new().name("sweep".into()).spawn(sweep).context("cannot start a thread")?;
        Ok(())
    }

    /// Ends the runs whose time is up, and those whose command has died.
    pub(super) fn end_overdue_runs(&self) {
        let watched = self.registry.lock().deadlines();
        for (id, end_at, lease) in watched {
            let command_died = lease.is_some_and(|lease| !Lease::is_held(&Lease::named(&self.home, &lease)));
            let reason = match end_at {
                Some(end_at) if end_at <= Timestamp::now() => Ending::EXPIRED,
                _ if command_died => Ending::INTERRUPTED,
                _ => continue,
            };
            if let Err(error) = self.finish(&id, reason, command_died) {
                tracing::error!(run = id, "{error}");
            }
        }
    }

    fn reconcile_everything(&self) {
        let projects = self.registry.lock().projects();
        for project in projects {
            project.watch.lock().reconcile(self, Asker::Nobody);
            project.wake();
        }
    }

    fn sweep(&self) -> Result<()> {
        let began = Instant::now();
        for item in self.attention()?.iter().filter(|item| !item.artifacts.is_empty()) {
            if let Err(error) = self.close_if_settled(item) {
                tracing::warn!(item = item.id, "{error}");
            }
        }
        self.forget_old_runs()?;
        self.record_sweep(began.elapsed())
    }

    /// Closes an item whose artifacts have all landed or been ratified since.
    fn close_if_settled(&self, item: &AttentionItem) -> Result<()> {
        let Some(id) = &item.run_id else { return Ok(()) };
        self.ask_remotes_if_pushed(id)?;
        self.with_run(id, Look::AsItIs, |open| {
            open.close_if_settled(item);
            Ok(())
        })
    }

    fn forget_old_runs(&self) -> Result<()> {
        let days = self.settings.retention_days.unwrap_or(DEFAULT_RETENTION_DAYS);
        let is_old =
            |at: Timestamp| Timestamp::now().duration_since(at) > SignedDuration::from_hours(24 * i64::from(days));
        self.forget_old_plans(is_old)?;
        let _alone = self.archive.lock();
        let awaited: HashSet<_> = self.attention()?.into_iter().filter_map(|item| item.run_id).collect();
        let (mut batch, mut forgotten) = (Batch::default(), Vec::new());
        for (id, run) in self.store.scan(&RUNS, "")? {
            let is_watched = self.registry.lock().get(&id).is_some();
            if run.ending.as_ref().is_some_and(|ending| is_old(ending.at)) && !awaited.contains(&id) && !is_watched {
                records::forget(&self.store, &mut batch, &run)?;
                forgotten.push(run);
            }
        }
        self.keep_totals(&mut batch, &forgotten)?;
        for (id, _) in self.store.scan(&CLOSED, "")?.into_iter().filter(|(_, closed_at)| is_old(*closed_at)) {
            batch.remove(&CLOSED, &id);
        }
        self.save(batch)
    }
}
