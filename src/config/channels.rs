//! Where notices go, and where they link to.

use std::path::PathBuf;

use donegate_rules::secret::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use url::Url;

/// Sends notices to a Telegram chat, where the operator can ratify. `donegate telegram setup` fills it in.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default, expecting = "an object with a `token`")]
pub struct TelegramSettings {
    /// The bot's token, from @BotFather. Empty turns Telegram off.
    pub token: Secret,
    /// The chat or group that notices go to.
    pub chat_id: i64,
    /// The one user who may ratify. With 0, nobody can, and no messages are read.
    pub operator_user_id: i64,
    /// The Bot API server.
    pub api_base: String,
}

impl Default for TelegramSettings {
    fn default() -> Self {
        Self { token: Secret::default(), chat_id: 0, operator_user_id: 0, api_base: "https://api.telegram.org".into() }
    }
}

/// Sends notices by email.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with `host`, `from` and `to`")]
pub struct EmailSettings {
    /// The SMTP server's name.
    pub host: String,
    /// By default 587 for `starttls`, 465 for `tls` and 25 for `none`.
    pub port: Option<u16>,
    /// By default `tls` on port 465, else `starttls`.
    pub security: Option<Security>,
    pub username: Option<String>,
    #[serde(default)]
    pub password: Secret,
    /// The sender: `ada@example.com` or `Ada <ada@example.com>`.
    pub from: String,
    /// One or more recipients, separated by commas.
    pub to: String,
    /// A PEM certificate to trust besides the system's, for a private server.
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Security {
    /// Encrypts before anything is sent, and fails if the server cannot.
    Starttls,
    /// Encrypts from the first byte.
    Tls,
    /// Plain text, for a relay on this machine.
    None,
}

/// Posts notices as JSON.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with a `url`")]
pub struct WebhookSettings {
    /// A Slack or Discord webhook, an ntfy topic, or an address of your own.
    pub url: Secret,
    /// Sent as `Authorization: Bearer`.
    #[serde(default)]
    pub token: Secret,
}

/// How the dashboard is reached from another machine.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `url`")]
pub struct DashboardSettings {
    /// Its address behind your proxy, such as `https://box.example.ts.net`. Notices link to it.
    #[serde(deserialize_with = "site")]
    #[schemars(with = "String")]
    pub url: Url,
}

impl DashboardSettings {
    pub fn link(&self, path: &str) -> String {
        self.url.origin().ascii_serialization() + path
    }
}

fn site<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or_else(|| de::Error::custom("expected an address with no path, such as https://box.example"))
}
