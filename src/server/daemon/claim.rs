//! The done-claim: identity, the hold, the breaker, and then what else the run must meet.

use donegate_rules::error::Result;
use donegate_rules::verdict::wording::Failures;
use donegate_rules::verdict::{Decision, Ending, Unbuilt, wording};
use jiff::Timestamp;

use super::{Daemon, Look, OpenRun};
use crate::api::{AttentionItem, Claim, ScopeAccretion, Verdict};
use crate::server::evidence::judge::Ruling;

/// How far a claim got while the run was locked. The slow steps happen unlocked, and then it is taken up anew.
enum Progress {
    Answered(Verdict),
    Overdue,
    /// Some of what holds was pushed, so the remote may know that it landed.
    AskRemote,
    VerifyReady,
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
    assessment: Option<Ruling>,
    /// How many stops this claim has added to the count, if an agent's stop made it.
    stops: Option<u32>,
}

impl Daemon {
    pub fn claim(&self, claim: &Claim) -> Result<Verdict> {
        let id = match self.identify(claim)? {
            Ok(id) => id,
            Err(reason) => return Ok(Verdict { reason, ..Verdict::default() }),
        };
        let (mut found, transcript) = (Findings::default(), claim.transcript_tail.as_deref());
        loop {
            match self.with_run(&id, Look::Current, |open| open.claim(claim, &mut found))? {
                Progress::Answered(verdict) => return Ok(verdict),
                Progress::Overdue => _ = self.end(&id, Ending::EXPIRED)?,
                Progress::AskRemote => found.remote_notes = Some(self.ask_remotes(&id)?),
                Progress::VerifyReady => found.ceremony_failures = Some(self.verify_ready(&id)?),
                Progress::AskRationale => found.rationale = Some(self.examiner(&id)?.stop_rationale(transcript)),
                Progress::Assess => found.assessment = Some(self.examiner(&id)?.assess(transcript)),
            }
        }
    }

    /// Being the only live run identifies nothing.
    pub(super) fn run_of_claim(&self, claim: &Claim) -> Result<Option<String>> {
        let mut found = claim.topic_id.as_ref().map(|topic| self.run_of_topic(&topic.0)).transpose()?.flatten();
        if let Some(id) = stated(&claim.run_id).filter(|_| found.is_none()) {
            found = self.has_run(id)?.then(|| id.to_owned());
        }
        if let Some(session) = stated(&claim.session_id).filter(|_| found.is_none()) {
            found = self.run_of_session(session)?;
        }
        Ok(found)
    }

    /// The run that a claim is about, or the reason for refusing it.
    pub fn identify(&self, claim: &Claim) -> Result<Result<String, String>> {
        Ok(match self.run_of_claim(claim)? {
            Some(id) if stated(&claim.run_id).is_none_or(|stated| stated == id) => Ok(id),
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
        let Some(oldest) = self.live_runs().into_iter().next() else { return Ok(()) };
        let text = "A done-claim named no known run while runs were live, and was refused. An agent may be running \
                    without its run's id.";
        self.raise_now(AttentionItem::new(format!("unattributed-{oldest}"), "unattributed-claim", text.into()))
            .map(drop)
    }
}

fn stated(name: &Option<String>) -> Option<&str> {
    name.as_deref().filter(|name| !name.trim().is_empty())
}

impl OpenRun<'_> {
    fn claim(&mut self, claim: &Claim, found: &mut Findings) -> Result<Progress> {
        if !self.run.is_live() {
            return Ok(Progress::Answered(self.final_verdict()));
        }
        if self.run.end_at <= Timestamp::now() {
            return Ok(Progress::Overdue);
        }
        if found.remote_notes.is_none() && self.has_pushed_work() {
            return Ok(Progress::AskRemote);
        }
        let may_verify = claim.verify_ready && self.run.terms.allow_ceremony();
        if may_verify && found.ceremony_failures.is_none() && self.ledger.holding().next().is_some() {
            return Ok(Progress::VerifyReady);
        }
        self.run.met = None;
        let unbuilt = self.ledger.list_for_claim();
        // After the assessment the gate is passed again, for what was made meanwhile. The stop is counted by then.
        let stop = claim.stop.as_ref().filter(|_| found.assessment.is_none()).map(|stop| (stop, Timestamp::now()));
        if let Some(cause) = &self.blind_spot {
            found.stops = found.stops.or_else(|| stop.map(|(arrival, now)| self.run.stops.add(arrival, now)));
            let reason =
                format!("cannot-verify: {cause}. donegate cannot tell what this run made until that is mended.");
            return self.refuse(reason, unbuilt, found);
        }

        let has_judge = self.run.terms.judge.is_some();
        if has_judge && found.rationale.is_none() && self.run.clone().decide(&unbuilt, stop) == Decision::Trip {
            return Ok(Progress::AskRationale);
        }
        let counted = self.run.stops.count;
        let decision = self.run.decide(&unbuilt, stop);
        found.stops = found.stops.or(stop.map(|_| self.run.stops.count - counted));
        match decision {
            Decision::Hold => return Ok(Progress::Answered(self.hold(unbuilt, found))),
            Decision::Trip => self.trip(&unbuilt, found.rationale.as_deref().unwrap_or("unavailable"))?,
            Decision::Pass => {}
        }
        match &found.assessment {
            None if self.run.terms.assess_claims() => Ok(Progress::Assess),
            None => self.meet(wording::NOT_JUDGED, unbuilt),
            Some(Ruling { met: true, reason }) => self.meet(reason, unbuilt),
            Some(Ruling { met: false, reason }) => self.refuse(wording::indented(reason), unbuilt, found),
        }
    }

    fn hold(&mut self, unbuilt: Unbuilt, found: &mut Findings) -> Verdict {
        let (holds, k) = (self.run.holds.consecutive, self.run.breaker_k);
        self.note(format!("Held on {} ({holds} of {k})", wording::count(unbuilt.paths.len(), "artifact")));
        let (notes, failures) =
            (found.remote_notes.get_or_insert_default(), found.ceremony_failures.get_or_insert_default());
        let mut verdict = self.verdict(wording::hold(self.run, self.ledger, &unbuilt, notes, failures), unbuilt);
        verdict.scope_accretion.hold = true;
        verdict.notes =
            notes.iter().take(wording::NAMED_PATHS).cloned().chain(wording::ceremony_failures(failures)).collect();
        verdict
    }

    fn trip(&mut self, unbuilt: &Unbuilt, rationale: &str) -> Result<()> {
        self.note("The breaker tripped");
        let text = wording::breaker(self.run, unbuilt, &wording::inline(rationale));
        self.raise_about(format!("breaker-{}", self.run.id), "breaker", text, unbuilt)
    }

    /// Some agents have no limit of their own, and would be sent back for ever.
    fn refuse(&mut self, mut reason: String, unbuilt: Unbuilt, found: &Findings) -> Result<Progress> {
        self.run.refusals += found.stops.unwrap_or(1);
        // What a check printed is for the agent alone: it may hold secrets, and notices leave the machine.
        let headline = reason.lines().next().unwrap_or_default().to_owned();
        self.note(format!("Refused: {headline}"));
        if headline.starts_with(wording::CHECK_UNAVAILABLE) {
            let (id, text) =
                (format!("run-end-{}-check", self.run.id), wording::check_unavailable(self.run, &headline));
            self.raise_about(id, "check-unavailable", text, &Unbuilt::default())?;
        }
        let ended = self.run.refusals >= self.run.terms.max_refusals;
        if ended {
            if !self.run.reported_by_owner {
                let (id, text) =
                    (format!("run-end-{}-refusals", self.run.id), wording::refused_too_often(self.run, &headline));
                self.raise_about(id, Ending::REFUSED, text, &Unbuilt::default())?;
            }
            self.end_from_index(Ending::REFUSED)?;
            reason += "\nThat was the last refusal that this run is allowed. It has ended, and the operator is told.";
        }
        Ok(Progress::Answered(Verdict { ended, ..self.verdict(reason, unbuilt) }))
    }

    fn meet(&mut self, assessment: &str, unbuilt: Unbuilt) -> Result<Progress> {
        let (passed, unreviewed) = (wording::passed(self.run, &unbuilt), wording::unreviewed(self.ledger));
        let reason = format!("{passed} {}{unreviewed}", wording::inline(assessment));
        self.run.met = Some(reason.clone());
        self.note("The claim was met");
        if self.run.lease.is_none() {
            self.end_from_index(Ending::MET)?;
        }
        Ok(Progress::Answered(self.verdict(reason, unbuilt)))
    }

    fn final_verdict(&self) -> Verdict {
        let ended = self.run.ending.as_ref().map(wording::ended);
        let reason = self.run.met.clone().or(ended).unwrap_or_default();
        Verdict { ended: true, ..self.verdict(reason, self.ledger.unbuilt()) }
    }

    fn verdict(&self, reason: String, Unbuilt { paths, deleted, .. }: Unbuilt) -> Verdict {
        let (consecutive_holds, breaker_k) = (self.run.holds.consecutive, self.run.breaker_k);
        let scope_accretion = ScopeAccretion { hold: false, unbuilt: paths, deleted, consecutive_holds, breaker_k };
        Verdict { met: self.run.met.is_some(), reason, scope_accretion, ..Verdict::default() }
    }
}
