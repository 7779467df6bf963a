use std::path::PathBuf;

use donegate_rules::error::Result;
use donegate_rules::plan::{Plan, Task};
use serde_json::json;

use crate::cli::Exit;
use crate::cli::ui::{self, Format, count, inline, style};

/// Show how a plan is read: its tasks in order, and its gates. Runs nothing
#[derive(clap::Args)]
pub struct Args {
    /// The plan, in Markdown
    plan: PathBuf,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let plan = crate::runner::read_plan(&self.plan)?;
        let describe = |task: &Task| {
            let Task { id, title, line, ticked, gates, inheritance, .. } = task;
            let needs = needs(&plan, task);
            json!({"id": id, "title": title, "line": line, "needs": needs, "ticked": ticked, "gates": gates, "inherits": inheritance})
        };
        let tasks: Vec<_> = plan.order.iter().map(|&at| describe(&plan.tasks[at])).collect();
        self.format.print(&json!({"tasks": tasks, "gates": plan.gates, "notes": plan.notes}), |_| render(&plan))?;
        Ok(Exit::Done)
    }
}

fn needs<'a>(plan: &'a Plan, task: &Task) -> Vec<&'a str> {
    task.needs.iter().map(|&need| plan.tasks[need].id.as_str()).collect()
}

fn render(plan: &Plan) -> String {
    let row = |task: &Task| {
        let after = match needs(plan, task).as_slice() {
            [] => "-".into(),
            [first, _, _, _, .., last] => format!("{first}, ..., {last} ({})", task.needs.len()),
            few => few.join(", "),
        };
        let ticked = if task.ticked { style(" (ticked, so not run)").green().to_string() } else { String::new() };
        vec![task.id.clone(), after, format!("{}{ticked}", inline(&task.title))]
    };
    let header = ["TASK", "AFTER", "TITLE"].map(|word| style(word).dim().to_string()).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(plan.order.iter().map(|&at| row(&plan.tasks[at]))).collect();
    let mut lines = vec![ui::table(&rows), String::new()];
    lines.extend(plan.gates.iter().map(|gate| format!("gate: {}", inline(gate))));
    for task in &plan.tasks {
        lines.extend(task.gates.iter().map(|gate| format!("gate of task {}: {}", task.id, inline(gate))));
    }
    lines.extend(plan.notes.iter().map(|note| ui::remark(note)));
    let open = plan.tasks.iter().filter(|task| !task.ticked).count();
    lines.push(format!("{} to run, with {}.", count(open, "task"), count(plan.gates.len(), "gate")));
    lines.join("\n")
}
