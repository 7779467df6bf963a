//! donegate's rules. Nothing here reads a file, starts a process, opens a socket or looks at a clock.

pub mod authorship;
pub mod error;
pub mod failure;
pub mod items;
pub mod paths;
pub mod plan;
pub mod secret;
pub mod time;
pub mod unfinished;
pub mod verdict;
