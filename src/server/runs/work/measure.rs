//! One file of the change: which of its versions counts, and what the run did to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use donegate_rules::items::{Content, Document, FileChange};
use donegate_rules::secret::is_secret_file;
use donegate_watchers::{Id, RootId};

use super::commits::{Circumstances, Sighting, Version};
use super::{Ground, Work};

impl Work {
    /// Reads a file anew in these roots, and brings its place in the change up to date.
    pub(super) fn measure(&mut self, ground: Ground, path: &str, roots: &BTreeSet<RootId>) {
        let look = |id: &'_ RootId| {
            Some((id.clone(), self.roots.get_mut(id)?.look(ground.watcher.root(id)?.1, ground.scope, path)?))
        };
        let just_read = roots.iter().filter_map(look).collect();
        self.places.remove(path);
        let Some((versions, place)) = self.latest(ground, path, &just_read, None) else {
            self.change.remove(path);
            return;
        };
        let [before, now] = if is_secret(path, &versions) { versions.map(masked) } else { versions };
        self.change.insert(path.to_owned(), Arc::new(FileChange::read(path, content(&before), content(&now))));
        self.places.extend(place.map(|root| (path.to_owned(), root)));
    }

    /// A file without the run's work and with it, where the run wrote it last. `None` if those are the same.
    fn latest(
        &self,
        Ground { watcher, scope }: Ground,
        path: &str,
        just_read: &BTreeMap<RootId, Sighting>,
        only: Option<&RootId>,
    ) -> Option<([Version; 2], Option<RootId>)> {
        let mut places = Vec::new();
        for (common_dir, commits) in &self.commits {
            let Some(repository) = watcher.repository(common_dir) else { continue };
            let in_commit = |commit: Option<Id>, root| {
                let blob = commit.and_then(|commit| repository.blob_at(commit, path));
                ((None, commits.rank(path, blob)), root, Sighting { blob, version: None }, repository, commits)
            };
            if commits.has_changed(path) && only.is_none() {
                places.extend(commits.branches.iter().map(|tip| in_commit(Some(*tip), None)));
            }
            let roots = self.roots.iter().filter(|(id, _)| only.is_none_or(|only| only == *id));
            for (id, root) in roots.filter(|(_, root)| root.checkout.common_dir == *common_dir) {
                if let Some((_, written)) = root.uncommitted.get(path) {
                    let now = just_read.get(id).cloned().unwrap_or_else(|| root.read(repository, path));
                    places.push(((Some(*written), (0, false)), Some(root), now, repository, commits));
                } else if commits.has_changed(path) {
                    places.push(in_commit(root.head, Some(root)));
                }
            }
        }
        places.sort_by_key(|(rank, root, ..)| (*rank, root.map(|root| root.checkout.id == scope.territory.home.id)));
        for ((_, (_, is_exact)), root, now, repository, commits) in places.into_iter().rev() {
            let [before, now] = match root {
                Some(root) => root.compare(repository, commits, scope, path, &now),
                None => {
                    let prior = self.starts.values().find_map(|start| start.uncommitted.get(path));
                    let known = Circumstances { uncommitted_on: None, prior, moved_from: None };
                    commits.compare(repository, path, &now, &known)
                }
            };
            if before != now || (now == Version::Unread && (is_exact || !commits.has_changed(path))) {
                return Some(([before, now], root.map(|root| root.checkout.id.clone())));
            } else if is_exact {
                // The run has taken its own change back.
                return None;
            }
        }
        None
    }

    /// The document that a new file makes, if its content is this blob.
    pub fn document(&self, path: &str, blob: Id) -> Option<Arc<Document>> {
        let (on_disk, _) = self.roots.get(self.places.get(path)?)?.uncommitted.get(path)?;
        self.change.get(path)?.document().filter(|_| *on_disk == Some(blob) && path.ends_with(".md")).cloned()
    }

    /// One file of the change, without the run's work and with it. With `only`, as it is in that work tree.
    pub fn versions(&self, ground: Ground, path: &str, only: Option<&RootId>) -> Option<[Version; 2]> {
        self.latest(ground, path, &BTreeMap::new(), only).map(|(versions, _)| versions)
    }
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
