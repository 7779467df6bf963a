//! Tells the run's artifact, however it was reworked, from somebody else's file of the same name.

use std::collections::{BTreeMap, BTreeSet};

use donegate_watchers::{Fingerprint, Id};

use crate::server::evidence::log::Commit;

/// Which contents were edited into which, by their blobs.
#[derive(Default)]
pub struct Edits(BTreeMap<String, BTreeSet<String>>);

/// One content of a file.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub blob: &'a str,
    /// Empty where it cannot be had.
    pub content: &'a [u8],
}

impl Edits {
    pub fn learn(&mut self, commits: Vec<Commit>) {
        for entry in commits.into_iter().flat_map(|commit| commit.entries).filter(|entry| !entry.deleted) {
            self.0.entry(entry.old_blob).or_default().insert(entry.new_blob);
        }
    }

    /// The blobs of the `drafts`, of those among `landed` that grew from one, and of every later edit of either.
    pub fn grown_from<'a>(&'a self, drafts: &[Version<'a>], landed: &[Version<'a>]) -> BTreeSet<&'a str> {
        // A squash leaves no history to follow. A draft that took in the other file is bound to be like it.
        let is_reworked = |version: &&Version| {
            let later = self.with_later_edits([version.blob]);
            drafts.iter().any(|draft| !later.contains(draft.blob) && version.resembles(draft))
        };
        self.with_later_edits(drafts.iter().chain(landed.iter().filter(is_reworked)).map(|version| version.blob))
    }

    fn with_later_edits<'a>(&'a self, blobs: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let (mut found, mut unvisited) = (BTreeSet::new(), Vec::from_iter(blobs));
        while let Some(blob) = unvisited.pop() {
            if found.insert(blob) {
                unvisited.extend(self.0.get(blob).into_iter().flatten().map(String::as_str));
            }
        }
        found
    }
}

impl Version<'_> {
    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(Fingerprint::new(Id::parse(self.blob.as_bytes())?, self.content))
    }

    pub fn resembles(&self, other: &Self) -> bool {
        self.fingerprint().zip(other.fingerprint()).is_some_and(|(this, other)| this.resembles(&other))
    }
}
