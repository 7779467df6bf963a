//! What the remotes are asked, and what they answer.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::edits::Version;
use crate::server::evidence::blobs::Blobs;

/// An artifact to look for.
#[derive(Clone, Debug, Default)]
pub struct Question {
    /// Its identity, which another file cannot take by taking its path.
    pub number: u64,
    pub path: String,
    /// What else it has been called. It may have landed under any of these.
    pub other_names: Vec<String>,
    /// Another of the run's artifacts has had one of its names, so only its content tells which has landed.
    pub has_namesake: bool,
    /// A spec lands only together with code.
    pub needs_code: bool,
    /// The blobs that the run wrote.
    pub versions: Vec<String>,
    /// The ids of the items that it is asked about for, if it does not hold itself. Only a pull request meets those.
    pub items: Vec<String>,
    /// The content of its one version, where git was never given it.
    pub uncommitted: Option<Arc<[u8]>>,
}

impl Question {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.other_names.iter().chain([&self.path]).map(String::as_str)
    }

    pub(super) fn drafts<'a>(&'a self, blobs: &'a Blobs) -> Vec<Version<'a>> {
        let content = |blob| self.uncommitted.as_deref().unwrap_or_else(|| blobs.content(blob));
        self.versions.iter().map(|blob| Version { blob, content: content(blob) }).collect()
    }
}

/// A diff that the remote confirmed.
#[derive(Clone, Debug)]
pub struct Landing {
    pub remote: String,
    pub via: Via,
    /// The first few files of the diff that are not docs.
    pub files: Vec<String>,
    /// The files that a spec needed in order to land. Their lines vouch for no other document.
    pub vouchers: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Via {
    Commit { id: String },
    PullRequest { number: u64, url: String },
}

impl Via {
    pub(super) fn at(&self, remote: &str) -> String {
        match self {
            Self::Commit { id } => format!("commit {id:.12} on the default branch of {remote}"),
            Self::PullRequest { number, url } => format!("merged pull request #{number} ({url})"),
        }
    }
}

impl Landing {
    /// Where it landed, and with which code.
    pub fn with_files(&self) -> String {
        if self.files.is_empty() { self.to_string() } else { format!("{self}, with {}", self.files.join(", ")) }
    }

    pub fn is_pull_request(&self) -> bool {
        matches!(self.via, Via::PullRequest { .. })
    }
}

impl Display for Landing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.via.at(&self.remote))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub landed: BTreeMap<String, Landing>,
    /// For each artifact that a diff named and did not clear, a phrase that says why.
    pub near_misses: BTreeMap<String, String>,
    /// Whom the server could not ask, and why. Empty when everything landed.
    pub problems: Vec<String>,
}

impl Answer {
    /// Joins the answers of several sources. A pull request is the better evidence.
    pub(super) fn join(answers: impl IntoIterator<Item = Self>, asked: &[Question]) -> Self {
        let mut joined = Self::default();
        for answer in answers {
            for (path, landing) in answer.landed {
                if landing.is_pull_request() || !joined.landed.contains_key(&path) {
                    joined.landed.insert(path, landing);
                }
            }
            joined.near_misses.extend(answer.near_misses);
            joined.problems.extend(answer.problems);
        }
        joined.near_misses.retain(|path, _| !joined.landed.contains_key(path));
        if asked.iter().all(|question| joined.landed.contains_key(&question.path)) {
            joined.problems.clear();
        }
        joined
    }
}
