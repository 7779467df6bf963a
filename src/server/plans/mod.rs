//! Keeps plans' journals, writes their reports, and speaks for a runner that has died.

mod clearances;
mod prior_work;
mod recording;
mod remainder;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::Progress;
use donegate_rules::plan::journal::{Entry, Event};
use donegate_rules::plan::report::{Report, Status};
use donegate_rules::verdict::Ending;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::evidence::Evidence;
use super::gate::Gate;
use super::notices::Attention;
use super::runs::{Look, Runs};
use super::store::{Batch, Store, Table};
use crate::api::{Recorded, RunEnded, TaskRunEnd};
use crate::system::home::Home;
use crate::system::lease::Lease;
use crate::system::plan_folder::Folder;

/// By a plan's topic and the entry's number.
const JOURNAL: Table<Entry> = Table::new("journal");

pub struct Plans {
    home: Home,
    store: Arc<Store>,
    attention: Arc<Attention>,
    runs: Arc<Runs>,
    evidence: Arc<Evidence>,
    gate: Arc<Gate>,
    /// Every journal, folded, by its plan's topic.
    journals: Mutex<BTreeMap<String, Progress>>,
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
        Self { home, store, attention, runs, evidence, gate, journals: Mutex::default() }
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
        let mut reports: Vec<_> = self.journals.lock().values().map(Progress::report).collect();
        reports.sort_by_key(|report| std::cmp::Reverse(report.started_at));
        reports
    }

    pub fn report(&self, topic: &str) -> Result<Report> {
        self.tend();
        self.journals.lock().get(topic).map(Progress::report).ok_or_else(|| no_such_plan(topic))
    }

    pub fn journal(&self, topic: &str) -> Result<Vec<Entry>> {
        Ok(self.store.scan(&JOURNAL, &format!("{topic}/"))?.into_iter().map(|(_, entry)| entry).collect())
    }

    /// Takes an entry from the plan's runner.
    pub fn add_to_journal(&self, topic: &str, event: Event) -> Result<Recorded> {
        if !Lease::is_name(topic) || !self.has_runner(topic) || event.is_the_servers() {
            return Err(
                Error::conflict(format!("this entry is not from a runner of {topic}")).hint("use `donegate plan run`")
            );
        }
        if let Event::Started(start) = &event {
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
        if matches!(event, Event::Started(_)) {
            plans.entry(topic.to_owned()).or_default();
        }
        let progress = plans.get_mut(topic).ok_or_else(|| no_such_plan(topic))?;
        self.note_clearances(topic, progress)?;
        // A start may find that a landing was completed by a runner that died before it could say so.
        let landed = match &event {
            Event::Landed { key } => BTreeSet::from([key.clone()]),
            Event::Started(start) => start.on_branch.clone(),
            _ => BTreeSet::new(),
        };
        let report_error = self.append(topic, progress, event)?;
        self.settle_inheritances(progress, &landed)?;
        Ok(Recorded { cleared: progress.cleared.clone(), report_error })
    }

    /// The end is quiet only where the plan has taken over all that the run leaves unbuilt.
    pub fn end_task_run(&self, topic: &str, TaskRunEnd { run_id, reason }: &TaskRunEnd) -> Result<RunEnded> {
        let taken_over = self.journals.lock().get(topic).ok_or_else(|| no_such_plan(topic))?.answers_for(run_id);
        self.runs.with_run(run_id, Look::Reconciled, |open| {
            let unbuilt = open.ledger.unbuilt().paths;
            let is_the_plans = open.run.lease.as_deref() == Some(topic);
            open.run.reported_by_owner = is_the_plans && unbuilt.iter().all(|path| taken_over.contains(path));
            open.end(reason)?;
            if is_the_plans {
                // The runner lives on, but what next appears in this worktree is another task's.
                open.run.outlived = false;
                self.supersede_earlier_tries(open, topic)?;
            }
            Ok(RunEnded { ok: true, unbuilt_enumerated: unbuilt.len() })
        })
    }

    /// Notices runners that have died, and what the operator has ratified.
    pub fn tend(&self) {
        for (topic, progress) in self.journals.lock().iter_mut() {
            let mut tended = self.note_clearances(topic, progress);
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

fn no_such_plan(topic: &str) -> Error {
    Error::not_found(format!("no plan has the topic {topic}")).hint("`donegate plan status --all` lists them")
}
