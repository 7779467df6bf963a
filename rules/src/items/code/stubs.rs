//! Tells a body that is not written yet from one that is meant to be left so: abstract, a fake, or for another platform.

use tree_sitter::Node;

use super::markers::{self, Marker, Voice};
use super::reading::{Reader, What};
use super::source::{identifiers, is_idle};
use super::syntax::{self, Header, Place};
use super::test_cases::TestCase;
use crate::paths;

/// What a message or a comment says when the gap is meant.
const MEANT: [&str; 29] = [
    "not support",
    "n't support",
    "unsupported",
    "not available",
    "n't work on",
    "subclass",
    "sub-class",
    "derived class",
    "child class",
    "concrete",
    "overrid",
    "abstract",
    "platform",
    "must implement",
    "must define",
    "need to define",
    "should implement",
    "must be implemented",
    "should be implemented",
    "implemented by",
    "implemented on",
    "by design",
    "intentional",
    "deliberate",
    "self.class",
    "__class__",
    "type(self)",
    "never be called",
    "unreachable",
];
/// What a message says when the call is refused for good.
const REFUSALS: [&str; 16] = [
    "cannot",
    "can't",
    "can not",
    "never",
    "instead",
    "read-only",
    "readonly",
    "immutable",
    "not allowed",
    "not applicable",
    "does not",
    "doesn't",
    "do not",
    "don't",
    "no longer",
    "deprecated",
];
/// The types of a function that never returns.
const NO_RETURN: [&str; 4] = ["NoReturn", "Never", ": never", "-> !"];
/// Words in the header of a function or a type that is abstract. `ConvertBack` is left so in every one-way binding.
const ABSTRACT: [&str; 12] = [
    "abstract",
    "abstractmethod",
    "abstractproperty",
    "ABC",
    "ABCMeta",
    "Protocol",
    "overload",
    "singledispatch",
    "singledispatchmethod",
    "trait",
    "interface",
    "ConvertBack",
];
const FAKES: [&str; 8] = ["fake", "mock", "dummy", "spy", "noop", "unimplemented", "notimplemented", "unsupported"];
/// How the name of a file ends that stands in for the real one on some platforms.
const PLATFORMS: [&str; 8] = ["windows", "wasm", "js", "plan9", "other", "others", "unsupported", "fallback"];

impl Reader<'_, '_> {
    pub fn stub(&mut self, marker: &Marker, place: &Place<'_>) {
        let Some(statement) = place.statement() else { return };
        let text = place.text(statement);
        let lower = text.to_ascii_lowercase();
        let is_macro = self.source.text[marker.offset..].starts_with("todo!") && !place.is_in_string();
        let is_for_later =
            is_macro || ["yet implemented", "implemented yet", "\"todo", "'todo"].iter().any(|it| lower.contains(it));
        // What Java's editors write into a new method.
        let is_generated = lower.contains("operationexception(\"not supported yet");
        let is_one_call = text.lines().count() <= 6 && text.len() <= 400;
        if !(is_macro || is_generated || (is_one_call && markers::is_an_excuse(text))) {
            return;
        }
        let fails = is_macro || markers::voice(text) != Some(Voice::Speaks);
        let is_filler = |it: &Node<'_>| {
            let text = place.text(*it);
            // Before a failure, anything is in vain that cannot lead past it.
            let is_in_vain = fails && !["return", "yield", "\n", "?", "if "].iter().any(|word| text.contains(word));
            // A shell function fails so.
            let gives_up = text == "return 1";
            *it == statement || is_idle(text) || gives_up || is_in_vain || markers::voice(text) == Some(Voice::Speaks)
        };
        if place.is_in_body() && place.body().iter().all(is_filler) {
            let is_meant = !is_for_later && !is_generated && (self.is_meant(place) || is_a_refusal(&lower));
            if !is_meant && (fails || !lower.contains("_implemented")) {
                self.whole_stub(marker, place, is_macro);
            }
        } else if fails
            && is_for_later
            && !self.is_a_fake(place)
            && let Some(function) = place.function()
        {
            // A branch may well refuse what it does not support. It is unwritten only where it says "yet".
            self.push(What::Stub, marker, place.names().next().unwrap_or_default(), place, syntax::rows(function));
        }
    }

    /// A body that does nothing, with a comment such as "not implemented".
    pub fn stub_by_comment(&mut self, marker: &Marker, comment: &str, place: &Place<'_>) {
        if identifiers(comment).count() <= 5 && !self.is_meant(place) {
            self.whole_stub(marker, place, false);
        }
    }

    /// A method that says `todo!()` is unwritten even in a trait.
    fn whole_stub(&mut self, marker: &Marker, place: &Place<'_>, is_never_abstract: bool) {
        let Some(lines) = place.function().map(syntax::rows) else { return };
        // A closure or a class inside a test is one of its fakes, and starts below the test's first line.
        let is_the_test = |test: &&TestCase<'_>| lines.contains(&test.lines.start);
        let name = match self.tests.iter().find(is_the_test) {
            Some(test) => test.name,
            None if self.is_a_fake(place) || (!is_never_abstract && place.headers().any(|it| is_abstract(&it))) => {
                return;
            }
            None => place.names().next().unwrap_or_default(),
        };
        self.reading.hollow.push(lines.clone());
        self.push(What::Stub, marker, name, place, lines);
    }

    fn is_a_fake(&self, place: &Place<'_>) -> bool {
        self.is_test_file || place.headers().any(|header| is_a_fake(&header))
    }

    /// By what the function says, what the comments on it and on its class say, or the platform that it is built for.
    fn is_meant(&self, place: &Place<'_>) -> bool {
        let Some(function) = place.function() else { return false };
        let lines = &self.source.lines;
        let above =
            |row: usize| lines[..row].iter().rev().take(30).take_while(|it| it.code.is_empty() && !it.raw.is_empty());
        let body = place.text(syntax::body(function).unwrap_or(function));
        let said = above(function.start_position().row).map(|line| line.comment).chain([body]);
        let class = place.headers().find(|header| header.is_type).map(|header| header.row);
        let docstring = |row: usize| lines[row + 1..].iter().take(30).take_while(|line| line.code.is_empty());
        let mut of_the_class = class
            .into_iter()
            .flat_map(|row| above(row).chain(docstring(row)))
            .map(|line| line.raw.to_ascii_lowercase());
        let ending = paths::stem(self.source.path).rsplit('_').next().unwrap_or_default();
        let is_compiled = self.source.path.ends_with(".go") || self.source.path.ends_with(".rs");
        said.map(|text| text.replace("UnsupportedOperation", "").to_ascii_lowercase())
            .any(|text| MEANT.iter().any(|it| text.contains(it)))
            || of_the_class.any(|text| ["abstract", "base class", "subclasses"].iter().any(|it| text.contains(it)))
            || (is_compiled && PLATFORMS.contains(&ending))
            || lines.iter().take(20).any(|line| line.comment.starts_with("//go:build"))
            || place.headers().any(|header| header.text.contains("#[cfg("))
            || place
                .headers()
                .take(1)
                .any(|it| NO_RETURN.iter().any(|end| it.text.trim_end().trim_end_matches(':').ends_with(end)))
            || place.is_defined_on_a_condition()
    }
}

/// `statement` is in lower case.
fn is_a_refusal(statement: &str) -> bool {
    let message = statement.split_once(['"', '\'', '`']).map_or("", |it| it.1);
    REFUSALS.iter().any(|it| message.contains(it))
        && !["implement", "yet", "later"].iter().any(|it| message.contains(it))
}

fn is_abstract(header: &Header<'_>) -> bool {
    let name = header.name.trim_start_matches('_');
    let is_a_base = ["Base", "Abstract"]
        .iter()
        .any(|it| name.strip_prefix(it).is_some_and(|rest| !rest.starts_with(char::is_lowercase)))
        || ["Base", "Mixin", "Interface"].iter().any(|it| name.ends_with(it));
    // A function's parameters say nothing of it, and neither do the comments in a header.
    let code = header.text.lines().filter(|line| !line.trim_start().starts_with(['#', '/']));
    let words = code.flat_map(identifiers);
    let mut words = words.scan(false, |is_past, word| {
        (!std::mem::replace(is_past, !header.is_type && word == header.name)).then_some(word)
    });
    (header.is_type && is_a_base) || words.any(|word| ABSTRACT.contains(&word) || word == "virtual")
}

fn is_a_fake(header: &Header<'_>) -> bool {
    // Go names a method's type in its receiver.
    let receiver = header.text.strip_prefix("func (").and_then(|rest| rest.split(')').next()).unwrap_or_default();
    let name = format!("{} {receiver}", header.name).to_ascii_lowercase().replace('_', "");
    let is_for_tests = header.text.lines().any(|line| {
        line.trim_start().starts_with("#[") && identifiers(line).any(|it| it == "test") && !line.contains("not(")
    });
    FAKES.iter().any(|it| name.contains(it))
        || ((header.is_type || !receiver.is_empty()) && name.contains("stub"))
        || is_for_tests
}
