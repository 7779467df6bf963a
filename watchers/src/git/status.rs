//! Which files differ between two commits, and between a work tree and its HEAD. No filter program is run.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use bstr::ByteSlice;
use gix::index::entry::Flags;
use gix::index::extension::Tree as CachedTree;

use super::repository::Repository;
use crate::checkout::{Checkout, NEST, checkout_at};
use crate::file::read_file;
use crate::id::{Id, id, oid};
use crate::ignore::{IGNORE_FILE, IgnoreRules};
use crate::walk::is_gone;
use crate::{names, parallel};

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

/// What one level of folders holds.
#[derive(Default)]
struct Level {
    folders: Vec<String>,
    untracked: Vec<String>,
    with_ignore_file: Vec<String>,
    /// Positions in the index, and whether the file is as the index has it.
    tracked: Vec<(usize, bool)>,
}

struct Index<'a> {
    checkout: &'a Checkout,
    state: gix::index::File,
    hash: gix::hash::Kind,
}

impl Repository {
    /// `ignore` gains the rules of each folder that is read. A folder that `enters` refuses is left out, but for its
    /// tracked files.
    pub fn status(
        &self,
        checkout: &Checkout,
        ignore: &mut IgnoreRules,
        enters: impl Fn(&str) -> bool,
    ) -> crate::error::Result<Status> {
        let (file, hash) = (checkout.git_dir.join("index"), self.git.object_hash());
        let state = gix::index::File::at_or_default(&file, hash, true, Default::default());
        let index = Index { checkout, state: state.map_err(|error| crate::error::git(&file, error))?, hash };
        let mut status = Status { changed: self.staged_changes(&index), ..Status::default() };
        let (mut folders, mut unchanged) = (vec![String::new()], vec![None; index.state.entries().len()]);
        while !folders.is_empty() {
            let levels = parallel::map_chunks(&std::mem::take(&mut folders), |chunk| index.read_folders(chunk));
            for folder in levels.iter().flat_map(|level| &level.with_ignore_file) {
                ignore.load(&checkout.work_tree, folder);
            }
            for level in levels {
                level.tracked.into_iter().for_each(|(at, is_same)| unchanged[at] = Some(is_same));
                let (ignored, new) = level.untracked.into_iter().partition::<Vec<_>, _>(|it| ignore.matches(it, false));
                status.left_out.extend(ignored);
                status.changed.extend(new);
                for folder in level.folders {
                    if ignore.matches(&folder, true) || !enters(&folder) {
                        status.left_out.push(folder);
                    } else if names::on_disk(&checkout.work_tree, &folder).join(".git").exists() {
                        status.inner.push(folder);
                    } else {
                        folders.push(folder);
                    }
                }
            }
        }
        for (entry, is_same) in index.state.entries().iter().zip(unchanged).filter(|(_, it)| *it != Some(true)) {
            let path = names::encode(entry.path(&index.state)).into_owned();
            let is_same =
                is_same.unwrap_or_else(|| match names::on_disk(&checkout.work_tree, &path).symlink_metadata() {
                    _ if entry.mode.is_submodule() || entry.flags.contains(Flags::SKIP_WORKTREE) => true,
                    Ok(metadata) => index.has_as_it_is(entry, &path, &metadata),
                    Err(error) => !is_gone(&error),
                });
            status.changed.extend((!is_same).then_some(path));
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
        let index = Index { checkout, state, hash: self.git.object_hash() };
        let (staged, entry) =
            (self.staged_changes(&index), |path: &str| index.state.entry_by_path(names::decode(path).as_bstr()));
        let is_clean = |path: &&String| {
            let found = entry(path).zip(names::on_disk(&checkout.work_tree, path).symlink_metadata().ok());
            !staged.contains(*path) && found.is_some_and(|(entry, metadata)| index.has_as_it_is(entry, path, &metadata))
        };
        let only_staged = staged.iter().filter(|path| !present.contains(*path) && wanted(path));
        let only_staged = only_staged.filter_map(|path| Some((path.clone(), Some(id(entry(path)?.id)))));
        present.iter().filter(|path| !is_clean(path)).map(|path| (path.clone(), None)).chain(only_staged).collect()
    }

    /// Where the index differs from HEAD. It knows the tree of each folder that it has not changed.
    fn staged_changes(&self, index: &Index) -> BTreeSet<String> {
        let head = self.head(&index.checkout.id).and_then(|head| self.folder_at(head, ""));
        let mut folders = Vec::from_iter(head.map(|tree| (String::new(), tree, index.state.tree())));
        let (mut committed, mut same) = (BTreeMap::new(), HashSet::new());
        while let Some((folder, tree, cached)) = folders.pop() {
            let is_sparse = || index.state.entry_by_path(names::decode(&format!("{folder}/")).as_bstr()).is_some();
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

impl Index<'_> {
    fn read_folders(&self, folders: &[String]) -> Level {
        let mut level = Level::default();
        for folder in folders {
            for entry in fs::read_dir(names::on_disk(&self.checkout.work_tree, folder)).into_iter().flatten().flatten()
            {
                let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
                let path = names::join(folder, &names::encode(name.as_bytes()));
                level.with_ignore_file.extend((name == IGNORE_FILE).then(|| folder.clone()));
                match self.state.entry_index_by_path(names::decode(&path).as_bstr()) {
                    _ if name == ".git" || path == NEST => {}
                    _ if kind.is_dir() => level.folders.push(path),
                    Ok(at) => {
                        let is_same = |metadata| self.has_as_it_is(self.state.entry(at), &path, &metadata);
                        level.tracked.push((at, entry.metadata().is_ok_and(is_same)));
                    }
                    Err(_) if kind.is_file() || kind.is_symlink() => level.untracked.push(path),
                    Err(_) => {}
                }
            }
        }
        level
    }

    fn has_as_it_is(&self, entry: &gix::index::Entry, path: &str, metadata: &Metadata) -> bool {
        let (stat, written) = (entry.stat, self.state.timestamp());
        let changed = (i64::from(stat.ctime.secs), i64::from(stat.ctime.nsecs));
        // A file that was written in the same tick as the index may have been written again in it.
        let is_settled = changed < (written.unix_seconds(), i64::from(written.nanoseconds()));
        let content = || read_file(&names::on_disk(&self.checkout.work_tree, path), self.hash);
        (is_settled && changed == (metadata.ctime(), metadata.ctime_nsec()) && stat.size == metadata.len() as u32)
            || content().is_some_and(|file| file.stat.print.blob == id(entry.id))
    }
}
