//! No work is lost: what an agent did is on a branch before anything else happens in its worktree.

use donegate_rules::error::Result;
use donegate_rules::failure::FailClass;
use donegate_rules::plan::journal::Event;
use donegate_watchers::names;

use super::git::{Branch, Fate, Label, Repository, Unsaved, Worktree};
use super::task::{Step, TaskRun};
use super::turn::unticked;
use crate::system::plan_folder::Folder;

/// Keeps a journal entry within the size of a request.
pub const MOST_LISTED: usize = 200;

/// However an agent left a worktree, makes its commits changes again. Returns the commit that they are on top of, and
/// their messages.
fn uncommit(repository: &Repository, branch: &Branch, worktree: &Worktree, base: &str) -> Result<(String, String)> {
    worktree.mend()?;
    let (mut fork, mut messages) = (base.to_owned(), String::new());
    if let Some(head) = worktree.head().ok().filter(|head| head != base) {
        // An agent that went back in history worked on top of that. Its change is rebased, and undoes no task.
        fork = repository.merge_base(&head, base).unwrap_or(fork);
        // What it merged of the branch is not its work either.
        let merged = branch.tip_since(base).ok().and_then(|tip| repository.merge_base(&head, &tip));
        fork = merged.filter(|merged| repository.is_ancestor(&fork, merged)).unwrap_or(fork);
        messages = worktree.messages_since(&fork);
    }
    worktree.uncommit(&fork).map(|()| (fork, messages))
}

/// Saves the work in the worktrees that a dead runner left. Returns those, to be removed, and what became of each.
pub fn salvage<'a>(
    repository: &'a Repository,
    branch: &Branch,
    folder: &Folder,
) -> Result<(Vec<Worktree<'a>>, Vec<String>)> {
    let save = |worktree: &mut Worktree, Unsaved { task, base, carried, .. }: &Unsaved| -> Result<Option<String>> {
        let (fork, messages) = uncommit(repository, branch, worktree, base)?;
        let staged = worktree.stage(&fork)?;
        let withheld: Vec<_> = staged.withheld.iter().map(|path| names::of(path).into_owned()).collect();
        let mut said =
            Vec::from_iter((!withheld.is_empty()).then(|| format!("not committed: {}", withheld.join(", "))));
        if !staged.changed.is_empty() {
            let has_conflicts = !worktree.unresolved().is_empty();
            let message = task.message(&format!("{messages}\n{}", said.concat()), carried.as_deref(), has_conflicts);
            let work = worktree.snapshot(&staged.tree, &fork, message)?;
            // The turn went on from the last work that was kept, if there was any to go on from.
            let earlier = branch
                .kept_work()?
                .into_iter()
                .rfind(|it| it.is_of(task) && it.may_go_on() && it.carries(carried.as_deref()));
            let kept = branch.keep(work, Fate::Interrupted, task, earlier.as_ref().filter(|_| !has_conflicts))?;
            said.insert(0, format!("its work is on {}", kept.branch));
        }
        worktree.set_aside(&staged.untracked, &folder.withheld(&task.key))?;
        worktree.mark_saved();
        let _ = branch.take_back(base, None);
        Ok((!said.is_empty()).then(|| said.join("; ")))
    };
    // The first release's runners had no key, and did not mark unsaved work.
    let unmarked_base = (!folder.key_file().exists())
        .then(|| repository.tip_of(&branch.name).or_else(|| repository.resolve("HEAD")))
        .flatten();
    let (mut left, mut notes) =
        (Worktree::left_in(repository, &folder.worktrees(), unmarked_base.as_deref())?, Vec::new());
    left.iter().for_each(|(worktree, _)| branch.follow_agent_at(worktree.head_name()));
    for (worktree, unsaved) in left.iter_mut().filter_map(|(worktree, unsaved)| Some((worktree, unsaved.as_ref()?))) {
        let said = save(worktree, unsaved).unwrap_or_else(|error| {
            Some(format!("its work cannot be saved, and stays in {}: {error}", worktree.path.display()))
        });
        notes.extend(said.map(|said| format!("task {} was cut short: {said}", unsaved.task.id)));
    }
    Ok((left.into_iter().map(|(worktree, _)| worktree).collect(), notes))
}

impl TaskRun<'_, '_> {
    /// Stages what an agent did, puts that on a branch, and sets aside what may not be committed.
    pub fn save_turn(&mut self, ended_well: bool) -> Step {
        let (repository, branch, began_at) = (self.runner.repository, &self.runner.branch, self.work.base.clone());
        let (base, messages) = uncommit(repository, branch, self.worktree, &began_at)?;
        self.work.base = base;
        // The server must see a new draft before a branch has it, or it would pass for one that git brought.
        let _ = self.note_artifacts(true);
        self.restage()?;
        // A turn that undoes the whole task must not take the only copy of its work with it.
        if self.work.is_substantial && self.changed_nothing() {
            self.work.superseded.extend(self.work.kept.take());
        }
        self.keep(Fate::Interrupted, &messages, false)?;
        self.worktree.set_aside(&self.work.staged.untracked, &self.runner.folder.withheld(&self.task.key))?;
        self.worktree.mark_saved();
        // A fixer's message does not replace one that has passed the user's hooks.
        if ended_well && !messages.is_empty() && !self.work.has_passed_hooks {
            self.work.message = Some(messages);
        }
        self.work.is_substantial = !self.changed_nothing();
        // It is tried again before the next landing, which cannot do without it.
        let _ = branch.take_back(&began_at, None);
        Ok(())
    }

    fn restage(&mut self) -> Step {
        let mut staged = self.worktree.stage(&self.work.base)?;
        self.work.has_installed |= staged.has_installed;
        // Only the runner ticks the plan, and only after any rebase: neighbouring ticks would conflict.
        if let Some(plan) = self.runner.plan_path().filter(|plan| staged.changed.iter().any(|path| path == plan)) {
            let text_in = |tree| self.worktree.text_in(tree, plan).map(|text| unticked(&text));
            if text_in(&self.work.base).is_some_and(|before| Some(before) == text_in(&staged.tree)) {
                self.worktree.restore(&self.work.base, &[plan.to_owned()])?;
                staged.tree = self.worktree.write_tree()?;
                staged.changed.retain(|path| path != plan);
            }
        }
        let new = super::turn::names(Vec::from_iter(staged.withheld.difference(&self.work.withheld)).iter());
        if !new.is_empty() {
            self.remark(&format!("not committed: {}", new.join(", ")));
        }
        self.work.withheld.extend(staged.withheld.iter().cloned());
        self.work.withheld.retain(|path| !staged.changed.contains(path) || staged.withheld.contains(path));
        self.work.needs_preparing |= staged.has_touched_setup;
        (self.work.staged, self.work.commit) = (staged, None);
        Ok(())
    }

    /// Puts the staged work on a branch, in the place of the one that had it so far.
    pub fn keep(&mut self, fate: Fate, body: &str, is_rejected: bool) -> Step {
        if self.work.staged.changed.is_empty() && self.work.kept.is_none() {
            return Ok(());
        }
        let (task, has_conflicts) = (Label::from(self.task), !self.worktree.unresolved().is_empty());
        if has_conflicts && self.work.kept.as_ref().is_some_and(|kept| kept.may_go_on()) {
            self.work.superseded.extend(self.work.kept.take());
        }
        let earlier = self.work.kept.as_ref().map(|kept| kept.body()).unwrap_or_default();
        let carried = self.assignment.carried_work.as_deref();
        let message = task.message(&format!("{earlier}\n{body}"), carried, is_rejected || has_conflicts);
        let work = self.worktree.snapshot(&self.work.staged.tree, &self.work.base, message)?;
        self.work.kept = Some(self.runner.branch.keep(work, fate, &task, self.work.kept.as_ref())?);
        Ok(())
    }

    /// For a task that is quarantined with this class, or else interrupted. Returns the branch that has its work.
    pub fn keep_for_later(&mut self, class: Option<FailClass>) -> Option<String> {
        if self.worktree.has_unsaved_work() && self.save_turn(false).is_err() {
            self.remark(&format!("its work cannot be saved, and stays in {}", self.worktree.path.display()));
        }
        let (branch, task) = (&self.runner.branch, Label::from(self.task));
        let mut kept: Vec<_> = self.work.superseded.drain(..).chain(self.work.kept.take()).collect();
        for work in kept.iter_mut().filter(|_| class.is_some()) {
            let same = if class == Some(FailClass::CheckFailed) { branch.reject(work) } else { Ok(work.snapshot()) };
            if let Ok(moved) = same.and_then(|same| branch.keep(same, Fate::Quarantined, &task, Some(work))) {
                *work = moved;
            }
        }
        match class {
            Some(FailClass::CheckFailed) => self.put_away_withheld(),
            _ => Worktree::thin_out(&self.runner.folder.withheld(&self.task.key)),
        }
        let branch = kept.first().map(|work| work.branch.clone());
        let event = Event::Kept { key: self.task.key.clone(), branch: branch.clone(), withheld: self.withheld() };
        let _ = self.record(event);
        branch
    }

    pub fn withheld(&self) -> Vec<String> {
        self.work.withheld.iter().take(MOST_LISTED).map(|path| names::of(path).into_owned()).collect()
    }

    /// Moves what may not be committed to the task's output, where no later try gets it back.
    pub fn put_away_withheld(&self) {
        let aside = self.runner.folder.withheld(&self.task.key);
        if aside.exists() {
            Worktree::thin_out(&aside);
            let mut places = (1..).map(|count| self.logs.folder.join(format!("not-committed-{count}")));
            let place = places.find(|place| !place.exists()).unwrap_or_default();
            let _ = std::fs::create_dir_all(&self.logs.folder).and_then(|()| std::fs::rename(aside, place));
        }
    }
}
