//! Tells a task's work from all else that is in its worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};

use super::Worktree;
use crate::runner::git::secrets::is_secret;

#[derive(Default)]
pub struct Staged {
    pub changed: Vec<PathBuf>,
    pub withheld: Vec<PathBuf>,
}

/// A line of `git status`.
struct Dirty {
    path: PathBuf,
    is_new: bool,
    is_unstaged: bool,
    is_gone: bool,
    is_unmerged: bool,
}

impl Worktree<'_> {
    /// Puts the task's work, and nothing else, in the index.
    pub fn stage(&mut self) -> Result<Staged> {
        self.unhide()?;
        let (mut add, mut drop, mut withheld) = (Vec::new(), Vec::new(), Vec::new());
        for Dirty { path, is_new, is_unstaged, is_gone, is_unmerged } in self.status()? {
            if is_unmerged && self.has_markers(&path) {
                self.conflicts.insert(path.clone(), self.stamp(&path));
            }
            let is_nested_repository = path.as_os_str().as_bytes().ends_with(b"/");
            if self.litter.get(&path) == Some(&self.stamp(&path)) {
                drop.extend(is_new.then_some(path));
            } else if is_new && (is_nested_repository || is_secret(&self.path.join(&path))) {
                withheld.push(path);
            } else if is_gone {
                drop.push(path);
            } else if is_unstaged {
                add.push(path);
            }
        }
        let update = |options: &[&str]| self.git().args(["update-index", "-z"]).args(options).args(["--stdin"]);
        update(&["--force-remove"]).for_paths(drop.iter().chain(&withheld))?;
        update(&["--add", "--remove", "--replace"]).for_paths(&add)?;
        let changed = self.changed()?;
        // Edits inside a submodule have no place in this repository's commit.
        withheld.extend(
            add.into_iter().filter(|path| self.path.join(path).join(".git").exists() && !changed.contains(path)),
        );
        Ok(Staged { changed, withheld })
    }

    /// Where the index differs from HEAD.
    pub fn changed(&self) -> Result<Vec<PathBuf>> {
        self.git().args(["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]).paths()
    }

    /// Notes what the setup made, or changed, as litter.
    pub fn note_setup(&mut self) -> Result<()> {
        self.unhide()?;
        self.litter = self.status()?.into_iter().map(|dirty| (dirty.path.clone(), self.stamp(&dirty.path))).collect();
        Ok(())
    }

    /// After a gate, a hook or a repair: undoes its edits of tracked files, so that the next gate sees the
    /// very work that would land, and notes its new files as litter.
    pub fn sweep(&mut self) -> Result<()> {
        let mut edited = Vec::new();
        for Dirty { path, is_unstaged, is_new, .. } in self.status()? {
            if is_unstaged && !is_new && !self.litter.contains_key(&path) {
                edited.push(path);
            } else if is_unstaged {
                self.litter.insert(path.clone(), self.stamp(&path));
            }
        }
        self.git().args(["checkout-index", "--force", "--index", "-z", "--stdin"]).for_paths(&edited)
    }

    /// Whether, as of the last sweep, something other than an agent had made or changed this file.
    pub fn is_litter(&self, path: &Path) -> bool {
        self.litter.contains_key(path)
    }

    /// Takes off the flags that hide a file's edits from git: the gates would see what the commit lacks.
    fn unhide(&self) -> Result<()> {
        let list = self.git().args(["ls-files", "-v", "-z"]).bytes()?;
        let flagged = |is_flag: fn(&u8) -> bool| {
            let entries = list.split(|byte| *byte == 0).filter(|entry| entry.first().is_some_and(is_flag));
            entries.map(|entry| PathBuf::from(OsStr::from_bytes(&entry[2..]))).collect::<Vec<_>>()
        };
        let unflag = |option| self.git().args(["update-index", "-z", option, "--stdin"]);
        unflag("--no-assume-unchanged").for_paths(&flagged(u8::is_ascii_lowercase))?;
        // What a sparse checkout has left out is not deleted.
        let skipped = flagged(|tag| tag.eq_ignore_ascii_case(&b'S'));
        unflag("--no-skip-worktree").for_paths(skipped.iter().filter(|path| self.stamp(path).is_some()))
    }

    fn status(&self) -> Result<Vec<Dirty>> {
        let options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
        let list = self.git().args(["status"]).args(options).bytes().context("cannot read the worktree")?;
        let entries = list.split(|byte| *byte == 0).filter_map(|entry| match entry {
            [staged, unstaged, b' ', path @ ..] => Some(Dirty {
                path: OsStr::from_bytes(path).into(),
                is_new: matches!((staged, unstaged), (b'?' | b'A', _) | (_, b'A')),
                is_unstaged: *unstaged != b' ',
                is_gone: *unstaged == b'D',
                is_unmerged: matches!((staged, unstaged), (b'U', b'U') | (b'A', b'A')),
            }),
            _ => None,
        });
        Ok(entries.collect())
    }
}
