//! The commits that were made in this repository, and when.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use donegate_rules::attribution::Keeper;

use super::ref_move::{RefKind, RefMove};
use super::reflog::Action;
use super::repository::{Commit, Repository};
use crate::checkout::RootId;
use crate::id::Id;

#[derive(Clone, Debug)]
pub struct MadeCommit {
    pub id: Id,
    /// The worktree in which it was made, where that is known.
    pub place: Option<RootId>,
    /// What HEAD was just before: the parent, or the commit that this one amends.
    pub previous: Option<Id>,
    pub parents: Vec<Id>,
    /// A stash keeps the untracked files in a commit of their own. For that one, this has the other files.
    pub tracked: Option<Id>,
    pub keeper: Keeper,
    /// A log says that it was made here. Otherwise `place` is only where it was first seen.
    pub is_logged: bool,
    /// It bears somebody else's name, and may have come in a way that leaves no trace: a push into this repository, a
    /// fetch whose log has gone.
    pub is_doubtful: bool,
    pub time: SystemTime,
}

/// The commits made here that one `advance` finds.
#[derive(Default)]
pub(super) struct Made<'a> {
    pub logged: HashMap<Id, &'a RefMove>,
    /// Nothing says whether a tracking reference moved by a fetch or by a push.
    pub logs_are_lost: bool,
    /// For a stash's untracked files, the commit that it was made on and the stash itself.
    pub untracked: HashMap<Id, (Id, Id)>,
    pub visited: HashSet<Id>,
    pub commits: Vec<MadeCommit>,
    times: HashMap<Id, SystemTime>,
    some_are_packed: bool,
}

impl Made<'_> {
    pub fn push(&mut self, repository: &Repository, id: Id, via: &RefMove, parents: Vec<Id>) {
        let written = repository.written_at(id);
        self.some_are_packed |= written.is_none();
        let logged = via.logged_time(if via.action.replayed_a_commit() { 999 } else { 0 });
        let own_time = written.or(logged).unwrap_or(SystemTime::UNIX_EPOCH);
        let previous = via.old.filter(|_| via.new == id && via.action.made_the_commit());
        let time = parents
            .iter()
            .chain(&previous)
            .filter_map(|parent| self.times.get(parent).copied())
            .fold(own_time, SystemTime::max);
        self.times.insert(id, time);
        let is_logged = self.logged.contains_key(&id);
        let is_snapshot = via.kind == RefKind::Snapshot && !is_logged;
        let is_anothers = |it: Commit| match is_logged {
            true => {
                via.action == Action::Picked && it.author != it.committer && !repository.is_local_identity(&it.author)
            }
            false => !is_snapshot && repository.keeps_reflogs() && !repository.is_local_identity(&it.committer),
        };
        let is_doubtful = repository.commit(id).is_some_and(is_anothers);
        let keeper = match via.action {
            _ if is_snapshot => Keeper::Nothing,
            Action::Stashed if is_logged => Keeper::Stash,
            _ => Keeper::Commit,
        };
        let (parents, tracked) =
            self.untracked.get(&id).map_or((parents, None), |&(base, stash)| (vec![base], Some(stash)));
        self.commits.push(MadeCommit {
            id,
            place: via.place.clone(),
            previous,
            parents,
            tracked,
            keeper,
            is_logged,
            is_doubtful,
            time,
        });
    }

    /// The order tells a squash of their work here from a squash of ours there. Where it is not known
    /// exactly, theirs came first unless ours was pushed, since they cannot have had it otherwise.
    pub fn arrival_time(&self, repository: &Repository, step: &RefMove, pushed: bool) -> SystemTime {
        let exact = (!self.some_are_packed && !self.commits.is_empty()).then(|| repository.written_at(step.new));
        let guess = || step.logged_time(998).unwrap_or_else(SystemTime::now);
        exact.flatten().unwrap_or_else(|| if pushed { guess() } else { SystemTime::UNIX_EPOCH })
    }
}
