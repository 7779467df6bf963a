//! The earlier sightings that a new one may continue. `lineage` chooses among them.

use super::artifact::Keeper;
use super::fact::{Evidence, Look, Mark, Number, Relation};
use super::likeness::{ALIKE, NEAR};
use super::sightings::{NEVER, Sighting, Sightings, Stay};
use crate::classes::{Class, is_litter};
use crate::git::RootId;
use crate::names;

/// How many of the files that left unseen a new one is compared with.
const MAX_VANISHED: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub to: Number,
    pub how: How,
    pub likeness: u8,
}

/// The kinds of evidence, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum How {
    /// The same content at the same path, or git says that it put it there.
    Same,
    /// A temporary file, or a near copy, that was moved over it.
    SavedOver,
    /// A near copy under the same name.
    Edited,
    /// A near copy of a file that has just left.
    Renamed,
    /// A near copy of a committed file that left unseen. A checkout may have taken that one away, and both be copies of
    /// a template, so it lasts only while they are alike.
    Succeeded,
    /// It has the name of a file in HEAD, or of one that has just left, and little of its content.
    Rewritten(Departure),
    /// It has the name of a file that has been gone for longer.
    Redrafted,
    /// It is only alike, and nobody saw what happened.
    Guessed,
    /// A near copy of a file elsewhere. Two fresh copies of a template are that too, so it lasts only while they are.
    Lookalike,
}

/// What is known to have become of the file that had a name before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Departure {
    Unseen,
    /// A moment ago, as some tools do to rewrite a file.
    Deleted,
    LongGone,
    MovedOn,
}

impl Link {
    pub fn certain(to: Number, how: How) -> Self {
        Self { to, how, likeness: 100 }
    }
}

impl Sightings {
    /// Draws the links of a new file or version. `leads` are the versions that the evidence names.
    pub(super) fn judge(&mut self, number: Number, evidence: Evidence, leads: &[Number], look: Look) {
        let new = &self.all[&number];
        let (print, (departure, moved_on)) = (&new.stat.print, self.departure_before(new));
        let link = |to: Number, how: &dyn Fn(u8) -> Option<How>| {
            let likeness = self.all[&to].stat.print.likeness(print);
            Some(Link { to, how: how(likeness)?, likeness })
        };
        let same =
            new.names().find_map(|name| self.version(name, print.blob).filter(|it| self.all[it].judged.is_some()));
        // An empty file is the same as any other, unless git has it there now.
        let same = same.filter(|it| !print.blob.is_empty_blob() || leads.contains(it));
        let mut links = Vec::from_iter(same.map(|same| Link::certain(same, How::Same)));

        links.extend(evidence.leads.iter().zip(leads).filter_map(|(lead, to)| {
            // The file that had this name answers for HEAD's, wherever it has been moved to.
            let is_rewrite =
                lead.relation == Relation::Base && lead.path == new.last().path && !lead.print.is_near(print);
            link(moved_on.filter(|_| is_rewrite).unwrap_or(*to), &|likeness| match lead.relation {
                _ if is_rewrite => Some(How::Rewritten(departure)),
                Relation::CheckedOut => Some(How::Same),
                Relation::Base if new.is_version() && lead.path == new.last().path => Some(How::Same),
                Relation::Base | Relation::History if likeness >= NEAR => Some(How::Edited),
                Relation::Base => Some(How::Rewritten(departure)),
                Relation::History => (new.is_version() && new.after_a_gap).then_some(How::Guessed),
                Relation::Removed if likeness >= NEAR => Some(How::Renamed),
                Relation::Removed => (new.after_a_gap && !self.saw_leave(&lead.path, new)).then_some(How::Guessed),
                Relation::Elsewhere => Some(How::Lookalike),
            })
        }));
        for (to, earlier) in new.names().flat_map(|name| self.named(name)) {
            let by_name = (earlier.last().path == new.last().path).then(|| self.by_name_alone(earlier, new, departure));
            let is_its_file = by_name.is_some() && new.is_version() && earlier.is_on_disk() && !earlier.is_prior();
            let near = if is_its_file { How::Same } else { How::Edited };
            links.extend(link(to, &|likeness| if likeness >= NEAR { Some(near) } else { by_name.flatten() }));
        }
        links.extend(
            self.near(print).into_iter().filter_map(|to| link(to, &|_| self.by_content_alone(&self.all[&to], new))),
        );
        let vanished = self.vanished.iter().rev().take(MAX_VANISHED).filter(|_| new.after_a_gap);
        let vanished =
            vanished.filter(|it| self.all[it].last().left == new.stays[0].came && self.is_loose(&self.all[it]));
        links.extend(vanished.filter_map(|to| link(*to, &|likeness| (likeness > ALIKE).then_some(How::Guessed))));

        links.truncate(if same.is_some() { 1 } else { usize::MAX });
        if let Some(link) = links
            .iter()
            .min_by_key(|link| link.how)
            .filter(|link| link.how <= How::Renamed && self.all[&link.to].is_version())
        {
            self.link_to_what_others_changed(link.to, number);
        }
        links.into_iter().for_each(|link| self.link(number, link));
        let new = self.edit(number);
        (new.beside, new.on_branches) = (evidence.beside, evidence.on_branches);
        self.publish(number, look);
    }

    /// A new version is the file on disk that has its name and content, if there is one. Where that is still young,
    /// the two are judged as one, on what both know.
    pub(super) fn judge_committed(
        &mut self,
        version: Number,
        root: Option<&RootId>,
        evidence: Evidence,
        leads: &[Number],
        look: Look,
    ) {
        let (path, blob) = (&self.all[&version].last().path, self.all[&version].stat.print.blob);
        let commit = self.all[&version].commits.first().map(|it| it.0);
        let on_disk = root.into_iter().chain(self.places.keys()).filter_map(|root| self.at(root, path));
        let earlier = self.named(path).filter(|(_, it)| !it.is_version() && !blob.is_empty_blob()).map(|it| it.0);
        let Some(file) = on_disk.chain(earlier).find(|file| self.all[file].stat.print.blob == blob) else {
            self.edit(version).in_commit = commit;
            return self.judge(version, evidence, leads, look);
        };
        if self.young.contains(&file) {
            self.edit(file).in_commit = commit;
            self.judge(file, evidence, leads, look);
        }
        self.link(version, Link::certain(file, How::Same));
        self.publish(version, look);
    }

    /// A version of others may be of a file that is known: they may have squashed even one of the run's.
    pub(super) fn link_to_namesakes(&mut self, version: Number) {
        let new = &self.all[&version];
        let near = self.named(&new.last().path).filter(|(_, earlier)| earlier.stat.print.is_near(&new.stat.print));
        for to in near.map(|it| it.0).collect::<Vec<_>>() {
            self.link(version, Link::certain(to, How::Edited));
        }
    }

    /// Git has brought `file` from a version of others. They may have edited or renamed one that is known.
    fn link_to_what_others_changed(&mut self, version: Number, file: Number) {
        let (theirs, Stay { root, path, .. }) = (&self.all[&version], self.all[&file].last());
        let rank = |it: &Sighting| it.claim.as_ref().map(|claim| claim.rank);
        let is_committed =
            |it: &Sighting| it.commits.iter().any(|it| it.1 == Keeper::Commit) && rank(it) < rank(theirs);
        let is_known = |(_, it): &(Number, &Sighting)| {
            it.is_prior() && it.edited == 0 || is_committed(it) || it.is_mentioned() && rank(it) < rank(theirs)
        };
        let is_edited = |(_, it): &(Number, &Sighting)| is_committed(it) && it.stat.print.resembles(&theirs.stat.print);
        let rewritten = How::Rewritten(Departure::Unseen);
        let edited =
            self.named(path).find(is_edited).filter(|_| theirs.last().path == *path).map(|it| (it.0, rewritten));
        let near: Vec<_> = self.near(&theirs.stat.print).into_iter().map(|it| (it, &self.all[&it])).collect();
        let is_copy = near.iter().any(|(other, it)| *other != file && it.is_on_disk() && it.last().root == *root);
        let renamed = near.into_iter().find(is_known).filter(|_| !is_copy).map(|it| (it.0, How::Renamed));
        if let Some((to, how)) = edited.or(renamed).filter(|_| theirs.commits.is_empty() || theirs.is_mentioned()) {
            self.link(version, Link::certain(to, how));
        }
    }

    /// A script that nobody has seen yet is only the temporary file of an edit.
    pub(super) fn link_saved_over(&mut self, file: Number, onto: Number) {
        let (moved, target) = (&self.all[&file], &self.all[&onto]);
        let is_unseen_script = moved.stays.iter().all(|stay| stay.class.is_none_or(|class| class == Class::Script))
            && !moved.marks.contains(&Mark::Listed)
            && !self.named(&moved.last().path).any(|(_, it)| it.is_version())
            && moved.links.iter().all(|link| link.how > How::Renamed)
            && !moved.is_prior();
        if target.judged.is_some() && (is_unseen_script || moved.stat.print.is_near(&target.stat.print)) {
            self.link(file, Link::certain(onto, How::SavedOver));
        }
    }

    /// Copied first and removed later is a rename too.
    pub(super) fn link_copies_of(&mut self, file: Number) {
        let original = &self.all[&file];
        let is_copy = |it: &Sighting| it.is_on_disk() && !it.is_prior() && it.last().root == original.last().root;
        let mut copies = if original.is_prior() { self.near(&original.stat.print) } else { Vec::new() };
        copies.retain(|copy| is_copy(&self.all[copy]) && self.all[copy].links.iter().all(|link| link.to != file));
        copies.into_iter().for_each(|copy| self.link(copy, Link::certain(file, How::Lookalike)));
    }

    fn by_name_alone(&self, earlier: &Sighting, new: &Sighting, departure: Departure) -> Option<How> {
        let (stay, came) = (earlier.last(), new.stays[0].came);
        let was_replaced = stay.left <= came
            && departure != Departure::LongGone
            && stay.root == new.last().root
            && self.is_loose(earlier);
        // It may have been written to again since it was committed.
        let is_in_place = new.is_version() && earlier.is_on_disk() && earlier.edited_in >= came;
        Some(if was_replaced || is_in_place { How::Rewritten(departure) } else { How::Redrafted })
    }

    fn by_content_alone(&self, earlier: &Sighting, new: &Sighting) -> Option<How> {
        let stay = earlier.last();
        if earlier.is_prior() && !stay.witnessed && stay.left == new.stays[0].came && stay.root == new.last().root {
            Some(if self.is_loose(earlier) || !new.after_a_gap { How::Renamed } else { How::Succeeded })
        } else if self.is_loose(earlier) {
            // What was never committed cannot be in two places.
            (new.is_version() || !earlier.is_on_disk()).then_some(How::Renamed)
        } else {
            let is_beside = earlier.is_on_disk() && earlier.last().root == new.last().root;
            (new.stat.print.is_telling() && !is_beside).then_some(How::Lookalike)
        }
    }

    /// Whether it is a file whose content no commit has, so that no checkout has taken it away.
    fn is_loose(&self, file: &Sighting) -> bool {
        !file.is_version() && self.version(&file.last().path, file.stat.print.blob).is_none()
    }

    /// With the file, if it has moved on.
    fn departure_before(&self, new: &Sighting) -> (Departure, Option<Number>) {
        let place = new.last();
        let mut earlier = self.named(&place.path).filter_map(|(number, file)| {
            let at = file
                .stays
                .iter()
                .rposition(|it| it.root.is_some() && it.root == place.root && it.path == place.path)?;
            Some((number, &file.stays[at], file.stays.get(at + 1)))
        });
        match earlier.next() {
            Some((file, _, Some(next))) if !is_litter(names::split(&next.path).1) => (Departure::MovedOn, Some(file)),
            Some((_, stay, _)) if stay.ended_long_before(new) && !new.after_a_checkout => (Departure::LongGone, None),
            Some((_, stay, _)) if stay.witnessed || stay.left < new.stays[0].came => (Departure::Deleted, None),
            _ => (Departure::Unseen, None),
        }
    }

    /// Whether the file at this path was seen to go before the new one came.
    fn saw_leave(&self, path: &str, new: &Sighting) -> bool {
        let mut stays = self.named(path).flat_map(|(_, file)| &file.stays).filter(|stay| stay.path == path);
        stays.any(|stay| stay.left != NEVER && (stay.witnessed || stay.left < new.stays[0].came))
    }
}
