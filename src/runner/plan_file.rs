//! Reads a plan from its file, at the start and again before each task.

use std::path::Path;
use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::Plan;
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::parse::parse;

use super::Runner;
use crate::system::files;

const LARGEST_PLAN: u64 = 4 << 20;

/// The gates that a plan's text does not settle.
#[derive(Default)]
pub struct Gates {
    /// From the command line.
    pub added: Vec<String>,
    /// The project's checks or tests, for a plan that has no other gate.
    pub fallback: Vec<String>,
    /// Those of the tasks' own commands that may run.
    pub approved: Vec<String>,
}

impl Gates {
    pub fn apply(&self, plan: &mut Plan) {
        for gate in &self.added {
            if !plan.gates.contains(gate) {
                plan.gates.push(gate.clone());
            }
        }
        if !plan.has_gates() {
            plan.gates.clone_from(&self.fallback);
        }
        for task in &mut plan.tasks {
            task.gates.extend(task.proposed_gates.iter().filter(|gate| self.approved.contains(gate)).cloned());
        }
    }
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    let missing = || Error::bad_input(format!("there is no plan at {}", path.display())).hint("check the path");
    files::read_text(path, LARGEST_PLAN)?.ok_or_else(missing)
}

pub fn read_plan(path: &Path) -> Result<Plan> {
    parse(&read_text(path)?).map_err(|error| Error { cause: format!("{}: {}", path.display(), error.cause), ..error })
}

impl Runner<'_> {
    /// Goes on with the plan as its file now reads. Returns why that cannot be read, if it cannot.
    pub(super) fn read_edits(&self) -> Result<Option<String>> {
        let plan = self.plan();
        // The file is gone when the user switches to a branch that lacks it, which is no edit.
        let Ok(text) = read_text(&self.orders.file) else { return Ok(None) };
        if text == *self.plan_text.lock() {
            return Ok(None);
        }
        let mut edited = match parse(&text) {
            Ok(edited) => edited,
            Err(error) => return Ok(Some(format!("the plan was edited, and cannot be read now: {}", error.cause))),
        };
        self.orders.gates.apply(&mut edited);
        self.link.progress().distrust_ticks(&mut edited);
        let ticks = |plan: &Plan| Vec::from_iter(plan.tasks.iter().map(|task| task.ticked));
        if edited.substance != plan.substance || ticks(&edited) != ticks(&plan) {
            self.remark("it was edited; the next task follows the new text");
            self.link.record(Event::Revised { tasks: edited.listed() })?;
            *self.plan.lock() = Arc::new(edited);
        }
        *self.plan_text.lock() = text;
        Ok(None)
    }
}
