//! Which runs are watched, and by which project. It answers without waiting for any repository.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{Run, Territory};
use jiff::Timestamp;

use super::Daemon;
use super::project::Project;
use super::records::{RUNS, SESSIONS, TOPICS};

#[derive(Default)]
pub(super) struct Registry {
    projects: HashMap<PathBuf, Arc<Project>>,
    entries: BTreeMap<String, Entry>,
    /// The run of each topic that is live or being registered.
    topics: HashMap<String, String>,
    territories: Arc<[Arc<Territory>]>,
}

pub(super) struct Entry {
    pub project: Arc<Project>,
    pub topic: String,
    pub end_at: Timestamp,
    pub lease: Option<String>,
    /// Absent once the run has ended.
    territory: Option<Arc<Territory>>,
}

impl Registry {
    pub fn project(&mut self, daemon: &Arc<Daemon>, common_dir: &Path) -> Result<Arc<Project>> {
        if !self.projects.contains_key(common_dir) {
            self.projects.insert(common_dir.to_owned(), Project::start(daemon, common_dir)?);
        }
        Ok(self.projects[common_dir].clone())
    }

    pub fn watching(&self, common_dir: &Path) -> Option<&Arc<Project>> {
        self.projects.get(common_dir)
    }

    pub fn projects(&self) -> Vec<Arc<Project>> {
        self.projects.values().cloned().collect()
    }

    pub fn close(&mut self, common_dir: &Path) {
        self.projects.remove(common_dir);
    }

    /// Keeps a topic for a run that is being registered.
    pub fn reserve(&mut self, topic: &str, id: &str) -> Result<()> {
        if let Some(existing) = self.topics.get(topic) {
            let error = Error::conflict(format!("topic {topic} already has the live run {existing}"));
            let error = error.hint("end that run first, or use another topic");
            return Err(Error { existing_run: Some(existing.clone()), ..error });
        }
        self.topics.insert(topic.to_owned(), id.to_owned());
        Ok(())
    }

    pub fn free(&mut self, topic: &str, id: &str) {
        if self.topics.get(topic).is_some_and(|holder| holder == id) {
            self.topics.remove(topic);
        }
    }

    pub fn insert(&mut self, run: &Run, territory: Arc<Territory>, project: Arc<Project>) {
        let territory = run.is_live().then_some(territory);
        self.topics.extend(territory.as_ref().map(|_| (run.topic.clone(), run.id.clone())));
        let entry =
            Entry { project, topic: run.topic.clone(), end_at: run.end_at, lease: run.lease.clone(), territory };
        self.entries.insert(run.id.clone(), entry);
        self.list_territories();
    }

    /// The run keeps its project until that lets go of it.
    pub fn mark_ended(&mut self, id: &str) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        entry.territory = None;
        entry.project.wake();
        let topic = entry.topic.clone();
        self.free(&topic, id);
        self.list_territories();
    }

    pub fn remove(&mut self, id: &str) {
        self.entries.remove(id);
    }

    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.get(id)
    }

    /// Each watched run, with its end time while it is live, and its lease.
    pub fn deadlines(&self) -> Vec<(String, Option<Timestamp>, Option<String>)> {
        let end_at = |entry: &Entry| entry.territory.as_ref().map(|_| entry.end_at);
        self.entries.iter().map(|(id, entry)| (id.clone(), end_at(entry), entry.lease.clone())).collect()
    }

    /// Oldest first.
    pub fn live(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter().filter(|(_, entry)| entry.territory.is_some())
    }

    fn list_territories(&mut self) {
        self.territories = self.entries.values().filter_map(|entry| entry.territory.clone()).collect();
    }
}

impl Daemon {
    /// The ids of the live runs, oldest first.
    pub fn live_runs(&self) -> Vec<String> {
        self.registry.lock().live().map(|(id, _)| id.clone()).collect()
    }

    /// Those of the live runs.
    pub(super) fn territories(&self) -> Arc<[Arc<Territory>]> {
        self.registry.lock().territories.clone()
    }

    /// The live run of a topic, else its latest.
    pub fn run_of_topic(&self, topic: &str) -> Result<Option<String>> {
        let registry = self.registry.lock();
        if let Some(id) = registry.topics.get(topic).filter(|id| registry.entries.contains_key(*id)) {
            return Ok(Some(id.clone()));
        }
        drop(registry);
        self.store.get(&TOPICS, topic)
    }

    pub fn run_of_session(&self, session: &str) -> Result<Option<String>> {
        self.store.get(&SESSIONS, session)
    }

    pub fn has_run(&self, id: &str) -> Result<bool> {
        let is_watched = self.registry.lock().entries.contains_key(id);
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
