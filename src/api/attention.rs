//! What waits for the operator.

use donegate_rules::items::Item;
use donegate_rules::time::Rfc3339;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AttentionItem {
    pub id: String,
    /// `breaker`, `run-end`, `unattributed-claim`, `store`, `client` or another.
    pub kind: String,
    pub topic_id: Option<String>,
    pub run_id: Option<String>,
    pub text: String,
    pub artifacts: Vec<String>,
    pub deleted: Vec<String>,
    /// What is missing in the first of those paths.
    #[serde(default)]
    pub items: Vec<Item>,
    #[schemars(with = "Rfc3339")]
    pub raised_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AttentionList {
    /// Oldest first.
    pub items: Vec<AttentionItem>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewAttentionItem {
    /// An id is raised once, however often it is sent.
    pub id: String,
    pub title: String,
    pub summary: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Raised {
    pub ok: bool,
    /// False where this id had been raised before.
    pub raised: bool,
}

impl AttentionItem {
    pub fn new(id: String, kind: &str, text: String) -> Self {
        let (topic_id, run_id, artifacts, deleted, items) = Default::default();
        Self {
            id,
            kind: kind.to_owned(),
            topic_id,
            run_id,
            text,
            artifacts,
            deleted,
            items,
            raised_at: Timestamp::now(),
        }
    }
}
