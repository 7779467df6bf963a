//! One of a run's work trees: which of its files are not as its HEAD has them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::ErrorKind;
use std::time::SystemTime;

use donegate_rules::attribution::File;
use donegate_rules::authorship::{Edit, Lines};
use donegate_rules::error::Result;
use donegate_watchers::{Checkout, Folders, Id, IgnoreRules, Repository, Status, changed_at, file_clock, names};

use super::Ground;
use super::commits::{Circumstances, Commits, Sighting, Version};
use super::start::Start;
use crate::server::runs::scope::Scope;

/// Submodules inside each other are followed this deep.
const MOST_NESTED: usize = 8;

pub(super) struct Root {
    pub checkout: Checkout,
    /// In a jj workspace, the tree of its last snapshot.
    pub head: Option<Id>,
    pub start: Start,
    /// The blob of each file that differs from HEAD, and when it was written.
    pub uncommitted: BTreeMap<String, (Option<Id>, SystemTime)>,
    /// Today's rules, as of the last scan.
    pub ignore: IgnoreRules,
    /// The checkouts inside it that have been read, by folder.
    inner: BTreeMap<String, Inner>,
    /// Read at most once for each update.
    pub sparse: OnceCell<HashSet<String>>,
    since: SystemTime,
}

/// A submodule, or another checkout inside the work tree. No event tells of its commits.
struct Inner {
    checkout: Checkout,
    repository: Repository,
    commits: Commits,
    opened: SystemTime,
}

impl Root {
    pub fn new(checkout: Checkout, repository: &Repository, since: SystemTime) -> Self {
        let (head, ignore) = (repository.base(&checkout), repository.global_ignore_rules());
        let (start, uncommitted, inner, sparse) = Default::default();
        Self { checkout, head, start, uncommitted, ignore, inner, sparse, since }
    }

    /// Compares every file with HEAD, in submodules too.
    pub fn scan(&mut self, repository: &Repository, Ground { watcher, scope }: Ground) -> Result<Status> {
        let (mut ignore, none) = (repository.global_ignore_rules(), Folders::default());
        let known = watcher.folders(&self.checkout.id).unwrap_or(&none);
        let mut status = repository.status(&self.checkout, known, &mut ignore, |folder| scope.wants_folder(folder))?;
        self.ignore = ignore;
        self.inner.clear();
        let mut folders: Vec<_> = status.inner.drain(..).map(|folder| (folder, 1)).collect();
        while let Some((folder, depth)) = folders.pop() {
            let Some(Inner { checkout, repository, commits, .. }) = self.open(&folder) else { continue };
            let whole = |path: &str| names::join(&folder, path);
            let enters = |inside: &str| scope.wants_folder(&whole(inside));
            let inside = repository.status(checkout, &none, &mut repository.global_ignore_rules(), enters)?;
            status.changed.extend(inside.changed.iter().chain(commits.paths()).map(|path| whole(path)));
            folders.extend(inside.inner.iter().filter(|_| depth < MOST_NESTED).map(|it| (whole(it), depth + 1)));
        }
        Ok(status)
    }

    /// Only a checkout of the run's own repository is another root, and those are not entered.
    fn open(&mut self, folder: &str) -> Option<&Inner> {
        if !self.inner.contains_key(folder) {
            let opened = file_clock();
            let (checkout, repository, made) = Repository::open_inner(&self.checkout, folder, self.since)?;
            if checkout.common_dir == self.checkout.common_dir {
                return None;
            }
            let mut commits = Commits::default();
            made.into_iter().for_each(|commit| drop(commits.enter(&repository, commit, true)));
            self.inner.insert(folder.to_owned(), Inner { checkout, repository, commits, opened });
        }
        self.inner.get(folder)
    }

    /// Closes the inner checkouts in which git has been at work, and returns the files to look at again.
    pub fn outdated_inside(&mut self) -> Vec<String> {
        let is_outdated = |_: &String, it: &mut Inner| {
            !it.checkout.git_dir.metadata().is_ok_and(|folder| changed_at(&folder) < it.opened)
        };
        let folders: Vec<_> = self.inner.extract_if(.., is_outdated).map(|(folder, _)| folder).collect();
        folders.iter().flat_map(|folder| under(&self.uncommitted, folder)).collect()
    }

    fn inner_of<'a>(&self, path: &'a str) -> Option<(&Inner, &'a str)> {
        names::folders_above(path).rev().find_map(|folder| Some((self.inner.get(folder)?, &path[folder.len() + 1..])))
    }

    pub fn read(&self, repository: &Repository, path: &str) -> Sighting {
        let (checkout, repository, path) = match self.inner_of(path) {
            Some((inner, inside)) => (&inner.checkout, &inner.repository, inside),
            None => (&self.checkout, repository, path),
        };
        let committed = || repository.blob_at(repository.base(checkout)?, path);
        let (blob, version) = match repository.read_file(checkout, path) {
            Some(File { stat, content: Some(content), .. }) => (Some(stat.print.blob), Version::Read(content)),
            file => match (names::on_disk(&checkout.work_tree, path).symlink_metadata(), file) {
                // One that is too large to hash is taken for HEAD's if it is as long.
                (Ok(large), Some(file)) => {
                    let same = committed().filter(|blob| repository.size(*blob) == Some(large.len()));
                    (same.or(Some(file.stat.print.blob)), Version::Unread)
                }
                // What cannot be read is not taken for absent.
                (Err(error), _) if error.kind() == ErrorKind::PermissionDenied => {
                    (Some(repository.empty_blob()), Version::Unread)
                }
                _ => (None, Version::Absent),
            },
        };
        Sighting { blob, version: Some(version) }
    }

    /// Reads a file anew. Returns it if it is not as HEAD has it.
    pub fn look(&mut self, repository: &Repository, scope: &Scope, path: &str) -> Option<Sighting> {
        self.uncommitted.remove(path);
        if !names::folders_above(path).all(|folder| scope.wants_folder(folder)) {
            return None;
        }
        let on_disk = |path: &str| names::on_disk(&self.checkout.work_tree, path);
        let inner = names::folders_above(path).rev().find(|folder| on_disk(folder).join(".git").exists());
        let (committed, has_commits) = match inner {
            Some(folder) => {
                let (Inner { checkout, repository, commits, .. }, inside) =
                    (self.open(folder)?, &path[folder.len() + 1..]);
                (repository.blob_in_head(&checkout.id, inside), commits.has_changed(inside))
            }
            None => (self.head.and_then(|head| repository.blob_at(head, path)), false),
        };
        if committed.is_none() && self.is_ignored(scope, path) {
            return None;
        }
        let sighting = self.read(repository, path);
        let is_left_out = || sighting.blob.is_none() && self.is_sparse(repository, path);
        if (sighting.blob == committed || is_left_out()) && !has_commits {
            return None;
        }
        let written = names::on_disk(&self.checkout.work_tree, path).symlink_metadata().map(|file| changed_at(&file));
        self.uncommitted.insert(path.to_owned(), (sighting.blob, written.unwrap_or_else(|_| file_clock())));
        Some(sighting)
    }

    /// A sparse checkout leaves files out without removing them.
    fn is_sparse(&self, repository: &Repository, path: &str) -> bool {
        let sparse = self.sparse.get_or_init(|| repository.sparse_paths(&self.checkout));
        sparse.contains(path) || names::folders_above(path).any(|folder| sparse.contains(&format!("{folder}/")))
    }

    pub fn is_ignored(&self, scope: &Scope, path: &str) -> bool {
        scope.ignore.covers_file(path) || self.ignore.covers_file(path)
    }

    /// The file in this work tree without the run's work, and with it.
    pub fn compare(
        &self,
        repository: &Repository,
        commits: &Commits,
        scope: &Scope,
        path: &str,
        now: &Sighting,
    ) -> [Version; 2] {
        let (repository, commits, head, inside) = match self.inner_of(path) {
            Some((it, inside)) => (&it.repository, &it.commits, it.repository.head(&it.checkout.id), inside),
            None => (repository, commits, self.head, path),
        };
        let committed = head.and_then(|head| repository.blob_at(head, inside));
        let work_tree = &self.checkout.work_tree;
        if self.start.had(work_tree, path, scope.ignore.covers_file(path), committed.is_some()) {
            return [Version::Absent, Version::Absent];
        }
        let moved_from = |edit: &Edit| {
            let alike = self.start.uncommitted.iter().filter(|(_, lines)| edit.draws_on(&Lines::default(), lines));
            alike.filter(|(path, _)| !names::on_disk(work_tree, path).exists()).map(|(_, lines)| lines).next()
        };
        let known = Circumstances {
            uncommitted_on: (committed != now.blob).then_some(committed),
            prior: self.start.uncommitted.get(path),
            moved_from: (!self.start.uncommitted.is_empty()).then_some(&moved_from),
        };
        commits.compare(repository, inside, now, &known)
    }

    /// The files that an event at `place` may concern. A folder that went away took its files along.
    pub fn files_at(&self, repository: &Repository, place: &str) -> BTreeSet<String> {
        let mut files: BTreeSet<_> = under(&self.uncommitted, place).chain([place.to_owned()]).collect();
        files.extend(self.head.into_iter().flat_map(|head| repository.files_under(head, place)));
        if let Some((Inner { checkout, repository, .. }, inside)) = self.inner_of(place) {
            let committed = repository.head(&checkout.id).into_iter().flat_map(|it| repository.files_under(it, inside));
            files.extend(committed.map(|path| [&place[..place.len() - inside.len()], &path].concat()));
        }
        files
    }
}

fn under<'a, T>(files: &'a BTreeMap<String, T>, folder: &str) -> impl Iterator<Item = String> + use<'a, T> {
    // `0` is the character after `/`.
    files.range(format!("{folder}/")..format!("{folder}0")).map(|(path, _)| path.clone())
}
