//! What a secret is, for the runner, the judge and the store: which files, which variables, and which parts of a text.

mod files;
mod scrub;
mod value;

pub use files::{SECRET_IS_WITHIN, is_named_like_a_secret, is_secret_file};
pub use scrub::{Scrubber, names_a_secret};
pub use value::Secret;

const HIDDEN: &str = "(hidden)";
