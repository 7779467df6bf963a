//! One source's search in progress, and the rule for what a landed diff clears.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use donegate_rules::items::REQUIRED_LINES;

use super::{Answer, Landing, Question, Via};
use crate::server::evidence::change::{self, ChangedFile};

/// Enough to show what vouches for an artifact, without storing a diff of thousands of files.
const KEPT_FILES: usize = 10;

pub(super) struct Findings<'a> {
    remote: &'a str,
    /// By each name of an artifact.
    sought: BTreeMap<&'a str, &'a Question>,
    /// By artifact, where somebody else's file of its name has landed.
    strangers: BTreeMap<String, String>,
    answer: Answer,
}

impl<'a> Findings<'a> {
    pub fn new(remote: &'a str, questions: &'a [Question]) -> Self {
        let sought = questions.iter().flat_map(|question| question.names().map(move |name| (name, question))).collect();
        Self { remote, sought, strangers: BTreeMap::new(), answer: Answer::default() }
    }

    /// The artifact of that name, if it is still sought.
    pub fn about(&self, name: &str) -> Option<&'a Question> {
        self.sought.get(name).copied()
    }

    pub fn is_complete(&self) -> bool {
        self.sought.is_empty()
    }

    pub fn meet_stranger(&mut self, via: &Via, name: &str) {
        let phrase = format!("{} has a file of that name that did not grow from this run's", via.at(self.remote));
        self.strangers.extend(self.about(name).map(|question| (question.path.clone(), phrase)));
    }

    pub fn has_met_strangers(&self) -> bool {
        self.strangers.keys().any(|path| self.about(path).is_some())
    }

    /// Takes in one diff, which adds or changes the artifacts `written`.
    pub fn weigh(&mut self, via: Via, written: &[&Question], diff: &[ChangedFile]) {
        let mut code: Vec<_> = change::code(diff).collect();
        let files = code.iter().take(KEPT_FILES).map(|file| file.path.clone()).collect();
        let mut landing = Landing { remote: self.remote.to_owned(), via, files, vouchers: Vec::new() };
        code.sort_by_key(|file| Reverse(file.lines));
        let needed = change::enough(code, |file| file.lines);
        if let Ok(needed) = &needed
            && written.iter().any(|question| question.needs_code)
        {
            landing.vouchers = needed.iter().map(|file| file.path.clone()).collect();
        }
        for question in written {
            match needed {
                Err(lines) if question.needs_code => {
                    let phrase = format!("{landing} has it, with {lines} of the {REQUIRED_LINES} lines of code needed");
                    self.answer.near_misses.insert(question.path.clone(), phrase);
                }
                _ => {
                    question.names().for_each(|name| _ = self.sought.remove(name));
                    self.answer.landed.insert(question.path.clone(), landing.clone());
                }
            }
        }
    }

    pub fn conclude(mut self, problem: Option<String>) -> Answer {
        self.strangers.append(&mut self.answer.near_misses);
        Answer { near_misses: self.strangers, problems: Vec::from_iter(problem), ..self.answer }
    }
}
