//! What the agent and the fixer are told.

use super::Task;
use super::ladder::Failure;

const LONGEST_BACKGROUND: usize = 32 * 1024;

const RULES: &str = "\
Do this task and no other, in the current folder, which is a git worktree made for it. Nobody is there to answer \
questions. Leave your changes in the working tree: they are committed, checked and landed for you. Do not switch \
branches, push, or tick the plan's boxes. A spec, plan, runbook or script that you add, and that the task does not \
name, must be built and working too.";

pub struct Briefing<'a> {
    pub plan_name: &'a str,
    pub background: &'a str,
    pub task: &'a Task,
    pub gates: &'a [&'a String],
}

impl Briefing<'_> {
    /// `clearing` says how the artifacts that a follow-up inherits can be cleared.
    pub fn for_agent(&self, clearing: &str) -> String {
        let task = self.task;
        let mut text =
            format!("You are working on task {} of the plan {}.\n\n{}\n\n", task.id, self.plan_name, task.text);
        if let Some(inheritance) = &task.inheritance {
            text += "An earlier run created these, and did not build them. Build what each describes; deleting it does not help.\n";
            text.extend(inheritance.paths.iter().map(|path| format!("- {path}\n")));
            text += &format!("\n{clearing}\n\n");
        }
        text += &format!("{RULES}\n");
        if !self.gates.is_empty() {
            text += "\nThe task lands only if these pass:\n";
            text.extend(self.gates.iter().map(|gate| format!("- {gate}\n")));
        }
        let background = self.background.trim();
        if !background.is_empty() {
            let shown = &background[..background.floor_char_boundary(LONGEST_BACKGROUND)];
            text += &format!("\nFor background, the plan less its tasks:\n\n{shown}\n");
        }
        text
    }

    pub fn for_fixer(&self, failure: &Failure) -> String {
        format!(
            "The work on the task below is in this folder, but cannot land yet: {}\n\n\
             Fix the cause. Do not weaken or remove a check, and do not undo the task.\n\n{}",
            failure.evidence(),
            self.for_agent(""),
        )
    }
}
