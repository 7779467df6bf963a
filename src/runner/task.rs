//! One task, from a clean worktree to the branch or to quarantine, by way of the repair ladder.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use donegate_rules::error::Error;
use donegate_rules::plan::Task;
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::ladder::{Cause, Failure, Ladder, Rung};
use donegate_rules::plan::report::State;
use jiff::SignedDuration;

use super::commands::shell;
use super::git::{Staged, Worktree};
use super::logs::Logs;
use super::{News, Runner};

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

pub struct TaskRun<'a, 'r> {
    pub runner: &'r Runner<'r>,
    pub task: &'a Task,
    pub worktree: &'a mut Worktree<'r>,
    /// The id of its gated run.
    pub run: Option<String>,
    /// Inherited artifacts that the branch lacked, as they were put back.
    pub restored: Vec<(PathBuf, Vec<u8>)>,
    /// The tip of the branch that the work is on top of.
    pub base: String,
    pub staged: Staged,
    pub message: Option<String>,
    /// The last commit made of the work. It is out of date while `has_new_work`.
    pub commit: Option<String>,
    pub has_new_work: bool,
    /// The work was rebased since the setup ran.
    pub has_stale_setup: bool,
    /// What the last agent printed.
    pub last_words: String,
    pub logs: Logs,
    ladder: Ladder<'r>,
}

impl<'a, 'r> TaskRun<'a, 'r> {
    pub fn new(runner: &'r Runner<'r>, task: &'a Task, worktree: &'a mut Worktree<'r>) -> Self {
        Self {
            runner,
            task,
            worktree,
            run: None,
            restored: Vec::new(),
            base: String::new(),
            staged: Staged::default(),
            message: None,
            commit: None,
            has_new_work: false,
            has_stale_setup: false,
            last_words: String::new(),
            logs: Logs::new(runner.logs().join(format!("task-{}", task.id))),
            ladder: Ladder::new(&runner.orders.settings),
        }
    }

    /// An error stops the plan. A task that merely fails is quarantined.
    pub fn carry_out(mut self) -> Result<(), Error> {
        self.tell(News::Began);
        let (state, ended) = match self.climb() {
            Ok(()) => (State::Landed, Ok(())),
            Err(Setback::Failed(failure) | Setback::NeedsFixer(failure) | Setback::GaveUp(failure)) => {
                (State::Quarantined, self.quarantine(&failure))
            }
            Err(Setback::Halted(error)) => {
                let kept = self.keep_work(State::Interrupted).map(|branch| format!("with its work on {branch}"));
                self.tell(News::Ended(State::Interrupted, kept.as_deref().unwrap_or("before it changed anything")));
                (State::Interrupted, Err(error))
            }
        };
        ended.and(self.end_run(&state.to_string()))
    }

    fn climb(&mut self) -> Step {
        self.persist(Self::attempt)?;
        loop {
            let Err(setback) = self.persist(Self::deliver) else { return Ok(()) };
            let Setback::NeedsFixer(failure) = setback else { return Err(setback) };
            self.persist(|this| this.fix(&failure)).map_err(|setback| match setback {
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
    fn persist(&mut self, mut step: impl FnMut(&mut Self) -> Step) -> Step {
        loop {
            let failure = match step(self) {
                Err(Setback::Failed(failure)) => failure,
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

    /// Each attempt starts afresh, in a run of its own: nothing of a failed one lands.
    fn attempt(&mut self) -> Step {
        self.end_run("retried").map_err(Setback::Halted)?;
        self.base = self.runner.branch.tip()?;
        self.prepare(&self.base.clone())?;
        self.restore_inheritance()?;
        let kept = self.runner.branch.kept_work()?;
        self.run = Some(self.runner.link.begin_run(self.task, &self.worktree.path, &self.gates(), kept)?);
        self.confirm_inheritance()?;
        self.work()
    }

    /// Makes the worktree as good as new at `commit`, and runs the setup.
    pub fn prepare(&mut self, commit: &str) -> Step {
        self.worktree.reset(commit)?;
        let Some(setup) = &self.runner.orders.setup else { return Ok(()) };
        self.announce("setup")?;
        let checked = self.check("setup", setup, shell(setup), "");
        self.worktree.note_setup()?;
        checked.map_err(|setback| match setback {
            Setback::Failed(failure) => Setback::Failed(Failure { cause: Cause::Environment, ..failure }),
            other => other,
        })
    }

    /// Whether it helped is for the retry to show.
    fn repair(&mut self) -> Step {
        let Some(repair) = &self.runner.orders.settings.repair else { return Ok(()) };
        if let Err(Setback::Failed(failure)) = self.check("repair", repair, shell(repair), "") {
            self.remark(&failure.summary);
        }
        let _ = self.worktree.sweep();
        Ok(())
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
        let (key, branch) = (self.task.key.clone(), self.keep_work(State::Quarantined));
        self.tell(News::Ended(State::Quarantined, &format!("({}): {}", failure.class(), failure.summary)));
        self.runner.link.record(Event::Quarantined {
            key,
            fail_class: failure.class(),
            evidence: failure.evidence(),
            branch,
        })
    }

    /// Puts whatever work there is on a branch of its own, and names that.
    fn keep_work(&mut self, state: State) -> Option<String> {
        // The server must see a new draft before the branch does, or it would pass for one that git brought.
        let _ = self.runner.link.run(self.run.as_ref()?);
        // Where there is a commit from before a conflict, that is the work, and the markers are not.
        let unconflicted = self.commit.clone().filter(|_| !self.worktree.unresolved().is_empty());
        let snapshot = || {
            self.worktree.uncommit(&self.base).ok()?;
            self.worktree.stage().ok().filter(|staged| !staged.changed.is_empty())?;
            self.worktree.snapshot(&format!("Task {} ({state}): {}", self.task.id, self.task.title)).ok()
        };
        let commit = unconflicted.or_else(snapshot).or_else(|| self.commit.clone())?;
        let kept = self.runner.branch.keep(&commit, state, &self.task.id);
        kept.inspect_err(|error| self.remark(&format!("its work is commit {commit}, on no branch: {error}"))).ok()
    }

    fn end_run(&mut self, reason: &str) -> Result<(), Error> {
        self.run.take().map_or(Ok(()), |run| self.runner.link.end_run(&run, reason))
    }

    pub fn run_id(&self) -> &str {
        self.run.as_deref().unwrap_or_default()
    }

    pub fn gates(&self) -> Vec<&'a String> {
        self.runner.orders.plan.gates.iter().chain(&self.task.gates).collect()
    }

    pub fn tell(&self, news: News<'_>) {
        self.runner.observer.tell(self.task, news);
    }

    pub fn remark(&self, remark: &str) {
        self.tell(News::Remark(remark));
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
        if self.runner.cancel.is_cancelled() { Err(Setback::Halted(Error::failed("it was stopped"))) } else { Ok(()) }
    }
}
