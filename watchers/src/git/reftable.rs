//! References kept in a reftable, which gix cannot read: the `git` program gives the same facts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::refs::{Backend, Head, LogEntry, STASH};
use crate::error::{self, Result, Trouble};
use crate::id::Id;

const DEADLINE: Duration = Duration::from_secs(20);

pub(crate) struct Reftable {
    common_dir: PathBuf,
    /// The lines already reported, by git folder. Log entries carry no position that would last.
    reported: HashMap<PathBuf, HashSet<String>>,
    /// Read with one command for all references, and handed out by name.
    unreported: HashMap<String, Vec<LogEntry>>,
    trouble: Trouble,
}

impl Reftable {
    /// Fails where git cannot read the repository either, since silence would pass for "no commits".
    pub fn open(common_dir: &Path, trouble: Trouble) -> Result<Self> {
        git(common_dir, &["rev-parse", "--git-dir"]).map_err(|cause| {
            error::git(
                common_dir,
                format!("it has a reftable, which needs git 2.45 or later on the server's PATH ({cause})"),
            )
        })?;
        Ok(Self { common_dir: common_dir.to_owned(), reported: HashMap::new(), unreported: HashMap::new(), trouble })
    }

    /// After one failure nothing more is asked. A worktree that git is adding or removing has no answer yet.
    fn git(&self, git_dir: &Path, arguments: &[&str]) -> String {
        let is_whole = || ["HEAD", "commondir", "reftable/tables.list"].iter().all(|name| git_dir.join(name).exists());
        let answer = self.trouble.cause().is_none().then(|| git(git_dir, arguments));
        let answer = answer.filter(|answer| answer.is_ok() || git_dir == self.common_dir || is_whole());
        answer.and_then(|answer| self.trouble.check(answer)).unwrap_or_default()
    }

    fn read_logs(&mut self, git_dir: &Path, refs: &[&str]) -> HashMap<String, Vec<LogEntry>> {
        let walk =
            ["log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--date=unix", "--format=%H %gD %gs"];
        let text = self.git(git_dir, &[&walk, refs, &["--"]].concat());
        let reported = self.reported.entry(git_dir.to_owned()).or_default();
        let (mut logs, mut previous) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (line, (name, entry)) in text.lines().rev().filter_map(|line| Some((line, parse(line)?))) {
            let old = previous.insert(name, entry.new);
            if reported.insert(line.to_owned()) {
                logs.entry(name.to_owned()).or_default().push(LogEntry { old, ..entry });
            }
        }
        logs
    }
}

impl Backend for Reftable {
    fn head(&mut self, git_dir: &Path) -> Head {
        let commit = Id::parse(self.git(git_dir, &["rev-parse", "--quiet", "--verify", "HEAD"]).trim_end().as_bytes());
        Head {
            commit,
            branch: self.git(git_dir, &["symbolic-ref", "--quiet", "HEAD"]).lines().next().map(str::to_owned),
        }
    }

    fn head_log(&mut self, git_dir: &Path) -> Vec<LogEntry> {
        self.read_logs(git_dir, &["HEAD"]).into_values().flatten().collect()
    }

    fn tips(&mut self, _: Option<&BTreeSet<String>>) -> BTreeMap<String, Option<Id>> {
        // A symbolic reference moves with its target, and has no log that says how.
        let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
        let text = self.git(&self.common_dir, &["for-each-ref", format]);
        // A reference that is made between the two commands is asked for only after the next.
        for (name, entries) in self.read_logs(&self.common_dir.clone(), &["--glob=refs/*"]) {
            self.unreported.entry(name).or_default().extend(entries);
        }
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(hex, name)| (name.to_owned(), Id::parse(hex.as_bytes()))).collect()
    }

    fn logs(&mut self, names: &[&str]) -> Vec<Vec<LogEntry>> {
        names.iter().map(|name| self.unreported.remove(*name).unwrap_or_default()).collect()
    }

    fn stashes(&self) -> Vec<Id> {
        let list = self.git(&self.common_dir, &["rev-list", "--walk-reflogs", "--ignore-missing", STASH, "--"]);
        list.lines().filter_map(|hex| Id::parse(hex.as_bytes())).collect()
    }
}

/// A line is `ID NAME@{TIME} MESSAGE`.
fn parse(line: &str) -> Option<(&str, LogEntry)> {
    let (hex, rest) = line.split_once(' ')?;
    let (name, rest) = rest.split_once("@{")?;
    let (time, message) = rest.split_once('}')?;
    let message = message.trim_start().to_owned();
    Some((name, LogEntry { old: None, new: Id::parse(hex.as_bytes())?, time: time.parse().ok()?, message }))
}

/// What the command printed. With `--quiet`, status 1 and no complaint mean that there is no such reference.
fn git(git_dir: &Path, arguments: &[&str]) -> io::Result<String> {
    let mut streams = [tempfile::tempfile()?, tempfile::tempfile()?];
    let mut command = Command::new("git");
    command.env("GIT_DIR", git_dir).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_NO_LAZY_FETCH", "1");
    command.args(arguments).stdin(Stdio::null()).stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?);
    let mut child = command.spawn()?;
    let Some(status) = child.wait_timeout(DEADLINE)? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::other(format!("`git {}` gave no answer in {DEADLINE:?}", arguments[0])));
    };
    let [printed, complaint] = streams.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| String::from_utf8_lossy(&bytes).into_owned())
    });
    match (status.code(), complaint?.trim()) {
        (Some(0), _) => printed,
        (Some(1), "") if arguments.contains(&"--quiet") => printed,
        (_, complaint) => Err(io::Error::other(format!("`git {}` ended with {status}: {complaint}", arguments[0]))),
    }
}
