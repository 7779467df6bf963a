//! The ceremony and the stop question.

use donegate_rules::items::Item;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, Topic};
use crate::system::environment::Environment;

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CeremonyRequest {
    /// Any artifact, relative to its root or in full.
    pub spec_path: String,
    /// A topic or a run id. By default, the one live run that has this artifact.
    pub topic_id: Option<Topic>,
    /// The one that the run was registered with, in case the server has restarted since. Any other is ignored.
    pub environment: Option<Environment>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CeremonyResult {
    pub passed: bool,
    /// On a failure, what is missing.
    pub reason: String,
}

/// From a caller that runs a run's checks itself.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub transcript_tail: Option<String>,
    /// What a check printed, if one was red. It is noted for the tests that it names, and no judge is asked.
    pub failed_output: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reviewed {
    pub items: Vec<Item>,
    /// Absent where there is no judge, it failed, or an item holds that is not an artifact's.
    pub judge: Option<Judged>,
    pub judge_failure: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Judged {
    pub met: bool,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopRequest {
    #[serde(flatten)]
    pub claim: Claim,
    /// The client's own word for the stop, such as `hard-blocker`.
    pub stop_kind: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopVerdict {
    pub stop_allowed: bool,
    pub guidance: String,
    /// Absent where no judge answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classified_blocker: Option<Blocker>,
    pub p13_protocol_version: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Blocker {
    External,
    Buildable,
}
