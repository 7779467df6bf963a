//! Which files a work tree or a commit has.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use bstr::BString;

use super::repository::Repository;
use crate::id::Id;
use crate::names;

pub enum Listing<'a> {
    WorkTree(&'a Path),
    /// Together, as the parts of a stash are.
    Commits(Vec<Id>),
}

impl Listing<'_> {
    pub fn has(&self, repository: &Repository, path: &str) -> bool {
        match self {
            Self::WorkTree(root) => names::on_disk(root, path).symlink_metadata().is_ok(),
            Self::Commits(commits) => commits.iter().any(|commit| repository.blob_at(*commit, path).is_some()),
        }
    }

    pub fn names_in(&self, repository: &Repository, folder: &str) -> HashSet<BString> {
        match self {
            Self::WorkTree(root) => {
                let entries = fs::read_dir(names::on_disk(root, folder)).into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name().into_vec().into()).collect()
            }
            Self::Commits(commits) => {
                let trees = commits.iter().filter_map(|commit| repository.folder_at(*commit, folder));
                trees.filter_map(|tree| repository.entries(tree)).flatten().map(|entry| entry.name).collect()
            }
        }
    }
}
