//! Whose each file is.
//!
//! The [`Scanner`] turns one look at the [`World`] into facts. Facts name sightings: files on disk, and versions in
//! commits. Each sighting has links to the earlier ones that it may continue, and takes the best that is possible.
//! What is linked is a lineage, and belongs to whoever had it first. The [`Ledger`] keeps the facts, and shows the
//! run's lineages as artifacts.

pub mod artifact;
mod fact;
mod ledger;
mod likeness;
mod lineage;
mod links;
mod scanner;
mod sightings;
pub mod territory;
mod view;
mod world;

pub use artifact::{Artifact, Clearance, Keeper, Mode, OnDisk, Origin, State};
pub use fact::{Entry, Fact, Inode, Owner, Place, Stamp, Stat};
pub use ledger::{Edits, Ledger, Unbuilt};
pub(crate) use likeness::ALIKE;
pub use likeness::Fingerprint;
pub use scanner::Scanner;
pub use territory::{Standing, Territory};
pub use world::{Change, Commit, File, Scene, Step, TreeChanges, World};
