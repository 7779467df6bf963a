//! The runner's work with the `git` program: worktrees, commits, and the plan's branch.

mod branch;
mod secrets;
mod worktree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use branch::{Branch, Turn};
use donegate_rules::error::{Error, Result};
use parking_lot::Mutex;
pub use worktree::{Staged, Worktree};

use crate::system::git::{Git, split};

pub struct Repository {
    /// The user's checkout, which is only read.
    pub checkout: PathBuf,
    pub common_dir: PathBuf,
    /// The checkout's hooks. A relative `core.hooksPath` may name a folder that no other worktree has.
    hooks: PathBuf,
    /// Git fails on listing a worktree that is half made or half removed.
    worktree_list: Mutex<()>,
}

impl Repository {
    pub fn discover(folder: &Path) -> Result<Self> {
        let query =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-path", "hooks"];
        let hint = "run the plan from the repository that it is about";
        let answer =
            Git::as_user(folder).args(query).bytes().map_err(|error| Error::bad_input(error.cause).hint(hint))?;
        let mut paths = split(&answer, b'\n');
        let mut next = || paths.next().unwrap_or_default();
        Ok(Self { checkout: next(), common_dir: next(), hooks: next(), worktree_list: Mutex::default() })
    }

    /// Fails now where the first commit would fail after an agent's whole turn.
    pub fn check_identity(&self) -> Result<()> {
        let refusal = Error::bad_input("git does not know who you are, and so cannot commit");
        let known = self.git().args(["var", "GIT_COMMITTER_IDENT"]).bytes();
        known.map(drop).map_err(|_| refusal.hint("set user.name and user.email with `git config`"))
    }

    /// The commit that a name stands for, if any.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.git().args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).text().ok()
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.git().args(["merge-base", "--is-ancestor", commit, of]).bytes().is_ok()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.git().args(["merge-base", one, other]).text().ok()
    }

    pub fn has_uncommitted_changes(&self) -> bool {
        self.git().args(["--no-optional-locks", "status", "--porcelain"]).bytes().is_ok_and(|list| !list.is_empty())
    }

    /// What is uncommitted in the checkout, and would be overwritten by a merge of `branch`.
    pub fn in_the_way_of(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let changed = |against: &str| {
            self.git().args(["--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", against, "--"]).paths()
        };
        let brought = BTreeSet::from_iter(changed(&format!("HEAD...refs/heads/{branch}"))?);
        let untracked = self.git().args(["ls-files", "--others", "--exclude-standard", "-z"]).paths()?;
        Ok(changed("HEAD")?.into_iter().chain(untracked).filter(|path| brought.contains(path)).collect())
    }

    fn git(&self) -> Git {
        quiet_git(&self.checkout)
    }
}

/// Git that runs no hook and starts nothing in the background.
fn quiet_git(folder: &Path) -> Git {
    let settings = [
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "maintenance.auto=false",
        "gc.auto=0",
        "submodule.recurse=false",
    ];
    Git::as_user(folder).options(settings.iter().flat_map(|setting| ["-c", setting]))
}
