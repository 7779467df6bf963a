//! A command with a deadline, and how it ended.

mod group;
mod pump;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::failure::{Ending, Excerpt};
use rustix::process::Signal;

use self::group::Group;
use self::pump::Pump;

const KEPT_OUTPUT: usize = 64 * 1024;
/// How often the deadline and the cancellation are looked at. Output and the exit are seen at once.
const TICK: Duration = Duration::from_millis(25);
/// Between SIGTERM and SIGKILL: time to remove lock files and to stop children in other groups.
const GRACE: Duration = Duration::from_millis(500);

/// Stops jobs from another thread or, made from a flag, from a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Fails once it is cancelled.
    pub fn heed(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::failed("it was stopped")) } else { Ok(()) }
    }
}

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// An excerpt of what it printed, less what went to [`Job::stdout_to`].
    pub output: String,
    pub elapsed: Duration,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// A command that ends when its own process does, or at its deadline. Its process group is then killed.
#[must_use]
pub struct Job<'a> {
    command: Command,
    timeout: Duration,
    cancel: Cancel,
    input: Option<&'a [u8]>,
    copy: Option<&'a mut dyn Write>,
    stdout: Option<&'a mut dyn Write>,
}

impl<'a> Job<'a> {
    /// Runs a prepared command. Its standard streams are replaced.
    pub fn new(command: Command, timeout: Duration) -> Self {
        Self { command, timeout, cancel: Cancel::default(), input: None, copy: None, stdout: None }
    }

    /// Runs a script through `sh -c`.
    pub fn shell(script: &str, timeout: Duration) -> Self {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(script);
        Self::new(command, timeout)
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Replaces the whole environment, which is otherwise inherited.
    pub fn env(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        self.command.env_clear().envs(variables);
        self
    }

    /// Adds one variable; call it after [`Self::env`].
    pub fn var(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Standard input, which is otherwise empty.
    pub fn input(mut self, input: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.input = Some(input.as_ref());
        self
    }

    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// Streams the whole of what [`Outcome::output`] is an excerpt of.
    pub fn copy_to(mut self, writer: &'a mut dyn Write) -> Self {
        self.copy = Some(writer);
        self
    }

    /// Sends standard output here alone. An [`Excerpt`] bounds it.
    pub fn stdout_to(mut self, writer: &'a mut dyn Write) -> Self {
        self.stdout = Some(writer);
        self
    }

    pub fn run(self) -> Outcome {
        let started = Instant::now();
        let mut output = Excerpt::new(KEPT_OUTPUT);
        let ending = self.supervise(&mut output).unwrap_or_else(|error| Ending::NotStarted(error.to_string()));
        Outcome { ending, output: output.to_string(), elapsed: started.elapsed() }
    }

    fn supervise(self, output: &mut Excerpt) -> io::Result<Ending> {
        let Self { mut command, timeout, cancel, input, copy, stdout } = self;
        let started = Instant::now();
        let interruption = || match () {
            () if cancel.is_cancelled() => Some(Ending::Cancelled),
            () if started.elapsed() >= timeout => Some(Ending::TimedOut(timeout)),
            () => None,
        };
        if let Some(ending) = interruption() {
            return Ok(ending);
        }

        let mut pump = Pump::default();
        let mut sinks: Vec<&mut dyn Write> = vec![output];
        sinks.extend(copy.map(|copy| copy as &mut dyn Write));
        let stderr = pump.collect(sinks)?;
        let stdout = match stdout {
            Some(writer) => pump.collect(vec![writer])?,
            None => stderr.try_clone()?,
        };
        let stdin = input.map(|input| pump.feed(input)).transpose()?;
        command.stdin(stdin.map_or_else(Stdio::null, Stdio::from)).stdout(stdout).stderr(stderr);

        let group = Group::spawn(command)?;
        let interrupted = attend(&group, &mut pump, interruption);
        let status = group.finish()?;
        pump.drain();
        Ok(interrupted?.unwrap_or_else(|| status.into()))
    }
}

/// Pumps until the leader exits or, once there is an interruption, until its grace is over.
fn attend(group: &Group, pump: &mut Pump<'_>, interruption: impl Fn() -> Option<Ending>) -> io::Result<Option<Ending>> {
    let exit = group.exit_notice()?;
    while !pump.turn(&exit, TICK)? {
        if let Some(ending) = interruption() {
            group.signal(Signal::TERM);
            let asked = Instant::now();
            // A shell dies at once, so the grace lasts until its children have closed the output too.
            while asked.elapsed() < GRACE && !(pump.turn(&exit, Duration::ZERO)? && pump.is_closed()) {
                std::thread::sleep(Duration::from_millis(2));
            }
            return Ok(Some(ending));
        }
    }
    Ok(None)
}
