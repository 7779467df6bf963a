//! The one reducer: folds a journal into where its plan stands.

mod reporting;
#[cfg(test)]
mod tests;
mod unbuilt;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;

use super::journal::{Entry, Event, Landing, Listed, Start};
use super::report::State;
use super::{Plan, Task};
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
    pub cleared: BTreeSet<String>,
    /// What has become of tasks since the last start.
    attempts: BTreeMap<String, Attempt>,
    /// The drafts of those that were given up, each with its run.
    stranded: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
enum End {
    Reached { unticked: BTreeSet<String> },
    Interrupted { reason: String },
}

#[derive(Clone, Debug, Default)]
struct Attempt {
    state: State,
    step: Option<String>,
    logs: Option<PathBuf>,
    /// One for each time that the agent began afresh.
    runs: Vec<String>,
    fail_class: Option<FailClass>,
    evidence: Option<String>,
    branch: Option<String>,
}

impl Progress {
    pub fn apply(&mut self, Entry { at, event }: Entry) {
        self.entries += 1;
        match event {
            Event::Started(start) => {
                self.landed.clone_from(&start.on_branch);
                self.attempts.clear();
                self.stranded.clear();
                (self.start, self.started_at, self.end) = (*start, at, None);
            }
            Event::Working { key, step, logs, run_id } => {
                let attempt = self.attempt(key, State::Running);
                (attempt.step, attempt.logs) = (Some(step), Some(logs));
                attempt.runs.extend(run_id);
                attempt.runs.dedup();
            }
            Event::Landing { key, landing } => drop(self.landings.insert(key, landing)),
            Event::Landed { key } => drop(self.landed.insert(key)),
            Event::Quarantined { key, fail_class, evidence, branch } => {
                let attempt = self.attempt(key, State::Quarantined);
                (attempt.fail_class, attempt.evidence, attempt.branch) = (Some(fail_class), Some(evidence), branch);
            }
            Event::Skipped { key, because } => self.attempt(key, State::Skipped).evidence = Some(because),
            Event::Stranded { drafts } => self.stranded.extend(drafts),
            Event::Cleared { paths } => self.cleared.extend(paths),
            Event::Ended { unticked } => self.end = Some((at, End::Reached { unticked })),
            Event::Interrupted { reason } => drop(self.end.get_or_insert((at, End::Interrupted { reason }))),
        }
    }

    fn attempt(&mut self, key: String, state: State) -> &mut Attempt {
        let attempt = self.attempts.entry(key).or_default();
        attempt.state = state;
        attempt
    }

    pub fn is_running(&self) -> bool {
        self.start.number > 0 && self.end.is_none()
    }

    pub fn state(&self, key: &str) -> State {
        match self.attempts.get(key).map(|attempt| attempt.state) {
            _ if self.landed.contains(key) => State::Landed,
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
            (Some(same), Some((_, End::Reached { unticked }))) => same.ticked || unticked.contains(&same.key),
            (Some(same), _) => same.ticked,
            (None, _) => listed(&|former| {
                !former.ticked && !keys.contains(&former.key) && (former.id == task.id || former.title == task.title)
            })
            .is_none(),
        }
    }
}
