//! What `donegate doctor` says of one subject.

use donegate_rules::error::Error;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Nothing is wrong, and there is something to gain.
    Note,
    Fault,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub subject: &'static str,
    pub level: Level,
    pub text: String,
    pub remedy: Option<String>,
}

impl Finding {
    pub fn ok(subject: &'static str, text: impl Into<String>) -> Self {
        Self { subject, level: Level::Ok, text: text.into(), remedy: None }
    }

    pub fn note(subject: &'static str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { subject, level: Level::Note, text: text.into(), remedy: Some(remedy.into()) }
    }

    pub fn fault(subject: &'static str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: Level::Fault, ..Self::note(subject, text, remedy) }
    }

    /// `remedy` is for an error that names none of its own.
    pub fn of_error(subject: &'static str, error: Error, remedy: &str) -> Self {
        Self::fault(subject, error.cause, error.hint.unwrap_or_else(|| remedy.to_owned()))
    }
}
