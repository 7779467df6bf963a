//! A plan's report, and its two file formats.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::journal::Process;
use crate::error::{Context, Result};
use crate::failure::FailClass;
use crate::time::Rfc3339;
use crate::verdict::wording::{NAMED_PATHS, inline};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Completed,
    Incomplete,
    Interrupted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "TaskState")]
pub enum State {
    Landed,
    /// Its author marked it done before it could be run.
    Ticked,
    /// A follow-up whose artifacts no longer hold.
    Cleared,
    Running,
    Interrupted,
    Quarantined,
    Skipped,
    #[default]
    Pending,
}

impl State {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Landed | Self::Ticked | Self::Cleared)
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub status: Status,
    /// Why it was interrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// While it is running. A file that still says so after a reboot is out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<Process>,
    pub plan: PathBuf,
    pub repository: PathBuf,
    pub branch: String,
    pub topic_id: String,
    #[schemars(with = "Rfc3339")]
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Rfc3339>")]
    pub ended_at: Option<Timestamp>,
    pub restarts: u32,
    pub unbuilt: BTreeSet<String>,
    pub tasks: Vec<TaskReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskReport {
    pub id: String,
    pub state: State,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreviewed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_class: Option<FailClass>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// Where a quarantined task's work is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logs: Option<PathBuf>,
}

impl Report {
    /// The plan's path, from its repository where it lies inside.
    pub fn name(&self) -> String {
        self.plan.strip_prefix(&self.repository).unwrap_or(&self.plan).display().to_string()
    }

    /// Such as `2 landed, 1 quarantined, 1 unbuilt`.
    pub fn tally(&self) -> String {
        let mut states: Vec<_> = self.tasks.iter().map(|task| task.state).collect();
        states.sort_unstable();
        let counts = states.chunk_by(PartialEq::eq).map(|same| format!("{} {}", same.len(), same[0]));
        let unbuilt = (!self.unbuilt.is_empty()).then(|| format!("{} unbuilt", self.unbuilt.len()));
        counts.chain(unbuilt).collect::<Vec<_>>().join(", ")
    }
}

impl TaskReport {
    /// The one line that says most about its state.
    pub fn detail(&self) -> String {
        let commit = self.commit.as_ref().map(|commit| commit.chars().take(10).collect());
        let evidence = self.evidence.as_ref().and_then(|evidence| evidence.lines().next());
        let failure = evidence.map(|line| self.fail_class.map_or(line.into(), |class| format!("{class}: {line}")));
        commit.or(failure).or_else(|| self.step.clone()).unwrap_or_default()
    }

    /// What the failing command printed.
    pub fn output(&self) -> &str {
        self.evidence.as_ref().and_then(|evidence| evidence.split_once('\n')).map_or("", |(_, output)| output)
    }

    /// Where to look, each with its label.
    pub fn pointers(&self) -> Vec<(&'static str, String)> {
        let logs = self.logs.as_ref().filter(|_| !self.state.is_done()).map(|logs| logs.display().to_string());
        let withheld = (!self.withheld.is_empty()).then(|| self.withheld.join(", "));
        let pointers = [("work kept on", self.branch.clone()), ("output in", logs), ("not committed", withheld)];
        pointers
            .into_iter()
            .filter_map(|(label, value)| Some((label, value?)))
            .chain(self.unreviewed.iter().map(|what| ("cleared with no judge", what.clone())))
            .collect()
    }
}

/// What the operator is told of a plan's end.
pub fn notice(report: &Report) -> String {
    let reason = report.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let (name, place, status) = (report.name(), report.repository.display(), report.status);
    let mut lines = vec![format!(
        "Plan {name} in {place} is {status}{reason}: {}. Its branch is {}.",
        report.tally(),
        report.branch
    )];
    let quarantined = report.tasks.iter().filter(|task| task.state == State::Quarantined);
    lines.extend(
        quarantined.take(NAMED_PATHS).map(|task| format!("Task {} is quarantined, {}", task.id, task.detail())),
    );
    lines.extend(report.unbuilt.iter().take(NAMED_PATHS).map(|path| format!("  - {path}")));
    lines.iter().map(|line| inline(line)).collect::<Vec<_>>().join("\n")
}

/// JSON for a `.json` name, otherwise Markdown.
pub fn render(report: &Report, file: &Path) -> Result<String> {
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        Ok(serde_json::to_string_pretty(report).context("cannot encode the report")? + "\n")
    } else {
        Ok(markdown(report))
    }
}

pub fn markdown(report: &Report) -> String {
    let mut text = format!("# Plan {}: {}\n\n", plain(&report.name()), report.status);
    text += &format!("- Tasks: {}\n- Branch: {}\n", report.tally(), plain(&report.branch));
    text += &format!("- Topic: {}\n- Started: {:.0}\n", plain(&report.topic_id), report.started_at);
    text.extend(report.ended_at.map(|at| format!("- Ended: {at:.0}\n")));
    text.extend(report.reason.as_ref().map(|reason| format!("- Reason: {}\n", plain(reason))));
    text.extend(report.runner.as_ref().map(|Process { pid, .. }| {
        format!(
            "- Runner: process {pid}. If that has gone, or the machine has restarted, the plan is interrupted: \
             `donegate plan status` brings this file up to date.\n"
        )
    }));
    text += "\n| task | state | title | detail |\n| --- | --- | --- | --- |\n";
    for task in &report.tasks {
        text += &format!("| {} | {} | {} | {} |\n", task.id, task.state, plain(&task.title), plain(&task.detail()));
    }
    if !report.unbuilt.is_empty() {
        text += "\n## Unbuilt\n\n";
        text.extend(report.unbuilt.iter().map(|path| format!("- {}\n", plain(path))));
    }
    for task in report.tasks.iter().filter(|task| task.fail_class.is_some() || !task.pointers().is_empty()) {
        text += &format!("\n## Task {}: {}\n\n", task.id, task.state);
        text.extend(task.pointers().iter().map(|(label, value)| format!("- {label}: {}\n", plain(value))));
        if let Some(evidence) = &task.evidence {
            text += "\nEvidence:\n\n";
            text.extend(evidence.split(['\n', '\r']).map(|line| format!("    {line}\n")));
        }
    }
    text
}

/// Keeps other people's text from being read as Markdown.
fn plain(text: &str) -> String {
    let escaped = text.chars().flat_map(|c| ["\\`*[]<>|".contains(c).then_some('\\'), Some(c)]).flatten();
    escaped.map(|c| if c.is_control() { ' ' } else { c }).collect()
}
