//! What the earlier tasks of a plan did, which counts for a follow-up.

use donegate_rules::error::Result;
use donegate_watchers::Id;

use super::Plans;
use crate::api::Registration;
use crate::server::runs::{Look, PriorWork};

impl Plans {
    pub fn prior_work(&self, request: &Registration) -> Result<PriorWork> {
        let mut prior = PriorWork::default();
        let follows = request.prior_work.as_ref().and_then(|it| it.follows.as_ref());
        let Some((followed, topic)) = follows.zip(request.lease.as_ref()) else { return Ok(prior) };
        let Some(first) = self.runs.stored(followed)? else { return Ok(prior) };
        let Ok(repository) = donegate_watchers::Repository::open(&first.territory.home.common_dir) else {
            return Ok(prior);
        };
        let mut earlier = first.start_commit.map(|start| repository.near_ancestors(start)).unwrap_or_default();
        earlier.extend(first.start_commit);
        for (_, landing) in self.journals.lock().get(topic).into_iter().flat_map(|progress| progress.landed()) {
            let Some(commit) = Id::parse(landing.commit.as_bytes()).filter(|it| !earlier.contains(it)) else {
                continue;
            };
            prior.commits.push(commit);
            if self.runs.has_run(&landing.run_id)? {
                self.runs.with_run(&landing.run_id, Look::AsItIs, |open| {
                    let vouching = open.ledger.entries().map(|(_, artifact, _)| open.items.vouching_for(artifact));
                    prior.taken.extend(vouching.filter(|files| !files.is_empty()).map(<[_]>::to_vec));
                    Ok(())
                })?;
            }
        }
        // Landing is serial, so a later commit has more of the others behind it.
        let landed = prior.commits.clone();
        prior.commits.sort_by_cached_key(|commit| {
            let ancestors = repository.near_ancestors(*commit);
            landed.iter().filter(|other| ancestors.contains(other)).count()
        });
        Ok(prior)
    }
}
