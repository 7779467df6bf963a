//! The loose ends of a change, and whether those that a claim has listed were tied up.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::code::diff;
use super::file::{FileChange, LooseEnd};
use super::inputs::{Found, Inputs};
use super::item::{self, Item, Kind};
use super::memory::{ListedEnd, Memory};
use super::subclasses::Overrides;
use super::tree::Tree;

/// Each with its id and its path. One that another file has lost was only moved.
pub fn present<'a>(inputs: &Inputs<'a>, overrides: &Overrides<'_>) -> Vec<(String, &'a str, &'a LooseEnd)> {
    let mut lost: HashMap<u32, usize> = HashMap::new();
    let versions = inputs.change.values().flat_map(|file| file.versions());
    versions.flat_map(|file| &file.lost_ends).for_each(|key| *lost.entry(*key).or_default() += 1);
    let mut found = Vec::new();
    for (path, file) in inputs.change.iter().filter(|(path, file)| {
        file.versions().any(|it| !it.loose_ends.is_empty())
            && !(inputs.never)(path)
            && !inputs.attributes.is_some_and(|it| it.is_foreign(path))
    }) {
        let mut repeats: HashMap<u32, usize> = HashMap::new();
        for end in file.versions().flat_map(|it| &it.loose_ends) {
            if let Some(count @ 1..) = lost.get_mut(&end.key) {
                *count -= 1;
            } else if !overrides.fill_in(end) {
                let repeat = repeats.entry(end.key).and_modify(|count| *count += 1).or_default();
                found.push((
                    item::id(end.kind, &[path, &end.key.to_string(), &repeat.to_string()]),
                    path.as_str(),
                    end,
                ));
            }
        }
    }
    found
}

fn has(sorted: &[u32], hash: u32) -> bool {
    sorted.binary_search(&hash).is_ok()
}

pub fn items(
    overrides: &Overrides<'_>,
    tree: &Tree<'_>,
    memory: &Memory,
    present: &[(String, &str, &LooseEnd)],
) -> Vec<Item> {
    let mut items: Vec<_> = present
        .iter()
        .map(|(id, path, end)| Item::new(end.kind, path, Some(end.line), &end.text, end.holds).known_as(id.clone()))
        .collect();
    let ids: BTreeMap<_, _> = present.iter().map(|(id, _, end)| (id.as_str(), end.key)).collect();
    // One that has moved since is an item under its new path.
    let mut moved: HashMap<u32, usize> = HashMap::new();
    ids.iter()
        .filter(|(id, _)| !memory.loose_ends.contains_key(**id))
        .for_each(|(_, key)| *moved.entry(*key).or_default() += 1);
    let mut matchings = HashMap::new();
    for (id, listed) in memory.loose_ends.iter().filter(|(id, _)| !ids.contains_key(id.as_str())) {
        if let Some(count @ 1..) = moved.get_mut(&listed.end.key) {
            *count -= 1;
            continue;
        }
        let then = memory.snapshots.get(&listed.snapshot).map_or(&[][..], Vec::as_slice);
        let file = whereabouts(tree, listed, then);
        let lack = match listed.end.kind {
            _ if overrides.fill_in(&listed.end) => None,
            _ if file.is_none() && (tree.look)(&listed.path) == Found::Ignored => {
                Some("an ignore rule now hides its file")
            }
            Kind::SkippedTest => lack_of_test(tree, listed, file),
            _ => {
                let plain = |lines: &[u32]| lines.iter().map(|line| line & !1).collect::<Vec<_>>();
                let now = file.map_or(&[][..], |file| &file.code);
                let matching = matchings
                    .entry((&listed.snapshot, file.map(std::ptr::from_ref)))
                    .or_insert_with(|| diff::matching(&plain(then), &plain(now)));
                lack_of_code(tree, listed, [then, now], matching)
            }
        };
        items.extend(lack.map(|lack| {
            Item::new(listed.end.kind, &listed.path, None, &format!("{} ({lack})", listed.end.text), true)
                .known_as(id.clone())
        }));
    }
    items
}

/// The file that the code around a loose end is in now: its own, or the one that its function or most of its lines went to.
fn whereabouts<'a>(tree: &Tree<'a>, listed: &ListedEnd, then: &[u32]) -> Option<&'a FileChange> {
    let files = || tree.versions().map(|it| it.1).filter(|file| file.exists);
    let own = || tree.change.get(&listed.path).into_iter().flat_map(|file| file.versions()).filter(|file| file.exists);
    let first = then.get(listed.end.place.start as usize).map(|line| line | 1);
    let has_the_place = |file: &&FileChange| file.code.iter().any(|line| Some(line | 1) == first);
    let defines = |file: &&FileChange| listed.end.name.is_some_and(|name| file.names.defines(name));
    let renamed = || {
        let lines: HashSet<_> = then.iter().map(|line| line | 1).collect();
        files().find(|file| {
            !file.existed && file.code.iter().filter(|line| lines.contains(&(*line | 1))).count() * 2 > then.len()
        })
    };
    own()
        .find(|it| has_the_place(it) || defines(it))
        .or_else(|| files().filter(defines).find(has_the_place))
        .or_else(|| own().next())
        .or_else(renamed)
}

fn lack_of_test(tree: &Tree<'_>, listed: &ListedEnd, file: Option<&FileChange>) -> Option<&'static str> {
    let is_anywhere = listed.end.name.is_some_and(|name| tree.versions().any(|(_, file)| has(&file.tests, name)));
    let runs = is_anywhere
        || match file {
            Some(file) => file.tests.len() >= listed.tests,
            None => !tree.change.contains_key(&listed.path) && (tree.look)(&listed.path) == Found::File,
        };
    (!runs).then_some("the test is gone, and so still does not run")
}

fn lack_of_code(
    tree: &Tree<'_>,
    listed: &ListedEnd,
    [then, now]: [&[u32]; 2],
    matching: &diff::Matching,
) -> Option<&'static str> {
    let end = &listed.end;
    let (place, position) = (end.place.start as usize..end.place.end as usize, end.position as usize);
    let is_solid = |line: u32| line & 1 == 1;
    let is_named = |list: fn(&FileChange) -> &[u32], only_elsewhere: bool| {
        let mut files = tree.versions().filter(|it| !only_elsewhere || it.0 != listed.path);
        end.name.is_some_and(|name| files.any(|it| has(list(it.1), name)))
    };
    let is_gone = match matching.kept.get(place.start).filter(|_| !place.is_empty()) {
        Some(kept) if end.name.is_some() => !kept && !is_named(|file| &file.names.defined, false),
        Some(_) => now.is_empty(),
        None => false,
    };
    if is_gone && (end.is_in_new_code || !now.is_empty() || tree.change.contains_key(&listed.path)) {
        return is_named(|file| &file.names.used, false).then_some("the function is gone, and is still called");
    }
    // A new line is at the place if it follows one of the place's lines, or the line that the marker followed.
    let mut after = 0;
    let is_new_there = |(origin, line): (&Option<usize>, &u32)| {
        after = origin.map_or(after, |origin| origin + 1);
        let is_there = after == position
            || (place.start + usize::from(end.name.is_some())..place.end).contains(&after)
            || (after == place.start && matching.kept.get(after) == Some(&false));
        origin.is_none() && is_solid(*line) && is_there
    };
    let has_new_lines = matching.origins.iter().zip(now).any(is_new_there);
    let has_lost_lines = end.kind == Kind::Todo
        && !now.is_empty()
        && place.clone().any(|at| then.get(at).is_some_and(|line| is_solid(*line) && !matching.kept[at]));
    let has_moved = matching.kept.get(place.start) == Some(&false) && is_named(|file| &file.names.defined, true);
    // With the file as it was at the start, a body that the run had replaced is back.
    let is_restored = end.kind == Kind::Stub && !tree.change.contains_key(&listed.path);
    (!(has_new_lines || has_lost_lines || has_moved || is_restored))
        .then_some("the marker is gone, and no real line took its place")
}
