//! The text of a hold: what is missing, and the ways out that the run really has.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::items::{Item, Kind, Verdict};
use crate::verdict::reports::report_path;
use crate::verdict::wording::{NAMED_PATHS, count, indented, inline};
use crate::verdict::{Artifact, Ledger, Run, Unbuilt};

/// Each may quote a check's output, and agents cut a long instruction short.
const NAMED_FAILURES: usize = 3;
const ITEMS_A_PATH: usize = 10;

/// Each reason for which a ceremony failed, with the paths that it stopped.
pub type Failures = BTreeMap<String, Vec<String>>;

/// What holds a run.
pub struct Hold<'a> {
    pub run: &'a Run,
    pub ledger: &'a Ledger,
    /// Those that hold.
    pub items: Vec<&'a Item>,
    /// What the change shows of the artifact at a path.
    pub verdict: &'a dyn Fn(&str) -> Option<&'a Verdict>,
}

impl Hold<'_> {
    /// For the agent that must act on it.
    pub fn reason(&self, unbuilt: &Unbuilt, notes: &[String], failures: &Failures) -> String {
        let mut text = format!(
            "scope-accretion-hold: this run has unfinished work in {}. What a run takes on is part of its task.\n",
            count(unbuilt.paths.len(), "file")
        );
        let named = &unbuilt.paths[..unbuilt.paths.len().min(NAMED_PATHS)];
        for path in named {
            let _ = write!(text, "  - {}", inline(path));
            if let Some(artifact) = self.artifact(path) {
                let deleted = if artifact.is_deleted() { ", deleted" } else { "" };
                let pushed = if artifact.pushed { ", awaiting merge" } else { "" };
                let _ = write!(text, " ({}{deleted}{pushed})", artifact.class);
            }
            match &self.missing(path)[..] {
                [] => text.push('\n'),
                [only] => _ = writeln!(text, ": {only}"),
                several => _ = writeln!(text, ":\n      {}", several.join("\n      ")),
            }
        }
        text.push_str(&super::the_rest(unbuilt));
        for note in notes.iter().take(NAMED_PATHS) {
            let _ = writeln!(text, "Note: {}", inline(note));
        }
        text.push_str("How to clear them:\n");
        for way in self.ways_to_clear(named) {
            let _ = writeln!(text, "  - {way}");
        }
        for failure in ceremony_failures(failures) {
            let _ = writeln!(text, "{failure}");
        }
        let _ = write!(
            text,
            "This is hold {} of {} on this list. After that the run may end, and the operator is told what it left unbuilt.",
            self.run.holds.consecutive, self.run.breaker_k
        );
        text
    }

    fn artifact(&self, path: &str) -> Option<&Artifact> {
        self.ledger.artifact(path).filter(|_| self.ledger.state(path).is_some_and(|state| state.holds()))
    }

    /// What one path lacks.
    pub fn missing(&self, path: &str) -> Vec<String> {
        let items = self.items.iter().filter(|item| item.path == path);
        let mut lines: Vec<_> = items.clone().take(ITEMS_A_PATH).map(|item| super::item(item)).collect();
        lines.extend(
            items.count().checked_sub(ITEMS_A_PATH).filter(|more| *more > 0).map(|it| format!("and {it} more")),
        );
        if lines.is_empty() && self.artifact(path).is_some() {
            lines.extend(match (self.verdict)(path) {
                Some(Verdict::Unbuilt { missing }) => Some(inline(missing).into_owned()),
                Some(Verdict::NamesNoFiles { .. }) => Some("nothing shows where it was built".into()),
                Some(Verdict::Built { .. }) => Some("it has not passed the server's check".into()),
                _ => None,
            });
        }
        lines
    }

    /// For these paths.
    pub fn ways_to_clear(&self, paths: &[String]) -> Vec<String> {
        let (run, mut ways) = (self.run, Vec::new());
        let artifacts = || paths.iter().filter_map(|path| self.artifact(path));
        if artifacts().any(Artifact::is_deleted) {
            ways.push("Deleting one does not clear it. `donegate restore PATH` brings back its last content.".into());
        }
        let may_land = run.has_remote && artifacts().next().is_some();
        if !run.is_live() {
            let topic = inline(&run.topic);
            ways.push(format!(
                "The run has ended. `donegate plan from {topic}` writes a plan that builds what it left."
            ));
            ways.extend(may_land.then(|| "It clears if it lands; the server asks the remote daily.".into()));
            ways.push("The operator can defer it with `donegate ratify PATH`.".into());
            return ways;
        }
        ways.extend(self.ways_for_items(paths));
        if artifacts().next().is_some() {
            ways.extend(self.ways_by_ceremony(paths));
        }
        if may_land {
            ways.push(
                "Finished work can also be handed in for review, if that is how this project works and your \
                 instructions allow it. It clears once the remote shows that the change was accepted."
                    .into(),
            );
        }
        if may_land && artifacts().any(|it| !it.pushed && !it.committed.is_empty()) {
            ways.push("What was sent to a URL instead of a named remote is noticed after `git fetch`.".into());
        }
        if artifacts().any(|artifact| artifact.pushed) {
            ways.push("What is awaiting merge is up to its reviewers: leave that step to them.".into());
        }
        ways.push(
            "If your instructions rule some of it out, or it should not be done, leave it and say why in your final \
             message. Only the operator can defer it."
                .into(),
        );
        ways
    }

    fn ways_for_items(&self, paths: &[String]) -> Vec<String> {
        let of =
            |kinds: &[Kind]| self.items.iter().find(|item| kinds.contains(&item.kind) && paths.contains(&item.path));
        let plan = of(&[Kind::PlannedFile]).map(|item| {
            format!(
                "Carry out the rest of the plan. Ticking a task or striking it out does not. If another file took the \
                 place of one that it names, name both on one line of {}.",
                inline(&report_path(&item.path))
            )
        });
        let code = of(&[Kind::Stub, Kind::Todo, Kind::Placeholder])
            .map(|_| "Write the code that each stub or TODO stands for. Deleting the marker alone does not.".into());
        let tests = of(&[Kind::SkippedTest, Kind::RemovedTest]).map(|_| "Make each test run again, and pass.".into());
        [plan, code, tests].into_iter().flatten().collect()
    }

    fn ways_by_ceremony(&self, paths: &[String]) -> Vec<String> {
        let run = self.run;
        if !run.terms.allow_ceremony() {
            let way = "Build each document, script and runbook. This run has no checks or judge to confirm that, so also \
                       say what you built: the operator will see these listed.";
            return vec![way.into()];
        }
        // An agent in a sandbox cannot reach the server, but its stop hook can.
        let verify = match run.stops.count {
            0 => "run `donegate verify PATH`, and the server checks it",
            _ => "end your turn, and the server checks it (`donegate verify PATH` does so at once)",
        };
        let names_no_files = |path: &&String| {
            self.artifact(path).is_some() && matches!((self.verdict)(path), Some(Verdict::NamesNoFiles { .. }))
        };
        let report = paths.iter().find(names_no_files).filter(|_| run.terms.judge.is_none()).map(|path| {
            format!(
                "A document that names no files also needs a convergence report (for {}: {}), naming by full path the \
                 code that carries it out.",
                inline(path),
                inline(&report_path(path))
            )
        });
        let build = format!("Build what a document describes, and finish a script or runbook. Then {verify}.");
        [build].into_iter().chain(report).collect()
    }
}

pub fn ceremony_failures(failures: &Failures) -> impl Iterator<Item = String> {
    failures.iter().take(NAMED_FAILURES).map(|(cause, paths)| {
        let paths: Vec<_> = paths.iter().take(NAMED_FAILURES).map(|path| inline(path)).collect();
        format!("The server's check did not pass for {}: {}", paths.join(", "), indented(cause))
    })
}
