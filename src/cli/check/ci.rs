//! What a CI system, or pre-commit, says about the change that it is to check.

use donegate_watchers::Id;
use serde_json::Value;

use crate::server::evidence::landed::CiPull;
use crate::system::git::Git;

/// Variables that name the branch that a change goes onto: GitHub, Gitea and Forgejo, GitLab, Bitbucket, Azure,
/// Buildkite, Jenkins, Woodpecker and Drone.
const BRANCH_VARIABLES: [&str; 8] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
    "CI_COMMIT_TARGET_BRANCH",
    "DRONE_TARGET_BRANCH",
];

pub struct Ci {
    /// What started a job of GitHub, Gitea or Forgejo.
    event: Value,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Ci {
    pub fn read() -> Self {
        let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        Self { event: event.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default() }
    }

    fn commit(&self, pointer: &str) -> Option<String> {
        self.event.pointer(pointer)?.as_str().filter(|it| Id::parse(it.as_bytes()).is_some()).map(str::to_owned)
    }

    /// The change's last commit, where that need not be the one that is checked out.
    pub fn head(&self) -> Option<String> {
        let has_the_base_checked_out = variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "pull_request_target");
        let head = self.commit("/pull_request/head/sha").filter(|_| has_the_base_checked_out);
        head.or_else(|| variable("PRE_COMMIT_TO_REF"))
    }

    /// The branch of `origin` that the change goes onto.
    pub fn branch(&self) -> Option<String> {
        // GitLab runs a fork's pipeline in the fork, whose branch of that name may be anything.
        let is_in_a_fork =
            variable("CI_MERGE_REQUEST_PROJECT_ID").is_some_and(|it| Some(it) != variable("CI_PROJECT_ID"));
        let branch = BRANCH_VARIABLES.into_iter().find_map(variable).filter(|_| !is_in_a_fork)?;
        Some(branch.trim_start_matches("refs/heads/").to_owned())
    }

    pub fn default_branch(&self) -> Option<String> {
        variable("CI_DEFAULT_BRANCH").or_else(|| Some(self.event["repository"]["default_branch"].as_str()?.to_owned()))
    }

    /// The remote that git is about to push to.
    pub fn pushes_to(&self) -> Option<String> {
        variable("PRE_COMMIT_REMOTE_NAME")
    }

    /// Names for the base, the most exact first. `is_fetched` says that the branch is up to date in this clone.
    pub fn bases(&self, git: &Git, head: &str, is_fetched: bool) -> Vec<String> {
        let branch = self.branch();
        let mut names = Vec::from_iter(is_the_ci_merge(git, head).then(|| format!("{head}^1")));
        names.extend(self.commit("/merge_group/base_sha"));
        // GitLab's other commit is only the merge base, whose rules may be older than the branch's.
        let merge_base = || variable("CI_MERGE_REQUEST_DIFF_BASE_SHA").filter(|_| !is_fetched || branch.is_none());
        names.extend(variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA").or_else(merge_base));
        // A push is a part of a branch, and the whole branch is the change.
        if let Some(remote) = self.pushes_to() {
            names.extend(["HEAD", "main", "master"].map(|branch| format!("{remote}/{branch}")));
        }
        names.extend(variable("PRE_COMMIT_FROM_REF"));
        names.extend(branch.iter().flat_map(|branch| [format!("origin/{branch}"), branch.clone()]));
        // A push to the default branch is measured from what was there before it.
        let is_on_default =
            self.default_branch().is_some_and(|it| Some(format!("refs/heads/{it}")) == variable("GITHUB_REF"));
        names.extend(self.commit("/before").filter(|_| branch.is_none() && is_on_default));
        names
    }

    /// The job's pull request, if it has this label.
    pub fn pull_with(&self, label: &str) -> Option<CiPull> {
        let pull = &self.event["pull_request"];
        let ([site, api_url, repository], number) =
            if pull["labels"].as_array().is_some_and(|labels| labels.iter().any(|it| it["name"] == label)) {
                (["GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_REPOSITORY"], pull["number"].as_u64()?)
            } else if variable("CI_MERGE_REQUEST_LABELS")?.split(',').any(|it| it == label) {
                let number = variable("CI_MERGE_REQUEST_IID")?.parse().ok()?;
                (["CI_SERVER_URL", "CI_API_V4_URL", "CI_MERGE_REQUEST_PROJECT_PATH"], number)
            } else {
                return None;
            };
        Some(CiPull { site: variable(site)?, api_url: variable(api_url)?, repository: variable(repository)?, number })
    }
}

/// The merge that the CI made has the base for its first parent, even in a clone of depth two. Any other merge does not.
fn is_the_ci_merge(git: &Git, head: &str) -> bool {
    let is_a_merge_ref =
        variable("GITHUB_REF").is_some_and(|it| it.starts_with("refs/pull/") && it.ends_with("/merge"));
    let merge = || git.args(["rev-parse", head, &format!("{head}^2")]).text().ok();
    is_a_merge_ref && merge().is_some_and(|merge| merge.lines().next() == variable("GITHUB_SHA").as_deref())
}
