//! What agents and operators read: holds, attention items and explanations.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::Timestamp;

use super::artifact::{Artifact, Clearance, Origin, State};
use super::classes::Class;
use super::ledger::{Ledger, Unbuilt};
use super::reports::report_path;
use super::run::{Ending, Run};

/// A text names this many paths and counts the rest. Replies carry the whole list beside it.
pub const NAMED_PATHS: usize = 50;
/// Each may quote a check's output, and agents cut a long instruction short.
const NAMED_FAILURES: usize = 3;

pub const NOT_JUDGED: &str = "The condition was not judged: there is no judge.";

/// Starts the reason of a refusal that no more work on the code can lift.
pub const CHECK_UNAVAILABLE: &str = "check-unavailable";

/// Each reason for which a ceremony failed, with the paths that it stopped.
pub type Failures = BTreeMap<String, Vec<String>>;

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

/// The reason of a hold, for the agent that must act on it.
pub fn hold(run: &Run, ledger: &Ledger, unbuilt: &Unbuilt, notes: &[String], failures: &Failures) -> String {
    let mut text = format!(
        "scope-accretion-hold: this run created {} that it has not built. What a run creates is part of its work.\n",
        count(unbuilt.paths.len(), "artifact")
    );
    for (path, artifact) in ledger.holding().take(NAMED_PATHS) {
        let deleted = if artifact.is_deleted() { ", deleted" } else { "" };
        let pushed = if artifact.pushed { ", awaiting merge" } else { "" };
        let _ = writeln!(text, "  - {} ({}{deleted}{pushed})", inline(path), artifact.class);
    }
    text.push_str(&the_rest(unbuilt));
    for note in notes.iter().take(NAMED_PATHS) {
        let _ = writeln!(text, "Note: {}", inline(note));
    }
    text.push_str("How to clear them:\n");
    for way in ways_to_clear(run, ledger.holding()) {
        let _ = writeln!(text, "  - {way}");
    }
    for failure in ceremony_failures(failures) {
        let _ = writeln!(text, "{failure}");
    }
    let _ = write!(
        text,
        "This is hold {} of {} on this list. After that the run may end, and the operator is told what it left unbuilt.",
        run.holds.consecutive, run.breaker_k
    );
    text
}

pub fn ceremony_failures(failures: &Failures) -> impl Iterator<Item = String> {
    failures.iter().take(NAMED_FAILURES).map(|(cause, paths)| {
        let paths: Vec<_> = paths.iter().take(NAMED_FAILURES).map(|path| inline(path)).collect();
        format!("The ceremony did not pass for {}: {}", paths.join(", "), indented(cause))
    })
}

/// The ways out that this run really has, for these artifacts.
pub fn ways_to_clear<'a>(run: &Run, artifacts: impl Iterator<Item = (&'a str, &'a Artifact)>) -> Vec<String> {
    let (mut deleted, mut spec, mut pushed, mut seems_unpushed) = (false, false, false, false);
    let (mut document, mut tool) = (None, None);
    for (path, artifact) in artifacts {
        if artifact.class.needs_report() { &mut document } else { &mut tool }.get_or_insert(path);
        deleted |= artifact.is_deleted();
        spec |= artifact.class == Class::Spec;
        pushed |= artifact.pushed;
        seems_unpushed |= !artifact.pushed && !artifact.committed.is_empty();
    }
    let mut ways = Vec::new();
    if deleted {
        ways.push("Deleting one does not clear it. `donegate restore PATH` brings back its last content.".into());
    }
    if !run.is_live() {
        let topic = inline(&run.topic);
        ways.push(format!("The run has ended. `donegate plan from {topic}` writes a plan that builds what it left."));
        ways.extend(run.has_remote.then(|| "It clears if it lands; the server asks the remote daily.".into()));
        ways.push("The operator can defer it with `donegate ratify PATH`.".into());
        return ways;
    }
    if !run.terms.allow_ceremony() && !run.has_remote {
        ways.push(
            "Build each one. This run has no checks, judge or remote to confirm that, so also say what you built: the \
             operator will see these listed."
                .into(),
        );
    }
    if let Some(path) = document.filter(|_| run.terms.allow_ceremony()) {
        ways.push(format!(
            "Build what a spec, audit or incident document describes. Then write its convergence report (for {}: {}), \
             naming by full path the files outside docs/ that carry it out; this run must have changed at least 10 \
             lines in them that vouch for no other document. Then {}.",
            inline(path),
            inline(&report_path(path)),
            verify(run)
        ));
    }
    if tool.is_some() && run.terms.allow_ceremony() {
        ways.push(format!("Finish a script or runbook. Then {}.", verify(run)));
    }
    if run.has_remote {
        let with_code =
            if spec { " A spec needs at least 10 changed lines outside the docs in that change." } else { "" };
        ways.push(format!(
            "Build it and hand it in for review, as this project usually does. It clears once the remote shows that \
             the change was accepted.{with_code}"
        ));
    }
    if run.has_remote && seems_unpushed {
        ways.push("What was sent to a URL instead of a named remote is noticed after `git fetch`.".into());
    }
    if pushed {
        ways.push("What is awaiting merge is up to its reviewers: leave that step to them.".into());
    }
    ways.push("If one should not be built, say why in your final message. Only the operator can defer it.".into());
    ways
}

/// How this run's agent asks for the ceremony. One in a sandbox cannot reach the server, but its stop hook can.
fn verify(run: &Run) -> &'static str {
    if run.stops.count > 0 {
        "end your turn, and the server checks it (`donegate verify PATH` does so at once)"
    } else {
        "run `donegate verify PATH`, and the server checks it"
    }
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

pub fn check_unavailable(run: &Run, reason: &str) -> String {
    format!("Run {} cannot be met until its environment is mended, so its agent is let go: {reason}", title(run))
}

/// Why the gate let a claim through.
pub fn passed(run: &Run, unbuilt: &Unbuilt) -> String {
    let left = count(unbuilt.paths.len(), "unbuilt artifact");
    match run.tripped_on {
        _ if unbuilt.paths.is_empty() => "Nothing that the run created is unbuilt.".into(),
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

pub fn breaker(run: &Run, unbuilt: &Unbuilt, rationale: &str) -> String {
    format!(
        "Run {} is exiting via scope-accretion breaker with {} unbuilt accreted artifacts, after {}.\n{}\
         Stop rationale: {rationale}",
        title(run),
        unbuilt.paths.len(),
        count(run.holds.total as usize, "hold"),
        list(unbuilt)
    )
}

pub fn run_end(run: &Run, outcome: &str, unbuilt: &Unbuilt) -> String {
    format!("Run {} ended: {outcome}.\n{}", title(run), list(unbuilt)).trim_end().to_owned()
}

/// Why an artifact is in its state, and what shows that the run made it.
pub fn explanation(artifact: &Artifact, state: State) -> Vec<String> {
    let why = match (&artifact.clearance, state) {
        (_, State::Declared) => "It was declared at registration.".to_owned(),
        (Some(Clearance::Landed { evidence, .. }), _) => format!("It landed: {evidence}."),
        (Some(Clearance::Ratified { by, at }), _) => format!("Its deferral was ratified by {by} at {}.", moment(*at)),
        (Some(Clearance::Verified { judged, vouched_by, .. }), State::Verified) => {
            let by = if *judged { "the ceremony, with a judge" } else { "the ceremony, with no judge" };
            let vouched =
                if vouched_by.is_empty() { String::new() } else { format!(" Built in {}.", vouched_by.join(", ")) };
            format!("It passed {by}.{vouched}")
        }
        (_, State::Advisory) => format!("It does not hold: {}.", artifact.advisory_reason().unwrap_or_default()),
        (Some(Clearance::Verified { .. }), _) => "It has changed since it passed the ceremony.".to_owned(),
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

fn title(run: &Run) -> String {
    format!("{} in {}", inline(&run.topic), inline(&run.territory.home.work_tree.to_string_lossy()))
}

fn list(unbuilt: &Unbuilt) -> String {
    let line = |path: &String| {
        let deleted = if unbuilt.deleted.binary_search(path).is_ok() { " (deleted)" } else { "" };
        let pushed = if unbuilt.pushed.binary_search(path).is_ok() { " (awaiting merge)" } else { "" };
        format!("  - {}{deleted}{pushed}\n", inline(path))
    };
    unbuilt.paths.iter().take(NAMED_PATHS).map(line).chain([the_rest(unbuilt)]).collect()
}

fn the_rest(unbuilt: &Unbuilt) -> String {
    match unbuilt.paths.len().saturating_sub(NAMED_PATHS) {
        0 => String::new(),
        more => format!("  and {more} more (`donegate status` lists them all)\n"),
    }
}
