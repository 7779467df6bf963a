//! Sorts the commits that appear after a mark into those made here and those that came from elsewhere.
//!
//! Reflogs are the first witness. They can be switched off or vanish with a worktree, so a commit that
//! no log explains counts as made here unless it was there at the mark or was fetched.

use std::collections::HashSet;
use std::time::SystemTime;

use super::listing::Listing;
use super::made::{Made, MadeCommit};
use super::mark::Mark;
use super::ref_move::{RefKind, RefMove};
use super::reflog::Action;
use super::repository::{Commit, Repository};
use super::versions::Versions;
use crate::id::Id;

/// In the order in which they happened, parents first.
#[derive(Debug)]
pub enum Step {
    Made(MadeCommit),
    /// Tips that came from elsewhere.
    Arrived(Vec<Id>),
}

pub struct History {
    since: SystemTime,
    /// Without a mark nothing is known of what was there before, so only logged commits count.
    logged_only: bool,
    marked: HashSet<Id>,
    /// The marked commits, and every one that has been reported.
    known: HashSet<Id>,
    /// The commits that have come from elsewhere since the mark, and the tips whose ancestors are yet to be added.
    fetched: HashSet<Id>,
    fetched_tips: Vec<Id>,
    others: Versions,
}

impl History {
    pub fn after(mark: &Mark) -> Self {
        let mut history = Self { logged_only: false, ..Self::unmarked(mark.time) };
        history.known.extend([&mark.in_use, &mark.tips, &mark.logged, &mark.given_up].into_iter().flatten());
        history.marked = history.known.clone();
        history.others.add(mark.in_use.clone());
        history.others.add(mark.tips.clone());
        history.others.add_far(mark.logged.iter().copied());
        history
    }

    /// For a repository that was first seen after `since`.
    pub fn unmarked(since: SystemTime) -> Self {
        let (marked, known, fetched, fetched_tips, others) = Default::default();
        Self { since, logged_only: true, marked, known, fetched, fetched_tips, others }
    }

    pub fn was_marked(&self, id: Id) -> bool {
        self.marked.contains(&id)
    }

    /// From now on, this commit counts as the caller's.
    pub fn credit_own(&mut self, id: Id) {
        self.known.insert(id);
    }

    /// It is reported again if a reference comes to lead to it.
    pub fn postpone(&mut self, id: Id) {
        self.known.remove(&id);
    }

    /// From now on, the files of these commits count as somebody else's.
    pub fn credit_others(&mut self, tips: Vec<Id>) {
        self.known.extend(&tips);
        self.fetched_tips.extend(&tips);
        self.others.add(tips);
    }

    /// The contents that others gave to `path`. One that is `sought`, and older than the mark, is looked for far back.
    pub fn others_versions(&mut self, repository: &Repository, path: &str, sought: Id) -> &[Id] {
        let is_near = sought.is_empty_blob() || self.others.of(repository, path).contains(&sought);
        if !is_near && repository.may_predate(sought, self.since) {
            self.others.go_far(repository);
        }
        self.others.of(repository, path)
    }

    /// The files at or under `place` in the commits of others, each with its contents, that `listing` lacks.
    pub fn others_missing(
        &mut self,
        repository: &Repository,
        place: &str,
        listing: &Listing,
    ) -> Vec<(String, Vec<Id>)> {
        self.others.missing(repository, place, listing)
    }

    /// Reports each commit once. The caller decides whose it is, and credits it.
    pub fn advance(&mut self, repository: &Repository, moves: &[RefMove]) -> Vec<Step> {
        let moves: Vec<_> = moves.iter().filter(|step| !self.known.contains(&step.new)).collect();
        let (fetched, local): (Vec<&RefMove>, Vec<_>) =
            moves.iter().partition(|step| step.brings_work_of_others(repository));
        let mut made = Made::default();
        // A checkout that was copied or moved here brings its logs with it.
        let is_older = |step: &RefMove| {
            self.logged_only && repository.modified_at(step.new).or(step.logged_time(999)) < Some(self.since)
        };
        // Replaying a fetched commit onto its own parent can give the very same commit.
        let is_theirs = |step: &RefMove| step.action.replayed_a_commit() && fetched.iter().any(|it| it.new == step.new);
        for step in local.iter().filter(|step| step.action.made_the_commit() && !is_older(step) && !is_theirs(step)) {
            let known = made.logged.entry(step.new).or_insert(step);
            // A replay can give the very commit that it copies, which stays its first maker's.
            let worth = |step: &RefMove| (!step.action.replayed_a_commit(), step.place.is_some());
            if worth(step) > worth(known) {
                *known = step;
            }
        }
        // A log can be read a moment before its reference moves, and the move then has no entry of its own.
        let logged: HashSet<_> = moves.iter().filter(|step| step.time.is_some()).map(|step| step.new).collect();
        let lacks_its_log = |step: &&RefMove| step.kind == RefKind::Remote && !logged.contains(&step.new);
        made.logs_are_lost = !repository.keeps_reflogs() || fetched.iter().any(lacks_its_log);
        self.fetched_tips.extend(fetched.iter().map(|step| step.new));
        // Pushes go first: they are the best evidence for a commit that has since been fetched back.
        let mut starts = local.clone();
        starts
            .sort_by_key(|step| (step.action != Action::Pushed, step.kind != RefKind::Snapshot, step.place.is_none()));
        for start in starts {
            self.walk(repository, start, &mut made);
        }

        let pushed = local.iter().any(|step| step.action == Action::Pushed) || !repository.keeps_reflogs();
        let mut timeline: Vec<_> = made.commits.iter().cloned().map(|it| (it.time, Step::Made(it))).collect();
        self.known.extend(made.commits.iter().map(|commit| commit.id));
        let mut arrivals: Vec<_> = (moves.iter().filter(|step| self.known.insert(step.new)))
            .map(|step| (made.arrival_time(repository, step, pushed), Step::Arrived(vec![step.new])))
            .collect();
        arrivals.append(&mut timeline);
        arrivals.sort_by_key(|(time, _)| *time);
        let mut steps = Vec::new();
        for (_, step) in arrivals {
            match (steps.last_mut(), step) {
                (Some(Step::Arrived(tips)), Step::Arrived(more)) => tips.extend(more),
                (_, step) => steps.push(step),
            }
        }
        steps
    }

    /// Collects the commits made here that `start` leads to, each after its parents and the one it amends.
    fn walk<'a>(&mut self, repository: &Repository, start: &'a RefMove, made: &mut Made<'a>) {
        let fetch_proves_nothing = start.action == Action::Pushed || made.logs_are_lost;
        let mut stack = vec![(start.new, start, None)];
        while let Some((id, via, parents)) = stack.pop() {
            if let Some(parents) = parents {
                made.push(repository, id, via, parents);
                continue;
            }
            if self.known.contains(&id) || !made.visited.insert(id) {
                continue;
            }
            let Some(commit) = repository.commit(id) else {
                (id != via.new && via.old != Some(id)).then(|| repository.lacks_parent(id));
                continue;
            };
            let via = made.logged.get(&id).copied().unwrap_or(via);
            if !made.logged.contains_key(&id) && self.came_from_elsewhere(repository, &commit, fetch_proves_nothing) {
                continue;
            }
            if via.action == Action::Stashed && via.new == id {
                // A stash keeps the staged and the untracked files in commits of their own.
                made.logged.extend(commit.parents.iter().skip(1).map(|part| (*part, via)));
                if let [base, _, untracked] = commit.parents[..] {
                    made.untracked.insert(untracked, (base, id));
                }
            }
            stack.push((id, via, Some(commit.parents.clone())));
            let amended = via.old.filter(|old| via.new == id && made.logged.contains_key(old));
            stack.extend(commit.parents.into_iter().chain(amended).map(|parent| (parent, via, None)));
        }
    }

    fn came_from_elsewhere(&mut self, repository: &Repository, commit: &Commit, fetch_proves_nothing: bool) -> bool {
        let was_there = |marked| {
            repository.may_predate(commit.id, self.since)
                && (repository.packed_before(self.since)(commit.id)
                    || !repository.ancestors(&[commit.id], marked).contains(&commit.id))
        };
        if self.logged_only || was_there(&self.marked) {
            return true;
        }
        if !self.fetched_tips.is_empty() {
            let was_there = repository.packed_before(self.since);
            self.fetched_tips.retain(|tip| !was_there(*tip));
            self.fetched.extend(repository.ancestors(&std::mem::take(&mut self.fetched_tips), &self.marked));
        }
        self.fetched.contains(&commit.id) && !(fetch_proves_nothing && repository.is_local_identity(&commit.committer))
    }
}
