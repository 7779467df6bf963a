//! A run's account of every file of interest: an artifact, somebody else's, or too young to tell.
//!
//! One observation is entered in three steps: the files (`files`), then the commits (`commits`), then
//! the decision on the files that neither explained (`newcomers`). The last two ask `renames` whether a
//! file is an earlier one, of the run's or of `others`.

mod commits;
mod files;
mod lookalikes;
mod newcomers;
mod others;
mod renames;
mod successors;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use donegate_watchers::{File, Fingerprint, Id, MadeCommit, RootId, Stamp};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

pub use self::commits::Committed;
use self::newcomers::{Newcomer, Place};
use self::others::Vacancies;
pub use self::others::{Baseline, Receipt};
use self::successors::Successions;
use super::artifact::{Artifact, Clearance, Keeper, Origin, State};
use super::classes::Class;
use super::territory::Standing;

/// A set of files at one moment.
#[derive(Clone, Copy)]
pub enum Scene<'a> {
    Disk(&'a RootId),
    /// One of the run's commits, in the repository with this common folder.
    Commit(&'a Path, &'a MadeCommit),
}

impl<'a> Scene<'a> {
    fn root(self) -> Option<&'a RootId> {
        match self {
            Self::Disk(root) => Some(root),
            Self::Commit(_, commit) => commit.place.as_ref(),
        }
    }
}

/// What the ledger asks of the world. It is all the I/O that these rules need.
pub trait Facts {
    fn now(&self) -> (Instant, SystemTime);
    /// `None` for what never holds, which includes what was ignored at registration.
    fn class_of(&self, path: &str) -> Option<Class>;
    fn standing(&self, root: &RootId) -> Standing;
    fn work_tree(&self, root: &RootId) -> PathBuf;
    fn read(&self, root: &RootId, path: &str) -> Option<File>;
    fn stamp(&self, root: &RootId, path: &str) -> Option<Stamp>;
    /// Whether a folder above the path, other than the root, was renamed or written to at or after `time`.
    fn folder_changed_since(&self, root: &RootId, path: &str, time: SystemTime) -> bool;
    fn has(&self, scene: Scene, path: &str) -> bool;
    /// The path's content in a commit that the scene was made from: HEAD, a parent, or the one amended.
    fn earlier_blob(&self, scene: Scene, path: &str) -> Option<Id>;
    fn had(&self, scene: Scene, path: &str) -> bool {
        self.earlier_blob(scene, path).is_some()
    }
    /// Whether somebody else committed this content, or one much like it, at this path.
    fn others_wrote(&mut self, scene: Scene, path: &str, print: &Fingerprint) -> bool;
    /// Whether a file that had this path, and now has this content, came from somebody else's commit.
    fn was_others(&mut self, scene: Scene, path: &str, print: &Fingerprint) -> bool;
    /// The files at or under `place` that others have committed, and that the scene lacks.
    fn others_missing(&mut self, scene: Scene, place: &str) -> Vec<(String, Fingerprint)>;
    /// What others have committed in the scratch folders, from which no event comes. Empty once it has been told.
    fn others_in_scratch(&mut self, scene: Scene) -> Vec<(String, Fingerprint)>;
    /// Whether git put this file there. `None` while git is at work and it is too early to say.
    fn came_by_git(&mut self, root: &RootId, path: &str, print: &Fingerprint) -> Option<bool>;
    /// Whether a stash that has been neither popped nor dropped has this path.
    fn is_stashed(&self, path: &str) -> bool;
    fn is_ignored_now(&mut self, root: &RootId, path: &str) -> bool;
}

/// What must be stored since the last time.
#[derive(Default)]
pub struct Edits {
    pub artifacts: BTreeSet<String>,
    pub receipts: BTreeSet<String>,
    /// By artifact number.
    pub contents: BTreeMap<u64, Arc<[u8]>>,
}

/// The artifacts that hold, sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unbuilt {
    pub paths: Vec<String>,
    pub deleted: Vec<String>,
    pub pushed: Vec<String>,
    /// The ids of the items that hold.
    pub items: Vec<String>,
}

impl Unbuilt {
    pub fn digest(&self) -> u64 {
        let hash = self
            .paths
            .iter()
            .chain(&self.items)
            .fold(Sha256::new(), |hash, path| hash.chain_update(path).chain_update([0]));
        hash.finalize().iter().take(8).fold(0, |digest, byte| digest << 8 | u64::from(*byte))
    }
}

#[derive(Default)]
pub struct Ledger {
    baseline: Baseline,
    declared: BTreeSet<String>,
    declares_documents: bool,
    artifacts: BTreeMap<String, Artifact>,
    /// The name under which an artifact is shown, by each name that it has had before.
    shown_as: BTreeMap<String, String>,
    receipts: BTreeMap<String, Receipt>,
    newcomers: BTreeMap<Place, Newcomer>,
    /// Files quite unlike the uncommitted draft whose name they have, until it is known who wrote them.
    overwrites: Vec<(Place, File)>,
    vacancies: Vacancies,
    successions: Successions,
    last_number: u64,
    edits: Edits,
}

impl Ledger {
    pub fn new(
        baseline: Baseline,
        declared: BTreeSet<String>,
        artifacts: BTreeMap<String, Artifact>,
        receipts: BTreeMap<String, Receipt>,
    ) -> Self {
        let last_number = artifacts.values().map(|artifact| artifact.number).max().unwrap_or(0);
        let former = artifacts.iter().flat_map(|(key, it)| it.former_paths.iter().map(move |former| (former, key)));
        let shown_as = former.map(|(former, key)| (former.clone(), key.clone())).collect();
        Self { baseline, declared, artifacts, shown_as, receipts, last_number, ..Self::default() }
    }

    pub fn artifact(&self, path: &str) -> Option<&Artifact> {
        self.artifacts.get(path)
    }

    pub fn state(&self, path: &str) -> Option<State> {
        Some(self.state_of(path, self.artifacts.get(path)?))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Artifact, State)> {
        let entries = self.artifacts.iter();
        entries.map(|(path, artifact)| (path.as_str(), artifact, self.state_of(path, artifact)))
    }

    fn state_of(&self, path: &str, artifact: &Artifact) -> State {
        artifact.state(self.declared.contains(path) || (self.declares_documents && artifact.class.is_document()))
    }

    /// For a run that is asked only to write documents.
    pub fn declare_documents(&mut self) {
        self.declares_documents = true;
    }

    pub fn holding(&self) -> impl Iterator<Item = (&str, &Artifact)> {
        self.entries().filter(|(.., state)| state.holds()).map(|(path, artifact, _)| (path, artifact))
    }

    pub fn unbuilt(&self) -> Unbuilt {
        let mut unbuilt = Unbuilt::default();
        for (path, artifact) in self.holding() {
            unbuilt.paths.push(path.to_owned());
            unbuilt.pushed.extend(artifact.pushed.then(|| path.to_owned()));
            unbuilt.deleted.extend(artifact.is_deleted().then(|| path.to_owned()));
        }
        unbuilt
    }

    /// The unbuilt set, for a claim. What a claim has listed can no longer pass for a throwaway.
    pub fn list_for_claim(&mut self) -> Unbuilt {
        let new: Vec<_> = self.holding().filter(|(_, it)| !it.noticed).map(|(path, _)| path.to_owned()).collect();
        new.iter().for_each(|path| self.edit(path, |artifact| artifact.noticed = true));
        self.unbuilt()
    }

    pub fn clear(&mut self, path: &str, clearance: Clearance) {
        self.edit(path, |artifact| artifact.clearance = Some(clearance));
    }

    pub fn unclear(&mut self, path: &str) {
        self.edit(path, |artifact| artifact.clearance = None);
    }

    pub fn mark_pushed(&mut self, path: &str) {
        self.edit(path, |artifact| artifact.pushed = true);
    }

    /// Takes over what another run left unbuilt, though it was there before this one.
    pub fn take_over(&mut self, path: &str, class: Class, print: Fingerprint, at: Timestamp) {
        self.adopt(path, class, Origin::HandedOn, print, at);
        self.edit(path, |artifact| artifact.noticed = true);
    }

    /// Forgets the artifacts that hold and that `keep` does not want.
    pub fn retain_holding(&mut self, keep: impl Fn(&str) -> bool) {
        let dropped: Vec<_> = self.holding().filter(|(path, _)| !keep(path)).map(|(path, _)| path.to_owned()).collect();
        dropped.iter().for_each(|path| _ = self.remove(path));
    }

    /// Takes a copy of another run's artifact. One that is at `path` keeps its number, and stays if it is cleared.
    pub fn take_copy(&mut self, path: &str, mut artifact: Artifact, content: Option<Arc<[u8]>>) {
        if self.state(path).is_some_and(|state| !state.holds()) {
            return;
        }
        let known = self.artifacts.get(path);
        self.last_number += u64::from(known.is_none());
        artifact.number = known.map_or(self.last_number, |known| known.number);
        artifact.has_content |= known.is_some_and(|known| known.has_content);
        self.edits.contents.extend(content.map(|content| (artifact.number, content)));
        self.insert(path, artifact);
    }

    /// Every place at which the ledger knows a file of the run's, or one that may be.
    pub fn places(&self) -> BTreeSet<(RootId, String)> {
        let artifacts = self.artifacts.values().flat_map(|artifact| &artifact.present_in);
        let artifacts = artifacts.map(|(root, copy)| (root, &copy.name));
        let newcomers = self.newcomers.keys().map(|(path, root)| (root, path));
        artifacts.chain(newcomers).map(|(root, path)| (root.clone(), path.clone())).collect()
    }

    /// Whether one of those places is in this root.
    pub fn has_files_in(&self, root: &RootId) -> bool {
        self.artifacts.values().any(|artifact| artifact.present_in.contains_key(root))
            || self.newcomers.keys().any(|(_, there)| there == root)
    }

    pub fn take_edits(&mut self) -> Edits {
        std::mem::take(&mut self.edits)
    }

    /// The artifact that has or had this name, and the name under which it is shown.
    fn known_as(&self, path: &str) -> Option<(&str, &Artifact)> {
        let (key, artifact) = self.artifacts.get_key_value(self.shown_as.get(path).map_or(path, String::as_str))?;
        Some((key, artifact))
    }

    fn adopt(&mut self, path: &str, class: Class, origin: Origin, print: Fingerprint, first_seen: Timestamp) {
        self.last_number += 1;
        let artifact = Artifact {
            number: self.last_number,
            class,
            origin,
            first_seen,
            print,
            has_content: false,
            present_in: BTreeMap::new(),
            identity: None,
            former_paths: BTreeSet::new(),
            twin_of: None,
            lookalike: None,
            committed: Vec::new(),
            kept_by: Keeper::Nothing,
            noticed: class.is_document(),
            contested: false,
            ignored: false,
            pushed: false,
            clearance: None,
        };
        self.insert(path, artifact);
    }

    /// A name belongs to one artifact, so this one takes `path` from any that had it before.
    fn insert(&mut self, path: &str, mut artifact: Artifact) {
        self.remove(path);
        if let Some(other) = self.shown_as.remove(path) {
            self.edit(&other, |other| {
                other.former_paths.remove(path);
                artifact.present_in.extend(other.present_in.extract_if(.., |_, copy| copy.name == path));
            });
        }
        self.shown_as.extend(artifact.former_paths.iter().map(|former| (former.clone(), path.to_owned())));
        self.artifacts.insert(path.to_owned(), artifact);
    }

    fn remove(&mut self, path: &str) -> Option<Artifact> {
        self.edits.artifacts.insert(path.to_owned());
        let artifact = self.artifacts.remove(path)?;
        artifact.former_paths.iter().for_each(|former| _ = self.shown_as.remove(former));
        Some(artifact)
    }

    fn add_former_name(&mut self, path: &str, former: &str) {
        self.shown_as.insert(former.to_owned(), path.to_owned());
        self.edit(path, |artifact| _ = artifact.former_paths.insert(former.to_owned()));
    }

    fn edit(&mut self, path: &str, change: impl FnOnce(&mut Artifact)) {
        if let Some(artifact) = self.artifacts.get_mut(path) {
            let before = artifact.clone();
            change(artifact);
            if *artifact != before {
                self.edits.artifacts.insert(path.to_owned());
            }
        }
    }

    /// Records a content. Emptying a file does not erase the last text that it had.
    fn keep(&mut self, path: &str, print: Fingerprint, content: Option<Arc<[u8]>>) {
        let Some(artifact) = self.artifacts.get(path) else { return };
        let (number, had_content) = (artifact.number, artifact.has_content);
        let is_news = artifact.print.blob != print.blob || !had_content;
        if is_news && !artifact.print.resembles(&print) {
            self.successions.overwritten.entry(path.to_owned()).or_insert_with(|| artifact.print.clone());
        }
        let content = content.filter(|content| is_news && !(content.is_empty() && had_content));
        self.edit(path, |artifact| (artifact.print, artifact.has_content) = (print, had_content || content.is_some()));
        self.edits.contents.extend(content.map(|content| (number, content)));
    }
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or_default()
}
