//! The one way out of a run. It reports what is left unbuilt, and never refuses.

use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{Ending, wording};
use jiff::Timestamp;

use super::records::RUNS;
use super::{Daemon, Look, OpenRun};
use crate::agents::Binding;
use crate::api::{RunEnd, RunEnded, RunSummary};

const MAX_REASON_CHARS: usize = 500;
/// How long a request for a run's end is kept waiting before it is answered as it stands.
const LONG_POLL: Duration = Duration::from_secs(25);

impl Daemon {
    pub fn run_end(&self, topic: &str, request: &RunEnd) -> Result<RunEnded> {
        let mut id = self.resolve(topic)?;
        if let Some(stated) = request.run_id.as_ref().filter(|stated| !stated.is_empty() && **stated != id) {
            // A late message from an earlier run of this topic must not end the present one.
            if self.store.get(&RUNS, stated)?.is_none_or(|run| run.topic != topic) {
                let error = Error::conflict(format!("run-identity-mismatch: topic {topic} has no run {stated}"));
                return Err(error.hint("send the id that the registration returned"));
            }
            id.clone_from(stated);
        }
        let unbuilt_enumerated = if request.terminal == Some(false) {
            self.with_run(&id, Look::Reconciled, |open| Ok(open.ledger.holding().count()))?
        } else {
            let reason = request.reason.as_deref().filter(|reason| !reason.trim().is_empty()).unwrap_or("unspecified");
            self.finish(&id, &reason.chars().take(MAX_REASON_CHARS).collect::<String>(), request.command_exited)?
        };
        Ok(RunEnded { ok: true, unbuilt_enumerated })
    }

    /// Reconciles a run and ends it, unless it has ended. Returns how many artifacts are unbuilt.
    pub fn end(&self, id: &str, reason: &str) -> Result<usize> {
        self.finish(id, reason, false)
    }

    pub(super) fn finish(&self, id: &str, reason: &str, command_exited: bool) -> Result<usize> {
        let urgent = reason == Ending::EMERGENCY_STOP;
        if !urgent && self.with_run(id, Look::Current, |open| Ok(open.run.is_live() && open.has_pushed_work()))? {
            self.ask_remotes(id)?;
        }
        self.with_run(id, Look::Reconciled, |open| {
            open.end(reason)?;
            if command_exited && std::mem::take(&mut open.run.outlived) {
                open.report_late_finds()?;
                self.registry.lock().get(id).inspect(|entry| entry.project.wake());
            }
            open.durable = true;
            Ok(open.ledger.holding().count())
        })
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
        self.daemon.registry.lock().mark_ended(&self.run.id);
        self.daemon.endings.bump();
        self.daemon.cancel_jobs(&self.run.id);
        self.run.session.iter().for_each(|session| Binding::of(&self.daemon.home, session).release(&self.run.id));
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
    pub(super) fn end_from_index(&mut self, reason: &str) -> Result<()> {
        self.end(reason)?;
        self.audit_until = (!self.run.outlived).then(donegate_watchers::file_clock);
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
