//! What a plan's runner tells the server, and what can be read about plans.

use donegate_rules::plan::journal::{Entry, Event};
use donegate_rules::plan::report::Report;
use donegate_watchers::Id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanList {
    /// Last started first.
    pub plans: Vec<Report>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Journal {
    /// Oldest first; none for a plan that has never run.
    pub entries: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    /// Proves that this is the plan's runner.
    #[serde(default)]
    pub runner_key: String,
    /// How many entries the runner has seen.
    #[serde(default)]
    pub seen: u32,
    /// With none, the runner only catches up.
    pub entry: Option<Event>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TaskRetry {
    pub pin: Option<String>,
    /// The id of a task, as the report has it.
    pub task: String,
    /// What its agent is told, beside the task.
    #[serde(default)]
    pub note: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recorded {
    /// The entries that the runner has not seen, its own among them.
    pub entries: Vec<Entry>,
    /// Why the report could not be written. The entry is kept all the same.
    pub report_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskRunEnd {
    #[serde(default)]
    pub runner_key: String,
    pub run_id: String,
    pub reason: String,
}

/// Work of the same plan that came before a task's run, and counts as that run's own.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriorWork {
    /// The run of the task that this one follows up. What the plan has landed since that began counts.
    pub follows: Option<String>,
    /// The commits of tasks that were given up. To write their files again is not to copy somebody else's.
    #[schemars(with = "Vec<String>")]
    pub kept: Vec<Id>,
}
