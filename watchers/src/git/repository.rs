//! One repository's objects and configuration. An object that cannot be read counts as absent.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use gix::objs::Exists;

use super::id::Id;
use super::ref_move::RefMove;
use super::refs::Refs;
use crate::checkout::{Checkout, RootId};
use crate::error::{Error, Result};
use crate::events::{Events, Touch};
use crate::file::{File, MAX_CONTENT};
use crate::fingerprint::Fingerprint;
use crate::ignore::{IgnoreRules, IgnoreSources, read_rules};
use crate::names;

const OBJECT_CACHE_BYTES: usize = 1 << 20;

pub struct Repository {
    common_dir: PathBuf,
    pub(super) git: gix::Repository,
    /// Does not list the pack folder again on a miss, which is the usual answer for a new file.
    known_objects: gix::OdbHandle,
    pub(crate) refs: Refs,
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
        let mut git = gix::open_opts(common_dir, options).map_err(|error| Error::git(common_dir, error))?;
        git.objects.ignore_replacements = true;
        let mut known_objects = git.objects.clone();
        known_objects.refresh_never();
        git.object_cache_size(OBJECT_CACHE_BYTES);
        Ok(Self {
            common_dir: common_dir.to_owned(),
            refs: Refs::open(common_dir, git.object_hash())?,
            git,
            known_objects,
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

    /// Whether HEAD named a commit or a branch, even one with no commit yet, at the last look.
    pub fn has_head(&self, root: &RootId) -> bool {
        self.refs.heads.get(root).is_some_and(|head| head.commit.is_some() || head.branch.is_some())
    }

    pub fn read_file(&self, checkout: &Checkout, path: &str) -> Option<File> {
        File::read(&names::on_disk(&checkout.work_tree, path), self.git.object_hash())
    }

    /// The blob at `path` in a commit.
    pub fn blob_at(&self, commit: Id, path: &str) -> Option<Id> {
        let tree = self.git.find_tree(self.commit(commit)?.tree.0).ok()?;
        let entry = tree.lookup_entry(names::decode(path).split_str("/")).ok()??;
        entry.mode().is_blob_or_symlink().then(|| Id(entry.object_id()))
    }

    /// The tree at `folder` in a commit.
    pub(crate) fn folder_at(&self, commit: Id, folder: &str) -> Option<Id> {
        let root = self.commit(commit)?.tree;
        if folder.is_empty() {
            return Some(root);
        }
        let entry = self.git.find_tree(root.0).ok()?.lookup_entry(names::decode(folder).split_str("/")).ok()??;
        entry.mode().is_tree().then(|| Id(entry.object_id()))
    }

    /// Whether one of the stashes had `path` at the last look, tracked or not.
    pub fn is_stashed(&self, path: &str) -> bool {
        let stashes = self.refs.stashes.iter().filter_map(|stash| self.commit(*stash));
        let mut parts = stashes.flat_map(|stash| stash.parents.into_iter().skip(1).chain([stash.id]));
        parts.any(|part| self.blob_at(part, path).is_some())
    }

    pub fn blob_in_head(&self, root: &RootId, path: &str) -> Option<Id> {
        self.blob_at(self.head(root)?, path)
    }

    /// `None` for a blob that is over the size limit, or missing from a partial clone.
    pub fn content(&self, blob: Id) -> Option<Arc<[u8]>> {
        self.git.try_find_header(self.own_kind(blob)?.0).ok()?.filter(|header| header.size() <= MAX_CONTENT)?;
        Some(self.git.find_blob(blob.0).ok()?.data[..].into())
    }

    pub fn fingerprint(&self, blob: Id) -> Fingerprint {
        Fingerprint::new(blob, self.content(blob).as_deref().unwrap_or_default())
    }

    pub fn empty_fingerprint(&self) -> Fingerprint {
        Fingerprint::new(Id(self.git.object_hash().empty_blob()), b"")
    }

    /// The blobs that the index has at `path`: several during a conflict.
    pub fn staged(&self, checkout: &Checkout, path: &str) -> Vec<Id> {
        let (file, hash) = (checkout.git_dir.join("index"), self.git.object_hash());
        let Ok(index) = gix::index::File::at(file, hash, true, Default::default()) else { return Vec::new() };
        let range = index.entry_range(names::decode(path).as_bstr()).unwrap_or_default();
        index.entries()[range].iter().map(|entry| Id(entry.id)).collect()
    }

    /// Whether `path` was checked out by a submodule or by a clone that sits inside the work tree.
    pub fn is_vendored(checkout: &Checkout, path: &str) -> bool {
        names::folders_above(path).rev().any(|folder| {
            let Some(inner) = Checkout::at(&names::on_disk(&checkout.work_tree, folder)) else { return false };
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

    pub(crate) fn names_a_remote_branch(&self, reference: &str) -> bool {
        let remote = reference.trim_start_matches("refs/").trim_start_matches("remotes/").split_once('/');
        remote.is_some_and(|(remote, _)| self.git.remote_names().contains(remote.as_bytes().as_bstr()))
    }

    pub(crate) fn is_local_identity(&self, email: &[u8]) -> bool {
        self.git.committer().and_then(std::result::Result::ok).is_none_or(|me| me.email.eq_ignore_ascii_case(email))
    }

    /// The commit that `id` names, through any tags.
    pub(crate) fn commit(&self, id: Id) -> Option<Commit> {
        let id = self.own_kind(id)?;
        let object = self.git.try_find_object(id.0).ok()??.peel_tags_to_end().ok()?.try_into_commit().ok()?;
        let commit = object.decode().ok()?;
        let committer = commit.committer().ok();
        Some(Commit {
            id: Id(object.id),
            tree: Id(commit.tree()),
            parents: commit.parents().map(Id).collect(),
            time: committer.map_or(0, |it| it.seconds()),
            author: commit.author().map(|it| it.email.to_owned()).unwrap_or_default(),
            committer: committer.map(|it| it.email.to_owned()).unwrap_or_default(),
        })
    }

    /// A tree's files and folders, in git's order. Submodules are left out.
    pub(crate) fn entries(&self, tree: Id) -> Option<Vec<Entry>> {
        let tree = self.git.find_tree(tree.0).ok()?;
        let entries = tree.iter().map_while(std::result::Result::ok).filter(|entry| !entry.mode().is_commit());
        let entries = entries.map(|it| Entry {
            name: it.filename().to_owned(),
            id: Id(it.object_id()),
            is_folder: it.mode().is_tree(),
        });
        Some(entries.collect())
    }

    /// Changes when a shallow or a partial clone gains some of what it lacked.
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

    /// Whether the object may have been here before `time`.
    pub(crate) fn may_predate(&self, id: Id, time: SystemTime) -> bool {
        self.written_at(id).map_or_else(
            || self.own_kind(id).is_some_and(|id| self.known_objects.exists(&id.0)),
            |written| written < time,
        )
    }

    /// An id of another hash function names nothing here, and gix asserts that it gets none.
    fn own_kind(&self, id: Id) -> Option<Id> {
        (id.0.kind() == self.git.object_hash()).then_some(id)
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
