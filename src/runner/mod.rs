//! Carries a plan out: hands its tasks to workers, each with a worktree, until none is left.
//!
//! The rules are `plan`'s. The runner does the work, tells the server for the journal, and prints nothing.

mod agent;
mod budget;
mod commands;
mod commit;
mod delivery;
mod git;
mod inheritance;
mod keeping;
mod lifecycle;
mod link;
mod logs;
mod plan_file;
mod preparation;
mod readiness;
mod review;
mod scrutiny;
mod supplies;
mod task;
mod turn;
mod workers;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use donegate_rules::plan::journal::Start;
use donegate_rules::plan::report::State;
use donegate_rules::plan::{Plan, PlanSettings, Task};
use donegate_rules::secret::Scrubber;
use parking_lot::Mutex;

pub use self::agent::Agent;
pub use self::budget::Budget;
pub use self::git::Repository;
use self::git::{Branch, Extras, Worktree};
use self::link::Link;
pub use self::plan_file::{Gates, read_plan};
use self::supplies::Supplies;
use crate::system::job::Cancel;
use crate::system::plan_folder::Folder;

/// What is to be run, and with what.
pub struct Orders {
    pub file: PathBuf,
    pub topic: String,
    pub gates: Gates,
    pub settings: PlanSettings,
    pub agent: Agent,
    pub fixer: Agent,
    pub reviewer: Option<Agent>,
    pub setup: Option<String>,
    pub jobs: NonZeroUsize,
    /// The one that the user has named.
    pub branch: Option<String>,
    pub report: PathBuf,
    pub budget: Budget,
    /// The words of the command that gave these orders.
    pub command: Vec<String>,
}

/// Follows the tasks as they go. What the runner does for the whole plan comes as a task with no key.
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
    /// The end of something that is no task.
    Done,
}

/// What all workers share.
pub struct Runner<'a> {
    pub orders: Orders,
    /// As its file last read.
    plan: Mutex<Arc<Plan>>,
    /// What that file said when it was last read.
    plan_text: Mutex<String>,
    start: Start,
    folder: Folder,
    repository: &'a Repository,
    extras: Extras,
    branch: Branch<'a>,
    supplies: Supplies,
    scrubber: Mutex<Scrubber>,
    link: Link,
    cancel: Cancel,
    observer: &'a dyn Observer,
    /// A dead runner's worktrees, until the server has ended that runner's runs.
    left: Mutex<Vec<Worktree<'a>>>,
    notes: Vec<String>,
}

impl Runner<'_> {
    pub fn plan(&self) -> Arc<Plan> {
        self.plan.lock().clone()
    }

    pub fn scrub(&self, text: &str) -> String {
        self.scrubber.lock().scrub(text)
    }

    /// The plan's path in the repository, if it is in there.
    fn plan_path(&self) -> Option<&std::path::Path> {
        self.orders.file.strip_prefix(&self.repository.checkout).ok()
    }

    fn remark(&self, remark: &str) {
        self.observer.tell(&chore("plan"), News::Remark(&self.scrub(remark)));
    }
}

/// Something that the runner does for the whole plan, in a worktree as a task would.
fn chore(title: &str) -> Task {
    Task { title: title.to_owned(), ..Task::default() }
}
