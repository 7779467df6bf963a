//! What a plan's tasks leave unbuilt is gathered in one ended run, whose id and topic are the plan's. There
//! it is shown, restored and ratified as any run's artifacts are.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::error::Result;
use donegate_rules::plan::Progress;
use donegate_rules::plan::report::Status;
use donegate_rules::verdict::{Ending, Run};
use jiff::Timestamp;

use super::Plans;
use crate::server::runs::Look;
use crate::server::store::Batch;

impl Plans {
    /// What these runs have left unbuilt, each path with the last that had it. One that cannot be read has its
    /// own attention item, and must not keep the plan from ending.
    pub(super) fn drafts_of(&self, runs: &[String]) -> BTreeMap<String, String> {
        let unbuilt = |run: &str| self.runs.with_run(run, Look::Current, |open| Ok(open.ledger.unbuilt().paths));
        runs.iter().flat_map(|run| unbuilt(run).into_iter().flatten().map(|path| (path, run.clone()))).collect()
    }

    /// Brings that run up to date with the journal, and returns which of its artifacts are deleted.
    pub(super) fn keep_remainder(&self, topic: &str, progress: &Progress) -> Result<Vec<String>> {
        let unbuilt = progress.unbuilt();
        let mut copies = BTreeMap::new();
        for (run, paths) in by_run(&unbuilt) {
            if self.runs.has_run(run)? {
                self.open_remainder(topic, progress, run)?;
                self.runs.with_run(run, Look::AsItIs, |open| {
                    for path in paths {
                        copies.insert(path, (open.ledger.artifact(path).cloned(), open.content(path)?));
                    }
                    Ok(())
                })?;
            }
        }
        if !self.runs.has_run(topic)? {
            return Ok(Vec::new());
        }
        self.runs.with_run(topic, Look::AsItIs, |open| {
            open.ledger.retain_holding(|path| unbuilt.contains_key(path));
            for (path, (artifact, content)) in copies {
                if let Some(artifact) = artifact {
                    open.ledger.take_copy(path, artifact, content);
                }
            }
            let holding = open.ledger.unbuilt();
            open.run.unbuilt = holding.paths.len();
            let status = progress.report().status;
            let reason = format!("the plan is {status}");
            open.run.met = (status == Status::Completed).then(|| reason.clone());
            let reason = if open.run.met.is_some() { Ending::MET.to_owned() } else { reason };
            open.run.ending = Some(Ending { at: Timestamp::now(), reason, unbuilt: open.run.unbuilt });
            Ok(holding.deleted)
        })
    }

    /// Makes that run, on the model of one of the plan's, unless it is there.
    fn open_remainder(&self, topic: &str, progress: &Progress, model: &str) -> Result<()> {
        let (false, Some(mut run)) = (self.runs.has_run(topic)?, self.runs.stored(model)?) else { return Ok(()) };
        // The task's worktree does not last.
        run.territory.home = donegate_watchers::discover(&progress.start.repository).unwrap_or(run.territory.home);
        let run = Run {
            id: topic.to_owned(),
            topic: topic.to_owned(),
            condition: format!("The plan {} is carried out, and what it created is built.", progress.report().name()),
            work_dir: progress.start.repository.clone(),
            declared: BTreeSet::new(),
            lease: None,
            reported_by_owner: false,
            met: None,
            command: None,
            last_words: None,
            tokens: Default::default(),
            tripped_on: None,
            holds: Default::default(),
            events: 0,
            ending: Some(Ending { at: Timestamp::now(), reason: String::new(), unbuilt: 0 }),
            ..run
        };
        let mut batch = Batch::default();
        self.evidence.copy_remotes(&mut batch, model, topic)?;
        self.runs.add_ended(&run, batch)
    }
}

/// Paths by the run that has them.
pub(super) fn by_run(unbuilt: &BTreeMap<String, String>) -> BTreeMap<&str, Vec<&String>> {
    let mut paths = BTreeMap::<_, Vec<_>>::new();
    unbuilt.iter().for_each(|(path, run)| paths.entry(run.as_str()).or_default().push(path));
    paths
}
