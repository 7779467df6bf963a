//! Wires the watchers, the rules and the store together. Everything here blocks; only `http` is async.
//!
//! Locks are taken in this order: the plans, a workbench, a project, the archive, the registry, the store.

mod assessment;
mod attention;
mod ceremony;
mod claim;
mod ending;
mod examiner;
mod facts;
mod hints;
mod housekeeping;
mod landing;
mod new_run;
mod open_run;
mod operator;
mod plans;
mod project;
mod reconcile;
mod records;
mod register;
mod registrant;
mod registry;
mod resume;
mod scope;
mod signal;
mod terms;
mod tracker;
mod views;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use donegate_rules::error::Result;
use parking_lot::Mutex;

pub use self::open_run::{Look, OpenRun};
pub use self::operator::SESSION_LIFE;
pub use self::records::RunTable;
use self::registry::Registry;
pub use self::signal::Counter;
use crate::api::AttentionItem;
use crate::config::Settings;
use crate::server::evidence::landed::Landings;
use crate::server::store::{Batch, Store};
use crate::system::home::Home;

pub struct Daemon {
    pub home: Home,
    pub store: Arc<Store>,
    /// The server's own configuration, as it was at the start.
    pub settings: Settings,
    /// Goes up with everything that is stored.
    pub changes: Counter,
    endings: Counter,
    registry: Mutex<Registry>,
    /// Held while an ended run, or an attention item that belongs to no run, is read and written back.
    archive: Mutex<()>,
    plans: plans::Plans,
    landings: Landings,
    /// By the id of a live run.
    workbenches: Mutex<HashMap<String, Arc<examiner::Workbench>>>,
    desk: operator::Desk,
    classes: scope::ClassCache,
    reconcile_finds: AtomicU64,
}

impl Daemon {
    /// Opens the store and catches up with whatever happened to its live runs.
    pub fn start(home: Home, settings: Settings) -> Result<Arc<Self>> {
        let (store, set_aside) = Store::open(home.state())?;
        let daemon = Arc::new(Self {
            landings: Landings::new(home.state().join("scratch")),
            home,
            store,
            settings,
            changes: Counter::default(),
            endings: Counter::default(),
            registry: Mutex::default(),
            archive: Mutex::default(),
            workbenches: Mutex::default(),
            desk: operator::Desk::default(),
            plans: Mutex::default(),
            classes: scope::ClassCache::default(),
            reconcile_finds: AtomicU64::new(0),
        });
        if let Some(set_aside) = set_aside {
            let text = format!(
                "The store could not be opened ({}). It was set aside whole in {}, and a new one was started. Runs that \
                 were live are no longer gated: look at what they left in their repositories.",
                set_aside.cause,
                set_aside.folder.display()
            );
            tracing::error!("{text}");
            daemon.raise_now(AttentionItem::new(format!("store-{}", crate::system::random::hex(4)?), "store", text))?;
        }
        daemon.resume()?;
        daemon.load_plans()?;
        daemon.start_housekeeping()?;
        daemon.start_notices()?;
        Ok(daemon)
    }

    /// Stores a batch so that it survives the death of the process, and tells those who wait for changes.
    pub fn save(&self, batch: Batch) -> Result<()> {
        let changed = !batch.is_empty();
        let saved = self.store_and_dispatch(batch);
        if changed {
            self.changes.bump();
        }
        saved
    }

    /// Like [`Self::save`], and it survives a power cut too.
    pub fn save_durably(&self, batch: Batch) -> Result<()> {
        self.save(batch)?;
        self.store.sync()
    }
}
