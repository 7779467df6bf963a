//! Tests that a run removed. They hold only where they were in its way.

use std::collections::HashSet;

use super::code::{hash, is_source};
use super::features::Feature;
use super::file::RemovedTest;
use super::inputs::Inputs;
use super::item::{self, Item, Kind};
use super::tree::Tree;
use crate::paths;
use crate::plan::Action;

const MOST_FAILURE_LINES: usize = 300;
const LONGEST_LINE: usize = 300;
const FAILS: [&str; 12] =
    ["fail", "error", "not ok", "panicked", "✕", "✗", "✖", "×", "●", "assert", "traceback", "rspec ./"];
const PASSES: [&str; 10] =
    ["PASS", "... ok", "=== RUN", "=== CONT", "=== PAUSE", "✓", "✔", "Passed ", "SKIP", "# Subtest"];

fn says_failure(line: &str) -> bool {
    let lower = line.to_lowercase();
    FAILS.iter().any(|it| lower.contains(it))
}

/// The lines of a red check's output that may name a failing test, few enough to be stored.
pub fn failure_lines(output: &str) -> Vec<String> {
    let output = console::strip_ansi_codes(output);
    let has_passed =
        |line: &str| line.starts_with("ok ") || line.ends_with(" ok") || PASSES.iter().any(|it| line.contains(it));
    let is_named_so = |line: &str| {
        let numbered = line.split_once(") ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        numbered || line.starts_with("File \"") || line.starts_with("___") || line.starts_with("at ")
    };
    let lines: Vec<_> = output.lines().map(str::trim).collect();
    // Mocha puts a test's title on the line after its suite's.
    let is_telling = |at: &usize| {
        says_failure(lines[*at])
            || is_named_so(lines[*at])
            || (*at > 0 && is_named_so(lines[at - 1]) && lines[*at].ends_with(':'))
    };
    let mut seen = HashSet::new();
    let telling =
        (0..lines.len()).filter(is_telling).map(|at| lines[at]).filter(|line| !has_passed(line) && seen.insert(*line));
    telling.take(MOST_FAILURE_LINES).map(|line| line[..line.floor_char_boundary(LONGEST_LINE)].to_owned()).collect()
}

fn has_word(line: &str, word: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(word)
        .any(|(at, _)| !line[..at].ends_with(goes_on) && !line[at + word.len()..].starts_with(goes_on))
}

pub fn items(inputs: &Inputs<'_>, tree: &Tree<'_>, features: &[Feature<'_>]) -> Vec<Item> {
    let change = inputs.change;
    if change.values().all(|file| file.removed_tests.is_empty()) {
        return Vec::new();
    }
    let new_tests = |is_wanted: fn(&str) -> bool| {
        change.iter().filter(move |it| is_wanted(it.0)).flat_map(|it| &it.1.new_tests).collect::<HashSet<_>>()
    };
    let (moved, moved_in_sight) = (new_tests(|_| true), new_tests(paths::is_named_as_a_test));
    let defined: HashSet<_> = change.values().flat_map(|file| &file.names.defined).collect();
    let code = || change.iter().filter(|(path, _)| !paths::is_test(path));
    let gone: HashSet<_> = code().flat_map(|it| &it.1.names.undefined).filter(|name| !defined.contains(name)).collect();
    let gone_files: HashSet<_> = code().filter(|it| !it.1.exists).map(|it| paths::stem(it.0)).collect();
    let outlines = || features.iter().flat_map(|it| &it.members).filter(|it| it.is_plan).map(|it| &it.document.outline);
    let mut items = Vec::new();
    for (path, file) in change.iter().filter(|(path, _)| !(inputs.never)(path)) {
        // A test that runners found by its file's name no longer runs under another sort of name.
        let moved = if paths::is_named_as_a_test(path) && !path.ends_with(".rs") { &moved_in_sight } else { &moved };
        let is_moved = |test: &RemovedTest| match test.name == paths::name(path) {
            true => tree.successor(path).is_some_and(|it| paths::is_named_as_a_test(it) && is_source(it)),
            false => moved.contains(&hash(&test.name)),
        };
        for test in file.removed_tests.iter().filter(|test| test.is_left_out || !is_moved(test)) {
            let id = item::id(Kind::RemovedTest, &[path, &test.name]);
            let is_planned = || {
                let removes_the_file = outlines()
                    .flat_map(|it| &it.promises)
                    .any(|it| path.ends_with(&it.path) && (it.action == Action::Remove || it.removes_something));
                removes_the_file || outlines().flat_map(|it| &it.removals).any(|line| has_word(line, &test.name))
            };
            let is_moot = || {
                let tested = if test.is_left_out { &test.name } else { path };
                test.uses.iter().any(|name| gone.contains(name))
                    || gone_files.contains(paths::subject(tested))
                    || (test.is_left_out && change.get(tested).is_some_and(|it| !it.exists))
            };
            let why = match () {
                () if inputs.needed_tests.contains(&id) => Some("a check passes only without it"),
                () => {
                    is_named(inputs.failures, test, (!file.exists).then_some(path)).then_some("it failed in this run")
                }
            };
            let why = why.filter(|_| !is_planned() && !is_moot());
            let what = match (test.is_left_out, test.name.as_str()) {
                (true, "") => "the test command no longer runs the tests in full, or ignores their result".into(),
                (true, name) => format!("`{name}` is taken out of the test command"),
                (false, name) => format!("the test `{name}` is removed"),
            };
            let text = why.map_or_else(|| what.clone(), |why| format!("{what}, and {why}"));
            items.push(Item::new(Kind::RemovedTest, path, test.line, &text, why.is_some()).known_as(id));
        }
    }
    items
}

/// `removed_file` counts too, as where a whole file failed to load.
fn is_named(failures: &[String], test: &RemovedTest, removed_file: Option<&String>) -> bool {
    let case = test.name.rsplit("::").next().unwrap_or_default();
    let file = if test.is_left_out {
        Some(case).filter(|it| it.contains(['/', '.']))
    } else {
        removed_file.map(String::as_str)
    };
    let names_the_file = |line: &str| {
        file.is_some_and(|file| {
            has_word(line, paths::name(file))
                || has_word(line, paths::stem(file)) && paths::subject(file) != paths::stem(file)
        })
    };
    failures.iter().any(|line| case.is_empty() || has_word(line, case) || names_the_file(line))
}
