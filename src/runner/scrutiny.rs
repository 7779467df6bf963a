//! What the server makes of a task whose gates pass: its items, the judge, and what it created.

use std::collections::BTreeSet;
use std::path::Path;

use donegate_rules::error::Error;
use donegate_rules::failure::{Classifier, Ending, FailClass};
use donegate_rules::items::Item;
use donegate_rules::plan::journal::Landing;
use donegate_rules::plan::ladder::{Cause, Failure};
use donegate_rules::verdict::wording::count;
use donegate_watchers::names;

use super::News;
use super::keeping::MOST_LISTED;
use super::link::stop_for;
use super::task::{Setback, Step, TaskRun};
use crate::api::{ArtifactView, Judged, Review, Reviewed, RunDetail};
use crate::server::evidence::judge;

impl TaskRun<'_, '_> {
    /// Returns what the journal is to say of `commit` if it lands.
    pub fn scrutinise(&mut self, commit: &str) -> Step<Landing> {
        let mut run = self.note_artifacts(false)?;
        self.ensure_seen(&run)?;
        // No file of a gate's meets an item.
        self.worktree.sweep(commit)?;
        if self.work.is_substantial || !self.assignment.carried.is_empty() {
            self.hold_to_account(&run)?;
        }
        if run.artifacts.iter().any(|artifact| artifact.state.holds()) {
            run = self.check_artifacts(commit, &run)?;
        }
        let holding = run.artifacts.iter().filter(|artifact| artifact.state.holds() && run.summary.gate_enabled);
        let (byproducts, unbuilt): (Vec<_>, Vec<_>) = holding.partition(|artifact| self.is_a_byproduct(artifact));
        let withheld: BTreeSet<_> =
            self.withheld().into_iter().chain(byproducts.iter().map(|it| it.path.clone())).collect();
        let unreviewed = run.artifacts.iter().filter(|artifact| artifact.unreviewed);
        Ok(Landing {
            commit: commit.to_owned(),
            run_id: self.run_id().to_owned(),
            unbuilt: unbuilt.iter().map(|artifact| artifact.path.clone()).collect(),
            withheld: withheld.into_iter().take(MOST_LISTED).collect(),
            unreviewed: unreviewed.take(MOST_LISTED).map(|it| format!("{}. {}", it.path, it.evidence[0])).collect(),
            ..Landing::default()
        })
    }

    fn ask_for_review(&self, review: Review) -> Step<Reviewed> {
        Ok(self.runner.link.post(format!("/runs/{}/review", self.run_id()), review)?)
    }

    /// The server notes which tests were red, so that to remove one is no fix.
    pub fn note_red_gate(&self, output: &str) -> Step {
        let review = Review { failed_output: Some(output.to_owned()), ..Review::default() };
        if self.run.is_some() { self.ask_for_review(review).map(drop) } else { Ok(()) }
    }

    /// Fails unless the task's items are met and the judge, if there is one, agrees. The items of an artifact are for a
    /// follow-up.
    fn hold_to_account(&self, run: &RunDetail) -> Step {
        let review = Review { transcript_tail: Some(self.work.last_words.clone()), ..Review::default() };
        let Reviewed { items, judge, judge_failure } = self.ask_for_review(review)?;
        let is_unmet =
            |item: &&Item| item.holds && run.artifacts.iter().all(|it| it.path != item.path || !it.state.holds());
        let describe = |Item { path, line, text, .. }: &Item| {
            format!("{path}{}: {text}", line.map(|line| format!(":{line}")).unwrap_or_default())
        };
        let unmet: Vec<_> = items.iter().filter(is_unmet).filter(|_| run.summary.gate_enabled).map(describe).collect();
        let (cause, summary, output) = match (&unmet[..], judge, judge_failure) {
            ([first, ..], ..) => {
                (Cause::Code, format!("it leaves {} undone: {first}", count(unmet.len(), "item")), unmet.join("\n"))
            }
            (_, Some(Judged { met: false, reason }), _) => {
                (Cause::Code, format!("the judge refuses: {:.200}", reason.replace('\n', " ")), reason)
            }
            (.., Some(failure)) => (Cause::Environment, "the judge could not be asked".into(), failure),
            _ => return Ok(()),
        };
        Err(Setback::Failed(Failure::new(cause, summary, &output)))
    }

    /// Has the server check what the task created unasked, and returns the run as that leaves it.
    fn check_artifacts(&mut self, commit: &str, run: &RunDetail) -> Step<RunDetail> {
        let is_due =
            |artifact: &&ArtifactView| artifact.state.holds() && !artifact.deleted && !self.is_a_byproduct(artifact);
        let due: Vec<_> = run.artifacts.iter().filter(is_due).collect();
        for artifact in due {
            self.heed_cancel()?;
            self.tell(News::Step(&format!("checking {}", artifact.path)));
            let refusal = self.runner.link.refusal_to_clear(self.run_id(), &artifact.path, &self.environment);
            // The server has run the gates again.
            self.note_artifacts(false)?;
            self.worktree.sweep(commit)?;
            if let Some(reason) = refusal? {
                if self.is_a_hiccup(&reason) {
                    let summary = format!("{} could not be checked", artifact.path);
                    return Err(Setback::Failed(Failure::new(Cause::Environment, summary, &reason)));
                }
                self.remark(&format!("{} stays unbuilt: {reason}", artifact.path));
            }
        }
        let run = self.note_artifacts(false)?;
        self.ensure_seen(&run).map(|()| run)
    }

    /// Has the server look at the worktree. Artifacts that are new since it last did were made `by_an_agent`, or not.
    pub fn note_artifacts(&mut self, by_an_agent: bool) -> Step<RunDetail> {
        let run = self.runner.link.run(self.run.as_ref().ok_or_else(|| Error::failed("the task has no run"))?)?;
        for artifact in &run.artifacts {
            self.work.by_an_agent.entry(artifact.path.clone()).or_insert(by_an_agent);
        }
        Ok(run)
    }

    /// What a gate or a hook has written, such as a generated report, is no draft of the task's.
    fn is_a_byproduct(&self, artifact: &ArtifactView) -> bool {
        let path = names::on_disk(Path::new(""), &artifact.path);
        let is_inherited = self.task.inheritance.iter().any(|inherited| inherited.paths.contains(&artifact.path));
        self.work.by_an_agent.get(&artifact.path) == Some(&false)
            && !self.work.staged.changed.contains(&path)
            && !is_inherited
    }

    /// No follow-up should be sent to build what only the environment kept from passing.
    fn is_a_hiccup(&self, refusal: &str) -> bool {
        let class = Classifier::of(refusal, &self.runner.orders.settings.infra_signatures, &Ending::Exited(1));
        refusal.starts_with(judge::FAILED) || class == Some(FailClass::Infra)
    }

    /// Nothing lands unless the server has seen all that the task made.
    fn ensure_seen(&self, run: &RunDetail) -> Step {
        match (&run.summary.end_reason, &run.blind_spot) {
            (None, None) => Ok(()),
            (None, Some(cause)) => {
                Err(Error::failed(format!("the server cannot tell what the task made: {cause}")).into())
            }
            (Some(reason), _) => {
                stop_for(reason, &self.runner.cancel);
                self.heed_cancel()?;
                let summary = format!("its run was ended early: {reason}");
                Err(Setback::GaveUp(Failure::new(Cause::Code, summary, &self.work.last_words)))
            }
        }
    }
}
