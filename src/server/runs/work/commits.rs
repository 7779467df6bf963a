//! A run's own commits in one repository, file by file, and what a file would be without the run's work.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use donegate_rules::authorship::{Edit, Lines};
use donegate_watchers::{Change, Id, Repository};

/// How many of the latest older branches, and of the tips that arrived since, lines may be found to come from.
const MOST_SOURCES: usize = 20;
/// How many branches that are not checked out are read.
const MOST_BRANCHES: usize = 32;

/// A file in one place.
#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    Absent,
    Read(Arc<[u8]>),
    /// Too large, or unreadable.
    Unread,
}

/// A file's blob and, where git may not have that, its content.
#[derive(Clone)]
pub(super) struct Sighting {
    pub blob: Option<Id>,
    pub version: Option<Version>,
}

/// One commit's change of one file.
struct Step {
    /// Counts the commits that came before it.
    order: usize,
    old: Option<Id>,
    new: Option<Id>,
    /// The file in the other parents of a merge.
    merged: Vec<Id>,
    /// How many tips of others had arrived by then.
    arrived: usize,
}

#[derive(Default)]
pub(super) struct Commits {
    /// The branches, stashes and HEADs that were there at registration.
    marked: Vec<Id>,
    start: Option<Id>,
    /// Those of `marked` that have something which the start lacks.
    older: OnceCell<Vec<Id>>,
    arrived: Vec<Id>,
    pub own: Vec<Id>,
    /// How many of them had been made at the last push.
    pushed: usize,
    seen: HashSet<Id>,
    steps: BTreeMap<String, Vec<Step>>,
    /// The branches that moved during the run, and that no work tree has checked out.
    pub branches: Vec<Id>,
}

/// What else than its commits is known of a file.
pub(super) struct Circumstances<'a> {
    /// Its blob in the HEAD of the work tree in which it is uncommitted.
    pub uncommitted_on: Option<Option<Id>>,
    /// Its lines at registration, if those were not committed.
    pub prior: Option<&'a Lines>,
    /// Whether an edit that makes a new file only moves one that was uncommitted at registration, and from which lines.
    pub moved_from: Option<&'a Origin<'a>>,
}

type Origin<'a> = dyn Fn(&Edit) -> Option<&'a Lines> + 'a;

impl Version {
    pub fn bytes(&self) -> &[u8] {
        if let Self::Read(bytes) = self { bytes } else { &[] }
    }

    pub(super) fn of(repository: &Repository, blob: Option<Id>) -> Self {
        blob.map_or(Self::Absent, |blob| repository.content(blob).map_or(Self::Unread, Self::Read))
    }

    pub fn has_lines(&self) -> bool {
        *self != Self::Unread && !self.bytes().contains(&0)
    }
}

impl Commits {
    pub fn after(marked: Vec<Id>, start: Option<Id>) -> Self {
        Self { marked, start, ..Self::default() }
    }

    /// Takes in the next commit, and returns the files that the run changed in it.
    pub fn enter(&mut self, repository: &Repository, commit: Id, is_own: bool) -> Vec<String> {
        if !self.seen.insert(commit) {
            return Vec::new();
        }
        if !is_own {
            self.arrived.push(commit);
            return Vec::new();
        }
        let (parents, mut paths) = (repository.parents(commit), Vec::new());
        // An editor's checkpoint, or the first commit of an orphan branch, would seem to add every file.
        let changes = repository.differences(parents.first().copied().or(self.start), Some(commit)).into_iter();
        for Change { path, old, new, .. } in changes.filter(|it| it.new.is_some() || !parents.is_empty()) {
            let merged: Vec<_> = parents.iter().skip(1).map(|parent| repository.blob_at(*parent, &path)).collect();
            if !merged.contains(&new) {
                let (order, merged, arrived) =
                    (self.own.len(), merged.into_iter().flatten().collect(), self.arrived.len());
                self.steps.entry(path.clone()).or_default().push(Step { order, old, new, merged, arrived });
                paths.push(path);
            }
        }
        self.own.push(commit);
        paths
    }

    pub fn count(&self) -> usize {
        self.seen.len()
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.steps.keys()
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.steps.contains_key(path)
    }

    /// Looks at the branches anew, and returns whether they are others.
    pub fn see_branches(&mut self, repository: &Repository, checked_out: &[Id]) -> bool {
        let tips = repository.branch_tips().filter(|tip| self.seen.contains(tip) && !checked_out.contains(tip));
        let tips: BTreeSet<_> = tips.collect();
        let latest = self.own.iter().rev().chain(self.arrived.iter().rev()).filter(|commit| tips.contains(commit));
        let branches: Vec<_> = latest.take(MOST_BRANCHES.min(tips.len())).copied().collect();
        std::mem::replace(&mut self.branches, branches) != self.branches
    }

    /// How late the run committed this very version. A merge may have made it from the latest.
    pub fn rank(&self, path: &str, blob: Option<Id>) -> (usize, bool) {
        let steps = self.steps.get(path).map_or(&[][..], Vec::as_slice);
        let exact = steps.iter().rev().find(|step| step.new == blob);
        (exact.or(steps.last()).map_or(0, |step| step.order), exact.is_some())
    }

    /// These versions of a file, and those from which they grew, latest first.
    pub fn history(&self, path: &str, mut versions: Vec<Option<Id>>) -> Vec<Option<Id>> {
        let mut known: HashSet<_> = versions.iter().copied().collect();
        for step in self.steps.get(path).into_iter().flatten().rev() {
            if known.contains(&step.new) {
                versions.extend(step.merged.iter().copied().map(Some).chain([step.old]).filter(|it| known.insert(*it)));
            }
        }
        versions
    }

    /// A remote's branch has come to point at this commit.
    pub fn see_push(&mut self, tip: Id) {
        let at = self.seen.contains(&tip).then(|| self.own.iter().rposition(|it| *it == tip)).flatten();
        self.pushed = self.pushed.max(at.map_or(0, |at| at + 1));
    }

    pub fn has_pushed(&self) -> bool {
        self.pushed > 0
    }

    /// The versions of a file that the run has pushed, latest first, or with `unseen` all that it has committed.
    pub fn pushed_versions(&self, path: &str, unseen: bool) -> impl Iterator<Item = Id> {
        let steps = self.steps.get(path).into_iter().flatten().rev();
        steps.filter(move |step| unseen || step.order < self.pushed).filter_map(|step| step.new)
    }

    pub fn first_version(&self, path: &str) -> Option<Id> {
        self.steps.get(path)?.first()?.old
    }

    /// The file without the run's work, and with it.
    pub fn compare(&self, repository: &Repository, path: &str, now: &Sighting, known: &Circumstances) -> [Version; 2] {
        let read = |blob| match &now.version {
            Some(version) if blob == now.blob => version.clone(),
            _ => Version::of(repository, blob),
        };
        let (arrived, order, merged) = (self.arrived.len(), self.own.len(), Vec::new());
        let last = known.uncommitted_on.map(|old| Step { order, old, new: now.blob, merged, arrived });
        let steps: Vec<_> = self.steps.get(path).into_iter().flatten().chain(&last).collect();
        let (start, version) = (steps.first().map_or(now.blob, |step| step.old), read(now.blob));
        // The versions that the run made from the start with no lines of anybody else's.
        let (mut all_own, mut mixed) = (HashSet::from([start]), Vec::new());
        for step in &steps {
            let borrowing = self.borrowing(repository, path, step, known, &read);
            all_own.extend((borrowing.is_none() && all_own.contains(&step.old)).then_some(step.new));
            mixed.push(borrowing);
        }
        let start = read(start);
        if all_own.contains(&now.blob) {
            return [start, version];
        }
        let before = match &version {
            Version::Read(_) if version.has_lines() && start.has_lines() => {
                let mut own = Edit::default();
                for (step, borrowing) in steps.iter().zip(mixed) {
                    own.add(
                        &borrowing.unwrap_or_else(|| Edit::between(read(step.old).bytes(), read(step.new).bytes())),
                    );
                }
                let is_new = start == Version::Absent && known.prior.is_none() && !own.is_empty();
                let before = own.undo(start.bytes(), version.bytes());
                if before.is_empty() && is_new { Version::Absent } else { Version::Read(before.into()) }
            }
            _ => {
                let is_last = |(step, borrowing): &(&&Step, Option<Edit>)| {
                    step.new == now.blob && borrowing.as_ref().is_none_or(|own| !own.is_empty())
                };
                steps.iter().zip(mixed).rfind(is_last).map_or(version.clone(), |(step, _)| read(step.old))
            }
        };
        [before, version]
    }

    /// The run's own part of a step, if it has lines that somebody else wrote.
    fn borrowing(
        &self,
        repository: &Repository,
        path: &str,
        step: &Step,
        known: &Circumstances,
        read: &dyn Fn(Option<Id>) -> Version,
    ) -> Option<Edit> {
        let arrived = self.arrived[..step.arrived].iter().rev().take(MOST_SOURCES);
        let elsewhere = self.older(repository).iter().chain(arrived).filter_map(|tip| repository.blob_at(*tip, path));
        let elsewhere: BTreeSet<_> = elsewhere.filter(|blob| Some(*blob) != step.old).collect();
        if step.new.is_some_and(|new| elsewhere.contains(&new)) {
            return Some(Edit::default());
        }
        let moved_from = known.moved_from.filter(|_| step.old.is_none());
        if elsewhere.is_empty() && step.merged.is_empty() && known.prior.is_none() && moved_from.is_none() {
            return None;
        }
        let (old, lines) = (read(step.old), |blob: &Id| Lines::of(read(Some(*blob)).bytes()));
        let (whole, old) = (Edit::between(old.bytes(), read(step.new).bytes()), Lines::of(old.bytes()));
        let moved = moved_from.and_then(|origin| origin(&whole));
        let drawn_on = elsewhere.iter().map(lines).filter(|theirs| whole.draws_on(&old, theirs));
        let sources = step.merged.iter().map(lines).chain(known.prior.or(moved).cloned()).chain(drawn_on);
        let mut own = whole.clone();
        sources.for_each(|theirs| own.leave_out(&old, &theirs));
        (own != whole).then_some(own)
    }

    fn older(&self, repository: &Repository) -> &[Id] {
        self.older.get_or_init(|| {
            let mut tips: Vec<_> = self.marked.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
            // To go back to what the project once had is work of the run's.
            if let Some(start) = self.start.filter(|_| tips.len() > 1) {
                let history = repository.near_ancestors(start);
                tips.retain(|tip| !history.contains(tip));
            }
            tips.sort_by_cached_key(|tip| (Some(*tip) != self.start, std::cmp::Reverse(repository.date(*tip))));
            tips.truncate(MOST_SOURCES);
            // A stash keeps its untracked files in a third parent.
            let untracked: Vec<_> = tips.iter().filter_map(|tip| repository.parents(*tip).get(2).copied()).collect();
            [tips, untracked].concat()
        })
    }
}
