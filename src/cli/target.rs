//! Which run a command is about, and which of its paths.

use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::verdict::declared::PathReader;
use donegate_watchers::names;

use crate::api::{RunFilter, RunList, RunSummary};
use crate::client::Client;
use crate::system::environment::enclosing_run;

#[derive(clap::Args, Default)]
pub struct Target {
    /// The run's topic or id [default: the run that this process is under, else this repository's]
    #[arg(long, visible_alias = "topic", value_name = "RUN")]
    pub run: Option<String>,
}

impl Target {
    /// A topic or an id, if the user or the environment gave one.
    pub fn named(&self) -> Option<String> {
        self.run.clone().or_else(enclosing_run)
    }

    /// The named run, else the one that is live here, else the latest one here.
    pub fn find(&self, client: &Client) -> Result<RunSummary> {
        if let Some(name) = self.named() {
            return Ok(client.run(&name)?.summary);
        }
        let here = donegate_watchers::discover(&current_dir()?)?;
        let list = |live, limit| {
            let filter = RunFilter { live, work_dir: Some(here.work_tree.clone()), limit };
            client.query::<RunList>("/runs", &filter).map(|list| list.runs)
        };
        let mut live = list(Some(true), None)?;
        if live.iter().any(|run| run.work_tree == here.work_tree) {
            live.retain(|run| run.work_tree == here.work_tree);
        }
        if live.len() > 1 {
            let topics = live.iter().map(|run| run.topic_id.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::bad_input(format!("several runs are live here: {topics}")).hint("choose one with --run"));
        }
        let found = if live.is_empty() { list(None, Some(1))? } else { live };
        found.into_iter().next().ok_or_else(|| {
            Error::not_found("this repository has had no run").hint("start one with `donegate run -- COMMAND`")
        })
    }
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the current folder")
}

/// The work tree that the user is in, else the run's, and `path` relative to it. A path is read from the
/// current folder and, since holds print them that way, from the top of the work tree too.
pub fn locate(client: &Client, run: &RunSummary, path: &Path) -> Result<(PathBuf, String)> {
    let folder = current_dir()?;
    let work_tree = donegate_watchers::discover(&folder).map_or_else(|_| run.work_tree.clone(), |here| here.work_tree);
    let subfolder = folder.strip_prefix(&work_tree).unwrap_or(Path::new(""));
    let text = path.to_str().map_or_else(|| names::of(path), Into::into);
    let meanings = PathReader { work_tree: &work_tree, work_dir: &folder.join("."), subfolder }.meanings(&text);
    let artifacts = if meanings.len() > 1 { client.run(&run.run_id)?.artifacts } else { Vec::new() };
    let known = meanings.iter().find(|meaning| artifacts.iter().any(|artifact| artifact.path == **meaning));
    let outside = || {
        Error::bad_input(format!("{text} is not inside {}", work_tree.display()))
            .hint("write it as `donegate status` shows it")
    };
    let path = known.or(meanings.first()).ok_or_else(outside)?.clone();
    Ok((work_tree, path))
}
