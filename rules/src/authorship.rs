//! Which of a file's changed lines are a run's own, and what the file would be without them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// An edit with fewer lines of another version than this may have them by chance.
const LEAST_BORROWED: u64 = 5;
/// A diff of more changed lines than this takes too long, and their order is ignored.
const MOST_ALIGNED: u64 = 4_000;

/// A text as a bag of lines: how often each occurs, by its checksum. It keeps none of the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, u32)>", into = "Vec<(u32, u32)>")]
pub struct Lines(BTreeMap<u32, u32>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edit {
    added: Lines,
    removed: Lines,
}

/// Lines of two texts that are the same, or that take each other's place.
struct Hunk<'a> {
    is_same: bool,
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
}

fn split(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The kind of line end makes no difference.
fn checksum(line: &[u8]) -> u32 {
    crc32fast::hash(line.trim_ascii_end())
}

fn hunks<'a>(old: &'a [&'a [u8]], new: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let [old_bag, new_bag] = [old, new].map(Lines::of_lines);
    if old_bag.without(&new_bag).count() + new_bag.without(&old_bag).count() > MOST_ALIGNED {
        return vec![Hunk { is_same: false, old, new }];
    }
    let [old_sums, new_sums] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| checksum(line))));
    let hunk = |(tag, from, to)| Hunk { is_same: tag == DiffTag::Equal, old: &old[from], new: &new[to] };
    let hunk: &dyn Fn((DiffTag, std::ops::Range<usize>, std::ops::Range<usize>)) -> Hunk<'a> = &hunk;
    capture_diff_slices(Algorithm::Patience, &old_sums, &new_sums).iter().map(|op| hunk(op.as_tag_tuple())).collect()
}

impl Lines {
    pub fn of(text: &[u8]) -> Self {
        Self::of_lines(&split(text))
    }

    fn of_lines(lines: &[&[u8]]) -> Self {
        let mut sums = Vec::from_iter(lines.iter().map(|line| checksum(line)));
        sums.sort_unstable();
        Self(sums.chunk_by(u32::eq).map(|same| (same[0], same.len() as u32)).collect())
    }

    pub fn count(&self) -> u64 {
        self.0.values().copied().map(u64::from).sum()
    }

    fn add(&mut self, other: &Self) {
        for (line, times) in &other.0 {
            *self.0.entry(*line).or_default() += times;
        }
    }

    fn without(&self, other: &Self) -> Self {
        self.combine(other, u32::saturating_sub)
    }

    fn shared_with(&self, other: &Self) -> Self {
        self.combine(other, u32::min)
    }

    fn combine(&self, other: &Self, keep: fn(u32, u32) -> u32) -> Self {
        let kept = self.0.iter().map(|(line, times)| (*line, keep(*times, other.0.get(line).copied().unwrap_or(0))));
        Self(kept.filter(|(_, times)| *times > 0).collect())
    }

    fn take(&mut self, line: &[u8]) -> bool {
        self.0.get_mut(&checksum(line)).filter(|times| **times > 0).map(|times| *times -= 1).is_some()
    }

    /// Which of `lines` are in the bag, each taken out of it. A brace or a blank line goes with its neighbours.
    fn pick(&mut self, lines: &[&[u8]]) -> Vec<bool> {
        let has_words = |line: &[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        let worded: Vec<_> = lines.iter().map(|line| has_words(line).then(|| self.take(line))).collect();
        let Some(mut last) = worded.iter().find_map(|it| *it) else {
            return lines.iter().map(|line| self.take(line)).collect();
        };
        let with_neighbours = worded.into_iter().map(|is_in| {
            last = is_in.unwrap_or(last);
            last
        });
        with_neighbours.collect()
    }
}

impl Edit {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let (old, new, mut edit) = (split(old), split(new), Self::default());
        for hunk in hunks(&old, &new).into_iter().filter(|hunk| !hunk.is_same) {
            edit.added.add(&Lines::of_lines(hunk.new));
            edit.removed.add(&Lines::of_lines(hunk.old));
        }
        edit
    }

    pub fn is_empty(&self) -> bool {
        self.added.count() + self.removed.count() == 0
    }

    pub fn add(&mut self, other: &Self) {
        self.added.add(&other.added);
        self.removed.add(&other.removed);
    }

    /// Whether this edit of `old` seems to bring in `theirs`: it has most of what that adds, or adds little else.
    pub fn draws_on(&self, old: &Lines, theirs: &Lines) -> bool {
        let offered = theirs.without(old);
        let taken = self.added.shared_with(&offered).count();
        (taken > 0 && taken * 2 > offered.count()) || (taken >= LEAST_BORROWED && taken * 2 > self.added.count())
    }

    /// Drops what `theirs` had changed in `old` already.
    pub fn leave_out(&mut self, old: &Lines, theirs: &Lines) {
        self.added = self.added.without(&theirs.without(old));
        self.removed = self.removed.without(&old.without(theirs));
    }

    /// `now` without this edit. Whatever else has changed since `start` stays.
    pub fn undo(mut self, start: &[u8], now: &[u8]) -> Vec<u8> {
        let (start, now, mut kept) = (split(start), split(now), Vec::<&[u8]>::new());
        for Hunk { is_same, old, new } in hunks(&start, &now) {
            if is_same {
                kept.extend(new);
                continue;
            }
            kept.extend(old.iter().zip(self.removed.pick(old)).filter_map(|(line, is_own)| is_own.then_some(line)));
            kept.extend(new.iter().zip(self.added.pick(new)).filter_map(|(line, is_own)| (!is_own).then_some(line)));
        }
        let mut text = Vec::new();
        for line in kept {
            text.extend(text.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
            text.extend(line);
        }
        text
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

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &str) -> Vec<u8> {
        lines.split_whitespace().flat_map(|line| [line, "\n"]).collect::<String>().into()
    }

    #[test]
    fn undoing_an_edit_keeps_what_others_changed() {
        for (start, edited, now, without) in [
            ("a b c", "a own c", "a own c theirs", "a b c theirs"),
            ("a b c", "a b c own }", "theirs } a b c own }", "theirs } a b c"),
            ("a b c d", "b c a d", "b c a", "a b c"),
            ("a", "a own", "a", "a"),
            ("", "own", "own theirs", "theirs"),
        ] {
            let edit = Edit::between(&text(start), &text(edited));
            assert_eq!(edit.undo(&text(start), &text(now)), text(without), "{now}");
        }
    }

    #[test]
    fn a_line_in_common_is_no_sign_of_copying() {
        let draws = |new, theirs| {
            Edit::between(&text("a"), &text(new)).draws_on(&Lines::of(&text("a")), &Lines::of(&text(theirs)))
        };
        assert!(draws("a x y z own", "a x y z") && draws("a 1 2 3 4 5", "1 2 3 4 5 6 7 8 9 10 11"));
        assert!(!draws("a x own", "a x y z") && !draws("a own", "a"));
    }
}
