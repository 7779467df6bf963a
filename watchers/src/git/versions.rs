//! Which contents a path has had in a set of commits. Each folder is read once, on the first question.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::SystemTime;

use bstr::BString;

use super::listing::Listing;
use super::repository::Repository;
use crate::id::Id;
use crate::names;

/// Commits behind each group of tips that are always searched.
const NEAR: usize = 256;
/// Commits that are searched in addition, once, for a content that the repository is known to have.
const FAR: usize = 20_000;

#[derive(Default)]
pub(crate) struct Versions {
    groups: Vec<Vec<Id>>,
    far: Vec<Id>,
    found: Found,
}

#[derive(Default)]
struct Found {
    groups_walked: usize,
    walked: HashSet<Id>,
    beyond: VecDeque<Id>,
    went_far: bool,
    roots: Distinct,
    folders: HashMap<String, Folder>,
    /// All of this holds only while the repository is this complete.
    completeness: [Option<SystemTime>; 2],
}

#[derive(Default)]
struct Folder {
    trees_read: usize,
    /// By name, and whether that names a folder.
    entries: HashMap<(BString, bool), Distinct>,
}

#[derive(Default)]
struct Distinct {
    in_order: Vec<Id>,
    later: HashSet<Id>,
}

impl Distinct {
    fn insert(&mut self, id: Id) {
        // Most names have one content, and need no set.
        if self.in_order.first().is_none_or(|first| *first != id && self.later.insert(id)) {
            self.in_order.push(id);
        }
    }
}

impl Versions {
    pub fn add(&mut self, tips: Vec<Id>) {
        self.groups.push(tips);
    }

    pub fn add_far(&mut self, commits: impl IntoIterator<Item = Id>) {
        self.far.extend(commits);
    }

    pub fn go_far(&mut self, repository: &Repository) {
        self.catch_up(repository);
        let mut queue = std::mem::take(&mut self.found.beyond);
        let is_first = !std::mem::replace(&mut self.found.went_far, true);
        queue.extend(self.far.iter().filter(|_| is_first));
        self.found.walk(repository, queue, if is_first { FAR } else { NEAR });
    }

    pub fn of(&mut self, repository: &Repository, path: &str) -> &[Id] {
        self.catch_up(repository);
        self.found.lookup(repository, path, false)
    }

    /// Folders below `place` are read and not kept, since a whole repository may be asked about.
    pub fn missing(&mut self, repository: &Repository, place: &str, listing: &Listing) -> Vec<(String, Vec<Id>)> {
        self.catch_up(repository);
        let mut missing = Vec::new();
        let blobs = if place.is_empty() { &[] } else { self.found.lookup(repository, place, false) };
        if !blobs.is_empty() && !listing.has(repository, place) {
            missing.push((place.to_owned(), blobs.to_vec()));
        }
        let mut folders = vec![(place.to_owned(), self.found.lookup(repository, place, true).to_vec())];
        while let Some((folder, trees)) = folders.pop_if(|(_, trees)| !trees.is_empty()) {
            let mut entries: HashMap<_, Distinct> = HashMap::new();
            for entry in trees.into_iter().filter_map(|tree| repository.entries(tree)).flatten() {
                entries.entry((entry.name, entry.is_folder)).or_default().insert(entry.id);
            }
            let present = listing.names_in(repository, &folder);
            for ((name, is_folder), ids) in entries {
                if is_folder || !present.contains(&name) {
                    let found = if is_folder { &mut folders } else { &mut missing };
                    found.push((names::join(&folder, &names::encode(&name)), ids.in_order));
                }
            }
        }
        missing
    }

    fn catch_up(&mut self, repository: &Repository) {
        let completeness = repository.completeness();
        if self.found.completeness != completeness {
            self.found = Found { completeness, ..Found::default() };
        }
        for tips in &self.groups[std::mem::replace(&mut self.found.groups_walked, self.groups.len())..] {
            self.found.walk(repository, tips.iter().copied().collect(), tips.len() + NEAR);
        }
    }
}

impl Found {
    fn walk(&mut self, repository: &Repository, mut queue: VecDeque<Id>, mut budget: usize) {
        while budget > 0
            && let Some(id) = queue.pop_front()
        {
            if let Some(commit) = self.walked.insert(id).then(|| repository.commit(id)).flatten() {
                self.roots.insert(commit.tree);
                queue.extend(commit.parents);
                budget -= 1;
            }
        }
        queue.append(&mut self.beyond);
        self.beyond = queue;
    }

    fn lookup(&mut self, repository: &Repository, path: &str, is_folder: bool) -> &[Id] {
        if path.is_empty() {
            return &self.roots.in_order;
        }
        let (parent, name) = names::split(path);
        let trees_read = self.folders.get(parent).map_or(0, |folder| folder.trees_read);
        let unread = self.lookup(repository, parent, true)[trees_read..].to_vec();
        let folder = self.folders.entry(parent.to_owned()).or_default();
        folder.trees_read += unread.len();
        for entries in unread.into_iter().map(|tree| repository.entries(tree)) {
            for entry in entries.into_iter().flatten() {
                folder.entries.entry((entry.name, entry.is_folder)).or_default().insert(entry.id);
            }
        }
        folder.entries.get(&(names::decode(name).as_ref().into(), is_folder)).map_or(&[], |ids| &ids.in_order)
    }
}
