//! Asks the remotes about the artifacts that were pushed, with the run unlocked meanwhile.

use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::verdict::{Artifact, Class, Clearance};
use donegate_watchers::{Id, Repository};

use super::ceremony::VOUCHERS;
use super::{Daemon, Look, OpenRun, RunTable};
use crate::server::evidence::landed::{Inquiry, Landing, NETWORK_BUDGET, Question, Remotes, has_branch_bound_to_url};
use crate::system::environment::Environment;

pub(super) const REMOTES: RunTable<Remotes> = RunTable::new("remotes");

impl OpenRun<'_> {
    pub(super) fn has_pushed_work(&self) -> bool {
        let any = |test: fn(&Artifact) -> bool| self.ledger.holding().any(|(_, artifact)| test(artifact));
        self.run.has_remote && (any(|it| it.pushed) || (any(|it| !it.committed.is_empty()) && self.may_push_unseen()))
    }

    /// Whether this repository pushes in a way that moves no tracking reference.
    fn may_push_unseen(&self) -> bool {
        self.run.pushes_unseen || has_branch_bound_to_url(&self.run.territory.home.common_dir)
    }

    /// An artifact must meet the terms of every class that it has been in, or a rename would ease them.
    pub(super) fn has_been(&self, artifact: &Artifact, kind: impl Fn(Class) -> bool) -> bool {
        let class_of = |path: &String| self.daemon.classes.get(&self.run.classes).ok()?.of(path);
        artifact.former_paths.iter().filter_map(class_of).chain([artifact.class]).any(kind)
    }

    fn questions(&self) -> Result<Vec<Question>> {
        let in_git = self.ledger.holding().filter(|(_, artifact)| artifact.pushed || !artifact.committed.is_empty());
        in_git.map(|(path, artifact)| self.question(path, artifact)).collect()
    }

    fn question(&self, path: &str, artifact: &Artifact) -> Result<Question> {
        // What is on disk may be somebody else's by now, which git has put there.
        let (versions, uncommitted) = match &artifact.committed[..] {
            [] => (std::slice::from_ref(&artifact.print.blob), self.content(path)?),
            committed => (committed, None),
        };
        let free_names = artifact.former_paths.iter().filter(|name| self.ledger.artifact(name).is_none());
        Ok(Question {
            path: path.to_owned(),
            other_names: free_names.cloned().collect(),
            needs_code: self.has_been(artifact, |class| class == Class::Spec),
            versions: versions.iter().map(Id::to_string).collect(),
            uncommitted,
        })
    }

    fn record_landing(&mut self, path: &str, landing: &Landing) {
        let Some(artifact) = self.ledger.artifact(path) else { return };
        if self.has_been(artifact, |class| class == Class::Spec) {
            VOUCHERS.put(self.batch, &self.run.id, &artifact.number.to_string(), &landing.vouchers);
        }
        let (evidence, by_pull_request) = (landing.with_files(), landing.is_pull_request());
        self.ledger.clear(path, Clearance::Landed { evidence, by_pull_request });
        self.note(format!("{path} landed: {landing}"));
        self.durable = true;
    }

    /// No watcher follows an ended run, so its tracking references are searched as they are now.
    fn find_later_pushes(&mut self) {
        let Ok(repository) = Repository::open_as_it_is(&self.run.territory.home.common_dir) else { return };
        let on_a_remote = |path: &str| repository.remote_tips().any(|tip| repository.blob_at(tip, path).is_some());
        let unpushed = self.ledger.holding().filter(|(_, artifact)| !artifact.pushed).map(|(path, _)| path.to_owned());
        for path in unpushed.filter(|path| on_a_remote(path)).collect::<Vec<_>>() {
            self.ledger.mark_pushed(&path);
        }
    }
}

impl Daemon {
    /// For a run, live or ended, that is not making a claim.
    pub(super) fn ask_remotes_if_pushed(&self, id: &str) -> Result<Vec<String>> {
        let worth_asking = self.with_run(id, Look::AsItIs, |open| {
            if open.run.has_remote && !open.run.is_live() {
                open.find_later_pushes();
            }
            Ok(open.has_pushed_work())
        })?;
        if worth_asking { self.ask_remotes(id) } else { Ok(Vec::new()) }
    }

    /// Clears what has landed. Returns what a hold should say of the rest.
    pub(super) fn ask_remotes(&self, id: &str) -> Result<Vec<String>> {
        let remotes = REMOTES.get(&self.store, id, "")?.unwrap_or_default();
        let (questions, commits, environment) = self.with_run(id, Look::AsItIs, |open| {
            Ok((open.questions()?, open.own_commits()?.into_iter().collect(), open.environment.clone()))
        })?;
        let env = self.environment_or_own(environment);
        let forges = &self.current_settings().forges;
        let inquiry = Inquiry {
            remotes: &remotes,
            questions: &questions,
            commits: &commits,
            env: &env,
            forges,
            budget: NETWORK_BUDGET,
        };
        let answer = self.landings.ask(&inquiry);
        self.with_run(id, Look::AsItIs, |open| {
            answer.landed.iter().for_each(|(path, landing)| open.record_landing(path, landing));
            Ok(())
        })?;
        let fork = remotes.note_on_fork().filter(|_| answer.landed.len() < questions.len());
        let near_misses = answer.near_misses.into_iter().map(|(path, why)| format!("{path}: {why}"));
        Ok(near_misses.chain(answer.problems).chain(fork).collect())
    }

    pub(super) fn environment_or_own(&self, registered: Option<Arc<Environment>>) -> Arc<Environment> {
        registered.unwrap_or_else(|| Arc::new(crate::system::environment::current()))
    }
}
