//! Tests that are taken out of the command that runs them.

use super::diff::Matching;
use super::source::{Source, identifiers};
use crate::paths::is_test;

const FILES: &str = "Makefile GNUmakefile makefile Justfile justfile Taskfile.yml package.json pyproject.toml pytest.ini \
    setup.cfg tox.ini noxfile.py conftest.py Rakefile .rspec pom.xml build.gradle build.gradle.kts nextest.toml";
const EXCLUSIONS: [&str; 14] = [
    "--deselect",
    "--ignore",
    "-skip",
    "--exclude",
    "--grep-invert",
    "--invert",
    "collect_ignore",
    "IgnorePatterns",
    "norecursedirs",
    "exclude",
    "\"not ",
    "'not ",
    "grep -v",
    "filter-out",
];
const RUNNERS: [&str; 13] = [
    "pytest",
    "unittest",
    "cargo test",
    "cargo nextest",
    "go test",
    "jest",
    "vitest",
    "mocha",
    "node --test",
    "rspec",
    "dotnet test",
    "bats ",
    "playwright test",
];
/// What makes a test command succeed anyway, or run only the tests that it picks.
const WEAKENINGS: [&str; 10] = [
    "|| true",
    "||true",
    "|| :",
    "|| exit 0",
    "; exit 0",
    " -k ",
    " -run ",
    " --grep ",
    "--testNamePattern",
    "--test-name-pattern",
];

pub fn runs_tests(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    FILES.split(' ').any(|it| it == name)
        || ["jest.config.", "vitest.config.", ".mocharc", "playwright.config."].iter().any(|it| name.starts_with(it))
        || (name.ends_with(".sh") && ["test", "check", "ci"].iter().any(|it| name.contains(it)))
}

fn tests_named(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|c: char| !c.is_alphanumeric() && !"_./:-".contains(c));
    let names = words.map(|word| word.trim_start_matches("./").trim_matches(['/', '.', ':', '-']));
    names.filter(|word| {
        let last = word.rsplit(['/', ':', '.']).next().unwrap_or(word);
        let is_a_case = ["test_", "Test"].iter().any(|it| last.len() > it.len() && last.starts_with(it));
        is_a_case || (word.contains(['.', '/']) && is_test(word))
    })
}

/// A flag leaves out the one word after it, and a setting all that it lists.
fn excluded(code: &str, is_in_a_list: bool) -> Vec<&str> {
    let mut names = Vec::from_iter(tests_named(code).filter(|_| is_in_a_list));
    for (at, sign) in EXCLUSIONS.iter().flat_map(|sign| code.match_indices(sign)) {
        let rest = &code[at + sign.len()..];
        match () {
            // Here a test's name need not look like one.
            () if sign == "-skip" || sign.ends_with("not ") => names.extend(identifiers(rest).next()),
            () if sign.starts_with('-') => {
                names.extend(rest.split([' ', '=']).find(|it| !it.is_empty()).into_iter().flat_map(tests_named))
            }
            () if !code[..at].ends_with('-') => names.extend(tests_named(rest)),
            () => {}
        }
    }
    names
}

/// What no longer runs, with a line of the new file. An empty name is the whole suite. `old` and `new` are the
/// lines that `matching` is of.
pub fn taken_out<'a>(
    sources: [&Source<'a>; 2],
    [old, new]: [&[usize]; 2],
    matching: &Matching,
) -> Vec<(&'a str, Option<usize>)> {
    let [before, now] = sources;
    let added = || new.iter().zip(&matching.origins).filter(|it| it.1.is_none()).map(|it| *it.0);
    let removed = || old.iter().zip(&matching.kept).filter(|it| !it.1).map(|it| before.lines[*it.0].code);
    let excludes = |code: &str| EXCLUSIONS.iter().filter_map(|it| code.find(it)).min();
    let was_excluded = |name: &str| removed().any(|code| excludes(code).is_some_and(|at| code[at..].contains(name)));
    let mut found = Vec::new();
    for at in added() {
        let code = now.lines[at].code;
        let opens_a_list = |line: &&str| line.ends_with(['[', '\\', '=']);
        let mut above =
            now.lines[at.saturating_sub(10)..at].iter().rev().map(|line| line.code).take_while(|it| !it.contains(']'));
        let is_in_a_list = above.find(opens_a_list).and_then(excludes).is_some();
        found.extend(
            excluded(code, is_in_a_list).into_iter().filter(|name| !was_excluded(name)).map(|name| (name, Some(at))),
        );
    }
    let runs = |code: &str| RUNNERS.iter().any(|it| code.contains(it));
    let has = |name: &str| now.lines.iter().any(|line| line.code.contains(name));
    // A command that names no test any more runs them all.
    let is_widened = added()
        .map(|at| now.lines[at].code)
        .any(|code| (runs(code) && tests_named(code).next().is_none()) || code.contains('*'));
    let dropped = removed().filter(|code| excludes(code).is_none()).flat_map(tests_named);
    found.extend(dropped.filter(|name| !is_widened && !has(name)).map(|name| (name, None)));
    let decides = |code: &str| {
        // Make ignores the result of a line that starts with a dash.
        let is_ignored = code.trim_start_matches('@').strip_prefix('-').is_some_and(|it| !it.starts_with([' ', '-']));
        runs(code) && !is_ignored && !WEAKENINGS.iter().any(|it| code.contains(it))
    };
    let is_lost = |test: &dyn Fn(&str) -> bool| removed().any(test) && !now.lines.iter().any(|line| test(line.code));
    if found.is_empty() && (is_lost(&runs) || is_lost(&decides)) {
        found.push(("", None));
    }
    found.dedup();
    found
}
