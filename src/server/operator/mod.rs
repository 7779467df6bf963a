//! The operator's side of the server: the PIN, signing in, and the decisions that need them.

mod decisions;
pub mod pin;
mod pin_checks;
mod sign_in;
mod telegram;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::sign_in::SESSION_LIFE;
use super::notices::{Attention, Outbox};
use super::plans::Plans;
use super::runs::Runs;
use super::settings::ServerSettings;
use super::store::Store;

pub struct Operator {
    store: Arc<Store>,
    settings: Arc<ServerSettings>,
    attention: Arc<Attention>,
    outbox: Arc<Outbox>,
    runs: Arc<Runs>,
    plans: Arc<Plans>,
    /// Held while a PIN or a sign-in link is checked, so that guesses count one by one.
    guessing: Mutex<()>,
}

impl Operator {
    pub fn new(
        store: Arc<Store>,
        settings: Arc<ServerSettings>,
        attention: Arc<Attention>,
        outbox: Arc<Outbox>,
        runs: Arc<Runs>,
        plans: Arc<Plans>,
    ) -> Self {
        Self { store, settings, attention, outbox, runs, plans, guessing: Mutex::default() }
    }
}
