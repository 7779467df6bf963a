//! Which forge a host runs.

use donegate_rules::secret::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A forge that is not found by itself, or that needs a token of its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ForgeSettings {
    /// The host in the remote's URL, such as `git.example.com`.
    pub host: String,
    pub kind: ForgeKind,
    /// The root of its REST API, where that is not the usual one for the host.
    #[serde(default)]
    pub api_url: Option<String>,
    /// Sent to this forge alone.
    #[serde(default)]
    pub token: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    /// GitHub and GitHub Enterprise.
    Github,
    Gitea,
    Forgejo,
    Gitlab,
    /// Ask this host through git alone.
    None,
}
