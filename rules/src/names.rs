//! Paths as text. A path is relative to its root and uses `/`; the root itself is the empty string.
//!
//! A name that is not UTF-8 is spelt with `\xNN` escapes, so that it stays exact in JSON and can be
//! turned back into the file's name.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

const ESCAPE: &str = r"\x";

pub fn encode(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\\') || !text.contains(ESCAPE) => Cow::Borrowed(text),
        _ if bytes.contains(&b'/') => bytes.split_str("/").map(encode).collect::<Vec<_>>().join("/").into(),
        _ => bytes.escape_bytes().to_string().into(),
    }
}

pub fn decode(path: &str) -> Cow<'_, [u8]> {
    if !path.contains(ESCAPE) {
        return Cow::Borrowed(path.as_bytes());
    }
    let name = |name: &str| if name.contains(ESCAPE) { Vec::unescape_bytes(name) } else { name.into() };
    bstr::join("/", path.split('/').map(name)).into()
}

pub fn of(path: &Path) -> Cow<'_, str> {
    encode(path.as_os_str().as_bytes())
}

pub fn on_disk(root: &Path, path: &str) -> PathBuf {
    if path.is_empty() { root.to_owned() } else { root.join(OsStr::from_bytes(&decode(path))) }
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// The folder and the last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folders above `path`, outermost first, without the root.
pub fn folders_above(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_survives_a_round_trip() {
        for (bytes, text) in [
            (&b"docs/a b.md"[..], "docs/a b.md"),
            ("設計/é.md".as_bytes(), "設計/é.md"),
            (b"a\\b/caf\xE9.md", r"a\b/caf\xE9.md"),
            (b"looks\\xE9", r"looks\\xE9"),
        ] {
            assert_eq!(encode(bytes), text);
            assert_eq!(decode(text), bytes);
        }
    }
}
