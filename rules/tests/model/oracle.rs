//! The model. It shares no code with the gate, and infers nothing: it is told who makes each file.
//!
//! A file's text says which file it is, so its names may be any, and may pass from one file to another.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

pub type Paths = BTreeSet<String>;
/// Files are numbered as they are written.
pub type Which = usize;
/// The files whose lines are at each path. There are several only where git has left a conflict.
pub type Listing = BTreeMap<String, Vec<Which>>;
/// Runs are numbered as they register.
type Run = usize;

pub const COLLEAGUE: &str = "colleague";

#[derive(Default)]
pub struct Oracle {
    /// The live runs, by the work tree that each registered in.
    pub runs: BTreeMap<String, Run>,
    /// What is in each work tree now, the colleague's included.
    pub trees: BTreeMap<String, BTreeMap<String, Which>>,
    files: Vec<File>,
    registrations: usize,
    /// Since the last answer, something has happened of which no event tells.
    is_blind: bool,
}

#[derive(Default)]
struct File {
    /// The runs that could claim the tree in which it was written. One alone is its maker.
    claimants: Vec<Run>,
    /// Every deliverable path that it has had.
    names: Paths,
    /// And every other.
    other_names: Paths,
    /// Its maker's claim has listed it, or could have found it in a commit.
    bound: bool,
    /// Its maker has committed it under a deliverable name since the last claim.
    committed: bool,
    /// Something other than a claim could have kept it from being a throwaway script.
    noticeable: bool,
    /// It has had two names at once.
    forked: bool,
    /// It was moved in a work tree that another run could claim.
    moved_next_door: bool,
    /// The rules do not say whether it holds its claimants.
    disputed: bool,
    /// It was outside the classes when it was written, a run registered or git pruned, and no commit may show it.
    unrecorded: bool,
    /// Another committed it while it was unrecorded, so its maker's later commits have it only by descent.
    adopted: bool,
    /// It has been moved since its last commit.
    displaced: bool,
    /// Nothing tells it from a file that any run has made.
    untraceable: bool,
    /// It has lasted until a claim, or is older than the runs, so that it is nobody's temporary file.
    established: bool,
    from_template: bool,
    /// A run began after it was moved, and before that was committed.
    moved_before_a_run: bool,
    /// The files that had a name of its before it did.
    predecessors: BTreeSet<Which>,
    /// The files of which it may be a rewrite, or that may be one of it.
    twins: BTreeSet<Which>,
}

/// What a run was told.
#[derive(Debug, Default)]
pub struct Answer {
    pub unbuilt: Paths,
    pub deleted: Paths,
    /// Shown with a doubt, and not holding.
    pub doubted: Paths,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    FalseHold,
    Missed,
    StaleName,
    WrongFlag,
    WrongVerdict,
}

#[derive(Debug)]
pub struct Mismatch {
    pub fault: Fault,
    pub detail: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}: {}", self.fault, self.detail)
    }
}

/// Enough lines that an edited file is still plainly the same file. Uses of the template share six in ten.
pub fn text(file: Which, from_template: bool) -> String {
    let line = |line| match from_template && line > 8 {
        true => format!("Heading {line} of the one template that is used.\n"),
        false => format!("Line {line} of the file with the number {file:04}.\n"),
    };
    (1..=20).map(line).collect()
}

pub fn files_in(text: &str) -> Vec<Which> {
    let numbers =
        text.lines().filter_map(|line| line.split_once("with the number ")?.1.strip_suffix('.')?.parse().ok());
    Vec::from_iter(numbers.collect::<BTreeSet<_>>())
}

fn is_script(path: &str) -> bool {
    path.starts_with("scripts/")
}

fn is_deliverable(path: &str) -> bool {
    let under = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    let document = under(&["docs/specs/", "docs/plans/", "docs/audits/", "docs/incidents/"])
        || path.to_lowercase().contains("runbook");
    // Notes and data among the scripts are no scripts.
    !under(&["tmp/", "docs/specs/reports/"])
        && if path.ends_with(".md") {
            document
        } else {
            is_script(path) && [".sh", ".py"].iter().any(|it| path.ends_with(it))
        }
}

impl Oracle {
    pub fn register(&mut self, tree: &str) {
        for (path, file) in self.trees.values().flatten() {
            let file = &mut self.files[*file];
            file.unrecorded |= file.displaced && !is_deliverable(path);
            file.moved_before_a_run |= file.displaced;
            file.established |= file.claimants.is_empty() && is_deliverable(path);
        }
        self.registrations += 1;
        self.runs.insert(tree.into(), self.registrations);
    }

    fn claimants(&self, tree: &str) -> Vec<Run> {
        match self.runs.get(tree) {
            Some(&run) => vec![run],
            None if tree == COLLEAGUE => Vec::new(),
            None => self.runs.values().copied().collect(),
        }
    }

    /// Every name that a file has had.
    pub fn used_names(&self) -> Vec<&String> {
        self.files.iter().flat_map(|file| file.names.iter().chain(&file.other_names)).collect()
    }

    pub fn written(&mut self, tree: &str, path: &str, from_template: bool) -> Which {
        let (claimants, unrecorded) = (self.claimants(tree), !is_deliverable(path));
        self.files.push(File { claimants, unrecorded, from_template, ..File::default() });
        self.files.len() - 1
    }

    pub fn lost_sight(&mut self) {
        self.is_blind = true;
    }

    /// Takes in what a work tree holds after an operation.
    pub fn saw(&mut self, tree: &str, listing: Listing) {
        let claimants = self.claimants(tree);
        let mut seen = BTreeSet::new();
        for (path, which) in listing.iter().flat_map(|(path, files)| files.iter().map(move |which| (path, *which))) {
            let has_had = |it: &File| it.names.contains(path) || it.other_names.contains(path);
            let others = if has_had(&self.files[which]) { 0 } else { self.files.len() };
            let namesakes: Vec<_> = (0..others).filter(|other| has_had(&self.files[*other])).collect();
            let file = &mut self.files[which];
            let stays_shared = file.claimants.len() > 1 && !self.runs.contains_key(tree);
            file.disputed |= file.claimants != claimants && !file.bound && !file.committed && !stays_shared;
            file.untraceable |= !seen.insert(which);
            if listing[path].len() > 1 {
                (file.untraceable, file.disputed, file.forked) = (true, true, true);
            }
            file.noticeable |= is_deliverable(path) && !is_script(path);
            if is_deliverable(path) { &mut file.names } else { &mut file.other_names }.insert(path.clone());
            let is_known = file.established && is_deliverable(path);
            file.predecessors.extend(namesakes.into_iter().filter(|_| !is_known));
        }
        // Unless the file that had its name stays in sight beside it, a new one is as good as a rewrite of that.
        let in_sight: BTreeSet<_> =
            listing.iter().filter(|(path, _)| is_deliverable(path)).flat_map(|it| it.1).collect();
        for which in listing.values().flatten().copied() {
            let predecessors = self.files[which].predecessors.clone();
            let unseen =
                predecessors.into_iter().filter(|it| !in_sight.contains(it) || self.files[*it].moved_before_a_run);
            unseen.collect::<Vec<_>>().into_iter().for_each(|it| self.confuse(which, it));
        }
        self.trees.insert(tree.into(), listing.into_iter().map(|(path, files)| (path, files[0])).collect());
        let mut names = BTreeMap::new();
        for (path, which) in self.trees.values().flatten() {
            self.files[*which].forked |= names.insert(which, path).is_some_and(|other| other != path);
        }
    }

    fn confuse(&mut self, later: Which, earlier: Which) {
        let twins: BTreeSet<_> =
            [later, earlier].iter().flat_map(|it| self.files[*it].twins.iter().copied().chain([*it])).collect();
        twins.iter().for_each(|it| self.files[*it].twins.clone_from(&twins));
    }

    /// Everything in the tree has been committed.
    pub fn committed(&mut self, tree: &str) {
        let claimants = self.claimants(tree);
        for (path, which) in &self.trees[tree] {
            let file = &mut self.files[*which];
            file.committed |= file.claimants == claimants && is_deliverable(path);
            file.displaced &= file.forked;
            file.adopted |= file.unrecorded && file.claimants != claimants;
            file.unrecorded &= file.adopted;
            file.noticeable = true;
        }
    }

    pub fn moved(&mut self, tree: &str, from: &str) {
        let claimants = self.claimants(tree);
        for (_, which) in self.trees[tree].iter().filter(|(path, _)| Path::new(path).starts_with(from)) {
            let file = &mut self.files[*which];
            file.displaced = true;
            file.moved_next_door |= file.claimants != claimants && tree != COLLEAGUE;
            file.untraceable |= file.unrecorded && (file.claimants != claimants || file.adopted && tree == COLLEAGUE);
        }
    }

    /// A file that was staged and then moved is in a stash under both names, just as if it had been copied.
    pub fn stashed(&mut self, files: &[(String, Which)]) {
        let mut names = BTreeMap::new();
        for (_, which) in files.iter().filter(|(path, which)| names.insert(which, path).is_some_and(|it| it != path)) {
            (self.files[*which].forked, self.files[*which].untraceable) = (true, true);
        }
    }

    /// Git may have put anything of the tree into a commit or a stash.
    pub fn recorded(&mut self, tree: &str) {
        self.trees[tree].values().for_each(|which| self.files[*which].noticeable = true);
    }

    /// These are in the history of the remote's default branch.
    pub fn published(&mut self, files: &[(String, Which)]) {
        files.iter().for_each(|(_, which)| self.files[*which].disputed = true);
    }

    /// Commits that a rebase has replaced are gone, and with them the record of what is outside the classes.
    pub fn pruned(&mut self) {
        self.files.iter_mut().for_each(|file| file.unrecorded |= file.names.is_empty());
    }

    /// A worktree went, and its reflog with it, before any claim. Only `on_branches` can still be found.
    pub fn reflog_lost(&mut self, on_branches: &[(String, Which)]) {
        for (which, file) in self.files.iter_mut().enumerate().filter(|(_, file)| file.committed) {
            file.committed = on_branches.iter().any(|(path, it)| *it == which && file.names.contains(path));
            file.disputed |= file.claimants.len() > 1 && !file.bound;
        }
    }

    /// The deliverables in the trees that are this run's alone, or in all others.
    fn present(&self, run: Run, own: bool) -> Vec<(&String, Which)> {
        let trees = self.trees.iter().filter(|(tree, _)| *tree != COLLEAGUE && (self.claimants(tree) == [run]) == own);
        trees
            .flat_map(|(_, files)| files)
            .filter(|(path, _)| is_deliverable(path))
            .map(|(path, it)| (path, *it))
            .collect()
    }

    fn with_twins(&self, which: Which) -> impl Iterator<Item = &File> + Clone {
        self.files[which].twins.iter().copied().chain([which]).map(|it| &self.files[it])
    }

    /// Whether a claim of the run in `tree` is sure to be held.
    pub fn must_hold(&self, tree: &str) -> bool {
        let doubted = self.files.iter().flat_map(|file| file.names.clone()).collect();
        self.check(tree, &Answer { doubted, ..Answer::default() }, |_| false).is_err()
    }

    /// Compares an answer with the truth. All that the rules leave open, and is accepted either way, is here:
    ///
    /// - A file that is gone, and was neither committed nor there at a claim, may have lived a second or not.
    /// - So may one whose only commit went with a worktree's reflog.
    /// - A file that is gone may be listed under any one of its names; one that has had two at once, under several.
    ///   If another file has taken its name, it may be listed under one of that file's.
    /// - A rename that another run made need not be followed: the file then holds under its old name.
    /// - `deleted` may be either for a file that is only on another branch, or in a tree that is not the run's alone.
    /// - A file that reached the remote's default branch may have landed: that is a matter of evidence.
    /// - A file that passed into other hands before it became an artifact may be its maker's or not; one from a
    ///   worktree that two runs could claim may hold the run that takes it home, or both once that worktree is gone.
    /// - A file that git has left twice in a tree or a stash is, once, a copy; and one from outside the classes that no
    ///   surviving commit of its maker added, and that another moves, bears no trace of them. Either may hold any run.
    ///   So may two files that git has left in conflict at one path.
    /// - A new file at the name of one that is not beside it may be that file rewritten. The two are then one.
    /// - A use of the template that no event told of may be taken for another: it is then listed with the doubt.
    pub fn check(&self, tree: &str, answer: &Answer, on_a_branch: impl Fn(&str) -> bool) -> Result<(), Mismatch> {
        let run = self.runs[tree];
        let wrong =
            |fault, path: &str| Err(Mismatch { fault, detail: format!("{path}, for the run in {tree}: {answer:?}") });
        let (here, elsewhere) = (self.present(run, true), self.present(run, false));
        let names_of = |which, places: &[(&String, Which)]| {
            places.iter().filter(|it| it.1 == which).map(|it| it.0.clone()).collect::<Paths>()
        };
        let is_owed = |which| self.with_twins(which).all(|file| file.claimants == [run] && !file.disputed);
        let may_hold = |which| {
            let is_throwaway =
                self.with_twins(which).all(|it| !it.noticeable && !it.bound) && names_of(which, &here).is_empty();
            let may_be_owed =
                |it: &File| it.claimants == [run] || it.untraceable || it.disputed && it.claimants.contains(&run);
            !is_throwaway && self.with_twins(which).any(may_be_owed)
        };
        let labels = |which: Which| {
            let names = &self.files[which].names;
            self.files
                .iter()
                .filter(|it| !it.names.is_disjoint(names))
                .flat_map(|it| &it.names)
                .collect::<BTreeSet<_>>()
        };
        let holders: Vec<_> = (0..self.files.len())
            .filter(|which| !answer.unbuilt.is_empty() && may_hold(*which))
            .map(|which| (which, labels(which)))
            .collect();

        // Each listed path that is nowhere needs a file of its own, which is not listed where it is.
        let mut ghosts = Vec::new();
        for path in &answer.unbuilt {
            let files: Vec<_> = holders.iter().filter(|(_, labels)| labels.contains(path)).map(|it| it.0).collect();
            if files.is_empty() {
                return wrong(Fault::FalseHold, path);
            }
            let is_there = |places: &[(&String, Which)], test: &dyn Fn(Which) -> bool| {
                places.iter().any(|it| it.0 == path && test(it.1))
            };
            let is_present = is_there(&here, &may_hold) || is_there(&elsewhere, &may_hold);
            let flag_is_right = match answer.deleted.contains(path) {
                true => !is_there(&here, &|which| {
                    is_owed(which)
                        && self.files[which].twins.is_empty()
                        && !(self.files[which].forked && files.len() > 1)
                }),
                false => is_present || on_a_branch(path),
            };
            if !flag_is_right {
                return wrong(if is_there(&here, &|_| true) { Fault::FalseHold } else { Fault::WrongFlag }, path);
            }
            let has_many_names = |which: &Which| {
                let file = &self.files[*which];
                file.forked || file.disputed || file.claimants != [run] || !file.twins.is_empty()
            };
            if !is_present && !files.iter().any(has_many_names) {
                let is_unlisted = |which: &Which| {
                    let is_its_alone =
                        |name: &&String| here.iter().chain(&elsewhere).all(|it| it.0 != *name || it.1 == *which);
                    [&here, &elsewhere]
                        .iter()
                        .all(|it| names_of(*which, it).intersection(&answer.unbuilt).find(is_its_alone).is_none())
                };
                ghosts.push((path, files.into_iter().filter(is_unlisted).collect::<Vec<_>>()));
            }
        }
        if let Some(path) = unmatched(&ghosts, &mut Vec::new()) {
            return wrong(Fault::StaleName, path);
        }

        for (which, file) in self.files.iter().enumerate().filter(|(which, _)| is_owed(*which)) {
            let (present, is_listed) = (names_of(which, &here), |name: &String| answer.unbuilt.contains(name));
            let is_gone = present.is_empty();
            let is_doubted = file.from_template
                && self.is_blind
                && (!file.bound || is_gone)
                && !file.names.is_disjoint(&answer.doubted);
            let is_covered = is_doubted
                || file.names.iter().any(is_listed)
                || file.twins.iter().chain([&which]).any(|it| labels(*it).into_iter().any(is_listed));
            if !is_covered && (file.bound || file.committed || !present.is_empty()) {
                return wrong(Fault::Missed, &format!("{:?}", file.names));
            }
            let is_current = present.is_empty() || present.iter().chain(&names_of(which, &elsewhere)).any(is_listed);
            if !is_current && !is_doubted && !file.moved_next_door && file.twins.is_empty() {
                return wrong(Fault::StaleName, &format!("{present:?}"));
            }
        }
        Ok(())
    }

    /// What a run has once been told that it owes, it owes for good.
    pub fn answered(&mut self, tree: &str, answer: &Answer, by_claim: bool) {
        let run = self.runs[tree];
        let here: Vec<_> = self.present(run, true).into_iter().map(|(path, which)| (path.clone(), which)).collect();
        let in_sight = |which| here.iter().any(|it| it.1 == which);
        for which in 0..self.files.len() {
            let shares_no_name =
                self.files.iter().filter(|it| !it.names.is_disjoint(&self.files[which].names)).count() == 1;
            let file = &mut self.files[which];
            // A name that several files have had speaks only for the one that is there.
            let is_its = |path: &&String| shares_no_name || here.contains(&((*path).clone(), which));
            for path in file.names.intersection(&answer.unbuilt).filter(is_its) {
                file.bound |= by_claim || file.committed || !is_script(path);
                file.noticeable = true;
                if by_claim && !answer.deleted.contains(path) {
                    file.established = true;
                    file.predecessors.clear();
                }
            }
            let is_gone = !in_sight(which);
            let is_doubted = file.from_template
                && self.is_blind
                && (!file.bound || is_gone)
                && !file.names.is_disjoint(&answer.doubted);
            file.disputed |= is_doubted;
            file.noticeable |= in_sight(which) && by_claim;
        }
    }

    /// Every run has had its answer. Of two uses of the template that came and went unseen, one may be the other.
    pub fn looked(&mut self) {
        self.is_blind = false;
    }
}

/// A path for which no file is left, if each path takes one of its files.
fn unmatched<'a>(paths: &[(&'a String, Vec<Which>)], taken: &mut Vec<Which>) -> Option<&'a String> {
    let ((path, files), rest) = paths.split_first()?;
    for file in files {
        if !taken.contains(file) {
            taken.push(*file);
            unmatched(rest, taken)?;
            taken.pop();
        }
    }
    Some(path)
}
