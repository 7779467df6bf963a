//! What can be read about runs and about the server.

use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::items::Verdict;
use donegate_rules::unfinished;
use donegate_rules::verdict::judge::JudgeSettings;
use donegate_rules::verdict::{Artifact, Class, Outcome, Run, State, Tokens, wording};
use donegate_watchers::names;

use super::records::{INNER, RUNS, TIMELINE};
use super::{Look, OpenRun, Runs};
use crate::api::{ArtifactView, Explanation, RunDetail, RunFilter, RunList, RunSummary, ServerStatus, WatchStatus};

impl Runs {
    pub fn list(&self, filter: &RunFilter) -> Result<RunList> {
        let here = filter.work_dir.as_deref().map(donegate_watchers::discover).transpose()?;
        let mut runs = if filter.live == Some(true) {
            self.live().iter().filter_map(|id| self.store.get(&RUNS, id).transpose()).collect::<Result<_>>()?
        } else {
            Vec::from_iter(self.store.scan(&RUNS, "")?.into_iter().map(|(_, run)| run))
        };
        runs.retain(|run| here.as_ref().is_none_or(|here| here.common_dir == run.territory.home.common_dir));
        // Once a task's run is over, its plan answers for what it left.
        runs.retain(|run| run.is_live() || !run.reported_by_owner);
        runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
        let current = |run: &Run| {
            if run.is_live() {
                self.with_run(&run.id, Look::Current, |open| Ok(open.summary()))
            } else {
                Ok(run.into())
            }
        };
        Ok(RunList { runs: runs.iter().take(filter.limit.unwrap_or(usize::MAX)).map(current).collect::<Result<_>>()? })
    }

    pub fn detail(&self, id: &str, look: Look) -> Result<RunDetail> {
        let detail = self.with_run(id, look, |open| {
            let shown = open.ledger.entries().filter(|(_, it, _)| !(it.class == Class::Note && it.is_deleted()));
            Ok(RunDetail {
                summary: open.summary(),
                artifacts: shown.map(|entry| view(open, entry)).collect(),
                deferred: open.deferred(),
                items: open.all_items(),
                plans: open.items.brief.taken_on(),
                diffstat: open.diffstat(),
                last_failure: open.run.last_failure.clone(),
                timeline: Vec::new(),
                inner_runs: Vec::new(),
                blind_spot: open.blind_spot.clone(),
            })
        })?;
        let timeline = TIMELINE.all(&self.store, id)?.into_iter().map(|(_, event)| event).collect();
        let inner_runs = INNER.all(&self.store, id)?.into_iter().map(|(inner, ())| inner).collect();
        Ok(RunDetail { timeline, inner_runs, ..detail })
    }

    pub fn explain(&self, id: &str, path: &str, remote_notes: Vec<String>) -> Result<Explanation> {
        let items = self.attention.open()?;
        self.with_run(id, Look::AsItIs, |open| {
            items.iter().for_each(|item| open.close_if_settled(item));
            let entry = open.ledger.artifact(path).zip(open.ledger.state(path));
            let artifact = entry.map(|(artifact, state)| view(open, (path, artifact, state)));
            let (holds, mut items) = (open.holds(path), open.all_items());
            items.retain(|item| item.path == path);
            let mut evidence: Vec<_> =
                items.iter().map(|item| unfinished::item(item) + if item.holds { "" } else { " (listed)" }).collect();
            match &artifact {
                Some(artifact) => evidence.extend_from_slice(&artifact.evidence),
                None => evidence.extend(items.is_empty().then(|| open.why_no_artifact(path))),
            }
            if let Some(Verdict::Unbuilt { missing } | Verdict::NamesNoFiles { missing, .. }) = open.verdict_on(path) {
                evidence.extend((holds && items.is_empty()).then(|| missing.clone()));
            }
            evidence.extend(entry.into_iter().flat_map(|(artifact, _)| open.ledger.trail(artifact.number)));
            evidence.extend(remote_notes.into_iter().filter(|_| holds));
            let ways = holds.then(|| open.with_hold(|hold| hold.ways_to_clear(&[path.to_owned()])));
            Ok(Explanation {
                run_id: id.to_owned(),
                path: path.to_owned(),
                holds,
                evidence,
                ways_to_clear: ways.unwrap_or_default(),
                items,
                artifact,
            })
        })
    }

    pub fn content(&self, id: &str, path: &str) -> Result<Arc<[u8]>> {
        // What this look finds is stored when it ends, so the content is read in a second one.
        let is_artifact = self.with_run(id, Look::Current, |open| Ok(open.ledger.artifact(path).is_some()))?;
        self.with_run(id, Look::AsItIs, |open| open.content(path))?.ok_or_else(|| {
            if is_artifact {
                Error::not_found(format!("no content of {path} was kept: it is a secret, or over the limit of 1 MiB"))
                    .hint("if it was ever committed, `git log --all --reflog -- PATH` finds it")
            } else {
                Error::not_found(format!("{path} is no artifact of run {id}")).hint("`donegate status` lists them")
            }
        })
    }

    pub fn status(&self) -> Result<ServerStatus> {
        let projects = self.registry.projects();
        let watches = projects.iter().map(|project| {
            let watch = project.watch.lock();
            let watcher = watch.watcher.as_ref().ok();
            WatchStatus {
                repository: watch.common_dir.clone(),
                roots: watcher.into_iter().flat_map(|it| it.roots()).map(|root| root.work_tree.clone()).collect(),
                scanning_because: watcher.and_then(|watcher| watcher.scan_reason()).map(str::to_owned),
                overflows: watcher.map_or(0, |watcher| watcher.overflows()),
            }
        });
        Ok(ServerStatus {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            program_replaced: std::env::current_exe().is_ok_and(|program| !program.exists()),
            open_attention_items: self.attention.open()?.len(),
            reconcile_finds: self.reconcile_finds(),
            watches: watches.collect(),
        })
    }
}

impl OpenRun<'_> {
    pub fn summary(&self) -> RunSummary {
        RunSummary { unbuilt: self.count_unbuilt(), ..(&*self.run).into() }
    }

    fn why_no_artifact(&self, path: &str) -> String {
        let classes = self.runs.classes.get(&self.run.classes);
        let renamed = self.ledger.entries().find(|(_, artifact, _)| artifact.former_paths.contains(path));
        let on_disk = names::on_disk(&self.run.territory.home.work_tree, path).symlink_metadata().is_ok();
        if let Some((now, ..)) = renamed {
            format!("It was renamed, and is now {now}.")
        } else if !self.ledger.has_seen_in_a_class(path) && classes.is_ok_and(|classes| classes.of(path).is_none()) {
            "It is in no deliverable class, or in a place that never holds.".into()
        } else if self.scope.is_some_and(|scope| scope.ignore.covers_file(path)) {
            "The ignore rules covered it when the run was registered.".into()
        } else if self.ledger.was_at_start(path) {
            "It was there when the run was registered.".into()
        } else if self.ledger.has_seen(path) {
            "It is not this run's work: git brought it, another run made it, or it is an older file renamed.".into()
        } else if on_disk {
            "The run did not create it.".into()
        } else {
            "There is no such file, and the run has not made one.".into()
        }
    }
}

impl From<&Run> for RunSummary {
    fn from(run: &Run) -> Self {
        Self {
            run_id: run.id.clone(),
            topic_id: run.topic.clone(),
            condition: run.condition.clone(),
            work_tree: run.territory.home.work_tree.clone(),
            declared: run.declared.iter().cloned().collect(),
            checks: run.terms.checks.clone(),
            drafts: run.drafts,
            tests: run.terms.tests.clone(),
            ceremony_checks: run.terms.ceremony_checks.clone(),
            judge: run.terms.judge.as_ref().map(JudgeSettings::describe),
            started_at: run.started_at,
            end_at: run.end_at,
            ended_at: run.ending.as_ref().map(|ending| ending.at),
            end_reason: run.ending.as_ref().map(|ending| ending.reason.clone()),
            plan: run.plan().map(str::to_owned),
            outcome: Outcome::of(run),
            outcome_text: Outcome::describe(run),
            command: run.command,
            last_words: run.last_words.clone(),
            tokens: Tokens::total(run.tokens.values()),
            listed: run.listed,
            met: run.met.is_some() && matches!(Outcome::of(run), Outcome::Live | Outcome::Met),
            gate_enabled: run.gate_enabled,
            breaker_tripped: run.tripped_on.is_some(),
            consecutive_holds: run.holds.consecutive,
            breaker_k: run.breaker_k,
            stops: run.stops.count,
            unbuilt: run.unbuilt,
        }
    }
}

fn view(open: &OpenRun, (path, artifact, state): (&str, &Artifact, State)) -> ArtifactView {
    let (mut evidence, work_tree) = (wording::explanation(artifact, state), &open.run.territory.home.work_tree);
    let is_gone = |file: &&String| names::on_disk(work_tree, file).symlink_metadata().is_err() && work_tree.is_dir();
    let gone: Vec<_> = open.items.vouching_for(artifact).iter().filter(is_gone).map(String::as_str).collect();
    if state == State::Verified && !gone.is_empty() {
        evidence[0] += &format!(" Not in the work tree now: {}.", gone.join(", "));
    }
    ArtifactView {
        path: path.to_owned(),
        class: artifact.class,
        state,
        deleted: artifact.is_deleted(),
        has_content: artifact.kept.is_some(),
        content_is_older: artifact.kept.is_some_and(|kept| kept != artifact.print.blob),
        mode: artifact.mode,
        evidence,
        unreviewed: artifact.is_unreviewed(state),
    }
}
