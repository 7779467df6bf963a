//! A run's change: the lines that it added and removed itself, committed or not, on any of its branches and roots.
//!
//! An event or a commit marks a file, and only marked files are measured again.

mod commits;
mod measure;
mod pushed;
mod root;
mod secrets;
mod start;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use donegate_rules::attribution::Mode;
use donegate_rules::error::Result;
use donegate_rules::items::{Change, Found};
use donegate_rules::verdict::{Standing, Territory};
use donegate_watchers::{Checkout, Id, Repository, RootId, TreeChanges, Watcher, changed_at, file_clock, names};
use sha2::{Digest, Sha256};

use self::commits::Commits;
pub use self::commits::Version;
pub use self::measure::is_secret;
use self::root::Root;
use self::secrets::Secrets;
pub use self::start::Start;
use super::scope::Scope;

/// More changed files than this are not read.
pub const MOST_FILES: usize = 20_000;

/// Where the files are found.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub watcher: &'a Watcher,
    pub scope: &'a Scope,
}

pub struct Work {
    pub change: Change,
    /// The work tree that has the change of each file, unless only a branch has it.
    pub places: BTreeMap<String, RootId>,
    /// The marked files that are past the limit, until there is room.
    skipped: BTreeMap<String, BTreeSet<RootId>>,
    /// Why a work tree could not be compared with its HEAD.
    pub failures: BTreeMap<RootId, String>,
    /// By the path of the work tree: those that are stored, and those that are to be.
    starts: BTreeMap<String, Start>,
    pub new_starts: Vec<(String, Start)>,
    pub since: SystemTime,
    pub secrets: Secrets,
    roots: BTreeMap<RootId, Root>,
    /// Work trees that have been another run's. What they hold when they become this one's is not its work.
    lent: HashSet<RootId>,
    neighbours: Option<usize>,
    /// By the repository's common folder.
    commits: BTreeMap<PathBuf, Commits>,
    unread_commits: Vec<(PathBuf, Id, bool)>,
    unscanned: BTreeSet<RootId>,
    /// The files to measure again, each with the roots in which to read it again.
    marked: BTreeMap<String, BTreeSet<RootId>>,
}

impl Work {
    /// `older` are the commits that the home repository's references named at registration.
    pub fn new(
        home: &Checkout,
        start: Option<Id>,
        older: Vec<Id>,
        since: SystemTime,
        starts: BTreeMap<String, Start>,
    ) -> Self {
        let commits = BTreeMap::from([(home.common_dir.clone(), Commits::after(older, start))]);
        let (change, places, skipped, failures, new_starts, roots, lent) = Default::default();
        let (neighbours, unread_commits, unscanned, marked) = Default::default();
        Self {
            change,
            places,
            skipped,
            failures,
            starts,
            new_starts,
            since,
            secrets: Secrets::default(),
            roots,
            lent,
            neighbours,
            commits,
            unread_commits,
            unscanned,
            marked,
        }
    }

    /// Takes in each commit that appears, in the order in which they did. Returns its place in that order.
    pub fn see_commit(&mut self, common_dir: &Path, commit: Id, is_own: bool) -> usize {
        self.unread_commits.push((common_dir.to_owned(), commit, is_own));
        self.unread_commits.len() + self.commits.values().map(Commits::count).sum::<usize>()
    }

    /// Notes what is uncommitted in the run's own work tree, before the agent can write over it.
    pub fn begin(&mut self, ground: Ground) {
        self.add_root(ground, &ground.scope.territory.home, None);
    }

    /// Finds the work trees that are the run's alone.
    pub fn see_roots(&mut self, ground: Ground, neighbours: &[&Territory], have_changed: bool) {
        if self.neighbours.replace(neighbours.len()) == Some(neighbours.len()) && !have_changed {
            return;
        }
        let territory = &ground.scope.territory;
        // With nothing to compare its files with, all would seem new.
        let has_head = |root: &Checkout| {
            ground.watcher.root(&root.id).is_some_and(|(_, it)| it.has_head(&root.id) || it.base(root).is_some())
        };
        let covered = ground.watcher.roots().filter(|root| territory.covers(root) && has_head(root));
        let (own, lent): (Vec<_>, Vec<_>) =
            covered.partition(|root| territory.standing(root, neighbours) == Standing::Own);
        self.lent.extend(lent.into_iter().map(|root| root.id.clone()));
        for (id, gone) in self.roots.extract_if(.., |_, root| !own.contains(&&root.checkout)).collect::<Vec<_>>() {
            self.failures.remove(&id);
            self.mark(None, gone.uncommitted.into_keys());
            self.mark_committed();
        }
        for checkout in own {
            if !self.roots.contains_key(&checkout.id) {
                let was_lent = self.lent.remove(&checkout.id);
                was_lent.then(|| self.starts.remove(&*checkout.work_tree.to_string_lossy()));
                self.add_root(ground, checkout, (!was_lent).then_some(self.since));
            }
        }
    }

    /// What is uncommitted there is not the run's, unless it was written since `began`.
    fn add_root(&mut self, ground: Ground, checkout: &Checkout, began: Option<SystemTime>) {
        let Ground { watcher, scope } = ground;
        let Some(repository) = watcher.repository(&checkout.common_dir) else { return };
        let (mut root, key) =
            (Root::new(checkout.clone(), repository, self.since), checkout.work_tree.to_string_lossy());
        match root.scan(repository, ground) {
            Ok(status) => {
                let is_older = |path: &&String| {
                    let places = names::folders_above(path).chain([path.as_str()]).rev().chain([""]);
                    let nearest =
                        places.filter_map(|it| names::on_disk(&checkout.work_tree, it).symlink_metadata().ok());
                    // A task's work tree is fresh, so all that differs in it is an earlier try's work.
                    !scope.territory.confined
                        && began.is_none_or(|began| nearest.take(1).any(|it| changed_at(&it) < began))
                };
                let content =
                    |path: &str| root.read(repository, path).version.map(|it| it.bytes().to_vec()).unwrap_or_default();
                let start = self.starts.entry(key.to_string()).or_insert_with(|| {
                    let time = began.unwrap_or_else(file_clock);
                    let start = Start::new(
                        &checkout.work_tree,
                        time,
                        status.changed.iter().filter(is_older),
                        &status.left_out,
                        content,
                    );
                    self.new_starts.push((key.to_string(), start.clone()));
                    start
                });
                root.start = start.clone();
                for path in status.changed.iter().chain(&status.left_out) {
                    self.secrets.see_file(&checkout.work_tree, path);
                }
                self.mark(Some(&checkout.id), status.changed);
            }
            Err(error) => _ = self.failures.insert(checkout.id.clone(), error.cause),
        }
        self.commits.entry(checkout.common_dir.clone()).or_default();
        self.roots.insert(checkout.id.clone(), root);
        self.mark_committed();
    }

    pub fn see_files(&mut self, ground: Ground, changes: &TreeChanges) {
        let Some((root, (_, repository))) = self.roots.get(&changes.root).zip(ground.watcher.root(&changes.root))
        else {
            return;
        };
        if changes.follows_a_gap || changes.ignore_rules_changed {
            self.unscanned.insert(changes.root.clone());
        } else {
            let files: Vec<_> = changes.touched.iter().flat_map(|place| root.files_at(repository, place)).collect();
            self.mark(Some(&changes.root), files);
        }
    }

    fn mark(&mut self, root: Option<&RootId>, paths: impl IntoIterator<Item = String>) {
        paths.into_iter().for_each(|path| self.marked.entry(path).or_default().extend(root.cloned()));
    }

    fn mark_committed(&mut self) {
        self.mark(None, self.commits.values().flat_map(Commits::paths).cloned().collect::<Vec<_>>());
    }

    pub fn is_whole(&self) -> bool {
        self.skipped.is_empty()
    }

    /// Measures the files that have been marked, and returns them. Unless it is `asked`, it lets a checkout finish first.
    pub fn update(&mut self, ground: Ground, references_moved: bool, asked: bool) -> Vec<String> {
        let has_commits = !self.unread_commits.is_empty();
        for (common_dir, commit, is_own) in std::mem::take(&mut self.unread_commits) {
            if let Some(repository) = ground.watcher.repository(&common_dir) {
                let paths = self.commits.entry(common_dir).or_default().enter(repository, commit, is_own);
                self.mark(None, paths);
            }
        }
        self.unscanned.extend(self.failures.keys().cloned());
        for id in self.roots.keys().cloned().collect::<Vec<_>>() {
            match self.outdated_in(ground, &id) {
                Ok(paths) => self.mark(Some(&id), paths),
                Err(error) => _ = self.failures.insert(id, error.cause),
            }
        }
        if references_moved || has_commits {
            self.see_branches(ground);
        }
        if !asked && self.roots.values().any(|root| root.checkout.git_dir.join("index.lock").exists()) {
            return Vec::new();
        }
        let mut measured = Vec::new();
        for (path, roots) in std::mem::take(&mut self.marked) {
            if self.change.len() < MOST_FILES || self.change.contains_key(&path) {
                self.measure(ground, &path, &roots);
                measured.push(path);
            } else {
                self.skipped.entry(path).or_default().extend(roots);
            }
        }
        while self.change.len() < MOST_FILES
            && let Some((path, roots)) = self.skipped.pop_first()
        {
            self.measure(ground, &path, &roots);
            measured.push(path);
        }
        measured
    }

    /// The files of one root that no event has marked, and that need a look all the same.
    fn outdated_in(&mut self, ground: Ground, id: &RootId) -> Result<Vec<String>> {
        let Some((root, (_, repository))) = self.roots.get_mut(id).zip(ground.watcher.root(id)) else {
            return Ok(Vec::new());
        };
        root.sparse.take();
        let (mut paths, head) = (root.outdated_inside(), repository.base(&root.checkout));
        if head != root.head {
            let moved = repository.differences(std::mem::replace(&mut root.head, head), head).into_iter();
            let commits = &self.commits[&root.checkout.common_dir];
            paths.extend(
                moved.map(|it| it.path).filter(|it| root.uncommitted.contains_key(it) || commits.has_changed(it)),
            );
        }
        if self.unscanned.remove(id) {
            paths.extend(root.scan(repository, ground)?.changed.into_iter().chain(root.uncommitted.keys().cloned()));
            self.failures.remove(id);
        }
        Ok(paths)
    }

    fn see_branches(&mut self, ground: Ground) {
        let heads: Vec<_> = self.roots.values().filter_map(|root| root.head).collect();
        let mut have_changed = false;
        for (common_dir, commits) in &mut self.commits {
            have_changed |= ground.watcher.repository(common_dir).is_some_and(|it| commits.see_branches(it, &heads));
        }
        if have_changed {
            self.mark_committed();
        }
    }

    /// What is at a path that the change lacks. Also whether an event would tell that this is no longer so.
    pub fn find(&self, Ground { scope, .. }: Ground, path: &str) -> (Found, bool) {
        if path.starts_with('/') || path.split('/').any(|name| name == "..") {
            return (Found::Missing, true);
        }
        let is_watched = names::folders_above(path).all(|folder| scope.wants_folder(folder));
        let found = self.roots.values().find_map(|root| {
            Some(match names::on_disk(&root.checkout.work_tree, path).metadata().ok()? {
                _ if !is_watched || root.is_ignored(scope, path) => Found::Ignored,
                folder if folder.is_dir() => Found::Folder,
                _ => Found::File,
            })
        });
        (found.unwrap_or(if scope.ignore.covers_file(path) { Found::Ignored } else { Found::Missing }), is_watched)
    }

    /// Changes whenever a file of that work tree does, unless git ignores it.
    pub fn fingerprint(&self, root: &RootId) -> Option<[u8; 32]> {
        let root = self.roots.get(root).filter(|_| self.is_whole() && self.failures.is_empty())?;
        let files = root.uncommitted.iter().map(|(path, (blob, _))| format!("{path}\0{blob:?}"));
        Some(files.fold(Sha256::new_with_prefix(format!("{:?}", root.head)), Digest::chain_update).finalize().into())
    }

    /// The files and folders that git ignored in a work tree at registration.
    pub fn ignored_at_start(&self, root: &RootId) -> &[String] {
        self.roots.get(root).map_or(&[], |root| &root.start.left_out)
    }

    /// The files of a work tree that could be run at registration, given the commit that the run started from.
    pub fn executable_at_start(&self, watcher: &Watcher, id: &RootId, commit: Option<Id>) -> Vec<String> {
        let Some((Root { start, .. }, (_, repository))) = self.roots.get(id).zip(watcher.root(id)) else {
            return Vec::new();
        };
        let committed = repository.differences(None, commit).into_iter();
        let committed = committed.filter(|it| it.mode == Mode::Executable && !start.uncommitted.contains_key(&it.path));
        committed.map(|it| it.path).chain(start.executable.iter().cloned()).collect()
    }

    /// The subject of each of the run's commits, latest first.
    pub fn subjects<'a>(&'a self, watcher: &'a Watcher) -> impl Iterator<Item = String> + 'a {
        let of = |(repository, commits): (&'a Repository, &'a Commits)| {
            commits.own.iter().rev().filter_map(|commit| repository.subject(*commit))
        };
        self.commits.iter().filter_map(|(folder, commits)| Some((watcher.repository(folder)?, commits))).flat_map(of)
    }
}
