//! One run's scanner and ledger over the git in memory, with a store that a restart reads back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use donegate_rules::attribution::{
    self, Change, Entry, File, Fingerprint, Inode, Ledger, Mode, Owner, Scanner, Scene, Stamp, Standing, Stat,
    TreeChanges,
};
use donegate_rules::classes::{Class, ClassGlobs, Classes};
use donegate_rules::git::{Id, RootId};
use donegate_rules::names;

use super::git::{At, Git};
use super::oracle::COLLEAGUE;

pub static CLASSES: LazyLock<Classes> = LazyLock::new(|| Classes::new(&ClassGlobs::default()).unwrap());

pub struct Run {
    pub ledger: Ledger,
    scanner: Scanner,
    stored: BTreeMap<u64, Entry>,
    since: u64,
    /// Of the commits that the repository has received, how many have been entered.
    entered: usize,
    others: Vec<At>,
}

pub fn root(tree: &str) -> RootId {
    RootId::of(Path::new(tree))
}

/// A tick is a millisecond.
fn time(tick: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(tick)
}

fn id_of(commit: At) -> Id {
    Id::new(&commit.to_le_bytes())
}

fn commit_of(id: Id) -> At {
    At::from_le_bytes(id.as_bytes().try_into().unwrap())
}

impl Run {
    pub fn register(git: &Git, home: &str, homes: &[String]) -> Self {
        let (ledger, scanner, stored) = (Ledger::new(BTreeSet::new(), []), Scanner::default(), BTreeMap::new());
        let (since, entered, others) = (git.now, git.received.len(), git.received.clone());
        let mut run = Self { ledger, scanner, stored, since, entered, others };
        let world = &World { git, home, homes, since, others: &mut run.others };
        run.scanner.begin(&mut run.ledger, world);
        for (name, tree) in
            git.trees.iter().filter(|(name, _)| *name != COLLEAGUE && (*name == home || !homes.contains(name)))
        {
            let (head, is_classed) = (&git.commits[tree.head].files, |path: &&String| CLASSES.of(path).is_some());
            let paths: Vec<_> = tree.disk.files.keys().filter(is_classed).cloned().collect();
            let staged = tree.index.iter().filter(|(path, _)| is_classed(path) && !paths.contains(path));
            let drafts = paths
                .iter()
                .map(|path| (path.clone(), None))
                .chain(staged.map(|(path, blob)| (path.clone(), Some(*blob))));
            let drafts = drafts
                .filter(|(path, _)| {
                    head.get(path) != tree.disk.files.get(path).map(|it| &it.blob).or(tree.index.get(path))
                })
                .collect();
            run.scanner.take_stock(&mut run.ledger, &root(name), paths, drafts, world);
        }
        run.save();
        run
    }

    pub fn look(
        &mut self,
        git: &Git,
        home: &str,
        homes: &[String],
        trees: &[TreeChanges],
        hands_over: bool,
        asked: bool,
    ) {
        let Self { ledger, scanner, since, entered, others, .. } = self;
        let world = &mut World { git, home, homes, since: *since, others };
        scanner.begin(ledger, world);
        let roots: Vec<_> = git.trees.keys().map(|tree| root(tree)).collect();
        scanner.see_roots(ledger, &roots.iter().collect());
        for changes in trees {
            if hands_over {
                scanner.take_over_tree(ledger, changes, world);
            } else if world.standing_of(world.name(&changes.root)) != Standing::Neighbours
                || ledger.has_artifacts_in(&changes.root)
            {
                scanner.see_files(ledger, changes, world);
            }
        }
        for &at in &git.received[std::mem::replace(entered, git.received.len())..] {
            let made = &git.commits[at];
            let owner = match world.standing_of(&made.tree) {
                Standing::Own => Owner::Run,
                Standing::Contested => Owner::Contested,
                Standing::Neighbours => {
                    world.others.push(at);
                    continue;
                }
            };
            let (place, bases) =
                (root(&made.tree), made.parents.iter().chain(&made.amends).map(|it| id_of(*it)).collect());
            let (id, repository, keeper, time) = (id_of(at), Path::new(""), made.keeper, time(made.time));
            let commit =
                attribution::Commit { id, repository, root: Some(&place), owner, keeper, time, parts: vec![id], bases };
            scanner.see_commit(ledger, &commit, &changes(git, at), world);
        }
        scanner.finish(ledger, asked, world);
        self.save();
    }

    pub fn save(&mut self) {
        for (number, fact) in self.ledger.take_edits().facts {
            match fact {
                Some(fact) => self.stored.insert(number, fact),
                None => self.stored.remove(&number),
            };
        }
    }

    /// The stored facts alone must give the very same artifacts.
    pub fn restart(&mut self) {
        let ledger = Ledger::new(BTreeSet::new(), self.stored.clone());
        assert_eq!(Vec::from_iter(ledger.entries()), Vec::from_iter(self.ledger.entries()));
        (self.ledger, self.scanner) = (ledger, Scanner::default());
    }
}

fn changes(git: &Git, at: At) -> Vec<Change> {
    let commit = &git.commits[at];
    let base = commit.parents.first().map(|it| git.commits[*it].files.clone()).unwrap_or_default();
    let merged = || commit.parents.iter().skip(1).map(|it| &git.commits[*it].files);
    let written =
        commit.files.iter().filter(|(path, blob)| merged().chain([&base]).all(|it| it.get(*path) != Some(blob)));
    let written = written.map(|(path, blob)| (path, base.get(path), Some(blob)));
    let bases = commit.parents.iter().chain(&commit.amends).flat_map(|it| git.commits[*it].files.iter());
    let removed =
        bases.filter(|(path, _)| !commit.files.contains_key(*path)).map(|(path, blob)| (path, Some(blob), None));
    let change = |(path, old, new): (&String, Option<&Id>, Option<&Id>)| Change {
        path: path.clone(),
        old: old.copied(),
        new: new.copied(),
        mode: Mode::Plain,
    };
    written.chain(removed).map(change).collect()
}

struct World<'a> {
    git: &'a Git,
    home: &'a str,
    /// Those of all live runs.
    homes: &'a [String],
    since: u64,
    others: &'a mut Vec<At>,
}

impl<'a> World<'a> {
    fn name(&self, id: &RootId) -> &'a str {
        self.git.trees.keys().find(|name| root(name) == *id).map_or("", String::as_str)
    }

    fn node(&self, id: &RootId, path: &str) -> Option<super::disk::Node> {
        self.git.trees.get(self.name(id))?.disk.files.get(path).copied()
    }

    fn standing_of(&self, tree: &str) -> Standing {
        match self.homes.iter().filter(|home| *home != self.home).collect::<Vec<_>>() {
            _ if tree == self.home => Standing::Own,
            others if tree == COLLEAGUE || others.iter().any(|home| *home == tree) => Standing::Neighbours,
            others if others.is_empty() => Standing::Own,
            _ => Standing::Contested,
        }
    }
}

impl attribution::World for World<'_> {
    fn now(&self) -> (Duration, SystemTime) {
        (Duration::from_millis(self.git.now), time(self.git.now))
    }

    fn class_of(&self, _: Scene, path: &str) -> Option<Class> {
        CLASSES.of(path)
    }

    fn standing(&self, root: &RootId) -> Standing {
        self.standing_of(self.name(root))
    }

    fn work_tree(&self, root: &RootId) -> PathBuf {
        self.name(root).into()
    }

    fn stamp(&self, root: &RootId, path: &str) -> Option<Stamp> {
        self.node(root, path).map(|node| Stamp { inode: node.born, length: 0, changed: time(node.changed) })
    }

    fn read(&self, root: &RootId, path: &str) -> Option<File> {
        let node = self.node(root, path)?;
        let (inode, stamp) = (Some(Inode { inode: node.born, born: time(node.born) }), self.stamp(root, path));
        let stat = Stat { inode, stamp, ..Stat::of_content(self.git.blobs[&node.blob].print.clone()) };
        Some(File { stat, content: None, changed: time(node.changed) })
    }

    fn predates_run(&self, _: &RootId, _: &str, file: &File) -> bool {
        file.stat.inode.is_some_and(|inode| inode.born < time(self.since))
    }

    fn unsettled(&self, _: &RootId, _: &[&str]) -> BTreeSet<String> {
        BTreeSet::new()
    }

    fn is_over(&self, _: &File) -> bool {
        false
    }

    fn is_busy(&self, _: &RootId) -> bool {
        false
    }

    fn head(&self, root: &RootId) -> Option<Id> {
        self.git.trees.get(self.name(root)).map(|tree| id_of(tree.head))
    }

    fn has(&self, scene: Scene, path: &str) -> bool {
        match scene {
            Scene::Disk(root) => self.node(root, path).is_some(),
            Scene::Commit(commit) => self.blob_at(scene, commit.id, path).is_some(),
        }
    }

    fn blob_at(&self, _: Scene, commit: Id, path: &str) -> Option<Id> {
        self.git.commits[commit_of(commit)].files.get(path).copied()
    }

    fn content(&self, _: Id) -> Option<Arc<[u8]>> {
        None
    }

    fn print(&self, _: Scene, blob: Id) -> Fingerprint {
        self.git.blobs.get(&blob).map_or_else(|| Fingerprint::new(blob, b""), |blob| blob.print.clone())
    }

    fn empty_blob(&self, _: Scene) -> Id {
        Id::parse(b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391").unwrap()
    }

    fn staged(&self, root: &RootId, path: &str) -> Vec<Id> {
        Vec::from_iter(self.git.trees.get(self.name(root)).and_then(|tree| tree.index.get(path)).copied())
    }

    fn has_checked_out(&self, root: &RootId, path: &str, _: SystemTime) -> bool {
        self.node(root, path).is_some_and(|node| self.staged(root, path).contains(&node.blob))
    }

    fn modified(&self, root: &RootId) -> Vec<String> {
        let head = self.head(root).into_iter().flat_map(|head| self.git.commits[commit_of(head)].files.iter());
        head.filter(|(path, blob)| self.node(root, path).is_none_or(|it| it.blob != **blob))
            .map(|it| it.0.clone())
            .chain(self.git.trees.get(self.name(root)).into_iter().flat_map(|tree| {
                tree.index.keys().filter(|path| !self.git.commits[tree.head].files.contains_key(*path)).cloned()
            }))
            .collect()
    }

    fn is_vendored(&self, _: &RootId, _: &str) -> bool {
        false
    }

    fn on_branches(&self, scene: Scene, path: &str) -> Vec<Id> {
        self.git
            .branches
            .values()
            .chain(&self.git.stashes)
            .filter_map(|tip| self.blob_at(scene, id_of(*tip), path))
            .collect()
    }

    fn is_stashed(&self, commit: Id) -> bool {
        self.git.stashes.contains(&commit_of(commit))
    }

    fn others_versions(&mut self, scene: Scene, path: &str, _: Id) -> Vec<Id> {
        let blobs = self.others.iter().filter_map(|commit| self.blob_at(scene, id_of(*commit), path));
        Vec::from_iter(blobs.collect::<BTreeSet<_>>())
    }

    fn others_missing(&mut self, scene: Scene, place: &str) -> Vec<(String, Vec<Id>)> {
        let mut missing = BTreeMap::<_, Vec<_>>::new();
        let files = self.others.iter().flat_map(|commit| self.git.commits[*commit].files.iter());
        for (path, blob) in files.filter(|(path, _)| names::is_within(path, place) && !self.has(scene, path)) {
            let blobs = missing.entry(path.clone()).or_default();
            blobs.extend((!blobs.contains(blob)).then_some(*blob));
        }
        Vec::from_iter(missing)
    }

    fn neighbours_draft(&self, _: &str, _: &Stat) -> Option<(String, Fingerprint)> {
        None
    }

    fn is_ignored_now(&mut self, _: &RootId, _: &str) -> bool {
        false
    }
}
