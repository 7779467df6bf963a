//! Looks at the dirty places of one work tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::checkout::{Checkout, RootId};
use crate::events::{Events, Touch};
use crate::ignore::IGNORE_FILE;
use crate::names;
use crate::walk::{Interest, Walk, is_gone};

const MAX_FORMER_NAMES: usize = 32;

/// What one look at a work tree found.
#[derive(Debug)]
pub struct TreeChanges {
    pub root: RootId,
    /// Files of interest that are there and may be new or changed.
    pub present: BTreeSet<String>,
    /// Paths that were looked at whole: a file at or under one of them is gone unless it is `present`.
    pub swept: BTreeSet<String>,
    /// Every file or folder that had an event or was found in a new folder, unless all was swept.
    pub touched: BTreeSet<String>,
    pub ignore_rules_changed: bool,
    /// No events tell what happened since the last look.
    pub follows_a_gap: bool,
    /// For each new name, the place of each rename in the order of events, and the old name.
    renames: HashMap<String, Vec<(usize, String)>>,
    /// What was moved here from another root.
    arrivals: HashMap<String, RootId>,
}

impl TreeChanges {
    fn none(checkout: &Checkout) -> Self {
        let (present, swept, touched, renames, arrivals, ignore_rules_changed, follows_a_gap) = Default::default();
        Self {
            root: checkout.id.clone(),
            present,
            swept,
            touched,
            ignore_rules_changed,
            follows_a_gap,
            renames,
            arrivals,
        }
    }

    /// The root from which `path`, or a folder above it, was moved here.
    pub fn came_from(&self, path: &str) -> Option<&RootId> {
        names::folders_above(path).chain([path]).find_map(|place| self.arrivals.get(place))
    }

    /// The names that `path` had before, by the renames of it or of a folder above it, latest first.
    /// There are several where a file was moved here and then saved through a temporary one.
    pub fn former_names(&self, path: &str) -> Vec<String> {
        let (mut former, mut seen) = (Vec::new(), BTreeSet::new());
        let mut trail = vec![(path.to_owned(), usize::MAX)];
        while let Some((name, before)) = trail.pop().filter(|_| former.len() < MAX_FORMER_NAMES) {
            for to in names::folders_above(&name).chain([name.as_str()]) {
                let earlier = self.renames.get(to).into_iter().flatten().filter(|(order, _)| *order < before);
                let unseen = earlier.filter(|(order, _)| seen.insert(*order));
                trail.extend(unseen.map(|(order, from)| ([from, &name[to.len()..]].concat(), *order)));
            }
            former.extend((name != path).then_some(name));
        }
        former
    }
}

/// A full scan of a work tree whose events have all arrived.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rescan {
    KeepingWatches,
    RenewingWatches,
}

pub(crate) struct Tree {
    pub checkout: Checkout,
    pub nested: BTreeSet<String>,
    /// Folders that could not be read, and why. Each look tries them again.
    pub unreadable: BTreeMap<String, String>,
    /// The files of interest, as of the last look.
    files: BTreeSet<String>,
    dirty: BTreeMap<String, Touch>,
    renames: Vec<(String, String)>,
    arrivals: HashMap<String, RootId>,
    rescan: Option<Rescan>,
    inode: Option<u64>,
}

impl Tree {
    pub fn new(checkout: Checkout) -> Self {
        let (nested, unreadable, files, dirty, renames, arrivals) = Default::default();
        let mut tree =
            Self { checkout, nested, unreadable, files, dirty, renames, arrivals, rescan: None, inode: None };
        tree.distrust();
        tree
    }

    pub fn mark(&mut self, path: String, touch: Touch) {
        let known = self.dirty.entry(path).or_insert(touch);
        *known = touch.max(*known);
    }

    pub fn note_rename(&mut self, from: String, to: String) {
        self.renames.push((from, to));
    }

    pub fn note_arrival(&mut self, source: RootId, path: String) {
        self.arrivals.insert(path, source);
    }

    /// Events are missing, so the next look scans everything and renews every watch.
    pub fn distrust(&mut self) {
        self.mark(String::new(), Touch::Replaced);
    }

    pub fn rescan(&mut self, how: Rescan) {
        self.rescan = self.rescan.max(Some(how));
    }

    /// No event tells that a folder above the work tree was renamed, or that something was mounted on it.
    pub fn was_replaced(&self) -> bool {
        self.current_inode() != self.inode
    }

    fn current_inode(&self) -> Option<u64> {
        fs::symlink_metadata(&self.checkout.work_tree).ok().map(|metadata| metadata.ino())
    }

    pub fn look(&mut self, events: Option<&Events>, interest: &mut impl Interest) -> Option<TreeChanges> {
        for (folder, _) in std::mem::take(&mut self.unreadable) {
            self.mark(folder, Touch::Replaced);
        }
        if self.dirty.is_empty() && self.rescan.is_none() {
            return None;
        }
        let mut changes =
            TreeChanges { arrivals: std::mem::take(&mut self.arrivals), ..TreeChanges::none(&self.checkout) };
        for (order, (from, to)) in std::mem::take(&mut self.renames).into_iter().enumerate() {
            changes.renames.entry(to).or_default().push((order, from));
        }
        let folders = self.look_at_places(&mut changes, interest);
        changes.follows_a_gap = changes.swept.contains("");
        self.scan(folders, events, &mut changes, interest);
        if let Some(how) = self.rescan.take().filter(|_| !changes.follows_a_gap) {
            changes.swept.insert(String::new());
            self.scan(vec![String::new()], events.filter(|_| how == Rescan::RenewingWatches), &mut changes, interest);
        }
        for place in &changes.swept {
            let near = self.files.range(place.clone()..).take_while(|path| path.starts_with(place));
            let left = near.filter(|path| names::is_within(path, place) && !changes.present.contains(*path));
            for path in left.cloned().collect::<Vec<_>>() {
                self.files.remove(&path);
            }
        }
        self.files.extend(changes.present.iter().cloned());
        Some(changes)
    }

    /// What a full scan would have found at the last look.
    pub fn listing(&self) -> TreeChanges {
        TreeChanges { present: self.files.clone(), swept: [String::new()].into(), ..TreeChanges::none(&self.checkout) }
    }

    /// Settles the dirty files, and returns the dirty folders.
    fn look_at_places(&mut self, changes: &mut TreeChanges, interest: &impl Interest) -> Vec<String> {
        let mut folders = Vec::new();
        for (path, touch) in std::mem::take(&mut self.dirty) {
            changes.ignore_rules_changed |= names::split(&path).1 == IGNORE_FILE;
            if path.is_empty() {
                self.inode = self.current_inode();
                changes.swept.insert(String::new());
                return vec![path];
            }
            changes.touched.insert(path.clone());
            let wanted = interest.wants_file(&path) && names::split(&path).1 != ".git";
            let covered = || names::folders_above(&path).any(|folder| changes.swept.contains(folder));
            if (touch == Touch::Written && !wanted) || covered() {
                continue;
            }
            match fs::symlink_metadata(names::on_disk(&self.checkout.work_tree, &path)) {
                Ok(metadata) if metadata.is_dir() => folders.push(path.clone()),
                Ok(metadata) if wanted && (metadata.is_file() || metadata.is_symlink()) => {
                    changes.present.insert(path.clone());
                }
                Err(error) if !is_gone(&error) => {
                    self.unreadable.insert(names::split(&path).0.to_owned(), error.to_string());
                }
                _ => {}
            }
            changes.swept.insert(path);
        }
        folders
    }

    fn scan(
        &mut self,
        folders: Vec<String>,
        events: Option<&Events>,
        changes: &mut TreeChanges,
        interest: &mut impl Interest,
    ) {
        let lists_all = !changes.swept.contains("");
        let found = Walk { checkout: &self.checkout, nested: &self.nested, events, lists_all }.run(folders, interest);
        changes.touched.extend(found.all_files);
        changes.present.extend(found.files);
        changes.ignore_rules_changed |= !found.with_ignore_file.is_empty() || changes.swept.contains("");
        self.unreadable.extend(found.unreadable);
    }
}
