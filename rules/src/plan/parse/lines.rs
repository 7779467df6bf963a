//! Tells a plan's lines apart. A Markdown parser finds the code and the comments; the rest is read line by
//! line, since people indent, wrap and underline in ways that would hide a task from a strict reader.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use regex::Regex;

static HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s{0,3}(#{1,6})(\s+|(?i:task))").unwrap());
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:[-*+•]|\d+[.)])(?:\s*\[([ xX~/-]?)\]\*?(?:\s+|$)|\s+)").unwrap());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Heading(usize),
    /// A list item, and whether its box, if it has one, is ticked.
    Item(Option<bool>),
    Prose,
    /// The line that opens or closes a code block.
    Fence,
    Code,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: usize,
    pub kind: Kind,
    pub raw: &'a str,
    /// In columns.
    pub indent: usize,
    /// The line less its heading marks, or its bullet and box.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn outside_code(number: usize, raw: &'a str) -> Self {
        let (kind, start) = if let Some(marks) = HEADING.captures(raw).and_then(|found| found.get(1)) {
            (Kind::Heading(marks.len()), marks.end())
        } else if let Some(found) = ITEM.captures(raw) {
            (Kind::Item(found.get(1).map(|mark| mark.as_str().eq_ignore_ascii_case("x"))), found[0].len())
        } else {
            (Kind::Prose, 0)
        };
        let indent = raw.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum();
        Self { number, kind, raw, indent, text: raw[start..].trim() }
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.kind { Some(level) } else { None }
    }

    pub fn tick(&self) -> Option<bool> {
        if let Kind::Item(tick) = self.kind { tick } else { None }
    }

    pub fn is_blank(&self) -> bool {
        self.raw.trim().is_empty()
    }
}

/// The lines of a text whose line ends are `\n`, and where a code block or comment that never ends begins.
pub fn read(text: &str) -> (Vec<Line<'_>>, Option<usize>) {
    let mut lines: Vec<_> = text.lines().zip(1..).map(|(raw, number)| Line::outside_code(number, raw)).collect();
    let ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line_at = |offset| ends.partition_point(|end| *end < offset);
    let mut unclosed = None;
    for (event, range) in Parser::new_ext(text, Options::empty()).into_offset_iter() {
        let source = &text[range.clone()];
        let kind = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Kind::Code,
            Event::Start(Tag::HtmlBlock) if source.trim_start().starts_with("<!--") => Kind::Comment,
            // Markdown reads no fence in the lines that follow a tag such as `<details>`, but their author does.
            Event::Start(Tag::HtmlBlock) if source.contains("```") => Kind::Code,
            _ => continue,
        };
        let (first, last) = (line_at(range.start), line_at(range.end - 1));
        for line in &mut lines[first..=last] {
            let is_fence = [first + 1, last + 1].contains(&line.number) && is_fence(line.text);
            *line = Line { kind: if is_fence { Kind::Fence } else { kind }, text: line.raw.trim(), ..*line };
        }
        let is_closed = source.contains("-->") || (last > first && lines[last].kind == Kind::Fence);
        unclosed = (!is_closed && last + 1 == lines.len()).then_some(first);
    }
    (lines, unclosed)
}

fn is_fence(text: &str) -> bool {
    text.starts_with("```") || text.starts_with("~~~")
}

/// Where the section under the heading at `start` ends.
pub fn section_end(lines: &[Line<'_>], start: usize) -> usize {
    let level = lines[start].level();
    (start + 1..lines.len())
        .find(|&at| lines[at].level().is_some() && lines[at].level() <= level)
        .unwrap_or(lines.len())
}

pub fn join<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>) -> String {
    lines.into_iter().map(|line| line.raw).collect::<Vec<_>>().join("\n").trim_end().to_owned()
}
