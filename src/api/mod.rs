//! The requests and replies of the HTTP API, shared by the server and the commands.

mod attention;
mod evidence;
mod gate;
mod operator;
mod plans;
mod runs;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};

pub use self::attention::*;
pub use self::evidence::*;
pub use self::gate::*;
pub use self::operator::*;
pub use self::plans::*;
pub use self::runs::*;

/// For a route that takes no query.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErrorReply {
    /// The cause and the remedy.
    pub error: String,
    /// The remedy alone, with which `error` ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub existing_run_id: Option<String>,
}

/// A string or a whole number; `1` and `"1"` are the same topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Topic(pub String);

impl<'de> Deserialize<'de> for Topic {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a string or a number")),
        }
    }
}

impl JsonSchema for Topic {
    fn schema_name() -> Cow<'static, str> {
        "Topic".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": ["string", "number"]})
    }
}
