//! Starts a run: takes stock of its roots, and has them watched.

use std::sync::Arc;

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::{Classes, Run};
use donegate_watchers::{Mark, Rescan, file_clock};

use super::items::Brief;
use super::project::Project;
use super::records::{INNER, Record, SESSIONS, START, Start, TOPICS, WATCHED};
use super::registrant::{REGISTRANT, Registrant};
use super::scope::Scope;
use super::tracker::Tracker;
use super::watch::{Asker, Watch};
use super::work::Ground;
use super::{Look, Runs, new_run};
use crate::agents::Binding;
use crate::api::{Registered, Registration, RunSummary};
use crate::config::Settings;
use crate::server::store::Batch;
use crate::system::environment::Environment;

const MAX_LIVE_RUNS: usize = 1_000;

/// A run that has been read from its registration, and is not watched yet.
pub struct NewRun {
    pub run: Run,
    pub brief: Brief,
    pub clamped: bool,
    pub environment: Option<Arc<Environment>>,
    /// Stored together with the run.
    pub rows: Batch,
    classes: Arc<Classes>,
    request: Registration,
}

impl Runs {
    pub fn prepare(&self, mut request: Registration) -> Result<NewRun> {
        new_run::validate(&request)?;
        let checkout = donegate_watchers::discover(&request.work_dir)?;
        if checkout.work_tree.to_str().and(checkout.git_dir.to_str()).is_none() {
            return Err(Error::bad_input("the repository's own path is not UTF-8").hint("rename the folder"));
        }
        let settings = Settings::of_project(&self.home, request.settings_dir.as_ref().unwrap_or(&checkout.work_tree))?;
        let classes = self.classes.get(&settings.classes)?;
        let (run, brief, clamped) = self.new_run(&request, checkout, &settings, &classes)?;
        let environment = request.environment.take().map(Arc::new);
        Ok(NewRun { run, brief, clamped, environment, rows: Batch::default(), classes, request })
    }

    pub fn register(self: &Arc<Self>, new: NewRun) -> Result<Registered> {
        if self.live().len() >= MAX_LIVE_RUNS {
            return Err(Error::conflict(format!("{MAX_LIVE_RUNS} runs are live, which is the limit")).hint("end some"));
        }
        let (id, topic, clamped) = (new.run.id.clone(), new.run.topic.clone(), new.clamped);
        let plans = new.brief.taken_on();
        self.registry.reserve(&topic, &id)?;
        let summary = self.begin(new).inspect_err(|_| self.registry.free(&topic, &id))?;
        tracing::info!(run = id, "registered");
        Ok(Registered { run_id: id, end_at: summary.end_at, clamped, run: summary, plans })
    }

    fn begin(self: &Arc<Self>, new: NewRun) -> Result<RunSummary> {
        let NewRun { run, brief, environment, rows, classes, request, .. } = new;
        let home = run.territory.home.clone();
        loop {
            let project = self.registry.project(self, &home.common_dir)?;
            let mut watch = project.watch.lock();
            if watch.closed {
                continue;
            }
            // A project that is left empty is closed by its thread.
            let mut tracker =
                self.take_stock(&mut watch, run, brief, classes, &request).inspect_err(|_| project.wake())?;
            tracker.environment = environment;
            let Run { id, topic, session, .. } = tracker.record.run.clone();
            watch.batch.put(&WATCHED, &id, &());
            watch.batch.put(&TOPICS, &topic, &id);
            session.inspect(|session| watch.batch.put(&SESSIONS, session, &id));
            if let Some((pid, environment)) = request.environment_pid.zip(tracker.environment.as_deref()) {
                REGISTRANT.put(&mut watch.batch, &id, "", &Registrant::new(pid, environment));
            }
            if let Some(outer) =
                request.parent_run_id.filter(|outer| !request.confined && self.has_run(outer).unwrap_or(false))
            {
                INNER.put(&mut watch.batch, &outer, &id, &());
            }
            watch.batch.extend(rows);
            self.enrol(&project, &mut watch, tracker);
            drop(watch);
            let look = if request.handed_on.is_empty() { Look::AsItIs } else { Look::Current };
            let stored = self.with_run(&id, look, |open| {
                open.note("Registered");
                open.run.session.iter().try_for_each(|session| Binding::of(&self.home, session).bind(&id))?;
                open.durable = true;
                Ok(open.summary())
            });
            // Only now, or the reply would wait while the thread warms up for the first claim.
            project.wake();
            // A run that the caller was not told of must not keep its topic.
            return stored.inspect_err(|_| _ = self.with_run(&id, Look::AsItIs, |open| open.end("not-stored")));
        }
    }

    /// Scans the run's roots, and records what is in them as not its work.
    fn take_stock(
        &self,
        watch: &mut Watch,
        mut run: Run,
        brief: Brief,
        classes: Arc<Classes>,
        request: &Registration,
    ) -> Result<Tracker> {
        let (handed_on, ignore_files_in) = (&request.handed_on, request.settings_dir.clone());
        let home = run.territory.home.clone();
        if let Ok(watcher) = &mut watch.watcher {
            watcher.reload()?;
        }
        let repository = watch.open_watcher(self)?.home();
        if !repository.has_work_tree(&home) {
            return Err(donegate_watchers::bare(&home.common_dir));
        }
        let mut scope = Scope {
            ignore_files_in,
            ..Scope::new(Arc::new(run.territory.clone()), classes, repository.global_ignore_rules())
        };
        watch.pin(Some(&home));
        let homes = watch.homes();
        watch.open_watcher(self)?.rescan(Rescan::RenewingWatches, |root| run.territory.may_claim(root, &homes));
        // The other runs decide their young files now, while this work tree is not yet a neighbour's.
        let seen = watch.refresh(self, Asker::Everybody, Some(&mut scope)).unwrap_or_default();
        watch.watcher.as_ref().map_err(Clone::clone)?;

        let needs_no_new_watch = watch.trackers.values().all(|tracker| tracker.scope.looks_like(&scope));
        let watcher = watch.open_watcher(self)?;
        if !needs_no_new_watch {
            watcher.rescan(Rescan::RenewingWatches, |root| {
                run.territory.covers(root) && !run.territory.may_claim(root, &homes)
            });
        }
        let (_, repository) = watcher.root(&home.id).ok_or_else(|| Error::failed("the work tree has vanished"))?;
        let strangers = watcher.checkouts().filter(|checkout| checkout.common_dir != home.common_dir);
        run.territory.bystanders = strangers.map(|checkout| checkout.id.clone()).collect();
        run.start_commit = repository.head(&home.id);
        scope.territory = Arc::new(run.territory.clone());
        let trees: Vec<_> = seen.trees.into_iter().filter(|tree| tree.swept.contains("")).collect();
        scope.stocked = trees.iter().map(|tree| tree.root.clone()).collect();
        let mut mark = Mark::new(repository, file_clock());
        request.prior_work.iter().for_each(|prior| mark.allow_for_tries(&prior.kept));
        let (stocked, outside_links) = (scope.stocked.clone(), scope.outside_links.clone());
        let start = Start { stocked, outside_links, mark, ignore: scope.ignore.sources().clone() };
        let record = Record::new(run, brief);
        let mut tracker = Tracker::new(self, record, scope, &start.mark)?;
        tracker.assessor.work.begin(Ground { watcher, scope: &tracker.scope });
        tracker.take_stock(trees, handed_on, watcher);
        watcher.trouble().map_or(Ok(()), Err)?;
        tracker.assessor.store(&mut watch.batch, &tracker.record.run.id);
        START.put(&mut watch.batch, &tracker.record.run.id, "", &start);
        Ok(tracker)
    }

    pub(super) fn enrol(&self, project: &Arc<Project>, watch: &mut Watch, mut tracker: Tracker) {
        tracker.record.store(&mut watch.batch);
        self.registry.insert(&tracker.record.run, tracker.scope.territory.clone(), project.clone());
        watch.trackers.insert(tracker.record.run.id.clone(), tracker);
    }
}
