//! A work tree in memory, with the events that inotify would send of it.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::attribution::Step;
use donegate_rules::git::Id;
use donegate_rules::names;

#[derive(Clone, Copy)]
pub struct Node {
    pub blob: Id,
    /// Times are ticks of the stage's clock. No two files are born in one, so this is the inode's number too.
    pub born: u64,
    pub changed: u64,
}

#[derive(Default)]
pub struct Disk {
    pub files: BTreeMap<String, Node>,
    pub folders: BTreeSet<String>,
    /// Empty until the first look. Events come only from these folders.
    pub watched: BTreeSet<String>,
    pub dirty: BTreeSet<String>,
    pub steps: Vec<Step>,
}

impl Disk {
    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.folders.contains(path)
    }

    /// Fails where a file is in the way of a folder.
    pub fn write(&mut self, path: &str, blob: Id, now: u64) -> bool {
        let done = self.make_folders(path) && !self.folders.contains(path);
        if done {
            let node = self.files.entry(path.to_owned()).or_insert(Node { blob, born: now, changed: now });
            (node.blob, node.changed) = (blob, now);
            self.touch(path);
        }
        done
    }

    pub fn remove(&mut self, place: &str) -> bool {
        let had = self.has(place);
        for (path, _) in self.files.extract_if(.., |path, _| names::is_within(path, place)).collect::<Vec<_>>() {
            let is_told = self.touch(&path);
            self.steps.extend(is_told.then_some(Step::Deleted(path)));
        }
        self.touch(place);
        self.folders.retain(|folder| !names::is_within(folder, place));
        self.watched.retain(|folder| !names::is_within(folder, place));
        had
    }

    /// As git does when it removes a file.
    pub fn remove_empty_folders(&mut self, path: &str) {
        for folder in names::folders_above(path).rev() {
            if !self.files.keys().any(|path| names::is_within(path, folder)) {
                self.remove(folder);
            }
        }
    }

    pub fn rename(&mut self, from: &str, to: &str, now: u64) -> bool {
        if names::is_within(to, from) || !self.make_folders(to) {
            return false;
        }
        match (self.touch(from), self.touch(to)) {
            (true, true) => self.steps.push(Step::Moved(from.to_owned(), to.to_owned())),
            (true, false) => self.steps.push(Step::Left(from.to_owned())),
            _ => {}
        }
        let moved = |path: String| [to, &path[from.len()..]].concat();
        let files: Vec<_> = self.files.extract_if(.., |path, _| names::is_within(path, from)).collect();
        let folders: Vec<_> = self.folders.extract_if(.., |path| names::is_within(path, from)).collect();
        self.files.extend(files.into_iter().map(|(path, node)| (moved(path), Node { changed: now, ..node })));
        self.folders.extend(folders.into_iter().map(moved));
        self.watched.retain(|folder| !names::is_within(folder, from));
        true
    }

    fn make_folders(&mut self, path: &str) -> bool {
        let is_free = names::folders_above(path).all(|folder| !self.files.contains_key(folder));
        for folder in names::folders_above(path).filter(|_| is_free) {
            if self.folders.insert(folder.to_owned()) {
                self.touch(folder);
            }
        }
        is_free
    }

    /// Returns whether an event tells of it.
    fn touch(&mut self, path: &str) -> bool {
        let is_watched = self.watched.contains(names::split(path).0);
        self.dirty.extend(is_watched.then(|| path.to_owned()));
        is_watched
    }
}
