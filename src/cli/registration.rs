//! The options that `run` and `start` share, and the summary that both show.

use std::path::Path;

use donegate_rules::error::Result;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::approval;
use super::ui::{self, inline};
use crate::api::{DEFAULT_CONDITION, Registered, Registration, TakenPlan, Topic};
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

    /// A plan that exists already, or its folder: what is open in it is the run's to do (repeatable)
    #[arg(long, value_name = "PATH")]
    pub plan: Vec<String>,

    /// The run is asked only to write documents, so none of them holds
    #[arg(long)]
    pub drafts: bool,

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
            plans: self.plan,
            drafts: self.drafts,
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
    if registration.drafts && !registered.run.drafts {
        ui::warn("--drafts has no effect: a run inside another declares nothing new");
    }
    Ok(registered)
}

pub fn summary(Registered { run, clamped, plans, .. }: &Registered) -> String {
    let holds = if run.gate_enabled {
        format!("unbuilt plans and scripts, stubs, TODOs and skipped tests hold it up to {} times", run.breaker_k)
    } else {
        "off, by the configuration; what is left unbuilt is still reported".to_owned()
    };
    let declared = run.drafts.then_some("every document").into_iter().chain(run.declared.iter().map(String::as_str));
    let declared = Some(Vec::from_iter(declared).join(", ")).filter(|it| !it.is_empty()).unwrap_or("nothing".into());
    let limit = if *clamped { " (the longest that the configuration allows)" } else { "" };
    let checks = match (run.checks.join("; "), &run.tests) {
        (checks, _) if !checks.is_empty() => checks,
        (_, Some(tests)) => format!("{tests} (detected; it must pass once code has changed)"),
        _ if run.judge.is_some() => "none".to_owned(),
        _ => "none, so an artifact clears only by landing or by your deferral; --check adds one".to_owned(),
    };
    let judge = run.judge.as_deref().unwrap_or("none: the condition will not be judged");
    let mut rows = vec![
        ("condition", console::truncate_str(&inline(&run.condition), 200, "...").into_owned()),
        ("declared", declared),
        ("holds", holds),
        ("checks", checks),
        ("judge", console::truncate_str(&inline(judge), 200, "...").into_owned()),
        ("ends by", format!("{}{limit}", ui::local_time(run.end_at))),
    ];
    let taken_on = plans.iter().flat_map(|TakenPlan { path, open_items }| {
        let title = ("plan", format!("{}: {}", inline(path), ui::count(open_items.len(), "open item")));
        [title].into_iter().chain(open_items.iter().map(|item| ("", format!("  {}", inline(item)))))
    });
    rows.splice(2..2, taken_on);
    let place = inline(&run.work_tree.to_string_lossy()).into_owned();
    ui::ours(format_args!("watching {place} as {}\n{}", inline(&run.topic_id), ui::labelled(&rows)))
}

pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = span.ok().filter(|span| span.is_positive()).map(|span| span.unsigned_abs());
    duration.ok_or_else(|| "write a length of time with its unit, such as 90m, 8h or 2d".into())
}

fn end_after(text: &str) -> Result<Timestamp, String> {
    Timestamp::now().checked_add(duration(text)?).map_err(|_| "write a shorter length of time".to_owned())
}
