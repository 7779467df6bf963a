//! Gitea and Forgejo.

use std::time::Duration;

use donegate_rules::error::{Kind, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::api::{Api, field};
use super::interface::{Forge, Labelling, Merged, Proposal, PullDiff};
use super::repos::Repos;

/// Gitea takes in a push in the background, and until then has no such branch.
const PAUSES_MS: [u64; 5] = [100, 400, 1500, 3000, 5000];

pub struct Gitea<'a>(Repos<'a>);

impl<'a> Gitea<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Self(Repos { api, page_size: "limit=50" })
    }

    /// Its pages do not say whether another follows.
    fn timeline(&self, number: u64) -> Result<Vec<Value>> {
        let mut events = Vec::new();
        for page in 1.. {
            let path = format!("/issues/{number}/timeline?{}&page={page}", self.0.page_size);
            match self.0.get::<Option<Vec<Value>>>(&path)? {
                Some(batch) if !batch.is_empty() => events.extend(batch),
                _ => break,
            }
        }
        Ok(events)
    }
}

impl Forge for Gitea<'_> {
    fn default_branch(&self) -> Result<String> {
        self.0.default_branch()
    }

    fn merged_since(&self, since: Timestamp) -> Result<Vec<Merged>> {
        self.0.merged_since(since, "sort=recentupdate")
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
        if let Some(pull) = self.0.open_pull(proposal)? {
            return self.0.edit(&pull, proposal, proposal.text.is_draft);
        }
        for pause in PAUSES_MS {
            match self.0.create(proposal, false) {
                Err(error) if error.kind == Kind::NotFound => std::thread::sleep(Duration::from_millis(pause)),
                created => return created,
            }
        }
        self.0.create(proposal, false)
    }

    fn labelling(&self, number: u64, label: &str) -> Result<Option<Labelling>> {
        let events = self.timeline(number)?;
        let last = events.iter().rposition(|event| event["type"] == "label" && event["label"]["name"] == label);
        // The body is empty where the label was taken off.
        let Some(at) = last.filter(|at| events[*at]["body"] == "1") else { return Ok(None) };
        let (user, pull) = (&events[at]["user"], self.0.get::<Value>(&format!("/pulls/{number}"))?);
        let push = events[..at].iter().rfind(|event| event["type"] == "pull_push");
        let push = push.and_then(|push| serde_json::from_str::<Value>(push["body"].as_str()?).ok());
        Ok(Some(Labelling {
            by: field(user, "login")?,
            is_by_the_author: user["id"] == pull["user"]["id"],
            // The account that jobs run as has a negative number.
            is_by_a_bot: user["id"].as_u64().is_none(),
            // Nobody else can set a label.
            is_by_a_maintainer: true,
            head: push.and_then(|push| Some(push["commit_ids"].as_array()?.last()?.as_str()?.to_owned())),
            base_has_changed: events[at..].iter().any(|event| event["type"] == "change_target_branch"),
        }))
    }
}
