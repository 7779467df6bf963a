//! The thread that keeps one repository's ledgers current between claims, and lets go of ended runs.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use donegate_rules::error::Result;
use parking_lot::Mutex;

use super::watch::{Asker, Watch};
use super::{Runs, records};
use crate::server::background;
use crate::system::signal::Flag;

/// Lets a burst of events, such as one git command's, be looked at together.
const DEBOUNCE: Duration = Duration::from_millis(15);

pub(super) struct Project {
    pub watch: Mutex<Watch>,
    flag: Arc<Flag>,
    is_hinted: AtomicBool,
}

impl Project {
    pub fn start(runs: &Arc<Runs>, common_dir: &Path) -> Result<Arc<Self>> {
        let flag = Arc::new(Flag::default());
        let watch = Mutex::new(Watch::new(common_dir.to_owned(), flag.clone()));
        let project = Arc::new(Self { watch, flag, is_hinted: AtomicBool::new(false) });
        let (runs, this) = (runs.clone(), project.clone());
        background::spawn("project", move || this.keep_current(&runs))?;
        Ok(project)
    }

    pub fn wake(&self) {
        self.flag.raise();
    }

    /// The next look reads the references, whether or not an event has told of them.
    pub fn references_moved(&self) {
        self.is_hinted.store(true, Ordering::Release);
        self.wake();
    }

    fn keep_current(&self, runs: &Runs) {
        let mut next_look = None;
        loop {
            if self.flag.wait(next_look) {
                std::thread::sleep(DEBOUNCE);
            }
            self.flag.lower();
            let mut watch = self.watch.lock();
            if let (true, Ok(watcher)) = (self.is_hinted.swap(false, Ordering::Acquire), &mut watch.watcher) {
                watcher.rescan(donegate_watchers::Rescan::KeepingWatches, |_| false);
            }
            if let Err(error) = tend(&mut watch, runs) {
                tracing::error!("{error}");
            }
            if watch.trackers.is_empty() {
                watch.closed = true;
                runs.registry.close(&watch.common_dir);
                return;
            }
            next_look = watch.next_look();
        }
    }
}

fn tend(watch: &mut Watch, runs: &Runs) -> Result<()> {
    let ended = watch.trackers.iter().filter(|(_, tracker)| !tracker.record.run.is_at_work());
    for id in ended.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
        if watch.trackers[&id].audit_until.is_some() {
            watch.reconcile(runs, Asker::Run(&id));
            watch.open(runs, &id, |open| open.report_late_finds()).transpose()?;
        }
        watch.save(runs)?;
        records::stop_watching(&runs.store, &mut watch.batch, &id)?;
        watch.trackers.remove(&id);
        watch.pin(None);
        runs.registry.remove(&id);
    }
    if !watch.trackers.is_empty() {
        watch.refresh(runs, Asker::Nobody, None);
    }
    if let Ok(watcher) = &watch.watcher {
        let unconfined = watch.trackers.values_mut().filter(|tracker| !tracker.scope.territory.confined);
        unconfined.for_each(|tracker| tracker.warm_up(watcher));
    }
    watch.save(runs)
}
