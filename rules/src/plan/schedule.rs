//! Which task is next.

use std::collections::BTreeSet;

use super::report::State;
use super::{Plan, Progress, Task};

#[derive(Debug)]
pub enum Next {
    Run(Box<Task>),
    Skip { task: Box<Task>, because: String },
}

/// What a task means for those that need it. The worst of several counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlook<'a> {
    Clear,
    Awaited,
    BlockedBy(&'a str),
}

/// The first thing to do, given the keys of the tasks that were handed out; `None` until one of those ends.
pub fn next(plan: &Plan, progress: &Progress, handed_out: &BTreeSet<String>) -> Option<Next> {
    let is_open = |key: &str| progress.state(key) == State::Pending && !handed_out.contains(key);
    let mut outlooks = vec![Outlook::Clear; plan.tasks.len()];
    for &at in &plan.order {
        let task = &plan.tasks[at];
        // A task that is done already passes on the fate of what it needs.
        let needs = task.needs.iter().map(|&need| outlooks[need]).max().unwrap_or(Outlook::Clear);
        outlooks[at] = match (progress.state(&task.key), needs) {
            (State::Landed, _) => match progress.follow_up(&task.key, &task.id).filter(|next| is_open(&next.key)) {
                Some(next) => return Some(Next::Run(Task { gates: task.gates.clone(), ..next }.into())),
                None => needs,
            },
            _ if task.ticked => needs,
            (State::Quarantined, _) => Outlook::BlockedBy(&task.id),
            (_, Outlook::Clear) if is_open(&task.key) => {
                return Some(Next::Run(task.clone().into()));
            }
            (_, Outlook::BlockedBy(id)) if is_open(&task.key) => {
                let because = format!("it needs task {id}, which is quarantined");
                return Some(Next::Skip { task: task.clone().into(), because });
            }
            _ => needs.max(Outlook::Awaited),
        };
    }
    None
}
