//! The `judge` section of the server's configuration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::secret::Secret;

/// Who decides whether a condition is met. Give one of `command`, `anthropic` and `openai`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct JudgeSettings {
    /// A shell command that reads a prompt and prints `{"met": bool, "reason": "..."}`.
    pub command: Option<String>,
    /// The Anthropic Messages API.
    pub anthropic: Option<ModelSettings>,
    /// Any endpoint that speaks OpenAI's chat completions, local ones included.
    pub openai: Option<ModelSettings>,
    /// How long one question may take. Default: three minutes.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelSettings {
    pub model: String,
    /// Default: the vendor's own API.
    #[serde(default)]
    pub base_url: Option<String>,
    /// Default, for the vendor's own API only: `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`.
    #[serde(default)]
    pub api_key: Option<Secret>,
}

impl JudgeSettings {
    pub fn from_command(command: String) -> Self {
        Self { command: Some(command), ..Self::default() }
    }

    pub fn validate(&self) -> Result<()> {
        let command = self.command.as_ref().filter(|command| !command.trim().is_empty());
        if usize::from(command.is_some()) + self.anthropic.iter().chain(&self.openai).count() != 1 {
            return Err(Error::bad_input("`judge` must name exactly one judge")
                .hint("give it one of `command`, `anthropic` and `openai`, or leave it out"));
        }
        let is_web = |url: &str| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if self.model().and_then(|model| model.base_url.as_deref()).is_some_and(|url| !is_web(url)) {
            return Err(Error::bad_input("the judge's `baseUrl` is not an HTTP URL")
                .hint("write it in full, such as http://localhost:11434/v1"));
        }
        Ok(())
    }

    fn model(&self) -> Option<&ModelSettings> {
        self.anthropic.as_ref().or(self.openai.as_ref())
    }

    /// A stored copy has no key. It gets today's, if that is still for the same endpoint.
    pub fn with_key_from(mut self, today: Option<&Self>) -> Self {
        let today = today.cloned().unwrap_or_default();
        for (stored, today) in [(&mut self.anthropic, today.anthropic), (&mut self.openai, today.openai)] {
            if let Some(stored) = stored {
                stored.api_key =
                    today.filter(|today| today.base_url == stored.base_url).and_then(|today| today.api_key);
            }
        }
        self
    }

    /// For the setup summary.
    pub fn describe(&self) -> String {
        self.model().map(|model| model.model.clone()).or_else(|| self.command.clone()).unwrap_or_default()
    }
}
