//! What the Bot API sends us, as far as we read it.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// Edits, channel posts and the like have neither a `message` nor a `callback_query`.
#[derive(Debug, Deserialize)]
pub struct Update {
    pub update_id: i64,
    pub message: Option<Message>,
    pub callback_query: Option<CallbackQuery>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub message_id: i64,
    /// Seconds, by Telegram's clock.
    pub date: i64,
    pub chat: Chat,
    pub text: String,
    from: Option<User>,
    sender_chat: Option<IgnoredAny>,
    via_bot: Option<IgnoredAny>,
    edit_date: Option<IgnoredAny>,
    forward_origin: Option<IgnoredAny>,
    /// How Bot API servers before 7.0 mark a forward.
    forward_date: Option<IgnoredAny>,
    message_thread_id: Option<i64>,
    is_topic_message: bool,
    reply_to_message: Option<Box<Message>>,
    forum_topic_created: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub id: i64,
    /// Only groups have one.
    pub title: Option<String>,
    pub is_forum: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub id: i64,
    pub is_bot: bool,
    pub first_name: String,
    pub username: String,
    pub can_read_all_group_messages: bool,
}

/// The press of a button.
#[derive(Debug, Deserialize)]
pub struct CallbackQuery {
    pub id: String,
    pub from: User,
    pub message: Option<Message>,
    #[serde(default)]
    pub data: String,
}

impl Update {
    /// The message that was written or whose button was pressed, and who did that.
    pub fn act(&self) -> Option<(&Message, &User)> {
        match (&self.callback_query, &self.message) {
            (Some(press), _) => Some((press.message.as_ref()?, &press.from)),
            (None, message) => message.as_ref().and_then(|message| Some((message, message.author()?))),
        }
    }
}

impl Message {
    /// Who typed these very words just now: nobody, for a forward, an edit or an anonymous admin.
    pub fn author(&self) -> Option<&User> {
        let marks = [self.sender_chat, self.via_bot, self.edit_date, self.forward_origin, self.forward_date];
        self.from.as_ref().filter(|_| marks.iter().all(Option::is_none))
    }

    /// The message that its author chose to answer. In a forum topic, every other message
    /// claims to answer the topic's creation.
    pub fn parent(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|parent| parent.forum_topic_created.is_none())
    }

    pub fn answers_a_bot(&self) -> bool {
        self.parent().and_then(|parent| parent.from.as_ref()).is_some_and(|sender| sender.is_bot)
    }

    /// Its forum topic. Outside topics, a reply has a thread id too, which names no topic.
    pub fn thread(&self) -> Option<i64> {
        self.message_thread_id.filter(|_| self.is_topic_message || self.parent().is_none())
    }
}
