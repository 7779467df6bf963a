//! Attention items: what stays in front of the operator until it is closed.

use std::sync::Arc;

use donegate_rules::error::{Error, Kind, Result};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::Outbox;
use super::outbox::CLIENT;
use super::probation::Probation;
use crate::api::{AttentionItem, NewAttentionItem, Raised};
use crate::server::store::{Batch, Store, Table};

const OPEN: Table<AttentionItem> = Table::new("attention");
/// When each was closed. It keeps an id from being raised again.
const CLOSED: Table<Timestamp> = Table::new("attention-closed");

const MAX_ID_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_OPEN_FROM_CLIENTS: usize = 1_000;

pub struct Attention {
    store: Arc<Store>,
    outbox: Arc<Outbox>,
    /// Held from the look for an id to its storing, so that it is raised once.
    raising: Mutex<()>,
    probation: Mutex<Option<Probation>>,
}

impl Attention {
    pub fn new(store: Arc<Store>, outbox: Arc<Outbox>) -> Self {
        Self { store, outbox, raising: Mutex::default(), probation: Mutex::default() }
    }

    /// Adds an item and its notice to a batch, unless its id has been raised before. Every item is raised here.
    pub fn raise(&self, batch: &mut Batch, item: &AttentionItem) -> Result<bool> {
        let is_new = self.store.get_raw(&OPEN, &item.id)?.is_none() && self.store.get_raw(&CLOSED, &item.id)?.is_none();
        if is_new {
            batch.put(&OPEN, &item.id, item);
            self.outbox.post(batch, item);
        }
        Ok(is_new)
    }

    /// Adds only the notice to a batch, for news that needs no decision.
    pub fn tell(&self, batch: &mut Batch, item: &AttentionItem) {
        self.outbox.post(batch, item);
    }

    /// Raises an item that belongs to no run, and stores it.
    pub fn raise_now(&self, item: AttentionItem) -> Result<bool> {
        let _alone = self.raising.lock();
        let mut batch = Batch::default();
        let raised = self.raise(&mut batch, &item)?;
        if raised {
            self.store.commit(batch)?;
        }
        Ok(raised)
    }

    pub fn raise_for_client(&self, request: NewAttentionItem, live_runs: &[String]) -> Result<Raised> {
        let NewAttentionItem { id, title, summary } = request;
        let text = [Some(title.as_str()), summary.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n");
        if id.trim().is_empty() || id.len() > MAX_ID_BYTES || title.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
            let hint =
                format!("send an id of 1 to {MAX_ID_BYTES} bytes, a title, and at most {MAX_TEXT_BYTES} bytes of text");
            return Err(Error::bad_input("the item is empty or too long").hint(hint));
        }
        // Otherwise a client could take the id of a run's item beforehand, and so keep it from being raised.
        if ["breaker-", "run-end-", "unattributed-", "corrupt-"]
            .iter()
            .any(|ours| id.strip_prefix(ours).is_some_and(|rest| live_runs.iter().any(|run| rest.starts_with(run))))
        {
            return Err(
                Error::bad_input(format!("the id {id} is kept for the server's own item")).hint("choose another")
            );
        }
        if self.open()?.iter().filter(|item| item.kind == CLIENT).count() >= MAX_OPEN_FROM_CLIENTS {
            let cause = format!("{MAX_OPEN_FROM_CLIENTS} items from clients are open, which is the limit");
            return Err(Error::new(Kind::TooManyRequests, cause).hint("the operator must acknowledge some"));
        }
        Ok(Raised { ok: true, raised: self.raise_now(AttentionItem::new(id, CLIENT, text))? })
    }

    /// The open items, oldest first.
    pub fn open(&self) -> Result<Vec<AttentionItem>> {
        let mut items: Vec<_> = self.store.scan(&OPEN, "")?.into_iter().map(|(_, item)| item).collect();
        items.sort_by_key(|item| item.raised_at);
        Ok(items)
    }

    pub fn close(&self, batch: &mut Batch, id: &str) {
        batch.remove(&OPEN, id);
        batch.put(&CLOSED, id, &Timestamp::now());
    }

    pub fn set_probation(&self, probation: Option<Probation>) {
        *self.probation.lock() = probation;
    }

    pub fn is_in_probation(&self) -> bool {
        self.probation.lock().is_some_and(|probation| probation.lasts_at(Timestamp::now()))
    }

    pub fn ensure_may_close(&self, item: &AttentionItem) -> Result<()> {
        self.probation.lock().map_or(Ok(()), |probation| probation.ensure_may_close(&item.kind, Timestamp::now()))
    }

    pub fn forget_closed(&self, is_old: impl Fn(Timestamp) -> bool) -> Result<()> {
        let mut batch = Batch::default();
        for (id, _) in self.store.scan(&CLOSED, "")?.into_iter().filter(|(_, closed_at)| is_old(*closed_at)) {
            batch.remove(&CLOSED, &id);
        }
        self.store.append(batch)
    }
}
