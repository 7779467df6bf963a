use donegate_rules::error::{Kind, Result};

use super::Exit;
use super::service::JournalFormat;
use crate::server::process::{Start, serve};
use crate::system::home::Home;
use crate::system::server_process;

/// A live run restarts a server that has gone, and may be quicker than the one that takes over.
const TAKEOVERS: usize = 5;

/// Run the server in the foreground; other commands start one by themselves
#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; port 0 picks a free one [default: 127.0.0.1:4747]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    /// Run under systemd: log for the journal, take over from a server that is running, and take any port
    /// if the default is taken
    #[arg(long)]
    service: bool,

    /// A command started this server: leave its terminal, and take any port if the usual one is taken
    #[arg(long, hide = true)]
    detached: bool,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
        if self.service {
            log.event_format(JournalFormat).init()
        } else {
            log.init()
        }
        if self.detached {
            // This fails only for the leader of a process group, which has no need of it.
            let _ = rustix::process::setsid();
        }
        let home = Home::locate()?;
        let start = Start {
            listen: self.listen.as_deref(),
            takes_any_port: self.service || self.detached,
            is_by_a_command: self.detached,
        };
        let mut takeovers = 0..if self.service { TAKEOVERS } else { 0 };
        loop {
            match serve(home.clone(), &start) {
                Err(error) if error.kind == Kind::Conflict && takeovers.next().is_some() => {
                    tracing::info!("taking over: {}", error.cause);
                    server_process::stop(&home)?;
                }
                served => return served.map(|()| Exit::Done),
            }
        }
    }
}
