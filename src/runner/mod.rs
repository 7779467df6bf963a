//! Carries a plan out: hands its tasks to workers, each with a worktree, until none is left.
//!
//! The rules are `plan`'s. The runner does the work, tells the server for the journal, and prints nothing.

mod commands;
mod delivery;
mod git;
mod inheritance;
mod lifecycle;
mod link;
mod logs;
mod plan_file;
mod task;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::journal::{Event, Start};
use donegate_rules::plan::report::State;
use donegate_rules::plan::schedule::{self, Next};
use donegate_rules::plan::{Plan, PlanSettings, Task};

pub use self::git::Repository;
use self::git::{Branch, Worktree};
use self::link::Link;
pub use self::plan_file::read_plan;
use self::task::TaskRun;
use crate::system::job::Cancel;
use crate::system::plan_folder::Folder;

/// What is to be run, and with what.
pub struct Orders {
    pub file: PathBuf,
    pub topic: String,
    pub plan: Plan,
    pub settings: PlanSettings,
    pub agent: String,
    pub fixer: String,
    pub setup: Option<String>,
    pub jobs: NonZeroUsize,
    pub branch: String,
    pub report: PathBuf,
}

/// Follows the tasks as they go.
pub trait Observer: Sync {
    fn tell(&self, task: &Task, news: News<'_>);
}

pub enum News<'a> {
    Began,
    /// What is going on now, until the next step.
    Step(&'a str),
    Remark(&'a str),
    /// With the words that follow the state.
    Ended(State, &'a str),
}

/// What all workers share.
pub struct Runner<'a> {
    pub orders: Orders,
    start: Start,
    folder: Folder,
    repository: &'a Repository,
    branch: Branch<'a>,
    link: Link,
    cancel: Cancel,
    observer: &'a dyn Observer,
}

impl<'a> Runner<'a> {
    /// Returns once every worker has ended. An error is why the plan was cut short.
    pub fn work(&'a self) -> Result<()> {
        let (done, finished) = mpsc::channel();
        let (mut idle, mut made, mut handed_out) = (Vec::new(), 0, BTreeSet::new());
        let mut outcome = Ok(());
        std::thread::scope(|scope| {
            loop {
                let busy = made - idle.len();
                let has_room = busy < self.orders.jobs.get() && !self.cancel.is_cancelled();
                let next =
                    has_room.then(|| schedule::next(&self.orders.plan, &self.link.progress(), &handed_out)).flatten();
                let step = match next {
                    Some(Next::Skip { task, because }) => self.skip(&task, because),
                    Some(Next::Run(task)) => {
                        let mut worktree = idle.pop().unwrap_or_else(|| {
                            made += 1;
                            Worktree::new(self.repository, self.folder.worktrees().join(format!("donegate-{made}")))
                        });
                        let done = done.clone();
                        handed_out.insert(task.key.clone());
                        scope.spawn(move || {
                            let ended = self.carry_out(&task, &mut worktree);
                            let _ = done.send((worktree, ended));
                        });
                        Ok(())
                    }
                    None if busy == 0 => break,
                    None => {
                        let (worktree, ended) = finished.recv().expect("this thread holds a sender");
                        idle.push(worktree);
                        ended
                    }
                };
                if step.is_err() && !self.cancel.is_cancelled() {
                    self.cancel.cancel();
                    outcome = step;
                }
            }
        });
        if self.cancel.is_cancelled() { outcome.and(Err(Error::failed("it was stopped"))) } else { outcome }
    }

    fn carry_out(&'a self, task: &Task, worktree: &mut Worktree<'a>) -> Result<()> {
        // A worker that never reported back would leave the plan running for ever.
        catch_unwind(AssertUnwindSafe(|| TaskRun::new(self, task, worktree).carry_out()))
            .unwrap_or_else(|_| Err(Error::failed(format!("the runner crashed on task {}", task.id))))
    }

    fn skip(&self, task: &Task, because: String) -> Result<()> {
        self.observer.tell(task, News::Ended(State::Skipped, &format!("since {because}")));
        self.link.record(Event::Skipped { key: task.key.clone(), because })
    }
}
