//! Tells a task's work from all else that is in its worktree.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use donegate_rules::error::{Context, Result};
use donegate_rules::plan::guards::{is_unguessable, secret_values};
use donegate_rules::secret::{SECRET_IS_WITHIN, is_secret_file};

use super::Worktree;
use crate::system::dependencies::{self, OUTSIDE, is_manifest};
use crate::system::environment;

/// How much of a new file is searched for the secrets of the environment.
const MOST_SEARCHED: u64 = 1 << 20;

/// A task's work, as it stands after an agent's turn.
#[derive(Default)]
pub struct Staged {
    pub tree: String,
    /// Where that differs from the base.
    pub changed: Vec<PathBuf>,
    /// What the agent wrote that may not be committed.
    pub withheld: BTreeSet<PathBuf>,
    /// The untracked paths that gates must not see.
    pub untracked: Vec<PathBuf>,
    /// Something else that does not land was changed, so gates need a worktree that is prepared anew.
    pub has_touched_setup: bool,
    /// It has changed what is to be installed, and installed that.
    pub has_installed: bool,
}

/// A line of `git status`.
pub(super) struct Dirty {
    pub path: PathBuf,
    pub is_new: bool,
    pub is_unstaged: bool,
    is_staged: bool,
    is_gone: bool,
    is_unmerged: bool,
}

pub fn is_secret(file: &Path) -> bool {
    is_secret_file(file, || {
        let mut start = Vec::new();
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            _ = File::open(file).and_then(|file| file.take(SECRET_IS_WITHIN as u64).read_to_end(&mut start));
        }
        start
    })
}

impl Worktree<'_> {
    /// Puts the task's work, and nothing else, in the index. HEAD must be `base`.
    pub fn stage(&mut self, base: &str) -> Result<Staged> {
        let submodules = self.update_index(true)?;
        let entangled = self.stage_around_edits()?;
        let (tree, untracked) = std::thread::scope(|scope| {
            let untracked = scope.spawn(|| self.untracked());
            (self.write_tree(), untracked.join().expect("listing files does not panic"))
        });
        let (tree, mut untracked, mut touched) = (tree?, untracked?, self.touched());
        let changed = self.repository.changed(base, &tree)?;

        // A change of the dependency folders stands only if what lands says how to repeat it.
        let mut installed = Vec::new();
        if changed.iter().any(|path| is_manifest(path)) {
            installed.extend(touched.extract_if(.., |path| self.is_dependency(path)));
            installed.extend(untracked.extract_if(.., |path| self.is_dependency(path)));
            installed.iter().for_each(|folder| self.adopt(folder));
        }
        touched.extend(entangled.into_iter().chain(submodules.into_iter().filter(|path| !changed.contains(path))));
        let name = |path: &PathBuf| if path == OUTSIDE { "the virtual environment".into() } else { path.clone() };
        let withheld = untracked.iter().flat_map(|path| self.names_of(path)).chain(touched.iter().map(name)).collect();
        let (has_touched_setup, has_installed) = (!touched.is_empty(), !installed.is_empty());
        Ok(Staged { tree, changed, withheld, untracked, has_touched_setup, has_installed })
    }

    /// Stages what a hook has changed in the work, and takes out what it has staged that may not be committed.
    /// Returns the tree. HEAD must be the base.
    pub fn stage_after_hook(&mut self) -> Result<String> {
        self.abandon_unfinished();
        self.update_index(false)?;
        self.stage_around_edits()?;
        self.write_tree()
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git().args(["write-tree"]).text()
    }

    /// Returns the submodules that have changes.
    fn update_index(&mut self, with_untracked: bool) -> Result<Vec<PathBuf>> {
        if self.brought.has_edits() || self.index != self.stamp(&self.git_dir.join("index")) {
            self.unhide()?;
        }
        let (mut add, mut drop) = (Vec::new(), Vec::new());
        for Dirty { path, is_new, is_unstaged, is_staged, is_gone, is_unmerged } in self.status(&[])? {
            if is_unmerged && self.has_markers(&path) {
                self.conflicts.insert(path.clone(), self.stamp(&path));
            }
            if self.brought.has_edited(&path) || !(is_staged || with_untracked) {
                continue;
            } else if is_new && self.may_not_be_added(&path) {
                drop.extend(is_staged.then_some(path));
            } else if is_gone {
                drop.push(path);
            } else if is_unstaged {
                add.push(path);
            }
        }
        let update = |options: &[&str]| self.git().args(["update-index", "-z"]).args(options).args(["--stdin"]);
        update(&["--force-remove"]).for_paths(&drop)?;
        update(&["--add", "--remove", "--replace"]).for_paths(&add)?;
        add.retain(|path| self.path.join(path).join(".git").exists());
        Ok(add)
    }

    fn may_not_be_added(&self, path: &Path) -> bool {
        let file = self.path.join(path);
        let is_nested_repository = || {
            let modules = fs::read_to_string(self.path.join(".gitmodules")).unwrap_or_default();
            file.join(".git").exists()
                && !modules.lines().any(|line| line.trim().strip_prefix("path = ") == path.to_str())
        };
        self.brought.has(path)
            || self.is_or_copies_a_secret(path)
            || (file.is_dir() && is_nested_repository())
            || dependencies::installed_around(&self.path, path).is_some()
    }

    pub(super) fn is_or_copies_a_secret(&self, path: &Path) -> bool {
        let file = self.path.join(path);
        let is_copy_of = |secret: &Vec<u8>| {
            let mut start = vec![0; secret.len()];
            let is_plain = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
            is_plain && File::open(&file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *secret
        };
        is_secret(&file) || self.brought.secrets.iter().any(is_copy_of) || self.leaks_the_environment(&file)
    }

    /// Whether a file has a token of the environment, or is a dump of that with any secret in it.
    fn leaks_the_environment(&self, file: &Path) -> bool {
        static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| secret_values(environment::current()));
        let mut start = Vec::new();
        if !SECRETS.is_empty() && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            _ = File::open(file).and_then(|file| file.take(MOST_SEARCHED).read_to_end(&mut start));
        }
        let text = String::from_utf8_lossy(&start);
        let is_a_dump = || text.contains("DONEGATE_WORKTREE") && text.contains(&*self.path.to_string_lossy());
        // A key that the project has committed, as for development, is no secret from it.
        let is_committed =
            |value: &str| self.git().args(["grep", "-qF", "-f", "-", "HEAD", "--"]).fed([value]).bytes().is_ok();
        let mut found = SECRETS.iter().filter(|value| text.contains(value.as_str()));
        found.any(|value| is_a_dump() || (is_unguessable(value) && !is_committed(value)))
    }

    /// Takes off the flags that hide a file's edits from git: the gates would see what the commit lacks.
    pub(super) fn unhide(&self) -> Result<()> {
        let list = self.git().args(["ls-files", "-v", "-z"]).bytes()?;
        let flagged = |is_flag: fn(&u8) -> bool| {
            let entries = list.split(|byte| *byte == 0).filter(|entry| entry.first().is_some_and(is_flag));
            entries.map(|entry| PathBuf::from(OsStr::from_bytes(&entry[2..]))).collect::<Vec<_>>()
        };
        let unflag = |option| self.git().args(["update-index", "-z", option, "--stdin"]);
        unflag("--no-assume-unchanged").for_paths(&flagged(u8::is_ascii_lowercase))?;
        // What a sparse checkout has left out is not deleted.
        let skipped = flagged(|tag| tag.eq_ignore_ascii_case(&b'S'));
        let is_present = |path: &&PathBuf| self.stamp(path).is_some() || self.brought.has_edited(path);
        unflag("--no-skip-worktree").for_paths(skipped.iter().filter(is_present))
    }

    pub(super) fn status(&self, more: &[&str]) -> Result<Vec<Dirty>> {
        let options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
        let list = self
            .git()
            .args(["--no-optional-locks", "status"])
            .args(options)
            .args(more)
            .bytes()
            .context("cannot read the worktree")?;
        let entries = list.split(|byte| *byte == 0).filter_map(|entry| match entry {
            [staged, unstaged, b' ', path @ ..] => Some(Dirty {
                path: OsStr::from_bytes(path).into(),
                is_new: matches!((staged, unstaged), (b'?' | b'!' | b'A', _) | (_, b'A')),
                is_unstaged: *unstaged != b' ',
                is_staged: !matches!(staged, b'?' | b'!'),
                is_gone: *unstaged == b'D',
                is_unmerged: matches!((staged, unstaged), (b'U', b'U') | (b'A', b'A')),
            }),
            _ => None,
        });
        Ok(entries.collect())
    }
}
