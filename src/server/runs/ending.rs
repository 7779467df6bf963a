//! The one way out of a run. It reports what is left unbuilt, and never refuses.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use donegate_rules::verdict::{Ending, Run, wording};
use jiff::Timestamp;

use super::records::{self, RUNS, TOPICS};
use super::{Look, OpenRun, Runs};
use crate::agents::Binding;
use crate::api::RunSummary;
use crate::server::store::Batch;
use crate::system::lease::Lease;

/// How long a request for a run's end is kept waiting before it is answered as it stands.
const LONG_POLL: Duration = Duration::from_secs(25);

/// A run whose time is up, or whose command has died.
pub struct Overdue {
    pub id: String,
    pub topic: String,
    pub repository: PathBuf,
    pub reason: &'static str,
    pub command_died: bool,
}

impl Runs {
    pub fn overdue(&self) -> Vec<Overdue> {
        let overdue = self.registry.entries().into_iter().filter_map(|(id, run)| {
            let command_died = run.lease.as_ref().is_some_and(|it| !Lease::is_held(&Lease::named(&self.home, it)));
            let is_expired = run.is_live() && run.end_at <= Timestamp::now();
            let reason = if is_expired { Ending::EXPIRED } else { Ending::INTERRUPTED };
            (is_expired || command_died).then_some(Overdue {
                id,
                topic: run.topic,
                repository: run.repository,
                reason,
                command_died,
            })
        });
        overdue.collect()
    }

    /// Stores a run that was never live, together with `batch`.
    pub fn add_ended(&self, run: &Run, mut batch: Batch) -> Result<()> {
        batch.put(&RUNS, &run.id, run);
        batch.put(&TOPICS, &run.topic, &run.id);
        self.store.append(batch)
    }

    /// Drops the runs that ended long ago, and that no open attention item is about.
    pub fn forget_old(&self, is_old: impl Fn(Timestamp) -> bool) -> Result<()> {
        let _alone = self.archive.lock();
        let awaited: HashSet<_> = self.attention.open()?.into_iter().filter_map(|item| item.run_id).collect();
        let (mut batch, mut forgotten) = (Batch::default(), Vec::new());
        for (id, run) in self.store.scan(&RUNS, "")? {
            let is_watched = self.registry.project_of(&id).is_some();
            if run.ending.as_ref().is_some_and(|ending| is_old(ending.at)) && !awaited.contains(&id) && !is_watched {
                records::forget(&self.store, &mut batch, &run)?;
                forgotten.push(run);
            }
        }
        self.keep_totals(&mut batch, &forgotten)?;
        self.store.append(batch)
    }

    /// The run once it has ended, or as it stands after a while.
    pub fn wait_for_end(&self, id: &str) -> Result<RunSummary> {
        let deadline = Instant::now() + LONG_POLL;
        loop {
            let seen = self.endings.get();
            let summary = self.with_run(id, Look::AsItIs, |open| Ok(open.summary()))?;
            let patience = deadline.saturating_duration_since(Instant::now());
            if summary.ended_at.is_some() || patience.is_zero() {
                return Ok(summary);
            }
            self.endings.wait_past(seen, patience);
        }
    }
}

impl OpenRun<'_> {
    /// Ends the run on the ledger as it is. Open it with [`Look::Reconciled`] first.
    pub fn end(&mut self, reason: &str) -> Result<()> {
        if !self.run.is_live() {
            return Ok(());
        }
        let unbuilt = self.ledger.unbuilt();
        if self.blind_spot.is_some() || (self.run.gate_is_on() && !unbuilt.paths.is_empty()) {
            self.run.met = None;
        }
        self.run.ending =
            Some(Ending { at: Timestamp::now(), reason: reason.to_owned(), unbuilt: unbuilt.paths.len() });
        self.run.outlived = self.run.lease.is_some() && !self.run.reported_by_owner;
        self.note(format!("Ended ({reason}) with {} unbuilt", unbuilt.paths.len()));
        self.runs.registry.mark_ended(&self.run.id);
        self.runs.endings.bump();
        self.run.session.iter().for_each(|session| Binding::of(&self.runs.home, session).release(&self.run.id));
        tracing::info!(run = self.run.id, unbuilt = unbuilt.paths.len(), "ended: {}", wording::inline(reason));
        if self.run.must_report(&unbuilt) || self.blind_spot.is_some() {
            let blind =
                self.blind_spot.as_ref().map(|cause| format!("\nThere may be more: {cause}.")).unwrap_or_default();
            let text = wording::run_end(self.run, reason, &unbuilt) + &blind;
            self.raise_about(format!("run-end-{}", self.run.id), "run-end", text, &unbuilt)?;
        }
        Ok(())
    }

    /// Ends the run at once, and leaves the full scan to the background, so that a claim waits for none.
    pub fn end_from_index(&mut self, reason: &str) -> Result<()> {
        self.end(reason)?;
        self.audit_until = (!self.run.outlived).then(donegate_watchers::file_clock);
        Ok(())
    }

    /// Stops watching a run that had ended before its command did.
    pub fn note_command_exit(&mut self) -> Result<()> {
        if std::mem::take(&mut self.run.outlived) {
            self.report_late_finds()?;
            self.runs.registry.project_of(&self.run.id).inspect(|project| project.wake());
        }
        Ok(())
    }

    /// What a scan after the end has found is as loud as the rest.
    pub(super) fn report_late_finds(&mut self) -> Result<()> {
        let unbuilt = self.ledger.unbuilt();
        match self.run.ending.clone().filter(|ending| unbuilt.paths.len() > ending.unbuilt) {
            Some(ending) => {
                self.run.met = None;
                let text = wording::run_end(self.run, &ending.reason, &unbuilt);
                self.raise_about(format!("run-end-{}-reconciled", self.run.id), "run-end", text, &unbuilt)
            }
            None => Ok(()),
        }
    }
}
