//! The server's configuration, and the project's laid over it.

mod channels;
mod forges;

use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::PlanSettings;
use donegate_rules::secret::Secret;
use donegate_rules::verdict::judge::JudgeSettings;
use donegate_rules::verdict::run::MIN_BREAKER_K;
use donegate_rules::verdict::{ClassGlobs, Classes};
use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::channels::{DashboardSettings, EmailSettings, Security, TelegramSettings, WebhookSettings};
pub use self::forges::{ForgeKind, ForgeSettings};
use crate::system::home::Home;
use crate::system::{files, json};

pub const PROJECT_FILE: &str = ".donegate/config.json";
const INSTAR_FILE: &str = ".instar/config.json";
const MAX_BYTES: u64 = 1 << 20;

/// What a project may set. Everything else names a secret, runs a judge or concerns the whole server.
pub const PROJECT_KEYS: &[&str] =
    &["$schema", "autonomousSessions", "checks", "checkTimeoutMs", "classes", "items", "maxRefusals", "plans"];
/// What is ours in instar's file.
const INSTAR_KEYS: &[&[&str]] = &[
    &["autonomousSessions", "completionDiscipline", "scopeAccretion", "enabled"],
    &["autonomousSessions", "completionDiscipline", "scopeAccretion", "breakerK"],
    &["autonomousSessions", "maxDurationMs"],
    &["checks"],
    &["classes"],
];

/// donegate's `config.json`: JSON, with comments allowed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// Where an editor finds the schema of this file.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub autonomous_sessions: Sessions,
    /// Shell commands that must succeed before a run is met.
    pub checks: Vec<String>,
    /// How long one check may take, in milliseconds; 30 minutes by default.
    pub check_timeout_ms: Option<std::num::NonZeroU64>,
    /// How many refusals by the checks or the judge end a run; 20 by default.
    pub max_refusals: Option<std::num::NonZeroU32>,
    pub classes: ClassGlobs,
    pub items: ItemSettings,
    pub plans: PlanSettings,

    /// Server only; by default there is none.
    pub judge: Option<JudgeSettings>,
    /// Forges that are not found by themselves, or that need a token of their own. Server only.
    pub forges: Vec<ForgeSettings>,
    /// The API token. Server only; by default one is made and kept.
    pub auth_token: Option<Secret>,
    /// Folders whose `.worktrees/` may gain checkouts during a run. Server only.
    pub agent_homes: Vec<PathBuf>,
    /// Scan in full on every claim, for a file system that sends no events and is not recognised. Server only.
    pub scan_only: bool,
    /// Days for which an ended run is kept once it has no open attention item. Server only; 90 by default.
    pub retention_days: Option<u32>,
    /// Server only.
    pub telegram: Option<TelegramSettings>,
    /// Server only.
    pub email: Option<EmailSettings>,
    /// Server only.
    pub webhook: Option<WebhookSettings>,
    /// Server only.
    pub dashboard: Option<DashboardSettings>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ItemSettings {
    /// The kinds of item that are listed instead of holding.
    pub listed: Vec<donegate_rules::items::Kind>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Sessions {
    pub completion_discipline: CompletionDiscipline,
    /// The longest that a run may last, in milliseconds.
    pub max_duration_ms: std::num::NonZeroU64,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CompletionDiscipline {
    pub scope_accretion: ScopeAccretion,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ScopeAccretion {
    /// Whether unbuilt artifacts hold a run. They are reported at its end either way.
    pub enabled: bool,
    /// How many claims in a row are held on one set of artifacts. Below 2 counts as 2.
    pub breaker_k: i32,
}

impl Default for Sessions {
    fn default() -> Self {
        let two_days = const { std::num::NonZeroU64::new(48 * 60 * 60 * 1000).unwrap() };
        Self { completion_discipline: CompletionDiscipline::default(), max_duration_ms: two_days }
    }
}

impl Default for ScopeAccretion {
    fn default() -> Self {
        Self { enabled: true, breaker_k: 3 }
    }
}

impl Settings {
    pub fn of_server(home: &Home) -> Result<Self> {
        Self::from_layers([read_own(&home.config_file())?])
    }

    pub fn of_project(home: &Home, work_tree: &Path) -> Result<Self> {
        Self::from_layers([read_own(&home.config_file())?, project_layer(work_tree)?])
    }

    /// A project's settings alone, where `read` gives the text of its files.
    pub fn of_files(read: &dyn Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        Self::from_layers([project_layer_from(Path::new(""), read)?])
    }

    pub fn gate(&self) -> &ScopeAccretion {
        &self.autonomous_sessions.completion_discipline.scope_accretion
    }

    pub fn breaker_k(&self) -> u32 {
        u32::try_from(self.gate().breaker_k).unwrap_or(0).max(MIN_BREAKER_K)
    }

    fn from_layers(layers: impl IntoIterator<Item = Option<Value>>) -> Result<Self> {
        let mut merged = Value::Object(Map::new());
        layers.into_iter().flatten().for_each(|layer| overlay(&mut merged, layer));
        Self::deserialize(merged).map_err(|error| Error::bad_input(format!("in the configuration: {error}")))
    }
}

/// What the project's own file sets, if it has one.
pub fn project_layer(work_tree: &Path) -> Result<Option<Value>> {
    project_layer_from(work_tree, &|path| files::read_text(&work_tree.join(path), MAX_BYTES))
}

fn project_layer_from(top: &Path, read: &dyn Fn(&str) -> Result<Option<String>>) -> Result<Option<Value>> {
    match read(PROJECT_FILE)? {
        Some(text) => own_layer(&Source { path: &top.join(PROJECT_FILE), text }, Some(PROJECT_KEYS)).map(Some),
        None => read(INSTAR_FILE)?.map(|text| instar_layer(&Source { path: &top.join(INSTAR_FILE), text })).transpose(),
    }
}

fn read_own(path: &Path) -> Result<Option<Value>> {
    Source::read(path)?.map(|source| own_layer(&source, None)).transpose()
}

fn own_layer(source: &Source<'_>, allowed: Option<&[&str]>) -> Result<Value> {
    let layer = source.parse()?;
    source.validate(&layer)?;
    let mut keys = layer.as_object().into_iter().flat_map(Map::keys);
    if let Some(key) = keys.find(|key| allowed.is_some_and(|allowed| !allowed.contains(&key.as_str()))) {
        let error = source.error_at(&[key], &format!("a project may not set `{key}`"));
        return Err(error.hint("move it to the server's config.json, which the agent's commits do not reach"));
    }
    Ok(layer)
}

fn instar_layer(source: &Source<'_>) -> Result<Value> {
    let (theirs, mut layer) = (source.parse()?, Value::Object(Map::new()));
    for keys in INSTAR_KEYS {
        if let Some(value) = keys.iter().try_fold(&theirs, |value, key| value.get(key)) {
            overlay(&mut layer, keys.iter().rfold(value.clone(), |value, key| serde_json::json!({ *key: value })));
        }
    }
    source.validate(&layer)?;
    Ok(layer)
}

/// A value of the wrong type may be a secret in the wrong place, so its error does not repeat it.
fn without_value(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let cause = error.inner().to_string();
    match cause.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, expected)) => format!("{}: expected {expected}", error.path()),
        None => error.to_string(),
    }
}

fn overlay(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            layer.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, layer) => *base = layer,
    }
}

struct Source<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> Source<'a> {
    fn read(path: &'a Path) -> Result<Option<Self>> {
        Ok(files::read_text(path, MAX_BYTES)?.map(|text| Self { path, text }))
    }

    fn parse(&self) -> Result<Value> {
        let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let invalid = |line, cause: &dyn std::fmt::Display| {
            self.error(line, cause).hint("it must be one JSON object; comments are allowed")
        };
        match parse_to_serde_value(&self.text, &options) {
            Ok(Value::Null) => Ok(Value::Object(Map::new())),
            Ok(object @ Value::Object(_)) => Ok(json::plain(object)),
            Ok(_) => Err(invalid(1, &"this is not an object")),
            Err(error) => Err(invalid(error.line_display(), error.kind())),
        }
    }

    fn validate(&self, layer: &Value) -> Result<()> {
        let settings: Settings = serde_path_to_error::deserialize(layer).map_err(|error| {
            let keys: Vec<_> = error.path().iter().map(ToString::to_string).collect();
            self.error_at(&keys, &without_value(&error)).hint("docs/configuration.md lists the keys and their values")
        })?;
        if let Some(Err(error)) = settings.judge.as_ref().map(JudgeSettings::validate) {
            return Err(Error { hint: error.hint, ..self.error_at(&["judge"], &error.cause) });
        }
        if settings.classes != ClassGlobs::default() {
            let invalid = |error: Error| Error { hint: error.hint, ..self.error_at(&["classes"], &error.cause) };
            Classes::new(&settings.classes).map_err(invalid)?;
        }
        Ok(())
    }

    /// An error on the line of the deepest of `keys` that the file has.
    fn error_at(&self, keys: &[impl AsRef<str>], cause: &str) -> Error {
        let tree = jsonc_parser::parse_to_ast(&self.text, &Default::default(), &ParseOptions::default()).ok();
        let (mut value, mut offset) = (tree.as_ref().and_then(|tree| tree.value.as_ref()), 0);
        for key in keys {
            let Some(property) = value.and_then(|value| value.as_object()?.get(key.as_ref())) else { break };
            (value, offset) = (Some(&property.value), property.name.start());
        }
        self.error(self.text[..offset].matches('\n').count() + 1, &cause)
    }

    fn error(&self, line: usize, cause: &dyn std::fmt::Display) -> Error {
        Error::bad_input(format!("{}, line {line}: {cause}", self.path.display()))
    }
}
