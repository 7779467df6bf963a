//! The repository that is being set up.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use donegate_watchers::Checkout;

use crate::system::git::Git;

const GIT_PATIENCE: Duration = Duration::from_secs(60);

pub struct Project {
    /// The top of the work tree.
    pub root: PathBuf,
    /// This work tree's own git folder.
    pub(super) git_dir: PathBuf,
    /// The git folder that all its work trees share.
    pub(super) common_dir: PathBuf,
}

impl Project {
    pub fn find(folder: &Path) -> Result<Self> {
        let Checkout { work_tree, git_dir, common_dir, .. } = donegate_watchers::discover(folder)?;
        Ok(Self { root: work_tree, git_dir, common_dir })
    }

    /// Asks the user's own git, since that is the one that will run the hooks.
    pub(super) fn git(&self, arguments: &[&str]) -> Result<String> {
        let git = Git::unattended(&self.root, &crate::system::environment::current(), Instant::now() + GIT_PATIENCE);
        git.args(arguments).text()
    }

    /// A path as the user knows it.
    pub(super) fn show<'a>(&self, path: &'a Path) -> std::path::Display<'a> {
        path.strip_prefix(&self.root).unwrap_or(path).display()
    }
}
