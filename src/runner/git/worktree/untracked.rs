//! What is in a worktree beside its index and what was brought. Gates run without it, so that they test the commit.

use std::fs;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use walkdir::WalkDir;

use super::{Worktree, remove_path};

/// What tools write as they run, and write again when it is gone.
const JUNK: [&str; 8] =
    ["__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".DS_Store", ".coverage", ".eslintcache"];
/// A folder with more files is listed by its own name.
const MOST_NAMED: usize = 10;
const LARGEST_KEPT: u64 = 64 << 20;

pub fn is_junk(path: &Path) -> bool {
    path.file_name().is_some_and(|name| JUNK.iter().any(|junk| name == *junk))
}

/// Whether a folder says that it is a cache, as Cargo's `target` and pytest's do.
pub fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file()
}

impl Worktree<'_> {
    /// Files, and whole folders, that are neither in the index, nor brought, nor a cache.
    pub(super) fn untracked(&self) -> Result<Vec<PathBuf>> {
        let mut open = self.git().args(["ls-files", "--others", "--directory", "-z"]).paths()?;
        let mut found = Vec::new();
        while let Some(path) = open.pop() {
            let (path, whole): (PathBuf, _) = (path.components().collect(), self.path.join(&path));
            if self.brought.has(&path) || (is_cache(&whole) && !self.is_dependency(&path)) {
                continue;
            }
            let stays = self.brought.has_any_below(&path)
                || self.brought.empty_folders.contains(&path)
                || self.repository.subfolder.starts_with(&path);
            match fs::read_dir(&whole) {
                Ok(entries) if stays => open.extend(entries.flatten().map(|entry| path.join(entry.file_name()))),
                _ => found.push(path),
            }
        }
        Ok(found)
    }

    pub fn remove_untracked(&self) -> Result<()> {
        self.untracked()?.iter().for_each(|path| remove_path(&self.path.join(path)));
        Ok(())
    }

    /// Undoes what a gate, a hook or a repair did to tracked files.
    pub fn restore_tracked(&self) -> Result<()> {
        self.abandon_unfinished();
        let mut edited = self.git().args(["diff-files", "--name-only", "--ignore-submodules", "-z"]).paths()?;
        edited.retain(|path| !self.brought.has_edited(path));
        self.git().args(["checkout-index", "--force", "--index", "-z", "--stdin"]).for_paths(&edited)
    }

    /// Makes HEAD, the index and the tracked files those of `commit` again.
    pub fn restore_commit(&self, commit: &str) -> Result<()> {
        self.mend()?;
        if self.is_at(commit) {
            return Ok(());
        }
        self.uncommit(commit)?;
        self.git().args(["read-tree", "--reset", commit]).bytes()?;
        self.restore_tracked()
    }

    /// Undoes all that gates or hooks did.
    pub fn sweep(&mut self, commit: &str) -> Result<()> {
        self.mend()?;
        // Each of the two reads the whole worktree.
        let (is_at, untracked) = std::thread::scope(|scope| {
            let untracked = scope.spawn(|| self.untracked());
            (self.is_at(commit), untracked.join().expect("listing files does not panic"))
        });
        match is_at {
            true => untracked?.iter().for_each(|path| remove_path(&self.path.join(path))),
            false => self.restore_commit(commit).and_then(|()| self.remove_untracked())?,
        }
        self.swept_at = Some(commit.to_owned());
        Ok(())
    }

    /// The names under which an untracked path is listed: none for one that holds nothing but junk.
    pub(super) fn names_of(&self, path: &Path) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.path.join(path)).follow_root_links(false).sort_by_file_name().into_iter();
        let files = entries.filter_entry(|it| !is_junk(it.path())).flatten().filter(|it| !it.file_type().is_dir());
        let inner = |file: walkdir::DirEntry| file.path().strip_prefix(&self.path).map(Path::to_owned).ok();
        let names: Vec<_> = files.take(MOST_NAMED + 1).filter_map(inner).collect();
        if names.len() > MOST_NAMED { vec![path.join("")] } else { names }
    }

    /// Moves untracked paths to the folder `aside`.
    pub fn set_aside(&self, paths: &[PathBuf], aside: &Path) -> Result<()> {
        paths.iter().try_for_each(|path| move_into(&self.path.join(path), &aside.join(path)))
    }

    /// Brings back what was set aside, for an agent to go on with.
    pub fn put_back(&mut self, aside: &Path) -> Result<()> {
        let files = WalkDir::new(aside).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let files: Vec<_> = files.filter_map(|file| Some(file.path().strip_prefix(aside).ok()?.to_owned())).collect();
        move_into(aside, &self.path)?;
        self.withheld_secrets = files.into_iter().filter(|path| self.is_or_copies_a_secret(path)).collect();
        Ok(())
    }

    /// Drops what is too large to keep of a task that is over. That is a build's output, as a rule.
    pub fn thin_out(aside: &Path) {
        let size = |path: &Path| -> u64 {
            WalkDir::new(path).into_iter().flatten().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum()
        };
        let entries = fs::read_dir(aside).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| size(path) > LARGEST_KEPT).for_each(|path| remove_path(&path));
    }
}

/// Moves a file or a folder, and merges folders. It replaces nothing.
fn move_into(from: &Path, to: &Path) -> Result<()> {
    let is_folder = |path: &Path| path.symlink_metadata().map(|metadata| metadata.is_dir());
    let moved = match (is_folder(from), is_folder(to)) {
        (Ok(_), Err(_)) => fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(from, to)),
        (Ok(true), Ok(true)) => {
            for entry in fs::read_dir(from).context(from.display())?.flatten() {
                move_into(&entry.path(), &to.join(entry.file_name()))?;
            }
            let _ = fs::remove_dir(from);
            Ok(())
        }
        _ => Ok(()),
    };
    moved.context(format_args!("cannot move {}", from.display()))
}
