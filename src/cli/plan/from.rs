use std::collections::BTreeMap;

use donegate_rules::error::{Error, Result};

use crate::api::ArtifactView;
use crate::cli::Exit;
use crate::cli::target::Target;
use crate::cli::ui::{self, inline};
use crate::client::Client;

/// Print a plan that builds what a run left unbuilt
///
/// Each artifact becomes a task that inherits it: it is put in the task's worktree, even if it was deleted
/// or never committed, and holds the plan until it is built. Each other file with a stub or another unmet
/// item becomes a task too; commit the run's work first, since tasks start from HEAD.
#[derive(clap::Args)]
pub struct Args {
    /// The run's topic or id [default: this repository's latest]
    run: Option<String>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = client.run(&Target { run: self.run }.find(&client)?.run_id)?;
        let (id, topic) = (&run.summary.run_id, inline(&run.summary.topic_id));
        let task = |(number, artifact): (usize, &ArtifactView)| {
            let (path, quoted) = (inline(&artifact.path), serde_json::json!(artifact.path));
            format!(
                "\n### Task {number}: build {path}\nDepends: none\nInherits: {quoted} from run {id}\n\n\
                 - [ ] Read this {}, and build what it describes, with tests.\n",
                artifact.class
            )
        };
        let artifacts: Vec<_> = run.artifacts.iter().filter(|artifact| artifact.state.holds()).collect();
        let mut tasks: String = (1..).zip(artifacts.iter().copied()).map(task).collect();
        let mut items = BTreeMap::<_, String>::new();
        for item in run.items.iter().filter(|item| item.holds && artifacts.iter().all(|it| it.path != item.path)) {
            let line = item.line.map(|line| format!(", line {line}")).unwrap_or_default();
            *items.entry(inline(&item.path)).or_default() +=
                &format!("- [ ] {}{line}: {}\n", item.kind, inline(&item.text));
        }
        for (number, (path, boxes)) in (artifacts.len() + 1..).zip(items) {
            tasks += &format!("\n### Task {number}: finish what is left undone in {path}\nDepends: none\n\n{boxes}");
        }
        if tasks.is_empty() {
            return Err(
                Error::failed(format!("run {topic} left nothing unbuilt")).hint("`donegate runs` lists the others")
            );
        }
        ui::out(format_args!("# Build what run {topic} left unbuilt\n{}", tasks.trim_end()));
        Ok(Exit::Done)
    }
}
