//! A name that passes from one file to another.
//!
//! One older file does not excuse two: while it lives on under a new name, a file at its old one is the run's.
//! And one draft does not answer for two: if it is moved over another, the one that has lost its name is deleted.

use std::collections::BTreeMap;

use donegate_watchers::Fingerprint;
use serde::{Deserialize, Serialize};

use super::newcomers::Newcomer;
use super::others::Likeness;
use super::renames::Sighting;
use super::{Facts, Ledger, Scene};
use crate::verdict::artifact::Artifact;

/// How many further renames of an older file are followed.
const MAX_MOVES: usize = 32;

/// Where somebody else's file went, and with what content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct MovedOn {
    to: String,
    print: Fingerprint,
}

/// What one observation leaves to be looked into at its end.
#[derive(Default)]
pub(super) struct Successions {
    /// What each artifact was before it got an unrelated content.
    pub overwritten: BTreeMap<String, Fingerprint>,
    /// The same of the observation before. A file can be read a look before the event of its rename comes.
    overwritten_before: BTreeMap<String, Fingerprint>,
    pub files_changed: bool,
    /// An older file has left the name that it was moved to.
    pub are_in_doubt: bool,
}

impl Ledger {
    /// Notes that somebody else's file has left the name `from`, and looks at whatever has taken that name since.
    pub(super) fn vacate(
        &mut self,
        scene: Scene,
        from: Option<String>,
        likeness: Likeness,
        file: Sighting,
        facts: &impl Facts,
    ) {
        let Some(from) = from.filter(|_| likeness == Likeness::Certain) else { return };
        let Some(class) = facts.class_of(&from) else { return };
        self.receive(&from, |it| it.moved_on = Some(MovedOn { to: file.path.to_owned(), print: file.print.clone() }));
        if let Some(root) = scene.root()
            && let Some(next) = facts.read(root, &from)
            && self.is_successor(Scene::Disk(root), &from, &next.print, facts)
        {
            self.see_received_leave(root, &from);
            self.newcomers.entry((from, root.clone())).or_insert_with(|| Newcomer::new(class, next, None, facts));
        }
    }

    pub(super) fn was_vacated(&self, path: &str) -> bool {
        self.moved_on(path).is_some()
    }

    /// Whether this is another file than the one that had this path, the run's or not, and that one is beside it.
    pub(super) fn is_successor(&self, scene: Scene, path: &str, print: &Fingerprint, facts: &impl Facts) -> bool {
        match self.known_as(path) {
            Some((key, own)) if key != path => !own.has_had(print.blob) && facts.has(scene, key),
            _ => self.moved_on(path).is_some_and(|it| !it.print.resembles(print)) && self.lives_on(scene, path, facts),
        }
    }

    /// Gives up a successor once the older file has gone: that was put aside while it was rewritten.
    pub(super) fn release_rewritten(&mut self, facts: &impl Facts) {
        if !self.newcomers.is_empty() || !std::mem::take(&mut self.successions.are_in_doubt) {
            return;
        }
        // A checkout that brings the older file back has only put its successor out of sight.
        let is_on_disk = |path: &str, it: &Artifact| {
            !it.is_deleted() && self.moved_on(path).is_some_and(|older| !older.print.resembles(&it.print))
        };
        let successors = self.artifacts.iter().filter(|(path, it)| is_on_disk(path, it));
        let alone = successors
            .filter(|(path, it)| !it.present_in.keys().any(|root| self.lives_on(Scene::Disk(root), path, facts)));
        alone.map(|(path, _)| path.clone()).collect::<Vec<_>>().iter().for_each(|path| self.release(path, facts));
    }

    /// Whether `to` is a draft that holds, and not a version of the one at `from`.
    pub(super) fn would_bury(&self, from: &str, to: &str) -> bool {
        let (moved, Some(target)) = (&self.artifacts[from], self.artifacts.get(to)) else { return false };
        let are_twins = moved.twin_of == Some(target.number) || target.twin_of == Some(moved.number);
        let Successions { overwritten, overwritten_before, .. } = &self.successions;
        let was = overwritten.get(to).or(overwritten_before.get(to)).unwrap_or(&target.print);
        self.state(to).is_some_and(|state| state.holds()) && !are_twins && !was.resembles(&moved.print)
    }

    /// When drafts are renumbered, each takes the name of one that has moved on itself, and none is deleted.
    pub(super) fn rejoin_shifted(&mut self) {
        let Successions { overwritten, overwritten_before, files_changed, .. } = &mut self.successions;
        if !std::mem::take(files_changed) && overwritten.is_empty() {
            return;
        }
        let latest = std::mem::take(overwritten);
        for (path, was) in std::mem::take(overwritten_before).into_iter().chain(latest.clone()) {
            let Some(now) = self.artifacts.get(&path).filter(|it| !it.is_deleted()).map(|it| &it.print) else {
                continue;
            };
            let others = || self.artifacts.iter().filter(|(other, _)| **other != path);
            let present = others().filter(|(_, it)| !it.is_deleted()).map(|(_, it)| &it.print);
            let has_moved_on =
                present.chain(self.newcomers.values().map(|it| &it.file.print)).any(|it| it.resembles(&was));
            let source = others().find(|(_, it)| has_moved_on && it.is_deleted() && it.print.resembles(now));
            if let Some((source, class)) = source.map(|(source, it)| (source.clone(), it.class)) {
                self.rename(&source, &path, class);
            }
        }
        self.successions.overwritten_before = latest;
    }

    fn moved_on(&self, path: &str) -> Option<&MovedOn> {
        self.receipt(path)?.moved_on.as_ref()
    }

    fn lives_on(&self, scene: Scene, path: &str, facts: &impl Facts) -> bool {
        let moves = std::iter::successors(self.moved_on(path), |it| self.moved_on(&it.to));
        moves.take(MAX_MOVES).any(|it| it.to != path && facts.has(scene, &it.to))
    }
}
