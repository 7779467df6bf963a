//! What only the operator may do: ratify a deferral, switch a run's gate, acknowledge an item.

use std::collections::BTreeSet;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::report::Report;
use donegate_rules::verdict::Clearance;
use donegate_rules::verdict::wording::{count, inline};
use jiff::Timestamp;

use super::Operator;
use crate::api::{
    Acknowledged, Acknowledgement, KeptOpen, Overridden, Override, Ratification, Ratified, Revoked, TaskRetry,
};
use crate::server::runs::{Look, OpenRun};
use crate::server::store::Batch;

const MAX_REASON_CHARS: usize = 500;

impl Operator {
    /// `run` is a topic or a run id.
    pub fn ratify(&self, run: &str, request: Ratification) -> Result<Ratified> {
        self.check_pin(request.pin.as_deref())?;
        self.runs.with_run(&self.runs.resolve(run)?, Look::Current, |open| {
            let ratified = choose(open.unbuilt().paths, request.artifacts, request.all, "unbuilt")?;
            self.defer(open, &ratified, "the operator with the PIN")?;
            if !ratified.is_empty() {
                self.report_early_deferral(open, &ratified)?;
            }
            Ok(Ratified { ratified })
        })
    }

    /// Takes deferrals back, so that those paths hold again.
    pub fn take_back(&self, run: &str, request: Ratification) -> Result<Revoked> {
        self.check_pin(request.pin.as_deref())?;
        let run = self.runs.resolve(run)?;
        let (revoked, plan) = self.runs.with_run(&run, Look::AsItIs, |open| {
            let revoked = choose(open.deferred(), request.artifacts, request.all, "deferred")?;
            revoked.iter().for_each(|path| open.take_back(path));
            open.durable = true;
            open.note(format!("The operator took back the deferral of {}", count(revoked.len(), "file")));
            Ok((revoked, open.run.plan().map(str::to_owned)))
        })?;
        plan.iter().try_for_each(|topic| self.plans.take_back(topic, &run, &revoked))?;
        self.runs.with_run(&run, Look::AsItIs, |open| {
            let items = self.attention.open()?;
            let is_listed =
                |path| items.iter().any(|it| it.run_id.as_ref() == Some(&open.run.id) && it.artifacts.contains(path));
            if !open.run.is_live() && !revoked.iter().all(is_listed) {
                open.durable = true;
                open.report_again()?;
            }
            Ok(Revoked { revoked })
        })
    }

    /// Defers paths that hold, and closes the attention items that this settles.
    pub(super) fn defer(&self, open: &mut OpenRun, paths: &[String], by: &str) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let clearance = Clearance::Ratified { by: by.to_owned(), at: Timestamp::now() };
        paths.iter().for_each(|path| open.settle(path, clearance.clone()));
        open.run.ratifications += 1;
        open.durable = true;
        open.note(format!("{} deferred by {by}", count(paths.len(), "file")));
        self.attention.open()?.iter().for_each(|item| open.close_if_settled(item));
        Ok(())
    }

    pub fn retry(&self, plan: &str, request: &TaskRetry) -> Result<Report> {
        self.check_pin(request.pin.as_deref())?;
        self.plans.retry(plan, request)
    }

    pub fn override_gate(&self, run: &str, Override { pin, enabled, reason }: Override) -> Result<Overridden> {
        self.check_pin(pin.as_deref())?;
        if !(1..=MAX_REASON_CHARS).contains(&reason.trim().chars().count()) {
            return Err(Error::bad_input(format!(
                "an override needs a reason, of at most {MAX_REASON_CHARS} characters"
            ))
            .hint("say in a few words why the holds are switched"));
        }
        self.runs.with_run(&self.runs.resolve(run)?, Look::AsItIs, |open| {
            if !open.run.is_live() {
                return Err(
                    Error::conflict(format!("run {} has ended", open.run.id)).hint("defer what it left instead")
                );
            }
            if enabled && open.run.tripped_on.is_some() {
                return Err(
                    Error::conflict("the breaker has tripped, so this run's holds stay off").hint("start a new run")
                );
            }
            (open.run.gate_enabled, open.durable) = (enabled, true);
            let position = if enabled { "on" } else { "off" };
            open.note(format!("The operator turned holds {position}: {}", inline(reason.trim())));
            Ok(Overridden { ok: true, enabled })
        })
    }

    /// It passes over the items that must stay open, and refuses if that leaves none.
    pub fn acknowledge(&self, request: Acknowledgement) -> Result<Acknowledged> {
        self.check_pin(request.pin.as_deref())?;
        let open = self.attention.open()?;
        let ids = open.iter().map(|item| item.id.clone()).collect();
        let chosen = choose(ids, request.ids, request.all, "open")?;
        let (mut acknowledged, mut kept_open, mut refusal) = (Vec::new(), Vec::new(), Ok(()));
        for item in open.into_iter().filter(|item| chosen.binary_search(&item.id).is_ok()) {
            match self.attention.ensure_may_close(&item) {
                Ok(()) => acknowledged.push(item.id),
                Err(error) => {
                    kept_open.push(KeptOpen { id: item.id, why: error.to_string() });
                    refusal = Err(error);
                }
            }
        }
        if acknowledged.is_empty() {
            refusal?;
        }
        let mut batch = Batch::default();
        acknowledged.iter().for_each(|id| self.attention.close(&mut batch, id));
        self.store.commit(batch)?;
        Ok(Acknowledged { acknowledged, kept_open })
    }
}

/// What a decision covers: all that is `open`, or what is `named`, if every one of those is open.
/// `what` says what they are, such as "unbuilt".
fn choose(open: Vec<String>, named: Vec<String>, all: bool, what: &str) -> Result<Vec<String>> {
    let (open, named) = (BTreeSet::from_iter(open), BTreeSet::from_iter(named));
    match (all, named.is_empty(), named.difference(&open).next()) {
        (true, true, _) => Ok(Vec::from_iter(open)),
        (false, false, None) => Ok(Vec::from_iter(named)),
        (false, false, Some(stray)) => {
            Err(Error::bad_input(format!("{stray} is not {what} now, so nothing was changed"))
                .hint("look at the list again, and name only what is on it"))
        }
        (false, true, _) => Err(Error::bad_input("nothing was chosen").hint(format!("choose what is {what}, or all"))),
        (true, false, _) => Err(Error::bad_input("both a list and `all` were given").hint("give one of them")),
    }
}
