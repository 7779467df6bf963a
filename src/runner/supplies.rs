//! What the worktrees get from the user's checkout beside its commits: its dependency folders, and what else of its
//! ignored files the gates turn out to need.

use std::fs;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use donegate_rules::plan::Plan;
use parking_lot::{Mutex, RwLock};
use walkdir::WalkDir;

use super::git::Worktree;
use crate::system::dependencies::{self, Dependencies, OUTSIDE};
use crate::system::environment::{self, Environment};
use crate::system::plan_folder::Folder;

pub struct Supplies {
    pub checkout: Dependencies,
    /// Takes the checkout's place once a task that has installed something has landed. With its version.
    installed: RwLock<(u32, Option<Dependencies>)>,
    /// Where that is kept.
    folder: PathBuf,
    /// Ignored paths of the checkout, such as a generated `_version.py`.
    pub extras: Mutex<Vec<PathBuf>>,
}

impl Supplies {
    pub fn new(checkout: &Path, ignored: &[PathBuf], plan: &Plan, folder: &Folder) -> Self {
        let (environment, gates) =
            (environment::current(), plan.gates.iter().chain(plan.tasks.iter().flat_map(|task| &task.gates)));
        Self {
            checkout: Dependencies::of_checkout(checkout, ignored, &environment).used_by(gates, &environment),
            installed: RwLock::new((0, kept_in(&folder.dependencies().join("kept")))),
            folder: folder.dependencies(),
            extras: Mutex::default(),
        }
    }

    pub fn forget(folder: &Folder) {
        let _ = fs::remove_dir_all(folder.dependencies());
    }

    pub fn is_current_in(&self, worktree: &Worktree) -> bool {
        self.installed.read().0 == worktree.brought.version
    }

    /// Gives a worktree the dependency folders that it lacks, or only the virtual environment that is active.
    pub fn provide(&self, worktree: &mut Worktree, only_active: bool) -> Result<()> {
        let installed = self.installed.read();
        let is_wanted = |name: &Path| !only_active || self.checkout.active.as_deref() == Some(name);
        worktree.brought.version = installed.0;
        installed.1.iter().chain([&self.checkout]).try_for_each(|source| worktree.provide(source, is_wanted))
    }

    /// Returns whether there were any.
    pub fn provide_extras(&self, worktree: &Worktree) -> Result<bool> {
        let extras = self.extras.lock().clone();
        let is_missing = |path: &&PathBuf| worktree.path.join(path).symlink_metadata().is_err();
        extras.iter().filter(is_missing).try_for_each(|path| self.checkout.copy(path, &worktree.path))?;
        Ok(!extras.is_empty())
    }

    /// Keeps what a task has installed, for the tasks that follow it.
    pub fn keep_from(&self, worktree: &mut Worktree) -> Result<()> {
        let mut installed = self.installed.write();
        let _ = fs::remove_dir_all(&self.folder);
        let kept = self.folder.join("kept");
        *installed = (installed.0 + 1, None);
        Dependencies::at(&worktree.path, worktree.brought.copies()).copy_all(&kept)?;
        // Written last, so that half a copy is never used.
        fs::create_dir_all(&kept)
            .and_then(|()| fs::write(kept.with_added_extension("whole"), ""))
            .context(kept.display())?;
        (installed.1, worktree.brought.version) = (kept_in(&kept), installed.0);
        Ok(())
    }

    pub fn variables(&self, worktree: &Worktree) -> Environment {
        self.checkout.variables(&worktree.path, &environment::current())
    }
}

fn kept_in(root: &Path) -> Option<Dependencies> {
    let (mut names, mut entries) = (vec![PathBuf::from(OUTSIDE)], WalkDir::new(root).min_depth(1).into_iter());
    while let Some(Ok(entry)) = entries.next() {
        if let Some(name) = dependencies::folder_of(root, entry.path().strip_prefix(root).ok()?) {
            names.push(name);
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
        }
    }
    root.with_added_extension("whole").exists().then(|| Dependencies::at(root, names))
}
