//! What agents and operators read: verdicts, attention items and explanations.

use std::borrow::Cow;

use jiff::Timestamp;

use super::older::failed_tests;
use super::run::{Ending, Run};
use crate::attribution::{Artifact, Clearance, Origin, State};
use crate::attribution::{Ledger, Unbuilt};

/// A text names this many paths and counts the rest. Replies carry the whole list beside it.
pub const NAMED_PATHS: usize = 50;

pub const NOT_JUDGED: &str = "The condition was not judged: there is no judge.";

/// Starts the reason of a refusal that no more work on the code can lift.
pub const CHECK_UNAVAILABLE: &str = "check-unavailable";

/// Text from outside, kept to one line, so that it can pass for nothing else and cannot steer a terminal.
pub fn inline(text: &str) -> Cow<'_, str> {
    let misleads = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(misleads) {
        return text.into();
    }
    text.chars().map(|c| if misleads(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Text from outside that has several lines, set off from ours.
pub fn indented(text: &str) -> String {
    text.lines().map(|line| inline(&line.replace('\t', "    ")).into_owned()).collect::<Vec<_>>().join("\n    ")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The texts of the items for a test command that fails without the run's change too.
pub fn older_failures(command: &str, output: &str) -> Vec<String> {
    let mut names: Vec<_> = failed_tests(output).into_iter().take(NAMED_PATHS).map(str::to_owned).collect();
    names.extend(names.is_empty().then(|| format!("`{command}`")));
    names
        .iter()
        .map(|name| format!("{name} fails, as it does without the run's change; any step that this stops is untested"))
        .collect()
}

/// What was cleared with neither a judge nor a merged pull request, for the end of a met claim's reason.
pub fn unreviewed(ledger: &Ledger) -> String {
    let cleared = ledger.entries().filter(|(_, artifact, state)| artifact.is_unreviewed(*state)).take(NAMED_PATHS);
    let lines =
        cleared.map(|(path, it, state)| format!("\n  - {}: {}", inline(path), inline(&explanation(it, state)[0])));
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("\nCleared with neither a judge nor a merged pull request:{lines}") }
}

pub fn refused_too_often(run: &Run, last_reason: &str) -> String {
    format!(
        "Run {} was ended: its done-claim was refused {}. The last reason: {last_reason}",
        title(run),
        count(run.refusals as usize, "time")
    )
}

pub fn tests_left_failing(run: &Run, reason: &str) -> String {
    format!("Run {} ended not met: its agent stopped again, and left the tests failing. {reason}", title(run))
}

pub fn check_unavailable(run: &Run, reason: &str) -> String {
    format!("Run {} cannot be met until its environment is mended, so its agent is let go: {reason}", title(run))
}

/// Why the gate let a claim through.
pub fn passed(run: &Run, unbuilt: &Unbuilt) -> String {
    let left = format!("{} left unbuilt", count(unbuilt.paths.len(), "file"));
    match run.tripped_on {
        _ if unbuilt.paths.is_empty() => "Nothing that the run took on is left unbuilt.".into(),
        Some(_) => format!("The breaker has tripped: the run may end with {left}, and the operator is told."),
        None => format!("The gate is off: the run may end with {left}, and the operator is told."),
    }
}

/// The final verdict of a run that was not met.
pub fn ended(ending: &Ending) -> String {
    format!(
        "run-ended: the run is over ({}), with {}.",
        inline(&ending.reason),
        count(ending.unbuilt, "unbuilt artifact")
    )
}

/// Why an artifact is in its state, and what shows that the run made it.
pub fn explanation(artifact: &Artifact, state: State) -> Vec<String> {
    let why = match (&artifact.clearance, state) {
        (_, State::Declared) => "It was declared at registration.".to_owned(),
        (Some(Clearance::Landed { evidence, .. }), _) => format!("It landed: {evidence}."),
        (Some(Clearance::Ratified { by, at }), _) => format!("It was deferred by {by} at {}.", moment(*at)),
        (Some(Clearance::Verified { judged, vouched_by, .. }), State::Verified) => {
            let by = if *judged { "the server's check, with a judge" } else { "the server's check, with no judge" };
            let vouched = if vouched_by.is_empty() {
                String::new()
            } else {
                format!(" The run made real changes in {}.", vouched_by.join(", "))
            };
            format!("It passed {by}.{vouched}")
        }
        (_, State::Advisory) => format!("It does not hold: {}.", artifact.advisory_reason().unwrap_or_default()),
        (Some(Clearance::Verified { .. }), _) => "It has changed since it was checked.".to_owned(),
        (_, State::AwaitingMerge) => {
            "It was pushed, and no change that clears it has been found on the remote.".to_owned()
        }
        _ => "Nothing shows that it was built.".to_owned(),
    };
    let origin = match &artifact.origin {
        Origin::Written { work_tree } => {
            format!("It was written in {}, and git did not put it there", work_tree.display())
        }
        Origin::Committed { commit } => format!("It was added by the run's commit {commit}"),
        Origin::Stashed { commit } => format!("It was found in the run's stash, in commit {commit}"),
        Origin::HandedOn => "An earlier run left it unbuilt".to_owned(),
    };
    let mut lines = vec![why, format!("{origin}; first seen {}.", moment(artifact.first_seen))];
    lines.extend(artifact.former_paths.iter().map(|former| format!("It has also been called {former}.")));
    lines.extend(artifact.is_deleted().then(|| "It is in no work tree now.".to_owned()));
    lines
}

fn moment(at: Timestamp) -> impl std::fmt::Display {
    at.strftime("%Y-%m-%d %H:%M UTC")
}

pub(crate) fn title(run: &Run) -> String {
    format!("{} in {}", inline(&run.topic), inline(&run.territory.home.work_tree.to_string_lossy()))
}
