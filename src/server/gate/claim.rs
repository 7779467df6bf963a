//! The done-claim: identity, the hold, the breaker, and then what else the run must meet.

use std::time::Instant;

use donegate_rules::error::Result;
use donegate_rules::unfinished::{self, Failures};
use donegate_rules::verdict::{Decision, Ending, Unbuilt, wording};
use jiff::Timestamp;

use super::Gate;
use crate::api::{AttentionItem, Claim, ScopeAccretion, Verdict};
use crate::server::evidence::{Assessment, Evidence, ready_for_ceremony};
use crate::server::runs::{Look, OpenRun};

/// How far a claim got while the run was locked. The slow steps happen unlocked, and then it is taken up anew.
enum Progress {
    Answered(Verdict),
    Overdue,
    /// Some of what holds was pushed, so the remote may know that it landed.
    AskRemote,
    Verify(Vec<String>),
    /// The breaker is about to trip.
    AskRationale,
    Assess,
}

/// What the slow steps of one claim have found so far.
#[derive(Default)]
struct Findings {
    remote_notes: Option<Vec<String>>,
    ceremony_failures: Option<Failures>,
    rationale: Option<String>,
    assessment: Option<Assessment>,
    /// How many stops this claim has added to the count, if an agent's stop made it.
    stops: Option<u32>,
}

impl Gate {
    pub fn claim(&self, claim: &Claim) -> Result<Verdict> {
        self.runs.ensure_storable()?;
        let id = match self.identify(claim)? {
            Ok(id) => id,
            Err(reason) => return Ok(Verdict { reason, ..Verdict::default() }),
        };
        let (mut found, transcript) = (Findings::default(), claim.transcript_tail.as_deref().unwrap_or_default());
        let asked = Instant::now();
        let examiner = || self.evidence.examiner(&id, asked);
        loop {
            match self.runs.with_run(&id, Look::Current, |open| advance(&self.evidence, open, claim, &mut found))? {
                Progress::Answered(verdict) => return Ok(verdict),
                Progress::Overdue => _ = self.end(&id, Ending::EXPIRED)?,
                Progress::AskRemote => found.remote_notes = Some(self.evidence.ask_remotes(&id)?),
                Progress::Verify(paths) => found.ceremony_failures = Some(examiner()?.verify_all(paths)),
                Progress::AskRationale => found.rationale = Some(examiner()?.stop_rationale(transcript)),
                Progress::Assess => found.assessment = Some(examiner()?.assess(transcript)?),
            }
        }
    }

    /// The run that a claim is about, or the reason for refusing it.
    pub fn identify(&self, claim: &Claim) -> Result<Result<String, String>> {
        Ok(match self.runs.run_of_claim(claim)? {
            Some(id) if claim.stated_run().is_none_or(|stated| stated == id) => Ok(id),
            Some(_) => {
                Err("run-identity-mismatch: the `runId` is not that of the run that this topic or session has. \
                            Send the id that its registration returned."
                    .into())
            }
            None => {
                self.report_unattributed()?;
                Err("unattributed-done-claim: no run has this `topicId`, `runId` or `sessionId`. Send one of a \
                     registered run."
                    .into())
            }
        })
    }

    fn report_unattributed(&self) -> Result<()> {
        let Some(oldest) = self.runs.live().into_iter().next() else { return Ok(()) };
        let text = "A done-claim named no known run while runs were live, and was refused. An agent may be running \
                    without its run's id.";
        self.attention
            .raise_now(AttentionItem::new(format!("unattributed-{oldest}"), "unattributed-claim", text.into()))
            .map(drop)
    }
}

fn advance(evidence: &Evidence, open: &mut OpenRun, claim: &Claim, found: &mut Findings) -> Result<Progress> {
    if !open.run.is_live() {
        return Ok(Progress::Answered(final_verdict(open)));
    }
    if open.run.end_at <= Timestamp::now() {
        return Ok(Progress::Overdue);
    }
    open.hear(claim);
    if found.remote_notes.is_none() && evidence.has_pushed_work(open, claim.transcript_tail.as_deref()) {
        return Ok(Progress::AskRemote);
    }
    if claim.verify_ready && open.run.terms.allow_ceremony() && found.ceremony_failures.is_none() {
        let ready = ready_for_ceremony(open);
        if !ready.is_empty() {
            return Ok(Progress::Verify(ready));
        }
    }
    open.run.met = None;
    let unbuilt = open.list_for_claim();
    // After the assessment the gate is passed again, for what was made meanwhile. The stop is counted by then.
    let stop = claim.stop.as_ref().filter(|_| found.assessment.is_none()).map(|stop| (stop, Timestamp::now()));
    if let Some(cause) = &open.blind_spot {
        found.stops = found.stops.or_else(|| stop.map(|(arrival, now)| open.run.stops.add(arrival, now)));
        let reason = format!("cannot-verify: {cause}. donegate cannot tell what this run made until that is mended.");
        return refuse(open, reason, unbuilt, found);
    }

    let has_judge = open.run.terms.judge.is_some();
    if has_judge && found.rationale.is_none() && open.run.clone().decide(&unbuilt, stop) == Decision::Trip {
        return Ok(Progress::AskRationale);
    }
    let counted = open.run.stops.count;
    let decision = open.run.decide(&unbuilt, stop);
    found.stops = found.stops.or(stop.map(|_| open.run.stops.count - counted));
    match decision {
        Decision::Hold => return Ok(Progress::Answered(hold(open, unbuilt, found))),
        Decision::Trip => trip(open, &unbuilt, found.rationale.as_deref().unwrap_or("unavailable"))?,
        Decision::Pass => {}
    }
    match &found.assessment {
        None if open.run.terms.assess_claims() => Ok(Progress::Assess),
        None => meet(open, wording::NOT_JUDGED, unbuilt),
        Some(Assessment::Met(reason)) => meet(open, reason, unbuilt),
        Some(Assessment::Hopeless(reason)) if found.stops != Some(0) => {
            let_go(open, wording::indented(reason), unbuilt)
        }
        Some(Assessment::Refused(reason) | Assessment::Hopeless(reason)) => {
            refuse(open, wording::indented(reason), unbuilt, found)
        }
    }
}

fn hold(open: &mut OpenRun, unbuilt: Unbuilt, found: &mut Findings) -> Verdict {
    let (holds, k) = (open.run.holds.consecutive, open.run.breaker_k);
    open.note(format!("Held on {} ({holds} of {k})", wording::count(unbuilt.paths.len(), "file")));
    let (notes, failures) =
        (found.remote_notes.get_or_insert_default(), found.ceremony_failures.get_or_insert_default());
    open.run.last_failure = unfinished::ceremony_failures(failures).next();
    let mut verdict = verdict(open, open.with_hold(|hold| hold.reason(&unbuilt, notes, failures)), unbuilt);
    verdict.scope_accretion.hold = true;
    verdict.notes =
        notes.iter().take(wording::NAMED_PATHS).cloned().chain(unfinished::ceremony_failures(failures)).collect();
    verdict
}

fn trip(open: &mut OpenRun, unbuilt: &Unbuilt, rationale: &str) -> Result<()> {
    open.note("The breaker tripped");
    let text = unfinished::breaker(open.run, unbuilt, &open.all_items(), &wording::inline(rationale));
    open.raise_about(format!("breaker-{}", open.run.id), "breaker", text, unbuilt)
}

/// Some agents have no limit of their own, and would be sent back for ever.
fn refuse(open: &mut OpenRun, mut reason: String, unbuilt: Unbuilt, found: &Findings) -> Result<Progress> {
    open.run.refusals += found.stops.unwrap_or(1);
    // What a check printed is for the agent alone: it may hold secrets, and notices leave the machine.
    let headline = reason.lines().next().unwrap_or_default().to_owned();
    open.note(format!("Refused: {headline}"));
    open.run.last_failure = Some(reason.clone());
    if headline.starts_with(wording::CHECK_UNAVAILABLE) {
        let (id, text) = (format!("run-end-{}-check", open.run.id), wording::check_unavailable(open.run, &headline));
        open.raise_about(id, "check-unavailable", text, &Unbuilt::default())?;
    }
    let ended = open.run.refusals >= open.run.terms.max_refusals;
    if ended {
        if !open.run.reported_by_owner {
            let (id, text) =
                (format!("run-end-{}-refusals", open.run.id), wording::refused_too_often(open.run, &headline));
            open.raise_about(id, Ending::REFUSED, text, &Unbuilt::default())?;
        }
        open.end_from_index(Ending::REFUSED)?;
        reason += "\nThat was the last refusal that this run is allowed. It has ended, and the operator is told.";
    }
    Ok(Progress::Answered(Verdict { ended, ..verdict(open, reason, unbuilt) }))
}

/// The agent has heard that the tests fail, and has stopped again with nothing changed.
fn let_go(open: &mut OpenRun, reason: String, unbuilt: Unbuilt) -> Result<Progress> {
    let text = wording::tests_left_failing(open.run, reason.lines().next().unwrap_or_default());
    open.raise_about(format!("run-end-{}-tests", open.run.id), Ending::TESTS_FAILING, text, &Unbuilt::default())?;
    open.run.last_failure = Some(reason.clone());
    open.end_from_index(Ending::TESTS_FAILING)?;
    let reason =
        reason + "\nNothing has changed since the last refusal, so the run has ended, not met. The operator is told.";
    Ok(Progress::Answered(Verdict { ended: true, ..verdict(open, reason, unbuilt) }))
}

fn meet(open: &mut OpenRun, assessment: &str, unbuilt: Unbuilt) -> Result<Progress> {
    let (passed, unreviewed) = (wording::passed(open.run, &unbuilt), wording::unreviewed(open.ledger));
    let reason =
        format!("{passed} {}{unreviewed}{}", wording::inline(assessment), unfinished::listed(&open.all_items()));
    (open.run.met, open.run.last_failure) = (Some(reason.clone()), None);
    open.note("The done-claim was let through");
    if open.run.lease.is_none() {
        open.end_from_index(Ending::MET)?;
    }
    Ok(Progress::Answered(verdict(open, reason, unbuilt)))
}

fn final_verdict(open: &OpenRun) -> Verdict {
    let ended = open.run.ending.as_ref().map(wording::ended);
    let reason = open.run.met.clone().or(ended).unwrap_or_default();
    Verdict { ended: true, ..verdict(open, reason, open.unbuilt()) }
}

fn verdict(open: &OpenRun, reason: String, Unbuilt { paths, deleted, .. }: Unbuilt) -> Verdict {
    let (consecutive_holds, breaker_k) = (open.run.holds.consecutive, open.run.breaker_k);
    let scope_accretion = ScopeAccretion { hold: false, unbuilt: paths, deleted, consecutive_holds, breaker_k };
    Verdict { met: open.run.met.is_some(), reason, items: open.all_items(), scope_accretion, ..Verdict::default() }
}
