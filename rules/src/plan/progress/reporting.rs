//! Where a plan stands, as its report.

use std::collections::BTreeSet;

use super::{End, Progress};
use crate::plan::Task;
use crate::plan::journal::Listed;
use crate::plan::report::{Report, State, Status, TaskReport};

impl Progress {
    pub fn report(&self) -> Report {
        let rows = self.start.tasks.iter().flat_map(|task| [Some(self.row(task)), self.follow_up_row(task)]);
        let tasks: Vec<_> = rows.flatten().collect();
        let unbuilt: BTreeSet<_> = self.unbuilt().into_keys().collect();
        let (status, reason) = match self.end.as_ref().map(|(_, end)| end) {
            None => (Status::Running, None),
            Some(End::Interrupted { reason }) => (Status::Interrupted, Some(reason.clone())),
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
            unbuilt,
            tasks,
        }
    }

    fn row(&self, task: &Listed) -> TaskReport {
        let attempt = self.attempts.get(&task.key).cloned().unwrap_or_default();
        let landing = self.landing(&task.key);
        let state = if task.ticked && landing.is_none() { State::Ticked } else { self.state(&task.key) };
        TaskReport {
            id: task.id.clone(),
            state,
            title: task.title.clone(),
            step: attempt.step.filter(|_| matches!(state, State::Running | State::Interrupted)),
            commit: landing.map(|landing| landing.commit.clone()),
            run_id: landing.map(|landing| landing.run_id.clone()),
            withheld: landing.map(|landing| landing.withheld.clone()).unwrap_or_default(),
            unreviewed: landing.map(|landing| landing.unreviewed.clone()).unwrap_or_default(),
            fail_class: attempt.fail_class,
            evidence: attempt.evidence,
            branch: attempt.branch,
            logs: attempt.logs,
        }
    }

    fn follow_up_row(&self, task: &Listed) -> Option<TaskReport> {
        self.landing(&task.key).filter(|landing| !landing.unbuilt.is_empty())?;
        let due = self.follow_up(&task.key, &task.id).map(|due| due.key);
        let key = due.or_else(|| self.landings_of(&task.key).skip(1).last().map(|(landed, _)| landed));
        let is_moot = key.is_none();
        let row = self.row(&Task { key: key.unwrap_or_default(), ..Task::following(&task.id) }.into());
        Some(if is_moot { TaskReport { state: State::Cleared, ..row } } else { row })
    }
}
