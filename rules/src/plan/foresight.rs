//! What will go wrong when a plan is run, as far as its text and the work tree can tell.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Action, Plan, TaskKind};
use crate::secret::is_secret_file;

const MOST_WARNINGS: usize = 50;

/// `exists` says whether the work tree has a file.
pub fn foretell(plan: &Plan, exists: &dyn Fn(&str) -> bool) -> Vec<String> {
    let (mut warnings, mut writers) = (Vec::new(), BTreeMap::<&str, Vec<usize>>::new());
    let mut earlier = vec![BTreeSet::new(); plan.tasks.len()];
    for (position, &at) in plan.order.iter().enumerate() {
        let task = &plan.tasks[at];
        earlier[at] = task.needs.iter().flat_map(|&need| earlier[need].iter().copied().chain([need])).collect();
        if task.ticked {
            continue;
        }
        let mut warn = |text: String| warnings.push(format!("task {} {text}", task.id));
        let later = || plan.order[position + 1..].iter().map(|&next| &plan.tasks[next]);
        match task.kind {
            TaskKind::Manual => warn("is for a person: the plan stays incomplete until it is ticked".into()),
            TaskKind::FailingTests if !later().any(|it| it.kind == TaskKind::Build && !it.ticked) => {
                warn("adds failing tests, and no later task makes them pass".into());
            }
            _ => {
                task.manual_steps.iter().for_each(|step| warn(format!("has a step that is left for a person: {step}")))
            }
        }
        for (path, action) in &task.files {
            let before = writers.entry(path).or_default();
            let is_known = exists(path) || !before.is_empty();
            match before.iter().find(|other| !earlier[at].contains(other)) {
                _ if is_secret_file(path, Vec::new) => {
                    warn(format!("writes `{path}`, which is a secret file and will not be committed"))
                }
                Some(&other) => {
                    warn(format!("and task {} may run side by side, and both write `{path}`", plan.tasks[other].id))
                }
                None if *action == Action::Create && before.is_empty() && is_known => {
                    warn(format!("creates `{path}`, which exists already: if the task is done, tick it"));
                }
                None if *action == Action::Remove && !is_known && path.contains('/') => {
                    warn(format!("removes `{path}`, which does not exist"))
                }
                None => {}
            }
            before.push(at);
        }
    }
    if let Some(more @ 1..) = warnings.len().checked_sub(MOST_WARNINGS) {
        warnings.truncate(MOST_WARNINGS);
        warnings.push(format!("and {more} more"));
    }
    warnings
}
