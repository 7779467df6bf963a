//! Finds, by text alone, the places that may be loose ends. Only a file that has one is parsed.

use memchr::memmem;

use super::languages::Skip;
use super::source::{Source, identifiers};

const MOST_MARKERS: usize = 20_000;
/// What stands before "implemented" where something is not.
const DENIALS: [&str; 10] = ["not ", "not yet ", "not_", "not_yet_", "notyet", "not", "un", "to be ", "n't ", " been "];
/// Words with which a statement fails, and with which it only speaks.
const FAILS: &str = "raise throw panic todo unimplemented err errors errorf bail anyhow fail fatal fatalf abort die reject \
    errnotimplemented not_implemented statusnotimplemented httpexception";
const SPEAKS: &str = "echo printf print println eprintln puts console log logger logging warn error 501 exit";

#[derive(Clone, Copy)]
pub enum Sort {
    Todo,
    Unimplemented,
    Skip(Skip),
}

#[derive(Clone, Copy)]
pub struct Marker {
    pub offset: usize,
    pub length: usize,
    pub sort: Sort,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The markers on the lines that `is_wanted`.
pub fn find(source: &Source<'_>, is_wanted: impl Fn(usize) -> bool) -> Vec<Marker> {
    let Some(language) = source.language else { return Vec::new() };
    let skips = language.skips.iter().flat_map(|skip| {
        let (Skip::Annotation(list) | Skip::Call(list) | Skip::Title(list) | Skip::Focus(list) | Skip::Option(list)) =
            skip;
        list.split(' ').map(move |spelling| (spelling, *skip))
    });
    // One search of the whole text for each spelling rules out nearly all of them.
    let has = |stem: &str| memmem::find(source.text.as_bytes(), stem.as_bytes()).is_some();
    let skips: Vec<_> = skips.filter(|(spelling, _)| has(stem(spelling))).collect();
    let (lower, mut found) = (source.text.to_ascii_lowercase(), Vec::new());
    let mut search = |text: &str, needle: &str, sort: &dyn Fn(&str, &str) -> Option<Sort>| {
        for offset in memmem::find_iter(text.as_bytes(), needle.as_bytes()) {
            let at = source.line_at(offset);
            let line = &source.lines[at];
            let (before, after) = (
                &text[line.offset..offset],
                &text[offset + needle.len()..(line.offset + line.raw.len()).max(offset + needle.len())],
            );
            if found.len() < MOST_MARKERS && is_wanted(at) {
                found.extend(sort(before, after).map(|sort| Marker { offset, length: needle.len(), sort }));
            }
        }
    };
    let has_grammar = language.grammar.is_some();
    for needle in ["todo", "fixme"] {
        search(&lower, needle, &|before, after| match () {
            () if before.ends_with(is_word) || after.starts_with(is_word) => None,
            () if after.starts_with("!(") || before.ends_with(['"', '\'']) => {
                has_grammar.then_some(Sort::Unimplemented)
            }
            () => (!before.trim_end_matches([' ', '@']).ends_with(is_word)).then_some(Sort::Todo),
        });
    }
    if has_grammar {
        search(&lower, "implement", &|before, after| denies(before, after).then_some(Sort::Unimplemented));
        search(&lower, "supported yet", &|_, _| Some(Sort::Unimplemented));
    }
    for (spelling, skip) in skips {
        search(source.text, stem(spelling), &|before, after| {
            is_spelt(spelling, skip, before, after).then_some(Sort::Skip(skip))
        });
    }
    found.sort_by_key(|marker| marker.offset);
    found
}

/// The part of a spelling that has no room for spaces.
fn stem(spelling: &str) -> &str {
    spelling
        .trim_start_matches(',')
        .split(['(', '='])
        .next()
        .map_or(spelling, |it| it.split_once(':').filter(|it| !it.0.is_empty()).map_or(it, |it| it.0))
}

fn is_spelt(spelling: &str, skip: Skip, before: &str, after: &str) -> bool {
    let stem = stem(spelling);
    let (lead, tail) = spelling.split_once(stem).unwrap_or_default();
    let mut rest = after.chars().filter(|c| *c != ' ');
    let is_whole = !(after.starts_with(is_word) || stem.starts_with(is_word) && before.ends_with(is_word));
    let is_a_method = before.ends_with('.') && !stem.contains('.') && matches!(skip, Skip::Title(_) | Skip::Focus(_));
    is_whole && !is_a_method && before.trim_end().ends_with(lead) && tail.chars().all(|c| rest.next() == Some(c))
}

/// Whether the lower-case text around "implement" says that something is not.
fn denies(before: &str, after: &str) -> bool {
    let is_denied =
        DENIALS.iter().any(|it| before.ends_with(it)) && (before.contains("not ") || !before.ends_with(" been "));
    (after.starts_with("ed") && is_denied) || after.split(|c: char| c != ' ' && !is_word(c)).next() == Some(" me")
}

/// What a statement does with the news that something is not implemented.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Fails,
    Speaks,
}

pub fn voice(statement: &str) -> Option<Voice> {
    let head = statement.split(['"', '\'', '`']).next().unwrap_or_default().to_ascii_lowercase();
    let words: Vec<_> = identifiers(&head).take(5).collect();
    let has = |list: &str| words.iter().any(|word| list.split(' ').any(|it| it == *word));
    match words[..] {
        ["assert", "false" | "fail", ..] => Some(Voice::Fails),
        [first, ..] if first.starts_with("assert") || first.starts_with("expect") => None,
        [
            "if" | "with" | "match" | "matches" | "switch" | "case" | "try" | "except" | "rescue" | "catch" | "for"
            | "while",
            ..,
        ] => None,
        _ if head.contains("==") || head.contains("errors.is") => None,
        _ if has(FAILS) => Some(Voice::Fails),
        _ => has(SPEAKS).then_some(Voice::Speaks),
    }
}

/// Whether a line of code only says that there is nothing there yet.
pub fn is_an_excuse(code: &str) -> bool {
    let lower = code.to_ascii_lowercase();
    let says = lower.match_indices("implement").any(|(at, it)| denies(&lower[..at], &lower[at + it.len()..]))
        || lower.split(['"', '\'']).chain(lower.strip_prefix("echo ")).any(|text| {
            ["todo", "fixme", "tbd", "wip", "placeholder", "coming soon", "stub"]
                .iter()
                .any(|it| text.strip_prefix(it).is_some_and(|rest| !rest.starts_with(is_word)))
        });
    says && voice(code).is_some()
}

/// What a comment says from `TODO` or `FIXME` on, if it opens with one.
pub fn todo(comment: &str) -> Option<&str> {
    let text = comment.trim_start().trim_start_matches(['/', '*', '#', '!', '-', ';', '<', '%', '{', '(']).trim_start();
    let text = text.strip_prefix("- ").or_else(|| text.strip_prefix("* ")).unwrap_or(text);
    let (is_tag, text) = text.strip_prefix('@').map_or((false, text), |rest| (true, rest));
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()));
    // In a program that manages them, "TODO items" and "TODO/FIXME" are nouns.
    let next = rest.strip_prefix(' ').and_then(|rest| rest.split([' ', '.', ',']).next()).unwrap_or_default();
    let is_noun = rest.starts_with(['/', '`', '\'', ','])
        || rest.starts_with(".md")
        || ["items", "item", "lists", "app", "comments", "markers", "entries", "or", "and", "is", "are"]
            .contains(&next)
        || rest.trim() == "list";
    let is_marker = match word {
        "TODO" | "FIXME" => !is_noun,
        _ => {
            ["todo", "fixme"].iter().any(|it| it.eq_ignore_ascii_case(word)) && (is_tag || rest.starts_with([':', '(']))
        }
    };
    is_marker.then(|| text.trim_end_matches("*/").trim_end_matches("-->").trim_end())
}
