//! The turn of an agent, a fixer or a reviewer: what it is told, how it ended, and what it cost.

use std::io;
use std::path::PathBuf;

use donegate_rules::failure::{Ending, Outage, outage, tail};
use donegate_rules::plan::journal::{Call, Event};
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::prompt::{Briefing, list};
use donegate_rules::plan::substance;
use donegate_rules::plan::usage::Answer;

use super::Agent;
use super::git::Label;
use super::task::{Setback, Step, TaskRun};
use crate::system::job::Outcome;

pub const GOING_ON: &str = "An earlier try at this task was cut short. Its work is in this folder, uncommitted: read it \
with `git diff HEAD`, and go on from there.";
const LAST_WORDS: usize = 1500;
const MOST_NAMED: usize = 20;

/// What came of one call.
pub struct Reply {
    outcome: Outcome,
    pub answer: Answer,
}

impl TaskRun<'_, '_> {
    pub fn consult_agent(&mut self) -> Step {
        let inherited = self.task.inheritance.iter().flat_map(|inheritance| &inheritance.paths);
        let clearing = self.runner.link.ways_to_clear(self.run_id(), inherited)?;
        let prompt = self.brief(clearing, |briefing| briefing.for_agent());
        self.consult("agent", &self.runner.orders.agent, &prompt, None)
    }

    pub fn consult_fixer(&mut self, failure: &Failure) -> Step {
        let withheld = names(self.work.staged.withheld.iter());
        let remark = match withheld.is_empty() {
            true => String::new(),
            false => format!(
                "These are not in the commit, so the gates ran without what was done to them. If git ignores a source \
                 file, change the rule. Secrets, and what the setup brought, are never committed. A new dependency must be \
                 named in the project's manifest.\n{}",
                list(&withheld).trim_end()
            ),
        };
        let prompt = self.brief(remark, |briefing| briefing.for_fixer(failure));
        self.consult("fixer", &self.runner.orders.fixer, &prompt, Some(failure))
    }

    fn brief(&self, remark: String, write: impl FnOnce(&Briefing<'_>) -> String) -> String {
        let plan_name = &self.runner.plan_path().unwrap_or(&self.runner.orders.file).to_string_lossy();
        let note = self.runner.link.progress().notes.get(&self.task.key).filter(|note| !note.is_empty()).cloned();
        let conflicts = names(self.worktree.unresolved().into_iter().map(PathBuf::from));
        let remarks = [
            Some(remark),
            self.work.history.clone(),
            (!conflicts.is_empty())
                .then(|| format!("These files have conflicts to resolve: {}.", conflicts.join(", "))),
            note.map(|note| format!("The operator has a note for this try:\n{note}")),
        ];
        let remarks = remarks.into_iter().flatten().filter(|remark| !remark.is_empty()).collect();
        let gates: Vec<_> = self.gates().iter().map(|gate| self.runner.scrub(gate)).collect();
        write(&Briefing {
            plan_name,
            background: &self.plan.background,
            assignment: self.assignment,
            gates: &gates,
            remarks,
        })
    }

    /// Runs an agent, and puts what it did on a branch however it ended. `fixing` is what it was called for.
    fn consult(&mut self, role: &str, agent: &Agent, prompt: &str, fixing: Option<&Failure>) -> Step {
        self.runner.orders.budget.allows_a_call().map_err(Setback::Halted)?;
        self.announce(role)?;
        if !self.worktree.has_unsaved_work() {
            self.note_artifacts(fixing.is_none())?;
            self.worktree.uncommit(&self.work.base)?;
            self.worktree.mark_unsaved(
                Label::from(self.task),
                self.assignment.carried_work.clone(),
                &self.work.base,
            )?;
            self.worktree.put_back(&self.runner.folder.withheld(&self.task.key))?;
        }
        let before = fixing.map(|_| self.worktree.write_tree()).transpose()?;
        self.work.before_fixer = self.work.before_fixer.take().or_else(|| before.clone());
        let reply = self.call(role, agent, prompt)?;
        let saved = self.save_turn(reply.outcome.succeeded());
        let fix = fixing.zip(before).map(|(failure, before)| {
            let mut changed = self.runner.repository.changed(&before, &self.work.staged.tree).unwrap_or_default();
            changed.retain(|path| self.runner.plan_path() != Some(path) || self.work.staged.changed.contains(path));
            let changed = names(changed.iter());
            let changed = if changed.is_empty() { "nothing".into() } else { changed.join(", ") };
            format!("changed {changed}, after {}", failure.summary)
        });
        let verdict = self.account_for(role, &reply, !self.changed_nothing(), fix);
        if verdict.is_err() {
            self.work.message = self.work.message.take().filter(|_| fixing.is_some());
            self.work.history = self.work.kept.as_ref().map(|_| GOING_ON.into()).or(self.work.history.take());
        } else {
            self.work.history = None;
        }
        saved.and(verdict)
    }

    pub fn call(&mut self, role: &str, agent: &Agent, prompt: &str) -> Step<Reply> {
        self.worktree.swept_at = None;
        self.logs.keep_prompt(&self.runner.scrub(prompt))?;
        let mut invocation =
            agent.invoke(self.run.as_deref(), &self.worktree.path, &self.worktree.work_dir(), &self.gates())?;
        invocation
            .attachment
            .iter()
            .flat_map(|attachment| &attachment.warnings)
            .for_each(|warning| self.remark(warning));
        if let Some(mut setting) = self.worktree.shield()? {
            const PARAMETERS: &str = "GIT_CONFIG_PARAMETERS";
            setting.extend(std::env::var_os(PARAMETERS).into_iter().flat_map(|others| [" ".into(), others]));
            invocation.command.env(PARAMETERS, setting);
        }
        let mut log = self.logs.open(role, &agent.line, self.runner.scrubber.lock().clone(), io::sink())?;
        let limit = self.runner.orders.settings.agent_timeout_ms;
        let outcome = log.record(|log| self.job(invocation.command, limit).input(prompt).copy_to(log).run());
        let is_unheld = || self.runner.link.run(self.run_id()).is_ok_and(|run| run.summary.stops == 0);
        if invocation.attachment.is_some() && outcome.succeeded() && is_unheld() {
            self.remark(&format!("the {role}'s stop hook never fired, so it was not held; see that its hooks are on"));
        }
        let answer = Answer::read(&console::strip_ansi_codes(&outcome.output), outcome.elapsed);
        // JSON may have spelt a secret with escapes.
        Ok(Reply { answer: Answer { text: self.runner.scrub(&answer.text), ..answer }, outcome })
    }

    /// Journals a call, and fails if it did. One that `seems_done` may speak of errors without having had one.
    pub fn account_for(&mut self, role: &str, reply: &Reply, seems_done: bool, fix: Option<String>) -> Step {
        let Reply { outcome, answer } = reply;
        let seems_done = seems_done && outcome.succeeded();
        let stopped = outage(&outcome.output, seems_done).max(outage(&answer.text, seems_done));
        let number = self.runner.orders.budget.spend(&answer.usage, outcome.succeeded() && stopped.is_none());
        self.work.last_words = tail(&answer.text, LAST_WORDS).trim().to_owned();
        let id = (self.runner.start.number, number);
        let call = Call { id, usage: answer.usage, last_words: self.work.last_words.clone(), fix };
        self.record(Event::Called { key: self.task.key.clone(), call })?;
        self.heed_cancel()?;
        let (cause, how) = match (stopped, &outcome.ending) {
            (Some(Outage::UsageLimit), Ending::Exited(_)) => (Cause::UsageLimit, "hit a usage limit".into()),
            (Some(Outage::ApiError), Ending::Exited(_)) => (Cause::Environment, "ended in an API error".into()),
            (_, Ending::Exited(0)) => return Ok(()),
            (_, ending) => (Cause::Environment, ending.to_string()),
        };
        Err(Setback::Failed(Failure::new(cause, format!("the {role} {how}"), &answer.text)))
    }

    /// To tick boxes, or to edit or file away the plan, is not to do a task.
    pub fn changed_nothing(&self) -> bool {
        let (work, tree) = (&self.work, &self.work.staged.tree);
        let since = work.carried.as_ref().unwrap_or(&work.base);
        let is_bookkeeping = |path: &PathBuf| {
            let only_ticked = || match (self.worktree.text_in(since, path), self.worktree.text_in(tree, path)) {
                (Some(before), Some(after)) => before != after && unticked(&before) == unticked(&after),
                (None, Some(new)) => substance(&new) == self.plan.substance,
                (_, None) => false,
            };
            let is_as_restored = |(file, content): &(PathBuf, Vec<u8>)| {
                *file == self.worktree.path.join(path) && std::fs::read(file).is_ok_and(|now| now == *content)
            };
            self.runner.plan_path() == Some(path)
                || work.restored.iter().any(is_as_restored)
                || (path.extension().is_some_and(|extension| extension == "md") && only_ticked())
        };
        match &work.carried {
            Some(carried) => {
                self.runner.repository.changed(carried, tree).is_ok_and(|it| it.iter().all(is_bookkeeping))
            }
            None => work.staged.changed.iter().all(is_bookkeeping),
        }
    }
}

pub fn unticked(text: &str) -> String {
    text.replace("[x]", "[ ]").replace("[X]", "[ ]")
}

/// The first of some paths, and a count of the rest.
pub fn names(paths: impl ExactSizeIterator<Item = impl AsRef<std::path::Path>>) -> Vec<String> {
    let more = (paths.len() > MOST_NAMED).then(|| format!("{} more", paths.len() - MOST_NAMED));
    paths.take(MOST_NAMED).map(|path| path.as_ref().display().to_string()).chain(more).collect()
}
