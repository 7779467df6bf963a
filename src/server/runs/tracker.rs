//! Takes one run through each look at its repository.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use donegate_rules::attribution::Standing;
use donegate_rules::attribution::{Scanner, TreeChanges};
use donegate_rules::classes::is_manifest;
use donegate_rules::error::{Error, Result};
use donegate_watchers::{History, Id, IgnoreRules, Observation, Watcher, names};

use super::items::Assessor;
use super::records::{COMMITS, Record, START, SeenCommit};
use super::scope::Scope;
use super::work::Ground;
use super::world::{EPOCH, Histories, Neighbours, World};
use super::{Runs, commits};
use crate::server::store::Batch;
use crate::system::environment::Environment;

pub(super) struct Tracker {
    pub record: Record,
    pub scope: Scope,
    pub assessor: Assessor,
    pub environment: Option<Arc<Environment>>,
    /// The run has ended without a full scan. One is still due, of what was made before this time.
    pub audit_until: Option<SystemTime>,
    scanner: Scanner,
    histories: Histories,
    forced: BTreeSet<String>,
    /// The rules outside the work tree send no event when they change, so they are compared.
    global_ignore: Option<donegate_watchers::IgnoreSources>,
}

impl Tracker {
    pub fn new(runs: &Runs, record: Record, scope: Scope, mark: &donegate_watchers::Mark) -> Result<Self> {
        let assessor = Assessor::new(&runs.store, &record, mark)?;
        let by_repository = HashMap::from([(scope.territory.home.common_dir.clone(), History::after(mark))]);
        let histories = Histories { by_repository, since: mark.time };
        let names = record.ledger.entries().flat_map(|(path, artifact, _)| artifact.names(path));
        let (forced, scanner) =
            (names.filter(|name| scope.ignore.covers_file(name)).map(String::from).collect(), Scanner::default());
        let (environment, audit_until, global_ignore) = Default::default();
        Ok(Self { record, scope, assessor, environment, audit_until, scanner, histories, forced, global_ignore })
    }

    pub fn load(runs: &Runs, id: &str) -> Result<Self> {
        let start = START.get(&runs.store, id, "")?.ok_or_else(|| Error::failed("its start is not stored"))?;
        let record = Record::load(&runs.store, id)?;
        let (territory, classes) = (Arc::new(record.run.territory.clone()), runs.classes.get(&record.run.classes)?);
        let scope = Scope::new(territory, classes, IgnoreRules::new(start.ignore));
        let scope = Scope { stocked: start.stocked, outside_links: start.outside_links, ..scope };
        let mut tracker = Self::new(runs, record, scope, &start.mark)?;
        let run = &tracker.record.run;
        tracker.audit_until =
            run.ending.as_ref().filter(|_| !run.outlived).and_then(|ending| ending.at.try_into().ok());
        let mut commits = COMMITS.all(&runs.store, id)?;
        commits.sort_by_key(|(_, seen)| seen.order);
        for (commit, seen) in commits {
            let Some(commit) = Id::parse(commit.as_bytes()) else { continue };
            tracker.assessor.work.see_commit(&seen.common_dir, commit, !seen.by_others && !seen.contested);
            let history = tracker.histories.of(&seen.common_dir);
            if seen.by_others { history.credit_others(vec![commit]) } else { history.credit_own(commit) }
        }
        Ok(tracker)
    }

    pub fn is_watching(&self) -> bool {
        self.record.run.is_at_work() || self.audit_until.is_some()
    }

    /// When the next young file will have lasted.
    pub fn next_due(&self) -> Option<Instant> {
        self.scanner.next_due().map(|due| *EPOCH + due)
    }

    /// Of the work trees' changes it enters those that are `followed`. With `asked`, even the youngest files are judged.
    pub fn absorb(
        &mut self,
        seen: &Observation,
        followed: &[&TreeChanges],
        watcher: &Watcher,
        neighbours: Neighbours,
        asked: bool,
        batch: &mut Batch,
    ) {
        let Self {
            record: Record { run, ledger, .. },
            scope,
            assessor,
            scanner,
            histories,
            forced,
            audit_until,
            global_ignore,
            environment,
            ..
        } = self;
        assessor.work.secrets.see_environment(environment.as_ref());
        let (cutoff, ignore_now) = (*audit_until, HashMap::new());
        let world = &mut World { watcher, scope, neighbours, histories, forced, cutoff, ignore_now };
        let roots = || watcher.roots().filter(|root| scope.territory.covers(root));
        scanner.begin(ledger, world);
        if seen.roots_changed {
            scanner.see_roots(ledger, &roots().map(|root| &root.id).collect());
        }
        for changes in
            followed.iter().filter(|it| watcher.root(&it.root).is_some_and(|(root, _)| scope.territory.covers(root)))
        {
            if seen.hands_over {
                scanner.take_over_tree(ledger, changes, world);
            } else {
                scanner.see_files(ledger, changes, world);
                new_packages(changes, watcher).inspect(|changes| scanner.see_files(ledger, changes, world));
            }
        }
        commits::see_forced(scanner, ledger, world);
        let moved = || {
            let ours = seen.moves.iter().filter(|(common_dir, _)| roots().any(|root| root.common_dir == **common_dir));
            ours.filter_map(|(common_dir, moves)| Some((watcher.repository(common_dir)?, moves)))
        };
        for (repository, moves) in moved() {
            for (commit, standing) in commits::enter(scanner, ledger, repository, moves, world) {
                let order = assessor.work.see_commit(repository.common_dir(), commit, standing == Standing::Own);
                let (by_others, contested) = (standing == Standing::Neighbours, standing == Standing::Contested);
                let seen = SeenCommit { common_dir: repository.common_dir().to_owned(), by_others, contested, order };
                COMMITS.put(batch, &run.id, &commit.to_string(), &seen);
            }
        }
        scanner.finish(ledger, asked || seen.hands_over, world);
        for (repository, moves) in moved() {
            commits::note_pushes(ledger, repository, moves, world.histories.of(repository.common_dir()));
        }
        let mut rules_changed = followed.iter().any(|changes| changes.ignore_rules_changed);
        if asked && ledger.entries().any(|(_, artifact, _)| artifact.is_loose_script()) {
            let home = watcher.repository(&scope.territory.home.common_dir);
            let now = home.map(|repository| repository.global_ignore_rules().sources().clone());
            rules_changed |= std::mem::replace(global_ignore, now) != *global_ignore;
        }
        if rules_changed {
            scanner.apply_ignore_rules(ledger, None, world);
        }
        if run.is_at_work() {
            assessor.absorb(seen, followed, Ground { watcher, scope }, neighbours.territories, asked, &mut self.record);
            assessor.store(batch, &self.record.run.id);
        }
    }

    /// Records the files in the run's roots as not its work, but for those that are `handed_on` to it.
    pub fn take_stock(&mut self, trees: Vec<TreeChanges>, handed_on: &[String], watcher: &Watcher) {
        let Self { record: Record { ledger, .. }, scope, scanner, histories, forced, .. } = self;
        let (neighbours, ignore_now) = Default::default();
        let world = &World { watcher, scope, neighbours, histories, forced, cutoff: None, ignore_now };
        scanner.begin(ledger, world);
        for TreeChanges { root, mut present, .. } in trees {
            let Some((checkout, repository)) = watcher.root(&root) else { continue };
            let is_wanted = |path: &str| scope.may_have_class(path) && !scope.ignore.covers_file(path);
            present.retain(|path| is_wanted(path) && !handed_on.contains(path));
            // A confined run begins on a fresh checkout.
            let is_stocked = |path: &str| is_wanted(path) && !handed_on.iter().any(|it| it == path);
            let drafts =
                if scope.territory.confined { Vec::new() } else { repository.drafts(checkout, &present, is_stocked) };
            scanner.take_stock(ledger, &root, Vec::from_iter(present), drafts, world);
        }
        handed_on.iter().for_each(|path| scanner.take_over(ledger, &scope.territory.home.id, path, world));
    }

    /// Reads what the first new file would otherwise have to wait for.
    pub fn warm_up(&mut self, watcher: &Watcher) {
        if let Some(repository) = watcher.repository(&self.scope.territory.home.common_dir) {
            self.histories.of(repository.common_dir()).others_versions(
                repository,
                "docs/specs/-",
                repository.empty_blob(),
            );
        }
    }
}

/// A manifest gives a class to the files that were written beside it first.
fn new_packages(changes: &TreeChanges, watcher: &Watcher) -> Option<TreeChanges> {
    let manifests = changes
        .touched
        .iter()
        .map(|path| names::split(path))
        .filter(|(folder, name)| !folder.is_empty() && is_manifest(name));
    let present: BTreeSet<_> =
        manifests.flat_map(|(folder, _)| watcher.files_under(&changes.root, folder)).cloned().collect();
    (!present.is_empty()).then(|| TreeChanges { present, ..TreeChanges::none(changes.root.clone()) })
}
