use donegate_rules::error::Result;

use super::setup::{self, Project, Steps};
use super::target::current_dir;
use super::{Exit, approval, prompt, ui};
use crate::agents::Agent;
use crate::checks;
use crate::config::Settings;
use crate::system::home::Home;

/// Set this project up: a configuration, the agents' stop hooks and the git hooks
///
/// Shows every change, and on a terminal asks first. Your other settings, comments and hooks stay. It is
/// safe to run again, and `donegate uninstall` undoes it.
#[derive(clap::Args)]
pub struct Args {
    /// An agent to install the stop hook for (repeatable) [default: those in use here]
    #[arg(long)]
    agent: Vec<Agent>,

    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct Consent {
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::find(&current_dir()?)?;
        Settings::of_project(&Home::locate()?, &project.root)?;
        let agents = if self.agent.is_empty() { setup::detect_agents(&project) } else { self.agent };
        let mut steps = setup::install(&project, &agents, checks::test_command(&project.root).as_slice())?;
        if agents.is_empty() {
            steps.notes.push("no coding agent was found; name yours with --agent".to_owned());
        }
        if self.consent.carry_out(&project, &steps)? {
            approval::for_project(&Home::locate()?, &project.root, true)?;
            super::pin::mint_if_missing()?;
            ui::out("Next: donegate run -- YOUR AGENT");
        }
        Ok(Exit::Done)
    }
}

impl Consent {
    /// Shows the steps, and takes them unless the user wants otherwise. Says whether it did.
    pub fn carry_out(&self, project: &Project, steps: &Steps) -> Result<bool> {
        let shown: Vec<_> = steps.changes.iter().filter_map(|change| change.describe(project)).collect();
        ui::out(if shown.is_empty() { "Nothing to change.".to_owned() } else { ui::lines(&shown.join("\n")) });
        for note in &steps.notes {
            ui::out(ui::remark(note));
        }
        let must_ask = !self.yes && !shown.is_empty() && prompt::has_terminal();
        if self.dry_run || (must_ask && !prompt::agrees("Make these changes?", true)?) {
            ui::out("Nothing was changed.");
            return Ok(false);
        }
        steps.changes.iter().try_for_each(|change| change.apply(project))?;
        Ok(true)
    }
}
