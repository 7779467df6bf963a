//! Asks the remotes themselves what has landed: on their default branch, or by a merged pull request.

mod address;
mod answer;
mod authority;
mod branch;
mod edits;
mod findings;
mod forge;
mod mirror;
mod proposal;
mod pushes;
mod remotes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

pub use answer::{Answer, Landing, Question, Via};
use donegate_rules::error::Result;
use edits::Edits;
use findings::Findings;
pub use forge::{CiPull, Deferral, PullText};
pub use proposal::Destination;
pub use pushes::tells_of_push_by_url;
use remotes::Remote;
pub use remotes::Remotes;

use super::log;
use crate::config::ForgeSettings;
use crate::system::environment::Environment;
use crate::system::git::{Call, Git, Setting};
use crate::system::job::Job;

/// With the time it takes to stop a hung git, this keeps a claim within ten seconds.
pub const NETWORK_BUDGET: Duration = Duration::from_secs(9);

pub struct Inquiry<'a> {
    pub remotes: &'a Remotes,
    pub questions: &'a [Question],
    /// The run's own.
    pub commits: &'a BTreeSet<String>,
    /// The run's environment, with its SSH agent and its tokens.
    pub env: &'a Environment,
    pub forges: &'a [ForgeSettings],
    pub budget: Duration,
}

/// One for the server: it remembers the forges' rate limits and what they have already told.
pub struct Landings {
    scratch: PathBuf,
    forges: forge::Forges,
    bound_branches: pushes::BoundBranches,
}

/// An inquiry at one remote.
struct Visit<'a> {
    inquiry: &'a Inquiry<'a>,
    remote: &'a Remote,
    /// May hold credentials.
    url: String,
    /// In the user's repository.
    git: &'a Git,
    settings: &'a [Setting],
    deadline: Instant,
}

impl Landings {
    /// `scratch` is a private folder. Whatever a crash left in it is removed.
    pub fn new(scratch: PathBuf) -> Self {
        let _ = std::fs::remove_dir_all(&scratch);
        Self { scratch, forges: forge::Forges::default(), bound_branches: Default::default() }
    }

    pub fn has_branch_bound_to_url(&self, common_dir: &Path) -> bool {
        self.bound_branches.any_in(common_dir)
    }

    /// Asks every remote and its forge side by side, so that a dead one starves no other.
    pub fn ask(&self, inquiry: &Inquiry<'_>) -> Answer {
        let remotes = inquiry.remotes;
        if remotes.is_empty() || inquiry.questions.is_empty() {
            return Answer::default();
        }
        let deadline = Instant::now() + inquiry.budget;
        let git = &Git::unattended(&remotes.common_dir, inquiry.env, deadline).bare().var("GIT_NO_LAZY_FETCH", "1");
        // Unreadable settings cost only the credentials; a remote that needs them will say so.
        let settings = &git.settings().unwrap_or_default();
        let visit = |remote| Visit {
            inquiry,
            remote,
            url: remotes.url_with_credentials(remote, settings),
            git,
            settings,
            deadline,
        };
        let visits: Vec<_> = remotes.remotes.iter().map(visit).collect();
        thread::scope(|scope| {
            let commits_count = inquiry.questions.iter().any(|question| question.items.is_empty());
            let branches = visits.iter().filter(|visit| commits_count && visit.remote.is_authority).map(|visit| {
                scope.spawn(|| visit.search("the remote", |found| branch::search(visit, &self.scratch, found)))
            });
            let forges = visits
                .iter()
                .map(|visit| scope.spawn(|| visit.search("the forge of", |found| self.forges.search(visit, found))));
            let searches: Vec<_> = branches.chain(forges).collect();
            Answer::join(
                searches
                    .into_iter()
                    .map(|search| search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                inquiry.questions,
            )
        })
    }
}

impl Visit<'_> {
    /// What was found before a failure still counts.
    fn search(&self, source: &str, look: impl FnOnce(&mut Findings<'_>) -> Result<()>) -> Answer {
        let mut findings = Findings::new(&self.remote.name, self.inquiry.questions);
        let failure = look(&mut findings).err();
        findings.conclude(failure.map(|error| format!("could not ask {source} {}: {error}", self.remote.name)))
    }

    /// `log` or `rev-list` of what the user's branches have gained.
    fn since_registration(&self, command: &str) -> Call {
        let known = self.inquiry.remotes.baseline.iter().map(|id| format!("^{id}"));
        self.git.args([command, "--ignore-missing", "--branches", "HEAD", "--stdin"]).fed(known)
    }

    /// The edits of `paths` that this clone has seen. One with gaps in its history may tell of none.
    fn local_edits<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Edits {
        let mut edits = Edits::default();
        edits.learn(log::edits(self.since_registration("log").args(["--remotes"]), paths).unwrap_or_default());
        edits
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// What a helper program prints, if it is there and succeeds quickly.
    fn consult(&self, program: &str, args: &[&str], env: &Environment) -> Option<String> {
        let mut command = Command::new(program);
        command.args(args);
        let mut stdout = Vec::new();
        let job = Job::new(command, self.time_left() / 3);
        let succeeded = job.dir("/").env(env).stdout_to(&mut stdout).run().succeeded();
        succeeded.then(|| String::from_utf8_lossy(&stdout).trim().to_owned())
    }
}
