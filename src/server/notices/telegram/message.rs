//! What we send: long lists cut into messages, and the buttons under them.

use serde::{Deserialize, Serialize};

use crate::server::notices::notice::{fitting, shorten};

/// A message holds 4,096 UTF-16 units, and no text has more of those than it has bytes.
const LONGEST_MESSAGE: usize = 4096;
const LONGEST_INTRODUCTION: usize = 2500;
const LONGEST_CLOSING: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outgoing {
    pub thread: Option<i64>,
    pub before: String,
    /// Shown as code, so that no path becomes a link, a mention or a command.
    pub listing: String,
    pub after: String,
    pub buttons: Vec<Button>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    pub text: String,
    pub callback_data: String,
}

/// What a button asks for.
#[derive(Debug, PartialEq)]
pub enum Press {
    List { run_id: String },
    Ratify { list_id: i64 },
}

impl Button {
    pub fn new(text: &str, press: &Press) -> Self {
        let callback_data = match press {
            Press::List { run_id } => format!("list:{run_id}"),
            Press::Ratify { list_id } => format!("ratify:{list_id}"),
        };
        Self { text: shorten(text, 60), callback_data }
    }
}

impl Press {
    pub fn parse(callback_data: &str) -> Option<Self> {
        match callback_data.split_once(':')? {
            ("list", run_id) => Some(Self::List { run_id: run_id.to_owned() }),
            ("ratify", list_id) => Some(Self::Ratify { list_id: list_id.parse().ok()? }),
            _ => None,
        }
    }
}

impl Outgoing {
    pub fn text(&self) -> String {
        format!("{}{}{}", self.before, self.listing, self.after)
    }
}

/// Every line of `listing`, in as many messages as it takes. The last has the closing and the buttons.
pub fn paginate(
    thread: Option<i64>,
    introduction: &str,
    listing: &[String],
    closing: &str,
    buttons: Vec<Button>,
) -> Vec<Outgoing> {
    let after = if closing.is_empty() { String::new() } else { format!("\n\n{}", shorten(closing, LONGEST_CLOSING)) };
    let room = LONGEST_MESSAGE - after.len();
    let lines: Vec<String> = listing.iter().flat_map(|line| wrap(line, room - 1)).collect();
    let mut before = shorten(introduction, LONGEST_INTRODUCTION) + if lines.is_empty() { "" } else { "\n\n" };
    let (mut rest, mut messages) = (&lines[..], Vec::new());
    loop {
        let page = fitting(rest, room - before.len());
        rest = &rest[page.len()..];
        let before = std::mem::take(&mut before);
        let message = Outgoing { thread, before, listing: page.join("\n"), ..Outgoing::default() };
        if rest.is_empty() {
            messages.push(Outgoing { after, buttons, ..message });
            return messages;
        }
        messages.push(message);
    }
}

/// Pieces of at most `width` bytes: a path can be longer than a message.
fn wrap(mut line: &str, width: usize) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let piece;
        (piece, line) = line.split_at(line.floor_char_boundary(width));
        (!piece.is_empty()).then(|| piece.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_between_messages() {
        let mut lines: Vec<String> = (0..2000).map(|n| format!("- docs/specs/🦀-{n}.md")).collect();
        lines.insert(0, "é".repeat(5000));
        let button = Button::new("Go", &Press::Ratify { list_id: 1 });
        let messages = paginate(None, &"x".repeat(9000), &lines, "The end.", vec![button]);
        assert!(messages.iter().all(|message| (1..=4096).contains(&message.text().encode_utf16().count())));
        assert_eq!(messages.iter().flat_map(|message| message.listing.lines()).collect::<String>(), lines.concat());
        assert_eq!(messages.iter().position(|message| !message.buttons.is_empty()), Some(messages.len() - 1));
    }
}
