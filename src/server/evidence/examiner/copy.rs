//! Every file of a work tree, ignored ones too: a stamp of them, and a scratch copy.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use donegate_watchers::{NEST, changed_at, names};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::Fingerprint;
use crate::server::runs::Version;
use crate::system::dependencies::{self, Dependencies};
use crate::system::environment::Environment;

const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 2 << 30;

pub struct Copy {
    /// It also takes the copy of a virtual environment that is outside the work tree.
    _folder: TempDir,
    tree: PathBuf,
    /// What commands need in order to use the copy, and not the original.
    pub env: Environment,
}

/// Calls `visit` for each entry, folders first. It says whether a folder is entered.
fn walk(root: &Path, mut visit: impl FnMut(&str, &Metadata) -> io::Result<bool>) -> io::Result<()> {
    let (mut folders, mut count) = (vec![String::new()], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(names::on_disk(root, &folder))? {
            let entry = entry?;
            let (path, metadata) = (names::join(&folder, &names::of(Path::new(&entry.file_name()))), entry.metadata()?);
            count += 1;
            if count > MOST_FILES {
                return Err(io::Error::other(format!("it has over {MOST_FILES} files")));
            }
            if entry.file_name() != ".git" && path != NEST && visit(&path, &metadata)? && metadata.is_dir() {
                folders.push(path);
            }
        }
    }
    Ok(())
}

/// Changes when any file is written, added or removed.
pub fn stamp(root: &Path) -> Option<Fingerprint> {
    let mut digest = Sha256::new();
    let visit = |path: &str, file: &Metadata| {
        digest.update(format!("{path}\0{} {} {}\0", file.len(), file.ctime(), file.ctime_nsec()));
        Ok(true)
    };
    walk(root, visit).ok()?;
    Some(digest.finalize().into())
}

impl Copy {
    /// `is_wanted` gets each file outside the dependency folders, and when it was written. Caches are left out.
    pub fn of(root: &Path, env: Environment, is_wanted: &dyn Fn(&str, SystemTime) -> bool) -> io::Result<Self> {
        // It has the project's secret files too.
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("donegate-copy-").permissions(private).tempdir()?;
        let tree = folder.path().join(root.file_name().unwrap_or("tree".as_ref()));
        fs::create_dir(&tree)?;
        let (mut copy, mut bytes, mut installed) = (Self { _folder: folder, tree, env }, 0, Vec::new());
        walk(root, |path, file| {
            let (from, to) = (names::on_disk(root, path), names::on_disk(copy.path(), path));
            if file.is_dir() {
                let inside = names::on_disk(Path::new(""), path);
                if dependencies::folder_of(root, &inside).is_some() {
                    installed.push(inside);
                    return Ok(false);
                }
                return if from.join("CACHEDIR.TAG").exists() { Ok(false) } else { fs::create_dir(to).map(|()| true) };
            }
            if file.is_symlink() {
                let target = from.read_link()?;
                let inside = target.strip_prefix(root).map(|inside| copy.path().join(inside));
                std::os::unix::fs::symlink(inside.unwrap_or(target), to)?;
            } else if file.is_file() && is_wanted(path, changed_at(file)) {
                bytes += file.len();
                if bytes > MOST_BYTES {
                    return Err(io::Error::other(format!("it has over {} GiB", MOST_BYTES >> 30)));
                }
                fs::copy(from, &to)?;
                fs::File::open(to)?.set_modified(file.modified()?)?;
            }
            Ok(false)
        })?;
        let dependencies = Dependencies::of_checkout(root, &installed, &copy.env);
        dependencies.copy_all(&copy.tree).map_err(|error| io::Error::other(error.cause))?;
        copy.env.extend(dependencies.variables(&copy.tree, &copy.env));
        Ok(copy)
    }

    pub fn path(&self) -> &Path {
        &self.tree
    }

    /// A file that is gone or behind a link is left alone.
    pub fn make_executable(&self, paths: &[String]) -> io::Result<()> {
        let is_link = |place: &str| names::on_disk(self.path(), place).is_symlink();
        for path in paths.iter().filter(|path| !names::folders_above(path).any(is_link)) {
            let file = names::on_disk(self.path(), path);
            if let Some(found) = file.symlink_metadata().ok().filter(Metadata::is_file) {
                fs::set_permissions(file, fs::Permissions::from_mode(found.mode() | 0o100))?;
            }
        }
        Ok(())
    }

    pub fn undo(&self, files: &[(String, Version)]) -> io::Result<()> {
        for (path, version) in files {
            let file = names::on_disk(self.path(), path);
            // A link may lead out of the copy.
            let is_link = |place: &str| names::on_disk(self.path(), place).is_symlink();
            match version {
                _ if names::folders_above(path).any(is_link) => {
                    return Err(io::Error::other(format!("{path} is in a link")));
                }
                Version::Absent => _ = fs::remove_file(file),
                Version::Read(bytes) if !is_link(path) => {
                    file.parent().map(fs::create_dir_all).transpose()?;
                    fs::write(file, bytes)?;
                }
                _ => return Err(io::Error::other(format!("{path} cannot be put back as it was"))),
            }
        }
        Ok(())
    }
}
