//! What each task waits for.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lines::{Kind, Line, Section};

use crate::error::{Error, Result};
use crate::plan::Task;

static DEPENDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^[*_`]*(?:depends(?:[\s_-]*on)?|(?<loose>dependencies))[*_`]*\s*[:：](?<list>.*)").unwrap()
});
/// Spec Kit's `(depends on T012, T013)`.
static DEPENDS_IN_PROSE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\bdepends on:? ([^();]*)").unwrap());
static GOES_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)([,;&]|\band)$").unwrap());
static REMARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\([^)]*\)|<!--.*|\s(--?|—)\s+\pL{2}.*").unwrap());

/// Finds a task's position by its id, in any letter case.
struct Ids(HashMap<String, usize>);

impl Ids {
    fn new(sections: &[Section<'_>]) -> Result<Self> {
        let mut ids = HashMap::new();
        for (at, section) in sections.iter().enumerate() {
            if let Some(first) = ids.insert(section.id.to_lowercase(), at) {
                let (first, second) = (sections[first].lines.start + 1, section.lines.start + 1);
                return Err(Error::bad_input(format!("lines {first} and {second} are both task {}", section.id))
                    .hint("give each task its own number"));
            }
        }
        Ok(Self(ids))
    }

    /// The tasks that a word names: one id, or a range such as `2-4`.
    fn named_by(&self, word: &str) -> Option<Range<usize>> {
        let range = || {
            let (from, to) = word.split_once(['-', '–'])?;
            Some(*self.0.get(from)?..*self.0.get(to)? + 1).filter(|range| !range.is_empty())
        };
        self.0.get(word).map(|&at| at..at + 1).or_else(range)
    }

    /// The tasks that a `Depends:` line lists, or the word that names none.
    fn listed(&self, list: &str) -> Result<Vec<Range<usize>>, String> {
        let words = words(&REMARK.replace_all(list, " "));
        match words.as_slice() {
            [] => Err(String::new()),
            [only] if matches!(only.as_str(), "none" | "nothing" | "n/a" | "-" | "—") => Ok(Vec::new()),
            _ => words.into_iter().map(|word| self.named_by(&word).ok_or(word)).collect(),
        }
    }
}

/// Each position once and in order, however often the ranges repeat it.
fn union(mut ranges: Vec<Range<usize>>) -> Vec<usize> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut all: Vec<usize> = Vec::new();
    for range in ranges {
        all.extend(range.start.max(all.last().map_or(0, |last| last + 1))..range.end);
    }
    all
}

fn words(list: &str) -> Vec<String> {
    let list = list.to_lowercase();
    let words = list.split(|c: char| c.is_whitespace() || ",;&[]*_`#".contains(c));
    let words = words.map(|word| word.trim_start_matches("tasks").trim_start_matches("task").trim_end_matches('.'));
    words.filter(|word| !matches!(*word, "" | "and")).map(str::to_owned).collect()
}

/// Whether a line only orders its task, and so is no part of what the task asks for.
pub fn is_depends_line(line: &Line<'_>) -> bool {
    depends(line).is_some_and(|(_, is_loose)| !is_loose)
}

/// A line's list, and whether it is headed `Dependencies`, which may as well be libraries.
fn depends<'a>(line: &Line<'a>) -> Option<(&'a str, bool)> {
    let found = matches!(line.kind, Kind::Prose | Kind::Item(_)).then(|| DEPENDS.captures(line.text))??;
    Some((found.name("list")?.as_str(), found.name("loose").is_some()))
}

/// A task follows the one before it. Neighbours marked `[P]` run side by side, and the next task follows
/// them all. A `Depends:` line overrides both.
pub fn needs(sections: &[Section<'_>], lines: &[Line<'_>]) -> Result<Vec<Vec<usize>>> {
    let ids = Ids::new(sections)?;
    let is_parallel = |at: usize| sections[at].title.contains("[P]") || sections[at].title.contains("[p]");
    let heading = |at: usize| sections[at].heading.map(|line| line.number);
    let (mut stage_before, mut stage) = (0..0, 0..0);
    let mut all = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        if at == 0 || !is_parallel(at) || !is_parallel(at - 1) || heading(at) != heading(at - 1) {
            stage_before = std::mem::replace(&mut stage, at..at);
        }
        stage.end += 1;
        let mentions = DEPENDS_IN_PROSE.captures_iter(section.title).flat_map(|found| words(&found[1]));
        let mentioned = mentions.filter_map(|word| ids.named_by(&word));
        let implied =
            mentioned.map(|named| named.start.max(stage.start)..named.end.min(at)).chain([stage_before.clone()]);
        all.push(union(stated(section, lines, &ids)?.unwrap_or_else(|| implied.collect())));
    }
    Ok(all)
}

fn stated(section: &Section<'_>, lines: &[Line<'_>], ids: &Ids) -> Result<Option<Vec<Range<usize>>>> {
    let mut stated: Option<Vec<_>> = None;
    let own = &lines[section.lines.clone()];
    for (at, line) in own.iter().enumerate() {
        let Some((list, is_loose)) = depends(line) else { continue };
        // A long list is wrapped.
        let is_wrapped = |pair: &&[Line<'_>]| pair[1].kind == Kind::Prose && GOES_ON.is_match(pair[0].text);
        let wrapped = own[at..].windows(2).take_while(is_wrapped).map_while(|pair| ids.listed(pair[1].text).ok());
        match ids.listed(list) {
            Ok(needs) => stated.get_or_insert_default().extend(needs.into_iter().chain(wrapped.flatten())),
            Err(_) if is_loose => {}
            Err(word) => {
                let what = if word.is_empty() { "an empty list".into() } else { format!("`{word}`, which is no task") };
                return Err(Error::bad_input(format!("line {}: task {} depends on {what}", line.number, section.id))
                    .hint("list the numbers of tasks in this plan on that line, or write `Depends: none`"));
            }
        }
    }
    Ok(stated)
}

/// Each task after all that it needs, and otherwise as in the file.
pub fn sort(tasks: &[Task]) -> Result<Vec<usize>> {
    let mut waiting: Vec<_> = tasks.iter().map(|task| task.needs.len()).collect();
    let mut dependents = vec![Vec::new(); tasks.len()];
    for (at, task) in tasks.iter().enumerate() {
        task.needs.iter().for_each(|&need| dependents[need].push(at));
    }
    let mut ready: BTreeSet<_> = (0..tasks.len()).filter(|&at| waiting[at] == 0).collect();
    let mut order = Vec::new();
    while let Some(at) = ready.pop_first() {
        order.push(at);
        for &dependent in &dependents[at] {
            waiting[dependent] -= 1;
            ready.extend((waiting[dependent] == 0).then_some(dependent));
        }
    }
    let Some(stuck) = waiting.iter().position(|count| *count > 0) else { return Ok(order) };
    let mut path = vec![stuck];
    let cycle = loop {
        let needs = &tasks[path[path.len() - 1]].needs;
        let next = *needs.iter().find(|&&need| waiting[need] > 0).expect("a stuck task needs a stuck task");
        let seen = path.iter().position(|at| *at == next);
        path.push(next);
        if let Some(start) = seen {
            break path[start..].iter().map(|&at| tasks[at].id.as_str()).collect::<Vec<_>>().join(" needs ");
        }
    };
    Err(Error::bad_input(format!("the tasks form a cycle: {cycle}"))
        .hint("change one of their `Depends:` lines; a task without one needs the task before it"))
}
