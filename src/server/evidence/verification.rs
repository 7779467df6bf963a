//! The ceremony: the server checks an artifact as it is now, and records a pass against that content.

use std::io::Read;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::declared::PathReader;
use donegate_rules::verdict::reports::report_path;
use donegate_rules::verdict::wording::Failures;
use donegate_rules::verdict::{Artifact, Class, Clearance, State, wording};
use donegate_watchers::{Id, names};

use super::Evidence;
use super::examiner::{Examiner, Memory, Site};
use crate::api::{CeremonyRequest, CeremonyResult};
use crate::server::evidence::ceremony::{Claimant, Report, Vouchers};
use crate::server::evidence::judge::{self, Prompt};
use crate::server::evidence::work::FileWork;
use crate::server::runs::{Look, OpenRun, RunTable};

/// By artifact number. Lines stay taken while a pass has lapsed, since it returns with its content.
pub(super) const VOUCHERS: RunTable<Vouchers> = RunTable::new("vouchers");

/// More than a judge is shown of an artifact.
const READ_LIMIT: u64 = 128 * 1024;
const LISTED_PATHS: usize = 10;

/// An artifact as the ceremony found it.
struct Candidate {
    path: String,
    number: u64,
    blob: Id,
    root: PathBuf,
    needs_report: bool,
    /// The other documents that are still unbuilt.
    rivals: Vec<String>,
    taken: Vec<(String, Vouchers)>,
}

/// A document's report, and the changes that it names.
struct Proof {
    report: Report,
    named: Vec<FileWork>,
    vouchers: Vouchers,
}

impl Evidence {
    pub fn verify(&self, request: &CeremonyRequest) -> Result<CeremonyResult> {
        let ids = match &request.topic_id {
            Some(topic) => vec![self.runs.resolve(&topic.0)?],
            None => self.runs.live(),
        };
        let mut found = Vec::new();
        for id in ids {
            let meant = self.runs.with_run(&id, Look::Current, |open| Ok(meaning_of(open, &request.spec_path)))?;
            match meant {
                Some((path, is_artifact)) if is_artifact || request.topic_id.is_some() => found.push((id, path)),
                None if request.topic_id.is_some() => {
                    let error =
                        Error::bad_input(format!("{:?} is no file inside the run's work trees", request.spec_path));
                    return Err(error.hint("write `specPath` as the hold names it"));
                }
                _ => {}
            }
        }
        let outcome = match &found[..] {
            [(id, path)] => self.examiner(id)?.hold_ceremony(path),
            [] => Err(Error::failed(format!("no live run has the artifact {}.", wording::inline(&request.spec_path)))),
            _ => return Err(Error::bad_input("several live runs have this artifact").hint("send a `topicId`")),
        };
        Ok(CeremonyResult { passed: outcome.is_ok(), reason: outcome.unwrap_or_else(|failure| failure.to_string()) })
    }

    /// Holds the ceremony for each script and runbook, and for each document that has its report.
    pub fn verify_ready(&self, id: &str) -> Result<Failures> {
        let present = self.runs.with_run(id, Look::AsItIs, |open| {
            let place = |(path, it): (&str, &Artifact)| {
                Some((path.to_owned(), open.has_been(it, Class::needs_report), root_of(open, path)?))
            };
            Ok(open.ledger.holding().filter_map(place).collect::<Vec<_>>())
        })?;
        let (examiner, mut failures) = (self.examiner(id)?, Failures::new());
        for (path, needs_report, root) in present {
            let is_ready = !needs_report || !matches!(Report::of(&path, &root), Ok(None));
            if is_ready && let Err(failure) = examiner.hold_ceremony(&path) {
                failures.entry(failure.to_string()).or_default().push(path);
                // A judge that is down would take its whole time-out again for each artifact.
                if failure.cause.starts_with(judge::FAILED) {
                    break;
                }
            }
        }
        Ok(failures)
    }
}

impl Examiner<'_> {
    /// The words for a pass, or as the error what is missing. The cheapest steps come first.
    fn hold_ceremony(&self, path: &str) -> Result<String> {
        let memory = &mut *self.memory.lock();
        let Some(candidate) =
            self.evidence.runs.with_run(&self.run.id, Look::Current, |open| candidate(self.evidence, open, path))?
        else {
            return Ok(format!("{} does not hold the run, and needs no ceremony.", wording::inline(path)));
        };
        let site = &mut self.site(&candidate.root);
        let proof = candidate.needs_report.then(|| self.proof(site, &candidate)).transpose()?;
        let judged = self.examine(memory, site, path, proof.as_ref())?;
        let vouchers = proof.map(|proof| proof.vouchers).unwrap_or_default();
        self.evidence.runs.with_run(&self.run.id, Look::Current, |open| {
            record_pass(self.evidence, open, &candidate, judged, &vouchers)
        })
    }

    fn proof(&self, site: &Site, candidate: &Candidate) -> Result<Proof> {
        let Candidate { path, root, taken, .. } = candidate;
        let report = Report::of(path, root)?.ok_or_else(|| {
            Error::failed(format!(
                "it has no convergence report. Build what it describes, then write {}, naming the files that carry it out.",
                wording::inline(&report_path(path))
            ))
        })?;
        let mut named = self.work(site, |file| report.names(file))?;
        let rivals: Vec<_> = candidate.rivals.iter().filter_map(|rival| Report::of(rival, root).ok()?).collect();
        let contested = |file: &str| rivals.iter().any(|rival| rival.names(file));
        let is_here = |document: &str| names::on_disk(root, document).exists();
        let claimant = Claimant { report: &report, contested: &contested, taken, is_here: &is_here };
        let vouchers = claimant.vouchers(&named).map_err(Error::failed)?;
        named.retain(|file| report.names(&file.path));
        Ok(Proof { report, named, vouchers })
    }

    /// Returns whether a judge has seen it.
    fn examine(&self, memory: &mut Memory, site: &mut Site, path: &str, proof: Option<&Proof>) -> Result<bool> {
        let checks = self.run.terms.all_checks();
        self.check(&mut memory.checks, site, &checks)?;
        let ruling = self.ask(|| {
            let (facts, text) = (self.facts_about(site, &checks)?, opening(&names::on_disk(&site.root, path)));
            Ok(match proof {
                Some(Proof { report, named, .. }) => Prompt::document(
                    &facts,
                    path,
                    &text,
                    &report.text,
                    &named.iter().map(FileWork::diff).collect::<String>(),
                ),
                None => Prompt::tool(&facts, path, &text),
            })
        })?;
        match ruling {
            Some(ruling) if !ruling.met => Err(Error::failed(format!("the judge says: {}", ruling.reason))),
            ruling => Ok(ruling.is_some()),
        }
    }
}

/// The path within its root that `given` stands for, and whether the run has an artifact there.
fn meaning_of(open: &OpenRun, given: &str) -> Option<(String, bool)> {
    let home = &open.run.territory.home.work_tree;
    let subfolder = open.run.work_dir.strip_prefix(home).unwrap_or(Path::new(""));
    let mut meanings = PathReader { work_tree: home, work_dir: &open.run.work_dir, subfolder }.meanings(given);
    for root in open.roots() {
        meanings.extend(Path::new(given).strip_prefix(&root.work_tree).map(|path| names::of(path).into_owned()));
    }
    let known = meanings.iter().find(|path| open.ledger.artifact(path).is_some());
    known.map(|path| (path.clone(), true)).or_else(|| Some((meanings.first()?.clone(), false)))
}

/// The work tree that has an artifact now: one with its latest content, and the run's own before others.
fn root_of(open: &OpenRun, path: &str) -> Option<PathBuf> {
    let artifact = open.ledger.artifact(path)?;
    let roots = open.roots().into_iter().filter(|root| artifact.is_at(&root.id, path));
    let best = roots.max_by_key(|root| (artifact.is_latest_in(&root.id), root.id == open.run.territory.home.id));
    best.map(|root| root.work_tree)
}

/// `None` for an artifact that is settled in another way.
fn candidate(evidence: &Evidence, open: &OpenRun, path: &str) -> Result<Option<Candidate>> {
    let refuse = |why: &str| Err(Error::failed(why));
    if !open.run.is_live() {
        return refuse("the run has ended. What it left can still land, or be deferred by the operator.");
    }
    let Some((artifact, state)) = open.ledger.artifact(path).zip(open.ledger.state(path)) else {
        let unbuilt: Vec<_> = open.ledger.holding().take(LISTED_PATHS).map(|(path, _)| wording::inline(path)).collect();
        let unbuilt = if unbuilt.is_empty() { "nothing".to_owned() } else { unbuilt.join(", ") };
        return refuse(&format!("{} is not an artifact of this run. Unbuilt: {unbuilt}.", wording::inline(path)));
    };
    if !state.holds() && state != State::Verified {
        return Ok(None);
    }
    if !open.run.terms.allow_ceremony() {
        return refuse(
            "this run has neither checks nor a judge, so no ceremony can pass. The operator can give later runs \
                 `checks` in .donegate/config.json, or `--check`.",
        );
    }
    let Some(root) = root_of(open, path) else {
        return refuse("it is in no work tree now. Switch to its branch, or bring it back with `donegate restore`.");
    };
    let (mut rivals, mut taken) = (Vec::new(), evidence.prior_work_of(&open.run.id)?.taken);
    let others =
        open.ledger.entries().filter(|(other, it, _)| *other != path && open.has_been(it, Class::needs_report));
    for (other, it, state) in others {
        rivals.extend(state.holds().then(|| other.to_owned()));
        let vouchers = VOUCHERS.get(&evidence.store, &open.run.id, &it.number.to_string())?;
        taken.extend(vouchers.map(|vouchers| (other.to_owned(), vouchers)));
    }
    let (number, blob, needs_report) =
        (artifact.number, artifact.print.blob, open.has_been(artifact, Class::needs_report));
    Ok(Some(Candidate { path: path.to_owned(), number, blob, root, needs_report, rivals, taken }))
}

fn record_pass(
    evidence: &Evidence,
    open: &mut OpenRun,
    candidate: &Candidate,
    judged: bool,
    vouchers: &Vouchers,
) -> Result<String> {
    let Candidate { path, blob, .. } = candidate;
    // Meanwhile the run may have ended, or the artifact may have landed.
    if let Some(now) = self::candidate(evidence, open, path)? {
        if now.blob != *blob {
            return Err(Error::failed("it changed while it was being checked. Verify it again."));
        }
        let vouched_by = vouchers.keys().cloned().collect();
        open.ledger.clear(path, Clearance::Verified { blob: *blob, judged, vouched_by });
        VOUCHERS.put(open.batch, &open.run.id, &candidate.number.to_string(), vouchers);
        open.note(format!("{path} passed the ceremony"));
        open.durable = true;
    }
    Ok(format!("{} is cleared, for as long as it is not edited.", wording::inline(path)))
}

/// The start of a regular file. A link is not followed: it could lead a judge to any file of the user's.
fn opening(path: &Path) -> String {
    if let Ok(target) = path.read_link() {
        return format!("(a symbolic link to {})", target.display());
    }
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(READ_LIMIT).read_to_end(&mut bytes));
    crate::system::files::decode(&bytes)
}
