//! Puts a prompt to a judge command or a model's API.

use std::time::Duration;

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::failure::{Excerpt, tail};
use donegate_rules::secret::Scrubber;

use super::api::Api;
use super::dialect::Dialect;
use super::prompt::BUDGET;
use super::{JudgeSettings, Prompt, Ruling};
use crate::system::environment::Environment;
use crate::system::job::{Cancel, Job};

/// How the cause of every error of [`Judge::ask`] begins.
pub const FAILED: &str = "the judge failed";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(180);
pub(super) const REPLY_LIMIT: usize = 256 * 1024;
const QUOTED_BYTES: usize = 400;

pub struct Judge<'a> {
    pub settings: &'a JudgeSettings,
    pub env: &'a Environment,
    pub cancel: &'a Cancel,
    /// Knows the secrets that must reach neither the judge nor, through its answer, the store.
    pub scrubber: &'a Scrubber,
}

impl Judge<'_> {
    /// An error is a judge that failed, which callers take as a refusal.
    pub fn ask(&self, prompt: Prompt) -> Result<Ruling> {
        let prompt = prompt.scrubbed(self.scrubber);
        let api = |dialect, model| Api { dialect, model, env: self.env, cancel: self.cancel, timeout: self.timeout() };
        let reply = match self.settings {
            JudgeSettings { anthropic: Some(model), .. } => api(Dialect::Anthropic, model).ask(&prompt),
            JudgeSettings { openai: Some(model), .. } => api(Dialect::OpenAi, model).ask(&prompt),
            JudgeSettings { command, .. } => self.run(command.as_deref().unwrap_or_default(), &prompt.render(BUDGET)),
        };
        // A judge that echoes its input would hand back verdicts that the agent planted there.
        let ruling = reply.and_then(|reply| Ruling::find_in(reply.rsplit(&prompt.fence()).next().unwrap_or_default()));
        match ruling.context(FAILED) {
            Ok(Ruling { met, reason }) => Ok(Ruling { met, reason: self.scrubber.scrub(&reason) }),
            Err(mut error) => {
                error.cause = self.scrubber.scrub(&error.cause);
                Err(error)
            }
        }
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
        let printed = self.scrubber.scrub(&format!("{reply} {}", outcome.output));
        Err(Error::failed(format!("its command {} {}", outcome.ending, quoted(&printed)).trim_end()))
    }
}

pub(super) fn quoted(text: &str) -> String {
    let text = tail(text.trim(), QUOTED_BYTES);
    if text.is_empty() { String::new() } else { format!("({})", text.split_whitespace().collect::<Vec<_>>().join(" ")) }
}
