//! Why a repository cannot be watched, with the remedy.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub use donegate_rules::error::{Error, Result};
use parking_lot::Mutex;

pub(crate) fn unreadable(folder: &Path, cause: impl Display) -> Error {
    Error::bad_input(format!("cannot read the folder {}: {cause}", folder.display()))
        .hint("name a folder that exists and that the server may read")
}

pub(crate) fn no_work_tree(folder: &Path) -> Error {
    Error::bad_input(format!("{} is not inside a git work tree", folder.display()))
        .hint("run donegate inside a repository, or make one with `git init`")
}

pub fn bare(folder: &Path) -> Error {
    Error::bad_input(format!("{} is a bare repository or a git folder, which has no work tree", folder.display()))
        .hint("use a clone or a worktree of it")
}

pub(crate) fn git(repository: &Path, cause: impl Display) -> Error {
    Error::bad_input(format!("cannot read the git repository {}: {cause:#}", repository.display()))
        .hint("check that `git status` and `git fsck` work there")
}

/// The first read of a repository that has failed. A failed read answers as if nothing were there, so no answer may
/// be relied on until this has been asked.
#[derive(Clone, Default)]
pub(crate) struct Trouble(Arc<Mutex<Option<String>>>);

impl Trouble {
    pub fn note(&self, cause: impl Display) {
        self.0.lock().get_or_insert_with(|| format!("{cause:#}"));
    }

    pub fn check<T>(&self, result: std::result::Result<T, impl Display>) -> Option<T> {
        result.map_err(|cause| self.note(cause)).ok()
    }

    /// For a file that need not exist.
    pub fn check_file<T>(&self, path: &Path, result: std::io::Result<T>) -> Option<T> {
        use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        let is_absent =
            result.as_ref().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory | IsADirectory));
        if is_absent { None } else { self.check(result.map_err(|error| format!("{}: {error}", path.display()))) }
    }

    pub fn cause(&self) -> Option<String> {
        self.0.lock().clone()
    }
}
