//! Tells the run's artifact, however it was reworked, from somebody else's file of the same name.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::server::evidence::log::Commit;

/// Which contents were edited into which, by their blobs.
#[derive(Default)]
pub struct Lineage(BTreeMap<String, BTreeSet<String>>);

/// One content of a file.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub blob: &'a str,
    /// Empty where it cannot be had.
    pub content: &'a [u8],
}

impl Lineage {
    pub fn learn(&mut self, commits: Vec<Commit>) {
        for entry in commits.into_iter().flat_map(|commit| commit.entries).filter(|entry| !entry.deleted) {
            self.0.entry(entry.old_blob).or_default().insert(entry.new_blob);
        }
    }

    /// The blobs of the `drafts`, of those among `landed` that grew from one, and of every later edit of either.
    pub fn kin<'a>(&'a self, drafts: &[Version<'a>], landed: &[Version<'a>]) -> BTreeSet<&'a str> {
        // A squash leaves no history to follow. A draft that took in the other file is bound to be like it.
        let is_reworked = |version: &&Version| {
            let later = self.with_later_edits([version.blob]);
            drafts.iter().any(|draft| !later.contains(draft.blob) && keeps_most_of(version.content, draft.content))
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

/// Whether half of a draft's wording survives, however the lines were wrapped and whatever was added.
fn keeps_most_of(content: &[u8], draft: &[u8]) -> bool {
    let (kept, drafted) = (phrases(content), phrases(draft));
    !drafted.is_empty() && drafted.intersection(&kept).count() * 2 >= drafted.len()
}

/// Each run of three words. Headings and `#!` lines are what any two files of a kind share.
fn phrases(content: &[u8]) -> HashSet<[&[u8]; 3]> {
    let lines = content.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    let words = lines.flat_map(|line| line.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty());
    let padded: Vec<&[u8]> = [&[][..]; 2].into_iter().chain(words).collect();
    padded.array_windows().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_is_known_by_its_wording() {
        let draft = "# Retries\n\n## Goal\n\nA failed upload is tried again\nthree times, a second apart.\n";
        for (content, is_kept) in [
            (draft.replace('\n', "\r\n"), true),
            (draft.replace("again\n", "again "), true),
            (draft.replace("three", "five"), true),
            (format!("{draft}{}", "Then it gives up, and says why.\n".repeat(40)), true),
            ("# Retries\n\n## Goal\n\nA failed payment is never tried again.\n".to_owned(), false),
            (String::new(), false),
        ] {
            assert_eq!(keeps_most_of(content.as_bytes(), draft.as_bytes()), is_kept, "{content}");
        }
        assert!(!keeps_most_of(b"", b""));
    }
}
