//! Turns changes in a git folder into moves of references.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::loose_refs::LooseRefs;
use super::ref_move::{RefKind, RefMove, kind_of, logged, unlogged};
use super::reflog::Action;
use super::reftable::Reftable;
use super::stash::{self, Worktree};
use crate::checkout::{RootId, linked_git_dirs, subfolders};
use crate::error::{Result, Trouble};
use crate::events::{Events, Touch};
use crate::id::Id;
use crate::names;

pub(crate) const STASH: &str = "refs/stash";

#[derive(Clone, Default)]
pub(crate) struct Head {
    pub branch: Option<String>,
    pub commit: Option<Id>,
}

pub(crate) struct LogEntry {
    pub old: Option<Id>,
    pub new: Id,
    pub time: i64,
    pub message: String,
}

/// One of git's two ways to store references. A log is read from where the last call left off.
pub(crate) trait Backend: Send {
    fn head(&mut self, git_dir: &Path) -> Head;
    fn head_log(&mut self, git_dir: &Path) -> Vec<LogEntry>;
    /// The tips of the named references, or of all. One that has only a log left has no tip.
    fn tips(&mut self, only: Option<&BTreeSet<String>>) -> BTreeMap<String, Option<Id>>;
    fn logs(&mut self, names: &[&str]) -> Vec<Vec<LogEntry>>;
    /// The whole of the stash's log, which is the list of stashes.
    fn stashes(&self) -> Vec<Id>;
}

pub(crate) struct Refs {
    common_dir: PathBuf,
    backend: Box<dyn Backend>,
    pub heads: BTreeMap<RootId, Head>,
    pub tips: HashMap<String, Id>,
    pub stashes: Vec<Id>,
    /// Every commit that a reference has been seen to point at.
    pub visited: HashSet<Id>,
    /// The git folders in which a stash has been begun since the last one was placed.
    stashing: BTreeSet<PathBuf>,
    dirty: Option<Dirt>,
}

#[derive(Default)]
struct Dirt {
    /// Folders may have appeared, so everything is watched and read again.
    everything: bool,
    refs: BTreeSet<String>,
    fetched: bool,
}

impl Refs {
    pub fn open(common_dir: &Path, hash: gix::hash::Kind, trouble: Trouble) -> Result<Self> {
        let backend: Box<dyn Backend> = if common_dir.join("reftable").is_dir() {
            Box::new(Reftable::open(common_dir, trouble)?)
        } else {
            Box::new(LooseRefs::new(common_dir, hash, trouble))
        };
        let (heads, tips, stashes, visited, stashing, dirty) = Default::default();
        let mut refs =
            Self { common_dir: common_dir.to_owned(), backend, heads, tips, stashes, visited, stashing, dirty };
        refs.distrust();
        Ok(refs)
    }

    pub fn is_dirty(&self) -> bool {
        self.dirty.is_some()
    }

    pub fn points_at(&self, commit: Id) -> bool {
        self.tips.values().any(|tip| *tip == commit) || self.heads.values().any(|head| head.commit == Some(commit))
    }

    pub fn distrust(&mut self) {
        self.dirty.get_or_insert_default().everything = true;
    }

    /// Notes an event at `path` in the common folder. Returns whether a worktree may have come or gone.
    pub fn mark(&mut self, path: &str, touch: Touch) -> bool {
        let parts: Vec<_> = path.split('/').collect();
        let (inside, in_worktree) = match parts[..] {
            ["worktrees", _, ref inside @ ..] => (inside, true),
            ref inside => (inside, false),
        };
        match inside {
            [name] if name.starts_with("index.stash.") => {
                self.stashing.extend(names::on_disk(&self.common_dir, path).parent().map(Path::to_owned));
            }
            [.., name] if name.ends_with(".lock") => {}
            [] | ["" | "worktrees"] | ["gitdir" | "commondir" | "locked"] => {
                self.distrust();
                return true;
            }
            ["HEAD"] | ["logs", "HEAD"] => _ = self.dirty.get_or_insert_default(),
            ["FETCH_HEAD"] => self.dirty.get_or_insert_default().fetched = true,
            ["packed-refs" | "logs" | "refs"] | ["reftable", ..] => self.distrust(),
            ["logs", "refs", ..] | ["refs", ..] if !in_worktree => {
                if touch == Touch::Replaced && self.common_dir.join(path).is_dir() {
                    self.distrust();
                }
                let name = path.strip_prefix("logs/").unwrap_or(path);
                self.dirty.get_or_insert_default().refs.insert(name.to_owned());
            }
            _ => {}
        }
        false
    }

    /// Tips are read before logs and local references before remote ones. Git writes in the opposite
    /// order, so whatever is seen has its explanation in the same result.
    pub fn read_moves(&mut self, events: Option<&Events>) -> Vec<RefMove> {
        let Some(dirt) = self.dirty.take() else { return Vec::new() };
        if let Some(events) = events.filter(|_| dirt.everything) {
            self.watch(events);
        }
        let mut git_dirs = linked_git_dirs(&self.common_dir);
        git_dirs.insert(0, self.common_dir.clone());
        let heads = git_dirs.iter().map(|git_dir| (RootId::of(git_dir), self.backend.head(git_dir))).collect();
        let former_heads = std::mem::replace(&mut self.heads, heads);
        let tips = self.backend.tips((!dirt.everything).then_some(&dirt.refs));
        if dirt.everything {
            self.tips.retain(|name, _| tips.contains_key(name));
        }
        let (local, others): (Vec<_>, Vec<_>) = tips.into_iter().partition(|(name, _)| kind_of(name) == RefKind::Local);

        let mut moves = Vec::new();
        let (stashed, mut worktrees) = (self.read_refs(local, &mut moves), Vec::new());
        for git_dir in &git_dirs {
            let root = RootId::of(git_dir);
            let (head, log) = (self.heads[&root].clone(), self.backend.head_log(git_dir));
            moves.extend(log.iter().map(|entry| logged(RefKind::Local, Some(root.clone()), entry)));
            let (old, new) = (former_heads.get(&root).and_then(|head| head.commit), head.commit);
            moves.extend(new.filter(|_| new != old).map(|new| unlogged(RefKind::Local, Some(root), new)));
            worktrees.push(Worktree { git_dir, head, log, was_stashing: self.stashing.contains(git_dir) });
        }
        for (index, entry) in stashed {
            moves[index].place = stash::place(&entry, &worktrees, &self.common_dir);
            self.stashing.clear();
        }
        if dirt.everything || dirt.refs.contains(STASH) {
            self.stashes = self.tips.get(STASH).map(|_| self.backend.stashes()).unwrap_or_default();
        }
        self.read_refs(others, &mut moves);
        for git_dir in git_dirs.iter().filter(|_| dirt.fetched || dirt.everything) {
            let fetched = fs::read(git_dir.join("FETCH_HEAD")).unwrap_or_default();
            // A line is `ID<tab>[not-for-merge]<tab>[branch 'NAME' of ]SOURCE`.
            let steps = fetched.lines().filter_map(|line| {
                let (id, described) = (Id::parse(line.split_once_str("\t")?.0)?, line.rsplit_once_str("\t")?.1);
                let source = described.split_once_str("' of ").map_or(described, |(_, source)| source);
                let step = unlogged(RefKind::Other, Some(RootId::of(git_dir)), id);
                Some(RefMove { source: Some(source.to_str_lossy().into_owned()), ..step })
            });
            moves.extend(steps.filter(|step| !self.visited.contains(&step.new)));
        }
        self.visited.extend(moves.iter().flat_map(|step| step.old.into_iter().chain([step.new])));
        moves
    }

    /// Returns the stashes among the moves that it adds, whose place is still to be found.
    fn read_refs(&mut self, tips: Vec<(String, Option<Id>)>, moves: &mut Vec<RefMove>) -> Vec<(usize, LogEntry)> {
        let has_log = |name: &str| matches!(kind_of(name), RefKind::Local | RefKind::Remote);
        let names: Vec<_> = tips.iter().map(|(name, _)| name.as_str()).filter(|name| has_log(name)).collect();
        let (mut logs, mut stashed) = (self.backend.logs(&names).into_iter(), Vec::new());
        for (name, tip) in tips {
            let (kind, log) = (kind_of(&name), has_log(&name).then(|| logs.next()).flatten().unwrap_or_default());
            let is_logged = log.iter().any(|entry| Some(entry.new) == tip);
            for entry in log {
                if name == STASH {
                    moves.push(RefMove { action: Action::Stashed, old: None, ..logged(kind, None, &entry) });
                    stashed.push((moves.len() - 1, entry));
                } else {
                    moves.push(logged(kind, None, &entry));
                }
            }
            let Some(tip) = tip else {
                self.tips.remove(&name);
                continue;
            };
            if self.tips.get(&name) != Some(&tip) && !is_logged {
                moves.push(unlogged(kind, self.worktree_on(&name), tip));
            }
            self.tips.insert(name, tip);
        }
        stashed
    }

    fn worktree_on(&self, branch: &str) -> Option<RootId> {
        self.heads.iter().find(|(_, head)| head.branch.as_deref() == Some(branch)).map(|(root, _)| root.clone())
    }

    fn watch(&self, events: &Events) {
        let mut level = vec![self.common_dir.clone()];
        while !level.is_empty() {
            events.watch(level.iter().cloned());
            level = level.iter().flat_map(|folder| subfolders(folder)).filter(|it| self.holds_refs(it)).collect();
        }
    }

    fn holds_refs(&self, folder: &Path) -> bool {
        let inside = names::of(folder.strip_prefix(&self.common_dir).unwrap_or(folder));
        matches!(
            inside.split('/').collect::<Vec<_>>()[..],
            ["worktrees" | "logs" | "reftable"]
                | ["logs", "refs"]
                | ["worktrees", _]
                | ["worktrees", _, "logs" | "reftable"]
                | ["refs", ..]
                | ["logs", "refs", "heads" | "remotes", ..]
        )
    }
}
