//! The branch that tasks land on, one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use donegate_rules::error::{Context, Error, Kind, Result};
use donegate_rules::plan::journal::Landing;
use donegate_rules::plan::report::State;
use donegate_watchers::Id;
use parking_lot::Mutex;

use super::Repository;
use crate::system::git::split;
use crate::system::job::Cancel;

/// Names a task's key in its commit, which a rebase of the branch keeps.
const TRAILER: &str = "Donegate-Task";

pub struct Branch<'a> {
    repository: &'a Repository,
    pub name: String,
    /// A file, since plans whose names have the same stem share a branch.
    lock: PathBuf,
    /// Where this runner last put it.
    last_set: Mutex<String>,
}

/// The sole right to move the branch.
pub struct Turn(File);

impl<'a> Branch<'a> {
    pub fn new(repository: &'a Repository, name: String, lock: PathBuf) -> Result<Self> {
        let refusal =
            || Error::bad_input(format!("`{name}` cannot name a branch")).hint("choose another with --branch");
        repository.git().args(["check-ref-format", "--branch", &name]).bytes().map_err(|_| refusal())?;
        Ok(Self { repository, name, lock, last_set: Mutex::default() })
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    pub fn tip(&self) -> Result<String> {
        self.repository.resolve(&self.reference()).ok_or_else(|| Error::failed(format!("{} was deleted", self.name)))
    }

    pub fn take_turn(&self, cancel: &Cancel) -> Result<Turn> {
        let file = File::create(&self.lock).context(self.lock.display())?;
        while !cancel.is_cancelled() {
            match file.try_lock() {
                Ok(()) => return Ok(Turn(file)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error).context(self.lock.display()),
            }
        }
        Err(Error::failed("the wait for the branch was cancelled"))
    }

    /// Starts the branch at the user's HEAD, or moves it up to there if they have merged all of it. Returns
    /// the keys of those earlier landings whose work it has.
    pub fn open(&self, landings: &BTreeMap<String, Landing>, cancel: &Cancel) -> Result<BTreeSet<String>> {
        let no_commit = || Error::bad_input("the repository has no commit to start from").hint("make a first commit");
        let head = self.repository.resolve("HEAD").ok_or_else(no_commit)?;
        let turn = self.take_turn(cancel)?;
        let tip = self.tip().ok().filter(|tip| !self.repository.is_ancestor(tip, &head)).unwrap_or(head);
        self.set(&tip, &turn).map_err(|error| Error { kind: Kind::BadInput, ..error })?;
        self.confirm(&tip, landings)
    }

    /// Lands a child of the tip. It is on disk when this returns.
    pub fn land(&self, commit: &str, turn: &Turn) -> Result<()> {
        // Git leaves loose objects unsynced, and an agent's own git calls may have written some of these.
        let new = ["rev-list", "--objects", "--no-object-names", &format!("{commit}^!")];
        for object in self.repository.git().args(new).text()?.lines() {
            self.sync(&format!("objects/{}/{}", &object[..2], &object[2..]))?;
        }
        self.set(commit, turn)?;
        self.sync(self.reference().rsplit_once('/').map_or("refs", |(folder, _)| folder))
    }

    /// Undoes an agent's move of the branch, past the gates, to a commit in the history of its own `head`.
    /// `base` is where its task began. What a runner, or the user, has added since stays.
    pub fn take_back(&self, head: &str, base: &str) -> Result<()> {
        let is_moved = |last_set: &str| self.tip().ok().filter(|tip| tip != last_set);
        if is_moved(&self.last_set.lock().clone()).is_none() {
            return Ok(());
        }
        let turn = self.take_turn(&Cancel::default())?;
        let last_set = self.last_set.lock().clone();
        let rightful = if self.repository.is_ancestor(&last_set, base) { base } else { &last_set };
        let Some(tip) = is_moved(rightful).filter(|tip| self.repository.is_ancestor(tip, head)) else { return Ok(()) };
        let message = self.repository.git().args(["log", "-1", "--format=%B", &tip, "--"]).text()?;
        let is_a_landing = message.contains(TRAILER) && self.repository.is_ancestor(rightful, &tip);
        if is_a_landing { Ok(()) } else { self.set(rightful, &turn) }
    }

    /// Puts the work of a task that is given up on a new branch beside this one, and names that.
    pub fn keep(&self, commit: &str, state: State, id: &str) -> Result<String> {
        let first = format!("{}.{state}/{id}", self.name);
        let mut names = std::iter::once(first.clone()).chain((2..).map(|count| format!("{first}-{count}")));
        let name =
            names.find(|name| self.repository.resolve(&format!("refs/heads/{name}")).is_none()).unwrap_or_default();
        self.repository.git().args(["update-ref", &format!("refs/heads/{name}"), commit, ""]).bytes()?;
        Ok(name)
    }

    /// The commits that [`Self::keep`] has kept.
    pub fn kept_work(&self) -> Result<Vec<Id>> {
        let folders = [State::Quarantined, State::Interrupted].map(|state| format!("{}.{state}", self.reference()));
        let tips = self.repository.git().args(["for-each-ref", "--format=%(objectname)"]).args(folders).text()?;
        Ok(tips.lines().filter_map(|tip| Id::parse(tip.as_bytes())).collect())
    }

    /// `git branch` refuses while any worktree has the branch checked out, or is rebasing it.
    fn set(&self, commit: &str, turn: &Turn) -> Result<()> {
        let _stable = self.repository.worktree_list.lock();
        let git = self.repository.git().args(["-c", "core.fsync=reference", "branch", "--force", &self.name, commit]);
        // Git shares the turn, so that if we are killed now, the next runner waits to see what it did.
        git.holding(turn.0.try_clone().context(self.lock.display())?).bytes().map_err(|error| {
            let hint = match self.tip() {
                Ok(_) => "if it is checked out, leave it with `git switch --detach` in that folder",
                Err(_) => "choose another name with --branch",
            };
            Error::failed(format!("cannot move {}: {}", self.name, error.cause)).hint(hint)
        })?;
        *self.last_set.lock() = commit.to_owned();
        Ok(())
    }

    /// What is missing here is packed, or in another ref format, and git syncs those itself.
    fn sync(&self, path: &str) -> Result<()> {
        let file = File::open(self.repository.common_dir.join(path));
        file.map_or(Ok(()), |file| file.sync_all()).context(format_args!("cannot sync {path}"))
    }

    /// The keys of the landings whose work the branch has: as they were made, rebased, or squashed.
    fn confirm(&self, tip: &str, landings: &BTreeMap<String, Landing>) -> Result<BTreeSet<String>> {
        if landings.is_empty() {
            return Ok(BTreeSet::new());
        }
        let messages = self.repository.git().args(["log", "--format=%B", "--grep", TRAILER, tip, "--"]).text()?;
        let named: BTreeSet<_> = messages.lines().map(str::trim).collect();
        let (mut confirmed, unnamed): (Vec<_>, Vec<_>) =
            landings.iter().partition(|(key, _)| named.contains(&*trailer(key)));
        // After a squash, only the last of a chain is sure to merge into the tip without a trace.
        let absorbed: Vec<_> = unnamed.iter().filter(|(_, landing)| self.absorbs(tip, &landing.commit)).collect();
        let is_absorbed =
            |commit| absorbed.iter().rev().any(|(_, last)| self.repository.is_ancestor(commit, &last.commit));
        confirmed.extend(unnamed.iter().filter(|(_, landing)| is_absorbed(&landing.commit)));
        Ok(confirmed.into_iter().map(|(key, _)| key.clone()).collect())
    }

    fn absorbs(&self, tip: &str, commit: &str) -> bool {
        let tree =
            |args: [&str; 4]| self.repository.git().args(args).bytes().ok().and_then(|ids| split(&ids, b'\n').next());
        let merged = tree(["merge-tree", "--write-tree", tip, commit]);
        merged.is_some() && merged == tree(["log", "-1", "--format=%T", tip])
    }

    /// A commit message that says which task it lands.
    pub fn sign(message: &str, key: &str) -> String {
        let lines: Vec<_> = message.lines().filter(|line| !line.contains(TRAILER)).collect();
        format!("{}\n\n{}\n", lines.join("\n").trim(), trailer(key))
    }
}

fn trailer(key: &str) -> String {
    format!("{TRAILER}: {key}")
}
