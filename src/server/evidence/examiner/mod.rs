//! Runs a run's checks and asks its judge. All of it happens with the repository unlocked.

mod checks;
mod copy;
mod facts;
mod hindsight;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use donegate_rules::error::Result;
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::Run;
use donegate_watchers::RootId;
use parking_lot::Mutex;

pub(super) use self::checks::{Checked, Occasion};
use super::Evidence;
use crate::server::evidence::judge::{Facts, Judge, JudgeSettings, Prompt, Ruling};
use crate::server::runs::{Look, OpenRun};
use crate::system::environment;
use crate::system::environment::Environment;
use crate::system::job::Cancel;

/// Of the files in one work tree that git does not ignore.
pub(super) type Fingerprint = [u8; 32];

#[derive(Default)]
pub struct Memory {
    checks: checks::Results,
    /// How the detected tests last went without the run's change.
    without_change: checks::Results,
    /// The removed tests that have been tried with the checks, by the ids of their items.
    tried_tests: BTreeSet<String>,
    /// When the detected tests last refused a claim, and the files as they left them.
    pub(super) refused: Option<(Instant, Fingerprint)>,
    /// The files and the facts on which the judge last found the condition met.
    pub(super) met: Option<(Fingerprint, Facts, Ruling)>,
    /// A command's last claim comes after the agent has gone, and has no words of its own.
    pub(super) last_words: String,
}

/// All that is needed of a run to examine it, for one request.
pub struct Examiner<'a> {
    evidence: &'a Evidence,
    pub(super) run: Run,
    cancel: Cancel,
    pub(super) memory: Arc<Mutex<Memory>>,
    registered_env: Option<Arc<Environment>>,
    scrubber: OnceCell<Scrubber>,
    pub(super) asked: Instant,
}

impl Evidence {
    /// A check that ends after `asked` answers the request, whoever started it.
    pub fn examiner(&self, id: &str, asked: Instant) -> Result<Examiner<'_>> {
        let memory = self.memory_of(id);
        self.runs.with_run(id, Look::AsItIs, |open| {
            Ok(Examiner {
                evidence: self,
                run: open.run.clone(),
                cancel: open.cancel(),
                memory,
                registered_env: open.environment.clone(),
                scrubber: OnceCell::new(),
                asked,
            })
        })
    }

    fn memory_of(&self, id: &str) -> Arc<Mutex<Memory>> {
        let live = self.runs.live();
        let mut memories = self.memories.lock();
        let memory = memories.entry(id.to_owned()).or_default().clone();
        memories.retain(|id, _| live.binary_search(id).is_ok());
        memory
    }
}

impl Examiner<'_> {
    /// Opens the run, with every write that has finished.
    pub(super) fn open<T>(&self, act: impl FnOnce(&mut OpenRun) -> Result<T>) -> Result<T> {
        self.evidence.runs.with_run(&self.run.id, Look::Current, act)
    }

    pub(super) fn fingerprint(&self, root: &RootId) -> Option<Fingerprint> {
        self.open(|open| Ok(open.fingerprint(root))).ok()?
    }

    /// Never call it with the run open.
    pub(super) fn scrubber(&self) -> &Scrubber {
        self.scrubber.get_or_init(|| self.open(|open| Ok(open.thorough_scrubber())).unwrap_or_default())
    }

    /// `None` where the run has no judge.
    pub(super) fn ask(&self, prompt: impl FnOnce() -> Result<Prompt>) -> Result<Option<Ruling>> {
        let Some(judge) = self.run.terms.judge.clone() else { return Ok(None) };
        // Secrets are never stored with a run, so the key is read anew.
        let settings = judge.with_key_from(self.evidence.settings.current().judge.as_ref());
        let env = judge_env(&settings, self.registered_env.as_deref());
        Judge { settings: &settings, env: &env, cancel: &self.cancel, scrubber: self.scrubber() }
            .ask(prompt()?)
            .map(Some)
    }
}

/// The server's own secrets are for the server's own requests, never for a command.
pub(super) fn judge_env(judge: &JudgeSettings, registered: Option<&Environment>) -> Environment {
    if judge.command.is_none() && registered.is_none() {
        environment::current()
    } else {
        environment::for_judge(registered)
    }
}
