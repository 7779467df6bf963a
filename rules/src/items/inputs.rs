//! All that the rules are told.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::attributes::Attributes;
use super::document::Document;
use super::file::Change;
use super::item::Kind;
use crate::classes::{self, Class};

/// What the work tree has at a path that the run did not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    Missing,
    File,
    Folder,
    /// An ignore rule covers it, so the change would not show it.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// The run was given it to carry out.
    Given,
    Made,
    /// The agent's prompt names it. It holds nothing until the run builds a part of it.
    Prompted,
    /// It never holds. What is open in it is listed.
    Declared,
}

/// A document or a script of the run's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// Its identity, which outlasts its path.
    pub key: String,
    pub path: String,
    pub class: Class,
    pub role: Role,
    /// Its last content, if it is deleted.
    pub document: Arc<Document>,
    /// For one that is cleared already, the files whose lines it has taken.
    pub vouched_by: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// New Markdown in `change` that reads as a plan, or belongs with one of these, need not be among them.
    pub sources: &'a [Source],
    pub change: &'a Change,
    /// Asked only about paths that `change` lacks.
    pub look: &'a dyn Fn(&str) -> Found,
    /// The run was asked only to write its documents.
    pub drafts: bool,
    /// The kinds that the project lists instead of holding.
    pub listed_kinds: &'a [Kind],
    /// The [`failure_lines`](super::failure_lines) of the checks that were red in this run.
    pub failures: &'a [String],
    /// The ids of the removed tests without which alone a check passed.
    pub needed_tests: &'a [String],
    /// The files that later tasks of the plan name. Loose ends in them are theirs.
    pub later_work: &'a [String],
    pub declared: &'a dyn Fn(&str) -> bool,
    /// The paths that never hold, and so make no item.
    pub never: &'a dyn Fn(&str) -> bool,
    /// As they were at the start.
    pub attributes: Option<&'a Attributes>,
}

impl<'a> Inputs<'a> {
    pub fn new(change: &'a Change, look: &'a dyn Fn(&str) -> Found) -> Self {
        Self {
            sources: &[],
            change,
            look,
            drafts: false,
            listed_kinds: &[],
            failures: &[],
            needed_tests: &[],
            later_work: &[],
            declared: &|_| false,
            never: &classes::is_scratch,
            attributes: None,
        }
    }
}
