//! The machine: processes, the git program, the HTTP client, files and folders.

pub mod dependencies;
pub mod environment;
pub mod files;
pub mod git;
pub mod home;
pub mod job;
pub mod json;
pub mod landings;
pub mod lease;
pub mod limits;
pub mod memory;
pub mod net;
pub mod plan_folder;
pub mod random;
pub mod resolver;
pub mod server_process;
pub mod signal;
