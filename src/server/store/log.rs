//! The write-ahead log. A record is its length, a CRC-32, a sequence number and its rows.
//!
//! The file is overwritten from the start once redb has everything, and never needs to be erased: a
//! record counts only if its number is the next one.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use bytes::{Buf, BufMut};

use super::batch::Rows;

/// Written out once, so that most appends allocate no block and a full disk has some slack.
const RESERVED_BYTES: usize = 1 << 20;
const HEADER_BYTES: usize = 12;
const REMOVED: u32 = u32::MAX;

pub(super) struct Log {
    file: File,
    end: u64,
    sequence: u64,
    /// Records that a failed write left over. They go first, so that the log has no gap.
    unwritten: Vec<u8>,
}

/// The records after `folded`, merged, and the number of the last. `None` if some are missing.
pub(super) fn replay(path: &Path, folded: u64) -> io::Result<Option<(Rows, u64)>> {
    let bytes = if path.exists() { fs::read(path)? } else { Vec::new() };
    let (mut rest, mut rows, mut last) = (&bytes[..], Rows::new(), folded);
    let mut first = true;
    while let Some((sequence, record)) = decode(&mut rest) {
        if sequence > last + 1 {
            return Ok((!first).then_some((rows, last)));
        }
        if sequence == last + 1 {
            rows.extend(record);
            last = sequence;
        }
        first = false;
    }
    Ok(Some((rows, last)))
}

impl Log {
    /// Starts an empty log. Redb must have every record up to `sequence`.
    pub fn start(path: &Path, sequence: u64) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.write_all_at(&vec![0; RESERVED_BYTES], 0)?;
        file.set_len(RESERVED_BYTES as u64)?;
        Ok(Self { file, end: 0, sequence, unwritten: Vec::new() })
    }

    pub fn handle(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    pub fn length(&self) -> u64 {
        self.end
    }

    pub fn append(&mut self, rows: &Rows) -> io::Result<()> {
        if !rows.is_empty() {
            self.sequence += 1;
            encode(self.sequence, rows, &mut self.unwritten);
        }
        self.file.write_all_at(&self.unwritten, self.end)?;
        self.end += std::mem::take(&mut self.unwritten).len() as u64;
        Ok(())
    }

    /// Call it only when redb has every record.
    pub fn rewind(&mut self) {
        if self.end > RESERVED_BYTES as u64 {
            // A log that stays long wastes room, and is still right.
            let _ = self.file.set_len(RESERVED_BYTES as u64);
        }
        (self.end, self.unwritten) = (0, Vec::new());
    }
}

fn encode(sequence: u64, rows: &Rows, out: &mut Vec<u8>) {
    let start = out.len();
    out.put_bytes(0, HEADER_BYTES);
    out.put_u64_le(sequence);
    for ((table, key), value) in rows {
        for field in [Some(table.as_bytes()), Some(key.as_bytes()), value.as_deref()] {
            out.put_u32_le(field.map_or(REMOVED, |field| field.len() as u32));
            out.put_slice(field.unwrap_or_default());
        }
    }
    let (mut header, body) = out[start..].split_at_mut(HEADER_BYTES);
    header.put_u64_le(body.len() as u64);
    header.put_u32_le(crc32fast::hash(body));
}

fn decode(rest: &mut &[u8]) -> Option<(u64, Rows)> {
    let (length, checksum) = (usize::try_from(rest.try_get_u64_le().ok()?).ok()?, rest.try_get_u32_le().ok()?);
    let mut body = rest.split_off(..length).filter(|body| crc32fast::hash(body) == checksum)?;
    let (sequence, mut rows) = (body.try_get_u64_le().ok()?, Rows::new());
    while !body.is_empty() {
        let mut field = || match body.try_get_u32_le().ok()? {
            REMOVED => Some(None),
            length => body.split_off(..length as usize).map(Some),
        };
        let (table, key, value) = (field()??, field()??, field()?);
        rows.insert((str::from_utf8(table).ok()?.into(), str::from_utf8(key).ok()?.into()), value.map(Into::into));
    }
    Some((sequence, rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(key: &str, value: Option<&str>) -> Rows {
        Rows::from([(("table".into(), key.into()), value.map(|value| value.as_bytes().into()))])
    }

    #[test]
    fn a_log_cut_at_any_byte_replays_whole_records_only() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        for (sequence, rows) in (1..).zip([row("a", Some("1")), row("a", None), row("b", Some(""))]) {
            encode(sequence, &rows, &mut bytes);
            ends.push(bytes.len());
        }
        for cut in 0..=bytes.len() {
            fs::write(&path, &bytes[..cut]).unwrap();
            let (_, last) = replay(&path, 0).unwrap().unwrap();
            assert_eq!(last, ends.iter().filter(|end| **end <= cut).count() as u64);
        }
        assert_eq!(replay(&path, 2).unwrap(), Some((row("b", Some("")), 3)));
    }

    #[test]
    fn records_left_from_before_a_rewind_are_not_replayed() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut log = Log::start(&path, 0).unwrap();
        ["1", "2"].iter().for_each(|value| log.append(&row("a", Some(value))).unwrap());
        log.rewind();
        log.append(&row("a", Some("3"))).unwrap();
        assert_eq!(replay(&path, 2).unwrap(), Some((row("a", Some("3")), 3)));
        assert_eq!(replay(&path, 0).unwrap(), None, "a database that lacks the first two has lost data");
    }
}
