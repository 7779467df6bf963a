//! A run, and the breaker that bounds how long it can be held.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outcome::Tokens;
use super::stops::{Arrival, Stops};
use super::terms::Terms;
use crate::attribution::{Territory, Unbuilt};
use crate::classes::ClassGlobs;

pub const MIN_BREAKER_K: u32 = 2;

/// Everything above `gate_enabled` is fixed at registration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    pub topic: String,
    pub session: Option<String>,
    pub condition: String,
    /// It may be below the work tree.
    pub work_dir: PathBuf,
    pub territory: Territory,
    /// What HEAD was in the run's own work tree.
    pub start_commit: Option<crate::git::Id>,
    pub started_at: Timestamp,
    pub end_at: Timestamp,
    pub declared: BTreeSet<String>,
    /// Those of `declared` that only the agent's prompt names. Once a part of one is built, its items hold.
    #[serde(default)]
    pub prompted: BTreeSet<String>,
    /// Every document that it writes is declared.
    #[serde(default)]
    pub drafts: bool,
    pub classes: ClassGlobs,
    pub breaker_k: u32,
    pub terms: Terms,
    pub has_remote: bool,
    /// A push may leave no trace in this clone, so whatever is committed may have been pushed.
    pub pushes_unseen: bool,
    /// The run belongs to a command that holds this lease. A met claim does not end it; losing the lease does.
    pub lease: Option<String>,
    /// Whoever registered the run reports what it leaves unbuilt, so its end raises no attention item.
    pub reported_by_owner: bool,

    pub gate_enabled: bool,
    pub holds: Holds,
    pub stops: Stops,
    /// How many claims were refused by anything but the gate.
    pub refusals: u32,
    /// How many times the operator has ratified something.
    pub ratifications: u32,
    /// The set that the breaker's attention item lists.
    pub tripped_on: Option<u64>,
    /// The reason of the last claim, if it was met.
    pub met: Option<String>,
    /// How many artifacts hold now.
    pub unbuilt: usize,
    /// How many entries the run's timeline has.
    pub events: u32,
    pub ending: Option<Ending>,
    /// It was ended while its command was running, and what that still makes is watched and reported.
    pub outlived: bool,
    #[serde(default)]
    pub command: Option<CommandEnd>,
    /// The end of what the agent last said, less its secrets.
    #[serde(default)]
    pub last_words: Option<String>,
    /// By the digest of the agent's session.
    #[serde(default)]
    pub tokens: BTreeMap<u32, Tokens>,
    /// How many things are shown at its end, though they do not hold.
    #[serde(default)]
    pub listed: usize,
    /// The last refusal or failed ceremony, less its secrets, until a claim is met.
    #[serde(default)]
    pub last_failure: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holds {
    pub consecutive: u32,
    pub total: u32,
    /// The digest of the set on which the last claim was held.
    set: u64,
}

impl Holds {
    fn add(&mut self) {
        self.consecutive += 1;
        self.total += 1;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub at: Timestamp,
    pub reason: String,
    /// How many artifacts were unbuilt.
    pub unbuilt: usize,
}

impl Ending {
    pub const MET: &str = "met";
    pub const NOT_MET: &str = "not met";
    pub const EXPIRED: &str = "duration-expiry";
    pub const EMERGENCY_STOP: &str = "emergency-stop";
    pub const REFUSED: &str = "refusal-cap";
    pub const TESTS_FAILING: &str = "tests-failing";
    pub const INTERRUPTED: &str = "interrupted";
}

/// How the command of a run ended by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandEnd {
    Exited(i32),
    Signalled(i32),
    NotStarted,
}

impl CommandEnd {
    pub fn is_failure(self) -> bool {
        self != Self::Exited(0)
    }
}

/// Completes a sentence whose subject is the command.
impl std::fmt::Display for CommandEnd {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Exited(code) => crate::failure::Ending::Exited(code).fmt(f),
            Self::Signalled(signal) => crate::failure::Ending::Signalled(signal).fmt(f),
            Self::NotStarted => f.write_str("could not be started"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Nothing is unbuilt, or the gate is off.
    Pass,
    Hold,
    /// The claim passes, loudly, and the gate stays off.
    Trip,
}

impl Run {
    pub fn is_live(&self) -> bool {
        self.ending.is_none()
    }

    /// Whether what appears now is the run's work.
    pub fn is_at_work(&self) -> bool {
        self.is_live() || self.outlived
    }

    /// The topic of the plan that this is a task of, or that keeps here what its tasks left unbuilt.
    pub fn plan(&self) -> Option<&str> {
        self.lease.as_deref().filter(|_| self.territory.confined).or((self.id == self.topic).then_some(&self.id))
    }

    pub fn gate_is_on(&self) -> bool {
        self.gate_enabled && self.tripped_on.is_none()
    }

    /// Counts a done-claim against the unbuilt set. `stop` is given where an agent's stop makes the claim.
    pub fn decide(&mut self, unbuilt: &Unbuilt, stop: Option<(&Arrival, Timestamp)>) -> Decision {
        let claims = stop.map_or(1, |(arrival, now)| self.stops.add(arrival, now));
        if !self.gate_is_on() {
            return Decision::Pass;
        }
        let set = unbuilt.digest();
        if std::mem::replace(&mut self.holds.set, set) != set {
            self.holds.consecutive = 0;
            stop.inspect(|_| self.stops.see_new_list(unbuilt.paths.len() + unbuilt.items.len()));
        } else if claims > 1 && !unbuilt.paths.is_empty() && self.holds.consecutive < self.breaker_k {
            // The stop before this one was held too, but taken for a copy.
            self.holds.add();
        }
        if unbuilt.paths.is_empty() {
            Decision::Pass
        } else if claims == 0 && self.holds.consecutive > 0 {
            Decision::Hold
        } else if self.holds.consecutive >= self.breaker_k || self.stops.has_drafted_too_often() {
            self.tripped_on = Some(set);
            Decision::Trip
        } else {
            self.holds.add();
            Decision::Hold
        }
    }

    /// Whether an end with this set needs an attention item of its own.
    pub fn must_report(&self, unbuilt: &Unbuilt) -> bool {
        !unbuilt.paths.is_empty() && !self.reported_by_owner && self.tripped_on != Some(unbuilt.digest())
    }
}
