//! `donegate doctor`. Each part tries the real thing, with the code that a run uses.

mod findings;
mod outside;
mod project;
mod server;

use std::time::Duration;

use donegate_rules::error::{Context, Error, Result};

use self::findings::{Finding, Level};
pub use self::server::service;
use super::Exit;
use super::service::Service;
use super::target::current_dir;
use super::ui::{self, Format, inline, style};
use crate::api::{Nothing, ServerStatus};
use crate::client::{Client, within};
use crate::config::Settings;

const SERVER_PATIENCE: Duration = Duration::from_secs(20);

/// Check the server, store, watch limits, hooks, forge, judge and channels; exits 1 on a fault
///
/// Each fault comes with its remedy. In a repository it asks the remotes, and it puts one short question
/// to the judge, if one is configured.
#[derive(clap::Args)]
pub struct Args {
    /// Send a test notice through every channel, too
    #[arg(long)]
    notify: bool,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let findings = ui::progress("Checking", || self.examine(&client))?;
        self.format.print(&findings, |findings| render(findings))?;
        Ok(exit(&findings))
    }

    fn examine(&self, client: &Client) -> Result<Vec<Finding>> {
        let home = &client.home;
        let here = current_dir().ok().and_then(|folder| donegate_watchers::discover(&folder).ok());
        let mut settings = match Settings::of_server(home) {
            Ok(settings) => settings,
            // Everything else depends on it, and would only say the same.
            Err(error) => return Ok(vec![Finding::of_error("config", error, "correct the file")]),
        };
        let mut findings = vec![match here.as_ref().map(|here| Settings::of_project(home, &here.work_tree)) {
            Some(Err(error)) => Finding::of_error("config", error, "correct the file"),
            overlaid => {
                settings = overlaid.and_then(Result::ok).unwrap_or(settings);
                Finding::ok("config", format!("sound; the server's file is {}", home.config_file().display()))
            }
        }];
        let project_is_sound = exit(&findings) == Exit::Done;

        let status = ask_status(client);
        findings.push(server_finding(client, &status));
        findings.extend(server::service(Service::of(home)?.state().as_ref()));
        findings.extend(server::store(home));
        let watches = status.as_ref().map_or(&[][..], |status| &status.watches);
        findings.extend(watches.iter().map(server::watch));
        if let Some(here) = &here {
            let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
            if project_is_sound && !watches.iter().any(|watch| watch.roots.contains(&here.work_tree)) {
                let trial = project::watching(&here.work_tree, &settings, scratch.path());
                findings.extend(or_fault("watching", trial.map(|finding| vec![finding])));
            }
            findings.extend(or_fault("hooks", project::hooks(&here.work_tree)));
            findings.extend(or_fault("forge", outside::forge(here, &settings, scratch.path())));
        } else {
            let text = "this folder is in no work tree, so watching, hooks and forge were not checked";
            findings.push(Finding::note("project", text, "run this in your repository"));
        }
        findings.push(outside::judge(&settings));
        if status.is_ok() {
            let list = if self.notify { client.post("/notices/test", &Nothing {}) } else { client.get("/notices") };
            findings.extend(or_fault("channels", list.map(|list| outside::channels(&list, self.notify))));
        }
        Ok(findings)
    }
}

fn or_fault(subject: &'static str, findings: Result<Vec<Finding>>) -> Vec<Finding> {
    findings.unwrap_or_else(|error| vec![Finding::of_error(subject, error, "mend that, and run this again")])
}

pub fn ask_status(client: &Client) -> Result<ServerStatus> {
    let client = client.clone();
    within(SERVER_PATIENCE, move || client.get("/status")).unwrap_or_else(|| Err(Error::failed("it does not answer")))
}

pub fn server_finding(client: &Client, status: &Result<ServerStatus>) -> Finding {
    match status {
        Ok(status) => server::server(status, &client.home.endpoint().map(|endpoint| endpoint.url).unwrap_or_default()),
        Err(error) => Finding::of_error("server", error.clone(), "`donegate service restart`"),
    }
}

pub fn render(findings: &[Finding]) -> String {
    let rows = findings.iter().flat_map(|Finding { subject, level, text, remedy }| {
        let level = match level {
            Level::Ok => style("ok").green(),
            Level::Note => style("note").cyan(),
            Level::Fault => style("FAULT").red().bold(),
        };
        let remedy = remedy.iter().map(|remedy| vec![String::new(), String::new(), format!("-> {}", inline(remedy))]);
        [vec![level.to_string(), (*subject).to_owned(), inline(text).into_owned()]].into_iter().chain(remedy)
    });
    ui::table(&rows.collect::<Vec<_>>())
}

pub fn exit(findings: &[Finding]) -> Exit {
    if findings.iter().any(|finding| finding.level == Level::Fault) { Exit::Failed } else { Exit::Done }
}
