//! Hands the scanner the commits that the run has made, and notes which artifacts have reached a remote.

use donegate_rules::attribution::{Commit, Keeper, Ledger, Owner, Scanner, Standing, TreeChanges, World as _};
use donegate_watchers::{History, Id, MadeCommit, RefMove, Repository, Step};

use super::world::World;

/// How many fetched tips of one look are searched for the run's artifacts. Pushed tips all are.
const FETCHED_TIPS_SEARCHED: usize = 64;

/// Returns each new commit, and whose it is. A tool's snapshot is nobody's.
pub(super) fn enter(
    scanner: &mut Scanner,
    ledger: &mut Ledger,
    repository: &Repository,
    moves: &[RefMove],
    world: &mut World,
) -> Vec<(Id, Standing)> {
    let (common_dir, mut entered) = (repository.common_dir(), Vec::new());
    for step in world.histories.of(common_dir).advance(repository, moves) {
        let others = match step {
            Step::Arrived(tips) => tips,
            Step::Made(commit)
                if world.is_from_a_side_worktree(&commit) && !world.has_merged(commit.id, repository) =>
            {
                world.histories.of(common_dir).postpone(commit.id);
                continue;
            }
            Step::Made(commit) => match world.standing_of_commit(&commit, repository) {
                standing if standing != Standing::Neighbours && world.cutoff.is_none_or(|it| commit.time < it) => {
                    enter_own(scanner, ledger, repository, &commit, standing, world);
                    if commit.is_doubtful {
                        vec![commit.id]
                    } else {
                        world.histories.of(common_dir).credit_own(commit.id);
                        entered.push((commit.id, standing));
                        continue;
                    }
                }
                _ => vec![commit.id],
            },
        };
        entered.extend(others.iter().map(|commit| (*commit, Standing::Neighbours)));
        world.histories.of(common_dir).credit_others(others);
    }
    entered
}

fn enter_own(
    scanner: &mut Scanner,
    ledger: &mut Ledger,
    repository: &Repository,
    made: &MadeCommit,
    standing: Standing,
    world: &mut World,
) {
    let mut made = made.clone();
    // An editor's checkpoint may have no parent, and would seem to add every file.
    if made.keeper == Keeper::Nothing && made.parents.is_empty() {
        made.parents.extend(world.head(&world.scope.territory.home.id));
    }
    let changes = repository.changes(&made);
    let owner = match standing {
        _ if made.is_doubtful => Owner::Doubtful,
        Standing::Own => Owner::Run,
        _ => Owner::Contested,
    };
    let added = changes.iter().filter(|it| it.old.is_none() && made.keeper == Keeper::Commit).map(|it| &it.path);
    let forced = added.filter(|path| world.scope.may_have_class(path) && world.scope.ignore.covers_file(path));
    if forced.filter(|path| world.forced.insert((*path).clone())).count() > 0 {
        see_forced(scanner, ledger, world);
    }
    // A stash has its untracked files in a third parent.
    let untracked = made.parents.get(2).copied().filter(|_| made.keeper == Keeper::Stash);
    let commit = Commit {
        id: made.id,
        repository: repository.common_dir(),
        root: made.place.as_ref(),
        owner,
        keeper: made.keeper,
        time: made.time,
        parts: made.tracked.into_iter().chain([made.id]).chain(untracked).collect(),
        bases: made.parents.iter().copied().chain(made.previous.filter(|it| !made.parents.contains(it))).collect(),
    };
    scanner.see_commit(ledger, &commit, &changes, world);
}

/// No event comes from an ignored folder, so what the run has committed there is looked at each time.
pub(super) fn see_forced(scanner: &mut Scanner, ledger: &mut Ledger, world: &mut World) {
    let (watcher, scope, paths) = (world.watcher, world.scope, world.forced.clone());
    for root in watcher.roots().filter(|root| !paths.is_empty() && scope.territory.covers(root)) {
        let present = paths.iter().filter(|path| world.stamp(&root.id, path).is_some()).cloned().collect();
        scanner.see_files(
            ledger,
            &TreeChanges { present, swept: paths.clone(), ..TreeChanges::none(root.id.clone()) },
            world,
        );
    }
}

pub(super) fn note_pushes(ledger: &mut Ledger, repository: &Repository, moves: &[RefMove], history: &History) {
    let tips = moves.iter().rev().filter_map(RefMove::on_remote).filter(|(tip, _)| !history.was_marked(*tip));
    let (pushed, fetched): (Vec<_>, Vec<_>) = tips.partition(|(_, by_push)| *by_push);
    for (tip, by_push) in pushed.into_iter().chain(fetched.into_iter().take(FETCHED_TIPS_SEARCHED)) {
        let found = ledger.entries().filter(|(path, artifact, _)| {
            let is_alike = |blob| repository.fingerprint(blob).resembles(&artifact.print);
            let is_ours =
                |blob| artifact.has_had(blob) || (!artifact.committed.is_empty() && (by_push || is_alike(blob)));
            !artifact.pushed && artifact.names(path).any(|name| repository.blob_at(tip, name).is_some_and(is_ours))
        });
        ledger.mark_pushed(found.map(|(_, artifact, _)| artifact.number).collect());
    }
}
