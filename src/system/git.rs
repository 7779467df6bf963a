//! The `git` program.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::failure::{Ending, tail};
use regex::Regex;

use crate::system::environment;
use crate::system::environment::Environment;
use crate::system::job::Job;

/// They would point git, ours or an agent's, at another checkout. A git hook or alias sets them.
pub const LOCATING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// Of git's own variables, only those that configure it or reach a remote pass to an unattended call.
const PASSED_PREFIXES: [&str; 8] =
    ["GIT_CONFIG_", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ASKPASS", "GIT_EXEC_PATH", "GIT_ALLOW_"];

const UNATTENDED: [(&str, &str); 8] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("LC_ALL", "C"),
];

const KEPT_COMPLAINT: usize = 600;

static USER_INFO: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("a valid pattern"));

/// One entry of git's configuration.
pub type Setting = (String, String);

/// Where and how git runs.
#[derive(Clone)]
pub struct Git {
    /// A whole path, with which a child is spawned without copying this process.
    program: PathBuf,
    folder: PathBuf,
    env: Environment,
    options: Vec<OsString>,
    deadline: Option<Instant>,
}

impl Git {
    /// For writing on the user's behalf: it has this process's variables, and nothing cuts it off halfway.
    pub fn as_user(folder: &Path) -> Self {
        let mut env = environment::current();
        env.retain(|name, _| !LOCATING_VARIABLES.contains(&name.as_str()));
        Self::new(folder, env, None)
    }

    /// For reading: it never prompts, takes no optional lock, and is stopped at the deadline.
    pub fn unattended(folder: &Path, env: &Environment, deadline: Instant) -> Self {
        let mut env = env.clone();
        env.retain(|name, _| !name.starts_with("GIT_") || PASSED_PREFIXES.iter().any(|kept| name.starts_with(kept)));
        env.extend(UNATTENDED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self::new(folder, env, Some(deadline))
    }

    fn new(folder: &Path, env: Environment, deadline: Option<Instant>) -> Self {
        let program = which::which_in("git", env.get("PATH"), "/").unwrap_or_else(|_| "git".into());
        Self { program, folder: folder.to_owned(), env, options: Vec::new(), deadline }
    }

    /// Names its folder outright as the git folder, as `safe.bareRepository` may demand.
    pub fn bare(self) -> Self {
        self.var("GIT_DIR", ".")
    }

    /// What comes before the command's name in every call.
    pub fn options(mut self, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.options.extend(options.into_iter().map(|option| option.as_ref().to_owned()));
        self
    }

    pub fn var(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    /// The settings travel in the environment, since they may hold credentials.
    pub fn overridden_by(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        let given: usize = self.env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for (index, (key, value)) in (given..).zip(settings) {
            self = self
                .var(&format!("GIT_CONFIG_KEY_{index}"), key)
                .var(&format!("GIT_CONFIG_VALUE_{index}"), value)
                .var("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        self
    }

    /// Replaces the user's and the system's configuration.
    pub fn configured_only_by(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        self.env.retain(|name, _| !name.starts_with("GIT_CONFIG_"));
        self.overridden_by(settings.into_iter().chain([("core.attributesFile".to_owned(), "/dev/null".to_owned())]))
            .var("GIT_CONFIG_GLOBAL", "/dev/null")
            .var("GIT_CONFIG_NOSYSTEM", "1")
            .var("GIT_ATTR_NOSYSTEM", "1")
    }

    pub fn args(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Call {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).env_clear().envs(&self.env).args(&self.options).args(args);
        // In its own group, Ctrl-C does not reach it.
        command.stdin(Stdio::null()).process_group(0);
        Call { command, input: Vec::new(), deadline: self.deadline }
    }

    pub fn settings(&self) -> Result<Vec<Setting>> {
        let listing = self.args(["config", "--list", "-z"]).text()?;
        let entries = listing.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }
}

/// One call of git.
#[must_use]
pub struct Call {
    command: Command,
    input: Vec<u8>,
    deadline: Option<Instant>,
}

impl Call {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Lines for its standard input.
    pub fn fed(mut self, lines: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.input = join(lines, b'\n');
        self
    }

    /// Git keeps the file open, and so shares any lock on it, for as long as it runs.
    pub fn holding(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// For a caller that runs it as a job of its own.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs it with a `-z` list of paths on standard input, unless the list is empty.
    pub fn for_paths<'a>(mut self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        self.input = join(paths, 0);
        if self.input.is_empty() { Ok(()) } else { self.bytes().map(drop) }
    }

    /// What it printed, less the last line end.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// What it printed under `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(split(&self.bytes()?, 0).collect())
    }

    /// What it printed. An error holds git's own words, less any credentials in URLs.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let (ending, printed, complaint) = match self.deadline {
            Some(deadline) => self.run_until(deadline),
            None => self.run_to_its_end().context("cannot run git")?,
        };
        match ending {
            Ending::Exited(0) => Ok(printed),
            Ending::Exited(_) if !complaint.is_empty() => {
                let complaint = USER_INFO.replace_all(&complaint, "://");
                let words: Vec<_> = tail(&complaint, KEPT_COMPLAINT).split_whitespace().collect();
                Err(Error::failed(format!("git failed: {}", words.join(" "))))
            }
            ending => Err(Error::failed(format!("git {ending}"))),
        }
    }

    fn run_until(self, deadline: Instant) -> (Ending, Vec<u8>, String) {
        let mut printed = Vec::new();
        let job = Job::new(self.command, deadline.saturating_duration_since(Instant::now()));
        let outcome = job.input(&self.input).stdout_to(&mut printed).run();
        (outcome.ending, printed, outcome.output)
    }

    /// Unlike a job, it outlives this process, and its input is a file that is whole whatever becomes of us.
    fn run_to_its_end(mut self) -> io::Result<(Ending, Vec<u8>, String)> {
        if !self.input.is_empty() {
            let mut file = tempfile::tempfile()?;
            file.write_all(&self.input)?;
            file.rewind()?;
            self.command.stdin(file);
        }
        let output = self.command.output()?;
        Ok((output.status.into(), output.stdout, String::from_utf8_lossy(&output.stderr).into_owned()))
    }
}

/// The paths in a list that git printed.
pub fn split(list: &[u8], separator: u8) -> impl Iterator<Item = PathBuf> {
    list.split(move |byte| *byte == separator)
        .filter(|path| !path.is_empty())
        .map(|path| OsStr::from_bytes(path).into())
}

fn join(items: impl IntoIterator<Item = impl AsRef<OsStr>>, terminator: u8) -> Vec<u8> {
    items.into_iter().flat_map(|item| [item.as_ref().as_bytes(), &[terminator]].concat()).collect()
}
