//! Reads many versions of many files with two git commands.

use std::collections::HashMap;

use donegate_rules::error::Result;

use crate::system::git::Git;

/// A larger file is taken for data, and has no lines.
pub const FILE_LIMIT: u64 = 2 * 1024 * 1024;
const READ_BUDGET: u64 = 128 * 1024 * 1024;

/// Contents by name: a blob's id, or `COMMIT:PATH`. What is absent or too large reads as empty.
pub struct Blobs {
    ids: HashMap<String, String>,
    contents: HashMap<String, Vec<u8>>,
}

impl Blobs {
    /// Earlier names win where the budget does not cover all.
    pub fn load(git: &Git, names: &[String]) -> Result<Self> {
        let described = git.args(["cat-file", "--batch-check"]).fed(names).text()?;
        let mut blobs = Self { ids: HashMap::new(), contents: HashMap::new() };
        let (mut wanted, mut total) = (Vec::new(), 0);
        for (name, description) in names.iter().zip(described.lines()) {
            let [id, "blob", size] = description.split(' ').collect::<Vec<_>>()[..] else { continue };
            let size = size.parse().unwrap_or(u64::MAX);
            blobs.ids.insert(name.clone(), id.to_owned());
            if size <= FILE_LIMIT && total < READ_BUDGET && blobs.contents.insert(id.to_owned(), Vec::new()).is_none() {
                total += size;
                wanted.push((id, size as usize));
            }
        }

        let batch = git.args(["cat-file", "--batch="]).fed(wanted.iter().map(|(id, _)| id)).bytes()?;
        // With an empty format, each blob comes between two line ends.
        let mut offset = 0;
        for (id, size) in wanted {
            blobs.contents.insert(id.to_owned(), batch.get(offset + 1..offset + 1 + size).unwrap_or_default().to_vec());
            offset += size + 2;
        }
        Ok(blobs)
    }

    pub fn content(&self, name: &str) -> &[u8] {
        self.id(name).and_then(|id| self.contents.get(id)).map_or(&[], Vec::as_slice)
    }

    pub fn id(&self, name: &str) -> Option<&String> {
        self.ids.get(name)
    }
}
