//! A plan, once read.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::journal::Listed;

#[derive(Clone, Debug)]
pub struct Plan {
    /// In the order of the file.
    pub tasks: Vec<Task>,
    pub headings: Vec<Heading>,
    /// Positions in `tasks`, each after all that it needs.
    pub order: Vec<usize>,
    pub gates: Vec<String>,
    /// Everything that is in no task, which every agent is shown.
    pub background: String,
    /// What the author may not expect of how it was read.
    pub notes: Vec<String>,
    /// The [`substance`] of the whole file.
    pub substance: String,
}

/// A numbered task that only heads its sub-tasks, and so is not run.
#[derive(Clone, Debug)]
pub struct Heading {
    pub id: String,
    pub title: String,
    pub line: usize,
    /// Positions in [`Plan::tasks`].
    pub tasks: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub id: String,
    /// Names the task by what it asks for: renumbering, ticking and reordering keep it.
    pub key: String,
    pub title: String,
    pub line: usize,
    pub text: String,
    /// What its agent is told of the headings that it is a sub-task of.
    pub context: String,
    /// Positions in [`Plan::tasks`].
    pub needs: Vec<usize>,
    /// Gates of this task alone.
    pub gates: Vec<String>,
    /// It has boxes, and all are ticked.
    pub ticked: bool,
    pub inheritance: Option<Inheritance>,
    /// For a follow-up, the run of the task that it follows.
    pub follows: Option<String>,
    pub kind: TaskKind,
    /// Its open boxes that only a person can do.
    pub manual_steps: Vec<String>,
    /// The commands that its format gives for checking it. Unlike `gates`, they need approval.
    pub proposed_gates: Vec<String>,
    /// Its author said what it needs. Otherwise it only follows what stands before it.
    pub needs_are_stated: bool,
    /// The files that it says it will write, each once.
    pub files: Vec<(String, Action)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskKind {
    #[default]
    Build,
    /// It only asks for checking, so it may rightly change nothing.
    Verify,
    /// Only a person can do it.
    Manual,
    /// It adds tests that fail until a later task is done.
    FailingTests,
}

/// What a plan does to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    #[default]
    Change,
    Create,
    Remove,
}

/// What an earlier run left unbuilt. It holds the task that inherits it, though that task names it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inheritance {
    pub run_id: String,
    pub paths: BTreeSet<String>,
}

impl Plan {
    pub fn has_gates(&self) -> bool {
        !self.gates.is_empty() || self.tasks.iter().any(|task| !task.gates.is_empty())
    }

    /// The tasks as the journal lists them.
    pub fn listed(&self) -> Vec<Listed> {
        self.tasks.iter().cloned().map(Listed::from).collect()
    }
}

impl Task {
    /// The name and words of the follow-up of the task `id`.
    pub fn following(id: &str) -> Self {
        let title = format!("Build what task {id} left unbuilt");
        Self { id: format!("{id}.f1"), text: format!("{title}."), title, ..Self::default() }
    }
}

/// A short, stable name for some texts.
pub fn digest(parts: &[&str]) -> String {
    base16ct::lower::encode_string(&Sha256::digest(parts.join("\0"))[..8])
}

/// What a Markdown text says, less its ticks, its choice of bullets, its blank lines and its line ends.
pub fn substance(text: &str) -> String {
    static BULLET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\s*)[-*+]\s+(\[[ xX]?\]\s*)?|^(\s*\d+[.)])\s+\[[ xX]?\]\s*").unwrap());
    let lines = text.lines().map(str::trim_end).filter(|line| !matches!(*line, "" | "---" | "***"));
    lines.map(|line| BULLET.replace(line, "$1$3- ")).collect::<Vec<_>>().join("\n")
}
