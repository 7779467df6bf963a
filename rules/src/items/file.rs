//! What a run did to one file, reduced to what the rules ask about.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::item::Kind;
use super::subclasses::Subclasses;
use crate::attribution::Fingerprint;

/// The files that differ from what they were at the start, by their path.
pub type Change = BTreeMap<String, Arc<FileChange>>;

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Absent,
    Bytes(&'a [u8]),
    /// It is over [`LARGEST_FILE`](super::LARGEST_FILE), or cannot be read.
    Unread,
}

/// Lines and names are kept as their hashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileChange {
    pub(super) existed: bool,
    pub(super) exists: bool,
    pub(super) is_docs: bool,
    pub(super) is_foreign: bool,
    /// Why it was not read.
    pub(super) unread: Option<String>,
    /// It has content that has no lines to count.
    pub(super) is_opaque: bool,
    /// Of a file that is new or gone, to pair renames.
    pub(super) print: Option<Fingerprint>,
    pub(super) is_edited: bool,
    pub(super) counts: [u64; 2],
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
    pub(super) subclasses: Subclasses,
    pub(super) document: Option<Arc<Document>>,
    pub(super) report: Option<String>,
    /// What the run did to it in other places, latest first.
    pub(super) older_versions: Vec<FileChange>,
}

/// Sorted lists of what the changed lines name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Names {
    pub used: Vec<u32>,
    /// On the lines that were removed.
    pub dropped: Vec<u32>,
    pub defined: Vec<u32>,
    pub undefined: Vec<u32>,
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

impl FileChange {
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
}

impl Names {
    pub fn defines(&self, name: u32) -> bool {
        self.defined.binary_search(&name).is_ok()
    }

    /// On an added line or on a removed one.
    pub fn has(&self, name: u32) -> bool {
        self.used.binary_search(&name).is_ok() || self.dropped.binary_search(&name).is_ok()
    }
}
