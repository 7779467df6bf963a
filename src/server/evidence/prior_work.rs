//! A plan spreads one piece of work over several runs. Each is credited with those that came before it.

use std::collections::BTreeSet;

use donegate_rules::error::Result;
use serde::{Deserialize, Serialize};

use super::Evidence;
use super::ceremony::Vouchers;
use super::verification::VOUCHERS;
use crate::server::runs::{NewRun, RunTable};

const PRIOR_WORK: RunTable<PriorWork> = RunTable::new("credit");

/// What counts as a run's own work, beyond what it has done itself.
#[derive(Default, Serialize, Deserialize)]
pub struct PriorWork {
    /// The commit that its changes are measured from.
    pub since: Option<String>,
    pub commits: BTreeSet<String>,
    /// The lines of those that vouch for a document already.
    pub taken: Vec<(String, Vouchers)>,
}

impl PriorWork {
    pub fn add_to(&self, new: &mut NewRun) {
        if !self.commits.is_empty() {
            PRIOR_WORK.put(&mut new.rows, &new.run.id, "", self);
        }
    }
}

impl Evidence {
    pub(super) fn prior_work_of(&self, run: &str) -> Result<PriorWork> {
        Ok(PRIOR_WORK.get(&self.store, run, "")?.unwrap_or_default())
    }

    /// The lines that vouch for each of a run's documents.
    pub fn vouchers_of(&self, run: &str) -> Result<Vec<Vouchers>> {
        Ok(VOUCHERS.all(&self.store, run)?.into_iter().map(|(_, lines)| lines).collect())
    }
}
