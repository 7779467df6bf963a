//! A run's one outcome. The command's last line, the API, the dashboard and the notices all take it from here.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::run::{CommandEnd, Ending, Run};
use super::wording::{count, inline};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Live,
    /// Its last claim was met, it left nothing unbuilt, and its command, if it had one, succeeded.
    Met,
    /// The breaker let it go with work unbuilt.
    LetGo,
    /// By the emergency stop.
    Stopped,
    Expired,
    /// Its command failed, or could not be started.
    Failed,
    Interrupted,
    /// It ended in another way, with work unbuilt.
    Unbuilt,
    NotMet,
}

impl Outcome {
    pub const ALL: [Self; 9] = [
        Self::Live,
        Self::Met,
        Self::LetGo,
        Self::Stopped,
        Self::Expired,
        Self::Failed,
        Self::Interrupted,
        Self::Unbuilt,
        Self::NotMet,
    ];

    /// What is deferred or lands after the end does not change it.
    pub fn of(run: &Run) -> Self {
        let Some(ending) = &run.ending else { return Self::Live };
        let left_work = ending.unbuilt > 0;
        match ending.reason.as_str() {
            Ending::EMERGENCY_STOP => Self::Stopped,
            Ending::EXPIRED => Self::Expired,
            _ if run.command.is_some_and(CommandEnd::is_failure) => Self::Failed,
            Ending::INTERRUPTED => Self::Interrupted,
            _ if left_work && run.tripped_on.is_some() => Self::LetGo,
            _ if left_work => Self::Unbuilt,
            Ending::MET if run.met.is_some() => Self::Met,
            _ => Self::NotMet,
        }
    }

    /// With what the outcome does not say by itself: how a command failed, or the reason that a client gave.
    pub fn describe(run: &Run) -> String {
        let reason = run.ending.as_ref().map(|ending| ending.reason.as_str());
        let reason = reason.filter(|reason| ![Ending::MET, Ending::NOT_MET].contains(reason));
        match (Self::of(run), run.command, reason) {
            (Self::Failed, Some(command), _) => format!("failed (the command {command})"),
            (outcome, _, Some(reason)) if outcome != Self::Interrupted => format!("{outcome} ({})", inline(reason)),
            (outcome, ..) => outcome.to_string(),
        }
    }

    /// One line, from a [description](Self::describe) and how many things hold and are listed.
    pub fn summarise(description: &str, unbuilt: usize, listed: usize) -> String {
        let left = if unbuilt == 0 {
            "nothing is left unbuilt".into()
        } else {
            format!("{} left unbuilt", count(unbuilt, "file"))
        };
        let listed = if listed == 0 { String::new() } else { format!("; {listed} listed to look over") };
        format!("{description}: {left}{listed}")
    }
}

/// What an agent's session has used, by its transcript. None of the agents writes a price there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    /// Cached ones too.
    pub input: u64,
    pub output: u64,
    /// The transcript was too long to be read whole.
    pub is_partial: bool,
}

impl Tokens {
    pub fn total<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        parts.into_iter().copied().reduce(|sum, part| Self {
            input: sum.input.saturating_add(part.input),
            output: sum.output.saturating_add(part.output),
            is_partial: sum.is_partial || part.is_partial,
        })
    }
}

impl Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} tokens in and {} out", if self.is_partial { "at least " } else { "" }, self.input, self.output)
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Live => "live",
            Self::Met => "met",
            Self::LetGo => "let go by the breaker",
            Self::Stopped => "stopped",
            Self::Expired => "out of time",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Unbuilt => "unfinished",
            Self::NotMet => "not met",
        })
    }
}
