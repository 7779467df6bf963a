//! The files that appeared, changed, moved or left in one work tree.

use std::collections::{BTreeMap, BTreeSet};

use super::{MAX_READ_BYTES, Scanner};
use crate::attribution::artifact::{Artifact, OnDisk, Origin};
use crate::attribution::fact::{Fact, Number, Place, Stat};
use crate::attribution::ledger::Ledger;
use crate::attribution::sightings::{LASTING, NEVER, Sighting, Stocked, within};
use crate::attribution::territory::Standing;
use crate::attribution::world::{File, Scene, Step, TreeChanges, World};
use crate::git::{Id, RootId};
use crate::names;

/// Past this many uncommitted files in a stock, a move is known only by its event or its inode.
const MAX_DRAFTS_READ: usize = 1_000;
const MAX_FORMER_NAMES: usize = 8;

impl Scanner {
    /// Records the files at `paths` as not the run's. `drafts` are those that are not as HEAD has them, with what the
    /// index has of one that is only there.
    pub fn take_stock(
        &mut self,
        ledger: &mut Ledger,
        root: &RootId,
        paths: Vec<String>,
        drafts: Vec<(String, Option<Id>)>,
        world: &impl World,
    ) {
        ledger.record(Fact::Stock {
            root: root.clone(),
            since: world.now().1,
            commit: world.head(root),
            paths,
            at_start: true,
        });
        for (path, staged) in drafts.into_iter().take(MAX_DRAFTS_READ) {
            if let Some(blob) = staged {
                let file = add_prior(ledger, place(root, &path, world), unread(root, blob, world), false);
                ledger.record(Fact::Gone { file, witnessed: true });
            } else if let Some(file) = world.read(root, &path) {
                add_prior(ledger, place(root, &path, world), file.stat, false);
            }
        }
    }

    /// Takes over what an earlier run left unbuilt, though it was there before this one.
    pub fn take_over(&mut self, ledger: &mut Ledger, root: &RootId, path: &str, world: &impl World) {
        let Some(class) = world.class_of(Scene::Disk(root), path) else { return };
        let file = world.read(root, path);
        let stat = file.as_ref().map(|file| file.stat.clone());
        let copy = stat.as_ref().map(|it| (root.clone(), OnDisk { name: path.to_owned(), blob: it.print.blob }));
        let Stat { print, mode, .. } = stat.unwrap_or_else(|| unread(root, world.empty_blob(Scene::Disk(root)), world));
        let artifact = Artifact::new(class, Origin::HandedOn, ledger.time, print);
        ledger.adopt(path, Artifact { mode, present_in: copy.into_iter().collect(), noticed: true, ..artifact }, None);
        if let Some((number, file)) = ledger.sightings.at(root, path).zip(file) {
            see_again(ledger, number, place(root, path, world), &file);
        }
    }

    /// Takes stock of a work tree that its own run has left. `changes` lists all its files.
    pub fn take_over_tree(&mut self, ledger: &mut Ledger, changes: &TreeChanges, world: &mut impl World) {
        let root = &changes.root;
        ledger.record(Fact::Unstocked { root: root.clone() });
        let in_head =
            |path: &&String| world.head(root).and_then(|head| world.blob_at(Scene::Disk(root), head, path)).is_some();
        let modified = BTreeSet::from_iter(world.modified(root));
        let (unread, read): (Vec<_>, Vec<_>) = changes.present.iter().partition(|path| {
            in_head(path) && !modified.contains(*path) && ledger.sightings.named(path).next().is_none()
        });
        let (since, commit, paths) = (world.now().1, world.head(root), unread.into_iter().cloned().collect());
        ledger.record(Fact::Stock { root: root.clone(), since, commit, paths, at_start: false });
        self.see_places(ledger, changes, read.into_iter().cloned().collect(), &Carried::default(), world);
    }

    pub fn see_files(&mut self, ledger: &mut Ledger, changes: &TreeChanges, world: &mut impl World) {
        let (root, mut carried) = (&changes.root, Carried::default());
        let is_neighbours = world.standing(root) == Standing::Neighbours;
        if changes.follows_a_gap && !is_neighbours {
            self.missing.note_gap(root, ledger.look, world.now().1);
        }
        if changes.follows_a_gap || changes.steps.iter().any(|step| matches!(step, Step::Left(_))) {
            self.last_gap = ledger.look;
        }
        for step in &changes.steps {
            let (Step::Moved(from, _) | Step::Left(from) | Step::Deleted(from)) = step;
            for place in step.target().into_iter().chain([from]) {
                stocked(ledger, root, place).iter().for_each(|path| unstock(ledger, root, path, world));
            }
            let files = ledger.sightings.places.get(root).into_iter().flat_map(|places| within(places, from));
            let files: Vec<_> = files.map(|(path, file)| (path.clone(), *file)).collect();
            if files.is_empty() && !is_neighbours {
                self.note_vacancy(ledger, root, from, world);
            }
            for (path, file) in files {
                let to = step.target().map(|to| place(root, &[to, &path[from.len()..]].concat(), world));
                // What a neighbour makes of a file is not this run's doing.
                match to.filter(|to| !is_neighbours || to.class == ledger.sightings.all[&file].last().class) {
                    Some(to) => move_file(ledger, file, to),
                    None => _ = ledger.record(Fact::Gone { file, witnessed: matches!(step, Step::Deleted(_)) }),
                }
            }
            carried.follow(step);
            if !is_neighbours {
                self.missing.note(root, from);
            }
        }
        let mut paths = if is_neighbours { BTreeSet::new() } else { changes.present.clone() };
        for place in changes.swept.iter().filter(|_| !is_neighbours) {
            paths.extend(stocked(ledger, root, place));
            // A file may have come to a new folder, and left it, before that was watched.
            if !place.is_empty() && !changes.present.contains(place) {
                self.missing.note(root, place);
            }
        }
        self.see_places(ledger, changes, paths, &carried, world);
    }

    /// Looks at `paths`, and at every known file in what was swept.
    fn see_places(
        &mut self,
        ledger: &mut Ledger,
        changes: &TreeChanges,
        mut paths: BTreeSet<String>,
        carried: &Carried,
        world: &mut impl World,
    ) {
        let root = &changes.root;
        let known = ledger.sightings.places.get(root);
        paths.extend(
            changes
                .swept
                .iter()
                .flat_map(|place| known.into_iter().flat_map(|it| within(it, place)))
                .map(|it| it.0.clone()),
        );
        let mut found = BTreeMap::new();
        for path in paths.into_iter().filter(|path| needs_reading(ledger, changes, path, world)) {
            let mut file = world.read(root, &path);
            if let Some(file) = &mut file {
                let content = file.content.take().filter(|_| self.read_bytes < MAX_READ_BYTES);
                self.remember(file.stat.print.blob, content);
            }
            found.insert(path, file);
        }
        found.retain(|path, file| match file {
            Some(file) => !world.is_over(file),
            // One that left after a scan had listed it may have gone to a name that only the next scan lists.
            None => !(changes.follows_a_gap && changes.present.contains(path) && world.stamp(root, path).is_none()),
        });
        // What changed after this look's events were taken would be pinned on the wrong file.
        let is_expected = |path: &str, file: &Option<File>| match (ledger.sightings.at(root, path), file) {
            (Some(known), Some(file)) => {
                file.stat.inode.is_some() && ledger.sightings.all[&known].stat.inode == file.stat.inode
            }
            (None, Some(_)) => !ledger.has_seen(path) && changes.steps.is_empty(),
            (_, None) => false,
        };
        let surprises: Vec<_> =
            found.iter().filter(|(path, file)| !is_expected(path, file)).map(|(path, _)| path.as_str()).collect();
        if !surprises.is_empty() {
            let unsettled = world.unsettled(root, &surprises);
            found.retain(|path, file| !unsettled.contains(path) || (file.is_some() && changes.follows_a_gap));
        }
        found.keys().for_each(|path| unstock(ledger, root, path, world));

        let mut unknown = Vec::new();
        for (path, file) in &found {
            match file.as_ref().map(|file| (by_inode(ledger, &file.stat), file)) {
                Some((Some(known), file)) => {
                    let at = place(root, path, world);
                    if was_moved_over(ledger, known, &at, &found) {
                        move_file(ledger, known, at.clone());
                    }
                    see_again(ledger, known, at, file);
                }
                _ => unknown.push((path, file)),
            }
        }
        for (path, file) in unknown {
            let known = file.as_ref().and_then(|file| by_place(ledger, changes, path, file, carried, world));
            if let Some(file) = ledger.sightings.at(root, path).filter(|it| Some(*it) != known) {
                ledger.record(Fact::Gone { file, witnessed: false });
            }
            match (file, known, place(root, path, world)) {
                (Some(file), Some(known), at) => see_again(ledger, known, at, file),
                (Some(file), None, at) if at.class.is_some() => {
                    let after_a_gap = self.last_gap == ledger.look;
                    let (formerly, is_prior) = (carried.former_names(path), world.predates_run(root, path, file));
                    let after_a_checkout =
                        ledger.has_seen(path) && world.has_checked_out(root, path, file.changed - LASTING);
                    let stat = file.stat.clone();
                    let number =
                        ledger.record(Fact::Appeared { at, stat, formerly, after_a_gap, after_a_checkout, is_prior });
                    if after_a_gap || !changes.has_witnessed(path) {
                        self.missing.note(root, path);
                    }
                    let (now, time) = world.now();
                    let age = time.duration_since(file.changed).unwrap_or_default();
                    self.young.insert(number, now + LASTING.saturating_sub(age));
                }
                _ => {}
            }
        }
    }

    /// A committed file outside the classes has left. If the run has a copy of it, that was half of a rename.
    fn note_vacancy(&mut self, ledger: &mut Ledger, root: &RootId, path: &str, world: &mut impl World) {
        let scene = Scene::Disk(root);
        let blob = world
            .head(root)
            .filter(|_| self.missing.may_look_up(ledger.look))
            .and_then(|head| world.blob_at(scene, head, path));
        let is_copy = |blob| ledger.entries().any(|(_, it, _)| it.print.blob == blob && it.committed.is_empty());
        if let Some(blob) = blob.filter(|blob| {
            is_copy(*blob) && !ledger.has_seen(path) && world.others_versions(scene, path, *blob).contains(blob)
        }) {
            let file = add_prior(ledger, place(root, path, world), unread(root, blob, world), true);
            ledger.record(Fact::Gone { file, witnessed: true });
        }
    }
}

fn see_again(ledger: &mut Ledger, number: Number, at: Place, file: &File) {
    let known = &ledger.sightings.all[&number];
    if ledger.sightings.at(&at.root, &at.path) != Some(number)
        || known.last().class != at.class
        || known.stat != file.stat
    {
        displace(ledger, number, &at);
        ledger.record(Fact::Seen { file: number, at, stat: file.stat.clone() });
    }
}

/// Whether a file has taken the place of another, unseen, and that one is nowhere among those `found`.
fn was_moved_over(ledger: &Ledger, file: Number, at: &Place, found: &BTreeMap<String, Option<File>>) -> bool {
    let Some(other) = ledger.sightings.at(&at.root, &at.path).filter(|other| *other != file) else { return false };
    let (moved, print) = (&ledger.sightings.all[&file], &ledger.sightings.all[&other].stat.print);
    let mut elsewhere = found.iter().filter(|(path, _)| **path != at.path).filter_map(|(_, file)| file.as_ref());
    // Only the temporary file of an edit has the other's name and more.
    moved.judged.is_some()
        && moved.is_on_disk()
        && moved.last().path.starts_with(&at.path)
        && !elsewhere.any(|it| it.stat.print.resembles(print))
}

fn place(root: &RootId, path: &str, world: &impl World) -> Place {
    Place { root: root.clone(), path: path.to_owned(), class: world.class_of(Scene::Disk(root), path) }
}

fn stocked(ledger: &Ledger, root: &RootId, place: &str) -> Vec<String> {
    ledger
        .sightings
        .stock
        .get(root)
        .into_iter()
        .flat_map(|stock| within(stock, place))
        .map(|(path, _)| path.clone())
        .collect()
}

/// Makes a sighting of a file in stock, as it was before it was touched.
fn unstock(ledger: &mut Ledger, root: &RootId, path: &str, world: &impl World) {
    let Some(&Stocked { commit, .. }) = ledger.sightings.stock.get(root).and_then(|stock| stock.get(path)) else {
        return;
    };
    let blob = commit.and_then(|commit| world.blob_at(Scene::Disk(root), commit, path));
    add_prior(
        ledger,
        place(root, path, world),
        unread(root, blob.unwrap_or(world.empty_blob(Scene::Disk(root))), world),
        blob.is_some(),
    );
}

fn unread(root: &RootId, blob: Id, world: &impl World) -> Stat {
    Stat::of_content(world.print(Scene::Disk(root), blob))
}

fn add_prior(ledger: &mut Ledger, at: Place, stat: Stat, is_committed: bool) -> Number {
    let at_start =
        ledger.sightings.stock.get(&at.root).and_then(|stock| stock.get(&at.path)).is_none_or(|it| it.at_start);
    ledger.record(Fact::Prior { at, stat, at_start, is_committed })
}

fn move_file(ledger: &mut Ledger, file: Number, to: Place) {
    let onto = ledger.sightings.at(&to.root, &to.path);
    if onto.is_some() && ledger.sightings.young.contains(&file) {
        // It was the temporary file of an edit.
        return ledger.forget(file);
    }
    let onto = onto.filter(|onto| !ledger.sightings.young.contains(onto));
    displace(ledger, file, &to);
    ledger.record(Fact::Moved { file, to, onto });
}

/// Whatever other file was at this place has gone.
fn displace(ledger: &mut Ledger, by: Number, at: &Place) {
    if let Some(file) = ledger.sightings.at(&at.root, &at.path).filter(|file| *file != by) {
        ledger.record(Fact::Gone { file, witnessed: false });
    }
}

fn needs_reading(ledger: &Ledger, changes: &TreeChanges, path: &str, world: &impl World) -> bool {
    let (root, sightings) = (&changes.root, &ledger.sightings);
    match (sightings.at(root, path), sightings.stock.get(root).and_then(|stock| stock.get(path))) {
        // Without events the file system may be a remote one, whose stamps lag.
        (Some(file), _) => {
            let known = &sightings.all[&file];
            changes.follows_a_gap && !known.is_prior()
                || known.stat.stamp.is_none_or(|stamp| world.stamp(root, path) != Some(stamp))
                || known.last().class != world.class_of(Scene::Disk(root), path)
        }
        (_, Some(Stocked { since, .. })) => world.stamp(root, path).is_none_or(|stamp| stamp.changed >= *since),
        _ => world.class_of(Scene::Disk(root), path).is_some(),
    }
}

/// A file that was read in the tick of its birth may have passed both that time and its inode on to the next.
fn by_inode(ledger: &Ledger, stat: &Stat) -> Option<Number> {
    let file = *ledger.sightings.inodes.get(&stat.inode?)?;
    let known = &ledger.sightings.all[&file];
    (known.stat.stamp.is_some() || known.is_on_disk() || known.stat.print.resembles(&stat.print)).then_some(file)
}

/// The file that was last at this place, if this is a near copy, or if events show that it was only replaced.
fn by_place(
    ledger: &Ledger,
    changes: &TreeChanges,
    path: &str,
    file: &File,
    carried: &Carried,
    world: &mut impl World,
) -> Option<Number> {
    let (root, sightings, print) = (&changes.root, &ledger.sightings, &file.stat.print);
    let was_here = |(_, it): &(Number, &Sighting)| it.last().root.as_ref() == Some(root) && it.last().path == path;
    let present = sightings.at(root, path).map(|number| (number, &sightings.all[&number]));
    let mut earlier =
        present.into_iter().chain(sightings.named(path).filter(was_here).filter(|(_, it)| it.last().left != NEVER));
    let may_be =
        |known: &Sighting| known.is_prior() || known.stat.inode.is_none() || !world.predates_run(root, path, file);
    if let Some((number, _)) = earlier
        .find(|(_, it)| (it.stat.print == *print && it.is_on_disk() || it.stat.print.is_near(print)) && may_be(it))
    {
        return Some(number);
    }
    let (number, known) = present?;
    // A young file that is replaced is forgotten, and with it that it came just as another left.
    if changes.follows_a_gap && sightings.young.contains(&number) && known.stat.print.resembles(print) {
        return Some(number);
    }
    // Of a neighbour's files only this run's are followed, so any of theirs may have been moved here.
    let was_saved = changes.has_witnessed(path) && world.standing(root) != Standing::Neighbours && may_be(known);
    let is_in_git = |name: &String| {
        let scene = Scene::Disk(root);
        world.head(root).and_then(|head| world.blob_at(scene, head, name)).is_some()
            || sightings.version(name, print.blob).is_some()
            || world.others_versions(scene, name, world.empty_blob(scene)).contains(&print.blob)
    };
    let was_another =
        carried.former_names(path).iter().filter(|name| known.names().all(|own| own != *name)).any(is_in_git);
    (was_saved && !was_another && sightings.version(path, print.blob).is_none()).then_some(number)
}

/// The names that the files and folders had before this look's moves, by their names after them.
#[derive(Default)]
struct Carried(BTreeMap<String, Vec<String>>);

impl Carried {
    fn follow(&mut self, step: &Step) {
        let (Step::Moved(from, _) | Step::Left(from) | Step::Deleted(from)) = step;
        let earlier = if matches!(step, Step::Moved(..)) { self.former_names(from) } else { Vec::new() };
        let inside: Vec<_> = within(&self.0, from).map(|(path, _)| path.clone()).collect();
        let inside: Vec<_> = inside.into_iter().filter_map(|path| self.0.remove_entry(&path)).collect();
        if let Step::Moved(_, to) = step {
            let below = inside.into_iter().filter(|(path, _)| path != from);
            self.0.extend(below.map(|(path, names)| ([to, &path[from.len()..]].concat(), names)));
            // A file that was moved here may then be saved through a temporary one, so both names count.
            let names = self.0.entry(to.clone()).or_default();
            names.extend(earlier.into_iter().chain([from.clone()]).filter(|name| name != to));
            names.truncate(MAX_FORMER_NAMES);
        }
    }

    fn former_names(&self, path: &str) -> Vec<String> {
        let places = names::folders_above(path).chain([path]).filter_map(|place| self.0.get_key_value(place));
        places.flat_map(|(place, names)| names.iter().map(|name| [name, &path[place.len()..]].concat())).collect()
    }
}
