//! What each agent tells its stop hook, and how it wants to be answered.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::Agent;

/// Claude Code drops what follows the 10,000th character, and a hold ends with how to clear it.
const LONGEST_INSTRUCTION: usize = 9_500;

/// An agent's attempt to end its turn.
#[derive(Debug, Default, PartialEq)]
pub struct Stop {
    pub session: Option<String>,
    pub last_message: Option<String>,
    pub transcript: Option<PathBuf>,
    /// The agent does not say that it is done: it waits for background work, or was interrupted.
    pub is_pause: bool,
}

impl Stop {
    /// Reads every dialect, since Cursor and Copilot CLI also run the hooks of Claude Code.
    /// Input that makes no sense is still a stop: no verdict depends on it.
    pub fn parse(input: &str) -> Self {
        let input: Value = serde_json::from_str(&crate::system::json::with_whole_characters(input)).unwrap_or_default();
        let text = |keys: &[&str]| {
            keys.iter().filter_map(|key| input[key].as_str()).find(|text| !text.trim().is_empty()).map(str::to_owned)
        };
        let list = |key: &str| input[key].as_array().into_iter().flatten();
        let is_over = |task: &Value| matches!(task["status"].as_str(), Some("completed" | "failed" | "killed"));
        Self {
            session: text(&["session_id", "sessionId", "conversation_id"]),
            last_message: text(&["last_assistant_message", "prompt_response"]),
            transcript: text(&["transcript_path", "transcriptPath"]).map(PathBuf::from),
            is_pause: !list("background_tasks").chain(list("session_crons")).all(is_over)
                || matches!(input["status"].as_str(), Some("aborted" | "error")),
        }
    }
}

#[derive(Debug)]
pub enum Answer {
    Allow,
    /// The agent may stop, and its user is told this.
    AllowAndTell(String),
    /// The agent works on, with this as its next instruction.
    Hold(String),
}

impl Agent {
    /// The hook's output. It has no key but those that the agent knows: another voids a hold in Codex.
    pub fn render(self, answer: &Answer) -> Value {
        match (answer, self) {
            (Answer::Hold(text), Self::Cursor) => json!({"followup_message": abridge(text)}),
            (Answer::Hold(text), _) => json!({"decision": "block", "reason": abridge(text)}),
            (Answer::AllowAndTell(text), Self::Claude | Self::Codex | Self::Gemini) => json!({"systemMessage": text}),
            _ => json!({}),
        }
    }

    /// How long a hook may work when its settings name no timeout: a little less than the agent waits.
    pub fn hook_time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Claude | Self::Codex => 570,
            Self::Gemini => 55,
            Self::Cursor | Self::Copilot => 25,
        })
    }
}

/// Takes the middle out of a text that is too long.
pub fn abridge(text: &str) -> String {
    if text.len() <= LONGEST_INSTRUCTION {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(LONGEST_INSTRUCTION / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - LONGEST_INSTRUCTION / 2)..];
    format!("{head}\n[cut short; `donegate status` lists every path]\n{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unfinished_background_work_or_an_interruption_is_a_pause() {
        for (input, is_pause) in [
            (r#"{"background_tasks": [], "session_crons": []}"#, false),
            (r#"{"background_tasks": [{"status": "running"}]}"#, true),
            (r#"{"background_tasks": [{"status": "completed"}]}"#, false),
            (r#"{"background_tasks": null, "session_crons": [{"id": "1"}]}"#, true),
            (r#"{"status": "completed"}"#, false),
            (r#"{"status": "aborted"}"#, true),
            ("[1]", false),
            ("no JSON", false),
        ] {
            assert_eq!(Stop::parse(input).is_pause, is_pause, "{input}");
        }
    }

    #[test]
    fn a_long_hold_keeps_its_start_and_its_remedy() {
        let text = format!("scope-accretion-hold {} build them", "é".repeat(20_000));
        let output = Agent::Claude.render(&Answer::Hold(text));
        let reason = output["reason"].as_str().unwrap();
        assert!(reason.len() < 10_000 && reason.starts_with("scope-accretion-hold") && reason.ends_with("build them"));
    }
}
