//! Finds where a change starts, and what a clone must fetch to show that.

use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_watchers::Id;

use super::ci::Ci;
use crate::system::git::Git;

const DEFAULT_BRANCHES: [&str; 7] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop"];
/// How much history a shallow clone fetches, before it fetches all.
const DEPTHS: [u32; 2] = [50, 1000];

pub struct Range {
    /// The commit that the change will be merged into, whose configuration counts.
    pub base: Id,
    /// The merge base.
    pub start: Id,
    pub head: Id,
    /// The base as the user would write it.
    pub name: String,
    /// An empty change would mean that the wrong commits were compared.
    pub must_differ: bool,
    /// The base that the CI names has the head already. Files that the job left in the work tree are no change.
    pub is_in_the_ci_base: bool,
}

/// The search for one change's range.
pub struct Search<'a> {
    git: Git,
    ci: &'a Ci,
    base: Option<&'a str>,
    head: &'a str,
    /// The option that names the head.
    option: &'static str,
    default_branch: Option<String>,
}

fn is_an_id(name: &str) -> bool {
    Id::parse(name.as_bytes()).is_some()
}

impl<'a> Search<'a> {
    pub fn new(folder: &Path, ci: &'a Ci, base: Option<&'a str>, head: Option<&'a str>) -> Result<Self> {
        let is_malformed = |it: &&str| it.is_empty() || it.starts_with(['-', '^']) || it.contains("..");
        if let Some(revision) = base.into_iter().chain(head).find(is_malformed) {
            let error = Error::bad_input(format!("`{revision}` is not one commit"));
            return Err(error.hint("name a branch, a tag or a commit"));
        }
        let git = Git::as_user(folder).var("GIT_NO_LAZY_FETCH", "1");
        Ok(Self { git, ci, base, head: head.unwrap_or("HEAD"), option: "--head", default_branch: ci.default_branch() })
    }

    pub fn named_by(self, option: &'static str) -> Self {
        Self { option, ..self }
    }

    /// With what the clone has.
    pub fn here(&self) -> Result<Range> {
        self.resolve(false)
    }

    /// Brings the base up to date, with as little history as will do.
    pub fn fetching(mut self) -> Result<Range> {
        if self.base.is_none() && self.default_branch.is_none() && self.ci.branch().is_none() {
            self.default_branch = self.default_of_origin();
        }
        let attempt = |depth| {
            let fetch = self.git.clone().var("GIT_TERMINAL_PROMPT", "0").args(self.fetch(depth)?);
            let fetched = fetch.args(["--quiet", "--no-tags", "--no-recurse-submodules"]).bytes();
            self.resolve(fetched.is_ok()).map_err(|error| match fetched {
                Err(failure) => Error { cause: format!("{}, and {}", error.cause, failure.cause), ..error },
                Ok(_) => error,
            })
        };
        let depths = if self.is_shallow()? { &DEPTHS[..] } else { &[] };
        depths.iter().find_map(|depth| attempt(Some(*depth)).ok()).map_or_else(|| attempt(None), Ok)
    }

    fn default_of_origin(&self) -> Option<String> {
        let ask = self.git.clone().var("GIT_TERMINAL_PROMPT", "0").args(["ls-remote", "--symref", "origin", "HEAD"]);
        Some(ask.text().ok()?.strip_prefix("ref: refs/heads/")?.split_once('\t')?.0.to_owned())
    }

    fn resolve(&self, is_fetched: bool) -> Result<Range> {
        let mut named =
            self.base.map_or_else(|| self.ci.bases(&self.git, self.head, is_fetched), |it| vec![it.to_owned()]);
        // A CI's clone has no local branch of that name.
        named.extend(
            self.base.filter(|it| is_fetched && !it.contains(['~', '^', '@'])).map(|it| format!("origin/{it}")),
        );
        let is_a_guess = named.is_empty();
        let defaults = self.default_branch.as_ref().map(|it| format!("origin/{it}"));
        let candidates =
            if is_a_guess { defaults.into_iter().chain(DEFAULT_BRANCHES.map(String::from)).collect() } else { named };
        let mut unrelated = None;
        for name in candidates.iter().filter(|name| !name.starts_with('-')) {
            // Git would prefer a tag called `origin/main`, which the change's author can push.
            let folder = if name.starts_with("origin/") { "refs/remotes/" } else { "" };
            let both = format!("{folder}{name}^{{commit}}...{}^{{commit}}", self.head);
            // After the answer to the option, this prints the head, the base and each merge base.
            let Ok(printed) = self.git.args(["rev-parse", "--is-shallow-repository", &both, "--"]).text() else {
                continue;
            };
            let ids = printed.lines().filter_map(|line| Id::parse(line.trim_start_matches('^').as_bytes()));
            // Where history is cut between the two, a later merge base may lie behind the cut.
            let is_cut = || -> Result<bool> {
                let ends = self.git.args(["rev-list", "--max-parents=0", "-1", &both, "--"]);
                Ok(printed.starts_with("true") && !ends.text()?.is_empty())
            };
            match ids.collect::<Vec<_>>()[..] {
                [head, base, start, ..] if start == base || start == head || !is_cut()? => {
                    if is_a_guess && start == base && self.is_own_branch(name, base == head) {
                        let cause =
                            format!("{name} is this change's own branch, and may not be what it will be merged into");
                        return Err(Error::bad_input(cause).hint("name the base with `--base`"));
                    }
                    let is_in_its_base = start == head && self.base.is_none() && self.ci.pushes_to().is_none();
                    return Ok(Range {
                        base,
                        start,
                        head,
                        name: name.clone(),
                        must_differ: is_a_guess,
                        is_in_the_ci_base: is_in_its_base && !is_a_guess,
                    });
                }
                _ => unrelated = unrelated.or(Some(name.as_str())),
            }
        }
        Err(self.failure(unrelated, (!is_a_guess).then(|| candidates[0].as_str()))?)
    }

    /// A clone takes for `origin/HEAD` whatever its source had checked out, which may be the change itself.
    fn is_own_branch(&self, guess: &str, is_at_the_head: bool) -> bool {
        let is_usual = |branch: &str| DEFAULT_BRANCHES.contains(&branch);
        if self.ci.default_branch().is_some() || guess.strip_prefix("origin/").is_none_or(is_usual) {
            return false;
        }
        let ask = |words: &[&str]| self.git.args(words).text().unwrap_or_default();
        let both = ask(&["rev-parse", "--symbolic-full-name", &format!("refs/remotes/{guess}"), self.head]);
        let mut names = both.lines();
        let branch = names.next().and_then(|it| it.strip_prefix("refs/remotes/origin/"));
        let Some(branch) = branch.filter(|it| !is_usual(it)) else { return false };
        let is_own =
            names.next().and_then(|it| it.strip_prefix("refs/heads/")).map_or(is_at_the_head, |it| it == branch);
        // A clone of all branches that has no usual one shows that the default just has another name.
        let may_have_another = || {
            let remote = ask(&["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin"]);
            remote.lines().any(is_usual) || !ask(&["config", "--get-all", "remote.origin.fetch"]).contains('*')
        };
        is_own && may_have_another()
    }

    /// `unrelated` is a base that is here, and `named` one that was asked for.
    fn failure(&self, unrelated: Option<&str>, named: Option<&str>) -> Result<Error> {
        let (head, arguments) = (self.head, self.fetch(None)?);
        let fetch = format!("run `git {}`", shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default());
        let (cause, hint) = match (self.head_commit(), unrelated, named) {
            (Err(_), ..) if is_an_id(head) => (format!("the change's commit, {head}, is not in this clone"), fetch),
            (Err(error), ..) => (
                format!("`{head}` names no commit ({})", error.cause),
                format!("name one with `{}`, or commit first", self.option),
            ),
            (_, Some(name), _) if !self.is_shallow()? => {
                (format!("{name} and {head} share no history"), "name another `--base`".to_owned())
            }
            (_, Some(name), _) => (format!("this clone is too shallow to show where {head} left {name}"), fetch),
            (_, None, None) => (
                "cannot tell what this change will be merged into".to_owned(),
                format!("name it with `--base`, or {fetch}"),
            ),
            (_, None, Some(name)) => {
                let is_a_local_branch = self.base.is_some() && self.source().ends_with(&format!("/origin/{name}"));
                let then =
                    if is_a_local_branch { format!(", then pass `--base origin/{name}`") } else { String::new() };
                (format!("the base, {name}, is not in this clone"), fetch + &then)
            }
        };
        Ok(Error::bad_input(cause).hint(hint))
    }

    /// The arguments with which git fetches both ends of the change, to `depth` or else whole.
    fn fetch(&self, depth: Option<u32>) -> Result<Vec<String>> {
        let extent = depth.map_or("--unshallow".to_owned(), |depth| format!("--depth={depth}"));
        // A depth holds only for what is named, while all history comes for every commit that is here.
        let head = match self.head_commit() {
            Ok(commit) => depth.map(|_| commit),
            Err(_) => is_an_id(self.head).then(|| self.head.to_owned()),
        };
        let arguments = [Some("fetch".to_owned()), self.is_shallow()?.then_some(extent), Some("origin".to_owned())];
        Ok(arguments.into_iter().chain([Some(self.source()), head]).flatten().collect())
    }

    /// What to fetch for the base: every branch, where nothing names it.
    fn source(&self) -> String {
        let named = self.base.map(|it| it.trim_start_matches("origin/").to_owned()).or_else(|| self.ci.branch());
        let commit = || self.ci.bases(&self.git, self.head, false).into_iter().find(|it| is_an_id(it));
        match named.or_else(commit).or_else(|| self.default_branch.clone()).unwrap_or("*".to_owned()) {
            commit if is_an_id(&commit) => commit,
            relative if relative.contains(['~', '^', '@']) => "HEAD".to_owned(),
            branch => format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"),
        }
    }

    fn head_commit(&self) -> Result<String> {
        self.git.args(["rev-parse", "--verify", &format!("{}^{{commit}}", self.head)]).text()
    }

    fn is_shallow(&self) -> Result<bool> {
        let answer = self.git.args(["rev-parse", "--is-shallow-repository"]).text();
        Ok(answer.map_err(|error| Error::bad_input(error.cause))? == "true")
    }
}
