//! The ceremony: the server checks an artifact as it is now, and records a pass against that content.

use std::path::Path;
use std::time::Instant;

use donegate_rules::error::{Error, Result};
use donegate_rules::items::Verdict;
use donegate_rules::secret::is_secret_file;
use donegate_rules::unfinished::{self, Failures};
use donegate_rules::verdict::declared::PathReader;
use donegate_rules::verdict::reports::FOLDER;
use donegate_rules::verdict::{Class, Clearance, State, wording};
use donegate_watchers::{Checkout, Id, names};

use super::Evidence;
use super::examiner::{Checked, Examiner, Occasion};
use crate::api::{CeremonyRequest, CeremonyResult};
use crate::server::evidence::judge::{self, Prompt};
use crate::server::runs::{Look, OpenRun};
use crate::system::files;

const LISTED_PATHS: usize = 10;

/// An artifact that the change shows to be built, as far as it can.
struct Candidate {
    blob: Id,
    root: Checkout,
    /// It describes work, where a script or a runbook is the work.
    is_description: bool,
    /// The convergence report: the files that carry it out. Empty where a judge is to find them.
    built_in: Vec<String>,
}

impl Evidence {
    pub fn verify(&self, request: &CeremonyRequest) -> Result<CeremonyResult> {
        let asked = Instant::now();
        let ids = match &request.topic_id {
            Some(topic) => vec![self.runs.resolve(&topic.0)?],
            None => self.runs.live(),
        };
        let mut found = Vec::new();
        for id in ids {
            request.environment.iter().try_for_each(|it| self.runs.take_environment_again(&id, it))?;
            let meant = self.runs.with_run(&id, Look::Current, |open| Ok(meaning_of(open, &request.spec_path)))?;
            match meant {
                Some((path, is_known)) if is_known || request.topic_id.is_some() => found.push((id, path)),
                None if request.topic_id.is_some() => {
                    let error =
                        Error::bad_input(format!("{:?} is no file inside the run's work trees", request.spec_path));
                    return Err(error.hint("write `specPath` as the hold names it"));
                }
                _ => {}
            }
        }
        let outcome = match &found[..] {
            [(id, path)] => self.examiner(id, asked)?.hold_ceremony(path),
            [] => Err(Error::failed(format!("no live run has the artifact {}.", wording::inline(&request.spec_path)))),
            _ => return Err(Error::bad_input("several live runs have this artifact").hint("send a `topicId`")),
        };
        Ok(CeremonyResult { passed: outcome.is_ok(), reason: outcome.unwrap_or_else(|failure| failure.to_string()) })
    }
}

/// The artifacts that hold only for want of a ceremony.
pub fn ready_for_ceremony(open: &OpenRun) -> Vec<String> {
    let is_ready = |path: &&str| match open.verdict_on(path) {
        Some(Verdict::Built { .. } | Verdict::Spared) => true,
        Some(Verdict::NamesNoFiles { .. }) => judge_may_find_it(open),
        _ => false,
    };
    let present = open.ledger.holding().filter(|(_, artifact)| !artifact.is_deleted());
    present.map(|(path, _)| path).filter(is_ready).map(str::to_owned).collect()
}

fn judge_may_find_it(open: &OpenRun) -> bool {
    let is_paperwork = |path: &str| {
        names::is_within(path, FOLDER) || open.ledger.artifact(path).is_some_and(|it| it.class.needs_report())
    };
    open.run.terms.judge.is_some() && open.change().iter().any(|(path, file)| file.real() > 0 && !is_paperwork(path))
}

impl Examiner<'_> {
    pub fn verify_all(&self, paths: Vec<String>) -> Failures {
        let mut failures = Failures::new();
        for path in paths {
            if let Err(failure) = self.hold_ceremony(&path) {
                failures.entry(failure.to_string()).or_default().push(path);
                // A judge that is down would take its whole time-out again for each artifact.
                if failure.cause.starts_with(judge::FAILED) {
                    break;
                }
            }
        }
        failures
    }

    /// The words for a pass, or as the error what is missing. The cheapest steps come first.
    fn hold_ceremony(&self, path: &str) -> Result<String> {
        let Some(candidate) = self.open(|open| candidate(open, path))? else {
            return Ok(format!("{} does not hold the run, and needs no check.", wording::inline(path)));
        };
        let checks = self.check(&mut self.memory.lock(), Occasion::Ceremony(&candidate.root))?;
        let checks = checks.map_err(|failed| Error::failed(failed.failure()))?;
        let ruling = self.ask(|| {
            let facts = self.facts(checks.iter().map(Checked::account).collect(), &candidate.built_in)?;
            let text = self.open(|open| open.content(path))?.filter(|text| !is_secret_file(path, || text));
            let text = text.map_or("(a secret or very large file, which is not shown)".into(), |it| files::decode(&it));
            Ok(match candidate.is_description {
                true => Prompt::document(&facts, path, &text, &candidate.built_in),
                false => Prompt::tool(&facts, path, &text),
            })
        })?;
        match ruling {
            Some(ruling) if !ruling.met => Err(Error::failed(format!("the judge says: {}", ruling.reason))),
            ruling => self.open(|open| record_pass(open, path, candidate.blob, ruling.is_some())),
        }
    }
}

/// The path within its root that `given` stands for, and whether the run has an artifact or an item there.
fn meaning_of(open: &OpenRun, given: &str) -> Option<(String, bool)> {
    let home = &open.run.territory.home.work_tree;
    let subfolder = open.run.work_dir.strip_prefix(home).unwrap_or(Path::new(""));
    let mut meanings = PathReader { work_tree: home, work_dir: &open.run.work_dir, subfolder }.meanings(given);
    for root in open.roots() {
        meanings.extend(Path::new(given).strip_prefix(&root.work_tree).map(|path| names::of(path).into_owned()));
    }
    let known = meanings.iter().find(|path| open.ledger.artifact(path).is_some() || open.holds(path));
    known.map(|path| (path.clone(), true)).or_else(|| Some((meanings.first()?.clone(), false)))
}

/// The work tree that has an artifact now: one with its latest content, and the run's own before others.
fn root_of(open: &OpenRun, path: &str) -> Option<Checkout> {
    let artifact = open.ledger.artifact(path)?;
    let roots = open.roots().into_iter().filter(|root| artifact.is_at(&root.id, path));
    roots.max_by_key(|root| (artifact.is_latest_in(&root.id), root.id == open.run.territory.home.id))
}

/// `None` for an artifact that is settled in another way.
fn candidate(open: &OpenRun, path: &str) -> Result<Option<Candidate>> {
    let refuse = |why: &str| Err(Error::failed(why));
    if !open.run.is_live() {
        return refuse("the run has ended. What it left can still land, or be deferred by the operator.");
    }
    let unmet = open.items.holding(open.ledger).filter(|item| item.path == path).take(LISTED_PATHS);
    let unmet: Vec<_> = unmet.map(unfinished::item).collect();
    if !unmet.is_empty() {
        return refuse(&format!("it is not finished: {}.", unmet.join("; ")));
    }
    let Some((artifact, state)) = open.ledger.artifact(path).zip(open.ledger.state(path)) else {
        let unbuilt = open.unbuilt().paths;
        let unbuilt: Vec<_> = unbuilt.iter().take(LISTED_PATHS).map(|path| wording::inline(path)).collect();
        let unbuilt = if unbuilt.is_empty() { "nothing".to_owned() } else { unbuilt.join(", ") };
        return refuse(&format!("{} is not an artifact of this run. Unbuilt: {unbuilt}.", wording::inline(path)));
    };
    if !state.holds() && state != State::Verified {
        return Ok(None);
    }
    if !open.run.terms.allow_ceremony() {
        return refuse(
            "this run has neither checks nor a judge, so nothing can confirm that it is built. The operator can give later runs \
             `checks` in .donegate/config.json, or `--check`.",
        );
    }
    let Some(root) = root_of(open, path) else {
        return refuse("it is in no work tree now. Switch to its branch, or bring it back with `donegate restore`.");
    };
    let built_in = match open.verdict_on(path) {
        Some(Verdict::Built { files, .. }) => files.clone(),
        Some(Verdict::Spared) => Vec::new(),
        Some(Verdict::NamesNoFiles { .. }) if judge_may_find_it(open) => Vec::new(),
        Some(Verdict::NamesNoFiles { missing, .. } | Verdict::Unbuilt { missing }) => return refuse(missing),
        None => return refuse("the run's change could not be read."),
    };
    let is_description = open.has_been(artifact, Class::needs_report);
    Ok(Some(Candidate { blob: artifact.print.blob, root, is_description, built_in }))
}

fn record_pass(open: &mut OpenRun, path: &str, blob: Id, judged: bool) -> Result<String> {
    // Meanwhile the run may have ended, or the artifact may have landed.
    if let Some(now) = candidate(open, path)? {
        if now.blob != blob {
            return Err(Error::failed("it changed while it was being checked. Verify it again."));
        }
        open.ledger.clear(path, Clearance::Verified { blob, judged, vouched_by: now.built_in });
        open.note(format!("{path} passed the server's check"));
        open.durable = true;
    }
    Ok(format!("{} is cleared, for as long as it is not edited.", wording::inline(path)))
}
