//! Which paths are deliverables.

use std::fmt;

use donegate_watchers::names;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MAX_GLOB_BYTES: usize = 32 << 10;

pub const SCRATCH_AT_ROOT: [&str; 3] = ["tmp", "scratch", ".scratchpad"];
/// Files that make their folder a virtual environment or a cache.
pub const TOOL_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
const TOOL_FOLDERS: [&str; 24] = [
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
    /// Other new Markdown. It is reported, and never holds.
    Note,
}

impl Class {
    /// Whether it describes work, so that its ceremony needs a convergence report.
    pub fn needs_report(self) -> bool {
        matches!(self, Self::Spec | Self::Audit | Self::Incident)
    }

    pub fn is_document(self) -> bool {
        !matches!(self, Self::Script | Self::Note)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Globs relative to a work tree. A list replaces the default one; the first class that matches wins.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClassGlobs {
    pub spec: Vec<String>,
    pub audit: Vec<String>,
    pub incident: Vec<String>,
    /// Matched in any letter case.
    pub runbook: Vec<String>,
    pub script: Vec<String>,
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
            never: Vec::new(),
        }
    }
}

pub struct Classes {
    matcher: GlobSet,
    /// The class of each glob in `matcher`; `None` never holds.
    classes: Vec<Option<Class>>,
    /// The fixed start and end of each glob, which rule out nearly every path at a glance.
    outlines: Vec<Outline>,
}

struct Outline {
    start: String,
    end: String,
    holds: bool,
}

impl Classes {
    pub fn new(globs: &ClassGlobs) -> Result<Self> {
        let notes = ["docs/**/*.md".to_owned(), "*.md".to_owned()];
        let lists = [
            (None, &globs.never[..]),
            (Some(Class::Spec), &globs.spec),
            (Some(Class::Audit), &globs.audit),
            (Some(Class::Incident), &globs.incident),
            (Some(Class::Runbook), &globs.runbook),
            (Some(Class::Script), &globs.script),
            (Some(Class::Note), &notes),
        ];
        if lists.iter().flat_map(|(_, list)| list.iter()).map(String::len).sum::<usize>() > MAX_GLOB_BYTES {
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
            classes.push(class);
            let mut fixed = glob.split(['*', '?', '[', ']', '{', '}', '\\']);
            let start = fixed.next().unwrap_or_default();
            let end = fixed.next_back().unwrap_or(start).rsplit('/').next().unwrap_or_default();
            outlines.extend(class.map(|it| Outline { start: start.into(), end: end.into(), holds: it != Class::Note }));
        }
        Ok(Self { matcher: matcher.build().map_err(invalid)?, classes, outlines })
    }

    pub fn of(&self, path: &str) -> Option<Class> {
        if !self.outlines.iter().any(|it| starts_like(path, &it.start) && ends_like(path, &it.end))
            || is_litter(names::split(path).1)
            || names::folders_above(path).any(never_holds)
        {
            return None;
        }
        let mut matches = self.matcher.matches(path);
        if ends_like(path, ".md") && !path.ends_with(".md") {
            matches.extend(self.matcher.matches(format!("{}.md", &path[..path.len() - 3])));
        }
        self.classes[matches.into_iter().min()?]
    }

    /// Whether anything in this folder could have a class, given that its parent's could.
    pub fn may_be_in(&self, folder: &str) -> bool {
        !never_holds(folder) && self.outlines.iter().any(|outline| outline.overlaps(folder))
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
    let name = names::split(folder).1;
    let among_documents = || ["docs", "specs", "openspec", ".kiro"].iter().any(|top| names::is_within(folder, top));
    folder == super::reports::FOLDER
        || SCRATCH_AT_ROOT.contains(&folder)
        || TOOL_FOLDERS.contains(&name)
        || name.ends_with(".egg-info")
        || (PLAIN_TOOL_FOLDERS.contains(&name) && !among_documents())
}

fn is_litter(name: &str) -> bool {
    ends_like(name, ".eli16.md")
        || LITTER_NAMES.contains(&name)
        || LITTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || LITTER_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// `git mergetool` writes each side of a conflict in `a.md` to a file such as `a_LOCAL_1234.md`. This gives `a.md`.
pub fn merged_by_tool(path: &str) -> Option<String> {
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
            ("docs/superpowers/plans/deep/a.md", Some(Note)),
            ("specs/001-login/spec.md", Some(Spec)),
            ("specs/001-login/tasks.md", None),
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
    }
}
