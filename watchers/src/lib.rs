//! Reports which files and commits appear in a git repository. It knows nothing of runs.
//!
//! File events only mark a place dirty; [`Watcher::observe`] looks at the dirty places, after a
//! barrier that makes sure that no earlier event is still on its way. A full scan is the same code
//! with everything dirty. Nothing here writes to a repository or runs a program that one names.

mod checkout;
mod error;
mod events;
mod file;
mod fingerprint;
mod git;
mod ignore;
mod layout;
pub mod names;
mod parallel;
mod tree;
mod walk;
mod watcher;

pub use checkout::{Checkout, NEST, RootId};
pub use error::{Error, Result};
pub use file::{File, Identity, MAX_CONTENT, Stamp, changed_at, file_clock};
pub use fingerprint::{Fingerprint, pair_up_where};
pub use git::{
    Change, ChangeKind, Difference, History, Id, Listing, MadeCommit, Mark, RefMove, Repository, Status, Step,
};
pub use ignore::{IgnoreRules, IgnoreSources};
pub use tree::{Rescan, TreeChanges};
pub use walk::Interest;
pub use watcher::{Observation, Watcher};
