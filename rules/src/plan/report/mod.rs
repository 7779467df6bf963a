//! A plan's report.

mod file;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::file::{is_report, markdown, render};
use super::journal::{Diffstat, Process};
use super::usage::Usage;
use crate::failure::{FailClass, shows_broken_code};
use crate::time::Rfc3339;
use crate::verdict::wording::{NAMED_PATHS, inline};

const TELLING_LINES: usize = 12;
const LINE_WIDTH: usize = 200;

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
    /// It only asked for checking, changed nothing, and its gates passed.
    Checked,
    /// Its author marked it done before it could be run.
    Ticked,
    /// A follow-up whose artifacts no longer hold.
    Cleared,
    Running,
    /// Its work lands with the task that makes its tests pass.
    Waiting,
    Interrupted,
    Quarantined,
    /// It had landed, but was reverted, or the branch was wound back or deleted.
    Removed,
    Skipped,
    /// Only a person can do it.
    Manual,
    /// A finding of the last review, which no round was left to fix.
    Open,
    #[default]
    Pending,
}

impl State {
    pub fn is_done(self) -> bool {
        matches!(self, Self::Landed | Self::Checked | Self::Ticked | Self::Cleared)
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
    /// Why it was interrupted, or is incomplete though its tasks may be done.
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
    /// Of all that has landed.
    #[serde(default)]
    pub diffstat: Diffstat,
    /// Of all agents, fixers and reviewers, over all starts.
    #[serde(default)]
    pub usage: Usage,
    /// What came of the reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
    /// What `plan check` noted of the plan at its last start, such as open boxes that are in no task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The commands to run next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<String>,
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
    /// When the step of a running task began.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Rfc3339>")]
    pub since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffstat: Option<Diffstat>,
    #[serde(default)]
    pub usage: Usage,
    /// The end of what its last agent or fixer said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_words: Option<String>,
    /// Each call of the fixer: why, and what it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<String>,
    /// Its steps that only a person can do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manual_steps: Vec<String>,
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
    /// Where work that has not landed is kept.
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

    /// What the agents said last, at most `most` of them: failed checks, then questions and admissions, then the latest.
    pub fn last_lines(&self, most: usize) -> Vec<(&str, &str)> {
        let mut lines: Vec<_> = self.tasks.iter().rev().filter_map(|it| Some((it, it.last_line()?))).collect();
        lines.sort_by_key(|(task, line)| (task.failed_check().is_none(), !needs_an_answer(line)));
        lines.into_iter().take(most).map(|(task, line)| (&*task.id, line)).collect()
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
        let commit = self.commit.as_ref().map(|commit| match self.diffstat {
            Some(diffstat) => format!("{commit:.10}: {diffstat}"),
            None => format!("{commit:.10}"),
        });
        let evidence = self.evidence.as_ref().and_then(|evidence| evidence.lines().next());
        let failure = evidence.map(|line| self.fail_class.map_or(line.into(), |class| format!("{class}: {line}")));
        commit.or(failure).or_else(|| self.step.clone()).unwrap_or_default()
    }

    /// What the failing command printed.
    pub fn output(&self) -> &str {
        self.evidence.as_ref().and_then(|evidence| evidence.split_once('\n')).map_or("", |(_, output)| output)
    }

    /// Of that: from the first sign of broken code, which warnings may follow; else the end.
    pub fn telling_lines(&self) -> impl Iterator<Item = &str> {
        let lines = || self.output().split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let end = lines().count().saturating_sub(TELLING_LINES);
        let start = lines().position(shows_broken_code).map_or(end, |first| first.min(end));
        lines().skip(start).take(TELLING_LINES).map(cut)
    }

    /// The one line of its last words that matters most: a question or an admission, else the last.
    pub fn last_line(&self) -> Option<&str> {
        let lines = || self.last_words.iter().flat_map(|words| words.lines().rev()).map(str::trim);
        let telling = self.failed_check().or_else(|| lines().find(|line| needs_an_answer(line)));
        telling.or_else(|| lines().next()).map(cut)
    }

    /// A task is `checked` by its gates alone, so only its agent's words can tell that the check went badly.
    fn failed_check(&self) -> Option<&str> {
        let words = self.last_words.as_ref().filter(|_| self.state == State::Checked)?;
        words.lines().map(str::trim).find(|line| tells_of_failure(line))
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
            .chain(self.fixes.iter().map(|fix| ("fixer", fix.clone())))
            .chain(self.manual_steps.iter().map(|step| ("left for you", step.clone())))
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
    let manual = report.tasks.iter().filter(|task| task.state == State::Manual);
    lines.extend(manual.take(NAMED_PATHS).map(|task| format!("Task {} is left for you: {}", task.id, task.title)));
    lines.extend(report.pull_request.clone());
    lines.extend(report.unbuilt.iter().take(NAMED_PATHS).map(|path| format!("  - {path}")));
    lines.iter().map(|line| inline(line)).collect::<Vec<_>>().join("\n")
}

fn cut(line: &str) -> &str {
    &line[..line.floor_char_boundary(LINE_WIDTH)]
}

/// "0 failed" and "failures: 0" do not.
fn tells_of_failure(line: &str) -> bool {
    let line = line.to_lowercase();
    let words: Vec<_> = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_denied = |at: usize| {
        words[at.saturating_sub(2)..at].iter().any(|it| ["0", "no", "none", "nothing", "without"].contains(it))
            || words.get(at + 1) == Some(&"0") && line.contains(&format!("{}: 0", words[at]))
    };
    (0..words.len()).any(|at| words[at].starts_with("fail") && !is_denied(at))
}

fn needs_an_answer(line: &str) -> bool {
    let admissions = ["could not", "couldn't", "unable to", "only stubbed", "not implemented", "did not", "didn't"];
    line.contains('?') || admissions.iter().any(|words| line.contains(words))
}
