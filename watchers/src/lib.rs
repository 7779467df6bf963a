//! Reports which files and commits appear in a git repository. It knows nothing of runs.
//!
//! File events only mark a place dirty; [`Watcher::observe`] looks at the dirty places, after a
//! barrier that makes sure that no earlier event is still on its way. A full scan is the same code
//! with everything dirty. Nothing here writes to a repository or runs a program that one names.

mod checkout;
mod error;
mod events;
mod file;
mod folders;
mod git;
mod id;
mod ignore;
mod jj;
mod layout;
mod parallel;
mod tree;
mod walk;
mod watcher;

pub use checkout::{NEST, discover, is_git_folder};
pub use donegate_rules::attribution::{Change, File, Fingerprint, TreeChanges};
pub use donegate_rules::git::{Checkout, Id, RootId};
pub use donegate_rules::names;
pub use error::bare;
pub use file::{MAX_CONTENT, changed_at, file_clock, stamp_of};
pub use folders::Folders;
pub use git::{History, Listing, MadeCommit, Mark, RefMove, Repository, Status, Step};
pub use ignore::{IgnoreRules, IgnoreSources};
pub use tree::Rescan;
pub use walk::Interest;
pub use watcher::{Observation, Watcher};
