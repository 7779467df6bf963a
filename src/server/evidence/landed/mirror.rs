//! A throwaway repository into which a remote's default branch is fetched.
//!
//! It borrows the user's objects, so that little is downloaded, and none of their refs, attributes or
//! settings, so that nothing the run edited shapes a diff. The user's repository is never written.

use std::fs;
use std::path::Path;

use donegate_rules::error::{Context, Error, Result};
use tempfile::TempDir;

use super::Visit;
use crate::server::evidence::change::ChangedFile;
use crate::server::evidence::log::{Commit, RAW_LOG, parse_numstat, parse_raw_log};
use crate::system::git::{Call, Git, Setting};

pub struct Mirror {
    pub git: Git,
    folder: TempDir,
}

impl Mirror {
    pub fn fetch(visit: &Visit<'_>, scratch: &Path) -> Result<Self> {
        let folder = lay_out(visit, scratch).context("cannot make a scratch repository")?;
        let git = Git::unattended(folder.path(), visit.inquiry.env, visit.deadline)
            .bare()
            .configured_only_by(settings(visit));
        let mirror = Self { git, folder };
        mirror.mark_baseline(visit)?;
        match mirror.fetch_refs("+HEAD:refs/confirmed") {
            Err(error) if error.cause.contains("couldn't find remote ref HEAD") => {
                Err(Error::failed("it has no default branch: its HEAD names a branch that does not exist"))
            }
            fetched => fetched.map(|()| mirror),
        }
    }

    pub fn fetch_branches(&self) -> Result<()> {
        self.fetch_refs("+refs/heads/*:refs/branches/*")
    }

    fn fetch_refs(&self, refspec: &str) -> Result<()> {
        self.git.args(["fetch", "--quiet", "--no-tags", "--no-auto-gc", "origin", refspec]).bytes().map(drop)
    }

    /// `git log` of all that was fetched and is new since registration.
    pub fn log_of_all(&self) -> Call {
        self.git.args(["log", "refs/confirmed", "--glob=refs/branches", "--not", "--glob=refs/baseline"])
    }

    /// The commits since registration, oldest first.
    pub fn commits(&self) -> Result<Vec<Commit>> {
        let range = ["--reverse", "refs/confirmed", "--not", "--glob=refs/baseline"];
        let log = self.log(&[&RAW_LOG[..], &range].concat())?;
        Ok(parse_raw_log(&log))
    }

    pub fn diff(&self, commit: &Commit) -> Result<Vec<ChangedFile>> {
        Ok(parse_numstat(&self.log(&["--format=", "-z", "--numstat", "--find-renames", "-1", &commit.id])?))
    }

    fn log(&self, args: &[&str]) -> Result<String> {
        self.git.args(["log", "--first-parent", "-m"]).args(args).text()
    }

    /// Gives a ref to each commit of the baseline that has not been pruned since.
    fn mark_baseline(&self, visit: &Visit<'_>) -> Result<()> {
        let describe = self.git.args(["cat-file", "--batch-check=%(objectname) %(objecttype)"]);
        let found = describe.fed(&visit.inquiry.remotes.baseline).text()?;
        let commits = found.lines().filter_map(|line| line.strip_suffix(" commit"));
        let refs: String = commits.map(|id| format!("{id} refs/baseline/{id}\n")).collect();
        fs::write(self.folder.path().join("packed-refs"), refs).context("cannot write to a scratch repository")
    }
}

fn lay_out(visit: &Visit<'_>, scratch: &Path) -> std::io::Result<TempDir> {
    let remotes = visit.inquiry.remotes;
    fs::create_dir_all(scratch)?;
    let folder = TempDir::new_in(scratch)?;
    let inside = |name| folder.path().join(name);
    fs::create_dir_all(inside("objects/info"))?;
    fs::create_dir(inside("refs"))?;
    fs::write(inside("HEAD"), "ref: refs/heads/unborn\n")?;
    let format = &remotes.object_format;
    let config = format!("[core]\nbare = true\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {format}\n");
    fs::write(inside("config"), config)?;
    fs::write(inside("objects/info/alternates"), remotes.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
    if !remotes.shallow.is_empty() {
        fs::write(inside("shallow"), remotes.shallow.join("\n") + "\n")?;
    }
    Ok(folder)
}

fn settings(visit: &Visit<'_>) -> Vec<Setting> {
    let remotes = visit.inquiry.remotes;
    let mut own = vec![("remote.origin.url", visit.url.as_str()), ("core.hooksPath", "/dev/null")];
    // A shallow fetch during the run leaves refs whose history has gaps: only the baseline is known to be whole.
    if remotes.common_dir.join("shallow").exists() {
        own.push(("core.alternateRefsPrefixes", "refs/none/"));
    }
    if let Some((_, filter)) = visit.settings.iter().find(|(key, _)| key.ends_with(".partialclonefilter")) {
        own.extend([("remote.origin.promisor", "true"), ("remote.origin.partialCloneFilter", filter)]);
    }
    let own = own.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned()));
    remotes.transport(visit.settings).into_iter().chain(own).collect()
}
