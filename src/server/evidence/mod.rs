//! Evidence that a run cannot write for itself: what the remote confirms, and what the server checks.

mod blobs;
pub mod ceremony;
mod change;
pub mod judge;
pub mod landed;
mod log;
pub mod work;
