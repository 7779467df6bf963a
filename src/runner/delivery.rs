//! From staged work to the branch: commit, gates, scrutiny, landing.

use std::path::PathBuf;

use donegate_rules::plan::guards::{checks_less, runs_script};
use donegate_rules::plan::journal::{Event, Landing};
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::report::State;

use super::News;
use super::commands::shell;
use super::git::{Fate, Label, Turn};
use super::task::{Setback, Step, TaskRun};
use super::turn::names;

/// Of the paths that a landing changed, how many the journal has.
const MOST_PATHS: usize = 1000;

impl TaskRun<'_, '_> {
    /// Gates run side by side with other tasks'. A task that is then overtaken keeps its turn while it is
    /// rebased and gated again, so that it cannot be overtaken twice.
    pub fn deliver(&mut self) -> Step<State> {
        let branch = &self.runner.branch;
        let mut turn = None;
        loop {
            self.check_work()?;
            let tip = branch.tip()?;
            if tip != self.work.base {
                self.rebase(tip)?;
                continue;
            }
            let commit = match self.commit().and_then(|commit| self.pass_gates(&commit).map(|()| commit)) {
                Err(Setback::Failed(failure)) if failure.cause == Cause::Code && self.assignment.may_wait => {
                    return self.wait_for_later_task();
                }
                Err(Setback::Failed(failure)) if failure.cause == Cause::Code => {
                    return self.note_red_gate(&failure.output).and(Err(Setback::Failed(failure)));
                }
                gated => gated?,
            };
            let landing = self.scrutinise(&commit)?;
            self.pass_unweakened_gates(&commit)?;
            branch.take_back(&self.work.base, turn.as_ref())?;
            let held = turn.take().map_or_else(|| branch.take_turn(&self.runner.cancel), Ok)?;
            if branch.was_moved_by_others() {
                self.runner.accept_move(&held)?;
            }
            if branch.tip()? == self.work.base {
                return self.land(landing, held);
            }
            turn = Some(held);
        }
    }

    /// A fixer that has taken the check out of a gate's script has fixed nothing, so the old script must pass too.
    fn pass_unweakened_gates(&mut self, commit: &str) -> Step {
        let scripts = self.weakened_scripts(commit);
        if scripts.is_empty() {
            return Ok(());
        }
        let gated = self.pass_gates_with(commit, &scripts);
        let _ = self.note_artifacts(false);
        self.worktree.sweep(commit)?;
        gated.map_err(|setback| match setback {
            Setback::Failed(failure) if failure.cause == Cause::Code => {
                let scripts = names(scripts.iter()).join(", ");
                let summary = format!("a fixer has weakened {scripts}; without that change, {}", failure.summary);
                Setback::Failed(Failure { summary, ..failure })
            }
            other => other,
        })
    }

    /// The scripts of gates that check less since a fixer's turn, and that the task was not asked to change.
    fn weakened_scripts(&self, commit: &str) -> Vec<PathBuf> {
        let Some(before_fixer) = &self.work.before_fixer else { return Vec::new() };
        let gates = self.gates();
        let is_weakened = |path: &&PathBuf| {
            let is_less_than_in = |tree: &str| {
                let texts = self.worktree.text_in(tree, path).zip(self.worktree.text_in(commit, path));
                texts.is_some_and(|(old, new)| checks_less(path, &old, &new))
            };
            gates.iter().any(|gate| runs_script(gate, path))
                && !self.tasks().flat_map(|task| &task.files).any(|(named, _)| path.ends_with(named))
                && !self.worktree.brought.has(path)
                && is_less_than_in(before_fixer)
                && is_less_than_in(&self.work.base)
        };
        self.work.staged.changed.iter().filter(is_weakened).cloned().collect()
    }

    /// Each gate sees the files of `commit`, what was brought, and the new files of the gates before it.
    pub fn pass_gates(&mut self, commit: &str) -> Step {
        self.pass_gates_with(commit, &[])
    }

    /// The same, with the base's version of some files.
    fn pass_gates_with(&mut self, commit: &str, of_the_base: &[PathBuf]) -> Step {
        let gates = self.gates();
        if gates.is_empty() {
            return Ok(());
        }
        if self.work.needs_preparing {
            self.prepare(commit).inspect_err(|_| self.work.needs_preparing = true)?;
        }
        self.announce("gates")?;
        for (number, gate) in gates.iter().enumerate() {
            if number > 0 {
                self.worktree.restore_commit(commit)?;
            }
            if !of_the_base.is_empty() {
                self.worktree.restore(&self.work.base, of_the_base)?;
            }
            if let Err(setback) = self.check("gate", gate, shell(gate), "") {
                let _ = self.note_artifacts(false);
                self.worktree.sweep(commit)?;
                return Err(setback);
            }
        }
        Ok(())
    }

    /// Its tests are meant to fail for now. The next task takes its work along.
    fn wait_for_later_task(&mut self) -> Step<State> {
        self.keep(Fate::Waiting, "", true)?;
        let commit = self.work.kept.as_ref().map(|kept| kept.commit.clone()).unwrap_or_default();
        let (key, branch) = (self.task.key.clone(), self.work.kept.as_ref().map(|kept| kept.branch.clone()));
        self.record(Event::Kept { key: key.clone(), branch, withheld: self.withheld() })?;
        self.hand_on_installs();
        self.record(Event::Waiting { key, commit })?;
        self.tell(News::Ended(State::Waiting, "for the task that makes the tests pass"));
        Ok(State::Waiting)
    }

    /// This comes before the journal lets the next task start.
    fn hand_on_installs(&mut self) {
        if std::mem::take(&mut self.work.has_installed)
            && let Err(error) = self.runner.supplies.keep_from(self.worktree)
        {
            self.remark(&format!("later tasks may lack what it installed: {error}"));
        }
    }

    pub fn land(&mut self, mut landing: Landing, turn: Turn) -> Step<State> {
        self.heed_cancel()?;
        let (commit, branch) = (landing.commit.clone(), &self.runner.branch);
        landing.checked = commit == self.work.base;
        landing.only_ticks = !self.work.is_substantial;
        if !landing.checked {
            let (diffstat, paths) = self.runner.repository.diffstat(&self.work.base, &commit)?;
            (landing.diffstat, landing.paths) = (Some(diffstat), paths.into_iter().take(MOST_PATHS).collect());
        }
        let shared = Landing { commit: commit.clone(), run_id: landing.run_id.clone(), ..Landing::default() };
        for task in &self.assignment.carried {
            self.record(Event::Landing { key: task.key.clone(), landing: shared.clone() })?;
        }
        let is_checked = landing.checked;
        self.record(Event::Landing { key: self.task.key.clone(), landing })?;
        if !is_checked {
            branch.land(&commit, &self.work.base, &turn)?;
        }
        self.hand_on_installs();
        self.tasks().try_for_each(|task| self.record(Event::Landed { key: task.key.clone() }))?;
        drop(turn);

        let own = self.work.kept.take().map(|kept| kept.commit);
        let _ =
            branch.tidy(&self.tasks().map(Label::from).collect::<Vec<_>>(), |work| Some(&work.commit) == own.as_ref());
        self.put_away_withheld();
        let has_only_checked = !self.work.is_substantial;
        let state = if has_only_checked { State::Checked } else { State::Landed };
        for task in &self.assignment.carried {
            self.runner.observer.tell(task, News::Ended(State::Landed, &format!("as {commit:.10}")));
        }
        self.tell(News::Ended(state, &format!("{} {commit:.10}", if has_only_checked { "at" } else { "as" })));
        Ok(state)
    }
}
