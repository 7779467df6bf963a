//! Which runs are watched, and by which project. It answers without waiting for any repository.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{Run, Territory};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::Runs;
use super::project::Project;
use super::records::{RUNS, SESSIONS, TOPICS};
use crate::api::Claim;
use crate::system::home::Home;
use crate::system::job::Cancel;
use crate::system::lease::Lease;

pub(super) struct Registry {
    home: Home,
    /// Never held while another lock is taken.
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    projects: HashMap<PathBuf, Arc<Project>>,
    entries: BTreeMap<String, Entry>,
    /// The run of each topic that is live or being registered.
    topics: HashMap<String, String>,
    territories: Arc<[Arc<Territory>]>,
}

#[derive(Clone)]
pub(super) struct Entry {
    project: Arc<Project>,
    pub topic: String,
    pub repository: PathBuf,
    pub end_at: Timestamp,
    pub lease: Option<String>,
    /// Open, so that the lease still counts if the state folder is deleted.
    lease_file: Option<Arc<File>>,
    cancel: Cancel,
    /// Absent once the run has ended.
    territory: Option<Arc<Territory>>,
}

impl Entry {
    pub fn is_live(&self) -> bool {
        self.territory.is_some()
    }
}

impl Registry {
    pub fn new(home: Home) -> Self {
        Self { home, index: Mutex::default() }
    }

    /// `None` for a run that has no command.
    pub fn is_command_alive(&self, entry: &Entry) -> Option<bool> {
        let is_held = Lease::is_held(&Lease::named(&self.home, entry.lease.as_ref()?));
        Some(is_held || entry.lease_file.as_deref().is_some_and(Lease::is_held_on))
    }

    pub fn project(&self, runs: &Arc<Runs>, common_dir: &Path) -> Result<Arc<Project>> {
        let projects = &mut self.index.lock().projects;
        if !projects.contains_key(common_dir) {
            projects.insert(common_dir.to_owned(), Project::start(runs, common_dir)?);
        }
        Ok(projects[common_dir].clone())
    }

    pub fn watching(&self, common_dir: &Path) -> Option<Arc<Project>> {
        self.index.lock().projects.get(common_dir).cloned()
    }

    pub fn projects(&self) -> Vec<Arc<Project>> {
        self.index.lock().projects.values().cloned().collect()
    }

    pub fn close(&self, common_dir: &Path) {
        self.index.lock().projects.remove(common_dir);
    }

    /// Keeps a topic for a run that is being registered.
    pub fn reserve(&self, topic: &str, id: &str) -> Result<()> {
        let topics = &mut self.index.lock().topics;
        if let Some(existing) = topics.get(topic) {
            let error = Error::conflict(format!("topic {topic} already has the live run {existing}"));
            let error = error.hint("end that run first, or use another topic");
            return Err(Error { existing_run: Some(existing.clone()), ..error });
        }
        topics.insert(topic.to_owned(), id.to_owned());
        Ok(())
    }

    pub fn free(&self, topic: &str, id: &str) {
        self.index.lock().free(topic, id);
    }

    pub fn insert(&self, run: &Run, territory: Arc<Territory>, project: Arc<Project>) {
        let entry = Entry {
            project,
            topic: run.topic.clone(),
            repository: territory.home.common_dir.clone(),
            end_at: run.end_at,
            lease: run.lease.clone(),
            lease_file: run
                .lease
                .as_ref()
                .and_then(|lease| File::open(Lease::named(&self.home, lease)).ok())
                .map(Arc::new),
            cancel: Cancel::default(),
            territory: run.is_live().then_some(territory),
        };
        let mut index = self.index.lock();
        index.topics.extend(run.is_live().then(|| (run.topic.clone(), run.id.clone())));
        index.entries.insert(run.id.clone(), entry);
        index.list_territories();
    }

    /// The run keeps its project until that lets go of it.
    pub fn mark_ended(&self, id: &str) {
        let mut index = self.index.lock();
        let Some(entry) = index.entries.get_mut(id) else { return };
        entry.territory = None;
        let Entry { topic, project, cancel, .. } = entry.clone();
        index.free(&topic, id);
        index.list_territories();
        drop(index);
        project.wake();
        cancel.cancel();
    }

    pub fn remove(&self, id: &str) {
        self.index.lock().entries.remove(id);
    }

    pub fn project_of(&self, id: &str) -> Option<Arc<Project>> {
        Some(self.index.lock().entries.get(id)?.project.clone())
    }

    pub fn cancel_of(&self, id: &str) -> Option<Cancel> {
        Some(self.index.lock().entries.get(id).filter(|entry| entry.is_live())?.cancel.clone())
    }

    /// The watched runs, oldest first.
    pub fn entries(&self) -> Vec<(String, Entry)> {
        self.index.lock().entries.iter().map(|(id, entry)| (id.clone(), entry.clone())).collect()
    }

    /// Oldest first.
    pub fn live(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<String> {
        let index = self.index.lock();
        index.entries.iter().filter(|(_, entry)| entry.is_live() && wanted(entry)).map(|(id, _)| id.clone()).collect()
    }

    fn run_of_topic(&self, topic: &str) -> Option<String> {
        let index = self.index.lock();
        index.topics.get(topic).filter(|id| index.entries.contains_key(*id)).cloned()
    }
}

impl Index {
    fn free(&mut self, topic: &str, id: &str) {
        if self.topics.get(topic).is_some_and(|holder| holder == id) {
            self.topics.remove(topic);
        }
    }

    fn list_territories(&mut self) {
        self.territories = self.entries.values().filter_map(|entry| entry.territory.clone()).collect();
    }
}

impl Runs {
    /// The ids of the live runs, oldest first.
    pub fn live(&self) -> Vec<String> {
        self.registry.live(|_| true)
    }

    /// The live runs that last while this lease is held.
    pub fn leased_by(&self, lease: &str) -> Vec<String> {
        self.registry.live(|entry| entry.lease.as_deref() == Some(lease))
    }

    pub fn is_any_command_alive(&self) -> bool {
        self.registry.entries().iter().any(|(_, entry)| self.registry.is_command_alive(entry) == Some(true))
    }

    /// Fails while the store lags behind a write that failed. A claim that cannot be answered must not be counted.
    pub fn ensure_storable(&self) -> Result<()> {
        self.store.append(Default::default())
    }

    /// The run as it was last stored.
    pub fn stored(&self, id: &str) -> Result<Option<Run>> {
        self.store.get(&RUNS, id)
    }

    /// Those of the live runs.
    pub fn territories(&self) -> Arc<[Arc<Territory>]> {
        self.registry.index.lock().territories.clone()
    }

    /// The live run of a topic, else its latest.
    pub fn run_of_topic(&self, topic: &str) -> Result<Option<String>> {
        self.registry.run_of_topic(topic).map_or_else(|| self.store.get(&TOPICS, topic), |id| Ok(Some(id)))
    }

    pub fn run_of_session(&self, session: &str) -> Result<Option<String>> {
        self.store.get(&SESSIONS, session)
    }

    /// Being the only live run identifies nothing.
    pub fn run_of_claim(&self, claim: &Claim) -> Result<Option<String>> {
        let mut found = claim.topic_id.as_ref().map(|topic| self.run_of_topic(&topic.0)).transpose()?.flatten();
        if let Some(id) = claim.stated_run().filter(|_| found.is_none()) {
            found = self.has_run(id)?.then(|| id.to_owned());
        }
        if let Some(session) = claim.stated_session().filter(|_| found.is_none()) {
            found = self.run_of_session(session)?;
        }
        Ok(found)
    }

    pub fn has_run(&self, id: &str) -> Result<bool> {
        let is_watched = self.registry.project_of(id).is_some();
        Ok(is_watched || self.store.get_raw(&RUNS, id)?.is_some())
    }

    /// The id of the run that a topic or a run id names.
    pub fn resolve(&self, name: &str) -> Result<String> {
        match self.run_of_topic(name)? {
            Some(id) => Ok(id),
            None if self.has_run(name)? => Ok(name.to_owned()),
            None => {
                Err(Error::not_found(format!("no run has the topic or id {name}")).hint("`donegate runs` lists them"))
            }
        }
    }
}
