use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use donegate_rules::error::{Context, Error, Kind, Result};
use donegate_rules::plan::report::{Report, Status};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::display::Display;
use super::{pull_request, runner_lock, status, terms};
use crate::agents;
use crate::cli::Exit;
use crate::cli::registration::duration;
use crate::cli::target::current_dir;
use crate::cli::ui::{self, inline};
use crate::client::Client;
use crate::runner::{Agent, Budget, Orders, Repository, Runner};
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

    /// What reads the whole branch after the last task [default: the agent, if it is claude, codex or gemini]
    #[arg(long, value_name = "COMMAND")]
    reviewer: Option<String>,

    /// Have the branch not reviewed, and drop what earlier reviews left open
    #[arg(long, conflicts_with = "reviewer")]
    no_review: bool,

    /// A command that every task must pass, beside the plan's Validation Commands (repeatable)
    #[arg(long, value_name = "COMMAND")]
    pub gate: Vec<String>,

    /// Prepares each task's worktree, where a copy of your dependency folders is not enough
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,

    /// Runs before each retry of an infra failure [default: `plans.repair` in the configuration]
    #[arg(long, value_name = "COMMAND")]
    pub repair: Option<String>,

    /// How many independent tasks run side by side
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,

    /// Call no further agent once this command has spent so many US dollars
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,

    /// Stop after this long, such as 90m or 8h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_time: Option<Duration>,

    /// Where the report goes: Markdown, or JSON for a .json name [default: in donegate's state folder]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// The branch that tasks land on [default: donegate/<the plan's file stem>]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Push the branch, and open or update its pull request: a draft, unless the plan is completed
    #[arg(long)]
    pr: bool,

    /// Approve the project's checks, its detected test command, its repair and the tasks' own commands, without asking
    #[arg(long)]
    pub trust: bool,
}

impl Args {
    pub fn execute(mut self) -> Result<Exit> {
        let (client, repository) = (Client::new()?, Repository::discover(&current_dir()?)?);
        self.plan = self.plan.canonicalize().unwrap_or(self.plan);
        [&repository.checkout.join(&repository.subfolder), &repository.common_dir, &self.plan]
            .into_iter()
            .try_for_each(|path| is_text(path))?;
        let topic = plan_folder::topic(&repository.common_dir, &self.plan);
        let _lease = runner_lock::take(&client.home, &topic, &repository.checkout)?;
        let report = self.clear_report(&Folder::new(&client.home, &topic))?;
        let mut plan = crate::runner::read_plan(&self.plan)?;
        let (gates, settings) = terms::settle(&self, &mut plan, &client.home, &repository)?;
        let (agent, fixer, reviewer) = self.agents()?;
        let destination = self.pr.then(|| pull_request::destination(&client.home, &repository)).transpose()?;
        let budget = Budget::new(self.max_cost, self.max_time);
        let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let command = ["donegate".to_owned()].into_iter().chain(words).collect();
        let Self { plan: file, setup, jobs, branch, .. } = self;
        let orders = Orders {
            file,
            topic,
            gates,
            settings,
            agent,
            fixer,
            reviewer,
            setup,
            jobs,
            branch,
            report,
            budget,
            command,
        };

        client.replace_a_more_limited_server()?;
        let display = Display::new();
        let runner = Runner::open(orders, plan, &repository, client, cancel_on_signals()?, &display)?;
        destination.iter().try_for_each(|destination| pull_request::check_branch(destination, runner.branch_name()))?;
        let worked = runner.begin().and_then(|report| {
            ui::out(summary(&runner, &report));
            runner.work()
        });
        let ended = if runner.has_begun() { runner.end(&worked) } else { Ok(()) };
        if let Err(refusal) = &worked
            && (refusal.kind == Kind::BadInput || !runner.has_begun())
        {
            return Err(refusal.clone());
        }
        // Somebody who stops a plan wants nothing more done. A limit that they have set is an end like any other.
        let is_due = |_: &&_| worked.is_ok() || runner.orders.budget.is_spent();
        let proposed =
            destination.iter().filter(is_due).try_for_each(|destination| pull_request::propose(&runner, destination));
        let report = runner.report()?;
        ui::out(format_args!("\n{}", status::render(&report)));
        worked.and(ended).inspect_err(ui::error).ok();
        let is_delivered = proposed.inspect_err(ui::error).is_ok();
        Ok(if report.status == Status::Completed && is_delivered { Exit::Done } else { Exit::Failed })
    }

    /// The agent, the fixer and the reviewer.
    fn agents(&self) -> Result<(Agent, Agent, Option<Agent>)> {
        let named = |line: &Option<String>| line.clone().map(|line| Agent { line });
        let agent = Agent { line: self.agent.clone() };
        let own_review = (agent.known().is_some() && !self.no_review).then(|| agent.clone());
        let (fixer, reviewer) =
            (named(&self.fixer).unwrap_or_else(|| agent.clone()), named(&self.reviewer).or(own_review));
        let known: Vec<_> = [&agent, &fixer].into_iter().chain(&reviewer).filter_map(Agent::known).collect();
        match known.into_iter().find(|known| self.max_cost.is_some() && *known != agents::Agent::Claude) {
            Some(silent) => Err(Error::bad_input(format!("{silent} reports no cost, so --max-cost cannot be kept"))
                .hint("use --max-time")),
            None => Ok((agent, fixer, reviewer)),
        }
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
        is_text(&report).and_then(|()| plan_folder::check_report_file(&report))?;
        // A link to a report is the user's, and stays.
        let report = report.canonicalize().unwrap_or(report.clone());
        match std::fs::remove_file(&report) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(refusal(&error)),
            _ => Ok(report),
        }
    }
}

/// The journal and the report are JSON.
fn is_text(path: &Path) -> Result<()> {
    let refusal =
        || Error::bad_input(format!("the path {} is not UTF-8, which a plan's paths must be", path.display()));
    path.to_str().map(drop).ok_or_else(|| refusal().hint("rename that folder or file"))
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or_else(|| "write an amount above 0, such as 20 or 2.50".into())
}

/// What is shown before the work starts.
fn summary(runner: &Runner<'_>, report: &Report) -> String {
    let Orders { settings, agent, reviewer, report: file, .. } = &runner.orders;
    let mut rows = vec![("tasks", report.tally()), ("branch", report.branch.clone()), ("agent", agent.line.clone())];
    rows.extend(reviewer.as_ref().map(|reviewer| ("reviewer", reviewer.line.clone())));
    rows.extend(runner.plan().gates.iter().map(|gate| ("gate", gate.clone())));
    rows.extend(settings.repair.clone().map(|repair| ("repair", repair)));
    rows.extend([("report", file.display().to_string()), ("output", runner.logs().display().to_string())]);
    rows.extend(runner.notes().into_iter().map(|note| ("note", note)));
    rows.iter_mut().for_each(|(_, value)| *value = runner.scrub(value));
    let verb = if report.restarts == 0 { "running" } else { "resuming" };
    ui::ours(format_args!("{verb} {} as {}\n{}\n", inline(&report.name()), report.topic_id, ui::labelled(&rows)))
}

fn cancel_on_signals() -> Result<Cancel> {
    let (flag, signalled) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        // A second one does not wait for the cleaning up.
        signal_hook::flag::register_conditional_shutdown(signal, Exit::Failed as i32, signalled.clone())
            .and_then(|_| signal_hook::flag::register(signal, signalled.clone()))
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .context("cannot handle signals")?;
    }
    if dies_of_a_hangup() {
        signal_hook::flag::register(SIGHUP, flag.clone()).context("cannot handle signals")?;
    }
    Ok(flag.into())
}

/// Under `nohup` it does not. Where that cannot be told, SIGHUP is left as it is, and is survived as SIGKILL is.
fn dies_of_a_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored & (1 << (SIGHUP - 1)) == 0)
}
