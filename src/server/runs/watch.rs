//! One repository's watcher, and the runs that share it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::Territory;
use donegate_watchers::{Checkout, Observation, Rescan, RootId, Watcher};

use super::Runs;
use super::scope::{Interests, Scope};
use super::tracker::Tracker;
use super::world::Neighbours;
use crate::server::store::Batch;
use crate::system::signal::Flag;

/// Without events, scans keep to this share of the time, and this pace at most.
const SCAN_DUTY: u32 = 20;
const FASTEST_POLL: Duration = Duration::from_millis(400);
/// How often what cannot be read is tried again.
const BLIND_POLL: Duration = Duration::from_secs(2);

/// Whose youngest files are decided in a refresh.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asker<'a> {
    Nobody,
    Run(&'a str),
    Everybody,
}

pub(super) struct Watch {
    pub common_dir: PathBuf,
    /// Opened on the first use, and again on each later one while the repository cannot be.
    pub watcher: Result<Watcher>,
    pub trackers: BTreeMap<String, Tracker>,
    /// What has changed since it was last saved.
    pub batch: Batch,
    /// The project has been given up; a registration must make a new one.
    pub closed: bool,
    flag: Arc<Flag>,
    last_look: Range<Instant>,
}

impl Watch {
    pub fn new(common_dir: PathBuf, flag: Arc<Flag>) -> Self {
        let (trackers, batch, last_look) = (BTreeMap::new(), Batch::default(), Instant::now()..Instant::now());
        let watcher = Err(Error::failed("the repository has not been opened"));
        Self { common_dir, watcher, trackers, batch, closed: false, flag, last_look }
    }

    pub fn open_watcher(&mut self, runs: &Runs) -> Result<&mut Watcher> {
        if self.watcher.is_err() {
            let flag = self.flag.clone();
            self.watcher = Watcher::new(&self.common_dir, runs.home.state(), move || flag.raise());
            self.pin(None);
            if let Some(watcher) = self.watcher.as_mut().ok().filter(|_| runs.settings.at_start.scan_only) {
                watcher.scan_only("`scanOnly` is set".into());
            }
        }
        self.watcher.as_mut().map_err(|error| error.clone())
    }

    /// Tells the watcher that the set of runs has changed.
    pub fn pin(&mut self, joining: Option<&Checkout>) {
        let homes = self.trackers.values().map(|tracker| &tracker.scope.territory.home).chain(joining);
        if let Ok(watcher) = &mut self.watcher {
            watcher.pin(homes.cloned().collect());
        }
    }

    /// Brings a run's ledger up to date with every write that finished before `asked_at`. Claims that
    /// queued for the lock share the look that began meanwhile.
    pub fn catch_up(&mut self, runs: &Runs, id: &str, asked_at: Instant) {
        let home = &self.trackers[id].scope.territory.home.id;
        let is_in_place = self.watcher.as_mut().is_ok_and(|watcher| watcher.verify(home));
        if is_in_place && self.last_look.start > asked_at {
            self.enter(runs, &Observation::default(), &runs.territories(), Asker::Run(id));
        } else {
            self.refresh(runs, Asker::Run(id), None);
        }
        // A read also fails where a cache still leads to what git has pruned, and a fresh watcher has no such cache.
        if is_in_place && self.watcher.is_err() {
            self.refresh(runs, Asker::Run(id), None);
        }
    }

    /// Brings every ledger up to date with every write that has finished.
    pub fn refresh(&mut self, runs: &Runs, asker: Asker, joining: Option<&mut Scope>) -> Option<Observation> {
        let began = Instant::now();
        // A read that failed between two looks says nothing of the repository as it is now.
        if let Some(error) = self.watcher.as_ref().ok().and_then(Watcher::trouble) {
            self.start_over(runs, error);
        }
        if self.open_watcher(runs).is_err() {
            self.see_lost_homes();
            return None;
        }
        let scopes = self.trackers.values().filter(|it| it.is_watching()).map(|tracker| &tracker.scope).collect();
        let seen = self.watcher.as_mut().ok()?.observe(&mut Interests::new(scopes, joining));
        self.enter(runs, &seen, &runs.territories(), asker);
        self.last_look = began..Instant::now();
        if self.follow_links(&seen) {
            self.refresh(runs, asker, None);
        }
        Some(seen)
    }

    /// A new link gives a class to what is in the folder that it leads to. Returns whether a scan is due for one.
    fn follow_links(&mut self, seen: &Observation) -> bool {
        let mut linked = BTreeSet::new();
        for Tracker { scope, .. } in self.trackers.values_mut() {
            let home = seen.trees.iter().find(|changes| changes.root == scope.territory.home.id);
            linked.extend(home.filter(|changes| scope.follow_links(changes)).map(|changes| &changes.root));
        }
        let watcher = self.watcher.as_mut().ok().filter(|_| !linked.is_empty());
        watcher.map(|watcher| watcher.rescan(Rescan::KeepingWatches, |root| linked.contains(&root.id))).is_some()
    }

    /// The work trees in which live runs were registered.
    pub fn homes(&self) -> BTreeSet<RootId> {
        let live = self.trackers.values().filter(|tracker| tracker.record.run.is_live());
        live.map(|tracker| tracker.scope.territory.home.id.clone()).collect()
    }

    /// A run does not follow its neighbours' work trees, which would cost each write once for every run.
    /// So when one ends, the others take stock of what it leaves, while that is still a neighbour's.
    pub fn hand_over(&mut self, runs: &Runs, ended: &Arc<Territory>) {
        let trees = self.watcher.iter().filter_map(|watcher| watcher.listing(&ended.home.id)).collect();
        let territories: Vec<_> = runs.territories().iter().chain([ended]).cloned().collect();
        if !self.homes().is_empty() && !self.homes().contains(&ended.home.id) {
            self.enter(
                runs,
                &Observation { trees, hands_over: true, ..Observation::default() },
                &territories,
                Asker::Nobody,
            );
            let freed = Observation { roots_changed: true, ..Observation::default() };
            self.enter(runs, &freed, &runs.territories(), Asker::Nobody);
        }
    }

    fn enter(&mut self, runs: &Runs, seen: &Observation, territories: &[Arc<Territory>], asker: Asker) {
        let Ok(watcher) = &self.watcher else { return };
        let is_home = |root: &RootId| {
            self.trackers.values().any(|it| it.scope.territory.home.id == *root && it.record.run.is_live())
        };
        let trees: Vec<_> = seen.trees.iter().map(|changes| (changes, is_home(&changes.root))).collect();
        let (concerns_all, now) = (seen.roots_changed || !seen.moves.is_empty(), Instant::now());
        let concerned =
            self.trackers.iter().filter(|(_, tracker)| tracker.is_watching()).filter_map(|(id, tracker)| {
                let (home, ledger) = (&tracker.scope.territory.home.id, &tracker.record.ledger);
                let is_followed = |root: &RootId, is_home: bool| match seen.hands_over {
                    true => root != home,
                    false => !is_home || root == home || ledger.has_artifacts_in(root),
                };
                let followed: Vec<_> =
                    trees.iter().filter(|(it, is_home)| is_followed(&it.root, *is_home)).map(|it| it.0).collect();
                let asked = asker == Asker::Everybody || asker == Asker::Run(id);
                let is_due = tracker.assessor.is_first || tracker.next_due().is_some_and(|due| due <= now);
                (concerns_all || asked || is_due || !followed.is_empty()).then(|| (id.clone(), followed, asked))
            });
        for (id, followed, asked) in concerned.collect::<Vec<_>>() {
            let Some(mut tracker) = self.trackers.remove(&id) else { continue };
            let others = territories.iter().filter(|it| !Arc::ptr_eq(it, &tracker.scope.territory));
            let territories: Vec<_> = others.map(Arc::as_ref).collect();
            let live = self.trackers.values().filter(|it| it.record.run.is_live());
            let ledgers = live.map(|it| (&it.scope.territory.home, &it.record.ledger));
            let ledgers: Vec<_> = ledgers.filter(|(home, _)| home.id != tracker.scope.territory.home.id).collect();
            let (neighbours, mut rows) =
                (Neighbours { territories: &territories, ledgers: &ledgers }, Batch::default());
            tracker.absorb(seen, &followed, watcher, neighbours, asked, &mut rows);
            if watcher.trouble().is_none() {
                tracker.record.store(&mut rows);
                self.batch.extend(rows);
            }
            self.trackers.insert(id, tracker);
        }
        if let Some(error) = watcher.trouble() {
            self.start_over(runs, error);
        }
    }

    /// What was concluded from a failed read is dropped, and the next look recovers as it does from a crash.
    fn start_over(&mut self, runs: &Runs, error: Error) {
        tracing::warn!("{error}");
        self.watcher = Err(error);
        self.save(runs).inspect_err(|error| tracing::error!("{error}")).ok();
        for (id, tracker) in &mut self.trackers {
            match Tracker::load(runs, id) {
                Ok(mut stored) => {
                    (stored.scope.territory, stored.environment) =
                        (tracker.scope.territory.clone(), tracker.environment.take());
                    *tracker = stored;
                }
                Err(error) => tracing::error!(run = id, "{error}"),
            }
        }
        self.see_lost_homes();
    }

    /// That a work tree has gone is known without reading its repository.
    fn see_lost_homes(&mut self) {
        for Tracker { record, scope, .. } in self.trackers.values_mut() {
            if scope.territory.home.work_tree.try_exists().is_ok_and(|exists| !exists) {
                record.ledger.lose_files_in(&scope.territory.home.id);
                record.store(&mut self.batch);
            }
        }
    }

    /// Why the server cannot tell what this run has made, if it cannot.
    pub fn blind_spot(&self, tracker: &Tracker) -> Option<String> {
        let Scope { territory, classes, .. } = &tracker.scope;
        let watcher = match &self.watcher {
            Ok(watcher) => watcher,
            Err(error) => return Some(error.cause.clone()),
        };
        if let Some(error) = watcher.trouble() {
            return Some(error.cause);
        }
        let home = &territory.home;
        if watcher.root(&home.id).is_some_and(|(_, repository)| !repository.has_head(&home.id)) {
            return Some(format!("{} is missing, or its HEAD is damaged", home.git_dir.display()));
        }
        if let Some(cause) =
            tracker.assessor.work.failures.get(&home.id).filter(|_| watcher.unreadable().next().is_none())
        {
            return Some(cause.clone());
        }
        let (root, folder, cause) = watcher.unreadable().find(|(root, folder, _)| match *folder {
            "" => root.id == territory.home.id,
            _ => territory.covers(root) && classes.are_expected_in(folder),
        })?;
        Some(format!("cannot read {}: {cause}", donegate_watchers::names::on_disk(&root.work_tree, folder).display()))
    }

    /// When to look again if no event comes.
    pub fn next_look(&self) -> Option<Instant> {
        let poll = match &self.watcher {
            Ok(watcher) if watcher.scan_reason().is_some() => {
                Some(FASTEST_POLL.max((self.last_look.end - self.last_look.start) * SCAN_DUTY))
            }
            Ok(watcher) => (watcher.unreadable().next().is_some() || watcher.trouble().is_some()).then_some(BLIND_POLL),
            Err(_) => return Some(Instant::now() + BLIND_POLL),
        };
        let due = self.trackers.values().filter(|it| it.is_watching()).filter_map(|it| it.next_due());
        due.chain(poll.map(|pause| Instant::now() + pause)).min()
    }

    pub fn save(&mut self, runs: &Runs) -> Result<()> {
        runs.store.append(std::mem::take(&mut self.batch))
    }
}
