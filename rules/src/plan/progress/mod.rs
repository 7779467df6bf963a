//! The one reducer: folds a journal into where its plan stands.

mod findings;
mod reporting;
#[cfg(test)]
mod tests;
mod unbuilt;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;

use super::journal::{Call, Entry, Event, Landing, Listed, Start};
use super::report::State;
use super::review::Review;
use super::{Plan, Task, TaskKind};
use crate::failure::FailClass;

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub start: Start,
    pub entries: u32,
    started_at: Timestamp,
    end: Option<(Timestamp, End)>,
    /// Every landing that was ever begun.
    pub landings: BTreeMap<String, Landing>,
    landed: BTreeSet<String>,
    /// Those that the branch has lost since the last start.
    removed: BTreeSet<String>,
    /// The tasks whose tests are still to be made to pass, in order, each with the commit of its work.
    pub waiting: Vec<(String, String)>,
    pub cleared: BTreeSet<String>,
    /// By task, over all starts.
    calls: BTreeMap<String, Vec<Call>>,
    /// What the operator wants the next try of a task to be told.
    pub notes: BTreeMap<String, String>,
    /// Each with the number of the start that it was made in.
    reviews: Vec<(u32, Review)>,
    has_landed_since_review: bool,
    pull_request: Option<String>,
    /// What has become of tasks since the last start.
    attempts: BTreeMap<String, Attempt>,
    /// The drafts of those that were given up, each with its run.
    stranded: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
enum End {
    Reached { unticked: BTreeSet<String>, problem: Option<String> },
    Interrupted { reason: String },
}

#[derive(Clone, Debug, Default)]
struct Attempt {
    state: State,
    step: Option<String>,
    since: Option<Timestamp>,
    logs: Option<PathBuf>,
    /// One for each time that the agent began afresh.
    runs: Vec<String>,
    fail_class: Option<FailClass>,
    evidence: Option<String>,
    branch: Option<String>,
    withheld: Vec<String>,
}

impl Progress {
    pub fn apply(&mut self, Entry { at, event }: Entry) {
        self.entries += 1;
        match event {
            Event::Started(start) => {
                self.landed.clone_from(&start.on_branch);
                self.attempts.clear();
                self.stranded.clear();
                self.removed.clear();
                self.waiting.retain(|(key, _)| start.keeps_waiting && !start.on_branch.contains(key));
                (self.start, self.started_at, self.end) = (*start, at, None);
            }
            Event::Revised { tasks } => {
                if !self.waiting.iter().all(|(key, _)| tasks.iter().any(|task| task.key == *key)) {
                    self.waiting.drain(..).for_each(|(key, _)| drop(self.attempts.remove(&key)));
                }
                self.start.tasks = tasks;
                self.reopen_skipped();
            }
            Event::Called { key, call } => {
                let calls = self.calls.entry(key).or_default();
                calls.retain(|earlier| earlier.id != call.id);
                calls.push(call);
            }
            Event::Kept { key, branch, withheld } => {
                let attempt = self.attempts.entry(key).or_default();
                (attempt.branch, attempt.withheld) = (branch, withheld);
            }
            Event::Waiting { key, commit } => {
                self.waiting.retain(|(earlier, _)| *earlier != key);
                self.waiting.push((key, commit));
            }
            Event::OnBranch { keys } => {
                self.removed = &(&self.removed | &self.landed) - &keys;
                self.landed = keys;
            }
            Event::Reviewed { review } => {
                self.reviews.retain(|(_, earlier)| earlier.round != review.round);
                self.reviews.push((self.start.number, review));
                self.has_landed_since_review = false;
            }
            Event::Proposed { url } => self.pull_request = Some(url),
            Event::Retry { key, note } => {
                if self.is_running() && self.may_retry(&key) {
                    self.forget_drafts_of(&key);
                    self.attempts.remove(&key);
                    self.removed.remove(&key);
                    self.reopen_skipped();
                }
                self.notes.insert(key, note);
            }
            Event::Working { key, step, logs, run_id } => {
                let attempt = self.attempt(key, State::Running);
                (attempt.step, attempt.since, attempt.logs) = (Some(step), Some(at), Some(logs));
                attempt.runs.extend(run_id);
                attempt.runs.dedup();
            }
            Event::Landing { key, landing } => drop(self.landings.insert(key, landing)),
            Event::Landed { key } => {
                self.waiting.retain(|(waiting, _)| *waiting != key);
                self.notes.remove(&key);
                self.forget_drafts_of(&key);
                self.has_landed_since_review |= self.landings.get(&key).is_some_and(|landing| !landing.checked);
                self.landed.insert(key);
            }
            Event::Quarantined { key, fail_class, evidence, branch } => {
                let attempt = self.attempt(key, State::Quarantined);
                (attempt.fail_class, attempt.evidence, attempt.branch) = (Some(fail_class), Some(evidence), branch);
            }
            Event::Skipped { key, because } => self.attempt(key, State::Skipped).evidence = Some(because),
            Event::Stranded { drafts } => self.stranded.extend(drafts),
            Event::Cleared { paths } => self.cleared.extend(paths),
            Event::Reopened { run_id, paths } => {
                self.cleared.retain(|path| !paths.contains(path));
                // A task's landing lacks what was deferred while it ran.
                let its = self.landings.values_mut().filter(|it| it.run_id == run_id && it.diffstat.is_some());
                its.for_each(|landing| landing.unbuilt.extend(paths.iter().cloned()));
            }
            Event::Ended { unticked, problem } => self.end = Some((at, End::Reached { unticked, problem })),
            Event::Interrupted { reason } => drop(self.end.get_or_insert((at, End::Interrupted { reason }))),
        }
    }

    fn attempt(&mut self, key: String, state: State) -> &mut Attempt {
        let attempt = self.attempts.entry(key).or_default();
        attempt.state = state;
        attempt
    }

    /// A later try answers for them.
    fn forget_drafts_of(&mut self, key: &str) {
        let runs = self.attempts.get(key).map_or(&[][..], |attempt| &attempt.runs);
        self.stranded.retain(|_, run| !runs.contains(run));
    }

    /// The schedule skips again those that are still blocked.
    fn reopen_skipped(&mut self) {
        self.attempts.retain(|_, attempt| attempt.state != State::Skipped);
    }

    pub fn may_retry(&self, key: &str) -> bool {
        matches!(self.state(key), State::Quarantined | State::Removed)
    }

    pub fn is_running(&self) -> bool {
        self.start.number > 0 && self.end.is_none()
    }

    pub fn state(&self, key: &str) -> State {
        match self.attempts.get(key).map(|attempt| attempt.state) {
            _ if self.landing(key).is_some_and(|landing| landing.only_ticks) => State::Checked,
            _ if self.landed.contains(key) => State::Landed,
            _ if self.removed.contains(key) => State::Removed,
            _ if self.waiting.iter().any(|(waiting, _)| waiting == key) => State::Waiting,
            Some(State::Running) if self.end.is_some() => State::Interrupted,
            state => state.unwrap_or_default(),
        }
    }

    fn landing(&self, key: &str) -> Option<&Landing> {
        self.landings.get(key).filter(|_| self.landed.contains(key))
    }

    /// The runs whose work `event` leaves off the branch.
    pub fn runs_given_up_by(&self, event: &Event) -> Vec<String> {
        let is_given_up = |task: &String| match event {
            Event::Quarantined { key, .. } => key == task,
            Event::Interrupted { .. } => self.state(task) == State::Running,
            _ => false,
        };
        self.attempts.iter().filter(|(task, _)| is_given_up(task)).flat_map(|(_, it)| it.runs.clone()).collect()
    }

    /// Opens again each task whose tick is not to be believed.
    pub fn distrust_ticks(&self, plan: &mut Plan) {
        let keys: BTreeSet<_> = plan.tasks.iter().map(|task| task.key.clone()).collect();
        for task in plan.tasks.iter_mut().filter(|task| task.ticked && !self.believes_tick(task, &keys)) {
            task.ticked = false;
            if !self.landings.contains_key(&task.key) {
                let why = "it was ticked while the plan ran, or has changed";
                plan.notes.push(format!("task {} is ticked, but is run: {why}. To drop it, delete it", task.id));
            }
        }
    }

    /// Whether a tick is the author's word that the task is done. It is not where it may be an agent's,
    /// having appeared while a runner was at work, nor where the task was changed under it.
    /// `keys` are those of all the tasks that the plan has now.
    fn believes_tick(&self, task: &Task, keys: &BTreeSet<String>) -> bool {
        let listed = |matches: &dyn Fn(&Listed) -> bool| self.start.tasks.iter().find(|listed| matches(listed));
        match (listed(&|listed| listed.key == task.key), &self.end) {
            // A tick is the only way to say that it was done, and people work while a plan runs.
            _ if task.kind == TaskKind::Manual => true,
            (Some(same), Some((_, End::Reached { unticked, .. }))) => same.ticked || unticked.contains(&same.key),
            (Some(same), _) => same.ticked,
            (None, _) => listed(&|former| {
                !former.ticked && !keys.contains(&former.key) && (former.id == task.id || former.title == task.title)
            })
            .is_none(),
        }
    }
}
