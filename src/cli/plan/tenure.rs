//! A plan has one runner: the holder of its lease, whose file has that runner's process id.

use std::path::Path;

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::plan::report::Status;
use rustix::process::{Pid, Signal, kill_process};

use crate::api::PlanList;
use crate::cli::ui::{self, inline};
use crate::client::Client;
use crate::system::home::Home;
use crate::system::lease::Lease;

pub fn take(home: &Home, topic: &str) -> Result<Lease> {
    home.create()?;
    let path = Lease::named(home, topic);
    let Some(lease) = Lease::take(&path)? else {
        let first = holder(&path).map_or("another process".into(), |pid| format!("process {pid}"));
        return Err(Error::bad_input(format!("this plan is being run already, as {topic}, by {first}"))
            .hint("follow it with `donegate plan status`, or end it with `donegate stop`"));
    };
    std::fs::write(&path, std::process::id().to_string()).context(path.display())?;
    Ok(lease)
}

/// The emergency stop, for the plans of a folder's repository or of all. It reaches a runner that has no
/// live run just now, such as one in a task's setup.
pub fn stop(client: &Client, folder: Option<&Path>) -> Result<()> {
    let here = folder.and_then(super::repository_of);
    for plan in client.get::<PlanList>("/plans")?.plans {
        if plan.status == Status::Running
            && (here.is_none() || super::repository_of(&plan.repository) == here)
            && holder(&Lease::named(&client.home, &plan.topic_id))
                .is_some_and(|pid| kill_process(pid, Signal::TERM).is_ok())
        {
            ui::note(format_args!("Stopping the plan {}.", inline(&plan.name())));
        }
    }
    Ok(())
}

fn holder(lease: &Path) -> Option<Pid> {
    let id: u32 = std::fs::read_to_string(lease).ok()?.parse().ok()?;
    Pid::from_raw(id.try_into().ok()?).filter(|_| Lease::is_held(lease))
}
