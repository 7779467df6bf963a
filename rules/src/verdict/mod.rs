//! The rules: what is an artifact, whose it is, and when it holds a run. Nothing here does I/O.

pub mod artifact;
pub mod classes;
pub mod declared;
pub mod judge;
pub mod ledger;
pub mod older;
pub mod outcome;
pub mod reports;
pub mod run;
mod stops;
pub mod terms;
pub mod territory;
pub mod wording;

pub use artifact::{Artifact, Clearance, Origin, State};
pub use classes::{Class, ClassGlobs, Classes};
pub use ledger::{Ledger, Unbuilt};
pub use outcome::{Outcome, Tokens};
pub use run::{CommandEnd, Decision, Ending, Run};
pub use stops::{Arrival, Stops};
pub use terms::Terms;
pub use territory::{Standing, Territory};
