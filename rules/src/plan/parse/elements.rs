//! Tasks that are not written in Markdown: GSD's `<task>` elements, and the `todos` of Cursor's front matter.

use super::lines::{Kind, Line, Section, front_matter};

pub fn tasks<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let (mut tasks, mut open, mut is_in_code) = (Vec::new(), None, false);
    for (at, line) in lines.iter().enumerate() {
        // Markdown loses track of the fences between tags, so they are counted here.
        let raw = line.raw.trim();
        is_in_code ^= open.is_none() && raw.starts_with("```");
        if !is_in_code && line.kind != Kind::Comment && (raw.starts_with("<task ") || raw.starts_with("<task>")) {
            open = Some(at);
        }
        if let Some(start) = open.take_if(|_| raw.ends_with("</task>")) {
            let own = &lines[start..=at];
            let name = ["name", "what-built", "decision", "action"].iter().find_map(|tag| element(own, tag).next());
            let name = name.map_or("", |(_, text)| text);
            let title = name.strip_prefix("Task ").and_then(|rest| rest.split_once(':')).map_or(name, |it| it.1.trim());
            tasks.push(Section {
                id: (tasks.len() + 1).to_string(),
                title,
                lines: start..at + 1,
                ..Section::default()
            });
        }
    }
    tasks
}

/// The text of each `<tag>` element in `lines`, line by line, with the line's number.
pub fn element<'a>(lines: &[Line<'a>], tag: &str) -> impl Iterator<Item = (usize, &'a str)> {
    let (open, close, mut is_inside) = (format!("<{tag}>"), format!("</{tag}>"), false);
    lines.iter().filter_map(move |line| {
        let text = line.raw.split_once(&open).map(|it| it.1).or(is_inside.then_some(line.raw))?;
        let closed = text.split_once(&close);
        is_inside = closed.is_none();
        Some((line.number, closed.map_or(text, |it| it.0).trim())).filter(|(_, text)| !text.is_empty())
    })
}

/// The lines of the front matter that belong to the top-level `key`, its own line first.
pub fn entry<'a, 'b>(lines: &'b [Line<'a>], key: &str) -> &'b [Line<'a>] {
    let matter = &lines[..front_matter(lines).saturating_sub(1)];
    let is_key = |line: &Line<'_>| line.raw.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'));
    let Some(start) = matter.iter().position(is_key) else { return &[] };
    let length = matter[start + 1..].iter().take_while(|line| !line.raw.starts_with(char::is_alphabetic)).count();
    &matter[start..=start + length]
}

pub fn todos<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let list = entry(lines, "todos").get(1..).unwrap_or_default();
    let depth = list.first().map_or(0, |line| line.indent);
    let todos = list.chunk_by(|_, next| next.indent > depth || next.is_blank());
    let task = |(own, number): (&[Line<'a>], usize)| {
        let lines = own[0].number - 1..own[0].number - 1 + own.len();
        Some(Section { id: number.to_string(), title: field(own, "content")?, lines, ..Section::default() })
    };
    todos.zip(1..).filter_map(task).collect()
}

/// The value of `key:` in one of Cursor's todos, or of `**Key:**` in a task of Task Master's.
pub fn field<'a>(task: &[Line<'a>], key: &str) -> Option<&'a str> {
    let value = |(at, line): (usize, &Line<'a>)| {
        let (name, value) = line.text.split_once(':').filter(|_| line.is_text())?;
        name.trim_matches('*').eq_ignore_ascii_case(key).then(|| (at, value.trim_matches([' ', '*'])))
    };
    let (at, value) = task.iter().enumerate().find_map(value)?;
    let value = if value.starts_with(['|', '>']) { task.get(at + 1)?.text } else { value };
    Some(value.trim_matches(['"', '\'']))
}
