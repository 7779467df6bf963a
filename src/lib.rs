//! donegate makes what a coding agent creates part of its completion bar.
//!
//! `docs/architecture.md` is the map of these modules. The library exists for the binary and its
//! tests; the supported interfaces are the command line and the HTTP API.

pub mod agents;
pub mod api;
pub mod checks;
pub mod cli;
pub mod client;
pub mod config;
pub mod runner;
pub mod schema;
pub mod server;
pub mod system;
