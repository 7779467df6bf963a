//! Which task is next.

use std::collections::BTreeMap;

use super::report::State;
use super::{Plan, Progress, Task, TaskKind};

#[derive(Debug)]
pub enum Next {
    Run(Box<Assignment>),
    Skip { task: Box<Task>, because: String },
}

/// A task, and how it stands to those that wait for their tests to pass.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    pub task: Task,
    /// The waiting tasks, which land with it.
    pub carried: Vec<Task>,
    /// The commit that has their work.
    pub carried_work: Option<String>,
    /// A later task is to make the tests pass, so with red gates this one waits too.
    pub may_wait: bool,
}

impl Assignment {
    /// Such tasks build on each other's work before it lands, and so run one at a time.
    pub fn is_chained(&self) -> bool {
        self.may_wait || self.carried_work.is_some()
    }
}

impl From<Task> for Assignment {
    fn from(task: Task) -> Self {
        Self { task, ..Self::default() }
    }
}

/// What a task means for those that need it. The worst of several counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlook<'a> {
    Clear,
    /// Its work is done, and must be carried along.
    Waiting,
    Awaited,
    BlockedBy(&'a str, State),
}

/// The first thing to do; `None` until a running task ends. `running` has their keys, and which are chained.
pub fn next(plan: &Plan, progress: &Progress, running: &BTreeMap<String, bool>) -> Option<Next> {
    let is_open = |key: &str| progress.state(key) == State::Pending && !running.contains_key(key);
    let follow_up = |task: &Task| {
        let next = progress.follow_up(&task.key, &task.id).filter(|next| is_open(&next.key))?;
        Some(Next::Run(Box::new(Task { gates: task.gates.clone(), ..next }.into())))
    };
    let mut outlooks = vec![Outlook::Clear; plan.tasks.len()];
    for (position, &at) in plan.order.iter().enumerate() {
        let task = &plan.tasks[at];
        // To come after a person's task is not to need it.
        let outlook_of = |&need: &usize| match &plan.tasks[need] {
            Task { kind: TaskKind::Manual, ticked: false, id, .. } if task.needs_are_stated => {
                Outlook::BlockedBy(id, State::Manual)
            }
            _ => outlooks[need],
        };
        // A task that is done already passes on the fate of what it needs.
        let needs = task.needs.iter().map(outlook_of).max().unwrap_or(Outlook::Clear);
        outlooks[at] = match (progress.state(&task.key), needs) {
            (State::Landed | State::Checked, _) => match follow_up(task) {
                None => needs,
                next => return next,
            },
            (state @ (State::Quarantined | State::Removed), _) => Outlook::BlockedBy(&task.id, state),
            _ if task.ticked || task.kind == TaskKind::Manual => needs,
            (State::Waiting, _) => needs.max(Outlook::Waiting),
            (_, Outlook::Clear | Outlook::Waiting) if is_open(&task.key) => {
                let assignment = assign(plan, progress, position, needs == Outlook::Waiting);
                if !(assignment.is_chained() && running.values().any(|is_chained| *is_chained)) {
                    return Some(Next::Run(assignment.into()));
                }
                Outlook::Awaited
            }
            (_, Outlook::BlockedBy(id, state)) if is_open(&task.key) => {
                let because = format!("it needs task {id}, which is {state}");
                return Some(Next::Skip { task: task.clone().into(), because });
            }
            _ => needs.max(Outlook::Awaited),
        };
    }
    progress.findings().find_map(|fix| match is_open(&fix.key) && !progress.is_left_open(&fix.key) {
        true => Some(Next::Run(Box::new(fix.into()))),
        false => follow_up(&fix),
    })
}

fn assign(plan: &Plan, progress: &Progress, position: usize, needs_waiting_work: bool) -> Assignment {
    let task = plan.tasks[plan.order[position]].clone();
    if !needs_waiting_work && task.kind != TaskKind::FailingTests {
        return task.into();
    }
    // The open tasks that would carry this one's work, in order.
    let mut carries: Vec<_> = plan.tasks.iter().map(|it| progress.state(&it.key) == State::Waiting).collect();
    carries[plan.order[position]] = true;
    let mut carriers = Vec::new();
    for &at in &plan.order[position + 1..] {
        let later = &plan.tasks[at];
        carries[at] |= later.needs.iter().any(|&need| carries[need]);
        if carries[at]
            && !later.ticked
            && later.kind != TaskKind::Manual
            && progress.state(&later.key) == State::Pending
        {
            carriers.push(later.kind);
        }
    }
    // The tests must pass before the plan goes on to check them, or to add others.
    let may_wait = match task.kind {
        TaskKind::FailingTests => carriers.contains(&TaskKind::Build),
        TaskKind::Verify => carriers.contains(&TaskKind::Build) && only_tests_wait(plan, progress),
        _ => carriers.first() == Some(&TaskKind::Build),
    };
    let waiting = progress.waiting.iter().filter_map(|(key, _)| plan.tasks.iter().find(|task| task.key == *key));
    let carried_work = progress.waiting.last().map(|(_, commit)| commit.clone());
    Assignment { task, carried: waiting.cloned().collect(), carried_work, may_wait }
}

/// A check that comes straight after the tests is there to see them fail.
fn only_tests_wait(plan: &Plan, progress: &Progress) -> bool {
    plan.tasks.iter().all(|task| task.kind != TaskKind::Build || progress.state(&task.key) != State::Waiting)
}
