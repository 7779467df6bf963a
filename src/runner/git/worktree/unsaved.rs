//! While an agent's work is on no branch, a file beside its worktree says so. Nothing resets or removes such a worktree,
//! and the file has all that the next runner needs to save the work if this one dies.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Brought, Worktree};
use crate::runner::git::{Label, Repository};
use crate::system::files;

const EXTENSION: &str = "unsaved";

#[derive(Serialize, Deserialize)]
pub struct Unsaved {
    pub task: Label,
    /// The commit that the work is on top of.
    pub base: String,
    /// The work of waiting tasks that it has in it.
    pub carried: Option<String>,
    git_dir: OsString,
    brought: Brought,
    conflicts: Vec<OsString>,
}

impl<'a> Worktree<'a> {
    fn marker(&self) -> PathBuf {
        self.path.with_added_extension(EXTENSION)
    }

    pub fn has_unsaved_work(&self) -> bool {
        self.marker().exists()
    }

    /// Call it before an agent's turn, and [`Self::mark_saved`] once what that did is on a branch.
    pub fn mark_unsaved(&mut self, task: Label, carried: Option<String>, base: &str) -> Result<()> {
        let unsaved = Unsaved {
            task,
            carried,
            base: base.to_owned(),
            git_dir: self.git_dir.clone().into(),
            brought: self.brought.clone(),
            conflicts: self.conflicts.keys().map(Into::into).collect(),
        };
        self.index = self.stamp(&self.git_dir.join("index"));
        files::write_atomically(&self.marker(), &serde_json::to_vec(&unsaved).context("cannot encode a marker")?, 0o600)
    }

    pub fn mark_saved(&self) {
        let _ = fs::remove_file(self.marker());
    }

    /// The worktrees that a dead runner left in `folder`, each with what is unsaved in it. With an `unmarked_base`,
    /// one with no marker is taken to have work on top of that commit.
    pub fn left_in(
        repository: &'a Repository,
        folder: &Path,
        unmarked_base: Option<&str>,
    ) -> Result<Vec<(Self, Option<Unsaved>)>> {
        let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder)).context(folder.display())?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path().with_extension("")).collect();
        paths.sort_unstable();
        paths.dedup();
        let open = |path| {
            let mut worktree = Self::new(repository, path);
            if let Some(base) =
                unmarked_base.filter(|_| !worktree.has_unsaved_work() && worktree.path.join(".git").is_file())
                && worktree.find_git_dir().is_ok()
            {
                // What its setup brought is not known, so no task is to go on from it.
                let id = worktree.path.file_name().unwrap_or_default().display().to_string();
                let task = Label { key: id.clone(), id, title: "what a killed runner left".into() };
                worktree.mark_unsaved(task, None, base)?;
            }
            let unsaved = fs::read(worktree.marker()).ok().and_then(|it| serde_json::from_slice::<Unsaved>(&it).ok());
            if let Some(Unsaved { git_dir, brought, conflicts, .. }) = &unsaved {
                (worktree.git_dir, worktree.brought) = (git_dir.into(), brought.clone());
                // No stamp is equal to this one, so only their markers count.
                worktree.conflicts = conflicts.iter().map(|path| (path.into(), Some(Default::default()))).collect();
            }
            Ok((worktree, unsaved))
        };
        paths.into_iter().map(open).collect()
    }

    /// An agent may leave a git command unfinished, or delete the worktree, or the file that ties it to the repository.
    pub fn mend(&self) -> Result<()> {
        self.abandon_unfinished();
        let (link, was_deleted) = (self.path.join(".git"), !self.path.is_dir());
        self.make_work_dir()?;
        if !link.is_file() {
            super::remove_path(&link);
            fs::write(&link, [b"gitdir: ", self.git_dir.as_os_str().as_encoded_bytes()].concat())
                .context(link.display())?;
        }
        if was_deleted {
            self.git().args(["checkout-index", "--all", "--force", "--index"]).bytes()?;
        }
        Ok(())
    }
}
