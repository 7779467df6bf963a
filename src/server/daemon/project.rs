//! The thread that keeps one repository's ledgers current between claims, and lets go of ended runs.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use donegate_rules::error::{Context, Result};
use parking_lot::Mutex;

use super::signal::Flag;
use super::watch::{Asker, Watch};
use super::{Daemon, records};

/// Lets a burst of events, such as one git command's, be looked at together.
const DEBOUNCE: Duration = Duration::from_millis(15);

pub(super) struct Project {
    pub watch: Mutex<Watch>,
    flag: Arc<Flag>,
    is_hinted: AtomicBool,
}

impl Project {
    pub fn start(daemon: &Arc<Daemon>, common_dir: &Path) -> Result<Arc<Self>> {
        let flag = Arc::new(Flag::default());
        let watch = Mutex::new(Watch::new(common_dir.to_owned(), flag.clone()));
        let project = Arc::new(Self { watch, flag, is_hinted: AtomicBool::new(false) });
        let (daemon, this) = (daemon.clone(), project.clone());
        let thread = std::thread::Builder::new().name("project".into()).spawn(move || this.keep_current(&daemon));
        thread.context("cannot start a thread")?;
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

    fn keep_current(&self, daemon: &Daemon) {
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
            if let Err(error) = tend(&mut watch, daemon) {
                tracing::error!("{error}");
            }
            if watch.trackers.is_empty() {
                watch.closed = true;
                daemon.registry.lock().close(&watch.common_dir);
                return;
            }
            next_look = watch.next_look();
        }
    }
}

fn tend(watch: &mut Watch, daemon: &Daemon) -> Result<()> {
    let ended = watch.trackers.iter().filter(|(_, tracker)| !tracker.record.run.is_at_work());
    for id in ended.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
        if watch.trackers[&id].audit_until.is_some() {
            watch.reconcile(daemon, Asker::Run(&id));
            watch.open(daemon, &id, |open| open.report_late_finds()).transpose()?;
        }
        watch.save(daemon)?;
        records::stop_watching(&daemon.store, &mut watch.batch, &id)?;
        watch.trackers.remove(&id);
        watch.pin(None);
        daemon.registry.lock().remove(&id);
    }
    if !watch.trackers.is_empty() {
        watch.refresh(daemon, Asker::Nobody, None);
    }
    if let Ok(watcher) = &watch.watcher {
        let unconfined = watch.trackers.values_mut().filter(|tracker| !tracker.scope.territory.confined);
        unconfined.for_each(|tracker| tracker.warm_up(watcher));
    }
    watch.save(daemon)
}
