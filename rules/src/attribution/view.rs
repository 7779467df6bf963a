//! Shows lineages as artifacts.

use std::collections::{BTreeMap, BTreeSet};

use super::artifact::{Artifact, Keeper, OnDisk, Origin};
use super::fact::{Mark, Number, Owner};
use super::lineage::{Chosen, Lineage};
use super::links::How;
use super::sightings::{Sighting, Sightings, Stay};
use crate::classes::Class;

/// How many committed contents of an artifact are remembered, to know it again on a remote.
const REMEMBERED_CONTENTS: usize = 16;
const NO_RECORD: &str = "it seems to be a colleague's, though git has no record of how its commit came here";

/// The artifacts among the lineages of one group, each with the path under which it is shown.
pub(super) fn artifacts(sightings: &Sightings, lineages: &[Lineage]) -> Vec<(String, Artifact)> {
    let mut shown: Vec<_> = lineages
        .iter()
        .flat_map(|lineage| guesses(sightings, lineage).filter_map(move |guess| artifact(sightings, lineage, guess)))
        .collect();
    shown.sort_by_key(|(_, artifact)| (artifact.is_deleted(), std::cmp::Reverse(artifact.number)));
    // A deleted artifact whose name another has taken is shown under a free one, its own or that other's.
    for at in 0..shown.len() {
        let (path, artifact) = &shown[at];
        let Some((_, taker)) = shown[..at].iter().find(|(other, _)| artifact.is_deleted() && other == path) else {
            continue;
        };
        let is_free = |name: &&String| {
            shown.iter().all(|(other, it)| other != *name && it.present_in.values().all(|copy| copy.name != **name))
        };
        if let Some(free) = artifact.former_paths.iter().chain(&taker.former_paths).find(is_free).cloned() {
            let (path, artifact) = &mut shown[at];
            artifact.former_paths.remove(&free);
            artifact.former_paths.insert(std::mem::replace(path, free));
        }
    }
    shown
}

/// Of somebody else's lineage only the parts are shown that a guess ties to it. Any other is shown whole.
fn guesses<'a>(sightings: &'a Sightings, lineage: &'a Lineage) -> impl Iterator<Item = Option<&'a Chosen>> {
    let guesses = lineage.links.iter().filter(|it| lineage.is_others() && is_guess(sightings, it));
    guesses.map(Some).chain((!lineage.is_others()).then_some(None))
}

fn is_guess(sightings: &Sightings, (from, _, is_certain): &Chosen) -> bool {
    !is_certain && sightings.all[from].claim.as_ref().is_none_or(|it| it.owner != Owner::Others)
}

fn artifact(sightings: &Sightings, lineage: &Lineage, guess: Option<&Chosen>) -> Option<(String, Artifact)> {
    let (claim, part) = (lineage.claim?, guess.map(|(from, ..)| tied_to(*from, sightings, lineage)));
    let is_shown = |(number, _): &&(Number, &Sighting)| part.as_ref().is_none_or(|part| part.contains(number));
    let mut members: Vec<_> = lineage.members.iter().filter(is_shown).copied().collect();
    members.sort_by_key(|(number, _)| *number);
    let marks = || members.iter().flat_map(|(_, it)| &it.marks);
    let &(number, eldest) = members.first().filter(|_| !marks().any(|mark| *mark == Mark::Withdrawn))?;

    // A deliverable that is moved among the plans or the notes is deleted, as if it had left the classes.
    let stays = members.iter().flat_map(|(_, it)| &it.stays);
    let weight = |stay: &Stay| stay.class.map(|class| (class != Class::Note, class != Class::Plan));
    let heaviest = stays.clone().filter_map(weight).max()?;
    let counts = |stay: &&Stay| weight(stay) == Some(heaviest);
    let (mut first_use, mut classes) = (BTreeMap::new(), Vec::new());
    for stay in stays.clone().filter(counts) {
        first_use.entry(&stay.path).and_modify(|it| *it = stay.number.min(*it)).or_insert(stay.number);
        classes.extend(stay.class.filter(|class| !classes.contains(class)));
    }
    // An old name in one worktree does not displace the new one in another.
    let mut copies: Vec<_> = members.iter().filter(|(_, it)| it.is_on_disk() && counts(&it.last())).collect();
    copies.sort_by_key(|(_, it)| first_use[&it.last().path]);
    let name =
        copies.last().map(|(_, it)| it.last()).or_else(|| stays.filter(counts).max_by_key(|stay| stay.number))?;
    let class = name.class?;

    let age = |(_, it): &&(Number, &Sighting)| (content_age(sightings, it), !it.is_version());
    let (_, latest) = copies.iter().copied().max_by_key(age).or_else(|| members.iter().max_by_key(age))?;
    let on_disk = |it: &Sighting| OnDisk { name: it.last().path.clone(), blob: it.stat.print.blob };
    let versions = members.iter().filter(|(_, it)| !it.commits.is_empty());
    let mut committed: Vec<_> =
        versions.clone().rev().map(|(_, it)| it.stat.print.blob).take(REMEMBERED_CONTENTS).collect();
    committed.reverse();
    let origin = members.iter().find_map(|(_, it)| it.claim.as_ref()?.origin.clone());
    let artifact = Artifact {
        number,
        class,
        origin: claim.origin.clone().filter(|_| part.is_none()).or(origin).unwrap_or(Origin::HandedOn),
        first_seen: eldest.first_seen,
        print: latest.stat.print.clone(),
        mode: latest.stat.mode,
        kept: eldest.kept,
        present_in: copies.iter().filter_map(|(_, it)| Some((it.last().root.clone()?, on_disk(it)))).collect(),
        former_paths: first_use.into_keys().filter(|path| **path != name.path).cloned().collect::<BTreeSet<_>>(),
        committed,
        kept_by: versions.flat_map(|(_, it)| &it.commits).map(|it| it.1).max().unwrap_or(Keeper::Nothing),
        noticed: classes.iter().any(|class| class.is_document()) || marks().any(|mark| *mark == Mark::Listed),
        classes,
        contested: claim.owner == Owner::Contested,
        doubt: match guess {
            Some((_, link, _)) => Some(format!(
                "it may be {}, which is not the run's: {}",
                sightings.all[&link.to].last().path,
                reason(link.how)
            )),
            None if claim.owner == Owner::Doubtful => Some(NO_RECORD.to_owned()),
            None => lineage.may_have_become.filter(|_| copies.is_empty()).map(|later| {
                format!("it may have become {}: {}", sightings.all[&later].last().path, reason(How::Guessed))
            }),
        },
        ignored: eldest.marks.iter().rev().find(|mark| matches!(mark, Mark::Ignored(_))) == Some(&Mark::Ignored(true)),
        pushed: marks().any(|mark| *mark == Mark::Pushed),
        clearance: eldest
            .marks
            .iter()
            .rev()
            .find_map(|mark| match mark {
                Mark::Cleared(clearance, its_class) if *its_class == class => Some(Some(clearance.clone())),
                Mark::Reopened => Some(None),
                _ => None,
            })
            .flatten(),
    };
    Some((name.path.clone(), artifact))
}

/// The sightings that are tied to this one by more than a guess.
fn tied_to(first: Number, sightings: &Sightings, lineage: &Lineage) -> BTreeSet<Number> {
    let mut ties = BTreeMap::<_, Vec<_>>::new();
    for (from, link, _) in lineage.links.iter().filter(|it| !is_guess(sightings, it)) {
        ties.entry(*from).or_default().push(link.to);
        ties.entry(link.to).or_default().push(*from);
    }
    let (mut part, mut stack) = (BTreeSet::new(), vec![first]);
    while let Some(number) = stack.pop() {
        part.insert(number);
        stack.extend(ties.remove(&number).into_iter().flatten());
    }
    part
}

/// A checkout brings no new content: an untouched file is as old as its version.
fn content_age(sightings: &Sightings, sighting: &Sighting) -> Number {
    let version =
        sightings.version(&sighting.last().path, sighting.stat.print.blob).filter(|_| sighting.edited_in == 0);
    version.map_or(sighting.edited, |version| sightings.all[&version].edited.min(sighting.edited))
}

/// How each sighting of a lineage was traced to an earlier one, for a person.
pub(super) fn trail(sightings: &Sightings, lineage: &Lineage) -> Vec<String> {
    let mut steps = Vec::new();
    for (_, sighting) in &lineage.members {
        let moves = sighting.stays.windows(2).filter(|pair| pair[0].path != pair[1].path);
        steps.extend(moves.map(|pair| (pair[1].number, format!("{} was moved to {}.", pair[0].path, pair[1].path))));
    }
    for (from, link, _) in lineage.links.iter().filter(|(_, link, _)| link.how != How::Same) {
        let (new, earlier) = (&sightings.all[from].stays[0].path, &sightings.all[&link.to].last().path);
        if new != earlier || link.how != How::Edited {
            steps.push((*from, format!("{new} continues {earlier}: {}.", reason(link.how))));
        }
    }
    steps.sort();
    steps.into_iter().map(|(_, step)| step).collect()
}

fn reason(how: How) -> &'static str {
    match how {
        How::Same => "it has the same path and content",
        How::SavedOver => "it was saved over that file",
        How::Edited | How::Renamed | How::Succeeded => "it is a near copy, and took that file's place",
        How::Rewritten(_) | How::Redrafted => "it was written at that file's name",
        How::Guessed => "the two are alike, and the server did not see what happened",
        How::Lookalike => "the two are nearly the same",
    }
}
