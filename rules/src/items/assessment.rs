//! Puts all the items together, and keeps what a claim has listed.

use std::collections::{BTreeMap, BTreeSet};

use super::documents::{self, Verdict};
use super::file::{Change, LooseEnd};
use super::inputs::{Inputs, Role, Source};
use super::item::{self, Item, Kind};
use super::memory::{ListedEnd, Memory};
use super::subclasses::Overrides;
use super::{features, loose, removed, tree};
use crate::classes::Class;
use crate::plan::parse::Promise;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment {
    /// Those that hold come first, then by path and line.
    pub items: Vec<Item>,
    /// One for each source, by its key.
    pub verdicts: BTreeMap<String, Verdict>,
    held_promises: BTreeMap<String, (String, Vec<Promise>)>,
    /// The loose ends that are in the code now, by their id.
    loose_ends: BTreeMap<String, LooseEnd>,
    /// No document or report names a file, and none ever has.
    is_all_prose: bool,
}

impl Assessment {
    /// The paths with an item that holds.
    pub fn unbuilt(&self) -> BTreeSet<&str> {
        self.items.iter().filter(|item| item.holds).map(|item| item.path.as_str()).collect()
    }

    /// Adds a new document without going over the others, if it can have no bearing on them, nor they on it.
    /// Otherwise it says no, and all must be assessed anew.
    pub fn add_draft(&mut self, inputs: &Inputs<'_>, draft: &Source) -> bool {
        let stands_alone = self.is_all_prose
            && draft.class.needs_report()
            && draft.document.is_prose()
            && (draft.role, draft.vouched_by.is_empty()) == (Role::Made, true)
            && !features::has_a_fixed_name(&draft.path)
            && inputs.change.get(&draft.path).is_some_and(|file| !file.existed && file.unread.is_none());
        if stands_alone {
            let alone = Inputs { sources: std::slice::from_ref(draft), change: &Change::new(), ..*inputs };
            self.verdicts.extend(assess(&alone, &Memory::default()).verdicts);
        }
        stands_alone
    }
}

pub fn assess(inputs: &Inputs<'_>, memory: &Memory) -> Assessment {
    let holds =
        |item: &Item| item.holds && !inputs.listed_kinds.contains(&item.kind) && !memory.deferred.contains(&item.id);
    let (tree, features) = (tree::Tree::new(inputs), features::gather(inputs));
    let documents::Findings { mut items, mut verdicts, held } = documents::judge(&tree, &features, memory, &holds);
    let overrides = Overrides::of(inputs.change);
    let present = loose::present(inputs, &overrides);
    let mut in_code = loose::items(&overrides, &tree, memory, &present);
    let is_for_later = |path: &str| {
        inputs
            .later_work
            .iter()
            .any(|it| path.strip_suffix(it.as_str()).is_some_and(|start| start.is_empty() || start.ends_with('/')))
    };
    in_code.iter_mut().for_each(|item| item.holds &= !is_for_later(&item.path));
    in_code.extend(removed::items(inputs, &tree, &features));
    for source in inputs.sources {
        let verdict = match source.class {
            Class::Script | Class::Runbook if source.role != Role::Given => {
                let is_asked_for = source.role != Role::Made
                    || (inputs.drafts && source.class == Class::Runbook)
                    || (inputs.declared)(&source.path);
                let is_spared = is_asked_for && (source.role != Role::Prompted || !source.document.is_placeholder);
                let text = format!("the {} is only a placeholder", source.class);
                let item =
                    Item::new(Kind::Placeholder, &source.path, None, &text, !is_spared && !is_for_later(&source.path));
                let item = item.known_as(item::id(Kind::Placeholder, &[&source.key]));
                let is_unbuilt = source.document.is_placeholder && holds(&item);
                in_code.extend(source.document.is_placeholder.then_some(item));
                match () {
                    () if is_unbuilt => Verdict::Unbuilt { missing: text },
                    () if is_spared => Verdict::Spared,
                    () => Verdict::Built { files: Vec::new(), by_report: false },
                }
            }
            _ => Verdict::Spared,
        };
        verdicts.entry(source.key.clone()).or_insert(verdict);
    }
    for (path, file) in inputs.change.iter().filter(|(_, file)| !file.is_foreign) {
        let why = file.unread.as_ref().filter(|_| !(inputs.never)(path));
        in_code.extend(why.map(|why| Item::new(Kind::NotRead, path, None, &format!("not read: {why}"), false)));
    }
    in_code.iter_mut().for_each(|item| item.holds = holds(item) && !(inputs.declared)(&item.path));
    items.append(&mut in_code);
    item::sort(&mut items);
    let loose_ends = present.into_iter().map(|(id, _, end)| (id, end.clone())).collect();
    let mut members = features.iter().flat_map(|feature| &feature.members);
    let is_all_prose = memory.plans.is_empty()
        && members.all(|it| it.document.is_prose() && it.role == Role::Made && it.vouched_by.is_empty())
        && inputs.change.values().all(|file| file.report.is_none());
    Assessment { items, verdicts, held_promises: held, loose_ends, is_all_prose }
}

impl Memory {
    /// A claim has listed these items, so only the work meets them from now on. Says whether that is news.
    pub fn note_claim(&mut self, assessment: &Assessment, change: &Change) -> bool {
        let mut is_news = false;
        for (key, (path, promises)) in &assessment.held_promises {
            let plan = self.plans.entry(key.clone()).or_default();
            plan.path.clone_from(path);
            let known: BTreeSet<_> = plan.listed.iter().map(|it| it.path.clone()).collect();
            for promise in promises.iter().filter(|it| !known.contains(&it.path)) {
                plan.listed.push(promise.clone());
                is_news = true;
            }
        }
        let holding: BTreeSet<_> = assessment.items.iter().filter(|item| item.holds).map(|item| &item.id).collect();
        // What is met at a claim stays met, whatever becomes of the lines around it.
        let count = self.loose_ends.len();
        self.loose_ends.retain(|id, _| holding.contains(id));
        is_news |= self.loose_ends.len() < count;
        let mut snapshots = BTreeMap::new();
        for item in assessment.items.iter().filter(|item| item.holds) {
            let (Some(end), Some(file)) = (assessment.loose_ends.get(&item.id), change.get(&item.path)) else {
                continue;
            };
            if !self.loose_ends.contains_key(&item.id) {
                let file = file.older_versions.iter().find(|it| it.loose_ends.contains(end)).unwrap_or(file);
                let digest = || crate::plan::digest(&[&format!("{:?}", file.code)]);
                let snapshot = snapshots.entry(std::ptr::from_ref(file)).or_insert_with(digest);
                self.snapshots.entry(snapshot.clone()).or_insert_with(|| file.code.clone());
                let listed = ListedEnd {
                    path: item.path.clone(),
                    end: end.clone(),
                    snapshot: snapshot.clone(),
                    tests: file.tests.len(),
                };
                self.loose_ends.insert(item.id.clone(), listed);
                is_news = true;
            }
        }
        let wanted: BTreeSet<_> = self.loose_ends.values().map(|listed| &listed.snapshot).collect();
        self.snapshots.retain(|name, _| wanted.contains(name));
        is_news
    }

    /// Keeps what the plans promise now, so that what is struck from them later is listed. Says whether any is news.
    pub fn note_seen(&mut self, inputs: &Inputs<'_>) -> bool {
        let mut is_news = false;
        for feature in features::gather(inputs) {
            for member in feature.members.iter().filter(|it| it.is_plan && it.role == Role::Made) {
                for promise in member.document.outline.promises.iter().filter(|it| !it.is_optional) {
                    let plan = self.plans.entry(member.key.clone()).or_default();
                    if !plan.seen.contains_key(&promise.path) || plan.path != member.path {
                        plan.seen.entry(promise.path.clone()).or_insert_with(|| promise.clone());
                        (plan.path, is_news) = (member.path.to_owned(), true);
                    }
                }
            }
        }
        is_news
    }

    /// Takes back the deferral of the items at a path.
    pub fn undefer(&mut self, assessment: &Assessment, path: &str) {
        for item in assessment.items.iter().filter(|item| item.path == path) {
            self.deferred.remove(&item.id);
        }
    }

    pub fn is_deferred(&self, item: &Item) -> bool {
        self.deferred.contains(&item.id)
    }

    /// These items hold no longer.
    pub fn accept(&mut self, ids: &[String]) {
        self.deferred.extend(ids.iter().cloned());
    }

    /// Defers the items that a path has now, and none that it gets later.
    pub fn defer(&mut self, assessment: &Assessment, path: &str) {
        let items = assessment.items.iter().filter(|item| item.holds && item.path == path);
        self.deferred.extend(items.map(|item| item.id.clone()));
    }
}
