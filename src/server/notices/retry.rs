//! When a message that failed is tried again, and when the operator is told of it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Notice;

const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);
/// A service that asks for more patience than this is tried sooner all the same.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);
/// About half a minute of failures: more than a dropped connection.
const FAILURES_UNTIL_REPORTED: u32 = 6;

const SHELF_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A notice on its way through one channel.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub notice: Notice,
    pub queued_at: Timestamp,
    pub parts_sent: usize,
    /// Since a part last arrived.
    pub failures: u32,
    pub last_failure: Option<(Timestamp, Failure)>,
}

impl Parcel {
    pub fn new(notice: Notice, queued_at: Timestamp) -> Self {
        Self { notice, queued_at, parts_sent: 0, failures: 0, last_failure: None }
    }

    /// How long until the next attempt. A failure before `fresh_start` may have been mended since.
    pub fn wait(&self, now: Timestamp, fresh_start: Timestamp) -> Duration {
        let Some((at, failure)) = &self.last_failure else { return Duration::ZERO };
        match Duration::try_from(now.duration_since(*at)) {
            Ok(since) if *at >= fresh_start || self.is_throttled() => {
                failure.delay(self.failures).saturating_sub(since)
            }
            _ => Duration::ZERO,
        }
    }

    pub fn is_throttled(&self) -> bool {
        matches!(self.last_failure, Some((_, Failure { outlook: Outlook::Throttled(_), .. })))
    }

    pub fn is_stale(&self, now: Timestamp) -> bool {
        now.duration_since(self.queued_at) > SHELF_LIFE
    }
}

/// Why a message did not go. The reason holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: String,
    pub outlook: Outlook,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outlook {
    /// The network or the service is down.
    Passing,
    /// The service named the time for which it wants no message at all.
    Throttled(Duration),
    /// The same message will be refused until somebody changes a setting.
    Refused,
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), outlook: Outlook::Passing }
    }

    pub fn refused(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), outlook: Outlook::Refused }
    }

    /// What an HTTP status other than success means.
    pub fn of_status(status: u16, retry_after_seconds: Option<f64>, reason: String) -> Self {
        let wait = retry_after_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let outlook = match (status, wait) {
            (429 | 503, Some(wait)) => Outlook::Throttled(wait.min(LONGEST_WAIT)),
            (408 | 409 | 429 | 500.., _) => Outlook::Passing,
            _ => Outlook::Refused,
        };
        Self { reason, outlook }
    }

    /// How long to wait after this, the latest of `failures` in a row.
    pub fn delay(&self, failures: u32) -> Duration {
        let backoff = Duration::from_secs(2u64.saturating_pow(failures.saturating_sub(1))).min(LONGEST_BACKOFF);
        match self.outlook {
            Outlook::Throttled(wait) => wait.max(backoff),
            Outlook::Passing | Outlook::Refused => backoff,
        }
    }

    /// Whether it is time to tell the operator by other means.
    pub fn is_serious(&self, failures: u32) -> bool {
        self.outlook == Outlook::Refused || failures >= FAILURES_UNTIL_REPORTED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restart_cuts_a_backoff_short_but_not_a_wait_that_the_service_asked_for() {
        let second = |second| Timestamp::from_second(second).unwrap();
        // Retry-After, now, fresh start, wait
        for (retry_after, now, fresh_start, wait) in
            [(None, 110, 0, 6), (None, 110, 105, 0), (Some(60.0), 110, 105, 50), (None, 50, 0, 0)]
        {
            let last_failure = Some((second(100), Failure::of_status(429, retry_after, String::new())));
            let parcel = Parcel { failures: 5, last_failure, ..Parcel::new(Notice::default(), second(0)) };
            assert_eq!(parcel.wait(second(now), second(fresh_start)).as_secs(), wait);
        }
    }

    #[test]
    fn the_delay_doubles_up_to_a_limit_and_obeys_the_service() {
        let cases = [
            // status, Retry-After, failures, delay, serious
            (500, None, 1, 1, false),
            (502, None, 5, 16, false),
            (502, None, 6, 32, true),
            (502, None, u32::MAX, 300, true),
            (429, None, 1, 1, false),
            (429, Some(40.0), 1, 40, false),
            (429, Some(0.0), 3, 4, false),
            (429, Some(-1.0), 1, 1, false),
            (429, Some(1e9), 1, 3600, false),
            (401, None, 1, 1, true),
            (302, None, 1, 1, true),
        ];
        for (status, retry_after, failures, delay, serious) in cases {
            let failure = Failure::of_status(status, retry_after, String::new());
            let found = (failure.delay(failures).as_secs(), failure.is_serious(failures));
            assert_eq!(found, (delay, serious), "{status} {retry_after:?} {failures}");
        }
    }
}
