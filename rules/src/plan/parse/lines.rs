//! Tells a plan's lines apart. A Markdown parser finds the code and the comments; the rest is read line by
//! line, since people indent, wrap and underline in ways that would hide a task from a strict reader.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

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

/// The lines of one task.
#[derive(Debug, Default)]
pub struct Section<'a> {
    pub id: String,
    pub title: &'a str,
    pub lines: Range<usize>,
    /// For a task that is a list item, the heading that it stands under.
    pub heading: Option<Line<'a>>,
}

impl<'a> Line<'a> {
    pub fn outside_code(number: usize, raw: &'a str) -> Self {
        let (kind, text) = heading(raw).or_else(|| item(raw)).unwrap_or((Kind::Prose, raw));
        let indent = raw.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum();
        Self { number, kind, raw, indent, text: text.trim() }
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.kind { Some(level) } else { None }
    }

    pub fn tick(&self) -> Option<bool> {
        if let Kind::Item(tick) = self.kind { tick } else { None }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Heading(_) | Kind::Item(_) | Kind::Prose) && !self.is_blank()
    }

    /// The bullet and the box.
    pub fn marks(&self) -> &'a str {
        self.raw.trim().strip_suffix(self.text).unwrap_or_default().trim_end()
    }

    /// Kiro stars the box of a task that may be left out.
    pub fn is_starred(&self) -> bool {
        self.tick().is_some() && self.marks().ends_with('*')
    }

    pub fn is_blank(&self) -> bool {
        self.raw.trim().is_empty()
    }
}

fn heading(raw: &str) -> Option<(Kind, &str)> {
    let marked = raw.trim_start();
    let text = marked.trim_start_matches('#');
    let level = marked.len() - text.len();
    let is_set_off =
        text.starts_with(char::is_whitespace) || text.get(..4).is_some_and(|it| it.eq_ignore_ascii_case("task"));
    (raw.len() - marked.len() <= 3 && (1..=6).contains(&level) && is_set_off).then_some((Kind::Heading(level), text))
}

fn item(raw: &str) -> Option<(Kind, &str)> {
    let line = raw.trim_start();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let text = match unnumbered.len() == line.len() {
        true => line.strip_prefix(['-', '*', '+', '•'])?,
        false => unnumbered.strip_prefix(['.', ')'])?,
    };
    let boxed = || {
        let inside = text.trim_start().strip_prefix('[')?;
        let rest = inside.strip_prefix([' ', 'x', 'X', '~', '/', '-']).unwrap_or(inside).strip_prefix(']')?;
        let rest = rest.strip_prefix('*').or_else(|| rest.strip_prefix("\\*")).unwrap_or(rest);
        let is_set_off = rest.is_empty() || rest.starts_with(char::is_whitespace);
        is_set_off.then_some((Kind::Item(Some(inside.starts_with(['x', 'X']))), rest))
    };
    boxed().or_else(|| text.starts_with(char::is_whitespace).then_some((Kind::Item(None), text)))
}

/// What is pasted from a terminal or a web page has invisible characters that would hide a task.
pub fn clean(text: &str) -> String {
    let text = console::strip_ansi_codes(text).replace(['\0', '\u{200b}', '\u{feff}'], "").replace('\u{a0}', " ");
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// How many lines at the top are YAML front matter.
pub fn front_matter(lines: &[Line<'_>]) -> usize {
    let mut written = lines.iter().filter(|line| !line.is_blank());
    let is_rule = |line: &&Line<'_>| line.raw.trim_end() == "---";
    let opens = written.next().filter(is_rule).is_some();
    let has_key = written.next().is_some_and(|line| line.kind == Kind::Prose && line.text.contains(':'));
    written.find(is_rule).filter(|_| opens && has_key).map_or(0, |line| line.number)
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
