//! Knows a file again under another name. The rules are the same in a work tree and in a commit.
//!
//! A file continues an earlier one only if that one is not there beside it: otherwise it is a copy, and new.

use donegate_watchers::{Fingerprint, RootId, pair_up_where};

use super::others::Likeness;
use super::{Facts, Ledger, Scene};
use crate::verdict::artifact::Artifact;
use crate::verdict::classes::Class;

/// A file whose path does not say whose it is.
#[derive(Clone, Copy)]
pub(super) struct Sighting<'a> {
    pub path: &'a str,
    pub class: Class,
    pub print: &'a Fingerprint,
    /// The name that it had before, by a rename event or by the commit's diff.
    pub former: Option<&'a str>,
}

/// The earlier file that a sighting continues.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Artifact(String, Likeness),
    /// With the name that it had, where that is known.
    Others(Option<String>, Likeness),
}

impl Ledger {
    /// The artifact that a file is, going by its name or by the one that it had before.
    pub(super) fn artifact_by_name(&self, scene: Scene, file: Sighting, facts: &impl Facts) -> Option<String> {
        let named = |name: &str| {
            let (key, artifact) = self.known_as(name)?;
            // An old name may since have gone to another file.
            let is_same = key == name
                || scene.root().is_some_and(|root| artifact.is_at(root, name))
                || artifact.has_had(file.print.blob)
                || artifact.print.resembles(file.print);
            is_same.then_some((key, artifact))
        };
        let can_be = |&(key, artifact): &(&str, &Artifact)| {
            continues(artifact, file.class) && !is_beside(key, artifact, file.path, scene, facts)
        };
        let moved = file.former.and_then(named).filter(can_be);
        // A rebase may commit the old name beside the new one on its way. Only the work tree shows a copy.
        let is_replayed = |artifact| matches!(scene, Scene::Commit(..)) && continues(artifact, file.class);
        let stayed = || named(file.path).filter(|found| found.0 == file.path || is_replayed(found.1) || can_be(found));
        moved.or_else(stayed).map(|(key, _)| key.to_owned())
    }

    /// For each file, the artifact that has gone and whose content it has.
    pub(super) fn artifacts_by_content(
        &self,
        scene: Scene,
        files: &[Sighting],
        facts: &impl Facts,
    ) -> Vec<(usize, Source)> {
        // What was never committed cannot be in two places.
        let can_have_moved = |it: &Artifact| match scene {
            Scene::Disk(root) => it.is_deleted() || !(it.committed.is_empty() || it.present_in.contains_key(root)),
            Scene::Commit(..) => true,
        };
        let (known, gone): (Vec<_>, Vec<_>) =
            self.artifacts.iter().filter(|(_, it)| can_have_moved(it)).map(|entry| (entry, &entry.1.print)).unzip();
        // One that left with its branch or a stash was not moved, and what a checkout brings is not new.
        let was_moved = |from: usize, to: usize| {
            let (key, artifact) = known[from];
            let was_loose = artifact.committed.is_empty() && artifact.is_deleted();
            (was_loose || artifact.names(key).any(|name| facts.had(scene, name))) && !facts.had(scene, files[to].path)
        };
        // The run's file may be a copy of an older one, which a checkout then brings to another worktree.
        let is_the_original = |path: &str| self.was_anywhere(path) && facts.had(scene, path);
        let pairs = pair_up_where(&gone, &prints(files), |from, to| {
            let ((key, artifact), file) = (known[from], files[to]);
            let both_on_disk = |root: &RootId| self.newcomers.contains_key(&(file.path.to_owned(), root.clone()));
            continues(artifact, file.class)
                && !is_the_original(file.path)
                && !artifact.present_in.keys().any(both_on_disk)
                && (artifact.print.is_nearly(file.print) || was_moved(from, to))
                && !is_beside(key, artifact, file.path, scene, facts)
        });
        let likeness = |from, to| if was_moved(from, to) { Likeness::Certain } else { Likeness::Presumed };
        pairs.into_iter().map(|(from, to)| (to, Source::Artifact(known[from].0.clone(), likeness(from, to)))).collect()
    }

    /// For each file, whether it has the content of somebody else's that has gone.
    pub(super) fn others_by_content(
        &self,
        scene: Scene,
        files: &[Sighting],
        facts: &impl Facts,
    ) -> Vec<(usize, Source)> {
        let received = || self.receipts.iter().filter_map(|(path, it)| Some((path, it.print.as_ref()?, it)));
        let missing = self.vacancies.missing.iter().map(|(path, print)| (path, print));
        let (paths, gone): (Vec<_>, Vec<_>) = received().map(|(path, print, _)| (path, print)).chain(missing).unzip();
        let was_here = |path: &str| {
            facts.had(scene, path)
                || scene.root().is_some_and(|it| self.was_there(it, path) && self.receipt(path).is_some())
        };
        let is_here_renamed = |gone: &Fingerprint| {
            received().any(|(path, print, it)| it.renamed.is_some() && print.is_nearly(gone) && facts.has(scene, path))
        };
        let pairs = pair_up_where(&gone, &prints(files), |from, to| {
            self.known_as(paths[from]).is_none()
                && (gone[from].is_nearly(files[to].print) || was_here(paths[from]))
                && !facts.has(scene, paths[from])
                && !is_here_renamed(gone[from])
        });
        let likeness = |path: &str| {
            if was_here(path) && !self.is_presumed_others(path) { Likeness::Certain } else { Likeness::Presumed }
        };
        pairs
            .into_iter()
            .map(|(from, to)| (to, Source::Others(Some(paths[from].clone()), likeness(paths[from]))))
            .collect()
    }

    /// Whether the name that a file had before was that of somebody else's file.
    pub(super) fn others_by_name(&self, scene: Scene, file: Sighting, facts: &mut impl Facts) -> Option<Source> {
        let former = file.former.filter(|former| self.known_as(former).is_none())?;
        let source = |likeness| Source::Others(Some(former.to_owned()), likeness);
        if self.has_receipt_for(former, file.print) {
            return Some(source(self.receipt(former)?.renamed.unwrap_or(Likeness::Certain)));
        }
        let was_there = scene.root().is_some_and(|root| self.was_there(root, former));
        (was_there || facts.was_others(scene, former, file.print)).then(|| source(Likeness::Certain))
    }

    /// Shows an artifact under another of its names, or a new one.
    pub(super) fn rename(&mut self, from: &str, to: &str, class: Class) {
        let holds = self.state(from).is_some_and(|state| state.holds());
        if holds && self.would_bury(from, to) {
            return;
        }
        let Some(mut artifact) = (from != to).then(|| self.remove(from)).flatten() else { return };
        // Moved onto another artifact, it is an edit of that one, unless that would clear what holds.
        if self.state(to).is_some_and(|state| state.holds() || !holds) {
            artifact.names(from).filter(|name| *name != to).for_each(|name| self.add_former_name(to, name));
            return self.edit(to, |target| target.noticed |= artifact.noticed);
        }
        if artifact.class != class {
            artifact.clearance = None;
        }
        artifact.former_paths.insert(from.to_owned());
        artifact.former_paths.remove(to);
        artifact.noticed |= class.is_document();
        artifact.class = class;
        self.insert(to, artifact);
    }

    /// Gives up an artifact that has turned out to be somebody else's file under a new name.
    pub(super) fn release(&mut self, path: &str, facts: &impl Facts) {
        let Some(artifact) = self.remove(path) else { return };
        self.receive_renamed(path, artifact.print, Likeness::Certain);
        artifact.present_in.iter().for_each(|(root, copy)| self.receive_file(root, &copy.name, facts));
    }
}

/// A move between a deliverable class and the notes is a deletion, and a new file.
pub(super) fn continues(artifact: &Artifact, class: Class) -> bool {
    (artifact.class == Class::Note) == (class == Class::Note)
}

/// Whether the artifact is in the scene under a name other than `path`.
fn is_beside(key: &str, artifact: &Artifact, path: &str, scene: Scene, facts: &impl Facts) -> bool {
    match scene {
        Scene::Disk(root) => {
            artifact.present_in.get(root).is_some_and(|it| it.name != path && facts.has(scene, &it.name))
        }
        Scene::Commit(..) => artifact.names(key).any(|name| name != path && facts.has(scene, name)),
    }
}

fn prints<'a>(files: &[Sighting<'a>]) -> Vec<&'a Fingerprint> {
    files.iter().map(|file| file.print).collect()
}
