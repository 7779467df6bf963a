//! A task's own worktree. It serves one task after another, since a reset is far cheaper than a checkout.
//!
//! Whose a file is follows from when it appeared. What is there before an agent's turn was `brought`; what is new after
//! it is the agent's; what gates and hooks leave is swept away before the next turn.

mod brought;
mod staging;
mod submodules;
mod unsaved;
mod untracked;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use donegate_rules::error::{Context, Error, Result};

use self::brought::Brought;
pub use self::staging::{Staged, is_secret};
pub use self::unsaved::Unsaved;
pub use self::untracked::{is_cache, is_junk};
use super::{Repository, Snapshot, commit_in, quiet_git};
use crate::system::dependencies::{OUTSIDE, place};
use crate::system::files::decode;
use crate::system::git::Git;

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
const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/// Tells whether a file was touched since; `None` for one that is missing.
type Stamp = Option<(i64, i64, u64, u64)>;

pub struct Worktree<'a> {
    repository: &'a Repository,
    pub path: PathBuf,
    git_dir: PathBuf,
    pub brought: Brought,
    conflicts: HashMap<PathBuf, Stamp>,
    /// Those of an earlier turn, which were put back for this one.
    withheld_secrets: Vec<PathBuf>,
    /// Of the index, before the last turn of an agent.
    index: Stamp,
    /// The commit that it was swept at, unless a command has run in it since.
    pub swept_at: Option<String>,
}

impl<'a> Worktree<'a> {
    /// Nothing is made until its first [`Self::reset`].
    pub fn new(repository: &'a Repository, path: PathBuf) -> Self {
        let (brought, conflicts, withheld_secrets) = Default::default();
        Self {
            repository,
            git_dir: path.join(".git"),
            path,
            brought,
            conflicts,
            withheld_secrets,
            index: None,
            swept_at: None,
        }
    }

    /// Where commands run.
    pub fn work_dir(&self) -> PathBuf {
        self.path.join(&self.repository.subfolder).components().collect()
    }

    /// The name of its `HEAD` in other worktrees.
    pub fn head_name(&self) -> String {
        format!("worktrees/{}/HEAD", self.git_dir.file_name().unwrap_or_default().display())
    }

    fn remove(&self) {
        remove_path(&self.path);
        remove_path(&place(&self.path, OUTSIDE.as_ref()));
        let _stable = self.repository.worktree_list.lock();
        let _ = self.repository.git.args(["worktree", "remove", "--force", "--force"]).args([&self.path]).bytes();
    }

    /// Makes it as good as new, at `commit`. Only build caches and the dependency folders that it has a copy of stay.
    pub fn reset(&mut self, commit: &str) -> Result<()> {
        if self.has_unsaved_work() {
            return Err(Error::failed(format!("{} has work that could not be saved", self.path.display())));
        }
        if !self.path.join(".git").is_file() || !self.git_dir.is_dir() {
            self.create(commit)?;
        }
        self.abandon_unfinished();
        self.conflicts.clear();
        let is_as_new = !self.brought.forget_setup() && self.swept_at.take().is_some_and(|swept| swept == commit);
        self.empty_submodules()?;
        if !is_as_new {
            self.remove_untracked()?;
            if !self.is_at(commit) {
                self.git().args(["checkout", "--quiet", "--force", "--detach", commit]).bytes()?;
            }
        }
        self.make_work_dir()
    }

    /// The caller's folder may have no tracked file.
    fn make_work_dir(&self) -> Result<()> {
        fs::create_dir_all(self.work_dir()).context(self.work_dir().display())
    }

    /// With no files, so that the slow part is not done under the lock.
    fn create(&mut self, commit: &str) -> Result<()> {
        self.remove();
        (self.brought, self.swept_at) = Default::default();
        let stable = self.repository.worktree_list.lock();
        let add = ["-c", "core.logAllRefUpdates=true", "worktree", "add", "--force", "--detach", "--no-checkout"];
        self.repository.git.args(add).args([self.path.as_os_str(), commit.as_ref()]).bytes()?;
        drop(stable);
        self.find_git_dir()?;
        // git-crypt looks for its keys in each worktree's own git folder.
        let keys = self.repository.git_dir.join("git-crypt");
        if keys.is_dir() {
            std::os::unix::fs::symlink(&keys, self.git_dir.join("git-crypt")).context(keys.display())?;
        }
        Ok(())
    }

    fn find_git_dir(&mut self) -> Result<()> {
        let answer = quiet_git(&self.path).args(["rev-parse", "--absolute-git-dir"]).bytes()?;
        self.git_dir = OsStr::from_bytes(answer.strip_suffix(b"\n").unwrap_or(&answer)).into();
        Ok(())
    }

    pub fn head(&self) -> Result<String> {
        commit_in(&self.git_dir.join("HEAD")).map_or_else(|| self.git().args(["rev-parse", "HEAD"]).text(), Ok)
    }

    fn is_detached_at(&self, commit: &str) -> bool {
        commit_in(&self.git_dir.join("HEAD")).is_some_and(|head| head == commit)
    }

    /// Whether HEAD is detached at `commit`, and the index and the tracked files are that commit's.
    fn is_at(&self, commit: &str) -> bool {
        self.is_detached_at(commit) && self.git().args(["diff-index", "--quiet", commit, "--"]).bytes().is_ok()
    }

    /// The messages of the commits since `base`.
    pub fn messages_since(&self, base: &str) -> String {
        let log =
            ["log", "--reverse", "--first-parent", "--no-merges", "-20", "--format=%B", &format!("{base}..HEAD"), "--"];
        self.git().args(log).text().unwrap_or_default()
    }

    /// Turns whatever was committed since `base` back into staged changes.
    pub fn uncommit(&self, base: &str) -> Result<()> {
        if self.is_detached_at(base) {
            return Ok(());
        }
        self.move_head(base, &format!("reset: moving to {base}"))
    }

    fn move_head(&self, commit: &str, why: &str) -> Result<()> {
        self.git().args(["update-ref", "--no-deref", "-m", why, "HEAD", commit]).bytes().map(drop)
    }

    /// The command that commits the index, unsigned, with the user's hooks and a message on standard input.
    pub fn commit_command(&self) -> Command {
        let mut hooks = OsString::from("core.hooksPath=");
        hooks.push(&self.repository.hooks);
        let git = self.git().args([OsStr::new("-c"), &hooks]);
        git.args(["commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--cleanup=whitespace", "--file=-"])
            .into_command()
    }

    /// The command that makes the last commit that of the index, with no hooks, and signed if the user's commits are.
    pub fn amend_command(&self) -> Command {
        self.git()
            .args(["commit", "--quiet", "--amend", "--allow-empty", "--no-edit", "--cleanup=whitespace"])
            .into_command()
    }

    pub fn has_hooks(&self) -> bool {
        self.repository.configures_hooks || COMMIT_HOOKS.iter().any(|hook| self.repository.hooks.join(hook).exists())
    }

    /// A commit of `tree` that no hook or signer can refuse. HEAD stays at `base`, but its log says that the commit was
    /// made here, and so the server takes it for the task's own.
    pub fn snapshot(&self, tree: &str, base: &str, message: String) -> Result<Snapshot> {
        let commit_tree = ["commit-tree", "--no-gpg-sign", "-p", base, tree];
        let commit = self.git().args(commit_tree).fed([&message]).text()?;
        self.move_head(&commit, "commit: work that has not landed")?;
        self.uncommit(base).map(|()| Snapshot { commit, message })
    }

    /// Commits the index where no hook is to run. Unlike `git commit`, it does not read the whole worktree again.
    pub fn commit_plainly(&self, base: &str, message: &str) -> Result<()> {
        let commit_tree = ["commit-tree", "--no-gpg-sign", "-p", base, &self.write_tree()?];
        let commit = self.git().args(commit_tree).fed([message.trim_end()]).text()?;
        self.move_head(&commit, &format!("commit: {}", message.lines().next().unwrap_or_default()))
    }

    /// Drops all changes of tracked files, and moves to `commit`.
    pub fn move_to(&mut self, commit: &str) -> Result<()> {
        self.brought.forget_edits();
        self.swept_at = None;
        self.git().args(["checkout", "--quiet", "--force", "--detach", commit]).bytes().map(drop)
    }

    /// Stages the change that `commit` makes, with markers where it conflicts.
    pub fn apply(&mut self, commit: &str) -> Result<()> {
        self.swept_at = None;
        self.make_way_for(&self.repository.changed(&format!("{commit}^"), commit)?)?;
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

    /// A file's text in a commit or a tree.
    pub fn text_in(&self, tree: &str, path: &Path) -> Option<String> {
        let mut name = OsString::from(format!("{tree}:"));
        name.push(path);
        self.git().args(["cat-file", "blob"]).args([name]).bytes().ok().map(|bytes| decode(&bytes))
    }

    /// Rewrites a tracked text file and stages it, if `edit` gives a new text. Returns whether it did.
    pub fn edit(&self, path: &Path, edit: impl FnOnce(&str) -> Option<String>) -> Result<bool> {
        let file = self.path.join(path);
        let is_its_own = !file.is_symlink() && !self.brought.has(path);
        let Some(new) = fs::read(&file).ok().filter(|_| is_its_own).and_then(|old| in_its_encoding(&old, edit)) else {
            return Ok(false);
        };
        fs::write(&file, new).context(file.display())?;
        self.git().args(["update-index", "-z", "--stdin"]).for_paths([&path.to_owned()]).map(|()| true)
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.git().args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).args([path]).bytes().is_ok()
    }

    /// Makes some files, and their entries in the index, those of `commit`.
    pub fn restore(&self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        let checkout =
            ["--literal-pathspecs", "checkout", "--quiet", commit, "--pathspec-file-nul", "--pathspec-from-file=-"];
        self.git().args(checkout).for_paths(paths)
    }

    fn has_markers(&self, path: &Path) -> bool {
        let content = fs::read(self.path.join(path)).unwrap_or_default();
        content.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    }

    fn stamp(&self, path: &Path) -> Stamp {
        let metadata = self.path.join(path).symlink_metadata().ok()?;
        Some((metadata.mtime(), metadata.mtime_nsec(), metadata.len(), metadata.ino()))
    }

    fn abandon_unfinished(&self) {
        UNFINISHED.iter().for_each(|name| remove_path(&self.git_dir.join(name)));
    }

    /// Names the git folder outright: a search from a damaged worktree could reach another repository.
    fn git(&self) -> Git {
        let place = [OsStr::new("--git-dir"), self.git_dir.as_ref(), "--work-tree".as_ref(), self.path.as_ref()];
        self.repository.git.clone().options([OsStr::new("-C"), self.path.as_ref()]).options(place)
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        if !self.has_unsaved_work() {
            self.remove();
        }
    }
}

/// A file, a link, or a folder with all that is in it.
fn remove_path(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Edits a text, and keeps it UTF-16, or keeps its bytes that are no UTF-8, as in Latin-1.
fn in_its_encoding(old: &[u8], edit: impl FnOnce(&str) -> Option<String>) -> Option<Vec<u8>> {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(old).filter(|(it, _)| *it != encoding_rs::UTF_8) {
        let text = encoding.decode_without_bom_handling_and_without_replacement(old)?;
        let bytes = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(edit(&text)?.encode_utf16().flat_map(bytes).collect());
    }
    let new = edit(&String::from_utf8_lossy(old))?;
    let mut unread = old.utf8_chunks().flat_map(|chunk| {
        let written = chunk.valid().matches(char::REPLACEMENT_CHARACTER).map(str::as_bytes);
        written.chain([chunk.invalid()]).filter(|bytes| !bytes.is_empty())
    });
    let parts = new.split(char::REPLACEMENT_CHARACTER);
    Some(parts.flat_map(|part| [part.as_bytes(), unread.next().unwrap_or_default()]).flatten().copied().collect())
}
