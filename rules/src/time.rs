//! Times on the wire.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};

/// Stands for a timestamp in a schema.
pub struct Rfc3339;

impl JsonSchema for Rfc3339 {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}
