//! Runs the user's command on the user's terminal, and stops it when the run must stop.

use std::cell::OnceCell;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::verdict::Ending;
use jiff::Timestamp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

use crate::api::RunSummary;
use crate::client::Client;

/// Ctrl-C reaches the command too. It gets this long to act on that before it is told to end.
const AFTER_INTERRUPT: Duration = Duration::from_secs(1);
const BEFORE_KILL: Duration = Duration::from_secs(5);

enum Event {
    Exited(std::io::Result<ExitStatus>),
    /// Other work than the command has its result.
    Finished,
    /// With the reason for the run's end.
    Stop(&'static str),
}

pub struct Supervisor {
    events: Receiver<Event>,
    sender: Sender<Event>,
    stopped: OnceCell<&'static str>,
}

impl Supervisor {
    /// From here on a signal no longer ends this process, so the run always gets its end.
    pub fn new() -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGUSR1]).context("cannot handle signals")?;
        let reason = |signal| if signal == SIGUSR1 { Ending::EMERGENCY_STOP } else { Ending::INTERRUPTED };
        let on_signal = sender.clone();
        thread::spawn(move || signals.forever().try_for_each(|signal| on_signal.send(Event::Stop(reason(signal)))));
        Ok(Self { events, sender, stopped: OnceCell::new() })
    }

    /// Waits on the server for the run to be stopped, and so also brings back a server that has died.
    /// The run's time is kept here too, for a server that hangs.
    pub fn follow(&self, client: &Client, run: &RunSummary) {
        let (client, sender, run_id) = (client.clone(), self.sender.clone(), run.run_id.clone());
        thread::spawn(move || {
            let reason = client.await_end(&run_id);
            [Ending::EMERGENCY_STOP, Ending::EXPIRED]
                .into_iter()
                .find(|it| *it == reason)
                .map(|it| sender.send(Event::Stop(it)))
        });
        let (sender, end_at) = (self.sender.clone(), run.end_at);
        thread::spawn(move || {
            while let Ok(left) = Duration::try_from(Timestamp::now().duration_until(end_at)) {
                thread::sleep(left);
            }
            sender.send(Event::Stop(Ending::EXPIRED))
        });
    }

    pub fn why_stopped(&self) -> &'static str {
        self.stopped.get().unwrap_or(&Ending::INTERRUPTED)
    }

    /// The result of `work`, unless the run must stop first. It is then left to run on.
    pub fn unless_stopped<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let ((sender, result), finished) = (mpsc::channel(), self.sender.clone());
        thread::spawn(move || drop((sender.send(work()), finished.send(Event::Finished))));
        matches!(self.next_event(), Event::Finished).then(|| result.recv().ok()).flatten()
    }

    fn next_event(&self) -> Event {
        let event = self.events.recv().expect("this has a sender itself");
        if let Event::Stop(reason) = event {
            self.stopped.get_or_init(|| reason);
        }
        event
    }

    /// The last calls of a run. They are waited for until the run has been told to stop and the server is silent.
    pub fn finish<T: Send + 'static>(
        &self,
        client: &Client,
        calls: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let must_stop =
            || self.stopped.get().is_some() || self.events.try_iter().any(|it| matches!(it, Event::Stop(_)));
        client.unless_silent(must_stop, calls)
    }

    /// `None` where it was stopped: by a signal to donegate, the emergency stop, or the end of the run's time.
    pub fn run(&self, command: &mut Command) -> Result<Option<ExitStatus>> {
        if let Ok(Event::Stop(reason)) = self.events.try_recv() {
            self.stopped.get_or_init(|| reason);
            return Ok(None);
        }
        let mut child = command.spawn().map_err(|error| {
            Error::bad_input(format!("cannot start {}: {error}", command.get_program().display()))
                .hint("check its name and your PATH; a shell line needs `sh -c '...'`")
        })?;
        let (pid, sender) = (Pid::from_u32(child.id()), self.sender.clone());
        thread::spawn(move || sender.send(Event::Exited(child.wait())));
        let grace = match self.next_event() {
            Event::Exited(status) => return status.map(Some).context("cannot wait for the command"),
            Event::Stop(Ending::INTERRUPTED) => AFTER_INTERRUPT,
            Event::Stop(_) | Event::Finished => Duration::ZERO,
        };
        let mut family = Family::of(pid)?;
        family.wait(grace);
        family.signal(Signal::Term);
        family.wait(BEFORE_KILL);
        family.signal(Signal::Kill);
        Ok(None)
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
