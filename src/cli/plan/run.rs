use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::plan::report::{Report, Status};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::display::Display;
use super::{runner_lock, status, terms};
use crate::cli::Exit;
use crate::cli::target::current_dir;
use crate::cli::ui::{self, inline};
use crate::client::{Client, across_restart};
use crate::runner::{Orders, Repository, Runner};
use crate::system::job::Cancel;
use crate::system::plan_folder::{self, Folder};

/// Run a plan's tasks, each in its own worktree, and land them on a branch
///
/// The same command resumes a plan: what has landed stays, and the rest is tried again. Your checkout is
/// not touched. Exits 0 only if the plan is completed, 2 if it is refused before any work, else 1.
#[derive(clap::Args)]
pub struct Args {
    /// The plan, in Markdown
    plan: PathBuf,

    /// claude, codex, gemini, or a shell command that reads its prompt on standard input
    #[arg(long, value_name = "COMMAND")]
    agent: String,

    /// What is called when a gate finds broken code [default: the agent]
    #[arg(long, value_name = "COMMAND")]
    fixer: Option<String>,

    /// A command that every task must pass, beside the plan's Validation Commands (repeatable)
    #[arg(long, value_name = "COMMAND")]
    pub gate: Vec<String>,

    /// Prepares each task's worktree, such as `npm ci`
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,

    /// Runs before each retry of an infra failure [default: `plans.repair` in the configuration]
    #[arg(long, value_name = "COMMAND")]
    pub repair: Option<String>,

    /// How many independent tasks run side by side
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Where the report goes: Markdown, or JSON for a .json name [default: in donegate's state folder]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// The branch that tasks land on [default: donegate/<the plan's file stem>]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Approve the project's checks, its detected test command and its repair, without asking
    #[arg(long)]
    pub trust: bool,
}

impl Args {
    pub fn execute(mut self) -> Result<Exit> {
        let (client, repository) = (Client::new()?, Repository::discover(&current_dir()?)?);
        let branch = self.branch.take().unwrap_or_else(|| format!("donegate/{}", plan_folder::slug(&self.plan)));
        self.plan = self.plan.canonicalize().unwrap_or(self.plan);
        let topic = plan_folder::topic(&repository.common_dir, &self.plan);
        let _lease = runner_lock::take(&client.home, &topic, &crate::cli::target::current_dir()?)?;
        let report = self.clear_report(&Folder::new(&client.home, &topic))?;
        let mut plan = crate::runner::read_plan(&self.plan)?;
        let settings = terms::settle(&self, &mut plan, &client.home, &repository.checkout)?;
        let Self { plan: file, agent, fixer, setup, jobs, .. } = self;
        let fixer = fixer.unwrap_or_else(|| agent.clone());
        let orders = Orders { file, topic, plan, settings, agent, fixer, setup, jobs, branch, report };

        let display = Display::new();
        let runner = Runner::open(orders, &repository, client.clone(), cancel_on_signals()?, &display)?;
        let worked = runner.begin().and_then(|report| {
            ui::out(summary(&runner, &report));
            runner.work()
        });
        let ended = runner.end(&worked);
        let report: Report = across_restart(|| client.get(&format!("/plans/{}", runner.orders.topic)))?;
        ui::out(format_args!("\n{}", status::render(&report)));
        worked.and(ended).inspect_err(ui::error).ok();
        Ok(if report.status == Status::Completed { Exit::Done } else { Exit::Failed })
    }

    /// An earlier success must not pass for this start's, even if the plan is now refused.
    fn clear_report(&self, folder: &Folder) -> Result<PathBuf> {
        let report =
            std::path::absolute(self.report.clone().unwrap_or_else(|| folder.default_report())).context("--report")?;
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::bad_input(format!("cannot write the report {}: {cause}", report.display())).hint("name another file")
        };
        if report.canonicalize().is_ok_and(|report| report == self.plan) {
            return Err(refusal(&"it is the plan itself"));
        }
        // A device such as /dev/null, or the link /dev/stdout, would be replaced by a file.
        if report.starts_with("/dev") && !report.starts_with("/dev/shm")
            || report.metadata().is_ok_and(|it| !it.is_file())
        {
            return Err(refusal(&"it is no plain file"));
        }
        match std::fs::remove_file(&report) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(refusal(&error)),
            _ => Ok(report),
        }
    }
}

/// What is shown before the work starts.
fn summary(runner: &Runner<'_>, report: &Report) -> String {
    let Orders { plan, settings, agent, branch, report: file, .. } = &runner.orders;
    let mut rows = vec![("tasks", report.tally()), ("branch", branch.clone()), ("agent", agent.clone())];
    rows.extend(plan.gates.iter().map(|gate| ("gate", gate.clone())));
    rows.extend(settings.repair.clone().map(|repair| ("repair", repair)));
    rows.extend([("report", file.display().to_string()), ("output", runner.logs().display().to_string())]);
    rows.extend(runner.notes().map(|note| ("note", note)));
    let verb = if report.restarts == 0 { "running" } else { "resuming" };
    ui::ours(format_args!("{verb} {} as {}\n{}\n", inline(&report.name()), report.topic_id, ui::labelled(&rows)))
}

/// SIGHUP is left as it is, so that `nohup` works. If it kills the runner, the server sees that.
fn cancel_on_signals() -> Result<Cancel> {
    let (flag, signalled) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        // A second one does not wait for the cleaning up.
        signal_hook::flag::register_conditional_shutdown(signal, Exit::Failed as i32, signalled.clone())
            .and_then(|_| signal_hook::flag::register(signal, signalled.clone()))
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .context("cannot handle signals")?;
    }
    Ok(flag.into())
}
