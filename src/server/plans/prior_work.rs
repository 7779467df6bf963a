//! What the earlier tasks and tries of a plan did, which counts for the next run.

use donegate_rules::error::Result;

use super::Plans;
use crate::api::{Forework, Registration};
use crate::server::evidence::PriorWork;

impl Plans {
    pub fn prior_work(&self, request: &Registration) -> Result<PriorWork> {
        let (Some(Forework { follows, kept }), Some(topic)) = (&request.forework, &request.lease) else {
            return Ok(PriorWork::default());
        };
        let mut prior = PriorWork { commits: kept.iter().map(ToString::to_string).collect(), ..PriorWork::default() };
        if let Some(first) = follows.as_ref().map(|id| self.runs.stored(id)).transpose()?.flatten() {
            prior.since = first.start_commit.map(|commit| commit.to_string());
            for (_, landing) in self.journals.lock().get(topic).into_iter().flat_map(|progress| progress.landed()) {
                prior.commits.insert(landing.commit.clone());
                let taken = self.evidence.vouchers_of(&landing.run_id)?.into_iter();
                prior.taken.extend(taken.map(|lines| ("an earlier task's document".to_owned(), lines)));
            }
        }
        Ok(prior)
    }
}
