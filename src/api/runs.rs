//! What can be read about runs and about the server.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use donegate_rules::attribution::Mode;
use donegate_rules::items::Item;
use donegate_rules::time::Rfc3339;
use donegate_rules::verdict::wording::count;
use donegate_rules::verdict::{Class, CommandEnd, Outcome, State, Tokens};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunFilter {
    /// Only runs that are live.
    pub live: Option<bool>,
    /// Only runs of the repository that contains this folder.
    pub work_dir: Option<PathBuf>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunList {
    /// Newest first.
    pub runs: Vec<RunSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub run_id: String,
    pub topic_id: String,
    pub condition: String,
    pub work_tree: PathBuf,
    pub declared: Vec<String>,
    /// Every document that it writes is declared.
    pub drafts: bool,
    pub checks: Vec<String>,
    /// The detected test command, if it is approved.
    pub tests: Option<String>,
    /// Run only to verify an artifact.
    pub ceremony_checks: Vec<String>,
    /// Its command or model.
    pub judge: Option<String>,
    #[schemars(with = "Rfc3339")]
    pub started_at: Timestamp,
    #[schemars(with = "Rfc3339")]
    pub end_at: Timestamp,
    #[schemars(with = "Option<Rfc3339>")]
    pub ended_at: Option<Timestamp>,
    pub end_reason: Option<String>,
    /// The topic of the plan that it belongs to.
    pub plan: Option<String>,
    pub outcome: Outcome,
    /// The outcome as every screen words it.
    pub outcome_text: String,
    /// How its command ended, unless that was stopped or there was none.
    pub command: Option<CommandEnd>,
    /// The end of what the agent last said.
    pub last_words: Option<String>,
    /// What its agent has used, as of the last stop.
    pub tokens: Option<Tokens>,
    /// How many things are shown at its end, though they do not hold.
    pub listed: usize,
    /// For a live run, whether its last claim was met. For an ended one, whether its outcome is `met`.
    pub met: bool,
    pub gate_enabled: bool,
    pub breaker_tripped: bool,
    pub consecutive_holds: u32,
    pub breaker_k: u32,
    /// How many of its claims an agent's stops have made.
    pub stops: u32,
    pub unbuilt: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunDetail {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub artifacts: Vec<ArtifactView>,
    /// The paths whose deferral can be taken back.
    pub deferred: Vec<String>,
    /// Those that hold come first.
    pub items: Vec<Item>,
    pub plans: Vec<TakenPlan>,
    pub diffstat: ChangeSize,
    /// The last refusal or failed verification, with what the check printed, until a claim is met.
    pub last_failure: Option<String>,
    pub timeline: Vec<Event>,
    /// The ids of the runs that were started inside it, less the tasks of plans.
    pub inner_runs: Vec<String>,
    /// Why the server cannot tell what the run has made, if it cannot.
    pub blind_spot: Option<String>,
}

impl RunDetail {
    /// Every path that holds, or has an item that does.
    pub fn unbuilt(&self) -> BTreeSet<&String> {
        let artifacts = self.artifacts.iter().filter(|it| it.state.holds()).map(|it| &it.path);
        artifacts.chain(self.items.iter().filter(|it| it.holds).map(|it| &it.path)).collect()
    }
}

/// A plan that a run was given.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TakenPlan {
    pub path: String,
    /// As they read at registration.
    pub open_items: Vec<String>,
}

/// How many files and lines a run has changed itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangeSize {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

impl fmt::Display for ChangeSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, +{} -{}", count(self.files, "file"), self.added, self.removed)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactView {
    pub path: String,
    pub class: Class,
    pub state: State,
    pub deleted: bool,
    /// Whether its last content can be shown and restored.
    pub has_content: bool,
    /// That content is an earlier one: the file has since outgrown the limit, or been emptied.
    pub content_is_older: bool,
    #[serde(default)]
    pub mode: Mode,
    /// Why it is in this state, then what shows that the run made it.
    pub evidence: Vec<String>,
    /// It was cleared with neither a judge nor a merged pull request.
    pub unreviewed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[schemars(with = "Rfc3339")]
    pub at: Timestamp,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PathQuery {
    /// Relative to its root.
    pub path: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub run_id: String,
    pub path: String,
    pub holds: bool,
    pub artifact: Option<ArtifactView>,
    pub evidence: Vec<String>,
    pub items: Vec<Item>,
    pub ways_to_clear: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    pub version: String,
    pub pid: u32,
    /// The server's program has been upgraded or removed since it started.
    pub program_replaced: bool,
    pub open_attention_items: usize,
    /// How often a full reconcile found what the events had missed. It should stay 0.
    pub reconcile_finds: u64,
    pub watches: Vec<WatchStatus>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchStatus {
    pub repository: PathBuf,
    pub roots: Vec<PathBuf>,
    /// Why every claim scans in full, if it does.
    pub scanning_because: Option<String>,
    /// How often events were lost and a full scan made up for them.
    pub overflows: u64,
}
