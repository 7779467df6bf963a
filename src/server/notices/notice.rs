//! What a notice says, whichever channel carries it.

use std::collections::HashSet;

use donegate_rules::items::Item;
use donegate_rules::unfinished;
use donegate_rules::verdict::wording::inline;
use serde::{Deserialize, Serialize};

use crate::api::AttentionItem;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    /// The attention item's id. A notice that is sent again has the same one.
    pub id: String,
    pub kind: String,
    pub topic_id: Option<String>,
    pub run_id: Option<String>,
    /// One line.
    pub title: String,
    pub body: String,
    pub artifacts: Vec<String>,
    pub deleted: Vec<String>,
    #[serde(default)]
    pub items: Vec<Item>,
    /// Where the dashboard shows it.
    pub url: Option<String>,
}

impl Notice {
    pub fn of(item: &AttentionItem) -> Self {
        let mut lines = item.text.lines();
        let title = inline(lines.next().unwrap_or_default()).into_owned();
        // The indented lines name the first artifacts. A notice lists them in its channel's own way.
        let body = lines.filter(|line| item.artifacts.is_empty() || !line.starts_with("  "));
        let body: Vec<_> = body.map(unfinished::in_plain_words).collect();
        let AttentionItem { id, kind, topic_id, run_id, artifacts, deleted, items, .. } = item.clone();
        Self { id, kind, topic_id, run_id, title, body: body.join("\n"), artifacts, deleted, items, url: None }
    }

    /// One entry for each path, with the first things that are missing in it.
    pub fn listing(&self) -> Vec<String> {
        let with_items = |(line, path): (String, &String)| {
            let items = self.items.iter().filter(|item| item.path == *path).take(unfinished::NAMED_ITEMS);
            items.fold(line, |line, item| format!("{line}\n    {}", unfinished::item(item)))
        };
        listing(&self.artifacts, &self.deleted).into_iter().zip(&self.artifacts).map(with_items).collect()
    }

    /// The title and the body.
    pub fn introduction(&self) -> String {
        paragraphs([&self.title, &self.body])
    }

    /// All of it as plain text of at most `limit` bytes. Artifacts that do not fit are counted.
    pub fn text(&self, limit: usize) -> String {
        let url = self.url.as_deref().unwrap_or_default();
        let introduction = self.introduction();
        let introduction = shorten(&introduction, limit / 2);
        let room = limit.saturating_sub(introduction.len() + url.len() + "\n\n\nand 1000000 more\n\n".len());
        let all = self.listing();
        let mut lines = fitting(&all, room).to_vec();
        if lines.len() < all.len() {
            lines.push(format!("and {} more", all.len() - lines.len()));
        }
        paragraphs([&introduction, &lines.join("\n"), url])
    }
}

pub(super) fn listing(artifacts: &[String], deleted: &[String]) -> Vec<String> {
    let deleted: HashSet<_> = deleted.iter().collect();
    let line = |path: &String| format!("- {}{}", inline(path), if deleted.contains(path) { " (deleted)" } else { "" });
    artifacts.iter().map(line).collect()
}

/// The first lines that fit in `room` bytes, with a line break after each.
pub(super) fn fitting(lines: &[String], mut room: usize) -> &[String] {
    let count = lines.iter().map_while(|line| room.checked_sub(line.len() + 1).map(|left| room = left)).count();
    &lines[..count]
}

/// At most `limit` bytes, ending in an ellipsis if any were cut.
pub(super) fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit - '…'.len_utf8())])
}

fn paragraphs<const N: usize>(parts: [&str; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notice(artifacts: Vec<String>) -> Notice {
        Notice { title: "Left".into(), url: Some("https://box.example/".into()), artifacts, ..Notice::default() }
    }

    #[test]
    fn a_path_takes_inline() {
        let notice = Notice { deleted: vec!["b.md".into()], ..notice(vec!["a\n- c.md".into(), "b.md".into()]) };
        assert_eq!(notice.text(200), "Left\n\n- a\\n- c.md\n- b.md (deleted)\n\nhttps://box.example/");
    }

    #[test]
    fn what_does_not_fit_is_counted() {
        let notice = Notice { body: "é".repeat(500), ..notice((0..100).map(|n| format!("é{n:02}.md")).collect()) };
        for limit in 200..400 {
            let text = notice.text(limit);
            let listed = text.lines().filter(|line| line.starts_with("- ")).count();
            assert!(text.len() <= limit, "{text}");
            assert!(text.ends_with(&format!("and {} more\n\nhttps://box.example/", 100 - listed)), "{text}");
        }
    }
}
