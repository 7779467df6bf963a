//! Runs played in memory: files before, files now, and claims in between.

mod code;
mod history;
mod plans;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::verdict::{ClassGlobs, Classes};

type Files = BTreeMap<String, String>;
type Work = fn(&mut Run) -> &mut Run;

#[derive(Default)]
struct Run {
    before: Files,
    now: Files,
    memory: Memory,
    roles: BTreeMap<String, Role>,
    given: Vec<Source>,
    drafts: bool,
    listed_kinds: Vec<Kind>,
    failures: Vec<String>,
    later_work: Vec<String>,
}

/// A plan with one task for each step.
fn plan(steps: &[&str]) -> String {
    let task = |(step, number): (&&str, usize)| format!("### Task {number}: part\n\n- [ ] {step}\n\n");
    format!("# Plan\n\n{}", steps.iter().zip(1..).map(task).collect::<String>())
}

impl Run {
    fn from(files: &[(&str, &str)]) -> Self {
        let before: Files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        Self { now: before.clone(), before, ..Self::default() }
    }

    fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.now.insert(path.to_owned(), text.to_owned());
        self
    }

    /// Adds twelve real lines to each file.
    fn build(&mut self, paths: &str) -> &mut Self {
        for path in paths.split_whitespace() {
            let text = self.now.entry(path.to_owned()).or_default();
            let name = format!("{}_{}", path.replace(['/', '.'], "_"), text.len());
            text.extend((0..6).map(|step| format!("def test_{name}_{step}(x):\n    return {name}(x) + {step}\n\n")));
        }
        self
    }

    #[track_caller]
    fn edit(&mut self, path: &str, from: &str, to: &str) -> &mut Self {
        assert!(self.now[path].contains(from), "{from:?} is not in {path}");
        self.write(path, &self.now[path].replace(from, to))
    }

    fn remove(&mut self, path: &str) -> &mut Self {
        self.now.remove(path);
        self
    }

    fn rename(&mut self, from: &str, to: &str) -> &mut Self {
        let text = self.now.remove(from).unwrap();
        self.write(to, &text)
    }

    fn give(&mut self, path: &str) -> &mut Self {
        let document =
            Document::given(path, self.now[path].as_bytes(), &|path| Some(self.now.get(path)?.clone().into()));
        self.given.push(source(path, crate::verdict::Class::Plan, Role::Given, document));
        self
    }

    fn change(&self) -> Change {
        fn content<'a>(files: &'a Files, path: &str) -> Content<'a> {
            files.get(path).map_or(Content::Absent, |text| Content::Bytes(text.as_bytes()))
        }
        let paths =
            self.before.keys().chain(self.now.keys()).filter(|path| self.before.get(*path) != self.now.get(*path));
        let read = |path: &String| FileChange::read(path, content(&self.before, path), content(&self.now, path));
        paths.map(|path| (path.clone(), Arc::new(read(path)))).collect()
    }

    fn with<T>(&self, work: impl FnOnce(&Inputs<'_>) -> T) -> T {
        static CLASSES: std::sync::LazyLock<Classes> =
            std::sync::LazyLock::new(|| Classes::new(&ClassGlobs::default()).unwrap());
        let change = self.change();
        let made = |path: &str| {
            let role = self.roles.get(path).copied().unwrap_or(Role::Made);
            Some(source(path, CLASSES.of(path)?, role, Document::read(path, self.now[path].as_bytes())))
        };
        let sources: Vec<_> =
            features::new_files(&change, |_| true).into_iter().filter_map(made).chain(self.given.clone()).collect();
        let look = |path: &str| match () {
            () if self.now.contains_key(path) => Found::File,
            () if self.now.keys().any(|it| it.starts_with(&format!("{path}/"))) => Found::Folder,
            () if path.starts_with("ignored/") => Found::Ignored,
            () => Found::Missing,
        };
        work(&Inputs {
            sources: &sources,
            drafts: self.drafts,
            listed_kinds: &self.listed_kinds,
            failures: &self.failures,
            later_work: &self.later_work,
            ..Inputs::new(&change, &look)
        })
    }

    fn assess(&self) -> Assessment {
        self.with(|inputs| assess(inputs, &self.memory))
    }

    /// The paths that hold, with spaces between. The memory takes a trip through JSON, as it does in the store.
    fn claim(&mut self) -> String {
        let assessment = self.assess();
        self.memory.note_claim(&assessment, &self.change());
        self.memory = serde_json::from_value(serde_json::to_value(&self.memory).unwrap()).unwrap();
        let is_unbuilt = |verdict: &Verdict| matches!(verdict, Verdict::Unbuilt { .. } | Verdict::NamesNoFiles { .. });
        let documents = assessment
            .verdicts
            .iter()
            .filter(|it| is_unbuilt(it.1) && self.now.contains_key(it.0))
            .map(|it| it.0.as_str());
        documents.chain(assessment.unbuilt()).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
    }

    /// The kind of each item, with `?` after one that is only listed.
    fn kinds(&self) -> String {
        let kind = |item: &Item| format!("{}{}", item.kind, if item.holds { "" } else { "?" });
        self.assess().items.iter().map(kind).collect::<Vec<_>>().join(" ")
    }
}

fn source(path: &str, class: crate::verdict::Class, role: Role, document: Document) -> Source {
    Source {
        key: path.to_owned(),
        path: path.to_owned(),
        class,
        role,
        document: Arc::new(document),
        vouched_by: Vec::new(),
    }
}

/// Fails with every row that is wrong, and not only the first.
#[track_caller]
fn assert_rows(rows: impl IntoIterator<Item = (String, String, String)>) {
    let wrong = rows.into_iter().filter(|(_, found, expected)| found != expected);
    let wrong: Vec<_> =
        wrong.map(|(row, found, expected)| format!("{row:?}\n    gives {found:?}, not {expected:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
