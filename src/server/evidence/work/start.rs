//! What a work tree held at registration beyond its commit, so that none of it passes for the run's work.

use std::collections::BTreeMap;
use std::time::SystemTime;

use donegate_watchers::{changed_at, file_clock};
use serde::{Deserialize, Serialize};

use super::{Lines, MOST_BRANCHES, Tree};
use crate::server::evidence::change::is_docs;

const READ_BUDGET: usize = 8 * 1024 * 1024;
const MOST_FILES: usize = 2000;
const MOST_STASHES: &str = "--max-count=10";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    pub(super) commit: Option<String>,
    pub(super) uncommitted: BTreeMap<String, Lines>,
    /// The commits of the latest branches, of the stashes, and of their untracked files.
    pub(super) elsewhere: Vec<String>,
    /// A file last changed before then is not the run's, even if it was ignored.
    time: Option<SystemTime>,
    /// More was uncommitted than could be read.
    overflowed: bool,
}

impl Start {
    pub fn of(tree: &Tree) -> Self {
        let (mut start, mut read) = (Self::unread(tree.head.clone()), 0);
        for path in tree.dirty.iter().filter(|path| !is_docs(path)) {
            start.overflowed = read > READ_BUDGET || start.uncommitted.len() >= MOST_FILES;
            if start.overflowed {
                break;
            }
            let content = tree.content(path).unwrap_or_default();
            start.uncommitted.insert(path.clone(), Lines::of(&content));
            read += content.len();
        }
        let stashes = tree.git.args(["rev-list", "--ignore-missing", "--walk-reflogs", MOST_STASHES, "refs/stash"]);
        let stashes = stashes.text().unwrap_or_default();
        let branches = tree.branch_tips().unwrap_or_default().into_iter().map(|(id, _)| id).take(MOST_BRANCHES);
        start.elsewhere = stashes.lines().flat_map(|id| [id.to_owned(), format!("{id}^3")]).chain(branches).collect();
        start
    }

    /// The start of a work tree that is not worth reading now.
    pub fn unread(commit: Option<String>) -> Self {
        Self { time: Some(file_clock()), ..Self::clean(commit) }
    }

    /// The start of a fresh checkout.
    pub fn clean(commit: Option<String>) -> Self {
        Self { commit, ..Self::default() }
    }

    /// Whether an untracked file was there at the start with lines that were not read, and so cannot be told apart.
    pub(super) fn may_have_missed(&self, tree: &Tree, path: &str) -> bool {
        let born = || tree.root.join(path).symlink_metadata().and_then(|file| file.created()).ok();
        self.overflowed
            && !self.uncommitted.contains_key(path)
            && born().zip(self.time).is_some_and(|(born, time)| born < time)
    }

    pub(super) fn predates(&self, tree: &Tree, path: &str) -> bool {
        self.time.is_some_and(|time| tree.root.join(path).symlink_metadata().is_ok_and(|file| changed_at(&file) < time))
    }
}
