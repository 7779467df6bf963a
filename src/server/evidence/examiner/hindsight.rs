//! Runs a check in a copy of the work tree in which some of the run's change is undone.

use std::collections::BTreeSet;
use std::time::SystemTime;

use donegate_rules::classes::is_scratch;
use donegate_rules::error::Result;
use donegate_rules::failure::Ending;
use donegate_rules::items::Kind;
use donegate_rules::verdict::older;
use donegate_watchers::{Checkout, changed_at, names};

use super::checks::Checked;
use super::copy::Copy;
use super::{Examiner, Memory};
use crate::server::runs::{OpenRun, Version};
use crate::system::dependencies;

/// What each of some changed files would be without the run.
type Undone = Vec<(String, Version)>;

fn undone<'a>(open: &OpenRun, root: &Checkout, paths: impl Iterator<Item = &'a String>) -> Undone {
    paths.filter_map(|path| open.versions(path, Some(&root.id)).map(|[before, _]| (path.clone(), before))).collect()
}

impl Examiner<'_> {
    /// Whether a check that failed does so in the same way without the run's change. Any doubt is a no.
    pub(super) fn is_older(
        &self,
        memory: &mut Memory,
        root: &Checkout,
        command: &str,
        failed: &Checked,
    ) -> Result<bool> {
        let (ignored, began) = self.open(|open| Ok((open.ignored_at_start(&root.id).to_vec(), open.began())))?;
        // What git ignores cannot be brought back, and the check may need it.
        let is_intact = |path: &String| {
            let file = names::on_disk(&root.work_tree, path).symlink_metadata();
            file.is_ok_and(|file| file.is_dir() || changed_at(&file) <= began)
                || is_scratch(path)
                || path.contains("cache")
        };
        if !matches!(failed.ending, Ending::Exited(_)) || !ignored.iter().all(is_intact) {
            return Ok(false);
        }
        let key = (root.id.clone(), command.to_owned());
        let explains =
            |without: &Checked| without.ending == failed.ending && older::is_older(&failed.output, &without.output);
        if !memory.without_change.get(&key).is_some_and(explains) {
            let undone = self.open(|open| Ok(undone(open, root, open.change().keys())))?;
            // What the run has installed cannot be undone, and may be the cause.
            let is_installed = |path: &String| dependencies::folder_of(&root.work_tree, path.as_ref()).is_some();
            if ignored.iter().any(is_installed)
                && undone.iter().any(|(path, _)| dependencies::is_manifest(path.as_ref()))
            {
                return Ok(false);
            }
            let without = self.run_without(root, command, &undone, Some((&ignored, began)));
            memory.without_change.extend(without.map(|without| (key.clone(), without)));
        }
        Ok(memory.without_change.get(&key).is_some_and(explains))
    }

    /// For a task, whose runner has seen its gates pass.
    pub(in crate::server::evidence) fn try_removed_tests_with_gates(&self, memory: &mut Memory) -> Result<()> {
        let home = &self.run.territory.home;
        self.run.terms.ceremony_checks.iter().try_for_each(|gate| self.try_removed_tests(memory, home, gate))
    }

    /// Finds out, once for each test that the run removed, whether a check that passed did so only without it.
    pub(super) fn try_removed_tests(&self, memory: &mut Memory, root: &Checkout, command: &str) -> Result<()> {
        let key = |id: &str| format!("{id} {command}");
        let (removed, undone) = self.open(|open| {
            let mut removed = open.all_items();
            removed
                .retain(|it| it.kind == Kind::RemovedTest && !it.holds && !memory.tried_tests.contains(&key(&it.id)));
            let paths: BTreeSet<_> = removed.iter().map(|item| &item.path).collect();
            let undone = undone(open, root, paths.into_iter());
            Ok((removed, undone))
        })?;
        memory.tried_tests.extend(removed.iter().map(|item| key(&item.id)));
        let with_them = (!undone.is_empty()).then(|| self.run_without(root, command, &undone, None)).flatten();
        let Some(red) = with_them.filter(|it| !it.passed() && matches!(it.ending, Ending::Exited(_))) else {
            return Ok(());
        };
        // A copy may fail for being a copy.
        if !self.run_without(root, command, &Vec::new(), None).is_some_and(|control| control.passed()) {
            return Ok(());
        }
        self.open(|open| {
            open.items.note_red_check(&red.output);
            // Where it names tests, the others that came back with their files may be the ones that fail.
            if older::failed_tests(&red.output).is_empty() {
                open.items.note_needed_tests(&Vec::from_iter(removed.into_iter().map(|item| item.id)));
            }
            Ok(())
        })
    }

    /// `None` where no copy can be made. With `as_of`, what has been written to those ignored folders since is left out,
    /// and what could be run then can be run again.
    fn run_without(
        &self,
        root: &Checkout,
        command: &str,
        undone: &Undone,
        as_of: Option<(&[String], SystemTime)>,
    ) -> Option<Checked> {
        let is_wanted = |path: &str, written| {
            as_of.is_none_or(|(ignored, time)| written <= time || !ignored.iter().any(|it| names::is_within(path, it)))
        };
        // A change of mode is no part of the run's lines, and is undone too.
        let mut programs = Vec::new();
        if let Some((_, time)) = as_of {
            programs = self.open(|open| Ok(open.executable_at_start(&root.id))).ok()?;
            let file = |path: &str| names::on_disk(&root.work_tree, path).symlink_metadata();
            programs.retain(|path| !file(path).is_ok_and(|file| changed_at(&file) < time));
        }
        let made = Copy::of(&root.work_tree, self.command_env(), &is_wanted)
            .and_then(|copy| copy.undo(undone).and_then(|()| copy.make_executable(&programs)).map(|()| copy));
        let copy =
            made.inspect_err(|error| tracing::warn!(run = self.run.id, "cannot copy the work tree: {error}")).ok()?;
        let (original, place) = (root.work_tree.to_string_lossy(), copy.path().to_string_lossy());
        let mut checked = self.run_in(copy.path(), command, copy.env.clone());
        checked.output = checked.output.replace(&*place, &original);
        Some(checked)
    }
}
