//! Enters the watcher's observations into one run's ledger.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::artifact::Keeper;
use donegate_rules::verdict::ledger::Committed;
use donegate_rules::verdict::{Ledger, Standing, Territory};
use donegate_watchers::{
    History, Id, IgnoreRules, Listing, MadeCommit, Observation, RefMove, Repository, Step, TreeChanges, Watcher,
};

use super::Runs;
use super::facts::{Histories, World};
use super::items::Assessor;
use super::records::{COMMITS, Record, START, SeenCommit};
use super::scope::Scope;
use super::work::Ground;
use crate::server::store::Batch;
use crate::system::environment::Environment;

/// How many fetched tips of one observation are searched for the run's artifacts. Pushed tips all are.
const FETCHED_TIPS_SEARCHED: usize = 64;

/// Past this many uncommitted files at registration, a move is known only by its event or its inode.
const MAX_DRAFTS_READ: usize = 1_000;

pub(super) struct Tracker {
    pub record: Record,
    pub scope: Scope,
    pub assessor: Assessor,
    pub environment: Option<Arc<Environment>>,
    /// The run has ended without a full scan. One is still due, of what was made before this time.
    pub audit_until: Option<SystemTime>,
    histories: Histories,
    /// The rules outside the work tree send no event when they change, so they are compared.
    global_ignore: Option<donegate_watchers::IgnoreSources>,
}

impl Tracker {
    pub fn new(runs: &Runs, record: Record, scope: Scope, mark: &donegate_watchers::Mark) -> Result<Self> {
        let assessor = Assessor::new(&runs.store, &record, mark)?;
        let by_repository = HashMap::from([(scope.territory.home.common_dir.clone(), History::after(mark))]);
        let histories = Histories { by_repository, since: mark.time, scratch_read: HashSet::new() };
        Ok(Self { record, scope, assessor, environment: None, audit_until: None, histories, global_ignore: None })
    }

    pub fn load(runs: &Runs, id: &str) -> Result<Self> {
        let start = START.get(&runs.store, id, "")?.ok_or_else(|| Error::failed("its start is not stored"))?;
        let record = Record::load(&runs.store, id, start.baseline)?;
        let scope = Scope {
            territory: Arc::new(record.run.territory.clone()),
            classes: runs.classes.get(&record.run.classes)?,
            ignore: IgnoreRules::new(start.ignore),
            ignore_files_in: None,
        };
        let mut tracker = Self::new(runs, record, scope, &start.mark)?;
        let run = &tracker.record.run;
        tracker.audit_until =
            run.ending.as_ref().filter(|_| !run.outlived).and_then(|ending| ending.at.try_into().ok());
        let mut commits = COMMITS.all(&runs.store, id)?;
        commits.sort_by_key(|(_, seen)| seen.order);
        for (commit, seen) in commits {
            let Some(commit) = Id::parse(commit.as_bytes()) else { continue };
            tracker.assessor.work.see_commit(&seen.common_dir, commit, !seen.by_others);
            let history = tracker.histories.of(&seen.common_dir);
            if seen.by_others { history.credit_others(vec![commit]) } else { history.credit_own(commit) }
        }
        Ok(tracker)
    }

    pub fn is_watching(&self) -> bool {
        self.record.run.is_at_work() || self.audit_until.is_some()
    }

    /// Of the work trees' changes it enters those that are `followed`. With `asked`, even the youngest files are decided.
    pub fn absorb(
        &mut self,
        seen: &Observation,
        followed: &[&TreeChanges],
        watcher: &Watcher,
        neighbours: &[&Territory],
        asked: bool,
        batch: &mut Batch,
    ) {
        let Self { record: Record { run, ledger, .. }, scope, assessor, histories, audit_until, global_ignore, .. } =
            self;
        let mut world =
            World { watcher, scope, neighbours, histories, cutoff: *audit_until, ignore_now: HashMap::new() };
        let roots = || watcher.roots().filter(|root| scope.territory.covers(root));
        if seen.roots_changed {
            ledger.see_roots(&roots().map(|root| &root.id).collect(), &world);
        }
        for changes in followed {
            if watcher.root(&changes.root).is_some_and(|(root, _)| scope.territory.covers(root)) {
                ledger.see_files(changes, &mut world);
            }
        }
        let moved = || {
            let ours = seen.moves.iter().filter(|(common_dir, _)| roots().any(|root| root.common_dir == **common_dir));
            ours.filter_map(|(common_dir, moves)| Some((watcher.repository(common_dir)?, moves)))
        };
        for (repository, moves) in moved() {
            for (commit, by_others) in enter_commits(ledger, repository, moves, &mut world) {
                let order = assessor.work.see_commit(repository.common_dir(), commit, !by_others);
                let seen = SeenCommit { common_dir: repository.common_dir().to_owned(), by_others, order };
                COMMITS.put(batch, &run.id, &commit.to_string(), &seen);
            }
        }
        ledger.settle(asked, &mut world);
        for (repository, moves) in moved() {
            note_pushes(ledger, repository, moves, world.histories.of(repository.common_dir()));
        }
        if asked && ledger.entries().any(|(_, artifact, _)| artifact.is_loose_script()) {
            let home = watcher.repository(&scope.territory.home.common_dir);
            let now = home.map(|repository| repository.global_ignore_rules().sources().clone());
            if std::mem::replace(global_ignore, now) != *global_ignore {
                ledger.apply_ignore_rules(&mut world);
            }
        }
        if run.is_at_work() {
            assessor.absorb(seen, followed, Ground { watcher, scope }, neighbours, &mut self.record);
            assessor.store(batch, &self.record.run.id);
        }
    }

    /// Reads the files that were there at registration and that no commit has, to know them if they move.
    pub fn read_drafts(&mut self, watcher: &Watcher) {
        let ledger = &mut self.record.ledger;
        let drafts = ledger.baseline().files.iter().filter_map(|(root, paths)| {
            let (checkout, repository) = watcher.root(root)?;
            let untracked =
                Listing::Commits(Vec::from_iter(repository.head(root))).lacks(repository, paths).into_iter();
            Some(untracked.filter_map(|path| Some((path.clone(), repository.read_file(checkout, path)?.print))))
        });
        for (path, print) in drafts.flatten().take(MAX_DRAFTS_READ).collect::<Vec<_>>() {
            ledger.remember_draft(&path, print);
        }
    }

    /// Reads what the first new file would otherwise have to wait for.
    pub fn warm_up(&mut self, watcher: &Watcher) {
        if let Some(repository) = watcher.repository(&self.scope.territory.home.common_dir) {
            self.histories.of(repository.common_dir()).others_versions(repository, "docs/specs/-");
        }
    }
}

/// Returns each new commit, and whether it is somebody else's.
fn enter_commits(
    ledger: &mut Ledger,
    repository: &Repository,
    moves: &[RefMove],
    world: &mut World,
) -> Vec<(Id, bool)> {
    let (common_dir, mut entered) = (repository.common_dir(), Vec::new());
    for step in world.histories.of(common_dir).advance(repository, moves) {
        let others = match step {
            Step::Arrived(tips) => tips,
            Step::Made(commit) => match world.standing_of_commit(&commit, repository) {
                standing if standing != Standing::Neighbours && world.cutoff.is_none_or(|it| commit.time < it) => {
                    enter_own_commit(ledger, repository, &commit, standing, world);
                    world.histories.of(common_dir).credit_own(commit.id);
                    entered.push((commit.id, false));
                    continue;
                }
                _ => vec![commit.id],
            },
        };
        entered.extend(others.iter().map(|commit| (*commit, true)));
        world.histories.of(common_dir).credit_others(others);
        world.histories.scratch_read.remove(common_dir);
    }
    entered
}

fn enter_own_commit(
    ledger: &mut Ledger,
    repository: &Repository,
    commit: &MadeCommit,
    standing: Standing,
    world: &mut World,
) {
    let files =
        repository.changes(commit, |path| world.scope.class_of(path).is_some()).into_iter().filter_map(|change| {
            Some(Committed {
                class: world.scope.class_of(&change.path)?,
                content: repository.content(change.print.blob),
                keeper: if commit.is_stash { Keeper::Stash } else { Keeper::Commit },
                change,
            })
        });
    ledger.see_commit(repository.common_dir(), commit, standing, files.collect(), world);
}

fn note_pushes(ledger: &mut Ledger, repository: &Repository, moves: &[RefMove], history: &History) {
    let tips = moves.iter().rev().filter_map(RefMove::on_remote).filter(|(tip, _)| !history.was_marked(*tip));
    let (pushed, fetched): (Vec<_>, Vec<_>) = tips.partition(|(_, by_push)| *by_push);
    for (tip, by_push) in pushed.into_iter().chain(fetched.into_iter().take(FETCHED_TIPS_SEARCHED)) {
        let found = ledger.entries().filter(|(path, artifact, _)| {
            let is_alike = |blob| repository.fingerprint(blob).resembles(&artifact.print);
            let is_ours =
                |blob| artifact.has_had(blob) || (!artifact.committed.is_empty() && (by_push || is_alike(blob)));
            let mut names = artifact.former_paths.iter().map(String::as_str).chain([*path]);
            !artifact.pushed && names.any(|name| repository.blob_at(tip, name).is_some_and(is_ours))
        });
        for path in found.map(|(path, ..)| path.to_owned()).collect::<Vec<_>>() {
            ledger.mark_pushed(&path);
        }
    }
}
