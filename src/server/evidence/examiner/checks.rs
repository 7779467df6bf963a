//! Runs a run's checks, and knows when an earlier result will do.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use donegate_rules::error::Result;
use donegate_rules::failure::{Classifier, Ending, FailClass, tail};
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::wording;
use donegate_watchers::{Checkout, RootId};

use super::{Examiner, Fingerprint, Memory, copy};
use crate::system::environment::{self, Environment};
use crate::system::job::Job;

/// How much of a failed check's output a verdict quotes.
const QUOTED_BYTES: usize = 3000;
/// A result may have its cause outside the work tree, so only a pass that took this long is relied on later.
const WORTH_KEEPING: Duration = Duration::from_secs(5);

/// The latest result of each command in each work tree.
pub type Results = HashMap<(RootId, String), Checked>;

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// In each work tree where the run has changed code, or else in its own.
    Claim,
    /// For an artifact in this work tree.
    Ceremony(&'a Checkout),
}

#[derive(Clone)]
pub struct Checked {
    /// The command and its output, less their secrets.
    command: String,
    pub(super) output: String,
    pub(super) ending: Ending,
    /// It is the detected test command.
    pub is_detected: bool,
    /// It fails in the same way without the run's change.
    is_older: bool,
    /// It has passed at some time in this run.
    has_passed: bool,
    /// Of the files that were checked, if that is known.
    pub fingerprint: Option<Fingerprint>,
    /// Of the files as it left them.
    pub left: Option<Fingerprint>,
    /// Of every file, ignored ones too, as a slow pass left them. Any other result answers only those who waited.
    kept_on: Option<Fingerprint>,
    finished: Instant,
}

impl Checked {
    pub(super) fn passed(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// Why it refuses.
    pub fn failure(&self) -> String {
        let text = format!("the check `{}` {}.\n{}", self.command, self.ending, tail(&self.output, QUOTED_BYTES));
        text.trim_end().to_owned()
    }

    /// The reason of a claim that it refuses.
    pub fn refusal(&self) -> String {
        if self.ending.never_started() && Classifier::of(&self.output, &[], &self.ending) == Some(FailClass::Infra) {
            return format!(
                "{}: a program is missing or may not be run, so {}",
                wording::CHECK_UNAVAILABLE,
                self.failure()
            );
        }
        format!("check-failed: {}", self.failure())
    }

    /// For the judge.
    pub fn account(&self) -> String {
        let result = if self.is_older {
            "failed, as it does without the run's change; any step that this stops is untested"
        } else {
            "passed"
        };
        format!("{}\n`{}` {result}", self.output.trim_end(), self.command).trim_start().to_owned()
    }

    /// What a met claim says of the checks that it ran.
    pub fn summary(results: &[Self]) -> &'static str {
        match results {
            [] => "",
            _ if results.iter().any(|it| it.is_older) => {
                "The tests fail, but only older failures were seen: they were red before the run, and if they stop there, \
                 the later steps are untested. "
            }
            _ => "The checks passed. ",
        }
    }
}

impl Examiner<'_> {
    /// The results of the checks, or the first that refuses.
    pub(in crate::server::evidence) fn check(
        &self,
        memory: &mut Memory,
        occasion: Occasion,
    ) -> Result<Result<Vec<Checked>, Box<Checked>>> {
        let terms = &self.run.terms;
        let (mut roots, commands) = match occasion {
            Occasion::Claim => (self.open(|open| Ok(open.roots_with_code()))?, terms.checks.clone()),
            Occasion::Ceremony(root) => (vec![root.clone()], terms.all_checks()),
        };
        let detected = terms.tests.iter().filter(|_| !roots.is_empty()).map(|command| (command, true));
        let commands: Vec<_> = commands.iter().map(|command| (command, false)).chain(detected).collect();
        roots.extend(roots.is_empty().then(|| self.run.territory.home.clone()));
        let mut results = Vec::new();
        for (root, &(command, is_detected)) in roots.iter().flat_map(|root| commands.iter().map(move |it| (root, it))) {
            let checked = self.result_of(memory, root, command, is_detected)?;
            if !checked.passed() && !checked.is_older {
                return Ok(Err(Box::new(checked)));
            }
            if checked.passed() && matches!(occasion, Occasion::Claim) {
                self.try_removed_tests(memory, root, command)?;
            }
            results.push(checked);
        }
        Ok(Ok(results))
    }

    fn result_of(&self, memory: &mut Memory, root: &Checkout, command: &str, is_detected: bool) -> Result<Checked> {
        let (key, before) = ((root.id.clone(), command.to_owned()), self.fingerprint(&root.id));
        let known = memory.checks.get(&key);
        let stands = |known: &&Checked| {
            let is_kept = || known.kept_on.is_some() && known.kept_on == copy::stamp(&root.work_tree);
            before.is_some() && known.fingerprint == before && (known.finished > self.asked || is_kept())
        };
        if let Some(known) = known.filter(stands) {
            return Ok(known.clone());
        }
        let started = Instant::now();
        let mut checked = self.run_in(&root.work_tree, command, self.command_env());
        checked.has_passed = checked.passed() || known.is_some_and(|known| known.has_passed);
        checked.left = self.fingerprint(&root.id);
        if checked.passed() && started.elapsed() >= WORTH_KEEPING && checked.left == before {
            checked.kept_on = copy::stamp(&root.work_tree);
        }
        checked.is_older = is_detected && !checked.has_passed && self.is_older(memory, root, command, &checked)?;
        self.open(|open| {
            if is_detected {
                let older = checked.is_older.then(|| wording::older_failures(&checked.command, &checked.output));
                open.items.note_older_failures(&older.unwrap_or_default());
            }
            if !checked.passed() {
                open.items.note_red_check(&checked.output);
            }
            Ok(())
        })?;
        let checked = Checked { is_detected, fingerprint: before, finished: Instant::now(), ..checked };
        memory.checks.insert(key, checked.clone());
        Ok(checked)
    }

    pub(super) fn command_env(&self) -> Environment {
        environment::for_checks(self.registered_env.as_deref())
    }

    pub(super) fn run_in(&self, work_tree: &Path, command: &str, env: Environment) -> Checked {
        let terms = &self.run.terms;
        let job = Job::shell(command, Duration::from_millis(terms.check_timeout_ms));
        let outcome = job.dir(work_tree.join(&terms.folder)).env(env).cancel(&self.cancel).run();
        Checked {
            command: Scrubber::command(command),
            output: self.scrubber().scrub(&console::strip_ansi_codes(&outcome.output)),
            ending: outcome.ending,
            is_detected: false,
            is_older: false,
            has_passed: false,
            fingerprint: None,
            left: None,
            kept_on: None,
            finished: Instant::now(),
        }
    }
}
