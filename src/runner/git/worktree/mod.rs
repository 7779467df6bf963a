//! A task's own worktree. It serves one task after another, since a reset is far cheaper than a checkout.

mod staging;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use donegate_rules::error::Result;

pub use self::staging::Staged;
use super::{Repository, quiet_git};
use crate::system::git::{Git, split};

/// What a git command that an agent left unfinished keeps in the worktree's git folder.
const UNFINISHED: [&str; 10] = [
    "index.lock",
    "HEAD.lock",
    "MERGE_HEAD",
    "MERGE_MSG",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// Tells whether a file was touched since; `None` for one that is missing.
type Stamp = Option<(SystemTime, u64)>;

pub struct Worktree<'a> {
    repository: &'a Repository,
    pub path: PathBuf,
    git_dir: PathBuf,
    /// What the setup, a gate or a repair left. It is not the task's work, unless an agent touches it.
    litter: HashMap<PathBuf, Stamp>,
    conflicts: HashMap<PathBuf, Stamp>,
}

impl<'a> Worktree<'a> {
    /// Nothing is made until its first [`Self::reset`].
    pub fn new(repository: &'a Repository, path: PathBuf) -> Self {
        Self { repository, git_dir: path.join(".git"), path, litter: HashMap::new(), conflicts: HashMap::new() }
    }

    /// Also serves for one that a dead runner left.
    pub fn remove(repository: &Repository, path: &Path) {
        let _ = fs::remove_dir_all(path);
        let _stable = repository.worktree_list.lock();
        let _ = repository.git().args(["worktree", "remove", "--force", "--force"]).args([path]).bytes();
    }

    /// Makes it as good as new, at `commit`: ignored files go too.
    pub fn reset(&mut self, commit: &str) -> Result<()> {
        // An agent may have deleted it, or the file that ties it to the repository. No reset reaches submodules.
        if !self.path.join(".git").is_file() || !self.git_dir.is_dir() || self.path.join(".gitmodules").exists() {
            self.create(commit)?;
        }
        self.abandon_unfinished();
        self.litter.clear();
        self.conflicts.clear();
        // After a landing it is there already, and to see that takes a third of the time of a checkout.
        let is_detached_there = fs::read_to_string(self.git_dir.join("HEAD")).is_ok_and(|head| head.trim() == commit);
        if !is_detached_there || self.git().args(["diff-index", "--quiet", commit, "--"]).bytes().is_err() {
            self.git().args(["checkout", "--quiet", "--force", "--detach", commit]).bytes()?;
        }
        self.git().args(["clean", "--quiet", "-ffdx"]).bytes().map(drop)
    }

    /// With no files, so that the slow part is not done under the lock.
    fn create(&mut self, commit: &str) -> Result<()> {
        Self::remove(self.repository, &self.path);
        let _stable = self.repository.worktree_list.lock();
        let add = self.repository.git().args(["worktree", "add", "--force", "--detach", "--no-checkout"]);
        add.args([self.path.as_os_str(), commit.as_ref()]).bytes()?;
        let answer = quiet_git(&self.path).args(["rev-parse", "--absolute-git-dir"]).bytes()?;
        self.git_dir = split(&answer, b'\n').next().unwrap_or_default();
        Ok(())
    }

    pub fn head(&self) -> Result<String> {
        self.git().args(["rev-parse", "HEAD"]).text()
    }

    /// Turns whatever was committed since `base` back into changes, and returns those commits' messages.
    pub fn uncommit(&self, base: &str) -> Result<String> {
        self.abandon_unfinished();
        let range = format!("{base}..HEAD");
        let messages =
            self.git().args(["log", "--reverse", "--first-parent", "-20", "--format=%B", &range, "--"]).text();
        self.git().args(["update-ref", "--no-deref", "HEAD", base]).bytes()?;
        Ok(messages.unwrap_or_default())
    }

    /// The command that commits the index, with the user's hooks and a message on standard input.
    pub fn commit_command(&self) -> Command {
        let mut hooks = OsString::from("core.hooksPath=");
        hooks.push(&self.repository.hooks);
        let git = self.git().args([OsStr::new("-c"), &hooks]);
        git.args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"]).into_command()
    }

    pub fn has_hooks(&self) -> bool {
        ["pre-commit", "post-commit"].iter().any(|hook| self.repository.hooks.join(hook).exists())
    }

    /// The index, as a commit that no hook or signature can refuse.
    pub fn snapshot(&self, message: &str) -> Result<String> {
        let tree = self.git().args(["write-tree"]).text()?;
        self.git().args(["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, &tree]).text()
    }

    /// Makes the index and its files those of `commit`.
    pub fn restore(&self, commit: &str) -> Result<()> {
        self.git().args(["read-tree", "--reset", "-u", commit]).bytes().map(drop)
    }

    /// Moves to `onto`, and stages the changes of `commit` there, with markers where they conflict.
    pub fn transplant(&mut self, commit: &str, onto: &str) -> Result<()> {
        self.git().args(["checkout", "--quiet", "--force", "--detach", onto]).bytes()?;
        let picked = self.git().args(["-c", "rerere.enabled=false", "cherry-pick", "--no-commit", commit]).bytes();
        if let Err(error) = picked {
            let conflicts = self.git().args(["diff-files", "--name-only", "--diff-filter=U", "-z"]).paths()?;
            if conflicts.is_empty() {
                return Err(error);
            }
            self.git().args(["update-index", "--add", "--remove", "-z", "--stdin"]).for_paths(&conflicts)?;
            self.conflicts = conflicts.into_iter().map(|path| (path.clone(), self.stamp(&path))).collect();
        }
        self.abandon_unfinished();
        Ok(())
    }

    /// The conflicts that still have their markers or, having none, were not so much as touched.
    pub fn unresolved(&self) -> Vec<&Path> {
        let open = self.conflicts.iter().filter(|(path, stamp)| **stamp == self.stamp(path) || self.has_markers(path));
        let mut paths: Vec<_> = open.map(|(path, _)| path.as_path()).collect();
        paths.sort_unstable();
        paths
    }

    /// A file's text as of HEAD, and as it is now.
    pub fn versions(&self, path: &Path) -> (Option<String>, Option<String>) {
        let text = |revision: &str| {
            let mut name = OsString::from(revision);
            name.push(path);
            self.git()
                .args(["cat-file", "blob"])
                .args([name])
                .bytes()
                .ok()
                .map(|bytes| crate::system::files::decode(&bytes))
        };
        (text("HEAD:"), text(":0:"))
    }

    fn has_markers(&self, path: &Path) -> bool {
        let content = fs::read(self.path.join(path)).unwrap_or_default();
        content.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let metadata = self.path.join(path).symlink_metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    fn abandon_unfinished(&self) {
        for path in UNFINISHED.map(|name| self.git_dir.join(name)) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }

    /// Names the git folder outright: a search from a damaged worktree could reach another repository.
    fn git(&self) -> Git {
        quiet_git(&self.path).options([
            OsStr::new("--git-dir"),
            self.git_dir.as_ref(),
            "--work-tree".as_ref(),
            self.path.as_ref(),
        ])
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        Self::remove(self.repository, &self.path);
    }
}
