//! The functions, types and options that a plan's boxes name. They tell its work from other work in the same files.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::code::{hash, identifiers};
use super::tree::Tree;

const MOST_KEPT: usize = 5_000;
/// Enough to judge a plan by.
const SAMPLE: usize = 64;
/// A plan that names fewer than this may be built with none of them on a changed line.
const TELLING: usize = 5;

/// Each name's hash, with the line of its box.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Symbols(Vec<(u32, u32)>);

impl Symbols {
    pub const NONE: &Self = &Self(Vec::new());

    pub fn read(text: &str, of_ticked_boxes_too: bool) -> Self {
        let (mut found, mut is_in_code) = (Vec::new(), false);
        for (line, number) in text.lines().map(str::trim_start).zip(1..) {
            is_in_code ^= line.starts_with("```");
            let step = match line.trim_start_matches(['-', '*', '+', ' ']).split_at_checked(3) {
                Some(("[ ]", step)) if !is_in_code => step,
                Some(("[x]" | "[X]", step)) if !is_in_code && of_ticked_boxes_too => step,
                _ => continue,
            };
            for (part, is_quoted) in step.split('`').zip([false, true].into_iter().cycle()) {
                let words = part.split_whitespace().filter(|word| !is_a_path(word)).flat_map(identifiers);
                found.extend(words.filter(|word| is_a_symbol(word, is_quoted)).map(|word| (number, hash(word))));
            }
        }
        found.truncate(MOST_KEPT);
        Self(found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn on_line(&self, line: u32) -> impl Iterator<Item = u32> {
        self.0[self.0.partition_point(|it| it.0 < line)..].iter().take_while(move |it| it.0 == line).map(|it| it.1)
    }

    /// Whether they are many, and next to none is on a changed line of code.
    pub fn are_missing_from(&self, tree: &Tree<'_>) -> bool {
        let sample = self.sample();
        sample.len() >= TELLING && sample.iter().filter(|name| tree.has_name(**name)).count() * 8 < sample.len()
    }

    /// Each once. Hashes are in no order of the plan's, so the sample is a fair one.
    pub fn sample(&self) -> Vec<u32> {
        self.0.iter().map(|it| it.1).collect::<BTreeSet<_>>().into_iter().take(SAMPLE).collect()
    }
}

fn is_a_path(word: &str) -> bool {
    let is_an_ending = |it: &str| it.len() <= 4 && it.bytes().all(|byte| byte.is_ascii_lowercase());
    word.contains('/')
        || word.trim_end_matches(['.', ',', ':', ')']).rsplit_once('.').is_some_and(|it| is_an_ending(it.1))
}

/// Outside a code span, one capital within a word makes only a product's name, such as GitHub.
fn is_a_symbol(word: &str, is_quoted: bool) -> bool {
    let humps = word.as_bytes().windows(2).filter(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    word.trim_matches('_').contains('_') || humps.count() >= if is_quoted { 1 } else { 2 }
}
