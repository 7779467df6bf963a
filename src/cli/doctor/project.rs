//! The repository that the user is in: whether it can be watched, and its hooks.

use std::path::Path;

use clap::ValueEnum;
use donegate_rules::error::Result;

use super::Finding;
use super::server::watch;
use crate::agents::Agent;
use crate::api::{Registration, Topic};
use crate::cli::setup::{self, Change, Project};
use crate::config::Settings;
use crate::server::Server;
use crate::server::runs::Look;
use crate::system::files;
use crate::system::home::Home;

/// Registers a run on trial, with a store in `scratch`, so that the real one gets no record of it.
pub fn watching(work_tree: &Path, settings: &Settings, scratch: &Path) -> Result<Finding> {
    let home = Home::at(scratch.join("state"));
    home.create()?;
    let server = Server::open(home, Settings { scan_only: settings.scan_only, ..Settings::default() })?;
    let (topic_id, condition, work_dir) = (Topic("doctor".into()), "a trial".into(), work_tree.into());
    let trial = Registration { topic_id, condition, work_dir, checks: Some(Vec::new()), ..Registration::default() };
    let run = server.runs.detail(&server.register(trial)?.run_id, Look::Current)?;
    Ok(match (run.blind_spot, server.runs.status()?.watches.first()) {
        (None, Some(status)) => watch(status),
        (why, _) => Finding::fault(
            "watching",
            format!("claims here would be refused: {}", why.unwrap_or_default()),
            "make it readable, or have git ignore it",
        ),
    })
}

/// A hook is sound if `init` would leave it as it is.
pub fn hooks(work_tree: &Path) -> Result<Vec<Finding>> {
    let project = Project::find(work_tree)?;
    let settings_file = |agent: &Agent| project.root.join(agent.project_settings());
    let has_hook = |agent: &Agent| {
        let text = files::decode(&std::fs::read(settings_file(agent)).unwrap_or_default());
        text.contains("donegate") && text.contains(&format!(" hook {}", agent.name()))
    };
    let agents: Vec<_> = Agent::value_variants().iter().copied().filter(has_hook).collect();
    let changes = setup::install(&project, &agents, &[])?.changes;
    let is_written = |file| changes.iter().any(|change| matches!(change, Change::Write { path, .. } if *path == file));

    let stop_hook = |agent: &Agent| {
        let file = agent.project_settings();
        if is_written(settings_file(agent)) {
            let text = format!(
                "the stop hook in {file} is out of date or calls another program, so {agent} may stop unchecked"
            );
            Finding::fault("hooks", text, format!("`donegate init --agent {}` mends it", agent.name()))
        } else {
            Finding::ok("hooks", format!("{agent} has its stop hook in {file}"))
        }
    };
    let mut findings: Vec<_> = agents.iter().map(stop_hook).collect();
    if agents.is_empty() {
        let text = "no stop hook is installed; `run` attaches its own, but `start` needs one";
        findings.push(Finding::note("hooks", text, "`donegate init`"));
    } else if setup::git_hooks_are_due(&project)? {
        findings.push(Finding::note("hooks", "the git hooks are missing or out of date", "`donegate init`"));
    }
    Ok(findings)
}
