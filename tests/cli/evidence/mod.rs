//! Checks, the ceremony, landed changes and the judge.

mod ceremony;
mod claims;
mod commands;
mod gitea;
mod github;
mod gitlab;
mod judge;
mod landed;
mod namesakes;
mod runner;
pub mod scene;
