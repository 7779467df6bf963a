//! Keeps a watched run's items current. They are worked out again only when a file, an artifact or a note has changed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::items::{self, Assessment, Document, Found, Inputs, Item, Kind, Role, Source};
use donegate_rules::verdict::{Artifact, Class, Run, State, Territory};
use donegate_watchers::{Id, Mark, Observation, TreeChanges};

use super::super::RunTable;
use super::super::records::{CONTENTS, Record};
use super::super::work::{Ground, MOST_FILES, Start, Work};
use super::Items;
use crate::server::store::{Batch, Store};

/// By the path of the work tree.
const STARTS: RunTable<Start> = RunTable::new("work-start");

pub struct Assessor {
    pub work: Work,
    pub assessment: Assessment,
    store: Arc<Store>,
    /// One for each of the ledger's artifacts, in its order, and then the plans.
    sources: Vec<Source>,
    /// The number and the blob of each of those artifacts.
    versions: Vec<(u64, Id)>,
    /// What was at the paths that plans name and the change lacks, and whether an event tells of a change there.
    looked_at: Vec<(String, (Found, bool))>,
    /// The committed contents of documents that the memory has been told of.
    remembered: HashSet<Id>,
    /// It has not looked yet.
    pub is_first: bool,
}

type Entry<'a> = (&'a str, &'a Artifact, State);

/// How the ledger's artifacts differ from those of the last look.
enum Sources {
    Same,
    /// At this place among them.
    OneMore(usize),
    Others,
}

impl Assessor {
    pub fn new(store: &Arc<Store>, Record { run, items, .. }: &Record, mark: &Mark) -> Result<Self> {
        let starts = STARTS.all(store, &run.id)?.into_iter().collect();
        // What is credited is in the start commit, and is not taken from there.
        let (home, credited) = (&run.territory.home, &items.brief.credited);
        let older = if credited.is_empty() { mark.named() } else { Vec::new() };
        let mut work = Work::new(home, run.start_commit, older, mark.time, starts);
        credited.iter().for_each(|commit| _ = work.see_commit(&home.common_dir, *commit, true));
        let (assessment, sources, versions, looked_at, remembered) = Default::default();
        Ok(Self { work, assessment, store: store.clone(), sources, versions, looked_at, remembered, is_first: true })
    }

    /// Takes in what the watcher has seen. The ledger has done so already.
    pub fn absorb(
        &mut self,
        seen: &Observation,
        followed: &[&TreeChanges],
        ground: Ground,
        neighbours: &[&Territory],
        asked: bool,
        record: &mut Record,
    ) {
        followed.iter().for_each(|changes| self.work.see_files(ground, changes));
        self.work.see_roots(ground, neighbours, seen.roots_changed);
        let measured = self.work.update(ground, !seen.moves.is_empty() || seen.roots_changed, asked);
        self.work.see_pushes(seen);
        let is_another = |(path, found): &(String, (Found, bool))| {
            (!found.1 || !followed.is_empty()) && self.work.find(ground, path) != *found
        };
        let is_stale = record.items.is_stale || self.is_first || self.looked_at.iter().any(is_another);
        let is_current = match self.read_sources(ground, record) {
            Sources::Same => measured.is_empty(),
            Sources::OneMore(at) => {
                let (draft, look) = (&self.sources[at], |_: &str| Found::Missing);
                measured.iter().all(|path| *path == draft.path)
                    && self.assessment.add_draft(&Inputs::new(&self.work.change, &look), draft)
            }
            Sources::Others => false,
        };
        if (!seen.moves.is_empty() && self.remember_committed(ground, record)) || is_stale || !is_current {
            self.assess(ground, &record.run, &mut record.items);
        }
    }

    /// A plan may have been committed and then cut down between two looks. Returns whether that is news.
    fn remember_committed(
        &mut self,
        Ground { watcher, .. }: Ground,
        Record { ledger, items, .. }: &mut Record,
    ) -> bool {
        let mut is_news = false;
        for ((_, artifact, _), source) in ledger.entries().zip(&self.sources) {
            let earlier =
                artifact.committed.iter().filter(|it| **it != artifact.print.blob && self.remembered.insert(**it));
            let content =
                |blob: &Id| watcher.roots().find_map(|root| watcher.repository(&root.common_dir)?.content(*blob));
            for text in earlier.filter(|_| artifact.class != Class::Script).filter_map(content) {
                let then = [Source { document: Arc::new(Document::read(&source.path, &text)), ..source.clone() }];
                let (change, look) = (items::Change::new(), |_: &str| Found::Missing);
                is_news |= items.notes.memory.note_seen(&Inputs { sources: &then, ..Inputs::new(&change, &look) });
            }
        }
        items.unstored.notes |= is_news;
        is_news
    }

    pub fn store(&mut self, batch: &mut Batch, run: &str) {
        self.work.new_starts.drain(..).for_each(|(work_tree, start)| STARTS.put(batch, run, &work_tree, &start));
    }

    fn read_sources(&mut self, ground: Ground, record: &Record) -> Sources {
        let Record { run, ledger, items, .. } = record;
        let version = |artifact: &Artifact| (artifact.number, artifact.print.blob);
        let is_current = |(path, artifact, state): &Entry, at: usize| {
            let source = &self.sources[at];
            (self.versions[at], source.path.as_str()) == (version(artifact), path)
                && (source.role, source.class) == (role(run, path, artifact, *state), class(artifact))
                && source.vouched_by == items.vouching_for(artifact)
        };
        let (entries, known) = (Vec::from_iter(ledger.entries()), self.versions.len());
        let same = entries.iter().zip(0..known).take_while(|(entry, at)| is_current(entry, *at)).count();
        if (entries.len(), same) == (known, known) {
            return Sources::Same;
        }
        let is_one_more = entries.len() == known + 1 && (same..known).all(|at| is_current(&entries[at + 1], at));
        let (old, new) = if is_one_more { (same..same, same..same + 1) } else { (same..known, same..entries.len()) };
        let read_before: HashMap<_, _> = old.clone().map(|at| (self.versions[at], &self.sources[at])).collect();
        let source = |&(path, artifact, state): &Entry| {
            let before = read_before.get(&version(artifact)).filter(|it| it.path == path).map(|it| &it.document);
            let handed_on = artifact.names(path).find_map(|name| items.brief.handed_on.get(name));
            let document = before.or(handed_on).cloned().or_else(|| self.work.document(path, artifact.print.blob));
            let read = || Arc::new(Document::read(path, &self.content(ground, &run.id, path, artifact)));
            Source {
                key: artifact.number.to_string(),
                path: path.to_owned(),
                class: class(artifact),
                role: role(run, path, artifact, state),
                document: document.unwrap_or_else(read),
                vouched_by: items.vouching_for(artifact).to_vec(),
            }
        };
        let sources: Vec<_> = entries[new.clone()].iter().map(source).collect();
        self.sources.splice(old.clone(), sources);
        self.versions.splice(old, entries[new].iter().map(|(_, artifact, _)| version(artifact)));
        if is_one_more { Sources::OneMore(same) } else { Sources::Others }
    }

    /// The last content of an artifact. The store has it only once this look is over.
    fn content(&self, Ground { watcher, .. }: Ground, run: &str, path: &str, artifact: &Artifact) -> Arc<[u8]> {
        let blob = artifact.print.blob;
        let in_root = |root: &donegate_watchers::Checkout| {
            let repository = watcher.repository(&root.common_dir)?;
            let on_disk = repository.read_file(root, path).filter(|file| file.stat.print.blob == blob);
            on_disk.map_or_else(|| repository.content(blob), |file| file.content)
        };
        let stored = || self.store.get_raw(&CONTENTS.table, &CONTENTS.key(run, &artifact.number.to_string())).ok()?;
        watcher.roots().find_map(in_root).or_else(stored).unwrap_or_default()
    }

    pub(super) fn assess(&mut self, ground: Ground, run: &Run, items: &mut Items) {
        self.sources.truncate(self.versions.len());
        self.sources.extend(items.brief.plans.iter().chain(&items.notes.outside_plan).cloned());
        let looked_at = RefCell::new(Vec::new());
        let look = |path: &str| {
            let found = self.work.find(ground, path);
            looked_at.borrow_mut().push((path.to_owned(), found));
            found.0
        };
        let declared = |path: &str| run.declared.contains(path) && !run.prompted.contains(path);
        let inputs = Inputs {
            sources: &self.sources,
            drafts: run.drafts,
            listed_kinds: &items.brief.listed_kinds,
            attributes: Some(&items.brief.attributes),
            failures: &items.notes.failures,
            needed_tests: &items.notes.needed_tests,
            later_work: &items.brief.later_work,
            declared: &declared,
            never: &|path| ground.scope.classes.never_holds(path),
            ..Inputs::new(&self.work.change, &look)
        };
        // A file that is too young to be an artifact would be remembered under another key than it will have.
        let never = |path: &str| (inputs.never)(path) || ground.scope.may_have_class(path);
        items.unstored.notes |= items.notes.memory.note_seen(&Inputs { never: &never, ..inputs });
        self.assessment = items::assess(&inputs, &items.notes.memory);
        self.looked_at = looked_at.into_inner();
        (self.is_first, items.is_stale) = (false, false);

        let beside = items.notes.older_failures.iter().chain(&items.notes.own_todos);
        let mut found: Vec<_> = self.assessment.items.iter().chain(beside).cloned().collect();
        let text = || format!("more than {MOST_FILES} files changed, and the rest were not read");
        found.extend((!self.work.is_whole()).then(|| Item::new(Kind::NotRead, ".", None, &text(), false)));
        items.unstored.found |= items.found != found;
        items.found = found;
    }
}

/// A document that is renamed to a script or a note is still to be carried out.
fn class(artifact: &Artifact) -> Class {
    artifact.classes.iter().copied().find(|class| class.needs_report()).unwrap_or(artifact.class)
}

fn role(run: &Run, path: &str, artifact: &Artifact, state: State) -> Role {
    match state {
        State::Declared if artifact.names(path).any(|name| run.prompted.contains(name)) && !run.drafts => {
            Role::Prompted
        }
        State::Declared => Role::Declared,
        State::Advisory
            if artifact.contested
                || artifact.doubt.is_some()
                || !matches!(artifact.class, Class::Note | Class::Plan) =>
        {
            Role::Declared
        }
        _ => Role::Made,
    }
}
