//! Chooses each sighting's link, and so sorts a group of sightings into lineages. It is run anew whenever a fact
//! touches the group, so a wrong guess needs no undoing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::fact::{Look, Mark, Number, Owner};
use super::likeness::{ALIKE, STILL_NEAR};
use super::links::{Departure, How, Link};
use super::sightings::{Claim, NEVER, Sighting, Sightings};
use crate::classes::is_litter;
use crate::names;

/// A sighting, the link that it takes, and whether that is certain.
pub(super) type Chosen = (Number, Link, bool);

/// One file, through all its names, contents and worktrees.
pub(super) struct Lineage<'a> {
    pub members: Vec<(Number, &'a Sighting)>,
    /// The earliest.
    pub claim: Option<&'a Claim>,
    pub links: Vec<Chosen>,
    /// Another file of the run's that this one is guessed to have become.
    pub may_have_become: Option<Number>,
}

impl Lineage<'_> {
    pub fn is_others(&self) -> bool {
        self.claim.is_some_and(|claim| claim.owner == Owner::Others)
    }

    fn latest(&self) -> Option<&Sighting> {
        self.members.iter().map(|(_, it)| *it).max_by_key(|it| it.edited)
    }

    /// Whether it was in the same work tree as `file` at that time, under a name that is no backup's.
    fn was_beside(&self, file: &Sighting, look: Look) -> bool {
        let Some(place) = file.stay_at(look) else { return false };
        let mut stays = self.members.iter().filter_map(|(_, it)| it.stay_at(look));
        stays.any(|stay| stay.root == place.root && !is_litter(names::split(&stay.path).1))
    }
}

pub(super) fn derive<'a>(sightings: &'a Sightings, group: &[Number]) -> Vec<Lineage<'a>> {
    let members = group.iter().map(|number| (*number, &sightings.all[number]));
    let alone = |member: (Number, &'a Sighting)| Lineage {
        members: vec![member],
        claim: member.1.claim.as_ref(),
        links: Vec::new(),
        may_have_become: None,
    };
    let mut links: Vec<_> =
        members.clone().flat_map(|(from, it)| it.links.iter().map(move |link| (from, it, *link))).collect();
    if links.is_empty() {
        return members.map(alone).collect();
    }
    links.sort_by_cached_key(|(from, new, link)| (turn(new, link), *from, Reverse(link.to)));
    let mut lineages: HashMap<_, _> = members.map(|member| (member.0, alone(member))).collect();
    let mut lineage_of: HashMap<_, _> = group.iter().map(|number| (*number, *number)).collect();
    let mut linked = HashSet::new();
    for (from, new, link) in links {
        let mut pair = [lineage_of[&from], lineage_of[&link.to]];
        if pair[0] == pair[1] || (linked.contains(&from) && link.how != How::SavedOver) {
            continue;
        }
        let Some(is_certain) = weigh(sightings, new, link, &lineages[&pair[0]], &lineages[&pair[1]]) else { continue };
        linked.extend((link.how != How::SavedOver).then_some(from));
        if link.how == How::Guessed && !lineages[&pair[1]].is_others() {
            // Were the two made one, a draft could drop out of sight on a guess.
            lineages.entry(pair[1]).and_modify(|earlier| earlier.may_have_become = Some(from));
            continue;
        }
        pair.sort_by_key(|it| lineages[it].members.len());
        let [small, large] = pair;
        let (Some(small), Some(joined)) = (lineages.remove(&small), lineages.get_mut(&large)) else { continue };
        lineage_of.extend(small.members.iter().map(|(number, _)| (*number, large)));
        joined.claim = joined.claim.into_iter().chain(small.claim).min_by_key(|claim| claim.rank);
        joined.may_have_become = joined.may_have_become.or(small.may_have_become);
        joined.members.extend(small.members);
        joined.links.extend(small.links.into_iter().chain([(from, link, is_certain)]));
    }
    lineages.into_values().collect()
}

/// What is certain comes first, then near copies, then names and guesses: each in the order in which it happened, the
/// best evidence of a look first. Lookalikes come after, since they are weighed by what both lineages have become.
fn turn(new: &Sighting, link: &Link) -> (u8, Look, How, Reverse<u8>) {
    let has_lookalike = || new.links.iter().any(|it| it.how == How::Lookalike);
    let has_name = || new.links.iter().any(|it| matches!(it.how, How::Rewritten(_)));
    let (round, rank) = match link.how {
        How::Same | How::SavedOver => (0, link.how),
        How::Edited | How::Renamed | How::Succeeded => (1, link.how),
        How::Lookalike => (3, link.how),
        _ if has_lookalike() => (4, link.how),
        How::Guessed if has_name() => (4, link.how),
        How::Guessed | How::Rewritten(_) | How::Redrafted => (2, How::Guessed),
    };
    // A version that evidence only mentions is older than the look that mentions it.
    let is_older = new.is_prior() || new.is_mentioned();
    (round, if is_older { 0 } else { new.stays[0].came }, rank, Reverse(link.likeness))
}

/// `None` where `new` cannot continue the `earlier` lineage. Otherwise whether it certainly does.
fn weigh(sightings: &Sightings, new: &Sighting, link: Link, own: &Lineage, earlier: &Lineage) -> Option<bool> {
    let takes_over =
        own.claim.zip(earlier.claim).is_some_and(|(own, its)| own.rank < its.rank && own.owner != its.owner);
    if takes_over && (link.how > How::Renamed || (link.how == How::SavedOver && own.is_others())) {
        return None;
    }
    if link.how <= How::SavedOver || new.is_prior() {
        return Some(true);
    }
    // A file that is there beside another is a copy of it, and new.
    let is_member = |number| earlier.members.iter().any(|(it, _)| *it == number);
    let shares_commit =
        |it: &Sighting| it.commits.iter().any(|it| Some(it.0) == new.in_commit) && it.last().path != new.last().path;
    if new.beside.iter().filter_map(|(path, blob)| sightings.version(path, *blob)).any(is_member)
        || earlier.members.iter().any(|(_, it)| shares_commit(it))
    {
        return None;
    }
    let judged = new.judged.unwrap_or(NEVER);
    // The commit that renamed a file says more than the work tree, which may have moved on.
    let is_committed_move = link.how == How::Renamed && new.in_commit.is_some() && sightings.all[&link.to].is_version();
    let was_beside = !is_committed_move && earlier.was_beside(new, judged);
    // Unless it outlived somebody else's file: that was put aside while it was rewritten, or moved in two steps.
    let is_owed = link.how != How::Lookalike && own.members.iter().any(|(_, it)| it.marks.contains(&Mark::Listed));
    if was_beside && (!earlier.is_others() || is_owed || earlier.was_beside(new, new.last().left.saturating_sub(1))) {
        return None;
    }
    let is_certain = match link.how {
        How::Same | How::SavedOver | How::Edited | How::Renamed => true,
        How::Rewritten(Departure::MovedOn) if !earlier.is_others() => return None,
        How::Rewritten(Departure::LongGone) | How::Redrafted if earlier.is_others() => return None,
        How::Rewritten(_) | How::Redrafted if own.is_others() && !new.is_mentioned() => return None,
        How::Rewritten(departure) => departure == Departure::Unseen || link.likeness > ALIKE,
        How::Redrafted => can_be_redrafted(earlier, new).then_some(false)?,
        How::Guessed => false,
        How::Succeeded | How::Lookalike => {
            let likeness = own.latest()?.stat.print.likeness(&earlier.latest()?.stat.print);
            (likeness >= STILL_NEAR).then_some(link.how == How::Succeeded)?
        }
    };
    Some(is_certain && !was_beside)
}

/// A draft that is in no work tree and on no branch is replaced by the next at its name.
fn can_be_redrafted(earlier: &Lineage, new: &Sighting) -> bool {
    let (members, came) = (earlier.members.iter().map(|(_, it)| *it), new.stays[0].came);
    let stays = members.clone().flat_map(|it| &it.stays).filter(|stay| stay.class.is_some() && stay.came <= came);
    let is_kept = |it: &Sighting| !it.commits.is_empty() && new.on_branches.contains(&it.stat.print.blob);
    stays.max_by_key(|stay| stay.number).is_some_and(|stay| stay.path == new.last().path)
        && !members.clone().any(|it| it.stay_at(new.judged.unwrap_or(came)).is_some() || is_kept(it))
}
