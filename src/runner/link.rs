//! The runner's line to the server: the journal, and each task's gated run.
//!
//! Every request outlives a death of the server, which must cost no task an attempt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Kind, Result};
use donegate_rules::plan::journal::{Entry, Event};
use donegate_rules::plan::{Progress, Task};
use donegate_rules::verdict::Ending;
use donegate_watchers::Id;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use crate::api::{
    CeremonyRequest, CeremonyResult, Explanation, Forework, Journal, PathQuery, Recorded, Registered, Registration,
    RunDetail, RunEnded, TaskRunEnd, Topic,
};
use crate::client::{Client, across_restart, segment};
use crate::system::environment::enclosing_run;
use crate::system::git::LOCATING_VARIABLES;
use crate::system::home::Home;
use crate::system::job::Cancel;

pub struct Link {
    client: Client,
    topic: String,
    checkout: PathBuf,
    cancel: Cancel,
    /// The journal, as the server has it.
    progress: Mutex<Progress>,
}

impl Link {
    pub fn open(client: Client, topic: String, checkout: PathBuf, cancel: Cancel) -> Result<Self> {
        let mut progress = Progress::default();
        let Journal { entries } = across_restart(|| client.get(&format!("/plans/{topic}/journal")))?;
        entries.into_iter().for_each(|entry| progress.apply(entry));
        Ok(Self { client, topic, checkout, cancel, progress: progress.into() })
    }

    pub fn home(&self) -> &Home {
        &self.client.home
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    pub fn record(&self, event: Event) -> Result<()> {
        let Recorded { cleared, report_error } = self.tell("journal", &event)?;
        let mut progress = self.progress();
        progress.apply(Entry { at: Timestamp::now(), event });
        progress.cleared = cleared;
        report_error
            .map_or(Ok(()), |cause| Err(Error::failed(cause).hint("name a file that you may write with --report")))
    }

    fn tell<T: serde::de::DeserializeOwned>(&self, what: &str, body: &impl serde::Serialize) -> Result<T> {
        self.client.post_across_restart(&format!("/plans/{}/{what}", self.topic), body)
    }

    /// Registers a run whose only root is `worktree`, and returns its id.
    pub fn begin_run(&self, task: &Task, worktree: &Path, gates: &[&String], kept: Vec<Id>) -> Result<String> {
        let mut environment = crate::system::environment::current();
        environment.retain(|name, _| !LOCATING_VARIABLES.contains(&name.as_str()));
        environment.extend(self.variables(task).map(|(name, value)| (name.to_owned(), value)));
        let registration = Registration {
            topic_id: Topic(format!("{}-{}", self.topic, task.id)),
            condition: task.text.clone(),
            work_dir: worktree.to_owned(),
            settings_dir: Some(self.checkout.clone()),
            environment: Some(environment),
            environment_pid: Some(std::process::id()),
            parent_run_id: enclosing_run(),
            lease: Some(self.topic.clone()),
            confined: true,
            // The runner runs the gates itself, and the server only for the ceremony.
            checks: Some(Vec::new()),
            ceremony_checks: gates.iter().map(ToString::to_string).collect(),
            handed_on: task.inheritance.iter().flat_map(|inheritance| inheritance.paths.clone()).collect(),
            forework: Some(Forework { follows: task.follows.clone(), kept }),
            ..Registration::default()
        };
        let register = || self.client.post::<Registered>("/autonomous/register", &registration);
        let registered = across_restart(|| match register() {
            // The reply to an earlier try was lost.
            Err(Error { existing_run: Some(lost), .. }) => self.end_run(&lost, "retried").and_then(|()| register()),
            answer => answer,
        })?;
        self.follow(&registered.run_id);
        Ok(registered.run_id)
    }

    /// What every command of a task is told.
    pub fn variables(&self, task: &Task) -> [(&'static str, String); 2] {
        [("DONEGATE_TASK", task.id.clone()), ("DONEGATE_CHECKOUT", self.checkout.display().to_string())]
    }

    fn follow(&self, run: &str) {
        let (client, cancel, run) = (self.client.clone(), self.cancel.clone(), run.to_owned());
        std::thread::spawn(move || stop_for(&client.await_end(&run), &cancel));
    }

    pub fn end_run(&self, run: &str, reason: &str) -> Result<()> {
        self.tell::<RunEnded>("run-end", &TaskRunEnd { run_id: run.to_owned(), reason: reason.to_owned() }).map(drop)
    }

    pub fn run(&self, run: &str) -> Result<RunDetail> {
        across_restart(|| self.client.run(run))
    }

    /// `None` where the server has kept none.
    pub fn content(&self, run: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let (route, query) = (format!("/runs/{}/content", segment(run)), PathQuery { path: path.to_owned() });
        match across_restart(|| self.client.query_bytes(&route, &query)) {
            Err(error) if error.kind == Kind::NotFound => Ok(None),
            content => content.map(Some),
        }
    }

    pub fn ways_to_clear<'a>(&self, run: &str, paths: impl Iterator<Item = &'a String>) -> Result<String> {
        let mut ways = BTreeSet::new();
        for query in paths.cloned().map(|path| PathQuery { path }) {
            let explain = || self.client.query::<Explanation>(&format!("/runs/{run}/explain"), &query);
            ways.extend(across_restart(explain)?.ways_to_clear);
        }
        Ok(Vec::from_iter(ways).join("\n"))
    }

    /// Holds the ceremony for one artifact, and says why it did not pass.
    pub fn refusal_of_ceremony(&self, run: &str, path: &str) -> Result<Option<String>> {
        let request = CeremonyRequest { spec_path: path.to_owned(), topic_id: Some(Topic(run.to_owned())) };
        let CeremonyResult { passed, reason } = self.client.post_across_restart("/spec/conformance-check", &request)?;
        Ok((!passed).then_some(reason))
    }
}

/// The emergency stop ends a task's run, and must stop the whole plan.
pub fn stop_for(end_reason: &str, cancel: &Cancel) {
    if end_reason == Ending::EMERGENCY_STOP {
        cancel.cancel();
    }
}
