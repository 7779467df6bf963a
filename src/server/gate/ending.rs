//! The one way out of a run. It never refuses.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{CommandEnd, Ending};

use super::Gate;
use crate::api::{RunEnd, RunEnded};
use crate::server::runs::{Look, Overdue};

const MAX_REASON_CHARS: usize = 500;

impl Gate {
    pub fn run_end(&self, topic: &str, request: &RunEnd) -> Result<RunEnded> {
        let mut id = self.runs.resolve(topic)?;
        if let Some(stated) = request.run_id.as_ref().filter(|stated| !stated.is_empty() && **stated != id) {
            // A late message from an earlier run of this topic must not end the present one.
            if self.runs.stored(stated)?.is_none_or(|run| run.topic != topic) {
                let error = Error::conflict(format!("run-identity-mismatch: topic {topic} has no run {stated}"));
                return Err(error.hint("send the id that the registration returned"));
            }
            id.clone_from(stated);
        }
        let unbuilt_enumerated = if request.terminal == Some(false) {
            self.runs.with_run(&id, Look::Reconciled, |open| Ok(open.count_unbuilt()))?
        } else {
            let reason = request.reason.as_deref().filter(|reason| !reason.trim().is_empty()).unwrap_or("unspecified");
            self.finish(
                &id,
                &reason.chars().take(MAX_REASON_CHARS).collect::<String>(),
                request.command_exited,
                request.command,
            )?
        };
        Ok(RunEnded { ok: true, unbuilt_enumerated })
    }

    /// Reconciles a run and ends it, unless it has ended. Returns how many artifacts are unbuilt.
    pub fn end(&self, id: &str, reason: &str) -> Result<usize> {
        self.finish(id, reason, false, None)
    }

    pub fn end_overdue(&self, run: &Overdue) {
        if let Err(error) = self.finish(&run.id, run.reason, run.command_died, None) {
            tracing::error!(run = run.id, "{error}");
        }
    }

    fn finish(&self, id: &str, reason: &str, command_exited: bool, command: Option<CommandEnd>) -> Result<usize> {
        let urgent = reason == Ending::EMERGENCY_STOP;
        if !urgent
            && self.runs.with_run(id, Look::Current, |open| {
                Ok(open.run.is_live() && self.evidence.has_pushed_work(open, None))
            })?
        {
            self.evidence.ask_remotes(id)?;
        }
        self.runs.with_run(id, Look::Reconciled, |open| {
            open.note_command(command);
            open.end(reason)?;
            if command_exited {
                open.note_command_exit()?;
            }
            open.durable = true;
            Ok(open.count_unbuilt())
        })
    }
}
