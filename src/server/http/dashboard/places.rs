//! Short names for repositories, which still tell two of one name apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct Places(BTreeMap<PathBuf, String>);

impl Places {
    pub fn of<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let folders = BTreeSet::from_iter(folders);
        let name = |folder: &PathBuf| {
            let parts: Vec<_> = folder.components().collect();
            let mut endings = (0..parts.len()).rev().map(|from| PathBuf::from_iter(&parts[from..]));
            let own = endings.find(|ending| folders.iter().all(|other| *other == folder || !other.ends_with(ending)));
            own.as_ref().unwrap_or(folder).display().to_string()
        };
        Self(folders.iter().map(|folder| ((*folder).clone(), name(folder))).collect())
    }

    pub fn name(&self, folder: &Path) -> String {
        self.0.get(folder).cloned().unwrap_or_else(|| folder.display().to_string())
    }

    pub fn all(&self) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.0.iter()
    }
}
