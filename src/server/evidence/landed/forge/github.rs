//! GitHub and GitHub Enterprise.

use donegate_rules::error::{Context, Error, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, field, segment};
use super::interface::{Forge, Labelling, Merged, Proposal, PullDiff};
use super::repos::Repos;

/// A change of a branch, at the time when GitHub took it in. A commit's own date is its author's to choose.
#[derive(Deserialize)]
struct Push {
    timestamp: Timestamp,
    after: String,
}

pub struct GitHub<'a>(Repos<'a>);

impl<'a> GitHub<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Self(Repos { api, page_size: "per_page=100" })
    }

    /// GitHub offers this through GraphQL alone.
    fn switch_draft(&self, pull: &Value, is_draft: bool) -> Result<()> {
        if pull["draft"] == is_draft {
            return Ok(());
        }
        let mutation = if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query =
            format!("mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}");
        let url = format!("{}/graphql", self.0.api.location.api_url.trim_end_matches("/v3"));
        let answer =
            self.0.api.send_to("POST", &url, &json!({"query": query, "variables": {"id": pull["node_id"]}}))?;
        answer["errors"][0]["message"]
            .as_str()
            .map_or(Ok(()), |cause| Err(Error::failed(format!("it is still a draft: {cause}"))))
    }

    fn head_before(&self, pull: &Value, time: Timestamp) -> Result<Option<String>> {
        let (home, branch) = (field(&pull["head"]["repo"], "full_name")?, field(&pull["head"], "ref")?);
        let reference = segment(&format!("refs/heads/{branch}"));
        let pushes: Vec<Push> =
            self.0.api.get(&format!("repos/{home}/activity?ref={reference}&direction=desc&per_page=100"))?;
        Ok(pushes.into_iter().find(|push| push.timestamp < time).map(|push| push.after))
    }
}

impl Forge for GitHub<'_> {
    fn default_branch(&self) -> Result<String> {
        self.0.default_branch()
    }

    fn merged_since(&self, since: Timestamp) -> Result<Vec<Merged>> {
        self.0.merged_since(since, "sort=updated&direction=desc")
    }

    fn diff(&self, number: u64) -> Result<PullDiff> {
        self.0.diff(number)
    }

    fn commits(&self, number: u64) -> Result<Vec<String>> {
        self.0.commits(number)
    }

    fn file(&self, commit: &str, path: &str) -> Result<(String, Vec<u8>)> {
        self.0.file(commit, path)
    }

    fn propose(&self, proposal: &Proposal<'_>) -> Result<String> {
        let is_draft = proposal.text.is_draft;
        let Some(pull) = self.0.open_pull(proposal)? else {
            return match self.0.create(proposal, true) {
                Err(error) if error.cause.contains("Draft pull requests are not supported") => {
                    self.0.create(proposal, false)
                }
                created => created,
            };
        };
        let switched = self.switch_draft(&pull, is_draft);
        let address = self.0.edit(&pull, proposal, is_draft && switched.is_err())?;
        if is_draft { Ok(address) } else { switched.map(|()| address) }
    }

    fn labelling(&self, number: u64, label: &str) -> Result<Option<Labelling>> {
        let events: Vec<Value> = self.0.list(&format!("/issues/{number}/events?"))?;
        let last = events.iter().rposition(|event| event["label"]["name"] == label);
        let Some(at) = last.filter(|at| events[*at]["event"] == "labeled") else { return Ok(None) };
        let (event, pull) = (&events[at], self.0.get::<Value>(&format!("/pulls/{number}"))?);
        let by = field(&event["actor"], "login")?;
        let is_by_a_bot = event["actor"]["type"] != "User" || !event["performed_via_github_app"].is_null();
        // Those who may only triage can set labels too.
        let may_write = || -> Result<bool> {
            let access: Value = self.0.get(&format!("/collaborators/{}/permission", segment(&by)))?;
            Ok(matches!(access["permission"].as_str(), Some("admin" | "write")))
        };
        Ok(Some(Labelling {
            is_by_the_author: event["actor"]["id"] == pull["user"]["id"],
            is_by_a_maintainer: !is_by_a_bot && may_write()?,
            head: self.head_before(&pull, field(event, "created_at")?.parse().context("the label's time")?)?,
            base_has_changed: events[at..].iter().any(|event| event["event"] == "base_ref_changed"),
            is_by_a_bot,
            by,
        }))
    }
}
