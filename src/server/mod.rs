//! The server.

pub mod daemon;
pub mod evidence;
pub mod http;
pub mod metrics;
pub mod notices;
pub mod process;
pub mod store;
