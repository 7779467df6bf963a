//! One piece of work that a run took on.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::digest;

const LONGEST_TEXT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ItemKind")]
pub enum Kind {
    /// A file that a plan says will be created, changed or removed.
    PlannedFile,
    /// A document that the change does not show to be built.
    Document,
    /// A body that only says that it is not implemented.
    Stub,
    /// A comment that opens with TODO or FIXME.
    Todo,
    /// A test that is skipped with no condition, or one that is the only one to run.
    SkippedTest,
    /// A test that is removed, or taken out of the test command.
    RemovedTest,
    /// A script or a runbook with nothing in it.
    Placeholder,
    /// An open box that names no file.
    OpenBox,
    /// What is open in the agent's own to-do list.
    OwnTodo,
    /// A file that is too large, minified, binary or unparsable.
    NotRead,
    /// A test that fails without the change too.
    OlderFailure,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// Stays the same through edits around the item.
    pub id: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub kind: Kind,
    pub text: String,
    /// Otherwise it is only listed.
    pub holds: bool,
}

impl Item {
    /// An item that is known by its text.
    pub fn new(kind: Kind, path: &str, line: Option<u32>, text: &str, holds: bool) -> Self {
        let text = match text.char_indices().nth(LONGEST_TEXT) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        Self { id: id(kind, &[path, &text]), path: path.to_owned(), line, kind, text, holds }
    }

    pub(super) fn known_as(self, id: String) -> Self {
        Self { id, ..self }
    }
}

/// Those that hold come first.
pub(super) fn sort(items: &mut [Item]) {
    items.sort_by(|a, b| (!a.holds, &a.path, a.line).cmp(&(!b.holds, &b.path, b.line)));
}

pub(super) fn id(kind: Kind, parts: &[&str]) -> String {
    digest(&[&kind.to_string(), &parts.join("\0")])
}
