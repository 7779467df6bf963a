//! What a diff must contain to vouch for a document.

use std::cmp::Reverse;

use donegate_rules::error::Result;
use donegate_rules::items::{Content, FileChange, REQUIRED_LINES, is_docs};

use super::blobs::Blobs;
use crate::system::git::Git;

/// How many of a diff's largest files are read.
const MOST_READ: usize = 200;

/// One file of a diff, under its new name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    /// Added and removed together. A binary file has none.
    pub lines: u64,
}

/// The files of a diff that count as code.
pub fn code<'a>(files: impl IntoIterator<Item = &'a ChangedFile>) -> impl Iterator<Item = &'a ChangedFile> {
    files.into_iter().filter(|file| file.lines > 0 && !is_docs(&file.path))
}

/// The largest code files of a diff, less the lines that are blank, comments, stubs or removed tests. Those are looked
/// for between the parent of `first` and `last`, so what this clone has not seen counts as it was given.
pub fn real_lines(git: &Git, diff: &[ChangedFile], first: &str, last: &str) -> Result<Vec<ChangedFile>> {
    let mut files: Vec<_> = code(diff).filter(|file| !file.path.contains('\n')).cloned().collect();
    files.sort_by_key(|file| Reverse(file.lines));
    files.truncate(MOST_READ);
    let names = |file: &ChangedFile| {
        let before = file.renamed_from.as_ref().filter(|it| !it.contains('\n')).unwrap_or(&file.path);
        [format!("{first}^:{before}"), format!("{last}:{}", file.path)]
    };
    let (blobs, mut found) = (Blobs::load(git, &Vec::from_iter(files.iter().flat_map(names)))?, 0);
    files.retain_mut(|file| {
        let is_needed = found < REQUIRED_LINES;
        if is_needed {
            let texts = names(file).map(|name| blobs.id(&name).map(|_| blobs.content(&name)));
            let [before, now] = texts.map(|text| text.map_or(Content::Absent, Content::Bytes));
            let change = FileChange::read(&file.path, before, now);
            let [blank_before, blank_now] = texts.map(|text| blank_lines(text.unwrap_or_default()));
            let unreal = (change.added() + change.removed()).saturating_sub(change.real());
            file.lines = file.lines.saturating_sub(unreal + blank_before.abs_diff(blank_now));
            found += file.lines;
        }
        is_needed
    });
    Ok(files)
}

fn blank_lines(text: &[u8]) -> u64 {
    text.split_inclusive(|byte| *byte == b'\n').filter(|line| line.trim_ascii().is_empty()).count() as u64
}

/// As few of `files`, in their order, as have the required lines; or else how many lines they all have.
pub fn enough<T>(files: Vec<T>, lines_of: impl Fn(&T) -> u64) -> Result<Vec<T>, u64> {
    let (mut taken, mut lines) = (Vec::new(), 0u64);
    for file in files {
        lines = lines.saturating_add(lines_of(&file));
        taken.push(file);
        if lines >= REQUIRED_LINES {
            return Ok(taken);
        }
    }
    Err(lines)
}
