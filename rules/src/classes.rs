//! Which paths are deliverables.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, slice};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::names;
use crate::paths::may_be_plan;

const MAX_GLOB_BYTES: usize = 32 << 10;

pub const REPORTS: &str = "docs/specs/reports";
const DEFAULTS: &str = "...";
/// Endings, and whole names, of what is no script though it lies among them.
const NOTES_AND_DATA: &str = "md markdown mdx rst adoc txt readme license notes json jsonl jsonc ndjson yaml yml toml ini cfg \
    conf env example sample properties xml csv tsv lock sum mod plist html css png jpg jpeg gif svg ico pdf zip gz tar \
    db sqlite parquet bin dat pem crt patch diff snap golden tmpl template j2";

pub const SCRATCH_AT_ROOT: [&str; 3] = ["tmp", "scratch", ".scratchpad"];
/// Files that make their folder a virtual environment or a cache.
pub const TOOL_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
/// Files, and endings of files, that make their folder a package of a monorepo.
const MANIFESTS: &str = "package.json deno.json project.json Cargo.toml pyproject.toml setup.py setup.cfg go.mod pom.xml \
    build.gradle build.gradle.kts build.sbt composer.json Gemfile mix.exs pubspec.yaml Package.swift deps.edn \
    .csproj .fsproj .gemspec .cabal";
/// Folders whose packages are only samples.
const SAMPLE_FOLDERS: [&str; 6] = ["fixtures", "__fixtures__", "testdata", "templates", "third_party", "third-party"];
const TOOL_FOLDERS: [&str; 25] = [
    ".jj",
    "node_modules",
    "bower_components",
    "site-packages",
    "__pycache__",
    "__pypackages__",
    ".venv",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".cache",
    ".parcel-cache",
    ".turbo",
    ".next",
    ".yarn",
    ".pnpm-store",
    ".gradle",
    ".terraform",
    ".bundle",
    ".idea",
    ".vscode",
];
/// Tool folders whose names are also plain words, which a folder of documents may well have.
const PLAIN_TOOL_FOLDERS: [&str; 4] = ["venv", "vendor", "target", "Pods"];
const LITTER_NAMES: [&str; 8] =
    [".DS_Store", "Thumbs.db", "4913", ".gitkeep", ".gitignore", "nohup.out", ".coverage", ".eslintcache"];
const LITTER_PREFIXES: [&str; 5] = [".#", "._", ".nfs", ".~lock.", ".fuse_hidden"];
const LITTER_SUFFIXES: [&str; 18] = [
    ".log",
    ".pid",
    ".tsbuildinfo",
    "~",
    "#",
    ".swp",
    ".swo",
    ".swn",
    ".swx",
    ".kate-swp",
    ".orig",
    ".rej",
    ".bak",
    ".tmp",
    ".pyc",
    ".pyo",
    "___jb_tmp___",
    "___jb_old___",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Spec,
    Audit,
    Incident,
    Runbook,
    Script,
    /// Markdown whose name or place says that it is a plan. It holds only on its unmet items.
    Plan,
    /// Other new Markdown. It is reported, and never holds.
    Note,
}

impl Class {
    /// Whether it describes work, so that its ceremony needs a convergence report.
    pub fn needs_report(self) -> bool {
        matches!(self, Self::Spec | Self::Audit | Self::Incident)
    }

    pub fn is_document(self) -> bool {
        !matches!(self, Self::Script | Self::Plan | Self::Note)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Globs relative to a work tree. A list replaces the default one, for which an entry `"..."` stands. The first
/// class that matches wins.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClassGlobs {
    pub spec: Vec<String>,
    pub audit: Vec<String>,
    pub incident: Vec<String>,
    /// Matched in any letter case.
    pub runbook: Vec<String>,
    pub script: Vec<String>,
    /// Where plans are kept, beside the usual places.
    pub plan: Vec<String>,
    /// Paths that never hold, beside the built-in ones.
    pub never: Vec<String>,
}

impl Default for ClassGlobs {
    fn default() -> Self {
        let list = |globs: &[&str]| globs.iter().map(ToString::to_string).collect();
        Self {
            spec: list(&[
                "docs/specs/**/*.md",
                "docs/plans/**/*.md",
                "docs/superpowers/{specs,plans}/*.md",
                "specs/*/spec.md",
                "openspec/changes/**/proposal.md",
                ".kiro/specs/*/requirements.md",
            ]),
            audit: list(&["docs/audits/**/*.md"]),
            incident: list(&["docs/incidents/**/*.md"]),
            runbook: list(&["**/*runbook*.md"]),
            script: list(&["scripts/**"]),
            plan: Vec::new(),
            never: Vec::new(),
        }
    }
}

/// Folders within the work tree, by the path of a symbolic link to each.
pub type Links = BTreeMap<String, String>;

pub struct Classes {
    matcher: GlobSet,
    /// The class of each glob in `matcher`, and whether notes and data are left out of it. `None` never holds.
    classes: Vec<(Option<Class>, bool)>,
    /// The fixed start and end of each glob, which rule out nearly every path at a glance.
    outlines: Vec<Outline>,
    /// The folders with which they start.
    tops: Vec<String>,
}

struct Outline {
    start: String,
    end: String,
    holds: bool,
}

impl Classes {
    pub fn new(globs: &ClassGlobs) -> Result<Self> {
        let usual = ClassGlobs::default();
        let list = |own: fn(&ClassGlobs) -> &Vec<String>| {
            let entries =
                own(globs).iter().flat_map(|it| if it == DEFAULTS { &own(&usual)[..] } else { slice::from_ref(it) });
            entries.map(String::as_str).collect::<Vec<_>>()
        };
        let lists = [
            (None, list(|it| &it.never)),
            (Some(Class::Spec), list(|it| &it.spec)),
            (Some(Class::Audit), list(|it| &it.audit)),
            (Some(Class::Incident), list(|it| &it.incident)),
            (Some(Class::Runbook), list(|it| &it.runbook)),
            (Some(Class::Script), list(|it| &it.script)),
            (Some(Class::Plan), list(|it| &it.plan)),
            (Some(Class::Note), vec!["docs/**/*.md", "*.md"]),
        ];
        if lists.iter().flat_map(|(_, list)| list.iter()).map(|glob| glob.len()).sum::<usize>() > MAX_GLOB_BYTES {
            let error = Error::bad_input(format!("`classes` is over the limit of {} KiB", MAX_GLOB_BYTES >> 10));
            return Err(error.hint("name folders and patterns, such as scripts/generated/**, and not each file"));
        }
        let invalid = |error: globset::Error| {
            Error::bad_input(format!("in `classes`: {error}")).hint("write a glob such as docs/rfcs/**/*.md")
        };
        let (mut matcher, mut classes, mut outlines) = (GlobSetBuilder::new(), Vec::new(), Vec::new());
        for (class, glob) in lists.iter().flat_map(|(class, list)| list.iter().map(|glob| (*class, glob))) {
            let glob = glob.trim_start_matches("./").trim_start_matches('/');
            let glob = if glob.ends_with('/') { format!("{glob}**") } else { glob.to_owned() };
            let any_case = class == Some(Class::Runbook);
            let built = GlobBuilder::new(&glob).literal_separator(true).case_insensitive(any_case).build();
            matcher.add(built.map_err(invalid)?);
            classes.push((class, class == Some(Class::Script) && glob.ends_with('*')));
            let mut fixed = glob.split(['*', '?', '[', ']', '{', '}', '\\']);
            let start = fixed.next().unwrap_or_default();
            let end = fixed.next_back().unwrap_or(start).rsplit('/').next().unwrap_or_default();
            outlines.extend(class.map(|it| Outline { start: start.into(), end: end.into(), holds: it != Class::Note }));
        }
        let tops = outlines.iter().filter_map(|it| Some(it.start.split_once('/')?.0.to_owned()));
        let tops = Vec::from_iter(tops.collect::<BTreeSet<_>>());
        Ok(Self { matcher: matcher.build().map_err(invalid)?, classes, outlines, tops })
    }

    pub fn of(&self, path: &str) -> Option<Class> {
        if !self.outlines.iter().any(|it| starts_like(path, &it.start) && ends_like(path, &it.end))
            && !ends_like(path, ".md")
            || is_litter(names::split(path).1)
            || names::folders_above(path).any(never_holds)
        {
            return None;
        }
        match self.first_match(path) {
            None | Some(Some(Class::Note)) if may_be_plan(path) => Some(Class::Plan),
            class => class?,
        }
    }

    /// The class of a path at the top of the work tree, through one of `links`, or in a package. `links` are folders
    /// by the names of the links to them, and `is_package` is asked only where the answer matters.
    pub fn within(&self, path: &str, links: &Links, is_package: impl Fn(&str) -> bool) -> Option<Class> {
        let at_the_top = self.of(path);
        if at_the_top.is_some_and(|class| !matches!(class, Class::Plan | Class::Note)) {
            return at_the_top;
        }
        let linked = links.iter().filter(|(_, folder)| names::is_within(path, folder));
        let linked = linked.filter_map(|(link, folder)| self.of(&[link, &path[folder.len()..]].concat()));
        // Every file of a repository is asked about, and nearly none has such a folder above it.
        let mut below = names::split(path).0.split('/').skip(1);
        let may_be_packaged = below.any(|name| self.tops.iter().any(|top| top == name));
        let packages = names::folders_above(path)
            .take_while(|it| may_be_packaged && !SAMPLE_FOLDERS.contains(&names::split(it).1));
        let packaged = packages.filter_map(|folder| {
            self.of(&path[folder.len() + 1..]).filter(|class| *class != Class::Note && is_package(folder))
        });
        linked.chain(packaged).next().filter(|_| !self.never_holds(path)).or(at_the_top)
    }

    /// The folders that the globs spell out, any of which may be a link.
    pub fn folders(&self) -> BTreeSet<&str> {
        self.outlines.iter().flat_map(|outline| names::folders_above(&outline.start)).collect()
    }

    /// Whether it is one of [`Self::folders`].
    pub fn is_spelt_out(&self, folder: &str) -> bool {
        self.outlines.iter().any(|it| it.start.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }

    /// Whether the path is scratch, or one that the project has excused.
    pub fn never_holds(&self, path: &str) -> bool {
        is_scratch(path) || (self.classes[0].0.is_none() && self.first_match(path) == Some(None))
    }

    fn first_match(&self, path: &str) -> Option<Option<Class>> {
        let mut matches = self.matcher.matches(path);
        if ends_like(path, ".md") && !path.ends_with(".md") {
            matches.extend(self.matcher.matches(format!("{}.md", &path[..path.len() - 3])));
        }
        Some(self.classes[matches.into_iter().filter(|at| !(self.classes[*at].1 && is_notes_or_data(path))).min()?].0)
    }

    /// Whether a glob names this folder, or one above or below it, as a place for deliverables.
    pub fn are_expected_in(&self, folder: &str) -> bool {
        self.outlines.iter().any(|outline| outline.holds && !outline.start.is_empty() && outline.overlaps(folder))
    }
}

impl Outline {
    fn overlaps(&self, folder: &str) -> bool {
        starts_like(folder, &self.start)
            || (starts_like(&self.start, folder) && self.start.as_bytes().get(folder.len()) == Some(&b'/'))
    }
}

fn starts_like(text: &str, start: &str) -> bool {
    text.len() >= start.len() && text.bytes().zip(start.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

fn ends_like(text: &str, end: &str) -> bool {
    text.len() >= end.len() && text.bytes().rev().zip(end.bytes().rev()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

fn never_holds(folder: &str) -> bool {
    folder == REPORTS || SCRATCH_AT_ROOT.contains(&folder) || is_a_tools(folder)
}

/// Whether a folder is a cache, or full of dependencies.
pub fn is_a_tools(folder: &str) -> bool {
    let name = names::split(folder).1;
    let among_documents = || folder.split('/').any(|above| ["docs", "specs", "openspec", ".kiro"].contains(&above));
    TOOL_FOLDERS.contains(&name)
        || name.ends_with(".egg-info")
        || name.starts_with(".jjconflict-")
        || (PLAIN_TOOL_FOLDERS.contains(&name) && !among_documents())
}

/// Whether a run's code or its reports may be in this folder, given that they may be in its parent.
pub fn may_hold_work(folder: &str) -> bool {
    folder == REPORTS || !never_holds(folder)
}

/// Whether a file of this name makes its folder a package.
pub fn is_manifest(name: &str) -> bool {
    MANIFESTS.split(' ').any(|it| name == it || (it.starts_with('.') && name.ends_with(it)))
}

/// What never holds in any project: scratch and tool folders, reports, and editors' files.
pub fn is_scratch(path: &str) -> bool {
    is_litter(names::split(path).1) || names::folders_above(path).any(never_holds)
}

fn is_notes_or_data(path: &str) -> bool {
    let name = names::split(path).1;
    let ending = name.rsplit('.').next().unwrap_or(name);
    NOTES_AND_DATA.split(' ').any(|it| it.eq_ignore_ascii_case(ending))
        || name.starts_with('.')
        || names::folders_above(path).any(|folder| matches!(names::split(folder).1, "fixtures" | "testdata"))
}

pub(crate) fn is_litter(name: &str) -> bool {
    ends_like(name, ".eli16.md")
        || LITTER_NAMES.contains(&name)
        || LITTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || LITTER_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// The path whose conflict may have left this file: git sets a side apart as `a~main`, and `git mergetool` writes
/// each side of `a.md` to a file such as `a_LOCAL_1234.md`.
pub fn conflict_behind(path: &str) -> Option<String> {
    if let Some((path, _)) = path.rsplit_once('~').filter(|(_, side)| !side.contains('/')) {
        return Some(path.to_owned());
    }
    let (side, rest) = path.rsplit_once('_')?;
    let stem = ["_BASE", "_LOCAL", "_REMOTE", "_BACKUP"].iter().find_map(|suffix| side.strip_suffix(suffix))?;
    let extension = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    (extension != rest).then(|| [stem, extension].concat())
}

#[cfg(test)]
mod tests {
    use super::Class::*;
    use super::*;

    #[test]
    fn default_classes() {
        let classes = Classes::new(&ClassGlobs::default()).unwrap();
        for (path, class) in [
            ("docs/specs/a.md", Some(Spec)),
            ("docs/specs/A.MD", Some(Spec)),
            ("docs/plans/2027/a.md", Some(Spec)),
            ("docs/specs/vendor/a.md", Some(Spec)),
            ("docs/specs/tmp/a.md", Some(Spec)),
            ("docs/superpowers/plans/a.md", Some(Spec)),
            ("docs/superpowers/specs/deep/a.md", Some(Note)),
            ("specs/001-login/spec.md", Some(Spec)),
            ("specs/001-login/tasks.md", Some(Plan)),
            ("PLAN.md", Some(Plan)),
            (".cursor/plans/cache_1a2b.plan.md", Some(Plan)),
            (".planning/phases/01-core/01-01-PLAN.md", Some(Plan)),
            (".planning/ROADMAP.md", None),
            ("templates/plan.md", None),
            ("scripts/README.md", None),
            ("scripts/data/users.json", None),
            ("scripts/fixtures/a.sh", None),
            ("openspec/changes/add-x/proposal.md", Some(Spec)),
            (".kiro/specs/x/requirements.md", Some(Spec)),
            ("docs/audits/a.md", Some(Audit)),
            ("docs/incidents/a.md", Some(Incident)),
            ("RUNBOOK.md", Some(Runbook)),
            ("scripts/db-Runbook.md", Some(Runbook)),
            ("runbooks/a.md", None),
            ("scripts/a/b", Some(Script)),
            ("src/scripts/a.sh", None),
            ("NOTES.md", Some(Note)),
            ("src/NOTES.md", None),
            ("docs/specs/reports/a-convergence.md", None),
            ("docs/specs/a.eli16.md", None),
            ("docs/specs/.#a.md", None),
            ("scripts/a.sh~", None),
            ("scripts/run.log", None),
            ("scripts/x.egg-info/PKG-INFO", None),
            ("scripts/venv/bin/python", None),
            ("tmp/runbook.md", None),
            ("vendor/x/runbook.md", None),
        ] {
            assert_eq!(classes.of(path), class, "{path}");
        }
    }

    #[test]
    fn configured_globs_replace_and_exclude() {
        let list = |glob: &str| vec![glob.to_owned()];
        let globs = ClassGlobs { spec: list("./rfcs/"), never: list("scripts/gen/**"), ..ClassGlobs::default() };
        let classes = Classes::new(&globs).unwrap();
        let found = ["rfcs/1/a.txt", "docs/specs/a.md", "scripts/gen/a.sh"].map(|path| classes.of(path));
        assert_eq!(found, [Some(Spec), Some(Note), None]);
        assert!(classes.never_holds("scripts/gen/a.sh") && !classes.never_holds("src/a.sh"));
    }

    #[test]
    fn a_project_adds_to_a_class() {
        let script = ["...", "ops/*.yml"].map(String::from).to_vec();
        let classes = Classes::new(&ClassGlobs { script, ..ClassGlobs::default() }).unwrap();
        let found = ["scripts/a.sh", "ops/deploy.yml", "scripts/a.yml"].map(|path| classes.of(path));
        assert_eq!(found, [Some(Script), Some(Script), None]);
    }
}
