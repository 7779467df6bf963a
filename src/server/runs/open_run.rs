//! The one way to read or change a run, live or ended.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use donegate_rules::error::Result;
use donegate_rules::verdict::{Artifact, Class, Ledger, Run, State};
use donegate_watchers::{Checkout, Watcher};
use jiff::Timestamp;

use super::Runs;
use super::items::{Assessor, Items};
use super::records::{COMMITS, CONTENTS, Record, TIMELINE};
use super::scope::Scope;
use super::watch::{Asker, Watch};
use crate::api::{AttentionItem, Event};
use crate::server::store::Batch;
use crate::system::environment::Environment;
use crate::system::job::Cancel;

/// A timeline keeps this many entries; after that each new one replaces the last.
const MAX_EVENTS: u32 = 1_000;

/// How current a live run's ledger must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    /// As the background left it. No young file is decided.
    AsItIs,
    /// With every write that has finished.
    Current,
    /// Current, and compared with a full scan.
    Reconciled,
}

/// A run under its lock. What is changed here is stored as one batch, so keep slow work outside.
pub struct OpenRun<'a> {
    pub(super) runs: &'a Runs,
    pub run: &'a mut Run,
    pub ledger: &'a mut Ledger,
    pub items: &'a mut Items,
    pub batch: &'a mut Batch,
    /// Why the server cannot tell what the run has made, if it cannot.
    pub blind_spot: Option<String>,
    /// The environment of the command that registered the run, until the server restarts.
    pub environment: Option<Arc<Environment>>,
    /// Set it where the change must survive a power cut before it is acknowledged.
    pub durable: bool,
    pub(super) scope: Option<&'a Scope>,
    pub(super) assessor: Option<&'a mut Assessor>,
    pub(super) watcher: Option<&'a Watcher>,
    pub(super) audit_until: Option<SystemTime>,
}

impl OpenRun<'_> {
    /// Adds a line to the run's timeline.
    pub fn note(&mut self, text: impl Into<String>) {
        self.run.events = MAX_EVENTS.min(self.run.events + 1);
        let event = Event { at: Timestamp::now(), text: text.into() };
        TIMELINE.put(self.batch, &self.run.id, &format!("{:04}", self.run.events), &event);
    }

    /// Closes an item of this run whose artifacts have all landed or been ratified.
    pub fn close_if_settled(&mut self, item: &AttentionItem) {
        let is_settled = |path: &String| {
            let is_cleared = matches!(self.ledger.state(path), Some(State::Landed | State::Ratified));
            (is_cleared || self.items.was_settled(path)) && !self.holds(path)
        };
        if item.run_id.as_ref() == Some(&self.run.id)
            && !item.artifacts.is_empty()
            && item.artifacts.iter().all(is_settled)
            && self.runs.attention.ensure_may_close(item).is_ok()
        {
            self.runs.attention.close(self.batch, &item.id);
        }
    }

    /// An artifact must meet the terms of every class that it has been in, or a rename would ease them.
    pub fn has_been(&self, artifact: &Artifact, kind: impl Fn(Class) -> bool) -> bool {
        artifact.classes.iter().copied().any(kind)
    }

    pub fn roots(&self) -> Vec<Checkout> {
        let watched = self.watcher.into_iter().flat_map(|watcher| watcher.roots());
        watched.filter(|root| self.run.territory.covers(root)).cloned().collect()
    }

    /// Stops the run's checks and its judge when it ends.
    pub fn cancel(&self) -> Cancel {
        self.runs.registry.cancel_of(&self.run.id).unwrap_or_default()
    }

    /// The last content of an artifact, if it was small enough to keep.
    pub fn content(&self, path: &str) -> Result<Option<Arc<[u8]>>> {
        let Some(artifact) = self.ledger.artifact(path) else { return Ok(None) };
        self.runs.store.get_raw(&CONTENTS.table, &CONTENTS.key(&self.run.id, &artifact.number.to_string()))
    }

    /// The commits and stashes that a live run has made, in no order.
    pub fn own_commits(&self) -> Result<Vec<String>> {
        let commits = COMMITS.all(&self.runs.store, &self.run.id)?.into_iter();
        Ok(commits.filter(|(_, seen)| !seen.by_others).map(|(commit, _)| commit).collect())
    }
}

impl Runs {
    /// Runs `act` on the run with this id, and stores what it changed, even if it fails.
    pub fn with_run<T>(&self, id: &str, look: Look, act: impl FnOnce(&mut OpenRun) -> Result<T>) -> Result<T> {
        let mut durable = false;
        let act = |open: &mut OpenRun| {
            let result = act(open);
            durable = open.durable;
            result
        };
        let result = self.open(id, look, act)?;
        if durable {
            self.store.sync()?;
        }
        Ok(result)
    }

    fn open<T>(&self, id: &str, look: Look, act: impl FnOnce(&mut OpenRun) -> Result<T>) -> Result<T> {
        let asked_at = Instant::now();
        let project = self.registry.project_of(id);
        let watch = project.as_ref().map(|project| project.watch.lock());
        let Some(mut watch) = watch.filter(|watch| watch.trackers.contains_key(id)) else {
            return self.open_ended(id, act);
        };
        match look {
            _ if !watch.trackers[id].record.run.is_at_work() => {}
            Look::AsItIs => {}
            Look::Current => watch.catch_up(self, id, asked_at),
            Look::Reconciled => watch.reconcile(self, Asker::Run(id)),
        }
        let result = watch.open(self, id, act).expect("the tracker is there, under the same lock");
        watch.save(self)?;
        result
    }

    fn open_ended<T>(&self, id: &str, act: impl FnOnce(&mut OpenRun) -> Result<T>) -> Result<T> {
        let _alone = self.archive.lock();
        let (mut record, mut batch) = (Record::load(&self.store, id)?, Batch::default());
        let result = act(&mut OpenRun::new(self, &mut record, &mut batch));
        record.store(&mut batch);
        if !batch.is_empty() {
            self.store.append(batch)?;
        }
        result
    }
}

impl<'a> OpenRun<'a> {
    fn new(runs: &'a Runs, Record { run, ledger, items, .. }: &'a mut Record, batch: &'a mut Batch) -> Self {
        Self {
            runs,
            run,
            ledger,
            items,
            batch,
            blind_spot: None,
            environment: None,
            durable: false,
            scope: None,
            assessor: None,
            watcher: None,
            audit_until: None,
        }
    }
}

impl Watch {
    pub fn open<T>(&mut self, runs: &Runs, id: &str, act: impl FnOnce(&mut OpenRun) -> T) -> Option<T> {
        let blind_spot = self.blind_spot(self.trackers.get(id)?);
        let tracker = self.trackers.get_mut(id)?;
        let was_live = tracker.record.run.is_live();
        let mut open = OpenRun {
            blind_spot,
            environment: tracker.environment.clone(),
            scope: Some(&tracker.scope),
            assessor: Some(&mut tracker.assessor),
            watcher: self.watcher.as_ref().ok(),
            audit_until: tracker.audit_until,
            ..OpenRun::new(runs, &mut tracker.record, &mut self.batch)
        };
        let result = act(&mut open);
        tracker.audit_until = open.audit_until;
        tracker.record.store(&mut self.batch);
        if was_live && !tracker.record.run.is_live() {
            let territory = tracker.scope.territory.clone();
            self.hand_over(runs, &territory);
        }
        Some(result)
    }
}
