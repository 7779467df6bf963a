//! Pairs the files that a change removed with those that it added.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::attribution::{ALIKE, Fingerprint};
use crate::git::Id;

/// Beyond this many comparisons only identical contents are paired.
const MAX_COMPARISONS: usize = 1_000_000;

/// Pairs of an index into `gone` and one into `new` that `accept` agrees to, each used once, best match first.
pub(super) fn pair_up_where(
    gone: &[&Fingerprint],
    new: &[&Fingerprint],
    accept: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    if new.is_empty() {
        return Vec::new();
    }
    let mut by_blob: HashMap<Id, Vec<usize>> = HashMap::new();
    for (from, print) in gone.iter().enumerate().rev().filter(|(_, print)| !print.blob.is_empty_blob()) {
        by_blob.entry(print.blob).or_default().push(from);
    }
    let identical = new.iter().enumerate().filter_map(|(to, print)| Some((by_blob.get_mut(&print.blob)?.pop()?, to)));
    let mut candidates: Vec<_> = identical.map(|pair| (u8::MAX, pair)).collect();
    if gone.len() * new.len() <= MAX_COMPARISONS {
        for (from, old) in gone.iter().enumerate() {
            let scored = new.iter().enumerate().map(|(to, print)| (old.likeness(print), (from, to)));
            candidates.extend(scored.filter(|(score, _)| *score > ALIKE));
        }
    }
    candidates.sort_by_key(|(score, _)| Reverse(*score));
    let (mut left, mut arrived) = (vec![false; gone.len()], vec![false; new.len()]);
    let mut pairs = Vec::new();
    for (_, (from, to)) in candidates {
        if !left[from] && !arrived[to] && accept(from, to) {
            (left[from], arrived[to]) = (true, true);
            pairs.push((from, to));
        }
    }
    pairs
}
