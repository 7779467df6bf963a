//! Gets a worktree ready: its commit, its dependencies, the setup, its run, and the work that a task goes on from.

use std::collections::BTreeSet;

use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::report::State;
use donegate_rules::plan::{Task, TaskKind};
use donegate_rules::secret::Scrubber;
use donegate_watchers::Id;

use super::commands::shell;
use super::git::{KeptWork, Label};
use super::keeping::MOST_LISTED;
use super::task::{Setback, Step, TaskRun, Work};
use crate::api::{PriorWork, Registration, TaskBrief};
use crate::system::environment;
use crate::system::git::LOCATING_VARIABLES;

/// Keeps a registration within the size of a request.
const MOST_LATER: usize = 3000;

impl TaskRun<'_, '_> {
    /// All that comes before the agent's first turn.
    pub fn begin(&mut self) -> Step {
        self.end_run("retried").map_err(Setback::Halted)?;
        self.work = Work { base: self.runner.branch.tip()?, ..Work::default() };
        self.prepare(&self.work.base.clone())?;
        self.restore_inheritance()?;
        let kept = self.runner.branch.kept_work()?;
        self.register(&kept)?;
        self.confirm_inheritance()?;
        self.take_up(kept)
    }

    /// Makes the worktree as good as new at `commit`. It keeps only what the task itself has installed.
    pub fn prepare(&mut self, commit: &str) -> Step {
        let (supplies, setup) = (&self.runner.supplies, &self.runner.orders.setup);
        if !self.work.has_installed {
            self.worktree.discard_copies(!supplies.is_current_in(self.worktree));
        }
        self.worktree.reset(commit)?;
        self.runner.branch.follow_agent_at(self.worktree.head_name());
        let mut outcome = Ok(());
        if let Some(setup) = setup {
            // It may well make the other folders itself, but must not install into the user's environment.
            supplies.provide(self.worktree, true)?;
            self.announce("setup")?;
            outcome = self.check("setup", setup, shell(setup), "");
            self.worktree.uncommit(commit)?;
        }
        self.worktree.fill_submodules()?;
        supplies.provide(self.worktree, false)?;
        if supplies.provide_extras(self.worktree)? || setup.is_some() {
            self.note_brought(true)?;
        }
        self.work.needs_preparing = false;
        outcome.map_err(|setback| match setback {
            Setback::Failed(failure) => Setback::Failed(Failure { cause: Cause::Environment, ..failure }),
            other => other,
        })
    }

    fn note_brought(&mut self, with_edits: bool) -> Step {
        self.worktree.note_brought(with_edits)?;
        let mut scrubber = self.runner.scrubber.lock();
        for secret in &self.worktree.brought.secrets {
            *scrubber = std::mem::take(&mut *scrubber).with_text(&String::from_utf8_lossy(secret));
        }
        Ok(())
    }

    /// Whether it helped is for the retry to show. The untracked files that it makes stay, as the setup's do.
    pub fn repair(&mut self) -> Step {
        let repair = self.runner.orders.settings.repair.as_ref();
        let Some(repair) = repair.filter(|_| !self.worktree.has_unsaved_work()) else { return Ok(()) };
        if let Err(Setback::Failed(failure)) = self.check("repair", repair, shell(repair), "") {
            self.remark(&failure.summary);
        }
        let _ = self.worktree.restore_tracked();
        let _ = self.note_brought(false);
        Ok(())
    }

    pub fn register(&mut self, kept: &[KeptWork]) -> Step {
        let mut environment = environment::current();
        environment.retain(|name, _| !LOCATING_VARIABLES.contains(&name.as_str()));
        environment.extend(self.variables());
        // The server stores a run's checks, but never its environment.
        let hide = |(number, gate): (usize, String)| {
            if Scrubber::command(&gate) == gate && self.runner.scrub(&gate) == gate {
                return gate;
            }
            environment.insert(format!("DONEGATE_GATE_{number}"), gate);
            format!("eval \"${{DONEGATE_GATE_{number}:?}}\"")
        };
        let ceremony_checks = (1..).zip(self.gates()).map(hide).collect();
        let kept = kept.iter().map(|work| work.commit.clone()).chain(self.runner.branch.archived()?);
        let kept = kept.filter_map(|commit| Id::parse(commit.as_bytes())).collect();
        let text = self.tasks().map(|task| self.text_to_store(task)).collect::<Vec<_>>().join("\n\n");
        let later = self.later_work();
        let may_be_an_artifact = |path: &&String| path.to_lowercase().ends_with(".md") || path.contains("scripts/");
        let inherited = self.tasks().filter_map(|task| task.inheritance.as_ref());
        let registration = Registration {
            task: Some(self.brief_of(&later)),
            declared_deliverables: later.iter().filter(may_be_an_artifact).take(MOST_LISTED).cloned().collect(),
            condition: text,
            work_dir: self.worktree.work_dir(),
            environment: Some(environment.clone()),
            ceremony_checks,
            handed_on: inherited.flat_map(|inheritance| inheritance.paths.clone()).collect(),
            prior_work: Some(PriorWork { follows: self.task.follows.clone(), kept }),
            ..Registration::default()
        };
        self.run = Some(self.runner.link.begin_run(&self.task.id, registration)?);
        self.environment = environment;
        Ok(())
    }

    /// A task's text less its secrets. Its files keep their names, since it is held to them.
    fn text_to_store(&self, task: &Task) -> String {
        let promises = donegate_rules::plan::parse::Outline::read(&task.text).promises;
        let paths: Vec<_> = promises.iter().map(|promise| promise.path.as_str()).collect();
        self.runner.scrubber.lock().scrub_around(&task.text, &paths)
    }

    /// The files that the open tasks after this one name as their work.
    fn later_work(&self) -> BTreeSet<String> {
        let order = self.plan.order.iter().map(|&at| &self.plan.tasks[at]);
        let later = order.skip_while(|task| task.key != self.task.key).skip(1);
        let progress = self.runner.link.progress();
        let open = later
            .filter(|task| !task.ticked && task.inheritance.is_none() && progress.state(&task.key) == State::Pending);
        let own: BTreeSet<_> = self.tasks().flat_map(|task| &task.files).map(|(path, _)| path).collect();
        open.flat_map(|task| &task.files)
            .map(|(path, _)| path)
            .filter(|path| !own.contains(path))
            .take(MOST_LATER)
            .cloned()
            .collect()
    }

    /// What a check, a follow-up or a finding names is not thereby something to be made.
    fn brief_of(&self, later: &BTreeSet<String>) -> TaskBrief {
        let is_work = |task: &Task| task.kind != TaskKind::Verify && task.inheritance.is_none() && task.line > 0;
        let path = self.runner.plan_path().unwrap_or(&self.runner.orders.file).display().to_string();
        let later = later.iter().map(|path| format!("- [ ] Create `{path}`\n")).collect();
        let mut text = String::new();
        for task in self.tasks().filter(|_| self.tasks().any(is_work)) {
            // Each stands at its line in the plan, which is the line that its items give.
            text += &"\n".repeat(task.line.saturating_sub(text.matches('\n').count() + 1));
            text += &(self.text_to_store(task) + "\n");
        }
        TaskBrief { path, text, later: vec![later] }
    }

    /// Stages the work of the waiting tasks, or that of the task's own last try, which has theirs in it.
    fn take_up(&mut self, kept: Vec<KeptWork>) -> Step {
        let own: Vec<_> = kept.into_iter().filter(|work| work.is_of(&Label::from(self.task))).collect();
        // With other work to carry than it had, the last try is of no use.
        let carries = |work: &&KeptWork| work.carries(self.assignment.carried_work.as_deref());
        let (last, going_on) = (own.last(), own.iter().filter(carries).rfind(|work| work.may_go_on()));
        if let Some(work) = going_on.map(|work| &work.commit).or(self.assignment.carried_work.as_ref()) {
            self.work.restored.iter().for_each(|(file, _)| drop(std::fs::remove_file(file)));
            self.worktree.apply(work)?;
            self.restore_inheritance()?;
            self.work.needs_preparing = self.runner.orders.setup.is_some();
            self.work.carried = going_on.is_none().then(|| self.worktree.write_tree()).transpose()?;
        }
        match (going_on, last) {
            (Some(work), _) => {
                self.remark(&format!("going on from the work on {}", work.branch));
                self.work.kept = Some(work.clone());
                self.work.history = Some(super::turn::GOING_ON.into());
            }
            (None, Some(work)) => {
                let branch = &work.branch;
                self.work.history =
                    Some(format!("An earlier try did not pass. You start afresh; its work is on the branch {branch}."));
            }
            (None, None) => {}
        }
        Ok(())
    }
}
