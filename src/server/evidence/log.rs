//! Commits and their diffs, as `git log` prints them.

use std::collections::BTreeSet;

use donegate_rules::error::Result;

use super::change::ChangedFile;
use crate::system::git::{Call, Git};

/// Reads the output of `git diff --numstat -z`.
pub fn parse_numstat(output: &str) -> Vec<ChangedFile> {
    let mut fields = output.split('\0');
    let mut files = Vec::new();
    while let Some(field) = fields.next() {
        let [added, removed, path] = field.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
        // A rename leaves the path empty, and gives the old and the new one as fields of their own.
        let renamed_from = path.is_empty().then(|| fields.next().unwrap_or_default().to_owned());
        let path = if path.is_empty() { fields.next().unwrap_or_default() } else { path };
        let lines = [added, removed].iter().filter_map(|count| count.trim().parse::<u64>().ok()).sum();
        files.push(ChangedFile { path: path.to_owned(), renamed_from, lines });
    }
    files
}

/// The options of `git log` whose output [`parse_raw_log`] reads.
pub const RAW_LOG: [&str; 8] =
    ["-z", "--format=%H %ct", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-color"];

pub struct Commit {
    pub id: String,
    pub time: i64,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub path: String,
    pub old_blob: String,
    pub new_blob: String,
    pub deleted: bool,
}

impl Entry {
    /// Whether it gives the path a new content. A change of mode does not.
    pub fn writes(&self) -> bool {
        !self.deleted && self.old_blob != self.new_blob
    }
}

/// `git log` of just these commits, less the merges, which bring other people's lines.
pub fn of(git: &Git, commits: &BTreeSet<String>, options: &[&str]) -> Result<String> {
    if commits.is_empty() {
        return Ok(String::new());
    }
    git.args(["log", "--ignore-missing", "--no-walk", "--no-merges", "--stdin"]).args(options).fed(commits).text()
}

/// Every edit of `paths` in the commits of a `git log`. A merge that took one side whole is none.
pub fn edits<'a>(log: Call, paths: impl IntoIterator<Item = &'a str>) -> Result<Vec<Commit>> {
    Ok(parse_raw_log(&log.args(RAW_LOG).args(["--full-history", "-c", "--"]).args(paths).text()?))
}

/// Reads `ID TIME` headers, each followed by pairs of `:MODE MODE BLOB BLOB STATUS` and a path. Under `-c` a merge
/// has one more mode and blob for each further parent, and gets an entry for each.
pub fn parse_raw_log(log: &str) -> Vec<Commit> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = log.split('\0');
    while let Some(field) = fields.next() {
        match field.split_whitespace().collect::<Vec<_>>()[..] {
            [id, time] => commits.push(Commit { id: id.into(), time: time.parse().unwrap_or(0), entries: Vec::new() }),
            [_, ref modes_and_blobs @ .., new, status] => {
                let Some((path, commit)) = fields.next().zip(commits.last_mut()) else { continue };
                commit.entries.extend(modes_and_blobs[modes_and_blobs.len() / 2..].iter().map(|old| Entry {
                    path: path.into(),
                    old_blob: (*old).into(),
                    new_blob: new.into(),
                    deleted: status.starts_with('D'),
                }));
            }
            _ => {}
        }
    }
    commits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_edits_renames_and_binaries() {
        let files = parse_numstat("3\t2\ta\tb.rs\x001\t0\t\0old.rs\0new.rs\0-\t-\tlogo.png\0");
        let files: Vec<_> = files.iter().map(|file| (file.path.as_str(), file.lines)).collect();
        assert_eq!(files, [("a\tb.rs", 5), ("new.rs", 1), ("logo.png", 0)]);
    }
}
