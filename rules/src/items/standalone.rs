//! The verdict on a change by itself, with no run: every new file is the change's, and the checks count as passed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::assessment::assess;
use super::attributes::Attributes;
use super::documents::Verdict;
use super::features::new_files;
use super::file::Change;
use super::inputs::{Found, Inputs, Role, Source};
use super::item::{self, Item, Kind};
use super::memory::Memory;
use crate::classes::Class;

pub struct Terms<'a> {
    pub class_of: &'a dyn Fn(&str) -> Option<Class>,
    pub never: &'a dyn Fn(&str) -> bool,
    pub attributes: &'a Attributes,
    pub given: &'a [Source],
    pub declared: &'a BTreeSet<String>,
    pub drafts: bool,
    pub listed_kinds: &'a [Kind],
    /// Otherwise everything is only listed.
    pub is_enabled: bool,
    /// The items of an earlier commit, of which those that held are deferred.
    pub deferred: &'a [Item],
}

#[derive(Debug, Serialize)]
pub struct Checked {
    pub met: bool,
    pub unbuilt: BTreeSet<String>,
    pub items: Vec<Item>,
}

pub fn check(change: &Change, look: &dyn Fn(&str) -> Found, terms: &Terms<'_>) -> Checked {
    let source = |path: &str| {
        let (class, document) = ((terms.class_of)(path)?, change[path].document().cloned().unwrap_or_default());
        Some(Source {
            key: path.to_owned(),
            path: path.to_owned(),
            class,
            role: Role::Made,
            document,
            vouched_by: Vec::new(),
        })
    };
    let is_made = |path: &str| (terms.class_of)(path).is_some() && !terms.given.iter().any(|it| it.path == path);
    let sources: Vec<_> =
        new_files(change, is_made).into_iter().filter_map(source).chain(terms.given.iter().cloned()).collect();
    let deferred: BTreeSet<_> = terms.deferred.iter().filter(|item| item.holds).map(|item| item.id.clone()).collect();
    let inputs = Inputs {
        sources: &sources,
        drafts: terms.drafts,
        listed_kinds: terms.listed_kinds,
        declared: &|path| terms.declared.contains(path),
        never: terms.never,
        attributes: Some(terms.attributes),
        ..Inputs::new(change, look)
    };
    let assessment = assess(&inputs, &Memory { deferred: deferred.clone(), ..Memory::default() });
    let with_items = assessment.unbuilt();
    // A document that holds with no item of its own gets one, so that every reader is told why.
    let whole = |source: &Source| {
        let (Verdict::Unbuilt { missing } | Verdict::NamesNoFiles { missing, .. }) =
            assessment.verdicts.get(&source.key)?
        else {
            return None;
        };
        let item =
            Item::new(Kind::Document, &source.path, None, missing, !terms.listed_kinds.contains(&Kind::Document));
        (!with_items.contains(source.path.as_str())).then(|| item.known_as(item::id(Kind::Document, &[&source.key])))
    };
    let mut items: Vec<_> = sources.iter().filter_map(whole).chain(assessment.items.iter().cloned()).collect();
    for item in &mut items {
        if deferred.contains(&item.id) {
            item.text.insert_str(0, "deferred: ");
        }
        item.holds &= terms.is_enabled && !deferred.contains(&item.id);
    }
    item::sort(&mut items);
    let unbuilt: BTreeSet<_> = items.iter().filter(|item| item.holds).map(|item| item.path.clone()).collect();
    Checked { met: unbuilt.is_empty(), unbuilt, items }
}
