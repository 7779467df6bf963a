//! Keeps plans' journals, writes their reports, and speaks for a runner that has died.

mod branches;
mod clearances;
mod prior_work;
mod recording;
mod remainder;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use donegate_rules::error::{Error, Kind, Result};
use donegate_rules::plan::journal::{Entry, Event};
use donegate_rules::plan::report::{Report, Status};
use donegate_rules::plan::{Progress, digest};
use donegate_rules::verdict::Ending;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::evidence::Evidence;
use super::gate::Gate;
use super::notices::Attention;
use super::runs::{Look, Runs};
use super::store::{Batch, Store, Table};
use crate::api::{Recorded, Recording, RunEnded, TaskRetry, TaskRunEnd};
use crate::system::home::Home;
use crate::system::lease::Lease;
use crate::system::plan_folder::Folder;

/// By a plan's topic and the entry's number.
const JOURNAL: Table<Entry> = Table::new("journal");
const LONGEST_NOTE: usize = 8 * 1024;

pub struct Plans {
    home: Home,
    store: Arc<Store>,
    attention: Arc<Attention>,
    runs: Arc<Runs>,
    evidence: Arc<Evidence>,
    gate: Arc<Gate>,
    /// Every journal, folded, by its plan's topic.
    journals: Mutex<BTreeMap<String, Progress>>,
    /// How the files of each plan's branch stood when its journal was last compared with it.
    branches: Mutex<BTreeMap<String, branches::Stamp>>,
    /// The store's count of changes when clearances were last looked for.
    looked_at: AtomicU64,
}

impl Plans {
    pub fn new(
        home: Home,
        store: Arc<Store>,
        attention: Arc<Attention>,
        runs: Arc<Runs>,
        evidence: Arc<Evidence>,
        gate: Arc<Gate>,
    ) -> Self {
        let (journals, branches) = Default::default();
        Self { home, store, attention, runs, evidence, gate, journals, branches, looked_at: u64::MAX.into() }
    }

    /// Reports that a reboot left saying `running` are true again before any command is answered.
    pub fn load(&self) -> Result<()> {
        for (key, entry) in self.store.scan(&JOURNAL, "")? {
            self.journals.lock().entry(key.split('/').next().unwrap_or_default().to_owned()).or_default().apply(entry);
        }
        self.tend();
        Ok(())
    }

    /// Last started first.
    pub fn reports(&self) -> Vec<Report> {
        self.tend();
        let topics: Vec<_> = self.journals.lock().keys().cloned().collect();
        topics.iter().for_each(|topic| self.compare_with_branch(topic));
        let mut reports: Vec<_> = self.journals.lock().values().map(Progress::report).collect();
        reports.sort_by_key(|report| std::cmp::Reverse(report.started_at));
        reports
    }

    pub fn report(&self, topic: &str) -> Result<Report> {
        self.tend();
        self.compare_with_branch(topic);
        self.journals.lock().get(topic).map(Progress::report).ok_or_else(|| no_such_plan(topic))
    }

    pub fn journal(&self, topic: &str) -> Result<Vec<Entry>> {
        Ok(self.store.scan(&JOURNAL, &format!("{topic}/"))?.into_iter().map(|(_, entry)| entry).collect())
    }

    /// Takes an entry from the plan's runner, and tells it what it has not seen.
    pub fn add_to_journal(&self, topic: &str, Recording { runner_key, seen, entry }: Recording) -> Result<Recorded> {
        self.admit(topic, &runner_key)?;
        if entry.as_ref().is_some_and(Event::is_the_servers) {
            return Err(Error::bad_input("only the server writes such an entry").hint("use `donegate plan run`"));
        }
        if let Some(Event::Started(start)) = &entry {
            // Nothing else would ever rewrite the file that a dead runner was given.
            if let Some(earlier) = self.journals.lock().get_mut(topic)
                && earlier.is_running()
                && earlier.start.report != start.report
            {
                self.note_death(topic, earlier)?;
            }
            // This may ask the network, so the journals are unlocked.
            self.end_runs_leased_by(topic)?;
        }
        let mut plans = self.journals.lock();
        if let Some(Event::Started(start)) = &entry {
            branches::refuse_to_share(&plans, topic, start)?;
            plans.entry(topic.to_owned()).or_default();
        }
        let progress = plans.get_mut(topic).ok_or_else(|| no_such_plan(topic))?;
        self.note_clearances(topic, progress)?;
        let report_error = entry.map(|event| self.record(topic, progress, event)).transpose()?.flatten();
        let unseen = (seen..progress.entries).map(|earlier| self.store.get(&JOURNAL, &entry_key(topic, earlier + 1)));
        Ok(Recorded { entries: unseen.filter_map(Result::transpose).collect::<Result<_>>()?, report_error })
    }

    /// The API's token is not enough: every agent of the plan can read that.
    fn admit(&self, topic: &str, runner_key: &str) -> Result<()> {
        let expected = || std::fs::read_to_string(Folder::new(&self.home, topic).key_file());
        let kind = match Lease::is_name(topic) && self.has_runner(topic) {
            true if expected().is_ok_and(|expected| expected == digest(&[runner_key])) => return Ok(()),
            true => Kind::Forbidden,
            false => Kind::Conflict,
        };
        Err(Error::new(kind, format!("this request is not from the runner of {topic}")).hint("use `donegate plan run`"))
    }

    /// Appends an entry that may say that tasks have landed.
    fn record(&self, topic: &str, progress: &mut Progress, event: Event) -> Result<Option<String>> {
        // The branch may show a landing that a runner completed, but died before it could say so.
        let landed = match &event {
            Event::Landed { key } => BTreeSet::from([key.clone()]),
            Event::Started(start) => start.on_branch.clone(),
            Event::OnBranch { keys } => keys.clone(),
            _ => BTreeSet::new(),
        };
        let report_error = self.append(topic, progress, event)?;
        self.settle_inheritances(progress, &landed).map(|()| report_error)
    }

    /// A plan that is running tries the task again as soon as it has room. Any other does at its next start.
    pub fn retry(&self, topic: &str, TaskRetry { task, note, .. }: &TaskRetry) -> Result<Report> {
        if note.len() > LONGEST_NOTE {
            return Err(Error::bad_input(format!("the note is over {} KiB", LONGEST_NOTE / 1024)).hint("shorten it"));
        }
        let mut plans = self.journals.lock();
        let progress = plans.get_mut(topic).ok_or_else(|| no_such_plan(topic))?;
        let key = progress.key_of(task).filter(|key| progress.may_retry(key)).ok_or_else(|| {
            Error::conflict(format!("the plan has no quarantined task {task}")).hint("see `donegate plan status`")
        })?;
        self.append(topic, progress, Event::Retry { key, note: note.trim().to_owned() })?;
        Ok(progress.report())
    }

    /// The end is quiet only where the plan has taken over all that the run leaves unbuilt.
    pub fn end_task_run(
        &self,
        topic: &str,
        TaskRunEnd { runner_key, run_id, reason }: &TaskRunEnd,
    ) -> Result<RunEnded> {
        self.admit(topic, runner_key)?;
        let taken_over = self.journals.lock().get(topic).ok_or_else(|| no_such_plan(topic))?.answers_for(run_id);
        let earlier = self.items_of_earlier_tries(topic, run_id)?;
        self.runs.with_run(run_id, Look::Reconciled, |open| {
            let unbuilt = open.ledger.unbuilt().paths;
            let is_the_plans = open.run.lease.as_deref() == Some(topic);
            open.run.reported_by_owner = is_the_plans && unbuilt.iter().all(|path| taken_over.contains(path));
            open.end(reason)?;
            if is_the_plans {
                // The runner lives on, but what next appears in this worktree is another task's.
                open.run.outlived = false;
                self.supersede(open, &earlier);
            }
            Ok(RunEnded { ok: true, unbuilt_enumerated: unbuilt.len() })
        })
    }

    /// Notices runners that have died, and what the operator has ratified.
    pub fn tend(&self) {
        let mut plans = self.journals.lock();
        // A clearance is a change of the store, so an idle server reads nothing.
        let changes = self.store.changes.get();
        let has_news = self.looked_at.swap(changes, Ordering::Relaxed) != changes;
        for (topic, progress) in plans.iter_mut() {
            let mut tended = if has_news { self.note_clearances(topic, progress) } else { Ok(()) };
            if progress.is_running() && !self.has_runner(topic) {
                tended = self.note_death(topic, progress);
            }
            if let Err(error) = tended {
                tracing::error!(plan = topic, "{error}");
            }
        }
    }

    fn note_death(&self, topic: &str, progress: &mut Progress) -> Result<()> {
        let reason = "the runner was killed, or the machine went down".into();
        self.append(topic, progress, Event::Interrupted { reason }).map(drop)
    }

    /// Drops the journals and the logs of plans that were completed long ago.
    pub fn forget_old(&self, is_old: impl Fn(Timestamp) -> bool) -> Result<()> {
        let mut batch = Batch::default();
        let is_forgotten = |topic: &String, progress: &mut Progress| {
            let report = progress.report();
            report.status == Status::Completed && report.ended_at.is_some_and(&is_old) && !self.has_runner(topic)
        };
        let mut plans = self.journals.lock();
        for (topic, _) in plans.extract_if(.., is_forgotten) {
            self.store.remove_all(&mut batch, &JOURNAL, &format!("{topic}/"))?;
            let _ = std::fs::remove_dir_all(Folder::new(&self.home, &topic).0);
        }
        self.store.append(batch)
    }

    fn has_runner(&self, topic: &str) -> bool {
        Lease::is_held(&Lease::named(&self.home, topic))
    }

    /// A runner that comes back at once holds the lease before its dead predecessor's runs have lost it.
    fn end_runs_leased_by(&self, topic: &str) -> Result<()> {
        self.runs.leased_by(topic).iter().try_for_each(|id| self.gate.end(id, Ending::INTERRUPTED).map(drop))
    }
}

fn entry_key(topic: &str, number: u32) -> String {
    format!("{topic}/{number:09}")
}

fn no_such_plan(topic: &str) -> Error {
    Error::not_found(format!("no plan has the topic {topic}")).hint("`donegate plan status --all` lists them")
}
