//! The gates, run with no task: before the first agent, and on a tip that somebody else has added to.

use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::plan::readiness::{is_to_come, missing_program, unexecutable_script};
use donegate_rules::plan::report::State;
use donegate_rules::plan::schedule::Assignment;
use walkdir::WalkDir;

use super::git::{Worktree, is_cache, is_junk, is_secret};
use super::task::{Setback, TaskRun};
use super::{News, Runner, chore};
use crate::agents::quote;
use crate::system::dependencies;

/// An ignored path with more is not copied to see whether the gates need it.
const LARGEST_TRIED: u64 = 256 << 20;
const MOST_FILES_TRIED: usize = 20_000;
/// With more candidates, the gates are not run once without each.
const MOST_NARROWED: usize = 6;

impl<'a> Runner<'a> {
    /// Mends a worktree in which the gates cannot run, or refuses the plan. Gates that are only red refuse nothing.
    pub(super) fn try_the_gates(&self, worktree: &mut Worktree<'a>) -> Result<()> {
        self.refuse_gates_of_the_checkout()?;
        let assignment = Assignment::from(chore("first gates"));
        let mut trial = TaskRun::new(self, &assignment, worktree);
        if trial.gates().is_empty() && self.orders.setup.is_none() {
            return Ok(());
        }
        trial.tell(News::Began);
        let tried = trial.mend_or_refuse();
        trial.tell(News::Done);
        tried
    }

    fn refuse_gates_of_the_checkout(&self) -> Result<()> {
        let (plan, checkout) = (self.plan(), self.repository.checkout.display().to_string());
        let pattern = format!(r#"(^|[;&|(])\s*(cd\s+)?["']?{}([/\s"';&]|$)"#, regex::escape(&checkout));
        let leaves = regex::Regex::new(&pattern).expect("the path is escaped");
        match plan.gates.iter().chain(plan.tasks.iter().flat_map(|task| &task.gates)).find(|gate| leaves.is_match(gate))
        {
            Some(gate) => Err(Error::bad_input(format!(
                "the gate `{}` would test your checkout, and not a task's work",
                self.scrub(gate)
            ))
            .hint("write its paths relative to the folder that you are in")),
            None => Ok(()),
        }
    }

    /// Says why the plan is not completed, if its tip is no task's commit and fails the gates.
    pub(super) fn gate_others_commits(&self, worktree: &mut Worktree<'a>) -> Result<Option<String>> {
        let (tip, progress) = (self.branch.tip()?, self.link.progress().clone());
        let is_gated = progress.landed().any(|(_, landing)| landing.commit == tip);
        let is_done = progress.report().tasks.iter().all(|task| task.state.is_done() || task.state == State::Manual);
        if is_gated || !is_done || progress.landed().next().is_none() || self.repository.is_ancestor(&tip, "HEAD") {
            return Ok(None);
        }
        let assignment = Assignment::from(chore("last gates"));
        let mut trial = TaskRun::new(self, &assignment, worktree);
        trial.tell(News::Began);
        let gated = trial.persist(|trial| trial.prepare(&tip).and_then(|()| trial.pass_gates(&tip)));
        trial.tell(News::Done);
        let failure = gated.err().map(Setback::into_failure).transpose()?;
        Ok(failure
            .map(|it| format!("the branch ends in a commit that no task made, {tip:.10}, on which {}", it.summary)))
    }
}

impl TaskRun<'_, '_> {
    fn mend_or_refuse(&mut self) -> Result<()> {
        let tip = self.runner.branch.tip()?;
        if let Err(setback) = self.persist(|this| this.prepare(&tip)) {
            return Err(self.refusal_to_prepare(&setback.into_failure()?));
        }
        let Some(red) = self.pass_gates(&tip).err().map(Setback::into_failure).transpose()? else { return Ok(()) };

        // The checkout may pass only thanks to what git ignores there.
        let checkout = &self.runner.repository.checkout;
        let is_worth_a_try = |path: &&PathBuf| {
            let whole = checkout.join(path);
            let is_supplied =
                dependencies::folder_of(checkout, path).is_some() || self.worktree.path.join(path).exists();
            !is_supplied
                && !is_junk(path)
                && !is_cache(&whole)
                && !self.runner.folder.0.starts_with(&whole)
                && is_small(&whole)
        };
        let is_an_outage = red.cause == Cause::Environment && missing_program(&red.output).is_none();
        let all: Vec<_> =
            self.runner.extras.ignored.iter().filter(|_| !is_an_outage).filter(is_worth_a_try).cloned().collect();
        let is_plain = |path: &PathBuf| checkout.join(path).is_file() && !is_secret(&checkout.join(path));
        let files: Vec<_> = all.iter().filter(|path| is_plain(path)).cloned().collect();
        let files_help = self.get_further_with(&tip, &files, &red)?;
        if files_help || (all.len() > files.len() && self.get_further_with(&tip, &all, &red)?) {
            // A flaky gate passes the second time whatever it is given.
            if self.failure_with(&tip, &[])?.is_none() {
                return Ok(());
            } else if !files_help {
                return Err(self.refusal_for_lack_of(&tip, all, &red)?);
            }
            self.remark(&format!(
                "the gates need files that git ignores, so each task gets a copy: {}",
                listed(&files)
            ));
            *self.runner.supplies.extras.lock() = files;
            return Ok(());
        }
        if let Some(refusal) = self.refusal_for(&red) {
            return Err(refusal);
        }
        self.remark(&format!("before any work, {}", red.summary));
        Ok(())
    }

    fn refusal_to_prepare(&self, Failure { summary, output, .. }: &Failure) -> Error {
        let last = output.lines().rfind(|line| !line.trim().is_empty());
        let last = last.map(|line| format!(" ({:.200})", line.trim())).unwrap_or_default();
        let remedy = match self.runner.orders.setup {
            Some(_) => {
                format!("make --setup work in a fresh checkout; its output is in {}", self.logs.folder.display())
            }
            None => "see that `git worktree add` works in this repository".into(),
        };
        Error::bad_input(format!("a worktree cannot be prepared: {summary}{last}")).hint(remedy)
    }

    fn failure_with(&mut self, tip: &str, ignored: &[PathBuf]) -> Result<Option<Failure>> {
        *self.runner.supplies.extras.lock() = ignored.to_vec();
        let gated = self.prepare(tip).and_then(|()| self.pass_gates(tip));
        self.runner.supplies.extras.lock().clear();
        gated.err().map(Setback::into_failure).transpose()
    }

    /// Whether, with copies of these ignored paths, the gates pass or stop complaining of one.
    fn get_further_with(&mut self, tip: &str, paths: &[PathBuf], red: &Failure) -> Result<bool> {
        if paths.is_empty() {
            return Ok(false);
        }
        let Some(still) = self.failure_with(tip, paths)? else { return Ok(true) };
        let mut stems = paths.iter().filter_map(|path| path.file_stem()?.to_str()).filter(|stem| stem.len() > 3);
        Ok(stems.any(|stem| red.output.contains(stem) && !still.output.contains(stem)))
    }

    /// A copy of a build's output would be other code than the task's, and secrets are the user's to hand out.
    fn refusal_for_lack_of(&mut self, tip: &str, mut needed: Vec<PathBuf>, red: &Failure) -> Result<Error> {
        for path in needed.clone().iter().filter(|_| needed.len() <= MOST_NARROWED).collect::<Vec<_>>() {
            let others: Vec<_> = needed.iter().filter(|other| *other != path).cloned().collect();
            if self.get_further_with(tip, &others, red)? {
                needed = others;
            }
        }
        let (checkout, first) = (&self.runner.repository.checkout, &needed[0]);
        let example = match needed.iter().find(|path| is_secret(&checkout.join(path))) {
            Some(secret) => {
                let (from, up) = (secret.display(), "../".repeat(self.runner.repository.subfolder.iter().count()));
                format!("copy it with --setup {}", quote(&format!("cp \"$DONEGATE_CHECKOUT/{from}\" \"{up}{from}\"")))
            }
            None => format!("give the command that makes {} as --setup, or as the first gate", first.display()),
        };
        Ok(Error::bad_input(format!(
            "the gates need what git ignores, and a worktree lacks: {} ({})",
            listed(&needed),
            red.summary
        ))
        .hint(example))
    }

    /// Whether neither a task nor the repair may mend a script that a gate could not start.
    fn stays_as_it_is(&self, script: &str, red: &Failure) -> bool {
        red.cause == Cause::Environment
            && self.runner.orders.settings.repair.is_none()
            && self.plan.tasks.iter().all(|task| task.ticked || !task.text.contains(script))
    }

    /// Why no task could get the gates to run.
    fn refusal_for(&self, red: &Failure) -> Option<Error> {
        let (runner, work_dir) = (self.runner, self.worktree.work_dir());
        let program = missing_program(&red.output).filter(|_| runner.orders.settings.repair.is_none());
        let is_named = |path: &&PathBuf| {
            path.to_str().is_some_and(|path| red.output.contains(path) && !is_to_come(&self.plan, path))
        };
        let untracked = runner.extras.untracked.iter().filter(|_| red.cause == Cause::Environment).find(is_named);
        let (cause, remedy) = match (program, untracked) {
            (_, Some(path)) => (format!("{} is not committed", path.display()), "commit it, or copy it with --setup"),
            (Some(program), _) if !program.contains('/') && !is_to_come(&self.plan, program) => {
                (format!("there is no `{program}`"), "install it, or give the command that does as --setup")
            }
            _ if let Some(script) = unexecutable_script(&red.output).filter(|it| self.stays_as_it_is(it, red)) => {
                (format!("{script} is not executable"), "run `chmod +x` on it, and commit that")
            }
            _ if lacks_node_modules(&self.worktree.path, &work_dir) && red.output.contains("Cannot find ") => (
                "the project's packages are not installed".into(),
                "install them in your checkout, or add --setup 'npm ci'",
            ),
            _ => return None,
        };
        Some(Error::bad_input(format!("the gates cannot run: {cause} ({})", red.summary)).hint(remedy))
    }
}

fn lacks_node_modules(root: &Path, folder: &Path) -> bool {
    let folders = || folder.ancestors().take_while(|folder| folder.starts_with(root));
    let needs_some = |manifest: String| ["ependencies\"", "\"workspaces\""].iter().any(|key| manifest.contains(key));
    folders().any(|folder| std::fs::read_to_string(folder.join("package.json")).is_ok_and(needs_some))
        && !folders().any(|folder| folder.join("node_modules").exists())
}

fn is_small(path: &Path) -> bool {
    let entries = WalkDir::new(path).into_iter().flatten().take(MOST_FILES_TRIED + 1);
    let sizes: Vec<_> =
        entries.filter(|it| it.file_name() != ".git").filter_map(|it| it.metadata().ok()).map(|it| it.len()).collect();
    path.exists() && sizes.len() < MOST_FILES_TRIED && sizes.iter().sum::<u64>() <= LARGEST_TRIED
}

fn listed(paths: &[PathBuf]) -> String {
    super::turn::names(paths.iter()).join(", ")
}
