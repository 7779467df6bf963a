//! Finds where a change starts.

use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_watchers::Id;

use crate::system::git::Git;

/// Variables in which CI systems name the commit that a change goes onto, the most exact first.
const COMMIT_VARIABLES: [&str; 3] =
    ["CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA", "PRE_COMMIT_FROM_REF"];
/// And its branch: GitHub, Gitea and Forgejo, GitLab, Bitbucket, Azure, Buildkite, Jenkins, Woodpecker and Drone.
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
const DEFAULT_BRANCHES: [&str; 7] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop"];

pub struct Range {
    /// The commit that the change will be merged into, whose configuration counts.
    pub base: Id,
    /// The merge base.
    pub start: Id,
    pub head: Id,
    /// The base as the user would write it.
    pub name: String,
    /// Neither the user nor the CI named the base.
    pub is_a_guess: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn resolve(folder: &Path, base: Option<&str>, head: Option<&str>) -> Result<Range> {
    let git = Git::as_user(folder).var("GIT_NO_LAZY_FETCH", "1");
    let head = head.unwrap_or("HEAD");
    if let Some(revision) =
        base.into_iter().chain([head]).find(|it| it.is_empty() || it.starts_with(['-', '^']) || it.contains(".."))
    {
        return Err(
            Error::bad_input(format!("`{revision}` is not one commit")).hint("name a branch, a tag or a commit")
        );
    }
    let branch = BRANCH_VARIABLES
        .iter()
        .find_map(|name| variable(name))
        .map(|it| it.trim_start_matches("refs/heads/").to_owned());
    let named = base.map_or_else(|| from_ci(&git, head, branch.as_deref()), |base| vec![base.to_owned()]);
    let is_a_guess = named.is_empty();
    let defaults = || {
        variable("CI_DEFAULT_BRANCH")
            .map(|it| format!("origin/{it}"))
            .into_iter()
            .chain(DEFAULT_BRANCHES.map(String::from))
    };
    let candidates = if is_a_guess { defaults().collect() } else { named };
    let mut unrelated = None;
    for name in candidates.iter().filter(|name| !name.starts_with('-')) {
        // This prints the head, the base and each merge base.
        let Ok(printed) = git.args(["rev-parse", &format!("{name}^{{commit}}...{head}^{{commit}}"), "--"]).text()
        else {
            continue;
        };
        match printed.lines().filter_map(|line| Id::parse(line.trim_start_matches('^').as_bytes())).collect::<Vec<_>>()
            [..]
        {
            [head, base, start, ..] => return Ok(Range { base, start, head, name: name.clone(), is_a_guess }),
            _ => unrelated = unrelated.or(Some(name)),
        }
    }
    let verify = git.args(["rev-parse", "--verify", &format!("{head}^{{commit}}")]).text();
    verify.map_err(|error| {
        Error::bad_input(format!("`{head}` names no commit ({})", error.cause))
            .hint("name one with `--head`, or commit first")
    })?;
    let is_shallow = git.args(["rev-parse", "--is-shallow-repository"]).text()? == "true";
    let branch = base.map(|it| it.trim_start_matches("origin/")).or(branch.as_deref()).unwrap_or("main");
    let source = match Id::parse(branch.as_bytes()) {
        None if !branch.contains(['~', '^', '@']) => format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"),
        None => "HEAD".to_owned(),
        Some(commit) => commit.to_string(),
    };
    let fetch = format!(
        "git fetch {}origin {}",
        if is_shallow { "--unshallow " } else { "" },
        shlex::try_quote(&source).unwrap_or_default()
    );
    let then = if base == Some(branch) && source.starts_with('+') {
        format!(", then pass `--base origin/{branch}`")
    } else {
        String::new()
    };
    Err(match unrelated {
        Some(name) if !is_shallow => {
            Error::bad_input(format!("{name} and {head} share no history")).hint("name another `--base`")
        }
        Some(name) => Error::bad_input(format!("this clone is too shallow to show where {head} left {name}"))
            .hint(format!("run `{fetch}`")),
        None if is_a_guess => Error::bad_input("cannot tell what this change will be merged into")
            .hint(format!("name it with `--base`, or run `{fetch}`")),
        None => Error::bad_input(format!("the base, {}, is not in this clone", candidates[0]))
            .hint(format!("run `{fetch}`{then}")),
    })
}

fn from_ci(git: &Git, head: &str, branch: Option<&str>) -> Vec<String> {
    let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
    let event: serde_json::Value = event.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let field =
        |pointer| event.pointer(pointer).and_then(|it| it.as_str()).filter(|it| Id::parse(it.as_bytes()).is_some());
    // The merge that the CI made has the base for its first parent, even in a clone of depth two. Any other merge does not.
    let is_the_ci_merge = || {
        let checked_out = git.args(["rev-parse", head, &format!("{head}^2")]).text().unwrap_or_default();
        checked_out.lines().next().is_some() && checked_out.lines().next() == variable("GITHUB_SHA").as_deref()
    };
    let is_a_merge_ref =
        variable("GITHUB_REF").is_some_and(|it| it.starts_with("refs/pull/") && it.ends_with("/merge"));
    let mut names = Vec::from_iter((is_a_merge_ref && is_the_ci_merge()).then(|| format!("{head}^1")));
    names.extend(field("/merge_group/base_sha").map(str::to_owned));
    names.extend(COMMIT_VARIABLES.iter().find_map(|name| variable(name)));
    names.extend(branch.into_iter().flat_map(|branch| [format!("origin/{branch}"), branch.to_owned()]));
    // A push to the default branch is measured from what was there before it.
    let default =
        event.pointer("/repository/default_branch").and_then(|it| it.as_str()).map(|it| format!("refs/heads/{it}"));
    names.extend(
        field("/before")
            .filter(|_| branch.is_none() && default.is_some() && default == variable("GITHUB_REF"))
            .map(str::to_owned),
    );
    names
}
