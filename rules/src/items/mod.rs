//! What a run took on and has not done: a plan's text, a source file's text and a change go in, items come out.
//!
//! [`FileChange::read`] and [`Document::read`] do the costly reading, one file at a time, and their results can be
//! kept. [`assess`] combines them and parses nothing. [`Memory`] is what earlier claims have fixed.

mod assessment;
mod attributes;
mod code;
mod compare;
mod document;
mod documents;
mod features;
mod file;
mod inputs;
mod item;
mod loose;
mod memory;
mod planned;
mod removed;
mod renames;
mod report;
pub mod standalone;
mod subclasses;
mod symbols;
#[cfg(test)]
mod tests;
mod tree;
mod versions;
mod vouch;

pub use crate::paths::{is_docs, may_be_plan};
pub use assessment::{Assessment, assess};
pub use attributes::Attributes;
pub use document::{Document, LARGEST_FILE};
pub use documents::Verdict;
pub use file::{Change, Content, FileChange};
pub use inputs::{Found, Inputs, Role, Source};
pub use item::{Item, Kind};
pub use memory::Memory;
pub use removed::failure_lines;
pub use versions::Later;
pub use vouch::REQUIRED_LINES;
