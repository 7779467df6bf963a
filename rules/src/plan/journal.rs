//! The journal's entries: the only source of a plan's progress.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::review::Review;
use super::usage::Usage;
use super::{Inheritance, Task, TaskKind};
use crate::failure::FailClass;
use crate::time::Rfc3339;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    #[schemars(with = "Rfc3339")]
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// A task is named by its key. Recording an event twice changes nothing, so a lost reply is harmless.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[schemars(rename = "JournalEvent")]
pub enum Event {
    /// A start or a restart: whatever has not landed is open again.
    Started(Box<Start>),
    /// The plan's file was edited.
    Revised {
        tasks: Vec<Listed>,
    },
    /// What a task is doing now, and where its output is kept.
    Working {
        key: String,
        step: String,
        logs: PathBuf,
        /// Its gated run, once it has one.
        run_id: Option<String>,
    },
    /// An agent has had a turn.
    Called {
        key: String,
        call: Call,
    },
    /// Where the work of a task that has not landed is, and what of it may not be committed.
    Kept {
        key: String,
        branch: Option<String>,
        withheld: Vec<String>,
    },
    /// The task's tests fail, as they were meant to. `commit` has its work, and that of all that were waiting already.
    Waiting {
        key: String,
        commit: String,
    },
    /// Written before the branch moves, so that after a crash git can tell whether it did.
    Landing {
        key: String,
        landing: Landing,
    },
    Landed {
        key: String,
    },
    /// Somebody else has moved the branch. These are the landings that it has now.
    OnBranch {
        keys: BTreeSet<String>,
    },
    Quarantined {
        key: String,
        fail_class: FailClass,
        evidence: String,
        branch: Option<String>,
    },
    Skipped {
        key: String,
        because: String,
    },
    Reviewed {
        review: Review,
    },
    /// The pull request was opened or updated.
    Proposed {
        url: String,
    },
    /// From the server: the operator wants a task tried again.
    Retry {
        key: String,
        note: String,
    },
    /// From the server: what a task that is being given up has left unbuilt, each path with its run.
    Stranded {
        drafts: BTreeMap<String, String>,
    },
    /// From the server: artifacts that were ratified, or have landed on the remote, since their task ended.
    Cleared {
        paths: BTreeSet<String>,
    },
    /// From the server: the operator has taken back the deferral of these artifacts, in this run.
    Reopened {
        run_id: String,
        paths: BTreeSet<String>,
    },
    /// The runner got to the end. `unticked` are the tasks whose boxes were still open in the file.
    Ended {
        unticked: BTreeSet<String>,
        /// Why the plan is not completed, whatever became of its tasks.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    },
    Interrupted {
        reason: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    /// 1 for the plan's first start.
    pub number: u32,
    pub runner: Process,
    pub plan: PathBuf,
    pub repository: PathBuf,
    pub topic_id: String,
    pub branch: String,
    pub report: PathBuf,
    pub tasks: Vec<Listed>,
    /// The keys of all earlier landings that the branch really has.
    pub on_branch: BTreeSet<String>,
    /// The tasks that were waiting for their tests to pass still are.
    #[serde(default)]
    pub keeps_waiting: bool,
    /// The branch is to be reviewed, and so the findings of earlier reviews count.
    #[serde(default)]
    pub reviews: bool,
    /// The command line that resumes the plan, less its secrets.
    #[serde(default)]
    pub command: String,
    /// What of the plan's text is not run, or is read otherwise than its author may think.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// How a reader of the report can tell, with no server, whether its runner still lives.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RunnerProcess")]
pub struct Process {
    pub pid: u32,
    /// A file that is locked, as by flock(1), for exactly as long as the runner lives.
    pub lock: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub key: String,
    pub id: String,
    pub title: String,
    /// Its author marked it done, so it is not run.
    pub ticked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inheritance: Option<Inheritance>,
    /// Only a person can do it.
    #[serde(default)]
    pub manual: bool,
    /// The steps of it that only a person can do.
    #[serde(default, rename = "manualSteps", skip_serializing_if = "Vec::is_empty")]
    pub manual_steps: Vec<String>,
}

impl From<Task> for Listed {
    fn from(Task { key, id, title, ticked, inheritance, kind, manual_steps, .. }: Task) -> Self {
        Self { key, id, title, ticked, inheritance, manual: kind == TaskKind::Manual, manual_steps }
    }
}

/// One turn of an agent, a fixer or a reviewer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(rename = "AgentCall")]
pub struct Call {
    /// The number of the start, and of the call within that.
    pub id: (u32, u32),
    pub usage: Usage,
    pub last_words: String,
    /// For a fixer: why it was called, and what it changed.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diffstat {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

impl std::fmt::Display for Diffstat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, +{} -{}", crate::verdict::wording::count(self.files, "file"), self.added, self.removed)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Landing {
    pub commit: String,
    /// The gated run that made it.
    pub run_id: String,
    pub unbuilt: BTreeSet<String>,
    /// The task made no commit. `commit` is the one that it checked.
    pub checked: bool,
    /// The task only checked, though it may have made a commit that ticks its boxes.
    pub only_ticks: bool,
    pub diffstat: Option<Diffstat>,
    /// The first of the paths that it changed.
    pub paths: Vec<String>,
    /// What was kept out of the commit: secrets, ignored files, nested repositories, edits of what the setup brought.
    pub withheld: Vec<String>,
    /// Artifacts that were cleared with neither a judge nor a merged pull request, and by what.
    pub unreviewed: Vec<String>,
}

impl Event {
    /// Whether the report is rewritten for it.
    pub fn is_terminal(&self) -> bool {
        !self.is_passing() && !matches!(self, Self::Landing { .. } | Self::Stranded { .. })
    }

    /// Whether it need not be on the disk before the runner goes on.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Working { .. } | Self::Called { .. } | Self::Kept { .. })
    }

    pub fn is_the_servers(&self) -> bool {
        matches!(self, Self::Stranded { .. } | Self::Cleared { .. } | Self::Reopened { .. } | Self::Retry { .. })
    }
}
