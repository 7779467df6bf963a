//! How commands run in a task's worktree, and how the failure of one that is no agent is judged.

use std::process::Command;
use std::time::Duration;

use donegate_rules::failure::{Classifier, Ending};
use donegate_rules::plan::ladder::{Cause, Failure};

use super::task::{Setback, Step, TaskRun};
use crate::system::environment::{Environment, RUN_VARIABLE};
use crate::system::git::LOCATING_VARIABLES;
use crate::system::home::HOME_VARIABLE;
use crate::system::job::Job;

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

impl TaskRun<'_, '_> {
    /// Runs a command whose failure the classifier judges.
    pub fn check(&mut self, step: &str, label: &str, command: Command, input: &str) -> Step {
        self.check_within(self.runner.orders.settings.gate_timeout_ms, step, label, command, input)
    }

    pub fn check_within(&mut self, timeout_ms: u64, step: &str, label: &str, command: Command, input: &str) -> Step {
        self.worktree.swept_at = None;
        let classifier = Classifier::new(&self.runner.orders.settings.infra_signatures);
        let mut log = self.logs.open(step, label, self.runner.scrubber.lock().clone(), classifier)?;
        let outcome = log.record(|log| self.job(command, timeout_ms).input(input).copy_to(log).run());
        self.heed_cancel()?;
        let Some(class) = log.reader.finish(&outcome.ending) else { return Ok(()) };
        let summary = format!("the {step} `{}` {}", self.runner.scrub(label).replace('\n', "; "), outcome.ending);
        Err(Setback::Failed(match self.stale_lock(&outcome.output) {
            Some(lock) => {
                let summary = format!("{summary}: {lock} is in the way; remove it if no git command is running");
                Failure::new(Cause::Environment, summary, &outcome.output)
            }
            // A hook's refusal makes git exit 1. With 128 git itself failed.
            None if step == "commit" && outcome.ending == Ending::Exited(128) => {
                Failure::new(Cause::Environment, summary, &outcome.output)
            }
            None => Failure::new(class.into(), summary, &outcome.output),
        }))
    }

    /// A lock of this repository that git complains of, and that is still there.
    fn stale_lock<'o>(&self, output: &'o str) -> Option<&'o str> {
        let mut locks = output.lines().filter_map(|line| line.split('\'').find(|it| it.ends_with(".lock")));
        let is_ours = |lock: std::path::PathBuf| lock.starts_with(&self.runner.repository.common_dir);
        let lock = locks.find(|lock| std::fs::canonicalize(lock).is_ok_and(is_ours))?;
        let is_the_cause = |line: &str| !donegate_rules::failure::shows_broken_code(line) || line.contains(lock);
        output.lines().all(is_the_cause).then_some(lock)
    }

    /// What every command of a task is told, beside the runner's own environment.
    pub fn variables(&self) -> Environment {
        let mut variables = self.runner.supplies.variables(self.worktree);
        variables.insert("DONEGATE_TASK".into(), self.task.id.clone());
        variables.insert("DONEGATE_CHECKOUT".into(), self.runner.repository.checkout.display().to_string());
        variables.insert("DONEGATE_WORKTREE".into(), self.worktree.path.display().to_string());
        variables.insert("PWD".into(), self.worktree.work_dir().display().to_string());
        variables
    }

    pub fn job<'j>(&self, mut command: Command, timeout_ms: u64) -> Job<'j> {
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.variables()).envs(self.run.iter().map(|id| (RUN_VARIABLE, id)));
        command.envs(self.runner.link.home().variable().map(|folder| (HOME_VARIABLE, folder)));
        Job::new(command, Duration::from_millis(timeout_ms)).dir(self.worktree.work_dir()).cancel(&self.runner.cancel)
    }
}
