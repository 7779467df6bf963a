//! Which run a checkout belongs to, when several are live.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::{Checkout, RootId};

/// Where a run looks for its work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Territory {
    /// The checkout in which the run was registered.
    pub home: Checkout,
    /// The run has no root but `home`.
    pub confined: bool,
    /// Folders in which a checkout that appears during the run is a root.
    pub nests: Vec<PathBuf>,
    /// Checkouts of other repositories that were in a nest before the run.
    pub bystanders: Vec<RootId>,
}

/// Whose the things are that appear in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Own,
    /// Several live runs could claim it, and none was registered there.
    Contested,
    Neighbours,
}

impl Territory {
    pub fn covers(&self, checkout: &Checkout) -> bool {
        let nested = || self.nests.iter().any(|nest| checkout.work_tree.starts_with(nest));
        checkout.id == self.home.id
            || self.spans(&checkout.common_dir)
            || (!self.confined && nested() && !self.bystanders.contains(&checkout.id))
    }

    /// Whether it covers a checkout that is not among the `homes` of other runs.
    pub fn may_claim(&self, checkout: &Checkout, homes: &BTreeSet<RootId>) -> bool {
        checkout.id == self.home.id || (self.covers(checkout) && !homes.contains(&checkout.id))
    }

    /// `neighbours` are the other live runs.
    pub fn standing(&self, checkout: &Checkout, neighbours: &[&Self]) -> Standing {
        if checkout.id == self.home.id {
            Standing::Own
        } else if !self.covers(checkout) || neighbours.iter().any(|other| other.home.id == checkout.id) {
            Standing::Neighbours
        } else if neighbours.iter().any(|other| other.covers(checkout)) {
            Standing::Contested
        } else {
            Standing::Own
        }
    }

    /// The standing of a commit whose worktree is gone or unknown.
    pub fn standing_unplaced(&self, place: Option<&RootId>, common_dir: &Path, neighbours: &[&Self]) -> Standing {
        let elsewhere = |other: &&&Self| other.home.id != self.home.id && other.home.common_dir == common_dir;
        if place == Some(&self.home.id) {
            Standing::Own
        } else if !self.spans(common_dir) || neighbours.iter().any(|other| Some(&other.home.id) == place) {
            Standing::Neighbours
        } else if neighbours.iter().filter(elsewhere).any(|other| place.is_none() || !other.confined) {
            Standing::Contested
        } else {
            Standing::Own
        }
    }

    fn spans(&self, common_dir: &Path) -> bool {
        !self.confined && common_dir == self.home.common_dir
    }
}
