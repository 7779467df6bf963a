//! A plan's artifact may be known to several runs: the one that it was inherited from, each try of a task,
//! and the plan's own. What settles it in one settles it in the others.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::error::Result;
use donegate_rules::plan::journal::{Entry, Event, Listed};
use donegate_rules::plan::{Inheritance, Progress};
use donegate_rules::verdict::{Clearance, State};
use jiff::Timestamp;

use super::Plans;
use super::remainder::by_run;
use crate::api::AttentionItem;
use crate::server::runs::{Look, OpenRun};

/// By path.
type Clearances = BTreeMap<String, Clearance>;

impl Plans {
    /// Journals what has been ratified, or has landed on the remote, since its task ended.
    pub(super) fn note_clearances(&self, topic: &str, progress: &mut Progress) -> Result<()> {
        let unbuilt = progress.unbuilt();
        let mut holders = by_run(&unbuilt);
        holders.extend((!unbuilt.is_empty()).then(|| (topic, unbuilt.keys().collect())));
        let mut found = Clearances::new();
        for (run, paths) in &holders {
            if self.runs.stored(run)?.is_some_and(|run| run.unbuilt != paths.len()) {
                self.runs.with_run(run, Look::AsItIs, |open| {
                    found.extend(paths.iter().filter_map(|path| Some(((*path).clone(), settlement(open, path)?))));
                    Ok(())
                })?;
            }
        }
        if found.is_empty() {
            return Ok(());
        }
        let origins = progress.start.tasks.iter().filter_map(|task| task.inheritance.as_ref());
        let origins = origins.filter(|origin| origin.paths.iter().any(|path| found.contains_key(path)));
        holders.into_keys().chain(origins.map(|it| it.run_id.as_str())).try_for_each(|run| self.settle(run, &found))?;
        self.append(topic, progress, Event::Cleared { paths: found.into_keys().collect() }).map(drop)
    }

    /// The artifacts among `paths`, whose deferral in `run` was taken back, hold the plan and its other runs again.
    pub fn take_back(&self, topic: &str, run: &str, paths: &[String]) -> Result<()> {
        let mut plans = self.journals.lock();
        let Some(progress) = plans.get_mut(topic) else { return Ok(()) };
        let paths: BTreeSet<_> = self.runs.with_run(run, Look::AsItIs, |open| {
            Ok(paths.iter().filter(|path| open.ledger.state(path).is_some_and(State::holds)).cloned().collect())
        })?;
        let event = Event::Reopened { run_id: run.to_owned(), paths: paths.clone() };
        let mut after = progress.clone();
        after.apply(Entry { at: Timestamp::now(), event: event.clone() });
        let holders = after.unbuilt().into_iter().filter(|(path, _)| paths.contains(path)).map(|(_, run)| run);
        let origins = after.start.tasks.iter().filter_map(|task| task.inheritance.as_ref());
        let origins = origins.filter(|it| !it.paths.is_disjoint(&paths)).map(|it| it.run_id.clone());
        for other in holders.chain(origins).chain([topic.to_owned()]).collect::<BTreeSet<_>>() {
            if other != run && self.runs.has_run(&other)? {
                self.runs.with_run(&other, Look::AsItIs, |open| {
                    paths.iter().for_each(|path| open.take_back(path));
                    Ok(())
                })?;
            }
        }
        self.append(topic, progress, event).map(drop)
    }

    /// Clears, in the run that left it, what the landings with these keys inherited and built.
    pub(super) fn settle_inheritances(&self, progress: &Progress, landed: &BTreeSet<String>) -> Result<()> {
        for Listed { key, inheritance, .. } in &progress.start.tasks {
            let Some(Inheritance { run_id: origin, paths }) = inheritance else { continue };
            for (_, landing) in progress.landings_of(key).filter(|(key, _)| landed.contains(key)) {
                if self.runs.has_run(&landing.run_id)? {
                    let (commit, branch) = (&landing.commit, &progress.start.branch);
                    let evidence = format!("a plan built it, in commit {commit:.10} of {branch}");
                    let built =
                        self.runs.with_run(&landing.run_id, Look::AsItIs, |open| Ok(built(open, paths, &evidence)))?;
                    self.settle(origin, &built)?;
                }
            }
        }
        Ok(())
    }

    /// The open attention items of a plan's other runs, each with the drafts that it lists.
    pub(super) fn items_of_earlier_tries(&self, topic: &str, run_id: &str) -> Result<Vec<(String, Vec<String>)>> {
        let mut earlier = Vec::new();
        for AttentionItem { id, topic_id, run_id: its_run, mut artifacts, .. } in self.attention.open()? {
            let is_a_tasks = topic_id.is_some_and(|its| its.starts_with(&format!("{topic}-"))) && !artifacts.is_empty();
            if let Some(run) = its_run.filter(|run| is_a_tasks && run != run_id)
                && self.runs.has_run(&run)?
            {
                // For the rest, such as a stub of a try that was cut short, the task's own state answers.
                self.runs.with_run(&run, Look::AsItIs, |open| {
                    artifacts.retain(|path| open.ledger.state(path).is_some());
                    Ok(())
                })?;
                earlier.push((id, artifacts));
            }
        }
        Ok(earlier)
    }

    /// Closes those of the `earlier` items whose drafts this run has made again, and so answers for.
    pub(super) fn supersede(&self, open: &mut OpenRun, earlier: &[(String, Vec<String>)]) {
        for (item, drafts) in earlier {
            if drafts.iter().all(|path| open.ledger.state(path).is_some_and(|state| state != State::Advisory)) {
                self.attention.close(open.batch, item);
            }
        }
    }

    /// Clears what still holds an ended run, and closes the items that this settles. A live one must clear its own.
    fn settle(&self, run: &str, clearances: &Clearances) -> Result<()> {
        if clearances.is_empty() || self.runs.stored(run)?.is_none_or(|run| run.is_live()) {
            return Ok(());
        }
        self.runs.with_run(run, Look::AsItIs, |open| {
            for (path, clearance) in clearances {
                if open.holds(path) {
                    open.settle(path, clearance.clone());
                    open.note(format!("{path} was settled by way of a plan"));
                }
            }
            self.attention.open()?.iter().for_each(|item| open.close_if_settled(item));
            Ok(())
        })
    }
}

/// What has cleared an artifact for good, whatever its content.
fn settlement(open: &OpenRun, path: &str) -> Option<Clearance> {
    open.ledger.artifact(path)?.clearance.clone().filter(|it| !matches!(it, Clearance::Verified { .. }))
}

/// Those of `inherited` that this run has cleared, under that name or a later one.
fn built(open: &OpenRun, inherited: &BTreeSet<String>, evidence: &str) -> Clearances {
    let landed = || Clearance::Landed { evidence: evidence.to_owned(), by_pull_request: false };
    let cleared = open.ledger.entries().filter_map(|(path, artifact, state)| {
        let name = artifact.names(path).find(|name| inherited.contains(*name))?;
        Some((name.to_owned(), settlement(open, path).or_else(|| (state == State::Verified).then(landed))?))
    });
    cleared.collect()
}
