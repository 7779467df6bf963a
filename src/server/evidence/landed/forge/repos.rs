//! The endpoints under `/repos`, which GitHub and Gitea spell almost alike.

use donegate_rules::error::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{self, Api, field};
use super::interface::{Merged, Proposal, PullDiff};
use crate::server::evidence::change::ChangedFile;
use crate::system::net;

/// How Gitea marks a draft. It also serves on a GitHub repository that has no drafts.
const DRAFT: &str = "WIP: ";
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;

#[derive(Deserialize)]
struct PullRequest {
    number: u64,
    html_url: String,
    merged_at: Option<Timestamp>,
    updated_at: Timestamp,
    base: Branch,
    head: Branch,
    stack: Option<Stack>,
}

#[derive(Deserialize)]
struct Stack {
    base: Branch,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    #[serde(default)]
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: String,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    additions: u64,
    deletions: u64,
}

impl From<PullRequest> for Merged {
    fn from(pull: PullRequest) -> Self {
        // In one of GitHub's stacks, `base` is only the pull request below.
        let target = pull.stack.map_or(pull.base.name, |stack| stack.base.name);
        Self {
            number: pull.number,
            url: pull.html_url,
            branch: pull.head.name,
            head: pull.head.sha,
            targets_default_branch: pull.base.repo.is_some_and(|repository| repository.default_branch == target),
            target,
        }
    }
}

pub struct Repos<'a> {
    pub api: Api<'a>,
    /// The parameter that asks for the largest page.
    pub page_size: &'static str,
}

impl Repos<'_> {
    pub fn path(&self, rest: &str) -> String {
        format!("repos/{}{rest}", self.api.location.hosted.repository)
    }

    pub fn get<T: DeserializeOwned>(&self, rest: &str) -> Result<T> {
        self.api.get(&self.path(rest))
    }

    /// `query` ends in `?` or `&`.
    pub fn list<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        self.api.list(&(self.path(query) + self.page_size))
    }

    pub fn default_branch(&self) -> Result<String> {
        field(&self.get("")?, "default_branch")
    }

    /// Neither forge filters by merge time, but a merge is an update, and `order` puts the latest first.
    pub fn merged_since(&self, since: Timestamp, order: &str) -> Result<Vec<Merged>> {
        let is_recent = |time: Timestamp| time.as_second() >= since.as_second();
        let query = self.path(&format!("/pulls?state=closed&{order}&{}", self.page_size));
        let pulls = self.api.list_while(&query, |pull: &PullRequest| is_recent(pull.updated_at))?;
        Ok(pulls.into_iter().filter(|pull| pull.merged_at.is_some_and(is_recent)).map(Merged::from).collect())
    }

    pub fn diff(&self, number: u64) -> Result<PullDiff> {
        let mut diff = PullDiff::default();
        for file in self.list::<File>(&format!("/pulls/{number}/files?"))? {
            let is_only_its_mode =
                matches!(file.status.as_str(), "modified" | "changed") && file.additions == 0 && file.deletions == 0;
            if !is_only_its_mode && !matches!(file.status.as_str(), "removed" | "deleted" | "unchanged") {
                diff.written.push(file.filename.clone());
            }
            diff.files.push(ChangedFile {
                path: file.filename,
                renamed_from: file.previous_filename.filter(|name| !name.is_empty()),
                lines: file.additions.saturating_add(file.deletions),
            });
        }
        Ok(diff)
    }

    pub fn commits(&self, number: u64) -> Result<Vec<String>> {
        self.list(&format!("/pulls/{number}/commits?"))?.iter().map(|commit| field(commit, "sha")).collect()
    }

    pub fn file(&self, commit: &str, path: &str) -> Result<(String, Vec<u8>)> {
        api::file(&self.get(&format!("/contents/{}?ref={commit}", net::escape(path)))?, "sha")
    }

    pub fn open_pull(&self, proposal: &Proposal<'_>) -> Result<Option<Value>> {
        Ok(self.list::<Value>("/pulls?state=open&")?.into_iter().find(|pull| {
            let repository = pull["head"]["repo"]["full_name"].as_str().unwrap_or_default();
            pull["head"]["ref"] == proposal.branch && repository.eq_ignore_ascii_case(proposal.home)
        }))
    }

    /// Returns its address. `is_marked` has the title say that it is a draft.
    pub fn edit(&self, pull: &Value, proposal: &Proposal<'_>, is_marked: bool) -> Result<String> {
        let path = self.path(&format!("/pulls/{}", pull["number"]));
        field(&self.api.send("PATCH", &path, &words(proposal, is_marked))?, "html_url")
    }

    /// Returns its address. A draft is the forge's own kind if it `has_drafts`, and is otherwise marked.
    pub fn create(&self, proposal: &Proposal<'_>, has_drafts: bool) -> Result<String> {
        let Proposal { home, branch, base, text } = *proposal;
        let owner = home.split('/').next().filter(|_| home != self.api.location.hosted.repository);
        let mut pull = words(proposal, text.is_draft && !has_drafts);
        pull["head"] = json!(owner.map_or_else(|| branch.to_owned(), |owner| format!("{owner}:{branch}")));
        (pull["base"], pull["draft"]) = (json!(base), json!(text.is_draft && has_drafts));
        field(&self.api.send("POST", &self.path("/pulls"), &pull)?, "html_url")
    }
}

fn words(Proposal { text, .. }: &Proposal<'_>, is_marked: bool) -> Value {
    let title = format!("{}{}", if is_marked { DRAFT } else { "" }, text.title);
    json!({"title": title, "body": text.body[..text.body.floor_char_boundary(LONGEST_BODY)]})
}
