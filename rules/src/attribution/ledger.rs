//! A run's facts, and the artifacts that follow from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::artifact::{Artifact, Clearance, State};
use super::fact::{Entry, Fact, Look, Mark, Number, Place, Stat};
use super::likeness::Fingerprint;
use super::sightings::Sightings;
use super::{lineage, view};
use crate::git::RootId;

/// What must be stored since the last time. `None` removes a row.
#[derive(Default)]
pub struct Edits {
    pub facts: BTreeMap<u64, Option<Entry>>,
    /// By the number of an artifact.
    pub contents: BTreeMap<u64, Arc<[u8]>>,
}

/// The paths of the artifacts that hold, sorted, and each once.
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
    pub(super) sightings: Sightings,
    pub(super) edits: Edits,
    /// The artifacts that have been derived anew since the scanner last asked.
    pub(super) changed: BTreeSet<(String, Number)>,
    pub(super) look: Look,
    pub(super) time: Timestamp,
    declared: BTreeSet<String>,
    declares_documents: bool,
    artifacts: BTreeMap<String, Vec<Artifact>>,
    shown_by_group: HashMap<Number, Vec<(String, Number)>>,
    next: Number,
    /// Facts that can be dropped with no change to any answer: all about a young file, and a file's last edit
    /// while no link has been drawn since.
    about_young: HashMap<Number, Vec<Number>>,
    last_edits: HashMap<Number, Number>,
    last_kept: HashMap<Number, Number>,
}

impl Ledger {
    /// `facts` are in the order of their numbers.
    pub fn new(declared: BTreeSet<String>, facts: impl IntoIterator<Item = (u64, Entry)>) -> Self {
        let mut ledger = Self { declared, next: 1, ..Self::default() };
        facts.into_iter().for_each(|(number, entry)| ledger.apply(number, entry));
        ledger.derive();
        (ledger.edits, ledger.changed) = Default::default();
        ledger
    }

    /// The ledger of a run whose artifacts were stored as they were, with no facts. They keep their numbers.
    pub fn of_artifacts(artifacts: Vec<(String, Artifact)>) -> Self {
        let mut ledger = Self::new(BTreeSet::new(), []);
        ledger.next += artifacts.iter().map(|(_, artifact)| artifact.number).max().unwrap_or(0);
        for (path, artifact) in artifacts {
            ledger.record(Fact::Adopted { path, artifact: Box::new(artifact) });
        }
        ledger.derive();
        ledger
    }

    /// For a run that was asked only to write documents.
    pub fn declare_documents(&mut self) {
        self.declares_documents = true;
    }

    /// Of several at one path, the first that still holds.
    pub fn artifact(&self, path: &str) -> Option<&Artifact> {
        self.artifacts.get(path)?.iter().min_by_key(|it| (!it.state(false).holds(), it.is_deleted(), it.number))
    }

    pub fn state(&self, path: &str) -> Option<State> {
        Some(self.state_of(path, self.artifact(path)?))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Artifact, State)> {
        self.artifacts.iter().flat_map(|(path, artifacts)| {
            artifacts.iter().map(|artifact| (path.as_str(), artifact, self.state_of(path, artifact)))
        })
    }

    pub fn holding(&self) -> impl Iterator<Item = (&str, &Artifact)> {
        self.entries().filter(|(.., state)| state.holds()).map(|(path, artifact, _)| (path, artifact))
    }

    pub fn unbuilt(&self) -> Unbuilt {
        let mut unbuilt = Unbuilt::default();
        for (path, artifacts) in &self.artifacts {
            let holding = artifacts.iter().filter(|it| self.state_of(path, it).holds());
            if holding.clone().next().is_some() {
                unbuilt.paths.push(path.clone());
                unbuilt.pushed.extend(holding.clone().all(|it| it.pushed).then(|| path.clone()));
                unbuilt.deleted.extend(holding.clone().all(Artifact::is_deleted).then(|| path.clone()));
            }
        }
        unbuilt
    }

    /// The unbuilt set, for a claim. What a claim has listed can no longer pass for a throwaway.
    pub fn list_for_claim(&mut self) -> Unbuilt {
        let is_new = |number: &Number| !self.sightings.all[number].marks.contains(&Mark::Listed);
        self.mark(self.holding().map(|(_, it)| it.number).filter(is_new).collect(), Mark::Listed);
        self.unbuilt()
    }

    /// A deferral covers all that is at the path, and a pass whatever there has the content that was checked.
    pub fn clear(&mut self, path: &str, clearance: Clearance) {
        let covered = self.artifacts.get(path).into_iter().flatten().filter(|it| match &clearance {
            Clearance::Ratified { .. } => it.state(false).holds(),
            Clearance::Verified { blob, .. } => it.print.blob == *blob,
            Clearance::Landed { .. } => self.artifact(path).is_some_and(|first| first.number == it.number),
        });
        for number in covered.map(|it| it.number).collect::<Vec<_>>() {
            self.clear_artifact(number, clearance.clone());
        }
    }

    /// Clears the artifact with this number, under whatever name it is by now.
    pub fn clear_artifact(&mut self, number: u64, clearance: Clearance) {
        if let Some(class) = self.numbered(number).map(|(_, artifact)| artifact.class) {
            self.mark(vec![number], Mark::Cleared(clearance, class));
        }
    }

    /// Takes back the deferral of what is at this path.
    pub fn unclear(&mut self, path: &str) {
        let deferred = self.artifacts.get(path).into_iter().flatten().filter(|it| it.state(false) == State::Ratified);
        self.mark(deferred.map(|it| it.number).collect(), Mark::Reopened);
    }

    pub fn numbered(&self, number: u64) -> Option<(&str, &Artifact)> {
        let shown = self.shown_by_group.get(&self.sightings.all.get(&number)?.group)?;
        let (path, _) = shown.iter().find(|(_, it)| *it == number)?;
        Some((path, self.artifacts[path].iter().find(|it| it.number == number)?))
    }

    pub fn mark_pushed(&mut self, numbers: Vec<u64>) {
        self.mark(numbers, Mark::Pushed);
    }

    /// Takes in an artifact whose history is another ledger's.
    pub fn adopt(&mut self, path: &str, artifact: Artifact, content: Option<Arc<[u8]>>) {
        let artifact = Artifact { number: self.next, kept: artifact.kept.filter(|_| content.is_some()), ..artifact };
        let number = self.record(Fact::Adopted { path: path.to_owned(), artifact: Box::new(artifact) });
        self.edits.contents.extend(content.map(|content| (number, content)));
        self.derive();
    }

    /// Forgets the artifacts that hold and that `keep` does not want.
    pub fn retain_holding(&mut self, keep: impl Fn(&str) -> bool) {
        self.mark(self.holding().filter(|(path, _)| !keep(path)).map(|(_, it)| it.number).collect(), Mark::Withdrawn);
    }

    /// Takes a copy of another run's artifact in place of the one at `path`, unless that is cleared or the same.
    pub fn take_copy(&mut self, path: &str, artifact: Artifact, content: Option<Arc<[u8]>>) {
        let is_same = |it: &Artifact| (it.print.blob, it.is_deleted()) == (artifact.print.blob, artifact.is_deleted());
        if self.state(path).is_none_or(State::holds) && !self.artifact(path).is_some_and(is_same) {
            self.retain_holding(|other| other != path);
            self.adopt(path, artifact, content);
        }
    }

    /// How an artifact was traced from name to name.
    pub fn trail(&self, number: u64) -> Vec<String> {
        let group = self.sightings.all.get(&number).map_or(&[][..], |it| &self.sightings.groups[&it.group]);
        let lineages = lineage::derive(&self.sightings, group);
        let its = lineages.iter().find(|lineage| lineage.members.iter().any(|(it, _)| *it == number));
        its.map(|lineage| view::trail(&self.sightings, lineage)).unwrap_or_default()
    }

    /// Whether a file has been seen at this path, whoever's it is.
    pub fn has_seen(&self, path: &str) -> bool {
        self.sightings.named(path).next().is_some() || self.sightings.stock.values().any(|it| it.contains_key(path))
    }

    pub fn has_seen_in_a_class(&self, path: &str) -> bool {
        self.sightings.named(path).flat_map(|(_, it)| &it.stays).any(|stay| stay.path == path && stay.class.is_some())
    }

    /// Whether a file was at this path when the run began.
    pub fn was_at_start(&self, path: &str) -> bool {
        self.sightings.stock.values().any(|stock| stock.get(path).is_some_and(|it| it.at_start))
            || self
                .sightings
                .named(path)
                .any(|(_, it)| it.stays[0].came == 0 && it.stays[0].path == path && it.is_prior())
    }

    /// Every place at which a file has been seen and still is.
    pub fn places(&self) -> BTreeSet<(RootId, String)> {
        let places = self.sightings.places.iter();
        places.flat_map(|(root, paths)| paths.keys().map(|path| (root.clone(), path.clone()))).collect()
    }

    pub fn has_artifacts_in(&self, root: &RootId) -> bool {
        self.sightings.places.get(root).is_some_and(|places| !places.is_empty())
            && self.entries().any(|(_, artifact, _)| artifact.present_in.contains_key(root))
    }

    /// The file of this run in `root` that another's was copied or moved from: a near copy that was there first.
    pub fn original_of(&self, stat: &Stat, root: &RootId) -> Option<(String, Fingerprint)> {
        let mut near = self.sightings.near(&stat.print).into_iter().map(|number| &self.sightings.all[&number]);
        let original = near.find(|it| {
            let was_first = it.stat.inode.zip(stat.inode).is_some_and(|(its, new)| its == new || its.born < new.born);
            was_first
                && it.stays.iter().any(|stay| stay.root.as_ref() == Some(root))
                && self.shown_by_group.contains_key(&it.group)
        })?;
        Some((original.last().path.clone(), original.stat.print.clone()))
    }

    pub fn take_edits(&mut self) -> Edits {
        std::mem::take(&mut self.edits)
    }

    /// Returns its number.
    pub fn record(&mut self, fact: Fact) -> Number {
        let (number, entry) = (self.next, Entry { look: self.look, at: self.time, fact });
        self.edits.facts.insert(number, Some(entry.clone()));
        self.apply(number, entry);
        number
    }

    /// A work tree has gone, with all its files.
    pub fn lose_files_in(&mut self, root: &RootId) {
        for file in Vec::from_iter(self.sightings.places.get(root).into_iter().flat_map(|it| it.values().copied())) {
            self.record(Fact::Gone { file, witnessed: false });
        }
        self.derive();
    }

    /// Drops a young file with all its facts.
    pub(super) fn forget(&mut self, file: Number) {
        self.sightings.forget(file);
        self.edits.facts.extend(self.about_young.remove(&file).into_iter().flatten().map(|number| (number, None)));
    }

    pub(super) fn mark(&mut self, files: Vec<Number>, mark: Mark) {
        if !files.is_empty() {
            self.record(Fact::Marked { files, mark });
            self.derive();
        }
    }

    /// Brings the artifacts up to date with the facts.
    pub(super) fn derive(&mut self) {
        let stale = std::mem::take(&mut self.sightings.stale);
        for (path, number) in stale.iter().filter_map(|group| self.shown_by_group.remove(group)).flatten() {
            let artifacts = self.artifacts.entry(path.clone()).or_default();
            artifacts.retain(|artifact| artifact.number != number);
            artifacts.is_empty().then(|| self.artifacts.remove(&path));
        }
        self.about_young.retain(|file, _| self.sightings.young.contains(file));
        for group in stale {
            let Some(members) = self.sightings.groups.get(&group) else { continue };
            for (path, artifact) in view::artifacts(&self.sightings, &lineage::derive(&self.sightings, members)) {
                self.changed.insert((path.clone(), artifact.number));
                self.shown_by_group.entry(group).or_default().push((path.clone(), artifact.number));
                let artifacts = self.artifacts.entry(path).or_default();
                artifacts.insert(artifacts.partition_point(|it| it.number < artifact.number), artifact);
            }
        }
    }

    fn state_of(&self, path: &str, artifact: &Artifact) -> State {
        artifact.state(self.declared.contains(path) || (self.declares_documents && artifact.class.is_document()))
    }

    fn apply(&mut self, number: Number, entry: Entry) {
        (self.next, self.look, self.time) = (number + entry.fact.span(), entry.look, entry.at);
        match &entry.fact {
            Fact::Appeared { .. } => _ = self.about_young.insert(number, vec![number]),
            Fact::Seen { file, .. } | Fact::Moved { file, .. } | Fact::Gone { file, .. }
                if self.sightings.young.contains(file) =>
            {
                self.about_young.entry(*file).or_default().push(number);
            }
            Fact::Seen { file, at, stat } if self.is_plain_edit(*file, at, stat) => {
                self.edits.facts.extend(self.last_edits.insert(*file, number).map(|superseded| (superseded, None)));
            }
            Fact::Kept { file, .. } => {
                self.edits.facts.extend(self.last_kept.insert(*file, number).map(|old| (old, None)))
            }
            Fact::Marked { .. } => {}
            _ => self.last_edits.clear(),
        }
        self.sightings.apply(number, entry);
    }

    fn is_plain_edit(&self, file: Number, at: &Place, stat: &Stat) -> bool {
        let sighting = &self.sightings.all[&file];
        self.sightings.at(&at.root, &at.path) == Some(file)
            && sighting.last().class == at.class
            && sighting.stat.print != stat.print
    }
}
