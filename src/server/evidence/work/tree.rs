//! A work tree's state, read without running any program that its repository names.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use sha2::{Digest, Sha256};

use crate::server::evidence::blobs::FILE_LIMIT;
use crate::server::evidence::log;
use crate::system::environment::Environment;
use crate::system::git::Git;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Tree {
    pub(super) root: PathBuf,
    pub(super) git: Git,
    /// Absent before the first commit.
    pub(super) head: Option<String>,
    /// Whatever differs from `head`, tracked files first.
    pub(super) dirty: Vec<String>,
    status: String,
}

impl Tree {
    pub fn read(root: &Path, env: &Environment) -> Result<Self> {
        let git = Git::unattended(root, env, Instant::now() + TIMEOUT).var("GIT_NO_LAZY_FETCH", "1");
        let filters = git.settings()?.into_iter().filter(|(key, _)| key.starts_with("filter."));
        let programs = filters.map(|(key, _)| key).chain(["core.fsmonitor".to_owned()]);
        let git = git.overridden_by(programs.map(|key| (key, String::new())));
        let status = git
            .args([
                "status",
                "--porcelain=v2",
                "-z",
                "--branch",
                "--no-ahead-behind",
                "--no-renames",
                "--untracked-files=all",
                "--ignore-submodules=dirty",
            ])
            .text()?;
        let head = status.split('\0').find_map(|entry| entry.strip_prefix("# branch.oid "));
        Ok(Self {
            root: root.to_owned(),
            git,
            head: head.filter(|id| *id != "(initial)").map(str::to_owned),
            dirty: status.split('\0').filter_map(dirty_path).map(str::to_owned).collect(),
            status,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The subject and the size of each commit, latest first.
    pub fn describe(&self, commits: &BTreeSet<String>) -> Result<String> {
        log::of(
            &self.git,
            commits,
            &["--format=%h %s", "--shortstat", "--no-textconv", "--no-ext-diff", "--no-show-signature", "--no-color"],
        )
    }

    /// With their commit times, newest first.
    pub(super) fn branch_tips(&self) -> Result<Vec<(String, i64)>> {
        let format = "--format=%(objectname) %(committerdate:unix)";
        let tips =
            self.git.args(["for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes"]).text()?;
        let tips = tips.lines().filter_map(|line| line.split_once(' '));
        let mut tips: Vec<_> = tips.filter_map(|(id, time)| Some((id.to_owned(), time.parse().ok()?))).collect();
        tips.dedup();
        Ok(tips)
    }

    /// Changes whenever a file that git does not ignore does. There is none where nested repositories hide
    /// part of the tree.
    pub fn fingerprint(&self) -> Option<String> {
        if self.root.join(".gitmodules").exists() {
            return None;
        }
        let mut digest =
            Sha256::new().chain_update(self.root.as_os_str().as_encoded_bytes()).chain_update(&self.status);
        for path in &self.dirty {
            match (fs::symlink_metadata(self.root.join(path)), self.content(path)) {
                (_, Some(content)) => digest.update(Sha256::digest(content)),
                (Ok(folder), _) if folder.is_dir() => return None,
                (Ok(other), _) => digest.update(format!("{} {} {}", other.len(), other.ctime(), other.ctime_nsec())),
                (Err(_), _) => {}
            }
        }
        Some(base16ct::lower::encode_string(&digest.finalize()))
    }

    /// The bytes of a regular file within the limit.
    pub(super) fn content(&self, path: &str) -> Option<Vec<u8>> {
        let path = self.root.join(path);
        fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && file.len() <= FILE_LIMIT)?;
        fs::read(path).ok()
    }
}

/// The path comes after a fixed number of fields for each kind of entry.
fn dirty_path(entry: &str) -> Option<&str> {
    let fields = match entry.chars().next()? {
        '1' => 8,
        'u' => 10,
        '?' => 1,
        _ => return None,
    };
    entry.splitn(fields + 1, ' ').nth(fields)
}
