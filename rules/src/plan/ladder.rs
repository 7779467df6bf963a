//! The one repair ladder: what is done about each failure of a task, and when to give up.

use std::time::Duration;

use super::PlanSettings;
use crate::failure::{FailClass, tail};

const LONGEST_WAIT: Duration = Duration::from_secs(300);
const KEPT_OUTPUT: usize = 8 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Code,
    Environment,
    UsageLimit,
    /// The agent ended well, but left nothing to land.
    NoChange,
}

impl From<FailClass> for Cause {
    fn from(class: FailClass) -> Self {
        match class {
            FailClass::Infra => Self::Environment,
            FailClass::CheckFailed => Self::Code,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// One line.
    pub summary: String,
    pub output: String,
}

impl Failure {
    pub fn new(cause: Cause, summary: impl Into<String>, output: &str) -> Self {
        let output = tail(&console::strip_ansi_codes(output), KEPT_OUTPUT).to_owned();
        Self { cause, summary: summary.into(), output }
    }

    pub fn class(&self) -> FailClass {
        match self.cause {
            Cause::Code | Cause::NoChange => FailClass::CheckFailed,
            Cause::Environment | Cause::UsageLimit => FailClass::Infra,
        }
    }

    pub fn evidence(&self) -> String {
        format!("{}\n{}", self.summary, self.output).trim_end().to_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rung {
    /// `gate-red-env`: wait, run the repair command, and try the same thing again.
    Repair(Duration),
    /// A refused call costs nothing, so the limit is probed rather than its reset time trusted.
    WaitOutLimit(Duration),
    Fix,
    Quarantine,
}

/// How far one task has climbed.
pub struct Ladder<'a> {
    settings: &'a PlanSettings,
    repairs: u32,
    fixes: u32,
    probes: u32,
    waited: Duration,
}

impl<'a> Ladder<'a> {
    pub fn new(settings: &'a PlanSettings) -> Self {
        Self { settings, repairs: 0, fixes: 0, probes: 0, waited: Duration::ZERO }
    }

    pub fn climb(&mut self, cause: Cause) -> Rung {
        let patience = Duration::from_millis(self.settings.usage_limit_wait_ms).saturating_sub(self.waited);
        match cause {
            Cause::Code if self.fixes < self.settings.fix_attempts => {
                // The fixer makes a new diff, which gets its own retries.
                (self.fixes, self.repairs) = (self.fixes + 1, 0);
                Rung::Fix
            }
            Cause::Environment if self.repairs < self.settings.infra_retries => {
                self.repairs += 1;
                Rung::Repair(self.backoff(self.repairs - 1))
            }
            Cause::UsageLimit if !patience.is_zero() => {
                let wait = self.backoff(self.probes).min(patience);
                (self.probes, self.waited) = (self.probes + 1, self.waited + wait);
                Rung::WaitOutLimit(wait)
            }
            _ => Rung::Quarantine,
        }
    }

    fn backoff(&self, earlier_waits: u32) -> Duration {
        let first = Duration::from_millis(self.settings.retry_delay_ms.max(1));
        first.saturating_mul(3_u32.saturating_pow(earlier_waits)).min(LONGEST_WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rungs(cause: Cause) -> Vec<Rung> {
        let settings = PlanSettings::default();
        let mut ladder = Ladder::new(&settings);
        std::iter::repeat_with(|| ladder.climb(cause)).take_while(|rung| *rung != Rung::Quarantine).collect()
    }

    #[test]
    fn only_broken_code_reaches_the_fixer() {
        assert_eq!(rungs(Cause::Code), [Rung::Fix; 3]);
        assert_eq!(rungs(Cause::Environment), [1, 3, 9].map(|seconds| Rung::Repair(Duration::from_secs(seconds))));
        assert_eq!(rungs(Cause::NoChange), []);
    }

    #[test]
    fn a_usage_limit_is_waited_out_for_six_hours() {
        let waits = rungs(Cause::UsageLimit).into_iter().map(|rung| match rung {
            Rung::WaitOutLimit(wait) if wait <= LONGEST_WAIT => wait,
            other => panic!("{other:?}"),
        });
        assert_eq!(waits.sum::<Duration>(), Duration::from_hours(6));
    }
}
