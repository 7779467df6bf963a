//! What an agent's transcript tells: the end of the conversation, its own to-do list, and the plans that it keeps
//! outside the work tree. None of it decides a verdict.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use donegate_rules::failure::tail;
use donegate_rules::verdict::Tokens;
use serde_json::Value;

use crate::api::{AgentNotes, OutsidePlan};

/// How much of a transcript's end is read.
const READ_LIMIT: u64 = 4 << 20;
const CONVERSATION_LIMIT: usize = 32 << 10;
const PLAN_LIMIT: usize = 64 << 10;
const MOST_TODOS: usize = 100;
/// How much of a tool call, or of an entry of the to-do list, is kept.
const LINE_LIMIT: usize = 200;
/// Most of a transcript is what tools returned, which is not worth parsing.
const RESULTS: [&str; 2] = [r#""type":"tool_result""#, r#""type":"function_call_output""#];

#[derive(Default)]
struct Reader {
    conversation: String,
    /// What is open, by its number.
    todos: BTreeMap<usize, String>,
    tasks_created: usize,
    /// Otherwise the number that a new task gets is not known.
    is_whole: bool,
    plan: Option<OutsidePlan>,
    /// By the id of a message, which may take several entries.
    tokens: BTreeMap<String, Tokens>,
}

#[derive(Default)]
pub struct Transcript {
    /// Its end.
    pub conversation: String,
    pub notes: AgentNotes,
    pub tokens: Option<Tokens>,
}

impl Transcript {
    /// Reads those of Claude Code, Codex, Gemini CLI and Copilot CLI, which are JSON or lines of it.
    pub fn read(path: &Path) -> Option<Self> {
        let size = path.metadata().ok().filter(|file| file.is_file())?.len();
        let (mut file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(size.saturating_sub(READ_LIMIT))).ok()?;
        file.take(READ_LIMIT).read_to_end(&mut bytes).ok()?;
        let mut transcript = parse(&String::from_utf8_lossy(&bytes), size <= READ_LIMIT);
        transcript.tokens.iter_mut().for_each(|tokens| tokens.is_partial = size > READ_LIMIT);
        Some(transcript)
    }
}

fn parse(text: &str, is_whole: bool) -> Transcript {
    let mut reader = Reader { is_whole, ..Reader::default() };
    match serde_json::from_str::<Value>(text) {
        Ok(Value::Object(whole)) if whole.get("messages").is_some_and(Value::is_array) => {
            list(&whole["messages"]).for_each(|entry| reader.entry(entry));
        }
        _ => {
            let lines = text.lines().filter(|line| !RESULTS.iter().any(|result| line.contains(result)));
            lines.filter_map(|line| serde_json::from_str(line).ok()).for_each(|entry| reader.entry(&entry));
        }
    }
    let notes = AgentNotes { todos: reader.todos.into_values().take(MOST_TODOS).collect(), plan: reader.plan };
    Transcript {
        conversation: tail(&reader.conversation, CONVERSATION_LIMIT).to_owned(),
        notes,
        tokens: Tokens::total(reader.tokens.values()),
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text_of<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| value[key].as_str())
}

fn start(text: &str, limit: usize) -> String {
    text[..text.floor_char_boundary(limit)].to_owned()
}

impl Reader {
    /// What tools returned is left out: it may be the content of any file.
    fn entry(&mut self, entry: &Value) {
        self.count_tokens(entry);
        if entry["isSidechain"] == true || entry["isMeta"] == true {
            return;
        }
        let message = ["message", "payload", "data"].iter().map(|key| &entry[key]).find(|it| it.is_object());
        let message = message.unwrap_or(entry);
        let speaker = match message["role"].as_str().or(text_of(entry, &["role", "type"])) {
            Some("user" | "user.message") => Some("User"),
            Some("assistant" | "assistant.message" | "gemini") => Some("Agent"),
            _ => None,
        };
        let texts = list(&message["content"]).map(|block| &block["text"]).chain([&message["content"]]);
        for (text, speaker) in texts.filter_map(|text| text.as_str().filter(|it| !it.trim().is_empty()).zip(speaker)) {
            self.conversation += &format!("{speaker}: {}\n", text.trim());
        }
        let calls = ["content", "toolCalls", "toolRequests"].iter().flat_map(|key| list(&message[key]));
        for call in calls.chain([message]) {
            let input = ["input", "args", "arguments"].iter().find_map(|key| call.get(key));
            if let Some((name, input)) = call["name"].as_str().zip(input) {
                let parsed = input.as_str().and_then(|text| serde_json::from_str(text).ok());
                self.call(name, parsed.as_ref().unwrap_or(input));
            }
        }
    }

    /// Claude Code and Gemini CLI count each message, and Codex keeps a running total.
    fn count_tokens(&mut self, entry: &Value) {
        let claude_input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let shapes: [(&Value, &Value, &[&str], &[&str]); 3] = [
            (&entry["message"]["id"], &entry["message"]["usage"], &claude_input, &["output_tokens"]),
            (&entry["id"], &entry["tokens"], &["input"], &["output", "thoughts"]),
            (&Value::Null, &entry["payload"]["info"]["total_token_usage"], &["input_tokens"], &["output_tokens"]),
        ];
        for (id, counts, input, output) in shapes.into_iter().filter(|(_, counts, ..)| counts.is_object()) {
            let sum =
                |names: &[&str]| names.iter().filter_map(|name| counts[name].as_u64()).fold(0, u64::saturating_add);
            self.tokens.insert(id.to_string(), Tokens { input: sum(input), output: sum(output), is_partial: false });
        }
    }

    fn call(&mut self, name: &str, input: &Value) {
        let is_open = |it: &Value| !matches!(it["status"].as_str(), Some("completed" | "cancelled" | "deleted"));
        let title = |it| Some(start(text_of(it, &["content", "step", "subject", "description"])?, LINE_LIMIT));
        let file = text_of(input, &["file_path", "planFilePath", "path"]);
        let plan = |text: Option<&str>| {
            let path = file.unwrap_or("the agent's plan").to_owned();
            Some(OutsidePlan { path, text: start(text?, PLAN_LIMIT) })
        };
        match name {
            "TodoWrite" | "write_todos" | "update_plan" => {
                let entries = list(&input["todos"]).chain(list(&input["plan"]));
                self.todos = entries.filter(|it| is_open(it)).filter_map(title).enumerate().collect();
            }
            "TaskCreate" if self.is_whole => {
                self.tasks_created += 1;
                self.todos.extend(title(input).map(|title| (self.tasks_created, title)));
            }
            "TaskUpdate" if !is_open(input) => {
                let number = input["taskId"].as_str().and_then(|number| number.parse().ok());
                self.todos.retain(|at, _| Some(*at) != number);
            }
            "ExitPlanMode" => self.plan = plan(input["plan"].as_str()).or(self.plan.take()),
            _ if file.is_some_and(is_kept_by_an_agent) => {
                self.plan = plan(input["content"].as_str()).or(self.plan.take());
            }
            _ => {}
        }
        // A command can spell out what it writes to a secret file, so only its program is told.
        let program = text_of(input, &["command", "cmd"]).and_then(|command| command.split_whitespace().next());
        let subject = file.or(program.filter(|program| !program.contains('='))).unwrap_or_default();
        self.conversation += &format!("[{name} {}]\n", start(subject, LINE_LIMIT));
    }
}

/// Whether a file is in the folder of plans that an agent has in its user's home.
fn is_kept_by_an_agent(file: &str) -> bool {
    let in_home =
        std::env::home_dir().and_then(|home| Some(Path::new(file).strip_prefix(home).ok()?.to_str()?.to_owned()));
    in_home.is_some_and(|path| path.starts_with('.') && path.contains("/plans/") && path.ends_with(".md"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_the_words_and_the_open_todos_of_each_agent() {
        let lines = |entries: &[Value]| entries.iter().map(|entry| format!("{entry}\n")).collect::<String>();
        let claude = |name: &str, input: Value| {
            let content =
                json!([{"type": "text", "text": "Working."}, {"type": "tool_use", "name": name, "input": input}]);
            json!({"type": "assistant", "message": {"role": "assistant", "content": content}})
        };
        let result = json!({"message": {"role": "user", "content": [{"type": "tool_result", "content": "hunter2"}]}});
        let todos = |key: &str| json!([{key: "parse", "status": "completed"}, {key: "cache", "status": "pending"}]);
        let plan = json!({"plan": todos("step")}).to_string();
        let gemini_calls = json!([{"name": "write_todos", "args": {"todos": todos("description")}}]);
        for transcript in [
            format!("cut in half\"}}\n{}", lines(&[claude("TodoWrite", json!({"todos": todos("content")})), result])),
            lines(&[
                claude("TaskCreate", json!({"subject": "parse"})),
                claude("TaskCreate", json!({"subject": "cache"})),
                claude("Bash", json!({"command": "echo hunter2 >.env"})),
                claude("TaskUpdate", json!({"taskId": "1", "status": "completed"})),
            ]),
            lines(&[
                json!({"payload": {"type": "message", "role": "assistant", "content": [{"text": "Working."}]}}),
                json!({"payload": {"type": "function_call", "name": "update_plan", "arguments": plan}}),
            ]),
            json!({"messages": [{"type": "gemini", "content": "Working.", "toolCalls": gemini_calls}]}).to_string(),
        ] {
            let Transcript { conversation, notes, .. } = parse(&transcript, true);
            assert_eq!(notes.todos, ["cache"], "{transcript}");
            assert!(conversation.starts_with("Agent: Working.") && !conversation.contains("hunter2"));
        }
    }
}
