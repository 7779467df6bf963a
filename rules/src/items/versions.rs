//! A file that a run changed in more than one place, such as on two branches.

use std::collections::HashSet;

use super::file::{FileChange, LooseEnd};
use super::item::{Item, Kind};

/// A version of the file that the run wrote in another place, afterwards, or one from which that grew.
pub struct Later {
    pub file: FileChange,
    /// Both places had this version before they parted.
    pub is_shared: bool,
}

impl FileChange {
    /// The latest first.
    pub(super) fn versions(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.older_versions)
    }

    /// Leaves a loose end to the later place, if that has had it too or has written its function anew.
    pub fn give_way_to(&mut self, later: impl Iterator<Item = Later>) {
        if self.loose_ends.is_empty() {
            return;
        }
        let later: Vec<_> = later.collect();
        let was_taken_over =
            |end: &LooseEnd| later.iter().flat_map(|it| &it.file.loose_ends).any(|it| it.key == end.key);
        let was_rewritten = |name: u32| {
            let writes = |it: &&Later| it.file.names.defines(name) || it.file.new_tests.contains(&name);
            let mut writers = later.iter().filter(writes).peekable();
            writers.peek().is_some() && writers.all(|it| !it.is_shared)
        };
        self.loose_ends.retain(|end| !was_taken_over(end) && !end.name.is_some_and(was_rewritten));
    }

    /// Says with each loose end where it is to be found, as in "on the branch x".
    pub fn tell_place(&mut self, place: &str) {
        self.loose_ends.iter_mut().for_each(|end| end.text = format!("{} ({place})", end.text));
    }

    /// Its lines count with these, each once, and its loose ends stand beside these.
    pub fn add_older_version(&mut self, older: Self) {
        let add = |ours: &mut Vec<u32>, theirs: &[u32]| {
            let known: HashSet<_> = ours.iter().copied().collect();
            ours.extend(theirs.iter().filter(|line| !known.contains(line)));
        };
        add(&mut self.real_added, &older.real_added);
        add(&mut self.real_removed, &older.real_removed);
        add(&mut self.new_tests, &older.new_tests);
        for test in &older.removed_tests {
            if self.removed_tests.iter().all(|it| it.name != test.name) {
                self.removed_tests.push(test.clone());
            }
        }
        self.older_versions.push(older);
    }

    /// Whether a reader of this change of the item's file would have had the item before them.
    pub fn shows(&self, item: &Item) -> bool {
        let quotes = |name: &str| item.text.contains(&format!("`{name}`"));
        match item.kind {
            Kind::PlannedFile => self.document.iter().flat_map(|it| &it.outline.promises).any(|it| quotes(&it.path)),
            Kind::RemovedTest => self.removed_tests.iter().any(|test| quotes(&test.name)),
            kind => self.loose_ends.iter().any(|end| {
                let rest = item.text.strip_prefix(&end.text);
                end.kind == kind && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
            }),
        }
    }
}
