//! What an agent's turn took, and what it said, as its CLI reports them.

use std::fmt::{self, Display};
use std::iter::Sum;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::verdict::wording::count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub calls: usize,
    /// The time that the calls took.
    pub seconds: f64,
    /// Cached ones too. Absent if no call reported any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// Of the calls that reported a cost. Absent if none did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The calls that reported none.
    pub unpriced_calls: usize,
}

fn plus<T: Sum>(one: Option<T>, other: Option<T>) -> Option<T> {
    (one.is_some() || other.is_some()).then(|| one.into_iter().chain(other).sum())
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            calls: sum.calls + one.calls,
            seconds: sum.seconds + one.seconds,
            input_tokens: plus(sum.input_tokens, one.input_tokens),
            output_tokens: plus(sum.output_tokens, one.output_tokens),
            cost_usd: plus(sum.cost_usd, one.cost_usd),
            unpriced_calls: sum.unpriced_calls + one.unpriced_calls,
        })
    }
}

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.calls == 0 {
            return f.write_str("no agent call");
        }
        write!(f, "{} in {:#}", count(self.calls, "call"), SignedDuration::from_secs(self.seconds.round() as i64))?;
        if let (Some(input), Some(output)) = (self.input_tokens, self.output_tokens) {
            write!(f, ", {input} tokens in and {output} out")?;
        }
        match (self.cost_usd, self.unpriced_calls) {
            (None, _) => f.write_str(", no cost reported"),
            (Some(cost), 0) => write!(f, ", ${cost:.2}"),
            (Some(cost), unpriced) => write!(f, ", at least ${cost:.2} ({} reported no cost)", count(unpriced, "call")),
        }
    }
}

/// The output of one turn, read.
pub struct Answer {
    /// What the agent said, then any error of its CLI. The output itself where that is plain text.
    pub text: String,
    pub usage: Usage,
}

impl Answer {
    /// Knows the JSON output of Claude Code, Codex and Gemini CLI.
    pub fn read(output: &str, elapsed: Duration) -> Self {
        let (mut said, mut error, mut used) = (None, None, Vec::new());
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let starts = output.match_indices("\n{").map(|(at, _)| at + 1).chain(output.starts_with('{').then_some(0));
        let mut starts: Vec<_> = starts.collect();
        starts.sort_unstable();
        let json_at = |at: usize| serde_json::Deserializer::from_str(&output[at..]).into_iter::<Value>().next()?.ok();
        for record in starts.into_iter().filter_map(json_at) {
            match record["type"].as_str() {
                Some("result") | None if record["total_cost_usd"].is_number() || record["result"].is_string() => {
                    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
                    let cost_usd = record["total_cost_usd"].as_f64().filter(|cost| *cost >= 0.0);
                    used = vec![Usage { cost_usd, ..tokens(&record["usage"], &input, &["output_tokens"]) }];
                    said = text(&record["result"]).or(said);
                }
                Some("item.completed") if record["item"]["type"] == "agent_message" => {
                    said = text(&record["item"]["text"])
                }
                Some("turn.completed") => used.push(tokens(&record["usage"], &["input_tokens"], &["output_tokens"])),
                Some("turn.failed") => error = text(&record["error"]["message"]),
                None if record["stats"].is_object() || record["session_id"].is_string() => {
                    let models = record["stats"]["models"].as_object().into_iter().flat_map(|models| models.values());
                    used.extend(models.map(|model| tokens(&model["tokens"], &["prompt"], &["candidates", "thoughts"])));
                    (said, error) = (text(&record["response"]), text(&record["error"]["message"]));
                }
                _ => {}
            }
        }
        let usage: Usage = used.into_iter().sum();
        let parts: Vec<_> = said.into_iter().chain(error).collect();
        let unpriced_calls = usize::from(usage.cost_usd.is_none());
        Self {
            text: if parts.is_empty() { output.to_owned() } else { parts.join("\n") },
            usage: Usage { calls: 1, seconds: elapsed.as_secs_f64(), unpriced_calls, ..usage },
        }
    }
}

fn tokens(counts: &Value, input: &[&str], output: &[&str]) -> Usage {
    let sum =
        |names: &[&str]| names.iter().map(|name| counts[*name].as_u64().map(|it| it.min(1 << 40))).fold(None, plus);
    Usage { input_tokens: sum(input), output_tokens: sum(output), ..Usage::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_that_is_not_reported_is_not_zero() {
        let claude = r#"{"type":"result","result":"Done.","total_cost_usd":0.5,"usage":{"input_tokens":1,"cache_read_input_tokens":2,"output_tokens":4}}"#;
        let codex = "warning\n{\"type\":\"item.completed\",\"item\":{\"type\":\"agent_message\",\"text\":\"Done.\"}}\n\
            {\"type\":\"turn.completed\",\"usage\":{\"input_tokens\":3,\"output_tokens\":4}}\n";
        let gemini = "{\n  \"response\": \"Done.\",\n  \"stats\": {\"models\": {\"m\": {\"tokens\": {\"prompt\": 3, \"candidates\": 4}}}}\n}";
        let answers = [claude, codex, gemini, "Done."].map(|output| Answer::read(output, Duration::from_secs(30)));
        assert!(answers.iter().all(|answer| answer.text == "Done."));
        assert_eq!(
            answers.each_ref().map(|answer| answer.usage.to_string()),
            [
                "1 call in 30s, 3 tokens in and 4 out, $0.50",
                "1 call in 30s, 3 tokens in and 4 out, no cost reported",
                "1 call in 30s, 3 tokens in and 4 out, no cost reported",
                "1 call in 30s, no cost reported",
            ]
        );
        let total: Usage = answers.iter().map(|answer| answer.usage).sum();
        assert_eq!(
            total.to_string(),
            "4 calls in 2m, 9 tokens in and 12 out, at least $0.50 (3 calls reported no cost)"
        );
    }
}
