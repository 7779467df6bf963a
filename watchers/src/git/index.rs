//! Holds a work tree's files against git's index. No filter program is run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use gix::index::Entry;
use gix::index::entry::Flags;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::checkout::Checkout;
use crate::file::read_file;
use crate::id::id;
use crate::{names, parallel};

#[cfg(target_os = "linux")]
const FOR_LOOKUPS: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const FOR_LOOKUPS: OFlags = OFlags::RDONLY;

pub(super) struct Index<'a> {
    pub checkout: &'a Checkout,
    pub state: gix::index::File,
}

impl Index<'_> {
    /// The folder and the name.
    fn place(&self, entry: &Entry) -> (&[u8], &[u8]) {
        let path = entry.path(&self.state).as_bytes();
        path.rfind_byte(b'/').map_or((b"", path), |at| (&path[..at], &path[at + 1..]))
    }

    /// Runs of entries that share a folder.
    fn by_folder<'a>(&'a self, entries: &'a [Entry]) -> impl Iterator<Item = &'a [Entry]> {
        entries.chunk_by(|one, next| self.place(one).0 == self.place(next).0)
    }

    /// The names of the tracked files in each folder, sorted.
    pub fn tracked(&self) -> HashMap<&[u8], Vec<&[u8]>> {
        let mut folders = HashMap::<_, Vec<_>>::new();
        for entries in self.by_folder(self.state.entries()) {
            folders.entry(self.place(&entries[0]).0).or_default().extend(entries.iter().map(|it| self.place(it).1));
        }
        folders
    }

    /// The tracked files that are edited or gone. Each is looked up from its folder, which spares the kernel the path.
    pub fn unstaged(&self) -> impl Iterator<Item = String> {
        let in_folder = |entries: &[Entry]| {
            let folder = self.checkout.work_tree.join(OsStr::from_bytes(self.place(&entries[0]).0));
            let folder = rustix::fs::open(folder, FOR_LOOKUPS | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
            let differs = |entry: &&Entry| {
                let look = |folder| rustix::fs::statat(folder, self.place(entry).1, AtFlags::SYMLINK_NOFOLLOW);
                match folder.as_ref().map_err(|error| *error).and_then(look) {
                    _ if entry.mode.is_submodule() || entry.mode.is_sparse() => false,
                    Ok(stat) => !self.has_as_it_is(entry, &stat),
                    Err(Errno::NOENT | Errno::NOTDIR) => !entry.flags.contains(Flags::SKIP_WORKTREE),
                    Err(_) => false,
                }
            };
            entries
                .iter()
                .filter(differs)
                .map(|it| names::encode(it.path(&self.state)).into_owned())
                .collect::<Vec<_>>()
        };
        let in_chunk = |chunk: &[Entry]| self.by_folder(chunk).flat_map(in_folder).collect::<Vec<_>>();
        parallel::map_chunks(self.state.entries(), in_chunk).into_iter().flatten()
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.state.entry_by_path(names::decode(path).as_bstr())
    }

    pub fn is_unedited(&self, path: &str) -> bool {
        let stat = || rustix::fs::lstat(names::on_disk(&self.checkout.work_tree, path));
        self.entry(path).is_some_and(|entry| stat().is_ok_and(|stat| self.has_as_it_is(entry, &stat)))
    }

    fn has_as_it_is(&self, entry: &Entry, now: &Stat) -> bool {
        let (then, written) = (entry.stat, self.state.timestamp());
        let changed = (i128::from(then.ctime.secs), i128::from(then.ctime.nsecs));
        // A file that was written in the same tick as the index may have been written again in it.
        let is_settled = changed < (written.unix_seconds().into(), written.nanoseconds().into());
        let path = || self.checkout.work_tree.join(OsStr::from_bytes(entry.path(&self.state)));
        (is_settled && changed == (now.st_ctime.into(), now.st_ctime_nsec.into()) && then.size == now.st_size as u32)
            || read_file(&path(), self.state.object_hash()).is_some_and(|file| file.stat.print.blob == id(entry.id))
    }
}
