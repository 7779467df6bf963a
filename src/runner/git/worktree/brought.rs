//! What was put into a worktree for its tasks to use: by the setup, by a repair, or as a copy of the user's dependency
//! folders. None of it is ever committed, whatever an agent does with it or with the ignore rules.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::untracked::{is_cache, is_junk};
use super::{Worktree, is_secret, remove_path};
use crate::system::dependencies::{self, Dependencies, is_manifest, place};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Brought {
    /// Untracked files and folders.
    paths: BTreeMap<PathBuf, Item>,
    /// The tracked files that the setup changed.
    edits: BTreeMap<PathBuf, Edit>,
    /// The contents of those that are secret, as they were brought. No copy of one is committed either.
    pub secrets: BTreeSet<Vec<u8>>,
    pub(super) empty_folders: BTreeSet<PathBuf>,
    /// Which version of the plan's dependency folders it has.
    pub version: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Item {
    /// A copy of a dependency folder, which outlasts a reset.
    is_copy: bool,
    fingerprint: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Edit {
    /// `MODE,BLOB` in the index before the setup.
    entry: String,
    /// What the setup made of it; `None` if it removed it.
    content: Option<Vec<u8>>,
}

/// JSON can hold a list of `OsString`s, whatever their bytes.
#[derive(Serialize, Deserialize)]
struct Stored(Vec<(OsString, Item)>, Vec<(OsString, Edit)>, BTreeSet<Vec<u8>>);

impl From<Brought> for Stored {
    fn from(Brought { paths, edits, secrets, .. }: Brought) -> Self {
        Self(
            paths.into_iter().map(|(path, it)| (path.into(), it)).collect(),
            edits.into_iter().map(|(path, it)| (path.into(), it)).collect(),
            secrets,
        )
    }
}

impl From<Stored> for Brought {
    fn from(Stored(paths, edits, secrets): Stored) -> Self {
        let paths = paths.into_iter().map(|(path, it)| (path.into(), it)).collect();
        Self {
            paths,
            edits: edits.into_iter().map(|(path, it)| (path.into(), it)).collect(),
            secrets,
            ..Self::default()
        }
    }
}

impl Brought {
    pub fn has(&self, path: &Path) -> bool {
        self.has_edited(path) || path.ancestors().any(|it| it != dependencies::OUTSIDE && self.paths.contains_key(it))
    }

    pub(super) fn has_edited(&self, path: &Path) -> bool {
        self.edits.contains_key(path)
    }

    pub(super) fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    pub(super) fn has_any_below(&self, folder: &Path) -> bool {
        self.paths.range(folder.to_owned()..).next().is_some_and(|(path, _)| path.starts_with(folder))
    }

    /// Returns whether it had brought anything.
    pub(super) fn forget_setup(&mut self) -> bool {
        let had_any =
            self.has_edits() || !self.empty_folders.is_empty() || self.paths.values().any(|item| !item.is_copy);
        self.paths.retain(|_, item| item.is_copy);
        self.empty_folders.clear();
        self.forget_edits();
        had_any
    }

    pub(super) fn forget_edits(&mut self) {
        self.edits.clear();
    }

    pub fn copies(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().filter(|(_, item)| item.is_copy).map(|(path, _)| path.clone())
    }
}

impl Worktree<'_> {
    /// Copies those of the `wanted` dependency folders that it lacks. A link to the user's own is no substitute.
    pub fn provide(&mut self, from: &Dependencies, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        for name in from.folders.keys().filter(|name| wanted(name)) {
            let target = place(&self.path, name);
            if target
                .canonicalize()
                .is_ok_and(|real| target.is_symlink() && real.starts_with(&self.repository.checkout))
            {
                remove_path(&target);
            }
            if target.symlink_metadata().is_err() && target.parent().is_some_and(Path::is_dir) {
                from.copy(name, &self.path).inspect_err(|_| remove_path(&target))?;
                self.adopt(name);
            }
        }
        Ok(())
    }

    /// Takes a dependency folder as it is now for the worktree's own copy.
    pub fn adopt(&mut self, name: &Path) {
        let is_copy = self.brought.paths.get(name).is_none_or(|item| item.is_copy);
        self.brought.paths.insert(name.to_owned(), Item { is_copy, fingerprint: self.fingerprint(name) });
    }

    /// Removes the copies that a task has changed, or `all`.
    pub fn discard_copies(&mut self, all: bool) {
        for name in self.brought.copies().collect::<Vec<_>>() {
            if all || self.brought.paths[&name].fingerprint != self.fingerprint(&name) {
                remove_path(&place(&self.path, &name));
                self.brought.paths.remove(&name);
            }
        }
    }

    /// Notes all that git does not track as brought, as it is now. So are changes of tracked files, `with_edits`.
    pub fn note_brought(&mut self, with_edits: bool) -> Result<()> {
        self.unhide()?;
        let mut names: BTreeSet<_> = self.brought.paths.keys().cloned().collect();
        for dirty in self.status(&["--ignored=matching"])? {
            if dirty.is_new && (with_edits || dirty.is_unstaged) {
                let path: PathBuf = dirty.path.components().collect();
                names.extend(
                    (!self.brought.has(&path))
                        .then(|| dependencies::installed_around(&self.path, &path).unwrap_or(path)),
                );
            } else if with_edits && !self.path.join(&dirty.path).is_dir() {
                let listing =
                    self.git().args(["--literal-pathspecs", "ls-tree", "HEAD", "--"]).args([&dirty.path]).text()?;
                let entry = listing.split('\t').next().unwrap_or_default().replace(" blob ", ",");
                let content = fs::read(self.path.join(&dirty.path)).ok();
                self.brought.edits.insert(dirty.path, Edit { entry, content });
            }
        }
        // Git does not report a folder that a setup leaves empty. What a task puts into it is the task's.
        let is_empty = |path: &PathBuf| fs::read_dir(self.path.join(path)).is_ok_and(|mut it| it.next().is_none());
        self.brought.empty_folders.extend(self.untracked()?.into_iter().filter(is_empty).collect::<Vec<_>>());
        for name in names {
            let is_copy = self.brought.paths.get(&name).is_some_and(|item| item.is_copy);
            self.brought.paths.insert(name.clone(), Item { is_copy, fingerprint: self.fingerprint(&name) });
        }
        let files = self.brought.paths.keys().chain(self.brought.edits.keys()).map(|path| self.path.join(path));
        let secrets = files.filter(|file| file.is_file() && is_secret(file)).filter_map(|file| fs::read(file).ok());
        self.brought.secrets.extend(secrets.filter(|secret| !secret.is_empty()).collect::<Vec<_>>());
        Ok(())
    }

    /// The brought paths that are no longer as they were brought.
    pub(super) fn touched(&self) -> Vec<PathBuf> {
        let paths = self.brought.paths.iter().filter(|(name, item)| item.fingerprint != self.fingerprint(name));
        paths.map(|(name, _)| name.clone()).collect()
    }

    pub fn is_dependency(&self, path: &Path) -> bool {
        path == dependencies::OUTSIDE || dependencies::folder_of(&self.path, path).is_some()
    }

    /// Of the files at or below a path. What tools write as they run does not count.
    fn fingerprint(&self, name: &Path) -> u64 {
        let top = place(&self.path, name);
        if is_cache(&top) && !self.is_dependency(name) {
            return 0;
        }
        let entries = WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(|it| !is_junk(it.path()));
        let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
        files.fold(0, |sum: u64, entry| {
            let mut hasher = DefaultHasher::new();
            (entry.path(), entry.metadata().ok().map(|it| (it.ctime(), it.ctime_nsec(), it.len()))).hash(&mut hasher);
            sum.wrapping_add(hasher.finish())
        })
    }

    /// Stages what the agent changed in the files that the setup changed, and nothing of the setup's. Returns the
    /// files in which the two cannot be told apart.
    pub(super) fn stage_around_edits(&self) -> Result<Vec<PathBuf>> {
        let mut entangled = Vec::new();
        for (path, edit) in &self.brought.edits {
            let mut entry = edit.entry.clone();
            if fs::read(self.path.join(path)).ok() != edit.content {
                match self.without_edit(path, edit) {
                    Some(merged) => entry = merged,
                    None => entangled.push(path.clone()),
                }
            }
            let mut info = OsString::from(format!("{entry},"));
            info.push(path);
            self.git().args(["update-index", "--add", "--cacheinfo"]).args([info]).bytes()?;
        }
        Ok(entangled)
    }

    /// The index entry of a file with the agent's change and without the setup's.
    fn without_edit(&self, path: &Path, edit: &Edit) -> Option<String> {
        let (mode, blob) = edit.entry.split_once(',')?;
        let scratch = tempfile::tempdir().ok()?;
        let [original, brought, file] = [scratch.path().join("a"), scratch.path().join("b"), self.path.join(path)];
        let mut as_path = OsString::from("--path=");
        as_path.push(path);
        fs::write(&original, self.git().args(["cat-file", "--filters"]).args([&as_path]).args([blob]).bytes().ok()?)
            .ok()?;
        fs::write(&brought, edit.content.as_ref()?).ok()?;
        let is_merged = self.git().args(["merge-file"]).args([&original, &brought, &file]).bytes().is_ok();
        // An installer writes a lock file whole, and the task's new dependency must land in it.
        let merged = if is_merged { &original } else { Some(&file).filter(|_| is_manifest(path))? };
        let blob = self.git().args(["hash-object", "-w"]).args([&as_path]).args([merged]).text().ok()?;
        Some(format!("{mode},{blob}"))
    }

    /// Takes away what the setup did to paths that are about to get a task's work.
    pub(super) fn make_way_for(&mut self, paths: &[PathBuf]) -> Result<()> {
        let edited: Vec<_> = paths.iter().filter(|path| self.brought.edits.remove(*path).is_some()).cloned().collect();
        for path in paths.iter().filter(|path| self.brought.paths.remove(*path).is_some()) {
            remove_path(&self.path.join(path));
        }
        self.restore("HEAD", &edited)
    }

    /// Keeps an agent's own `git add` from taking what was brought, or a secret. Returns the setting that its git must get.
    pub fn shield(&self) -> Result<Option<OsString>> {
        self.git().args(["update-index", "--skip-worktree", "-z", "--stdin"]).for_paths(self.brought.edits.keys())?;
        if self.brought.paths.is_empty() && self.withheld_secrets.is_empty() {
            return Ok(None);
        }
        let configured = self.git().args(["config", "--path", "core.excludesFile"]).text().map(PathBuf::from).ok();
        let config_home = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let usual = config_home.or_else(|| Some(std::env::home_dir()?.join(".config"))).map(|it| it.join("git/ignore"));
        let mut rules = configured.or(usual).and_then(|file| fs::read(file).ok()).unwrap_or_default();
        for path in
            self.brought.paths.keys().chain(&self.withheld_secrets).filter(|path| *path != dependencies::OUTSIDE)
        {
            rules.extend(b"\n/");
            rules.extend(path.as_os_str().as_bytes().iter().flat_map(|&byte| match byte {
                b'\n' => vec![b'?'],
                b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', byte],
                _ => vec![byte],
            }));
        }
        let (excludes, config) = (self.git_dir.join("donegate-exclude"), self.git_dir.join("donegate-config"));
        fs::write(&excludes, rules).context(excludes.display())?;
        self.git().args(["config", "--file"]).args([&config]).args(["core.excludesFile"]).args([&excludes]).bytes()?;
        // Only in this worktree, and not in the repositories that the project's tests make.
        let name = self.git_dir.file_name().unwrap_or_default().display();
        let file = config.to_string_lossy().replace('\'', r"'\''");
        Ok(Some(format!("'includeIf.gitdir:**/worktrees/{name}.path'='{file}'").into()))
    }
}
