//! What a work tree held at registration beyond its commit, so that none of it passes for the run's work.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use donegate_rules::authorship::Lines;
use donegate_watchers::{changed_at, names};
use serde::{Deserialize, Serialize};

const READ_BUDGET: usize = 8 << 20;
const MOST_FILES: usize = 2_000;
const MOST_LEFT_OUT: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    /// A file that was removed has no lines.
    pub(super) uncommitted: BTreeMap<String, Lines>,
    /// The ignored files and folders, which the tests may need.
    pub(super) left_out: Vec<String>,
    /// Those of `uncommitted` that could be run.
    pub(super) executable: Vec<String>,
    time: Option<SystemTime>,
    /// More was uncommitted than could be read.
    overflowed: bool,
}

impl Start {
    /// `content` reads one of the `uncommitted` files.
    pub(super) fn new<'a>(
        work_tree: &Path,
        time: SystemTime,
        uncommitted: impl Iterator<Item = &'a String>,
        left_out: &[String],
        content: impl Fn(&str) -> Vec<u8>,
    ) -> Self {
        let left_out = left_out.iter().take(MOST_LEFT_OUT).cloned().collect();
        let (mut start, mut read) = (Self { time: Some(time), left_out, ..Self::default() }, 0);
        for path in uncommitted {
            start.overflowed = read > READ_BUDGET || start.uncommitted.len() >= MOST_FILES;
            if start.overflowed {
                break;
            }
            let content = content(path);
            read += content.len();
            start.uncommitted.insert(path.clone(), Lines::of(&content));
            if names::on_disk(work_tree, path).metadata().is_ok_and(|file| file.mode() & 0o100 != 0) {
                start.executable.push(path.clone());
            }
        }
        start
    }

    /// Whether a file is as it was at the start, or was there with lines that could not be noted. Only one that may
    /// have differed from the commit is asked about, since a file keeps its times when its folder is renamed.
    pub(super) fn had(&self, work_tree: &Path, path: &str, was_ignored: bool, is_tracked: bool) -> bool {
        let is_noted = self.uncommitted.contains_key(path);
        let Some(time) = self.time.filter(|_| is_noted || was_ignored || self.overflowed) else { return false };
        let Ok(file) = names::on_disk(work_tree, path).symlink_metadata() else { return false };
        let was_missed = || self.overflowed && !is_noted && !is_tracked && file.created().is_ok_and(|born| born < time);
        changed_at(&file) < time || was_missed()
    }
}
