//! How the operator hears of things: attention items, the outbox of their notices, and the channels.

mod attention;
mod courier;
mod email;
mod notice;
mod outbox;
pub mod probation;
mod retry;
pub mod telegram;
mod webhook;

use std::time::Duration;

pub use self::attention::Attention;
pub use self::courier::start_couriers;
pub use self::notice::Notice;
pub use self::outbox::Outbox;
pub use self::retry::{Failure, Outlook, Parcel};
use crate::api::ChannelName;
use crate::config::Settings;

/// How long a service may take to accept one message.
const SEND_TIMEOUT: Duration = Duration::from_secs(20);

/// Somewhere that notices go.
pub trait Channel: Sync {
    /// Sends a notice. `parts_sent` counts the messages of it that have arrived, so that a
    /// channel that needs several repeats none when it is tried again.
    fn deliver(&self, notice: &Notice, parts_sent: &mut usize) -> Result<(), Failure>;
}

/// The channel, if the settings turn it on.
fn channel(name: ChannelName, settings: &Settings) -> Option<&dyn Channel> {
    match name {
        ChannelName::Telegram => Some(settings.telegram.as_ref().filter(|it| !it.token.is_empty())?),
        ChannelName::Email => Some(settings.email.as_ref()?),
        ChannelName::Webhook => Some(settings.webhook.as_ref()?),
    }
}

fn configured(settings: &Settings) -> impl Iterator<Item = (ChannelName, &dyn Channel)> {
    ChannelName::ALL.into_iter().filter_map(|name| Some((name, channel(name, settings)?)))
}

/// The dashboard's page of a run.
pub fn run_path(run_id: &str) -> String {
    format!("/dashboard/runs/{run_id}")
}
