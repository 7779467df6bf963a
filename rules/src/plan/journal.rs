//! The journal's entries: the only source of a plan's progress.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Inheritance;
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
    /// What a task is doing now, and where its output is kept.
    Working {
        key: String,
        step: String,
        logs: PathBuf,
        /// Its gated run, once it has one.
        run_id: Option<String>,
    },
    /// Written before the branch moves, so that after a crash git can tell whether it did.
    Landing {
        key: String,
        landing: Landing,
    },
    Landed {
        key: String,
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
    /// From the server: what a task that is being given up has left unbuilt, each path with its run.
    Stranded {
        drafts: BTreeMap<String, String>,
    },
    /// From the server: artifacts that were ratified, or have landed on the remote, since their task ended.
    Cleared {
        paths: BTreeSet<String>,
    },
    /// The runner got to the end. `unticked` are the tasks whose boxes were still open in the file.
    Ended {
        unticked: BTreeSet<String>,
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Landing {
    pub commit: String,
    /// The gated run that made it.
    pub run_id: String,
    pub unbuilt: BTreeSet<String>,
    /// Secrets, nested repositories, and documents that a gate wrote: all were kept out of the commit.
    pub withheld: Vec<String>,
    /// Artifacts that were cleared with neither a judge nor a merged pull request, and by what.
    pub unreviewed: Vec<String>,
}

impl Event {
    /// Whether the report is rewritten for it.
    pub fn is_terminal(&self) -> bool {
        !matches!(self, Self::Working { .. } | Self::Landing { .. } | Self::Stranded { .. })
    }

    pub fn is_the_servers(&self) -> bool {
        matches!(self, Self::Stranded { .. } | Self::Cleared { .. })
    }
}
