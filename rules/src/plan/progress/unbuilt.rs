//! What a plan has left unbuilt, and the follow-up tasks that are to build it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::Progress;
use crate::plan::journal::Landing;
use crate::plan::{Inheritance, Task, digest};

impl Progress {
    /// The landings that the branch has.
    pub fn landed(&self) -> impl Iterator<Item = (&String, &Landing)> {
        self.landings.iter().filter(|(key, _)| self.landed.contains(*key))
    }

    /// A task's landing, and then those of its follow-up, each with its key.
    pub fn landings_of(&self, key: &str) -> impl Iterator<Item = (String, &Landing)> {
        let landed = |key: String| self.landing(&key).map(|landing| (key, landing));
        successors(landed(key.to_owned()), move |(key, landing)| landed(key_after(key, landing)))
    }

    /// The task that is to build what a landed one left. One that lands and fails to is tried once a start.
    pub fn follow_up(&self, key: &str, id: &str) -> Option<Task> {
        // The schedule asks this of every landed task, before each next one.
        self.landing(key).filter(|landing| !landing.unbuilt.is_empty())?;
        let (last, _) = self.landings_of(key).last()?;
        self.owed_by(key, id).filter(|_| last == key || self.start.on_branch.contains(&last))
    }

    /// The same, whether or not it is due.
    pub fn owed_by(&self, key: &str, id: &str) -> Option<Task> {
        let (last, landing) = self.landings_of(key).last()?;
        let paths = &landing.unbuilt - &self.cleared;
        let is_due = !paths.is_empty();
        let inheritance = Some(Inheritance { run_id: landing.run_id.clone(), paths });
        let follows = self.landing(key).map(|first| first.run_id.clone());
        is_due.then(|| Task { key: key_after(&last, landing), inheritance, follows, ..Task::following(id) })
    }

    /// What landed work has left unbuilt, each path with the run that last had it. Tasks that were edited or
    /// dropped since they landed count too: their work is on the branch.
    pub fn remainder(&self) -> BTreeMap<String, String> {
        let left =
            self.landed().filter(|(key, it)| !it.unbuilt.is_empty() && !self.landed.contains(&key_after(key, it)));
        left.flat_map(|(_, it)| it.unbuilt.difference(&self.cleared).map(|path| (path.clone(), it.run_id.clone())))
            .collect()
    }

    /// What the plan reports in place of a task's run: the remainder, and what was kept out of that run's commit.
    pub fn answers_for(&self, run_id: &str) -> BTreeSet<String> {
        let own = self.landed().filter(|(_, landing)| landing.run_id == run_id);
        own.flat_map(|(_, landing)| landing.withheld.clone()).chain(self.remainder().into_keys()).collect()
    }

    /// The remainder, and the drafts of the tasks that were quarantined or interrupted since the last start.
    pub fn unbuilt(&self) -> BTreeMap<String, String> {
        let stranded = self.stranded.clone().into_iter().filter(|(path, _)| !self.cleared.contains(path));
        stranded.chain(self.remainder()).collect()
    }
}

/// A follow-up is known by the very landing that it follows.
fn key_after(key: &str, landing: &Landing) -> String {
    format!("{key}.{:.6}", digest(&[&landing.run_id]))
}
