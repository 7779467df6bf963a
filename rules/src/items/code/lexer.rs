//! Tells the code of each line from its comment, in one pass and with no grammar.

use super::languages::{Language, Quote};

#[derive(Clone, Copy, Debug, Default)]
pub struct Line<'a> {
    /// Where it starts in the file.
    pub offset: usize,
    pub raw: &'a str,
    /// Empty if it is blank, a comment or a docstring.
    pub code: &'a str,
    /// Its last comment, with the mark that opens it.
    pub comment: &'a str,
    /// It begins inside a string.
    pub is_in_string: bool,
}

#[derive(Clone, Copy)]
enum State {
    Code,
    Comment { close: &'static str },
    String { quote: &'static Quote, is_docstring: bool },
}

pub fn lines<'a>(text: &'a str, language: Option<&'static Language>) -> Vec<Line<'a>> {
    let mut opens = [false; 256];
    if let Some(language) = language {
        let marks = language.line_comments.iter().chain(language.block_comments.iter().map(|it| &it.0));
        marks
            .chain(language.quotes.iter().map(|it| &it.open))
            .for_each(|mark| opens[usize::from(mark.as_bytes()[0])] = true);
    }
    let (mut state, mut offset, mut may_document) = (State::Code, 0, true);
    let scan = |raw: &'a str| {
        let mut line = Line { offset, raw: raw.trim_end(), code: raw.trim(), ..Line::default() };
        offset += raw.len();
        if let Some(language) = language {
            state = read(&mut line, state, language, &opens, may_document);
            may_document = if line.code.is_empty() { may_document } else { line.code.ends_with(':') };
        }
        line
    };
    text.split_inclusive('\n').map(scan).collect()
}

fn read(
    line: &mut Line<'_>,
    mut state: State,
    language: &'static Language,
    opens: &[bool; 256],
    may_document: bool,
) -> State {
    let (raw, bytes) = (line.raw, line.raw.as_bytes());
    line.is_in_string = matches!(state, State::String { .. });
    let (mut at, mut opened_at, mut code) = (0, 0, None::<(usize, usize)>);
    let mut take = |from: usize, to: usize| {
        if !raw[from..to].trim_start().is_empty() {
            code = Some((code.map_or(from, |it| it.0), to));
        }
    };
    while at < bytes.len() {
        match state {
            State::Comment { close } => {
                let end = raw[at..].find(close).map(|it| at + it + close.len());
                (at, state) = end.map_or((bytes.len(), state), |end| (end, State::Code));
                line.comment = raw[opened_at..at].trim_start();
            }
            State::String { quote, is_docstring } => {
                let end = string_end(bytes, at, quote);
                (at, state) = end.map_or((bytes.len(), state), |end| (end, State::Code));
                if !is_docstring {
                    take(opened_at, at);
                }
            }
            State::Code => {
                let next = (at..bytes.len())
                    .filter(|it| opens[usize::from(bytes[*it])])
                    .find_map(|it| Some((it, opening(raw, it, language)?)));
                opened_at = next.map_or(bytes.len(), |it| it.0);
                take(at, opened_at);
                (at, state) = match next {
                    Some((start, (length, State::String { quote, .. }))) => {
                        let is_docstring = length == 3 && may_document && raw[..start].trim_start().is_empty();
                        (start + length, State::String { quote, is_docstring })
                    }
                    Some((start, (length, State::Comment { close }))) => (start + length, State::Comment { close }),
                    _ => {
                        line.comment = if next.is_some() { &raw[opened_at..] } else { line.comment };
                        (bytes.len(), State::Code)
                    }
                };
            }
        }
    }
    line.code = code.map_or("", |(from, to)| raw[from..to].trim());
    match state {
        State::String { quote, .. } if !quote.spans_lines => State::Code,
        _ => state,
    }
}

/// The length of the mark at `at`, and what it opens. A comment to the line's end leaves the state as it is.
fn opening(raw: &str, at: usize, language: &'static Language) -> Option<(usize, State)> {
    let (before, rest) = raw.split_at(at);
    if before.ends_with('\\') {
        return None;
    }
    let is_apart = !before.ends_with(|c: char| !c.is_whitespace());
    let block =
        language.block_comments.iter().find(|(open, _)| rest.starts_with(open) && (at == 0 || !open.starts_with('=')));
    let is_in_word =
        |quote: &Quote| quote.open.starts_with(char::is_alphabetic) && before.ends_with(char::is_alphanumeric);
    let string = || language.quotes.iter().find(|quote| rest.starts_with(quote.open) && !is_in_word(quote));
    let opens_line = |mark: &&&str| rest.starts_with(**mark) && (is_apart || (**mark != "#" && !before.ends_with(':')));
    block
        .map(|(open, close)| (open.len(), State::Comment { close }))
        .or_else(|| string().map(|quote| (quote.open.len(), State::String { quote, is_docstring: false })))
        .or_else(|| language.line_comments.iter().find(opens_line).map(|mark| (mark.len(), State::Code)))
}

fn string_end(bytes: &[u8], mut at: usize, quote: &Quote) -> Option<usize> {
    let close = quote.close.as_bytes();
    loop {
        at += memchr::memchr2(close[0], b'\\', bytes.get(at..)?)?;
        if bytes[at..].starts_with(close) {
            return Some(at + close.len());
        }
        at += if quote.has_escapes && bytes[at] == b'\\' { 2 } else { 1 };
    }
}
