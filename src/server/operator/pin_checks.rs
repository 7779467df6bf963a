//! Setting the PIN, and checking it.

use donegate_rules::error::{Error, Kind, Result};
use donegate_rules::plan::report::Status;
use donegate_rules::verdict::wording::{NAMED_PATHS, count, inline};
use jiff::Timestamp;

use super::Operator;
use super::pin::{Pin, Purpose};
use crate::api::{AttentionItem, NewPin, PinStatus};
use crate::server::notices::probation::{EARLY_DEFERRAL, FIRST_SET, Probation, RESET};
use crate::server::runs::OpenRun;
use crate::server::store::{Batch, Table};
use crate::system::random;

/// One row, with the empty key.
const PIN: Table<Pin> = Table::new("pin");

impl Operator {
    pub fn pin_status(&self) -> Result<PinStatus> {
        let pin = self.store.get(&PIN, "")?;
        Ok(PinStatus {
            set: pin.is_some(),
            locked: pin
                .is_some_and(|mut pin| pin.guesses(Purpose::Deciding).ensure_unlocked(Timestamp::now()).is_err()),
        })
    }

    pub fn set_pin(&self, request: &NewPin) -> Result<PinStatus> {
        let _alone = self.guessing.lock();
        let (old, mut batch) = (self.store.get(&PIN, "")?, Batch::default());
        let probation = match &old {
            Some(old) if !request.reset => {
                self.check_pin_alone(request.pin.as_deref(), Purpose::Deciding).map(|()| old.probation)?
            }
            _ => self.admit_unproven_pin(&mut batch, old.is_some())?,
        };
        let mut pin = Pin::new(&request.new_pin)?;
        pin.probation = probation;
        batch.put(&PIN, "", &pin);
        if old.is_some() {
            self.sign_everybody_out(&mut batch)?;
        }
        self.attention.set_probation(probation);
        self.store.commit(batch)?;
        self.pin_status()
    }

    /// The request may come from an agent, even one that has just ended its own run. So the item about it repeats
    /// what is open, which that agent may want to close.
    fn admit_unproven_pin(&self, batch: &mut Batch, is_reset: bool) -> Result<Option<Probation>> {
        if self.is_any_agent_at_work() {
            return Err(forbidden(
                "a PIN cannot be set or reset while a run is live, or its command or plan still runs",
            )
            .hint("wait for those, or stop them; `donegate runs` lists them"));
        }
        let open = self.attention.open()?;
        let (kind, event) = match is_reset {
            true => (RESET, "The PIN was reset without the old one."),
            false if open.is_empty() => {
                let has_had_a_run = self.runs.totals()?.0.runs > 0;
                return Ok(has_had_a_run.then(|| Probation::begin(Timestamp::now(), false)));
            }
            false => (FIRST_SET, "A first PIN was set while attention items were open."),
        };
        let mut text = format!("{event}\nIf you did not do that, reset it, and look over what was deferred since.");
        for earlier in open.iter().rev().take(NAMED_PATHS) {
            text += &format!("\nOpen then: {}", inline(earlier.text.lines().next().unwrap_or_default()));
            text += &listed(&earlier.artifacts);
        }
        self.attention.raise(batch, &item(kind, &text)?)?;
        Ok(Some(Probation::begin(Timestamp::now(), is_reset)))
    }

    /// A new PIN may be an agent's, so what it defers stays in the operator's sight.
    pub(super) fn report_early_deferral(&self, open: &mut OpenRun, paths: &[String]) -> Result<()> {
        if self.attention.is_in_probation() {
            let text = format!(
                "A PIN that is under a day old, and was set without an old one, deferred {}.\nIf that was not you, \
                 reset the PIN and take the deferral back.{}",
                count(paths.len(), "file"),
                listed(paths)
            );
            let (topic_id, run_id) = (Some(open.run.topic.clone()), Some(open.run.id.clone()));
            self.attention.raise(open.batch, &AttentionItem { topic_id, run_id, ..item(EARLY_DEFERRAL, &text)? })?;
        }
        Ok(())
    }

    fn is_any_agent_at_work(&self) -> bool {
        !self.runs.live().is_empty()
            || self.runs.is_any_command_alive()
            || self.plans.reports().iter().any(|plan| plan.status == Status::Running)
    }

    /// Tells the attention items of a probation that an earlier server began.
    pub fn resume_probation(&self) -> Result<()> {
        self.attention.set_probation(self.store.get(&PIN, "")?.and_then(|pin| pin.probation));
        Ok(())
    }

    /// Succeeds only for the operator.
    pub fn check_pin(&self, guess: Option<&str>) -> Result<()> {
        let _alone = self.guessing.lock();
        self.check_pin_alone(guess, Purpose::Deciding)
    }

    pub(super) fn check_pin_alone(&self, guess: Option<&str>, purpose: Purpose) -> Result<()> {
        let unset =
            || forbidden("this needs the PIN, and none is set").hint("run `donegate pin set` while no run is live");
        let mut pin = self.store.get(&PIN, "")?.ok_or_else(unset)?;
        let missing = || forbidden("this needs the current PIN").hint("only the operator has it");
        let guess = guess.filter(|guess| !guess.trim().is_empty()).ok_or_else(missing)?;
        pin.guesses(purpose).ensure_unlocked(Timestamp::now())?;
        let (is_right, guesses, mut batch) = (pin.matches(guess), pin.guesses(purpose), Batch::default());
        if !is_right {
            guesses.count_wrong(Timestamp::now());
        } else if !guesses.forgive() {
            return Ok(());
        }
        if guesses.was_just_locked() {
            let text = match purpose {
                Purpose::Deciding => {
                    "Five wrong guesses have locked the PIN.\nIf they were not yours, an agent may be guessing."
                }
                Purpose::SigningIn => {
                    "Five wrong guesses have locked signing in with the PIN.\nYou can still decide, and `donegate dashboard` still signs you in."
                }
            };
            self.attention.raise(&mut batch, &item("pin-locked", text)?)?;
        }
        let guesses_left = guesses.guesses_left();
        batch.put(&PIN, "", &pin);
        self.store.commit(batch)?;
        match guesses_left {
            _ if is_right => Ok(()),
            0 => Err(forbidden("wrong PIN").hint("it is now locked for a while")),
            left => Err(forbidden("wrong PIN").hint(format!("{left} more will lock it"))),
        }
    }
}

fn listed(paths: &[String]) -> String {
    let rest = (paths.len() > NAMED_PATHS).then(|| format!("\n  and {} more", paths.len() - NAMED_PATHS));
    paths.iter().take(NAMED_PATHS).map(|path| format!("\n  - {}", inline(path))).chain(rest).collect()
}

fn forbidden(cause: &str) -> Error {
    Error::new(Kind::Forbidden, cause)
}

fn item(kind: &str, text: &str) -> Result<AttentionItem> {
    Ok(AttentionItem::new(format!("{kind}-{}", random::hex(4)?), kind, text.to_owned()))
}
