//! The runs: their ledgers, and the watchers that keep those current.
//!
//! A live run is under its repository's lock, and an ended one under the archive's. [`Runs::with_run`] is the one
//! way to either. Nothing here asks the network or runs a check.

mod attention;
mod commits;
mod ending;
mod hints;
mod items;
mod new_run;
mod open_run;
mod project;
mod reconcile;
mod records;
mod register;
mod registrant;
mod registry;
mod resume;
mod scope;
mod terms;
mod totals;
mod tracker;
mod upgrade;
mod views;
mod watch;
mod work;
mod world;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

pub use self::ending::Overdue;
pub use self::items::PriorWork;
pub use self::open_run::{Look, OpenRun};
pub use self::records::RunTable;
pub use self::register::NewRun;
use self::registry::Registry;
pub use self::totals::Totals;
pub use self::upgrade::upgrade;
pub use self::work::{Version, is_secret};
use super::notices::Attention;
use super::settings::ServerSettings;
use super::store::Store;
use crate::system::home::Home;
use crate::system::signal::Counter;

pub struct Runs {
    home: Home,
    store: Arc<Store>,
    settings: Arc<ServerSettings>,
    attention: Arc<Attention>,
    endings: Counter,
    registry: Registry,
    /// Held while an ended run is read and written back.
    archive: Mutex<()>,
    classes: scope::ClassCache,
    reconcile_finds: AtomicU64,
}

impl Runs {
    pub fn new(home: Home, store: Arc<Store>, settings: Arc<ServerSettings>, attention: Arc<Attention>) -> Self {
        let (endings, archive, classes, reconcile_finds) = Default::default();
        let registry = Registry::new(home.clone());
        Self { home, store, settings, attention, endings, registry, archive, classes, reconcile_finds }
    }
}
