//! After the last task, an agent with a fresh context reads the whole branch against the plan.

use donegate_rules::error::Result;
use donegate_rules::plan::Task;
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::report::State;
use donegate_rules::plan::review::{Finding, findings_in, prompt};
use donegate_rules::plan::schedule::Assignment;
use donegate_rules::verdict::wording::count;

use super::git::Worktree;
use super::task::{Setback, Step, TaskRun};
use super::{Agent, News, Runner, chore, plan_file};

impl<'a> Runner<'a> {
    /// Has the branch reviewed if that is due, and returns whether it was.
    pub(super) fn review(&self, worktree: &mut Worktree<'a>) -> Result<bool> {
        let (plan, progress, tip) = (self.plan(), self.link.progress().clone(), self.branch.tip()?);
        let rows = progress.report().tasks;
        let is_of_the_plan = |id: &str| plan.tasks.iter().any(|task| task.id == id);
        // A reviewer would only report the tasks that are known to be missing.
        let is_whole =
            rows.iter().all(|row| row.state.is_done() || row.state == State::Manual || !is_of_the_plan(&row.id));
        let Some(reviewer) = self.orders.reviewer.as_ref().filter(|_| is_whole && progress.is_review_due()) else {
            return Ok(false);
        };
        let Some(base) = self.repository.merge_base("HEAD", &tip).filter(|base| *base != tip) else { return Ok(false) };
        let manual: Vec<_> = rows.iter().filter(|row| row.state == State::Manual).map(|row| row.id.as_str()).collect();
        let tasks = || plan.tasks.iter().map(|task| task.text.as_str()).collect::<Vec<_>>().join("\n\n");
        let text = plan_file::read_text(&self.orders.file).unwrap_or_else(|_| tasks());
        let patch = self.scrub(&self.repository.patch(&base, &tip)?);
        let prompt = prompt(&text, &format!("{base:.12}..{tip:.12}"), &patch, &manual);

        let title = format!("review {}", progress.review_of(Ok(Vec::new()), 0).round);
        let assignment = Assignment::from(Task { id: "review".into(), ..chore(&title) });
        let mut reading = TaskRun::new(self, &assignment, worktree);
        reading.tell(News::Began);
        let found = reading.persist(|reading| reading.consult_reviewer(reviewer, &tip, &prompt));
        reading.tell(News::Done);
        let found = match found {
            Ok(findings) => Ok(findings),
            Err(setback) => Err(setback.into_failure()?.summary),
        };
        reading.remark(&found.as_ref().map_or_else(Clone::clone, |findings| count(findings.len(), "finding")));
        let review = progress.review_of(found, self.orders.settings.review_rounds);
        self.link.record(Event::Reviewed { review }).map(|()| true)
    }
}

impl TaskRun<'_, '_> {
    fn consult_reviewer(&mut self, reviewer: &Agent, tip: &str, prompt: &str) -> Step<Vec<Finding>> {
        self.runner.orders.budget.allows_a_call().map_err(Setback::Halted)?;
        self.prepare(tip)?;
        self.announce("reviewer")?;
        let reply = self.call("reviewer", reviewer, prompt)?;
        self.worktree.mend()?;
        self.worktree.uncommit(tip)?;
        self.runner.branch.take_back(tip, None)?;
        let findings = findings_in(&reply.answer.text);
        self.account_for("reviewer", &reply, findings.is_some(), None)?;
        let unread = "the reviewer's answer has no list of findings";
        findings.ok_or_else(|| Setback::GaveUp(Failure::new(Cause::Environment, unread, &reply.answer.text)))
    }
}
