//! Puts a prompt to a judge command or a model's API.

use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::failure::{Excerpt, tail};
use donegate_rules::secret::Secret;
use serde_json::Value;

use super::dialect::Dialect;
use super::{JudgeSettings, ModelSettings, Prompt, Ruling};
use crate::system::environment::Environment;
use crate::system::job::{Cancel, Job};
use crate::system::net;

/// How the cause of every error of [`Judge::ask`] begins.
pub const FAILED: &str = "the judge failed";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(180);
const REPLY_LIMIT: usize = 256 * 1024;
const QUOTED_BYTES: usize = 400;

pub struct Judge<'a> {
    pub settings: &'a JudgeSettings,
    pub env: &'a Environment,
    pub cancel: &'a Cancel,
}

impl Judge<'_> {
    /// An error is a judge that failed, which callers take as a refusal.
    pub fn ask(&self, prompt: &Prompt) -> Result<Ruling> {
        let text = prompt.to_string();
        let reply = match self.settings {
            JudgeSettings { anthropic: Some(model), .. } => self.call(Dialect::Anthropic, model, &text),
            JudgeSettings { openai: Some(model), .. } => self.call(Dialect::OpenAi, model, &text),
            JudgeSettings { command, .. } => self.run(command.as_deref().unwrap_or_default(), &text),
        };
        // A judge that echoes its input would hand back verdicts that the agent planted there.
        let ruling = reply.and_then(|reply| Ruling::find_in(reply.rsplit(&prompt.fence()).next().unwrap_or_default()));
        ruling.context(FAILED)
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }

    fn run(&self, command: &str, prompt: &str) -> Result<String> {
        let folder = tempfile::tempdir().context("cannot make its empty folder")?;
        let mut reply = Excerpt::new(REPLY_LIMIT);
        let job = Job::shell(command, self.timeout()).dir(&folder).env(self.env).var("PWD", folder.path());
        let outcome = job.input(prompt).cancel(self.cancel).stdout_to(&mut reply).run();
        if outcome.succeeded() {
            return Ok(reply.to_string());
        }
        let printed = format!("{reply} {}", outcome.output);
        Err(Error::failed(format!("its command {} {}", outcome.ending, quoted(&printed)).trim_end()))
    }

    fn call(&self, dialect: Dialect, model: &ModelSettings, prompt: &str) -> Result<String> {
        let from_environment = || self.env.get(dialect.key_variable()).filter(|_| model.base_url.is_none());
        let key = model.api_key.clone().or_else(|| from_environment().map(Secret::new)).unwrap_or_default();
        let started = Instant::now();
        let url = dialect.url(model.base_url.as_deref());
        let mut request = net::client(&url, self.env, self.timeout()).post(&url);
        for (name, value) in dialect.headers(&key) {
            request = request.header(name, value);
        }
        // A redirect would carry the key to wherever it points.
        let request = request.config().max_redirects(0).build();
        let mut reply = request.send_json(dialect.body(&model.model, prompt)).map_err(|error| match error {
            ureq::Error::Timeout(_) => Error::failed(format!("its API timed out after {:.0?}", started.elapsed())),
            error => Error::failed(format!("its API cannot be reached: {error}")),
        })?;
        let body = reply.body_mut().with_config().limit(4 * REPLY_LIMIT as u64).read_to_string();
        let body = key.scrub(&body.context("its API's answer cannot be read")?);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        // A gateway that has already sent its status reports a failure in the body.
        if reply.status().is_success() && json["error"].is_null() {
            return dialect.text(&json);
        }
        let said = quoted(json["error"]["message"].as_str().unwrap_or(&body));
        let error = Error::failed(format!("its API answered {} {said}", reply.status()).trim_end());
        let wait = reply.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        Err(match (reply.status().as_u16(), wait) {
            (401 | 403, _) => error.hint("the operator must set the judge's `apiKey`"),
            (_, Some(seconds)) => error.hint(format!("try again in {seconds} s")),
            _ => error,
        })
    }
}

pub(super) fn quoted(text: &str) -> String {
    let text = tail(text.trim(), QUOTED_BYTES);
    if text.is_empty() { String::new() } else { format!("({})", text.split_whitespace().collect::<Vec<_>>().join(" ")) }
}
