//! The work trees in which a run is examined: as they were at its start, and as they are now.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use donegate_rules::error::{Context, Result};

use super::Examiner;
use crate::server::evidence::Evidence;
use crate::server::evidence::work::{self, FileWork, Start, Tree};
use crate::server::runs::{Look, RunTable};
use crate::server::store::Batch;
use crate::system::environment::{self, Environment};

/// By the path of the work tree.
const STARTS: RunTable<Start> = RunTable::new("work-start");

/// A work tree that is read when it is first needed, since in a large one that takes longer than all else.
pub struct Site {
    pub root: PathBuf,
    env: Environment,
    tree: OnceCell<Result<Tree>>,
}

impl Site {
    pub fn tree(&self) -> Result<&Tree> {
        let read = || Tree::read(&self.root, &self.env).context(format_args!("cannot read {}", self.root.display()));
        self.tree.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn fingerprint(&self) -> Option<String> {
        self.tree().ok()?.fingerprint()
    }

    /// For when it may have changed.
    pub fn forget(&mut self) {
        self.tree.take();
    }
}

impl Examiner<'_> {
    pub fn site(&self, root: &Path) -> Site {
        Site { root: root.to_owned(), env: self.command_env(), tree: OnceCell::new() }
    }

    pub fn home(&self) -> Site {
        self.site(&self.run.territory.home.work_tree)
    }

    /// The lines that the run has changed there.
    pub fn work(&self, site: &Site, wanted: impl Fn(&str) -> bool) -> Result<Vec<FileWork>> {
        let start = STARTS.get(&self.evidence.store, &self.run.id, &site.root.to_string_lossy())?;
        let start = start.unwrap_or_else(|| Start::clean(self.since.clone()));
        work::measure(site.tree()?, &start, &self.commits, wanted).context("cannot measure the run's changes")
    }
}

impl Evidence {
    /// Notes what is uncommitted in a new run's roots. A confined run begins on a fresh checkout.
    pub fn record_starts(&self, id: &str) -> Result<()> {
        let (run, roots, env) = self.runs.with_run(id, Look::AsItIs, |open| {
            let wanted = open.run.terms.allow_ceremony() && !open.run.territory.confined;
            let roots = if wanted { open.roots() } else { Vec::new() };
            Ok((open.run.clone(), roots, environment::or_current(open.environment.clone())))
        })?;
        let (homes, mut batch) =
            (self.runs.territories().iter().map(|it| it.home.id.clone()).collect(), Batch::default());
        for root in roots {
            let read = || Tree::read(&root.work_tree, &env).inspect_err(|error| tracing::warn!(run = id, "{error}"));
            let start = match run.territory.may_claim(&root, &homes).then(read) {
                Some(Ok(tree)) => Start::of(&tree),
                _ => Start::unread(run.start_commit.map(|commit| commit.to_string())),
            };
            STARTS.put(&mut batch, id, &root.work_tree.to_string_lossy(), &start);
        }
        self.store.append(batch)
    }
}
