//! Finds the tasks, in whichever of the known layouts the plan uses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::lines::{Kind, Line, section_end};

/// `2`, `2a`, `1.3`, `T001`, `T007d-2`.
const NUMBER: &str = r"[0-9]+[a-z]?(?:[0-9]|[.-][0-9]+[a-z]?|\.[a-z]\b)*";
/// Emphasis and punctuation between an id and its title.
const SEPARATOR: &str = r"[*_\]]*(?:\s*[:：)–—]|[.]?\s+-\s|[.]?\s|[.]?$)(?:\*\*\s)?\s*";

/// `### Task 2a: title`, after any emoji, emphasis or box.
static TASK_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    layout(&format!(r"(?:\[x\]|[^\pL\pN])*(?:task|iteration)\s*#?(?<id>[a-z]{{0,4}}-?{NUMBER}|\b[a-z])"))
});
/// `- [ ] T001 [P] title` and `- [ ] 1.2 title`, but not `- [ ] 3 tests pass`.
static TASK_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    layout(&format!(
        r"[*_\[]*(?:(?:task\s*)?(?<id>t-?{NUMBER}|[0-9]+[a-z]?\.{NUMBER})|(?<bare>task\s*{NUMBER}|[0-9]+\.))"
    ))
});
/// `### 3. title`.
static NUMBERED_HEADING: LazyLock<Regex> = LazyLock::new(|| layout(&format!(r"[*_]*(?:step\s*)?(?<id>{NUMBER})")));

fn layout(lead: &str) -> Regex {
    Regex::new(&format!("(?i)^{lead}{SEPARATOR}(?<title>.*)")).expect("a fixed pattern is valid")
}

/// The lines of one task.
#[derive(Debug)]
pub struct Section<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub lines: Range<usize>,
    /// For a task that is a list item, the heading that it stands under.
    pub heading: Option<Line<'a>>,
}

impl<'a> Section<'a> {
    fn new(found: &Captures<'a>, lines: Range<usize>) -> Self {
        let text = |name| found.name(name).map(|part| part.as_str());
        let bare = || text("bare").map(|id| id.trim_start_matches(|c: char| !c.is_ascii_digit()).trim_end_matches('.'));
        Self { id: text("id").or_else(bare).unwrap_or(""), title: text("title").unwrap_or(""), lines, heading: None }
    }
}

pub fn find<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let (headed, items) = (task_headings(lines), items(lines));
    // In a list of tasks, a heading such as `Task T012: notes` is a remark on one of them.
    let is_free = |item: &&Section<'_>| {
        let before = headed.partition_point(|section| section.lines.start < item.lines.start);
        item.id.contains(['.', 'T', 't'])
            && headed[..before].last().is_none_or(|it| !it.lines.contains(&item.lines.start))
    };
    match (headed.len(), items.len()) {
        (0, 0) => numbered_headings(lines),
        (headings, _) if headings == 0 || items.iter().filter(is_free).count() > headings => items,
        _ => headed,
    }
}

pub fn starts_a_task(line: &Line<'_>) -> bool {
    (line.level().is_some() && TASK_HEADING.is_match(line.text))
        || (line.tick().is_some() && TASK_ITEM.is_match(line.text))
}

fn headings<'a>(lines: &[Line<'a>], layout: &Regex) -> Vec<Section<'a>> {
    let headings = lines.iter().enumerate().filter(|(_, line)| line.level().is_some());
    headings
        .filter_map(|(at, line)| Some(Section::new(&layout.captures(line.text)?, at..section_end(lines, at))))
        .collect()
}

/// ralphex, and our own format. `#### Task 1.1` under `### Task 1` is one of that task's steps.
fn task_headings<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let mut tasks: Vec<Section<'a>> = Vec::new();
    for section in headings(lines, &TASK_HEADING) {
        match tasks.last_mut().filter(|outer| outer.lines.contains(&section.lines.start)) {
            Some(outer) if is_step_of(section.id, outer.id) => continue,
            // `# Task 42: ...` above other tasks is the document's title.
            Some(outer) if lines[outer.lines.start].kind == Kind::Heading(1) => drop(tasks.pop()),
            Some(outer) => outer.lines.end = section.lines.start,
            None => {}
        }
        tasks.push(section);
    }
    tasks
}

fn is_step_of(id: &str, outer: &str) -> bool {
    id.strip_prefix(outer).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Spec Kit, OpenSpec and Kiro. An item takes in what is indented under it, or follows it with no gap.
fn items<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let mut tasks: Vec<Section<'a>> = Vec::new();
    let mut heading = None;
    for (at, line) in lines.iter().enumerate() {
        heading = line.level().map_or(heading, |_| Some(*line));
        let found = line.tick().and_then(|_| TASK_ITEM.captures(line.text));
        let open = tasks.last_mut().filter(|task| task.lines.end == at);
        // One stray space before a bullet does not nest it.
        let nesting = if found.is_some() { 2 } else { 1 };
        let continues = |first: &Line<'_>| match line.kind {
            Kind::Heading(_) => false,
            Kind::Code | Kind::Fence => true,
            _ if line.is_blank() || line.indent >= first.indent + nesting => true,
            Kind::Item(tick) => tick.is_none() && !lines[at - 1].is_blank(),
            _ => !lines[at - 1].is_blank(),
        };
        match (open, found) {
            (Some(task), _) if continues(&lines[task.lines.start]) => task.lines.end += 1,
            (_, Some(found)) => tasks.push(Section { heading, ..Section::new(&found, at..at + 1) }),
            _ => {}
        }
    }
    tasks
}

/// The outermost numbered sections that hold boxes.
fn numbered_headings<'a>(lines: &[Line<'a>]) -> Vec<Section<'a>> {
    let mut tasks = headings(lines, &NUMBERED_HEADING);
    tasks.retain(|task| lines[task.lines.start].level() > Some(1));
    tasks.retain(|task| lines[task.lines.clone()].iter().any(|line| line.tick().is_some()));
    tasks.dedup_by(|inner, outer| outer.lines.contains(&inner.lines.start));
    tasks
}
