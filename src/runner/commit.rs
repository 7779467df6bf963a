//! Makes the commit that is to land: the work, the plan's ticks, the user's hooks, the user's signature.

use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::{TaskKind, tick};

use super::git::{Branch, Fate};
use super::task::{Setback, Step, TaskRun};

/// How often a commit is tried again because a hook has changed the work, as formatters do.
const HOOK_ROUNDS: u32 = 3;
/// A signer that takes longer is waiting for somebody.
const SIGNING_MS: u64 = 60_000;

impl TaskRun<'_, '_> {
    /// Fails unless the work is something that could land.
    pub fn check_work(&self) -> Step {
        let conflicts: Vec<_> = self.worktree.unresolved().iter().map(|path| path.display().to_string()).collect();
        if !conflicts.is_empty() {
            let output = format!("Resolve these files, keeping what both sides meant:\n{}", conflicts.join("\n"));
            return Err(Setback::Failed(Failure::new(Cause::Code, "it has conflicts that are not resolved", &output)));
        }
        if self.work.is_substantial || self.task.kind == TaskKind::Verify {
            return Ok(());
        }
        let summary = match self.work.withheld.is_empty() {
            true => "the task changed nothing, or nothing but the plan or its boxes",
            false => "the task changed nothing but secrets, ignored files or the like, which are never committed",
        };
        Err(Setback::Failed(Failure::new(Cause::NoChange, summary, &self.work.last_words)))
    }

    /// The commit of the work as it now stands. It is the base itself where there is nothing to commit.
    pub fn commit(&mut self) -> Step<String> {
        if let Some(commit) = &self.work.commit {
            return Ok(commit.clone());
        }
        self.worktree.uncommit(&self.work.base)?;
        let mut has_ticks = false;
        if let Some(plan) = self.runner.plan_path().filter(|plan| self.worktree.tracks(plan)) {
            for task in self.tasks() {
                has_ticks |= self.worktree.edit(plan, |text| tick(text, &task.key))?;
            }
        }
        if !has_ticks && !self.work.is_substantial && self.work.staged.changed.is_empty() {
            return Ok(self.work.commit.insert(self.work.base.clone()).clone());
        }
        let must_amend = self.pass_hooks()?;
        if must_amend || self.runner.repository.signs_commits() {
            let limit = self.runner.orders.settings.gate_timeout_ms.min(SIGNING_MS);
            let amend = self.worktree.amend_command();
            self.check_within(limit, "signer", "git commit --amend", amend, "").map_err(|setback| match setback {
                Setback::Failed(Failure { summary, output, .. }) => {
                    let summary =
                        format!("{summary}: the commit cannot be signed; unlock the key, or unset commit.gpgSign");
                    Setback::Failed(Failure::new(Cause::Environment, summary, &output))
                }
                other => other,
            })?;
        }
        let commit = self.worktree.head()?;
        if self.worktree.has_hooks() {
            self.worktree.sweep(&commit)?;
        }
        Ok(self.work.commit.insert(commit).clone())
    }

    /// Commits the index. What a hook changes in it is part of the work. Returns whether the commit has more than it may.
    fn pass_hooks(&mut self) -> Step<bool> {
        let template = &self.runner.orders.settings.commit_message;
        let own = || template.replace("{id}", &self.task.id).replace("{title}", &self.task.title);
        let mut message = self.work.message.clone().unwrap_or_else(own);
        message.extend(self.assignment.carried.iter().map(|task| format!("\n\nWith task {}: {}", task.id, task.title)));
        let message = Branch::sign(&self.runner.scrub(&message), self.tasks().map(|task| &task.key));
        if !self.worktree.has_hooks() {
            return Ok(self.worktree.commit_plainly(&self.work.base, &message).map(|()| false)?);
        }
        let mut tree = self.worktree.write_tree()?;
        for round in 1.. {
            let committed = self.check("commit", "git commit", self.worktree.commit_command(), &message);
            self.worktree.mend()?;
            if committed.is_ok() {
                let (commit, committed) = (self.worktree.head()?, self.worktree.write_tree()?);
                self.work.has_passed_hooks = true;
                self.worktree.sweep(&commit)?;
                self.worktree.uncommit(&self.work.base)?;
                let allowed = self.worktree.stage_after_hook()?;
                self.worktree.uncommit(&commit)?;
                return Ok(allowed != committed);
            }
            self.worktree.uncommit(&self.work.base)?;
            let before = std::mem::replace(&mut tree, self.worktree.stage_after_hook()?);
            self.worktree.remove_untracked()?;
            if tree == before || round == HOOK_ROUNDS || matches!(committed, Err(Setback::Halted(_))) {
                return committed.map(|()| false);
            }
            self.remark("a git hook has changed the work; committing again");
        }
        unreachable!("the last round returns")
    }

    /// Moves the work to `tip`. Its branch has it meanwhile.
    pub fn rebase(&mut self, tip: String) -> Step {
        self.tell(super::News::Step("rebasing on what has landed since"));
        self.worktree.move_to(&tip)?;
        if let Some(kept) = &self.work.kept {
            self.worktree.apply(&kept.commit)?;
        }
        let tree = self.worktree.write_tree()?;
        self.work.staged.changed = self.runner.repository.changed(&tip, &tree)?;
        (self.work.base, self.work.staged.tree, self.work.commit, self.work.carried) = (tip, tree, None, None);
        // What has landed may need another setup, and no fixer should be sent after that.
        self.work.needs_preparing = true;
        if self.worktree.unresolved().is_empty() { self.keep(Fate::Interrupted, "", false) } else { Ok(()) }
    }
}
