//! JSON as other programs write it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// An escaped backslash, a whole surrogate pair, or else half of one.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)").expect("a valid pattern")
});

/// JavaScript leaves half a surrogate pair where it cuts text within an emoji, and Rust's strings hold none.
pub fn with_whole_characters(json: &str) -> Cow<'_, str> {
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json.into();
    }
    ESCAPES.replace_all(json, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned())
}

/// In requests and in the configuration, null means absent, and `3.0` and `3e6` are whole numbers.
pub fn plain(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, it)| (key, plain(it))).collect()
        }
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) if float as i64 as f64 == float => (float as i64).into(),
            _ => number.into(),
        },
        other => other,
    }
}
