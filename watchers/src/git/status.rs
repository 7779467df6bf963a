//! Which files differ between two commits, and between a work tree and its HEAD. No filter program is run.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashSet};
use std::time::SystemTime;

use gix::index::entry::Flags;
use gix::index::extension::Tree as CachedTree;

use super::index::Index;
use super::repository::Repository;
use crate::checkout::{Checkout, NEST, checkout_at};
use crate::folders::Folders;
use crate::id::{Id, id, oid};
use crate::ignore::{IGNORE_FILE, IgnoreRules};
use crate::{jj, names, parallel};

/// How many commits are searched for an ancestor.
const MAX_WALKED: usize = 2_000;

/// A work tree beside its HEAD.
#[derive(Debug, Default)]
pub struct Status {
    /// Every file that is edited, staged, removed, or untracked and not ignored. One that git converts on
    /// checkout, or that is staged and then edited back, may be among them with no change.
    pub changed: BTreeSet<String>,
    /// The untracked files and folders that were left out, by an ignore rule or by the caller.
    pub left_out: Vec<String>,
    /// Folders that are checkouts of their own, such as submodules. They are not entered.
    pub inner: Vec<String>,
}

/// What one folder has beside its tracked files.
struct Rest {
    folder: String,
    is_a_checkout: bool,
    has_ignore_file: bool,
    untracked: Vec<String>,
    folders: Vec<String>,
}

impl Repository {
    /// `ignore` gains the rules of each folder that is read. A folder that `enters` refuses is left out, but for its
    /// tracked files. A folder that is not among the `known` is read from the disk.
    pub fn status(
        &self,
        checkout: &Checkout,
        known: &Folders,
        ignore: &mut IgnoreRules,
        enters: impl Fn(&str) -> bool,
    ) -> crate::error::Result<Status> {
        let file = checkout.git_dir.join("index");
        let state = match jj::state_file(checkout).and_then(|_| self.base(checkout)) {
            Some(snapshot) => self.git.index_from_tree(&oid(snapshot)),
            None => gix::index::File::at_or_default(&file, self.git.object_hash(), true, Default::default()),
        };
        let index = Index { checkout, state: state.map_err(|error| crate::error::git(&file, error))? };
        let mut status = Status { changed: self.staged_changes(&index), ..Status::default() };
        status.changed.extend(index.unstaged());
        let tracked = index.tracked();
        let read = |folder: &String| {
            let (inside, path) =
                (known.names_in(&checkout.work_tree, folder), |name| names::join(folder, &names::encode(name)));
            let tracked = tracked.get(&*names::decode(folder)).map_or(&[][..], Vec::as_slice);
            Rest {
                folder: folder.clone(),
                is_a_checkout: !folder.is_empty() && inside.files().chain(inside.folders()).any(|name| name == b".git"),
                has_ignore_file: inside.files().any(|name| name == IGNORE_FILE.as_bytes()),
                untracked: inside
                    .files()
                    .filter(|it| *it != b".git" && tracked.binary_search(it).is_err())
                    .map(path)
                    .collect(),
                folders: inside.folders().filter(|name| *name != b".git").map(path).collect(),
            }
        };
        let mut folders = vec![String::new()];
        while !folders.is_empty() {
            for rest in parallel::map(&std::mem::take(&mut folders), read) {
                if rest.is_a_checkout {
                    status.inner.push(rest.folder);
                    continue;
                }
                rest.has_ignore_file.then(|| ignore.load(&checkout.work_tree, &rest.folder));
                let untracked = rest.untracked.into_iter().filter(|path| path != NEST);
                let (ignored, new): (Vec<_>, Vec<_>) = untracked.partition(|path| ignore.matches(path, false));
                let below = rest.folders.into_iter().filter(|path| path != NEST);
                let (refused, entered): (Vec<_>, Vec<_>) =
                    below.partition(|it| ignore.matches(it, true) || !enters(it));
                status.left_out.extend(ignored.into_iter().chain(refused));
                status.changed.extend(new);
                folders.extend(entered);
            }
        }
        Ok(status)
    }

    /// Those of the `present` files that are not as HEAD has them, and with its blob each `wanted` file that only the
    /// index has.
    pub fn drafts(
        &self,
        checkout: &Checkout,
        present: &BTreeSet<String>,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<(String, Option<Id>)> {
        let Some(state) = self.index(checkout) else { return Vec::new() };
        let index = Index { checkout, state };
        let staged = self.staged_changes(&index);
        let is_clean = |path: &&String| !staged.contains(*path) && index.is_unedited(path);
        let only_staged = staged.iter().filter(|path| !present.contains(*path) && wanted(path));
        let only_staged = only_staged.filter_map(|path| Some((path.clone(), Some(id(index.entry(path)?.id)))));
        present.iter().filter(|path| !is_clean(path)).map(|path| (path.clone(), None)).chain(only_staged).collect()
    }

    /// Where the index differs from HEAD. It knows the tree of each folder that it has not changed.
    fn staged_changes(&self, index: &Index) -> BTreeSet<String> {
        let head = self.base(index.checkout).and_then(|head| self.folder_at(head, ""));
        let mut folders = Vec::from_iter(head.map(|tree| (String::new(), tree, index.state.tree())));
        let (mut committed, mut same) = (BTreeMap::new(), HashSet::new());
        while let Some((folder, tree, cached)) = folders.pop() {
            let is_sparse = || index.entry(&format!("{folder}/")).is_some();
            if cached.is_some_and(|it| it.num_entries.is_some() && id(it.id) == tree) || is_sparse() {
                same.insert(folder);
                continue;
            }
            for entry in self.entries(tree).unwrap_or_default() {
                let path = names::join(&folder, &names::encode(&entry.name));
                let is_its = |child: &&CachedTree| child.name[..] == entry.name[..];
                if entry.is_folder {
                    folders.push((path, entry.id, cached.and_then(|it| it.children.iter().find(is_its))));
                } else {
                    committed.insert(path, entry.id);
                }
            }
        }
        let mut changed = BTreeSet::new();
        for entry in if same.contains("") { &[] } else { index.state.entries() } {
            let path = names::encode(entry.path(&index.state));
            if !entry.mode.is_submodule()
                && !names::folders_above(&path).any(|folder| same.contains(folder))
                && committed.remove(&*path) != Some(id(entry.id))
            {
                changed.insert(path.into_owned());
            }
        }
        changed.extend(committed.into_keys());
        changed
    }

    /// The files, and the folders with a `/` after them, that a sparse checkout leaves out of the work tree.
    pub fn sparse_paths(&self, checkout: &Checkout) -> HashSet<String> {
        // `git sparse-checkout` writes the setting first, then removes the files, and writes its patterns last.
        let is_sparse = ["info/sparse-checkout", "config.worktree"].iter().any(|it| checkout.git_dir.join(it).exists());
        let Some(index) = is_sparse.then(|| self.index(checkout)).flatten() else { return HashSet::new() };
        let skipped = index.entries().iter().filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
        skipped.map(|entry| names::encode(entry.path(&index)).into_owned()).collect()
    }

    pub fn has_folder(&self, commit: Id, path: &str) -> bool {
        self.folder_at(commit, path).is_some()
    }

    pub fn parents(&self, commit: Id) -> Vec<Id> {
        self.commit(commit).map(|it| it.parents).unwrap_or_default()
    }

    /// In seconds, as the commit states it.
    pub fn date(&self, commit: Id) -> Option<i64> {
        Some(self.commit(commit)?.time)
    }

    pub fn subject(&self, commit: Id) -> Option<String> {
        Some(self.git.find_commit(oid(commit)).ok()?.message().ok()?.summary().to_string())
    }

    /// What the local branches point at.
    pub fn branch_tips(&self) -> impl Iterator<Item = Id> {
        self.refs.tips.iter().filter(|(name, _)| name.starts_with("refs/heads/")).map(|(_, tip)| *tip)
    }

    pub fn branch_at(&self, tip: Id) -> Option<&str> {
        self.refs.tips.iter().filter(|it| *it.1 == tip).filter_map(|it| it.0.strip_prefix("refs/heads/")).min()
    }

    /// The latest ancestors of a commit.
    pub fn near_ancestors(&self, commit: Id) -> HashSet<Id> {
        let (mut found, mut unwalked) = (HashSet::new(), BinaryHeap::from([(0, commit)]));
        while found.len() < MAX_WALKED
            && let Some(commit) = unwalked.pop().and_then(|(_, id)| self.commit(id))
        {
            unwalked.extend(commit.parents.into_iter().filter(|it| found.insert(*it)).map(|it| (commit.time, it)));
        }
        found
    }

    /// Opens the checkout whose top is `folder`, such as a submodule, with the commits that its log says were made
    /// there since a time, oldest first.
    pub fn open_inner(outer: &Checkout, folder: &str, since: SystemTime) -> Option<(Checkout, Self, Vec<Id>)> {
        let checkout = checkout_at(&names::on_disk(&outer.work_tree, folder))?;
        let mut repository = Self::open(&checkout.common_dir).ok()?;
        let mut moves = repository.read_moves(None);
        moves.retain(|step| step.action.made_the_commit() && step.place.as_ref() == Some(&checkout.id));
        moves.retain(|step| repository.modified_at(step.new).or(step.logged_time(999)) >= Some(since));
        Some((checkout, repository, moves.into_iter().map(|step| step.new).collect()))
    }
}
