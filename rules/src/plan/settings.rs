//! The `plans` section of the configuration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MINUTE_MS: u64 = 60_000;

/// How `donegate plan run` and `donegate gate` deal with failures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PlanSettings {
    /// Whole lines of a gate's output that mean a broken environment, not broken code.
    pub infra_signatures: Vec<String>,
    /// The `gate-red-env` repair: a command that runs in the task's worktree before each infra retry.
    pub repair: Option<String>,
    /// How often an infra failure is retried.
    pub infra_retries: u32,
    /// How often the fixer is called for one task.
    pub fix_attempts: u32,
    /// How often the branch is reviewed in one start. What the last review finds is left open.
    pub review_rounds: u32,
    /// The wait before the first retry. Each later one is three times as long, up to five minutes.
    pub retry_delay_ms: u64,
    /// How long a task waits, in all, for an agent's usage limit to lift.
    pub usage_limit_wait_ms: u64,
    /// The deadline of one call of the agent or the fixer.
    pub agent_timeout_ms: u64,
    /// The deadline of one gate, the setup, the repair, or a commit's hooks.
    pub gate_timeout_ms: u64,
    /// The message of a task's commit, unless the agent wrote one. `{id}` and `{title}` are the task's.
    pub commit_message: String,
}

impl Default for PlanSettings {
    fn default() -> Self {
        Self {
            infra_signatures: Vec::new(),
            repair: None,
            infra_retries: 3,
            fix_attempts: 3,
            review_rounds: 3,
            retry_delay_ms: 1000,
            usage_limit_wait_ms: 360 * MINUTE_MS,
            agent_timeout_ms: 60 * MINUTE_MS,
            gate_timeout_ms: 30 * MINUTE_MS,
            commit_message: "Task {id}: {title}".into(),
        }
    }
}
