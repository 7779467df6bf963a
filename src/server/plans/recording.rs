//! Adds an entry to a journal, with all that follows from it: the report, the remainder and the plan's item.

use donegate_rules::error::Result;
use donegate_rules::plan::Progress;
use donegate_rules::plan::journal::{Entry, Event};
use donegate_rules::plan::report::{self, Status};
use jiff::Timestamp;

use super::{JOURNAL, Plans, entry_key};
use crate::api::AttentionItem;
use crate::server::store::Batch;
use crate::system::files;

impl Plans {
    /// Returns why the report could not be written, if it could not.
    pub(super) fn append(&self, topic: &str, progress: &mut Progress, event: Event) -> Result<Option<String>> {
        let drafts = self.drafts_of(&progress.runs_given_up_by(&event));
        if !drafts.is_empty() {
            self.append(topic, progress, Event::Stranded { drafts })?;
        }
        let (mut entry, mut batch) = (Entry { at: Timestamp::now(), event }, Batch::default());
        let is_terminal = entry.event.is_terminal();
        let report_error = if is_terminal { self.publish(topic, progress, &mut entry, &mut batch)? } else { None };
        batch.put(&JOURNAL, &entry_key(topic, progress.entries + 1), &entry);
        if entry.event.is_passing() { self.store.append(batch) } else { self.store.commit(batch) }?;
        progress.apply(entry);
        Ok(report_error)
    }

    /// This comes before the journal: after a crash in between, that is still open, so its end does this again.
    /// An end whose report cannot be written becomes an interruption.
    fn publish(&self, topic: &str, before: &Progress, entry: &mut Entry, batch: &mut Batch) -> Result<Option<String>> {
        let after_applying = |entry: &Entry| {
            let mut after = before.clone();
            after.apply(entry.clone());
            after
        };
        let mut after = after_applying(entry);
        let is_the_end = before.is_running() && !after.is_running();
        let report_error = write_report(&after).err().map(|error| error.cause);
        if let Some(cause) = &report_error {
            tracing::error!(plan = topic, "{cause}");
            if is_the_end {
                entry.event = Event::Interrupted { reason: cause.clone() };
                after = after_applying(entry);
            }
        }
        let deleted = self.keep_remainder(topic, &after)?;
        // The item about its drafts closes with them, and the tasks that failed must not go with it.
        let has_only_tasks_left = !after.is_running()
            && !before.remainder().is_empty()
            && after.remainder().is_empty()
            && after.report().status != Status::Completed;
        let is_reopened = !after.is_running() && after.remainder().len() > before.remainder().len();
        if is_the_end || has_only_tasks_left || is_reopened {
            self.announce_end(batch, &after, deleted)?;
        }
        Ok(report_error)
    }

    /// Each end of a plan replaces the item about its last one, and lists its remainder. A stranded draft has
    /// the item of its own run, which outlasts a resume.
    fn announce_end(&self, batch: &mut Batch, progress: &Progress, mut deleted: Vec<String>) -> Result<()> {
        let (report, remainder) = (&progress.report(), progress.remainder());
        let prefix = format!("{}-end-", report.topic_id);
        for earlier in self.attention.open()?.iter().filter(|item| item.id.starts_with(&prefix)) {
            self.attention.close(batch, &earlier.id);
        }
        let (id, text) = (format!("{prefix}{}", crate::system::random::hex(4)?), report::notice(report));
        if report.status == Status::Completed {
            self.attention.tell(batch, &AttentionItem::new(id, "plan", text));
            return Ok(());
        }
        let has_remainder = !remainder.is_empty();
        deleted.retain(|path| remainder.contains_key(path));
        let item = AttentionItem {
            topic_id: Some(report.topic_id.clone()),
            run_id: has_remainder.then(|| report.topic_id.clone()),
            artifacts: remainder.into_keys().collect(),
            deleted,
            ..AttentionItem::new(id, if has_remainder { "run-end" } else { "plan" }, text)
        };
        self.attention.raise(batch, &item).map(drop)
    }
}

fn write_report(progress: &Progress) -> Result<()> {
    let file = &progress.start.report;
    crate::system::plan_folder::check_report_file(file)?;
    files::write_atomically(file, report::render(&progress.report(), file)?.as_bytes(), 0o644)
}
