//! What `init` and `uninstall` do to a project. Every change is worked out before the first is made,
//! so a file that cannot be edited leaves the project as it was.

mod change;
mod git_hooks;
mod originals;
mod project;
mod stop_hooks;

use std::path::PathBuf;

use clap::ValueEnum;
use donegate_rules::error::{Context, Result};

pub use change::Change;
pub use git_hooks::GitHook;
pub use project::Project;
pub use stop_hooks::detect_agents;

use crate::agents::Agent;

const CONFIG: &str = ".donegate/config.json";
/// Ours would hide it.
const FOREIGN_CONFIG: &str = ".instar/config.json";

#[derive(Default)]
pub struct Steps {
    pub changes: Vec<Change>,
    /// What is left for the user to do or know.
    pub notes: Vec<String>,
}

/// `checks` go into the configuration, where the project has none yet.
pub fn install(project: &Project, agents: &[Agent], checks: &[String]) -> Result<Steps> {
    let program = Program::find()?;
    let mut steps = Steps::default();
    if ![CONFIG, FOREIGN_CONFIG].iter().any(|file| project.root.join(file).exists()) {
        let config =
            include_str!("../../../hooks/config.jsonc").replace("@CHECKS@", &serde_json::json!(checks).to_string());
        steps.changes.extend(originals::edit(project, CONFIG, config));
    }
    for &agent in agents {
        stop_hooks::install(project, agent, &program, &mut steps)?;
    }
    git_hooks::install(project, &program, &mut steps)?;
    Ok(steps)
}

/// Whether `install` would change the git hooks.
pub fn git_hooks_are_due(project: &Project) -> Result<bool> {
    let mut steps = Steps::default();
    git_hooks::install(project, &Program::find()?, &mut steps)?;
    Ok(steps.changes.iter().any(|change| change.describe(project).is_some()))
}

pub fn uninstall(project: &Project) -> Result<Steps> {
    let mut steps = Steps::default();
    steps.changes.extend(originals::undo(project, CONFIG, |edited| Ok(Some(edited.to_owned())))?);
    if steps.changes.is_empty() && project.root.join(CONFIG).exists() {
        steps.notes.push(format!("{CONFIG} stays, since it is not as `init` wrote it here"));
    }
    for &agent in Agent::value_variants() {
        stop_hooks::uninstall(project, agent, &mut steps)?;
    }
    git_hooks::uninstall(project, &mut steps)?;
    steps.changes.extend(originals::forget(project));
    Ok(steps)
}

/// Where hooks find this program.
struct Program {
    path: PathBuf,
    is_on_path: bool,
}

impl Program {
    /// The name on `PATH` comes first: a package manager's link outlives the file that it points at.
    fn find() -> Result<Self> {
        let running = std::env::current_exe().and_then(std::fs::canonicalize).context("cannot find this program")?;
        let listed = which::which("donegate").ok().filter(|path| path.canonicalize().is_ok_and(|path| path == running));
        Ok(Self { is_on_path: listed.is_some(), path: listed.unwrap_or(running) })
    }
}
