//! The verdict on a change by itself, with no server.

mod base;
mod change;
mod ci;
mod deferral;
mod output;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::error::{Context, Error, Result};
use donegate_rules::items::{Attributes, Document, Role, Source, standalone};
use donegate_rules::paths::is_markdown;
use donegate_rules::verdict::declared::{BESIDE_TASKS, PathReader};
use donegate_rules::verdict::{Class, Classes};
use donegate_watchers::names;

use self::base::Search;
use self::change::{Head, Project};
use self::ci::Ci;
use self::output::{Report, Style};
use crate::cli::Exit;
use crate::config::Settings;

/// Say whether a change is finished: a pull request, or the work tree. Needs no server, and runs none of its code
#[derive(clap::Args)]
pub struct Args {
    /// What the change will be merged into [default: as the CI says, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The change's last commit [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// A file that was asked for, and so never holds
    #[arg(long, value_name = "PATH")]
    declare: Vec<String>,

    /// The change was only to write its documents
    #[arg(long)]
    drafts: bool,

    /// A plan that the change was to carry out
    #[arg(long, value_name = "PATH")]
    plan: Vec<String>,

    #[command(flatten)]
    deferral: deferral::Args,

    /// Fetch the base from `origin`, and the history that a shallow clone lacks
    #[arg(long)]
    fetch: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Print for a CI system
    #[arg(long, value_enum, default_value_t)]
    format: Style,

    /// Also write one of those formats to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = output::destination)]
    write: Vec<(Style, PathBuf)>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let work_dir = std::env::current_dir().context("cannot tell the current folder")?;
        let ci = Ci::read();
        let head = self.head.clone().or_else(|| ci.head());
        let search = Search::new(&work_dir, &ci, self.base.as_deref(), head.as_deref())?;
        let resolve = || -> Result<_> {
            let range = if self.fetch { search.fetching() } else { search.here() }?;
            Ok((self.deferral.find(&work_dir, &ci, &range, self.fetch)?, range))
        };
        let open = || Project::open(&work_dir, head.is_none());
        let (project, resolved) = std::thread::scope(|scope| {
            let resolved = scope.spawn(resolve);
            (open(), resolved.join().expect("resolving does not panic"))
        });
        let (project, (deferred, range)) = (project?, resolved?);
        // What was fetched is new to it.
        let project = if self.fetch { open()? } else { project };
        let settings = Settings::of_files(&|path| project.text_at(range.base, path))?;
        let classes = Classes::new(&settings.classes)?;
        let attributes = Attributes::read(&project.text_at(range.base, Attributes::FILE)?.unwrap_or_default());
        let subfolder = work_dir.strip_prefix(&project.top).unwrap_or(Path::new(""));
        let reader = PathReader { work_tree: &project.top, work_dir: &work_dir, subfolder };
        let declared: BTreeSet<_> = self.declare.iter().flat_map(|path| reader.meanings(path)).collect();
        let head = if head.is_some() { Head::Commit(range.head) } else { Head::WorkTree(range.head) };
        let given = self.plan.iter().map(|path| given(&project, range.start, head, path, &reader));
        let mut given = given.collect::<Result<Vec<_>>>()?.concat();
        given.sort_by(|a, b| a.path.cmp(&b.path));
        given.dedup_by(|a, b| a.path == b.path);

        let check = |start, head, deferred: &[_]| -> Result<_> {
            let change = project.change(start, head, range.base)?;
            let links = project.links(head, &classes);
            let terms = standalone::Terms {
                class_of: &|path| classes.within(path, &links, |folder| project.is_package(head, folder)),
                never: &|path| classes.never_holds(path),
                attributes: &attributes,
                given: &given,
                declared: &declared,
                drafts: self.drafts,
                listed_kinds: &settings.items.listed,
                is_enabled: settings.gate().enabled,
                deferred,
            };
            Ok((standalone::check(&change, &|path| project.look(head, range.base, path), &terms), change.len()))
        };
        let earlier = deferred.range.map(|it| check(it.start, Head::Commit(it.head), &[])).transpose()?;
        let (result, files) = check(range.start, head, earlier.as_ref().map_or(&[], |it| &it.0.items))?;
        if range.is_in_the_ci_base || (files == 0 && range.must_differ) {
            let error =
                Error::bad_input(format!("nothing differs from {}, so there is no change to check", range.name));
            return Err(
                error.hint("name what the change will be merged into with `--base`, or its last commit with `--head`")
            );
        }
        let (has_deferrals, remark) = (earlier.is_some(), deferred.remark.as_deref());
        let report = Report { checked: &result, files, base: &range.name, has_deferrals, remark };
        report.print(if self.json { Style::Json } else { self.format });
        self.write.iter().try_for_each(|(style, file)| report.write(*style, file))?;
        Ok(if result.met { Exit::Done } else { Exit::Unbuilt })
    }
}

/// A plan is taken as it read at the start of the change, unless the change itself brings it. A folder stands
/// for the Markdown files in it, and a feature's document for its tasks too.
fn given(
    project: &Project,
    start: donegate_watchers::Id,
    head: Head,
    written: &str,
    reader: &PathReader<'_>,
) -> Result<Vec<Source>> {
    let at_start = |path: &str| project.read(Head::Commit(start), path).map(|bytes| bytes.to_vec());
    let read = |path: String| {
        let document = match at_start(&path) {
            Some(plan) => Document::given(&path, &plan, &at_start),
            None => Document::read(&path, &project.read(head, &path)?),
        };
        Some(Source {
            key: path.clone(),
            path,
            class: Class::Plan,
            role: Role::Given,
            document: Arc::new(document),
            vouched_by: Vec::new(),
        })
    };
    let read_all = |path: String| -> Vec<_> {
        let Some(plan) = read(path.clone()) else {
            let inside = [Head::Commit(start), head].into_iter().flat_map(|at| project.names_in(at, &path));
            return inside
                .filter(|name| is_markdown(name))
                .filter_map(|name| read(names::join(&path, &name)))
                .collect();
        };
        let (folder, name) = names::split(&path);
        let tasks = BESIDE_TASKS.contains(&name).then(|| read(names::join(folder, "tasks.md")));
        [plan].into_iter().chain(tasks.flatten()).collect()
    };
    reader.meanings(written).into_iter().map(read_all).find(|plans| !plans.is_empty()).ok_or_else(|| {
        Error::bad_input(format!("there is no plan at {written}, in the base or in the change"))
            .hint("give `--plan` the path of a file of this repository, of at most 1 MiB")
    })
}
