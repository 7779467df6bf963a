//! The Bot API's methods. The token is part of every URL, so no error leaves here unscrubbed.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::TelegramSettings;
use super::message::Outgoing;
use super::update::{Message, Update, User};
use crate::server::notices::{Failure, Outlook, SEND_TIMEOUT};
use crate::system::{environment, net};

const POLL: Duration = Duration::from_secs(25);

pub struct Bot<'a> {
    settings: &'a TelegramSettings,
    http: ureq::Agent,
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Option<T>,
    description: Option<String>,
    #[serde(default)]
    parameters: Advice,
}

#[derive(Default, Deserialize)]
struct Advice {
    retry_after: Option<f64>,
    migrate_to_chat_id: Option<i64>,
}

impl<'a> Bot<'a> {
    pub fn new(settings: &'a TelegramSettings) -> Self {
        Self { settings, http: net::client(&settings.api_base, &environment::current(), POLL + SEND_TIMEOUT) }
    }

    pub fn me(&self) -> Result<User, Failure> {
        self.call("getMe", &json!({}))
    }

    /// Waits for updates from `offset` on, which tells Telegram to forget the earlier ones.
    pub fn updates(&self, offset: Option<i64>) -> Result<Vec<Update>, Failure> {
        let mut request = json!({"timeout": POLL.as_secs(), "allowed_updates": ["message", "callback_query"]});
        if let Some(offset) = offset {
            request["offset"] = offset.into();
        }
        self.call("getUpdates", &request)
    }

    pub fn send(&self, message: &Outgoing) -> Result<Message, Failure> {
        let mut request = json!({
            "chat_id": self.settings.chat_id,
            "text": message.text(),
            "link_preview_options": {"is_disabled": true},
        });
        if !message.listing.is_empty() {
            let units = |text: &str| text.encode_utf16().count();
            let code = json!({"type": "pre", "offset": units(&message.before), "length": units(&message.listing)});
            request["entities"] = json!([code]);
        }
        if !message.buttons.is_empty() {
            let rows: Vec<_> = message.buttons.iter().map(|button| [button]).collect();
            request["reply_markup"] = json!({"inline_keyboard": rows});
        }
        if let Some(thread) = message.thread {
            let mut threaded = request.clone();
            threaded["message_thread_id"] = thread.into();
            match self.call("sendMessage", &threaded) {
                // The thread is gone or closed, or this is no forum: the chat itself will do.
                Err(failure) if failure.outlook == Outlook::Refused => {}
                sent => return sent,
            }
        }
        self.call("sendMessage", &request)
    }

    /// Stops a button's spinner, and shows `text` to whoever pressed it.
    pub fn answer(&self, query_id: &str, text: &str) -> Result<Value, Failure> {
        self.call("answerCallbackQuery", &json!({"callback_query_id": query_id, "text": text}))
    }

    fn call<T: DeserializeOwned>(&self, method: &str, request: &Value) -> Result<T, Failure> {
        let TelegramSettings { api_base, token, .. } = self.settings;
        let explain = |problem: &dyn std::fmt::Display| token.scrub(&format!("{method}: {problem}"));
        let url = format!("{}/bot{}/{method}", api_base.trim_end_matches('/'), token.expose());
        let mut response = self.http.post(url).send_json(request).map_err(|error| Failure::passing(explain(&error)))?;
        let status = response.status();
        match response.body_mut().read_json::<Reply<T>>() {
            Ok(Reply { result: Some(result), .. }) => Ok(result),
            Ok(Reply { description, parameters, .. }) => {
                let problem = description.unwrap_or_else(|| status.to_string());
                let remedy = match (status.as_u16(), parameters.migrate_to_chat_id) {
                    (_, Some(chat_id)) => format!("; set telegram.chatId to {chat_id}"),
                    (401 | 404, _) => "; check telegram.token".into(),
                    (409, _) => "; another program reads this bot's messages, so give each server its own bot".into(),
                    _ => String::new(),
                };
                Err(Failure::of_status(status.as_u16(), parameters.retry_after, explain(&problem) + &remedy))
            }
            Err(error) => Err(Failure::passing(explain(&format_args!("{status}, not the Bot API's answer: {error}")))),
        }
    }
}
