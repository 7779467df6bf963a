//! A run's items: what it took on at registration, what it must remember, and what is not met now.

mod assessor;
mod brief;
mod open;
mod pushed;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::items::{self, Document, Item, Kind, Memory, Role, Source};
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::{Artifact, Class, Clearance, Ledger, Unbuilt};
use donegate_watchers::Id;
use serde::{Deserialize, Serialize};

pub(super) use self::assessor::Assessor;
pub use self::brief::{Brief, PriorWork};
use super::RunTable;
use crate::api::{AgentNotes, ChangeSize};
use crate::server::store::{Batch, Store};

const BRIEF: RunTable<Brief> = RunTable::new("brief");
const NOTES: RunTable<Notes> = RunTable::new("item-notes");
const FOUND: RunTable<Vec<Item>> = RunTable::new("items");
const SIZE: RunTable<ChangeSize> = RunTable::new("change-size");

/// How many lines of red checks are kept.
const MOST_FAILURES: usize = 2_000;

#[derive(Default)]
pub struct Items {
    pub brief: Brief,
    notes: Notes,
    /// As of the last look. For a run that has ended, that was its end.
    found: Vec<Item>,
    /// Of the change at the end. Until then it is measured.
    size: ChangeSize,
    unstored: Unstored,
    /// The notes have changed since `found` was worked out.
    is_stale: bool,
}

/// What has happened that the work tree does not show.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Notes {
    memory: Memory,
    /// The lines of red checks that may name a test.
    failures: Vec<String>,
    /// The ids of removed tests with which the checks fail.
    needed_tests: Vec<String>,
    older_failures: Vec<Item>,
    own_todos: Vec<Item>,
    outside_plan: Option<Source>,
    /// The code with which each spec landed, by the artifact's number.
    landed_with: BTreeMap<u64, Vec<String>>,
    /// The pushed versions of its file that have an item, by the item's id.
    pushed: BTreeMap<String, BTreeSet<Id>>,
    /// The paths whose items were deferred, merged, or built by a later plan.
    settled: BTreeSet<String>,
    /// The ids of the items that were deferred, by their path.
    deferred: BTreeMap<String, Vec<String>>,
}

#[derive(Default)]
struct Unstored {
    brief: bool,
    notes: bool,
    found: bool,
}

impl Items {
    pub(super) fn new(brief: Brief) -> Self {
        Self { brief, unstored: Unstored { brief: true, ..Unstored::default() }, ..Self::default() }
    }

    pub(super) fn load(store: &Store, run: &str) -> Result<Self> {
        Ok(Self {
            brief: BRIEF.get(store, run, "")?.unwrap_or_default(),
            notes: NOTES.get(store, run, "")?.unwrap_or_default(),
            found: FOUND.get(store, run, "")?.unwrap_or_default(),
            size: SIZE.get(store, run, "")?.unwrap_or_default(),
            ..Self::default()
        })
    }

    /// Adds what has changed to a batch. Returns whether the items are others.
    pub(super) fn store(&mut self, batch: &mut Batch, run: &str) -> bool {
        let Unstored { brief, notes, found } = std::mem::take(&mut self.unstored);
        brief.then(|| BRIEF.put(batch, run, "", &self.brief));
        notes.then(|| NOTES.put(batch, run, "", &self.notes));
        found.then(|| FOUND.put(batch, run, "", &self.found));
        found
    }

    /// Those that hold come first.
    pub fn all(&self, ledger: &Ledger) -> Vec<Item> {
        let as_it_stands = |item: &Item| Item { holds: holds(item, ledger), ..item.clone() };
        let mut items: Vec<_> = self.found.iter().map(as_it_stands).collect();
        items.sort_by_key(|item| !item.holds);
        items
    }

    pub fn holding<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = &'a Item> {
        self.found.iter().filter(|item| holds(item, ledger))
    }

    pub fn listed(&self, ledger: &Ledger) -> usize {
        self.found.len() - self.holding(ledger).count()
    }

    /// Adds the paths that have an item that holds.
    fn with_items(&self, mut unbuilt: Unbuilt, ledger: &Ledger) -> Unbuilt {
        unbuilt.items.extend(self.holding(ledger).map(|item| item.id.clone()));
        if !unbuilt.items.is_empty() {
            let paths: BTreeSet<_> = self.holding(ledger).map(|item| &item.path).collect();
            let deleted = paths.iter().filter(|path| ledger.artifact(path).is_some_and(|it| it.is_deleted()));
            unbuilt.deleted.extend(deleted.map(|path| (*path).clone()));
            unbuilt.paths.extend(paths.into_iter().cloned());
            for list in [&mut unbuilt.paths, &mut unbuilt.deleted, &mut unbuilt.items] {
                list.sort();
                list.dedup();
            }
        }
        unbuilt
    }

    pub fn count_unbuilt(&self, ledger: &Ledger) -> usize {
        let others = self.holding(ledger).filter(|item| !ledger.state(&item.path).is_some_and(|it| it.holds()));
        ledger.holding().count() + others.map(|item| &item.path).collect::<BTreeSet<_>>().len()
    }

    pub fn deferred(&self) -> impl Iterator<Item = &String> {
        self.notes.deferred.keys()
    }

    pub fn was_settled(&self, path: &str) -> bool {
        self.notes.settled.contains(path)
    }

    /// Keeps what a red check printed, less its secrets, for the tests that it names.
    pub fn note_red_check(&mut self, output: &str) {
        self.edit(|notes| {
            let mut new = items::failure_lines(output);
            new.retain(|line| !notes.failures.contains(line));
            notes.failures.extend(new);
            notes.failures.drain(..notes.failures.len().saturating_sub(MOST_FAILURES));
        });
    }

    pub fn note_landing(&mut self, artifact: &Artifact, files: Vec<String>) {
        self.edit(|notes| _ = notes.landed_with.insert(artifact.number, files));
    }

    /// The files whose lines vouch for an artifact that is cleared, and so for no other.
    pub fn vouching_for<'a>(&'a self, artifact: &'a Artifact) -> &'a [String] {
        match &artifact.clearance {
            Some(Clearance::Verified { vouched_by, .. }) => vouched_by,
            _ => self.notes.landed_with.get(&artifact.number).map_or(&[], Vec::as_slice),
        }
    }

    pub fn note_needed_tests(&mut self, ids: &[String]) {
        self.edit(|notes| notes.needed_tests.extend_from_slice(ids));
    }

    /// Replaces the list of what fails without the run's change too.
    pub fn note_older_failures(&mut self, failures: &[String]) {
        let item = |text: &String| Item::new(Kind::OlderFailure, ".", None, text, false);
        self.edit(|notes| notes.older_failures = failures.iter().map(item).collect());
    }

    /// Whether there is nothing to hear, and nothing heard earlier to forget.
    pub fn has_heard(&self, agent: &AgentNotes) -> bool {
        *agent == AgentNotes::default() && self.notes.own_todos.is_empty() && self.notes.outside_plan.is_none()
    }

    /// Lists what the agent's own to-do list and plan leave open.
    pub fn hear(&mut self, agent: &AgentNotes, scrubber: &Scrubber) {
        let todo = |text: &String| Item::new(Kind::OwnTodo, ".", None, &scrubber.scrub(text), false);
        let plan = agent.plan.as_ref().map(|plan| {
            source("outside", &plan.path, Role::Declared, {
                Document::read(&plan.path, scrubber.scrub(&plan.text).as_bytes())
            })
        });
        self.edit(|notes| (notes.own_todos, notes.outside_plan) = (agent.todos.iter().map(todo).collect(), plan));
    }

    fn edit(&mut self, change: impl FnOnce(&mut Notes)) {
        let before = self.notes.clone();
        change(&mut self.notes);
        if self.notes != before {
            (self.unstored.notes, self.is_stale) = (true, true);
        }
    }
}

/// Those who merged a pull request have accepted its document as it was built.
fn holds(item: &Item, ledger: &Ledger) -> bool {
    let clearance = || ledger.artifact(&item.path).and_then(|artifact| artifact.clearance.as_ref());
    item.holds && !matches!(clearance(), Some(Clearance::Landed { by_pull_request: true, .. }))
}

/// A plan that is no artifact of the run's.
fn source(kind: &str, path: &str, role: Role, document: Document) -> Source {
    let (key, path, document) = (format!("{kind}:{path}"), path.to_owned(), Arc::new(document));
    Source { key, path, class: Class::Plan, role, document, vouched_by: Vec::new() }
}
