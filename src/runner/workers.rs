//! The runner's main loop: gates first, then the tasks side by side, then the review.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::report::State;
use donegate_rules::plan::schedule::{self, Assignment, Next};

use super::git::{Turn, Worktree};
use super::task::TaskRun;
use super::{News, Runner};

/// How soon a worker with nothing to do hears that the operator wants a task tried again.
const LISTENING: Duration = Duration::from_secs(1);

impl<'a> Runner<'a> {
    /// Returns once every worker has ended. An error is why the plan was cut short, or refused; a text is why it is not
    /// completed, whatever became of its tasks.
    pub fn work(&self) -> Result<Option<String>> {
        self.orders.budget.start_clock(&self.cancel);
        let mut idle = vec![self.new_worktree(&[])];
        let worked = self.work_in(&mut idle);
        match worked {
            Err(_) if let Some(reason) = self.orders.budget.out_of_time() => Err(reason),
            worked => worked,
        }
    }

    fn work_in(&self, idle: &mut Vec<Worktree<'a>>) -> Result<Option<String>> {
        if self.next(&BTreeMap::new()).is_some() {
            self.try_the_gates(&mut idle[0])?;
        }
        loop {
            let problem = self.run_tasks(idle)?;
            self.clear_what_later_tasks_built(&mut idle[0])?;
            if problem.is_some() {
                return Ok(problem);
            }
            if !self.review(&mut idle[0])? {
                return self.gate_others_commits(&mut idle[0]);
            }
        }
    }

    fn next(&self, running: &BTreeMap<String, bool>) -> Option<Next> {
        schedule::next(&self.plan(), &self.link.progress(), running)
    }

    /// Returns why the plan's file cannot be read now, if it cannot. At least one worktree is `idle` afterwards.
    fn run_tasks(&self, idle: &mut Vec<Worktree<'a>>) -> Result<Option<String>> {
        let (done, finished) = mpsc::channel();
        let mut made: Vec<_> = idle.iter().map(|worktree| worktree.path.clone()).collect();
        let (mut running, mut outcome) = (BTreeMap::new(), Ok(None));
        std::thread::scope(|scope| {
            loop {
                let has_room = running.len() < self.orders.jobs.get() && outcome.is_ok() && !self.cancel.is_cancelled();
                if has_room {
                    outcome = self.catch_up(outcome.as_ref().is_ok_and(Option::is_some));
                }
                let step = match (has_room && outcome.is_ok()).then(|| self.next(&running)).flatten() {
                    Some(Next::Skip { task, because }) => {
                        self.observer.tell(&task, News::Ended(State::Skipped, &format!("since {because}")));
                        self.link.record(Event::Skipped { key: task.key, because })
                    }
                    Some(Next::Run(assignment)) => self.orders.budget.allows_a_call().map(|()| {
                        let (mut worktree, done) =
                            (idle.pop().unwrap_or_else(|| self.new_worktree(&made)), done.clone());
                        made.push(worktree.path.clone());
                        running.insert(assignment.task.key.clone(), assignment.is_chained());
                        scope.spawn(move || {
                            let ended = self.carry_out(&assignment, &mut worktree);
                            let _ = done.send((assignment.task.key, worktree, ended));
                        });
                    }),
                    None if running.is_empty() => break,
                    None => finished.recv_timeout(LISTENING).map_or(Ok(()), |(key, worktree, ended)| {
                        running.remove(&key);
                        idle.extend((!worktree.has_unsaved_work()).then_some(worktree));
                        ended
                    }),
                };
                if let (Err(error), Ok(_)) = (step, &outcome) {
                    outcome = Err(error);
                }
                // Calls that are under way when the money runs out are paid for already.
                if outcome.is_err() && self.orders.budget.allows_a_call().is_ok() {
                    self.cancel.cancel();
                }
            }
        });
        idle.extend(idle.is_empty().then(|| self.new_worktree(&made)));
        outcome.and_then(|problem| self.cancel.heed().map(|()| problem))
    }

    /// Takes in what others have done meanwhile: to the plan's file, to its branch, and on the dashboard.
    fn catch_up(&self, was_unreadable: bool) -> Result<Option<String>> {
        self.link.catch_up()?;
        if self.branch.was_moved_by_others() {
            self.accept_move(&self.branch.take_turn(&self.cancel)?)?;
        }
        let problem = self.read_edits()?;
        problem.iter().filter(|_| !was_unreadable).for_each(|problem| self.remark(problem));
        Ok(problem)
    }

    /// Makes the journal true of the branch, after somebody else has moved that.
    pub(super) fn accept_move(&self, turn: &Turn) -> Result<()> {
        let (tip, landings) = (self.branch.accept_move(turn)?, self.link.progress().landings.clone());
        self.link.record(Event::OnBranch { keys: self.branch.confirm(&tip, &landings)? })
    }

    fn new_worktree(&self, made: &[std::path::PathBuf]) -> Worktree<'a> {
        let mut paths = (1..).map(|number| self.folder.worktrees().join(format!("donegate-{number}")));
        Worktree::new(self.repository, paths.find(|path| !made.contains(path) && !path.exists()).unwrap_or_default())
    }

    fn carry_out(&self, assignment: &Assignment, worktree: &mut Worktree<'a>) -> Result<()> {
        // A worker that never reported back would leave the plan running for ever.
        catch_unwind(AssertUnwindSafe(|| TaskRun::new(self, assignment, worktree).carry_out()))
            .unwrap_or_else(|_| Err(Error::failed(format!("the runner crashed on task {}", assignment.task.id))))
    }
}
