//! Reads what has been added to a reflog file.

use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bstr::ByteSlice;
use donegate_rules::attribution::Stamp;

use super::refs::LogEntry;
use crate::file::stamp_of;
use crate::id::Id;

/// How far a log has been read. Git rewrites logs and inodes are reused, so the last line is checked.
#[derive(Clone)]
pub(super) struct Cursor {
    end: u64,
    last_line: Vec<u8>,
    stamp: Stamp,
}

/// The entries after `cursor`, and the cursor that follows them.
pub(super) fn tail(path: &Path, cursor: Option<&Cursor>) -> io::Result<(Vec<LogEntry>, Cursor)> {
    let stamp = stamp_of(&fs::metadata(path)?);
    if let Some(cursor) = cursor.filter(|cursor| cursor.stamp == stamp) {
        return Ok((Vec::new(), cursor.clone()));
    }
    let file = fs::File::open(path)?;
    let read_from = |offset: u64| {
        let mut text = vec![0; stamp.length.saturating_sub(offset) as usize];
        file.read_exact_at(&mut text, offset).map(|()| text)
    };
    let resumed = cursor.and_then(|Cursor { end, last_line, .. }| {
        let start = end - last_line.len() as u64;
        Some((start, last_line.len(), read_from(start).ok().filter(|text| text.starts_with(last_line))?))
    });
    let (start, known, mut text) = match resumed {
        Some(resumed) => resumed,
        None => (0, 0, read_from(0)?),
    };
    // A line that git is still writing is left for the next call.
    text.truncate(text.rfind_byte(b'\n').map_or(0, |end| end + 1));
    let entries = gix::refs::file::log::iter::forward(&text[known..]).flatten().filter_map(|line| {
        let (old, new) = (Id::parse(line.previous_oid), Id::parse(line.new_oid)?);
        Some(LogEntry { old, new, time: line.signature.seconds(), message: line.message.to_string() })
    });
    let last_line = text.lines_with_terminator().next_back().unwrap_or_default().to_owned();
    Ok((entries.collect(), Cursor { end: start + text.len() as u64, last_line, stamp }))
}
