//! One look at one file.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use donegate_rules::attribution::{File, Fingerprint, Inode, Mode, Stamp, Stat};
use rustix::fs::OFlags;

use crate::id::of_blob;

/// Larger files are known by their size and time, and their content is not kept.
pub const MAX_CONTENT: u64 = 1 << 20;

pub fn stamp_of(metadata: &Metadata) -> Stamp {
    Stamp { inode: metadata.ino(), length: metadata.len(), changed: changed_at(metadata) }
}

/// Reads a file as git sees it: a symbolic link is its target's name.
pub(crate) fn read_file(path: &Path, hash: gix::hash::Kind) -> Option<File> {
    let now = file_clock();
    let metadata = fs::symlink_metadata(path).ok().filter(|it| it.is_file() || it.is_symlink())?;
    let content = (metadata.len() <= MAX_CONTENT).then(|| content(path, &metadata).ok()).flatten();
    let print = match &content {
        Some(content) => Fingerprint::new(of_blob(hash, content), content),
        None => {
            let stand_in = format!("{} {} {:?}", metadata.ino(), metadata.len(), metadata.modified().ok());
            Fingerprint::new(of_blob(hash, stand_in.as_bytes()), b"")
        }
    };
    let born = metadata.created().ok().filter(|born| *born > SystemTime::UNIX_EPOCH && metadata.nlink() == 1);
    let (inode, changed) = (born.map(|born| Inode { inode: metadata.ino(), born }), changed_at(&metadata));
    // Where times are whole seconds, a second write may come long after the first and get the same one.
    let stamp = (changed < now && metadata.ctime_nsec() != 0 && content.is_some()).then(|| stamp_of(&metadata));
    let mode = match metadata.mode() & 0o100 {
        _ if metadata.is_symlink() => Mode::Link,
        0 => Mode::Plain,
        _ => Mode::Executable,
    };
    Some(File { stat: Stat { print, mode, inode, stamp }, content: content.map(Arc::from), changed })
}

/// When a file or a folder was last written or renamed.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    let nanoseconds = u32::try_from(metadata.ctime_nsec()).unwrap_or(0);
    SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0).cast_unsigned(), nanoseconds)
}

fn content(path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if metadata.is_symlink() {
        return Ok(fs::read_link(path)?.into_os_string().into_vec());
    }
    // The file may have been swapped for a link or a pipe since it was looked at.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let mut content = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or(0) + 1);
    fs::File::options().read(true).custom_flags(flags).open(path)?.take(MAX_CONTENT).read_to_end(&mut content)?;
    Ok(content)
}

/// The clock that stamps files. It lags the system clock, so no later file carries an earlier time.
pub fn file_clock() -> SystemTime {
    #[cfg(target_os = "linux")]
    let clock = rustix::time::ClockId::RealtimeCoarse;
    #[cfg(not(target_os = "linux"))]
    let clock = rustix::time::ClockId::Realtime;
    SystemTime::UNIX_EPOCH + Duration::try_from(rustix::time::clock_gettime(clock)).unwrap_or_default()
}
