//! What was observed. A fact is stored as it is, and never edited.

use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::artifact::{Artifact, Clearance, Keeper, Mode, Origin};
use super::likeness::Fingerprint;
use crate::classes::Class;
use crate::git::{Id, RootId};

/// Facts are numbered in order. A sighting is known by the number of the fact that first tells of it.
pub type Number = u64;
/// Counts the looks at the world. What one look finds happened at once, for all that is known.
pub type Look = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub look: Look,
    pub at: Timestamp,
    pub fact: Fact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Fact {
    /// Files of others that were at these paths by `since`, as `commit` has them if it does. One becomes a sighting
    /// only when it is touched, so that a large repository costs no more than a small one.
    Stock {
        root: RootId,
        since: SystemTime,
        commit: Option<Id>,
        paths: Vec<String>,
        at_start: bool,
    },
    /// A root has gone, or is taken stock of anew.
    Unstocked {
        root: RootId,
    },
    /// A file of others, as it was before it was touched. `at_start` is for one that was in this place before the run.
    Prior {
        at: Place,
        stat: Stat,
        at_start: bool,
        is_committed: bool,
    },
    /// A file on disk that is not known to be one seen before. `formerly` are the names that events give it.
    Appeared {
        at: Place,
        stat: Stat,
        formerly: Vec<String>,
        after_a_gap: bool,
        /// Git may have put an earlier file here just before.
        #[serde(default)]
        after_a_checkout: bool,
        is_prior: bool,
    },
    /// The same file again: by its inode, by events, or as a near copy in its place.
    Seen {
        file: Number,
        at: Place,
        stat: Stat,
    },
    /// In the kernel's order. `onto` is the file that was there.
    Moved {
        file: Number,
        to: Place,
        onto: Option<Number>,
    },
    /// It is `witnessed` if an event told of its deletion. Otherwise it may have been moved.
    Gone {
        file: Number,
        witnessed: bool,
    },
    /// It is no temporary file. Unless the evidence explains it, it is the work of whoever owns its work tree.
    Lasted {
        file: Number,
        owner: Owner,
        origin: Origin,
        evidence: Evidence,
    },
    Committed {
        commit: Id,
        keeper: Keeper,
        owner: Owner,
        file: Committed,
        evidence: Evidence,
    },
    /// A stash was popped or dropped.
    Unstashed {
        commit: Id,
    },
    /// An artifact whose history is another ledger's. It keeps the number that it is given here.
    Adopted {
        path: String,
        artifact: Box<Artifact>,
    },
    /// This content of an artifact is in the store.
    Kept {
        file: Number,
        blob: Id,
    },
    Marked {
        files: Vec<Number>,
        mark: Mark,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub root: RootId,
    pub path: String,
    pub class: Option<Class>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub print: Fingerprint,
    pub mode: Mode,
    /// Absent where the file system keeps no birth time, and for a file with several names.
    pub inode: Option<Inode>,
    /// Absent for a file so young that another write could leave it the same.
    pub stamp: Option<Stamp>,
}

impl Stat {
    /// For a file of which only the content is known.
    pub fn of_content(print: Fingerprint) -> Self {
        Self { print, mode: Mode::Plain, inode: None, stamp: None }
    }
}

/// What stays the same when a file is renamed. Inode numbers are reused, so the birth time is part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inode {
    pub inode: u64,
    pub born: SystemTime,
}

/// Changes with every write, and no program can set it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub length: u64,
    pub changed: SystemTime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Committed {
    pub path: String,
    pub class: Option<Class>,
    pub print: Fingerprint,
    pub mode: Mode,
    /// The worktree in which it was committed, where that is known.
    pub root: Option<RootId>,
    /// Events may be missing for what happened before the commit.
    pub after_a_gap: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Owner {
    Run,
    /// Several live runs could claim it.
    Contested,
    /// It seems to be somebody else's, and git has kept no record of how it came.
    Doubtful,
    Others,
}

/// What git knew about a new file when it was seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    /// Each takes one number, after the fact's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leads: Vec<Lead>,
    /// Versions of related files that were there beside it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<(String, Id)>,
    /// What other branches have at its path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub on_branches: Vec<Id>,
}

/// A version that the new file may continue. Unless it is on record as the run's, it is somebody else's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lead {
    pub relation: Relation,
    pub path: String,
    pub print: Fingerprint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Relation {
    /// Git put it there: the index has it, or a submodule does.
    CheckedOut,
    /// HEAD or the parent commit has it, under a name of the new file's.
    Base,
    /// Some commit of others has it, under a name of the new file's.
    History,
    /// HEAD or the parent commit has it under another name.
    Removed,
    /// It is on another branch, or in another run's work tree.
    Elsewhere,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    /// A claim has listed it.
    Listed,
    Pushed,
    /// Whether an ignore rule that was added during the run covers it.
    Ignored(bool),
    /// It holds for as long as the artifact stays in this class.
    Cleared(Clearance, Class),
    /// The operator took a deferral back.
    Reopened,
    /// The ledger that it was adopted from no longer has it unbuilt.
    Withdrawn,
}

impl Fact {
    /// How many numbers it takes.
    pub(super) fn span(&self) -> Number {
        1 + match self {
            Self::Lasted { evidence, .. } | Self::Committed { evidence, .. } => evidence.leads.len() as Number,
            Self::Prior { .. } => 1,
            Self::Adopted { artifact, .. } => (artifact.present_in.len() + artifact.committed.len()) as Number,
            _ => 0,
        }
    }
}
