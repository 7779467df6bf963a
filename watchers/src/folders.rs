//! The names in a work tree's folders. A full scan keeps them, so that comparing the tree with HEAD reads none again.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::{self, FileType};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::names;

#[derive(Default)]
pub struct Folders(pub(crate) HashMap<String, Names>);

/// Each name ends in a zero byte.
#[derive(Clone, Default)]
pub(crate) struct Names {
    files: Vec<u8>,
    folders: Vec<u8>,
}

impl Folders {
    /// From the disk, unless they were kept.
    pub(crate) fn names_in(&self, work_tree: &Path, folder: &str) -> Cow<'_, Names> {
        let read = || {
            let mut found = Names::default();
            for entry in fs::read_dir(names::on_disk(work_tree, folder)).into_iter().flatten().flatten() {
                entry.file_type().into_iter().for_each(|kind| found.add(entry.file_name().as_bytes(), kind));
            }
            Cow::Owned(found)
        };
        self.0.get(folder).map_or_else(read, Cow::Borrowed)
    }
}

impl Names {
    /// To git a link is a file, and a pipe or a socket is nothing.
    pub fn add(&mut self, name: &[u8], kind: FileType) {
        if kind.is_dir() || kind.is_file() || kind.is_symlink() {
            let list = if kind.is_dir() { &mut self.folders } else { &mut self.files };
            list.extend_from_slice(name);
            list.push(0);
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        each(&self.files)
    }

    pub fn folders(&self) -> impl Iterator<Item = &[u8]> {
        each(&self.folders)
    }
}

fn each(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == 0).filter(|name| !name.is_empty())
}
