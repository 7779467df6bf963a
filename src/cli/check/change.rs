//! Reads a change out of git, and out of the work tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, mpsc};
use std::{fs, thread};

use donegate_rules::classes::{Classes, Links, is_manifest, is_scratch};
use donegate_rules::error::{Error, Result};
use donegate_rules::items::{Change, Content, FileChange, Found};
use donegate_rules::paths::is_markdown;
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::declared::PathReader;
use donegate_watchers::{Checkout, Folders, Id, Listing, Repository, names};
use parking_lot::Mutex;

use crate::system::{environment, files};

const MOST_THREADS: usize = 8;
/// How many files wait to be parsed, which bounds the memory that they take.
const QUEUED: usize = 16;

#[derive(Clone, Copy)]
pub enum Head {
    Commit(Id),
    /// With the commit that is checked out.
    WorkTree(Id),
}

pub struct Project {
    pub top: PathBuf,
    repository: Repository,
    /// A bare repository has none.
    checkout: Option<Checkout>,
}

/// `None` is a file that is absent, and `Some(None)` one that is not read.
type Version = Option<Option<Arc<[u8]>>>;

fn content(version: &Version) -> Content<'_> {
    version.as_ref().map_or(Content::Absent, |bytes| bytes.as_deref().map_or(Content::Unread, Content::Bytes))
}

impl Project {
    pub fn open(folder: &Path, needs_work_tree: bool) -> Result<Self> {
        let bare = folder.ancestors().find(|it| !needs_work_tree && donegate_watchers::is_git_folder(it));
        let (top, git_dir, checkout) = match (donegate_watchers::discover(folder), bare) {
            (Err(_), Some(top)) => (top.to_owned(), top.to_owned(), None),
            (found, _) => found.map(|it| (it.work_tree.clone(), it.common_dir.clone(), Some(it)))?,
        };
        let repository =
            if needs_work_tree { Repository::open_as_it_is(&git_dir)? } else { Repository::open(&git_dir)? };
        Ok(Self { top, repository, checkout })
    }

    pub fn read(&self, head: Head, path: &str) -> Option<Arc<[u8]>> {
        match (head, &self.checkout) {
            (Head::WorkTree(_), Some(checkout)) => self.repository.read_file(checkout, path)?.content,
            (Head::Commit(commit) | Head::WorkTree(commit), _) => self.repository.content_at(commit, path),
        }
    }

    pub fn text_at(&self, commit: Id, path: &str) -> Result<Option<String>> {
        match self.blob(self.repository.blob_at(commit, path), commit)? {
            Some(None) => Err(Error::bad_input(format!("{path} is over the limit of 1024 KiB")).hint("shorten it")),
            found => Ok(found.flatten().map(|bytes| files::decode(&bytes))),
        }
    }

    /// The ignore rules are those of `base`, so that a change cannot excuse itself.
    pub fn look(&self, head: Head, base: Id, path: &str) -> Found {
        let (Head::Commit(commit) | Head::WorkTree(commit)) = head;
        let is_on_disk = || matches!(head, Head::WorkTree(_)) && names::on_disk(&self.top, path).exists();
        match () {
            () if self.repository.blob_at(commit, path).is_some() => Found::File,
            () if self.repository.has_folder(commit, path) => Found::Folder,
            () if is_on_disk()
                || self.repository.is_in_a_submodule(commit, path)
                || self.repository.ignored_in(base, path) =>
            {
                Found::Ignored
            }
            () => Found::Missing,
        }
    }

    pub fn is_package(&self, head: Head, folder: &str) -> bool {
        self.names_in(head, folder).iter().any(|name| is_manifest(name))
    }

    pub fn names_in(&self, head: Head, folder: &str) -> Vec<String> {
        let listing = match head {
            Head::Commit(commit) => Listing::Commits(vec![commit]),
            Head::WorkTree(_) => Listing::WorkTree(&self.top),
        };
        listing.names_in(&self.repository, folder).iter().map(|name| names::encode(name).to_string()).collect()
    }

    /// The folders of classes that are links to other folders of the repository. To git, a link is a file that holds its target.
    pub fn links(&self, head: Head, classes: &Classes) -> Links {
        let target = |link: &str| {
            let written = self.read(head, link)?;
            let reader =
                PathReader { work_tree: &self.top, work_dir: &self.top, subfolder: Path::new(names::split(link).0) };
            let folder = reader.meanings(str::from_utf8(&written).ok()?).into_iter().next()?;
            Some((link.to_owned(), folder)).filter(|(_, folder)| !folder.is_empty())
        };
        classes.folders().into_iter().filter_map(target).collect()
    }

    fn blob(&self, blob: Option<Id>, commit: Id) -> Result<Version> {
        match blob.map(|blob| (blob, self.repository.content(blob))) {
            Some((blob, None)) if blob.is_empty_blob() => Ok(Some(Some(Arc::default()))),
            Some((blob, None)) if !self.repository.has_object(blob) => Err(partial(commit)),
            found => Ok(found.map(|it| it.1)),
        }
    }

    pub fn change(&self, start: Id, head: Head, base: Id) -> Result<Change> {
        let (Head::Commit(last) | Head::WorkTree(last)) = head;
        if let Some(commit) = [start, last, base].into_iter().find(|commit| !self.repository.has_tree_of(*commit)) {
            return Err(partial(commit));
        }
        let differences = self.repository.differences(Some(start), Some(last));
        // For each path: the blob at the start, and the one at the head unless the work tree has another.
        let mut paths: BTreeMap<_, _> = differences.into_iter().map(|it| (it.path, (it.old, Some(it.new)))).collect();
        if let (Head::WorkTree(_), Some(checkout)) = (head, &self.checkout) {
            let mut status = self.repository.status(
                checkout,
                &Folders::default(),
                &mut self.repository.global_ignore_rules(),
                |_| true,
            )?;
            if paths.keys().chain(&status.changed).any(|path| names::split(path).1 == ".gitignore") {
                status.changed.extend(self.newly_hidden(status.left_out, base));
            }
            paths.extend(
                status.changed.into_iter().map(|path| (path.clone(), (self.repository.blob_at(start, &path), None))),
            );
        }
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(paths.len());
        let (sender, receiver) = mpsc::sync_channel::<(String, Version, Version)>(QUEUED);
        let (receiver, change) = (Mutex::new(receiver), Mutex::new(Change::new()));
        let scrubber = LazyLock::new(|| Scrubber::default().with_environment(environment::current()));
        let work = || {
            for (path, before, now) in std::iter::from_fn(|| receiver.lock().recv().ok()) {
                let file = FileChange::read_hiding(&path, content(&before), content(&now), &|it| scrubber.scrub(it));
                change.lock().extend((!file.is_empty()).then(|| (path, Arc::new(file))));
            }
        };
        thread::scope(|scope| {
            (0..threads).for_each(|_| drop(scope.spawn(work)));
            let sender = sender;
            paths.into_iter().try_for_each(|(path, (old, new))| {
                let on_disk = || Some(self.repository.read_file(self.checkout.as_ref()?, &path)?.content);
                let now = new.map_or_else(|| Ok(on_disk()), |blob| self.blob(blob, last))?;
                let before = self.blob(old, start)?;
                let is_same = before == now && before != Some(None);
                if is_same {
                    Ok(())
                } else {
                    sender.send((path, before, now)).map_err(|_| Error::failed("a reader stopped"))
                }
            })
        })?;
        let mut change = change.into_inner();
        for (path, file) in &mut change {
            Arc::make_mut(file).look_for_subclasses(path, || self.repository.contents_near(last, path));
        }
        Ok(change)
    }

    /// The documents that only an ignore rule of the change itself leaves out.
    fn newly_hidden(&self, mut left_out: Vec<String>, base: Id) -> Vec<String> {
        let (global, mut documents) = (self.repository.global_ignore_rules(), Vec::new());
        while let Some(path) = left_out.pop() {
            let place = names::on_disk(&self.top, &path);
            let is_folder = place.symlink_metadata().is_ok_and(|it| it.is_dir());
            let probe = if is_folder { format!("{path}/any.md") } else { path.clone() };
            if !is_markdown(&probe)
                || is_scratch(&probe)
                || global.covers_file(&probe)
                || self.repository.ignored_in(base, &probe)
            {
                continue;
            }
            let inside = fs::read_dir(place).into_iter().flatten().flatten().filter(|_| is_folder);
            left_out.extend(inside.map(|entry| names::join(&path, &names::of(entry.file_name().as_ref()))));
            documents.extend((!is_folder).then_some(path));
        }
        documents
    }
}

fn partial(commit: Id) -> Error {
    Error::bad_input(format!("this partial clone lacks files of commit {commit}"))
        .hint("run `git fetch --refetch --no-filter origin`, or clone with no `--filter`")
}
