//! What only the operator may do: ratify a deferral, switch a run's gate, acknowledge an item.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::wording::{count, inline};
use donegate_rules::verdict::{Clearance, State};
use jiff::Timestamp;

use crate::api::{Acknowledged, Acknowledgement, AttentionItem, Overridden, Override, Ratification, Ratified};
use crate::operator::choose;
use crate::server::daemon::{Daemon, Look, OpenRun};
use crate::server::store::Batch;

const MAX_REASON_CHARS: usize = 500;

impl Daemon {
    /// `run` is a topic or a run id.
    pub fn ratify(&self, run: &str, request: Ratification) -> Result<Ratified> {
        self.check_pin(request.pin.as_deref())?;
        self.with_run(&self.resolve(run)?, Look::Current, |open| {
            let ratified = choose(open.ledger.unbuilt().paths, request.artifacts, request.all, "an unbuilt artifact")?;
            open.ratify(&ratified, "the operator with the PIN")?;
            Ok(Ratified { ratified })
        })
    }

    pub fn override_gate(&self, run: &str, Override { pin, enabled, reason }: Override) -> Result<Overridden> {
        self.check_pin(pin.as_deref())?;
        if !(1..=MAX_REASON_CHARS).contains(&reason.trim().chars().count()) {
            return Err(Error::bad_input(format!(
                "an override needs a reason, of at most {MAX_REASON_CHARS} characters"
            ))
            .hint("say in a few words why the gate is switched"));
        }
        self.with_run(&self.resolve(run)?, Look::AsItIs, |open| {
            if !open.run.is_live() {
                return Err(
                    Error::conflict(format!("run {} has ended", open.run.id)).hint("ratify what it left instead")
                );
            }
            if enabled && open.run.tripped_on.is_some() {
                return Err(
                    Error::conflict("the breaker has tripped, so this run's gate stays off").hint("start a new run")
                );
            }
            (open.run.gate_enabled, open.durable) = (enabled, true);
            let position = if enabled { "on" } else { "off" };
            open.note(format!("The operator turned the gate {position}: {}", inline(reason.trim())));
            Ok(Overridden { ok: true, enabled })
        })
    }

    /// It passes over the items that must stay open, and refuses if that leaves none.
    pub fn acknowledge(&self, request: Acknowledgement) -> Result<Acknowledged> {
        self.check_pin(request.pin.as_deref())?;
        let open = self.attention()?;
        let ids = open.iter().map(|item| item.id.clone()).collect();
        let chosen = choose(ids, request.ids, request.all, "an open attention item")?;
        let (mut acknowledged, mut refusal) = (Vec::new(), Ok(()));
        for item in open.into_iter().filter(|item| chosen.binary_search(&item.id).is_ok()) {
            match self.ensure_may_close(&item) {
                Ok(()) => acknowledged.push(item.id),
                refused => refusal = refused,
            }
        }
        if acknowledged.is_empty() {
            refusal?;
        }
        let mut batch = Batch::default();
        acknowledged.iter().for_each(|id| self.close_item(&mut batch, id));
        self.save_durably(batch)?;
        Ok(Acknowledged { acknowledged })
    }
}

impl OpenRun<'_> {
    /// Defers artifacts that hold, and closes the items that this settles.
    pub(super) fn ratify(&mut self, paths: &[String], by: &str) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let clearance = Clearance::Ratified { by: by.to_owned(), at: Timestamp::now() };
        paths.iter().for_each(|path| self.ledger.clear(path, clearance.clone()));
        self.run.ratifications += 1;
        self.durable = true;
        self.note(format!("Deferral of {} ratified by {by}", count(paths.len(), "artifact")));
        self.daemon.attention()?.iter().for_each(|item| self.close_if_settled(item));
        Ok(())
    }

    /// Closes an item of this run whose artifacts have all landed or been ratified.
    pub(in crate::server::daemon) fn close_if_settled(&mut self, item: &AttentionItem) {
        let is_settled = |path: &String| matches!(self.ledger.state(path), Some(State::Landed | State::Ratified));
        if item.run_id.as_ref() == Some(&self.run.id)
            && !item.artifacts.is_empty()
            && item.artifacts.iter().all(is_settled)
            && self.daemon.ensure_may_close(item).is_ok()
        {
            self.daemon.close_item(self.batch, &item.id);
        }
    }
}
