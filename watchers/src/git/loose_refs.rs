//! References kept as files, read without the caches that go stale within one clock tick.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::log_tail::{Cursor, tail};
use super::refs::{Backend, Head, LogEntry, STASH};
use crate::error::Trouble;
use crate::id::{Id, id};
use crate::{names, parallel};

pub(crate) struct LooseRefs {
    common_dir: PathBuf,
    store: gix::refs::file::Store,
    cursors: HashMap<PathBuf, Cursor>,
    trouble: Trouble,
}

impl LooseRefs {
    pub fn new(common_dir: &Path, hash: gix::hash::Kind, trouble: Trouble) -> Self {
        let store = gix::refs::file::Store::at(common_dir.to_owned(), hash);
        Self { common_dir: common_dir.to_owned(), store, cursors: HashMap::new(), trouble }
    }

    fn tip(&self, name: &str) -> Option<Id> {
        // Room for the longest id. There may be thousands, and `fs::read` takes two system calls more.
        let mut content = [0; 80];
        let path = names::on_disk(&self.common_dir, name);
        if let Some(length) =
            self.trouble.check_file(&path, fs::File::open(&path).and_then(|mut it| it.read(&mut content)))
        {
            return Id::parse(content[..length].trim_ascii());
        }
        let packed = self.trouble.check(self.store.open_packed_buffer())??;
        Some(id(packed.try_find(names::decode(name).as_bstr()).ok()??.object()))
    }

    fn collect_names(&self, folder: &str, found: &mut BTreeSet<String>) {
        let path = names::on_disk(&self.common_dir, folder);
        let entries = self.trouble.check_file(&path, fs::read_dir(&path));
        for entry in entries.into_iter().flatten().flatten() {
            let name = names::join(folder, &names::of(entry.file_name().as_ref()));
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.collect_names(&name, found);
            } else if !name.ends_with(".lock") {
                found.insert(name);
            }
        }
    }

    fn tails(&mut self, paths: Vec<PathBuf>) -> Vec<Vec<LogEntry>> {
        let tails: Vec<_> = parallel::map(&paths, |path| tail(path, self.cursors.get(path))).collect();
        let logs = paths.into_iter().zip(tails).map(|(path, tail)| match tail {
            Ok((entries, cursor)) => {
                self.cursors.insert(path, cursor);
                entries
            }
            Err(error) => {
                self.cursors.remove(&path);
                // Git may have cut the log short while it was read, and its event is then on the way.
                if error.kind() != ErrorKind::UnexpectedEof {
                    self.trouble.check_file::<()>(&path, Err(error));
                }
                Vec::new()
            }
        });
        logs.collect()
    }
}

impl Backend for LooseRefs {
    fn head(&mut self, git_dir: &Path) -> Head {
        let content = fs::read(git_dir.join("HEAD")).unwrap_or_default();
        match content.trim_ascii().strip_prefix(b"ref: ").map(names::encode) {
            Some(branch) => Head { commit: self.tip(&branch), branch: Some(branch.into_owned()) },
            None => Head { commit: Id::parse(content.trim_ascii()), branch: None },
        }
    }

    fn head_log(&mut self, git_dir: &Path) -> Vec<LogEntry> {
        self.tails(vec![git_dir.join("logs/HEAD")]).remove(0)
    }

    fn tips(&mut self, only: Option<&BTreeSet<String>>) -> BTreeMap<String, Option<Id>> {
        let look_up = |names: &BTreeSet<String>| {
            parallel::map(&Vec::from_iter(names), |&name| (name.clone(), self.tip(name))).collect()
        };
        if let Some(names) = only {
            return look_up(names);
        }
        // Loose before packed: packing writes the packed entry first and removes the loose one after.
        let mut loose = BTreeSet::new();
        self.collect_names("refs", &mut loose);
        let mut tips: BTreeMap<_, _> = look_up(&loose);
        if let Some(Some(packed)) = self.trouble.check(self.store.open_packed_buffer()) {
            for reference in packed.iter().into_iter().flatten().flatten() {
                tips.entry(names::encode(reference.name.as_bstr()).into_owned())
                    .or_insert(Some(id(reference.object())));
            }
        }
        tips
    }

    fn logs(&mut self, names: &[&str]) -> Vec<Vec<LogEntry>> {
        let folder = self.common_dir.join("logs");
        self.tails(names.iter().map(|name| names::on_disk(&folder, name)).collect())
    }

    fn stashes(&self) -> Vec<Id> {
        let log = tail(&self.common_dir.join("logs").join(STASH), None);
        log.into_iter().flat_map(|(entries, _)| entries).map(|entry| entry.new).collect()
    }
}
