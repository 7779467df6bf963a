//! The full scan that ledgers are compared with, and the count of the times that it knew better.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use donegate_watchers::{Checkout, Rescan, RootId};

use super::Runs;
use super::watch::{Asker, Watch};
use crate::system::memory;

impl Runs {
    pub fn reconcile_all(&self) {
        for project in self.registry.projects() {
            project.watch.lock().reconcile(self, Asker::Nobody);
            project.wake();
        }
    }

    /// How many full scans have found what the events had missed.
    pub fn reconcile_finds(&self) -> u64 {
        self.reconcile_finds.load(Ordering::Relaxed)
    }
}

impl Watch {
    /// Scans one run's roots, less its neighbours', or else every root.
    pub fn reconcile(&mut self, runs: &Runs, asker: Asker) {
        let began = donegate_watchers::file_clock();
        let run = if let Asker::Run(id) = asker { self.trackers.get(id) } else { None };
        let (territory, homes) = (run.map(|tracker| tracker.scope.territory.clone()), self.homes());
        if let (Ok(watcher), Some(territory)) = (&mut self.watcher, &territory) {
            watcher.verify(&territory.home.id);
        }
        self.refresh(runs, asker, None);
        let before = self.known_places();
        let Some(watcher) = self.watcher.as_mut().ok().filter(|watcher| watcher.scan_reason().is_none()) else {
            return;
        };
        watcher.rescan(Rescan::KeepingWatches, |root: &Checkout| {
            territory.as_ref().is_none_or(|it| it.may_claim(root, &homes))
        });
        self.refresh(runs, asker, None);
        memory::give_back_what_is_free();

        let after = self.known_places();
        let Ok(watcher) = &mut self.watcher else { return };
        let mut found = after.difference(&before).filter_map(|(root, path)| {
            watcher.root(root).and_then(|(checkout, repository)| repository.read_file(checkout, path))
        });
        // What was written during the scan was not missed.
        if found.any(|file| file.changed < began) {
            tracing::warn!("a full scan of {} found files that no event had told of", self.common_dir.display());
            runs.reconcile_finds.fetch_add(1, Ordering::Relaxed);
            watcher.rescan(Rescan::RenewingWatches, |_| true);
        }
    }

    fn known_places(&self) -> BTreeSet<(RootId, String)> {
        self.trackers.values().flat_map(|tracker| tracker.record.ledger.places()).collect()
    }
}
