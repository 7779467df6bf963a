//! One task, from a clean worktree to the branch or to quarantine, by way of the repair ladder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::error::Error;
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::ladder::{Cause, Failure, Ladder, Rung};
use donegate_rules::plan::report::State;
use donegate_rules::plan::schedule::Assignment;
use donegate_rules::plan::{Plan, Task};
use jiff::SignedDuration;

use super::git::{KeptWork, Staged, Worktree};
use super::logs::Logs;
use super::{News, Runner};
use crate::system::environment::Environment;

/// Why a step did not get through.
pub enum Setback {
    /// For the ladder to deal with.
    Failed(Failure),
    /// The ladder's answer to broken code.
    NeedsFixer(Failure),
    /// The ladder's last answer.
    GaveUp(Failure),
    /// The whole plan stops: it was interrupted, or the server cannot be reached.
    Halted(Error),
}

pub type Step<T = ()> = Result<T, Setback>;

/// Trouble with git or the disk is the environment's.
impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        let (summary, rest) = text.split_once('\n').unwrap_or((&text, ""));
        Self::Failed(Failure::new(Cause::Environment, summary, rest))
    }
}

impl Setback {
    /// Only a halt is an error.
    pub fn into_failure(self) -> Result<Failure, Error> {
        match self {
            Self::Failed(failure) | Self::NeedsFixer(failure) | Self::GaveUp(failure) => Ok(failure),
            Self::Halted(error) => Err(error),
        }
    }
}

/// A task's work so far.
#[derive(Default)]
pub struct Work {
    /// The commit of the branch that it is on top of.
    pub base: String,
    pub staged: Staged,
    /// The branch that it is on.
    pub kept: Option<KeptWork>,
    /// The branches that have it as it was before a conflict, which markers do not preserve, or before it was undone.
    pub superseded: Vec<KeptWork>,
    /// Its tree when a fixer was first called.
    pub before_fixer: Option<String>,
    /// The tree that it began from, if that is not the base's.
    pub carried: Option<String>,
    /// The message of the agent's own commits.
    pub message: Option<String>,
    pub has_passed_hooks: bool,
    /// The commit that is to land, until the work changes.
    pub commit: Option<String>,
    /// All that its agents wrote and that may not be committed.
    pub withheld: BTreeSet<PathBuf>,
    /// It is more than the base, as a rebase may leave nothing of it.
    pub is_substantial: bool,
    pub has_installed: bool,
    /// The worktree must be prepared anew before gates run in it.
    pub needs_preparing: bool,
    /// For each artifact, whether it appeared in an agent's turn, and not in a gate's or a hook's.
    pub by_an_agent: BTreeMap<String, bool>,
    /// Inherited artifacts that the branch lacked, as they were put back.
    pub restored: Vec<(PathBuf, Vec<u8>)>,
    /// What the next agent is told of earlier tries.
    pub history: Option<String>,
    /// What the last agent said.
    pub last_words: String,
}

pub struct TaskRun<'a, 'r> {
    pub runner: &'a Runner<'r>,
    /// As it read when the task began.
    pub plan: Arc<Plan>,
    pub assignment: &'a Assignment,
    pub task: &'a Task,
    pub worktree: &'a mut Worktree<'r>,
    /// The id of its gated run.
    pub run: Option<String>,
    /// What that run was registered with.
    pub environment: Environment,
    pub work: Work,
    pub logs: Logs,
    ladder: Ladder<'a>,
}

impl<'a, 'r> TaskRun<'a, 'r> {
    pub fn new(runner: &'a Runner<'r>, assignment: &'a Assignment, worktree: &'a mut Worktree<'r>) -> Self {
        let task = &assignment.task;
        let name = if task.key.is_empty() { task.title.replace(' ', "-") } else { format!("task-{}", task.id) };
        Self {
            runner,
            plan: runner.plan(),
            assignment,
            task,
            worktree,
            run: None,
            environment: Environment::new(),
            work: Work::default(),
            logs: Logs::new(runner.logs().join(name)),
            ladder: Ladder::new(&runner.orders.settings),
        }
    }

    /// An error stops the plan. A task that merely fails is quarantined.
    pub fn carry_out(mut self) -> Result<(), Error> {
        self.tell(News::Began);
        let (state, ended) = match self.climb().map_err(Setback::into_failure) {
            Ok(state) => (state, Ok(())),
            Err(Ok(failure)) => (State::Quarantined, self.quarantine(&failure)),
            Err(Err(error)) => {
                let kept = self.keep_for_later(None).map(|branch| format!("with its work on {branch}"));
                self.tell(News::Ended(State::Interrupted, kept.as_deref().unwrap_or("before it changed anything")));
                (State::Interrupted, Err(error))
            }
        };
        // What it installed, and did not hand on, must not reach the worktree's next task.
        if self.work.has_installed && !self.worktree.has_unsaved_work() {
            self.worktree.discard_copies(true);
        }
        ended.and(self.end_run(&state.to_string()))
    }

    fn climb(&mut self) -> Step<State> {
        self.persist(Self::begin)?;
        self.persist(Self::consult_agent)?;
        loop {
            let failure = match self.persist(Self::deliver) {
                Err(Setback::NeedsFixer(failure)) => failure,
                delivered => return delivered,
            };
            self.persist(|this| this.consult_fixer(&failure)).map_err(|setback| match setback {
                // The code is still what is broken.
                Setback::GaveUp(fixers) => {
                    let output = format!("{}\n\nThen {}", failure.output, fixers.evidence());
                    Setback::GaveUp(Failure { output, ..failure })
                }
                other => other,
            })?;
        }
    }

    /// Repeats a step for as long as the ladder answers its failures with a retry.
    pub fn persist<T>(&mut self, mut step: impl FnMut(&mut Self) -> Step<T>) -> Step<T> {
        loop {
            let failure = match step(self) {
                Err(Setback::Failed(Failure { cause, summary, output })) => {
                    Failure { cause, summary: self.runner.scrub(&summary), output: self.runner.scrub(&output) }
                }
                other => return other,
            };
            self.heed_cancel()?;
            let rung = self.ladder.climb(failure.cause);
            if rung != Rung::Quarantine {
                self.remark(&format!("{}: {}", failure.class(), failure.summary));
            }
            match rung {
                Rung::Fix => return Err(Setback::NeedsFixer(failure)),
                Rung::Quarantine => return Err(Setback::GaveUp(failure)),
                Rung::WaitOutLimit(wait) => self.wait("usage limit", wait)?,
                Rung::Repair(wait) => {
                    self.wait("gate-red-env", wait)?;
                    self.repair()?;
                }
            }
        }
    }

    fn wait(&mut self, why: &str, wait: Duration) -> Step {
        self.announce(&format!("{why}: trying again in {:#}", SignedDuration::try_from(wait).unwrap_or_default()))?;
        let until = Instant::now() + wait;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.heed_cancel()?;
            std::thread::sleep(left.min(Duration::from_millis(25)));
        }
        Ok(())
    }

    fn quarantine(&mut self, failure: &Failure) -> Result<(), Error> {
        let (key, branch) = (self.task.key.clone(), self.keep_for_later(Some(failure.class())));
        self.tell(News::Ended(State::Quarantined, &format!("({}): {}", failure.class(), failure.summary)));
        let evidence = self.runner.scrub(&failure.evidence());
        self.runner.link.record(Event::Quarantined { key, fail_class: failure.class(), evidence, branch })
    }

    pub fn end_run(&mut self, reason: &str) -> Result<(), Error> {
        self.run.take().map_or(Ok(()), |run| self.runner.link.end_run(&run, reason))
    }

    pub fn run_id(&self) -> &str {
        self.run.as_deref().unwrap_or_default()
    }

    /// The tasks that land with it, and then itself.
    pub fn tasks(&self) -> impl Iterator<Item = &'a Task> + use<'a> {
        self.assignment.carried.iter().chain([self.task])
    }

    /// The commands of a task that adds failing tests expect them to fail, and so are not carried along.
    pub fn gates(&self) -> Vec<String> {
        let own =
            self.tasks().filter(|task| task.key == self.task.key || task.kind == donegate_rules::plan::TaskKind::Build);
        let mut seen = BTreeSet::new();
        self.plan
            .gates
            .iter()
            .chain(own.flat_map(|task| &task.gates))
            .filter(|gate| seen.insert(*gate))
            .cloned()
            .collect()
    }

    pub fn tell(&self, news: News<'_>) {
        self.runner.observer.tell(self.task, news);
    }

    pub fn remark(&self, remark: &str) {
        self.tell(News::Remark(&self.runner.scrub(remark)));
    }

    /// Tells the observer and the journal what comes next.
    pub fn announce(&self, step: &str) -> Step {
        self.tell(News::Step(step));
        let (key, logs, run_id) = (self.task.key.clone(), self.logs.folder.clone(), self.run.clone());
        self.record(Event::Working { key, step: step.into(), logs, run_id })
    }

    pub fn record(&self, event: Event) -> Step {
        self.runner.link.record(event).map_err(Setback::Halted)
    }

    pub fn heed_cancel(&self) -> Step {
        self.runner.cancel.heed().map_err(Setback::Halted)
    }
}
