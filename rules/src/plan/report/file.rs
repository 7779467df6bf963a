//! A report as a file: JSON, or Markdown that puts first what is read first.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Report, State, Status, TaskReport};
use crate::error::{Context, Result};
use crate::plan::journal::Process;

/// How many lines a list on the first screen has. The table has all tasks.
const FIRST_SCREEN: usize = 5;

/// JSON for a `.json` name, otherwise Markdown.
pub fn render(report: &Report, file: &Path) -> Result<String> {
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        Ok(serde_json::to_string_pretty(report).context("cannot encode the report")? + "\n")
    } else {
        Ok(markdown(report))
    }
}

/// Whether a file with this text may be replaced by a report: it is one, or it is empty.
pub fn is_report(text: &str) -> bool {
    static TITLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A# Plan .+: (running|completed|incomplete|interrupted)\s*(\n- Tasks: |\z)").unwrap()
    });
    let is_json = |json: Value| {
        let has_only_status = json.as_object().is_some_and(|fields| fields.len() == 1);
        let tasks = json["tasks"].as_array().map(|tasks| tasks.iter().all(|task| task["state"].is_string()));
        serde_json::from_value::<Status>(json["status"].clone()).is_ok() && tasks.unwrap_or(has_only_status)
    };
    text.trim().is_empty() || TITLE.is_match(text) || serde_json::from_str(text).is_ok_and(is_json)
}

pub fn markdown(report: &Report) -> String {
    let mut text = format!("# Plan {}: {}\n\n", plain(&report.name()), report.status);
    text += &bullets(summary(report).into_iter());

    let (done, mut undone): (Vec<_>, Vec<_>) = report.tasks.iter().partition(|task| task.state.is_done());
    let landed: Vec<_> = done.into_iter().filter(|task| task.state == State::Landed).collect();
    undone.sort_by_key(|task| task.state);
    text += &section("Landed", &first_of(&landed));
    text += &section("Not landed", &first_of(&undone));
    text += &section("Notes on the plan", &bullets(report.notes.iter().cloned()));
    text += &section("Unbuilt", &bullets(report.unbuilt.iter().cloned()));
    let said = report.last_lines(FIRST_SCREEN).into_iter().map(|(id, line)| format!("Task {id}: {line}"));
    text += &section("What the agents said last", &bullets(said));
    text += &section("Next", &code(report.next.iter().flat_map(|command| command.lines())));

    text += "\n## Tasks\n\n| task | state | title | detail | cost |\n| --- | --- | --- | --- | --- |\n";
    for task in &report.tasks {
        let usage = if task.usage.calls == 0 { String::new() } else { task.usage.to_string() };
        let cells = [&task.id, &task.state.to_string(), &task.title, &task.detail(), &usage];
        text += &format!("| {} |\n", cells.map(|cell| plain(cell)).join(" | "));
    }
    for task in &report.tasks {
        let pointers = task.pointers().into_iter().map(|(label, value)| format!("{label}: {value}"));
        text += &section(&format!("Task {}: {}", plain(&task.id), task.state), &bullets(pointers));
    }
    for task in &report.tasks {
        text += &section(&format!("Output of task {}", plain(&task.id)), &code(task.telling_lines()));
    }
    text
}

fn summary(report: &Report) -> Vec<String> {
    let ended = report.ended_at.map(|at| format!(", ended {at:.0}")).unwrap_or_default();
    let runner = |Process { pid, .. }: &Process| {
        format!(
            "process {pid}. If that has gone, or the machine has restarted, the plan is interrupted: \
             \"donegate plan status\" brings this file up to date."
        )
    };
    let rows = [
        ("Tasks", Some(report.tally())),
        ("Reason", report.reason.clone()),
        ("Branch", Some(format!("{} ({})", report.branch, report.diffstat))),
        ("Pull request", report.pull_request.clone()),
        ("Review", report.review.clone()),
        ("Cost", Some(report.usage.to_string())),
        ("Started", Some(format!("{:.0}{ended}, as {}", report.started_at, report.topic_id))),
        ("Runner", report.runner.as_ref().map(runner)),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value?))).collect()
}

fn first_of(tasks: &[&TaskReport]) -> String {
    let line = |task: &&TaskReport| {
        let state = (task.state != State::Landed).then(|| task.state.to_string());
        let facts: Vec<_> = state.into_iter().chain([task.detail()]).filter(|fact| !fact.is_empty()).collect();
        format!("Task {}, {} ({})", task.id, task.title, facts.join(", "))
    };
    let more = (tasks.len() > FIRST_SCREEN).then(|| format!("and {} more, below", tasks.len() - FIRST_SCREEN));
    bullets(tasks.iter().take(FIRST_SCREEN).map(line).chain(more))
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("\n## {title}\n\n{body}") }
}

fn bullets(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("- {}\n", plain(&line))).collect()
}

fn code<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("    {}\n", line.replace('\r', " "))).collect()
}

/// Keeps other people's text from being read as Markdown.
fn plain(text: &str) -> String {
    let escaped = text.chars().flat_map(|c| ["\\`*[]<>|".contains(c).then_some('\\'), Some(c)]).flatten();
    escaped.map(|c| if c.is_control() { ' ' } else { c }).collect()
}
