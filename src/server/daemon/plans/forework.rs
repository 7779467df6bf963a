//! A plan spreads one piece of work over several runs. Each is credited with those that came before it.

use std::collections::BTreeSet;

use donegate_rules::error::Result;
use serde::{Deserialize, Serialize};

use crate::api::{Forework, Registration};
use crate::server::daemon::ceremony::VOUCHERS;
use crate::server::daemon::records::RUNS;
use crate::server::daemon::{Daemon, RunTable};
use crate::server::evidence::ceremony::Vouchers;
use crate::server::store::Batch;

const CREDIT: RunTable<Credit> = RunTable::new("credit");

/// What counts as a run's own work, beyond what it has done itself.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::server::daemon) struct Credit {
    /// The commit that its changes are measured from.
    pub since: Option<String>,
    pub commits: BTreeSet<String>,
    /// The lines of those that vouch for a document already.
    pub taken: Vec<(String, Vouchers)>,
}

impl Credit {
    pub fn store(&self, batch: &mut Batch, run: &str) {
        if !self.commits.is_empty() {
            CREDIT.put(batch, run, "", self);
        }
    }
}

impl Daemon {
    pub(in crate::server::daemon) fn credit_for(&self, request: &Registration) -> Result<Credit> {
        let (Some(Forework { follows, kept }), Some(topic)) = (&request.forework, &request.lease) else {
            return Ok(Credit::default());
        };
        let mut credit = Credit { commits: kept.iter().map(ToString::to_string).collect(), ..Credit::default() };
        if let Some(first) = follows.as_ref().map(|id| self.store.get(&RUNS, id)).transpose()?.flatten() {
            credit.since = first.start_commit.map(|commit| commit.to_string());
            for (_, landing) in self.plans.lock().get(topic).into_iter().flat_map(|progress| progress.landed()) {
                credit.commits.insert(landing.commit.clone());
                let taken = VOUCHERS.all(&self.store, &landing.run_id)?.into_iter();
                credit.taken.extend(taken.map(|(_, lines)| ("an earlier task's document".to_owned(), lines)));
            }
        }
        Ok(credit)
    }

    pub(in crate::server::daemon) fn credit_of(&self, run: &str) -> Result<Credit> {
        Ok(CREDIT.get(&self.store, run, "")?.unwrap_or_default())
    }
}
