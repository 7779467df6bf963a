//! donegate's rules. Nothing here reads a file, starts a process, opens a socket or looks at a clock.

pub mod attribution;
pub mod authorship;
pub mod classes;
pub mod error;
pub mod failure;
pub mod git;
pub mod items;
pub mod names;
pub mod paths;
pub mod plan;
pub mod secret;
pub mod time;
pub mod unfinished;
pub mod verdict;
