//! The one error type: a cause, a remedy, and a kind that picks the HTTP status and exit code.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    BadInput,
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    TooManyRequests,
    /// Nothing was wrong with the request, but it could not be carried out.
    Failed,
}

impl Kind {
    const STATUSES: [(Self, u16); 7] = [
        (Self::BadInput, 400),
        (Self::Unauthorized, 401),
        (Self::Forbidden, 403),
        (Self::NotFound, 404),
        (Self::Conflict, 409),
        (Self::TooLarge, 413),
        (Self::TooManyRequests, 429),
    ];

    pub fn status(self) -> u16 {
        Self::STATUSES.iter().find(|(kind, _)| *kind == self).map_or(500, |(_, status)| *status)
    }

    pub fn of_status(status: u16) -> Self {
        Self::STATUSES.iter().find(|(_, known)| *known == status).map_or(Self::Failed, |(kind, _)| *kind)
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub hint: Option<String>,
    /// The run that is in the way of a registration.
    pub existing_run: Option<String>,
}

impl Error {
    pub fn new(kind: Kind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), hint: None, existing_run: None }
    }

    pub fn bad_input(cause: impl Into<String>) -> Self {
        Self::new(Kind::BadInput, cause)
    }

    pub fn not_found(cause: impl Into<String>) -> Self {
        Self::new(Kind::NotFound, cause)
    }

    pub fn conflict(cause: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, cause)
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self::new(Kind::Failed, cause)
    }

    /// Adds the remedy.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::failed(format!("{doing}: {error}")))
    }
}
