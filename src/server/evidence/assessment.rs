//! What follows a clear gate: the checks, then the judge. And the judge's word on a stop.

use donegate_rules::error::Result;
use donegate_rules::failure::tail;
use donegate_rules::verdict::wording;

use super::Evidence;
use super::examiner::{CANNOT_START, Examiner, Memory, Site, judge_env};
use crate::api::{Blocker, StopRequest, StopVerdict};
use crate::server::evidence::judge::{Facts, Judge, Prompt, Ruling, TRANSCRIPT_LIMIT};
use crate::system::job::Cancel;

const STOP_PROTOCOL: u32 = 2;

impl Examiner<'_> {
    /// Whatever fails on the way refuses.
    pub fn assess(&self, transcript: Option<&str>) -> Ruling {
        let refusal = |reason| Ruling { met: false, reason };
        let memory = &mut *self.memory.lock();
        if let Some(words) = transcript.filter(|words| !words.trim().is_empty()) {
            memory.last_words = tail(words, TRANSCRIPT_LIMIT).to_owned();
        }
        let (checks, home) = (&self.run.terms.checks, &mut self.home());
        if let Err(failure) = self.check(&mut memory.checks, home, checks) {
            let kind =
                if failure.cause.starts_with(CANNOT_START) { wording::CHECK_UNAVAILABLE } else { "check-failed" };
            return refusal(format!("{kind}: {failure}"));
        }
        let passed = if checks.is_empty() { "" } else { "The checks passed. " };
        match self.judge_completion(memory, home) {
            Ok(None) => Ruling { met: true, reason: format!("{passed}{}", wording::NOT_JUDGED) },
            Ok(Some(Ruling { met: true, reason })) => {
                Ruling { met: true, reason: format!("{passed}The judge finds the condition met: {reason}") }
            }
            Ok(Some(Ruling { reason, .. })) => refusal(format!("condition-not-met: the judge says: {reason}")),
            Err(failure) => refusal(format!("judge-unavailable: {failure}")),
        }
    }

    /// A yes stands while nothing changes.
    fn judge_completion(&self, memory: &mut Memory, home: &Site) -> Result<Option<Ruling>> {
        if self.run.terms.judge.is_none() {
            return Ok(None);
        }
        let (state, facts) = (home.fingerprint(), self.facts_about(home, &self.run.terms.checks)?);
        if let Some((_, _, ruling)) = memory.met.as_ref().filter(|met| Some(&met.0) == state.as_ref() && met.1 == facts)
        {
            return Ok(Some(ruling.clone()));
        }
        let ruling = self.ask(|| Ok(Prompt::completion(&facts, &memory.last_words)))?;
        memory.met =
            state.zip(ruling.clone().filter(|ruling| ruling.met)).map(|(state, ruling)| (state, facts, ruling));
        Ok(ruling)
    }

    fn judge_stop(&self, kind: Option<&str>, transcript: &str) -> Result<Option<Ruling>> {
        self.ask(|| Ok(Prompt::stop(&self.facts_about(&self.home(), &[])?, kind, transcript)))
    }

    /// For the breaker's notice.
    pub fn stop_rationale(&self, transcript: Option<&str>) -> String {
        match self.judge_stop(Some("scope-accretion breaker"), transcript.unwrap_or_default()) {
            Ok(Some(Ruling { met: true, reason })) => format!("external ({reason})"),
            Ok(Some(Ruling { met: false, reason })) => format!("buildable ({reason})"),
            Ok(None) => "unavailable".to_owned(),
            Err(failure) => format!("unavailable ({failure})"),
        }
    }
}

impl Evidence {
    /// Only advice: it neither ends a run nor lifts a hold.
    pub fn evaluate_stop(&self, StopRequest { claim, stop_kind }: &StopRequest) -> Result<StopVerdict> {
        let (kind, transcript) = (stop_kind.as_deref(), claim.transcript_tail.as_deref().unwrap_or_default());
        let ruling = match self.runs.run_of_claim(claim)? {
            Some(id) => self.examiner(&id)?.judge_stop(kind, transcript),
            None => self.judge_stop_of_no_run(kind, transcript),
        };
        let (stop_allowed, classified_blocker, guidance) = match ruling {
            Ok(Some(Ruling { met: true, reason })) => (true, Some(Blocker::External), reason),
            Ok(Some(Ruling { met: false, reason })) => (false, Some(Blocker::Buildable), reason),
            Ok(None) => (true, None, "The blocker was not judged: there is no judge.".to_owned()),
            Err(failure) => (false, None, format!("{failure}. Go on with the work, or ask again.")),
        };
        Ok(StopVerdict { stop_allowed, guidance, classified_blocker, p13_protocol_version: STOP_PROTOCOL })
    }

    fn judge_stop_of_no_run(&self, kind: Option<&str>, transcript: &str) -> Result<Option<Ruling>> {
        let Some(settings) = self.settings.current().judge.clone() else { return Ok(None) };
        let judge = Judge { settings: &settings, env: &judge_env(&settings, None), cancel: &Cancel::default() };
        judge.ask(&Prompt::stop(&Facts::default(), kind, transcript)).map(Some)
    }
}
