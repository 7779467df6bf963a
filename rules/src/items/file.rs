//! What a run did to one file, reduced to what the rules ask about.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use crate::attribution::Fingerprint;
use crate::git::Id;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::code::test_cases::{self, TestCase};
use super::code::{Found, Reading, What, loose_ends};
use super::code::{Source, commands, defined_name, diff, hash, identifiers, parent_classes};
use super::document::{self, Document, LARGEST_FILE};
use super::item::Kind;
use crate::paths;
use crate::verdict::reports;

/// A program whose lines are longer than this on average is minified.
const LONGEST_MEAN_LINE: usize = 500;
const LARGEST_REPORT: usize = 256 << 10;
const LONGEST_NAME: usize = 200;

/// The files that differ from what they were at the start, by their path.
pub type Change = BTreeMap<String, Arc<FileChange>>;

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Absent,
    Bytes(&'a [u8]),
    /// It is over [`LARGEST_FILE`], or cannot be read.
    Unread,
}

/// Lines and names are kept as their hashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileChange {
    pub(super) existed: bool,
    pub(super) exists: bool,
    is_docs: bool,
    pub(super) is_foreign: bool,
    /// Why it was not read.
    pub(super) unread: Option<String>,
    /// It has content that has no lines to count.
    pub(super) is_opaque: bool,
    /// Of a file that is new or gone, to pair renames.
    pub(super) print: Option<Fingerprint>,
    is_edited: bool,
    counts: [u64; 2],
    pub(super) real_added: Vec<u32>,
    pub(super) real_removed: Vec<u32>,
    /// Its lines of code now. The lowest bit is set in those that do some work.
    pub(super) code: Vec<u32>,
    pub(super) loose_ends: Vec<LooseEnd>,
    /// The keys of the loose ends that it had and has lost, perhaps to another file.
    pub(super) lost_ends: Vec<u32>,
    pub(super) tests: Vec<u32>,
    pub(super) new_tests: Vec<u32>,
    pub(super) removed_tests: Vec<RemovedTest>,
    pub(super) names: Names,
    pub(super) document: Option<Arc<Document>>,
    pub(super) report: Option<String>,
}

/// Sorted lists of what the changed lines name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Names {
    pub used: Vec<u32>,
    pub defined: Vec<u32>,
    pub undefined: Vec<u32>,
    /// Each method of a class, joined with each of its parents.
    pub inherited: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LooseEnd {
    pub kind: Kind,
    /// The same wherever it is moved.
    pub key: u32,
    pub line: u32,
    pub text: String,
    pub holds: bool,
    /// The test that it switches off, or the function that it is in.
    pub name: Option<u32>,
    pub class: Option<u32>,
    /// Positions in [`FileChange::code`]: where the work is to be done, and where the marker stands.
    pub place: Range<u32>,
    pub position: u32,
    /// The run wrote all the code of that place.
    pub is_in_new_code: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RemovedTest {
    pub name: String,
    pub line: Option<u32>,
    /// It is still written, and the test command leaves it out.
    pub is_left_out: bool,
    pub uses: Vec<u32>,
}

/// One version of the file.
struct Side<'a> {
    source: Source<'a>,
    /// The lines that are not blank.
    written: Vec<usize>,
    /// The lines that have code, and their hashes.
    coded: Vec<usize>,
    hashes: Vec<u32>,
    tests: Vec<TestCase<'a>>,
}

impl<'a> Side<'a> {
    fn read(path: &'a str, text: &'a str) -> Self {
        let mut source = Source::read(path, text);
        if paths::is_markdown(path) {
            let is_empty = |code: &str| ["TODO", "TBD", "FIXME", "<!--"].iter().any(|it| code.starts_with(it));
            source.lines.iter_mut().filter(|line| is_empty(line.code)).for_each(|line| line.code = "");
        }
        let written = (0..source.lines.len()).filter(|at| !source.lines[*at].raw.is_empty()).collect();
        let coded: Vec<_> = (0..source.lines.len()).filter(|at| !source.lines[*at].code.is_empty()).collect();
        let hashes = coded.iter().map(|at| hash(source.lines[*at].code) & !1).collect();
        Self { tests: test_cases::find(&source, paths::is_test(path)), source, written, coded, hashes }
    }

    fn whole_lines(&self) -> Vec<u32> {
        self.written.iter().map(|at| hash(self.source.lines[*at].raw)).collect()
    }

    fn position(&self, line: usize) -> usize {
        self.coded.partition_point(|at| *at < line)
    }

    fn positions(&self, lines: &Range<usize>) -> Range<usize> {
        self.position(lines.start)..self.position(lines.end)
    }

    fn code(&self, position: usize) -> &'a str {
        self.source.lines[self.coded[position]].code
    }

    fn has_marker(&self, undisturbed: &[bool]) -> bool {
        undisturbed.contains(&false)
            && loose_ends::has_marker(&self.source, |line| {
                self.written.binary_search(&line).is_ok_and(|at| !undisturbed[at])
            })
    }

    fn loose_ends(&self) -> Reading<'a> {
        loose_ends::read(&self.source, &self.tests, paths::is_test(self.source.path))
    }
}

impl FileChange {
    pub fn read(path: &str, before: Content<'_>, now: Content<'_>) -> Self {
        let [existed, exists] = [before, now].map(|it| !matches!(it, Content::Absent));
        let mut file = Self {
            existed,
            exists,
            is_docs: paths::is_docs(path),
            is_foreign: paths::is_foreign(path),
            ..Self::default()
        };
        if let (Content::Absent, Content::Bytes(bytes)) | (Content::Bytes(bytes), Content::Absent) = (before, now) {
            let id = Id::parse(base16ct::lower::encode_string(&Sha256::digest(bytes)).as_bytes());
            file.print = id.filter(|_| !bytes.is_empty()).map(|id| Fingerprint::new(id, bytes));
        }
        match [before, now].map(|content| text(path, content)) {
            [Ok(before), Ok(now)] => file.compare(Side::read(path, &before), Side::read(path, &now)),
            [_, Err(why)] | [Err(why), _] => (file.unread, file.is_opaque) = (exists.then(|| why.to_owned()), true),
        }
        file
    }

    /// Whether the change is to something other than documentation.
    pub fn is_code(&self) -> bool {
        !self.is_docs
    }

    /// What a new file says as a document or as a script.
    pub fn document(&self) -> Option<&Arc<Document>> {
        self.document.as_ref()
    }

    /// Whether only its line ends differ.
    pub fn is_empty(&self) -> bool {
        self.existed && self.exists && !self.is_opaque && !self.is_edited
    }

    /// Lines that are not blank.
    pub fn added(&self) -> u64 {
        self.counts[0]
    }

    pub fn removed(&self) -> u64 {
        self.counts[1]
    }

    /// Added and removed together.
    pub fn real(&self) -> u64 {
        (self.real_added.len() + self.real_removed.len()) as u64
    }

    fn compare(&mut self, old: Side<'_>, new: Side<'_>) {
        let (path, text) = (new.source.path, new.source.text);
        // A file that was written by hand does not become generated by saying so.
        self.is_foreign |= (!self.exists || new.source.is_generated()) && (!self.existed || old.source.is_generated());
        self.is_edited = old.source.text.lines().ne(text.lines());
        if path.starts_with(reports::FOLDER) {
            self.report = self.exists.then(|| text[..text.floor_char_boundary(LARGEST_REPORT)].to_owned());
        } else if !self.existed {
            let is_document = paths::is_markdown(path) || [".txt", ".rst", ".adoc"].iter().any(|it| path.ends_with(it));
            self.document = Some(Arc::new(if is_document {
                Document::read(path, text.as_bytes())
            } else {
                Document::of_script(&new.source)
            }));
        }
        let whole = diff::matching(&old.whole_lines(), &new.whole_lines());
        self.counts = [
            whole.origins.iter().filter(|it| it.is_none()).count() as u64,
            whole.kept.iter().filter(|it| !**it).count() as u64,
        ];
        let matching = diff::matching(&old.hashes, &new.hashes);
        let mut is_added: Vec<_> = matching.origins.iter().map(Option::is_none).collect();
        let mut is_removed: Vec<_> = matching.kept.iter().map(|it| !it).collect();
        if !is_added.contains(&true)
            && !is_removed.contains(&true)
            && let Some(at) = old.hashes.iter().zip(&new.hashes).position(|(a, b)| a != b)
        {
            // Putting lines in another order is a change too.
            self.real_added.push(new.hashes[at]);
        }
        self.code =
            (0..new.coded.len()).map(|at| new.hashes[at] | u32::from(new.source.is_solid(new.coded[at]))).collect();
        if !self.is_foreign && new.source.is_program() | old.source.is_program() {
            self.names = Names::read(&old, &is_removed, &new, &is_added);
            self.find_removed_tests(&old, &new, &matching, &mut is_removed);
        }
        if self.existed && commands::runs_tests(path)
            || paths::name(path) == "conftest.py"
            || paths::name(path) == "pytest.ini"
        {
            let found = commands::taken_out([&old.source, &new.source], [&old.coded, &new.coded], &matching);
            let left_out = |(name, line): (&str, Option<usize>)| RemovedTest {
                name: cut(name),
                line: line.map(|it| it as u32 + 1),
                is_left_out: true,
                uses: Vec::new(),
            };
            self.removed_tests.extend(found.into_iter().filter(|_| self.exists).map(left_out));
        }
        if !self.is_foreign && (new.has_marker(&whole.undisturbed[1]) || old.has_marker(&whole.undisturbed[0])) {
            self.find_loose_ends(&old, &new, &mut is_added);
        }
        let real = |side: &Side<'_>, is_changed: &[bool]| {
            let says_something =
                |at: &usize| side.code(*at).contains(char::is_alphanumeric) || !side.source.is_program();
            (0..is_changed.len())
                .filter(|at| is_changed[*at])
                .filter(says_something)
                .map(|at| side.hashes[at])
                .collect::<Vec<_>>()
        };
        let is_only_a_frame = (0..is_added.len()).filter(|at| is_added[*at]).all(|at| {
            let is_bare = new.code(at).starts_with("package ") || self.code[at] & 1 == 0;
            (!self.existed && is_bare) || (!self.loose_ends.is_empty() && new.source.is_preamble(new.coded[at]))
        });
        self.real_added.extend(if is_only_a_frame { Vec::new() } else { real(&new, &is_added) });
        self.real_removed = real(&old, &is_removed);
    }

    fn find_removed_tests(
        &mut self,
        old: &Side<'_>,
        new: &Side<'_>,
        matching: &diff::Matching,
        is_removed: &mut [bool],
    ) {
        let [had, has] = [old, new].map(|side| side.tests.iter().map(|test| test.name).collect::<HashSet<_>>());
        self.tests = sorted(has.iter().map(|name| hash(name)));
        self.new_tests = sorted(has.difference(&had).map(|name| hash(name)));
        let mut is_in_a_new_test = vec![false; old.coded.len()];
        for test in new.tests.iter().filter(|test| !had.contains(test.name)) {
            matching.origins[new.positions(&test.lines)].iter().flatten().for_each(|at| is_in_a_new_test[*at] = true);
        }
        for test in old.tests.iter().filter(|test| !has.contains(test.name)) {
            let lines = old.positions(&test.lines);
            let body: Vec<_> = lines.clone().skip(1).filter(|at| old.source.is_solid(old.coded[*at])).collect();
            let is_renamed =
                !body.is_empty() && body.iter().filter(|at| is_in_a_new_test[**at]).count() * 3 >= body.len() * 2;
            if !is_renamed {
                let uses = sorted(
                    lines.clone().flat_map(|at| identifiers(old.code(at))).filter(|it| *it != test.name).map(hash),
                );
                self.removed_tests.push(RemovedTest { name: cut(test.name), line: None, is_left_out: false, uses });
            }
            is_removed[lines].fill(false);
        }
        // What goes with removed tests, such as their imports and their fixtures, builds nothing either.
        if paths::is_test(old.source.path) && (!self.exists || !self.removed_tests.is_empty()) {
            is_removed.fill(false);
        }
    }

    fn find_loose_ends(&mut self, old: &Side<'_>, new: &Side<'_>, is_added: &mut [bool]) {
        let (before, now) = (old.loose_ends(), new.loose_ends());
        if now.is_unparsable {
            self.unread = Some("a part of it cannot be parsed".into());
        }
        let mut older: HashMap<u32, Vec<&Found<'_>>> = HashMap::new();
        before.found.iter().for_each(|found| older.entry(key(found)).or_default().push(found));
        let mut fresh: Vec<_> =
            now.found.iter().filter(|found| older.get_mut(&key(found)).and_then(Vec::pop).is_none()).collect();
        let mut lost: Vec<_> = older.into_values().flatten().collect();
        lost.sort_by_key(|found| found.line);
        let names: HashSet<_> = new
            .tests
            .iter()
            .map(|test| test.name)
            .chain((0..new.coded.len()).filter_map(|at| defined_name(new.code(at))))
            .collect();
        fresh.retain(|found| {
            let is_the_same = |gone: &&Found<'_>| {
                gone.what == found.what
                    && if found.what == What::Todo {
                        is_reworded(gone.name, found.name)
                    } else {
                        !names.contains(gone.name)
                    }
            };
            lost.iter().take(100).position(is_the_same).map(|at| lost.remove(at)).is_none()
        });
        self.lost_ends = lost.into_iter().map(key).collect();
        for found in fresh {
            let place = new.positions(&found.place);
            let name = if matches!(found.what, What::Todo | What::Stub) { found.function } else { found.name };
            let is_an_older_test = old.tests.iter().any(|test| test.name == found.name);
            self.loose_ends.push(LooseEnd {
                kind: kind(found.what),
                key: key(found),
                line: found.line as u32 + 1,
                text: describe(found),
                holds: found.what != What::SkipOnRequest || is_an_older_test,
                name: (!name.is_empty()).then(|| hash(name)),
                class: (!found.class.is_empty() && found.what == What::Stub).then(|| hash(found.class)),
                is_in_new_code: !place.is_empty() && place.clone().all(|at| is_added[at] || self.code[at] & 1 == 0),
                place: place.start as u32..place.end as u32,
                position: new.position(found.line) as u32,
            });
        }
        let stub_lines =
            now.found.iter().filter(|found| found.what != What::Todo).map(|found| found.line..found.line + 1);
        for at in now.hollow.into_iter().chain(stub_lines).flat_map(|lines| new.positions(&lines)) {
            (is_added[at], self.code[at]) = (false, self.code[at] & !1);
        }
    }
}

impl Names {
    fn read(old: &Side<'_>, is_removed: &[bool], new: &Side<'_>, is_added: &[bool]) -> Self {
        let added = || (0..is_added.len()).filter(|at| is_added[*at]).map(|at| new.code(at));
        let removed = (0..is_removed.len()).filter(|at| is_removed[*at]).map(|at| old.code(at));
        Self {
            used: sorted(added().flat_map(identifiers).map(hash)),
            defined: sorted(added().filter_map(defined_name).map(hash)),
            undefined: sorted(removed.filter_map(defined_name).map(hash)),
            inherited: sorted(inherited(new)),
        }
    }
}

fn inherited(side: &Side<'_>) -> impl Iterator<Item = u32> {
    let mut parents = Vec::new();
    (0..side.coded.len()).map(|at| side.code(at)).flat_map(move |code| {
        if code.contains("class ") {
            parents = parent_classes(code).map(hash).collect();
        } else if let Some(module) = code.strip_prefix("include ") {
            parents.extend(identifiers(module).map(hash));
        }
        let method = (!parents.is_empty()).then(|| defined_name(code)).flatten().map(hash);
        method
            .map(|method| parents.iter().map(|parent| method_of(*parent, method)).collect::<Vec<_>>())
            .unwrap_or_default()
    })
}

pub(super) fn method_of(class: u32, method: u32) -> u32 {
    class.rotate_left(13) ^ method
}

fn text<'a>(path: &str, content: Content<'a>) -> Result<std::borrow::Cow<'a, str>, &'static str> {
    match content {
        Content::Absent => Ok("".into()),
        Content::Bytes(bytes) if bytes.len() <= LARGEST_FILE => {
            let lines = memchr::memchr_iter(b'\n', bytes).count() + 1;
            let text = document::text(bytes).ok_or("it is binary")?;
            let is_minified = bytes.len() > 4 * LONGEST_MEAN_LINE && bytes.len() / lines > LONGEST_MEAN_LINE;
            if is_minified && !paths::is_markdown(path) { Err("it is minified") } else { Ok(text) }
        }
        _ => Err("it is over 1 MiB, or cannot be opened"),
    }
}

fn sorted(hashes: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut hashes: Vec<_> = hashes.collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

fn cut(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)].to_owned()
}

fn kind(what: What) -> Kind {
    match what {
        What::Todo => Kind::Todo,
        What::Stub => Kind::Stub,
        What::Skip | What::SkipOnRequest | What::Focus => Kind::SkippedTest,
    }
}

fn key(found: &Found<'_>) -> u32 {
    let class = if found.what == What::Stub { found.class } else { "" };
    hash(&format!("{}{}{class}.{}", kind(found.what), found.what == What::Focus, found.name))
}

fn is_reworded(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| identifiers(text).skip(1).collect::<HashSet<_>>());
    old.intersection(&new).count() * 3 >= old.len().max(new.len()).max(1) * 2
}

fn describe(found: &Found<'_>) -> String {
    let name = cut(found.name);
    match found.what {
        What::Todo => name,
        What::Stub if name.is_empty() => "a function says that it is not implemented".into(),
        What::Stub => format!("`{name}` says that it is not implemented"),
        What::Focus if name.is_empty() => "some tests are focused, so the others do not run".into(),
        What::Focus => format!("`{name}` is focused, so the other tests do not run"),
        _ if name.is_empty() => "tests are skipped, with no condition".into(),
        What::SkipOnRequest => format!("the test `{name}` runs only on request"),
        What::Skip => format!("the test `{name}` is skipped, with no condition"),
    }
}
