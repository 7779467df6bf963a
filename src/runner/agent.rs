//! The command that is an agent, a fixer or a reviewer.

use std::path::Path;
use std::process::Command;

use donegate_rules::error::Result;
use donegate_rules::secret::Scrubber;

use super::commands::shell;
use crate::agents::{self, Attachment, Launch};

#[derive(Clone)]
pub struct Agent {
    pub line: String,
}

/// An agent, ready to start.
pub struct Invocation {
    pub command: Command,
    /// It has the stop hook, for as long as this is kept.
    pub attachment: Option<Attachment>,
}

impl Agent {
    /// A known agent's CLI, unless the command line needs a shell to mean what it says.
    fn launch(&self) -> Option<Launch> {
        let is_plain = !self.line.contains(['$', '`', '|', '&', ';', '<', '>', '~', '\n']);
        let words = shlex::split(&self.line).filter(|_| is_plain)?;
        Launch::headless(&self.line).or_else(|| Launch::recognise(&words))
    }

    pub fn known(&self) -> Option<agents::Agent> {
        self.launch().map(|launch| launch.agent())
    }

    /// `run` is the run that the stop hook holds it to. It starts in `folder`, which is in `worktree`.
    pub(super) fn invoke(
        &self,
        run: Option<&str>,
        worktree: &Path,
        folder: &Path,
        gates: &[String],
    ) -> Result<Invocation> {
        let Some(launch) = self.launch() else {
            return Ok(Invocation { command: shell(&self.line), attachment: None });
        };
        let attachment = run.map(|run| launch.attach(run, folder)).transpose()?;
        let mut command = attachment.as_ref().map_or_else(|| launch.command(), Attachment::command);
        // Somebody who gives the whole line has chosen its permissions and its output.
        if Launch::headless(&self.line).is_some() {
            command.args(options(launch.agent(), (worktree != folder).then_some(worktree), gates));
        }
        Ok(Invocation { command, attachment })
    }
}

/// They make the CLI report what it used, and let it edit the whole `worktree` and run the gates.
fn options(agent: agents::Agent, worktree: Option<&Path>, gates: &[String]) -> Vec<String> {
    // These CLIs ask about each command of a line by itself.
    let commands = gates.iter().flat_map(|gate| gate.split(['&', '|', ';', '\n'])).map(str::trim);
    let commands = commands.filter(|it| it.len() > 1 && !it.contains(['(', ')']) && Scrubber::command(it) == *it);
    let commands = commands.map(|command| command.trim_end_matches(" 2>"));
    let (output, more_folders, allowed): (&[&str], _, Vec<_>) = match agent {
        agents::Agent::Claude => {
            let rules = commands.flat_map(|command| [format!("Bash({command})"), format!("Bash({command} *)")]);
            (&["--output-format", "json"], "--add-dir", rules.map(|rule| format!("--allowedTools={rule}")).collect())
        }
        agents::Agent::Gemini => {
            let rules = commands.map(|command| format!("--allowed-tools=run_shell_command({command})"));
            (&["--output-format", "json"], "--include-directories", rules.collect())
        }
        // Its sandbox runs any command.
        _ => (&["--json"], "--add-dir", Vec::new()),
    };
    let folder = worktree.map(|worktree| format!("{more_folders}={}", worktree.display()));
    output.iter().map(ToString::to_string).chain(folder).chain(allowed).collect()
}
