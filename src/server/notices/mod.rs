//! How the operator hears of things: the channels, and the rules for trying them again.

mod email;
mod notice;
mod retry;
pub mod telegram;
mod webhook;

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::email::EmailSettings;
pub use self::notice::Notice;
pub use self::retry::{Failure, Outlook, Parcel};
pub use self::telegram::TelegramSettings;
pub use self::webhook::WebhookSettings;
use crate::config::Settings;

/// How long a service may take to accept one message.
const SEND_TIMEOUT: Duration = Duration::from_secs(20);

/// Somewhere that notices go.
pub trait Channel: Sync {
    /// Sends a notice. `parts_sent` counts the messages of it that have arrived, so that a
    /// channel that needs several repeats none when it is tried again.
    fn deliver(&self, notice: &Notice, parts_sent: &mut usize) -> Result<(), Failure>;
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

    /// The channel, if the settings turn it on.
    pub fn channel(self, settings: &Settings) -> Option<&dyn Channel> {
        match self {
            Self::Telegram => Some(settings.telegram.as_ref().filter(|it| !it.token.is_empty())?),
            Self::Email => Some(settings.email.as_ref()?),
            Self::Webhook => Some(settings.webhook.as_ref()?),
        }
    }

    pub fn configured(settings: &Settings) -> impl Iterator<Item = (Self, &dyn Channel)> {
        Self::ALL.into_iter().filter_map(|name| Some((name, name.channel(settings)?)))
    }
}

impl fmt::Display for ChannelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
