//! Reads a plan as people write them: [`parse`] for the runner, and an [`Outline`] for the gate.

mod elements;
mod gates;
mod intent;
mod kinds;
mod languages;
mod lines;
mod order;
mod outline;
mod parents;
mod sections;
#[cfg(test)]
mod tests;
mod ticks;
mod words;

use std::collections::{BTreeMap, HashMap};

use self::lines::{Kind, Line, Section};
pub use self::outline::{Mention, OpenBox, Outline, Promise};
use self::parents::Parent;
use super::document::{Action, Heading, Inheritance, Plan, Task, TaskKind, digest, substance};
use crate::error::{Error, Result};

const LARGEST_TASK: usize = 128 << 10;
const MOST_LINES: usize = 100_000;
const MOST_TASKS: usize = 1000;
/// Each task that is a list item has its own copy of the heading above it.
const LONGEST_HEADING: usize = 4 << 10;
const LONGEST_ID: usize = 32;
const LONGEST_TITLE: usize = 100;
const SPLIT: &str = "split it into several plans";

pub fn parse(text: &str) -> Result<Plan> {
    let text = lines::clean(text);
    if text.lines().nth(MOST_LINES).is_some() {
        return Err(Error::bad_input(format!("the plan is over the limit of {MOST_LINES} lines")).hint(SPLIT));
    }
    let (lines, unclosed) = lines::read(&text);
    if let Some(start) = unclosed {
        refuse_hidden_tasks(&lines[start..])?;
    }
    let sections = sections::find(&lines);
    check_size(&sections, &lines)?;
    let (mut sections, parents) = parents::split(sections, &lines);
    let renamed = order::tell_apart(&mut sections, &lines)?;
    let outline = Outline::read(&text);

    let mut repeats = HashMap::new();
    let mut tasks: Vec<_> = sections.iter().map(|section| task(section, &lines, &outline, &mut repeats)).collect();
    for (task, needs) in tasks.iter_mut().zip(order::needs(&sections, &parents, &lines)?) {
        (task.needs, task.needs_are_stated) = needs;
    }
    let mut owners = vec![None; lines.len()];
    for parent in &parents {
        hand_down(parent, &mut tasks[parent.tasks.clone()], &lines, &outline);
        owners[parent.section.lines.clone()].fill(Some(parent.tasks.end - 1));
    }
    for (at, section) in sections.iter().enumerate() {
        owners[section.lines.clone()].fill(Some(at));
    }
    let mut gates = Vec::new();
    for list in gates::find(&lines) {
        let (heading, commands) = list?;
        // A list inside a task is that task's, unless it merely trails the last one as the plan's only list.
        let owner =
            owners[heading].filter(|&at| at + 1 < tasks.len() || tasks.iter().any(|task| !task.gates.is_empty()));
        let owned = owner.map_or(&mut gates, |at| &mut tasks[at].gates);
        owned.extend(commands);
        gates::check_size(&lines[heading], owned.len(), owned.iter().map(String::len).sum())?;
    }
    let outside: Vec<_> =
        lines.iter().zip(&owners).filter(|(_, owner)| owner.is_none()).map(|(line, _)| line).collect();
    let notes = [stray_boxes(&outside, &gates), gates::unheaded(&lines), gates::passed_over(&lines)];
    let notes = notes.into_iter().flatten().chain(renamed).collect();
    Ok(Plan {
        order: order::sort(&tasks)?,
        tasks,
        headings: parents.into_iter().map(heading).collect(),
        gates,
        background: lines::join(outside),
        notes,
        substance: substance(&text),
    })
}

/// The plan with the boxes of the task `key` ticked, but for its manual and optional steps, and that of a parent whose
/// sub-tasks are then all done. `None` where there is no such task, or nothing to tick.
pub fn tick(text: &str, key: &str) -> Option<String> {
    let clean = lines::clean(text);
    let (lines, _) = lines::read(&clean);
    let (sections, parents) = parents::split(sections::find(&lines), &lines);
    let mut repeats = HashMap::new();
    let position = sections.iter().position(|section| key_of(section, &lines, &mut repeats) == key)?;
    ticks::tick(text, &lines, &ticks::due(position, &sections, &parents, &lines))
}

fn title_of(section: &Section<'_>) -> String {
    let title = section.title.replace("[P]", "").replace("[p]", "").replace("**", "");
    title.trim_end_matches('#').split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `repeats` counts the earlier tasks that say the same.
fn key_of(section: &Section<'_>, lines: &[Line<'_>], repeats: &mut HashMap<String, usize>) -> String {
    let own = &lines[section.lines.clone()];
    let is_a_status = |line: &Line<'_>| line.text.starts_with("status:") && line.number < lines::front_matter(lines);
    let body = lines::join(own[1..].iter().filter(|line| !order::is_depends_line(line) && !is_a_status(line)));
    // "Add tests" is another task under another heading, but not under a renumbered one.
    let unnumbered = section.heading.map_or("", |line| line.text).replace(|c: char| c.is_ascii_digit(), "");
    let content = digest(&[&unnumbered, &title_of(section), &substance(&body)]);
    let repeat = repeats.entry(content.clone()).and_modify(|count| *count += 1).or_insert(0_usize);
    digest(&[&content, &repeat.to_string()])
}

fn promises_of(section: &Section<'_>, outline: &Outline) -> Vec<Promise> {
    outline.promises.iter().filter(|it| section.lines.contains(&(it.line as usize - 1))).cloned().collect()
}

fn files_of(promises: &[Promise]) -> Vec<(String, Action)> {
    let mut files = BTreeMap::new();
    for promise in promises.iter().filter(|it| !it.is_optional && it.is_certain && !it.is_folder) {
        let action = files.entry(promise.path.clone()).or_insert(promise.action);
        *action = promise.action.max(*action);
    }
    files.into_iter().collect()
}

fn task(section: &Section<'_>, lines: &[Line<'_>], outline: &Outline, repeats: &mut HashMap<String, usize>) -> Task {
    let (own, promises) = (&lines[section.lines.clone()], promises_of(section, outline));
    Task {
        id: section.id.clone(),
        key: key_of(section, lines, repeats),
        title: shorten(&title_of(section)),
        line: own[0].number,
        text: lines::join(section.heading.iter().chain(own)),
        ticked: outline::is_done(own)
            || is_struck_out(own[0].text)
            || is_struck_out(section.title)
            || parents::has_only_itself_open(section, lines),
        kind: kinds::of(section, lines, &promises),
        manual_steps: kinds::manual_steps(own).map(|line| shorten(&line.text.replace("**", ""))).collect(),
        proposed_gates: kinds::proposed_gates(own),
        files: files_of(&promises),
        inheritance: own.iter().find_map(inheritance),
        ..Task::default()
    }
}

fn is_struck_out(text: &str) -> bool {
    text.trim().strip_prefix("~~").and_then(|it| it.strip_suffix("~~")).is_some_and(|it| !it.contains("~~"))
}

/// Each sub-task is shown its parent. The last one answers for whatever only the parent asks.
fn hand_down(Parent { section, .. }: &Parent<'_>, tasks: &mut [Task], lines: &[Line<'_>], outline: &Outline) {
    let text = lines::join(&lines[section.lines.clone()]);
    for task in tasks.iter_mut() {
        task.context += &format!("It is a sub-task of this:\n\n{text}\n\n");
        if task.files.is_empty() && kinds::is_manual(section.title) {
            task.kind = TaskKind::Manual;
        }
    }
    let mut created = files_of(&promises_of(section, outline));
    let is_named = |path: &String| tasks.iter().flat_map(|task| &task.files).any(|(named, _)| named == path);
    created.retain(|(path, action)| *action == Action::Create && !is_named(path));
    let Some(last) = tasks.iter_mut().rfind(|task| task.kind != TaskKind::Manual) else { return };
    last.context += "Yours is the last sub-task of that, so also do what it asks for and is still missing.\n\n";
    last.text.extend(created.iter().map(|(path, _)| format!("\n\n- [ ] Create `{path}`")));
    last.files.extend(created);
}

fn heading(Parent { section, tasks }: Parent<'_>) -> Heading {
    Heading { title: shorten(&title_of(&section)), line: section.lines.start + 1, id: section.id, tasks }
}

/// The line that `donegate plan from` writes: `Inherits: "docs/specs/a.md" from run ID`.
fn inheritance(line: &Line<'_>) -> Option<Inheritance> {
    let text = Some(line.text).filter(|_| matches!(line.kind, Kind::Prose | Kind::Item(_)))?;
    let (path, run_id) = text.strip_prefix("Inherits:")?.rsplit_once(" from run ")?;
    let path = serde_json::from_str(path).unwrap_or_else(|_| path.trim_matches([' ', '`']).to_owned());
    Some(Inheritance { run_id: run_id.to_owned(), paths: [path].into() })
}

fn shorten(title: &str) -> String {
    let title = title.replace(char::is_control, "");
    match title.char_indices().nth(LONGEST_TITLE) {
        Some((end, _)) => format!("{}…", &title[..end]),
        None => title,
    }
}

fn refuse_hidden_tasks(unclosed: &[Line<'_>]) -> Result<()> {
    match unclosed.iter().find(|line| sections::starts_a_task(&Line::outside_code(line.number, line.raw))) {
        Some(hidden) => Err(Error::bad_input(format!(
            "the code block or comment that opens on line {} never closes, and hides the task on line {}",
            unclosed[0].number, hidden.number
        ))
        .hint("close it")),
        None => Ok(()),
    }
}

fn check_size(sections: &[Section<'_>], lines: &[Line<'_>]) -> Result<()> {
    if sections.is_empty() {
        return Err(Error::bad_input("the plan has no tasks").hint(
            "start each with a heading such as `### Task 1: title`, or a box such as `- [ ] title`, outside code blocks",
        ));
    }
    if sections.len() > MOST_TASKS {
        return Err(Error::bad_input(format!("the plan has {} tasks, and the limit is {MOST_TASKS}", sections.len()))
            .hint(SPLIT));
    }
    let is_too_large = |section: &&Section<'_>| {
        lines[section.lines.clone()].iter().map(|line| line.raw.len() + 1).sum::<usize>() > LARGEST_TASK
            || section.heading.is_some_and(|heading| heading.raw.len() > LONGEST_HEADING)
            || section.id.len() > LONGEST_ID
    };
    match sections.iter().find(is_too_large) {
        Some(section) => Err(Error::bad_input(format!(
            "line {}: a task is limited to {} KiB, the heading above it to {} KiB, and its number to {LONGEST_ID} \
             characters",
            section.lines.start + 1,
            LARGEST_TASK >> 10,
            LONGEST_HEADING >> 10,
        ))
        .hint("shorten it, or move its details to a file that it names")),
        None => Ok(()),
    }
}

fn stray_boxes(outside: &[&Line<'_>], gates: &[String]) -> Option<String> {
    let is_gate = |line: &Line<'_>| gates.iter().any(|gate| line.text.contains(gate));
    let stray: Vec<_> = outside.iter().filter(|line| line.tick() == Some(false) && !is_gate(line)).collect();
    let first = stray.first()?.number;
    Some(match stray.len() {
        1 => format!("the open box on line {first} is in no task, and is not run"),
        count => format!("{count} open boxes, from line {first} on, are in no task, and are not run"),
    })
}
