//! The reviews of a plan's branch: which findings count, and whether another round is due.

use super::Progress;
use crate::plan::Task;
use crate::plan::review::{Finding, Review};
use crate::verdict::wording::count;

impl Progress {
    /// The findings that were fixed, and those of the last review that could be read. A later review speaks for the
    /// whole branch, so it replaces what an earlier one left.
    pub fn findings(&self) -> impl Iterator<Item = Task> {
        let last = self.last_review().map(|(_, review)| review.round).filter(|_| self.start.reviews);
        let all = self.reviews.iter().flat_map(|(_, review)| review.tasks().map(|task| (review.round, task)));
        all.filter(move |(round, task)| Some(*round) == last || self.landed.contains(&task.key)).map(|(_, task)| task)
    }

    fn last_review(&self) -> Option<&(u32, Review)> {
        self.reviews.iter().rfind(|(_, review)| review.failure.is_none())
    }

    /// Whether this is a finding that is not worked on until the next start.
    pub fn is_left_open(&self, key: &str) -> bool {
        self.last_review().is_some_and(|(start, review)| {
            *start == self.start.number && review.is_last && review.tasks().any(|task| task.key == key)
        })
    }

    /// A branch is reviewed again only if something has landed since, or its review failed in an earlier start.
    pub fn is_review_due(&self) -> bool {
        let is_due = |(start, review): &(u32, Review)| match *start == self.start.number {
            true => self.has_landed_since_review && !review.is_last,
            false => self.has_landed_since_review || review.failure.is_some(),
        };
        self.start.reviews && self.landed().any(|(_, it)| !it.checked) && self.reviews.last().is_none_or(is_due)
    }

    /// The next review. It is the last if it uses up the rounds, or if it finds only what was found before.
    pub fn review_of(&self, found: Result<Vec<Finding>, String>, most_rounds: u32) -> Review {
        let earlier = || self.reviews.iter().filter(|(start, _)| *start == self.start.number).map(|(_, it)| it);
        let is_known = |new: &Finding| earlier().flat_map(|it| &it.findings).any(|old| old.title == new.title);
        let (findings, failure) = found.map_or_else(|cause| (Vec::new(), Some(cause)), |findings| (findings, None));
        Review {
            round: self.reviews.len() as u32 + 1,
            is_last: earlier().count() as u32 + 1 >= most_rounds || findings.iter().all(is_known),
            findings,
            failure,
        }
    }

    pub(super) fn review_summary(&self) -> Option<String> {
        let (_, last) = self.reviews.last()?;
        let (fixed, open): (Vec<_>, Vec<_>) = self.findings().partition(|task| self.landed.contains(&task.key));
        let rounds = count(self.reviews.len(), "round");
        let summary = format!("{rounds}, {} fixed, {} open", count(fixed.len(), "finding"), open.len());
        Some(match &last.failure {
            Some(cause) => format!("the branch is not reviewed as it is now: {cause}"),
            None if self.has_landed_since_review => format!("{summary}; what landed last is not reviewed"),
            None => summary,
        })
    }
}
