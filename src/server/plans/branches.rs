//! `landed` is said only of what a plan's branch has, so a journal is compared with its branch before it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::Progress;
use donegate_rules::plan::journal::{Event, Start};
use donegate_watchers::Checkout;

use super::Plans;
use crate::system::git::Git;
use crate::system::{environment, landings};

const PATIENCE: Duration = Duration::from_secs(10);

/// Of the files of which one changes whenever the branch moves, or HEAD where there is no branch.
pub(super) type Stamp = Vec<Option<(u64, i64, i64)>>;

impl Plans {
    /// A repository that cannot be read leaves the journal as it is.
    pub(super) fn compare_with_branch(&self, topic: &str) {
        if let Err(error) = self.try_to_compare(topic) {
            tracing::debug!(plan = topic, "{error}");
        }
    }

    fn try_to_compare(&self, topic: &str) -> Result<()> {
        let place = |progress: &Progress| (progress.start.repository.clone(), progress.start.branch.clone());
        let Some((repository, branch)) = self.journals.lock().get(topic).map(place) else { return Ok(()) };
        let (checkout, reference) = (donegate_watchers::discover(&repository)?, format!("refs/heads/{branch}"));
        let stamp = stamp(&checkout, &reference);
        if self.branches.lock().get(topic) == Some(&stamp) {
            return Ok(());
        }
        let Some((landings, entries)) = self.journals.lock().get(topic).map(|it| (it.landings.clone(), it.entries))
        else {
            return Ok(());
        };
        let git = Git::unattended(&repository, &environment::current(), Instant::now() + PATIENCE);
        // A branch that was merged is deleted, as a rule.
        let resolve = |name: &str| git.args(["rev-parse", "--verify", "--quiet", name]).text();
        let keys = landings::confirm(&git, &resolve(&reference).or_else(|_| resolve("HEAD"))?, &landings)?;
        let mut plans = self.journals.lock();
        let Some(progress) = plans.get_mut(topic).filter(|progress| progress.entries == entries) else { return Ok(()) };
        let believed: BTreeSet<_> = progress.landed().map(|(key, _)| key.clone()).collect();
        // A runner says itself what it has landed.
        let keys = if progress.is_running() { &keys & &believed } else { keys };
        if keys != believed {
            self.record(topic, progress, Event::OnBranch { keys })?;
        }
        self.branches.lock().insert(topic.to_owned(), stamp);
        Ok(())
    }
}

fn stamp(checkout: &Checkout, reference: &str) -> Stamp {
    let shared = [reference, "packed-refs", "reftable/tables.list"].map(|file| checkout.common_dir.join(file));
    let files = shared.into_iter().chain(["HEAD", "logs/HEAD"].map(|file| checkout.git_dir.join(file)));
    files.map(|file| file.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))).collect()
}

/// A plan that was begun keeps its branch. No other plan of its repository gets that.
pub(super) fn refuse_to_share(plans: &BTreeMap<String, Progress>, topic: &str, start: &Start) -> Result<()> {
    let repository =
        |start: &Start| donegate_watchers::discover(&start.repository).ok().map(|checkout| checkout.common_dir);
    let has_it = |other: &&Start| other.branch == start.branch && repository(other) == repository(start);
    let keeps_it = plans.get(topic).is_some_and(|own| own.start.branch == start.branch);
    match plans.values().map(|progress| &progress.start).find(has_it).filter(|_| !keeps_it) {
        Some(other) => {
            Err(Error::bad_input(format!("{} is the branch of the plan {}", start.branch, other.plan.display()))
                .hint("choose another name with --branch"))
        }
        None => Ok(()),
    }
}
