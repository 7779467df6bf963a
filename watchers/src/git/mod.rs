//! Reads a repository: its objects, its references, and who made each new commit.

mod committed;
mod diff;
mod history;
mod index;
mod listing;
mod log_tail;
mod loose_refs;
mod made;
mod mark;
mod ref_move;
mod reflog;
mod refs;
mod reftable;
mod repository;
mod stash;
mod status;
mod versions;

pub use history::{History, Step};
pub use listing::Listing;
pub use made::MadeCommit;
pub use mark::Mark;
pub use ref_move::RefMove;
pub use repository::Repository;
pub use status::Status;
