//! Finds the tests of a file, by the lines that begin them.

use std::ops::Range;

use super::languages::Test;
use super::source::{Source, defined_name, identifiers};

pub struct TestCase<'a> {
    pub name: &'a str,
    /// From the line that names it.
    pub lines: Range<usize>,
}

/// Outside a file of tests, only an annotation makes a test.
pub fn find<'a>(source: &Source<'a>, is_test_file: bool) -> Vec<TestCase<'a>> {
    let shapes = source.language.map_or(&[][..], |language| language.tests);
    let (mut tests, mut is_annotated) = (Vec::new(), false);
    for (at, line) in source.lines.iter().enumerate().filter(|(_, line)| !line.code.is_empty() && !line.is_in_string) {
        let name = shapes.iter().find_map(|shape| match shape {
            Test::Named(start) if is_test_file && line.code.contains(start) => {
                defined_name(line.code).filter(|name| name.starts_with(start) && *name != "TestMain")
            }
            Test::Titled(callers) if is_test_file => {
                let caller = line.code.split(['(', '.', ' ']).next()?;
                let is_a_test = |rest: &str| {
                    !["describe", "step", "use", "before", "after", "set"].iter().any(|it| rest.starts_with(it))
                };
                let is_called = callers.split(' ').any(|it| it == caller)
                    && line.code[caller.len()..].strip_prefix('.').is_none_or(is_a_test);
                is_called.then(|| title(source, line.offset + line.raw.find(caller).unwrap_or(0) + caller.len()))?
            }
            Test::Annotated(names) => {
                let (annotations, rest) = split_annotations(line.code);
                is_annotated |= annotations
                    .split(['(', '='])
                    .next()
                    .is_some_and(|head| identifiers(head).any(|word| names.split(' ').any(|it| it == word)));
                is_annotated.then(|| defined_name(rest))?.inspect(|_| is_annotated = false)
            }
            _ => None,
        });
        tests.extend(name.map(|name| TestCase { name, lines: at..at }));
    }
    let mut next = source.lines.len();
    for TestCase { lines, .. } in tests.iter_mut().rev() {
        (lines.end, next) = (end(source, lines.start, next), lines.start);
    }
    tests
}

/// The annotations that open a line, and the rest of it.
pub fn split_annotations(code: &str) -> (&str, &str) {
    let end = match code.as_bytes() {
        [b'#', b'[', ..] | [b'[', ..] => code.find("] ").map_or(code.len(), |at| at + 1),
        [b'@', ..] => code.find(" void ").or_else(|| code.find(" public ")).unwrap_or(code.len()),
        _ => 0,
    };
    (&code[..end], code[end..].trim_start())
}

/// The string that is the first argument of the call whose name goes on at `offset`.
pub fn title<'a>(source: &Source<'a>, offset: usize) -> Option<&'a str> {
    let mut rest = &source.text[offset..source.text.floor_char_boundary(offset + 2000)];
    let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '.');
    // The table of `it.each(table)("title")` and the condition of `it.skipIf(true)("title")` come first.
    let is_curried = ["each", "for", "If"].iter().any(|it| rest[..rest.len() - after_name.len()].ends_with(it))
        || rest.starts_with("(true)")
        || rest.starts_with("(false)");
    rest = if is_curried { after_name.split_once(")(").or_else(|| after_name.split_once("`("))?.1 } else { after_name };
    rest = rest.trim_start().trim_start_matches('(').trim_start();
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    rest[1..].split([quote, '\n']).next()
}

/// A test goes on while its lines are indented deeper than its first, or only open and close it, up to the `next` test.
fn end(source: &Source<'_>, start: usize, next: usize) -> usize {
    let indent = |at: usize| source.lines[at].raw.len() - source.lines[at].raw.trim_start().len();
    let goes_on = |at: &usize| {
        let line = &source.lines[*at];
        let is_frame = line.code.starts_with(['{', '}', ')', ']']) || line.code == "end";
        line.code.is_empty()
            || line.is_in_string
            || indent(*at) > indent(start)
            || (indent(*at) == indent(start) && is_frame)
    };
    start + 1 + (start + 1..next).take_while(goes_on).count()
}
