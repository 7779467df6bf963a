//! Puts the stop hook into an agent's JSON settings and takes it out again, leaving the rest as it was written.

use donegate_rules::error::{Error, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

use super::Agent;

/// An agent's template from `hooks/agents`, filled in.
pub struct HookSettings {
    agent: Agent,
    document: Value,
}

impl HookSettings {
    /// `launcher` is the shell text that stands for the word `donegate`; `flags` end the command.
    pub fn new(agent: Agent, launcher: &str, flags: &str) -> Self {
        let template = match agent {
            Agent::Claude => include_str!("../../hooks/agents/claude.json"),
            Agent::Codex => include_str!("../../hooks/agents/codex.json"),
            Agent::Gemini => include_str!("../../hooks/agents/gemini.json"),
            Agent::Cursor => include_str!("../../hooks/agents/cursor.json"),
            Agent::Copilot => include_str!("../../hooks/agents/copilot.json"),
        };
        let mut document = serde_json::from_str(template).expect("the templates are JSON");
        fill(&mut document, launcher, flags);
        Self { agent, document }
    }

    pub fn document(&self) -> &Value {
        &self.document
    }

    /// `settings` with this hook, in place of any other version of it.
    pub fn add_to(&self, settings: &str) -> Result<String> {
        let (event, entry) = self.entry();
        let root = parse(settings)?;
        let top = root.object_value_or_create().ok_or_else(|| misshapen("the file", "an object"))?;
        if let (None, Some(version)) = (top.get("version"), self.document.get("version")) {
            top.insert(0, "version", input(version));
        }
        let hooks = top.object_value_or_create("hooks").ok_or_else(|| misshapen("`hooks`", "an object"))?;
        let entries = hooks.array_value_or_create(event).ok_or_else(|| misshapen(event, "a list"))?;
        if !entries.elements().iter().any(|other| other.to_serde_value().as_ref() == Some(entry)) {
            self.prune(&entries);
            entries.append(input(entry));
        }
        Ok(root.to_string())
    }

    /// `settings` without any version of this hook, or `None` where nothing else would be left.
    pub fn remove_from(&self, settings: &str) -> Result<Option<String>> {
        let (event, _) = self.entry();
        let root = parse(settings)?;
        let found = || {
            let top = root.object_value()?;
            let hooks = top.object_value("hooks")?;
            Some((hooks.array_value(event)?, hooks, top))
        };
        if let Some((entries, hooks, top)) = found()
            && self.prune(&entries)
            && entries.elements().is_empty()
        {
            hooks.get(event).into_iter().for_each(|property| property.remove());
            top.get("hooks").filter(|_| hooks.properties().is_empty()).into_iter().for_each(|hooks| hooks.remove());
            let left: String = root.to_string().split_whitespace().collect();
            if matches!(left.as_str(), "{}" | r#"{"version":1}"#) {
                return Ok(None);
            }
        }
        Ok(Some(root.to_string()))
    }

    /// The event's name, and what its list holds for us.
    pub(super) fn entry(&self) -> (&str, &Value) {
        let first = self.document["hooks"].as_object().and_then(|events| events.iter().next());
        first.map(|(event, entries)| (event.as_str(), &entries[0])).expect("each template has one event")
    }

    /// Removes our commands from a list, and the groups that held nothing else. Says whether there were any.
    fn prune(&self, entries: &CstArray) -> bool {
        let mut found = false;
        for entry in entries.elements() {
            let group = entry.as_object().and_then(|entry| entry.array_value("hooks"));
            let ours = group.as_ref().map_or_else(|| self.is_ours(&entry), |group| self.prune(group));
            if ours && group.is_none_or(|group| group.elements().is_empty()) {
                entry.remove();
            }
            found |= ours;
        }
        found
    }

    fn is_ours(&self, handler: &CstNode) -> bool {
        let handler = handler.to_serde_value().unwrap_or_default();
        let command = handler["command"].as_str().or(handler["bash"].as_str()).unwrap_or_default();
        command.replace(['\'', '"'], "").contains(&format!("donegate hook {}", self.agent.name()))
    }
}

fn fill(template: &mut Value, launcher: &str, flags: &str) {
    match template {
        Value::String(text) => {
            if let Some(arguments) = text.strip_prefix("donegate ") {
                *text = format!("{launcher} {arguments} {flags}").trim_end().to_owned();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, launcher, flags)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, launcher, flags)),
        _ => {}
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect()),
    }
}

/// JSON with comments and trailing commas. Anything looser is a mistake that the user should hear of.
pub(super) fn parse(settings: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(settings, &options).map_err(|error| Error::bad_input(error.to_string()))
}

fn misshapen(what: &str, shape: &str) -> Error {
    Error::bad_input(format!("{what} is not {shape}"))
}
