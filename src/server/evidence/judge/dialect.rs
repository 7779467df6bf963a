//! The two model APIs: what each is sent, and where it puts its answer.

use donegate_rules::error::{Error, Result};
use donegate_rules::secret::Secret;
use serde_json::{Value, json};

/// A model's thinking counts against it, and only what is used is paid for.
const MAX_TOKENS: u32 = 8192;
/// The reasons, in either dialect, for which a model stops short of a whole answer.
const UNFINISHED: [&str; 7] =
    ["max_tokens", "model_context_window_exceeded", "refusal", "length", "model_length", "content_filter", "error"];
/// Contexts are multiples of this many tokens, give or take those that a server keeps for itself.
const CONTEXT_STEP: usize = 1024;
const CONTEXT_SLACK: usize = 4;

#[derive(Clone, Copy)]
pub enum Dialect {
    Anthropic,
    OpenAi,
}

impl Dialect {
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }

    /// A base URL is as each vendor's own clients take it: OpenAI's includes `/v1`, Anthropic's does not.
    pub fn url(self, base: Option<&str>) -> String {
        let base = base.map(|base| base.trim_end_matches('/'));
        match self {
            Self::Anthropic => {
                format!("{}/v1/messages", base.unwrap_or("https://api.anthropic.com").trim_end_matches("/v1"))
            }
            Self::OpenAi => format!("{}/chat/completions", base.unwrap_or("https://api.openai.com/v1")),
        }
    }

    pub fn headers(self, key: &Secret) -> Vec<(&'static str, String)> {
        match self {
            Self::Anthropic => vec![("anthropic-version", "2023-06-01".into()), ("x-api-key", key.expose().into())],
            Self::OpenAi if key.is_empty() => Vec::new(),
            Self::OpenAi => vec![("authorization", format!("Bearer {}", key.expose()))],
        }
    }

    /// Only what every server of the dialect accepts: reasoning models refuse `temperature`, and OpenAI's
    /// refuse `max_tokens`.
    pub fn body(self, model: &str, prompt: &str) -> Value {
        let messages = json!([{"role": "user", "content": prompt}]);
        match self {
            Self::Anthropic => json!({"model": model, "max_tokens": MAX_TOKENS, "messages": messages}),
            Self::OpenAi => json!({"model": model, "messages": messages}),
        }
    }

    /// How many tokens the model read, if that was not the whole prompt. Ollama drops the start of a prompt that is
    /// too long and answers as usual, so only the count tells: it is too low, or it is the length of a context.
    pub fn cut_to(self, prompt: &str, reply: &Value) -> Option<usize> {
        let counts: &[_] = match self {
            Self::Anthropic => &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
            Self::OpenAi => &["prompt_tokens"],
        };
        let read =
            usize::try_from(counts.iter().filter_map(|count| reply["usage"][count].as_u64()).sum::<u64>()).ok()?;
        // No tokenizer joins two words.
        let words = prompt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
        let fills_a_context = (read + CONTEXT_SLACK) % CONTEXT_STEP <= 2 * CONTEXT_SLACK;
        (read >= CONTEXT_STEP / 2 && (read < words || fills_a_context)).then_some(read)
    }

    /// An answer that was cut off is none: a verdict in it may be one that the model was only weighing.
    pub fn text(self, reply: &Value) -> Result<String> {
        let choice = &reply["choices"][0];
        let (content, stop) = match self {
            Self::Anthropic => (&reply["content"], &reply["stop_reason"]),
            Self::OpenAi => (&choice["message"]["content"], &choice["finish_reason"]),
        };
        if let Some(reason) = stop.as_str().filter(|reason| UNFINISHED.contains(reason)) {
            return Err(Error::failed(format!("its model stopped short of an answer ({reason})")));
        }
        // Some servers of OpenAI's dialect give a list of blocks too. Blocks of thought have no `text`.
        let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
        Ok(blocks.chain([content]).filter_map(Value::as_str).collect())
    }
}
