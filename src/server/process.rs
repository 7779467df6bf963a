//! The server process: one to a home, from its lock to its clean stop.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use super::{Server, housekeeping, http};
use crate::config::Settings;
use crate::system::home::{Endpoint, Home};
use crate::system::lease::{HANDOVER, Lease};
use crate::system::server_process;
use crate::system::{files, limits, memory, random};

const DEFAULT_ADDRESS: &str = "127.0.0.1:4747";
const PUBLISH_EVERY: Duration = Duration::from_secs(1);
const TOKEN_BYTES: usize = 32;
/// Each request that waits, for a run's end or for its checks, has a thread.
const MAX_REQUEST_THREADS: usize = 4_096;

pub struct Start<'a> {
    pub listen: Option<&'a str>,
    /// If the default one is taken.
    pub takes_any_port: bool,
    /// It then sheds that command's limits, and listens where a server that went away had been told to.
    pub is_by_a_command: bool,
}

/// Serves until SIGTERM or SIGINT, or until its state folder has gone.
pub fn serve(home: Home, start: &Start) -> Result<()> {
    memory::give_back_large_blocks();
    home.create()?;
    let only_server = become_only_server(&home)?;
    if start.is_by_a_command {
        limits::shed(&home)?;
    }
    let settings = Settings::of_server(&home)?;
    let token = token(&home, &settings)?;
    let listener = listen(&home, start)?;
    // The store stays open until the process exits, and the next server must not start before that.
    let only_server = &*Box::leak(Box::new(only_server));
    let server = Server::open(home, settings)?;
    housekeeping::start(&server)?;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(2).max_blocking_threads(MAX_REQUEST_THREADS).enable_all().build();
    let runtime = runtime.context("cannot start the server's threads")?;
    runtime.block_on(serve_until_stopped(listener, &server, only_server, token))?;

    tracing::info!("stopping; live runs go on with the next server");
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
    runtime.shutdown_background();
    if server.runs.live().is_empty() && only_server.is_at(&Lease::of_server(&server.home)) {
        let _ = std::fs::remove_file(chosen_address(&server.home));
    }
    server.store.fold()
}

/// A lock with no server behind it is waited for. Its holder is a server that is still starting, or a child
/// that a killed one had forked and that has not yet closed its files.
fn become_only_server(home: &Home) -> Result<Lease> {
    let began = Instant::now();
    loop {
        if let Some(lease) = Lease::take(&Lease::of_server(home))? {
            return Ok(lease);
        }
        if server_process::is_published(home) || began.elapsed() > HANDOVER {
            return Err(already_running(home));
        }
    }
}

async fn serve_until_stopped(listener: TcpListener, server: &Server, lock: &Lease, token: String) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle signals")?;
    let url = url(listener.local_addr().context("cannot read the server's address")?);
    let listener = listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener));
    let listener = listener.context("cannot listen")?;
    let endpoint = Endpoint { url: url.clone(), token: token.clone(), pid: std::process::id() };
    server.home.publish(&endpoint)?;
    tracing::info!("listening on {url}");
    // Outside systemd there is nobody to tell.
    let _ = sd_notify::notify(&[NotifyState::Ready]);
    let served = server.clone();
    tokio::spawn(async move { http::serve(listener, served, &token).await });
    tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
    () = keep_published(server, lock, &endpoint) => Ok(()),
        }
}

/// Commands find the server through its endpoint file alone, so one that is deleted is written again. It returns once
/// the whole folder has gone, and the commands that still know this server have had their verdicts.
async fn keep_published(server: &Server, lock: &Lease, endpoint: &Endpoint) {
    let (home, mut was_missing) = (&server.home, false);
    loop {
        tokio::time::sleep(PUBLISH_EVERY).await;
        if !lock.is_at(&Lease::of_server(home)) {
            if !server.runs.is_any_command_alive() {
                return tracing::error!("{} was deleted, and with it the record of every run", home.state().display());
            }
        } else if std::mem::replace(&mut was_missing, home.endpoint().is_none()) && was_missing {
            // Not at once: the whole folder may be on its way out, and must not be brought back.
            let _ = home.publish(endpoint).inspect_err(|error| tracing::error!("{error}"));
        }
    }
}

fn listen(home: &Home, start: &Start) -> Result<TcpListener> {
    let bind = |address: &str| {
        let error = |error| Error::bad_input(format!("cannot listen on {address}: {error}"));
        TcpListener::bind(address).map_err(|it| error(it).hint("give --listen a free HOST:PORT; port 0 picks one"))
    };
    if let Some(address) = start.listen {
        let listener = bind(address)?;
        let address = listener.local_addr().context("cannot read the server's address")?;
        files::write_atomically(&chosen_address(home), address.to_string().as_bytes(), 0o600)?;
        return Ok(listener);
    }
    let chosen = std::fs::read_to_string(chosen_address(home)).ok().filter(|_| start.is_by_a_command);
    if let Some(Ok(listener)) = chosen.as_deref().map(bind) {
        return Ok(listener);
    }
    if !start.is_by_a_command {
        let _ = std::fs::remove_file(chosen_address(home));
    }
    bind(DEFAULT_ADDRESS).or_else(|error| if start.takes_any_port { bind("127.0.0.1:0") } else { Err(error) })
}

/// Holds the address of a server that was given one, until that server is stopped with no run live.
fn chosen_address(home: &Home) -> PathBuf {
    home.state().join("server.address")
}

fn url(mut address: SocketAddr) -> String {
    match address {
        SocketAddr::V4(_) if address.ip().is_unspecified() => address.set_ip(std::net::Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) if address.ip().is_unspecified() => address.set_ip(std::net::Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}")
}

fn token(home: &Home, settings: &Settings) -> Result<String> {
    if let Some(configured) = settings.auth_token.as_ref().filter(|token| !token.is_empty()) {
        return Ok(configured.expose().to_owned());
    }
    let path = home.state().join("token");
    let is_ours = |kept: &String| kept.len() == 2 * TOKEN_BYTES && kept.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Some(kept) = std::fs::read_to_string(&path).ok().filter(is_ours) {
        return Ok(kept);
    }
    let token = random::hex(TOKEN_BYTES)?;
    files::write_atomically(&path, token.as_bytes(), 0o600)?;
    Ok(token)
}

fn already_running(home: &Home) -> Error {
    let which = home.endpoint().map(|it| format!(" (process {}, at {})", it.pid, it.url)).unwrap_or_default();
    Error::conflict(format!("a server is already running for {}{which}", home.state().display()))
        .hint("use that one, stop it first, or set DONEGATE_HOME to another folder")
}
