//! Edits of work-tree files that can be undone to the byte, as long as nobody has edited them since.

use std::fs;
use std::path::{Path, PathBuf};

use donegate_rules::error::Result;
use serde::{Deserialize, Serialize};

use super::{Change, Project};
use crate::system::files;

#[derive(Serialize, Deserialize)]
struct Record {
    /// `None` where there was no file.
    before: Option<Vec<u8>>,
    after: String,
    new_folders: Vec<PathBuf>,
}

impl Record {
    /// The record of `file`, if it still is as we left it.
    fn current(project: &Project, file: &str) -> Option<Self> {
        let record: Self = serde_json::from_slice(&fs::read(record_path(project, file)).ok()?).ok()?;
        (fs::read(project.root.join(file)).ok()? == record.after.as_bytes()).then_some(record)
    }
}

pub fn edit(project: &Project, file: &str, after: String) -> [Change; 2] {
    let path = project.root.join(file);
    let write = Change::Write { path: path.clone(), content: after.clone().into(), mode: 0o644 };
    let record = match Record::current(project, file) {
        Some(earlier) => Record { after, ..earlier },
        None => {
            let new_folders = folders(file).filter(|folder| !project.root.join(folder).exists()).collect();
            Record { before: fs::read(path).ok(), after, new_folders }
        }
    };
    let content = serde_json::to_vec(&record).expect("a record holds only bytes and text");
    [Change::Remember { path: record_path(project, file), content }, write]
}

/// Puts `file` back. `strip` takes our part out of a text, and gives `None` where nothing else is in it.
pub fn undo(project: &Project, file: &str, strip: impl Fn(&str) -> Result<Option<String>>) -> Result<Vec<Change>> {
    let path = project.root.join(file);
    let Ok(now) = fs::read(&path) else { return Ok(Vec::new()) };
    let (base, new_folders) = match Record::current(project, file) {
        Some(record) => (record.before, record.new_folders),
        None => (Some(now.clone()), folders(file).collect()),
    };
    // Even the original may hold our hook, from a colleague's `init` or an earlier one.
    let text = files::decode(base.as_deref().unwrap_or_default());
    let restored = strip(&text)?.and_then(|stripped| if stripped == text { base } else { Some(stripped.into()) });
    Ok(match restored {
        Some(content) if content == now => Vec::new(),
        Some(content) => vec![Change::Write { path, content, mode: 0o644 }],
        None => {
            let folders = new_folders.iter().map(|folder| Change::Tidy(project.root.join(folder)));
            std::iter::once(Change::Remove(path)).chain(folders).collect()
        }
    })
}

pub fn forget(project: &Project) -> Option<Change> {
    Some(records(project)).filter(|folder| folder.exists()).map(Change::Forget)
}

/// The folders above a relative path, deepest first.
fn folders(file: &str) -> impl Iterator<Item = PathBuf> {
    Path::new(file).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).map(PathBuf::from)
}

fn records(project: &Project) -> PathBuf {
    project.git_dir.join("donegate-originals")
}

fn record_path(project: &Project, file: &str) -> PathBuf {
    records(project).join(file.replace('/', "%"))
}
