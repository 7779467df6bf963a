//! Evidence that a run cannot write for itself: what the remote confirms, and what the server checks.
//!
//! It is gathered with the run unlocked, and then recorded against the content that was asked about.

mod assessment;
mod blobs;
mod change;
mod examiner;
pub mod judge;
pub mod landed;
mod landing;
mod log;
mod verification;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::assessment::Assessment;
use self::examiner::Memory;
use self::landed::Landings;
pub use self::verification::ready_for_ceremony;
use super::runs::Runs;
use super::settings::ServerSettings;
use super::store::Store;
use crate::system::home::Home;

pub struct Evidence {
    store: Arc<Store>,
    settings: Arc<ServerSettings>,
    runs: Arc<Runs>,
    landings: Landings,
    /// By the id of a live run. Whoever checks the run holds its memory, so its checks take turns. Nobody holds it
    /// while the judge is asked.
    memories: Mutex<HashMap<String, Arc<Mutex<Memory>>>>,
}

impl Evidence {
    pub fn new(home: &Home, store: Arc<Store>, settings: Arc<ServerSettings>, runs: Arc<Runs>) -> Self {
        let landings = Landings::new(home.state().join("scratch"));
        Self { store, settings, runs, landings, memories: Mutex::default() }
    }
}
