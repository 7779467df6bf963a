//! Gives a worktree the submodules that the user's checkout has, from there and not from the network.

use std::fs;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};

use super::{Worktree, remove_path};
use crate::runner::git::quiet_git;

impl Worktree<'_> {
    pub fn fill_submodules(&self) -> Result<()> {
        fill(&self.repository.checkout, &self.path)
    }

    /// No reset reaches into them.
    pub(super) fn empty_submodules(&self) -> Result<()> {
        for (path, _) in submodules(&self.path)? {
            remove_path(&self.path.join(&path));
            fs::create_dir_all(self.path.join(&path)).context(path.display())?;
        }
        remove_path(&self.git_dir.join("modules"));
        Ok(())
    }
}

fn fill(original: &Path, copy: &Path) -> Result<()> {
    for (path, commit) in submodules(copy)? {
        let (from, to) = (original.join(&path), copy.join(&path));
        let has_commit = || quiet_git(&from).args(["cat-file", "-e", &commit]).bytes().is_ok();
        if from.join(".git").exists() && !to.join(".git").exists() && has_commit() {
            quiet_git(copy).args(["clone", "--quiet", "--shared", "--no-checkout", "--"]).args([&from, &to]).bytes()?;
            quiet_git(&to).args(["checkout", "--quiet", "--detach", &commit]).bytes()?;
            fill(&from, &to)?;
        }
    }
    Ok(())
}

/// Each with its commit.
fn submodules(checkout: &Path) -> Result<Vec<(PathBuf, String)>> {
    if !checkout.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let listing = quiet_git(checkout).args(["ls-files", "--stage", "-z"]).text()?;
    let read = |entry: &str| {
        let (facts, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.into(), facts.split(' ').next()?.to_owned()))
    };
    Ok(listing.split('\0').filter_map(read).collect())
}
