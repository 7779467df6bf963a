use std::time::Duration;

use donegate_rules::error::Result;
use donegate_rules::verdict::wording::NAMED_PATHS;

use super::Exit;
use super::setup::GitHook;
use super::target::current_dir;
use super::ui::{self, count, inline};
use crate::api::{GitHint, Nothing, RunFilter, RunList};
use crate::client::{Client, within};

/// What a server that hangs can cost a push.
const PATIENCE: Duration = Duration::from_secs(5);

/// A git hook: tell the server that references have moved, and before a push list what is unbuilt
///
/// It starts no server and never fails. `donegate init` installs it.
#[derive(clap::Args)]
pub struct Args {
    hook: GitHook,
    /// Where a push goes: the name of a remote, or a URL
    remote: Option<String>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let is_push = self.hook == GitHook::PrePush;
        let pushes_by_url = self.remote.is_some_and(|remote| remote.contains([':', '/']));
        within(PATIENCE, move || tell(is_push, pushes_by_url));
        Ok(Exit::Done)
    }
}

fn tell(is_push: bool, pushes_by_url: bool) -> Result<()> {
    let (client, work_dir) = (Client::new()?.without_starting(), current_dir()?);
    client.post::<Nothing>("/hooks/git", &GitHint { work_dir: work_dir.clone(), pushes_by_url })?;
    if !is_push {
        return Ok(());
    }
    let here = RunFilter { live: Some(true), work_dir: Some(work_dir), limit: None };
    for run in client.query::<RunList>("/runs", &here)?.runs.iter().filter(|run| run.unbuilt > 0) {
        let unbuilt = count(run.unbuilt, "unbuilt artifact");
        ui::say(format_args!("{} still has {unbuilt}", inline(&run.topic_id)));
        for path in client.run(&run.run_id)?.unbuilt().into_iter().take(NAMED_PATHS) {
            ui::note(format_args!("  {}", inline(path)));
        }
    }
    Ok(())
}
