use std::path::PathBuf;

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, State, Status, TaskReport};

use super::display::coloured;
use crate::agents::quote;
use crate::api::PlanList;
use crate::cli::Exit;
use crate::cli::ui::{self, Format, inline, style};
use crate::client::Client;
use crate::runner::Repository;

const SHOWN_LAST_WORDS: usize = 5;
const TITLE_WIDTH: usize = 48;

/// Show where a plan stands
#[derive(clap::Args)]
pub struct Args {
    /// The plan's file or topic [default: the last one started in this repository]
    plan: Option<PathBuf>,

    /// List the plans of every repository
    #[arg(long, conflicts_with = "plan")]
    all: bool,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        if self.all {
            self.format.print(&Client::new()?.get("/plans")?, list)?;
        } else {
            self.format.print(&super::find(self.plan.as_deref())?, render)?;
        }
        Ok(Exit::Done)
    }
}

fn list(PlanList { plans }: &PlanList) -> String {
    if plans.is_empty() {
        return "No plans. `donegate plan run PLAN.md --agent COMMAND` starts one.".to_owned();
    }
    let header = ["TOPIC", "STARTED", "STATUS", "TASKS", "PLAN"].map(|word| style(word).dim().to_string()).to_vec();
    let row = |plan: &Report| {
        let file = inline(&plan.plan.to_string_lossy()).into_owned();
        vec![plan.topic_id.clone(), ui::local_time(plan.started_at), status(plan), plan.tally(), file]
    };
    ui::table(&[header].into_iter().chain(plans.iter().map(row)).collect::<Vec<_>>())
}

pub fn render(report: &Report) -> String {
    let row = |task: &TaskReport| {
        let title = console::truncate_str(&inline(&task.title), TITLE_WIDTH, "...").into_owned();
        let lasted = |since| jiff::SignedDuration::from_secs(jiff::Timestamp::now().duration_since(since).as_secs());
        let since = task.since.map(|since| format!(", for {:#}", lasted(since))).unwrap_or_default();
        vec![
            format!("  {}", task.id),
            coloured(task.state).to_string(),
            title,
            style(inline(&(task.detail() + &since))).dim().to_string(),
        ]
    };
    let reason = report.reason.as_ref().map(|reason| format!(" ({})", inline(reason))).unwrap_or_default();
    let mut lines = vec![
        ui::ours(format_args!("{} is {}{reason}: {}", inline(&report.name()), status(report), report.tally())),
        ui::table(&report.tasks.iter().map(row).collect::<Vec<_>>()),
    ];
    for task in report.tasks.iter().filter(|task| !task.pointers().is_empty() || !task.output().is_empty()) {
        lines.push(format!("\n{}", style(format!("Task {}", task.id)).bold()));
        let labelled =
            |(label, value): &(&str, String)| format!("  {} {}", style(format!("{label}:")).dim(), inline(value));
        lines.extend(task.pointers().iter().map(labelled));
        lines.extend(
            task.telling_lines().map(|line| format!("  {} {}", style("|").dim(), inline(&line.replace('\t', "    ")))),
        );
    }
    let said = report.last_lines(SHOWN_LAST_WORDS);
    lines.extend((!said.is_empty()).then(|| format!("\n{}", style("What the agents said last").bold())));
    lines.extend(said.iter().map(|(id, line)| format!("  {id}: {}", inline(line))));
    if !report.unbuilt.is_empty() {
        lines.push(format!("\n{}", style("Left unbuilt").red().bold()));
        lines.extend(report.unbuilt.iter().map(|path| format!("  {}", inline(path))));
    }
    lines.push(String::new());
    lines.extend(report.review.as_ref().map(|review| format!("Review: {}.", inline(review))));
    lines.push(format!("Cost: {}.", report.usage));
    lines.extend(report.pull_request.as_ref().map(|url| format!("Pull request: {}", inline(url))));
    let has_landed = report.tasks.iter().any(|task| task.state == State::Landed);
    lines.extend(has_landed.then(|| format!("What has landed is on {}: {}.", report.branch, report.diffstat)));
    let way_to_merge = has_landed.then(|| way_to_merge(report)).flatten();
    if report.status != Status::Running && (way_to_merge.is_none() || report.status != Status::Completed) {
        lines.extend(report.next.iter().map(|command| format!("Next: {}", inline(command))));
    }
    lines.extend(way_to_merge);
    lines.join("\n").trim_end().to_owned()
}

/// Git merges over no uncommitted file, not even the very draft that a task inherited. A plan never touches
/// the checkout, so it gives the command.
fn way_to_merge(report: &Report) -> Option<String> {
    let obstacles = Repository::discover(&report.repository).ok()?.in_the_way_of(&report.branch).ok()?;
    let paths: Vec<_> = obstacles.iter().map(|path| quote(&format!(":(literal){}", path.display()))).collect();
    let git = format!("git -C {}", quote(&report.repository.to_string_lossy()));
    let command = format!("{git} stash push -u -- {} && {git} merge {}", paths.join(" "), quote(&report.branch));
    let cause = format!("It brings {} that your checkout has uncommitted.", ui::count(paths.len(), "file"));
    (!paths.is_empty()).then(|| format!("{cause} To put yours in the stash, and merge:\n  {}", inline(&command)))
}

fn status(report: &Report) -> String {
    let word = style(report.status);
    match report.status {
        Status::Completed => word.green(),
        Status::Running => word.cyan(),
        Status::Incomplete | Status::Interrupted => word.red(),
    }
    .bold()
    .to_string()
}
