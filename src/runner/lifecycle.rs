//! How a runner takes up a plan where its journal left it, and how it leaves it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};
use donegate_rules::plan::journal::{Event, Process, Start};
use donegate_rules::plan::report::Report;

use super::git::{Branch, Repository, Worktree};
use super::link::Link;
use super::{Observer, Orders, Runner};
use crate::client::Client;
use crate::system::job::Cancel;
use crate::system::lease::Lease;
use crate::system::plan_folder::Folder;

impl<'a> Runner<'a> {
    /// Whatever can refuse the plan before any work. The caller holds the plan's lease.
    pub fn open(
        mut orders: Orders,
        repository: &'a Repository,
        client: Client,
        cancel: Cancel,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        repository.check_identity()?;
        let folder = Folder::new(&client.home, &orders.topic);
        let runner = Process { pid: std::process::id(), lock: Lease::named(&client.home, &orders.topic) };
        let link = Link::open(client, orders.topic.clone(), repository.checkout.clone(), cancel.clone())?;
        let earlier = link.progress().clone();
        earlier.distrust_ticks(&mut orders.plan);
        clear_worktrees(repository, &folder.worktrees())?;
        let lock = folder.branch_lock(&repository.common_dir, &orders.branch);
        let branch = Branch::new(repository, orders.branch.clone(), lock)?;
        let start = Start {
            number: earlier.start.number + 1,
            runner,
            plan: orders.file.clone(),
            repository: repository.checkout.clone(),
            topic_id: orders.topic.clone(),
            branch: orders.branch.clone(),
            report: orders.report.clone(),
            tasks: orders.plan.listed(),
            on_branch: branch.open(&earlier.landings, &cancel)?,
        };
        Ok(Self { orders, start, folder, repository, branch, link, cancel, observer })
    }

    /// Journals the start, and returns where the plan then stands.
    pub fn begin(&self) -> Result<Report> {
        self.link.record(Event::Started(self.start.clone().into()))?;
        Ok(self.link.progress().report())
    }

    /// Journals the end that the work came to.
    pub fn end(&self, worked: &Result<()>) -> Result<()> {
        self.link.record(match worked {
            Ok(()) => Event::Ended { unticked: unticked(&self.orders.file) },
            Err(error) => Event::Interrupted { reason: error.cause.clone() },
        })
    }

    /// Where this start's prompts and output are kept.
    pub fn logs(&self) -> PathBuf {
        self.folder.logs(self.start.number)
    }

    /// What the user may not expect of this start.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let Self { orders: Orders { plan, setup, .. }, repository, branch, .. } = self;
        let cautions = [
            (!plan.has_gates()).then(|| "there is no gate, so any change lands; add one with --gate".into()),
            repository
                .has_uncommitted_changes()
                .then(|| "tasks do not see what is uncommitted in your checkout".into()),
            (setup.is_none() && repository.checkout.join(".gitmodules").exists())
                .then(|| "tasks see empty submodules; `--setup 'git submodule update --init'` fills them".into()),
            (!repository.is_ancestor("HEAD", &branch.reference())).then(|| {
                format!("{} lacks some of your HEAD's commits; merge them into it if the tasks need them", branch.name)
            }),
        ];
        plan.notes.iter().cloned().chain(cautions.into_iter().flatten())
    }
}

/// The keys of the tasks whose boxes are open in the file now.
fn unticked(plan: &Path) -> BTreeSet<String> {
    super::read_plan(plan)
        .into_iter()
        .flat_map(|plan| plan.tasks)
        .filter(|task| !task.ticked)
        .map(|task| task.key)
        .collect()
}

/// Removes those that a dead runner left.
fn clear_worktrees(repository: &Repository, folder: &Path) -> Result<()> {
    let left = std::fs::create_dir_all(folder).and_then(|()| std::fs::read_dir(folder)).context(folder.display())?;
    left.flatten().for_each(|entry| Worktree::remove(repository, &entry.path()));
    Ok(())
}
