//! Telegram: notices to a chat, and the conversation in which the operator ratifies.

mod bot;
mod conversation;
mod intent;
mod message;
mod update;

pub use bot::Bot;
pub use conversation::{Conversation, Runs, Unbuilt};
pub use update::{Message, Update};

use super::{Channel, Failure, Notice};
use crate::config::TelegramSettings;
use message::{Button, Press};

impl TelegramSettings {
    /// Names the bot and the chat, and outlasts a change of the bot's token.
    pub fn conversation_key(&self) -> String {
        format!("{}/{}", self.token.expose().split_once(':').map_or("", |(bot, _)| bot), self.chat_id)
    }
}

impl Channel for TelegramSettings {
    fn deliver(&self, notice: &Notice, parts_sent: &mut usize) -> Result<(), Failure> {
        let thread = notice.topic_id.as_deref().and_then(thread_of);
        let deferrable = notice.run_id.clone().filter(|_| self.operator_user_id != 0 && !notice.artifacts.is_empty());
        let buttons = deferrable.map(|run_id| Button::new("Defer these…", &Press::List { run_id }));
        let closing = notice.url.as_deref().unwrap_or_default();
        let parts =
            message::paginate(thread, &notice.introduction(), &notice.listing(), closing, Vec::from_iter(buttons));
        let bot = Bot::new(self);
        for part in parts.iter().skip(*parts_sent) {
            bot.send(part)?;
            *parts_sent += 1;
        }
        Ok(())
    }
}

/// A numeric topic is the forum thread of that number.
fn thread_of(topic: &str) -> Option<i64> {
    topic.parse().ok().filter(|thread| *thread > 0)
}
