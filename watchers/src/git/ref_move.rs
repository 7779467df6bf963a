//! One move of one reference.

use std::time::{Duration, SystemTime};

use super::reflog::{Action, source};
use super::refs::{LogEntry, STASH};
use super::repository::Repository;
use crate::checkout::RootId;
use crate::id::Id;

/// The folders under `refs/` whose references are fetched, or are git's own.
const SHARED_FOLDERS: [&str; 13] = [
    "tags",
    "notes",
    "replace",
    "prefetch",
    "bisect",
    "original",
    "rewritten",
    "pull",
    "pr",
    "pull-requests",
    "merge-requests",
    "changes",
    "meta",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefKind {
    /// A HEAD, a branch or the stash.
    Local,
    /// A tracking reference.
    Remote,
    /// A tag, `FETCH_HEAD`, or what a forge publishes.
    Other,
    /// A reference of some tool, such as jj or an editor, which keeps its snapshots of the work tree.
    Snapshot,
}

#[derive(Clone, Debug)]
pub struct RefMove {
    pub(crate) kind: RefKind,
    pub(crate) action: Action,
    /// The worktree in which it happened, where that is known.
    pub(crate) place: Option<RootId>,
    pub(crate) old: Option<Id>,
    pub(crate) new: Id,
    /// Seconds since the epoch, by the log.
    pub(crate) time: Option<i64>,
    /// The repository that it was fetched from, as git names it.
    pub(crate) source: Option<String>,
}

impl RefMove {
    /// The commit that a tracking reference moved to, and whether a push moved it.
    pub fn on_remote(&self) -> Option<(Id, bool)> {
        (self.kind == RefKind::Remote).then_some((self.new, self.action == Action::Pushed))
    }

    pub(super) fn brings_work_of_others(&self, repository: &Repository) -> bool {
        let is_elsewhere = || self.source.as_ref().is_none_or(|it| repository.is_elsewhere(it, self.place.as_ref()));
        match self.kind {
            RefKind::Remote => self.action != Action::Pushed,
            RefKind::Other => is_elsewhere(),
            RefKind::Local | RefKind::Snapshot => self.action == Action::Fetched && is_elsewhere(),
        }
    }

    /// Logs keep whole seconds, so `millis` places the move among the others of its second.
    pub(super) fn logged_time(&self, millis: u64) -> Option<SystemTime> {
        Some(
            SystemTime::UNIX_EPOCH
                + Duration::from_secs(u64::try_from(self.time?).ok()?)
                + Duration::from_millis(millis),
        )
    }
}

pub(super) fn kind_of(name: &str) -> RefKind {
    match name {
        _ if name == STASH || name.starts_with("refs/heads/") => RefKind::Local,
        _ if name.starts_with("refs/remotes/") => RefKind::Remote,
        _ if name.split('/').nth(1).is_some_and(|folder| SHARED_FOLDERS.contains(&folder)) => RefKind::Other,
        _ => RefKind::Snapshot,
    }
}

pub(super) fn logged(kind: RefKind, place: Option<RootId>, entry: &LogEntry) -> RefMove {
    RefMove {
        kind,
        action: Action::parse(&entry.message),
        place,
        old: entry.old,
        new: entry.new,
        time: Some(entry.time),
        source: source(&entry.message).map(str::to_owned),
    }
}

pub(super) fn unlogged(kind: RefKind, place: Option<RootId>, new: Id) -> RefMove {
    RefMove { kind, action: Action::Moved, place, old: None, new, time: None, source: None }
}
