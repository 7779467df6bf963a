//! The unbuilt artifacts that a task takes over from an earlier run.

use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_watchers::names;

use super::task::{Setback, Step, TaskRun};
use crate::system::files;

impl TaskRun<'_, '_> {
    /// The earlier run may have deleted an artifact, or never committed it.
    pub fn restore_inheritance(&mut self) -> Step {
        self.restored.clear();
        let Some(inheritance) = &self.task.inheritance else { return Ok(()) };
        for path in &inheritance.paths {
            let file = names::on_disk(&self.worktree.path, path);
            if file.symlink_metadata().is_err()
                && let Some(content) = self.runner.link.content(&inheritance.run_id, path)?
            {
                files::write_atomically(&file, &content, if content.starts_with(b"#!") { 0o755 } else { 0o644 })?;
                self.restored.push((file, content));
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
