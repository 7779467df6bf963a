//! What follows a clear gate: the checks, then the judge. And the judge's word on a stop.

use std::time::Instant;

use donegate_rules::error::Result;
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::wording;

use super::Evidence;
use super::examiner::{Checked, Examiner, Memory, Occasion, judge_env};
use crate::api::{Blocker, Judged, Review, Reviewed, StopRequest, StopVerdict};
use crate::server::evidence::judge::{Facts, Judge, Prompt, Ruling};
use crate::system::environment;
use crate::system::job::Cancel;

const STOP_PROTOCOL: u32 = 2;

/// Each has its reason.
pub enum Assessment {
    Met(String),
    Refused(String),
    /// The detected tests have refused these very files before, so the agent has nothing more to try.
    Hopeless(String),
}

impl Examiner<'_> {
    /// Whatever fails on the way refuses.
    pub fn assess(&self, transcript: &str) -> Result<Assessment> {
        let mut memory = self.memory.lock();
        if !transcript.trim().is_empty() {
            transcript.clone_into(&mut memory.last_words);
        }
        let results = match self.check(&mut memory, Occasion::Claim)? {
            Ok(results) => results,
            Err(failed) => return Ok(self.refusal(&mut memory, &failed)),
        };
        memory.refused = None;
        let last_words = memory.last_words.clone();
        drop(memory);
        let passed = Checked::summary(&results);
        Ok(match self.judge_completion(&results, &last_words) {
            Ok(None) => Assessment::Met(format!("{passed}{}", wording::NOT_JUDGED)),
            Ok(Some(Ruling { met: true, reason })) => {
                Assessment::Met(format!("{passed}The judge finds the condition met: {reason}"))
            }
            Ok(Some(Ruling { reason, .. })) => {
                Assessment::Refused(format!("condition-not-met: the judge says: {reason}"))
            }
            Err(failure) => Assessment::Refused(format!("judge-unavailable: {failure}")),
        })
    }

    fn refusal(&self, memory: &mut Memory, failed: &Checked) -> Assessment {
        let files = failed.fingerprint.filter(|_| failed.is_detected);
        match memory.refused.filter(|(_, refused)| Some(*refused) == files) {
            // A claim that was made before that refusal was given has not heard it.
            Some((at, _)) if at < self.asked => return Assessment::Hopeless(failed.refusal()),
            Some(_) => {}
            None => memory.refused = files.and(failed.left).map(|files| (Instant::now(), files)),
        }
        Assessment::Refused(failed.refusal())
    }

    /// A yes stands while nothing changes.
    fn judge_completion(&self, checks: &[Checked], last_words: &str) -> Result<Option<Ruling>> {
        if self.run.terms.judge.is_none() {
            return Ok(None);
        }
        let (files, facts) = (self.fingerprint(&self.run.territory.home.id), self.facts(Vec::new(), &[])?);
        if let Some((.., ruling)) = self.memory.lock().met.as_ref().filter(|met| Some(met.0) == files && met.1 == facts)
        {
            return Ok(Some(ruling.clone()));
        }
        let told = Facts { checks: checks.iter().map(Checked::account).collect(), ..facts.clone() };
        let ruling = self.ask(|| Ok(Prompt::completion(&told, last_words)))?;
        self.memory.lock().met =
            files.zip(ruling.clone().filter(|ruling| ruling.met)).map(|(files, ruling)| (files, facts, ruling));
        Ok(ruling)
    }

    fn judge_stop(&self, kind: Option<&str>, transcript: &str) -> Result<Option<Ruling>> {
        self.ask(|| Ok(Prompt::stop(&self.facts(Vec::new(), &[])?, kind, transcript)))
    }

    /// For the breaker's notice.
    pub fn stop_rationale(&self, transcript: &str) -> String {
        match self.judge_stop(Some("scope-accretion breaker"), transcript) {
            Ok(Some(Ruling { met: true, reason })) => format!("external ({reason})"),
            Ok(Some(Ruling { met: false, reason })) => format!("buildable ({reason})"),
            Ok(None) => "unavailable".to_owned(),
            Err(failure) => format!("unavailable ({failure})"),
        }
    }
}

impl Evidence {
    /// For a caller that runs the checks itself. It neither ends the run nor counts as a claim.
    pub fn review(&self, id: &str, Review { transcript_tail, failed_output }: Review) -> Result<Reviewed> {
        let examiner = self.examiner(id, Instant::now())?;
        if let Some(output) = &failed_output {
            let output = examiner.scrubber().scrub(&console::strip_ansi_codes(output));
            return examiner.open(|open| {
                open.items.note_red_check(&output);
                open.reassess();
                Ok(Reviewed { items: open.all_items(), ..Reviewed::default() })
            });
        }
        examiner.try_removed_tests_with_gates(&mut examiner.memory.lock())?;
        let (items, is_held) = examiner.open(|open| {
            open.list_items();
            let is_held = open.items.holding(open.ledger).any(|item| open.ledger.artifact(&item.path).is_none());
            Ok((open.all_items(), is_held))
        })?;
        let last_words = transcript_tail.unwrap_or_default();
        examiner.memory.lock().last_words.clone_from(&last_words);
        Ok(match if is_held { Ok(None) } else { examiner.judge_completion(&[], &last_words) } {
            Ok(ruling) => Reviewed {
                items,
                judge: ruling.map(|Ruling { met, reason }| Judged { met, reason }),
                judge_failure: None,
            },
            Err(failure) => Reviewed { items, judge: None, judge_failure: Some(failure.to_string()) },
        })
    }

    /// Only advice: it neither ends a run nor lifts a hold.
    pub fn evaluate_stop(&self, StopRequest { claim, stop_kind }: &StopRequest) -> Result<StopVerdict> {
        let (kind, transcript) = (stop_kind.as_deref(), claim.transcript_tail.as_deref().unwrap_or_default());
        let ruling = match self.runs.run_of_claim(claim)? {
            Some(id) => self.examiner(&id, Instant::now())?.judge_stop(kind, transcript),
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
        let (env, scrubber) =
            (judge_env(&settings, None), Scrubber::default().with_environment(environment::current()));
        let judge = Judge { settings: &settings, env: &env, cancel: &Cancel::default(), scrubber: &scrubber };
        judge.ask(Prompt::stop(&Facts::default(), kind, transcript)).map(Some)
    }
}
