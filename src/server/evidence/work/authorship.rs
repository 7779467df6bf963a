//! Which of a file's changed lines are the run's own.

use serde::{Deserialize, Serialize};

use super::Lines;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub added: Lines,
    pub removed: Lines,
}

impl Edit {
    pub fn between(before: &Lines, after: &Lines) -> Self {
        Self { added: after.without(before), removed: before.without(after) }
    }

    pub fn count(&self) -> u64 {
        self.added.count() + self.removed.count()
    }

    pub fn add(&mut self, other: &Self) {
        self.added.add(&other.added);
        self.removed.add(&other.removed);
    }

    pub fn without(&self, other: &Self) -> Self {
        Self { added: self.added.without(&other.added), removed: self.removed.without(&other.removed) }
    }
}

/// What is known of one file.
#[derive(Default)]
pub struct History {
    /// At registration, committed or not.
    pub before: Lines,
    pub now: Lines,
    /// The run's commits and what is uncommitted, summed.
    pub authored: Edit,
    /// Versions that the run could have taken lines from: other people's branches, older stashes.
    pub elsewhere: Vec<Lines>,
}

/// For each file, the lines that the run itself changed and that are still changed. A rename changes none.
pub fn own_edits(files: &[History]) -> Vec<Edit> {
    let (mut vanished, mut appeared) = (Lines::default(), Lines::default());
    for file in files {
        if file.now.count() == 0 {
            vanished.add(&file.before);
        } else if file.before.count() == 0 {
            appeared.add(&file.now);
        }
    }
    let own = |file: &History| {
        let mut net = Edit::between(&file.before, &file.now);
        if file.before.count() == 0 {
            net.added = net.added.unless_moved(&vanished);
        } else if file.now.count() == 0 {
            net.removed = net.removed.unless_moved(&appeared);
        }
        let added = net.added.shared_with(&file.authored.added);
        Edit {
            added: file.elsewhere.iter().fold(added, |added, theirs| added.shared_with(&file.now.without(theirs))),
            removed: net.removed.shared_with(&file.authored.removed),
        }
    };
    files.iter().map(own).collect()
}
