//! Pushes a branch, and has the forge open or update its pull request.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Kind, Result};

use super::authority::ORIGIN;
use super::forge::{self, PullText};
use super::remotes::Remote;
use super::{Inquiry, Remotes, Visit};
use crate::config::ForgeSettings;
use crate::system::environment::Environment;
use crate::system::git::Git;

const FORGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The user's `pre-push` hook may run the tests.
const PUSH_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Where a branch is to be proposed. It is settled before any agent could edit the remotes.
pub struct Destination {
    remotes: Remotes,
    env: Environment,
    forges: Vec<ForgeSettings>,
    default_branch: String,
    /// The branch that the pull request is to be merged into.
    base: String,
}

impl Destination {
    /// The base is the branch that is checked out if the remote has that, else the default branch.
    pub fn find(work_tree: &Path, common_dir: &Path, env: Environment, forges: Vec<ForgeSettings>) -> Result<Self> {
        let remotes = Remotes::snapshot(work_tree, common_dir, &env)?;
        let mut destination = Self { remotes, env, forges, default_branch: String::new(), base: String::new() };
        let refusal = |error: Error| Error { kind: Kind::BadInput, cause: format!("--pr: {}", error.cause), ..error };
        let default = destination.visit(forge::default_branch).map_err(refusal)?;
        let current = destination.git(FORGE_TIMEOUT).args(["branch", "--show-current"]).text().ok();
        let branches = &destination.remote(|it| it.is_authority)?.branches;
        destination.base = current.filter(|current| branches.contains(current)).unwrap_or(default.clone());
        Ok(Self { default_branch: default, ..destination })
    }

    pub fn is_a_base(&self, branch: &str) -> bool {
        branch == self.base || branch == self.default_branch
    }

    /// Returns the pull request's address. The push is never forced.
    pub fn propose(&self, branch: &str, text: &PullText) -> Result<String> {
        let (own, git) = (self.remote(|it| it.name == ORIGIN)?, self.git(PUSH_TIMEOUT));
        let now = Remotes::snapshot(&self.remotes.work_tree, &self.remotes.common_dir, &self.env)?;
        if !now.remotes.iter().any(|it| it.name == own.name && it.url == own.url) {
            return Err(Error::failed(format!("the remote {} was changed while the plan ran", own.name))
                .hint("check it with `git remote -v`, and run the same command again"));
        }
        let push = git.args([
            "push",
            "--quiet",
            "--no-follow-tags",
            &own.name,
            &format!("refs/heads/{branch}:refs/heads/{branch}"),
        ]);
        push.bytes().context(format_args!("cannot push {branch}"))?;
        self.visit(|visit| forge::propose(visit, &own.url, branch, &self.base, text))
    }

    fn git(&self, timeout: Duration) -> Git {
        Git::unattended(&self.remotes.work_tree, &self.env, Instant::now() + timeout)
    }

    fn remote(&self, is_preferred: impl Fn(&Remote) -> bool) -> Result<&Remote> {
        let remotes = &self.remotes.remotes;
        let none = || Error::failed("the repository has no remote").hint("add one with `git remote add origin URL`");
        remotes.iter().find(|remote| is_preferred(remote)).or(remotes.first()).ok_or_else(none)
    }

    /// Asks the project's own remote, of which `origin` may be a fork.
    fn visit<T>(&self, ask: impl FnOnce(&Visit<'_>) -> Result<T>) -> Result<T> {
        let (remotes, git) = (&self.remotes, &self.git(FORGE_TIMEOUT));
        let (remote, settings, commits) = (self.remote(|it| it.is_authority)?, &git.settings()?, &BTreeSet::new());
        let inquiry =
            &Inquiry { remotes, questions: &[], commits, env: &self.env, forges: &self.forges, budget: FORGE_TIMEOUT };
        let url = remotes.url_with_credentials(remote, settings);
        ask(&Visit { inquiry, remote, url, git, settings, deadline: Instant::now() + FORGE_TIMEOUT })
    }
}
