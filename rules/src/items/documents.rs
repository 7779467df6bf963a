//! Whether each feature is built, and what its documents leave open.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::code::is_source;
use super::features::{Feature, Member, has_a_fixed_name};
use super::file::FileChange;
use super::inputs::{Found, Role};
use super::item::{self, Item, Kind};
use super::memory::{Memory, PlanMemory};
use super::planned::{self, Fate, Planned, Spare};
use super::report::{Report, Reports};
use super::symbols::Symbols;
use super::tree::{Located, Tree};
use super::vouch::{Pool, REQUIRED_LINES};
use crate::paths;
use crate::plan::parse::Promise;
use crate::verdict::reports::report_path;

const MOST_NAMED: usize = 5;
/// Fewer of a plan's symbols than this may be in the change by chance.
const LEAST_SYMBOLS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", tag = "kind")]
pub enum Verdict {
    /// In these files, which the document names, or else the agent's report.
    Built {
        files: Vec<String>,
        by_report: bool,
    },
    Unbuilt {
        missing: String,
    },
    /// A judge may find its files. Otherwise the agent names them in `report`.
    NamesNoFiles {
        report: String,
        missing: String,
    },
    /// Nothing is asked of it.
    Spared,
}

#[derive(Default)]
pub struct Findings {
    pub items: Vec<Item>,
    pub verdicts: BTreeMap<String, Verdict>,
    /// For each plan, by its key: its path, and what it says of the files that hold.
    pub held: BTreeMap<String, (String, Vec<Promise>)>,
}

/// A document whose promises count.
struct Plan<'a> {
    key: &'a str,
    path: &'a str,
    role: Role,
    is_a_design: bool,
    files: Vec<Planned<'a>>,
    symbols: &'a Symbols,
    /// A file would hold, but for what the project or the operator has said.
    is_excused: bool,
}

struct Judge<'a, 'b> {
    tree: &'b Tree<'a>,
    memory: &'a Memory,
    pool: Pool<'a>,
    reports: Reports<'a>,
    /// Whether an item holds, after what the project and the operator have said.
    holds: &'b dyn Fn(&Item) -> bool,
    findings: Findings,
}

pub fn judge<'a>(
    tree: &Tree<'a>,
    features: &'a [Feature<'a>],
    memory: &'a Memory,
    holds: &dyn Fn(&Item) -> bool,
) -> Findings {
    let (pool, reports) = (
        Pool::new(tree.change, features.iter().flat_map(vouchers).map(String::as_str).collect()),
        Reports::of(tree.change),
    );
    let mut judge = Judge { tree, memory, pool, reports, holds, findings: Findings::default() };
    let mut features: Vec<_> = features.iter().map(|feature| (feature, judge.plans(feature))).collect();
    // What is cleared keeps its lines. Then the plans take theirs, and last the documents that only cite.
    features.sort_by_key(|(feature, plans)| {
        (vouchers(feature).next().is_none(), plans.iter().map(|it| it.role).min().unwrap_or(Role::Declared))
    });
    let mut used = BTreeSet::new();
    for (feature, plans) in &mut features {
        judge.take_lines(feature, plans);
        used.extend(
            plans
                .iter()
                .flat_map(|it| &it.files)
                .filter_map(|it| if let Fate::Met(file) = it.fate { Some(file) } else { None }),
        );
    }
    let mut unnamed = Vec::new();
    for (feature, mut plans) in features {
        let report = judge.reports.on(feature.members.iter().map(|it| it.path));
        plans.iter_mut().for_each(|plan| judge.weigh(plan, report.as_ref(), &mut used));
        match judge
            .by_plans(feature, &plans)
            .or_else(|| judge.by_citations(feature))
            .or_else(|| judge.by_symbols(feature))
        {
            Some(verdict) => judge.rule(feature, &verdict),
            None => unnamed.push((feature, report.map(|report| judge.pool.named_by(&report)))),
        }
        judge.list_the_rest(feature, &plans);
    }
    // A report that names few files has the first choice of them.
    unnamed.sort_by_key(|(feature, named)| (vouchers(feature).next().is_none(), named.as_ref().map(Vec::len)));
    for (feature, named) in unnamed {
        let verdict = judge.by_report(feature, named);
        judge.rule(feature, &verdict);
    }
    judge.deleted_plans();
    judge.findings
}

fn vouchers<'a>(feature: &Feature<'a>) -> impl Iterator<Item = &'a String> {
    feature.members.iter().flat_map(|member| member.vouched_by)
}

/// The document that stands for a feature in what is said of it.
fn head<'a>(feature: &Feature<'a>) -> &'a str {
    feature.members.iter().find(|it| it.must_be_built).unwrap_or(&feature.members[0]).path
}

impl<'a> Judge<'a, '_> {
    fn listed(&self, key: &str) -> &'a [Promise] {
        self.memory.plans.get(key).map_or(&[], |plan| &plan.listed)
    }

    /// Where a feature has a list of tasks, its design only explains them.
    fn plans(&self, feature: &'a Feature<'a>) -> Vec<Plan<'a>> {
        let is_the_list = |member: &Member<'_>| {
            let outline = &member.document.outline;
            let is_a_plan = outline.calls_itself_a_plan || paths::may_be_plan(member.path);
            outline.has_steps
                && if has_a_fixed_name(member.path) { paths::stem(member.path) == "tasks" } else { is_a_plan }
        };
        let rank = |member: &Member<'_>| {
            let outline = &member.document.outline;
            (member.is_plan && !outline.promises.is_empty()).then(|| (is_the_list(member), outline.has_steps))
        };
        let best = feature.members.iter().map(rank).max().flatten();
        let counts = |it: &&Member<'_>| {
            it.role == Role::Given || (best.is_some() && rank(it) == best) || !self.listed(&it.key).is_empty()
        };
        let plan = |member: &'a Member<'a>| {
            let files =
                planned::read(self.tree, member.path, &member.document.outline.promises, self.listed(&member.key));
            let is_a_design = !is_the_list(member);
            Plan {
                key: &member.key,
                path: member.path,
                role: member.role,
                is_a_design,
                files,
                symbols: &member.document.symbols,
                is_excused: false,
            }
        };
        let plans: Vec<_> = feature.members.iter().filter(counts).map(plan).collect();
        if plans.is_empty() {
            feature.members.iter().filter_map(|member| self.implied_plan(member)).collect()
        } else {
            plans
        }
    }

    /// A design that puts its work in new files promises them, though it gives no order. A path may also be that of an
    /// example or of another project, so this counts only where most are missing and the change is not far larger.
    fn implied_plan(&self, member: &'a Member<'a>) -> Option<Plan<'a>> {
        let promises = Some(&member.document.outline.implied).filter(|it| member.must_be_built && !it.is_empty())?;
        let mut files = planned::read(self.tree, member.path, promises, &[]);
        let is_ours = |path: &str| path.split_once('/').is_some_and(|(top, _)| (self.tree.look)(top) == Found::Folder);
        files.retain(|file| {
            file.fate.is_met() || (matches!(file.fate, Fate::Missing | Fate::Hollow) && is_ours(file.path))
        });
        let missing = files.iter().filter(|file| file.fate.is_unmet()).count();
        let written =
            || self.tree.change.iter().filter(|(path, file)| file.real() > 0 && !paths::is_docs(path)).count();
        (missing * 2 > files.len() && written() < 3 * missing).then_some(Plan {
            key: &member.key,
            path: member.path,
            role: member.role,
            is_a_design: true,
            files,
            symbols: Symbols::NONE,
            is_excused: false,
        })
    }

    fn take_lines(&mut self, feature: &'a Feature<'a>, plans: &mut [Plan<'a>]) {
        for plan in plans.iter_mut().filter(|plan| plan.role != Role::Declared) {
            let mut take = |file: &Planned<'a>| {
                if let Fate::Met(at) = file.fate { Some(self.pool.take_one(at, head(feature))) } else { None }
            };
            let taken: Vec<_> = plan.files.iter().map(&mut take).collect();
            // Features may share a line of a list, as long as each has lines of its own somewhere.
            if !taken.contains(&Some(Ok(()))) {
                for (file, taken) in plan.files.iter_mut().zip(taken) {
                    file.fate = if let Some(Err(other)) = taken { Fate::Taken(other) } else { file.fate.clone() };
                }
            }
        }
    }

    fn weigh(&mut self, plan: &mut Plan<'a>, report: Option<&Report>, used: &mut BTreeSet<&'a str>) {
        planned::find_namesakes(self.tree, &mut plan.files, used);
        planned::discount_other_work(self.tree, &mut plan.files, plan.symbols);
        for file in plan.files.iter_mut().filter(|file| file.fate.is_unmet() && file.fate != Fate::StillThere) {
            if let Some(other) = report.and_then(|report| self.pool.take_substitute(report, file.path, plan.path, used))
            {
                file.fate = Fate::Elsewhere(other);
            }
        }
        let is_spare = |(path, file): &(&str, &FileChange)| {
            let is_a_new_document = paths::is_markdown(path) && !file.existed;
            !used.contains(path) && !file.is_foreign && !file.real_added.is_empty() && !is_a_new_document
        };
        if plan.files.iter().any(|file| file.fate.is_unmet()) {
            let files = self.tree.change.iter().map(|(path, file)| (path.as_str(), &**file)).filter(is_spare).collect();
            planned::weigh(&mut plan.files, &Spare { files }, plan.symbols, plan.is_a_design);
        }
        let is_spared = match plan.role {
            Role::Declared => true,
            Role::Prompted => !plan.files.iter().any(|file| file.fate.is_met()),
            Role::Given | Role::Made => false,
        };
        for file in plan.files.iter_mut().filter(|file| file.fate.is_unmet() || matches!(file.fate, Fate::Elsewhere(_)))
        {
            let mut item = planned_item(plan.key, plan.path, file, file.holds && !is_spared);
            item.holds = (self.holds)(&item);
            plan.is_excused |= file.holds && !item.holds;
            file.holds = item.holds;
            if item.holds {
                let entry =
                    self.findings.held.entry(plan.key.to_owned()).or_insert_with(|| (plan.path.to_owned(), Vec::new()));
                entry.1.extend(file.promises.iter().map(|it| (*it).clone()));
            }
            // What a declared plan has ticked may be the work of an earlier run.
            if !(is_spared && file.promises.iter().all(|it| it.is_ticked)) {
                self.findings.items.push(item);
            }
        }
    }

    fn by_plans(&self, feature: &Feature<'a>, plans: &[Plan<'a>]) -> Option<Verdict> {
        let files = || plans.iter().flat_map(|plan| plan.files.iter().map(move |file| (plan, file)));
        let holding: Vec<_> = files().filter(|it| it.1.holds).collect();
        if !holding.is_empty() {
            let say = |(plan, file): &(&Plan<'_>, &Planned<'_>)| {
                if feature.members.len() > 1 {
                    format!("in {}, {}", paths::name(plan.path), file.text())
                } else {
                    file.text()
                }
            };
            let mut missing: Vec<_> = holding.iter().take(MOST_NAMED).map(say).collect();
            missing.extend(holding.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1)));
            return Some(Verdict::Unbuilt { missing: missing.join("; ") });
        }
        let built = files()
            .filter_map(|it| if let Fate::Met(file) | Fate::Elsewhere(file) = it.1.fate { Some(file) } else { None });
        let built: BTreeSet<_> = built.collect();
        match () {
            () if plans.iter().any(|plan| plan.is_excused) => Some(Verdict::Spared),
            () if built.is_empty() => None,
            () => Some(Verdict::Built { files: built.into_iter().map(str::to_owned).collect(), by_report: false }),
        }
    }

    /// A design that promises no file is built where a fair part of the code that it cites has changed.
    fn by_citations(&mut self, feature: &'a Feature<'a>) -> Option<Verdict> {
        if !feature.members.iter().any(|it| it.must_be_built && it.role != Role::Declared) {
            return Some(Verdict::Spared);
        }
        let (mut changed, mut unchanged) = (BTreeSet::new(), BTreeSet::new());
        for member in &feature.members {
            let outline = &member.document.outline;
            let promised = outline.promises.iter().map(|it| (&it.path, false));
            for (path, is_faint) in outline.citations.iter().map(|it| (&it.path, it.is_faint)).chain(promised) {
                match self.tree.locate(member.path, path) {
                    Located::Changed(at, file) if file.real() > 0 => changed.extend([at]),
                    Located::Changed(..) | Located::Unchanged(Found::File) if !is_faint => {
                        unchanged.extend([path.as_str()])
                    }
                    _ if is_faint => changed.extend(self.tree.matches(path).take(MOST_NAMED)),
                    _ => {}
                }
            }
        }
        let is_own = |path: &&str| {
            feature.members.iter().any(|it| it.path.ends_with(path))
                || self.tree.change.get(*path).is_some_and(|it| it.report.is_some())
        };
        let cites_code = changed.iter().chain(&unchanged).any(|path| !paths::is_docs(path));
        // Another plan is no proof of this one.
        let is_a_plan = |path: &str| {
            self.tree
                .change
                .get(path)
                .is_some_and(|it| it.document.is_some() && (path.contains("specs/") || paths::may_be_plan(path)))
        };
        let counts = |path: &&str| !is_own(path) && if cites_code { !paths::is_docs(path) } else { !is_a_plan(path) };
        let unchanged = unchanged.into_iter().filter(counts).count();
        let changed: Vec<_> = changed.into_iter().filter(counts).collect();
        if changed.len() * 4 < unchanged {
            return None;
        }
        let files: Vec<_> = changed
            .into_iter()
            .filter(|file| self.pool.take_one(file, head(feature)).is_ok())
            .map(str::to_owned)
            .collect();
        (!files.is_empty()).then_some(Verdict::Built { files, by_report: false })
    }

    /// Tasks that name functions and no files name the files in which the change defines those.
    fn by_symbols(&mut self, feature: &'a Feature<'a>) -> Option<Verdict> {
        let symbols = feature.members.iter().map(|it| it.document.symbols.sample()).max_by_key(Vec::len)?;
        let found = symbols.iter().filter(|name| self.tree.has_name(**name)).count();
        if found < LEAST_SYMBOLS || found * 3 < symbols.len() * 2 {
            return None;
        }
        let homes = self.tree.change.iter().filter(|(_, file)| symbols.iter().any(|name| file.names.defines(*name)));
        let files = self.pool.take_enough(&Vec::from_iter(homes.map(|it| it.0.as_str())), head(feature)).ok()?;
        Some(Verdict::Built { files: files.into_iter().map(str::to_owned).collect(), by_report: false })
    }

    fn by_report(&mut self, feature: &'a Feature<'a>, named: Option<Vec<&'a str>>) -> Verdict {
        let report = report_path(head(feature));
        let cleared: Vec<_> =
            vouchers(feature).filter_map(|it| Some(self.tree.change.get_key_value(it)?.0.as_str())).collect();
        let is_code = |files: &Vec<&str>| files.iter().filter(|path| is_source(path)).count() * 2 > files.len();
        let named = match vouchers(feature).next() {
            None if named.as_ref().is_some_and(is_code)
                && feature.members.iter().any(|it| it.document.symbols.are_missing_from(self.tree)) =>
            {
                let missing = format!(
                    "the files that {report} names have next to none of the functions and options that its tasks name. Build those"
                );
                return Verdict::NamesNoFiles { report, missing };
            }
            None => named,
            // The lines that it took have left their files, and may be in any other.
            Some(_) if cleared.is_empty() => Some(self.tree.change.keys().map(String::as_str).collect()),
            Some(_) => Some(cleared),
        };
        let missing = match named.as_ref().map(|named| self.pool.take_enough(named, head(feature))) {
            Some(Ok(files)) => {
                return Verdict::Built { files: files.into_iter().map(str::to_owned).collect(), by_report: true };
            }
            None => format!(
                "it names no file that the change builds. Build what it describes, then name the files that carry it out, in it or in {report}"
            ),
            Some(Err(lines)) => {
                let mut taken = named.iter().flatten().filter_map(|file| Some((file, self.pool.taker(file)?)));
                match taken.next() {
                    Some((file, other)) => format!(
                        "the lines of {file}, which {report} names, already count for {other}. Build what this document describes"
                    ),
                    None if (1..REQUIRED_LINES).contains(&lines) => format!(
                        "the files that {report} names do not show it built. Build what it describes, and name its files in the document itself"
                    ),
                    None => format!(
                        "{report} names no file of code in which the change has real lines. Build what it describes, and name the files that carry it out"
                    ),
                }
            }
        };
        Verdict::NamesNoFiles { report, missing }
    }

    fn rule(&mut self, feature: &Feature<'a>, verdict: &Verdict) {
        for member in &feature.members {
            let has_items = self.findings.held.contains_key(&member.key);
            let is_spared = match (member.role, verdict) {
                (Role::Declared, _) => true,
                (_, Verdict::Built { .. }) => !member.must_be_built && !member.is_plan,
                (Role::Prompted, _) => !has_items,
                _ => !member.must_be_built && !has_items,
            };
            self.findings
                .verdicts
                .insert(member.key.clone(), if is_spared { Verdict::Spared } else { verdict.clone() });
        }
    }

    /// Open boxes, and files that were struck from a plan before any claim listed them.
    fn list_the_rest(&mut self, feature: &'a Feature<'a>, plans: &[Plan<'a>]) {
        for member in feature.members.iter().filter(|it| it.is_plan || it.role == Role::Declared) {
            let mut repeats = BTreeMap::new();
            for open in &member.document.outline.open_boxes {
                let repeat = repeats.entry(&open.text).and_modify(|count| *count += 1).or_insert(0_usize);
                let item = Item::new(Kind::OpenBox, member.path, Some(open.line), &open.text, false);
                self.findings
                    .items
                    .push(item.known_as(item::id(Kind::OpenBox, &[&member.key, &open.text, &repeat.to_string()])));
            }
            let Some(earlier) = self.memory.plans.get(&member.key) else { continue };
            let now = member
                .document
                .outline
                .promises
                .iter()
                .chain(plans.iter().flat_map(|it| &it.files).flat_map(|it| it.promises.iter().copied()));
            let now: BTreeSet<_> = now.map(|it| paths::name(&it.path)).collect();
            self.list_struck(&member.key, member.path, earlier, &now);
        }
    }

    fn list_struck(&mut self, key: &str, path: &str, earlier: &'a PlanMemory, now: &BTreeSet<&str>) {
        for promise in earlier.seen.values().filter(|it| !now.contains(paths::name(&it.path))) {
            let fate = planned::fate(self.tree, path, &promise.path, &[promise]);
            let file = Planned { path: &promise.path, promises: vec![promise], fate, is_struck: true, holds: false };
            self.findings.items.extend(file.fate.is_unmet().then(|| planned_item(key, path, &file, false)));
        }
    }

    /// A plan that is gone is still held to what a claim has listed of it.
    fn deleted_plans(&mut self) {
        let ruled: BTreeSet<_> = self.findings.verdicts.keys().cloned().collect();
        let open: BTreeSet<_> = self.findings.held.values().flat_map(|it| &it.1).map(|it| it.path.clone()).collect();
        for (key, earlier) in self.memory.plans.iter().filter(|(key, _)| !ruled.contains(*key)) {
            let mut files = planned::read(self.tree, &earlier.path, &[], &earlier.listed);
            // It may live on under another name.
            files.retain(|file| !open.contains(file.path));
            let mut plan = Plan {
                key,
                path: &earlier.path,
                role: Role::Made,
                is_a_design: false,
                files,
                symbols: Symbols::NONE,
                is_excused: false,
            };
            let report = self.reports.on([plan.path].into_iter());
            self.weigh(&mut plan, report.as_ref(), &mut BTreeSet::new());
            let known = earlier.listed.iter().map(|it| it.path.as_str()).chain(open.iter().map(String::as_str));
            self.list_struck(key, &earlier.path, earlier, &known.map(paths::name).collect());
        }
    }
}

fn planned_item(key: &str, path: &str, file: &Planned<'_>, holds: bool) -> Item {
    let line = (!file.is_struck).then(|| file.main().line);
    Item::new(Kind::PlannedFile, path, line, &file.text(), holds)
        .known_as(item::id(Kind::PlannedFile, &[key, file.path]))
}
