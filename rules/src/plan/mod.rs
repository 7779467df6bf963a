//! The rules of plans: how one is read, what is next, what is done about a failure, and what its journal means.
//!
//! `runner` does the work and tells the server, which keeps the `journal` and writes the `report`.

mod document;
mod foresight;
pub mod guards;
pub mod journal;
pub mod ladder;
pub mod parse;
mod progress;
pub mod prompt;
pub mod readiness;
pub mod report;
pub mod review;
pub mod schedule;
mod settings;
pub mod usage;

pub use document::{Action, Heading, Inheritance, Plan, Task, TaskKind, digest, substance};
pub use foresight::foretell;
pub use parse::tick;
pub use progress::Progress;
pub use settings::PlanSettings;
