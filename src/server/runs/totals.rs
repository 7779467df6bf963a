//! The figures behind the metrics. Counters are summed from the stored runs, so a claim writes none.

use donegate_rules::error::Result;
use donegate_rules::verdict::Run;
use serde::{Deserialize, Serialize};

use super::Runs;
use super::records::RUNS;
use crate::api::RunSummary;
use crate::server::store::{Batch, Table};

/// One row: the sum over the runs that are no longer kept.
const FORGOTTEN: Table<Totals> = Table::new("forgotten-runs");

/// Sums over runs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub runs: u64,
    pub holds: u64,
    pub breaker_trips: u64,
    pub ratifications: u64,
    pub enumerations: u64,
}

impl Totals {
    fn with(self, run: &Run) -> Self {
        Self {
            runs: self.runs + 1,
            holds: self.holds + u64::from(run.holds.total),
            breaker_trips: self.breaker_trips + u64::from(run.tripped_on.is_some()),
            ratifications: self.ratifications + u64::from(run.ratifications),
            enumerations: self.enumerations + u64::from(run.ending.as_ref().is_some_and(|ending| ending.unbuilt > 0)),
        }
    }
}

impl Runs {
    /// Every run, newest first. It looks at no repository, so it makes no temporary file an artifact.
    pub fn all_as_stored(&self) -> Result<Vec<RunSummary>> {
        let mut runs: Vec<_> = self.store.scan(&RUNS, "")?.iter().map(|(_, run)| RunSummary::from(run)).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
        Ok(runs)
    }

    /// The sums over all runs there have been, and how much holds each live one.
    pub fn totals(&self) -> Result<(Totals, Vec<usize>)> {
        let no_forgetting = self.archive.lock();
        let (runs, forgotten) = (self.store.scan(&RUNS, "")?, self.store.get(&FORGOTTEN, "")?.unwrap_or_default());
        drop(no_forgetting);
        let runs = runs.iter().map(|(_, run)| run);
        Ok((
            runs.clone().fold(forgotten, Totals::with),
            runs.filter(|run| run.is_live()).map(|run| run.unbuilt).collect(),
        ))
    }

    /// Keeps the counters from falling when `batch` forgets these runs.
    pub(super) fn keep_totals(&self, batch: &mut Batch, runs: &[Run]) -> Result<()> {
        let before = self.store.get(&FORGOTTEN, "")?.unwrap_or_default();
        batch.put(&FORGOTTEN, "", &runs.iter().fold(before, Totals::with));
        Ok(())
    }
}
