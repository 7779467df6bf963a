//! Attention items: what stays in front of the operator until it is closed.

use donegate_rules::error::{Error, Kind, Result};
use donegate_rules::verdict::Unbuilt;
use jiff::Timestamp;

use super::{Daemon, OpenRun};
use crate::api::{AttentionItem, NewAttentionItem, Raised};
use crate::server::store::{Batch, Table};

const OPEN: Table<AttentionItem> = Table::new("attention");
/// When each was closed. It keeps an id from being raised again.
pub(super) const CLOSED: Table<Timestamp> = Table::new("attention-closed");

pub(super) const CLIENT: &str = "client";
const MAX_ID_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_OPEN_FROM_CLIENTS: usize = 1_000;

impl AttentionItem {
    pub fn new(id: String, kind: &str, text: String) -> Self {
        let (topic_id, run_id, artifacts, deleted) = Default::default();
        Self { id, kind: kind.to_owned(), topic_id, run_id, text, artifacts, deleted, raised_at: Timestamp::now() }
    }
}

impl Daemon {
    /// Adds an item and its notice to a batch, unless its id has been raised before. Every item is raised here.
    pub fn raise(&self, batch: &mut Batch, item: &AttentionItem) -> Result<bool> {
        let is_new = self.store.get_raw(&OPEN, &item.id)?.is_none() && self.store.get_raw(&CLOSED, &item.id)?.is_none();
        if is_new {
            batch.put(&OPEN, &item.id, item);
            self.post_notice(batch, item);
        }
        Ok(is_new)
    }

    /// Raises an item that belongs to no run, and stores it.
    pub fn raise_now(&self, item: AttentionItem) -> Result<bool> {
        let _alone = self.archive.lock();
        let mut batch = Batch::default();
        let raised = self.raise(&mut batch, &item)?;
        if raised {
            self.save_durably(batch)?;
        }
        Ok(raised)
    }

    pub fn raise_for_client(&self, request: NewAttentionItem) -> Result<Raised> {
        let NewAttentionItem { id, title, summary } = request;
        let text = [Some(title.as_str()), summary.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n");
        if id.trim().is_empty() || id.len() > MAX_ID_BYTES || title.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
            let hint =
                format!("send an id of 1 to {MAX_ID_BYTES} bytes, a title, and at most {MAX_TEXT_BYTES} bytes of text");
            return Err(Error::bad_input("the item is empty or too long").hint(hint));
        }
        // Otherwise a client could take the id of a run's item beforehand, and so keep it from being raised.
        if ["breaker-", "run-end-", "unattributed-", "corrupt-"].iter().any(|ours| {
            id.strip_prefix(ours).is_some_and(|rest| self.live_runs().iter().any(|run| rest.starts_with(run)))
        }) {
            return Err(
                Error::bad_input(format!("the id {id} is kept for the server's own item")).hint("choose another")
            );
        }
        if self.attention()?.iter().filter(|item| item.kind == CLIENT).count() >= MAX_OPEN_FROM_CLIENTS {
            let cause = format!("{MAX_OPEN_FROM_CLIENTS} items from clients are open, which is the limit");
            return Err(Error::new(Kind::TooManyRequests, cause).hint("the operator must acknowledge some"));
        }
        Ok(Raised { ok: true, raised: self.raise_now(AttentionItem::new(id, CLIENT, text))? })
    }

    /// The open items, oldest first.
    pub fn attention(&self) -> Result<Vec<AttentionItem>> {
        let mut items: Vec<_> = self.store.scan(&OPEN, "")?.into_iter().map(|(_, item)| item).collect();
        items.sort_by_key(|item| item.raised_at);
        Ok(items)
    }

    pub fn close_item(&self, batch: &mut Batch, id: &str) {
        batch.remove(&OPEN, id);
        batch.put(&CLOSED, id, &Timestamp::now());
    }
}

impl OpenRun<'_> {
    pub fn raise_about(&mut self, id: String, kind: &str, text: String, unbuilt: &Unbuilt) -> Result<()> {
        let item = AttentionItem {
            topic_id: Some(self.run.topic.clone()),
            run_id: Some(self.run.id.clone()),
            artifacts: unbuilt.paths.clone(),
            deleted: unbuilt.deleted.clone(),
            ..AttentionItem::new(id, kind, text)
        };
        self.durable |= self.daemon.raise(self.batch, &item)?;
        Ok(())
    }
}
