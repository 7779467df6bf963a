//! How a run and its ledger are laid out in the store.

use std::collections::BTreeSet;
use std::path::PathBuf;

use donegate_rules::attribution::{Edits, Entry};
use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{Ledger, Run};
use donegate_watchers::{IgnoreSources, Mark, RootId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::items::{Brief, Items};
use crate::api::Event;
use crate::server::store::{Batch, Raw, Store, Table};

/// By run id, which sorts by time.
pub(super) const RUNS: Table<Run> = Table::new("runs");
/// The runs that a restart must watch again.
pub(super) const WATCHED: Table<()> = Table::new("watched");
/// The latest run of each topic and each session.
pub(super) const TOPICS: Table<String> = Table::new("topics");
pub(super) const SESSIONS: Table<String> = Table::new("sessions");

pub(super) const START: RunTable<Start> = RunTable::new("start");
pub(super) const COMMITS: RunTable<SeenCommit> = RunTable::new("commit");
pub(super) const CONTENTS: RunTable<Raw> = RunTable::new("content");
pub(super) const TIMELINE: RunTable<Event> = RunTable::new("event");
/// The ids of the runs that were started inside it.
pub(super) const INNER: RunTable<()> = RunTable::new("inner");
/// By their number, with zeros before it.
const FACTS: RunTable<Entry> = RunTable::new("fact");

/// Rows that belong to one run, and go when it does.
pub struct RunTable<T> {
    pub table: Table<T>,
    kind: &'static str,
}

impl<T> RunTable<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { table: Table::new("run-details"), kind }
    }

    pub fn key(&self, run: &str, key: &str) -> String {
        [run, self.kind, key].join("/")
    }
}

impl<T: Serialize + DeserializeOwned> RunTable<T> {
    pub fn put(&self, batch: &mut Batch, run: &str, key: &str, value: &T) {
        batch.put(&self.table, &self.key(run, key), value);
    }

    pub fn get(&self, store: &Store, run: &str, key: &str) -> Result<Option<T>> {
        store.get(&self.table, &self.key(run, key))
    }

    pub fn all(&self, store: &Store, run: &str) -> Result<Vec<(String, T)>> {
        store.scan(&self.table, &self.key(run, ""))
    }

    fn set(&self, batch: &mut Batch, run: &str, key: &str, value: Option<&T>) {
        match value {
            Some(value) => self.put(batch, run, key, value),
            None => batch.remove(&self.table, &self.key(run, key)),
        }
    }
}

/// The repository as it was at registration.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Start {
    /// The roots that were taken stock of.
    pub stocked: BTreeSet<RootId>,
    pub outside_links: BTreeSet<String>,
    pub mark: Mark,
    pub ignore: IgnoreSources,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SeenCommit {
    pub common_dir: PathBuf,
    pub by_others: bool,
    /// Several live runs could claim it, so its lines make no item.
    #[serde(default)]
    pub contested: bool,
    #[serde(default)]
    pub order: usize,
}

/// A run and its ledger, which know what of them is not stored yet.
pub(super) struct Record {
    pub run: Run,
    pub ledger: Ledger,
    pub items: Items,
    stored: Option<Run>,
}

impl Record {
    pub fn new(run: Run, brief: Brief) -> Self {
        let mut ledger = Ledger::new(run.declared.clone(), []);
        run.drafts.then(|| ledger.declare_documents());
        Self { run, ledger, items: Items::new(brief), stored: None }
    }

    pub fn load(store: &Store, id: &str) -> Result<Self> {
        let missing = || Error::not_found(format!("there is no run {id}")).hint("`donegate runs` lists them");
        let run = store.get(&RUNS, id)?.ok_or_else(missing)?;
        let facts = FACTS.all(store, id)?.into_iter().filter_map(|(number, fact)| Some((number.parse().ok()?, fact)));
        let mut ledger = Ledger::new(run.declared.clone(), facts);
        run.drafts.then(|| ledger.declare_documents());
        Ok(Self { stored: Some(run.clone()), run, ledger, items: Items::load(store, id)? })
    }

    /// Adds what has changed to a batch.
    pub fn store(&mut self, batch: &mut Batch) {
        let (id, edits) = (&self.run.id, self.ledger.take_edits());
        let has_news = !edits.facts.is_empty();
        store_facts(batch, id, edits);
        if self.items.store(batch, id) || has_news {
            self.run.unbuilt = self.items.count_unbuilt(&self.ledger);
        }
        if self.stored.as_ref() != Some(&self.run) {
            batch.put(&RUNS, &self.run.id, &self.run);
            self.stored = Some(self.run.clone());
        }
    }
}

pub(super) fn store_facts(batch: &mut Batch, run: &str, Edits { facts, contents }: Edits) {
    for (number, fact) in facts {
        FACTS.set(batch, run, &format!("{number:012}"), fact.as_ref());
    }
    for (number, content) in contents {
        batch.put_raw(&CONTENTS.table, &CONTENTS.key(run, &number.to_string()), content);
    }
}

/// Drops what only the watching of a run needed.
pub(super) fn stop_watching(store: &Store, batch: &mut Batch, id: &str) -> Result<()> {
    batch.remove(&WATCHED, id);
    batch.remove(&START.table, &START.key(id, ""));
    store.remove_all(batch, &COMMITS.table, &COMMITS.key(id, ""))
}

pub(super) fn forget(store: &Store, batch: &mut Batch, run: &Run) -> Result<()> {
    batch.remove(&RUNS, &run.id);
    for (index, key) in [(&TOPICS, Some(&run.topic)), (&SESSIONS, run.session.as_ref())] {
        if let Some(key) = key
            && store.get(index, key)?.as_ref() == Some(&run.id)
        {
            batch.remove(index, key);
        }
    }
    store.remove_all(batch, &START.table, &format!("{}/", run.id))
}
