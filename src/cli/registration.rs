//! The options that `run` and `start` share, and the summary that both show.

use std::path::Path;

use donegate_rules::error::Result;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::approval;
use super::ui::{self, inline};
use crate::api::{DEFAULT_CONDITION, Registered, Registration, Topic};
use crate::client::Client;
use crate::system::environment::enclosing_run;

#[derive(clap::Args)]
pub struct Setup {
    /// What must be true when the run is done. Deliverable paths spelt out in it never hold
    #[arg(long, value_name = "TEXT")]
    pub condition: Option<String>,

    /// A file that the run is meant to write, and that therefore never holds (repeatable)
    #[arg(long, value_name = "PATH")]
    pub declare: Vec<String>,

    /// How long the run may last, such as 90m, 8h or 2d [default: 48h, or as configured]
    #[arg(long = "for", value_name = "DURATION", value_parser = end_after)]
    pub end_at: Option<Timestamp>,

    /// A command that must succeed before the run is met, in place of the configured checks (repeatable)
    #[arg(long, value_name = "COMMAND")]
    pub check: Vec<String>,

    /// Approve the project's checks, or its detected test command, without asking
    #[arg(long)]
    pub trust: bool,

    /// Ask no judge about this run
    #[arg(long)]
    pub no_judge: bool,
}

impl Setup {
    pub fn registration(self, client: &Client, topic: String, folder: &Path) -> Result<Registration> {
        if self.check.is_empty() {
            approval::for_project(&client.home, folder, self.trust)?;
        }
        Ok(Registration {
            topic_id: Topic(topic),
            condition: self.condition.unwrap_or_else(|| DEFAULT_CONDITION.to_owned()),
            work_dir: folder.to_owned(),
            declared_deliverables: self.declare,
            end_at: self.end_at,
            environment: Some(crate::system::environment::current()),
            environment_pid: Some(std::process::id()),
            parent_run_id: enclosing_run(),
            checks: Some(self.check).filter(|checks| !checks.is_empty()),
            approved_only: true,
            no_judge: self.no_judge,
            ..Registration::default()
        })
    }
}

pub fn mint_topic() -> Result<String> {
    Ok(format!("run-{}", crate::system::random::hex(4)?))
}

pub fn register(client: &Client, registration: &Registration) -> Result<Registered> {
    client.replace_a_more_limited_server()?;
    super::pin::mint_if_missing()?;
    let registered: Registered =
        ui::progress("Reading the repository", || client.post("/autonomous/register", registration))?;
    let is_declared = |path: &String| {
        registered.run.declared.iter().any(|it| Path::new(it).file_name() == Path::new(path).file_name())
    };
    for path in registration.declared_deliverables.iter().filter(|path| !is_declared(path)) {
        let why = "a folder or a pattern declares nothing, nor does a run inside another";
        ui::warn(&format!("{path} is not declared: {why}"));
    }
    Ok(registered)
}

pub fn summary(Registered { run, clamped, .. }: &Registered) -> String {
    let gate = if run.gate_enabled {
        format!("new specs, audits, incidents, runbooks and scripts hold it up to {} times", run.breaker_k)
    } else {
        "off, by the configuration; what is left unbuilt is still reported".to_owned()
    };
    let declared = if run.declared.is_empty() { "nothing".to_owned() } else { run.declared.join(", ") };
    let limit = if *clamped { " (the longest that the configuration allows)" } else { "" };
    let checks = match (run.checks.join("; "), run.ceremony_checks.join("; ")) {
        (checks, _) if !checks.is_empty() => checks,
        (_, tests) if !tests.is_empty() => format!("{tests} (detected; run only to clear artifacts)"),
        _ if run.judge.is_some() => "none".to_owned(),
        _ => "none, so an artifact clears only by landing or by your deferral; --check adds one".to_owned(),
    };
    let judge = run.judge.as_deref().unwrap_or("none: the condition will not be judged");
    let rows = [
        ("condition", console::truncate_str(&inline(&run.condition), 200, "...").into_owned()),
        ("declared", declared),
        ("gate", gate),
        ("checks", checks),
        ("judge", console::truncate_str(&inline(judge), 200, "...").into_owned()),
        ("ends by", format!("{}{limit}", ui::local_time(run.end_at))),
    ];
    let place = inline(&run.work_tree.to_string_lossy()).into_owned();
    ui::ours(format_args!("watching {place} as {}\n{}", inline(&run.topic_id), ui::labelled(&rows)))
}

fn end_after(duration: &str) -> Result<Timestamp, String> {
    let span = duration.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let end = span.ok().filter(|it| it.is_positive()).and_then(|it| Timestamp::now().checked_add(it).ok());
    end.ok_or_else(|| "write a length of time with its unit, such as 90m, 8h or 2d".to_owned())
}
