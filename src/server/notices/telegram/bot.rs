//! The Bot API's methods. The token is part of every URL, so no error leaves here unscrubbed.

use std::cell::Cell;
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
    /// A group that becomes a supergroup gets a new id, which Telegram names when the old one is used.
    chat_id: Cell<i64>,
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
        let http = net::client(&settings.api_base, &environment::current(), POLL + SEND_TIMEOUT);
        Self { settings, http, chat_id: settings.chat_id.into() }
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
            match self.call_in_chat("sendMessage", threaded) {
                // The thread is gone or closed, or this is no forum: the chat itself will do.
                Err(failure) if failure.outlook == Outlook::Refused => {}
                sent => return sent,
            }
        }
        self.call_in_chat("sendMessage", request)
    }

    /// Stops a button's spinner, and shows `text` to whoever pressed it.
    pub fn answer(&self, query_id: &str, text: &str) -> Result<Value, Failure> {
        self.call("answerCallbackQuery", &json!({"callback_query_id": query_id, "text": text}))
    }

    /// The id that the configured chat has now.
    pub fn chat_id(&self) -> Result<i64, Failure> {
        match self.call_in_chat::<Value>("sendChatAction", json!({"action": "typing"})) {
            Err(failure) if failure.outlook != Outlook::Refused => Err(failure),
            _ => Ok(self.chat_id.get()),
        }
    }

    fn call_in_chat<T: DeserializeOwned>(&self, method: &str, mut request: Value) -> Result<T, Failure> {
        let mut attempt = || {
            request["chat_id"] = self.chat_id.get().into();
            self.call(method, &request)
        };
        let before = self.chat_id.get();
        attempt().or_else(|failure| if self.chat_id.get() == before { Err(failure) } else { attempt() })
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
                parameters.migrate_to_chat_id.inspect(|chat_id| self.chat_id.set(*chat_id));
                let remedy = match status.as_u16() {
                    401 | 404 => "; check telegram.token",
                    409 => "; another program reads this bot's messages, so give each server its own bot",
                    _ => "",
                };
                Err(Failure::of_status(status.as_u16(), parameters.retry_after, explain(&problem) + remedy))
            }
            Err(error) => Err(Failure::passing(explain(&format_args!("{status}, not the Bot API's answer: {error}")))),
        }
    }
}
