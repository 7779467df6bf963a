//! Starts a server where none runs.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Kind, Result};
use rustix::process::{Pid, test_kill_process};

use super::Client;
use crate::system::environment::{self, own_program};
use crate::system::home::{Endpoint, HOME_VARIABLE};
use crate::system::lease::Lease;
use crate::system::{limits, server_process};

const START_PATIENCE: Duration = Duration::from_secs(60);
/// A log that has grown past this is started afresh with the next server.
const MAX_LOG_BYTES: u64 = 10 << 20;

impl Client {
    /// A server that was started under a hard `ulimit` cannot shed it, and would run this project's checks under it.
    pub fn replace_a_more_limited_server(&self) -> Result<()> {
        if limits::could_start_a_freer_server(&self.home) {
            let dead = self.home.endpoint().map(|endpoint| endpoint.pid);
            server_process::stop(&self.home)?;
            self.start_server(dead)?;
        }
        Ok(())
    }

    /// The port of a dead server may be another program's by now, and that must not get the token.
    pub(super) fn may_be_alive(&self, endpoint: &Endpoint) -> bool {
        let lock = Lease::of_server(&self.home);
        // A process id outlives its process, as a zombie or in reuse, so it counts only where there is no lock.
        if lock.exists() {
            return Lease::is_held(&lock);
        }
        Pid::from_raw(endpoint.pid.cast_signed()).is_some_and(|pid| test_kill_process(pid).is_ok())
    }

    pub(super) fn start_server(&self, dead: Option<u32>) -> Result<Endpoint> {
        if !self.starts_server {
            return Err(Error::failed("no server is running").hint("`donegate service restart` starts one"));
        }
        self.home.create()?;
        let deadline = Instant::now() + START_PATIENCE;
        let (mut server, mut log) = self.spawn_server().context("cannot start the server")?;
        let mut met_a_rival = false;
        while Instant::now() < deadline {
            if let Some(endpoint) = self.home.endpoint().filter(|endpoint| Some(endpoint.pid) != dead) {
                // The server outlives most commands, and must not linger as a zombie under the rest.
                std::thread::spawn(move || server.wait());
                return Ok(endpoint);
            }
            if server.try_wait().is_ok_and(|status| status.is_some()) {
                // Ours gives way to a server that another command is starting, or to one that is stopping.
                if server_process::is_running(&self.home) {
                    met_a_rival = true;
                } else if std::mem::take(&mut met_a_rival) {
                    (server, log) = self.spawn_server().context("cannot start the server")?;
                } else {
                    break;
                }
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let mut said = String::new();
        let _ = log.read_to_string(&mut said);
        let is_bad_input = server.try_wait().is_ok_and(|status| status.and_then(|it| it.code()) == Some(2));
        let error = Error::new(if is_bad_input { Kind::BadInput } else { Kind::Failed }, "the server did not start");
        let see_log = format!("see {}", self.home.log_file().display());
        let Some(said) = said.split_once("error: ").map(|(_, said)| said.trim()) else {
            return Err(error.hint(see_log));
        };
        let (cause, hint) = said.split_once("\nhint: ").unwrap_or((said, &see_log));
        Err(Error { cause: format!("{}: {cause}", error.cause), ..error }.hint(hint))
    }

    /// The process, and its log from this point on.
    fn spawn_server(&self) -> std::io::Result<(std::process::Child, File)> {
        let log = File::options().create(true).append(true).mode(0o600).open(self.home.log_file())?;
        if log.metadata()?.len() > MAX_LOG_BYTES {
            log.set_len(0)?;
        }
        let mut from_here = File::open(self.home.log_file())?;
        from_here.seek(SeekFrom::End(0))?;
        let mut command = Command::new(own_program()?);
        command.args(["serve", "--detached"]).current_dir("/").env_clear();
        command.args(self.listen.iter().flat_map(|address| ["--listen", address]));
        command.envs(environment::for_server());
        command.envs(self.home.variable().map(|folder| (HOME_VARIABLE, folder)));
        Ok((command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?, from_here))
    }
}
