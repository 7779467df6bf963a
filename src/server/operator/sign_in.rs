//! Who may look at the dashboard. Looking decides nothing: that takes the PIN each time.

use donegate_rules::error::{Error, Kind, Result};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::Operator;
use super::pin::Purpose;
use crate::api::SignInLink;
use crate::server::store::{Batch, Table};
use crate::system::random;

/// When each expires, by the hash of its secret.
type Passes = Table<Timestamp>;
const TICKETS: Passes = Table::new("sign-in-tickets");
const SESSIONS: Passes = Table::new("dashboard-sessions");

const TICKET_LIFE: SignedDuration = SignedDuration::from_mins(10);
pub const SESSION_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Operator {
    pub fn sign_in_link(&self) -> Result<SignInLink> {
        let path = format!("/dashboard/sign-in?ticket={}", self.issue(&TICKETS, TICKET_LIFE)?);
        Ok(SignInLink { public_url: self.settings.current().dashboard.as_ref().map(|it| it.link(&path)), path })
    }

    /// Returns the new session.
    pub fn sign_in_by_ticket(&self, ticket: &str) -> Result<String> {
        let _alone = self.guessing.lock();
        if !self.is_valid(&TICKETS, ticket)? {
            return Err(Error::new(Kind::Unauthorized, "that link was used already, or is over ten minutes old"));
        }
        self.revoke(&TICKETS, ticket)?;
        self.issue(&SESSIONS, SESSION_LIFE)
    }

    /// Returns the new session.
    pub fn sign_in_by_pin(&self, pin: Option<&str>) -> Result<String> {
        let _alone = self.guessing.lock();
        self.check_pin_alone(pin, Purpose::SigningIn)?;
        self.issue(&SESSIONS, SESSION_LIFE)
    }

    pub fn is_signed_in(&self, session: &str) -> Result<bool> {
        self.is_valid(&SESSIONS, session)
    }

    pub fn sign_out(&self, session: &str) -> Result<()> {
        self.revoke(&SESSIONS, session)
    }

    pub(super) fn sign_everybody_out(&self, batch: &mut Batch) -> Result<()> {
        self.store.remove_all(batch, &SESSIONS, "")
    }

    fn issue(&self, passes: &Passes, life: SignedDuration) -> Result<String> {
        let (secret, now, mut batch) = (random::hex(24)?, Timestamp::now(), Batch::default());
        for (expired, _) in self.store.scan(passes, "")?.iter().filter(|(_, expiry)| *expiry <= now) {
            batch.remove(passes, expired);
        }
        batch.put(passes, &key(&secret), &(now + life));
        self.store.append(batch)?;
        Ok(secret)
    }

    fn is_valid(&self, passes: &Passes, secret: &str) -> Result<bool> {
        Ok(self.store.get(passes, &key(secret))?.is_some_and(|expiry| expiry > Timestamp::now()))
    }

    fn revoke(&self, passes: &Passes, secret: &str) -> Result<()> {
        let mut batch = Batch::default();
        batch.remove(passes, &key(secret));
        self.store.commit(batch)
    }
}

fn key(secret: &str) -> String {
    base16ct::lower::encode_string(&Sha256::digest(secret))
}
