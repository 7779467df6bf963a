//! Puts a prompt to a model's API: again where the API asks for that, and shorter where the model cannot hold it.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::secret::Secret;
use jiff::Timestamp;
use serde_json::Value;
use ureq::http::HeaderMap;

use super::backend::{REPLY_LIMIT, quoted};
use super::dialect::Dialect;
use super::prompt::BUDGET;
use super::{ModelSettings, Prompt};
use crate::system::environment::Environment;
use crate::system::job::Cancel;
use crate::system::net;

const MOST_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(50);
/// A shorter prompt has no room for the work beside the question.
const LEAST_BUDGET: usize = 3000;
/// Code takes about three bytes a token, and the answer needs room too.
const BYTES_PER_TOKEN: usize = 2;

/// These come as 429 too, and no wait mends them.
const SPENT: [&str; 2] = ["insufficient_quota", "enforced_spend_limit_reached"];
const TOO_LONG: [&str; 5] =
    ["prompt is too long", "context length", "context_length", "context size", "context window"];

pub struct Api<'a> {
    pub dialect: Dialect,
    pub model: &'a ModelSettings,
    pub env: &'a Environment,
    pub cancel: &'a Cancel,
    /// For all the tries together.
    pub timeout: Duration,
}

/// Why one try brought no answer.
enum Setback {
    Lasting(Error),
    /// With the wait that the API asks for.
    Passing(Error, Option<Duration>),
    /// With the length that may fit.
    TooLong(Error, usize),
}

impl Api<'_> {
    pub fn ask(&self, prompt: &Prompt) -> Result<String> {
        let (deadline, mut budget, mut retries) = (Instant::now() + self.timeout, BUDGET, 0);
        loop {
            let text = prompt.render(budget);
            match self.try_once(&text, deadline) {
                Ok(reply) => return Ok(reply),
                Err(Setback::Lasting(error)) => return Err(error),
                Err(Setback::TooLong(error, fitting)) => {
                    budget = fitting.min(budget.min(text.len()) * 3 / 4);
                    if budget < LEAST_BUDGET {
                        return Err(error.hint("give the model a longer context, as OLLAMA_CONTEXT_LENGTH does"));
                    }
                }
                Err(Setback::Passing(error, asked)) => {
                    // Runs that failed together should not come back together.
                    let jitter = 1.0 + f64::from(Timestamp::now().subsec_microsecond() % 250) / 1000.0;
                    let wait = asked.unwrap_or((FIRST_WAIT * 2u32.pow(retries)).mul_f64(jitter));
                    retries += 1;
                    let is_too_late = wait >= deadline.saturating_duration_since(Instant::now());
                    if retries > MOST_RETRIES || is_too_late || !self.sleep(wait) {
                        return Err(error.hint(format!("try again in {:.0} s", wait.as_secs_f64().ceil())));
                    }
                }
            }
        }
    }

    /// Returns whether the answer is still wanted.
    fn sleep(&self, wait: Duration) -> bool {
        let until = Instant::now() + wait;
        while !self.cancel.is_cancelled() && Instant::now() < until {
            std::thread::sleep(TICK);
        }
        !self.cancel.is_cancelled()
    }

    fn try_once(&self, prompt: &str, deadline: Instant) -> Result<String, Setback> {
        let Self { dialect, model, .. } = self;
        let from_environment = || self.env.get(dialect.key_variable()).filter(|_| model.base_url.is_none());
        let key = model.api_key.clone().or_else(|| from_environment().map(Secret::new)).unwrap_or_default();
        let url = dialect.url(model.base_url.as_deref());
        let mut request = net::client(&url, self.env, deadline.saturating_duration_since(Instant::now())).post(&url);
        for (name, value) in dialect.headers(&key) {
            request = request.header(name, value);
        }
        // A redirect would carry the key to wherever it points.
        let request = request.config().max_redirects(0).build();
        let mut reply = request.send_json(dialect.body(&model.model, prompt)).map_err(|it| self.unreached(it))?;
        let body = reply.body_mut().with_config().limit(4 * REPLY_LIMIT as u64).read_to_string();
        let body = key.scrub(&body.map_err(|it| self.unreached(it))?);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        if reply.status().is_success() && json["error"].is_null() {
            // The vendors refuse a prompt that is too long.
            return match dialect.cut_to(prompt, &json).filter(|_| model.base_url.is_some()) {
                Some(tokens) => {
                    let error = Error::failed(format!("its server cut the prompt to {tokens} tokens"));
                    Err(Setback::TooLong(error, tokens * BYTES_PER_TOKEN))
                }
                None => dialect.text(&json).map_err(Setback::Lasting),
            };
        }

        let said = quoted(json["error"]["message"].as_str().unwrap_or(&body));
        let error = Error::failed(format!("its API answered {} {said}", reply.status()).trim_end());
        // A gateway that has already sent its status reports a failure in the body.
        let in_body = json["error"]["code"].as_u64().filter(|_| reply.status().is_success());
        let status = in_body.unwrap_or(reply.status().as_u16().into());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.to_lowercase().contains(phrase));
        Err(match (status, header(reply.headers(), "x-should-retry")) {
            (401 | 403, _) => Setback::Lasting(error.hint("the operator must set the judge's `apiKey`")),
            _ if status == 413 || says(&TOO_LONG) => Setback::TooLong(error, prompt.len() / 2),
            (_, advice) if advice == Some("false") || says(&SPENT) => Setback::Lasting(error),
            (408 | 409 | 429 | 500.., _) | (_, Some("true")) => Setback::Passing(error, wait_asked(reply.headers())),
            _ => Setback::Lasting(error),
        })
    }

    fn unreached(&self, error: ureq::Error) -> Setback {
        let failure = Error::failed(format!("its API cannot be reached: {error}"));
        match error {
            ureq::Error::Timeout(_) => {
                Setback::Lasting(Error::failed(format!("its API timed out after {:.0?}", self.timeout)))
            }
            ureq::Error::Io(error) if error.kind() != ErrorKind::ConnectionRefused => Setback::Passing(failure, None),
            _ => Setback::Lasting(failure),
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn wait_asked(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
