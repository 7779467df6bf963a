//! A project's test command: how it is detected, and how it is approved.

pub mod approval;
mod detect;

pub use detect::test_command;
