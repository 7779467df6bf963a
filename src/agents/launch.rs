//! Starting a known agent with the stop hook attached to that process alone.

use std::any::Any;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use donegate_rules::error::{Context, Error, Result};
use serde_json::Value;

use super::arguments::{Arguments, Grammar};
use super::{Agent, HookSettings, LARGEST_SETTINGS, claude, codex, gemini, quote, settings};
use crate::system::environment::own_program;
use crate::system::files;
use crate::system::home::HOME_VARIABLE;

/// Names the run whose agent carries its own hook. The hooks in settings files then stand aside, so
/// that neither that agent nor one that it starts claims through them.
pub const ATTACHED_VARIABLE: &str = "DONEGATE_ATTACHED";

const CLIS: [&Cli; 3] = [&claude::CLI, &codex::CLI, &gemini::CLI];
/// Programs that run the rest of their command line.
const WRAPPERS: [&str; 8] = ["env", "timeout", "gtimeout", "nice", "nohup", "time", "caffeinate", "systemd-inhibit"];
/// How `env` is told to start its command in another folder.
const CHANGE_FOLDER: Grammar = Grammar { one_value: "-C --chdir", many_values: "" };
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "bunx", "pnpx"];

/// How one agent's command line is read and extended.
pub(super) struct Cli {
    pub agent: Agent,
    pub package: &'static str,
    pub grammar: Grammar,
    /// The options that name the folder that it works in.
    pub folder: &'static str,
    /// The options that let it write in further folders.
    pub more_folders: &'static str,
    /// Makes it take a prompt on standard input and edit its folder, with nobody to ask.
    pub headless: &'static [&'static str],
    pub prompt: fn(&Arguments) -> Option<String>,
    /// A shell command, given the quoted words that start the agent.
    pub judge: fn(&str, &Arguments) -> String,
    pub attach: fn(&Arguments, &Site, &mut Attachment) -> Result<()>,
}

/// What a hook is attached for.
pub(super) struct Site<'a> {
    pub run: &'a str,
    /// Where the agent starts.
    pub folder: &'a Path,
    /// The shell text that starts this program.
    launcher: String,
}

impl Site<'_> {
    /// The command names its run and home itself, since an agent may scrub its hooks' environment.
    /// `guard` is shell text that goes first.
    pub fn hook(&self, agent: Agent, guard: &str) -> HookSettings {
        HookSettings::new(agent, &format!("{guard}{}", self.launcher), &format!("--run {}", quote(self.run)))
    }
}

/// A command line that starts Claude Code, Codex or Gemini CLI.
pub struct Launch {
    cli: &'static Cli,
    /// The words up to the agent's own name.
    program: Vec<OsString>,
    words: Vec<OsString>,
    arguments: Arguments,
}

/// A launch with the hook in it. Keep it until the agent has exited: it owns the files that the hook lives in.
pub struct Attachment {
    /// Why the agent would skip the hook, each with its remedy.
    pub warnings: Vec<String>,
    run: String,
    program: Vec<OsString>,
    pub(super) words: Vec<OsString>,
    pub(super) files: Vec<Box<dyn Any + Send + Sync>>,
}

impl Launch {
    pub fn recognise(command: &[impl AsRef<OsStr>]) -> Option<Self> {
        let command: Vec<OsString> = command.iter().map(|word| word.as_ref().to_owned()).collect();
        let text: Vec<String> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let first = file_name(text.first()?);
        let names = |cli: &Cli, word: &str| match PACKAGE_RUNNERS.contains(&first) {
            true => word.strip_prefix(cli.package).is_some_and(|rest| rest.is_empty() || rest.starts_with('@')),
            false => file_name(word) == cli.agent.name() && !word.contains('='),
        };
        let reach = if WRAPPERS.contains(&first) || PACKAGE_RUNNERS.contains(&first) { text.len() } else { 1 };
        let (end, cli) =
            (0..reach).find_map(|at| CLIS.into_iter().find(|cli| names(cli, &text[at])).map(|cli| (at + 1, cli)))?;
        let arguments = Arguments::parse(&text[end..], &cli.grammar);
        Some(Self { cli, program: command[..end].to_vec(), words: command[end..].to_vec(), arguments })
    }

    /// For a bare `claude`, `codex` or `gemini`, or a path to one: reads its prompt on standard input,
    /// may edit its folder, and exits.
    pub fn headless(program: &str) -> Option<Self> {
        let cli = Self::recognise(&[program]).filter(|_| !program.contains(char::is_whitespace))?.cli;
        Self::recognise(&[&[program], cli.headless].concat())
    }

    pub fn agent(&self) -> Agent {
        self.cli.agent
    }

    /// The command as it was given, with no hook.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&self.words);
        command
    }

    pub fn prompt(&self) -> Option<String> {
        (self.cli.prompt)(&self.arguments).filter(|prompt| !prompt.trim().is_empty())
    }

    /// The folder that the agent will work in, when the command is started in `here`.
    pub fn work_folder(&self, here: &Path) -> Result<PathBuf> {
        let folder = here.join(self.unwrapped().0).join(self.arguments.value(self.cli.folder).unwrap_or_default());
        folder.canonicalize().map_err(|error| {
            Error::bad_input(format!("the agent is to work in {}: {error}", folder.display())).hint("check the path")
        })
    }

    /// The folder that the wrappers change to, and the words up to the agent's name less those that do so.
    fn unwrapped(&self) -> (PathBuf, Vec<String>) {
        let mut words: Vec<_> = self.program.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let wrappers = Arguments::parse(&words, &CHANGE_FOLDER);
        let changes = || wrappers.all(CHANGE_FOLDER.one_value);
        changes().rev().for_each(|given| _ = words.drain(given.span.clone()));
        (changes().filter_map(|given| given.value.as_ref()).collect(), words)
    }

    /// A run has one repository, so what the agent may write in others is not seen.
    fn other_repositories(&self, here: &Path) -> Vec<PathBuf> {
        let Some(own) = self.work_folder(here).ok().and_then(|folder| donegate_watchers::discover(&folder).ok()) else {
            return Vec::new();
        };
        let words = self.arguments.all(self.cli.more_folders).flat_map(|given| &self.words[given.span.clone()]);
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        let folders = words.iter().flat_map(|word| word.split([',', '='])).map(|word| here.join(word));
        let checkouts =
            folders.filter(|folder| folder.is_dir()).filter_map(|folder| donegate_watchers::discover(&folder).ok());
        checkouts.filter(|other| other.common_dir != own.common_dir).map(|other| other.work_tree).collect()
    }

    /// A judge command that asks the same program and model, headless, with no tools or hooks.
    pub fn judge(&self) -> String {
        // The judge runs in an empty folder.
        let (folder, words) = self.unwrapped();
        let program = words.iter().map(|word| quote(&anchored(&folder, word)));
        (self.cli.judge)(&program.collect::<Vec<_>>().join(" "), &self.arguments)
    }

    /// Attaches the hook of the run with id `run`, for an agent that will start in `folder`.
    pub fn attach(&self, run: &str, folder: &Path) -> Result<Attachment> {
        let mut launcher = quote(&own_program().context("cannot find this program")?.to_string_lossy());
        if let Some(home) = std::env::var_os(HOME_VARIABLE).and_then(|home| std::path::absolute(home).ok()) {
            launcher = format!("env {HOME_VARIABLE}={} {launcher}", quote(&home.to_string_lossy()));
        }
        let unwatched = |other: &PathBuf| {
            format!(
                "the agent may also write in {}, which this run does not watch; `donegate start` there does",
                other.display()
            )
        };
        let mut attachment = Attachment {
            warnings: self.other_repositories(folder).iter().map(unwatched).collect(),
            run: run.to_owned(),
            program: self.program.clone(),
            words: self.words.clone(),
            files: Vec::new(),
        };
        (self.cli.attach)(
            &self.arguments,
            &Site { run, folder: &folder.join(self.unwrapped().0), launcher },
            &mut attachment,
        )?;
        Ok(attachment)
    }
}

impl Attachment {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&self.words);
        command
            .env(ATTACHED_VARIABLE, &self.run)
            .env(gemini::RUN_VARIABLE, &self.run)
            .env_remove(gemini::CHILD_VARIABLE);
        command
    }

    /// Options go first, where no list of values or `--` can swallow them.
    pub(super) fn prepend(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.words.splice(..0, words.into_iter().map(Into::into));
    }

    pub(super) fn warn(&mut self, cause: impl std::fmt::Display, remedy: &str) {
        self.warnings.push(format!("{cause}, so the agent cannot be held before it exits; {remedy}"));
    }
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The absolute form of a word that is a relative path to a file, else the word.
fn anchored(folder: &Path, word: &str) -> String {
    let path = std::path::absolute(folder.join(word)).ok().filter(|path| word.contains('/') && path.is_file());
    path.map_or_else(|| word.to_owned(), |path| path.to_string_lossy().into_owned())
}

pub(super) fn quoted(words: impl Iterator<Item = String>) -> String {
    words.map(|word| format!(" {}", quote(&word))).collect()
}

/// The folder that `variable` names, else `default` in the user's home.
pub(super) fn home_folder(variable: &str, default: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join(default), PathBuf::from)
}

pub(super) fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false"))
}

/// The value at a JSON pointer in the last of `files` that sets it. Broken files are the agent's to report.
pub(super) fn setting<'a>(files: &'a [PathBuf], pointer: &str) -> Option<(&'a Path, Value)> {
    files.iter().rev().find_map(|file| {
        let text = files::read_text(file, LARGEST_SETTINGS).ok()??;
        Some((file.as_path(), settings::parse(&text).ok()?.to_serde_value()?.pointer(pointer)?.clone()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(line: &str) -> Option<Launch> {
        Launch::recognise(&shlex::split(line).unwrap())
    }

    #[test]
    fn finds_the_prompt() {
        for (line, prompt) in [
            ("claude", None),
            ("claude 'fix it'", Some("fix it")),
            ("/opt/bin/claude -p --model opus 'fix it' --max-turns 9", Some("fix it")),
            ("claude -p 'fix it' --allowedTools Bash Edit", Some("fix it")),
            ("claude --add-dir a b -- --fix", Some("--fix")),
            ("claude -p '- fix a=b\n- test'", Some("- fix a=b\n- test")),
            ("claude --resume abc", None),
            ("claude --resume --model=opus go", Some("go")),
            ("codex -m o3 'fix it'", Some("fix it")),
            ("codex exec -c a=b -s read-only 'fix it' --json", Some("fix it")),
            ("codex exec", None),
            ("codex exec -", None),
            ("codex resume 0199", None),
            ("codex exec resume 0199 'go on'", Some("go on")),
            ("codex exec resume --last 'go on'", Some("go on")),
            ("gemini -m flash -p 'fix it' --yolo", Some("fix it")),
            ("gemini --prompt-interactive=go", Some("go")),
            ("gemini -y fix it", Some("fix it")),
            ("timeout 2h env A=/x/codex claude go", Some("go")),
            ("npx -y @openai/codex@latest exec go", Some("go")),
        ] {
            assert_eq!(launch(line).expect(line).prompt().as_deref(), prompt, "{line}");
        }
    }

    #[test]
    fn other_programs_are_not_agents() {
        for line in ["echo claude", "claude-monitor", "npx claude", "sh -c claude", "env A=1 make"] {
            assert!(launch(line).is_none(), "{line}");
        }
        assert!(Launch::headless("echo hi >out/claude").is_none());
    }

    #[test]
    fn the_judge_keeps_the_model_and_none_of_the_freedoms() {
        let judge = launch("codex exec -m o3 -c model_provider=x -c sandbox_mode=y --yolo 'fix it'").unwrap().judge();
        assert!(judge.starts_with("codex exec -m o3 -c 'model_provider=x' --"), "{judge}");
        assert!(launch("env -C app A=1 codex -C src").unwrap().judge().starts_with("env 'A=1' codex exec --"));
        assert!(["sandbox_mode", "yolo", "fix it"].iter().all(|word| !judge.contains(word)), "{judge}");
    }
}
