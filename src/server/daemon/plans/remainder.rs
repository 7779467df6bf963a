//! What a plan's tasks leave unbuilt is gathered in one ended run, whose id and topic are the plan's. There
//! it is shown, restored and ratified as any run's artifacts are.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::error::Result;
use donegate_rules::plan::Progress;
use donegate_rules::verdict::{Ending, Run, State, Unbuilt};
use donegate_watchers::Checkout;
use jiff::Timestamp;

use crate::server::daemon::landing::REMOTES;
use crate::server::daemon::records::{ARTIFACTS, CONTENTS, RUNS, TOPICS};
use crate::server::daemon::{Daemon, Look};
use crate::server::store::Batch;

impl Daemon {
    /// What these runs have left unbuilt, each path with the last that had it. One that cannot be read has its
    /// own attention item, and must not keep the plan from ending.
    pub(super) fn drafts_of(&self, runs: &[String]) -> BTreeMap<String, String> {
        let unbuilt = |run: &str| self.with_run(run, Look::Current, |open| Ok(open.ledger.unbuilt().paths));
        runs.iter().flat_map(|run| unbuilt(run).into_iter().flatten().map(|path| (path, run.clone()))).collect()
    }

    /// Brings that run up to date with the journal, and returns which of its artifacts are deleted.
    pub(super) fn keep_remainder(&self, topic: &str, progress: &Progress) -> Result<Vec<String>> {
        let unbuilt = progress.unbuilt();
        let mut copies = BTreeMap::new();
        for (run, paths) in by_run(&unbuilt) {
            if self.has_run(run)? {
                self.open_remainder(topic, progress, run)?;
                self.with_run(run, Look::AsItIs, |open| {
                    for path in paths {
                        copies.insert(path, (open.ledger.artifact(path).cloned(), open.content(path)?));
                    }
                    Ok(())
                })?;
            }
        }
        if !self.has_run(topic)? {
            return Ok(Vec::new());
        }
        self.with_run(topic, Look::AsItIs, |open| {
            for (built, _) in open.ledger.holding().filter(|(path, _)| !unbuilt.contains_key(*path)) {
                open.batch.remove(&ARTIFACTS.table, &ARTIFACTS.key(topic, built));
            }
            let mut last_number = open.ledger.entries().map(|(_, artifact, _)| artifact.number).max().unwrap_or(0);
            let mut holding = Unbuilt::default();
            for (path, (artifact, content)) in copies {
                let Some(mut artifact) = artifact.filter(|_| open.ledger.state(path).is_none_or(State::holds)) else {
                    continue;
                };
                let known = open.ledger.artifact(path);
                last_number += u64::from(known.is_none());
                artifact.number = known.map_or(last_number, |known| known.number);
                artifact.has_content |= known.is_some_and(|known| known.has_content);
                ARTIFACTS.put(open.batch, topic, path, &artifact);
                if let Some(content) = content {
                    open.batch.put_raw(&CONTENTS.table, &CONTENTS.key(topic, &artifact.number.to_string()), content);
                }
                holding.paths.push(path.clone());
                holding.deleted.extend(artifact.is_deleted().then(|| path.clone()));
            }
            open.run.unbuilt = holding.paths.len();
            let reason = format!("the plan is {}", progress.report().status);
            open.run.ending = Some(Ending { at: Timestamp::now(), reason, unbuilt: open.run.unbuilt });
            Ok(holding.deleted)
        })
    }

    /// Makes that run, on the model of one of the plan's, unless it is there.
    fn open_remainder(&self, topic: &str, progress: &Progress, model: &str) -> Result<()> {
        let (false, Some(mut run)) = (self.has_run(topic)?, self.store.get(&RUNS, model)?) else { return Ok(()) };
        // The task's worktree does not last.
        run.territory.home = Checkout::discover(&progress.start.repository).unwrap_or(run.territory.home);
        let run = Run {
            id: topic.to_owned(),
            topic: topic.to_owned(),
            condition: format!("The plan {} is carried out, and what it created is built.", progress.report().name()),
            work_dir: progress.start.repository.clone(),
            declared: BTreeSet::new(),
            lease: None,
            reported_by_owner: false,
            met: None,
            tripped_on: None,
            holds: Default::default(),
            events: 0,
            ending: Some(Ending { at: Timestamp::now(), reason: String::new(), unbuilt: 0 }),
            ..run
        };
        let mut batch = Batch::default();
        batch.put(&RUNS, topic, &run);
        batch.put(&TOPICS, topic, &run.id);
        REMOTES.get(&self.store, model, "")?.inspect(|remotes| REMOTES.put(&mut batch, topic, "", remotes));
        self.save(batch)
    }
}

/// Paths by the run that has them.
pub(super) fn by_run(unbuilt: &BTreeMap<String, String>) -> BTreeMap<&str, Vec<&String>> {
    let mut paths = BTreeMap::<_, Vec<_>>::new();
    unbuilt.iter().for_each(|(path, run)| paths.entry(run.as_str()).or_default().push(path));
    paths
}
