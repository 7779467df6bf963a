//! The runner's line to the server: the journal, and each task's gated run.
//!
//! Every request outlives a death of the server, which must cost no task an attempt.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use donegate_rules::error::{Error, Kind, Result};
use donegate_rules::plan::journal::Event;
use donegate_rules::plan::report::Report;
use donegate_rules::plan::{Progress, digest};
use donegate_rules::verdict::Ending;
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::{
    CeremonyRequest, CeremonyResult, Explanation, Journal, PathQuery, PlanList, Recorded, Recording, Registered,
    Registration, RunDetail, RunEnded, TaskRunEnd, Topic,
};
use crate::client::{Client, across_restart, segment};
use crate::system::environment::{Environment, enclosing_run};
use crate::system::home::Home;
use crate::system::job::Cancel;
use crate::system::plan_folder::Folder;
use crate::system::{files, random};

pub struct Link {
    client: Client,
    topic: String,
    /// Shows the server that a request is this runner's.
    key: String,
    checkout: PathBuf,
    cancel: Cancel,
    /// The journal, as the server has it.
    progress: Mutex<Progress>,
    /// Set once a runner that is being stopped has waited for the server in vain.
    silence: OnceLock<Error>,
}

impl Link {
    pub fn open(client: Client, topic: String, checkout: PathBuf, cancel: Cancel) -> Result<Self> {
        let key = random::hex(32)?;
        let link = Self { client, topic, key, checkout, cancel, progress: Mutex::default(), silence: OnceLock::new() };
        let Journal { entries } = link.get(format!("/plans/{}/journal", link.topic))?;
        entries.into_iter().for_each(|entry| link.progress().apply(entry));
        Ok(link)
    }

    /// Lets the server tell this runner's requests from others. The journal takes none before.
    pub fn introduce(&self) -> Result<()> {
        let file = Folder::new(&self.client.home, &self.topic).key_file();
        files::write_atomically(&file, digest(&[&self.key]).as_bytes(), 0o600)
    }

    fn ask<T: Send + 'static>(&self, request: impl Fn(&Client) -> Result<T> + Send + 'static) -> Result<T> {
        if let Some(silence) = self.silence.get() {
            return Err(silence.clone());
        }
        let client = self.client.clone();
        let answer =
            self.client.unless_silent(|| self.cancel.is_cancelled(), move || Ok(across_restart(|| request(&client))));
        answer.map_err(|silence| self.silence.get_or_init(|| silence).clone())?
    }

    fn get<T: DeserializeOwned + Send + 'static>(&self, route: String) -> Result<T> {
        self.ask(move |client| client.get(&route))
    }

    pub fn post<T: DeserializeOwned + Send + 'static>(
        &self,
        route: String,
        body: impl Serialize + Send + 'static,
    ) -> Result<T> {
        self.ask(move |client| client.post(&route, &body))
    }

    pub fn home(&self) -> &Home {
        &self.client.home
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    pub fn report(&self) -> Result<Report> {
        self.get(format!("/plans/{}", self.topic))
    }

    pub fn all_plans(&self) -> Result<Vec<Report>> {
        self.get("/plans".into()).map(|PlanList { plans }| plans)
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.exchange(Some(event))
    }

    /// Reads what the server has added to the journal.
    pub fn catch_up(&self) -> Result<()> {
        self.exchange(None)
    }

    fn exchange(&self, entry: Option<Event>) -> Result<()> {
        let mut progress = self.progress();
        let recording = Recording { runner_key: self.key.clone(), seen: progress.entries, entry };
        let Recorded { entries, report_error } = self.post(format!("/plans/{}/journal", self.topic), recording)?;
        entries.into_iter().for_each(|entry| progress.apply(entry));
        report_error
            .map_or(Ok(()), |cause| Err(Error::failed(cause).hint("name a file that you may write with --report")))
    }

    /// Registers the run of the task `id`, whose only root is its worktree, and returns the run's id.
    pub fn begin_run(&self, id: &str, registration: Registration) -> Result<String> {
        let registration = std::sync::Arc::new(Registration {
            topic_id: Topic(format!("{}-{id}", self.topic)),
            settings_dir: Some(self.checkout.clone()),
            environment_pid: Some(std::process::id()),
            parent_run_id: enclosing_run(),
            lease: Some(self.topic.clone()),
            confined: true,
            // The runner runs the gates itself, and the server only to check an artifact.
            checks: Some(Vec::new()),
            ..registration
        });
        let register = || self.post::<Registered>("/autonomous/register".into(), registration.clone());
        let run = loop {
            match register() {
                // The reply to an earlier try was lost.
                Err(Error { existing_run: Some(lost), .. }) => self.end_run(&lost, "retried")?,
                answer => break answer?.run_id,
            }
        };
        let (client, cancel, followed) = (self.client.clone(), self.cancel.clone(), run.clone());
        std::thread::spawn(move || stop_for(&client.await_end(&followed), &cancel));
        Ok(run)
    }

    pub fn end_run(&self, run: &str, reason: &str) -> Result<()> {
        let end = TaskRunEnd { runner_key: self.key.clone(), run_id: run.to_owned(), reason: reason.to_owned() };
        self.post::<RunEnded>(format!("/plans/{}/run-end", self.topic), end).map(drop)
    }

    pub fn run(&self, run: &str) -> Result<RunDetail> {
        self.get(format!("/runs/{}", segment(run)))
    }

    /// `None` where the server has kept none.
    pub fn content(&self, run: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let (route, query) = (format!("/runs/{}/content", segment(run)), PathQuery { path: path.to_owned() });
        match self.ask(move |client| client.query_bytes(&route, &query)) {
            Err(error) if error.kind == Kind::NotFound => Ok(None),
            content => content.map(Some),
        }
    }

    pub fn ways_to_clear<'a>(&self, run: &str, paths: impl Iterator<Item = &'a String>) -> Result<String> {
        let mut ways = BTreeSet::new();
        for query in paths.cloned().map(|path| PathQuery { path }) {
            let route = format!("/runs/{run}/explain");
            ways.extend(self.ask(move |client| client.query::<Explanation>(&route, &query))?.ways_to_clear);
        }
        Ok(Vec::from_iter(ways).join("\n"))
    }

    /// Has the server check one artifact, and says why it did not pass.
    pub fn refusal_to_clear(&self, run: &str, path: &str, environment: &Environment) -> Result<Option<String>> {
        let (topic_id, environment) = (Some(Topic(run.to_owned())), Some(environment.clone()));
        let request = CeremonyRequest { spec_path: path.to_owned(), topic_id, environment };
        let CeremonyResult { passed, reason } = self.post("/spec/conformance-check".into(), request)?;
        Ok((!passed).then_some(reason))
    }
}

/// The emergency stop ends a task's run, and must stop the whole plan.
pub fn stop_for(end_reason: &str, cancel: &Cancel) {
    if end_reason == Ending::EMERGENCY_STOP {
        cancel.cancel();
    }
}
