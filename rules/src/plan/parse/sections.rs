//! Finds the tasks, in whichever of the known layouts the plan uses.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::lines::{Kind, Line, Section, section_end};
use super::words::{self, is_one_of};
use super::{elements, intent};

/// `2`, `2a`, `1.3`, `T001`, `T007d-2`.
const NUMBER: &str = r"[0-9]+[a-z]?(?:[0-9]|[.-][0-9]+[a-z]?|\.[a-z](?-u:\b))*";
/// Emphasis and punctuation between an id and its title.
const SEPARATOR: &str = r"[*_\]]*(?:\s*[:：)–—]|[.]?\s+-\s|[.]?\s|[.]?$)(?:\*\*\s)?\s*";

/// `### Task 2a: title`.
static TASK_HEADING: LazyLock<Regex> =
    LazyLock::new(|| layout(&format!(r"(?:task|iteration)\s*#?(?<id>[a-z]{{0,4}}-?{NUMBER}|(?-u:\b)[a-z])")));
/// `### Final task: title`, `### Task: title`.
static UNNUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^(?:(?<id>[a-z-]{1,20}) +)?task[*_]*\s*(?:[:：–—]|-\s|$)[*_]*\s*").unwrap());
/// `- [ ] T001 [P] title` and `- [ ] 1.2 title`, but not `- [ ] 3 tests pass`.
static TASK_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    layout(&format!(
        r"[*_\[]*(?:(?:(?:sub-?)?task\s*)?(?<id>t-?{NUMBER}|[0-9]+[a-z]?\.{NUMBER})|(?<bare>task\s*{NUMBER}|[0-9]+\.))"
    ))
});
/// `### 3. title`.
static NUMBERED_HEADING: LazyLock<Regex> = LazyLock::new(|| layout(&format!(r"[*_]*(?:step\s*)?(?<id>{NUMBER})")));
/// `U021 title`, `TASK-003: title`.
static CODED: LazyLock<Regex> = LazyLock::new(|| layout(r"[*_\[]*(?<id>(?:t-?|task-|[a-z]{1,2})[0-9]{2,}[a-z]?)"));
/// What follows the word in `### Aufgabe 2: title`, `## タスク2：title` and `## 第2步：title`.
static AFTER_A_WORD: LazyLock<Regex> =
    LazyLock::new(|| layout(&format!(r"(?<id>{NUMBER})[步章节阶段部分단계]{{0,2}}")));

/// Words that number the parts of a document, and not of the work.
const NO_TASKS: [&str; 14] = [
    "option",
    "approach",
    "alternative",
    "example",
    "scenario",
    "requirement",
    "decision",
    "question",
    "risk",
    "property",
    "appendix",
    "section",
    "chapter",
    "version",
];

const STEPS: [&str; 6] = ["subtasks", "steps", "tasks", "plan", "implementation", "todo"];

fn layout(lead: &str) -> Regex {
    Regex::new(&format!("(?i)^{lead}{SEPARATOR}")).expect("a fixed pattern is valid")
}

type Layout = for<'a> fn(&[Line<'a>]) -> Vec<Section<'a>>;
/// The id and the title on the first line of a task.
type Start<'a> = (&'a str, &'a str);

fn start<'a>(layout: &Regex, text: &'a str) -> Option<Start<'a>> {
    let found = layout.captures(text)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let bare = || Some(part("bare")?.trim_start_matches(|c: char| !c.is_ascii_digit()).trim_end_matches('.'));
    Some((part("id").or_else(bare)?, &text[found[0].len()..]))
}

/// A heading less any emoji, emphasis or box before its first word.
fn undecorated(heading: &str) -> &str {
    let text = heading.trim_start_matches(|c: char| !c.is_alphanumeric());
    let unticked = text.strip_prefix("x]").or_else(|| text.strip_prefix("X]"));
    unticked.unwrap_or(text).trim_start_matches(|c: char| !c.is_alphanumeric())
}

fn task_heading<'a>(line: &Line<'a>) -> Option<Start<'a>> {
    let text = undecorated(line.text);
    let may_be = line.level().is_some() && text.get(..4).is_some_and(|it| is_one_of(it, &["task", "iter"]));
    may_be.then(|| start(&TASK_HEADING, text))?
}

fn task_item<'a>(line: &Line<'a>) -> Option<Start<'a>> {
    line.tick().and_then(|_| start(&TASK_ITEM, line.text))
}

/// The tasks of a document that marks them as tasks beyond doubt.
pub fn marked<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let (headed, items) = (task_headings(lines), items(lines, task_item));
    // In a list of tasks, a heading such as `Task T012: notes` is a remark on one of them.
    let is_free = |item: &&Section<'_>| {
        let before = headed.partition_point(|section| section.lines.start < item.lines.start);
        item.id.contains(['.', 'T', 't'])
            && headed[..before].last().is_none_or(|it| !it.lines.contains(&item.lines.start))
    };
    match (headed.len(), items.len()) {
        (0, 0) => elements::tasks(lines),
        (headings, _) if headings == 0 || items.iter().filter(is_free).count() > headings => items,
        _ => headed,
    }
}

/// The tasks of a document that is known to be a plan, by the first layout that yields any.
pub fn find<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let layouts: [Layout; 8] =
        [marked, numbered_headings, coded, elements::todos, worded_headings, checklist, numbered_steps, whole_file];
    layouts.iter().map(|layout| layout(lines)).find(|tasks| !tasks.is_empty()).unwrap_or_default()
}

pub fn starts_a_task(line: &Line<'_>) -> bool {
    task_heading(line).or_else(|| task_item(line)).is_some()
}

fn headings<'a>(lines: &[Line<'a>], layout: impl Fn(&Line<'a>) -> Option<Start<'a>>) -> Vec<Section<'a>> {
    let headings = lines.iter().enumerate().filter(|(_, line)| line.level().is_some());
    let section = |(at, line)| {
        let (id, title) = layout(line)?;
        Some(Section { id: id.to_owned(), title, lines: at..section_end(lines, at), ..Section::default() })
    };
    headings.filter_map(section).collect()
}

/// ralphex, and our own format. `#### Task 1.1` under `### Task 1` is one of that task's steps, while `10a` and
/// `10b` under `Task 10` are tasks.
fn task_headings<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let mut tasks = Vec::<Section<'a>>::new();
    for section in headings(lines, task_heading) {
        match tasks.last_mut().filter(|outer| outer.lines.contains(&section.lines.start)) {
            Some(outer) if section.id.strip_prefix(&outer.id).is_some_and(|it| it.eq_ignore_ascii_case("a")) => {
                outer.lines.end = section.lines.start;
            }
            Some(outer) if is_step_of(&section.id, &outer.id) => continue,
            // `# Task 42: ...` above other tasks is the document's title.
            Some(outer) if lines[outer.lines.start].kind == Kind::Heading(1) => drop(tasks.pop()),
            Some(outer) => outer.lines.end = section.lines.start,
            None => {}
        }
        tasks.push(section);
    }
    with_unnumbered(tasks, lines)
}

/// A heading that calls itself a task, and has boxes, is one after a numbered task of its level.
fn with_unnumbered<'a>(mut tasks: Vec<Section<'a>>, lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let unnumbered = |line: &Line<'a>| {
        let text = undecorated(line.text);
        let found = UNNUMBERED.captures(text)?;
        let title = Some(&text[found[0].len()..]).filter(|title| !title.is_empty()).unwrap_or(text);
        Some((found.name("id").map_or("extra", |id| id.as_str()), title))
    };
    for section in headings(lines, unnumbered) {
        let (at, word) = (section.lines.start, section.id.to_lowercase());
        let position = tasks.partition_point(|task| task.lines.start < at);
        let Some(before) = tasks[..position].last().filter(|task| task.lines.end <= at) else { continue };
        let mut between = lines[before.lines.end..at].iter().rev();
        let part = between.find(|line| line.level().is_some() && line.level() < lines[at].level());
        if lines[before.lines.start].level() == lines[at].level()
            && has_boxes(&lines[section.lines.clone()])
            && !is_one_of(&word, &["optional", "future", "example", "manual", "deferred", "per", "each", "every"])
            && part.is_none_or(|part| !is_aside(part.text))
        {
            let is_taken = tasks.iter().any(|task| task.id.eq_ignore_ascii_case(&word));
            let id = if is_taken { format!("{word}{}", position + 1) } else { word };
            tasks.insert(position, Section { id, ..section });
        }
    }
    tasks
}

fn is_step_of(id: &str, outer: &str) -> bool {
    id.strip_prefix(outer).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Spec Kit, OpenSpec and Kiro. An item takes in what is indented under it, or follows it with no gap.
fn items<'a>(lines: &[Line<'a>], layout: impl Fn(&Line<'a>) -> Option<Start<'a>>) -> Vec<Section<'a>> {
    let mut tasks: Vec<Section<'a>> = Vec::new();
    let mut heading = None;
    for (at, line) in lines.iter().enumerate() {
        heading = line.level().map_or(heading, |_| Some(*line));
        let found = layout(line);
        let open = tasks.last_mut().filter(|task| task.lines.end == at);
        // One stray space before a bullet does not nest it.
        let nesting = if found.is_some() { 2 } else { 1 };
        let continues = |first: &Line<'_>| match line.kind {
            Kind::Heading(_) => false,
            Kind::Code | Kind::Fence => true,
            _ if line.is_blank() || line.indent >= first.indent + nesting => true,
            _ if found.is_some() => false,
            Kind::Item(tick) => tick.is_none() && !lines[at - 1].is_blank(),
            _ => !lines[at - 1].is_blank(),
        };
        match (open, found) {
            (Some(task), _) if continues(&lines[task.lines.start]) => task.lines.end += 1,
            (_, Some((id, title))) => tasks.push(Section { id: id.to_owned(), title, lines: at..at + 1, heading }),
            _ => {}
        }
    }
    tasks
}

/// The outermost numbered sections that hold boxes.
fn numbered_headings<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    if !has_boxes(lines) {
        return Vec::new();
    }
    let mut tasks = headings(lines, |line| start(&NUMBERED_HEADING, line.text));
    tasks.retain(|task| lines[task.lines.start].level() > Some(1) && has_boxes(&lines[task.lines.clone()]));
    outermost(tasks)
}

fn has_boxes(lines: &[Line<'_>]) -> bool {
    lines.iter().any(|line| line.tick().is_some())
}

fn outermost(mut tasks: Vec<Section<'_>>) -> Vec<Section<'_>> {
    tasks.dedup_by(|inner, outer| outer.lines.contains(&inner.lines.start));
    tasks
}

/// Spec Kit's other shapes: `- [ ] U021 title`, `T003. title` and `### T003: title`.
fn coded<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let code = |text: &'a str| {
        let may_be = undecorated(text).starts_with(|c: char| c.is_ascii_uppercase())
            && text.bytes().take(10).any(|byte| byte.is_ascii_digit());
        may_be.then(|| start(&CODED, text))?
    };
    let headed = headings(lines, |line| code(undecorated(line.text)).filter(|(id, _)| id.starts_with('T')));
    let boxed = items(lines, |line| line.tick().and_then(|_| code(line.text)));
    // Without a box, an id also opens the lines that say which task waits for which.
    let mut seen = HashSet::new();
    let mut plain = items(lines, |line| code(line.text).filter(|(id, _)| line.is_text() && id.starts_with('T')));
    plain.retain(|task| seen.insert(task.id.clone()));
    [outermost(headed), boxed, plain].into_iter().find(|tasks| tasks.len() > 1).unwrap_or_default()
}

/// Headings that repeat one word before a number, in any language. Of several such words, the most used.
fn worded_headings<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let split = |line: &Line<'a>| {
        let text = undecorated(line.text);
        let rest = text.trim_start_matches(|c: char| c.is_alphabetic());
        let word = text[..text.len() - rest.len()].to_lowercase();
        let rest = rest.trim_start_matches([' ', '#', '№']);
        let may_be = line.level() > Some(1) && rest.starts_with(|c: char| c.is_ascii_digit());
        let found =
            (may_be && !word.is_empty() && !is_one_of(&word, &NO_TASKS)).then(|| start(&AFTER_A_WORD, rest))??;
        Some((word, found))
    };
    let mut counts = BTreeMap::<_, usize>::new();
    lines.iter().filter_map(split).for_each(|(word, _)| *counts.entry(word).or_default() += 1);
    let Some((word, count)) = counts.into_iter().max_by_key(|(_, count)| *count) else { return Vec::new() };
    let tasks = outermost(headings(lines, |line| split(line).filter(|it| it.0 == word).map(|it| it.1)));
    let holds_boxes = tasks.iter().any(|task| has_boxes(&lines[task.lines.clone()]));
    let is_the_work = holds_boxes || (count > 1 && !has_boxes(lines));
    if is_the_work { renumbered_if_repeated(tasks) } else { Vec::new() }
}

/// Plain boxes. Where headings group them each group is a task, and otherwise each box.
fn checklist<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let mut boxes = items(lines, |line| line.tick().map(|_| ("", line.text)));
    boxes.retain(|task| task.heading.is_none_or(|heading| !is_aside(heading.text)));
    let mut groups: Vec<_> = boxes.iter().map(|task| task.heading.map(|heading| heading.number - 1)).collect();
    groups.dedup();
    let group = |at: usize| {
        let end = (at + 1..lines.len()).find(|&next| lines[next].level().is_some()).unwrap_or(lines.len());
        Section { id: String::new(), title: lines[at].text, lines: at..end, ..Section::default() }
    };
    match groups.into_iter().collect::<Option<Vec<_>>>() {
        Some(groups) if groups.len() > 1 => renumbered(groups.into_iter().map(group).collect()),
        _ => renumbered(boxes),
    }
}

/// With no box at all: the numbered items, or else the numbered headings, of a section on the steps.
fn numbered_steps<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let is_on_steps = |line: &Line<'_>| line.level().is_some() && words::has_any(line.text, &STEPS);
    let numbered = |line: &Line<'a>| {
        let number = line.marks().strip_suffix(['.', ')']).filter(|_| line.kind == Kind::Item(None))?;
        Some((number, line.text))
    };
    let mut steps = items(lines, numbered);
    steps.retain(|step| step.heading.is_some_and(|heading| is_on_steps(&heading)));
    if steps.is_empty() && lines.iter().any(is_on_steps) {
        steps = headings(lines, |line| start(&NUMBERED_HEADING, line.text).filter(|_| line.level() > Some(2)));
        let parts = (0..lines.len()).filter(|at| is_on_steps(&lines[*at])).map(|at| at..section_end(lines, at));
        let mut is_inside = vec![false; lines.len()];
        parts.for_each(|part| is_inside[part.start + 1..part.end].fill(true));
        steps.retain(|step| is_inside[step.lines.start]);
    }
    renumbered_if_repeated(outermost(steps))
}

/// Task Master keeps each task in a file of its own.
fn whole_file<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let id = lines.iter().find(|line| !line.is_blank()).and_then(|line| line.text.strip_prefix("Task ID:"));
    let title = elements::field(lines, "title").unwrap_or_default();
    Vec::from_iter(id.map(|id| Section {
        id: id.trim().to_owned(),
        title,
        lines: 0..lines.len(),
        ..Section::default()
    }))
}

/// Whether the boxes under a heading are something other than work to do.
fn is_aside(heading: &str) -> bool {
    words::has_any(heading, &["validation commands", "validation command"]) || intent::is_ruled_out(heading)
}

fn renumbered(tasks: Vec<Section<'_>>) -> Vec<Section<'_>> {
    tasks.into_iter().zip(1..).map(|(task, number): (_, usize)| Section { id: number.to_string(), ..task }).collect()
}

/// Steps are often counted anew in each phase.
fn renumbered_if_repeated(tasks: Vec<Section<'_>>) -> Vec<Section<'_>> {
    let distinct = tasks.iter().map(|task| &task.id).collect::<HashSet<_>>().len();
    if distinct == tasks.len() { tasks } else { renumbered(tasks) }
}
