//! What a repository had at one moment, so that later commits can be told from it.

use std::collections::HashSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::repository::Repository;
use crate::id::Id;

/// Every commit that a repository's references and logs named at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    /// HEADs and stashes.
    pub(super) in_use: Vec<Id>,
    pub(super) tips: Vec<Id>,
    pub(super) logged: Vec<Id>,
    /// Those of them that are nobody else's work.
    pub(super) given_up: Vec<Id>,
    pub time: SystemTime,
}

impl Mark {
    pub fn new(repository: &Repository, time: SystemTime) -> Self {
        let refs = &repository.refs;
        let in_use = refs.heads.values().filter_map(|head| head.commit).chain(refs.stashes.iter().copied()).collect();
        let tips: HashSet<_> = refs.tips.values().copied().collect();
        Self {
            in_use,
            logged: refs.visited.difference(&tips).copied().collect(),
            tips: Vec::from_iter(tips),
            given_up: Vec::new(),
            time,
        }
    }

    /// What the HEADs, the stashes and the references pointed at.
    pub fn named(&self) -> Vec<Id> {
        [&self.in_use[..], &self.tips].concat()
    }

    /// For work that may have been tried before. To write again a file of one of the `kept` tries, or of a
    /// commit that only a log names, is not to take it from somebody else.
    pub fn allow_for_tries(&mut self, kept: &[Id]) {
        self.given_up.append(&mut self.logged);
        for commits in [&mut self.in_use, &mut self.tips] {
            self.given_up.extend(commits.extract_if(.., |commit| kept.contains(commit)));
        }
    }
}
