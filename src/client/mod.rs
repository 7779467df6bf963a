//! Talks to the server of this home, for the commands and the plan runner.

mod startup;

use std::io::ErrorKind;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use donegate_rules::error::{Context, Error, Kind, Result};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::Request;

use crate::api::{ErrorReply, Nothing, PinStatus, RunDetail, RunSummary};
use crate::system::home::{Endpoint, Home};
use crate::system::server_process;

const RETRY_PAUSES: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(200), Duration::from_secs(2)];
const BEFORE_RESTART: Duration = Duration::from_millis(500);
/// A server that takes longer over the least of its routes is taken to hang.
const SIGN_OF_LIFE: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Client {
    pub home: Home,
    http: ureq::Agent,
    starts_server: bool,
    /// Where a server that it starts is to listen, if not in the usual place.
    listen: Option<String>,
    /// The server that answered last. It keeps its runs to their end even if the state folder is deleted.
    known: Arc<Mutex<Option<Endpoint>>>,
}

impl Client {
    pub fn new() -> Result<Self> {
        // Each request has its own connection, so a refusal proves that nothing was sent.
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_idle_connections(0);
        Ok(Self {
            home: Home::locate()?,
            http: config.build().into(),
            starts_server: true,
            listen: None,
            known: Arc::default(),
        })
    }

    /// A client that fails where no server runs.
    #[must_use]
    pub fn without_starting(self) -> Self {
        Self { starts_server: false, ..self }
    }

    #[must_use]
    pub fn starting_on(self, listen: Option<String>) -> Self {
        Self { listen, ..self }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.query(path, &Nothing {})
    }

    pub fn query<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        parse(&self.query_bytes(path, query)?)
    }

    pub fn query_bytes(&self, path: &str, query: &impl Serialize) -> Result<Vec<u8>> {
        let query = serde_urlencoded::to_string(query).context("cannot encode the request")?;
        self.call("GET", &format!("{path}?{query}"), &[])
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        parse(&self.call("POST", path, &serde_json::to_vec(body).context("cannot encode the request")?)?)
    }

    pub fn post_across_restart<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        across_restart(|| self.post(path, body))
    }

    /// The run with this topic or id.
    pub fn run(&self, run: &str) -> Result<RunDetail> {
        self.get(&format!("/runs/{}", segment(run)))
    }

    /// Waits for a run to end and says why it did. Meanwhile it brings back a server that dies.
    pub fn await_end(&self, run: &str) -> String {
        loop {
            match self.get::<RunSummary>(&format!("/runs/{}/ending", segment(run))).map(|run| run.end_reason) {
                Ok(Some(reason)) => return reason,
                Ok(None) => {}
                Err(_) => std::thread::sleep(BEFORE_RESTART),
            }
        }
    }

    /// The result of `calls`, unless the server gives no sign of life once the caller `is_in_a_hurry`.
    pub fn unless_silent<T: Send + 'static>(
        &self,
        is_in_a_hurry: impl Fn() -> bool,
        calls: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((sender, result), mut hurries) = (mpsc::channel(), false);
        std::thread::spawn(move || drop(sender.send(calls())));
        loop {
            match result.recv_timeout(BEFORE_RESTART) {
                Err(mpsc::RecvTimeoutError::Timeout) => hurries |= is_in_a_hurry(),
                answer => return answer.context("the request failed")?,
            }
            let prober = self.clone().without_starting();
            if hurries && within(SIGN_OF_LIFE, move || prober.get::<PinStatus>("/pin")).is_none() {
                return Err(Error::failed("the server does not answer, so what is left unbuilt is not known yet")
                    .hint("run `donegate service restart`, then `donegate attention`"));
            }
        }
    }

    fn call(&self, method: &str, path: &str, body: &[u8]) -> Result<Vec<u8>> {
        let send = |endpoint: &Endpoint| {
            let request = Request::builder().method(method).uri(format!("{}{path}", endpoint.url));
            let request = request.header("Authorization", format!("Bearer {}", endpoint.token));
            let reply = self.http.run(request.header("Content-Type", "application/json").body(body)?);
            reply.inspect(|_| *self.known.lock() = Some(endpoint.clone()))
        };
        let published = self.home.endpoint();
        let is_unpublished = |known: &Endpoint| {
            published.as_ref().is_none_or(|it| it.pid != known.pid) && server_process::is_server(known.pid)
        };
        let unpublished = self.known.lock().clone().filter(is_unpublished);
        let reply = match unpublished
            .as_ref()
            .or(published.as_ref().filter(|endpoint| self.may_be_alive(endpoint)))
            .map(send)
        {
            Some(Err(ureq::Error::Io(error))) if error.kind() == ErrorKind::ConnectionRefused => None,
            reply => reply,
        };
        let reply = match reply {
            Some(reply) => reply,
            None => send(&self.start_server(published.map(|dead| dead.pid))?),
        };
        let lost = |error: ureq::Error| {
            Error::failed(format!("the server did not answer: {error}"))
                .hint(format!("see {}", self.home.log_file().display()))
        };
        let mut reply = reply.map_err(lost)?;
        let bytes = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(lost)?;
        if reply.status().is_success() {
            return Ok(bytes);
        }
        let ErrorReply { error, hint, existing_run_id } = parse(&bytes)?;
        let cause = hint.as_ref().and_then(|hint| error.strip_suffix(hint)?.strip_suffix("; ")).unwrap_or(&error);
        Err(Error {
            hint,
            existing_run: existing_run_id,
            ..Error::new(Kind::of_status(reply.status().as_u16()), cause)
        })
    }
}

/// For a request that is safe to repeat. If the server stops or dies over it, the next one is asked.
pub fn across_restart<T>(request: impl Fn() -> Result<T>) -> Result<T> {
    // A server that is dying accepts connections for a moment more. Once it has gone, a try starts the next.
    // Until that one has published its port, the old port may be another home's server, which refuses the token.
    for pause in RETRY_PAUSES {
        match request() {
            Err(error) if matches!(error.kind, Kind::Failed | Kind::Unauthorized) => std::thread::sleep(pause),
            answer => return answer,
        }
    }
    request()
}

/// The result of `calls`, unless they take longer than `limit`. They are then left to run on.
pub fn within<T: Send + 'static>(limit: Duration, calls: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || drop(sender.send(calls())));
    result.recv_timeout(limit).ok()
}

/// A topic or an id, fit to be one segment of a path.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let hint = "the server may be another version of donegate: `donegate service restart` switches to this one";
    serde_json::from_slice(bytes).context("cannot read the server's answer").map_err(|error| error.hint(hint))
}
