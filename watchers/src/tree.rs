//! Looks at the dirty places of one work tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use donegate_rules::attribution::{Step, TreeChanges};

use crate::checkout::Checkout;
use crate::events::{Events, Touch};
use crate::folders::Folders;
use crate::ignore::IGNORE_FILE;
use crate::names;
use crate::walk::{Interest, Walk, is_gone};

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
    /// Empty unless the last look was a full scan.
    pub folders: Folders,
    /// The files of interest, as of the last look.
    files: BTreeSet<String>,
    dirty: BTreeMap<String, Touch>,
    steps: Vec<Step>,
    rescan: Option<Rescan>,
    inode: Option<u64>,
}

impl Tree {
    pub fn new(checkout: Checkout) -> Self {
        let (nested, unreadable, folders, files, dirty, steps) = Default::default();
        let mut tree = Self { checkout, nested, unreadable, folders, files, dirty, steps, rescan: None, inode: None };
        tree.distrust();
        tree
    }

    pub fn mark(&mut self, path: String, touch: Touch) {
        let known = self.dirty.entry(path).or_insert(touch);
        *known = touch.max(*known);
    }

    pub fn note(&mut self, step: Step) {
        self.steps.push(step);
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
        self.folders = Folders::default();
        for (folder, _) in std::mem::take(&mut self.unreadable) {
            self.mark(folder, Touch::Replaced);
        }
        if self.dirty.is_empty() && self.rescan.is_none() {
            return None;
        }
        let mut changes =
            TreeChanges { steps: std::mem::take(&mut self.steps), ..TreeChanges::none(self.checkout.id.clone()) };
        let folders = self.look_at_places(&mut changes, interest);
        changes.follows_a_gap = changes.swept.contains("");
        self.scan(folders, events, &mut changes, interest);
        if let Some(how) = self.rescan.take().filter(|_| !changes.follows_a_gap) {
            changes.swept.insert(String::new());
            self.scan(vec![String::new()], events.filter(|_| how == Rescan::RenewingWatches), &mut changes, interest);
        }
        for place in &changes.swept {
            let left = self.files_under(place).filter(|path| !changes.present.contains(*path));
            for path in left.cloned().collect::<Vec<_>>() {
                self.files.remove(&path);
            }
        }
        self.files.extend(changes.present.iter().cloned());
        Some(changes)
    }

    /// What a full scan would have found at the last look.
    pub fn listing(&self) -> TreeChanges {
        TreeChanges {
            present: self.files.clone(),
            swept: [String::new()].into(),
            ..TreeChanges::none(self.checkout.id.clone())
        }
    }

    pub fn files_under<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a String> {
        let near = self.files.range(folder.to_owned()..).take_while(move |path| path.starts_with(folder));
        near.filter(move |path| names::is_within(path, folder))
    }

    /// Whether the next look will look at this very place.
    pub fn is_due(&self, place: &str) -> bool {
        self.dirty.contains_key(place) || self.unreadable.contains_key(place)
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
                Ok(metadata) if metadata.is_dir() || interest.follows_link(&path) => folders.push(path.clone()),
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
        self.folders.0.extend(found.names);
        self.unreadable.extend(found.unreadable);
    }
}
