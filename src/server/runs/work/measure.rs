//! One file of the change: which of its versions count, and what the run did to it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use donegate_rules::items::{Content, Document, FileChange, Later};
use donegate_rules::secret::is_secret_file;
use donegate_watchers::{Id, Repository, RootId};

use super::commits::{Circumstances, Sighting, Version};
use super::root::Root;
use super::secrets::Secrets;
use super::{Ground, Work};

/// In how many places one file is read, and how far back in each.
const MOST_PLACES: usize = 8;
const MOST_EARLIER: usize = 16;

/// A file in one work tree, or on one branch that none has checked out.
struct Place<'a> {
    repository: &'a Repository,
    root: Option<&'a Root>,
    head: Option<Id>,
    /// Without the run's work, and with it.
    versions: [Version; 2],
    /// Otherwise the run has taken its own change back.
    is_changed: bool,
    /// Its blob, and those from which that grew.
    history: Vec<Option<Id>>,
}

impl Place<'_> {
    /// What the run did here, less the loose ends that it has taken up in the `later` places.
    fn read(&self, path: &str, later: &[Self], home: &RootId, secrets: &Secrets) -> FileChange {
        let mut file = compare(path, self.versions.clone(), secrets);
        file.give_way_to(later.iter().flat_map(|place| {
            place.history.iter().take(MOST_EARLIER).enumerate().map(|(at, blob)| {
                let version = if at == 0 { place.versions[1].clone() } else { Version::of(place.repository, *blob) };
                Later {
                    file: compare(path, [self.versions[0].clone(), version], secrets),
                    is_shared: self.history.contains(blob),
                }
            })
        }));
        file.look_for_subclasses(path, || self.head.into_iter().flat_map(|it| self.repository.contents_near(it, path)));
        let branch = || Some(format!("on the branch {}", self.repository.branch_at(self.head?)?));
        let work_tree =
            |root: &Root| (root.checkout.id != *home).then(|| format!("in {}", root.checkout.work_tree.display()));
        self.root.map_or_else(branch, work_tree).inspect(|place| file.tell_place(place));
        file
    }
}

impl Work {
    /// Reads a file anew in these roots, and brings its place in the change up to date.
    pub(super) fn measure(&mut self, ground: Ground, path: &str, roots: &BTreeSet<RootId>) {
        for root in roots.iter().filter_map(|id| self.roots.get(id)) {
            self.secrets.see_file(&root.checkout.work_tree, path);
        }
        let look = |id: &'_ RootId| {
            Some((id.clone(), self.roots.get_mut(id)?.look(ground.watcher.root(id)?.1, ground.scope, path)?))
        };
        let just_read = roots.iter().filter_map(look).collect();
        let places: Vec<_> = self.places_of(ground, path, &just_read, None).take(MOST_PLACES).collect();
        let changed = places.iter().enumerate().filter(|(_, place)| place.is_changed);
        let root = changed.clone().next().and_then(|(_, place)| Some(place.root?.checkout.id.clone()));
        let mut files =
            changed.map(|(at, place)| place.read(path, &places[..at], &ground.scope.territory.home.id, &self.secrets));
        if let Some(mut latest) = files.next() {
            files.for_each(|older| latest.add_older_version(older));
            self.change.insert(path.to_owned(), Arc::new(latest));
        } else {
            self.change.remove(path);
        }
        self.places.remove(path);
        self.places.extend(root.map(|root| (path.to_owned(), root)));
    }

    /// Where the run has written a file, latest first. A version from which a later one grew is left out.
    fn places_of<'a>(
        &'a self,
        Ground { watcher, scope }: Ground<'a>,
        path: &'a str,
        just_read: &BTreeMap<RootId, Sighting>,
        only: Option<&RootId>,
    ) -> impl Iterator<Item = Place<'a>> + use<'a> {
        let mut places = Vec::new();
        for (common_dir, commits) in &self.commits {
            let Some(repository) = watcher.repository(common_dir) else { continue };
            let in_commit = |commit: Option<Id>, root| {
                let blob = commit.and_then(|commit| repository.blob_at(commit, path));
                ((None, commits.rank(path, blob)), root, commit, Sighting { blob, version: None }, repository, commits)
            };
            if commits.has_changed(path) && only.is_none() {
                places.extend(commits.branches.iter().map(|tip| in_commit(Some(*tip), None)));
            }
            let roots = self.roots.iter().filter(|(id, _)| only.is_none_or(|only| only == *id));
            for (id, root) in roots.filter(|(_, root)| root.checkout.common_dir == *common_dir) {
                if let Some((_, written)) = root.uncommitted.get(path) {
                    let now = just_read.get(id).cloned().unwrap_or_else(|| root.read(repository, path));
                    places.push(((Some(*written), (0, false)), Some(root), root.head, now, repository, commits));
                } else if commits.has_changed(path) {
                    places.push(in_commit(root.head, Some(root)));
                }
            }
        }
        places.sort_by_key(|(rank, root, ..)| (*rank, root.map(|root| root.checkout.id == scope.territory.home.id)));
        let (is_alone, mut behind) = (places.len() == 1, HashSet::<Option<Id>>::new());
        places.into_iter().rev().filter_map(move |((written, (_, is_exact)), root, head, now, repository, commits)| {
            if behind.contains(&now.blob) && written.is_none() {
                return None;
            }
            let versions = match root {
                Some(root) => root.compare(repository, commits, scope, path, &now),
                None => {
                    let prior = self.starts.values().find_map(|start| start.uncommitted.get(path));
                    let known = Circumstances { uncommitted_on: None, prior, moved_from: None };
                    commits.compare(repository, path, &now, &known)
                }
            };
            let is_changed = versions[0] != versions[1]
                || (versions[1] == Version::Unread && (is_exact || !commits.has_changed(path)));
            (is_changed || is_exact).then(|| {
                let trace = || commits.history(path, vec![now.blob, head.and_then(|it| repository.blob_at(it, path))]);
                let history = if is_alone { Vec::new() } else { trace() };
                behind.extend(&history);
                Place { repository, root, head, versions, is_changed, history }
            })
        })
    }

    /// The document that a new file makes, if its content is this blob.
    pub fn document(&self, path: &str, blob: Id) -> Option<Arc<Document>> {
        let (on_disk, _) = self.roots.get(self.places.get(path)?)?.uncommitted.get(path)?;
        self.change.get(path)?.document().filter(|_| *on_disk == Some(blob) && path.ends_with(".md")).cloned()
    }

    /// One file of the change, without the run's work and with it. As the run wrote it last or, with `only`, as it is in that work tree.
    pub fn versions(&self, ground: Ground, path: &str, only: Option<&RootId>) -> Option<[Version; 2]> {
        self.places_of(ground, path, &BTreeMap::new(), only).find(|place| place.is_changed).map(|place| place.versions)
    }
}

pub(super) fn compare(path: &str, versions: [Version; 2], secrets: &Secrets) -> FileChange {
    let [before, now] = if is_secret(path, &versions) { versions.map(masked) } else { versions };
    FileChange::read_hiding(path, content(&before), content(&now), &|text| secrets.hide(text))
}

pub fn is_secret(path: &str, versions: &[Version; 2]) -> bool {
    versions.iter().any(|version| *version != Version::Absent && is_secret_file(path, || version.bytes()))
}

/// A secret file counts by its lines, and no item can quote one.
fn masked(version: Version) -> Version {
    let Version::Read(bytes) = version else { return version };
    let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    Version::Read(lines.flat_map(|line| format!("line_{:04x}\n", crc32fast::hash(line) >> 16).into_bytes()).collect())
}

fn content(version: &Version) -> Content<'_> {
    match version {
        Version::Absent => Content::Absent,
        Version::Read(bytes) => Content::Bytes(bytes),
        Version::Unread => Content::Unread,
    }
}
