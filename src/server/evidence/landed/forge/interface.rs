//! What is asked of a forge, in terms that belong to none of them.

use donegate_rules::error::Result;
use jiff::Timestamp;

use crate::server::evidence::change::ChangedFile;

/// One repository on a forge. GitLab's merge requests are pull requests here.
pub trait Forge {
    fn default_branch(&self) -> Result<String>;

    fn merged_since(&self, since: Timestamp) -> Result<Vec<Merged>>;

    fn diff(&self, number: u64) -> Result<PullDiff>;

    /// As they were on its branch, before any squash or rebase.
    fn commits(&self, number: u64) -> Result<Vec<String>>;

    /// The blob and the content of a file. A large one may come with no content.
    fn file(&self, commit: &str, path: &str) -> Result<(String, Vec<u8>)>;

    /// Opens the branch's pull request, or brings the open one up to date. Returns its address.
    fn propose(&self, proposal: &Proposal<'_>) -> Result<String>;

    /// `None` where the pull request does not have the label now.
    fn labelling(&self, number: u64, label: &str) -> Result<Option<Labelling>>;
}

pub struct Merged {
    pub number: u64,
    pub url: String,
    pub branch: String,
    /// The branch's last commit.
    pub head: String,
    /// The branch that it was merged into.
    pub target: String,
    pub targets_default_branch: bool,
}

#[derive(Default)]
pub struct PullDiff {
    pub files: Vec<ChangedFile>,
    /// The paths that it adds or changes.
    pub written: Vec<String>,
    /// The paths whose lines the forge did not count.
    pub uncounted: Vec<String>,
}

pub struct PullText {
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

pub struct Proposal<'a> {
    /// The repository that has the branch, which may be a fork.
    pub home: &'a str,
    pub branch: &'a str,
    pub base: &'a str,
    pub text: &'a PullText,
}

/// The last time that a label was set, by the forge's own record.
pub struct Labelling {
    pub by: String,
    pub is_by_the_author: bool,
    pub is_by_a_bot: bool,
    pub is_by_a_maintainer: bool,
    /// The pull request's last commit then.
    pub head: Option<String>,
    pub base_has_changed: bool,
}
