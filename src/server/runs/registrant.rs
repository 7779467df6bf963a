//! A run's environment is never stored. While the command that registered the run lives, a new server
//! gets it back from there, so that checks after a restart or an upgrade run as they did before.

use std::sync::Arc;

use donegate_rules::error::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{RunTable, Runs};
use crate::system::environment::Environment;

pub(super) const REGISTRANT: RunTable<Registrant> = RunTable::new("registrant");

#[derive(Serialize, Deserialize)]
pub(super) struct Registrant {
    pid: u32,
    /// The command may have left some of its variables out.
    names: Vec<String>,
    /// A plan's runner adds these, which name the task, its checkout, and places in its worktree.
    added: Environment,
    /// Only the very variables that were registered are taken, whoever has that process id by now.
    digest: String,
}

impl Registrant {
    pub fn new(pid: u32, environment: &Environment) -> Self {
        let mut added = environment.clone();
        let is_in_worktree = |value: &str| environment.get("DONEGATE_WORKTREE").is_some_and(|it| value.contains(it));
        added.retain(|name, value| name == "DONEGATE_TASK" || name == "DONEGATE_CHECKOUT" || is_in_worktree(value));
        Self { pid, names: environment.keys().cloned().collect(), added, digest: digest(environment) }
    }

    pub fn environment(&self) -> Option<Environment> {
        let (pid, mut system) = (Pid::from_u32(self.pid), System::new().ok()?);
        let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        let variables = system.process(pid)?.environ().iter().filter_map(|entry| entry.to_str()?.split_once('='));
        let mut environment: Environment = variables.map(|(name, value)| (name.into(), value.into())).collect();
        environment.retain(|name, _| self.names.contains(name));
        environment.extend(self.added.clone());
        (digest(&environment) == self.digest).then_some(environment)
    }
}

impl Runs {
    /// A command may have registered variables that its process does not have, and can send them again.
    pub fn take_environment_again(&self, id: &str, environment: &Environment) -> Result<()> {
        let is_registered = REGISTRANT.get(&self.store, id, "")?.is_some_and(|it| it.digest == digest(environment));
        if let Some(project) = self.registry.project_of(id).filter(|_| is_registered)
            && let Some(tracker) = project.watch.lock().trackers.get_mut(id)
        {
            tracker.environment.get_or_insert_with(|| Arc::new(environment.clone()));
        }
        Ok(())
    }
}

fn digest(environment: &Environment) -> String {
    let text: String = environment.iter().flat_map(|(name, value)| [name, "=", value, "\0"]).collect();
    base16ct::lower::encode_string(&Sha256::digest(text))
}
