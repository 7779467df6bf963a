//! Runs a run's checks, and knows when an earlier result will do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use donegate_rules::error::{Error, Result};
use donegate_rules::failure::{Classifier, FailClass, tail};

use super::{Examiner, Site};
use crate::system::job::Job;

/// Starts the failure of a check whose program is missing or may not be run.
pub const CANNOT_START: &str = "a program is missing or may not be run, so ";
/// How much of a failed check's output a verdict quotes.
const QUOTED_BYTES: usize = 3000;
/// A result may have its cause outside what git sees, so only a pass that took this long is relied on later.
const WORTH_KEEPING: Duration = Duration::from_secs(5);

/// The latest result of each command in each work tree.
pub type Results = HashMap<(PathBuf, String), Checked>;

pub struct Checked {
    /// Of the tree that was checked, if that is known.
    fingerprint: Option<String>,
    finished: Instant,
    /// Otherwise it answers only those who were waiting for it.
    is_kept: bool,
    result: Result<()>,
}

impl Examiner<'_> {
    /// Stops at the first check that fails.
    pub fn check(&self, results: &mut Results, site: &mut Site, commands: &[String]) -> Result<()> {
        for command in commands {
            let (key, before) = ((site.root.clone(), command.clone()), site.fingerprint());
            let stands = |known: &Checked| {
                before.is_some() && known.fingerprint == before && (known.is_kept || known.finished > self.asked)
            };
            if !results.get(&key).is_some_and(stands) {
                let started = Instant::now();
                let result = self.run_check(&site.root, command);
                let is_kept = result.is_ok() && started.elapsed() >= WORTH_KEEPING;
                site.forget();
                let fingerprint = before.filter(|before| !is_kept || site.fingerprint().as_ref() == Some(before));
                results.insert(key.clone(), Checked { fingerprint, finished: Instant::now(), is_kept, result });
            }
            results[&key].result.clone()?;
        }
        Ok(())
    }

    fn run_check(&self, root: &Path, command: &str) -> Result<()> {
        let terms = &self.run.terms;
        let job = Job::shell(command, Duration::from_millis(terms.check_timeout_ms));
        let outcome = job.dir(root.join(&terms.folder)).env(self.command_env()).cancel(&self.cancel).run();
        if outcome.succeeded() {
            return Ok(());
        }
        let output = console::strip_ansi_codes(&outcome.output);
        let is_infra =
            outcome.ending.never_started() && Classifier::of(&output, &[], &outcome.ending) == Some(FailClass::Infra);
        let lead = if is_infra { CANNOT_START } else { "" };
        let text = format!("{lead}the check `{command}` {}.\n{}", outcome.ending, tail(&output, QUOTED_BYTES));
        Err(Error::failed(text.trim_end()))
    }
}
