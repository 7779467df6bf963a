//! Answers the ledger's questions from the watcher and from git.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use donegate_rules::verdict::classes::{SCRATCH_AT_ROOT, TOOL_MARKERS};
use donegate_rules::verdict::ledger::{Facts, Scene};
use donegate_rules::verdict::{Class, Standing, Territory};
use donegate_watchers::{
    Checkout, File, Fingerprint, History, Id, IgnoreRules, Listing, MadeCommit, Repository, RootId, Stamp, Watcher,
    changed_at, names,
};

use super::scope::Scope;

/// How many of the files that are missing from one place are read, to know them under another name.
const MAX_MISSING_READ: usize = 2_000;

pub(super) struct Histories {
    pub by_repository: HashMap<PathBuf, History>,
    pub since: SystemTime,
    /// The repositories whose scratch folders have been read since commits last arrived.
    pub scratch_read: HashSet<PathBuf>,
}

impl Histories {
    pub fn of(&mut self, common_dir: &Path) -> &mut History {
        self.by_repository.entry(common_dir.to_owned()).or_insert_with(|| History::unmarked(self.since))
    }
}

/// The world as one run sees it, during one observation.
pub(super) struct World<'a> {
    pub watcher: &'a Watcher,
    pub scope: &'a Scope,
    pub neighbours: &'a [&'a Territory],
    pub histories: &'a mut Histories,
    /// The run is over, and nothing later is its work.
    pub cutoff: Option<SystemTime>,
    /// Today's rules in each root, and the folders whose rules have been read.
    pub ignore_now: HashMap<RootId, (IgnoreRules, HashSet<String>)>,
}

impl World<'_> {
    pub fn standing_of_commit(&self, commit: &MadeCommit, repository: &Repository) -> Standing {
        let common_dir = repository.common_dir();
        // A worktree that is removed takes its log with it, and with that the proof of what was made there.
        let has_vanished = |it: &&Territory| it.home.common_dir == common_dir && !repository.has_head(&it.home.id);
        let place = commit.place.as_ref().filter(|_| commit.is_logged || !self.neighbours.iter().any(has_vanished));
        match place.and_then(|place| self.watcher.checkouts().find(|checkout| checkout.id == *place)) {
            Some(checkout) => self.scope.territory.standing(checkout, self.neighbours),
            None => self.scope.territory.standing_unplaced(place, common_dir, self.neighbours),
        }
    }

    fn missing_from(&mut self, stage: &Stage, place: &str) -> Vec<(String, Fingerprint)> {
        let repository = stage.repository;
        let mut missing = self.histories.of(repository.common_dir()).others_missing(repository, place, &stage.listing);
        if missing.len() > MAX_MISSING_READ {
            missing.sort_by_cached_key(|(path, _)| {
                (self.scope.class_of(path).is_none(), stage.earlier_blob(path).is_none())
            });
            missing.truncate(MAX_MISSING_READ);
        }
        let latest = |(path, blobs): (String, Vec<Id>)| {
            let blob = stage.earlier_blob(&path).or(blobs.first().copied())?;
            Some((path, repository.fingerprint(blob)))
        };
        missing.into_iter().filter_map(latest).collect()
    }
}

impl Facts for World<'_> {
    fn now(&self) -> (Instant, SystemTime) {
        (Instant::now(), SystemTime::now())
    }

    fn class_of(&self, path: &str) -> Option<Class> {
        self.scope.class_of(path)
    }

    fn standing(&self, root: &RootId) -> Standing {
        let standing = |(checkout, _)| self.scope.territory.standing(checkout, self.neighbours);
        self.watcher.root(root).map_or(Standing::Neighbours, standing)
    }

    fn work_tree(&self, root: &RootId) -> PathBuf {
        self.watcher.root(root).map(|(checkout, _)| checkout.work_tree.clone()).unwrap_or_default()
    }

    fn read(&self, root: &RootId, path: &str) -> Option<File> {
        let (checkout, repository) = self.watcher.root(root)?;
        repository.read_file(checkout, path).filter(|file| self.cutoff.is_none_or(|cutoff| file.changed < cutoff))
    }

    fn stamp(&self, root: &RootId, path: &str) -> Option<Stamp> {
        let (checkout, _) = self.watcher.root(root)?;
        Some(Stamp::of(&names::on_disk(&checkout.work_tree, path).symlink_metadata().ok()?))
    }

    fn folder_changed_since(&self, root: &RootId, path: &str, time: SystemTime) -> bool {
        let work_tree = self.work_tree(root);
        let mut folders = names::folders_above(path).filter_map(|it| names::on_disk(&work_tree, it).metadata().ok());
        folders.any(|folder| changed_at(&folder) >= time)
    }

    fn has(&self, scene: Scene, path: &str) -> bool {
        stage(self.watcher, scene).is_some_and(|stage| stage.listing.has(stage.repository, path))
    }

    fn earlier_blob(&self, scene: Scene, path: &str) -> Option<Id> {
        stage(self.watcher, scene)?.earlier_blob(path)
    }

    fn others_wrote(&mut self, scene: Scene, path: &str, print: &Fingerprint) -> bool {
        let Some(Stage { repository, .. }) = stage(self.watcher, scene) else { return false };
        self.histories.of(repository.common_dir()).others_wrote(repository, path, print)
    }

    fn was_others(&mut self, scene: Scene, path: &str, print: &Fingerprint) -> bool {
        let Some(Stage { repository, .. }) = stage(self.watcher, scene) else { return false };
        self.histories.of(repository.common_dir()).others_began(repository, path)
            && (self.had(scene, path) || self.others_wrote(scene, path, print))
    }

    fn others_missing(&mut self, scene: Scene, place: &str) -> Vec<(String, Fingerprint)> {
        stage(self.watcher, scene).map(|stage| self.missing_from(&stage, place)).unwrap_or_default()
    }

    fn others_in_scratch(&mut self, scene: Scene) -> Vec<(String, Fingerprint)> {
        let is_unread = |stage: &Stage| self.histories.scratch_read.insert(stage.repository.common_dir().to_owned());
        let Some(stage) = stage(self.watcher, scene).filter(is_unread) else { return Vec::new() };
        let nothing = Stage { listing: Listing::Commits(Vec::new()), ..stage };
        SCRATCH_AT_ROOT.iter().flat_map(|folder| self.missing_from(&nothing, folder)).collect()
    }

    fn came_by_git(&mut self, root: &RootId, path: &str, print: &Fingerprint) -> Option<bool> {
        let Some((checkout, repository)) = self.watcher.root(root) else { return Some(false) };
        let history = self.histories.of(&checkout.common_dir);
        // The run's own commits have been entered, so what is left in HEAD is somebody else's.
        if repository.blob_in_head(root, path).is_some()
            || history.others_wrote(repository, path, print)
            || Repository::is_vendored(checkout, path)
        {
            return Some(true);
        }
        // A filter or an edit changes the file on disk, and not what git staged.
        let versions = history.others_versions(repository, path);
        if versions.is_empty() {
            Some(false)
        } else if repository.staged(checkout, path).iter().any(|blob| versions.contains(blob)) {
            Some(true)
        } else {
            (!is_at_work(checkout)).then_some(false)
        }
    }

    fn is_stashed(&self, path: &str) -> bool {
        let roots = self.watcher.roots().filter(|root| self.scope.territory.covers(root));
        let repositories: HashSet<_> = roots.map(|root| &root.common_dir).collect();
        repositories.into_iter().filter_map(|it| self.watcher.repository(it)).any(|it| it.is_stashed(path))
    }

    fn is_ignored_now(&mut self, root: &RootId, path: &str) -> bool {
        let Some((checkout, repository)) = self.watcher.root(root) else { return false };
        let fresh = || (repository.global_ignore_rules(), HashSet::new());
        let (rules, loaded) = self.ignore_now.entry(root.clone()).or_insert_with(fresh);
        for folder in names::folders_above(path).chain([""]).filter(|folder| loaded.insert((*folder).to_owned())) {
            rules.load(&checkout.work_tree, folder);
        }
        // Tools mark the folders that they fill, whatever their names.
        let is_a_tools = |folder: &str| {
            let on_disk = names::on_disk(&checkout.work_tree, folder);
            folder.contains('/') && TOOL_MARKERS.iter().any(|marker| on_disk.join(marker).exists())
        };
        rules.covers_file(path) || names::folders_above(path).any(is_a_tools)
    }
}

/// Where the answers about a scene are found.
struct Stage<'a> {
    repository: &'a Repository,
    listing: Listing<'a>,
    made_from: Vec<Id>,
}

impl Stage<'_> {
    fn earlier_blob(&self, path: &str) -> Option<Id> {
        self.made_from.iter().find_map(|commit| self.repository.blob_at(*commit, path))
    }
}

fn stage<'a>(watcher: &'a Watcher, scene: Scene) -> Option<Stage<'a>> {
    Some(match scene {
        Scene::Disk(root) => {
            let (checkout, repository) = watcher.root(root)?;
            let made_from = Vec::from_iter(repository.head(root));
            Stage { repository, listing: Listing::WorkTree(&checkout.work_tree), made_from }
        }
        Scene::Commit(common_dir, commit) => {
            let amended = commit.previous.filter(|previous| !commit.parents.contains(previous));
            let made_from = commit.parents.iter().copied().chain(amended).collect();
            Stage {
                repository: watcher.repository(common_dir)?,
                listing: Listing::Commits(commit.tracked.into_iter().chain([commit.id]).collect()),
                made_from,
            }
        }
    })
}

fn is_at_work(checkout: &Checkout) -> bool {
    checkout.git_dir.join("index.lock").exists()
}
