//! The day after a PIN was set without an old one, in which attention items cannot be closed.

use donegate_rules::error::{Error, Kind, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const PROBATION: SignedDuration = SignedDuration::from_hours(24);

/// The kinds of the attention items about a PIN that was set without an old one.
pub const FIRST_SET: &str = "pin-set";
pub const RESET: &str = "pin-reset";
/// The kind of the item about what such a PIN has deferred.
pub const EARLY_DEFERRAL: &str = "early-deferral";

/// A PIN that was set without an old one may be an agent's. For a day it cannot hide that from the operator.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Probation {
    until: Timestamp,
    after_reset: bool,
}

impl Probation {
    pub fn begin(now: Timestamp, after_reset: bool) -> Self {
        Self { until: now + PROBATION, after_reset }
    }

    pub fn lasts_at(self, now: Timestamp) -> bool {
        now < self.until
    }

    /// Refuses to close an attention item of this kind: after a reset any, after a first PIN those about it.
    pub fn ensure_may_close(self, kind: &str, now: Timestamp) -> Result<()> {
        if !self.lasts_at(now) || !(self.after_reset || [FIRST_SET, EARLY_DEFERRAL].contains(&kind)) {
            return Ok(());
        }
        let hours = (now.duration_until(self.until).as_secs_f64() / 3600.0).ceil();
        Err(Error::new(Kind::Forbidden, "that stays open for a day after the PIN was set without an old one")
            .hint(format!("try again in {hours} h")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probation_lasts_a_day() {
        let hour = |hours| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
        let probation = Probation::begin(hour(0), true);
        assert_eq!([23, 24].map(|hours| probation.ensure_may_close("run-end", hour(hours)).is_ok()), [false, true]);
    }
}
