//! Step two: what the run's own commits wrote.

use std::path::Path;
use std::sync::Arc;

use donegate_watchers::{Change, ChangeKind, MadeCommit};

use super::others::Likeness;
use super::renames::{Sighting, Source};
use super::{Facts, Ledger, Scene, timestamp};
use crate::verdict::artifact::{Keeper, Origin};
use crate::verdict::classes::Class;
use crate::verdict::territory::Standing;

/// How many committed contents of an artifact are remembered, to know it again on a remote.
const REMEMBERED_CONTENTS: usize = 16;

/// One file of a commit.
pub struct Committed {
    pub change: Change,
    pub class: Class,
    pub content: Option<Arc<[u8]>>,
    pub keeper: Keeper,
}

impl Committed {
    fn sighting(&self) -> Sighting<'_> {
        let former = if let ChangeKind::RenamedFrom(source) = &self.change.kind { Some(source.as_str()) } else { None };
        Sighting { path: &self.change.path, class: self.class, print: &self.change.print, former }
    }
}

impl Ledger {
    pub fn see_commit(
        &mut self,
        repository: &Path,
        commit: &MadeCommit,
        standing: Standing,
        mut files: Vec<Committed>,
        facts: &mut impl Facts,
    ) {
        let scene = Scene::Commit(repository, commit);
        files.retain(|file| !self.recognize_committed(scene, standing, file, facts));
        if !files.is_empty() {
            self.vacancies.look_in_commit(scene, facts);
        }
        for by_content in [Self::artifacts_by_content, Self::others_by_content] {
            let mut sources =
                by_content(self, scene, &files.iter().map(Committed::sighting).collect::<Vec<_>>(), facts);
            sources.sort_by_key(|(index, _)| std::cmp::Reverse(*index));
            for (index, source) in sources {
                self.enter_committed(scene, source, &files.swap_remove(index), facts);
            }
        }
        for file in files {
            let Change { path, print, .. } = &file.change;
            let origin = if commit.is_stash {
                Origin::Stashed { commit: commit.id }
            } else {
                Origin::Committed { commit: commit.id }
            };
            self.adopt(path, file.class, origin, print.clone(), timestamp(facts.now().1));
            let contested =
                standing == Standing::Contested && !self.was_written_here_first(commit, &file.change, facts);
            self.edit(path, |artifact| artifact.contested = contested);
            self.enter_committed(scene, Source::Artifact(path.clone(), Likeness::Certain), &file, facts);
        }
    }

    /// Enters a file whose name, present or former, says whose it is. Returns whether it did.
    fn recognize_committed(
        &mut self,
        scene: Scene,
        standing: Standing,
        file: &Committed,
        facts: &mut impl Facts,
    ) -> bool {
        let sighting @ Sighting { path, print, .. } = file.sighting();
        if self.withdraw_receipt(path, print) {
            return false;
        }
        let own = self.artifact_by_name(scene, sighting, facts);
        // Copied first and removed later is a rename too.
        let is_open = own.as_ref().is_none_or(|key| key == path && self.artifacts[key].committed.is_empty());
        if let Some(source) = is_open.then(|| self.others_by_name(scene, sighting, facts)).flatten() {
            self.release(path, facts);
            self.enter_committed(scene, source, file, facts);
        } else if let Some(key) = own {
            let artifact = &self.artifacts[&key];
            let is_new = || sighting.former.is_none() && !artifact.has_had(print.blob) && !facts.had(scene, path);
            if artifact.contested && standing == Standing::Own && is_new() && !facts.others_wrote(scene, path, print) {
                self.edit(&key, |artifact| artifact.contested = false);
            }
            self.enter_committed(scene, Source::Artifact(key, Likeness::Certain), file, facts);
        } else if self.is_committed_for_others(scene, file, facts) {
            self.remember_draft(path, print.clone());
        } else {
            return false;
        }
        true
    }

    fn is_committed_for_others(&self, scene: Scene, file: &Committed, facts: &mut impl Facts) -> bool {
        let Change { path, print, kind } = &file.change;
        let is_inherited = |root| self.was_there(root, path) || self.is_inherited(root, path);
        let was_there = || {
            *kind == ChangeKind::Modified
                || scene.root().map_or_else(|| self.was_anywhere(path), is_inherited)
                || facts.had(scene, path)
        };
        matches!(scene, Scene::Commit(_, commit) if commit.is_borrowed)
            || self.has_receipt_for(path, print)
            || (!self.is_successor(scene, path, print, facts) && was_there())
            || facts.others_wrote(scene, path, print)
    }

    /// A script that only a stash had is a loose one again once that stash has gone.
    pub(super) fn see_stashes(&mut self, facts: &impl Facts) {
        let stashed = self.artifacts.iter().filter(|(_, it)| it.class == Class::Script && it.kept_by == Keeper::Stash);
        let loose = stashed.filter(|(key, it)| !it.names(key).any(|name| facts.is_stashed(name)));
        for key in loose.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.edit(&key, |artifact| artifact.kept_by = Keeper::Nothing);
        }
    }

    /// Whether the file was in one of the run's own roots before a commit whose worktree is unknown had it.
    fn was_written_here_first(&self, commit: &MadeCommit, change: &Change, facts: &impl Facts) -> bool {
        commit.place.is_none()
            && self.newcomers.iter().any(|((path, root), newcomer)| {
                *path == change.path && newcomer.file.changed <= commit.time && facts.standing(root) == Standing::Own
            })
    }

    fn enter_committed(&mut self, scene: Scene, source: Source, file: &Committed, facts: &impl Facts) {
        let Sighting { path, class, print, former } = file.sighting();
        let mut key = match source {
            Source::Artifact(key, likeness) => self.confirm(key, likeness, file.sighting()),
            Source::Others(former, likeness) => {
                self.vacate(scene, former, likeness, file.sighting(), facts);
                return self.receive_renamed(path, print.clone(), likeness);
            }
        };
        // The name on disk is the one that is shown, and a rebase that replays an old name changes nothing.
        let is_deleted = self.artifacts[&key].is_deleted();
        if is_deleted && (former == Some(&key) || !self.artifacts[&key].former_paths.contains(path)) {
            self.rename(&key, path, class);
            path.clone_into(&mut key);
        } else if self.known_as(path).is_none() {
            self.add_former_name(&key, path);
        }
        self.edit(&key, |artifact| {
            artifact.kept_by = artifact.kept_by.max(file.keeper);
            artifact.committed.retain(|blob| *blob != print.blob);
            artifact.committed.push(print.blob);
            artifact.committed.drain(..artifact.committed.len().saturating_sub(REMEMBERED_CONTENTS));
        });
        if self.artifacts[&key].is_deleted() {
            self.keep(&key, print.clone(), file.content.clone());
        }
    }
}
