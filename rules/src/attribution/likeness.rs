//! Tells whether two contents are the same file, perhaps edited, without keeping either.

use std::cmp::Ordering;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::git::Id;

const SAMPLED_LINES: usize = 32;
/// A near copy is all but sure to share one of this many lines of the sample.
const INDEXED_LINES: usize = 8;
/// Fewer lines than this may be alike by chance.
const TELLING_LINES: usize = 4;

/// In percent. More than this is where git draws the line for a rename, though two uses of a template get there too.
pub(crate) const ALIKE: u8 = 50;
/// What a near copy shares.
pub(super) const NEAR: u8 = 90;
/// Two files that were taken for one, on their likeness alone, are parted below this.
pub(super) const STILL_NEAR: u8 = 75;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub blob: Id,
    /// The hash and length of the lines with the smallest hashes: a sample that two files agree on.
    lines: Vec<(u32, u16)>,
}

impl Fingerprint {
    pub fn new(blob: Id, content: &[u8]) -> Self {
        let mut lines: Vec<_> = content
            .lines()
            .map(<[u8]>::trim_ascii)
            .filter(|line| !line.is_empty() && !line.starts_with(b"#!"))
            .map(|line| (hash(line), u16::try_from(line.len()).unwrap_or(u16::MAX)))
            .collect();
        lines.sort_unstable();
        lines.dedup();
        Self { blob, lines: lines[..lines.len().min(SAMPLED_LINES)].to_vec() }
    }

    pub fn resembles(&self, other: &Self) -> bool {
        self.blob == other.blob || self.likeness(other) > ALIKE
    }

    pub fn is_near(&self, other: &Self) -> bool {
        self.likeness(other) >= NEAR
    }

    /// Whether there is enough of it to be known anywhere.
    pub fn is_telling(&self) -> bool {
        self.lines.len() >= TELLING_LINES
    }

    /// Numbers of which a near copy has at least one.
    pub(super) fn keys(&self) -> impl Iterator<Item = u32> {
        let whole = (!self.blob.is_empty_blob()).then(|| crc32fast::hash(self.blob.as_bytes()));
        self.lines.iter().take(INDEXED_LINES).map(|line| line.0).chain(whole)
    }

    /// The share of their lines that both have, in percent and by length. It is the one measure of likeness.
    pub(crate) fn likeness(&self, other: &Self) -> u8 {
        if self.blob == other.blob {
            // All empty files are alike, which says nothing about where one came from.
            return if self.blob.is_empty_blob() { 0 } else { 100 };
        }
        // A full sample says nothing about lines whose hash is above its last.
        let horizon = |print: &Self| print.lines.get(SAMPLED_LINES - 1).map_or(u32::MAX, |line| line.0);
        let horizon = horizon(self).min(horizon(other));
        let [ours, theirs] = [self, other].map(|it| &it.lines[..it.lines.partition_point(|line| line.0 <= horizon)]);
        let (mut left, mut right, mut shared) = (0, 0, 0);
        while let (Some(our), Some(their)) = (ours.get(left), theirs.get(right)) {
            let order = our.cmp(their);
            shared += if order == Ordering::Equal { u64::from(our.1) } else { 0 };
            left += usize::from(order.is_le());
            right += usize::from(order.is_ge());
        }
        let size = |lines: &[(u32, u16)]| lines.iter().map(|line| u64::from(line.1)).sum::<u64>();
        (shared * 100 / size(ours).max(size(theirs)).max(1)).min(99) as u8
    }
}

/// A plan is the same plan once its boxes are ticked.
fn hash(line: &[u8]) -> u32 {
    match line {
        [bullet @ (b'-' | b'*'), b' ', b'[', b'x' | b'X', rest @ ..] => {
            crc32fast::hash(&[&[*bullet], &b" [ "[..], rest].concat())
        }
        _ => crc32fast::hash(line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(content: &str) -> Fingerprint {
        Fingerprint::new(Id::new(&crc32fast::hash(content.as_bytes()).to_le_bytes()), content.as_bytes())
    }

    fn numbered(lines: std::ops::Range<u32>) -> String {
        lines.map(|n| format!("this is line number {n}\n")).collect()
    }

    #[test]
    fn an_edit_resembles_its_original_and_a_stranger_does_not() {
        for (before, after, alike) in [
            (numbered(0..4), numbered(0..5), true),
            (numbered(0..4), numbered(0..4).replace('\n', "\r\n"), true),
            (numbered(0..900), numbered(50..950), true),
            (numbered(0..9).replace("this", "- [ ]"), numbered(0..9).replace("this", "- [x]"), true),
            (numbered(0..900), numbered(800..1700), false),
            (numbered(0..4), numbered(0..40), false),
            ("#!/usr/bin/env bash\nls\n".into(), "#!/usr/bin/env bash\npwd\n".into(), false),
        ] {
            assert_eq!(print(&before).resembles(&print(&after)), alike, "{before:.40} / {after:.40}");
        }
    }
}
