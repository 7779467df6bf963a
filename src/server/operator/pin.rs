//! The PIN's rules: its shape, its hash, and how wrong guesses lock it.

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use donegate_rules::error::{Context, Error, Kind, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::server::notices::probation::Probation;

const LENGTHS: std::ops::RangeInclusive<usize> = 4..=128;
const MINTED_DIGITS: usize = 8;
const FREE_GUESSES: u32 = 5;
const FIRST_LOCK: SignedDuration = SignedDuration::from_mins(5);
const LONGEST_LOCK: SignedDuration = SignedDuration::from_hours(6);

/// The stored PIN.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    /// Argon2id, in the PHC format.
    hash: String,
    #[serde(flatten)]
    deciding: Guesses,
    #[serde(default)]
    signing_in: Guesses,
    pub probation: Option<Probation>,
}

/// Each has its own count of wrong guesses. Anybody who reaches the port can try to sign in, and must not be able to
/// keep the operator from deciding.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Deciding,
    SigningIn,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guesses {
    /// Since the last right one.
    wrong_guesses: u32,
    locked_until: Option<Timestamp>,
}

impl Pin {
    pub fn new(pin: &str) -> Result<Self> {
        let pin = pin.trim();
        if !LENGTHS.contains(&pin.chars().count()) || pin.contains(char::is_control) {
            return Err(Error::bad_input(format!(
                "a PIN is one line of {} to {} characters",
                LENGTHS.start(),
                LENGTHS.end()
            ))
            .hint("choose six digits or more, or a phrase"));
        }
        let hash = Argon2::default().hash_password(pin.as_bytes()).context("cannot hash the PIN")?.to_string();
        Ok(Self { hash, deciding: Guesses::default(), signing_in: Guesses::default(), probation: None })
    }

    pub fn matches(&self, guess: &str) -> bool {
        Argon2::default().verify_password(guess.trim().as_bytes(), self.hash.as_str()).is_ok()
    }

    pub fn guesses(&mut self, purpose: Purpose) -> &mut Guesses {
        if purpose == Purpose::Deciding { &mut self.deciding } else { &mut self.signing_in }
    }
}

impl Guesses {
    /// Refuses while the PIN is locked, whatever was entered.
    pub fn ensure_unlocked(&self, now: Timestamp) -> Result<()> {
        match self.locked_until.filter(|until| *until > now) {
            Some(until) => Err(Error::new(Kind::TooManyRequests, "the PIN is locked after too many wrong ones")
                .hint(format!("try again in {} min", (now.duration_until(until).as_secs_f64() / 60.0).ceil()))),
            None => Ok(()),
        }
    }

    /// The fifth wrong guess in a row locks the PIN, and each further one for twice as long.
    pub fn count_wrong(&mut self, now: Timestamp) {
        self.wrong_guesses += 1;
        if let Some(excess) = self.wrong_guesses.checked_sub(FREE_GUESSES) {
            self.locked_until = Some(now + FIRST_LOCK.saturating_mul(2i32.saturating_pow(excess)).min(LONGEST_LOCK));
        }
    }

    /// Returns whether there were any wrong guesses to forget.
    pub fn forgive(&mut self) -> bool {
        self.locked_until = None;
        std::mem::take(&mut self.wrong_guesses) > 0
    }

    pub fn was_just_locked(&self) -> bool {
        self.wrong_guesses == FREE_GUESSES
    }

    pub fn guesses_left(&self) -> u32 {
        FREE_GUESSES.saturating_sub(self.wrong_guesses)
    }
}

/// A random PIN, for an operator who has not chosen one.
pub fn mint() -> Result<String> {
    let random = getrandom::u64().context("cannot get random numbers")?;
    Ok(format!("{:0MINTED_DIGITS$}", random % 10u64.pow(MINTED_DIGITS as u32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lock_is_twice_as_long_up_to_a_limit() {
        let mut pin = Guesses::default();
        let now = Timestamp::UNIX_EPOCH;
        let mut locks = std::iter::repeat_with(|| {
            pin.count_wrong(now);
            (0..).find(|minutes| pin.ensure_unlocked(now + SignedDuration::from_mins(*minutes)).is_ok()).unwrap()
        });
        assert_eq!(locks.by_ref().take(12).collect::<Vec<_>>(), [0, 0, 0, 0, 5, 10, 20, 40, 80, 160, 320, 360]);
        assert_eq!(locks.nth(100), Some(360));
        assert!(pin.forgive() && pin.ensure_unlocked(now).is_ok());
    }
}
