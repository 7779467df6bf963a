//! The judge: a command or a model that is asked one yes-or-no question at a time.

mod api;
mod backend;
mod budget;
mod dialect;
mod prompt;
mod ruling;

pub use backend::{FAILED, Judge};
pub use prompt::{Facts, Prompt};
pub use ruling::Ruling;

pub use donegate_rules::verdict::judge::{JudgeSettings, ModelSettings};
