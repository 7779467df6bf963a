//! Settles which commands a plan runs with. Those that come from the project's files need approval.

use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::{Plan, PlanSettings};

use super::run::Args;
use crate::checks::approval::{Approvals, ProjectCommands, without_blanks};
use crate::cli::approval;
use crate::config::Settings;
use crate::system::home::Home;

/// Adds the command line's gates to the plan's. With neither, the project's checks or its tests are the gates.
pub fn settle(options: &Args, plan: &mut Plan, home: &Home, work_tree: &Path) -> Result<PlanSettings> {
    let (settings, checkout) = (Settings::of_project(home, work_tree)?, donegate_watchers::discover(work_tree)?);
    let is_approved =
        |commands: &[String]| approval::seek(&Approvals { home, checkout: &checkout }, commands, options.trust);
    let unapproved = |commands: &[String]| {
        Error::bad_input(format!(
            "the project's configuration has a command that is not approved: {}",
            commands.join("; ")
        ))
        .hint("read it, and add --trust")
    };

    for gate in without_blanks(&options.gate) {
        if !plan.gates.contains(&gate) {
            plan.gates.push(gate);
        }
    }
    if !plan.has_gates() {
        let ProjectCommands { commands, detected } = ProjectCommands::of(work_tree, Path::new(""), &settings)?;
        match (is_approved(&commands)?, detected) {
            (true, true) => plan.gates = commands,
            (true, false) => plan.gates = without_blanks(&settings.checks),
            (false, true) => plan.notes.push(format!("with --trust, `{}` would be the gate", commands.concat())),
            (false, false) => return Err(unapproved(&commands)),
        }
    }

    let own_repair = Settings::of_server(home)?.plans.repair;
    let projects = Vec::from_iter(settings.plans.repair.clone().filter(|repair| own_repair.as_ref() != Some(repair)));
    if options.repair.is_none() && !is_approved(&projects)? {
        return Err(unapproved(&projects));
    }
    Ok(PlanSettings { repair: options.repair.clone().or(settings.plans.repair), ..settings.plans })
}
