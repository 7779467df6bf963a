//! Two ways for one thread to wake another.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A number that only goes up, and that any number of threads can wait on.
#[derive(Default)]
pub struct Counter {
    value: Mutex<u64>,
    changed: Condvar,
}

impl Counter {
    pub fn get(&self) -> u64 {
        *self.value.lock()
    }

    pub fn bump(&self) {
        *self.value.lock() += 1;
        self.changed.notify_all();
    }

    /// Returns the value once it is no longer `seen`, or after `patience`.
    pub fn wait_past(&self, seen: u64, patience: Duration) -> u64 {
        let mut value = self.value.lock();
        self.changed.wait_while_for(&mut value, |value| *value == seen, patience);
        *value
    }
}

/// A flag for one waiter. Raising it again before it is lowered costs no system call.
#[derive(Default)]
pub struct Flag {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Flag {
    pub fn raise(&self) {
        *self.raised.lock() = true;
        self.changed.notify_one();
    }

    pub fn lower(&self) {
        *self.raised.lock() = false;
    }

    /// Whether it was raised by the deadline.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut raised = self.raised.lock();
        match deadline {
            Some(deadline) => _ = self.changed.wait_while_until(&mut raised, |raised| !*raised, deadline),
            None => self.changed.wait_while(&mut raised, |raised| !*raised),
        }
        *raised
    }
}
