//! Answers the scanner's questions from the watcher and from git.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use donegate_rules::attribution::{self, File, Fingerprint, Keeper, Ledger, Scene, Stamp, Standing, Stat, Territory};
use donegate_rules::classes::{Class, TOOL_MARKERS, conflict_behind, is_manifest};
use donegate_rules::git::{Checkout, Id, RootId};
use donegate_rules::names;
use donegate_watchers::{
    History, IgnoreRules, Listing, MadeCommit, Repository, Watcher, changed_at, file_clock, stamp_of,
};

use super::scope::Scope;

/// What the scanner's steady clock counts from.
pub(super) static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) struct Histories {
    pub by_repository: HashMap<PathBuf, History>,
    /// When the run began, by the clock that stamps files.
    pub since: SystemTime,
}

impl Histories {
    pub fn of(&mut self, common_dir: &Path) -> &mut History {
        self.by_repository.entry(common_dir.to_owned()).or_insert_with(|| History::unmarked(self.since))
    }
}

/// The other live runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbours<'a> {
    pub territories: &'a [&'a Territory],
    /// Those in another work tree of this repository.
    pub ledgers: &'a [(&'a Checkout, &'a Ledger)],
}

/// The world as one run sees it, during one look.
pub(super) struct World<'a> {
    pub watcher: &'a Watcher,
    pub scope: &'a Scope,
    pub neighbours: Neighbours<'a>,
    pub histories: &'a mut Histories,
    /// The ignored paths that the run has committed all the same.
    pub forced: &'a mut BTreeSet<String>,
    /// The run is over, and nothing later is its work.
    pub cutoff: Option<SystemTime>,
    /// Today's rules in each root, and the folders whose rules have been read.
    pub ignore_now: HashMap<RootId, (IgnoreRules, HashSet<String>)>,
}

impl<'a> World<'a> {
    pub fn standing_of_commit(&self, commit: &MadeCommit, repository: &Repository) -> Standing {
        let (common_dir, neighbours) = (repository.common_dir(), self.neighbours.territories);
        if self.is_from_a_side_worktree(commit) {
            return Standing::Own;
        }
        // A worktree that is removed takes its log with it, and with that the proof of what was made there.
        let has_vanished = |it: &&Territory| it.home.common_dir == common_dir && !repository.has_head(&it.home.id);
        let place = commit.place.as_ref().filter(|_| commit.is_logged || !neighbours.iter().any(has_vanished));
        match place.and_then(|place| self.watcher.checkouts().find(|checkout| checkout.id == *place)) {
            Some(checkout) => self.scope.territory.standing(checkout, neighbours),
            None => self.scope.territory.standing_unplaced(place, common_dir, neighbours),
        }
    }

    /// A confined run has one root, and its agent may add a worktree all the same. What is committed there is the
    /// run's once it is merged. The other tasks of a plan have theirs beside the run's own.
    pub fn is_from_a_side_worktree(&self, commit: &MadeCommit) -> bool {
        let home = &self.scope.territory.home;
        let is_side = |it: &Checkout| {
            let is_new =
                it.git_dir.join("commondir").metadata().is_ok_and(|file| changed_at(&file) >= self.histories.since);
            is_new && it.work_tree.parent() != home.work_tree.parent()
        };
        let place = self.watcher.checkouts().find(|checkout| Some(&checkout.id) == commit.place.as_ref());
        self.scope.territory.confined && commit.keeper == Keeper::Commit && place.map_or(commit.is_logged, is_side)
    }

    pub fn has_merged(&self, commit: Id, repository: &Repository) -> bool {
        let head = repository.head(&self.scope.territory.home.id);
        head.is_some_and(|head| head == commit || repository.near_ancestors(head).contains(&commit))
    }

    /// The repository that a scene is in, and its files.
    fn open(&self, scene: Scene) -> Option<(&'a Repository, Listing<'a>)> {
        Some(match scene {
            Scene::Disk(root) => {
                self.watcher.root(root).map(|(it, repository)| (repository, Listing::WorkTree(&it.work_tree)))?
            }
            Scene::Commit(commit) => {
                (self.watcher.repository(commit.repository)?, Listing::Commits(commit.parts.clone()))
            }
        })
    }

    fn repositories(&self) -> impl Iterator<Item = &Repository> {
        let folders: BTreeSet<_> = self.watcher.roots().map(|root| &root.common_dir).collect();
        folders.into_iter().filter_map(|folder| self.watcher.repository(folder))
    }
}

impl attribution::World for World<'_> {
    fn now(&self) -> (Duration, SystemTime) {
        (EPOCH.elapsed(), file_clock())
    }

    fn class_of(&self, scene: Scene, path: &str) -> Option<Class> {
        let is_package = |folder: &str| {
            self.open(scene).is_some_and(|(repository, files)| {
                files.names_in(repository, folder).iter().any(|name| is_manifest(&names::encode(name)))
            })
        };
        let class = self.scope.classes.within(path, &self.scope.links, is_package)?;
        let is_hidden = self.scope.ignore.covers_file(path) && !self.forced.contains(path);
        (!is_hidden && !conflict_behind(path).is_some_and(|path| self.has(scene, &path))).then_some(class)
    }

    fn standing(&self, root: &RootId) -> Standing {
        let standing = |(checkout, _)| self.scope.territory.standing(checkout, self.neighbours.territories);
        self.watcher.root(root).map_or(Standing::Neighbours, standing)
    }

    fn work_tree(&self, root: &RootId) -> PathBuf {
        self.watcher.root(root).map(|(checkout, _)| checkout.work_tree.clone()).unwrap_or_default()
    }

    fn stamp(&self, root: &RootId, path: &str) -> Option<Stamp> {
        let (checkout, _) = self.watcher.root(root)?;
        Some(stamp_of(&names::on_disk(&checkout.work_tree, path).symlink_metadata().ok()?))
    }

    fn read(&self, root: &RootId, path: &str) -> Option<File> {
        let (checkout, repository) = self.watcher.root(root)?;
        // What a link leads to is not at this path, as git sees it. The walk knows which files are.
        let is_linked = |folder: &str| {
            !self.scope.outside_links.contains(folder) && names::on_disk(&checkout.work_tree, folder).is_symlink()
        };
        let is_there =
            self.watcher.files_under(root, path).next().is_some() || !names::folders_above(path).any(is_linked);
        is_there.then(|| repository.read_file(checkout, path)).flatten()
    }

    fn predates_run(&self, root: &RootId, path: &str, file: &File) -> bool {
        let (start, work_tree) = (self.histories.since, || self.work_tree(root));
        let folder_changed =
            |folder| names::on_disk(&work_tree(), folder).metadata().is_ok_and(|it| changed_at(&it) >= start);
        // Where the run's stock would have had it, it has been moved since. That keeps a clock that is behind out of it.
        let was_in_sight = || {
            self.scope.stocked.contains(root) && self.scope.classes.of(path).is_some() && !self.forced.contains(path)
        };
        file.stat.inode.is_some_and(|inode| inode.born < start)
            && (start <= file.changed || !was_in_sight() || names::folders_above(path).any(folder_changed))
    }

    fn unsettled(&self, root: &RootId, paths: &[&str]) -> BTreeSet<String> {
        self.watcher.unsettled(root, paths)
    }

    fn is_over(&self, file: &File) -> bool {
        self.cutoff.is_some_and(|cutoff| file.changed >= cutoff)
    }

    fn is_busy(&self, root: &RootId) -> bool {
        self.watcher.root(root).is_some_and(|(checkout, repository)| {
            checkout.git_dir.join("index.lock").exists()
                || (*root == self.scope.territory.home.id && !repository.has_head(root))
        })
    }

    fn head(&self, root: &RootId) -> Option<Id> {
        self.watcher.root(root)?.1.head(root)
    }

    fn has(&self, scene: Scene, path: &str) -> bool {
        self.open(scene).is_some_and(|(repository, files)| files.has(repository, path))
    }

    fn blob_at(&self, scene: Scene, commit: Id, path: &str) -> Option<Id> {
        self.open(scene)?.0.blob_at(commit, path)
    }

    fn content(&self, blob: Id) -> Option<Arc<[u8]>> {
        self.repositories().find_map(|repository| repository.content(blob))
    }

    fn print(&self, scene: Scene, blob: Id) -> Fingerprint {
        self.open(scene).map_or_else(|| Fingerprint::new(blob, b""), |(repository, _)| repository.fingerprint(blob))
    }

    fn empty_blob(&self, scene: Scene) -> Id {
        self.open(scene).map_or(self.watcher.home(), |(repository, _)| repository).empty_blob()
    }

    fn staged(&self, root: &RootId, path: &str) -> Vec<Id> {
        self.watcher.root(root).map(|(checkout, repository)| repository.staged(checkout, path)).unwrap_or_default()
    }

    fn has_checked_out(&self, root: &RootId, path: &str, since: SystemTime) -> bool {
        self.watcher.root(root).is_some_and(|(checkout, repository)| repository.has_checked_out(checkout, path, since))
    }

    fn modified(&self, root: &RootId) -> Vec<String> {
        let Some((checkout, repository)) = self.watcher.root(root) else { return Vec::new() };
        let status = repository.status(checkout, &Default::default(), &mut repository.global_ignore_rules(), |it| {
            self.scope.wants_folder(it)
        });
        status.map(|status| Vec::from_iter(status.changed)).unwrap_or_default()
    }

    fn is_vendored(&self, root: &RootId, path: &str) -> bool {
        self.watcher.root(root).is_some_and(|(checkout, _)| Repository::is_vendored(checkout, path))
    }

    fn on_branches(&self, scene: Scene, path: &str) -> Vec<Id> {
        let Some((repository, _)) = self.open(scene) else { return Vec::new() };
        let history = self.histories.by_repository.get(repository.common_dir());
        let moved = repository.branch_tips().filter(|tip| history.is_none_or(|it| !it.was_marked(*tip)));
        moved.chain(repository.stash_commits()).filter_map(|tip| repository.blob_at(tip, path)).collect()
    }

    fn is_stashed(&self, commit: Id) -> bool {
        self.repositories().flat_map(Repository::stash_commits).any(|it| it == commit)
    }

    fn others_versions(&mut self, scene: Scene, path: &str, sought: Id) -> Vec<Id> {
        let Some((repository, _)) = self.open(scene) else { return Vec::new() };
        self.histories.of(repository.common_dir()).others_versions(repository, path, sought).to_vec()
    }

    fn others_missing(&mut self, scene: Scene, place: &str) -> Vec<(String, Vec<Id>)> {
        let Some((repository, files)) = self.open(scene) else { return Vec::new() };
        self.histories.of(repository.common_dir()).others_missing(repository, place, &files)
    }

    fn neighbours_draft(&self, path: &str, stat: &Stat) -> Option<(String, Fingerprint)> {
        self.neighbours.ledgers.iter().find_map(|(home, ledger)| {
            // Its own run may not have looked at it yet.
            let is_original = |it: &Stat| {
                it.print.is_near(&stat.print) && it.inode.zip(stat.inode).is_some_and(|(it, new)| it.born < new.born)
            };
            let namesake = || self.read(&home.id, path).map(|it| it.stat).filter(is_original);
            let (path, print) =
                ledger.original_of(stat, &home.id).or_else(|| Some((path.to_owned(), namesake()?.print)))?;
            Some((names::of(&names::on_disk(&home.work_tree, &path)).into_owned(), print))
        })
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
