//! Carries the Telegram conversation: polls for updates, stores what they did, sends the replies.

use std::time::Duration;

use donegate_rules::error::{Error, Result};
use jiff::Timestamp;

use super::Operator;
use crate::config::TelegramSettings;
use crate::server::notices::telegram::{Bot, Conversation, Runs, Unbuilt};
use crate::server::notices::{Failure, Outlook};
use crate::server::runs::Look;
use crate::server::store::{Batch, Table};

const CONVERSATIONS: Table<Conversation> = Table::new("telegram");

/// How often the settings are read while Telegram is off.
const RECHECK: Duration = Duration::from_secs(2);
/// Keeps a server that answers at once from being polled in a tight loop.
const BREATH: Duration = Duration::from_millis(50);
/// The backoff stops growing here, at half a minute: the operator may be waiting for an answer.
const MOST_FAILURES: u32 = 6;

impl Operator {
    pub fn keep_listening(&self) {
        let mut failures = 0;
        loop {
            let settings = self.settings.current();
            let telegram = settings.telegram.as_ref().filter(|it| !it.token.is_empty() && it.operator_user_id != 0);
            let failure = telegram.and_then(|telegram| self.converse(telegram).err());
            failures = if failure.is_some() { MOST_FAILURES.min(failures + 1) } else { 0 };
            let problem = failure.as_ref().map(|failure| failure.reason.clone());
            if self.outbox.set_telegram_problem(problem.clone()) {
                tracing::warn!("telegram: {}", problem.as_deref().unwrap_or("it answers again"));
            }
            let pause = if telegram.is_some() { BREATH } else { RECHECK };
            std::thread::sleep(failure.map_or(pause, |failure| failure.delay(failures)));
        }
    }

    /// Sends the replies that are due, then handles one batch of updates.
    fn converse(&self, settings: &TelegramSettings) -> Result<(), Failure> {
        let (bot, key) = (Bot::new(settings), settings.conversation_key());
        let unstored = |error: Error| Failure::passing(error.to_string());
        let mut conversation = self.store.get(&CONVERSATIONS, &key).map_err(unstored)?.unwrap_or_default();
        let store = |conversation: &Conversation| {
            let mut batch = Batch::default();
            batch.put(&CONVERSATIONS, &key, conversation);
            self.store.commit(batch).map_err(unstored)
        };
        while let Some(reply) = conversation.next_reply() {
            match bot.send(reply) {
                Ok(receipt) => conversation.sent(&receipt),
                Err(Failure { outlook: Outlook::Refused, reason }) => {
                    tracing::warn!("telegram: {reason}");
                    conversation.refused();
                }
                Err(failure) => return Err(failure),
            }
            store(&conversation)?;
        }
        let offset = conversation.offset(Timestamp::now());
        for update in bot.updates(offset)?.iter().filter(|update| Some(update.update_id) >= offset) {
            let is_from_elsewhere = update.act().is_some_and(|(message, sender)| {
                sender.id == settings.operator_user_id && message.chat.id != settings.chat_id
            });
            let chat_id = if is_from_elsewhere { bot.chat_id()? } else { settings.chat_id };
            let answer =
                conversation.receive(update, &TelegramSettings { chat_id, ..settings.clone() }, self, Timestamp::now());
            store(&conversation)?;
            if let Some((press, answer)) = update.callback_query.as_ref().zip(answer) {
                // A press that waited for the server is too old to answer, and counts all the same.
                let _ = bot.answer(&press.id, answer);
            }
        }
        Ok(())
    }
}

impl Runs for Operator {
    fn by_id(&self, run_id: &str) -> Result<Unbuilt> {
        self.runs.with_run(run_id, Look::Current, |open| {
            let (topic, unbuilt) = (open.run.topic.clone(), open.unbuilt());
            let project = open.run.territory.home.work_tree.file_name().unwrap_or_default().display();
            let label = format!("{project}, run {topic}");
            Ok(Unbuilt { run_id: run_id.to_owned(), topic, label, paths: unbuilt.paths, deleted: unbuilt.deleted })
        })
    }

    fn by_topic(&self, topic: &str) -> Result<Unbuilt> {
        self.by_id(
            &self.runs.run_of_topic(topic)?.ok_or_else(|| Error::not_found(format!("no run has the topic {topic}")))?,
        )
    }

    fn waiting(&self) -> Result<Vec<Unbuilt>> {
        let mut ids: Vec<_> = self.attention.open()?.into_iter().filter_map(|item| item.run_id).collect();
        ids.extend(self.runs.live());
        let mut seen = std::collections::HashSet::new();
        let runs = ids.iter().rev().filter(|id| seen.insert(*id)).map(|id| self.by_id(id));
        runs.filter(|run| !run.as_ref().is_ok_and(|run| run.paths.is_empty())).collect()
    }

    fn ratify(&self, run_id: &str, paths: &[String]) -> Result<Vec<String>> {
        self.runs.with_run(run_id, Look::Current, |open| {
            let holding = paths.iter().filter(|path| open.holds(path));
            let holding: Vec<_> = holding.cloned().collect();
            self.defer(open, &holding, "the operator on Telegram")?;
            Ok(holding)
        })
    }
}
