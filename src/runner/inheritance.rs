//! The unbuilt artifacts that a task takes over from an earlier run.

use donegate_rules::error::Result;
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::report::State;
use donegate_rules::plan::schedule::Assignment;
use donegate_watchers::names;

use super::Runner;
use super::git::Worktree;
use super::task::{Setback, Step, TaskRun};
use crate::system::files;

impl<'a> Runner<'a> {
    /// A later task may have built what an earlier one left, and its follow-up did not. No agent is called for that.
    pub(super) fn clear_what_later_tasks_built(&self, worktree: &mut Worktree<'a>) -> Result<()> {
        let (progress, tip) = (self.link.progress().clone(), self.branch.tip()?);
        for task in &self.plan().tasks {
            let last = progress.landings_of(&task.key).last().filter(|(_, landing)| landing.commit != tip);
            let Some(follow_up) = last.and_then(|_| progress.owed_by(&task.key, &task.id)) else { continue };
            let assignment = Assignment::from(donegate_rules::plan::Task { gates: task.gates.clone(), ..follow_up });
            let mut check = TaskRun::new(self, &assignment, worktree);
            let checked = check.check_inheritance(&tip).err().map(Setback::into_failure).transpose();
            checked.and(check.end_run(&State::Checked.to_string()))?;
        }
        Ok(())
    }
}

impl TaskRun<'_, '_> {
    /// Checks them on the branch as it is, and journals a landing with no commit if that clears anything.
    fn check_inheritance(&mut self, tip: &str) -> Step {
        let inherited = self.task.inheritance.as_ref().map(|it| it.paths.clone()).unwrap_or_default();
        tip.clone_into(&mut self.work.base);
        self.prepare(tip)?;
        if inherited.iter().any(|path| !names::on_disk(&self.worktree.path, path).exists()) {
            return Ok(());
        }
        self.register(&[])?;
        self.confirm_inheritance()?;
        let landing = self.scrutinise(tip)?;
        if landing.unbuilt.len() < inherited.len() {
            self.land(landing, self.runner.branch.take_turn(&self.runner.cancel)?)?;
        }
        Ok(())
    }

    /// The earlier run may have deleted an artifact, or never committed it.
    pub fn restore_inheritance(&mut self) -> Step {
        let Some(inheritance) = &self.task.inheritance else { return Ok(()) };
        for path in &inheritance.paths {
            let file = names::on_disk(&self.worktree.path, path);
            if file.symlink_metadata().is_err()
                && let Some(content) = self.runner.link.content(&inheritance.run_id, path)?
            {
                files::write_atomically(&file, &content, if content.starts_with(b"#!") { 0o755 } else { 0o644 })?;
                self.worktree.swept_at = None;
                self.work.restored.push((file, content));
            }
        }
        Ok(())
    }

    /// An artifact that the task's run does not hold would pass for built when the task lands.
    pub fn confirm_inheritance(&self) -> Step {
        let Some(inheritance) = &self.task.inheritance else { return Ok(()) };
        let run = self.runner.link.run(self.run_id())?;
        match inheritance.paths.iter().find(|path| run.artifacts.iter().all(|artifact| artifact.path != **path)) {
            Some(path) => {
                let summary = format!("{path} cannot be built here: git ignores it, or it is in no deliverable class");
                Err(Setback::GaveUp(Failure::new(Cause::Environment, summary, "")))
            }
            None => Ok(()),
        }
    }
}
