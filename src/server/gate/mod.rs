//! A run's life: its registration, its done-claims and its end. Each step opens the run, lets go of it to gather
//! evidence, and opens it again.

mod claim;
mod ending;

use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::verdict::State;

use super::evidence::Evidence;
use super::notices::Attention;
use super::runs::{Look, PriorWork, Runs};
use crate::api::{Explanation, Registered, Registration};

pub struct Gate {
    runs: Arc<Runs>,
    evidence: Arc<Evidence>,
    attention: Arc<Attention>,
}

impl Gate {
    pub fn new(runs: Arc<Runs>, evidence: Arc<Evidence>, attention: Arc<Attention>) -> Self {
        Self { runs, evidence, attention }
    }

    pub fn register(&self, request: Registration, prior_work: PriorWork) -> Result<Registered> {
        let mut new = self.runs.prepare(request)?;
        // Only these could keep the topic, or take the new run's files for their own.
        let mut in_the_way = self.runs.overdue();
        in_the_way.retain(|it| it.topic == new.run.topic || it.repository == new.run.territory.home.common_dir);
        in_the_way.iter().for_each(|run| self.end_overdue(run));
        new.brief.credit(prior_work);
        self.evidence.snapshot_remotes(&mut new)?;
        self.runs.register(new)
    }

    pub fn explain(&self, id: &str, path: &str) -> Result<Explanation> {
        let holds =
            self.runs.with_run(id, Look::Current, |open| Ok(open.ledger.state(path).is_some_and(State::holds)))?;
        let remote_notes = if holds { self.evidence.ask_remotes_if_pushed(id)? } else { Vec::new() };
        self.runs.explain(id, path, remote_notes)
    }
}
