//! Reads what a commit holds, and tells what is too large from what the clone lacks.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use bstr::ByteSlice;
use gix::objs::Exists;

use super::repository::Repository;
use crate::id::{Id, oid};
use crate::ignore::{IGNORE_FILE, IgnoreRules, IgnoreSources};
use crate::names;

const NEAR_FOLDERS: usize = 200;
const NEAR_FILES: usize = 500;

impl Repository {
    /// A partial clone may lack a blob, or the tree of a commit.
    pub fn has_object(&self, id: Id) -> bool {
        id.is_empty_blob() || self.git.objects.exists(&oid(id))
    }

    pub fn has_tree_of(&self, commit: Id) -> bool {
        self.folder_at(commit, "").is_some_and(|tree| self.entries(tree).is_some())
    }

    pub fn content_at(&self, commit: Id, path: &str) -> Option<Arc<[u8]>> {
        self.content(self.blob_at(commit, path)?)
    }

    /// The contents of the other files with the ending of `path`: those beside it and below, then those further up.
    pub fn contents_near<'a>(&'a self, commit: Id, path: &'a str) -> impl Iterator<Item = Arc<[u8]>> + 'a {
        let (mut above, ending) =
            (names::folders_above(path).rev().chain([""]), path.rfind('.').map_or("", |at| &path[at..]));
        let (mut unread, mut seen) = (VecDeque::new(), HashSet::<Id>::from_iter(self.blob_at(commit, path)));
        let next_folder = move || {
            let tree = unread.pop_front().or_else(|| above.find_map(|folder| self.folder_at(commit, folder)))?;
            seen.insert(tree);
            let entries = self.entries(tree)?.into_iter().filter(|entry| seen.insert(entry.id));
            let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_folder);
            unread.extend(folders.into_iter().map(|folder| folder.id));
            Some(files)
        };
        let files = std::iter::from_fn(next_folder).take(NEAR_FOLDERS).flatten();
        files
            .filter(move |file| file.name.ends_with_str(ending))
            .take(NEAR_FILES)
            .filter_map(|file| self.content(file.id))
    }

    pub fn is_in_a_submodule(&self, commit: Id, path: &str) -> bool {
        let is_submodule = |folder: &str| {
            let tree = self.tree(self.folder_at(commit, "")?)?;
            Some(tree.lookup_entry(names::decode(folder).split_str("/")).ok()??.mode().is_commit())
        };
        names::folders_above(path).map_while(is_submodule).any(|is_submodule| is_submodule)
    }

    /// Whether the `.gitignore` files of a commit cover `path`.
    pub fn ignored_in(&self, commit: Id, path: &str) -> bool {
        let rules = |folder: &str| {
            let text = self.content_at(commit, &names::join(folder, IGNORE_FILE))?;
            Some((folder.to_owned(), String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').to_owned()))
        };
        let by_folder = names::folders_above(path).chain([""]).filter_map(rules).collect();
        IgnoreRules::new(IgnoreSources { by_folder, ..IgnoreSources::default() }).covers_file(path)
    }
}
