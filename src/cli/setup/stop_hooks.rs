//! The stop hook in each agent's project settings.

use clap::ValueEnum;
use donegate_rules::error::{Error, Result};

use super::{Program, Project, Steps, originals};
use crate::agents::{Agent, HookSettings, LARGEST_SETTINGS, quote};
use crate::system::files;

/// The agents that are installed, or that the project or its user has settings for.
pub fn detect_agents(project: &Project) -> Vec<Agent> {
    let home = std::env::home_dir().unwrap_or_default();
    let is_used = |agent: &Agent| {
        let folder = format!(".{}", agent.name());
        let (program, instructions) = match agent {
            Agent::Claude => ("claude", "CLAUDE.md"),
            Agent::Codex => ("codex", ".codex"),
            Agent::Gemini => ("gemini", "GEMINI.md"),
            Agent::Cursor => ("cursor-agent", ".cursorrules"),
            Agent::Copilot => ("copilot", ".github/copilot-instructions.md"),
        };
        let traces = [home.join(&folder), project.root.join(&folder), project.root.join(instructions)];
        traces.iter().any(|trace| trace.exists()) || which::which(program).is_ok()
    };
    Agent::value_variants().iter().copied().filter(is_used).collect()
}

pub(super) fn install(project: &Project, agent: Agent, program: &Program, steps: &mut Steps) -> Result<()> {
    // These files get committed: for a colleague without the program, the hook does nothing.
    let program = if program.is_on_path { "donegate".to_owned() } else { quote(&program.path.to_string_lossy()) };
    let hook = HookSettings::new(agent, &format!("command -v {program} >/dev/null || exit 0; {program}"), "");
    let file = agent.project_settings();
    let before = files::read_text(&project.root.join(file), LARGEST_SETTINGS)?.unwrap_or_default();
    if before.contains(char::REPLACEMENT_CHARACTER) {
        return Err(in_file(file, &Error::bad_input("some of it is not UTF-8, and an edit would lose that")));
    }
    let after = hook.add_to(&before).map_err(|error| in_file(file, &error))?;
    if agent != Agent::Gemini && serde_json::from_str::<serde::de::IgnoredAny>(&after).is_err() {
        steps.notes.push(format!("{file} has comments or trailing commas, for which {agent} may ignore all of it"));
    }
    if after == before {
        return Ok(());
    }
    steps.changes.extend(originals::edit(project, file, after));
    steps.notes.extend(
        match agent {
            Agent::Codex => Some("Codex skips a hook until you trust it: start codex here and enter /hooks"),
            Agent::Gemini => Some("Gemini CLI skips this hook until you trust the folder: enter /permissions in it"),
            Agent::Copilot => Some("Copilot CLI skips this hook until you trust the folder: start copilot here once"),
            Agent::Claude | Agent::Cursor => None,
        }
        .map(str::to_owned),
    );
    Ok(())
}

pub(super) fn uninstall(project: &Project, agent: Agent, steps: &mut Steps) -> Result<()> {
    let (file, hook) = (agent.project_settings(), HookSettings::new(agent, "donegate", ""));
    let strip = |text: &str| match text.contains("donegate") {
        true => hook.remove_from(text).map_err(|error| in_file(file, &error)),
        false => Ok(Some(text.to_owned())),
    };
    steps.changes.extend(originals::undo(project, file, strip)?);
    Ok(())
}

fn in_file(file: &str, error: &Error) -> Error {
    Error::bad_input(format!("{file}: {error}")).hint("correct it and run this again; nothing was changed")
}
