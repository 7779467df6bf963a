//! The one folder walk. It reads names only, and watches each folder before it reads it.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::checkout::{Checkout, NEST};
use crate::events::Events;
use crate::folders::Names;
use crate::ignore::IGNORE_FILE;
use crate::{names, parallel};

/// What the caller wants to hear of.
pub trait Interest: Sync {
    fn wants_root(&self, checkout: &Checkout) -> bool;
    fn wants_folder(&self, path: &str) -> bool;
    fn wants_file(&self, path: &str) -> bool;
    /// Whether a symbolic link at this path is walked as a folder.
    fn follows_link(&self, path: &str) -> bool;
    /// Folders in which unrelated checkouts may appear.
    fn nests(&self) -> Vec<PathBuf>;
    /// Called for each `.gitignore` that a walk meets, before anything below it is asked about.
    fn meet_ignore_file(&mut self, checkout: &Checkout, folder: &str);
}

pub(crate) struct Walk<'a> {
    pub checkout: &'a Checkout,
    /// Other checkouts inside this one. They are roots of their own.
    pub nested: &'a BTreeSet<String>,
    pub events: Option<&'a Events>,
    /// Whether files of no interest are listed too. Otherwise only their names are kept.
    pub lists_all: bool,
}

#[derive(Default)]
pub(crate) struct Found {
    pub files: Vec<String>,
    pub all_files: Vec<String>,
    pub unreadable: Vec<(String, String)>,
    pub with_ignore_file: Vec<String>,
    pub names: Vec<(String, Names)>,
    folders: Vec<String>,
}

impl Found {
    fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.all_files.extend(other.all_files);
        self.unreadable.extend(other.unreadable);
        self.with_ignore_file.extend(other.with_ignore_file);
        self.names.extend(other.names);
        self.folders.extend(other.folders);
    }
}

impl Walk<'_> {
    pub fn enters(&self, folder: &str, interest: &impl Interest) -> bool {
        folder.is_empty()
            || (names::split(folder).1 != ".git"
                && folder != NEST
                && !self.nested.contains(folder)
                && interest.wants_folder(folder))
    }

    /// Lists everything of interest under `folders`, one level at a time.
    pub fn run(&self, mut folders: Vec<String>, interest: &mut impl Interest) -> Found {
        let mut found = Found::default();
        while !folders.is_empty() {
            let mut level = Found::default();
            let chunks = parallel::map_chunks(&folders, |chunk| self.read_folders(chunk, interest));
            chunks.into_iter().for_each(|chunk| level.absorb(chunk));
            for folder in &level.with_ignore_file {
                interest.meet_ignore_file(self.checkout, folder);
            }
            folders = std::mem::take(&mut level.folders);
            found.absorb(level);
        }
        found
    }

    fn read_folders(&self, folders: &[String], interest: &impl Interest) -> Found {
        let wanted: Vec<_> = folders.iter().filter(|folder| self.enters(folder, interest)).collect();
        if let Some(events) = self.events {
            let on_disk = |folder: &&String| names::on_disk(&self.checkout.work_tree, folder);
            let (links, plain): (Vec<_>, Vec<_>) = wanted.iter().partition(|folder| interest.follows_link(folder));
            events.watch(plain.iter().map(on_disk));
            links.iter().for_each(|link| events.watch_through(on_disk(link)));
        }
        let mut found = Found::default();
        for folder in wanted {
            match self.read_folder(folder, interest, &mut found) {
                Err(error) if folder.is_empty() || !is_gone(&error) => {
                    found.unreadable.push((folder.clone(), error.to_string()));
                }
                _ => {}
            }
        }
        found
    }

    fn read_folder(&self, folder: &str, interest: &impl Interest, found: &mut Found) -> std::io::Result<()> {
        let mut path = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let (prefix, mut inside) = (path.len(), Names::default());
        for entry in fs::read_dir(names::on_disk(&self.checkout.work_tree, folder))? {
            let entry = entry?;
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            path.truncate(prefix);
            path.push_str(&names::encode(name.as_bytes()));
            if kind.is_dir() || (kind.is_symlink() && interest.follows_link(&path)) {
                found.folders.push(path.clone());
            } else if (kind.is_file() || kind.is_symlink()) && name != ".git" && interest.wants_file(&path) {
                found.files.push(path.clone());
            }
            if !self.lists_all {
                inside.add(name.as_bytes(), kind);
            } else if !kind.is_dir() {
                found.all_files.push(path.clone());
            }
            if name == IGNORE_FILE {
                found.with_ignore_file.push(folder.to_owned());
            }
        }
        found.names.extend((!self.lists_all).then(|| (folder.to_owned(), inside)));
        Ok(())
    }
}

pub(crate) fn is_gone(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
