//! Runs a run's checks and asks its judge. All of it happens with the repository unlocked.

mod checks;
mod site;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use donegate_rules::error::Result;
use donegate_rules::verdict::{Run, State, wording};
use parking_lot::Mutex;

pub(super) use self::checks::CANNOT_START;
pub(super) use self::site::Site;
use super::Evidence;
use crate::server::evidence::judge::{Facts, Judge, JudgeSettings, Prompt, Ruling};
use crate::server::evidence::work::FileWork;
use crate::server::runs::{Look, OpenRun};
use crate::system::environment;
use crate::system::environment::Environment;
use crate::system::job::Cancel;

const LISTED_FILES: usize = 200;

#[derive(Default)]
pub struct Memory {
    pub checks: checks::Results,
    /// The tree's fingerprint and the facts on which the judge last found the condition met.
    pub met: Option<(String, Facts, Ruling)>,
    /// A command's last claim comes after the agent has gone, and has no words of its own.
    pub last_words: String,
}

/// All that is needed of a run to examine it.
pub struct Examiner<'a> {
    pub(super) evidence: &'a Evidence,
    pub run: Run,
    cancel: Cancel,
    pub(super) memory: Arc<Mutex<Memory>>,
    /// What the ledger says. The changes and the checks are added as they are known.
    pub facts: Facts,
    registered_env: Option<Arc<Environment>>,
    commits: BTreeSet<String>,
    /// The commit that a fresh checkout's changes are measured from.
    since: Option<String>,
    asked: Instant,
}

fn facts(open: &OpenRun) -> Facts {
    let mut facts = Facts { condition: open.run.condition.clone(), ..Facts::default() };
    for (path, artifact, state) in open.ledger.entries() {
        let list = match state {
            State::Advisory => &mut facts.advisory,
            _ if state.holds() => &mut facts.unbuilt,
            _ => &mut facts.cleared,
        };
        list.push(format!("{}: {}", wording::inline(path), wording::explanation(artifact, state)[0]));
    }
    facts
}

impl Evidence {
    pub fn examiner(&self, id: &str) -> Result<Examiner<'_>> {
        let (prior, memory) = (self.prior_work_of(id)?, self.memory_of(id));
        self.runs.with_run(id, Look::AsItIs, |open| {
            Ok(Examiner {
                evidence: self,
                run: open.run.clone(),
                cancel: open.cancel(),
                memory,
                facts: facts(open),
                registered_env: open.environment.clone(),
                commits: open.own_commits()?.into_iter().chain(prior.commits).collect(),
                since: prior.since.or(open.run.start_commit.map(|commit| commit.to_string())),
                asked: Instant::now(),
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
    /// The facts, with what the run changed at `site` and the `checks` that it passed there.
    pub fn facts_about(&self, site: &Site, checks: &[String]) -> Result<Facts> {
        let work = self.work(site, |_| true)?;
        let files = work.iter().take(LISTED_FILES).map(|FileWork { path, edit, .. }| {
            format!("{}: +{} -{}", wording::inline(path), edit.added.count(), edit.removed.count())
        });
        let total = format!("{} with changed lines in the work tree", wording::count(work.len(), "file"));
        Ok(Facts {
            changes: [total].into_iter().chain(files).collect(),
            commits: site.tree()?.describe(&self.commits)?,
            checks: checks.iter().map(|command| format!("`{command}` passed")).collect(),
            ..self.facts.clone()
        })
    }

    /// `None` where the run has no judge.
    pub fn ask(&self, prompt: impl FnOnce() -> Result<Prompt>) -> Result<Option<Ruling>> {
        let Some(judge) = self.run.terms.judge.clone() else { return Ok(None) };
        // Secrets are never stored with a run, so the key is read anew.
        let settings = judge.with_key_from(self.evidence.settings.current().judge.as_ref());
        let env = judge_env(&settings, self.registered_env.as_deref());
        Judge { settings: &settings, env: &env, cancel: &self.cancel }.ask(&prompt()?).map(Some)
    }

    fn command_env(&self) -> Environment {
        environment::for_checks(self.registered_env.as_deref())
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
