//! Keeps a watched run's items current. They are worked out again only when a file, an artifact or a note has changed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::items::{self, Assessment, Document, Found, Inputs, Item, Kind, Role, Source};
use donegate_rules::verdict::{Artifact, Class, Run, State, Territory};
use donegate_watchers::{Id, Mark, Observation, TreeChanges};

use super::super::RunTable;
use super::super::records::{CONTENTS, Record};
use super::super::work::{Ground, MOST_FILES, Start, Work};
use super::Items;
use crate::api::ChangeSize;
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
    /// It has not looked yet.
    pub is_first: bool,
}

impl Assessor {
    pub fn new(store: &Arc<Store>, Record { run, items, .. }: &Record, mark: &Mark) -> Result<Self> {
        let starts = STARTS.all(store, &run.id)?.into_iter().collect();
        // What is credited is in the start commit, and is not taken from there.
        let (home, credited) = (&run.territory.home, &items.brief.credited);
        let older = if credited.is_empty() { mark.named() } else { Vec::new() };
        let mut work = Work::new(home, run.start_commit, older, mark.time, starts);
        credited.iter().for_each(|commit| _ = work.see_commit(&home.common_dir, *commit, true));
        let (assessment, sources, versions, looked_at) = Default::default();
        Ok(Self { work, assessment, store: store.clone(), sources, versions, looked_at, is_first: true })
    }

    /// Takes in what the watcher has seen. The ledger has done so already.
    pub fn absorb(
        &mut self,
        seen: &Observation,
        followed: &[&TreeChanges],
        ground: Ground,
        neighbours: &[&Territory],
        record: &mut Record,
    ) {
        followed.iter().for_each(|changes| self.work.see_files(ground, changes));
        self.work.see_roots(ground, neighbours, seen.roots_changed);
        let has_changed = self.work.update(ground, !seen.moves.is_empty() || seen.roots_changed);
        let is_another = |(path, found): &(String, (Found, bool))| {
            (!found.1 || !followed.is_empty()) && self.work.find(ground, path) != *found
        };
        let is_stale = has_changed || record.items.is_stale || self.is_first || self.looked_at.iter().any(is_another);
        if self.read_sources(ground, record) || is_stale {
            self.assess(ground, &record.run, &mut record.items);
        }
    }

    pub fn store(&mut self, batch: &mut Batch, run: &str) {
        self.work.new_starts.drain(..).for_each(|(work_tree, start)| STARTS.put(batch, run, &work_tree, &start));
    }

    /// Returns whether they are others than before.
    fn read_sources(&mut self, ground: Ground, record: &Record) -> bool {
        let Record { run, ledger, items, .. } = record;
        let is_current = |((path, artifact, state), (source, version)): ((&str, &Artifact, _), (&Source, _))| {
            version == &(artifact.number, artifact.print.blob)
                && source.path == path
                && source.role == role(run, path, artifact, state)
                && source.vouched_by == items.vouching_for(artifact)
        };
        let known = self.sources.iter().zip(&self.versions);
        if ledger.entries().count() == self.versions.len() && ledger.entries().zip(known).all(is_current) {
            return false;
        }
        let mut known: HashMap<_, _> = self.versions.drain(..).zip(self.sources.drain(..)).collect();
        for (path, artifact, state) in ledger.entries() {
            let version = (artifact.number, artifact.print.blob);
            let mut source = known.remove(&version).filter(|source| source.path == path).unwrap_or_else(|| {
                let handed_on = artifact.names(path).find_map(|name| items.brief.handed_on.get(name).cloned());
                let read = || Arc::new(Document::read(path, &self.content(ground, &run.id, path, artifact)));
                let (key, path, document) =
                    (artifact.number.to_string(), path.to_owned(), handed_on.unwrap_or_else(read));
                Source { key, path, class: artifact.class, role: Role::Made, document, vouched_by: Vec::new() }
            });
            // A document that is renamed to a script or a note is still to be carried out.
            let mut classes = artifact.classes.iter().copied();
            source.class = classes.find(|class| class.needs_report()).unwrap_or(artifact.class);
            (source.role, source.vouched_by) =
                (role(run, path, artifact, state), items.vouching_for(artifact).to_vec());
            self.sources.push(source);
            self.versions.push(version);
        }
        true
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
            failures: &items.notes.failures,
            needed_tests: &items.notes.needed_tests,
            later_work: &items.brief.later_work,
            declared: &declared,
            never: &|path| ground.scope.classes.never_holds(path),
            ..Inputs::new(&self.work.change, &look)
        };
        items.unstored.notes |= items.notes.memory.note_seen(&inputs);
        self.assessment = items::assess(&inputs, &items.notes.memory);
        self.looked_at = looked_at.into_inner();
        (self.is_first, items.is_stale) = (false, false);

        let beside = items.notes.older_failures.iter().chain(&items.notes.own_todos);
        let mut found: Vec<_> = self.assessment.items.iter().chain(beside).cloned().collect();
        let text = || format!("more than {MOST_FILES} files changed, and the rest were not read");
        found.extend(self.work.overflowed.then(|| Item::new(Kind::NotRead, ".", None, &text(), false)));
        items.unstored.found |= items.found != found;
        items.found = found;
        let files = || self.work.change.values();
        let (added, removed) = (files().map(|it| it.added()).sum(), files().map(|it| it.removed()).sum());
        items.size = ChangeSize { files: files().len(), added, removed };
    }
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
