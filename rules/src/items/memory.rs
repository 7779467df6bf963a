//! What a run's earlier claims and documents said, which no later edit takes back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::file::LooseEnd;
use crate::plan::parse::Promise;

/// The caller stores it with the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    /// By the key of the document.
    pub(super) plans: BTreeMap<String, PlanMemory>,
    /// The loose ends that held at a claim, by their id.
    pub(super) loose_ends: BTreeMap<String, ListedEnd>,
    /// The ids of the items that the operator has deferred.
    pub(super) deferred: BTreeSet<String>,
    /// The code of files as it was when a loose end in them was listed, by its hash.
    pub(super) snapshots: BTreeMap<String, Vec<u32>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PlanMemory {
    pub path: String,
    /// What it said of the files that held at a claim.
    pub listed: Vec<Promise>,
    /// The first that it ever said of each file.
    pub seen: BTreeMap<String, Promise>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ListedEnd {
    pub path: String,
    pub end: LooseEnd,
    pub snapshot: String,
    /// How many tests the file had.
    pub tests: usize,
}
