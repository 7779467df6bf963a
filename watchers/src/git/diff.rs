//! What differs between two commits.

use donegate_rules::attribution::{Change, Mode};
use gix::diff::tree::recorder::Change as Recorded;
use gix::diff::tree::{Recorder, State};
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryMode;

use super::made::MadeCommit;
use super::repository::Repository;
use crate::id::{Id, id};
use crate::names;

impl Repository {
    /// The files that differ between two commits. `None` is a commit with no files.
    pub fn differences(&self, old: Option<Id>, new: Option<Id>) -> Vec<Change> {
        self.differences_in("", [old, new].map(|commit| self.folder_at(commit?, "")))
    }

    pub fn files_under(&self, commit: Id, folder: &str) -> impl Iterator<Item = String> + use<> {
        self.differences_in(folder, [None, self.folder_at(commit, folder)]).into_iter().map(|file| file.path)
    }

    /// What `commit` itself wrote and removed: what a merge took from a parent is not among it.
    pub fn changes(&self, commit: &MadeCommit) -> Vec<Change> {
        let base = commit.parents.first().copied();
        let mut changes = self.differences(base.filter(|_| commit.tracked.is_none()), Some(commit.id));
        let merged = || commit.parents.iter().skip(1);
        changes.retain(|it| it.new.is_none() || merged().all(|parent| self.blob_at(*parent, &it.path) != it.new));
        // A stash moves files out of its tracked part, and a merge or an amendment may move files of its other bases.
        let others =
            merged().chain(commit.previous.as_ref().filter(|it| Some(**it) != base)).map(|it| (Some(*it), commit.id));
        let others = others.chain(commit.tracked.map(|tracked| (base, tracked)));
        let has_added = changes.iter().any(|it| it.old.is_none());
        let removed = others.filter(|_| has_added).flat_map(|(old, new)| self.differences(old, Some(new)));
        changes.extend(removed.filter(|it| it.new.is_none()));
        changes
    }

    fn differences_in(&self, folder: &str, trees: [Option<Id>; 2]) -> Vec<Change> {
        let [old, new] = trees.map(|tree| tree.and_then(|tree| self.tree(tree)));
        let entries = |tree: &'_ Option<gix::Tree<'_>>| tree.as_ref().map_or(Vec::new(), |tree| tree.data.clone());
        let ([old, new], hash) = ([entries(&old), entries(&new)], self.git.object_hash());
        let (old, new) = (TreeRefIter::from_bytes(&old, hash), TreeRefIter::from_bytes(&new, hash));
        let mut recorder = Recorder::default();
        if let Err(error) = gix::diff::tree(old, new, State::default(), &self.git.objects, &mut recorder) {
            self.lacks(error);
        }
        let file = |mode: EntryMode, oid| mode.is_blob_or_symlink().then(|| id(oid));
        let changes = recorder.records.into_iter().map(|change| match change {
            Recorded::Addition { path, entry_mode, oid, .. } => (path, None, file(entry_mode, oid), entry_mode),
            Recorded::Deletion { path, entry_mode, oid, .. } => (path, file(entry_mode, oid), None, entry_mode),
            Recorded::Modification { path, previous_entry_mode, previous_oid, entry_mode, oid } => {
                (path, file(previous_entry_mode, previous_oid), file(entry_mode, oid), entry_mode)
            }
        });
        let changes = changes.filter(|(_, old, new, _)| old != new).map(|(path, old, new, mode)| {
            let mode = match mode.is_executable() {
                _ if mode.is_link() => Mode::Link,
                true => Mode::Executable,
                false => Mode::Plain,
            };
            Change { path: names::join(folder, &names::encode(&path)), old, new, mode }
        });
        changes.collect()
    }
}
