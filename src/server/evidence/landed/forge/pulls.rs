//! Opens a branch's pull request, or brings the open one up to date.

use std::time::Duration;

use donegate_rules::error::{Error, Kind, Result};
use serde_json::{Value, json};

use super::api::{Api, Pauses};
use super::locate::{Forge, Probes, locate};
use crate::config::ForgeKind;
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;

/// How Gitea marks a draft. It also serves on a GitHub repository that has no drafts.
const DRAFT: &str = "WIP: ";
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 60_000;
/// Gitea takes in a push in the background, and until then has no such branch.
const PAUSES_MS: [u64; 5] = [100, 400, 1500, 3000, 5000];

pub struct PullText {
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

fn forge_of(visit: &Visit<'_>) -> Result<Forge> {
    locate(visit, &Probes::default()).ok_or_else(|| {
        Error::failed(format!("no forge is known to be behind the remote {}", visit.remote.name))
            .hint("name it under `forges` in the server's configuration")
    })
}

/// Fails now where opening a pull request would fail after a night's work.
pub fn default_branch(visit: &Visit<'_>) -> Result<String> {
    let (forge, pauses) = (forge_of(visit)?, Pauses::default());
    let api = Api::new(visit, &forge, &pauses);
    api.require_token()?;
    let repository = api.send("GET", &api.repository_url(), None)?;
    repository["default_branch"]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| Error::failed("the forge names no default branch"))
}

/// `branch` was pushed to `pushed_to`. Returns the pull request's address.
pub fn propose(visit: &Visit<'_>, pushed_to: &str, branch: &str, base: &str, text: &PullText) -> Result<String> {
    let (forge, pauses) = (forge_of(visit)?, Pauses::default());
    let api = Api::new(visit, &forge, &pauses);
    let home = Hosted::parse(pushed_to).map_or_else(|| forge.hosted.repository.clone(), |hosted| hosted.repository);
    let is_it = |pull: &Value| {
        let repository = pull["head"]["repo"]["full_name"].as_str().unwrap_or_default();
        pull["head"]["ref"] == branch && repository.eq_ignore_ascii_case(&home)
    };
    let open = api.list("pulls?state=open&", |_: &Value| true)?.into_iter().find(is_it);
    let (pulls, is_github) = (format!("{}/pulls", api.repository_url()), forge.kind == ForgeKind::Github);
    let title = |is_marked: bool| format!("{}{}", if is_marked { DRAFT } else { "" }, text.title);
    let body = &text.body[..text.body.floor_char_boundary(LONGEST_BODY)];

    let pull = if let Some(pull) = open {
        let switched = if is_github && pull["draft"] != text.is_draft {
            switch_draft(&api, &forge, &pull, text.is_draft)
        } else {
            Ok(())
        };
        let is_marked = text.is_draft && (!is_github || switched.is_err());
        let edit = json!({"title": title(is_marked), "body": body});
        let edited = api.send("PATCH", &format!("{pulls}/{}", pull["number"]), Some(&edit))?;
        if text.is_draft { edited } else { switched.map(|()| edited)? }
    } else {
        let owner = home.split('/').next().filter(|_| home != forge.hosted.repository);
        let head = owner.map_or_else(|| branch.to_owned(), |owner| format!("{owner}:{branch}"));
        let create = |draft: bool| {
            let pull = json!({"title": title(text.is_draft && !draft), "body": body, "head": head, "base": base, "draft": draft});
            api.send("POST", &pulls, Some(&pull))
        };
        let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
        loop {
            match create(text.is_draft && is_github) {
                Err(error) if is_github && error.cause.contains("Draft pull requests are not supported") => {
                    break create(false)?;
                }
                Err(error)
                    if error.kind == Kind::NotFound
                        && let Some(pause) = pauses.next() =>
                {
                    std::thread::sleep(pause)
                }
                created => break created?,
            }
        }
    };
    pull["html_url"]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| Error::failed("the forge did not say where the pull request is"))
}

/// GitHub offers this through GraphQL alone.
fn switch_draft(api: &Api<'_>, forge: &Forge, pull: &Value, is_draft: bool) -> Result<()> {
    let mutation = if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
    let query = format!("mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}");
    let url = format!("{}/graphql", forge.api_url.trim_end_matches("/v3"));
    let answer = api.send("POST", &url, Some(&json!({"query": query, "variables": {"id": pull["node_id"]}})))?;
    answer["errors"][0]["message"]
        .as_str()
        .map_or(Ok(()), |cause| Err(Error::failed(format!("it is still a draft: {cause}"))))
}
