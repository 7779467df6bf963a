//! Step three: files that nothing has explained. One that lasts, or is asked about, is decided.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use donegate_watchers::{File, RootId};

use super::others::Likeness;
use super::renames::{Sighting, Source, continues};
use super::{Facts, Ledger, Scene, timestamp};
use crate::verdict::artifact::{Artifact, Origin};
use crate::verdict::classes::Class;
use crate::verdict::territory::Standing;

/// A file that is gone sooner was a temporary one.
pub(super) const LASTING: Duration = Duration::from_secs(1);

pub(super) type Place = (String, RootId);

pub(super) struct Newcomer {
    pub class: Class,
    pub file: File,
    /// The name that it had before, by the rename events.
    pub former: Option<String>,
    pub since: Instant,
}

impl Newcomer {
    pub fn new(class: Class, file: File, former: Option<String>, facts: &impl Facts) -> Self {
        let (instant, time) = facts.now();
        let age = time.duration_since(file.changed).unwrap_or_default().min(LASTING);
        Self { class, file, former, since: instant.checked_sub(age).unwrap_or(instant) }
    }

    fn sighting<'a>(&'a self, path: &'a str) -> Sighting<'a> {
        Sighting { path, class: self.class, print: &self.file.print, former: self.former.as_deref() }
    }
}

impl Ledger {
    /// When the next newcomer will have lasted.
    pub fn next_due(&self) -> Option<Instant> {
        self.newcomers.values().map(|newcomer| newcomer.since + LASTING).min()
    }

    /// Decides the newcomers that have lasted or, when `asked`, all of them.
    pub fn settle(&mut self, asked: bool, facts: &mut impl Facts) {
        self.recognize(facts);
        self.decide_overwrites(facts);
        let (now, _) = facts.now();
        let is_due = |newcomer: &Newcomer| asked || newcomer.since + LASTING <= now;
        let due = |ledger: &Self| -> Vec<Place> {
            ledger.newcomers.iter().filter(|(_, it)| is_due(it)).map(|(place, _)| place.clone()).collect()
        };

        self.trace(&due(self), Self::artifacts_by_content, facts);
        for place @ (path, root) in &due(self) {
            let verdict = self.came_from_others(place, facts);
            if verdict == Some(true) {
                self.newcomers.remove(place);
                self.receive_file(root, path, facts);
            } else if let Some(newcomer) = self.newcomers.get_mut(place).filter(|_| verdict.is_none()) {
                newcomer.since = now;
            }
        }
        let unexplained = due(self);
        if asked || !unexplained.is_empty() || self.vacancies.were_consulted() {
            self.close_vacancies(!unexplained.is_empty(), facts);
        }
        unexplained.iter().for_each(|(_, root)| self.vacancies.look_in_scratch(Scene::Disk(root), facts));
        self.trace(&unexplained, Self::others_by_content, facts);
        due(self).iter().for_each(|place| self.take_as_own(place, facts));
        self.decide_overwrites(facts);
        self.rejoin_shifted();
        self.release_rewritten(facts);
        if asked {
            self.see_stashes(facts);
        }
        self.vacancies.shelve_gaps(facts.now().1, |root| self.newcomers.keys().any(|(_, there)| there == root));
    }

    /// Takes out of the newcomers those that a name, a rename event or an inode shows to be known files.
    pub(super) fn recognize(&mut self, facts: &mut impl Facts) {
        let mut places: Vec<_> = self.newcomers.keys().cloned().collect();
        // Where worktrees have a file under an old name and the new one, the new one must be found first.
        places.sort_by_key(|(path, _)| self.shown_as.contains_key(path));
        for place in places {
            if let Some(source) = self.source_by_name(&place, facts) {
                self.enter(&place, source, facts);
            }
        }
        if self.newcomers.is_empty() {
            return;
        }
        let missing = self.artifacts.iter().filter(|(_, artifact)| artifact.is_deleted());
        let mut by_inode: HashMap<_, _> = missing.filter_map(|(key, it)| Some((it.identity?, (key, it)))).collect();
        let emptied = LazyCell::new(|| self.vacancies.by_content(facts));
        let moves = self.newcomers.iter().filter_map(|(place, Newcomer { class, file, .. })| {
            let identity = file.identity?;
            if let Some((key, _)) = by_inode.remove(&identity).filter(|(_, artifact)| continues(artifact, *class)) {
                return Some((place.clone(), Source::Artifact(key.clone(), Likeness::Certain)));
            }
            // A rename sets the change time. Demanding a later one keeps a clock that was set back out of it.
            let is_older = self.baseline.time.is_some_and(|start| {
                identity.born < start
                    && (start <= file.changed || facts.folder_changed_since(&place.1, &place.0, start))
            });
            let former = || emptied.get(&file.print.blob).map(|place| (*place).clone());
            is_older.then(|| (place.clone(), Source::Others(former(), Likeness::Certain)))
        });
        let moves: Vec<_> = moves.collect();
        drop(emptied);
        for (place, source) in moves {
            self.enter(&place, source, facts);
        }
    }

    fn source_by_name(&self, place @ (path, root): &Place, facts: &mut impl Facts) -> Option<Source> {
        let (scene, file) = (Scene::Disk(root), self.newcomers[place].sighting(path));
        let Some(key) = self.artifact_by_name(scene, file, facts) else {
            return self.others_by_name(scene, file, facts);
        };
        // A contested artifact becomes the run's own only if the run makes it anew, which takes a decision.
        let artifact = &self.artifacts[&key];
        let is_known = artifact.present_in.contains_key(root) || artifact.has_had(file.print.blob) || key != *path;
        (!artifact.contested || is_known || facts.standing(root) != Standing::Own)
            .then_some(Source::Artifact(key, Likeness::Certain))
    }

    /// Enters the newcomers for which `sources` finds an earlier file.
    fn trace<F: Facts>(
        &mut self,
        places: &[Place],
        sources: impl Fn(&Self, Scene, &[Sighting], &F) -> Vec<(usize, Source)>,
        facts: &mut F,
    ) {
        for root in places.iter().map(|(_, root)| root).collect::<BTreeSet<_>>() {
            let places: Vec<_> = places.iter().filter(|place| place.1 == *root).collect();
            let files: Vec<_> = places.iter().map(|place| self.newcomers[*place].sighting(&place.0)).collect();
            for (index, source) in sources(self, Scene::Disk(root), &files, facts) {
                self.enter(places[index], source, facts);
            }
        }
    }

    fn enter(&mut self, place @ (path, root): &Place, source: Source, facts: &mut impl Facts) {
        let Some(newcomer) = self.newcomers.remove(place) else { return };
        match source {
            Source::Artifact(key, likeness) => {
                let mut key = self.confirm(key, likeness, newcomer.sighting(path));
                // An old name in one worktree does not displace the new one in another.
                let artifact = &self.artifacts[&key];
                if !(artifact.former_paths.contains(path) && artifact.is_anywhere_as(&key)) {
                    self.rename(&key, path, newcomer.class);
                    path.clone_into(&mut key);
                }
                self.see_artifact(&key, place, newcomer.file, facts);
            }
            Source::Others(former, likeness) => {
                self.vacate(Scene::Disk(root), former, likeness, newcomer.sighting(path), facts);
                self.receive_renamed(path, newcomer.file.print, likeness);
                self.receive_file(root, path, facts);
            }
        }
    }

    /// `None` while git is at work and it is too early to say.
    fn came_from_others(&self, place @ (path, root): &Place, facts: &mut impl Facts) -> Option<bool> {
        let print = &self.newcomers[place].file.print;
        if self.has_receipt_for(path, print) {
            Some(true)
        } else if self.known_as(path).is_some_and(|(key, it)| key != path && it.print.resembles(print)) {
            // The run's file is back under an old name, beside the new one.
            Some(false)
        } else if self.is_successor(Scene::Disk(root), path, print, facts) {
            let scene = Scene::Disk(root);
            Some(facts.earlier_blob(scene, path) == Some(print.blob) || facts.others_wrote(scene, path, print))
        } else if self.was_there(root, path) && self.was_vacated(path) {
            Some(true)
        } else {
            facts.came_by_git(root, path, print)
        }
    }

    fn close_vacancies(&mut self, needed: bool, facts: &mut impl Facts) {
        for (root, path, print) in self.vacancies.look_on_disk(needed, facts) {
            // Copied first and removed later is a rename too.
            let is_copy = |it: &Artifact| {
                it.print.blob == print.blob && it.committed.is_empty() && it.present_in.contains_key(&root)
            };
            let copy = self.artifacts.iter().find(|(_, it)| is_copy(it) && !print.blob.is_empty_blob());
            if let Some(copy) = copy.map(|(key, _)| key.clone())
                && self.known_as(&path).is_none()
                && facts.had(Scene::Disk(&root), &path)
            {
                self.release(&copy, facts);
            }
        }
    }

    pub(super) fn take_as_own(&mut self, place @ (path, root): &Place, facts: &mut impl Facts) {
        let Some(Newcomer { class, file, former, .. }) = self.newcomers.remove(place) else { return };
        let mut contested = facts.standing(root) == Standing::Contested;
        if let Some((key, artifact)) = self.known_as(path) {
            contested = if key == path { contested && artifact.contested } else { contested || artifact.contested };
        }
        if !self.artifacts.contains_key(path) {
            let origin = Origin::Written { work_tree: facts.work_tree(root) };
            let twin_of =
                self.known_as(path).filter(|(_, it)| it.print.resembles(&file.print)).map(|(_, it)| it.number);
            self.adopt(path, class, origin, file.print.clone(), timestamp(facts.now().1));
            self.edit(path, |artifact| artifact.twin_of = twin_of);
        }
        self.edit(path, |artifact| artifact.contested = contested);
        self.see_artifact(path, place, file, facts);
        // A note that has become a deliverable is not listed twice.
        let is_gone_note = |it: &Artifact| it.class == Class::Note && it.is_deleted();
        if let Some(note) = former.filter(|former| self.artifacts.get(former).is_some_and(is_gone_note)) {
            self.remove(&note);
        }
    }
}
