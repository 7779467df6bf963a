//! Git's names for things: objects and checkouts.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::names;

const SHA1_BYTES: usize = 20;
const SHA256_BYTES: usize = 32;

/// The name of a git object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    bytes: [u8; SHA256_BYTES],
    length: u8,
}

impl Id {
    /// `hash` has at most 32 bytes.
    pub fn new(hash: &[u8]) -> Self {
        let mut bytes = [0; SHA256_BYTES];
        bytes[..hash.len()].copy_from_slice(hash);
        Self { bytes, length: hash.len() as u8 }
    }

    /// `None` for anything but a full name, and for the zeros that stand for no object.
    pub fn parse(hex: &[u8]) -> Option<Self> {
        let mut bytes = [0; SHA256_BYTES];
        let hash = base16ct::mixed::decode(hex, &mut bytes).ok()?;
        (matches!(hash.len(), SHA1_BYTES | SHA256_BYTES) && hash.iter().any(|byte| *byte != 0)).then(|| Self::new(hash))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub fn is_empty_blob(&self) -> bool {
        let in_sha1 = [0xe6, 0x9d, 0xe2, 0x9b, 0xb2, 0xd1, 0xd6, 0x43];
        let in_sha256 = [0x47, 0x3a, 0x0f, 0x4c, 0x3b, 0xe8, 0xa9, 0x36];
        self.bytes.starts_with(&in_sha1) || self.bytes.starts_with(&in_sha256)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(base16ct::lower::encode_str(self.as_bytes(), &mut [0; 2 * SHA256_BYTES]).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:.10}")
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(String::deserialize(deserializer)?.as_bytes()).ok_or_else(|| de::Error::custom("not an object id"))
    }
}

/// Names a checkout by its git folder, which stays put when the work tree is moved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RootId(std::sync::Arc<str>);

impl RootId {
    pub fn of(git_dir: &Path) -> Self {
        Self(names::of(git_dir).into())
    }
}

/// All paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    pub id: RootId,
    pub work_tree: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by all worktrees of one repository.
    pub common_dir: PathBuf,
}

impl Checkout {
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }
}
