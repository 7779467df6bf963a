//! The pull request endpoints, which GitHub and Gitea spell almost alike.

use std::collections::HashMap;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use donegate_rules::error::{Context, Error, Kind, Result};
use donegate_rules::secret::Secret;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Request, Response};

use super::ForgeKind;
use super::credentials::authorization;
use super::locate::Forge;
use crate::server::evidence::change::ChangedFile;
use crate::server::evidence::landed::Visit;
use crate::system::net;

const PAGE_LIMIT: u64 = 32 * 1024 * 1024;
const UNREADABLE: &str = "its answer cannot be read";
const DEFAULT_PAUSE: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    merged_at: Option<Timestamp>,
    updated_at: Timestamp,
    base: Branch,
    pub head: Branch,
    stack: Option<Stack>,
}

#[derive(Deserialize)]
struct Stack {
    base: Branch,
}

#[derive(Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    #[serde(default)]
    pub sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: String,
}

impl PullRequest {
    /// The branch that it is merged into. In one of GitHub's stacks, `base` is only the pull request below.
    pub fn target(&self) -> &String {
        &self.stack.as_ref().map_or(&self.base, |stack| &stack.base).name
    }

    pub fn targets_default_branch(&self) -> bool {
        self.base.repo.as_ref().is_some_and(|repository| repository.default_branch == *self.target())
    }
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    status: String,
    additions: u64,
    deletions: u64,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct Contents {
    sha: String,
    /// Base64, which GitHub wraps. A large file has none.
    content: Option<String>,
}

#[derive(Default)]
pub struct PullDiff {
    pub files: Vec<ChangedFile>,
    /// The paths that it adds or changes.
    pub written: Vec<String>,
}

/// Until when each API has asked to be left alone. A caller with a token has a limit of its own.
#[derive(Default)]
pub struct Pauses(Mutex<HashMap<(String, bool), Timestamp>>);

pub struct Api<'a> {
    forge: &'a Forge,
    authorization: Option<Secret>,
    pauses: &'a Pauses,
    client: ureq::Agent,
    deadline: Instant,
}

impl<'a> Api<'a> {
    pub fn new(visit: &Visit<'_>, forge: &'a Forge, pauses: &'a Pauses) -> Self {
        let client = net::client(&forge.api_url, visit.inquiry.env, visit.time_left());
        Self { forge, authorization: authorization(visit, forge), pauses, client, deadline: visit.deadline }
    }

    pub fn repository_url(&self) -> String {
        format!("{}/repos/{}", self.forge.api_url, self.forge.hosted.repository)
    }

    /// Neither forge filters by merge time, but a merge is an update, and both sort by that.
    pub fn merged_since(&self, since: Timestamp) -> Result<Vec<PullRequest>> {
        let order =
            if self.forge.kind == ForgeKind::Github { "sort=updated&direction=desc" } else { "sort=recentupdate" };
        let is_recent = |time: Timestamp| time.as_second() >= since.as_second();
        let mut pulls =
            self.list(&format!("pulls?state=closed&{order}&"), |pull: &PullRequest| is_recent(pull.updated_at))?;
        pulls.retain(|pull| pull.merged_at.is_some_and(is_recent));
        Ok(pulls)
    }

    pub fn diff(&self, pull: &PullRequest) -> Result<PullDiff> {
        let mut diff = PullDiff::default();
        for file in self.list(&format!("pulls/{}/files?", pull.number), |_: &File| true)? {
            let is_only_its_mode =
                matches!(file.status.as_str(), "modified" | "changed") && file.additions == 0 && file.deletions == 0;
            if !is_only_its_mode && !matches!(file.status.as_str(), "removed" | "deleted" | "unchanged") {
                diff.written.push(file.filename.clone());
            }
            let renamed_from = file.previous_filename.filter(|name| !name.is_empty());
            diff.files.push(ChangedFile {
                path: file.filename,
                renamed_from,
                lines: file.additions.saturating_add(file.deletions),
            });
        }
        Ok(diff)
    }

    /// As they were on its branch, before any squash or rebase.
    pub fn commits(&self, pull: &PullRequest) -> Result<Vec<String>> {
        let commits = self.list(&format!("pulls/{}/commits?", pull.number), |_: &Commit| true)?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    /// The blob and the content of a file as the pull request left it.
    pub fn content(&self, pull: &PullRequest, path: &str) -> Result<(String, Vec<u8>)> {
        let path = net::escape(path);
        let Contents { sha, content } =
            json(self.get(&format!("{}/contents/{path}?ref={}", self.repository_url(), pull.head.sha))?)?;
        Ok((sha, BASE64_STANDARD.decode(content.unwrap_or_default().replace('\n', "")).context(UNREADABLE)?))
    }

    /// Reads pages for as long as the last item is `wanted`. It counts pages itself rather than follow
    /// links, which could lead the token to another host.
    pub fn list<T: DeserializeOwned>(&self, query: &str, wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let size = if self.forge.kind == ForgeKind::Github { "per_page=100" } else { "limit=50" };
        let mut items = Vec::new();
        for page in 1.. {
            let reply = self.get(&format!("{}/{query}{size}&page={page}", self.repository_url()))?;
            let has_next = header(&reply, "link").is_some_and(|links| links.contains(r#"rel="next""#));
            // Forgejo sends `null` for an entry that it cannot load.
            let batch: Vec<Option<T>> = json(reply)?;
            let goes_on = has_next && !batch.is_empty() && batch.iter().flatten().next_back().is_none_or(&wanted);
            items.extend(batch.into_iter().flatten());
            if !goes_on {
                break;
            }
        }
        Ok(items)
    }

    pub fn require_token(&self) -> Result<()> {
        let error = || Error::failed(format!("there is no token for {}", self.forge.hosted.host()));
        self.authorization.as_ref().map(drop).ok_or_else(|| error().hint(self.token_advice()))
    }

    pub fn send(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Value> {
        json(self.request(method, url, body)?)
    }

    fn get(&self, url: &str) -> Result<Response<ureq::Body>> {
        self.request("GET", url, None)
    }

    fn request(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Response<ureq::Body>> {
        let caller = (self.forge.api_url.clone(), self.authorization.is_some());
        if let Some(until) = self.pauses.0.lock().get(&caller).filter(|until| **until > Timestamp::now()) {
            return Err(self.rate_limited(*until));
        }
        let mut request = Request::builder().method(method).uri(url).header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization.expose());
        }
        let content = body.map(Value::to_string).unwrap_or_default();
        let request =
            request.header("Content-Type", "application/json").body(content).context(self.forge.hosted.host())?;
        let request = self
            .client
            .configure_request(request)
            .timeout_global(Some(self.deadline.saturating_duration_since(Instant::now())))
            // A renamed repository redirects within its host.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .build();
        let mut reply = self.client.run(request).context(self.forge.hosted.host())?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let message = reply.body_mut().with_config().limit(64 * 1024).read_to_string().unwrap_or_default();
        if let Some(until) = pause_asked_by(&reply, &message, Timestamp::now()) {
            self.pauses.0.lock().insert(caller, until);
            return Err(self.rate_limited(until));
        }
        let mut error = Error::failed(format!("{} answered {}", self.forge.hosted.host(), reply.status()));
        if body.is_some() {
            let said: Value = serde_json::from_str(&message).unwrap_or_default();
            let words = [&said["message"], &said["errors"][0]["message"]].into_iter().filter_map(Value::as_str);
            error.cause.extend(words.map(|words| format!(": {words:.300}")));
            error.kind = Kind::of_status(reply.status().as_u16());
        }
        Err(match (reply.status().as_u16(), &self.authorization) {
            (401 | 403 | 404, Some(_)) if body.is_some() => error.hint("check that the token may write pull requests"),
            (401 | 403 | 404, Some(_)) => error.hint("check that the token may read this repository's pull requests"),
            (401 | 403 | 404, None) => {
                error.hint(format!("a private repository needs a token: {}", self.token_advice()))
            }
            _ => error,
        })
    }

    fn rate_limited(&self, until: Timestamp) -> Error {
        let minutes = (Timestamp::now().duration_until(until).as_secs_f64() / 60.0).ceil().max(1.0);
        let error = Error::failed(format!("its rate limit is used up for the next {minutes} min"));
        if self.authorization.is_some() {
            error
        } else {
            error.hint(format!("a token raises it: {}", self.token_advice()))
        }
    }

    fn token_advice(&self) -> &'static str {
        match self.forge.kind {
            ForgeKind::Github => "the operator can run `gh auth login`",
            _ => "the operator can add one under `forges` in the server's configuration",
        }
    }
}

fn json<T: DeserializeOwned>(mut reply: Response<ureq::Body>) -> Result<T> {
    reply.body_mut().with_config().limit(PAGE_LIMIT).read_json().context(UNREADABLE)
}

fn header<'a, B>(reply: &'a Response<B>, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

/// When to come back, if a refusal is a rate limit.
fn pause_asked_by<B>(reply: &Response<B>, message: &str, now: Timestamp) -> Option<Timestamp> {
    let number = |name| header(reply, name)?.parse::<i64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let seconds = number("retry-after").or(reset.map(|reset| reset.saturating_sub(now.as_second())));
    let is_limit = match reply.status().as_u16() {
        403 => seconds.is_some() || message.contains("rate limit"),
        status => status == 429,
    };
    let pause = seconds.map_or(DEFAULT_PAUSE, SignedDuration::from_secs).clamp(SignedDuration::ZERO, LONGEST_PAUSE);
    is_limit.then(|| now + pause)
}
