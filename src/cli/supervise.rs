//! Runs the user's command on the user's terminal, and stops it when the run must stop.

use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::verdict::Ending;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

use crate::client::Client;

/// Ctrl-C reaches the command too. It gets this long to act on that before it is told to end.
const AFTER_INTERRUPT: Duration = Duration::from_secs(1);
const BEFORE_KILL: Duration = Duration::from_secs(5);

pub enum Outcome {
    Exited(ExitStatus),
    /// By a signal to donegate, the emergency stop, or the end of the run's time.
    Stopped,
}

enum Event {
    Exited(std::io::Result<ExitStatus>),
    /// Other work than the command has its result.
    Finished,
    Signalled,
    RunStopped,
}

pub struct Supervisor {
    events: Receiver<Event>,
    sender: Sender<Event>,
}

impl Supervisor {
    /// From here on a signal no longer ends this process, so the run always gets its end.
    pub fn new() -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot handle signals")?;
        let on_signal = sender.clone();
        thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(Event::Signalled)));
        Ok(Self { events, sender })
    }

    /// Waits on the server for the run to be stopped, and so also brings back a server that has died.
    pub fn follow(&self, client: &Client, run_id: &str) {
        let (client, sender, run_id) = (client.clone(), self.sender.clone(), run_id.to_owned());
        thread::spawn(move || {
            if [Ending::EMERGENCY_STOP, Ending::EXPIRED].contains(&client.await_end(&run_id).as_str()) {
                let _ = sender.send(Event::RunStopped);
            }
        });
    }

    /// The result of `work`, unless the run must stop first. It is then left to run on.
    pub fn unless_stopped<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let ((sender, result), finished) = (mpsc::channel(), self.sender.clone());
        thread::spawn(move || drop((sender.send(work()), finished.send(Event::Finished))));
        matches!(self.events.recv(), Ok(Event::Finished)).then(|| result.recv().ok()).flatten()
    }

    pub fn run(&self, command: &mut Command) -> Result<Outcome> {
        if self.events.try_recv().is_ok() {
            return Ok(Outcome::Stopped);
        }
        let mut child = command.spawn().map_err(|error| {
            Error::bad_input(format!("cannot start {}: {error}", command.get_program().display()))
                .hint("check its name and your PATH; a shell line needs `sh -c '...'`")
        })?;
        let (pid, sender) = (Pid::from_u32(child.id()), self.sender.clone());
        thread::spawn(move || sender.send(Event::Exited(child.wait())));
        let grace = match self.events.recv().context("cannot wait for the command")? {
            Event::Exited(status) => return Ok(Outcome::Exited(status.context("cannot wait for the command")?)),
            Event::Signalled => AFTER_INTERRUPT,
            Event::RunStopped | Event::Finished => Duration::ZERO,
        };
        let mut family = Family::of(pid)?;
        family.wait(grace);
        family.signal(Signal::Term);
        family.wait(BEFORE_KILL);
        family.signal(Signal::Kill);
        Ok(Outcome::Stopped)
    }
}

/// A process and its descendants. They share our process group, and the terminal with it, so no one
/// signal reaches them alone.
struct Family {
    system: System,
    members: Vec<Pid>,
}

impl Family {
    fn of(pid: Pid) -> Result<Self> {
        let mut family = Self { system: System::new().context("cannot list processes")?, members: vec![pid] };
        family.refresh();
        Ok(family)
    }

    fn refresh(&mut self) {
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let living = || self.system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
        self.members.retain(|member| living().any(|process| process.pid() == *member));
        // A server that the command started has a session of its own, and serves other runs too.
        let session = self.system.process(Pid::from_u32(std::process::id())).and_then(|own| own.session_id());
        while let Some(child) = living().find(|process| {
            process.parent().is_some_and(|parent| self.members.contains(&parent))
                && !self.members.contains(&process.pid())
                && (process.session_id() == session || process.name() != "donegate")
        }) {
            self.members.push(child.pid());
        }
    }

    fn wait(&mut self, patience: Duration) {
        let deadline = Instant::now() + patience;
        while !self.members.is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(25));
            self.refresh();
        }
    }

    fn signal(&self, signal: Signal) {
        for process in self.members.iter().filter_map(|pid| self.system.process(*pid)) {
            process.kill_with(signal);
        }
    }
}
