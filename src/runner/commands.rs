//! The commands that run in a task's worktree: the agent, the fixer, and everything that is judged like a gate.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use donegate_rules::failure::{Classifier, Ending, Outage, outage};
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::prompt::Briefing;
use donegate_rules::plan::substance;

use super::task::{Setback, Step, TaskRun};
use crate::agents::Launch;
use crate::system::environment::RUN_VARIABLE;
use crate::system::git::LOCATING_VARIABLES;
use crate::system::home::HOME_VARIABLE;
use crate::system::job::Job;

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// A known agent's CLI, unless the command line needs a shell to mean what it says.
fn launch(command: &str) -> Option<Launch> {
    let is_plain = !command.contains(['$', '`', '|', '&', ';', '<', '>', '~', '\n']);
    let words = shlex::split(command).filter(|_| is_plain)?;
    Launch::headless(command).or_else(|| Launch::recognise(&words))
}

fn unticked(text: &str) -> String {
    text.replace("[x]", "[ ]").replace("[X]", "[ ]")
}

impl TaskRun<'_, '_> {
    /// The agent's turn.
    pub fn work(&mut self) -> Step {
        let inherited = self.task.inheritance.iter().flat_map(|inheritance| &inheritance.paths);
        let clearing = self.runner.link.ways_to_clear(self.run_id(), inherited)?;
        let prompt = self.brief(|briefing| briefing.for_agent(&clearing));
        self.consult("agent", &self.runner.orders.agent, &prompt)
    }

    /// The fixer's turn. If it fails, the work is again as it was before.
    pub fn fix(&mut self, failure: &Failure) -> Step {
        let before = self.worktree.snapshot("Before the fixer")?;
        let prompt = self.brief(|briefing| briefing.for_fixer(failure));
        let consulted = self.consult("fixer", &self.runner.orders.fixer, &prompt);
        if let Err(Setback::Failed(_)) = consulted {
            self.worktree.restore(&before)?;
        }
        consulted
    }

    fn brief(&self, write: impl FnOnce(&Briefing<'_>) -> String) -> String {
        let (orders, checkout) = (&self.runner.orders, &self.runner.repository.checkout);
        let plan_name = &orders.file.strip_prefix(checkout).unwrap_or(&orders.file).to_string_lossy();
        write(&Briefing { plan_name, background: &orders.plan.background, task: self.task, gates: &self.gates() })
    }

    /// Runs an agent and stages what it did.
    fn consult(&mut self, role: &str, command: &str, prompt: &str) -> Step {
        self.announce(role)?;
        self.logs.keep_prompt(prompt)?;
        let attachment = launch(command).map(|launch| launch.attach(self.run_id(), &self.worktree.path)).transpose()?;
        attachment.iter().flat_map(|attachment| &attachment.warnings).for_each(|warning| self.remark(warning));
        let program = attachment.as_ref().map_or_else(|| shell(command), |attachment| attachment.command());
        let mut log = self.logs.open(role, command, io::sink())?;
        let outcome = log.record(|log| {
            self.job(program, self.runner.orders.settings.agent_timeout_ms).input(prompt).copy_to(log).run()
        });
        self.take_stock()?;
        self.heed_cancel()?;
        if attachment.is_some() && outcome.succeeded() && self.runner.link.run(self.run_id())?.summary.stops == 0 {
            self.remark(&format!("the {role}'s stop hook never fired, so it was not held; see that its hooks are on"));
        }

        let stopped = outage(&outcome.output, outcome.succeeded() && !self.changed_nothing());
        let (cause, how) = match (stopped, &outcome.ending) {
            (Some(Outage::UsageLimit), Ending::Exited(_)) => (Cause::UsageLimit, "hit a usage limit".into()),
            (Some(Outage::ApiError), Ending::Exited(_)) => (Cause::Environment, "ended in an API error".into()),
            (_, Ending::Exited(0)) => {
                self.last_words = outcome.output;
                return Ok(());
            }
            (_, ending) => (Cause::Environment, ending.to_string()),
        };
        Err(Setback::Failed(Failure::new(cause, format!("the {role} {how}"), &outcome.output)))
    }

    /// However an agent left the worktree, stages its work as one change on top of the base.
    fn take_stock(&mut self) -> Step {
        let (head, base) = (self.worktree.head().ok().filter(|head| *head != self.base), self.base.clone());
        // An agent that went back in history worked on top of that. Its change is rebased, and undoes no task.
        if let Some(fork) = head.as_ref().and_then(|head| self.runner.repository.merge_base(head, &base)) {
            self.base = fork;
        }
        let messages = self.worktree.uncommit(&self.base)?;
        self.runner.branch.take_back(head.as_ref().unwrap_or(&base), &base)?;
        // Once a message has passed the user's hooks, a fixer's does not replace it.
        if self.commit.is_none() && !messages.is_empty() {
            self.message = Some(messages);
        }
        self.staged = self.worktree.stage()?;
        self.has_new_work = true;
        Ok(())
    }

    /// To tick boxes, or to edit or file away the plan, is not to do a task.
    pub fn changed_nothing(&self) -> bool {
        let is_bookkeeping = |path: &PathBuf| {
            let only_ticked = || match self.worktree.versions(path) {
                (Some(before), Some(after)) => before != after && unticked(&before) == unticked(&after),
                (None, Some(new)) => substance(&new) == self.runner.orders.plan.substance,
                (_, None) => false,
            };
            let is_as_restored = |(file, content): &(PathBuf, Vec<u8>)| {
                *file == self.worktree.path.join(path) && std::fs::read(file).is_ok_and(|now| now == *content)
            };
            self.runner.repository.checkout.join(path) == self.runner.orders.file
                || self.restored.iter().any(is_as_restored)
                || (path.extension().is_some_and(|extension| extension == "md") && only_ticked())
        };
        self.staged.changed.iter().all(is_bookkeeping)
    }

    /// Runs a command whose failure the classifier judges.
    pub fn check(&mut self, step: &str, label: &str, command: Command, input: &str) -> Step {
        let settings = &self.runner.orders.settings;
        let mut log = self.logs.open(step, label, Classifier::new(&settings.infra_signatures))?;
        let outcome = log.record(|log| self.job(command, settings.gate_timeout_ms).input(input).copy_to(log).run());
        self.heed_cancel()?;
        let Some(class) = log.reader.finish(&outcome.ending) else { return Ok(()) };
        // A hook's refusal makes git exit 1. With 128 git itself failed: it could not sign, say.
        let cause =
            if step == "commit" && outcome.ending == Ending::Exited(128) { Cause::Environment } else { class.into() };
        let summary = format!("the {step} `{}` {}", label.replace('\n', "; "), outcome.ending);
        Err(Setback::Failed(Failure::new(cause, summary, &outcome.output)))
    }

    fn job<'j>(&self, mut command: Command, timeout_ms: u64) -> Job<'j> {
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.runner.link.variables(self.task));
        command.envs(self.run.iter().map(|id| (RUN_VARIABLE, id)));
        command.envs(self.runner.link.home().variable().map(|folder| (HOME_VARIABLE, folder)));
        Job::new(command, Duration::from_millis(timeout_ms))
            .dir(&self.worktree.path)
            .var("PWD", &self.worktree.path)
            .cancel(&self.runner.cancel)
    }
}
