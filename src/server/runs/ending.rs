//! The one way out of a run. It reports what is left unbuilt, and never refuses.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use donegate_rules::failure::tail;
use donegate_rules::unfinished;
use donegate_rules::verdict::{Artifact, CommandEnd, Ending, Outcome, Run, State, Tokens, Unbuilt, wording};
use jiff::Timestamp;

use super::records::{self, RUNS, TOPICS};
use super::{Look, OpenRun, Runs};
use crate::agents::Binding;
use crate::api::{AttentionItem, Claim, RunSummary};
use crate::server::store::Batch;
use crate::system::random;

const MOST_ITEMS_TOLD: usize = 200;
const LAST_WORDS_BYTES: usize = 2_000;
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
            let command_died = self.registry.is_command_alive(&run) == Some(false);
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
        let unbuilt = self.unbuilt();
        if self.blind_spot.is_some() || (self.run.gate_is_on() && !unbuilt.paths.is_empty()) {
            self.run.met = None;
        }
        self.run.ending =
            Some(Ending { at: Timestamp::now(), reason: reason.to_owned(), unbuilt: unbuilt.paths.len() });
        self.run.outlived = self.run.lease.is_some() && !self.run.reported_by_owner;
        let is_listed =
            |it: &Artifact, state| it.is_unreviewed(state) || (state == State::Advisory && !it.is_deleted());
        self.run.listed = self.ledger.entries().filter(|(_, artifact, state)| is_listed(artifact, *state)).count()
            + self.items.listed(self.ledger);
        self.note(format!("Ended: {}", Outcome::summarise(&Outcome::describe(self.run), unbuilt.paths.len(), 0)));
        self.store_diffstat();
        self.runs.registry.mark_ended(&self.run.id);
        self.runs.endings.bump();
        self.run.session.iter().for_each(|session| Binding::of(&self.runs.home, session).release(&self.run.id));
        tracing::info!(run = self.run.id, unbuilt = unbuilt.paths.len(), "ended: {}", wording::inline(reason));
        let blind = self.blind_spot.as_ref().map(|cause| format!("\nThere may be more: {cause}.")).unwrap_or_default();
        let (id, text) = (format!("run-end-{}", self.run.id), self.account(&unbuilt) + &blind);
        if self.run.must_report(&unbuilt) || self.blind_spot.is_some() {
            self.raise_about(id, "run-end", text, &unbuilt)?;
        } else if unbuilt.paths.is_empty() && self.has_gone_wrong_unwatched() {
            // There is nothing to decide, so no item stays open.
            let item = self.item_about(id, "outcome", text, &unbuilt);
            self.runs.attention.tell(self.batch, &item);
        }
        Ok(())
    }

    /// Whether the run of a command has come to no good, and nothing else tells the operator so.
    fn has_gone_wrong_unwatched(&self) -> bool {
        let is_told = self.run.reported_by_owner
            || self
                .run
                .ending
                .as_ref()
                .is_some_and(|it| [Ending::REFUSED, Ending::TESTS_FAILING].contains(&&*it.reason));
        self.run.lease.is_some()
            && !is_told
            && matches!(Outcome::of(self.run), Outcome::Failed | Outcome::NotMet | Outcome::Expired)
    }

    fn account(&self, unbuilt: &Unbuilt) -> String {
        let outcome = Outcome::summarise(&Outcome::describe(self.run), unbuilt.paths.len(), self.run.listed);
        unfinished::run_end(self.run, &outcome, unbuilt, &self.all_items())
    }

    pub fn raise_about(&mut self, id: String, kind: &str, text: String, unbuilt: &Unbuilt) -> Result<()> {
        let item = self.item_about(id, kind, text, unbuilt);
        self.durable |= self.runs.attention.raise(self.batch, &item)?;
        Ok(())
    }

    fn item_about(&self, id: String, kind: &str, mut text: String, unbuilt: &Unbuilt) -> AttentionItem {
        let used = Tokens::total(self.run.tokens.values()).map(|tokens| format!(" It used {tokens}."));
        text += &format!("\nIt changed {}.{}", self.diffstat(), used.unwrap_or_default());
        let named = &unbuilt.paths[..unbuilt.paths.len().min(wording::NAMED_PATHS)];
        let holding = self.all_items().into_iter().filter(|item| item.holds && named.contains(&item.path));
        if let Some(words) = &self.run.last_words {
            text.push_str("\nThe agent's last words:");
            text.extend(words.lines().map(|line| format!("\n> {}", wording::inline(line))));
        }
        AttentionItem {
            topic_id: Some(self.run.topic.clone()),
            run_id: Some(self.run.id.clone()),
            artifacts: unbuilt.paths.clone(),
            deleted: unbuilt.deleted.clone(),
            items: holding.take(MOST_ITEMS_TOLD).collect(),
            ..AttentionItem::new(id, kind, text)
        }
    }

    /// Keeps the agent's last words, and what it has left open by its own account.
    pub fn hear(&mut self, claim: &Claim) {
        if let Some(notes) = claim.agent_notes.as_ref().filter(|notes| !self.items.has_heard(notes)) {
            let scrubber = self.scrubber();
            self.items.hear(notes, &scrubber);
            self.reassess();
        }
        let words = claim.last_words.as_ref().or(claim.transcript_tail.as_ref());
        let is_news =
            |words: &&str| !words.is_empty() && self.run.last_words.as_deref() != Some(tail(words, LAST_WORDS_BYTES));
        if let Some(words) = words.map(|words| words.trim()).filter(is_news) {
            self.run.last_words = Some(tail(&self.scrubber().scrub(words), LAST_WORDS_BYTES).to_owned());
        }
        self.run.tokens.extend(claim.stop.as_ref().map(|stop| stop.session).zip(claim.tokens));
    }

    pub fn note_command(&mut self, command: Option<CommandEnd>) {
        if let Some(command) = command.filter(|_| self.run.command.is_none()) {
            self.note(format!("The command {command}"));
            self.run.command = Some(command);
            self.run.met.take_if(|_| command.is_failure());
        }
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

    /// For an ended run in which something holds again.
    pub fn report_again(&mut self) -> Result<()> {
        let (id, unbuilt) = (format!("run-end-{}-{}", self.run.id, random::hex(4)?), self.unbuilt());
        self.raise_about(id, "run-end", self.account(&unbuilt), &unbuilt)
    }

    /// What a scan after the end has found is as loud as the rest.
    pub(super) fn report_late_finds(&mut self) -> Result<()> {
        let unbuilt = self.unbuilt();
        let Some(ending) = self.run.ending.as_mut().filter(|ending| unbuilt.paths.len() > ending.unbuilt) else {
            return Ok(());
        };
        (ending.unbuilt, self.run.met) = (unbuilt.paths.len(), None);
        self.raise_about(format!("run-end-{}-reconciled", self.run.id), "run-end", self.account(&unbuilt), &unbuilt)
    }
}
