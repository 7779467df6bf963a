//! Looks for artifacts in the pull requests that a forge has merged since registration.

use std::collections::HashMap;
use std::sync::Arc;

use donegate_rules::error::Result;
use parking_lot::Mutex;

use super::api::{Api, Pauses};
use super::interface::{Forge, Merged, PullDiff};
use super::locate::{Probes, locate};
use super::{connect, credentials};
use crate::server::evidence::blobs::Blobs;
use crate::server::evidence::change::{ChangedFile, real_lines};
use crate::server::evidence::landed::edits::Version;
use crate::server::evidence::landed::{Findings, Question, Via, Visit};
use crate::server::evidence::log;
use crate::system::git::Git;

const REMEMBERED_DIFFS: usize = 2000;

#[derive(Default)]
pub struct Forges {
    probes: Probes,
    pauses: Pauses,
    /// By its address. A merged pull request never changes, so a long list is worked off once.
    diffs: Mutex<HashMap<String, Arc<PullDiff>>>,
}

impl Forges {
    pub fn search(&self, visit: &Visit<'_>, findings: &mut Findings<'_>) -> Result<()> {
        let Some(location) = locate(visit, &self.probes) else { return Ok(()) };
        let authorization = credentials::authorization(visit, &location);
        let forge = connect(Api::new(&location, authorization, &self.pauses, visit.inquiry.env, visit.deadline));
        let mut pulls = forge.merged_since(visit.inquiry.remotes.taken)?;
        // Merging into a branch that the run made for itself lands nothing.
        pulls.retain(|pull| pull.targets_default_branch || visit.remote.branches.contains(&pull.target));
        // In a busy repository the time may not suffice for all, so the likeliest go first.
        let local =
            visit.git.args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).text().unwrap_or_default();
        pulls.sort_by_cached_key(|pull| !local.lines().any(|branch| branch == pull.branch));

        for pull in &pulls {
            if !findings.is_complete() {
                weigh(visit, &*forge, pull, &*self.diff(&*forge, pull)?, findings)?;
            }
        }
        Ok(())
    }

    fn diff(&self, forge: &dyn Forge, pull: &Merged) -> Result<Arc<PullDiff>> {
        if let Some(diff) = self.diffs.lock().get(&pull.url) {
            return Ok(Arc::clone(diff));
        }
        let diff = Arc::new(forge.diff(pull.number)?);
        let mut diffs = self.diffs.lock();
        if diffs.len() >= REMEMBERED_DIFFS {
            diffs.clear();
        }
        diffs.insert(pull.url.clone(), Arc::clone(&diff));
        Ok(diff)
    }
}

/// A file in a pull request is the run's if one of its commits has the run's own version, or else by its likeness.
fn weigh(
    visit: &Visit<'_>,
    forge: &dyn Forge,
    pull: &Merged,
    diff: &PullDiff,
    findings: &mut Findings<'_>,
) -> Result<()> {
    let named: Vec<_> = diff.written.iter().filter_map(|name| Some((name, findings.about(name)?))).collect();
    if named.is_empty() {
        return Ok(());
    }
    let (via, commits) = (Via::PullRequest { number: pull.number, url: pull.url.clone() }, forge.commits(pull.number)?);
    let in_commits = |question: &Question| -> Vec<_> {
        let names = question.names().filter(|name| !name.contains('\n'));
        names.flat_map(|name| commits.iter().map(move |commit| format!("{commit}:{name}"))).collect()
    };
    let names = named.iter().flat_map(|(_, question)| [question.versions.clone(), in_commits(question)].concat());
    let blobs = Blobs::load(visit.git, &names.collect::<Vec<_>>())?;
    let mut written = Vec::new();
    for (name, question) in named {
        let is_carried =
            in_commits(question).iter().filter_map(|it| blobs.id(it)).any(|it| question.versions.contains(it));
        let is_reworked = || -> Result<bool> {
            let ((blob, content), edits) = (forge.file(&pull.head, name)?, visit.local_edits(question.names()));
            Ok(edits
                .grown_from(&question.drafts(&blobs), &[Version { blob: &blob, content: &content }])
                .contains(&*blob))
        };
        if (is_carried && !question.has_namesake) || is_reworked()? {
            written.push(question);
        } else {
            findings.meet_stranger(&via, name);
        }
    }
    // The forges list commits in different orders, and this clone may lack the latest.
    let here = log::of(visit.git, &commits.into_iter().collect(), &["--format=%H %P"])?;
    let here: Vec<_> = here.lines().filter_map(|line| line.split_once(' ')).collect();
    let first = here.iter().find(|(_, parent)| here.iter().all(|(id, _)| id != parent));
    let last = here.iter().find(|(id, _)| here.iter().all(|(_, parent)| id != parent));
    match first.zip(last) {
        Some(((first, _), (last, _))) => {
            findings.weigh(via, &written, &real_lines(visit.git, &counted(visit.git, diff, first, last)?, first, last)?)
        }
        None => findings.weigh(via, &written, &diff.files),
    }
    Ok(())
}

/// The diff's files, with this clone's count of the lines that the forge left out.
fn counted(git: &Git, diff: &PullDiff, first: &str, last: &str) -> Result<Vec<ChangedFile>> {
    let mut files = diff.files.clone();
    if diff.uncounted.is_empty() {
        return Ok(files);
    }
    let printed = git.args(["diff-tree", "-r", "-z", "--numstat", &format!("{first}^"), last]).text()?;
    let lines: HashMap<_, _> = log::parse_numstat(&printed).into_iter().map(|file| (file.path, file.lines)).collect();
    for file in files.iter_mut().filter(|file| diff.uncounted.contains(&file.path)) {
        file.lines = lines.get(&file.path).copied().unwrap_or(0);
    }
    Ok(files)
}
