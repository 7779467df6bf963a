//! What is found in one file, while it is being read.

use std::ops::Range;

use super::markers::Marker;
use super::source::Source;
use super::syntax::Place;
use super::test_cases::TestCase;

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

pub struct Reader<'a, 'b> {
    pub source: &'b Source<'a>,
    pub tests: &'b [TestCase<'a>],
    pub is_test_file: bool,
    pub reading: Reading<'a>,
}

impl<'a> Reader<'a, '_> {
    /// The same text, for as long as the source lives and not only its tree.
    fn kept(&self, text: &str) -> &'a str {
        let start = (text.as_ptr() as usize).wrapping_sub(self.source.text.as_ptr() as usize);
        self.source.text.get(start..start.saturating_add(text.len())).unwrap_or_default()
    }

    pub fn push(&mut self, what: What, marker: &Marker, name: &str, place: &Place<'_>, lines: Range<usize>) {
        let function = self.kept(place.names().next().unwrap_or_default());
        let class = self.kept(place.headers().find(|it| it.is_type).map_or("", |it| it.name));
        let line = self.source.line_at(marker.offset);
        self.reading.found.push(Found { what, line, name: self.kept(name), function, class, place: lines });
    }
}
