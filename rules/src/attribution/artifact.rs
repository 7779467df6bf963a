//! A file that the run created, and whether it still holds the run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::likeness::Fingerprint;
use crate::classes::Class;
use crate::git::{Id, RootId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifact {
    /// Its identity, which stays the same through renames. Two artifacts may have one path.
    pub number: u64,
    pub class: Class,
    /// Every class that it has been in.
    pub classes: Vec<Class>,
    pub origin: Origin,
    pub first_seen: Timestamp,
    /// The content that it last had.
    pub print: Fingerprint,
    pub mode: Mode,
    /// The content that is stored under its number: the last that was neither empty, too large nor a secret.
    pub kept: Option<Id>,
    /// The roots in which it is on disk now.
    pub present_in: BTreeMap<RootId, OnDisk>,
    pub former_paths: BTreeSet<String>,
    /// The contents that the run committed or stashed, latest last.
    pub committed: Vec<Id>,
    pub kept_by: Keeper,
    /// It may not pass for a throwaway: a claim has listed it, or it has been a document.
    pub noticed: bool,
    pub contested: bool,
    /// Why it is taken for another file, though that is not certain.
    pub doubt: Option<String>,
    /// An ignore rule that was added during the run covers it.
    pub ignored: bool,
    /// A tracking reference has it, so the remote is worth asking.
    pub pushed: bool,
    pub clearance: Option<Clearance>,
}

/// What of git's has an artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Keeper {
    /// A tool's snapshot of the work tree keeps nothing: it takes whatever is there.
    Nothing,
    Stash,
    Commit,
}

/// An artifact in one root. Worktrees may be on either side of a rename or an edit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OnDisk {
    pub name: String,
    pub blob: Id,
}

/// The kinds of file that git knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Plain,
    Executable,
    /// A symbolic link, whose content is its target.
    Link,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", tag = "kind")]
pub enum Origin {
    Written {
        work_tree: PathBuf,
    },
    Committed {
        commit: Id,
    },
    Stashed {
        commit: Id,
    },
    /// An earlier run left it unbuilt and handed it on.
    HandedOn,
}

/// Why an artifact no longer holds. It is kept for good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", tag = "kind")]
pub enum Clearance {
    Landed {
        evidence: String,
        by_pull_request: bool,
    },
    /// Holds for the content that was checked, and no other.
    Verified {
        blob: Id,
        judged: bool,
        vouched_by: Vec<String>,
    },
    Ratified {
        by: String,
        at: Timestamp,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Unbuilt,
    AwaitingMerge,
    Declared,
    Landed,
    Verified,
    Ratified,
    Advisory,
}

impl State {
    pub fn holds(self) -> bool {
        matches!(self, Self::Unbuilt | Self::AwaitingMerge)
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AwaitingMerge => f.write_str("awaiting merge"),
            Self::Verified => f.write_str("checked"),
            Self::Ratified => f.write_str("deferred"),
            Self::Advisory => f.write_str("listed"),
            Self::Unbuilt | Self::Declared | Self::Landed => self.serialize(f),
        }
    }
}

impl Artifact {
    /// One that is in no work tree and no commit, and has no number yet.
    pub fn new(class: Class, origin: Origin, first_seen: Timestamp, print: Fingerprint) -> Self {
        Self {
            number: 0,
            class,
            classes: vec![class],
            origin,
            first_seen,
            print,
            mode: Mode::Plain,
            kept: None,
            present_in: BTreeMap::new(),
            former_paths: BTreeSet::new(),
            committed: Vec::new(),
            kept_by: Keeper::Nothing,
            noticed: class.is_document(),
            contested: false,
            doubt: None,
            ignored: false,
            pushed: false,
            clearance: None,
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.present_in.is_empty()
    }

    pub fn is_at(&self, root: &RootId, path: &str) -> bool {
        self.present_in.get(root).is_some_and(|copy| copy.name == path)
    }

    /// Whether this root has the latest content, and not one that was edited elsewhere since.
    pub fn is_latest_in(&self, root: &RootId) -> bool {
        self.present_in.get(root).is_some_and(|copy| copy.blob == self.print.blob)
    }

    /// Every name that it has had, given the one that it is shown under.
    pub fn names<'a>(&'a self, shown: &'a str) -> impl Iterator<Item = &'a str> {
        self.former_paths.iter().map(String::as_str).chain([shown])
    }

    pub fn state(&self, declared: bool) -> State {
        match &self.clearance {
            _ if declared => State::Declared,
            Some(Clearance::Landed { .. }) => State::Landed,
            Some(Clearance::Ratified { .. }) => State::Ratified,
            Some(Clearance::Verified { blob, .. }) if *blob == self.print.blob => State::Verified,
            _ if self.advisory_reason().is_some() => State::Advisory,
            _ if self.pushed => State::AwaitingMerge,
            _ => State::Unbuilt,
        }
    }

    /// Whether, in this state, it was cleared with neither a judge nor a merged pull request.
    pub fn is_unreviewed(&self, state: State) -> bool {
        matches!(
            (&self.clearance, state),
            (Some(Clearance::Landed { by_pull_request: false, .. }), State::Landed)
                | (Some(Clearance::Verified { judged: false, .. }), State::Verified)
        )
    }

    pub fn advisory_reason(&self) -> Option<&str> {
        if let Some(doubt) = &self.doubt {
            Some(doubt)
        } else if self.class == Class::Note {
            Some("it is Markdown outside the deliverable classes")
        } else if self.class == Class::Plan {
            Some("it is a plan, which holds only on its unmet items")
        } else if self.contested {
            Some("it appeared in a worktree that several live runs could claim")
        } else if self.is_loose_script() && self.ignored {
            Some("it is a script that an ignore rule covers, or a file of a virtual environment")
        } else if self.is_loose_script() && self.is_deleted() && !self.noticed {
            Some("it was a throwaway script: never committed, and gone before any claim listed it")
        } else {
            None
        }
    }

    /// Git's ignore rules, too, stop applying to a file once it is committed.
    pub fn is_loose_script(&self) -> bool {
        self.class == Class::Script && self.kept_by == Keeper::Nothing
    }

    pub fn has_had(&self, blob: Id) -> bool {
        self.print.blob == blob || self.committed.contains(&blob)
    }
}
