//! `donegate plan`: one file a subcommand, and what `plan run` shows and settles.

mod check;
mod display;
mod from;
mod pull_request;
mod report;
mod run;
mod runner_lock;
mod status;
mod terms;

use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::report::Report;

use super::Exit;
use super::target::current_dir;
use crate::api::PlanList;
use crate::client::Client;

/// Run a whole plan to a truthful end
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(Box<run::Args>),
    Check(check::Args),
    Status(status::Args),
    Report(report::Args),
    From(from::Args),
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        match self.command {
            Command::Run(args) => args.execute(),
            Command::Check(args) => args.execute(),
            Command::Status(args) => args.execute(),
            Command::Report(args) => args.execute(),
            Command::From(args) => args.execute(),
        }
    }
}

/// The plan with this topic; else the last one started in this repository, of those with this file if one is named.
fn find(name: Option<&Path>) -> Result<Report> {
    let here = repository_of(&current_dir()?);
    let file = name.map(|name| name.canonicalize().or_else(|_| std::path::absolute(name)).unwrap_or_default());
    let is_meant = |plan: &Report| {
        name == Some(plan.topic_id.as_ref())
            || (file.as_ref().is_none_or(|file| *file == plan.plan)
                && (here.is_none() || repository_of(&plan.repository) == here))
    };
    Client::new()?.get::<PlanList>("/plans")?.plans.into_iter().find(is_meant).ok_or_else(|| {
        let what = name.map_or("no plan".into(), |name| format!("no plan {}", name.display()));
        Error::not_found(format!("{what} has been run here"))
            .hint("`donegate plan status --all` lists those of every repository")
    })
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    donegate_watchers::discover(folder).ok().map(|checkout| checkout.common_dir)
}
