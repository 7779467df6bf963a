//! What the agent and the fixer are told.

use super::ladder::Failure;
use super::schedule::Assignment;
use super::{Task, TaskKind};

const LONGEST_BACKGROUND: usize = 32 * 1024;

const RULES: &str = "\
Do this task and no other, in the current folder, which is in a git worktree made for it. Nobody is there to answer \
questions. Leave your changes in the working tree: they are committed, checked and landed for you. Do not switch \
branches, push, or tick the plan's boxes. A spec, plan, runbook or script that you add, and that the task does not \
name, must be built and working too.";

pub struct Briefing<'a> {
    pub plan_name: &'a str,
    pub background: &'a str,
    pub assignment: &'a Assignment,
    pub gates: &'a [String],
    /// What is particular to this try, a paragraph each.
    pub remarks: Vec<String>,
}

impl Briefing<'_> {
    pub fn for_agent(&self) -> String {
        let Assignment { task, carried, may_wait, .. } = self.assignment;
        let mut text =
            format!("You are working on task {} of the plan {}.\n\n{}\n\n", task.id, self.plan_name, task.text);
        text += &task.context;
        if let Some(inheritance) = &task.inheritance {
            text += "An earlier run created these, and did not build them. Build what each describes; deleting it does not help.\n";
            text += &list(&inheritance.paths);
        }
        if !task.manual_steps.is_empty() {
            text += &format!("Leave these steps out. A person will do them.\n{}", list(&task.manual_steps));
        }
        if task.kind == TaskKind::Verify {
            text += "This task asks for checking. If all is well, change nothing. If not, fix what is wrong.\n\n";
        }
        if ["director", "folder", "structure"].iter().any(|word| task.text.to_lowercase().contains(word)) {
            text += "Git keeps no empty folder, so put a `.gitkeep` in each one that the task asks for.\n\n";
        }
        if !carried.is_empty() {
            let titles: Vec<_> = carried.iter().map(|Task { id, title, .. }| format!("{id}: {title}")).collect();
            text += "The work of these tasks is in the folder, uncommitted. It has tests that do not pass yet: keep them.\n";
            text += &list(&titles);
        }
        text.extend(self.remarks.iter().map(|remark| format!("{remark}\n\n")));
        text += &format!("{RULES}\n\n");
        if !self.gates.is_empty() {
            text += match may_wait {
                true => "These are the gates. Tests that a later task is to make pass may still fail:\n",
                false => "The task lands only if these pass:\n",
            };
            text += &list(self.gates);
        }
        let background = self.background.trim();
        if !background.is_empty() {
            let shown = &background[..background.floor_char_boundary(LONGEST_BACKGROUND)];
            text += &format!("For background, the plan less its tasks:\n\n{shown}\n");
        }
        text
    }

    pub fn for_fixer(&self, failure: &Failure) -> String {
        format!(
            "The work on the task below is in this folder, but cannot land yet: {}\n\n\
             Fix the cause. Do not weaken, skip or remove a check or a test, and do not undo the task.\n\n{}",
            failure.evidence(),
            self.for_agent(),
        )
    }
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    items.into_iter().map(|item| format!("- {item}\n")).chain(["\n".into()]).collect()
}
