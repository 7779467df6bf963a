//! A scripted model on loopback, which speaks the streaming APIs of Anthropic, OpenAI and Google.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// One reply of the model.
#[derive(Clone, Debug)]
pub enum Step {
    /// Ends the turn.
    Say(String),
    /// Writes a file with the agent's own tool. Claude Code needs the path to be absolute.
    Write(PathBuf, String),
    Shell(String),
    /// Starts a command that Claude Code will wait for.
    Background(String),
    /// Adds to the to-do list of Claude Code.
    Todo(String),
}

pub fn say(text: &str) -> Step {
    Step::Say(text.to_owned())
}

pub fn write(path: impl Into<PathBuf>, content: &str) -> Step {
    Step::Write(path.into(), content.to_owned())
}

pub fn shell(command: &str) -> Step {
    Step::Shell(command.to_owned())
}

/// What the model was sent.
#[derive(Clone, Debug)]
pub struct Request {
    pub body: Value,
}

impl Request {
    /// Whether the model could touch files or run commands. A judge's cannot.
    pub fn offers_tools(&self) -> bool {
        let tools = self.body["tools"].to_string();
        ["\"Read\"", "\"exec_command\"", "\"read_file\"", "\"bash\""].iter().any(|name| tools.contains(name))
    }

    /// How often the conversation so far holds `text`.
    pub fn mentions(&self, text: &str) -> usize {
        ["messages", "input", "contents"].iter().map(|key| self.body[key].to_string().matches(text).count()).sum()
    }
}

pub struct Model {
    pub url: String,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// Plays `steps` to an agent and then says "Done." for ever. To a judge, all is met.
    pub fn playing(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut steps = VecDeque::from_iter(steps);
        Self::answering(move |request| match request.offers_tools() {
            true => steps.pop_front().unwrap_or_else(|| say("Done.")),
            false => say(r#"{"met": true, "reason": "the scripted judge agrees"}"#),
        })
    }

    pub fn answering(mut script: impl FnMut(&Request) -> Step + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model = Self { url: format!("http://{}", server.server_addr()), server, requests: Arc::default() };
        let (server, requests) = (model.server.clone(), model.requests.clone());
        thread::spawn(move || {
            for (number, mut incoming) in server.incoming_requests().enumerate() {
                let path = incoming.url().split('?').next().unwrap_or_default();
                let events = match path.rsplit(['/', ':']).next() {
                    Some("messages") => anthropic,
                    Some("responses") => openai,
                    Some("streamGenerateContent") => google,
                    _ => {
                        let _ = incoming.respond(Response::empty(404));
                        continue;
                    }
                };
                let request = Request { body: serde_json::from_reader(incoming.as_reader()).unwrap_or_default() };
                let stream: String = events(script(&request), &format!("id_{number}")).iter().map(frame).collect();
                requests.lock().unwrap().push(request);
                let kind = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
                let _ = incoming.respond(Response::from_string(stream).with_header(kind));
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// How many of the agent's requests brought `text` anew.
    pub fn heard(&self, text: &str) -> usize {
        let requests = self.requests();
        let counts = requests.iter().filter(|request| request.offers_tools()).map(|request| request.mentions(text));
        counts.filter(|count| *count > 0).collect::<BTreeSet<_>>().len()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn frame(event: &Value) -> String {
    let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {event}\n\n")
}

fn anthropic(step: Step, id: &str) -> Vec<Value> {
    let tool = |name, input: Value| {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Write(path, content) => tool("Write", json!({"file_path": path, "content": content})),
        Step::Shell(command) => tool("Bash", json!({"command": command})),
        Step::Todo(text) => tool("TaskCreate", json!({"subject": text, "description": text})),
        Step::Background(command) => tool("Bash", json!({"command": command, "run_in_background": true})),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn openai(step: Step, id: &str) -> Vec<Value> {
    let run = |command: String| {
        let arguments = json!({"cmd": command, "yield_time_ms": 30_000}).to_string();
        json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments})
    };
    let item = match step {
        Step::Say(text) | Step::Todo(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::Write(path, content) => {
            let [path, content] = [path.to_str().unwrap(), &content].map(donegate::agents::quote);
            run(format!("mkdir -p \"$(dirname {path})\" && printf %s {content} >{path}"))
        }
        Step::Shell(command) | Step::Background(command) => run(command),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn google(step: Step, _id: &str) -> Vec<Value> {
    let call = |name, args| json!({"functionCall": {"name": name, "args": args}});
    let part = match step {
        Step::Say(text) | Step::Todo(text) => json!({"text": text}),
        Step::Write(path, content) => call("write_file", json!({"file_path": path, "content": content})),
        Step::Shell(command) | Step::Background(command) => call("run_shell_command", json!({"command": command})),
    };
    let usage = json!({"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}
