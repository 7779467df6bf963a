//! Finds a file's stubs, TODO comments and tests that are switched off.

use std::ops::Range;

use super::markers::{self, Marker, Sort};
use super::reading::{Found, Reader, Reading, What};
use super::source::{Source, is_idle};
use super::syntax::{self, Place};
use super::test_cases::TestCase;

/// Finding a marker in the tree may take a step for each line of the file.
const MOST_STEPS: usize = 5_000_000;

pub fn has_marker(source: &Source<'_>, is_wanted: impl Fn(usize) -> bool) -> bool {
    markers::find(source, is_wanted).iter().any(|marker| is_plausible(source, marker))
}

/// Spares the parse where the line alone shows that the marker is none.
fn is_plausible(source: &Source<'_>, marker: &Marker) -> bool {
    let line = &source.lines[source.line_at(marker.offset)];
    let rest = &source.text[marker.offset..];
    match marker.sort {
        Sort::Todo => {
            markers::todo(line.comment).is_some()
                || markers::todo(line.code).is_some_and(|_| !line.code.starts_with(char::is_alphabetic))
                || (line.comment.is_empty() && ["TODO", "FIXME"].iter().any(|it| rest.starts_with(it)))
        }
        Sort::Unimplemented => true,
        Sort::Skip(_) => !line.code.is_empty(),
    }
}

pub fn read<'a>(source: &Source<'a>, tests: &[TestCase<'a>], is_test_file: bool) -> Reading<'a> {
    let mut markers = markers::find(source, |_| true);
    markers.retain(|marker| is_plausible(source, marker));
    let mut reader = Reader { source, tests, is_test_file, reading: Reading::default() };
    let has_grammar = source.language.is_some_and(|language| language.grammar.is_some());
    let tree =
        (1..=MOST_STEPS / source.lines.len().max(1)).contains(&markers.len()).then(|| syntax::parse(source)).flatten();
    for marker in markers {
        match tree.as_ref().and_then(|tree| Place::at(tree, source.text, marker.offset)) {
            Some(place) => reader.look(&marker, &place),
            None => {
                reader.reading.is_unparsable |= has_grammar;
                reader.todo_by_lexer(&marker);
            }
        }
    }
    reader
        .reading
        .found
        .dedup_by(|a, b| a.what == b.what && (a.line == b.line || (a.what == What::Stub && a.place == b.place)));
    reader.reading
}

impl Reader<'_, '_> {
    /// From a line to the end of the next run of code.
    fn paragraph(&self, line: usize) -> Range<usize> {
        let lines = &self.source.lines;
        let code = (line..lines.len()).take(50).find(|at| !lines[*at].code.is_empty()).unwrap_or(line);
        line..(code..lines.len()).take(50).take_while(|at| !lines[*at].raw.is_empty()).last().unwrap_or(code) + 1
    }

    fn todo_by_lexer(&mut self, marker: &Marker) {
        let line = self.source.line_at(marker.offset);
        if let (Sort::Todo, Some(name)) = (marker.sort, markers::todo(self.source.lines[line].comment)) {
            self.reading.found.push(Found {
                what: What::Todo,
                line,
                name,
                function: "",
                class: "",
                place: self.paragraph(line),
            });
        }
    }

    fn look(&mut self, marker: &Marker, place: &Place<'_>) {
        let at = self.source.line_at(marker.offset);
        let line = self.source.lines[at];
        let Some(comment) = place.comment() else {
            let count = self.reading.found.len();
            match marker.sort {
                Sort::Todo => {}
                Sort::Unimplemented => self.stub(marker, place),
                Sort::Skip(skip) => self.skip(marker, skip, place),
            }
            self.reading.is_unparsable |= place.is_in_error() && self.reading.found.len() == count;
            return;
        };
        let text = &self.source.text
            [comment.start_byte().max(line.offset)..comment.end_byte().min(line.offset + line.raw.len())];
        let function = place.function().map(syntax::rows);
        let is_hollow =
            || place.body().iter().all(|it| is_idle(place.text(*it)) || markers::is_an_excuse(place.text(*it)));
        match (marker.sort, markers::todo(text)) {
            (Sort::Todo, Some(name)) => {
                self.reading.hollow.extend(function.clone().filter(|_| is_hollow()));
                let mut below = self.source.lines[at..]
                    .iter()
                    .take(50)
                    .filter(|it| !it.code.is_empty() && !it.code.starts_with("#["));
                let next = below
                    .next()
                    .filter(|_| line.code.is_empty())
                    .and_then(|it| place.beside(it.offset))
                    .map_or(0, |it| it.end);
                self.push(What::Todo, marker, name, place, function.unwrap_or(at..self.paragraph(at).end.max(next)));
            }
            (Sort::Unimplemented, None) if is_hollow() => self.stub_by_comment(marker, text, place),
            _ => {}
        }
    }
}
