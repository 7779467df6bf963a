//! What the git hooks say.

use donegate_rules::error::Result;

use super::{Look, Runs};
use crate::api::GitHint;

impl Runs {
    /// Has the repository looked at now. It waits for no scan, since a git command waits for it.
    pub fn take_hint(&self, hint: &GitHint) -> Result<()> {
        let repository = donegate_watchers::discover(&hint.work_dir)?.common_dir;
        self.registry.watching(&repository).inspect(|project| project.references_moved());
        for id in self.registry.live(|run| hint.pushes_by_url && run.repository == repository) {
            self.with_run(&id, Look::AsItIs, |open| {
                open.run.pushes_unseen = true;
                Ok(())
            })?;
        }
        Ok(())
    }
}
