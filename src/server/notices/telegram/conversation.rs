//! The rules of ratifying by chat, free of I/O.
//!
//! The whole state, with the replies that are still to be sent, is one stored value. So an update
//! and its effects are recorded together, and one that comes again is known.

use std::collections::VecDeque;

use donegate_rules::error::Result;
use donegate_rules::verdict::wording::inline;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::intent::{Intent, intent};
use super::message::{Button, Outgoing, Press, paginate};
use super::update::{CallbackQuery, Message, Update};
use super::{TelegramSettings, thread_of};
use crate::server::notices::notice::listing;

/// Telegram keeps an update for a day, and numbers updates afresh after a silent week.
const CURSOR_LIFE: SignedDuration = SignedDuration::from_hours(3 * 24);
/// The thread that a forum calls General, whose messages name no thread.
const GENERAL: i64 = 1;
const MOST_CHOICES: usize = 20;
const REMINDER: &str = "Nothing was deferred. To defer the latest list, press its button or send \"ratify\" alone.";

/// What one run has left unbuilt now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unbuilt {
    pub run_id: String,
    pub topic: String,
    /// A few words by which the operator knows the run.
    pub label: String,
    pub paths: Vec<String>,
    pub deleted: Vec<String>,
}

/// The server, as the conversation needs it.
pub trait Runs {
    fn by_id(&self, run_id: &str) -> Result<Unbuilt>;
    /// The topic's latest run.
    fn by_topic(&self, topic: &str) -> Result<Unbuilt>;
    /// The runs that wait for a decision, newest first.
    fn waiting(&self) -> Result<Vec<Unbuilt>>;
    /// Ratifies those of `paths` that are still unbuilt, and returns them.
    fn ratify(&self, run_id: &str, paths: &[String]) -> Result<Vec<String>>;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    /// The id of the last update that was handled, and when.
    cursor: Option<(i64, Timestamp)>,
    /// At most one for each thread.
    lists: Vec<List>,
    /// Each reply, with the id of the list that it is a part of.
    unsent: VecDeque<(Outgoing, Option<i64>)>,
}

#[derive(Serialize, Deserialize)]
struct List {
    /// That of the update that asked for it.
    id: i64,
    thread: Option<i64>,
    unbuilt: Unbuilt,
    message_ids: Vec<i64>,
    /// The date of its last message, once all have arrived.
    shown_at: Option<i64>,
    /// A bare "yes" is told once that it did nothing: the operator may be talking to somebody else.
    reminded: bool,
}

impl Conversation {
    /// The first update that is still to be handled.
    pub fn offset(&self, now: Timestamp) -> Option<i64> {
        self.cursor.filter(|(_, at)| now.duration_since(*at) < CURSOR_LIFE).map(|(id, _)| id + 1)
    }

    /// Acts on an update, unless it has before. Returns the words to show for a button's press.
    pub fn receive(
        &mut self,
        update: &Update,
        settings: &TelegramSettings,
        runs: &impl Runs,
        now: Timestamp,
    ) -> Option<&'static str> {
        if self.offset(now).is_some_and(|offset| update.update_id < offset) {
            return None;
        }
        self.cursor = Some((update.update_id, now));
        let (message, sender) = update.act()?;
        if (message.chat.id, sender.id) != (settings.chat_id, settings.operator_user_id) {
            return Some("Only the operator can do that.");
        }
        let outcome = match &update.callback_query {
            Some(press) => self.pressed(update.update_id, press, message.thread(), runs),
            None => self.read(update.update_id, message, runs).map(|()| ""),
        };
        Some(outcome.unwrap_or_else(|error| {
            self.say(message.thread(), &format!("Nothing was deferred: {error}"));
            ""
        }))
    }

    /// The reply to send next. It stays until `sent` or `refused` is called.
    pub fn next_reply(&self) -> Option<&Outgoing> {
        self.unsent.front().map(|(reply, _)| reply)
    }

    pub fn sent(&mut self, receipt: &Message) {
        let Some((reply, Some(list_id))) = self.unsent.pop_front() else { return };
        if let Some(list) = self.lists.iter_mut().find(|list| list.id == list_id) {
            list.message_ids.push(receipt.message_id);
            if !reply.buttons.is_empty() {
                list.shown_at.get_or_insert(receipt.date);
            }
        }
    }

    /// Gives up on the next reply. A list with a part missing was never shown, so it goes too.
    pub fn refused(&mut self) {
        if let Some((_, Some(list_id))) = self.unsent.pop_front() {
            self.unsent.retain(|(_, part_of)| *part_of != Some(list_id));
            self.lists.retain(|list| list.id != list_id);
        }
    }

    fn pressed(
        &mut self,
        id: i64,
        press: &CallbackQuery,
        thread: Option<i64>,
        runs: &impl Runs,
    ) -> Result<&'static str> {
        match Press::parse(&press.data) {
            Some(Press::List { run_id }) => self.show(id, thread, runs.by_id(&run_id)?),
            Some(Press::Ratify { list_id }) if let Some(list) = self.lists.iter().position(|it| it.id == list_id) => {
                self.ratify(list, runs)?;
            }
            _ => return Ok("That list was already deferred, or replaced by a newer one."),
        }
        Ok("")
    }

    fn read(&mut self, id: i64, message: &Message, runs: &impl Runs) -> Result<()> {
        let thread = message.thread();
        let standing = self.lists.iter().position(|list| list.thread == thread);
        let answered = message
            .parent()
            .and_then(|parent| self.lists.iter().position(|it| it.message_ids.contains(&parent.message_id)));
        match (intent(&message.text), answered, standing) {
            // It answers a notice, or a list that no longer stands: it may not mean the one that does.
            (Intent::Affirm | Intent::Ratify, None, Some(_)) if message.answers_a_bot() => self.say(thread, REMINDER),
            (Intent::Affirm | Intent::Ratify, Some(list), _) | (Intent::Ratify, None, Some(list)) => {
                let List { shown_at, message_ids, .. } = &self.lists[list];
                let comes_later = message_ids.last().is_some_and(|last| *last < message.message_id);
                if shown_at.is_some_and(|shown_at| shown_at <= message.date || comes_later) {
                    return self.ratify(list, runs);
                }
                self.say(thread, "Nothing was deferred: you wrote that before the list arrived.");
            }
            (Intent::Affirm, None, Some(list)) if !self.lists[list].reminded => {
                self.lists[list].reminded = true;
                self.say(thread, REMINDER);
            }
            (Intent::Defer, ..) | (Intent::Ratify | Intent::Wonder, _, None) => self.offer(id, message, runs)?,
            (Intent::Affirm | Intent::Wonder | Intent::Other, ..) => {}
        }
        Ok(())
    }

    /// Shows the list of the run that the message can only be about, or asks which it is.
    fn offer(&mut self, id: i64, message: &Message, runs: &impl Runs) -> Result<()> {
        if let Some(thread) = message.thread() {
            self.show(id, Some(thread), runs.by_topic(&thread.to_string())?);
            return Ok(());
        }
        let has_thread = |run: &Unbuilt| message.chat.is_forum && thread_of(&run.topic).is_some_and(|it| it != GENERAL);
        match runs.waiting()?.as_slice() {
            [] => self.say(None, "No run has unbuilt work."),
            [only] if !has_thread(only) => self.show(id, None, only.clone()),
            several => {
                let choice = |run: &Unbuilt| {
                    let text = format!("{} unbuilt: {}", run.paths.len(), inline(&run.label));
                    Button::new(&text, &Press::List { run_id: run.run_id.clone() })
                };
                let buttons = several.iter().take(MOST_CHOICES).map(choice).collect();
                // "ratify" must not reach back to a list from before this question.
                self.lists.retain(|list| list.thread.is_some());
                self.queue(paginate(None, "Which run?", &[], "", buttons), None);
            }
        }
        Ok(())
    }

    fn show(&mut self, id: i64, thread: Option<i64>, unbuilt: Unbuilt) {
        self.lists.retain(|list| list.thread != thread);
        if unbuilt.paths.is_empty() {
            return self.say(thread, &format!("Nothing is unbuilt in {}.", inline(&unbuilt.label)));
        }
        let count = unbuilt.paths.len();
        let introduction = format!("{count} unbuilt in {}:", inline(&unbuilt.label));
        let closing = "To defer exactly these, press the button, reply \"yes\" to this list, or send \"ratify\".";
        let button = Button::new(&format!("Defer {count}"), &Press::Ratify { list_id: id });
        let lines = listing(&unbuilt.paths, &unbuilt.deleted);
        self.queue(paginate(thread, &introduction, &lines, closing, vec![button]), Some(id));
        self.lists.push(List { id, thread, unbuilt, message_ids: Vec::new(), shown_at: None, reminded: false });
    }

    fn ratify(&mut self, list: usize, runs: &impl Runs) -> Result<()> {
        let List { unbuilt, .. } = &self.lists[list];
        let ratified = runs.ratify(&unbuilt.run_id, &unbuilt.paths)?;
        let List { thread, unbuilt, .. } = self.lists.remove(list);
        let mut closing = Vec::new();
        if ratified.len() < unbuilt.paths.len() {
            closing.push(format!("{} of the list no longer needed it.", unbuilt.paths.len() - ratified.len()));
        }
        if let Some(left) = runs.by_id(&unbuilt.run_id).ok().filter(|left| !left.paths.is_empty()) {
            closing.push(format!("Still unbuilt, and not on that list: {}.", left.paths.len()));
        }
        let introduction = format!("Deferred {} in {}.", ratified.len(), inline(&unbuilt.label));
        self.queue(paginate(thread, &introduction, &listing(&ratified, &[]), &closing.join(" "), Vec::new()), None);
        Ok(())
    }

    fn say(&mut self, thread: Option<i64>, text: &str) {
        self.queue(paginate(thread, text, &[], "", Vec::new()), None);
    }

    fn queue(&mut self, replies: Vec<Outgoing>, list_id: Option<i64>) {
        self.unsent.extend(replies.into_iter().map(|reply| (reply, list_id)));
    }
}
