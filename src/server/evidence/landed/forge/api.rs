//! Requests to one repository's part of a forge's API: tokens, pages and rate limits.

use std::collections::HashMap;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use donegate_rules::error::{Context, Error, Kind, Result};
use donegate_rules::secret::Secret;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Request, Response};

use super::locate::Location;
use crate::config::ForgeKind;
use crate::system::environment::Environment;
use crate::system::net;

const PAGE_LIMIT: u64 = 32 * 1024 * 1024;
const UNREADABLE: &str = "its answer cannot be read";
const DEFAULT_PAUSE: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

/// Until when each API has asked to be left alone. A caller with a token has a limit of its own.
#[derive(Default)]
pub struct Pauses(Mutex<HashMap<(String, bool), Timestamp>>);

/// Its paths start at the API's root.
pub struct Api<'a> {
    pub location: &'a Location,
    authorization: Option<Secret>,
    pauses: &'a Pauses,
    client: ureq::Agent,
    deadline: Instant,
}

impl<'a> Api<'a> {
    pub fn new(
        location: &'a Location,
        authorization: Option<Secret>,
        pauses: &'a Pauses,
        env: &Environment,
        deadline: Instant,
    ) -> Self {
        let client = net::client(&location.api_url, env, deadline.saturating_duration_since(Instant::now()));
        Self { location, authorization, pauses, client, deadline }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        json(self.request("GET", &self.url(path), None)?)
    }

    /// `query` has the size of a page in it.
    pub fn list<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        self.list_while(query, |_| true)
    }

    /// Reads pages for as long as the last item is `wanted`. It counts pages itself rather than follow
    /// links, which could lead the token to another host.
    pub fn list_while<T: DeserializeOwned>(&self, query: &str, wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1.. {
            let reply = self.request("GET", &self.url(&format!("{query}&page={page}")), None)?;
            let has_next = header(&reply, "link").is_some_and(|links| links.contains(r#"rel="next""#))
                || header(&reply, "x-next-page").is_some_and(|next| !next.is_empty());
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

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        self.send_to(method, &self.url(path), body)
    }

    pub fn send_to(&self, method: &str, url: &str, body: &Value) -> Result<Value> {
        json(self.request(method, url, Some(body))?)
    }

    pub fn require_token(&self) -> Result<()> {
        let error = || Error::failed(format!("there is no token for {}", self.location.hosted.host()));
        self.authorization.as_ref().map(drop).ok_or_else(|| error().hint(self.token_advice()))
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.location.api_url)
    }

    fn request(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Response<ureq::Body>> {
        let caller = (self.location.api_url.clone(), self.authorization.is_some());
        if let Some(until) = self.pauses.0.lock().get(&caller).filter(|until| **until > Timestamp::now()) {
            return Err(self.rate_limited(*until));
        }
        let mut request = Request::builder().method(method).uri(url).header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization.expose());
        }
        let content = body.map(Value::to_string).unwrap_or_default();
        let request =
            request.header("Content-Type", "application/json").body(content).context(self.location.hosted.host())?;
        let request = self
            .client
            .configure_request(request)
            .timeout_global(Some(self.deadline.saturating_duration_since(Instant::now())))
            // A renamed repository redirects within its host.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .build();
        let mut reply = self.client.run(request).context(self.location.hosted.host())?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let message = reply.body_mut().with_config().limit(64 * 1024).read_to_string().unwrap_or_default();
        if let Some(until) = pause_asked_by(&reply, &message, Timestamp::now()) {
            self.pauses.0.lock().insert(caller, until);
            return Err(self.rate_limited(until));
        }
        let mut error = Error::failed(format!("{} answered {}", self.location.hosted.host(), reply.status()));
        if body.is_some() {
            let said: Value = serde_json::from_str(&message).unwrap_or_default();
            let words = [&said["message"], &said["message"][0], &said["errors"][0]["message"], &said["error"]];
            let words = words.into_iter().filter_map(Value::as_str);
            error.cause.extend(words.map(|words| format!(": {words:.300}")));
        }
        error.kind = Kind::of_status(reply.status().as_u16());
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
        match self.location.kind {
            ForgeKind::Github => "the operator can run `gh auth login`",
            ForgeKind::Gitlab => "the operator can run `glab auth login`, or set GITLAB_TOKEN",
            _ => "the operator can add one under `forges` in the server's configuration",
        }
    }
}

/// A string that an answer must have.
pub fn field(answer: &Value, name: &str) -> Result<String> {
    answer[name].as_str().map(str::to_owned).ok_or_else(|| Error::failed(format!("the forge's answer has no {name}")))
}

/// The blob and the content of a file, from an answer whose `content` is Base64, which GitHub wraps.
pub fn file(answer: &Value, blob: &str) -> Result<(String, Vec<u8>)> {
    let content = answer["content"].as_str().unwrap_or_default().replace('\n', "");
    Ok((field(answer, blob)?, BASE64_STANDARD.decode(content).context(UNREADABLE)?))
}

/// Percent-encodes a name, slashes and all.
pub fn segment(name: &str) -> String {
    net::escape(name).replace('/', "%2F")
}

fn json<T: DeserializeOwned>(mut reply: Response<ureq::Body>) -> Result<T> {
    reply.body_mut().with_config().limit(PAGE_LIMIT).read_json().context(UNREADABLE)
}

fn header<'a, B>(reply: &'a Response<B>, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

/// When to come back, if a refusal is a rate limit.
fn pause_asked_by<B>(reply: &Response<B>, message: &str, now: Timestamp) -> Option<Timestamp> {
    let number = |name: &str| header(reply, name)?.parse::<i64>().ok();
    let reset = ["x-ratelimit", "ratelimit"]
        .into_iter()
        .find_map(|it| number(&format!("{it}-reset")).filter(|_| number(&format!("{it}-remaining")) == Some(0)));
    let seconds = number("retry-after").or(reset.map(|reset| reset.saturating_sub(now.as_second())));
    let is_limit = match reply.status().as_u16() {
        403 => seconds.is_some() || message.contains("rate limit"),
        status => status == 429,
    };
    let pause = seconds.map_or(DEFAULT_PAUSE, SignedDuration::from_secs).clamp(SignedDuration::ZERO, LONGEST_PAUSE);
    is_limit.then(|| now + pause)
}
