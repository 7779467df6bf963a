//! Tells a test that is switched off from one that runs on a condition, and from words that only look so.

use super::languages::Skip;
use super::markers::Marker;
use super::reading::{Reader, What};
use super::source::{defined_name, identifiers};
use super::syntax::Place;
use super::test_cases;

/// Why a Rust test may be kept for `--ignored`, which is that language's way to state a condition.
const ON_REQUEST: [&str; 18] = [
    "requires",
    "needs a",
    "--ignored",
    "manual",
    "benchmark",
    "run with",
    "run by",
    "opt-in",
    "slow",
    "expensive",
    "network",
    "on demand",
    "on request",
    "explicitly",
    "long-running",
    "needs root",
    "credentials",
    "hardware",
];
/// Functions that run before every test of their file or class.
const SETUP: [&str; 5] = ["setUp", "setUpClass", "setup", "setup_method", "SetupTest"];

/// What is switched off, and its name if it is one test or group.
type Switch<'a> = Option<(What, &'a str)>;

impl<'a> Reader<'a, '_> {
    pub fn skip(&mut self, marker: &Marker, skip: Skip, place: &Place<'_>) {
        if place.is_in_string() || (!self.is_test_file && self.tests.is_empty()) {
            return;
        }
        let at = self.source.line_at(marker.offset);
        let before = self.source.text[self.source.lines[at].offset..marker.offset].trim_start();
        let annotation = place.annotation().map(|node| place.text(node));
        let switch = match skip {
            Skip::Title(_) => self.title(marker, before).map(|title| (What::Skip, title)),
            Skip::Focus(_) => self.title(marker, before).map(|title| (What::Focus, title)),
            Skip::Call(_) => self.call(marker, before, place),
            Skip::Annotation(_) if annotation.is_some() => Some((self.annotation_sort(at), self.annotated(at))),
            Skip::Annotation(_) => {
                place.statement().filter(|it| place.text(*it).starts_with("pytestmark")).map(|_| (What::Skip, ""))
            }
            Skip::Option(_) => self.option(at, before, annotation),
        };
        if let Some((what, name)) = switch.filter(|_| !place.is_conditional()) {
            self.push(what, marker, name, place, at..at + 1);
        }
    }

    /// `const run = online ? it : it.skip` calls nothing.
    fn title(&self, marker: &Marker, before: &str) -> Option<&'a str> {
        let end = marker.offset + marker.length;
        let is_a_group = self.source.text[marker.offset..end].contains("describe");
        // A group may be named by a class.
        let class = || {
            identifiers(&self.source.text[end..])
                .next()
                .filter(|_| is_a_group && self.source.text[end..].starts_with(['(', ' ']))
        };
        test_cases::title(self.source, end).or_else(class).filter(|_| !before.trim_end().ends_with(['=', '?', ':']))
    }

    fn call(&self, marker: &Marker, before: &str, place: &Place<'_>) -> Switch<'a> {
        let (at, end) = (self.source.line_at(marker.offset), marker.offset + marker.length);
        let lead = before.rsplit(['{', ';', ':']).next().unwrap_or_default();
        let lead = ["return", "raise", "throw new"]
            .iter()
            .fold(lead.trim(), |lead, word| lead.trim_start_matches(word).trim());
        // A reader or a query may have a method of that name too.
        let is_of_a_test = match &self.source.text[marker.offset..end] {
            go if go.starts_with('.') => matches!(lead, "t" | "b" | "f" | "tb" | "tt") || lead.ends_with("T()"),
            name => !lead.contains([' ', '=', '(']) && (!lead.ends_with('.') || name.contains(char::is_uppercase)),
        };
        let is_assigned = self.source.text[end..].trim_start_matches(' ').starts_with(['=', ':', '.', '+', '<']);
        let test = self.tests.iter().rfind(|test| test.lines.contains(&at)).map(|test| test.name);
        // A helper that skips is called on some condition, and a function inside a test may never be.
        let applies = place.names().next().is_none_or(|function| Some(function) == test || SETUP.contains(&function));
        (is_of_a_test && !is_assigned && applies).then_some((What::Skip, test.unwrap_or_default()))
    }

    fn annotated(&self, at: usize) -> &'a str {
        let mut below = self.source.lines[at..].iter().take(30);
        below.find_map(|line| defined_name(test_cases::split_annotations(line.code).1)).unwrap_or_default()
    }

    fn annotation_sort(&self, at: usize) -> What {
        let above = self.source.lines[..at]
            .iter()
            .rev()
            .take(8)
            .take_while(|it| !it.comment.is_empty() || it.code.starts_with('#'));
        let mut reasons = above.map(|line| line.comment).chain([self.source.lines[at].raw]).map(str::to_lowercase);
        let is_on_request =
            self.source.path.ends_with(".rs") && reasons.any(|it| ON_REQUEST.iter().any(|word| it.contains(word)));
        if is_on_request { What::SkipOnRequest } else { What::Skip }
    }

    fn option(&self, at: usize, before: &str, annotation: Option<&str>) -> Switch<'a> {
        let code = self.source.lines[at].code;
        if let Some(text) = annotation {
            let is_of_a_test = ["Test", "Fact", "Theory", "xfail"].iter().any(|it| text.contains(it));
            return (is_of_a_test && !text.contains("SkipUnless") && !text.contains("SkipWhen"))
                .then(|| (What::Skip, self.annotated(at)));
        }
        let is_of_a_group =
            identifiers(code).next().is_some_and(|it| matches!(it, "describe" | "context" | "RSpec" | "__test__"));
        let name = self
            .tests
            .iter()
            .find(|test| test.lines.start == at)
            .map(|test| test.name)
            .or(is_of_a_group.then_some(""))?;
        let is_focus = code.contains("focus") || code.contains("only:");
        (!before.contains("=>")).then_some((if is_focus { What::Focus } else { What::Skip }, name))
    }
}
