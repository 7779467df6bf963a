//! Step one: files that appeared, changed or left.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound::{Included, Unbounded};
use std::time::{Duration, UNIX_EPOCH};

use donegate_watchers::{File, RootId, TreeChanges, names};

use super::newcomers::{LASTING, Newcomer, Place};
use super::others::Likeness;
use super::{Facts, Ledger, Scene};
use crate::verdict::artifact::{Artifact, OnDisk, Origin};
use crate::verdict::classes::{Class, merged_by_tool};
use crate::verdict::territory::Standing;

/// Birth times are coarse, so a file this young may share both its time and its inode with the next.
const DISTINCT_AGE: Duration = Duration::from_millis(100);

impl Ledger {
    pub fn see_files(&mut self, changes: &TreeChanges, facts: &mut impl Facts) {
        let root = &changes.root;
        let is_neighbours = facts.standing(root) == Standing::Neighbours;
        if changes.follows_a_gap && !is_neighbours {
            self.vacancies.note_gap(root);
        }
        self.successions.files_changed = true;
        let mut departed = HashMap::new();
        for place in &changes.swept {
            for path in self.known_within(root, place).into_iter().filter(|path| !changes.present.contains(path)) {
                departed.extend(self.see_departure(root, &path, facts).map(|newcomer| (path, newcomer)));
            }
            // Somebody else's file may have been away and come back.
            if !is_neighbours && (!changes.present.contains(place) || self.is_inherited(root, place)) {
                self.vacancies.note(root, place);
            }
        }
        for path in &changes.present {
            let mut former_names = changes.former_names(path);
            // Without events the file system may be a remote one, whose stamps lag. And the event of a rename may
            // come a look later than the file was read.
            if !changes.follows_a_gap && former_names.is_empty() && self.is_untouched(root, path, facts) {
                continue;
            }
            let Some(class) = facts.class_of(path) else { continue };
            if merged_by_tool(path).is_some_and(|merged| facts.has(Scene::Disk(root), &merged)) {
                continue;
            }
            let checked_out = self.receipt(path).is_some_and(|receipt| receipt.checked_out_in.contains(root));
            if checked_out && !facts.had(Scene::Disk(root), path) {
                self.see_received_leave(root, path);
            }
            former_names.retain(|former| !changes.present.contains(former) || self.is_inherited(root, former));
            let was_known = |former: &&String| departed.contains_key(*former) || self.knows(root, former, facts);
            let former = former_names.iter().find(was_known).or(former_names.last()).cloned();
            let took_over = |former: &String| self.overwrites(root, former) || self.is_inherited(root, former);
            let is_inherited = self.is_inherited(root, path) && !former.as_ref().is_some_and(took_over);
            if is_inherited && !self.is_presumed_others(path) {
                continue;
            }
            if is_neighbours && !self.known_as(path).is_some_and(|(_, artifact)| artifact.is_at(root, path)) {
                self.receive_file(root, path, facts);
            } else if let Some(file) = facts.read(root, path) {
                let outgrown = self.withdraw_receipt(path, &file.print);
                if is_inherited && !outgrown {
                    continue;
                }
                if self.known_as(path).is_none() && is_a_neighbours_draft(changes, path, &file, facts) {
                    self.receive_renamed(path, file.print, Likeness::Certain);
                    self.receive_file(root, path, facts);
                    continue;
                }
                if let Some(identity) = file.identity.filter(|_| self.known_as(path).is_none()) {
                    // What came from another folder may be older than its inode, which a save replaces.
                    let was_moved = former_names.iter().any(|it| names::split(it).0 != names::split(path).0);
                    self.vacancies.reopen_gap(root, if was_moved { UNIX_EPOCH } else { identity.born });
                }
                let (place, mut newcomer) = ((path.clone(), root.clone()), Newcomer::new(class, file, former, facts));
                let earlier = newcomer.former.as_ref().and_then(|former| departed.remove(former));
                if let Some(known) = self.newcomers.remove(&place).or(earlier) {
                    newcomer.former = known.former.or(newcomer.former);
                    newcomer.since = newcomer.since.min(known.since);
                }
                self.newcomers.insert(place.clone(), newcomer);
                if outgrown {
                    self.take_as_own(&place, facts);
                }
            }
        }
        self.recognize(facts);
        if changes.ignore_rules_changed {
            self.apply_ignore_rules(facts);
        }
    }

    /// The files of roots that are no longer there are gone with them, and a neighbour's root may have come free.
    pub fn see_roots(&mut self, roots: &BTreeSet<&RootId>, facts: &impl Facts) {
        let in_artifacts = self.artifacts.values().flat_map(|artifact| artifact.present_in.keys());
        let in_receipts = self.receipts.values().flat_map(|receipt| &receipt.present_in);
        let known = in_artifacts.chain(in_receipts).chain(self.newcomers.keys().map(|(_, root)| root));
        for root in known.filter(|root| !roots.contains(root)).cloned().collect::<BTreeSet<_>>() {
            for path in self.known_within(&root, "") {
                self.see_departure(&root, &path, facts);
            }
        }
        self.reclaim(facts);
        let unread = self.receipts.iter().filter(|(_, receipt)| receipt.print.is_none());
        let drafts = unread.filter_map(|(path, receipt)| {
            let mut uncommitted_in = receipt.present_in.difference(&receipt.checked_out_in);
            let root = uncommitted_in.find(|root| facts.standing(root) != Standing::Neighbours)?;
            Some((path.clone(), facts.read(root, path)?.print))
        });
        drafts.collect::<Vec<_>>().into_iter().for_each(|(path, print)| self.remember_draft(&path, print));
    }

    /// An artifact that a neighbour had checked out is on disk again once that root has come free.
    fn reclaim(&mut self, facts: &impl Facts) {
        let known = self.receipts.iter().filter_map(|(path, receipt)| Some((path, receipt, self.known_as(path)?.1)));
        let places =
            known.flat_map(|(path, it, artifact)| it.present_in.iter().map(move |root| (path, root, artifact)));
        let free = places.filter(|(_, root, _)| facts.standing(root) != Standing::Neighbours);
        let found = free.filter_map(|(path, root, artifact)| {
            let is_same = |file: &File| artifact.has_had(file.print.blob) || artifact.print.resembles(&file.print);
            let file = facts.read(root, path).filter(is_same)?;
            Some(((path.clone(), root.clone()), Newcomer::new(facts.class_of(path)?, file, None, facts)))
        });
        for (place, newcomer) in found.collect::<Vec<_>>() {
            self.see_received_leave(&place.1, &place.0);
            self.newcomers.insert(place, newcomer);
        }
    }

    /// Asks again whether today's ignore rules cover the scripts that they could.
    pub fn apply_ignore_rules(&mut self, facts: &mut impl Facts) {
        let scripts = self.artifacts.iter().filter(|(_, artifact)| artifact.is_loose_script());
        let places: Vec<_> =
            scripts.filter_map(|(path, it)| Some((path.clone(), it.present_in.keys().next()?.clone()))).collect();
        for (path, root) in places {
            let ignored = facts.is_ignored_now(&root, &path);
            self.edit(&path, |artifact| artifact.ignored = ignored);
        }
    }

    pub(super) fn see_artifact(&mut self, key: &str, (path, root): &Place, file: File, facts: &mut impl Facts) {
        let loose = self.artifacts.get(key).is_some_and(|artifact| artifact.is_loose_script());
        let ignored = loose && facts.is_ignored_now(root, path);
        let is_behind = self.artifacts.get(key).is_some_and(|artifact| artifact.is_behind(root, file.print.blob));
        self.edit(key, |artifact| {
            artifact
                .present_in
                .insert(root.clone(), OnDisk { name: path.clone(), blob: file.print.blob, stamp: file.stamp });
            (artifact.identity, artifact.ignored) = (file.identity, ignored);
        });
        if is_behind {
            return;
        }
        // One that was handed on is in somebody else's commit from the start.
        let is_overwritten = |it: &Artifact| {
            it.committed.is_empty() && it.origin != Origin::HandedOn && !it.print.resembles(&file.print)
        };
        if key == path && self.artifacts.get(key).is_some_and(is_overwritten) {
            self.overwrites.push(((path.clone(), root.clone()), file));
        } else {
            self.keep(key, file.print, file.content);
        }
    }

    /// Call it once the commits are entered. Somebody else's file in a draft's place is not that draft, which
    /// is gone, and must be kept.
    pub(super) fn decide_overwrites(&mut self, facts: &mut impl Facts) {
        for ((path, root), File { print, content, .. }) in std::mem::take(&mut self.overwrites) {
            let Some((key, artifact)) = self.known_as(&path) else { continue };
            let (key, is_uncommitted) = (key.to_owned(), artifact.committed.is_empty());
            if is_uncommitted && facts.others_wrote(Scene::Disk(&root), &path, &print) {
                self.edit(&key, |artifact| _ = artifact.present_in.remove(&root));
            } else {
                self.keep(&key, print, content);
            }
        }
    }

    fn is_untouched(&self, root: &RootId, path: &str, facts: &impl Facts) -> bool {
        let copy = self.artifacts.get(path).and_then(|it| it.present_in.get(root)).filter(|copy| copy.name == path);
        copy.and_then(|copy| copy.stamp).is_some_and(|stamp| facts.stamp(root, path) == Some(stamp))
    }

    fn knows(&self, root: &RootId, path: &str, facts: &impl Facts) -> bool {
        self.known_as(path).is_some()
            || self.receipt(path).is_some()
            || self.was_there(root, path)
            || facts.had(Scene::Disk(root), path)
    }

    /// Whether moving `former` onto somebody else's file would hide work that holds. A script that
    /// nobody has seen yet is only the temporary file of an edit.
    fn overwrites(&self, root: &RootId, former: &str) -> bool {
        let holds = self.state(former).is_some_and(|state| state.holds());
        holds
            && self.artifacts.get(former).is_some_and(|it| it.class != Class::Note && !it.present_in.contains_key(root))
    }

    fn see_departure(&mut self, root: &RootId, path: &str, facts: &impl Facts) -> Option<Newcomer> {
        if self.is_inherited(root, path) && facts.standing(root) != Standing::Neighbours {
            self.vacancies.note(root, path);
        }
        self.see_received_leave(root, path);
        if let Some(key) = self.known_as(path).filter(|(_, it)| it.is_at(root, path)).map(|(key, _)| key.to_owned()) {
            let (_, now) = facts.now();
            self.edit(&key, |artifact| {
                artifact.present_in.remove(root);
                artifact.identity.take_if(|it| now.duration_since(it.born).is_ok_and(|age| age < DISTINCT_AGE));
            });
            let artifact = &self.artifacts[&key];
            let remaining = artifact.present_in.values().next().filter(|_| !artifact.is_anywhere_as(&key));
            if let Some(name) = remaining.map(|copy| copy.name.clone())
                && let Some(class) = facts.class_of(&name)
            {
                self.rename(&key, &name, class);
            } else {
                self.rejoin_twin(&key);
            }
        }
        self.newcomers.remove(&(path.to_owned(), root.clone()))
    }

    /// Every path at or under `place` that the ledger has an entry for.
    fn known_within(&self, root: &RootId, place: &str) -> BTreeSet<String> {
        let from = (Included(place), Unbounded);
        let mut known = BTreeSet::new();
        let mut take = |paths: &mut dyn Iterator<Item = &String>| {
            let near = paths.take_while(|path| path.starts_with(place));
            known.extend(near.filter(|path| names::is_within(path, place)).cloned());
        };
        take(&mut self.artifacts.range::<str, _>(from).map(|(path, _)| path));
        take(&mut self.receipts.range::<str, _>(from).map(|(path, _)| path));
        take(&mut self.shown_as.range::<str, _>(from).map(|(path, _)| path));
        take(&mut self.baseline.files.get(root).into_iter().flat_map(|paths| paths.range::<str, _>(from)));
        take(&mut self.newcomers.range((place.to_owned(), root.clone())..).map(|((path, _), _)| path));
        known
    }
}

/// Whether a file was moved here from another run's work tree, where it had lasted and so holds that run.
fn is_a_neighbours_draft(changes: &TreeChanges, path: &str, file: &File, facts: &impl Facts) -> bool {
    changes.came_from(path).is_some_and(|source| facts.standing(source) == Standing::Neighbours)
        && file.identity.is_some_and(|it| it.born + LASTING <= file.changed)
}
