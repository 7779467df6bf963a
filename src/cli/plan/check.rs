use std::path::{Path, PathBuf};

use donegate_rules::error::Result;
use donegate_rules::plan::{Heading, Plan, Task, TaskKind, foretell};
use serde_json::json;

use crate::cli::Exit;
use crate::cli::ui::{self, Format, count, inline, style};

/// Show how a plan is read: its tasks in order, its gates, and what will go wrong. Runs nothing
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
        let top =
            donegate_watchers::discover(Path::new(".")).map_or_else(|_| PathBuf::new(), |checkout| checkout.work_tree);
        let warnings = foretell(&plan, &|path| top.join(path).is_file() || Path::new(path).is_file());
        let describe = |task: &Task| {
            let Task { id, title, line, ticked, gates, inheritance, kind, manual_steps, proposed_gates, .. } = task;
            let needs = needs(&plan, task);
            let files: Vec<_> =
                task.files.iter().map(|(path, action)| json!({"path": path, "action": action})).collect();
            json!({
                "id": id, "title": title, "line": line, "needs": needs, "ticked": ticked, "kind": kind, "files": files,
                "gates": gates, "proposedGates": proposed_gates, "manualSteps": manual_steps, "inherits": inheritance,
            })
        };
        let describe_heading = |heading: &Heading| {
            let (Heading { id, title, line, .. }, subs) = (heading, &plan.tasks[heading.tasks.clone()]);
            let (id, title, ticked) = (id.clone(), title.clone(), subs.iter().all(|task| task.ticked));
            let needs = heading.tasks.clone().collect();
            let mut entry = describe(&Task { id, title, line: *line, ticked, needs, ..Task::default() });
            entry["kind"] = "heading".into();
            entry
        };
        let tasks = in_order(&plan, describe_heading, describe);
        let whole = json!({"tasks": tasks, "gates": plan.gates, "notes": plan.notes, "warnings": warnings});
        self.format.print(&whole, |_| render(&plan, &warnings))?;
        Ok(Exit::Done)
    }
}

/// Each heading stands before its first sub-task.
fn in_order<T>(plan: &Plan, heading: impl Fn(&Heading) -> T, task: impl Fn(&Task) -> T) -> Vec<T> {
    let above = |at: usize| plan.headings.iter().filter(move |heading| heading.tasks.start == at);
    plan.order.iter().flat_map(|&at| above(at).map(&heading).chain([task(&plan.tasks[at])])).collect()
}

fn needs<'a>(plan: &'a Plan, task: &Task) -> Vec<&'a str> {
    task.needs.iter().map(|&need| plan.tasks[need].id.as_str()).collect()
}

fn render(plan: &Plan, warnings: &[String]) -> String {
    let row = |task: &Task| {
        let after = match needs(plan, task).as_slice() {
            [] => "-".into(),
            [first, _, _, _, .., last] => format!("{first}, ..., {last} ({})", task.needs.len()),
            few => few.join(", "),
        };
        let remark = match task.kind {
            _ if task.ticked => " (ticked, so not run)",
            TaskKind::Build => "",
            TaskKind::Verify => " (may change nothing)",
            TaskKind::Manual => " (for a person)",
            TaskKind::FailingTests => " (lands with the task that makes its tests pass)",
        };
        vec![task.id.clone(), after, format!("{}{}", inline(&task.title), style(remark).green())]
    };
    let header = ["TASK", "AFTER", "TITLE"].map(|word| style(word).dim().to_string()).to_vec();
    let heading = |Heading { id, title, .. }: &Heading| {
        vec![id.clone(), String::new(), format!("{}{}", inline(title), style(" (done when its sub-tasks are)").green())]
    };
    let rows: Vec<_> = [header].into_iter().chain(in_order(plan, heading, row)).collect();
    let mut lines = vec![ui::table(&rows), String::new()];
    lines.extend(plan.gates.iter().map(|gate| format!("gate: {}", inline(gate))));
    for task in &plan.tasks {
        lines.extend(task.gates.iter().map(|gate| format!("gate of task {}: {}", task.id, inline(gate))));
        lines.extend(
            task.proposed_gates.iter().map(|gate| format!("gate of task {}, once approved: {}", task.id, inline(gate))),
        );
    }
    if !plan.has_gates() {
        lines.push(ui::remark(
            "it lists no Validation Commands, so its gate is --gate, the project's checks, or its detected tests",
        ));
    }
    lines.extend(warnings.iter().map(|warning| format!("{} {}", style("warning:").yellow().bold(), inline(warning))));
    lines.extend(plan.notes.iter().map(|note| ui::remark(note)));
    let open = plan.tasks.iter().filter(|task| !task.ticked).count();
    lines.push(format!("{} to run, with {}.", count(open, "task"), count(plan.gates.len(), "gate")));
    lines.join("\n")
}
