//! Stubs, TODO comments and tests that are switched off.

use std::ops::Range;

use super::languages::Skip;
use super::markers::{self, Marker, Sort, Voice};
use super::source::{Source, defined_name, identifiers, is_idle};
use super::syntax::{self, Header, Place};
use super::test_cases::{self, TestCase};

/// What a message says when the gap is meant.
const MEANT: [&str; 17] = [
    "not supported",
    "unsupported",
    "subclass",
    "derived class",
    "child class",
    "overrid",
    "abstract",
    "platform",
    "must implement",
    "should implement",
    "must be implemented",
    "should be implemented",
    "implemented by",
    "implemented on",
    "by design",
    "intentional",
    "deliberate",
];
const ABSTRACT: [&str; 8] =
    ["abstract", "ABC", "Protocol", "overload", "singledispatch", "trait ", "interface ", "ConvertBack"];
const FAKES: [&str; 8] = ["fake", "mock", "dummy", "spy", "noop", "unimplemented", "notimplemented", "unsupported"];
/// Why a Rust test may be kept for `--ignored`, which is its way to state a condition.
const ON_REQUEST: [&str; 7] = ["requires", "needs a", "--ignored", "manual", "benchmark", "run with", "opt-in"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    Todo,
    Stub,
    Skip,
    /// A skip that says under which condition the test is run.
    SkipOnRequest,
    Focus,
}

#[derive(Clone, Debug)]
pub struct Found<'a> {
    pub what: What,
    pub line: usize,
    /// The comment, or the name of the function or the test.
    pub name: &'a str,
    /// The function and the class that it is in.
    pub function: &'a str,
    pub class: &'a str,
    /// The lines at which the work is to be done.
    pub place: Range<usize>,
}

#[derive(Default)]
pub struct Reading<'a> {
    pub found: Vec<Found<'a>>,
    /// The functions that have no real body.
    pub hollow: Vec<Range<usize>>,
    /// The parser could make nothing of a place that has a marker.
    pub is_unparsable: bool,
}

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
    let tree = (!markers.is_empty()).then(|| syntax::parse(source)).flatten();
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

struct Reader<'a, 'b> {
    source: &'b Source<'a>,
    tests: &'b [TestCase<'a>],
    is_test_file: bool,
    reading: Reading<'a>,
}

impl<'a> Reader<'a, '_> {
    /// The same text, for as long as the source lives and not only its tree.
    fn kept(&self, text: &str) -> &'a str {
        let start = (text.as_ptr() as usize).wrapping_sub(self.source.text.as_ptr() as usize);
        self.source.text.get(start..start.saturating_add(text.len())).unwrap_or_default()
    }

    fn push(&mut self, what: What, marker: &Marker, name: &str, place: &Place<'_>, lines: Range<usize>) {
        let function = self.kept(place.names().next().unwrap_or_default());
        let class = self.kept(place.headers().find(|it| it.is_type).map_or("", |it| it.name));
        let line = self.source.line_at(marker.offset);
        self.reading.found.push(Found { what, line, name: self.kept(name), function, class, place: lines });
    }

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
                let next = place.next_definition().filter(|_| line.code.is_empty()).map_or(0, |it| it.end);
                self.push(What::Todo, marker, name, place, function.unwrap_or(at..self.paragraph(at).end.max(next)));
            }
            (Sort::Unimplemented, None) if is_hollow() && !is_meant(text) && identifiers(text).count() <= 5 => {
                self.whole_stub(marker, place);
            }
            _ => {}
        }
    }

    fn stub(&mut self, marker: &Marker, place: &Place<'_>) {
        let Some(statement) = place.statement() else { return };
        let text = place.text(statement);
        let lower = text.to_ascii_lowercase();
        let is_macro = self.source.text[marker.offset..].starts_with("todo!") && !place.is_in_string();
        let is_for_later = is_macro || identifiers(text).any(|word| matches!(word, "yet" | "TODO" | "FIXME"));
        let says_so =
            is_macro || markers::is_an_excuse(text) || lower.contains("operationexception(\"not supported yet");
        let is_one_call = is_macro || !text.contains(['{', ';']) || text.lines().count() <= 6;
        if !says_so || !is_one_call || (is_meant(text) && !is_for_later) {
            return;
        }
        let fails = is_macro || markers::voice(text) != Some(Voice::Speaks);
        let is_filler = |it: &tree_sitter::Node<'_>| {
            *it == statement || is_idle(place.text(*it)) || markers::voice(place.text(*it)) == Some(Voice::Speaks)
        };
        if place.is_in_body() && place.body().iter().all(is_filler) {
            // An abstract method fails. One that says `todo!()` is unwritten wherever it is.
            self.whole_stub(marker, place);
        } else if fails
            && is_for_later
            && !self.is_test_file
            && !place.headers().any(|it| is_a_fake(&it))
            && let Some(function) = place.function()
        {
            let name = place.names().next().unwrap_or_default();
            self.push(What::Stub, marker, name, place, syntax::rows(function));
        }
    }

    fn whole_stub(&mut self, marker: &Marker, place: &Place<'_>) {
        let Some(lines) = place.function().map(syntax::rows) else { return };
        let test = self
            .tests
            .iter()
            .rfind(|test| test.lines.start <= lines.start + 3 && test.lines.contains(&(lines.end - 1)));
        // A closure or a class inside a test is one of its fakes.
        let is_the_test = |test: &&TestCase<'_>| {
            test.lines.start >= lines.start && place.headers().filter(|it| !it.is_type).count() <= 3
        };
        let name = match test.filter(is_the_test) {
            Some(test) => test.name,
            None if self.is_test_file || place.headers().any(|it| is_a_fake(&it) || is_abstract(&it)) => return,
            None => place.names().next().unwrap_or_default(),
        };
        self.reading.hollow.push(lines.clone());
        self.push(What::Stub, marker, name, place, lines);
    }

    fn skip(&mut self, marker: &Marker, skip: Skip, place: &Place<'_>) {
        if place.is_in_string() {
            return;
        }
        let at = self.source.line_at(marker.offset);
        let (line, end) = (self.source.lines[at], marker.offset + marker.length);
        let before = self.source.text[line.offset..marker.offset].trim_start();
        let around = self.tests.iter().rfind(|test| test.lines.contains(&at)).map(|test| test.name);
        let annotation = place.annotation().map(|node| place.text(node));
        let next =
            || self.source.lines[at..].iter().take(30).find_map(|line| defined_name(line.code.rsplit("] ").next()?));
        let has_tests = self.is_test_file || !self.tests.is_empty();
        let (what, name) = match skip {
            _ if !has_tests => return,
            Skip::Title(_) | Skip::Focus(_) => {
                let is_called = before.trim_start_matches("await ").chars().all(|c| c.is_alphanumeric() || c == '.')
                    || before.ends_with(['{', ';', ' ']) && !before.ends_with("= ");
                let Some(title) = test_cases::title(self.source, end).filter(|_| is_called) else { return };
                (if matches!(skip, Skip::Focus(_)) { What::Focus } else { What::Skip }, title)
            }
            Skip::Call(_) => {
                let is_statement = before.split(['{', ';', ':']).next_back().is_some_and(|it| {
                    let it = it
                        .trim()
                        .trim_start_matches("return")
                        .trim_start_matches("raise")
                        .trim_start_matches("throw new")
                        .trim();
                    !it.contains([' ', '=', '(']) || it.ends_with("T()")
                });
                let is_assigned = self.source.text[end..].trim_start().starts_with(['=', ':', '.']);
                let is_for_all = place
                    .names()
                    .next()
                    .is_none_or(|it| matches!(it, "setUp" | "setUpClass" | "setup" | "setup_method" | "SetupTest"));
                // A helper that skips is called on some condition, and a nested function may never be.
                let is_in_the_test = around.is_some_and(|test| place.names().next().is_none_or(|it| it == test));
                if !is_statement
                    || is_assigned
                    || !(is_in_the_test || is_for_all)
                    || before.ends_with('.') && !self.source.text[marker.offset..end].contains(char::is_uppercase)
                {
                    return;
                }
                (What::Skip, around.unwrap_or_default())
            }
            Skip::Annotation(_) if annotation.is_some() => {
                let is_on_request = self.source.path.ends_with(".rs")
                    && self.source.lines[at.saturating_sub(3)..=at]
                        .iter()
                        .any(|it| ON_REQUEST.iter().any(|word| it.raw.to_lowercase().contains(word)));
                (if is_on_request { What::SkipOnRequest } else { What::Skip }, next().unwrap_or_default())
            }
            Skip::Annotation(_) if place.statement().is_some_and(|it| place.text(it).starts_with("pytestmark")) => {
                (What::Skip, "")
            }
            Skip::Annotation(_) => return,
            Skip::Option(_) => match annotation {
                Some(text) if text.contains("SkipUnless") || text.contains("SkipWhen") => return,
                Some(text) if ["Test", "Fact", "Theory", "xfail"].iter().any(|it| text.contains(it)) => {
                    (What::Skip, next().unwrap_or_default())
                }
                None if line.code.starts_with("__test__") => (What::Skip, ""),
                None if !line.code[..line.code.len().min(before.len())].contains("=>") => {
                    let opens_a_group =
                        ["describe", "context", "RSpec.describe"].iter().any(|it| line.code.starts_with(it));
                    let own = self.tests.iter().find(|test| test.lines.start == at).map(|test| test.name);
                    let Some(name) = own.or(opens_a_group.then_some("")) else { return };
                    (
                        if line.code.contains("focus") || line.code.contains("only:") {
                            What::Focus
                        } else {
                            What::Skip
                        },
                        name,
                    )
                }
                _ => return,
            },
        };
        if !place.is_conditional()
            || annotation.is_some() && place.function().is_some_and(|it| it.start_position().row + 5 >= at)
        {
            self.push(what, marker, name, place, at..at + 1);
        }
    }
}

fn is_meant(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    MEANT.iter().any(|it| lower.contains(it))
}

fn is_abstract(header: &Header<'_>) -> bool {
    let name = header.name;
    let is_a_base = ["Base", "Abstract"].iter().any(|it| name.trim_start_matches('_').starts_with(it))
        || ["Base", "Mixin", "Interface"].iter().any(|it| name.ends_with(it));
    // The methods of a Java or C# class that is abstract say so one by one.
    let signature =
        header.text.split(['{', '\n']).filter(|line| !line.trim_start().starts_with(['#', '/'])).collect::<String>();
    let signature = if header.is_type {
        signature.as_str()
    } else {
        signature.split("def ").next().unwrap_or_default().split('(').next().unwrap_or_default()
    };
    (header.is_type && is_a_base)
        || ABSTRACT.iter().any(|it| signature.contains(it))
        || header.text.contains("abstractmethod")
        || signature.contains("virtual ")
}

fn is_a_fake(header: &Header<'_>) -> bool {
    // Go names a method's type in its receiver.
    let receiver = header.text.strip_prefix("func (").and_then(|rest| rest.split(')').next()).unwrap_or_default();
    let name = format!("{} {receiver}", header.name).to_ascii_lowercase().replace('_', "");
    FAKES.iter().any(|it| name.contains(it))
        || ((header.is_type || !receiver.is_empty()) && name.contains("stub"))
        || header.text.contains("cfg(test)")
        || header.text.contains("#[test]")
}
