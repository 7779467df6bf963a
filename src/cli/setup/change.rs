//! One change to a project, which can be shown before it is made.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use similar::{ChangeTag, TextDiff};

use super::Project;
use crate::system::files;

pub enum Change {
    /// `mode` is for a file that does not exist yet.
    Write {
        path: PathBuf,
        content: Vec<u8>,
        mode: u32,
    },
    Remove(PathBuf),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    /// Arguments to `git config --local`.
    Configure(Vec<String>),
    /// Removes a folder if nothing is left in it.
    Tidy(PathBuf),
    /// Our own bookkeeping in the git folder.
    Remember {
        path: PathBuf,
        content: Vec<u8>,
    },
    Forget(PathBuf),
}

impl Change {
    /// A heading and the lines that differ. `None` for housekeeping.
    pub fn describe(&self, project: &Project) -> Option<String> {
        Some(match self {
            Self::Write { path, content, .. } => {
                let before = fs::read(path).ok().map(|bytes| files::decode(&bytes));
                let verb = if before.is_some() { "edit" } else { "create" };
                let (before, after) = (before.unwrap_or_default(), files::decode(content));
                let diff = TextDiff::from_lines(&before, &after);
                let lines = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
                let lines: String =
                    lines.map(|line| format!("\n  {} {}", line.tag(), line.value().trim_end())).collect();
                format!("{verb} {}{lines}", project.show(path))
            }
            Self::Remove(path) => format!("remove {}", project.show(path)),
            Self::Move { from, to } => format!("move {} to {}", project.show(from), project.show(to)),
            Self::Link { path, target } => format!("link {} to {}", project.show(path), target.display()),
            Self::Configure(arguments) => {
                format!("git config {}", shlex::try_join(arguments.iter().map(String::as_str)).ok()?)
            }
            Self::Tidy(_) | Self::Remember { .. } | Self::Forget(_) => return None,
        })
    }

    pub fn apply(&self, project: &Project) -> Result<()> {
        let cannot = |verb: &str, path: &Path| format!("cannot {verb} {}", path.display());
        match self {
            Self::Write { path, content, mode } => {
                // A link into the user's dotfiles stays a link.
                let path = path.canonicalize().unwrap_or_else(|_| path.clone());
                files::write_atomically(&path, content, path.metadata().map_or(*mode, |file| file.permissions().mode()))
            }
            Self::Remove(path) => fs::remove_file(path).context(cannot("remove", path)),
            Self::Move { from, to } => fs::create_dir_all(to.parent().unwrap_or(to))
                .and_then(|()| fs::rename(from, to))
                .context(cannot("move", from)),
            Self::Link { path, target } => symlink(target, path).context(cannot("create", path)),
            Self::Configure(arguments) => {
                let arguments = ["config", "--local"].into_iter().chain(arguments.iter().map(String::as_str));
                project.git(&arguments.collect::<Vec<_>>()).map(drop)
            }
            Self::Tidy(folder) => {
                let _ = fs::remove_dir(folder);
                Ok(())
            }
            Self::Remember { path, content } => files::write_atomically(path, content, 0o600),
            Self::Forget(folder) => fs::remove_dir_all(folder).context(cannot("remove", folder)),
        }
    }
}
