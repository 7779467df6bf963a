//! A task that only heads the sub-tasks after it is not run. Its text goes to each of them.

use std::ops::Range;

use super::lines::{Line, Section};

pub struct Parent<'a> {
    pub section: Section<'a>,
    /// The positions of its sub-tasks, at any depth.
    pub tasks: Range<usize>,
}

/// The tasks that are run, and their parents, outermost first.
pub fn split<'a>(sections: Vec<Section<'a>>, lines: &[Line<'a>]) -> (Vec<Section<'a>>, Vec<Parent<'a>>) {
    let (mut tasks, mut parents, mut open) = (Vec::new(), Vec::<Parent<'a>>::new(), Vec::<usize>::new());
    let mut sections = sections.into_iter().peekable();
    while let Some(section) = sections.next() {
        open.retain(|&at| suffix(&section.id, &parents[at].section.id).is_some());
        if sections.peek().is_some_and(|next| heads(&section, next, lines)) {
            open.push(parents.len());
            parents.push(Parent { section, tasks: tasks.len()..tasks.len() });
        } else {
            tasks.push(section);
            open.iter().for_each(|&at| parents[at].tasks.end = tasks.len());
        }
    }
    (tasks, parents)
}

/// What a sub-task's id adds to its parent's: `.1` or `a`. Some formats call the parent `2.0`.
fn suffix<'a>(id: &'a str, parent: &str) -> Option<&'a str> {
    let rest = id.strip_prefix(parent.strip_suffix(".0").unwrap_or(parent))?;
    rest.starts_with(|c: char| !c.is_ascii_digit()).then_some(rest)
}

fn heads(section: &Section<'_>, next: &Section<'_>, lines: &[Line<'_>]) -> bool {
    let (first, body) = (&lines[section.lines.start], &lines[section.lines.clone()][1..]);
    // Under the heading "2. Storage", `2.0` is only the first task.
    let has_a_parent = section
        .heading
        .zip(section.id.strip_suffix(".0"))
        .is_some_and(|(heading, number)| heading.text.split(|c: char| !c.is_ascii_digit()).any(|word| word == number));
    let opens_its_sub_tasks = match suffix(&next.id, &section.id) {
        Some(".1") => !has_a_parent,
        // A task that was put in after `2` is called `2a` too.
        Some("a" | "A") => {
            first.level().is_some()
                && (first.level() < lines[next.lines.start].level() || body.iter().all(Line::is_blank))
        }
        _ => false,
    };
    let heading = |section: &Section<'_>| section.heading.map(|line| line.number);
    opens_its_sub_tasks && heading(section) == heading(next) && body.iter().all(|line| line.tick().is_none())
}

/// The id of a box or a heading that is a numbered step of the task `id`: `2.1` in "Subtask 2.1: title".
pub fn step_id<'a>(line: &Line<'a>, id: &str) -> Option<&'a str> {
    let text = Some(line.text).filter(|_| line.tick().is_some() || line.level().is_some())?;
    let words = text.split([' ', '*', ':']).filter(|word| !word.is_empty()).take(2);
    words
        .map(|word| word.trim_end_matches('.'))
        .find(|word| *word != id && suffix(word, id).is_some_and(|it| it.starts_with('.')))
}

/// Whether a list item has numbered sub-tasks under it, all ticked, and no other open box.
pub fn has_only_itself_open(section: &Section<'_>, lines: &[Line<'_>]) -> bool {
    let boxes = || lines[section.lines.clone()][1..].iter().filter(|line| line.tick().is_some());
    boxes().any(|line| step_id(line, &section.id).is_some()) && boxes().all(|line| line.tick() == Some(true))
}
