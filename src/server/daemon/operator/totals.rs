//! The figures behind the metrics. Counters are summed from the stored runs, so a claim writes none.

use std::sync::atomic::Ordering;
use std::time::Duration;

use donegate_rules::error::Result;
use donegate_rules::verdict::Run;
use jiff::Timestamp;

use crate::api::RunSummary;
use crate::server::daemon::Daemon;
use crate::server::daemon::records::RUNS;
use crate::server::metrics::{Figures, Sweep, Totals};
use crate::server::store::{Batch, Table};

/// One row: the sum over the runs that are no longer kept.
const FORGOTTEN: Table<Totals> = Table::new("forgotten-runs");
/// One row.
const LAST_SWEEP: Table<Sweep> = Table::new("last-sweep");

impl Daemon {
    /// Every run, newest first. It looks at no repository, so it makes no temporary file an artifact.
    pub fn runs_as_stored(&self) -> Result<Vec<RunSummary>> {
        let mut runs: Vec<_> = self.store.scan(&RUNS, "")?.iter().map(|(_, run)| RunSummary::from(run)).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
        Ok(runs)
    }

    pub fn figures(&self) -> Result<Figures> {
        let no_forgetting = self.archive.lock();
        let (runs, forgotten) = (self.store.scan(&RUNS, "")?, self.store.get(&FORGOTTEN, "")?.unwrap_or_default());
        drop(no_forgetting);
        let runs = runs.iter().map(|(_, run)| run);
        Ok(Figures {
            totals: runs.clone().fold(forgotten, Totals::with),
            unbuilt_of_live_runs: runs.filter(|run| run.is_live()).map(|run| run.unbuilt).collect(),
            last_sweep: self.store.get(&LAST_SWEEP, "")?,
            attention: self.attention()?,
            channels: self.channels()?.channels,
            reconcile_finds: self.reconcile_finds.load(Ordering::Relaxed),
            pin_locked: self.pin_status()?.locked,
        })
    }

    /// Keeps the counters from falling when `batch` forgets these runs.
    pub(in crate::server::daemon) fn keep_totals(&self, batch: &mut Batch, runs: &[Run]) -> Result<()> {
        let before = self.store.get(&FORGOTTEN, "")?.unwrap_or_default();
        batch.put(&FORGOTTEN, "", &runs.iter().fold(before, Totals::with));
        Ok(())
    }

    pub(in crate::server::daemon) fn record_sweep(&self, took: Duration) -> Result<()> {
        let mut batch = Batch::default();
        batch.put(&LAST_SWEEP, "", &Sweep { at: Timestamp::now(), took });
        self.store.append(batch)
    }
}
