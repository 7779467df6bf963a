//! Asks the remotes about the artifacts and the items that were pushed, with the run unlocked meanwhile.

use std::collections::HashMap;
use std::time::Instant;

use donegate_rules::error::Result;
use donegate_rules::items::Kind;
use donegate_rules::verdict::{Artifact, Class, Clearance};
use donegate_watchers::{Id, Repository};

use super::Evidence;
use super::landed::{Inquiry, Landing, NETWORK_BUDGET, Question, Remotes, tells_of_push_by_url};
use crate::server::runs::{Look, NewRun, OpenRun, RunTable};
use crate::server::store::Batch;
use crate::system::environment;

const REMOTES: RunTable<Remotes> = RunTable::new("remotes");

/// In rounds, each of which has a name only once. There is one, unless two drafts have had the same path, or a
/// file's items were pushed at different times.
fn questions(open: &OpenRun) -> Result<Vec<Vec<Question>>> {
    let mut rounds: Vec<Vec<Question>> = Vec::new();
    let mut asked_about = HashMap::new();
    let artifacts = open.ledger.holding().filter(|(_, it)| it.pushed || !it.committed.is_empty());
    let for_items = open.pushed_items().into_iter().map(|((path, versions), items)| Question {
        path: path.to_owned(),
        needs_code: items.iter().any(|item| item.kind == Kind::PlannedFile),
        versions: versions.iter().map(Id::to_string).collect(),
        items: items.iter().map(|item| item.id.clone()).collect(),
        ..Question::default()
    });
    for question in artifacts.map(|(path, artifact)| question(open, path, artifact)).chain(for_items.map(Ok)) {
        let question = question?;
        let round = question.names().filter_map(|name| asked_about.get(name)).max().map_or(0, |last| last + 1);
        asked_about.extend(question.names().map(|name| (name.to_owned(), round)));
        rounds.resize_with(rounds.len().max(round + 1), Vec::new);
        rounds[round].push(question);
    }
    Ok(rounds)
}

fn question(open: &OpenRun, path: &str, artifact: &Artifact) -> Result<Question> {
    let mut others = open.ledger.entries().filter(|(_, it, _)| it.number != artifact.number);
    let has_namesake =
        others.any(|(other, it, _)| it.names(other).any(|name| artifact.names(path).any(|it| it == name)));
    // What is on disk may be somebody else's by now, which git has put there.
    let (versions, uncommitted) = match &artifact.committed[..] {
        [] => (std::slice::from_ref(&artifact.print.blob), open.content(path)?.filter(|_| !has_namesake)),
        committed => (committed, None),
    };
    Ok(Question {
        number: artifact.number,
        path: path.to_owned(),
        other_names: artifact.former_paths.iter().cloned().collect(),
        has_namesake,
        needs_code: open.has_been(artifact, |class| class == Class::Spec),
        versions: versions.iter().map(Id::to_string).collect(),
        items: Vec::new(),
        uncommitted,
    })
}

/// While the remote was asked, the artifact may have been renamed, rewritten or deferred, and its path taken.
fn record_landing(open: &mut OpenRun, asked: &Question, landing: &Landing) {
    if !asked.items.is_empty() {
        if landing.is_pull_request() {
            open.accept_items(&asked.path, &asked.items);
            open.note(format!("What is unfinished in {} was accepted: {landing}", asked.path));
            open.durable = true;
        }
        return;
    }
    let versions = || asked.versions.iter().filter_map(|blob| Id::parse(blob.as_bytes()));
    let is_the_one = |it: &Artifact| it.number == asked.number && versions().any(|blob| it.has_had(blob));
    let Some((path, artifact)) = open.ledger.holding().find(|(_, artifact)| is_the_one(artifact)) else { return };
    let path = &path.to_owned();
    if open.has_been(artifact, |class| class == Class::Spec) {
        open.items.note_landing(artifact, landing.vouchers.clone());
    }
    let (evidence, by_pull_request) = (landing.with_files(), landing.is_pull_request());
    open.ledger.clear_artifact(asked.number, Clearance::Landed { evidence, by_pull_request });
    open.note(format!("{path} landed: {landing}"));
    open.durable = true;
}

/// No watcher follows an ended run, so its tracking references are searched as they are now.
fn find_later_pushes(open: &mut OpenRun) {
    let Ok(repository) = Repository::open_as_it_is(&open.run.territory.home.common_dir) else { return };
    let on_a_remote = |path: &str| repository.remote_tips().any(|tip| repository.blob_at(tip, path).is_some());
    let pushed = open.ledger.holding().filter(|(path, artifact)| !artifact.pushed && on_a_remote(path));
    open.ledger.mark_pushed(pushed.map(|(_, artifact)| artifact.number).collect());
}

impl Evidence {
    /// Whether the remote is worth asking about what holds this run.
    pub fn has_pushed_work(&self, open: &mut OpenRun, transcript: Option<&str>) -> bool {
        if !open.run.has_remote {
            return false;
        }
        open.run.pushes_unseen |= transcript.is_some_and(tells_of_push_by_url);
        let (is_told, common_dir) = (open.run.pushes_unseen, open.run.territory.home.common_dir.clone());
        let may_push_unseen = || is_told || self.landings.has_branch_bound_to_url(&common_dir);
        open.note_pushed_items(may_push_unseen);
        let any = |test: fn(&Artifact) -> bool| open.ledger.holding().any(|(_, artifact)| test(artifact));
        any(|it| it.pushed)
            || !open.pushed_items().is_empty()
            || (any(|it| !it.committed.is_empty()) && may_push_unseen())
    }

    /// Notes the remotes as they are at a run's registration.
    pub fn snapshot_remotes(&self, new: &mut NewRun) -> Result<()> {
        let (home, env) = (&new.run.territory.home, environment::or_current(new.environment.clone()));
        let remotes = Remotes::snapshot(&home.work_tree, &home.common_dir, &env)?;
        (new.run.has_remote, new.run.pushes_unseen) = (!remotes.is_empty(), remotes.tracks_few_branches);
        // So that no claim has to read the settings, unless they change.
        new.run.has_remote.then(|| self.landings.has_branch_bound_to_url(&new.run.territory.home.common_dir));
        REMOTES.put(&mut new.rows, &new.run.id, "", &remotes);
        Ok(())
    }

    /// Gives the run `to` the remotes of the run `from`.
    pub fn copy_remotes(&self, batch: &mut Batch, from: &str, to: &str) -> Result<()> {
        REMOTES.get(&self.store, from, "")?.inspect(|remotes| REMOTES.put(batch, to, "", remotes));
        Ok(())
    }

    /// For a run, live or ended, that is not making a claim.
    pub fn ask_remotes_if_pushed(&self, id: &str) -> Result<Vec<String>> {
        let worth_asking = self.runs.with_run(id, Look::AsItIs, |open| {
            if open.run.has_remote && !open.run.is_live() {
                find_later_pushes(open);
            }
            Ok(self.has_pushed_work(open, None))
        })?;
        if worth_asking { self.ask_remotes(id) } else { Ok(Vec::new()) }
    }

    /// Clears what has landed. Returns what a hold should say of the rest.
    pub fn ask_remotes(&self, id: &str) -> Result<Vec<String>> {
        let remotes = REMOTES.get(&self.store, id, "")?.unwrap_or_default();
        let (rounds, commits, environment) = self.runs.with_run(id, Look::AsItIs, |open| {
            Ok((questions(open)?, open.own_commits()?.into_iter().collect(), open.environment.clone()))
        })?;
        let env = environment::or_current(environment);
        let forges = &self.settings.current().forges;
        let (deadline, mut notes) = (Instant::now() + NETWORK_BUDGET, Vec::new());
        for questions in &rounds {
            let budget = deadline.saturating_duration_since(Instant::now());
            let answer = self.landings.ask(&Inquiry {
                remotes: &remotes,
                questions,
                commits: &commits,
                env: &env,
                forges,
                budget,
            });
            self.runs.with_run(id, Look::AsItIs, |open| {
                let landed =
                    questions.iter().filter_map(|question| Some((question, answer.landed.get(&question.path)?)));
                landed.for_each(|(question, landing)| record_landing(open, question, landing));
                Ok(())
            })?;
            let fork = remotes.note_on_fork().filter(|_| answer.landed.len() < questions.len());
            let near_misses = answer.near_misses.into_iter().map(|(path, why)| format!("{path}: {why}"));
            notes.extend(near_misses.chain(answer.problems).chain(fork));
        }
        notes.dedup();
        Ok(notes)
    }
}
