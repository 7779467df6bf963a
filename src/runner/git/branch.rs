//! The branch that tasks land on, one at a time.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use donegate_rules::error::{Context, Error, Kind, Result};
use donegate_rules::plan::journal::Landing;
use parking_lot::Mutex;

use super::Repository;
use crate::system::job::Cancel;
use crate::system::landings::{self, TRAILER};

/// What the branch's log says of the runner's own moves.
const OWN_MOVE: &str = "donegate: plan run";

pub struct Branch<'a> {
    pub(super) repository: &'a Repository,
    pub name: String,
    /// A file, so that a git command that outlives a killed runner keeps the next one waiting.
    lock: PathBuf,
    /// The last tip of which the journal is true.
    known: Mutex<String>,
    /// The `HEAD`s of the plan's worktrees, whose logs say which commits agents made.
    agents: Mutex<BTreeSet<String>>,
}

/// The sole right to move the branch.
pub struct Turn(File);

impl<'a> Branch<'a> {
    pub fn new(repository: &'a Repository, name: String, lock: PathBuf) -> Result<Self> {
        let refusal = |cause: String| Error::bad_input(cause).hint("choose another name with --branch");
        let checked = repository.git.args(["check-ref-format", "--branch", &name]).text();
        if !checked.is_ok_and(|checked| checked == name) {
            return Err(refusal(format!("`{name}` cannot name a branch")));
        }
        Ok(Self { repository, name, lock, known: Mutex::default(), agents: Mutex::default() })
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    pub fn exists(&self) -> bool {
        self.repository.tip_of(&self.name).is_some()
    }

    fn actual_tip(&self) -> Result<String> {
        self.repository.tip_of(&self.name).ok_or_else(|| Error::failed(format!("{} was deleted", self.name)))
    }

    /// Where the branch is, or would be had no agent moved it past the gates.
    pub fn tip(&self) -> Result<String> {
        let known = self.known.lock().clone();
        self.tip_since(&known)
    }

    /// The same, where no agent had moved it when it was at `base`.
    pub fn tip_since(&self, base: &str) -> Result<String> {
        self.rightful(self.actual_tip()?, base)
    }

    /// Only a commit that was made in one of the plan's worktrees is taken for an agent's. All others are the user's.
    fn rightful(&self, tip: String, known: &str) -> Result<String> {
        if tip == known {
            return Ok(tip);
        }
        let git = &self.repository.git;
        let log_of =
            |name: &str| git.args(["log", "--walk-reflogs", "--format=%H %gs", name, "--"]).text().unwrap_or_default();
        let logs: Vec<_> = self.agents.lock().iter().map(|head| log_of(head)).collect();
        let entries = logs.iter().flat_map(|log| log.lines()).filter_map(|entry| entry.split_once(' '));
        let made: HashSet<_> = entries.filter(|(_, what)| makes_a_commit(what)).map(|(commit, _)| commit).collect();
        let new = git.args(["rev-list", &tip, &format!("^{known}")]).text()?;
        let is_agents = |commit: &str| made.contains(commit) && new.contains(commit) && !self.is_a_landing(commit);
        if !is_agents(&tip) {
            return Ok(tip);
        }
        let history = log_of(&self.reference());
        let mut earlier = history.lines().filter_map(|entry| entry.split(' ').next());
        Ok(earlier.find(|commit| !is_agents(commit)).unwrap_or(known).to_owned())
    }

    /// Whether the runner put the branch there.
    fn is_a_landing(&self, commit: &str) -> bool {
        let log =
            self.repository.git.args(["log", "--walk-reflogs", "--format=%H %gs", &self.reference(), "--"]).text();
        log.is_ok_and(|log| log.lines().any(|entry| entry == format!("{commit} {OWN_MOVE}")))
    }

    pub fn follow_agent_at(&self, head: String) {
        self.agents.lock().insert(head);
    }

    /// Undoes an agent's move of the branch. `base` is where its task began.
    pub fn take_back(&self, base: &str, turn: Option<&Turn>) -> Result<()> {
        let Some(tip) = self.actual_tip().ok().filter(|tip| tip != base) else { return Ok(()) };
        let rightful = self.rightful(tip.clone(), base)?;
        match turn {
            _ if rightful == tip => Ok(()),
            Some(turn) => self.set(&rightful, &tip, turn),
            None => self.set(&rightful, &tip, &self.take_turn(&Cancel::default())?),
        }
    }

    pub fn take_turn(&self, cancel: &Cancel) -> Result<Turn> {
        let file = File::create(&self.lock).context(self.lock.display())?;
        loop {
            cancel.heed()?;
            match file.try_lock() {
                Ok(()) => return Ok(Turn(file)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error).context(self.lock.display()),
            }
        }
    }

    /// Finds the commit to go on from: the tip, or the user's HEAD if there is no branch yet. A branch that
    /// `follows_head` is moved up to there once the user has merged all of it.
    pub fn open(&self, follows_head: bool, cancel: &Cancel) -> Result<String> {
        let no_commit = || Error::bad_input("the repository has no commit to start from").hint("make a first commit");
        let head = self.repository.resolve("HEAD").ok_or_else(no_commit)?;
        let turn = self.take_turn(cancel)?;
        let start = match self.actual_tip() {
            Ok(tip) => {
                let start = if follows_head && self.repository.is_ancestor(&tip, &head) { head } else { tip.clone() };
                self.set(&start, &tip, &turn).map_err(|error| Error { kind: Kind::BadInput, ..error })?;
                start
            }
            Err(_) => head,
        };
        self.known.lock().clone_from(&start);
        Ok(start)
    }

    /// Makes the branch where [`Self::open`] said, unless it is there.
    pub fn create(&self, cancel: &Cancel) -> Result<()> {
        if self.exists() {
            return Ok(());
        }
        let start = self.known.lock().clone();
        let made = self.set(&start, "", &self.take_turn(cancel)?);
        made.map_err(|error| Error::bad_input(error.cause).hint("choose another name with --branch"))
    }

    /// The keys of the landings whose work `tip` has.
    pub fn confirm(&self, tip: &str, landings: &BTreeMap<String, Landing>) -> Result<BTreeSet<String>> {
        landings::confirm(&self.repository.git, tip, landings)
    }

    pub fn was_moved_by_others(&self) -> bool {
        self.tip().map_or(true, |tip| tip != *self.known.lock())
    }

    /// Takes the branch as others have left it, and returns its tip. What they took off it stays on a reference.
    pub fn accept_move(&self, _: &Turn) -> Result<String> {
        let (tip, known) = (self.tip(), self.known.lock().clone());
        if !tip.as_ref().is_ok_and(|tip| self.repository.is_ancestor(&known, tip)) {
            self.archive(&known)?;
        }
        tip.inspect(|tip| self.known.lock().clone_from(tip))
    }

    /// Lands a child of the known tip, `parent`. It is on disk when this returns.
    pub fn land(&self, commit: &str, parent: &str, turn: &Turn) -> Result<()> {
        self.sync_objects(commit)?;
        self.set(commit, parent, turn)?;
        commit.clone_into(&mut self.known.lock());
        self.sync(self.reference().rsplit_once('/').map_or("refs", |(folder, _)| folder))
    }

    /// Moves the branch if it is still at `from`, which is empty for a branch that is not there.
    fn set(&self, commit: &str, from: &str, turn: &Turn) -> Result<()> {
        if self.repository.is_in_use(&self.reference())? {
            return Err(Error::failed(format!("cannot move {}: it is checked out", self.name))
                .hint("leave it with `git switch --detach` in that folder"));
        }
        let update = ["-c", "core.fsync=reference", "update-ref", "--create-reflog", "-m", OWN_MOVE];
        let git = self.repository.git.args(update).args([&self.reference(), commit, from]);
        // Git shares the turn, so that if we are killed now, the next runner waits to see what it did.
        let moved = git.holding(turn.0.try_clone().context(self.lock.display())?).bytes();
        moved.map(drop).context(format_args!("cannot move {}", self.name))
    }

    /// Git leaves loose objects unsynced, and an agent's own git calls may have written some of those that `commit` adds.
    pub(super) fn sync_objects(&self, commit: &str) -> Result<()> {
        // Unlike `rev-list --objects`, this reads only the trees that have changed.
        let list = ["diff-tree", "-r", "-t", "--raw", "--always", "--no-renames", "--no-abbrev", "--format=%T", commit];
        let list = self.repository.git.args(list).text()?;
        let changed = list.lines().filter_map(|line| line.strip_prefix(':')?.split(' ').nth(3));
        let mut objects = changed.chain(list.lines().next()).chain([commit]);
        objects.try_for_each(|object| self.sync(&format!("objects/{}/{}", &object[..2], &object[2..])))
    }

    /// What is missing here is packed, or in another ref format, and git syncs those itself.
    fn sync(&self, path: &str) -> Result<()> {
        let file = File::open(self.repository.common_dir.join(path));
        file.map_or(Ok(()), |file| file.sync_all()).context(format_args!("cannot sync {path}"))
    }

    /// A commit message that says which tasks it lands.
    pub fn sign<'k>(message: &str, keys: impl Iterator<Item = &'k String>) -> String {
        let lines: Vec<_> = message.lines().filter(|line| !line.contains(TRAILER)).collect();
        let trailers: String = keys.map(|key| format!("{TRAILER}: {key}\n")).collect();
        format!("{}\n\n{trailers}", lines.join("\n").trim())
    }
}

/// Whether an entry of a `HEAD`'s log is for a commit that was made there, and not only visited.
fn makes_a_commit(entry: &str) -> bool {
    let action = entry.split_once(": ").map_or(entry, |(action, _)| action);
    let makes =
        ["commit", "merge", "pull", "cherry-pick", "revert", "rebase", "am"].iter().any(|it| action.starts_with(it));
    let only_moves = ["(start)", "(abort)", "(finish)"].iter().any(|end| action.ends_with(end))
        || entry.to_lowercase().ends_with(": fast-forward");
    makes && !only_moves
}
