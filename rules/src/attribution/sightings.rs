//! The facts, gathered by the file or the version that they tell of. Nothing here is a guess.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::artifact::{Artifact, Keeper, Origin};
use super::fact::{Committed, Entry, Evidence, Fact, Inode, Lead, Look, Mark, Number, Owner, Place, Relation, Stat};
use super::likeness::Fingerprint;
use super::links::{How, Link};
use crate::classes::Class;
use crate::git::{Id, RootId};
use crate::names;

/// How many of the latest sightings under one name, or with one line, a new one is compared with.
const MAX_COMPARED: usize = 32;
/// A file that is gone sooner was a temporary one, and one that is back sooner was only being rewritten.
pub(super) const LASTING: Duration = Duration::from_secs(1);
/// When a file that is still there leaves.
pub(super) const NEVER: Look = Look::MAX;

/// One file on disk, through its edits and moves, or one content at one path in git.
pub(super) struct Sighting {
    /// Latest last. A version has one, in no root.
    pub stays: Vec<Stay>,
    pub stat: Stat,
    /// The fact that gave it this content.
    pub edited: Number,
    pub edited_in: Look,
    pub first_seen: Timestamp,
    pub formerly: Vec<String>,
    pub after_a_gap: bool,
    pub after_a_checkout: bool,
    pub claim: Option<Claim>,
    /// When its links were drawn. Until then a file may be a temporary one.
    pub judged: Option<Look>,
    /// The commit in which it was judged.
    pub in_commit: Option<Id>,
    pub links: Vec<Link>,
    pub beside: Vec<(String, Id)>,
    pub on_branches: Vec<Id>,
    /// The run's commits that have this version.
    pub commits: Vec<(Id, Keeper)>,
    pub marks: Vec<Mark>,
    pub kept: Option<Id>,
    /// Sightings that have a link or a name in common share one. No lineage spans two.
    pub group: Number,
}

pub(super) struct Stay {
    pub root: Option<RootId>,
    pub path: String,
    pub class: Option<Class>,
    pub number: Number,
    pub came: Look,
    pub left: Look,
    pub left_at: Option<Timestamp>,
    /// An event told how it left.
    pub witnessed: bool,
}

impl Stay {
    fn new(root: Option<RootId>, path: String, class: Option<Class>, number: Number, came: Look) -> Self {
        Self { root, path, class, number, came, left: NEVER, left_at: None, witnessed: false }
    }

    pub fn ended_long_before(&self, new: &Sighting) -> bool {
        self.left_at.is_some_and(|at| at + LASTING <= new.first_seen)
    }
}

/// The earliest claim on a lineage decides whose it is.
#[derive(Clone)]
pub(super) struct Claim {
    /// 0 for what is older than the run.
    pub rank: Number,
    pub owner: Owner,
    pub origin: Option<Origin>,
}

impl Sighting {
    pub fn last(&self) -> &Stay {
        self.stays.last().expect("a sighting begins with a stay")
    }

    pub fn is_on_disk(&self) -> bool {
        self.last().root.is_some() && self.last().left == NEVER
    }

    pub fn is_version(&self) -> bool {
        self.last().root.is_none()
    }

    pub fn is_prior(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.rank == 0)
    }

    /// Whether it is a version of others that evidence has pointed to. The run may have committed it again since.
    pub fn is_mentioned(&self) -> bool {
        self.is_version() && self.claim.as_ref().is_some_and(|it| it.owner == Owner::Others && it.origin.is_none())
    }

    pub fn stay_at(&self, look: Look) -> Option<&Stay> {
        self.stays.iter().rev().find(|stay| stay.came <= look).filter(|stay| stay.root.is_some() && look < stay.left)
    }

    /// Latest first.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.stays.iter().rev().map(|stay| &stay.path).chain(&self.formerly)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Stocked {
    pub since: SystemTime,
    pub commit: Option<Id>,
    pub at_start: bool,
}

#[derive(Default)]
pub(super) struct Sightings {
    pub all: HashMap<Number, Sighting>,
    /// The files of others that have not been touched.
    pub stock: BTreeMap<RootId, BTreeMap<String, Stocked>>,
    /// When a neighbour left each root.
    pub taken_over: HashMap<RootId, Timestamp>,
    /// The files on disk now.
    pub places: BTreeMap<RootId, BTreeMap<String, Number>>,
    pub inodes: HashMap<Inode, Number>,
    pub versions: HashMap<String, HashMap<Id, Number>>,
    /// The files that have left unseen.
    pub vanished: Vec<Number>,
    pub stashes: BTreeMap<Id, Vec<Number>>,
    /// The files that have not been judged.
    pub young: BTreeSet<Number>,
    pub groups: HashMap<Number, Vec<Number>>,
    /// The groups whose lineages must be derived again.
    pub stale: BTreeSet<Number>,
    by_name: HashMap<String, Vec<Number>>,
    by_line: HashMap<u32, Vec<Number>>,
}

impl Sightings {
    pub fn apply(&mut self, number: Number, Entry { look, at, fact }: Entry) {
        match fact {
            Fact::Stock { root, since, commit, paths, at_start } => {
                self.stock
                    .entry(root)
                    .or_default()
                    .extend(paths.into_iter().map(|path| (path, Stocked { since, commit, at_start })));
            }
            Fact::Unstocked { root } => {
                self.stock.remove(&root);
                self.taken_over.insert(root, at);
            }
            Fact::Prior { at: place, stat, at_start, is_committed } => {
                let (path, print) = (place.path.clone(), stat.print.clone());
                let prior = Some(Claim { rank: 0, owner: Owner::Others, origin: None });
                self.add(number, stat, at).claim.clone_from(&prior);
                // It has been there all along, though it is told of only now.
                self.arrive(number, place, number, Look::from(!at_start));
                self.index_lines(number);
                (self.edit(number).judged, self.edit(number).edited) = (Some(0), 0);
                if is_committed {
                    let lead = Lead { relation: Relation::CheckedOut, path, print };
                    let version = self.add_leads(number, &[lead], look, at)[0];
                    self.link(number, Link::certain(version, How::Same));
                }
            }
            Fact::Appeared { at: place, stat, formerly, after_a_gap, after_a_checkout, is_prior } => {
                let file = self.add(number, stat, at);
                (file.formerly, file.after_a_gap, file.after_a_checkout) = (formerly, after_a_gap, after_a_checkout);
                file.claim = is_prior.then_some(Claim { rank: 0, owner: Owner::Others, origin: None });
                self.young.insert(number);
                self.arrive(number, place, number, look);
            }
            Fact::Seen { file, at: place, stat } => {
                self.arrive(file, place, number, look);
                self.restat(file, stat, number, look);
            }
            Fact::Moved { file, to, onto } => {
                onto.into_iter().for_each(|onto| self.link_saved_over(file, onto));
                self.leave(file, look, true);
                self.arrive(file, to, number, look);
            }
            Fact::Gone { file, witnessed } => {
                self.leave(file, look, witnessed);
                self.edit(file).stays.last_mut().into_iter().for_each(|stay| stay.left_at = Some(at));
                self.link_copies_of(file);
            }
            Fact::Lasted { file, owner, origin, evidence } => {
                let leads = self.add_leads(number, &evidence.leads, look, at);
                let claim = Claim { rank: number + leads.len() as Number, owner, origin: Some(origin) };
                self.edit(file).claim.get_or_insert(claim);
                self.judge(file, evidence, &leads, look);
            }
            Fact::Committed { commit, keeper, owner, file, evidence } => {
                self.add_committed(number, (commit, keeper, owner), file, evidence, look, at);
            }
            Fact::Unstashed { commit } => {
                for version in self.stashes.remove(&commit).unwrap_or_default() {
                    self.edit(version)
                        .commits
                        .iter_mut()
                        .filter(|it| it.0 == commit)
                        .for_each(|it| it.1 = Keeper::Nothing);
                }
            }
            Fact::Adopted { path, artifact } => self.adopt(number, path, *artifact, look),
            Fact::Kept { file, blob } => self.edit(file).kept = Some(blob),
            Fact::Marked { files, mark } => files.into_iter().for_each(|file| self.edit(file).marks.push(mark.clone())),
        }
    }

    pub fn at(&self, root: &RootId, path: &str) -> Option<Number> {
        self.places.get(root)?.get(path).copied()
    }

    pub fn version(&self, path: &str, blob: Id) -> Option<Number> {
        self.versions.get(path)?.get(&blob).copied()
    }

    /// The judged sightings that have had this name, latest first.
    pub fn named(&self, path: &str) -> impl Iterator<Item = (Number, &Sighting)> {
        let numbers = self.by_name.get(path).into_iter().flatten().rev().take(MAX_COMPARED);
        numbers.map(|number| (*number, &self.all[number]))
    }

    /// The judged sightings of which this is a near copy.
    pub fn near(&self, print: &Fingerprint) -> Vec<Number> {
        let buckets = print.keys().filter_map(|key| self.by_line.get(&key));
        let mut found: Vec<_> = buckets.flat_map(|it| it.iter().rev().take(MAX_COMPARED)).copied().collect();
        found.sort_unstable();
        found.dedup();
        found.retain(|number| self.all[number].stat.print.is_near(print));
        found
    }

    /// Drops a file that was never judged, and so has no part in any lineage.
    pub fn forget(&mut self, file: Number) {
        self.leave(file, 0, true);
        self.young.remove(&file);
        self.groups.remove(&file);
        let inode = self.all.remove(&file).and_then(|file| file.stat.inode);
        inode.filter(|inode| self.inodes.get(inode) == Some(&file)).map(|inode| self.inodes.remove(&inode));
    }

    pub(super) fn edit(&mut self, number: Number) -> &mut Sighting {
        let sighting = self.all.get_mut(&number).expect("a fact names only what an earlier one told of");
        self.stale.insert(sighting.group);
        sighting
    }

    pub(super) fn link(&mut self, from: Number, link: Link) {
        if from != link.to {
            self.unite(from, link.to);
            self.edit(from).links.push(link);
        }
    }

    /// From now on later sightings can find it.
    pub(super) fn publish(&mut self, number: Number, look: Look) {
        self.young.remove(&number);
        self.edit(number).judged = Some(look);
        for path in self.all[&number].stays.iter().map(|stay| stay.path.clone()).collect::<Vec<_>>() {
            self.index_name(number, path);
        }
        self.index_lines(number);
    }

    fn add(&mut self, number: Number, stat: Stat, first_seen: Timestamp) -> &mut Sighting {
        self.inodes.extend(stat.inode.map(|inode| (inode, number)));
        self.groups.insert(number, vec![number]);
        let (stays, formerly, after_a_gap, after_a_checkout, claim, judged, in_commit) = Default::default();
        let (links, beside, on_branches, commits, marks, kept, edited_in) = Default::default();
        #[rustfmt::skip]
        let sighting = Sighting {
            stays, stat, edited: number, edited_in, first_seen, formerly, after_a_gap, after_a_checkout, claim, judged,
            in_commit, links, beside, on_branches, commits, marks, kept, group: number,
        };
        self.all.entry(number).or_insert(sighting)
    }

    fn add_version(
        &mut self,
        number: Number,
        path: &str,
        print: Fingerprint,
        look: Look,
        at: Timestamp,
    ) -> &mut Sighting {
        self.versions.entry(path.to_owned()).or_default().insert(print.blob, number);
        let version = self.add(number, Stat::of_content(print), at);
        version.stays.push(Stay::new(None, path.to_owned(), None, number, look));
        version
    }

    /// The version that each lead names.
    fn add_leads(&mut self, number: Number, leads: &[Lead], look: Look, at: Timestamp) -> Vec<Number> {
        let (rank, first) = (number, number + 1);
        let add = |(number, lead): (Number, &Lead)| {
            self.version(&lead.path, lead.print.blob).unwrap_or_else(|| {
                let claim = Some(Claim { rank, owner: Owner::Others, origin: None });
                self.add_version(number, &lead.path, lead.print.clone(), look, at).claim = claim;
                self.link_to_namesakes(number);
                self.publish(number, look);
                number
            })
        };
        (first..).zip(leads).map(add).collect()
    }

    fn add_committed(
        &mut self,
        number: Number,
        (commit, keeper, owner): (Id, Keeper, Owner),
        Committed { path, class, print, mode, root, after_a_gap }: Committed,
        evidence: Evidence,
        look: Look,
        at: Timestamp,
    ) {
        let (leads, blob) = (self.add_leads(number, &evidence.leads, look, at), print.blob);
        let version = self.version(&path, blob).unwrap_or(number);
        if version == number {
            let origin =
                if keeper == Keeper::Stash { Origin::Stashed { commit } } else { Origin::Committed { commit } };
            let claim = Claim { rank: number + leads.len() as Number, owner, origin: Some(origin) };
            let version = self.add_version(number, &path, print, look, at);
            (version.claim, version.after_a_gap) = (Some(claim), after_a_gap);
        }
        let sighting = self.edit(version);
        (sighting.stays[0].class, sighting.stat.mode) = (class, mode);
        sighting.commits.push((commit, keeper));
        if keeper == Keeper::Stash {
            self.stashes.entry(commit).or_default().push(version);
        }
        if version == number {
            self.judge_committed(number, root.as_ref(), evidence, &leads, look);
        }
    }

    fn adopt(&mut self, fact: Number, path: String, artifact: Artifact, look: Look) {
        let Artifact { number, class, print, mode, first_seen, kept_by, .. } = artifact.clone();
        let file = self.add_version(number, &path, print.clone(), look, first_seen);
        let former = artifact.former_paths.iter().zip(artifact.classes.iter().cycle());
        let stay = |(path, class): (&String, &Class)| Stay::new(None, path.clone(), Some(*class), number, look);
        file.stays = former.chain([(&path, &class)]).map(stay).collect();
        file.kept = artifact.kept;
        let owner = if artifact.contested { Owner::Contested } else { Owner::Run };
        (file.stat.mode, file.claim) = (mode, Some(Claim { rank: number, owner, origin: Some(artifact.origin) }));
        let marks = [
            (artifact.noticed, Mark::Listed),
            (artifact.pushed, Mark::Pushed),
            (artifact.ignored, Mark::Ignored(true)),
        ];
        file.marks.extend(marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)));
        file.marks.extend(artifact.clearance.map(|clearance| Mark::Cleared(clearance, class)));
        self.publish(number, look);

        let mut numbers = fact + 1..;
        let print_of = |blob| if blob == print.blob { print.clone() } else { Fingerprint::new(blob, b"") };
        for (blob, part) in artifact.committed.into_iter().zip(&mut numbers) {
            self.add_version(part, &path, print_of(blob), look, first_seen).commits.push((blob, kept_by));
            artifact
                .former_paths
                .iter()
                .for_each(|name| _ = self.versions.entry(name.clone()).or_default().insert(blob, part));
        }
        for ((root, copy), part) in artifact.present_in.into_iter().zip(&mut numbers) {
            self.add(part, Stat { mode, ..Stat::of_content(print_of(copy.blob)) }, first_seen);
            self.arrive(part, Place { root, path: copy.name, class: Some(class) }, number, look);
        }
        for part in fact + 1..numbers.start {
            // The adopted content is the latest.
            self.edit(part).edited = 0;
            self.link(part, Link::certain(number, How::Same));
            self.publish(part, look);
        }
    }

    fn arrive(&mut self, file: Number, Place { root, path, class }: Place, number: Number, look: Look) {
        if self.at(&root, &path) == Some(file) && self.all[&file].last().class == class {
            return;
        }
        self.leave(file, look, false);
        self.stock.get_mut(&root).map(|stock| stock.remove(&path));
        self.places.entry(root.clone()).or_default().insert(path.clone(), file);
        if !self.young.contains(&file) {
            self.index_name(file, path.clone());
        }
        self.edit(file).stays.push(Stay::new(Some(root), path, class, number, look));
    }

    fn leave(&mut self, file: Number, look: Look, witnessed: bool) {
        let Some(stay) = self.edit(file).stays.last_mut().filter(|stay| stay.left == NEVER) else { return };
        (stay.left, stay.witnessed) = (look, witnessed);
        let (root, path) = (stay.root.clone(), stay.path.clone());
        root.and_then(|root| self.places.get_mut(&root)).map(|places| places.remove(&path));
        self.vanished.extend((!witnessed && !self.young.contains(&file)).then_some(file));
    }

    fn restat(&mut self, file: Number, stat: Stat, number: Number, look: Look) {
        let sighting = self.edit(file);
        let (is_edit, is_judged, inode) = (sighting.stat.print != stat.print, sighting.judged.is_some(), stat.inode);
        if is_edit {
            (sighting.edited, sighting.edited_in) = (number, look);
        }
        let before = std::mem::replace(&mut sighting.stat, stat);
        before.inode.filter(|inode| self.inodes.get(inode) == Some(&file)).map(|inode| self.inodes.remove(&inode));
        self.inodes.extend(inode.map(|inode| (inode, file)));
        if is_edit && is_judged {
            for key in before.print.keys() {
                let bucket = self.by_line.entry(key).or_default();
                bucket.iter().rposition(|it| *it == file).map(|at| bucket.remove(at));
                bucket.is_empty().then(|| self.by_line.remove(&key));
            }
            self.index_lines(file);
        }
    }

    fn index_lines(&mut self, number: Number) {
        self.all[&number].stat.print.keys().for_each(|key| self.by_line.entry(key).or_default().push(number));
    }

    fn index_name(&mut self, number: Number, path: String) {
        let named = self.by_name.entry(path).or_default();
        let other = named.last().copied();
        named.iter().rposition(|it| *it == number).map(|at| named.remove(at));
        named.push(number);
        other.into_iter().for_each(|other| self.unite(number, other));
    }

    fn unite(&mut self, one: Number, other: Number) {
        let mut groups = [one, other].map(|number| self.all[&number].group);
        groups.sort_by_key(|group| self.groups[group].len());
        let [small, large] = groups;
        let Some(members) = (small != large).then(|| self.groups.remove(&small)).flatten() else { return };
        members.iter().for_each(|member| self.edit(*member).group = large);
        self.groups.entry(large).or_default().extend(members);
        self.stale.insert(large);
    }
}

/// The entries at or under `place`.
pub(super) fn within<'a, T>(map: &'a BTreeMap<String, T>, place: &'a str) -> impl Iterator<Item = (&'a String, &'a T)> {
    let near = map.range::<str, _>((std::ops::Bound::Included(place), std::ops::Bound::Unbounded));
    near.take_while(move |(path, _)| path.starts_with(place)).filter(move |(path, _)| names::is_within(path, place))
}
