//! Takes up the runs that a restart finds.

use std::sync::Arc;

use donegate_rules::error::{Error, Result};

use super::records::WATCHED;
use super::registrant::REGISTRANT;
use super::tracker::Tracker;
use super::{Look, Runs};
use crate::api::AttentionItem;
use crate::server::store::Batch;

impl Runs {
    /// Watches the stored runs again. All are in place before any is looked at, since each bounds the others.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        for (id, ()) in self.store.scan(&WATCHED, "")? {
            match Tracker::load(self, &id) {
                Ok(mut tracker) => {
                    let registrant = REGISTRANT.get(&self.store, &id, "").ok().flatten();
                    tracker.environment = registrant.and_then(|it| it.environment()).map(Arc::new);
                    let project = self.registry.project(self, &tracker.scope.territory.home.common_dir)?;
                    self.enrol(&project, &mut project.watch.lock(), tracker);
                }
                Err(error) => self.give_up(&id, &error)?,
            }
        }
        let projects = self.registry.projects();
        projects.iter().for_each(|project| project.wake());
        Ok(())
    }

    fn give_up(&self, id: &str, error: &Error) -> Result<()> {
        let text = format!("Run {id} cannot be resumed ({error}). It is no longer gated: look at what it left behind.");
        self.attention.raise_now(AttentionItem::new(format!("corrupt-{id}"), "store", text))?;
        if let Err(error) = self.with_run(id, Look::AsItIs, |open| open.end("corrupt-state")) {
            tracing::error!(run = id, "{error}");
        }
        let mut batch = Batch::default();
        batch.remove(&WATCHED, id);
        self.store.append(batch)
    }
}
