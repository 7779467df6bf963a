//! What an open run tells of its items and its change.

use std::collections::BTreeSet;
use std::time::SystemTime;

use donegate_rules::items::{Assessment, Change, Item, Verdict};
use donegate_rules::secret::{SECRET_IS_WITHIN, Scrubber, is_secret_file};
use donegate_rules::unfinished::Hold;
use donegate_rules::verdict::{Clearance, State, Unbuilt};
use donegate_watchers::{Checkout, RootId, names};

use super::super::OpenRun;
use super::super::work::{Ground, Version, Work};
use super::SIZE;
use crate::api::ChangeSize;
use crate::system::{environment, files};

impl OpenRun<'_> {
    /// Every path that holds, or has an item that does.
    pub fn unbuilt(&self) -> Unbuilt {
        self.items.with_items(self.ledger.unbuilt(), self.ledger)
    }

    pub fn count_unbuilt(&self) -> usize {
        self.items.count_unbuilt(self.ledger)
    }

    pub fn holds(&self, path: &str) -> bool {
        self.ledger.state(path).is_some_and(State::holds) || self.items.holding(self.ledger).any(|it| it.path == path)
    }

    pub fn all_items(&self) -> Vec<Item> {
        self.items.all(self.ledger)
    }

    /// Works the items out again, if a note has changed.
    pub fn reassess(&mut self) {
        if let (Some(assessor), Some(watcher), Some(scope), true) =
            (&mut self.assessor, self.watcher, self.scope, self.items.is_stale)
        {
            assessor.assess(Ground { watcher, scope }, self.run, self.items);
        }
    }

    /// What is unbuilt, with the items that a claim is about to list.
    pub fn list_for_claim(&mut self) -> Unbuilt {
        self.list_items();
        self.items.with_items(self.ledger.list_for_claim(), self.ledger)
    }

    /// From now on, striking out one of the present items does not meet it.
    pub fn list_items(&mut self) {
        if let Some(assessor) = self.assessor.as_ref().filter(|assessor| !assessor.assessment.items.is_empty()) {
            self.items.unstored.notes |=
                self.items.notes.memory.note_claim(&assessor.assessment, &assessor.work.change);
        }
    }

    /// Clears the artifact at a path, if it holds, and the items that the path has now.
    pub fn settle(&mut self, path: &str, clearance: Clearance) {
        let is_deferral = matches!(clearance, Clearance::Ratified { .. });
        if self.ledger.state(path).is_some_and(State::holds) {
            self.ledger.clear(path, clearance);
        }
        if !self.holds(path) {
            return;
        }
        // A run that has ended has no assessment, and its items no longer change.
        let none = Assessment::default();
        let assessment = self.assessor.as_ref().map_or(&none, |assessor| &assessor.assessment);
        let ids = self.items.holding(self.ledger).filter(|item| item.path == path).map(|item| item.id.clone());
        let ids: Vec<_> = ids.collect();
        self.items.edit(|notes| {
            notes.memory.defer(assessment, path);
            is_deferral.then(|| notes.deferred.entry(path.to_owned()).or_default().extend(ids));
            notes.settled.insert(path.to_owned());
        });
        self.items.found.iter_mut().filter(|item| item.path == path).for_each(|item| item.holds = false);
        self.items.unstored.found = true;
    }

    /// Makes a path that was deferred hold again.
    pub fn take_back(&mut self, path: &str) {
        self.ledger.unclear(path);
        let Some(ids) = self.items.notes.deferred.get(path).cloned() else { return };
        self.items.edit(|notes| {
            self.assessor.iter().for_each(|assessor| notes.memory.undefer(&assessor.assessment, path));
            notes.deferred.remove(path);
            notes.settled.remove(path);
        });
        self.items.found.iter_mut().filter(|item| ids.contains(&item.id)).for_each(|item| item.holds = true);
        self.items.unstored.found = true;
    }

    /// What the change shows of an artifact. For one that is built, that is its convergence report.
    pub fn verdict_on(&self, path: &str) -> Option<&Verdict> {
        self.assessor.as_ref()?.assessment.verdicts.get(&self.ledger.artifact(path)?.number.to_string())
    }

    /// Empty for a run that is no longer watched.
    pub fn change(&self) -> &Change {
        static NONE: Change = Change::new();
        self.work().map_or(&NONE, |work| &work.change)
    }

    pub fn diffstat(&self) -> ChangeSize {
        let Some(Work { change, .. }) = self.work() else { return self.items.size };
        let (added, removed) =
            (change.values().map(|it| it.added()).sum(), change.values().map(|it| it.removed()).sum());
        ChangeSize { files: change.len(), added, removed }
    }

    pub(in crate::server::runs) fn store_diffstat(&mut self) {
        let size = self.diffstat();
        SIZE.put(self.batch, &self.run.id, "", &size);
    }

    /// One changed file, without the run's work and with it. With `only`, as it is in that work tree.
    pub fn versions(&self, path: &str, only: Option<&RootId>) -> Option<[Version; 2]> {
        self.work()?.versions(Ground { watcher: self.watcher?, scope: self.scope? }, path, only)
    }

    /// The work trees in which the run has changed code.
    pub fn roots_with_code(&self) -> Vec<Checkout> {
        let code = self.change().iter().filter(|(_, file)| file.is_code());
        let places: BTreeSet<_> = code.filter_map(|(path, _)| self.work()?.places.get(path)).collect();
        self.roots().into_iter().filter(|root| places.contains(&root.id)).collect()
    }

    /// Changes whenever a file of that work tree does, unless git ignores it.
    pub fn fingerprint(&self, root: &RootId) -> Option<[u8; 32]> {
        self.work()?.fingerprint(root)
    }

    /// The files and folders that git ignored in a work tree at registration.
    pub fn ignored_at_start(&self, root: &RootId) -> &[String] {
        self.work().map_or(&[], |work| work.ignored_at_start(root))
    }

    pub fn executable_at_start(&self, root: &RootId) -> Vec<String> {
        let known = self.work().zip(self.watcher);
        known.map(|(work, watcher)| work.executable_at_start(watcher, root, self.run.start_commit)).unwrap_or_default()
    }

    /// The subjects of the run's commits, latest first.
    pub fn subjects(&self, most: usize) -> Vec<String> {
        self.work()
            .zip(self.watcher)
            .into_iter()
            .flat_map(|(work, watcher)| work.subjects(watcher))
            .take(most)
            .collect()
    }

    /// When it was registered, by the clock that stamps files.
    pub fn began(&self) -> SystemTime {
        self.work().map_or(SystemTime::UNIX_EPOCH, |work| work.since)
    }

    /// Knows the secrets of the run's environment, of the server's, and of the secret files that the run has at hand.
    pub fn scrubber(&self) -> Scrubber {
        let variables = self.environment.iter().flat_map(|environment| environment.iter());
        let scrubber = Scrubber::default().with_environment(variables).with_environment(environment::current());
        let folders = BTreeSet::from([&self.run.territory.home.work_tree, &self.run.work_dir]);
        let at_hand = folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let changed = self.change().keys().map(|path| names::on_disk(&self.run.territory.home.work_tree, path));
        let read = |path: &std::path::Path| files::read_text(path, SECRET_IS_WITHIN as u64).ok().flatten();
        // Only its content shows that an `.envrc` is secret. A change may be too large to read for that.
        let at_hand = at_hand.map(|entry| entry.path()).filter(|path| path.is_file());
        let at_hand = at_hand.filter(|path| is_secret_file(path, || read(path).unwrap_or_default()));
        let texts = at_hand.chain(changed.filter(|path| is_secret_file(path, || b""))).filter_map(|path| read(&path));
        let scrubber = texts.fold(scrubber, |scrubber, text| scrubber.with_file(&text));
        self.run.terms.all_checks().iter().fold(scrubber, |scrubber, check| scrubber.with_text(check))
    }

    /// Also knows the secret files in any folder, and those that were there at the start. Too slow for a hold.
    pub fn thorough_scrubber(&self) -> Scrubber {
        let home = self.watcher.and_then(|watcher| watcher.root(&self.run.territory.home.id));
        let Some((work, (home, repository))) = self.work().zip(home) else { return self.scrubber() };
        let texts = work.secrets.texts(repository, home, self.run.start_commit);
        texts.fold(self.scrubber(), |scrubber, text| scrubber.with_file(text))
    }

    /// Hands `act` the words for what holds.
    pub fn with_hold<T>(&self, act: impl FnOnce(&Hold) -> T) -> T {
        let (run, ledger, verdict) = (&*self.run, &*self.ledger, |path: &str| self.verdict_on(path));
        act(&Hold { run, ledger, items: self.items.holding(ledger).collect(), verdict: &verdict })
    }

    fn work(&self) -> Option<&Work> {
        self.assessor.as_ref().map(|assessor| &assessor.work)
    }
}
