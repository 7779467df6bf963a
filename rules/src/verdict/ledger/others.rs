//! The files that are not the run's: those that were there, those that came, and those that have gone.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::SystemTime;

use donegate_watchers::{Fingerprint, Id, RootId};
use serde::{Deserialize, Serialize};

use super::successors::MovedOn;
use super::{Facts, Ledger, Scene};

/// How many emptied places wait to be looked up in git. Builds empty thousands.
const MAX_VACANCIES: usize = 256;
/// How many missing files a new one is compared with.
const MAX_MISSING: usize = 4_000;

/// What was there at registration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub files: BTreeMap<RootId, BTreeSet<String>>,
    /// By the clock that stamps files.
    pub time: Option<SystemTime>,
}

/// What is known of somebody else's file at one path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The roots that it came to during the run, and is still in.
    pub(super) present_in: BTreeSet<RootId>,
    /// Those of them whose HEAD had it. Once HEAD has not, a file at this path is a new question.
    pub(super) checked_out_in: BTreeSet<RootId>,
    /// Its content, where nobody else's commit has it at this path.
    pub(super) print: Option<Fingerprint>,
    pub(super) renamed: Option<Likeness>,
    pub(super) moved_on: Option<MovedOn>,
}

/// How sure it is that a file is an older one under a new name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Likeness {
    Certain,
    /// It is much like one from elsewhere, as a fresh copy of a template would be too.
    Presumed,
}

/// Where somebody else's file may have been moved from. Git is asked only when the answer is needed.
#[derive(Default)]
pub(super) struct Vacancies {
    places: VecDeque<(RootId, String)>,
    /// Roots that were not watched for a while, so that anything may have left them unseen.
    unwatched: BTreeSet<RootId>,
    /// Gaps that have not been searched, with the time at which each closed.
    shelved: BTreeMap<RootId, SystemTime>,
    /// A commit has made use of them, so they are due to be closed.
    consulted: bool,
    /// What git has said.
    pub missing: VecDeque<(String, Fingerprint)>,
}

impl Vacancies {
    pub fn note(&mut self, root: &RootId, place: &str) {
        if !place.is_empty() {
            self.places.push_back((root.clone(), place.to_owned()));
            self.places.drain(..self.places.len().saturating_sub(MAX_VACANCIES));
        }
    }

    pub fn note_gap(&mut self, root: &RootId) {
        self.unwatched.insert(root.clone());
    }

    /// A gap explains only files that were there when it closed. No other should cost a search of the whole root.
    pub fn shelve_gaps(&mut self, now: SystemTime, has_newcomers: impl Fn(&RootId) -> bool) {
        self.shelved.extend(self.unwatched.extract_if(.., |root| !has_newcomers(root)).map(|root| (root, now)));
    }

    pub fn reopen_gap(&mut self, root: &RootId, born: SystemTime) {
        if self.shelved.get(root).is_some_and(|closed| born < *closed) {
            self.unwatched.extend(self.shelved.remove_entry(root).map(|(root, _)| root));
        }
    }

    /// Finds what a commit lacks of the emptied places.
    pub fn look_in_commit(&mut self, scene: Scene, facts: &mut impl Facts) {
        let places: BTreeSet<_> = self.places.iter().map(|(_, place)| place.clone()).collect();
        for place in places.into_iter().chain(self.unwatched.first().map(|_| String::new())) {
            self.add(facts.others_missing(scene, &place));
        }
        self.look_in_scratch(scene, facts);
        self.consulted = true;
    }

    /// Finds what the work trees lack, and returns it. Whole roots take long, so they wait to be `needed`.
    pub fn look_on_disk(&mut self, needed: bool, facts: &mut impl Facts) -> Vec<(RootId, String, Fingerprint)> {
        let mut places = BTreeSet::from_iter(self.places.drain(..));
        if std::mem::take(&mut self.consulted) || needed {
            places.extend(std::mem::take(&mut self.unwatched).into_iter().map(|root| (root, String::new())));
        }
        let mut found = Vec::new();
        for (root, place) in places {
            let missing = facts.others_missing(Scene::Disk(&root), &place);
            found.extend(missing.iter().cloned().map(|(path, print)| (root.clone(), path, print)));
            self.add(missing);
        }
        found
    }

    pub fn look_in_scratch(&mut self, scene: Scene, facts: &mut impl Facts) {
        self.add(facts.others_in_scratch(scene));
    }

    /// The emptied places by what HEAD has there. A move into a folder that is not yet watched has no event.
    pub fn by_content(&self, facts: &impl Facts) -> HashMap<Id, &String> {
        let committed = |(root, place)| Some((facts.earlier_blob(Scene::Disk(root), String::as_str(place))?, place));
        self.places.iter().map(|(root, place)| (root, place)).filter_map(committed).collect()
    }

    pub fn were_consulted(&self) -> bool {
        self.consulted
    }

    fn add(&mut self, files: Vec<(String, Fingerprint)>) {
        if !files.is_empty() {
            let paths: BTreeSet<_> = files.iter().map(|(path, _)| path).collect();
            self.missing.retain(|(path, _)| !paths.contains(path));
            self.missing.extend(files);
            self.missing.drain(..self.missing.len().saturating_sub(MAX_MISSING));
        }
    }
}

impl Ledger {
    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn receipt(&self, path: &str) -> Option<&Receipt> {
        self.receipts.get(path)
    }

    /// Remembers the content of a file that is not the run's and that no commit has, to know it if it moves.
    pub fn remember_draft(&mut self, path: &str, print: Fingerprint) {
        self.receive(path, |receipt| receipt.print = Some(print));
    }

    pub(super) fn was_there(&self, root: &RootId, path: &str) -> bool {
        self.baseline.files.get(root).is_some_and(|paths| paths.contains(path))
    }

    pub(super) fn was_anywhere(&self, path: &str) -> bool {
        self.baseline.files.values().any(|paths| paths.contains(path))
    }

    /// Whether the file that is at this place is known to be somebody else's.
    pub(super) fn is_inherited(&self, root: &RootId, path: &str) -> bool {
        (self.was_there(root, path) && !self.was_vacated(path)) || self.has_received(root, path)
    }

    fn has_received(&self, root: &RootId, path: &str) -> bool {
        self.receipt(path).is_some_and(|receipt| receipt.present_in.contains(root))
    }

    /// Whether this is somebody else's file, come back or brought over by a commit, a stash or a copy.
    pub(super) fn has_receipt_for(&self, path: &str, print: &Fingerprint) -> bool {
        self.receipt(path).and_then(|receipt| receipt.print.as_ref()).is_some_and(|known| known.resembles(print))
    }

    pub(super) fn is_presumed_others(&self, path: &str) -> bool {
        self.receipt(path).is_some_and(|receipt| receipt.renamed == Some(Likeness::Presumed))
    }

    /// Withdraws a presumption once the file has become something else. Returns whether it did.
    pub(super) fn withdraw_receipt(&mut self, path: &str, print: &Fingerprint) -> bool {
        let outgrown = self.is_presumed_others(path) && !self.has_receipt_for(path, print);
        if outgrown {
            self.receive(path, |receipt| *receipt = Receipt::default());
        }
        outgrown
    }

    pub(super) fn receive_renamed(&mut self, path: &str, print: Fingerprint, likeness: Likeness) {
        self.receive(path, |it| (it.print, it.renamed, it.moved_on) = (Some(print), Some(likeness), None));
    }

    pub(super) fn receive_file(&mut self, root: &RootId, path: &str, facts: &impl Facts) {
        let checked_out = facts.had(Scene::Disk(root), path);
        self.receive(path, |receipt| {
            receipt.present_in.insert(root.clone());
            receipt.checked_out_in.extend(checked_out.then(|| root.clone()));
        });
    }

    pub(super) fn see_received_leave(&mut self, root: &RootId, path: &str) {
        if self.has_received(root, path) {
            self.successions.are_in_doubt |= self.receipts[path].renamed.is_some();
            self.receive(path, |receipt| _ = (receipt.present_in.remove(root), receipt.checked_out_in.remove(root)));
        }
    }

    pub(super) fn receive(&mut self, path: &str, update: impl FnOnce(&mut Receipt)) {
        let receipt = self.receipts.entry(path.to_owned()).or_default();
        update(receipt);
        if *receipt == Receipt::default() {
            self.receipts.remove(path);
        }
        self.edits.receipts.insert(path.to_owned());
    }
}
