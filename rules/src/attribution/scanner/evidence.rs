//! Asks git which versions a new file may continue.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::SystemTime;

use super::Scanner;
use crate::attribution::fact::{Evidence, Lead, Look, Relation};
use crate::attribution::ledger::Ledger;
use crate::attribution::likeness::{ALIKE, Fingerprint};
use crate::attribution::sightings::Sighting;
use crate::attribution::world::{Change, Commit, Scene, World};
use crate::git::{Id, RootId};
use crate::names;

/// How many emptied places wait to be looked up in git. Builds empty thousands.
const MAX_VACANCIES: usize = 256;
/// How many missing or removed files a new one is compared with. Past that only an identical one is found.
const MAX_COMPARED: usize = 2_000;
/// How many contents of one path are compared with a new one that matches none exactly.
const MAX_VERSIONS: usize = 64;
/// How many of the most alike files are put forward. Copies of one template are all equally alike.
const MAX_LEADS: usize = 4;

/// The new file.
pub(super) struct Subject<'a> {
    pub scene: Scene<'a>,
    pub path: &'a str,
    pub print: &'a Fingerprint,
    /// Its path, and those that it has had.
    pub names: BTreeSet<String>,
}

/// Committed files that may have been moved. Git is asked only when a new file needs explaining.
pub(super) struct Missing {
    pub look_began: SystemTime,
    places: VecDeque<(RootId, String)>,
    /// When each root was last without events, unless it has been searched since.
    gaps: BTreeMap<RootId, (Look, SystemTime)>,
    found: Candidates,
    looked_up: (Look, usize),
}

/// Versions that a new file is compared with.
#[derive(Default)]
pub(super) struct Candidates {
    prints: BTreeMap<(String, Id), Fingerprint>,
    unread: HashMap<Id, String>,
}

impl Default for Missing {
    fn default() -> Self {
        let (places, gaps, found, looked_up) = Default::default();
        Self { look_began: SystemTime::UNIX_EPOCH, places, gaps, found, looked_up }
    }
}

impl Missing {
    pub fn note(&mut self, root: &RootId, place: &str) {
        self.places.push_back((root.clone(), place.to_owned()));
        self.places.drain(..self.places.len().saturating_sub(MAX_VACANCIES));
    }

    pub fn note_gap(&mut self, root: &RootId, look: Look, time: SystemTime) {
        self.gaps.insert(root.clone(), (look, time));
    }

    fn search(&mut self, scene: Scene, place: &str, world: &mut impl World) {
        let mut missing = world.others_missing(scene, place);
        // Another file may have taken the name of one that was moved.
        let replaced = match scene {
            Scene::Disk(root) if place.is_empty() => world.modified(root),
            _ => Vec::from_iter((!place.is_empty()).then(|| place.to_owned())),
        };
        let none = world.empty_blob(scene);
        missing.extend(replaced.into_iter().map(|path| (path.clone(), world.others_versions(scene, &path, none))));
        if missing.len() > MAX_COMPARED {
            missing.sort_by_cached_key(|(path, _)| {
                (world.class_of(scene, path).is_none(), base_blob(scene, path, world).is_none())
            });
        }
        let versions = missing.into_iter().flat_map(|(path, blobs)| {
            let blobs = base_blob(scene, &path, world).into_iter().chain(blobs).take(MAX_LEADS);
            blobs.map(move |blob| (path.clone(), blob))
        });
        self.found.add(scene, versions.collect(), world);
    }

    /// Whether one more emptied place may be looked up at once.
    pub fn may_look_up(&mut self, look: Look) -> bool {
        self.looked_up = (look, if self.looked_up.0 == look { self.looked_up.1 + 1 } else { 0 });
        self.looked_up.1 < MAX_VACANCIES
    }
}

impl Candidates {
    fn add(&mut self, scene: Scene, files: Vec<(String, Id)>, world: &impl World) {
        if self.prints.len() + files.len() > 2 * MAX_COMPARED {
            *self = Self::default();
        }
        for (at, (path, blob)) in files.into_iter().enumerate() {
            if at >= MAX_COMPARED {
                self.unread.insert(blob, path);
            } else {
                self.prints.entry((path, blob)).or_insert_with(|| world.print(scene, blob));
            }
        }
    }

    /// Most alike first.
    fn alike<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = (&'a String, &'a Fingerprint)> {
        let mut alike: Vec<_> = self
            .prints
            .iter()
            .map(|((path, _), it)| (path, it))
            .filter(|(_, it)| it.likeness(subject.print) > ALIKE)
            .collect();
        alike.extend(self.unread.get(&subject.print.blob).map(|path| (path, subject.print)));
        // Among equals, a file prefers the one of its own name.
        alike.sort_by_cached_key(|(path, it)| {
            (std::cmp::Reverse(it.likeness(subject.print)), name_of(path) != name_of(subject.path))
        });
        alike.into_iter().filter(|(path, _)| *path != subject.path)
    }
}

fn name_of(path: &str) -> &str {
    names::split(path).1
}

/// What a commit removed or replaced.
pub(super) fn removed_by(commit: &Commit, changes: &[Change], world: &impl World) -> Candidates {
    let (scene, mut gone) = (Scene::Commit(commit), Vec::from_iter(changes));
    gone.sort_by_cached_key(|it| (it.new.is_some(), world.class_of(scene, &it.path).is_none()));
    // An amendment also replaces what the commit before it had added.
    let amended =
        |it: &Change| world.blob_at(scene, *commit.bases.last()?, &it.path).filter(|blob| it.old != Some(*blob));
    let gone = gone.into_iter().flat_map(|it| it.old.into_iter().chain(amended(it)).map(|old| (it.path.clone(), old)));
    let mut removed = Candidates::default();
    removed.add(scene, gone.collect(), world);
    removed
}

impl Scanner {
    pub(super) fn evidence_on_disk(
        &mut self,
        ledger: &Ledger,
        file: &Sighting,
        root: &RootId,
        world: &mut impl World,
    ) -> Evidence {
        let (scene, path, print) = (Scene::Disk(root), &file.last().path, &file.stat.print);
        let subject = Subject { scene, path, print, names: file.names().cloned().collect() };
        let mut evidence = by_name(ledger, &subject, world);
        let mut add = |relation, path: &str, print: Fingerprint| {
            evidence.leads.push(Lead { relation, path: path.to_owned(), print })
        };
        // A filter or an edit changes the file on disk, and not what git staged.
        let theirs = world.others_versions(scene, path, world.empty_blob(scene));
        let in_head = world.head(root).and_then(|head| world.blob_at(scene, head, path));
        let staged = if theirs.is_empty() || in_head.is_some() { Vec::new() } else { world.staged(root, path) };
        if let Some(blob) = staged.into_iter().find(|blob| theirs.contains(blob)) {
            add(Relation::Base, path, world.print(scene, blob));
        }
        if world.is_vendored(root, path) {
            add(Relation::CheckedOut, path, print.clone());
        } else if let Some((path, print)) = world.neighbours_draft(path, &file.stat).filter(|_| print.is_telling()) {
            add(Relation::Elsewhere, &path, print);
        }
        if is_explained(ledger, &subject, &evidence) {
            return evidence;
        }
        // A gap explains only files that were there when it closed. No other should cost a search of the whole root.
        let was_there = |(_, closed): &(Look, SystemTime)| {
            file.after_a_gap
                || subject.names.iter().any(|name| names::split(name).0 != names::split(path).0)
                || file.stat.inode.is_none_or(|it| it.born < *closed)
        };
        let gap = self
            .missing
            .gaps
            .extract_if(.., |its, gap| its == root && was_there(gap))
            .map(|(root, _)| (root, String::new()));
        for (root, place) in gap.chain(self.missing.places.drain(..)).collect::<BTreeSet<_>>() {
            self.missing.search(Scene::Disk(&root), &place, world);
        }
        by_content(ledger, &subject, &[&self.missing.found], &mut evidence, world);
        evidence
    }

    /// `since` is the look at which the file was first seen.
    pub(super) fn evidence_in_commit(
        &mut self,
        ledger: &Ledger,
        subject: &Subject,
        since: Look,
        removed: &Candidates,
        world: &mut impl World,
    ) -> Evidence {
        let mut evidence = by_name(ledger, subject, world);
        if is_explained(ledger, subject, &evidence) {
            return evidence;
        }
        let is_added = evidence.leads.iter().all(|lead| lead.relation != Relation::Base || lead.path != subject.path);
        let gap = self.missing.gaps.values().any(|(look, _)| *look >= since).then(String::new);
        let places = self.missing.places.iter().map(|(_, place)| place.clone()).chain(gap).filter(|_| is_added);
        let Scene::Commit(commit) = subject.scene else { return evidence };
        if is_added && self.searched.replace(commit.id) != Some(commit.id) {
            for place in places.collect::<BTreeSet<_>>() {
                self.missing.search(subject.scene, &place, world);
            }
        }
        by_content(ledger, subject, &[removed, &self.missing.found], &mut evidence, world);
        evidence
    }
}

/// Whether the file that the base has at this path was never there, and is at another: a mixed reset leaves a rename so.
fn is_under_another_name(ledger: &Ledger, scene: Scene, path: &str, base: &Fingerprint, world: &impl World) -> bool {
    let root = match scene {
        Scene::Disk(root) => Some(root),
        Scene::Commit(commit) => commit.root,
    };
    let was_there = |root: &RootId| {
        let mut stays = ledger.sightings.named(path).flat_map(|(_, it)| &it.stays);
        stays.any(|stay| stay.root.as_ref() == Some(root) && stay.path == path)
    };
    root.filter(|root| world.class_of(scene, path).is_some() && !was_there(root)).is_some_and(|root| {
        let stock = ledger.sightings.stock.get(root).into_iter().flatten().map(|it| it.0);
        let paths = ledger.sightings.places.get(root).into_iter().flatten().map(|it| it.0).chain(stock);
        paths.take(MAX_COMPARED).any(|other| {
            is_still_there(root, other, base, world)
                && base_blob(scene, other, world).is_none_or(|blob| !world.print(scene, blob).is_near(base))
        })
    })
}

fn is_explained(ledger: &Ledger, subject: &Subject, evidence: &Evidence) -> bool {
    ledger.sightings.version(subject.path, subject.print.blob).is_some()
        || evidence.leads.iter().any(|lead| lead.path == subject.path && lead.print.blob == subject.print.blob)
}

/// What HEAD, or the commits that this one was made from, have at a path.
fn base_blob(scene: Scene, path: &str, world: &impl World) -> Option<Id> {
    match scene {
        Scene::Disk(root) => world.blob_at(scene, world.head(root)?, path),
        Scene::Commit(commit) => commit.bases.iter().find_map(|base| world.blob_at(scene, *base, path)),
    }
}

/// Whether the version at this path is on record as the run's, or else is somebody else's. Outside the classes a very
/// large commit of the run's is not all on record.
fn is_accounted_for(ledger: &Ledger, scene: Scene, path: &str, blob: Id, world: &mut impl World) -> bool {
    ledger.has_seen(path)
        || world.class_of(scene, path).is_some()
        || !world.others_versions(scene, path, blob).is_empty()
}

/// The versions that have had one of the file's names.
fn by_name(ledger: &Ledger, subject: &Subject, world: &mut impl World) -> Evidence {
    let (scene, print, mut evidence) = (subject.scene, subject.print, Evidence::default());
    for name in &subject.names {
        let read =
            |blob, world: &dyn Fn(Id) -> Fingerprint| if blob == print.blob { print.clone() } else { world(blob) };
        if let Some(blob) =
            base_blob(scene, name, world).filter(|blob| is_accounted_for(ledger, scene, name, *blob, world))
        {
            let base = read(blob, &|blob| world.print(scene, blob));
            if base.is_near(print) || !is_under_another_name(ledger, scene, name, &base, world) {
                evidence.leads.push(Lead { relation: Relation::Base, path: name.clone(), print: base });
            }
        }
        let mut theirs = world.others_versions(scene, name, print.blob);
        if theirs.contains(&print.blob) {
            theirs = vec![print.blob];
        }
        let theirs = theirs.into_iter().take(MAX_VERSIONS).map(|blob| read(blob, &|blob| world.print(scene, blob)));
        if let Some(best) = theirs.max_by_key(|it| it.likeness(print)).filter(|it| it.resembles(print)) {
            evidence.leads.push(Lead { relation: Relation::History, path: name.clone(), print: best });
        }
    }
    if ledger.sightings.named(subject.path).any(|(_, it)| !it.commits.is_empty())
        && !is_explained(ledger, subject, &evidence)
    {
        evidence.on_branches = world.on_branches(scene, subject.path);
    }
    evidence
}

/// The versions under other names that the file is like, and which of its relatives are there beside it.
fn by_content(
    ledger: &Ledger,
    subject: &Subject,
    candidates: &[&Candidates],
    evidence: &mut Evidence,
    world: &mut impl World,
) {
    let (scene, sightings) = (subject.scene, &ledger.sightings);
    let mut alike: Vec<(String, Fingerprint)> = Vec::new();
    for candidates in candidates {
        let is_gone = |(path, print): &(&String, &Fingerprint)| match scene {
            Scene::Disk(root) => !is_still_there(root, path, print, world),
            Scene::Commit(commit) => {
                commit.parts.iter().all(|part| world.blob_at(scene, *part, path) != Some(print.blob))
            }
        };
        alike.extend(
            candidates.alike(subject).filter(is_gone).take(MAX_LEADS).map(|(path, it)| (path.clone(), it.clone())),
        );
    }
    let near = sightings.near(subject.print).into_iter().rev().take(MAX_LEADS * MAX_LEADS);
    let leads = evidence.leads.iter().map(|lead| &lead.path).chain(alike.iter().map(|(path, _)| path));
    let namesakes: Vec<_> =
        leads.map(String::as_str).chain([subject.path]).flat_map(|name| sightings.named(name)).map(|it| it.0).collect();
    let groups: BTreeSet<_> = near.clone().chain(namesakes).map(|number| sightings.all[&number].group).collect();
    let relatives = groups.iter().flat_map(|group| sightings.groups[group].iter().rev().take(MAX_VERSIONS));
    let names: BTreeSet<_> =
        relatives.flat_map(|number| sightings.all[number].names()).filter(|name| *name != subject.path).collect();
    evidence.beside =
        names.iter().filter_map(|name| Some(((*name).clone(), blob_beside(ledger, scene, name, world)?))).collect();

    for version in
        near.map(|number| &sightings.all[&number]).filter(|it| it.is_version() && it.last().path != subject.path)
    {
        if base_blob(scene, &version.last().path, world) == Some(version.stat.print.blob) {
            alike.push((version.last().path.clone(), version.stat.print.clone()));
        }
    }
    for (path, print) in alike {
        let others = match scene {
            Scene::Disk(root) => world.staged(root, &path),
            Scene::Commit(commit) => {
                Vec::from_iter(commit.bases.iter().filter_map(|it| world.blob_at(scene, *it, &path)))
            }
        };
        let is_in_base = others.contains(&print.blob)
            || base_blob(scene, &path, world).is_some_and(|blob| world.print(scene, blob).is_near(&print));
        if is_in_base || (print.is_near(subject.print) && print.is_telling()) {
            let relation = if is_in_base { Relation::Removed } else { Relation::Elsewhere };
            let is_known = is_accounted_for(ledger, scene, &path, print.blob, world);
            evidence.leads.extend(is_known.then_some(Lead { relation, path, print }));
        }
    }
}

/// The version that the scene has at a path. A file on disk that has been seen answers for itself.
fn blob_beside(ledger: &Ledger, scene: Scene, path: &str, world: &impl World) -> Option<Id> {
    match scene {
        Scene::Commit(commit) => commit.parts.iter().find_map(|part| world.blob_at(scene, *part, path)),
        Scene::Disk(root) if ledger.sightings.at(root, path).is_none() => {
            base_blob(scene, path, world).filter(|blob| is_still_there(root, path, &world.print(scene, *blob), world))
        }
        Scene::Disk(_) => None,
    }
}

fn is_still_there(root: &RootId, path: &str, print: &Fingerprint, world: &impl World) -> bool {
    world.read(root, path).is_some_and(|file| file.stat.print.blob == print.blob || file.stat.print.is_near(print))
}
