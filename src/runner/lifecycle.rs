//! How a runner takes up a plan where its journal left it, and how it leaves it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::plan::journal::{Event, Process, Start};
use donegate_rules::plan::report::Report;
use donegate_rules::plan::{Plan, Progress};
use donegate_rules::secret::Scrubber;

use super::git::{Branch, Label, Repository};
use super::link::Link;
use super::supplies::Supplies;
use super::{Observer, Orders, Runner, keeping};
use crate::agents::quote;
use crate::client::Client;
use crate::system::environment;
use crate::system::job::Cancel;
use crate::system::lease::Lease;
use crate::system::plan_folder::{Folder, branch_names};

/// Keeps the report's first screen short.
const MOST_NOTES: usize = 5;

impl<'a> Runner<'a> {
    /// Whatever can refuse the plan before it is started. The caller holds the plan's lease.
    pub fn open(
        orders: Orders,
        mut plan: Plan,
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
        orders.gates.apply(&mut plan);
        earlier.distrust_ticks(&mut plan);

        let open =
            |name: &str| Branch::new(repository, name.to_owned(), folder.branch_lock(&repository.common_dir, name));
        let (left, notes) = match earlier.start.number {
            0 => Default::default(),
            _ => keeping::salvage(repository, &open(&earlier.start.branch)?, &folder)?,
        };
        link.introduce()?;
        let branch = open(&choose_branch(&orders, &earlier, repository, &link)?)?;
        let follows_head = branch.name == earlier.start.branch && branch.name.starts_with("donegate/");
        let tip = branch.open(follows_head, &cancel)?;
        // What the tasks installed is for as long as their work is unmerged.
        if repository.is_ancestor(&tip, "HEAD") {
            Supplies::forget(&folder);
        }
        let extras = repository.extras()?;
        let scrubber = scrubber(&orders, &plan);
        let is_listed = |key: &String| plan.tasks.iter().any(|task| task.key == *key && !task.ticked);
        let start = Start {
            number: earlier.start.number + 1,
            runner,
            plan: orders.file.clone(),
            repository: repository.checkout.clone(),
            topic_id: orders.topic.clone(),
            branch: branch.name.clone(),
            report: orders.report.clone(),
            tasks: plan.listed(),
            on_branch: branch.confirm(&tip, &earlier.landings)?,
            keeps_waiting: earlier
                .waiting
                .iter()
                .all(|(key, work)| is_listed(key) && repository.resolve(work).is_some()),
            notes: plan.notes.iter().take(MOST_NOTES).map(|note| scrubber.scrub(note)).collect(),
            reviews: orders.reviewer.is_some(),
            command: orders.command.iter().map(|word| quote(&scrubber.scrub(word))).collect::<Vec<_>>().join(" "),
        };
        Ok(Self {
            supplies: Supplies::new(&repository.checkout, &extras.ignored, &plan, &folder),
            plan: Arc::new(plan).into(),
            plan_text: Default::default(),
            scrubber: scrubber.into(),
            left: left.into(),
            orders,
            start,
            folder,
            repository,
            extras,
            branch,
            link,
            cancel,
            observer,
            notes,
        })
    }

    /// Journals the start, and returns where the plan then stands.
    pub fn begin(&self) -> Result<Report> {
        self.link.record(Event::Started(self.start.clone().into()))?;
        self.left.lock().clear();
        self.branch.create(&self.cancel)?;
        let is_landed = |task: &&donegate_rules::plan::Task| self.start.on_branch.contains(&task.key);
        let landed: Vec<_> = self.plan().tasks.iter().filter(is_landed).map(Label::from).collect();
        self.branch.tidy(&landed, |_| false)?;
        let landings = self.link.progress().landings.clone();
        for (_, lost) in landings.iter().filter(|(key, it)| !it.checked && !self.start.on_branch.contains(*key)) {
            // Git may have pruned it already.
            let _ = self.branch.archive(&lost.commit);
        }
        Ok(self.link.progress().report())
    }

    /// Whether the journal has this start.
    pub fn has_begun(&self) -> bool {
        self.link.progress().start.number == self.start.number
    }

    /// Journals the end that the work came to.
    pub fn end(&self, worked: &Result<Option<String>>) -> Result<()> {
        let mut worked = worked.clone();
        if worked.is_ok() && self.branch.was_moved_by_others() {
            worked = self.branch.take_turn(&self.cancel).and_then(|turn| self.accept_move(&turn)).and(worked);
        }
        self.link.record(match worked {
            Ok(problem) => Event::Ended { unticked: unticked(&self.orders.file), problem },
            Err(error) => Event::Interrupted { reason: self.scrub(&error.to_string()) },
        })
    }

    /// As the server has it, which compares it with the branch once more.
    pub fn report(&self) -> Result<Report> {
        self.link.report()
    }

    pub fn note_pull_request(&self, url: String) -> Result<()> {
        self.link.record(Event::Proposed { url })
    }

    pub fn branch_name(&self) -> &str {
        &self.branch.name
    }

    /// Whether the user's HEAD has all of the branch.
    pub fn is_merged(&self) -> bool {
        self.repository.is_ancestor(&self.branch.reference(), "HEAD")
    }

    /// Where this start's prompts and output are kept.
    pub fn logs(&self) -> PathBuf {
        self.folder.logs(self.start.number)
    }

    /// What the user may not expect of this start.
    pub fn notes(&self) -> Vec<String> {
        let (plan, branch) = (self.plan(), &self.branch);
        let cautions = [
            (!plan.has_gates()).then(|| "there is no gate, so any change lands; add one with --gate".into()),
            self.extras.has_uncommitted_changes.then(|| "tasks do not see what is uncommitted in your checkout".into()),
            (!self.repository.is_ancestor("HEAD", &branch.reference())).then(|| {
                format!("{} lacks some of your HEAD's commits; merge them into it if the tasks need them", branch.name)
            }),
        ];
        plan.notes.iter().chain(&self.notes).cloned().chain(cautions.into_iter().flatten()).collect()
    }
}

/// A plan that was begun keeps its branch. A new one gets a name that neither git nor another plan has.
fn choose_branch(orders: &Orders, earlier: &Progress, repository: &Repository, link: &Link) -> Result<String> {
    if let Some(name) =
        orders.branch.clone().or_else(|| (earlier.start.number > 0).then(|| earlier.start.branch.clone()))
    {
        return Ok(name);
    }
    let is_here = |plan: &Report| {
        donegate_watchers::discover(&plan.repository).is_ok_and(|it| it.common_dir == repository.common_dir)
    };
    let others: Vec<_> = link.all_plans()?.into_iter().filter(is_here).map(|plan| plan.branch).collect();
    let is_free = |name: &String| !others.contains(name) && repository.tip_of(name).is_none();
    Ok(branch_names(&orders.file, &orders.topic).find(is_free).unwrap_or_default())
}

fn scrubber(orders: &Orders, plan: &Plan) -> Scrubber {
    let gates = plan.gates.iter().chain(plan.tasks.iter().flat_map(|task| &task.gates));
    let commands = gates.chain(&orders.command).chain(&orders.settings.repair);
    commands.fold(Scrubber::default().with_environment(environment::current()), |scrubber, it| scrubber.with_text(it))
}

/// The keys of the tasks whose boxes are open in the file now.
fn unticked(plan: &Path) -> BTreeSet<String> {
    let tasks = super::read_plan(plan).into_iter().flat_map(|plan| plan.tasks);
    tasks.filter(|task| !task.ticked).map(|task| task.key).collect()
}
