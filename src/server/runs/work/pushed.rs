//! What a remote has been given of a run's change.

use donegate_rules::items::FileChange;
use donegate_watchers::{Id, Observation, RefMove};

use super::commits::Version;
use super::measure::compare;
use super::{Ground, Work};

/// Of one file.
const MOST_VERSIONS: usize = 16;

impl Work {
    pub fn see_pushes(&mut self, seen: &Observation) {
        for (common_dir, moves) in &seen.moves {
            if let Some(commits) = self.commits.get_mut(common_dir) {
                moves.iter().filter_map(RefMove::on_remote).for_each(|(tip, _)| commits.see_push(tip));
            }
        }
    }

    pub fn has_pushed(&self) -> bool {
        self.commits.values().any(|commits| commits.has_pushed())
    }

    /// The latest versions of a file that were pushed, each with what the run had done to it by then. With `unseen`, a
    /// push may have moved no reference, and all that was committed counts.
    pub fn pushed_versions(&self, ground: Ground, path: &str, unseen: bool) -> Vec<(Id, FileChange)> {
        let home = &ground.scope.territory.home.common_dir;
        let Some((commits, repository)) = self.commits.get(home).zip(ground.watcher.repository(home)) else {
            return Vec::new();
        };
        let read = |blob| {
            compare(
                path,
                [commits.first_version(path), Some(blob)].map(|it| Version::of(repository, it)),
                &self.secrets,
            )
        };
        commits.pushed_versions(path, unseen).take(MOST_VERSIONS).map(|blob| (blob, read(blob))).collect()
    }
}
