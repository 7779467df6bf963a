//! Reads source files. A lexer tells code from comments in every known language; a file is parsed only
//! where a changed line has a marker.

pub mod commands;
pub mod diff;
mod languages;
mod lexer;
pub mod loose_ends;
mod markers;
mod reading;
mod skips;
mod source;
mod stubs;
mod syntax;
pub mod test_cases;

pub use languages::is_source;
pub use reading::{Found, Reading, What};
pub use source::{Source, defined_name, hash, identifiers};
