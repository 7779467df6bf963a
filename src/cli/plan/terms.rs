//! Settles which commands a plan runs with. Those that come from the project's files need approval.

use std::collections::BTreeSet;
use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::{Plan, PlanSettings};

use super::run::Args;
use crate::checks::approval::{Approvals, ProjectCommands, without_blanks};
use crate::cli::approval;
use crate::cli::ui::count;
use crate::config::Settings;
use crate::runner::{Gates, Repository};
use crate::system::home::Home;

/// With no gate in the plan or on the command line, the project's checks or its tests are the gates.
pub fn settle(options: &Args, plan: &mut Plan, home: &Home, repository: &Repository) -> Result<(Gates, PlanSettings)> {
    let Repository { checkout: work_tree, subfolder, .. } = repository;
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

    let mut gates = Gates { added: without_blanks(&options.gate), ..Gates::default() };
    if !plan.has_gates() && gates.added.is_empty() {
        let ProjectCommands { commands, detected } = ProjectCommands::of(work_tree, subfolder, &settings)?;
        match (is_approved(&commands)?, detected) {
            (true, true) => gates.fallback = commands.iter().map(|command| from_the_top(command, subfolder)).collect(),
            (true, false) => gates.fallback = without_blanks(&settings.checks),
            (false, true) => plan.notes.push(format!("with --trust, `{}` would be the gate", commands.concat())),
            (false, false) => return Err(unapproved(&commands)),
        }
    }
    let open = plan.tasks.iter().filter(|task| !task.ticked);
    let proposed = Vec::from_iter(open.flat_map(|task| task.proposed_gates.clone()).collect::<BTreeSet<_>>());
    if is_approved(&proposed)? {
        gates.approved = proposed;
    } else {
        plan.notes
            .push(format!("with --trust, the tasks' own {} would be gates too", count(proposed.len(), "command")));
    }

    let own_repair = Settings::of_server(home)?.plans.repair;
    let projects = Vec::from_iter(settings.plans.repair.clone().filter(|repair| own_repair.as_ref() != Some(repair)));
    if options.repair.is_none() && !is_approved(&projects)? {
        return Err(unapproved(&projects));
    }
    Ok((gates, PlanSettings { repair: options.repair.clone().or(settings.plans.repair), ..settings.plans }))
}

/// A detected command is written for the top of the work tree, and gates start in the caller's folder.
fn from_the_top(command: &str, subfolder: &Path) -> String {
    match subfolder.iter().count() {
        0 => command.to_owned(),
        depth => format!("cd {} && {command}", vec![".."; depth].join("/")),
    }
}
