//! One repository's objects and configuration. A read that fails is noted as trouble, and answers as if
//! nothing were there.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use donegate_rules::attribution::{File, Fingerprint, Stamp};
use gix::objs::Exists;

use super::ref_move::RefMove;
use super::refs::Refs;
use crate::checkout::{Checkout, RootId, checkout_at, linked_git_dirs, linked_work_tree};
use crate::error::{self, Error, Result, Trouble};
use crate::events::{Events, Touch};
use crate::file::{MAX_CONTENT, changed_at, read_file, stamp_of};
use crate::id::{Id, id, oid};
use crate::ignore::{IgnoreRules, IgnoreSources, read_rules};
use crate::{jj, names};

const OBJECT_CACHE_BYTES: usize = 1 << 20;

pub struct Repository {
    common_dir: PathBuf,
    pub(super) git: gix::Repository,
    /// Does not list the pack folder again on a miss, which is the usual answer for a new file.
    known_objects: gix::OdbHandle,
    pub(crate) refs: Refs,
    /// Of each jj workspace, by the file that names it. That file lists every other, and is read only once it has changed.
    snapshots: RefCell<HashMap<PathBuf, (Stamp, Option<Id>)>>,
    trouble: Trouble,
}

pub(crate) struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    pub time: i64,
    pub author: BString,
    pub committer: BString,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    pub name: BString,
    pub id: Id,
    pub is_folder: bool,
}

impl Repository {
    pub fn open(common_dir: &Path) -> Result<Self> {
        // A long run sees many more packs than there were at its start.
        let slots = gix::odb::store::init::Slots::AsNeededByDiskState { multiplier: 2.0, minimum: 512 };
        let options = gix::open::Options::default().open_path_as_is(true).object_store_slots(slots);
        let mut git = gix::open_opts(common_dir, options).map_err(|error| error::git(common_dir, error))?;
        git.objects.ignore_replacements = true;
        let mut known_objects = git.objects.clone();
        known_objects.refresh_never();
        git.object_cache_size(OBJECT_CACHE_BYTES);
        let trouble = Trouble::default();
        Ok(Self {
            common_dir: common_dir.to_owned(),
            refs: Refs::open(common_dir, git.object_hash(), trouble.clone())?,
            trouble,
            git,
            known_objects,
            snapshots: RefCell::default(),
        })
    }

    /// Opens a repository for one look, with its references read.
    pub fn open_as_it_is(common_dir: &Path) -> Result<Self> {
        let mut repository = Self::open(common_dir)?;
        repository.read_moves(None);
        Ok(repository)
    }

    /// What the tracking references point at.
    pub fn remote_tips(&self) -> impl Iterator<Item = Id> {
        self.refs.tips.iter().filter(|(name, _)| name.starts_with("refs/remotes/")).map(|(_, tip)| *tip)
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Whether git works in this checkout: the folder around a bare repository only looks like one.
    pub fn has_work_tree(&self, checkout: &Checkout) -> bool {
        checkout.is_linked() || self.git.config_snapshot().boolean("core.bare") != Some(true)
    }

    /// The commit that the root had checked out at the last look.
    pub fn head(&self, root: &RootId) -> Option<Id> {
        self.refs.heads.get(root)?.commit
    }

    /// What a work tree's files are compared with: its HEAD or, in a jj workspace, the tree of its last snapshot.
    pub fn base(&self, checkout: &Checkout) -> Option<Id> {
        let Some(file) = jj::state_file(checkout) else { return self.head(&checkout.id) };
        let (stamp, mut known) = (stamp_of(&file.metadata().ok()?), self.snapshots.borrow_mut());
        if known.get(&file).is_none_or(|(then, _)| *then != stamp) {
            known.insert(file.clone(), (stamp, jj::snapshot(&file)));
        }
        known[&file].1
    }

    /// Whether HEAD named a commit or a branch, even one with no commit yet, at the last look.
    pub fn has_head(&self, root: &RootId) -> bool {
        self.refs.heads.get(root).is_some_and(|head| head.commit.is_some() || head.branch.is_some())
    }

    pub fn read_file(&self, checkout: &Checkout, path: &str) -> Option<File> {
        read_file(&names::on_disk(&checkout.work_tree, path), self.git.object_hash())
    }

    /// The blob at `path` in a commit.
    pub fn blob_at(&self, commit: Id, path: &str) -> Option<Id> {
        let tree = self.tree(self.top_of(commit)?)?;
        let entry = self.look_up(&tree, path)?;
        entry.mode().is_blob_or_symlink().then(|| id(entry.object_id()))
    }

    /// The tree at `folder` in a commit.
    pub(crate) fn folder_at(&self, commit: Id, folder: &str) -> Option<Id> {
        let root = self.top_of(commit)?;
        if folder.is_empty() {
            return Some(root);
        }
        let entry = self.look_up(&self.tree(root)?, folder)?;
        entry.mode().is_tree().then(|| id(entry.object_id()))
    }

    /// A tree stands for itself.
    fn top_of(&self, commit: Id) -> Option<Id> {
        let is_a_tree = |id: &Id| self.git.find_header(oid(*id)).is_ok_and(|header| header.kind().is_tree());
        self.commit(commit).map(|it| it.tree).or_else(|| self.own_kind(commit).filter(is_a_tree))
    }

    /// The commits of the stashes at the last look, each followed by its parts.
    pub fn stash_commits(&self) -> impl Iterator<Item = Id> {
        let stashes = self.refs.stashes.iter().filter_map(|stash| self.commit(*stash));
        stashes.flat_map(|stash| [stash.id].into_iter().chain(stash.parents.into_iter().skip(1)))
    }

    pub fn blob_in_head(&self, root: &RootId, path: &str) -> Option<Id> {
        self.blob_at(self.head(root)?, path)
    }

    /// `None` for a blob that is over the size limit, or missing from a partial clone.
    pub fn content(&self, blob: Id) -> Option<Arc<[u8]>> {
        self.size(blob).filter(|size| *size <= MAX_CONTENT)?;
        Some(self.trouble.check(self.git.find_blob(oid(blob)))?.data[..].into())
    }

    /// For a blob that a commit or the index names.
    pub fn fingerprint(&self, blob: Id) -> Fingerprint {
        let content = self.content(blob);
        if content.is_none() && !blob.is_empty_blob() && self.size(blob).is_none() {
            self.lacks(format_args!("the blob {blob} is missing"));
        }
        Fingerprint::new(blob, content.as_deref().unwrap_or_default())
    }

    pub fn empty_blob(&self) -> Id {
        id(self.git.object_hash().empty_blob())
    }

    /// The blobs that the index has at `path`: several during a conflict.
    pub fn staged(&self, checkout: &Checkout, path: &str) -> Vec<Id> {
        let Some(index) = self.index(checkout) else { return Vec::new() };
        let range = index.entry_range(names::decode(path).as_bstr()).unwrap_or_default();
        index.entries()[range].iter().map(|entry| id(entry.id)).collect()
    }

    /// Whether git may have written HEAD's file at `path` since then. A switch rewrites `HEAD`, a reset or a merge
    /// `ORIG_HEAD`, and a restore only the file's entry in the index.
    pub fn has_checked_out(&self, checkout: &Checkout, path: &str, since: SystemTime) -> bool {
        let is_new = |name| checkout.git_dir.join(name).metadata().is_ok_and(|file| changed_at(&file) >= since);
        let is_restored = |index: gix::index::File| {
            index.entry_by_path(names::decode(path).as_bstr()).is_some_and(|entry| {
                SystemTime::from(entry.stat.ctime) >= since
                    && Some(id(entry.id)) == self.blob_in_head(&checkout.id, path)
            })
        };
        is_new("HEAD") || is_new("ORIG_HEAD") || is_new("index") && self.index(checkout).is_some_and(is_restored)
    }

    /// Why an answer since this was opened may have been wrong.
    pub fn trouble(&self) -> Option<Error> {
        self.trouble.cause().map(|cause| error::git(&self.common_dir, cause))
    }

    /// Whether `path` was checked out by a submodule or by a clone that sits inside the work tree.
    pub fn is_vendored(checkout: &Checkout, path: &str) -> bool {
        names::folders_above(path).rev().any(|folder| {
            let Some(inner) = checkout_at(&names::on_disk(&checkout.work_tree, folder)) else { return false };
            let Ok(repository) = Self::open_as_it_is(&inner.common_dir) else { return false };
            let inside = &path[folder.len() + 1..];
            let mut commits = repository.head(&inner.id).into_iter().chain(repository.remote_tips());
            // Without a remote it is a repository that somebody started here.
            !repository.git.remote_names().is_empty() && commits.any(|it| repository.blob_at(it, inside).is_some())
        })
    }

    /// The rules that hold in every folder, as they are now.
    pub fn global_ignore_rules(&self) -> IgnoreRules {
        let config = self.git.config_snapshot();
        let configured = config.trusted_path("core.excludesFile").ok().flatten();
        let excludes_file = configured.or_else(|| gix::path::env::xdg_config("ignore", &mut gix::path::env::var));
        let files = excludes_file.into_iter().chain([self.common_dir.join("info/exclude")]);
        IgnoreRules::new(IgnoreSources {
            global: files.map(|file| read_rules(&file) + "\n").collect(),
            fold_case: config.boolean("core.ignoreCase").unwrap_or(false),
            by_folder: Default::default(),
        })
    }

    /// Reads the configuration again, which may have changed since the repository was opened.
    pub(crate) fn reload(&mut self) -> Result<()> {
        let Self { git, known_objects, .. } = Self::open(&self.common_dir)?;
        (self.git, self.known_objects) = (git, known_objects);
        Ok(())
    }

    pub(crate) fn main_work_tree(&self) -> Option<PathBuf> {
        self.git.workdir().filter(|_| !self.git.is_bare()).map(Path::to_owned)
    }

    pub(crate) fn keeps_reflogs(&self) -> bool {
        self.git.config_snapshot().boolean("core.logAllRefUpdates") != Some(false)
    }

    /// Whether what was fetched from `source` came from another repository. A folder that has gone may have been one
    /// of this repository's worktrees.
    pub(crate) fn is_elsewhere(&self, source: &str, place: Option<&RootId>) -> bool {
        let source = source.strip_prefix("file://").unwrap_or(source);
        if source.contains(':') || self.git.remote_names().contains(source.as_bytes().as_bstr()) {
            return true;
        }
        let linked = linked_git_dirs(&self.common_dir).into_iter().find(|it| Some(&RootId::of(it)) == place);
        let start = linked.and_then(|it| linked_work_tree(&it)).or_else(|| self.main_work_tree()).unwrap_or_default();
        // Git drops the ending from the name that it records.
        let mut folders = [start.join(source), start.join(format!("{source}.git"))]
            .into_iter()
            .filter_map(|it| it.canonicalize().ok());
        folders.any(|it| checkout_at(&it).map_or(it, |checkout| checkout.common_dir) != self.common_dir)
    }

    pub(crate) fn is_local_identity(&self, email: &[u8]) -> bool {
        self.git.committer().and_then(std::result::Result::ok).is_none_or(|me| me.email.eq_ignore_ascii_case(email))
    }

    /// The commit of this name, through any tags.
    pub(crate) fn commit(&self, name: Id) -> Option<Commit> {
        let Some(object) = self.trouble.check(self.git.try_find_object(oid(self.own_kind(name)?)))? else {
            // What only a log or a mark names may have been pruned since.
            if self.refs.points_at(name) {
                self.trouble.note(format_args!("the commit {name} is missing"));
            }
            return None;
        };
        let object = self.trouble.check(object.peel_tags_to_end())?.try_into_commit().ok()?;
        let commit = self.trouble.check(object.decode())?;
        let committer = commit.committer().ok();
        Some(Commit {
            id: id(object.id),
            tree: id(commit.tree()),
            parents: commit.parents().map(id).collect(),
            time: committer.map_or(0, |it| it.seconds()),
            author: commit.author().map(|it| it.email.to_owned()).unwrap_or_default(),
            committer: committer.map(|it| it.email.to_owned()).unwrap_or_default(),
        })
    }

    /// A tree's files and folders, in git's order. Submodules are left out.
    pub(crate) fn entries(&self, tree: Id) -> Option<Vec<Entry>> {
        let tree = self.tree(tree)?;
        let entries =
            tree.iter().map_while(|entry| self.trouble.check(entry)).filter(|entry| !entry.mode().is_commit());
        let entries = entries.map(|it| Entry {
            name: it.filename().to_owned(),
            id: id(it.object_id()),
            is_folder: it.mode().is_tree(),
        });
        Some(entries.collect())
    }

    pub(super) fn tree(&self, tree: Id) -> Option<gix::Tree<'_>> {
        self.git.find_tree(oid(tree)).map_err(|error| self.lacks(error)).ok()
    }

    /// Notes that a tree or a blob could not be had, which is no trouble in a partial clone.
    pub(super) fn lacks(&self, cause: impl std::fmt::Display) {
        let config = self.git.config_snapshot();
        let is_promisor = |name: &BString| config.boolean(&format!("remote.{name}.promisor")) == Some(true);
        if !self.git.remote_names().iter().any(is_promisor) {
            self.trouble.note(cause);
        }
    }

    /// The commits that `tips` lead to and `hidden` do not. Wrong dates can add to them, and never take away.
    pub(super) fn ancestors(&self, tips: &[Id], hidden: &HashSet<Id>) -> HashSet<Id> {
        if tips.is_empty() {
            return HashSet::new();
        }
        let commits = |ids: &mut dyn Iterator<Item = &Id>| {
            ids.filter_map(|it| Some(oid(self.commit(*it)?.id))).collect::<Vec<_>>()
        };
        let walk = self.git.rev_walk(commits(&mut tips.iter())).with_hidden(commits(&mut hidden.iter())).all();
        self.trouble.check(walk).into_iter().flatten().map_while(|it| Some(id(self.trouble.check(it)?.id))).collect()
    }

    /// Notes that a commit's parent is missing, which is no trouble in a shallow clone.
    pub(super) fn lacks_parent(&self, parent: Id) {
        if !self.common_dir.join("shallow").exists() {
            self.trouble.note(format_args!("the commit {parent} is missing"));
        }
    }

    fn look_up<'a>(&'a self, tree: &gix::Tree<'a>, path: &str) -> Option<gix::object::tree::Entry<'a>> {
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        let entry = tree.lookup_entry([&names::decode(name)[..]]).map_err(|error| self.lacks(error)).ok()??;
        match rest {
            "" => Some(entry),
            _ if entry.mode().is_tree() => self.look_up(&self.tree(id(entry.object_id()))?, rest),
            _ => None,
        }
    }

    pub fn size(&self, object: Id) -> Option<u64> {
        Some(self.trouble.check(self.git.try_find_header(oid(self.own_kind(object)?)))??.size())
    }

    pub(super) fn index(&self, checkout: &Checkout) -> Option<gix::index::File> {
        let (file, hash) = (checkout.git_dir.join("index"), self.git.object_hash());
        self.trouble.check(gix::index::File::at_or_default(file, hash, true, Default::default()))
    }

    /// Changes when objects are packed or pruned, and when a shallow or a partial clone gains some of what it lacked.
    pub(crate) fn completeness(&self) -> [Option<SystemTime>; 2] {
        ["shallow", "objects/pack"].map(|path| fs::metadata(self.common_dir.join(path)).ok()?.modified().ok())
    }

    pub(crate) fn written_at(&self, id: Id) -> Option<SystemTime> {
        written_at(&self.common_dir, id)
    }

    /// When a loose object was written anywhere, if it was copied here with its times.
    pub(crate) fn modified_at(&self, id: Id) -> Option<SystemTime> {
        loose_object(&self.common_dir, id)?.modified().ok()
    }

    /// Tells whether an object is in a pack that was here before `time`, which spares a walk of all history to it.
    pub(crate) fn packed_before(&self, time: SystemTime) -> impl Fn(Id) -> bool {
        let files = fs::read_dir(self.common_dir.join("objects/pack")).into_iter().flatten().flatten();
        let older = files.filter(|file| file.metadata().is_ok_and(|it| changed_at(&it) < time)).map(|file| file.path());
        let indexes = older.filter(|path| path.extension().is_some_and(|it| it == "idx"));
        let open = |path| gix::odb::pack::index::File::at(path, self.git.object_hash()).ok();
        let indexes: Vec<_> = indexes.filter_map(open).collect();
        move |id| self.own_kind(id).is_some_and(|id| indexes.iter().any(|index| index.lookup(oid(id)).is_some()))
    }

    /// Whether the object may have been here before `time`.
    pub(crate) fn may_predate(&self, id: Id, time: SystemTime) -> bool {
        self.written_at(id).map_or_else(
            || self.own_kind(id).is_some_and(|id| self.known_objects.exists(&oid(id))),
            |written| written < time,
        )
    }

    /// An id of another hash function names nothing here, and gix asserts that it gets none.
    fn own_kind(&self, id: Id) -> Option<Id> {
        (id.as_bytes().len() == self.git.object_hash().len_in_bytes()).then_some(id)
    }

    pub(crate) fn is_dirty(&self) -> bool {
        self.refs.is_dirty()
    }

    pub(crate) fn distrust(&mut self) {
        self.refs.distrust();
    }

    pub(crate) fn mark(&mut self, path: &str, touch: Touch) -> bool {
        self.refs.mark(path, touch)
    }

    pub(crate) fn read_moves(&mut self, events: Option<&Events>) -> Vec<RefMove> {
        let mut moves = self.refs.read_moves(events);
        // A clone that was opened while git was still making it had not yet named its hash function.
        if moves.iter().any(|step| self.own_kind(step.new).is_none()) && self.reload().is_ok() {
            moves.retain(|step| self.own_kind(step.new).is_some());
        }
        moves
    }
}

/// When a loose object was first written here. Unlike the dates in a commit, nobody chooses it.
pub(super) fn written_at(common_dir: &Path, id: Id) -> Option<SystemTime> {
    let metadata = loose_object(common_dir, id)?;
    metadata.created().or_else(|_| metadata.modified()).ok()
}

fn loose_object(common_dir: &Path, id: Id) -> Option<fs::Metadata> {
    let hex = id.to_string();
    fs::metadata(common_dir.join("objects").join(&hex[..2]).join(&hex[2..])).ok()
}
