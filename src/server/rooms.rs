//! Puts the server's rooms together.

use std::sync::Arc;

use donegate_rules::error::Result;

use super::evidence::Evidence;
use super::gate::Gate;
use super::notices::{Attention, Outbox};
use super::operator::Operator;
use super::plans::Plans;
use super::runs::Runs;
use super::settings::ServerSettings;
use super::store::{SetAside, Store};
use crate::api::{AttentionItem, Registered, Registration};
use crate::config::Settings;
use crate::system::home::Home;
use crate::system::random;

#[derive(Clone)]
pub struct Server {
    pub home: Home,
    pub settings: Arc<ServerSettings>,
    pub store: Arc<Store>,
    pub outbox: Arc<Outbox>,
    pub attention: Arc<Attention>,
    pub runs: Arc<Runs>,
    pub evidence: Arc<Evidence>,
    pub gate: Arc<Gate>,
    pub plans: Arc<Plans>,
    pub operator: Arc<Operator>,
}

impl Server {
    /// Opens the store, and catches up with whatever happened to its live runs and its plans.
    pub fn open(home: Home, settings: Settings) -> Result<Self> {
        let (store, set_aside) = Store::open(home.state())?;
        store.upgrade(super::runs::upgrade)?;
        let settings = Arc::new(ServerSettings::new(home.clone(), settings));
        let outbox = Arc::new(Outbox::new(store.clone(), settings.clone()));
        let attention = Arc::new(Attention::new(store.clone(), outbox.clone()));
        let runs = Arc::new(Runs::new(home.clone(), store.clone(), settings.clone(), attention.clone()));
        let evidence = Arc::new(Evidence::new(&home, store.clone(), settings.clone(), runs.clone()));
        let gate = Arc::new(Gate::new(runs.clone(), evidence.clone(), attention.clone()));
        let plans = Arc::new(Plans::new(
            home.clone(),
            store.clone(),
            attention.clone(),
            runs.clone(),
            evidence.clone(),
            gate.clone(),
        ));
        let operator = Arc::new(Operator::new(
            store.clone(),
            settings.clone(),
            attention.clone(),
            outbox.clone(),
            runs.clone(),
            plans.clone(),
        ));

        set_aside.map(|set_aside| report_new_store(&attention, &set_aside)).transpose()?;
        operator.resume_probation()?;
        runs.resume()?;
        plans.load()?;
        Ok(Self { home, settings, store, outbox, attention, runs, evidence, gate, plans, operator })
    }

    pub fn register(&self, request: Registration) -> Result<Registered> {
        let prior_work = self.plans.prior_work(&request)?;
        self.gate.register(request, prior_work)
    }
}

fn report_new_store(attention: &Attention, SetAside { cause, folder }: &SetAside) -> Result<bool> {
    let text = format!(
        "The store could not be opened ({cause}). It was set aside whole in {}, and a new one was started. Runs that \
         were live are no longer gated: look at what they left in their repositories.",
        folder.display()
    );
    tracing::error!("{text}");
    attention.raise_now(AttentionItem::new(format!("store-{}", random::hex(4)?), "store", text))
}
