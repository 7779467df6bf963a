//! Finds and stops the server of a home, whoever started it.

use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};

use crate::system::home::Home;
use crate::system::lease::Lease;

const PATIENCE: Duration = Duration::from_secs(15);

pub fn is_running(home: &Home) -> bool {
    Lease::is_held(&Lease::of_server(home))
}

/// Whether the process that the endpoint file names is a server, and alive.
pub fn is_published(home: &Home) -> bool {
    home.endpoint().is_some_and(|endpoint| is_server(endpoint.pid))
}

pub fn is_server(pid: u32) -> bool {
    matches!(with_server(pid, |_| ()), Ok(Some(())))
}

/// Says whether there was one. A server that hangs is killed, which loses nothing that it acknowledged.
pub fn stop(home: &Home) -> Result<bool> {
    if !is_running(home) {
        return Ok(false);
    }
    for signal in [Signal::Term, Signal::Kill] {
        let (deadline, mut signalled) = (Instant::now() + PATIENCE, None);
        while Instant::now() < deadline {
            let published = home.endpoint().map(|endpoint| endpoint.pid);
            // A live run starts the next server at once, so the lock may never be seen free.
            if !is_running(home) || signalled.is_some() && signalled != published {
                return Ok(true);
            }
            if let Some(pid) = published.filter(|_| signalled.is_none())
                && with_server(pid, |server| server.kill_with(signal))?.flatten() == Some(true)
            {
                signalled = published;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    Err(Error::failed(format!("cannot stop the server of {}", home.state().display()))
        .hint("it may run in a container or as another user: stop it there"))
}

/// What the running server was given for `--listen`.
pub fn listen_address(home: &Home) -> Option<String> {
    let words =
        with_server(home.endpoint().filter(|_| is_running(home))?.pid, |server| server.cmd().to_vec()).ok()??;
    let mut words = words.iter().filter_map(|word| word.to_str()).flat_map(|word| word.splitn(2, '='));
    words.find(|word| *word == "--listen").and_then(|_| words.next()).map(str::to_owned)
}

/// Until a starting server has published its process id, the file has an older one, which may be anybody's now.
fn with_server<T>(pid: u32, act: impl FnOnce(&Process) -> T) -> Result<Option<T>> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new().context("cannot list processes")?);
    let arguments = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, arguments);
    let server = system.process(pid).filter(|process| process.cmd().get(1).is_some_and(|word| word == "serve"));
    Ok(server.filter(|_| pid.as_u32() != std::process::id()).map(act))
}
