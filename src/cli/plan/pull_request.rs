//! `plan run --pr`: the branch goes to the forge, with the report as its text.

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::report::{Report, State, Status, markdown};

use crate::config::Settings;
use crate::runner::{Repository, Runner};
use crate::server::evidence::landed::{Destination, PullText};
use crate::system::environment;
use crate::system::home::Home;

pub fn destination(home: &Home, repository: &Repository) -> Result<Destination> {
    let forges = Settings::of_server(home)?.forges;
    Destination::find(&repository.checkout, &repository.common_dir, environment::current(), forges)
}

/// To push the base would be to merge with no review.
pub fn check_branch(destination: &Destination, branch: &str) -> Result<()> {
    match destination.is_a_base(branch) {
        true => Err(Error::bad_input(format!("--pr would push {branch} itself")).hint("name another with --branch")),
        false => Ok(()),
    }
}

/// Does nothing where nothing has landed.
pub fn propose(runner: &Runner<'_>, destination: &Destination) -> Result<()> {
    let report = runner.report()?;
    if report.tasks.iter().all(|task| task.state != State::Landed) || runner.is_merged() {
        return Ok(());
    }
    let title =
        runner.plan().background.lines().find_map(|line| line.strip_prefix("# ").map(|it| it.trim().to_owned()));
    let text = PullText {
        title: runner.scrub(&title.unwrap_or_else(|| format!("Plan {}", name(&report)))).chars().take(200).collect(),
        is_draft: report.status != Status::Completed,
        // No agent's words notify anybody.
        body: markdown(&for_others(report.clone())).replace('@', "@\u{200b}"),
    };
    runner.note_pull_request(destination.propose(&report.branch, &text)?)
}

fn name(report: &Report) -> String {
    let inside = report.plan.strip_prefix(&report.repository).ok().map(|path| path.as_os_str());
    inside.or(report.plan.file_name()).unwrap_or_default().display().to_string()
}

/// Without what is of use only on this machine.
fn for_others(mut report: Report) -> Report {
    report.tasks.iter_mut().for_each(|task| (task.logs, task.branch) = (None, None));
    Report { plan: name(&report).into(), next: Vec::new(), pull_request: None, ..report }
}
