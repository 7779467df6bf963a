//! Turns one look at the world into facts: first the files (`disk`), then the commits, and last the files that have
//! lasted. The last two ask git for `evidence`.

mod disk;
mod evidence;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use self::evidence::{Missing, Subject};
use super::artifact::Origin;
use super::fact::{Committed, Evidence, Fact, Look, Mark, Number, Owner};
use super::ledger::Ledger;
use super::sightings::LASTING;
use super::territory::Standing;
use super::world::{Change, Commit, Scene, World};
use crate::git::{Id, RootId};
use crate::secret::is_secret_file;

/// How many files outside the classes are put on record of one commit.
const MAX_UNCLASSED: usize = 1_000;
/// How much of what one look reads is kept until its end. The rest is read again if it is needed.
const MAX_READ_BYTES: usize = 8 << 20;

/// What the scanner remembers between looks. A restart loses only time: it is a gap, after which all is looked at.
#[derive(Default)]
pub struct Scanner {
    /// When each young file will have lasted.
    young: HashMap<Number, Duration>,
    missing: Missing,
    /// The last look at which a file could leave a work tree unseen.
    last_gap: Look,
    /// The last commit in which missing files were looked for.
    searched: Option<Id>,
    read: HashMap<Id, Arc<[u8]>>,
    read_bytes: usize,
}

impl Scanner {
    /// When the next young file will have lasted.
    pub fn next_due(&self) -> Option<Duration> {
        self.young.values().copied().min()
    }

    /// Begins a look. It takes the work trees, then the commits, and ends with [`Self::finish`].
    pub fn begin(&mut self, ledger: &mut Ledger, world: &impl World) {
        ledger.look += 1;
        self.missing.look_began = world.now().1;
        ledger.time = world.now().1.try_into().unwrap_or_default();
    }

    /// The files of roots that are no longer there are gone with them.
    pub fn see_roots(&mut self, ledger: &mut Ledger, roots: &BTreeSet<&RootId>) {
        for root in ledger.sightings.places.keys().filter(|root| !roots.contains(root)).cloned().collect::<Vec<_>>() {
            ledger.lose_files_in(&root);
        }
        for root in ledger.sightings.stock.keys().filter(|root| !roots.contains(root)).cloned().collect::<Vec<_>>() {
            ledger.record(Fact::Unstocked { root });
        }
    }

    /// `changes` are what the commit itself wrote and removed, in any class or none.
    pub fn see_commit(&mut self, ledger: &mut Ledger, commit: &Commit, changes: &[Change], world: &mut impl World) {
        let (scene, mut removed) = (Scene::Commit(commit), None);
        let after_a_gap = self.last_gap == ledger.look || commit.root.is_none_or(|root| world.head(root).is_none());
        let mut unclassed = 0..MAX_UNCLASSED;
        for Change { path, old, new, mode } in changes {
            let (Some(blob), class) = (*new, world.class_of(scene, path)) else { continue };
            if class.is_none() && unclassed.next().is_none() {
                continue;
            }
            // Any file may be moved into a class later. An edit of one that is not on record changes nothing for that.
            let print = world.print(scene, blob);
            let is_edit = |old| world.print(scene, old).is_near(&print);
            if class.is_none() && !ledger.has_seen(path) && old.is_some_and(is_edit) {
                continue;
            }
            let sightings = &ledger.sightings;
            let is_same = |file: &Number| sightings.all[file].stat.print.blob == blob;
            let on_disk =
                sightings.places.keys().filter_map(|root| Some((root, sightings.at(root, path).filter(is_same)?)));
            let young: Vec<_> = on_disk.clone().filter(|(_, file)| sightings.young.contains(file)).collect();
            // A commit of no known worktree does not take a draft from the run that wrote it.
            let was_here_first = commit.root.is_none()
                && young.iter().any(|(root, _)| {
                    world.standing(root) == Standing::Own
                        && world.stamp(root, path).is_some_and(|it| it.changed <= commit.time)
                });
            let owner = if commit.owner == Owner::Contested && was_here_first { Owner::Run } else { commit.owner };
            // Outside the classes no stock was taken.
            let is_older = |root| {
                let file = world.read(root, path).filter(|file| file.stat.print.resembles(&print));
                file.is_some_and(|file| world.predates_run(root, path, &file))
            };
            let owner = if class.is_none() && old.is_none() && commit.root.is_some_and(is_older) {
                Owner::Others
            } else {
                owner
            };
            let evidence = if sightings.version(path, blob).is_some() || on_disk.count() > young.len() {
                Evidence::default()
            } else {
                let since = young.iter().map(|(_, file)| sightings.all[file].stays[0].came).min();
                let names = young.iter().flat_map(|(_, file)| sightings.all[file].names()).chain([path]);
                let subject = Subject { scene, path, print: &print, names: names.cloned().collect() };
                let removed = removed.get_or_insert_with(|| evidence::removed_by(commit, changes, world));
                self.evidence_in_commit(ledger, &subject, since.unwrap_or(ledger.look), removed, world)
            };
            let file =
                Committed { path: path.clone(), class, print, mode: *mode, root: commit.root.cloned(), after_a_gap };
            ledger.record(Fact::Committed { commit: commit.id, keeper: commit.keeper, owner, file, evidence });
        }
    }

    /// Judges the young files that have lasted or, when `asked`, all of them.
    pub fn finish(&mut self, ledger: &mut Ledger, asked: bool, world: &mut impl World) {
        let (now, mut brought) = (world.now().0, BTreeMap::<_, Vec<_>>::new());
        for file in ledger.sightings.young.clone() {
            let sighting = &ledger.sightings.all[&file];
            let (Some(root), path) = (sighting.last().root.clone(), sighting.last().path.clone()) else { continue };
            let (scene, blob) = (Scene::Disk(&root), sighting.stat.print.blob);
            let in_head = || world.head(&root).and_then(|head| world.blob_at(scene, head, &path)) == Some(blob);
            let is_known =
                sighting.names().any(|name| ledger.sightings.version(name, blob).is_some()) && !blob.is_empty_blob();
            let is_due = asked || self.young.get(&file).is_none_or(|due| *due <= now);
            if is_known || sighting.is_prior() {
                self.judge(ledger, file, world);
            } else if !sighting.is_on_disk() || (is_due && sighting.last().class.is_none()) {
                ledger.forget(file);
            } else if in_head() {
                if ledger.has_seen(&path)
                    || sighting.names().count() > 1
                    || !ledger.sightings.near(&sighting.stat.print).is_empty()
                {
                    self.judge(ledger, file, world);
                } else {
                    ledger.forget(file);
                    brought.entry(root).or_default().push(path);
                }
            } else if is_due && !is_too_early(&root, &path, blob, asked, world) {
                self.judge(ledger, file, world);
            } else if is_due {
                self.young.insert(file, now + LASTING);
            }
        }
        for (root, paths) in brought {
            ledger.record(Fact::Stock {
                commit: world.head(&root),
                root,
                since: self.missing.look_began,
                paths,
                at_start: false,
            });
        }
        self.young.retain(|file, _| ledger.sightings.young.contains(file));
        let dropped = ledger.sightings.stashes.keys().filter(|commit| asked && !world.is_stashed(**commit));
        for commit in dropped.copied().collect::<Vec<_>>() {
            ledger.record(Fact::Unstashed { commit });
        }
        ledger.derive();
        let changed: Vec<_> = ledger.changed.iter().map(|(_, number)| *number).collect();
        self.apply_ignore_rules(ledger, Some(changed), world);
        self.keep_contents(ledger, world);
        (self.read, self.read_bytes) = Default::default();
    }

    /// Asks whether today's ignore rules cover the scripts that they could: those with these numbers, or all.
    pub fn apply_ignore_rules(&mut self, ledger: &mut Ledger, only: Option<Vec<u64>>, world: &mut impl World) {
        let numbers = only.unwrap_or_else(|| ledger.entries().map(|(_, it, _)| it.number).collect());
        let scripts =
            numbers.into_iter().filter_map(|number| ledger.numbered(number)).filter(|(_, it)| it.is_loose_script());
        let flipped = scripts.filter(|(_, script)| {
            let copy = script.present_in.iter().next();
            copy.is_some_and(|(root, copy)| world.is_ignored_now(root, &copy.name) != script.ignored)
        });
        let (uncovered, covered): (Vec<_>, Vec<_>) =
            flipped.map(|(_, it)| (it.number, it.ignored)).partition(|it| it.1);
        for (scripts, is_ignored) in [(uncovered, false), (covered, true)] {
            ledger.mark(scripts.into_iter().map(|it| it.0).collect(), Mark::Ignored(is_ignored));
        }
    }

    fn judge(&mut self, ledger: &mut Ledger, file: Number, world: &mut impl World) {
        let sighting = &ledger.sightings.all[&file];
        let Some(root) = &sighting.last().root else { return };
        let taken_over = ledger.sightings.taken_over.get(root);
        let owner = match world.standing(root) {
            _ if sighting.stat.inode.is_some_and(|it| it.born.try_into().ok().as_ref() < taken_over) => Owner::Others,
            Standing::Own => Owner::Run,
            Standing::Contested => Owner::Contested,
            Standing::Neighbours => Owner::Others,
        };
        let (evidence, origin) = (
            self.evidence_on_disk(ledger, sighting, root, world),
            Origin::Written { work_tree: world.work_tree(root) },
        );
        ledger.record(Fact::Lasted { file, owner, origin, evidence });
    }

    fn remember(&mut self, blob: Id, content: Option<Arc<[u8]>>) {
        self.read_bytes += content.as_ref().map_or(0, |content| content.len());
        self.read.extend(content.map(|content| (blob, content)));
    }

    /// Stores the last text of each artifact that has a new one. Emptying a file does not erase it.
    fn keep_contents(&mut self, ledger: &mut Ledger, world: &impl World) {
        for (_, number) in std::mem::take(&mut ledger.changed) {
            let Some((path, artifact)) = ledger.numbered(number) else { continue };
            let blob = artifact.print.blob;
            if artifact.kept.is_some_and(|kept| kept == blob || blob.is_empty_blob()) {
                continue;
            }
            let mut copies = artifact.present_in.iter().filter(|(_, copy)| copy.blob == blob);
            let on_disk = || {
                copies.find_map(|(root, copy)| {
                    world.read(root, &copy.name).filter(|it| it.stat.print.blob == blob)?.content
                })
            };
            let in_git = || artifact.committed.contains(&blob).then(|| world.content(blob)).flatten();
            let content = self.read.get(&blob).cloned().or_else(on_disk).or_else(in_git);
            if let Some(content) = content.filter(|content| !is_secret_file(path, || content)) {
                ledger.edits.contents.insert(number, content);
                ledger.record(Fact::Kept { file: number, blob });
            }
        }
        ledger.derive();
        ledger.changed.clear();
    }
}

/// Git writes files before it moves HEAD. Somebody who asks waits only for a path that others have had.
fn is_too_early(root: &RootId, path: &str, blob: Id, asked: bool, world: &mut impl World) -> bool {
    world.is_busy(root) && (!asked || !world.others_versions(Scene::Disk(root), path, blob).is_empty())
}
