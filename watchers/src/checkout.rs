//! Finds a work tree and the git folders that belong to it.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use donegate_rules::git::{Checkout, RootId};
use gix::discover::path::{from_gitdir_file, from_plain_file_relative_to_file};

use crate::error::{self, Result};

/// The folder in which people and agents keep further checkouts.
pub const NEST: &str = ".worktrees";

/// The checkout that contains `folder`.
pub fn discover(folder: &Path) -> Result<Checkout> {
    let start = fs::read_dir(folder).and_then(|_| folder.canonicalize()).map_err(|it| error::unreadable(folder, it))?;
    for candidate in start.ancestors() {
        if let Some(checkout) = checkout_at(candidate) {
            return Ok(checkout);
        }
        if is_git_folder(candidate) {
            return Err(error::bare(candidate));
        }
    }
    Err(error::no_work_tree(&start))
}

pub fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// The checkout whose top is `work_tree`.
pub(crate) fn checkout_at(work_tree: &Path) -> Option<Checkout> {
    let dot_git = work_tree.join(".git");
    let is_folder = fs::metadata(&dot_git).ok()?.is_dir();
    let git_dir = if is_folder { dot_git } else { from_gitdir_file(&dot_git).ok()? }.canonicalize().ok()?;
    let common_dir = match from_plain_file_relative_to_file(&git_dir.join("commondir")) {
        Some(shared) => shared.ok()?.canonicalize().ok()?,
        None => git_dir.clone(),
    };
    let complete = git_dir.join("HEAD").is_file() && common_dir.join("objects").is_dir();
    let work_tree = work_tree.canonicalize().ok().filter(|_| complete)?;
    Some(Checkout { id: RootId::of(&git_dir), work_tree, git_dir, common_dir })
}

/// The git folders of a repository's linked worktrees, whether or not those still exist.
pub(crate) fn linked_git_dirs(common_dir: &Path) -> Vec<PathBuf> {
    subfolders(&common_dir.join("worktrees"))
}

pub(crate) fn linked_work_tree(git_dir: &Path) -> Option<PathBuf> {
    Some(from_plain_file_relative_to_file(&git_dir.join("gitdir"))?.ok()?.parent()?.to_owned())
}

pub(crate) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()).collect()
}
