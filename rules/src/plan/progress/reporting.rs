//! Where a plan stands, as its report.

use std::collections::BTreeSet;

use super::{End, Progress};
use crate::plan::Task;
use crate::plan::journal::{Diffstat, Listed};
use crate::plan::report::{Report, State, Status, TaskReport};

impl Progress {
    pub fn report(&self) -> Report {
        let tasks: Vec<_> = self.rows().into_iter().map(|(_, row)| row).collect();
        let unbuilt: BTreeSet<_> = self.unbuilt().into_keys().collect();
        let (status, reason) = match self.end.as_ref().map(|(_, end)| end) {
            None => (Status::Running, None),
            Some(End::Interrupted { reason }) => (Status::Interrupted, Some(reason.clone())),
            Some(End::Reached { problem: Some(problem), .. }) => (Status::Incomplete, Some(problem.clone())),
            Some(_) if unbuilt.is_empty() && tasks.iter().all(|task| task.state.is_done()) => (Status::Completed, None),
            Some(_) => (Status::Incomplete, None),
        };
        Report {
            status,
            reason,
            runner: self.is_running().then(|| self.start.runner.clone()),
            plan: self.start.plan.clone(),
            repository: self.start.repository.clone(),
            branch: self.start.branch.clone(),
            topic_id: self.start.topic_id.clone(),
            started_at: self.started_at,
            ended_at: self.end.as_ref().map(|(at, _)| *at),
            restarts: self.start.number.saturating_sub(1),
            diffstat: self.diffstat(),
            usage: self.calls.values().flatten().map(|call| call.usage).sum(),
            review: self.review_summary(),
            pull_request: self.pull_request.clone(),
            notes: self.start.notes.clone(),
            next: self.next_commands(status, !unbuilt.is_empty()),
            unbuilt,
            tasks,
        }
    }

    /// The key of the task, the follow-up or the finding that the report lists under `id`.
    pub fn key_of(&self, id: &str) -> Option<String> {
        self.rows().into_iter().find(|(_, row)| row.id == id).map(|(key, _)| key)
    }

    fn rows(&self) -> Vec<(String, TaskReport)> {
        let mut rows = Vec::new();
        for task in self.start.tasks.iter().cloned().chain(self.findings().map(Listed::from)) {
            rows.push((task.key.clone(), self.row(&task)));
            rows.extend(self.follow_up_row(&task));
        }
        rows
    }

    fn row(&self, task: &Listed) -> TaskReport {
        let attempt = self.attempts.get(&task.key).cloned().unwrap_or_default();
        let landing = self.landing(&task.key);
        let state = match self.state(&task.key) {
            State::Pending if task.ticked => State::Ticked,
            State::Pending if task.manual => State::Manual,
            State::Pending if self.is_left_open(&task.key) => State::Open,
            state => state,
        };
        let evidence = match state {
            State::Removed => self.landings.get(&task.key).map(|it| format!("the branch has lost {:.10}", it.commit)),
            State::Waiting => Some("it lands with the task that makes its tests pass".into()),
            State::Manual => Some("only a person can do it; tick it when it is done".into()),
            State::Open => self.findings().find(|it| it.key == task.key).map(|it| format!("not fixed\n{}", it.text)),
            _ => attempt.evidence.filter(|_| landing.is_none()),
        };
        let calls = self.calls.get(&task.key).map_or(&[][..], Vec::as_slice);
        let last_try = calls.iter().filter(|call| Some(call.id.0) == calls.last().map(|last| last.id.0));
        TaskReport {
            id: task.id.clone(),
            state,
            title: task.title.clone(),
            step: attempt.step.filter(|_| matches!(state, State::Running | State::Interrupted)),
            since: attempt.since.filter(|_| state == State::Running),
            commit: landing.map(|landing| landing.commit.clone()),
            diffstat: landing.and_then(|landing| landing.diffstat),
            usage: calls.iter().map(|call| call.usage).sum(),
            last_words: last_try.clone().map(|call| &call.last_words).rfind(|words| !words.is_empty()).cloned(),
            fixes: last_try.filter_map(|call| call.fix.clone()).collect(),
            manual_steps: if task.ticked { Vec::new() } else { task.manual_steps.clone() },
            run_id: landing.map(|landing| landing.run_id.clone()),
            withheld: landing.map_or(attempt.withheld, |landing| landing.withheld.clone()),
            unreviewed: landing.map(|landing| landing.unreviewed.clone()).unwrap_or_default(),
            fail_class: attempt.fail_class.filter(|_| state == State::Quarantined),
            evidence,
            branch: attempt.branch.filter(|_| landing.is_none()),
            logs: attempt.logs,
        }
    }

    fn follow_up_row(&self, task: &Listed) -> Option<(String, TaskReport)> {
        self.landing(&task.key).filter(|landing| !landing.unbuilt.is_empty())?;
        let due = self.follow_up(&task.key, &task.id).map(|due| due.key);
        let key = due.or_else(|| self.landings_of(&task.key).skip(1).last().map(|(landed, _)| landed));
        let (is_moot, key) = (key.is_none(), key.unwrap_or_default());
        let row = self.row(&Task { key: key.clone(), ..Task::following(&task.id) }.into());
        Some((key, if is_moot { TaskReport { state: State::Cleared, ..row } } else { row }))
    }

    /// Lines are summed over the commits. A file that several have changed counts once.
    fn diffstat(&self) -> Diffstat {
        let (mut total, mut paths) = (Diffstat::default(), BTreeSet::new());
        for (landing, its) in self.landed().filter_map(|(_, landing)| Some((landing, landing.diffstat?))) {
            let repeated = landing.paths.iter().filter(|path| !paths.insert(*path)).count();
            total.files += its.files.saturating_sub(repeated);
            total.added += its.added;
            total.removed += its.removed;
        }
        total
    }

    fn next_commands(&self, status: Status, has_unbuilt: bool) -> Vec<String> {
        let branch = shlex::try_quote(&self.start.branch).unwrap_or_default();
        let has_work = self.landed().any(|(_, landing)| !landing.checked);
        let commands = match status {
            Status::Running => [Some("donegate plan status".into()), None],
            Status::Completed => {
                [(has_work && self.pull_request.is_none()).then(|| format!("git merge {branch}")), None]
            }
            Status::Incomplete | Status::Interrupted => [
                Some(self.start.command.clone()).filter(|command| !command.is_empty()),
                has_unbuilt.then(|| format!("donegate ratify --run {} --all", self.start.topic_id)),
            ],
        };
        commands.into_iter().flatten().collect()
    }
}
