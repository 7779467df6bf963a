//! Why a command failed: the code, its surroundings, or an agent's outage.

mod classify;
mod ending;
mod excerpt;
mod outage;

pub use classify::{Classifier, FailClass, shows_broken_code};
pub use ending::Ending;
pub use excerpt::{Excerpt, tail};
pub use outage::{Outage, outage};
