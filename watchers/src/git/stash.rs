//! Finds the worktree in which a stash was made. Git shares stashes between worktrees, and does not say.

use std::path::Path;

use super::reflog::{DETACHED, RESET_AFTER_STASH, stashed_on, switched_from};
use super::refs::{Head, LogEntry};
use super::repository::written_at;
use crate::checkout::RootId;
use crate::id::Id;

pub(super) struct Worktree<'a> {
    pub git_dir: &'a Path,
    pub head: Head,
    /// What has been added to its HEAD's log.
    pub log: Vec<LogEntry>,
    /// An event has told of the index that git makes while it stashes.
    pub was_stashing: bool,
}

/// A stash names only its branch, which may have passed from one worktree to another since. So the worktrees that
/// have had it are sifted by one sign after another, the surest first, until one is left.
pub(super) fn place(stash: &LogEntry, worktrees: &[Worktree], common_dir: &Path) -> Option<RootId> {
    let (branch, stashed_at) = (stashed_on(&stash.message)?, written_at(common_dir, stash.new));
    let signs: [&dyn Fn(&Worktree) -> bool; 4] = [
        &|worktree| worktree.was_stashing,
        &|worktree| {
            let is_its_reset = |it: &LogEntry| it.message == RESET_AFTER_STASH && it.time <= stash.time + 1;
            worktree.since(stash).any(|(on, entry)| on == branch && entry.is_some_and(is_its_reset))
        },
        // Git logs no reset of a detached HEAD, but it does rewrite the index.
        &|worktree| worktree.git_dir.join("index").metadata().and_then(|it| it.modified()).ok() >= stashed_at,
        &|worktree| branch != DETACHED && worktree.since(stash).all(|(on, _)| on == branch),
    ];
    let mut candidates: Vec<_> = worktrees.iter().filter(|it| it.since(stash).any(|(on, _)| on == branch)).collect();
    for sign in signs {
        if candidates.iter().any(|worktree| sign(worktree)) {
            candidates.retain(|worktree| sign(worktree));
        }
    }
    candidates.pop().filter(|_| candidates.is_empty()).map(|worktree| RootId::of(worktree.git_dir))
}

impl Worktree<'_> {
    /// The log's entries since the second of `stash`, latest first, each with the branch that it left the worktree on.
    /// Last comes the branch from before them.
    fn since(&self, stash: &LogEntry) -> impl Iterator<Item = (&str, Option<&LogEntry>)> {
        let entries = self.log.iter().rev().take_while(|entry| entry.time >= stash.time);
        let now = self.head.branch.as_deref().and_then(|name| name.strip_prefix("refs/heads/")).unwrap_or(DETACHED);
        entries.map(Some).chain([None]).scan(now, |on, entry| {
            let left = entry.and_then(|entry| switched_from(&entry.message));
            let before = left.map_or(*on, |name| if Id::parse(name.as_bytes()).is_some() { DETACHED } else { name });
            Some((std::mem::replace(on, before), entry))
        })
    }
}
