//! Registering a run, claiming that it is done, and ending it.

use std::path::PathBuf;

use donegate_rules::items::Item;
use donegate_rules::time::Rfc3339;
use donegate_rules::verdict::wording::CHECK_UNAVAILABLE;
use donegate_rules::verdict::{Arrival, CommandEnd, Tokens};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PriorWork, RunSummary, TakenPlan, Topic};
use crate::system::environment::Environment;

/// Of a run that a command starts with no condition and no prompt.
pub const DEFAULT_CONDITION: &str = "The task that the agent was given is complete.";

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub topic_id: Topic,
    /// What must be true when the run is done.
    pub condition: String,
    /// The full path of any folder inside a git work tree.
    pub work_dir: PathBuf,
    /// Paths that never hold.
    #[serde(default)]
    pub declared_deliverables: Vec<String>,
    /// Plans that exist already. What is open in them now is the run's to do.
    #[serde(default)]
    pub plans: Vec<String>,
    /// The run is asked only to write documents, so all of them are declared.
    #[serde(default)]
    pub drafts: bool,
    #[serde(default, deserialize_with = "deadline")]
    #[schemars(with = "Option<Rfc3339>")]
    pub end_at: Option<Timestamp>,
    pub session_id: Option<String>,
    /// Shown to the operator. It has no bearing on what is the run's work.
    #[schemars(with = "Option<Rfc3339>")]
    pub started_at: Option<Timestamp>,

    /// The condition is the agent's own prompt, so a document that it names is spared only until a part is built.
    #[serde(default)]
    pub condition_is_prompt: bool,
    /// The agent's prompt, where the condition is another text.
    pub prompt: Option<String>,
    /// The task of a plan that this run carries out.
    pub task: Option<TaskBrief>,
    /// For checks and for reaching the remote. It is kept in memory only.
    pub environment: Option<Environment>,
    /// The process whose environment that is. While it lives, a restarted server reads it there again.
    pub environment_pid: Option<u32>,
    /// The run inside which this one starts. It can declare nothing that that one has not.
    pub parent_run_id: Option<String>,
    /// A lock file in the state folder's `leases/`. The run lasts, met or not, while somebody holds it.
    pub lease: Option<String>,
    /// The work tree whose project configuration applies, if not the run's own.
    pub settings_dir: Option<PathBuf>,
    /// The run's only root is its own work tree.
    #[serde(default)]
    pub confined: bool,
    /// Artifacts that an earlier run left unbuilt, and that hold this one.
    #[serde(default)]
    pub handed_on: Vec<String>,
    /// For a plan's task, whose `lease` is the plan's topic.
    #[serde(rename = "forework")]
    pub prior_work: Option<PriorWork>,
    /// The caller reports what is left unbuilt, so the run's own end raises no attention item.
    #[serde(default)]
    pub reported_by_owner: bool,

    /// In place of the configured checks. They run in `workDir`.
    pub checks: Option<Vec<String>>,
    /// Further checks, run only to verify an artifact.
    #[serde(default)]
    pub ceremony_checks: Vec<String>,
    /// Run only those of the project's commands that were approved before: its checks or, where there are
    /// none, its detected test command. Otherwise this registration is itself the approval.
    #[serde(default)]
    pub approved_only: bool,
    /// A judge command, for a server that has no judge.
    pub default_judge: Option<String>,
    /// The run has no judge, whatever is configured.
    #[serde(default)]
    pub no_judge: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskBrief {
    /// Of the plan. The task's own items have it.
    pub path: String,
    pub text: String,
    /// The texts of the tasks after it. What they name as their work holds nothing here.
    #[serde(default)]
    pub later: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub run_id: String,
    #[schemars(with = "Rfc3339")]
    pub end_at: Timestamp,
    /// Whether `endAt` was later than the configuration allows.
    pub clamped: bool,
    pub run: RunSummary,
    pub plans: Vec<TakenPlan>,
}

/// Says which run is meant. Nothing in a claim bears on what is unbuilt.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub topic_id: Option<Topic>,
    pub run_id: Option<String>,
    pub session_id: Option<String>,
    /// The end of the conversation, for the judge.
    pub transcript_tail: Option<String>,
    /// The agent's final message, for the operator. By default the end of `transcriptTail`.
    pub last_words: Option<String>,
    /// What the agent's session has used so far.
    pub tokens: Option<Tokens>,
    pub agent_notes: Option<AgentNotes>,
    /// Sent by a stop hook, so that one stop is counted once.
    pub stop: Option<Arrival>,
    /// First verify each artifact that is ready for it.
    #[serde(default)]
    pub verify_ready: bool,
}

/// What an agent keeps for itself. What is open in it is listed, and never holds.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentNotes {
    /// The open entries of its to-do list.
    pub todos: Vec<String>,
    pub plan: Option<OutsidePlan>,
}

/// A plan that is kept outside the work tree.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsidePlan {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub met: bool,
    pub reason: String,
    /// The work that is not done, whether it holds or is only listed. Those that hold come first.
    #[serde(default)]
    pub items: Vec<Item>,
    pub scope_accretion: ScopeAccretion,
    /// For a hold, what the remotes said, and why an artifact failed its check. `reason` includes it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The run was over before this claim, or this refusal was its last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
}

impl Verdict {
    /// Whether this is a refusal that an agent can act on: its run is known and goes on, and its checks can start.
    pub fn wants_more_work(&self) -> bool {
        !self.met && !self.ended && self.scope_accretion.breaker_k > 0 && !self.reason.starts_with(CHECK_UNAVAILABLE)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScopeAccretion {
    pub hold: bool,
    /// Every path, relative to its root.
    pub unbuilt: Vec<String>,
    /// Those of `unbuilt` that are in no work tree now.
    pub deleted: Vec<String>,
    pub consecutive_holds: u32,
    pub breaker_k: u32,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEnd {
    pub reason: Option<String>,
    pub run_id: Option<String>,
    /// With `false` the run is reconciled and goes on.
    pub terminal: Option<bool>,
    /// From the holder of the run's lease: its command has exited.
    #[serde(default)]
    pub command_exited: bool,
    /// How that command ended.
    pub command: Option<CommandEnd>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEnded {
    pub ok: bool,
    pub unbuilt_enumerated: usize,
}

/// From a git hook: references have moved in the repository that contains this folder.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitHint {
    pub work_dir: PathBuf,
    /// A push to a URL is under way, and will move no tracking reference.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pushes_by_url: bool,
}

/// The last day of the year 9999 is how programs say "never", and is a day past what a `Timestamp` holds.
fn deadline<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let read = |text: String| text.replacen("9999-12-31", "9999-12-01", 1).parse().map_err(serde::de::Error::custom);
    Option::deserialize(deserializer)?.map(read).transpose()
}

impl Claim {
    pub fn stated_run(&self) -> Option<&str> {
        stated(&self.run_id)
    }

    pub fn stated_session(&self) -> Option<&str> {
        stated(&self.session_id)
    }
}

fn stated(name: &Option<String>) -> Option<&str> {
    name.as_deref().filter(|name| !name.trim().is_empty())
}
