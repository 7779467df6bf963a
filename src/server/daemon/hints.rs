//! What the git hooks say.

use donegate_rules::error::Result;
use donegate_watchers::Checkout;

use super::{Daemon, Look};
use crate::api::GitHint;

impl Daemon {
    /// Has the repository looked at now. It waits for no scan, since a git command waits for it.
    pub fn take_hint(&self, hint: &GitHint) -> Result<()> {
        let repository = Checkout::discover(&hint.work_dir)?.common_dir;
        self.registry.lock().watching(&repository).inspect(|project| project.references_moved());
        for id in self.live_runs().iter().filter(|_| hint.pushes_by_url) {
            self.with_run(id, Look::AsItIs, |open| {
                open.run.pushes_unseen |= open.run.territory.home.common_dir == repository;
                Ok(())
            })?;
        }
        Ok(())
    }
}
