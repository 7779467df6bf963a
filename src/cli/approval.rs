//! Shows the commands that come from a project, and has them approved once.

use std::path::Path;

use donegate_rules::error::Result;

use super::prompt;
use super::ui::{self, inline};
use crate::checks::approval::{Approvals, ProjectCommands};
use crate::config::Settings;
use crate::system::home::Home;

/// Has the project's checks, or its test command, approved. The server refuses what stays unapproved.
pub fn for_project(home: &Home, folder: &Path, trust: bool) -> Result<()> {
    let checkout = donegate_watchers::discover(folder)?;
    let subfolder = folder.strip_prefix(&checkout.work_tree).unwrap_or(Path::new(""));
    let settings = Settings::of_project(home, &checkout.work_tree)?;
    let ProjectCommands { commands, detected } = ProjectCommands::of(&checkout.work_tree, subfolder, &settings)?;
    if !seek(&Approvals { home, checkout: &checkout }, &commands, trust)? && detected {
        ui::say(format_args!(
            "this project's tests seem to be `{}`. With --trust, they check what the run does.",
            inline(&commands.concat())
        ));
    }
    Ok(())
}

/// Whether `commands` may run: they were approved before, or are now, by `trust` or on the terminal.
pub fn seek(approvals: &Approvals, commands: &[String], trust: bool) -> Result<bool> {
    if approvals.cover(commands) {
        return Ok(true);
    }
    if !(trust || prompt::has_terminal()) {
        return Ok(false);
    }
    ui::say("to check the agent's work, this runs its code outside its sandbox:");
    commands.iter().for_each(|command| ui::note(format_args!("    {}", inline(command))));
    let approved = trust || prompt::agrees("Allow that in this repository from now on?", false)?;
    if approved {
        approvals.grant(commands)?;
    }
    Ok(approved)
}
