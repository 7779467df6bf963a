//! The runner's work with the `git` program: worktrees, commits, and the plan's branch.

mod branch;
mod kept;
mod worktree;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use branch::{Branch, Turn};
use donegate_rules::error::{Error, Result};
use donegate_rules::plan::journal::Diffstat;
use donegate_rules::secret::is_secret_file;
pub use kept::{Fate, KeptWork, Label, Snapshot};
use parking_lot::Mutex;
pub use worktree::{Staged, Unsaved, Worktree, is_cache, is_junk, is_secret};

use crate::system::git::Git;

pub struct Repository {
    /// The user's checkout, which is only read.
    pub checkout: PathBuf,
    /// Where in that the user is.
    pub subfolder: PathBuf,
    pub common_dir: PathBuf,
    git_dir: PathBuf,
    /// The checkout's hooks. A relative `core.hooksPath` may name a folder that no other worktree has.
    hooks: PathBuf,
    /// Git also takes hooks from its configuration.
    configures_hooks: bool,
    signs_commits: OnceLock<bool>,
    /// Git fails on listing a worktree that is half made or half removed.
    worktree_list: Mutex<()>,
    git: Git,
}

/// What the user's checkout has beside its HEAD.
#[derive(Default)]
pub struct Extras {
    pub has_uncommitted_changes: bool,
    pub untracked: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

impl Repository {
    pub fn discover(folder: &Path) -> Result<Self> {
        // One question a call, since an answer may have a newline in it.
        let ask = |question: &[&str]| -> Result<PathBuf> {
            let answer = Git::as_user(folder).args(["rev-parse", "--path-format=absolute"]).args(question).bytes();
            let hint = "run the plan from the repository that it is about";
            let answer = answer.map_err(|error| Error::bad_input(error.cause).hint(hint))?;
            Ok(OsStr::from_bytes(answer.strip_suffix(b"\n").unwrap_or(&answer)).into())
        };
        let checkout = ask(&["--show-toplevel"])?;
        let here = folder.canonicalize().unwrap_or_default();
        Ok(Self {
            subfolder: here.strip_prefix(&checkout).map(Path::to_owned).unwrap_or_default(),
            common_dir: ask(&["--git-common-dir"])?,
            git_dir: ask(&["--git-dir"])?,
            hooks: ask(&["--git-path", "hooks"])?,
            configures_hooks: Git::as_user(folder).args(["config", "--get-regexp", r"^hook\."]).bytes().is_ok(),
            signs_commits: OnceLock::new(),
            worktree_list: Mutex::default(),
            git: quiet_git(&checkout),
            checkout,
        })
    }

    /// Fails now where the first commit would fail after an agent's whole turn.
    pub fn check_identity(&self) -> Result<()> {
        let refusal = Error::bad_input("git does not know who you are, and so cannot commit");
        let known = self.git.args(["var", "GIT_COMMITTER_IDENT"]).bytes();
        known.map(drop).map_err(|_| refusal.hint("set user.name and user.email with `git config`"))
    }

    pub fn signs_commits(&self) -> bool {
        let ask = || self.git.args(["config", "--type=bool", "commit.gpgSign"]).text();
        *self.signs_commits.get_or_init(|| ask().is_ok_and(|value| value == "true"))
    }

    pub fn tip_of(&self, branch: &str) -> Option<String> {
        let reference = format!("refs/heads/{branch}");
        commit_in(&self.common_dir.join(&reference)).or_else(|| self.resolve(&reference))
    }

    /// The commit that a name stands for, if any.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.git.args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).text().ok()
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        commit == of || self.git.args(["merge-base", "--is-ancestor", commit, of]).bytes().is_ok()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.git.args(["merge-base", one, other]).text().ok()
    }

    pub fn extras(&self) -> Result<Extras> {
        let options = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching"];
        let list = self.git.args(["--no-optional-locks", "status"]).args(options).bytes()?;
        let mut extras = Extras::default();
        for (state, path) in list.split(|byte| *byte == 0).filter_map(|entry| entry.split_at_checked(3)) {
            let path = Path::new(OsStr::from_bytes(path)).components().collect();
            extras.has_uncommitted_changes |= state != b"!! ";
            match state {
                b"!! " => extras.ignored.push(path),
                b"?? " => extras.untracked.push(path),
                _ => {}
            }
        }
        Ok(extras)
    }

    /// The paths in which two commits or trees differ.
    pub fn changed(&self, old: &str, new: &str) -> Result<Vec<PathBuf>> {
        self.git.args(["diff-tree", "-r", "--name-only", "-z", old, new]).paths()
    }

    pub fn diffstat(&self, old: &str, new: &str) -> Result<(Diffstat, Vec<String>)> {
        let (mut diffstat, mut paths) = (Diffstat::default(), Vec::new());
        for entry in self.git.args(["diff-tree", "-r", "--numstat", "-z", old, new]).text()?.split_terminator('\0') {
            let mut fields = entry.splitn(3, '\t');
            let mut lines = || fields.next().and_then(|lines| lines.parse().ok()).unwrap_or(0);
            (diffstat.added, diffstat.removed) = (diffstat.added + lines(), diffstat.removed + lines());
            paths.extend(fields.next().map(str::to_owned));
        }
        Ok((Diffstat { files: paths.len(), ..diffstat }, paths))
    }

    /// The patch between two commits, less that of secret files.
    pub fn patch(&self, old: &str, new: &str) -> Result<String> {
        let patch = format!("\n{}", self.git.args(["diff-tree", "-r", "--patch", "-M", old, new]).text()?);
        let is_shown = |file: &&str| {
            let path = file.lines().next().and_then(|header| header.rsplit_once(" b/")).map_or("", |(_, path)| path);
            !is_secret_file(path, || file.replace("\n+", "\n"))
        };
        Ok(patch.split("\ndiff --git ").skip(1).filter(is_shown).map(|file| format!("diff --git {file}\n")).collect())
    }

    /// What is uncommitted in the checkout, and would be overwritten by a merge of `branch`.
    pub fn in_the_way_of(&self, branch: &str) -> Result<Vec<PathBuf>> {
        let changed = |against: &str| {
            self.git.args(["--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", against, "--"]).paths()
        };
        let brought = BTreeSet::from_iter(changed(&format!("HEAD...refs/heads/{branch}"))?);
        let untracked = self.git.args(["ls-files", "--others", "--exclude-standard", "-z"]).paths()?;
        Ok(changed("HEAD")?.into_iter().chain(untracked).filter(|path| brought.contains(path)).collect())
    }

    /// Whether any worktree has the branch checked out, or is rebasing it.
    fn is_in_use(&self, reference: &str) -> Result<bool> {
        let _stable = self.worktree_list.lock();
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let mut git_dirs = linked.map(|entry| entry.path()).chain([self.common_dir.clone()]);
        let is_rebasing = git_dirs.any(|git_dir| {
            let names =
                ["rebase-merge", "rebase-apply"].map(|it| std::fs::read_to_string(git_dir.join(it).join("head-name")));
            names.iter().flatten().any(|name| name.trim_end() == reference)
        });
        Ok(is_rebasing || !self.git.args(["for-each-ref", "--format=%(worktreepath)", reference]).text()?.is_empty())
    }
}

/// The commit in a reference's own file, which spares a process. Git must be asked about one that is packed or symbolic.
fn commit_in(file: &Path) -> Option<String> {
    let text = std::fs::read_to_string(file).ok().filter(|_| !file.is_symlink())?;
    donegate_watchers::Id::parse(text.trim_end().as_bytes()).map(|_| text.trim_end().to_owned())
}

/// Git that runs no hook and starts nothing in the background.
fn quiet_git(folder: &Path) -> Git {
    let settings = [
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "maintenance.auto=false",
        "gc.auto=0",
        "submodule.recurse=false",
        "log.showSignature=false",
    ];
    Git::as_user(folder).options(settings.iter().flat_map(|setting| ["-c", setting]))
}
