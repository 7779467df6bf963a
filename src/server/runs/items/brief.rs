//! What a run is asked to do, as it reads at registration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::items::{Attributes, Document, Kind, LARGEST_FILE, Role, Source};
use donegate_rules::secret::{Scrubber, is_secret_file};
use donegate_rules::verdict::Class;
use donegate_rules::verdict::declared::{BESIDE_TASKS, PathReader, possible_paths};
use donegate_watchers::{Id, names};
use serde::{Deserialize, Serialize};

use super::source;
use crate::api::{Registration, TakenPlan};
use crate::system::files;

const MOST_PLANS: usize = 50;
const MOST_MENTIONED: usize = 10;
/// More of a plan than a judge is shown.
const KEPT_TEXT: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Brief {
    /// Those that the run was given, and those that are declared or only mentioned.
    pub(super) plans: Vec<Source>,
    /// The path and the text of each, for the judge.
    pub texts: Vec<String>,
    /// What was still open in each document that an earlier run handed on.
    pub(super) handed_on: BTreeMap<String, Arc<Document>>,
    /// The files that later tasks of the same plan name.
    pub(super) later_work: Vec<String>,
    pub(super) listed_kinds: Vec<Kind>,
    pub(super) attributes: Attributes,
    /// Commits that count as the run's own, oldest first.
    pub(super) credited: Vec<Id>,
}

/// A plan spreads one piece of work over several runs. A follow-up is credited with those that came before it.
#[derive(Default)]
pub struct PriorWork {
    pub commits: Vec<Id>,
    /// For each document that those runs cleared, the files that vouch for it.
    pub taken: Vec<Vec<String>>,
}

impl Brief {
    pub fn read(request: &Registration, reader: &PathReader, listed_kinds: &[Kind]) -> Result<Self> {
        let mut brief = Self { listed_kinds: listed_kinds.to_vec(), ..Self::default() };
        let scrubber = Scrubber::default().with_environment(request.environment.iter().flatten());
        let text_of = |path: &str| files::read_text(&names::on_disk(reader.work_tree, path), LARGEST_FILE as u64);
        let content = |path: &str| match text_of(path) {
            Ok(text) => text.map(String::into_bytes),
            Err(_) => names::on_disk(reader.work_tree, path).is_file().then(|| b"a large file".to_vec()),
        };
        brief.attributes = Attributes::read(&text_of(Attributes::FILE).ok().flatten().unwrap_or_default());
        for path in given(request, reader)? {
            let text = text_of(&path).map_err(|error| Error::bad_input(error.cause).hint("name a Markdown plan"))?;
            let text = scrubber.scrub(&text.unwrap_or_default());
            brief.add(&path, &text, Role::Given, Document::given(&path, text.as_bytes(), &content));
        }
        let named = possible_paths(&request.condition).chain(request.declared_deliverables.iter().map(String::as_str));
        let named = named.filter(|word| word.to_lowercase().ends_with(".md")).filter_map(|word| locate(word, reader));
        for path in named.take(MOST_MENTIONED) {
            let is_known = brief.plans.iter().any(|plan| plan.path == path) || request.handed_on.contains(&path);
            if let Some(text) = text_of(&path).ok().flatten().filter(|it| !is_known && !is_secret_file(&path, || it)) {
                let text = scrubber.scrub(&text);
                brief.add(&path, &text, Role::Declared, Document::given(&path, text.as_bytes(), &content));
            }
        }
        if let Some(task) = &request.task {
            let document = Document::given(&task.path, task.text.as_bytes(), &content);
            brief.plans.retain(|plan| plan.path != task.path);
            brief.plans.push(source("task", &task.path, Role::Given, document));
            for text in &task.later {
                let later = Document::read(&task.path, text.as_bytes());
                brief.later_work.extend(later.files().into_iter().map(|path| path.to_string()));
            }
        }
        // A follow-up is credited with the commits before it, so the whole of its documents is measured.
        if request.prior_work.as_ref().is_none_or(|prior| prior.follows.is_none()) {
            let open = |path: &String| Some((path.clone(), Arc::new(Document::given(path, &content(path)?, &content))));
            brief.handed_on = request.handed_on.iter().filter(|path| path.ends_with(".md")).filter_map(open).collect();
        }
        Ok(brief)
    }

    /// `text` has lost its secrets.
    fn add(&mut self, path: &str, text: &str, role: Role, document: Document) {
        self.texts.push(format!("{path}\n\n{}", &text[..text.floor_char_boundary(KEPT_TEXT)]));
        self.plans.push(source("plan", path, role, document));
    }

    pub fn credit(&mut self, PriorWork { commits, taken }: PriorWork) {
        self.credited = commits;
        for (number, files) in taken.into_iter().enumerate() {
            let path = format!("an earlier task's document ({})", number + 1);
            let earlier = source("earlier", &path, Role::Made, Document::read(&path, b""));
            self.plans.push(Source { vouched_by: files, class: Class::Spec, ..earlier });
        }
    }

    /// The plans whose open items are the run's.
    pub fn taken_on(&self) -> Vec<TakenPlan> {
        let given = self.plans.iter().filter(|plan| plan.role == Role::Given);
        given.map(|plan| TakenPlan { path: plan.path.clone(), open_items: plan.document.open_items() }).collect()
    }
}

/// A file that exists, by its path within the work tree, or in full if it is outside.
fn locate(text: &str, reader: &PathReader) -> Option<String> {
    let outside = || Some(names::of(&reader.work_dir.join(text).canonicalize().ok()?).into_owned());
    let exists = |path: &String| names::on_disk(reader.work_tree, path).exists();
    let meanings = reader.meanings(text);
    if meanings.is_empty() { outside() } else { meanings.into_iter().find(exists) }
}

/// A folder stands for the Markdown files in it, and a feature's document for its tasks too.
fn given(request: &Registration, reader: &PathReader) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    for text in &request.plans {
        let missing =
            || Error::bad_input(format!("there is no plan {text:?}")).hint("name a Markdown file that exists");
        let path = locate(text, reader).ok_or_else(missing)?;
        let on_disk = names::on_disk(reader.work_tree, &path);
        if let Ok(entries) = on_disk.read_dir() {
            let inside = entries.flatten().map(|entry| names::join(&path, &names::of(Path::new(&entry.file_name()))));
            let inside: Vec<_> = inside.filter(|path| path.to_lowercase().ends_with(".md")).collect();
            inside.first().ok_or_else(missing)?;
            paths.extend(inside);
        } else {
            let (folder, name) = names::split(&path);
            let has_tasks = BESIDE_TASKS.contains(&name) && on_disk.with_file_name("tasks.md").is_file();
            paths.extend(has_tasks.then(|| names::join(folder, "tasks.md")));
            paths.insert(path);
        }
    }
    if paths.len() > MOST_PLANS {
        return Err(Error::bad_input(format!("a run takes on at most {MOST_PLANS} plans")).hint("start one for each"));
    }
    Ok(paths)
}
