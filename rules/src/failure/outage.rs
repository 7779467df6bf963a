//! Tells an agent CLI's own failure from an answer that speaks of one.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::classify::pattern;

/// How far from the end of an agent's output its CLI's error may start.
const ERROR_LINES: usize = 12;

static USAGE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    cli_message(&[
        r"You(.ve| have) (hit|reached|exceeded|exhausted) your [^.·]*(limit|quota|capacity)",
        r"You.re out of (extra )?usage",
        r"(Claude (AI )?)?(?i:(usage|rate|session|weekly|[0-9]+-hour) limit (reached|exceeded)|quota exceeded)",
        r"API Error(:| \().*(?i:\b429\b|rate.limit|quota).*",
        r"(exceeded retry limit, last status:|unexpected status) 429.*",
    ])
});

static API_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    cli_message(&[
        r"API Error(: [0-9]{3}|:? ([0-9]{3} )?[^a-z0-9].*)",
        r"(stream disconnected before completion|exceeded retry limit|unexpected status [0-9]{3}).*",
        r"Error when talking to Gemini API.*",
        r"Invalid API key|Not logged in|Credit balance is too low|Your usage allocation has been disabled.*",
        r"Execution error|Request timed out|Prompt is too long",
    ])
});

static INTRODUCES_A_QUOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"(?i)\b(message|print|show|say|output|read|text|quot|example|like|handle).*:$"]));

/// A line that starts with one of `messages`, and does not go on as a sentence about it.
fn cli_message(messages: &[&str]) -> Regex {
    pattern(&[&format!(r"^(\[[0-9T:. -]+\] |[✕■⚡] |(?i:error): |\[)*({})( ?[^\w\s'`\x22].*)?$", messages.join("|"))])
}

/// Why an agent's CLI stopped short, which its exit status does not always tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    ApiError,
    UsageLimit,
}

/// The outage that an agent's output ends in.
///
/// Where the agent `seems_done` (it exited 0 and changed something), the error must be its very last
/// line, and not introduced as a quotation: a good answer may well speak of such errors.
pub fn outage(output: &str, seems_done: bool) -> Option<Outage> {
    let output = console::strip_ansi_codes(output);
    let mut lines = output.lines().rev().map(str::trim_end).filter(|line| !line.is_empty());
    if !seems_done {
        return lines.take(ERROR_LINES).filter_map(|line| outage_in(line.trim_start())).max();
    }
    let found = outage_in(lines.next()?)?;
    lines.next().is_none_or(|before| !INTRODUCES_A_QUOTE.is_match(before)).then_some(found)
}

fn outage_in(line: &str) -> Option<Outage> {
    /// The closing record of Claude Code's JSON output formats.
    #[derive(Deserialize)]
    struct Record {
        is_error: bool,
        #[serde(default)]
        result: String,
    }
    match serde_json::from_str::<Record>(line) {
        Ok(record) => record.is_error.then(|| outage(&record.result, false).unwrap_or(Outage::ApiError)),
        Err(_) if USAGE_LIMIT.is_match(line) => Some(Outage::UsageLimit),
        Err(_) => API_ERROR.is_match(line).then_some(Outage::ApiError),
    }
}

#[cfg(test)]
mod tests {
    use super::Outage::{ApiError, UsageLimit};
    use super::*;

    #[test]
    fn a_cli_error_is_told_from_an_answer_that_quotes_one() {
        for (output, expected) in [
            ("You've hit your limit · resets 5pm (Europe/Vilnius)", Some(UsageLimit)),
            ("Let me fix this issue:\nYou’ve hit your session limit · resets 9pm\n\n", Some(UsageLimit)),
            ("You're out of extra usage · resets 9pm", Some(UsageLimit)),
            ("Claude AI usage limit reached|1767225600", Some(UsageLimit)),
            ("ERROR: You've hit your usage limit. Try again in 2 hours.", Some(UsageLimit)),
            (r#"✕ [API Error: {"error":{"code":429}}]"#, Some(UsageLimit)),
            (r#"{"type":"result","is_error":true,"result":"You've hit your limit"}"#, Some(UsageLimit)),
            (r#"{"type":"result","is_error":true}"#, Some(ApiError)),
            (r#"API Error: 529 {"type":"overloaded_error"}"#, Some(ApiError)),
            ("API Error: Connection error.", Some(ApiError)),
            ("API Error: 500", Some(ApiError)),
            ("Invalid API key · Please run /login", Some(ApiError)),
            (r#"{"type":"result","is_error":false,"result":"API Error: 500"}"#, None),
            ("The client now waits when it sees \"You've hit your limit\".", None),
            ("API Error: 500 is now retried.", None),
            ("API Error handling for 429 replies is in place.", None),
            ("Rate limit exceeded errors are now retried.", None),
            ("API Error: 529 Overloaded\nThat line is now retried. All tests pass.", None),
            ("The banner now reads:\nYou've hit your limit · resets 5pm", None),
            ("> You've hit your limit", None),
            ("", None),
        ] {
            assert_eq!(outage(output, true), expected, "{output:?}");
        }
        assert_eq!(outage("You've hit your limit\nSee the docs.", false), Some(UsageLimit));
    }
}
