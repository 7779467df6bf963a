//! Looks for artifacts in the pull requests that a forge has merged since registration.

mod api;
mod credentials;
mod locate;
mod pulls;

use std::collections::HashMap;
use std::sync::Arc;

use donegate_rules::error::Result;
use parking_lot::Mutex;

use self::api::{Api, Pauses, PullDiff, PullRequest};
pub use self::pulls::{PullText, default_branch, propose};
use super::edits::Version;
use super::{Findings, Question, Via, Visit};
use crate::config::ForgeKind;
use crate::server::evidence::blobs::Blobs;
use crate::server::evidence::change::real_lines;
use crate::server::evidence::log;

const REMEMBERED_DIFFS: usize = 2000;

#[derive(Default)]
pub(super) struct Forges {
    probes: locate::Probes,
    pauses: Pauses,
    /// A merged pull request never changes, so a long list is worked off once.
    diffs: Mutex<HashMap<(String, u64), Arc<PullDiff>>>,
}

impl Forges {
    pub fn search(&self, visit: &Visit<'_>, findings: &mut Findings<'_>) -> Result<()> {
        let Some(forge) = locate::locate(visit, &self.probes) else { return Ok(()) };
        let api = Api::new(visit, &forge, &self.pauses);
        let mut pulls = api.merged_since(visit.inquiry.remotes.taken)?;
        // Merging into a branch that the run made for itself lands nothing.
        pulls.retain(|pull| pull.targets_default_branch() || visit.remote.branches.contains(pull.target()));
        // In a busy repository the time may not suffice for all, so the likeliest go first.
        let local =
            visit.git.args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).text().unwrap_or_default();
        pulls.sort_by_cached_key(|pull| !local.lines().any(|branch| branch == pull.head.name));

        for pull in &pulls {
            if !findings.is_complete() {
                weigh(visit, &api, pull, &*self.diff(&api, pull)?, findings)?;
            }
        }
        Ok(())
    }

    fn diff(&self, api: &Api<'_>, pull: &PullRequest) -> Result<Arc<PullDiff>> {
        let key = (api.repository_url(), pull.number);
        if let Some(diff) = self.diffs.lock().get(&key) {
            return Ok(Arc::clone(diff));
        }
        let diff = Arc::new(api.diff(pull)?);
        let mut diffs = self.diffs.lock();
        if diffs.len() >= REMEMBERED_DIFFS {
            diffs.clear();
        }
        diffs.insert(key, Arc::clone(&diff));
        Ok(diff)
    }
}

/// A file in a pull request is the run's if one of its commits has the run's own version, or else by its likeness.
fn weigh(
    visit: &Visit<'_>,
    api: &Api<'_>,
    pull: &PullRequest,
    diff: &PullDiff,
    findings: &mut Findings<'_>,
) -> Result<()> {
    let named: Vec<_> = diff.written.iter().filter_map(|name| Some((name, findings.about(name)?))).collect();
    if named.is_empty() {
        return Ok(());
    }
    let (via, commits) = (Via::PullRequest { number: pull.number, url: pull.html_url.clone() }, api.commits(pull)?);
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
            let ((blob, content), edits) = (api.content(pull, name)?, visit.local_edits(question.names()));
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
            findings.weigh(via, &written, &real_lines(visit.git, &diff.files, first, last)?)
        }
        None => findings.weigh(via, &written, &diff.files),
    }
    Ok(())
}
