//! A file as a bag of lines: enough to count a change and to tell whose it is, without keeping any text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How often each line occurs, by its checksum.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, u32)>", into = "Vec<(u32, u32)>")]
pub struct Lines(BTreeMap<u32, u32>);

impl Lines {
    /// A binary file has no lines, and the kind of line end makes no difference.
    pub fn of(content: &[u8]) -> Self {
        let mut lines = Self::default();
        if !content.contains(&0) {
            for line in content.split_inclusive(|byte| *byte == b'\n') {
                *lines.0.entry(crc32fast::hash(line.trim_ascii_end())).or_default() += 1;
            }
        }
        lines
    }

    pub fn count(&self) -> u64 {
        self.0.values().copied().map(u64::from).sum()
    }

    pub fn add(&mut self, other: &Self) {
        for (line, times) in &other.0 {
            *self.0.entry(*line).or_default() += times;
        }
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, u32::saturating_sub)
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        self.combine(other, u32::min)
    }

    /// As for git, a whole file has moved when half of it is found on the other side. Only the rest is new.
    pub fn unless_moved(self, other_side: &Self) -> Self {
        let rest = self.without(other_side);
        if rest.count() * 2 <= self.count() { rest } else { self }
    }

    fn combine(&self, other: &Self, keep: fn(u32, u32) -> u32) -> Self {
        let kept = self.0.iter().map(|(line, times)| (*line, keep(*times, other.0.get(line).copied().unwrap_or(0))));
        Self(kept.filter(|(_, times)| *times > 0).collect())
    }
}

impl From<Vec<(u32, u32)>> for Lines {
    fn from(pairs: Vec<(u32, u32)>) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl From<Lines> for Vec<(u32, u32)> {
    fn from(lines: Lines) -> Self {
        lines.0.into_iter().collect()
    }
}
