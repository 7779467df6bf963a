//! What the scanner is told of the world, and what it may ask.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::artifact::{Keeper, Mode};
use super::fact::{Owner, Stamp, Stat};
use super::likeness::Fingerprint;
use super::territory::Standing;
use crate::classes::Class;
use crate::git::{Id, RootId};
use crate::names;

/// What one look at a work tree found.
#[derive(Debug)]
pub struct TreeChanges {
    pub root: RootId,
    /// Files of interest that are there and may be new or changed.
    pub present: BTreeSet<String>,
    /// Paths that were looked at whole: any file at or under one of them may have changed or gone.
    pub swept: BTreeSet<String>,
    /// Every file or folder that had an event or was found in a new folder, unless all was swept.
    pub touched: BTreeSet<String>,
    /// In the kernel's order.
    pub steps: Vec<Step>,
    pub ignore_rules_changed: bool,
    /// No events tell what happened since the last look.
    pub follows_a_gap: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step<P = String> {
    Moved(P, P),
    /// It was moved to somewhere that is not watched.
    Left(P),
    Deleted(P),
}

impl Step {
    pub(super) fn target(&self) -> Option<&String> {
        if let Self::Moved(_, to) = self { Some(to) } else { None }
    }
}

impl TreeChanges {
    pub fn none(root: RootId) -> Self {
        let (present, swept, touched, steps, ignore_rules_changed, follows_a_gap) = Default::default();
        Self { root, present, swept, touched, steps, ignore_rules_changed, follows_a_gap }
    }

    /// Whether events tell all that happened at this path. None come from a folder until it is watched.
    pub(super) fn has_witnessed(&self, path: &str) -> bool {
        !self.follows_a_gap && !names::folders_above(path).any(|folder| self.swept.contains(folder))
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub stat: Stat,
    pub content: Option<Arc<[u8]>>,
    /// When it was last written or renamed, so it has been at its path at least since then.
    pub changed: SystemTime,
}

/// A commit, a stash or a snapshot that was made in one of the run's roots.
pub struct Commit<'a> {
    pub id: Id,
    /// The repository's common folder.
    pub repository: &'a Path,
    pub root: Option<&'a RootId>,
    pub owner: Owner,
    pub keeper: Keeper,
    pub time: SystemTime,
    /// The commits that have its files: a stash has several.
    pub parts: Vec<Id>,
    /// Its parents, and the commit that it amends.
    pub bases: Vec<Id>,
}

/// One file in a commit and before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub old: Option<Id>,
    pub new: Option<Id>,
    pub mode: Mode,
}

/// A set of files at one moment.
#[derive(Clone, Copy)]
pub enum Scene<'a> {
    Disk(&'a RootId),
    Commit(&'a Commit<'a>),
}

/// The files and the repositories as one run sees them.
pub trait World {
    /// A clock that never jumps, and the one that stamps files.
    fn now(&self) -> (Duration, SystemTime);
    /// `None` for what never holds.
    fn class_of(&self, scene: Scene, path: &str) -> Option<Class>;
    fn standing(&self, root: &RootId) -> Standing;
    fn work_tree(&self, root: &RootId) -> PathBuf;

    fn stamp(&self, root: &RootId, path: &str) -> Option<Stamp>;
    fn read(&self, root: &RootId, path: &str) -> Option<File>;
    /// Whether the file is from before the run, wherever it was then.
    fn predates_run(&self, root: &RootId, path: &str, file: &File) -> bool;
    /// The paths of which the next look will know more: events have come since this one began, or they cannot be read.
    fn unsettled(&self, root: &RootId, paths: &[&str]) -> BTreeSet<String>;
    /// Whether the file was written after the run ended.
    fn is_over(&self, file: &File) -> bool;
    /// Whether git is at work there, so that its record may lag behind the files.
    fn is_busy(&self, root: &RootId) -> bool;

    fn head(&self, root: &RootId) -> Option<Id>;
    fn has(&self, scene: Scene, path: &str) -> bool;
    fn blob_at(&self, scene: Scene, commit: Id, path: &str) -> Option<Id>;
    /// `None` for a blob that is too large, or that git does not have.
    fn content(&self, blob: Id) -> Option<Arc<[u8]>>;
    fn print(&self, scene: Scene, blob: Id) -> Fingerprint;
    fn empty_blob(&self, scene: Scene) -> Id;
    fn staged(&self, root: &RootId, path: &str) -> Vec<Id>;
    /// Whether git may have written the file at this path since then.
    fn has_checked_out(&self, root: &RootId, path: &str, since: SystemTime) -> bool;
    /// The files that are not as HEAD has them. It looks at the whole work tree.
    fn modified(&self, root: &RootId) -> Vec<String>;
    /// Whether a submodule, or a clone inside the work tree, checked it out.
    fn is_vendored(&self, root: &RootId, path: &str) -> bool;
    /// What the tips of the local branches and the stashes have at this path.
    fn on_branches(&self, scene: Scene, path: &str) -> Vec<Id>;
    /// Whether this commit is part of a stash that has been neither popped nor dropped.
    fn is_stashed(&self, commit: Id) -> bool;

    /// The contents that others have committed at this path. `sought` is looked for further back than the rest.
    fn others_versions(&mut self, scene: Scene, path: &str, sought: Id) -> Vec<Id>;
    /// The files at or under `place` that others have committed and that the scene lacks, with their contents.
    fn others_missing(&mut self, scene: Scene, place: &str) -> Vec<(String, Vec<Id>)>;
    /// Another run's draft that this file was copied or moved from, with its full path.
    fn neighbours_draft(&self, path: &str, stat: &Stat) -> Option<(String, Fingerprint)>;
    fn is_ignored_now(&mut self, root: &RootId, path: &str) -> bool;
}
