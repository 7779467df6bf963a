//! When a run is held, when the breaker lets it go, and how that is worded.

pub mod declared;
pub mod judge;
pub mod older;
pub mod outcome;
pub mod reports;
pub mod run;
mod stops;
pub mod terms;
pub mod wording;

pub use outcome::{Outcome, Tokens};
pub use run::{CommandEnd, Decision, Ending, Run};
pub use stops::{Arrival, Stops};
pub use terms::Terms;

pub use crate::attribution::{Artifact, Clearance, Ledger, Origin, Standing, State, Territory, Unbuilt};
pub use crate::classes::{Class, ClassGlobs, Classes};
