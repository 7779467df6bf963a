mod installation;
mod journal;
mod systemd;
mod unit;

use donegate_rules::error::{Context, Result};
use serde::Serialize;

pub use self::installation::{LOG_HINT, Service, ServiceState};
pub use self::journal::JournalFormat;
use self::unit::Unit;
use super::ui::{self, Format, inline};
use super::{Exit, doctor};
use crate::api::ServerStatus;
use crate::client::Client;
use crate::config::Settings;
use crate::system::environment::own_program;
use crate::system::server_process;

/// Toolchains that cannot start without gaining privileges.
const PRIVILEGED_TOOLS: [&str; 2] = ["snap", "podman"];

/// Keep the server running as a systemd user service, or restart it
///
/// Commands start a server by themselves. A service also brings it back after a crash or a reboot, so that
/// runs expire and notices go out with nobody there. Live runs go on through every one of these commands.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Install(Install),
    /// Stop and remove the service; runs and their records stay
    Uninstall,
    /// Show the service and the server; exits 1 unless a server runs and its service, if any, is active
    Status(Format),
    /// Restart the server, service or not, after an upgrade or a change to its configuration
    Restart,
    /// Stop the server, service or not; the next command starts one
    Stop,
}

/// Install and start the service, which takes over from a server that is running
///
/// It keeps this terminal's PATH and toolchain variables, for checks. Run it again when they change.
#[derive(clap::Args)]
struct Install {
    /// Where to listen [default: 127.0.0.1:4747, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    /// Keep this variable too (repeatable); the unit file is no place for a secret
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,

    /// Let checks gain privileges, as with sudo [default: only where snap or podman is installed]
    #[arg(long)]
    allow_privileges: bool,

    /// Print the unit and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Status {
    service: Option<ServiceState>,
    server: Option<ServerStatus>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let service = Service::of(&client.home)?;
        match self.action {
            Action::Install(install) => install.execute(&client, &service)?,
            Action::Uninstall if service.uninstall()? => {
                ui::out("The service is removed. Commands start a server by themselves again.");
            }
            Action::Uninstall => ui::out("No service is installed."),
            Action::Status(format) => return status(&client, &service, format),
            Action::Restart => {
                restart(&client, &service)?;
                status(&client, &service, Format::default())?;
            }
            Action::Stop => {
                let was_running = server_process::is_running(&client.home);
                service.state().map(|_| service.control("stop")).transpose()?;
                ui::progress("Stopping the server", || server_process::stop(&client.home))?;
                ui::out(if was_running { "The server has stopped." } else { "No server is running." });
            }
        }
        Ok(Exit::Done)
    }
}

impl Install {
    fn execute(self, client: &Client, service: &Service) -> Result<()> {
        let program = own_program().context("cannot find this program")?;
        let privileged = PRIVILEGED_TOOLS.into_iter().find(|tool| which::which(tool).is_ok());
        let unit = Unit {
            program: &program.to_string_lossy(),
            listen: self.listen.as_deref(),
            environment: &service.environment(&self.env)?,
            confined: !self.allow_privileges && privileged.is_none(),
        };
        if self.dry_run {
            ui::out(unit.render()?.trim_end());
            return Ok(());
        }
        Settings::of_server(&client.home)?;
        ui::progress("Starting the service", || service.install(&unit))?;
        ui::out(format_args!("Installed {}", inline(&service.file.to_string_lossy())));
        if let Some(tool) = privileged.filter(|_| !self.allow_privileges) {
            ui::out(ui::remark(&format!("checks may gain privileges, since {tool} needs that")));
        }
        status(client, service, Format::default()).map(drop)
    }
}

/// A server that could not start again is left running.
fn restart(client: &Client, service: &Service) -> Result<()> {
    Settings::of_server(&client.home)?;
    ui::progress("Restarting the server", || match service.state() {
        Some(_) => service.control("restart"),
        None => {
            let client = client.clone().starting_on(server_process::listen_address(&client.home));
            server_process::stop(&client.home).and_then(|_| client.get::<ServerStatus>("/status")).map(drop)
        }
    })
}

fn status(client: &Client, service: &Service, format: Format) -> Result<Exit> {
    let (server, service) = (doctor::ask_status(&client.clone().without_starting()), service.state());
    let mut findings = vec![doctor::server_finding(client, &server)];
    findings.extend(doctor::service(service.as_ref()));
    format.print(&Status { service, server: server.ok() }, |_| doctor::render(&findings))?;
    Ok(doctor::exit(&findings))
}
