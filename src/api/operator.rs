//! What the operator decides, and how notices fare. A type that carries a PIN is not `Debug`.

use donegate_rules::time::Rfc3339;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PinStatus {
    pub set: bool,
    /// Wrong guesses have locked it for now.
    pub locked: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPin {
    pub new_pin: String,
    /// The current PIN, if there is one.
    pub pin: Option<String>,
    /// Replace a lost PIN. That needs no live run, and raises an attention item.
    #[serde(default)]
    pub reset: bool,
}

/// Give either `artifacts` or `all`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ratification {
    pub pin: Option<String>,
    pub artifacts: Vec<String>,
    /// Everything that is unbuilt now or, in taking back, deferred.
    pub all: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ratified {
    pub ratified: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Override {
    pub pin: Option<String>,
    /// Whether unbuilt artifacts hold the run.
    pub enabled: bool,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overridden {
    pub ok: bool,
    pub enabled: bool,
}

/// Give either `ids` or `all`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Acknowledgement {
    pub pin: Option<String>,
    pub ids: Vec<String>,
    /// Every item that is open now.
    pub all: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledged {
    pub acknowledged: Vec<String>,
    #[serde(rename = "keptOpen")]
    pub kept_open: Vec<KeptOpen>,
}

/// An item that was chosen, and cannot be closed yet.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct KeptOpen {
    pub id: String,
    pub why: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Revoked {
    pub revoked: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    /// Signs one browser in to the dashboard, within ten minutes.
    pub path: String,
    /// The same, at `dashboard.url`.
    pub public_url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelList {
    /// Those that are configured.
    pub channels: Vec<ChannelStatus>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelStatus {
    pub channel: ChannelName,
    /// How many notices wait in the outbox.
    pub pending: usize,
    #[schemars(with = "Option<Rfc3339>")]
    pub pending_since: Option<Timestamp>,
    pub delivered: u64,
    pub failed_attempts: u64,
    /// What is wrong now, if anything.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Features {
    #[serde(rename = "scope-accretion")]
    pub scope_accretion: GateFigures,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateFigures {
    pub holds: u64,
    pub breaker_trips: u64,
    /// Acts of ratifying, of however many artifacts.
    pub ratifications: u64,
    /// Runs that ended with artifacts unbuilt.
    pub enumerations: u64,
    /// How long the last sweep took.
    pub sweep_latency_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChannelName {
    Telegram,
    Email,
    Webhook,
}

impl ChannelName {
    pub const ALL: [Self; 3] = [Self::Telegram, Self::Email, Self::Webhook];
}

impl std::fmt::Display for ChannelName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
