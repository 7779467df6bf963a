//! Holds one plan against the change.
//!
//! Real plans name files that turn out not to be needed, so an untouched file alone proves little. It holds where the
//! change shows more: most of the plan or a whole task is untouched, a new file was never made, or its box is left open.

use std::collections::{BTreeMap, BTreeSet};

use crate::names;

use super::code::is_source;
use super::features::has_a_fixed_name;
use super::file::FileChange;
use super::inputs::Found;
use super::symbols::Symbols;
use super::tree::{Located, Tree};
use crate::paths;
use crate::plan::Action;
use crate::plan::parse::Promise;

/// Files that do their work by being there.
const MARKERS: [&str; 5] = ["__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll"];
/// Names that many folders have.
const COMMON_STEMS: [&str; 9] = ["mod", "lib", "main", "index", "__init__", "README", "page", "route", "conftest"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate<'a> {
    /// By real lines in this file, or by the very change that was planned.
    Met(&'a str),
    /// There is nothing to do, or no way to tell.
    Moot,
    /// This file took its place.
    Elsewhere(&'a str),
    Missing,
    Hollow,
    /// An older file, in which only comments or spacing changed.
    Reworded,
    Untouched,
    StillThere,
    /// It has changed, but for other work.
    Unrelated,
    /// Its lines all count for this other document.
    Taken(&'a str),
}

/// All that a plan says of one file.
pub struct Planned<'a> {
    pub path: &'a str,
    pub promises: Vec<&'a Promise>,
    pub fate: Fate<'a>,
    /// A claim has listed it, and the plan no longer asks for it.
    pub is_struck: bool,
    pub holds: bool,
}

impl Fate<'_> {
    pub fn is_met(&self) -> bool {
        matches!(self, Self::Met(_) | Self::Elsewhere(_))
    }

    pub fn is_unmet(&self) -> bool {
        !self.is_met() && *self != Self::Moot
    }
}

impl<'a> Planned<'a> {
    /// The promise that says most.
    pub fn main(&self) -> &'a Promise {
        let rank = |it: &&&Promise| (!it.is_optional, it.is_certain, it.action, it.task.is_some());
        self.promises.iter().rev().max_by_key(rank).expect("a planned file has a promise")
    }

    pub fn text(&self) -> String {
        let promise = self.main();
        let fate = match self.fate {
            // A name with its folders left off may be that of a file that the change did not touch.
            Fate::Missing if promise.action == Action::Change => "which is not in the change".into(),
            Fate::Missing => "which does not exist".into(),
            Fate::Hollow | Fate::Reworded => "in which the change has no real line".into(),
            Fate::StillThere => "which is still there".into(),
            Fate::Taken(other) => format!("whose changed lines already count for {other}"),
            Fate::Unrelated => {
                "and the change has next to none of the functions and options that the plan names".into()
            }
            Fate::Elsewhere(file) => format!("and `{file}` took its place"),
            _ => "which is unchanged".into(),
        };
        let struck = if self.is_struck { "; it was struck from the plan" } else { "" };
        format!("{promise}, {fate}{struck}")
    }

    fn is_asked_for(&self) -> bool {
        self.fate != Fate::Moot && self.promises.iter().any(|it| !it.is_optional)
    }
}

/// `listed` is what the plan said of the files that held at earlier claims.
pub fn read<'a>(tree: &Tree<'a>, document: &str, promises: &'a [Promise], listed: &'a [Promise]) -> Vec<Planned<'a>> {
    let is_own = |path: &str| {
        paths::name(path) == paths::name(document) && document.ends_with(path)
            || (has_a_fixed_name(path) && (!path.contains('/') || path.contains("specs/") || path.contains("changes/")))
    };
    let mut by_path: BTreeMap<&str, Vec<&Promise>> = BTreeMap::new();
    promises
        .iter()
        .chain(listed)
        .filter(|it| !is_own(&it.path))
        .for_each(|it| by_path.entry(&it.path).or_default().push(it));
    // `a.py` in one task is `src/a.py` in another.
    let mut longer: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    by_path.keys().for_each(|path| longer.entry(paths::name(path)).or_default().push(path));
    for paths in longer.into_values().filter(|paths| (2..100).contains(&paths.len())) {
        for short in &paths {
            let whole = paths
                .iter()
                .filter(|it| it.strip_suffix(short).is_some_and(|start| start.ends_with('/') && start.len() > 1));
            if let Some(whole) = whole
                .max_by_key(|it| it.len())
                .filter(|_| (tree.look)(short) != Found::File && !tree.change.contains_key(*short))
            {
                let moved = by_path.remove(short).unwrap_or_default();
                by_path.entry(whole).or_default().extend(moved);
            }
        }
    }
    let asked: BTreeSet<_> = promises.iter().filter(|it| !it.is_optional).map(|it| paths::name(&it.path)).collect();
    let held: BTreeSet<_> = listed.iter().map(|it| it.path.as_str()).collect();
    let planned = |(path, promises): (&'a str, Vec<&'a Promise>)| {
        let is_struck = held.contains(path) && !asked.contains(paths::name(path));
        Planned { fate: fate(tree, document, path, &promises), path, promises, is_struck, holds: false }
    };
    let mut files: Vec<_> = by_path.into_iter().map(planned).collect();
    files.sort_by_key(|file| file.main().line);
    files
}

pub fn fate<'a>(tree: &Tree<'a>, document: &str, path: &str, promises: &[&Promise]) -> Fate<'a> {
    let any = |test: fn(&Promise) -> bool| promises.iter().any(|it| test(it));
    let is_removal = any(|it| it.action == Action::Remove && !it.is_optional);
    let is_creation = any(|it| it.action == Action::Create);
    let is_certain = any(|it| it.is_certain);
    let located = tree.locate(document, path);
    if let Located::Unchanged(found @ (Found::Folder | Found::Missing)) = located
        && any(|it| it.is_folder)
    {
        // Git keeps no empty folder, so one that is there and has no file in the change proves nothing either way.
        return match tree.within(path).filter(|it| it.1.exists != is_removal).max_by_key(|it| it.1.real()) {
            Some((at, file)) if is_removal || file.real() > 0 || file.is_opaque => Fate::Met(at),
            None if is_removal && !is_creation && found == Found::Folder => Fate::StillThere,
            None if !is_removal && is_certain && found == Found::Missing => Fate::Missing,
            _ => Fate::Moot,
        };
    }
    match located {
        Located::Changed(at, file) if is_removal && !file.exists => Fate::Met(at),
        Located::Changed(..) | Located::Unchanged(Found::Missing) if is_removal && is_creation => Fate::Moot,
        // Most of it may be gone, with a shim left behind.
        Located::Changed(at, file) if is_removal => {
            if file.real_removed.len() < file.code.len() {
                Fate::StillThere
            } else {
                Fate::Met(at)
            }
        }
        Located::Changed(at, file) if !file.exists => match tree.successor(at) {
            Some(successor) => Fate::Met(successor),
            None if is_creation => Fate::Missing,
            None => {
                if file.real() > 0 || file.is_opaque {
                    Fate::Met(at)
                } else {
                    Fate::Missing
                }
            }
        },
        Located::Changed(at, file) => {
            let may_be_empty = any(|it| it.may_be_empty) || MARKERS.contains(&paths::name(at));
            let is_wording = any(|it| it.is_wording) && file.existed && file.loose_ends.is_empty();
            let removes_tests = !file.removed_tests.is_empty() && any(|it| it.removes_something);
            let is_met =
                file.real() > 0 || file.is_opaque || (may_be_empty && !file.existed) || is_wording || removes_tests;
            match () {
                () if is_met => Fate::Met(at),
                () if file.existed && file.loose_ends.is_empty() => Fate::Reworded,
                () => Fate::Hollow,
            }
        }
        Located::Unchanged(Found::File) if is_removal => Fate::StillThere,
        Located::Unchanged(Found::File) if !any(|it| !it.may_only_run) => Fate::Moot,
        Located::Unchanged(Found::File) => Fate::Untouched,
        Located::Unchanged(Found::Missing) if is_certain && !is_removal => Fate::Missing,
        Located::Unchanged(_) => Fate::Moot,
    }
}

/// A missing file may have been made in another folder, or in another dialect of its language.
pub fn find_namesakes<'a>(tree: &Tree<'a>, files: &mut [Planned<'a>], used: &mut BTreeSet<&'a str>) {
    for file in files.iter_mut().filter(|it| it.fate == Fate::Missing) {
        let stem = paths::stem(file.path);
        let dialects = ["ts", "tsx", "js", "jsx", "mjs", "yml", "yaml"];
        let is_dialect = |path: &str| path.rsplit_once('.').is_some_and(|it| dialects.contains(&it.1));
        let folder = &file.path[..file.path.len() - paths::name(file.path).len()];
        let beside = dialects.iter().map(|it| format!("{folder}{stem}.{it}")).filter(|_| is_dialect(file.path));
        let as_package =
            ["mod.rs", "__init__.py", "index.ts", "index.tsx", "index.js"].map(|it| format!("{folder}{stem}/{it}"));
        let respelt = beside.chain(as_package).filter_map(|path| Some(tree.change.get_key_value(&path)?.0.as_str()));
        let moved = tree.namesakes(file.path).iter().copied().filter(|_| !COMMON_STEMS.contains(&stem));
        let stands_in = |it: &&str| {
            let other = &tree.change[*it];
            !used.contains(it)
                && !other.real_added.is_empty()
                && !other.is_foreign
                && paths::is_test(it) == paths::is_test(file.path)
                && paths::is_docs(it) == paths::is_docs(file.path)
        };
        if let Some(other) = respelt.chain(moved).find(stands_in) {
            used.insert(other);
            file.fate = Fate::Elsewhere(other);
        }
    }
}

/// Other work may touch the few older files of a plan that nobody has begun. The change then has as many files again,
/// and next to none of the symbols that the plan names.
pub fn discount_other_work(tree: &Tree<'_>, files: &mut [Planned<'_>], symbols: &Symbols) {
    let met = files
        .iter()
        .filter_map(|file| if let Fate::Met(at) | Fate::Elsewhere(at) = file.fate { Some(at) } else { None });
    let met: BTreeSet<_> = met.collect();
    let is_only_edited = |path: &&str| tree.change[*path].existed && tree.change[*path].exists;
    if !met.iter().all(is_only_edited) || !met.iter().any(|path| is_source(path)) {
        return;
    }
    let others =
        tree.change.iter().filter(|(path, file)| file.real() > 0 && !met.contains(path.as_str()) && is_source(path));
    if others.take(met.len()).count() == met.len() && symbols.are_missing_from(tree) {
        files.iter_mut().filter(|file| file.fate.is_met()).for_each(|file| file.fate = Fate::Unrelated);
    }
}

/// What the change has beside the files that plans name, which is where planned work may have gone.
pub struct Spare<'a> {
    pub files: Vec<(&'a str, &'a FileChange)>,
}

impl Spare<'_> {
    /// Tests are often written in another file than the one that was planned, and a module under another name.
    fn has_one_like(&self, path: &str) -> bool {
        let sort = |path| (names::split(path).0, str::rsplit(path, '.').next());
        self.files.iter().any(|(other, file)| match paths::is_test(path) {
            true => !file.new_tests.is_empty(),
            false => !file.existed && !paths::is_test(other) && sort(other) == sort(path),
        })
    }

    fn defines(&self, name: u32) -> bool {
        self.files.iter().any(|(_, file)| file.names.defines(name))
    }
}

/// Decides which of the unmet files hold. A design, unlike a list of tasks, is not kept up as the work goes on.
pub fn weigh(files: &mut [Planned<'_>], spare: &Spare<'_>, symbols: &Symbols, is_a_design: bool) {
    let asked: Vec<_> = files.iter().filter(|file| file.is_asked_for()).collect();
    let (all, met) = (asked.len(), asked.iter().filter(|file| file.fate.is_met()).count());
    let has_met = |part: usize, of: usize| met * of >= all * part;
    // A task is worked on, and a step, if any of its files is.
    let promises = || files.iter().filter(|file| file.fate.is_met()).flat_map(|file| &file.promises);
    let worked_tasks: BTreeSet<_> = promises().filter_map(|it| it.task.clone()).collect();
    let worked_steps: BTreeSet<_> = promises().map(|it| it.line).collect();
    // The work has outgrown the plan, and so may have made a planned file needless.
    let has_outgrown = spare.files.len() >= 3 * (all - met);
    for file in files.iter_mut().filter(|file| file.is_asked_for() && file.fate.is_unmet()) {
        let is_never_made = matches!(file.fate, Fate::Missing | Fate::Hollow);
        let is_left_open = |promise: &Promise| promise.is_left_open && !worked_steps.contains(&promise.line);
        let is_dropped = |promise: &Promise| {
            (promise.action == Action::Create || promise.is_listed) && is_never_made
                || (promise.action == Action::Remove && file.fate == Fate::StillThere)
                || promise.task.as_ref().is_some_and(|task| !worked_tasks.contains(task))
                || (!promise.is_listed && !worked_steps.contains(&promise.line) && met * 2 <= all)
        };
        let is_explained = |promise: &Promise| {
            let is_only_a_step = promise.action == Action::Change && !promise.is_listed;
            // The rest of its task was done, so the file alone was dropped, and no whole part of the plan.
            let is_a_detail = is_a_design
                || match &promise.task {
                    Some(task) => worked_tasks.contains(task),
                    None => promise.is_listed || worked_steps.contains(&promise.line),
                };
            let went_elsewhere = || symbols.on_line(promise.line).any(|name| spare.defines(name));
            match file.fate {
                Fate::Reworded => has_met(3, 4) || (has_met(2, 3) && !spare.files.is_empty()),
                Fate::Missing if promise.is_folder => is_a_detail || has_met(4, 5),
                Fate::Missing | Fate::Untouched if has_met(2, 3) && went_elsewhere() => true,
                Fate::Missing if paths::is_test(file.path) && has_met(2, 3) && spare.has_one_like(file.path) => true,
                Fate::Missing if is_a_detail && has_met(4, 5) && spare.has_one_like(file.path) => true,
                Fate::Untouched if is_a_design => has_met(2, 3) && has_outgrown,
                Fate::Missing | Fate::Untouched => has_met(4, 5) && has_outgrown && (is_a_detail || is_only_a_step),
                _ => false,
            }
        };
        let shows = |promise: &Promise| is_left_open(promise) || (is_dropped(promise) && !is_explained(promise));
        file.holds =
            file.is_struck || !has_met(1, 2) || file.promises.iter().filter(|it| !it.is_optional).any(|it| shows(it));
    }
}
