//! From staged work to the branch: commit, gates, ceremony, landing.

use std::collections::BTreeSet;
use std::path::Path;

use donegate_rules::error::Error;
use donegate_rules::failure::{Classifier, Ending, FailClass};
use donegate_rules::plan::journal::{Event, Landing};
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::report::State;
use donegate_watchers::names;

use super::News;
use super::commands::shell;
use super::git::{Branch, Turn};
use super::link::stop_for;
use super::task::{Setback, Step, TaskRun};
use crate::api::{ArtifactView, RunDetail};
use crate::server::evidence::judge;

/// Keeps a journal entry within the size of a request.
const MOST_LISTED: usize = 200;

impl TaskRun<'_, '_> {
    pub fn deliver(&mut self) -> Step {
        let delivered = self.gate_and_land();
        if delivered.is_err() {
            let _ = self.worktree.sweep();
        }
        delivered
    }

    /// Gates run side by side with other tasks'. A task that is then overtaken keeps its turn while it is
    /// rebased and gated again, so that it cannot be overtaken twice.
    fn gate_and_land(&mut self) -> Step {
        let branch = &self.runner.branch;
        let mut turn = None;
        loop {
            let commit = self.commit()?;
            let tip = branch.tip()?;
            if tip != self.base {
                self.rebase(&commit, tip)?;
                continue;
            }
            self.pass_gates(&commit)?;
            let run = self.hold_ceremony()?;
            let held = turn.take().map_or_else(|| branch.take_turn(&self.runner.cancel), Ok)?;
            if branch.tip()? == self.base {
                return self.land(commit, &run, held);
            }
            turn = Some(held);
        }
    }

    /// The commit of the work as it now stands.
    fn commit(&mut self) -> Step<String> {
        if let Some(commit) = self.commit.clone().filter(|_| !self.has_new_work) {
            return Ok(commit);
        }
        let conflicts: Vec<_> = self.worktree.unresolved().iter().map(|path| path.display().to_string()).collect();
        if !conflicts.is_empty() {
            let output = format!("Resolve these files, keeping what both sides meant:\n{}", conflicts.join("\n"));
            return Err(Setback::Failed(Failure::new(Cause::Code, "it has conflicts that are not resolved", &output)));
        }
        if self.changed_nothing() {
            let summary = match (self.staged.changed.is_empty(), self.staged.withheld.is_empty()) {
                (true, true) => "the task changed nothing",
                (true, false) => {
                    "the task changed nothing but secrets or nested repositories, which are never committed"
                }
                (false, _) => "the task changed nothing but the plan or its boxes",
            };
            return Err(Setback::Failed(Failure::new(Cause::NoChange, summary, &self.last_words)));
        }
        let template = &self.runner.orders.settings.commit_message;
        let own = || template.replace("{id}", &self.task.id).replace("{title}", &self.task.title);
        let message = Branch::sign(&self.message.clone().unwrap_or_else(own), &self.task.key);
        let committed = self.check("commit", "git commit", self.worktree.commit_command(), &message);
        if self.worktree.has_hooks() {
            self.worktree.sweep()?;
        }
        committed?;
        self.has_new_work = false;
        Ok(self.commit.insert(self.worktree.head()?).clone())
    }

    fn rebase(&mut self, commit: &str, tip: String) -> Step {
        self.tell(News::Step("rebasing on what has landed since"));
        self.worktree.transplant(commit, &tip)?;
        self.staged.changed = self.worktree.changed()?;
        (self.base, self.has_new_work, self.has_stale_setup) = (tip, true, self.runner.orders.setup.is_some());
        Ok(())
    }

    fn pass_gates(&mut self, commit: &str) -> Step {
        let passed = self.run_gates();
        // What landed meanwhile may need a new setup, and no fixer should be sent after that.
        if matches!(passed, Err(Setback::Failed(_))) && self.has_stale_setup {
            self.prepare(commit)?;
            self.has_stale_setup = false;
            return self.run_gates();
        }
        passed
    }

    fn run_gates(&mut self) -> Step {
        let gates = self.gates();
        if gates.is_empty() {
            return Ok(());
        }
        self.announce("gates")?;
        gates.into_iter().try_for_each(|gate| self.check("gate", gate, shell(gate), ""))
    }

    /// Holds the ceremony for what the task created unasked, and returns the run as that leaves it.
    fn hold_ceremony(&mut self) -> Step<RunDetail> {
        let run = self.inspect()?;
        if run.summary.unbuilt == 0 {
            return Ok(run);
        }
        self.worktree.sweep()?;
        for artifact in run.artifacts.iter().filter(|it| it.state.holds() && !it.deleted && !self.is_a_byproduct(it)) {
            self.heed_cancel()?;
            self.tell(News::Step(&format!("ceremony for {}", artifact.path)));
            if let Some(reason) = self.runner.link.refusal_of_ceremony(self.run_id(), &artifact.path)? {
                if self.is_a_hiccup(&reason) {
                    let summary = format!("the ceremony for {} could not be held", artifact.path);
                    return Err(Setback::Failed(Failure::new(Cause::Environment, summary, &reason)));
                }
                self.remark(&format!("{} stays unbuilt: {reason}", artifact.path));
            }
        }
        // The ceremony has run the gates again.
        self.worktree.sweep()?;
        self.inspect()
    }

    /// What a gate or a hook has written, such as a generated report, is no draft of the task's.
    fn is_a_byproduct(&self, artifact: &ArtifactView) -> bool {
        let path = names::on_disk(Path::new(""), &artifact.path);
        let is_inherited = self.task.inheritance.iter().any(|inherited| inherited.paths.contains(&artifact.path));
        self.worktree.is_litter(&path) && !self.staged.changed.contains(&path) && !is_inherited
    }

    /// No follow-up should be sent to build what only the environment kept from passing.
    fn is_a_hiccup(&self, refusal: &str) -> bool {
        let class = Classifier::of(refusal, &self.runner.orders.settings.infra_signatures, &Ending::Exited(1));
        refusal.starts_with(judge::FAILED) || class == Some(FailClass::Infra)
    }

    /// Nothing lands unless the server has seen all that the task made.
    fn inspect(&self) -> Step<RunDetail> {
        let run = self.runner.link.run(self.run_id())?;
        match (&run.summary.end_reason, &run.blind_spot) {
            (None, None) => Ok(run),
            (None, Some(cause)) => {
                Err(Error::failed(format!("the server cannot tell what the task made: {cause}")).into())
            }
            (Some(reason), _) => {
                stop_for(reason, &self.runner.cancel);
                self.heed_cancel()?;
                Err(Setback::GaveUp(Failure::new(
                    Cause::Code,
                    format!("its run was ended early: {reason}"),
                    &self.last_words,
                )))
            }
        }
    }

    fn land(&self, commit: String, run: &RunDetail, turn: Turn) -> Step {
        self.heed_cancel()?;
        let holding = run.artifacts.iter().filter(|artifact| artifact.state.holds() && run.summary.gate_enabled);
        let (byproducts, unbuilt): (Vec<_>, Vec<_>) = holding.partition(|artifact| self.is_a_byproduct(artifact));
        let secrets = self.staged.withheld.iter().map(|path| names::of(path).into_owned());
        let withheld: BTreeSet<_> = secrets.chain(byproducts.iter().map(|artifact| artifact.path.clone())).collect();
        let unreviewed = run.artifacts.iter().filter(|artifact| artifact.unreviewed);
        let landing = Landing {
            commit: commit.clone(),
            run_id: self.run_id().to_owned(),
            unbuilt: unbuilt.iter().map(|artifact| artifact.path.clone()).collect(),
            withheld: withheld.into_iter().take(MOST_LISTED).collect(),
            unreviewed: unreviewed.take(MOST_LISTED).map(|it| format!("{}. {}", it.path, it.evidence[0])).collect(),
        };
        self.record(Event::Landing { key: self.task.key.clone(), landing })?;
        self.runner.branch.land(&commit, &turn)?;
        drop(turn);
        self.record(Event::Landed { key: self.task.key.clone() })?;
        self.tell(News::Ended(State::Landed, &format!("as {commit:.10}")));
        Ok(())
    }
}
