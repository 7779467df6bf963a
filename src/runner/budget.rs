//! The limits of one start of a plan, in money and in time.

use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::usage::Usage;
use jiff::SignedDuration;
use parking_lot::Mutex;

use crate::system::job::Cancel;

pub struct Budget {
    max_cost: Option<f64>,
    max_time: Option<Duration>,
    started: Instant,
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    calls: u32,
    dollars: f64,
    /// A call has ended well, and has not said what it cost.
    is_unknown: bool,
}

impl Budget {
    pub fn new(max_cost: Option<f64>, max_time: Option<Duration>) -> Self {
        Self { max_cost, max_time, started: Instant::now(), spent: Mutex::default() }
    }

    pub(super) fn start_clock(&self, cancel: &Cancel) {
        if let Some(left) = self.max_time.map(|limit| limit.saturating_sub(self.started.elapsed())) {
            let cancel = cancel.clone();
            std::thread::spawn(move || {
                std::thread::sleep(left);
                cancel.cancel();
            });
        }
    }

    pub(super) fn out_of_time(&self) -> Option<Error> {
        let limit = SignedDuration::try_from(self.max_time.filter(|limit| self.started.elapsed() >= *limit)?).ok()?;
        Some(Error::failed(format!("it reached --max-time, {limit:#}")))
    }

    /// Counts a call, and returns its number.
    pub(super) fn spend(&self, usage: &Usage, ended_well: bool) -> u32 {
        let mut spent = self.spent.lock();
        spent.calls += 1;
        spent.dollars += usage.cost_usd.unwrap_or_default();
        spent.is_unknown |= ended_well && usage.cost_usd.is_none();
        spent.calls
    }

    pub fn is_spent(&self) -> bool {
        self.out_of_time().is_some() || self.allows_a_call().is_err()
    }

    pub(super) fn allows_a_call(&self) -> Result<()> {
        match (self.max_cost, &*self.spent.lock()) {
            (Some(limit), Spent { dollars, .. }) if *dollars >= limit => {
                Err(Error::failed(format!("it reached --max-cost, with ${dollars:.2} spent of ${limit:.2}")))
            }
            (Some(_), Spent { is_unknown: true, .. }) => {
                Err(Error::failed("the agent reports no cost, so --max-cost cannot be kept").hint("use --max-time"))
            }
            _ => Ok(()),
        }
    }
}
