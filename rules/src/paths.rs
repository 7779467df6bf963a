//! What a path says of its file.

use crate::names;

const NOT_OURS: [&str; 22] = [
    "vendor",
    "vendored",
    "_vendor",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "node_modules",
    "Pods",
    "dist",
    "generated",
    "__generated__",
    "testdata",
    "test-data",
    "test_data",
    "fixtures",
    "__fixtures__",
    "__snapshots__",
    ".specify",
    "_bmad",
    ".bmad-core",
    "get-shit-done",
];
/// Where a build or a test run puts what it makes.
const OUTPUT: [&str; 11] = [
    "build",
    "_build",
    "out",
    "obj",
    "_site",
    "coverage",
    "htmlcov",
    "storybook-static",
    ".output",
    ".nuxt",
    ".svelte-kit",
];
/// The endings of what drives a build or explains it, which is often kept in `build/` too.
const RECIPES: [&str; 11] = ["sh", "bash", "ps1", "bat", "mk", "yml", "yaml", "toml", "nix", "tf", "md"];
const TEMPLATES: [&str; 5] = ["templates", "skeleton", "skeletons", "boilerplate", "exercises"];
/// Below these, a folder of any name is a module.
const SOURCES: [&str; 10] = ["src", "lib", "internal", "pkg", "cmd", "app", "scripts", "tools", "test", "tests"];
const GENERATED: [&str; 12] = [
    ".min.js",
    ".min.css",
    ".bundle.js",
    "_pb2.py",
    "_pb2_grpc.py",
    ".pb.go",
    ".g.cs",
    ".Designer.cs",
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".map",
];
const TEST_FOLDERS: [&str; 11] =
    ["test", "tests", "spec", "__tests__", "__mocks__", "mocks", "fakes", "testing", "e2e", "testutil", "testutils"];
/// Where Markdown tells how to work, or what may be done one day.
const NO_PLANS: [&str; 30] = [
    "tutorials",
    "workshop",
    "exercises",
    "todos",
    "planning-artifacts",
    "research",
    "codebase",
    "template",
    "templates",
    "fixture",
    "fixtures",
    "roadmap",
    "roadmaps",
    "backlog",
    "ideas",
    "example",
    "examples",
    "sample",
    "samples",
    "skill",
    "skills",
    "commands",
    "prompt",
    "prompts",
    "agents",
    "rules",
    "instructions",
    "tutorial",
    "checklist",
    "checklists",
];
const NEVER_PLANS: [&str; 16] = [
    "retro",
    "retrospective",
    "lessons",
    "uat",
    "readme",
    "contributing",
    "changelog",
    "claude",
    "gemini",
    "summary",
    "research",
    "quickstart",
    "verification",
    "validation",
    "context",
    "state",
];

pub fn name(path: &str) -> &str {
    names::split(path).1
}

pub fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    names::split(path).0.split('/')
}

pub fn is_markdown(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, it)| ["md", "markdown", "mdx", "mdown"].iter().any(|md| it.eq_ignore_ascii_case(md)))
}

pub fn is_docs(path: &str) -> bool {
    is_markdown(path) || path.split_once('/').is_some_and(|(top, _)| top.eq_ignore_ascii_case("docs"))
}

/// Vendored, generated, or the data of a test: nobody is expected to finish what it says.
pub fn is_foreign(path: &str) -> bool {
    let is_a_recipe = || name(path).rsplit_once('.').is_none_or(|(_, ending)| RECIPES.contains(&ending));
    folders(path).any(|it| NOT_OURS.contains(&it))
        || (is_set_apart(path, &OUTPUT) && !is_a_recipe())
        || GENERATED.iter().any(|it| path.ends_with(it))
        || [".generated.", "_generated.", ".gen."].iter().any(|it| name(path).contains(it))
}

/// Whether it lies in a folder of one of these names that is neither a module nor a package of a monorepo.
fn is_set_apart(path: &str, names: &[&str]) -> bool {
    let mut outer = folders(path).take_while(|it| !SOURCES.contains(it)).zip([""].into_iter().chain(folders(path)));
    outer.any(|(it, above)| names.contains(&it) && !["packages", "crates"].contains(&above))
}

/// Its gaps are for whoever copies it. A page under `templates/` is not copied, but served.
pub fn is_template(path: &str) -> bool {
    [".template.", ".example.", ".sample."].iter().any(|it| name(path).contains(it))
        || (is_set_apart(path, &TEMPLATES) && !path.ends_with(".html"))
}

pub fn is_test(path: &str) -> bool {
    let stem = stem(path);
    folders(path).any(|it| {
        TEST_FOLDERS.iter().any(|test| it.eq_ignore_ascii_case(test)) || it.ends_with("Tests") || it.ends_with(".Test")
    }) || subject(path) != stem
        || ["conftest", "tests", "test", "fakes", "mocks"].contains(&stem)
        || path.ends_with(".bats")
}

/// Whether a test runner would find it by its name.
pub fn is_named_as_a_test(path: &str) -> bool {
    subject(path) != stem(path) || stem(path) == "test" || stem(path).starts_with("test-") || path.ends_with(".bats")
}

/// The stem of the file that a file of tests is named after.
pub fn subject(path: &str) -> &str {
    let stem = stem(path);
    let endings = ["_test", "_tests", ".test", ".spec", "_spec", "-test", ".cy", "Test", "Tests"];
    stem.strip_prefix("test_").or_else(|| endings.iter().find_map(|it| stem.strip_suffix(it))).unwrap_or(stem)
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_ascii_lowercase)
}

/// Markdown that is not a template, a fixture, a roadmap or a manual.
pub fn could_be_plan(path: &str) -> bool {
    let is_in = |list: &[&str], word: &str| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    // A feature may well be called `add-templates`, so only the end of a name says what the file is.
    let last = words(stem(path)).filter(|word| !word.is_empty()).last().unwrap_or_default();
    let is_among_plans = folders(path).any(|it| it == "plans" || it.starts_with("implementation"));
    // In `specs/skills/tasks.md` the folder is named after the feature.
    let is_a_feature =
        |at: usize| at > 0 && folders(path).nth(at - 1).is_some_and(|it| it == "specs" || it == "changes");
    let is_no_place = |(at, it): (usize, &str)| {
        let is_named_so = is_in(&NO_PLANS, it.trim_start_matches(['.', '_'])) || is_in(&TEST_FOLDERS[..2], it);
        (is_named_so || it.ends_with("_TEMPLATE")) && !is_a_feature(at)
    };
    is_markdown(path)
        && !is_foreign(path)
        && !folders(path).enumerate().any(is_no_place)
        && !["template", "roadmap", "backlog"].contains(&last.as_str())
        && !is_in(&NEVER_PLANS, stem(path))
        && (is_among_plans || !(is_in(&NO_PLANS, &last) || is_in(&NEVER_PLANS, &last)))
}

/// Markdown whose name or folder has the word "plan", or is a planning tool's.
pub fn is_called_a_plan(path: &str) -> bool {
    could_be_plan(path)
        && (words(stem(path)).any(|word| word == "plan" || word == "bugfix")
            || folders(path).flat_map(words).any(|word| ["plan", "plans", "taskmaster"].contains(&word.as_str())))
}

/// Markdown whose name or folder says that it is a plan, if it has tasks. Any other must say so itself.
pub fn may_be_plan(path: &str) -> bool {
    const NAMES: [&str; 5] = ["tasks", "task", "todo", "story", "implementation"];
    is_called_a_plan(path)
        || could_be_plan(path)
            && (words(stem(path)).any(|word| NAMES.contains(&word.as_str()))
                || folders(path).flat_map(words).any(|word| ["tasks", "stories", "bmad"].contains(&word.as_str())))
}
