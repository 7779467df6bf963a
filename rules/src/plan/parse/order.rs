//! What each task waits for.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lines::{Kind, Line, Section, section_end};
use super::parents::{Parent, step_id};
use crate::error::{Error, Result};
use crate::plan::Task;

static DEPENDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^[*_`]*(?:depends(?:[\s_-]*on)?|(?<loose>dependencies)|(?<blocked>blocked[\s_-]*by))[*_`]*\s*[:：](?<list>.*)").unwrap()
});
/// Spec Kit's `(depends on T012, T013)`.
static DEPENDS_IN_PROSE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\bdepends on:? ([^();]*)").unwrap());
static GOES_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)([,;&]|\band)$").unwrap());
static THROUGH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)([0-9][a-z]?)(?:\s+(?:to|through|thru)\s+(?:task\s*)?|\.\.)(t?[0-9])").unwrap());
static REMARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([^)]*\)|\[[Pp]\]|<!--.*|\s(--?|—)\s+\pL{2}.*").unwrap());
static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^[\s*_`(\[]*(\]|(none|nothing|n/a|no dep[a-z]*|[-–—])([\s*_`)\].,;]|$))").unwrap()
});
static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[^\pL0-9]*(\pL+) ([0-9]+(?:\.[0-9]+)*)").unwrap());

const EARLIER: [&str; 7] = ["all", "everything", "previous", "prior", "earlier", "preceding", "above"];

/// Gives a later task of a number that is taken `+1`, and says so. Two headings side by side are refused instead: their
/// `Depends:` lines could mean either.
pub fn tell_apart(sections: &mut [Section<'_>], lines: &[Line<'_>]) -> Result<Vec<String>> {
    let (mut seen, mut notes) = (HashMap::<_, (usize, usize)>::new(), Vec::new());
    for section in sections {
        let start = section.lines.start;
        let (earlier, count) = seen.entry(section.id.to_lowercase()).or_insert((start, 0));
        let (earlier, level) = (std::mem::replace(earlier, start), lines[start].level());
        *count += 1;
        let is_in_a_new_part =
            || lines[earlier..start].iter().any(|line| line.level().is_some() && line.level() < level);
        if *count > 1 {
            let both = format!("lines {} and {} are both task {}", earlier + 1, start + 1, section.id);
            if level.is_some() && !is_in_a_new_part() {
                return Err(Error::bad_input(both).hint("give each task its own number"));
            }
            section.id = format!("{}+{}", section.id, *count - 1);
            notes.push(format!("{both}; the later one is called {}", section.id));
        }
    }
    Ok(notes)
}

/// Finds the positions of the tasks that a name stands for, in any letter case.
struct Ids(HashMap<String, Range<usize>>);

impl Ids {
    /// A task's own id comes first. A parent or a heading such as "Phase 2" stands for all its tasks, and a step for
    /// the task that it is in.
    fn new(sections: &[Section<'_>], parents: &[Parent<'_>], lines: &[Line<'_>]) -> Self {
        let own = sections.iter().enumerate().map(|(at, it)| (it.id.clone(), at..at + 1));
        let of_parents = parents.iter().map(|it| (it.section.id.clone(), it.tasks.clone()));
        let steps = sections.iter().enumerate().flat_map(|(at, section)| {
            let ids = lines[section.lines.clone()].iter().filter_map(|line| step_id(line, &section.id));
            ids.map(move |id| (id.to_owned(), at..at + 1))
        });
        let before = |line| sections.partition_point(|section| section.lines.start < line);
        let parts = lines.iter().enumerate().filter(|(_, line)| line.level().is_some()).filter_map(|(at, line)| {
            let (_, [word, number]) = PART.captures(line.text)?.extract();
            Some((format!("{word} {number}"), before(at)..before(section_end(lines, at)))).filter(|it| !it.1.is_empty())
        });
        let mut ids = HashMap::new();
        for (name, tasks) in own.chain(of_parents).chain(steps).chain(parts) {
            ids.entry(name.to_lowercase()).or_insert(tasks);
        }
        Self(ids)
    }

    /// The words of a list. "Phase 2" is one, if the plan has such a part.
    fn names_in(&self, list: &str) -> Vec<String> {
        let mut names = words(list);
        names.dedup_by(|number, word| {
            let both = format!("{word} {number}");
            self.0.contains_key(&both).then(|| *word = both).is_some()
        });
        names
    }

    /// The tasks that a word names: one id, or a range such as `2-4`.
    fn named_by(&self, word: &str) -> Option<Range<usize>> {
        let range = || {
            let (from, to) = word.split_once(['-', '–'])?;
            Some(self.0.get(from)?.start..self.0.get(to)?.end).filter(|range| !range.is_empty())
        };
        self.0.get(word).cloned().or_else(range)
    }

    /// The tasks that a `Depends:` line lists, or the word that names none. Prose around them is passed over, and
    /// `None` stands for "all the earlier tasks".
    fn listed(&self, list: &str) -> Result<Option<Vec<Range<usize>>>, String> {
        if NOTHING.is_match(list) {
            return Ok(Some(Vec::new()));
        }
        let plain = REMARK.replace_all(list, " ");
        let words = self.names_in(&THROUGH.replace_all(&plain, "$1-$2"));
        let (mut found, mut is_in_prose) = (Vec::new(), false);
        for word in &words {
            let is_a_number = word.trim_start_matches(['t', '-']).starts_with(|c: char| c.is_ascii_digit());
            // In prose a bare number is a task's only where the word "task" says so.
            let is_called_so = || {
                !word.starts_with(|c: char| c.is_ascii_digit())
                    || plain.to_lowercase().contains(&format!("task {word}"))
            };
            match self.named_by(word) {
                Some(range) if !is_in_prose || word.contains(' ') || (is_a_number && is_called_so()) => {
                    found.push(range);
                    is_in_prose = false;
                }
                None if is_a_number && (!is_in_prose || is_called_so()) => {
                    return Err(word.clone());
                }
                _ => is_in_prose = true,
            }
        }
        match () {
            () if !found.is_empty() => Ok(Some(found)),
            () if words.iter().any(|word| EARLIER.contains(&word.as_str())) => Ok(None),
            () => Err(words.join(" ")),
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

/// A line's list, and whether it is headed `Dependencies`, which may as well be libraries. So may `Blocked by`
/// name anything, unless it has only numbers.
fn depends<'a>(line: &Line<'a>) -> Option<(&'a str, bool)> {
    let found = matches!(line.kind, Kind::Prose | Kind::Item(_)).then(|| DEPENDS.captures(line.text))??;
    let list = found.name("list")?.as_str();
    let has_only_numbers =
        list.contains(|c: char| c.is_ascii_digit()) && !list.contains(|c: char| c.is_alphabetic() || c == '#');
    Some((list, found.name("loose").is_some() || (found.name("blocked").is_some() && !has_only_numbers)))
}

/// A task follows the one before it. Neighbours marked `[P]` run side by side, and the next task follows
/// them all. A `Depends:` line overrides both. Each list comes with whether the author stated it.
pub fn needs(sections: &[Section<'_>], parents: &[Parent<'_>], lines: &[Line<'_>]) -> Result<Vec<(Vec<usize>, bool)>> {
    let ids = Ids::new(sections, parents, lines);
    let is_parallel = |at: usize| sections[at].title.contains("[P]") || sections[at].title.contains("[p]");
    let heading = |at: usize| {
        (sections[at].heading.map(|line| line.number), parents.iter().rposition(|parent| parent.tasks.contains(&at)))
    };
    let (mut stage_before, mut stage) = (0..0, 0..0);
    let mut all = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        if at == 0 || !is_parallel(at) || !is_parallel(at - 1) || heading(at) != heading(at - 1) {
            stage_before = std::mem::replace(&mut stage, at..at);
        }
        stage.end += 1;
        let mentions = DEPENDS_IN_PROSE.captures_iter(section.title).flat_map(|found| words(&found[1]));
        let mentioned: Vec<_> = mentions.filter_map(|word| ids.named_by(&word)).collect();
        let above = || parents.iter().filter(|parent| parent.tasks.contains(&at));
        let mut stated = stated_in(section, lines, &ids, at, &stage_before)?;
        // What a parent waits for, its first sub-task does.
        for parent in above().filter(|parent| parent.tasks.start == at) {
            if let Some(needs) = stated_in(&parent.section, lines, &ids, at, &stage_before)? {
                stated.get_or_insert_default().extend(needs);
            }
        }
        // To need its own parent or phase is to need what comes before it.
        let is_around = |need: &Range<usize>| {
            need.contains(&at)
                && (need.len() > 1 || above().next().is_some())
                && ids.0.values().any(|named| named == need)
        };
        for need in stated.iter_mut().flatten().filter(|need| is_around(need)) {
            *need = if need.start < at { need.start..at } else { stage_before.clone() };
        }
        let is_stated = stated.is_some() || !mentioned.is_empty();
        let in_this_stage = mentioned.into_iter().map(|named| named.start.max(stage.start)..named.end.min(at));
        all.push((union(stated.unwrap_or_else(|| in_this_stage.chain([stage_before.clone()]).collect())), is_stated));
    }
    Ok(all)
}

/// What the `Depends:` lines of the task at `position` say. Those of its steps only add to what it `follows` anyway.
fn stated_in(
    section: &Section<'_>,
    lines: &[Line<'_>],
    ids: &Ids,
    position: usize,
    follows: &Range<usize>,
) -> Result<Option<Vec<Range<usize>>>> {
    let (mut stated, mut of_steps) = (None::<Vec<_>>, Vec::new());
    let own = &lines[section.lines.clone()];
    let mut step: Option<&Line<'_>> = None;
    for (at, line) in own.iter().enumerate() {
        step = step.filter(|step| step.level().is_some() || line.is_blank() || line.indent > step.indent);
        step = step_id(line, &section.id).map(|_| line).or(step);
        let Some((list, is_loose)) = depends(line) else { continue };
        // A long list is wrapped, or has a bullet for each entry.
        let is_wrapped = |pair: &&[Line<'_>]| pair[1].kind == Kind::Prose && GOES_ON.is_match(pair[0].text);
        let wrapped = own[at..].windows(2).take_while(is_wrapped).map_while(|pair| ids.listed(pair[1].text).ok()?);
        let is_entry =
            |next: &&Line<'_>| next.kind == Kind::Item(None) && (line.kind == Kind::Prose || next.indent > line.indent);
        let entries = own[at + 1..].iter().skip_while(|next| next.is_blank()).take_while(is_entry);
        let entries = entries.filter(|_| !is_loose && words(list).is_empty()).map(|entry| entry.text);
        let list = entries.fold(list.to_owned(), |list, entry| format!("{list} {},", REMARK.replace_all(entry, "")));
        match ids.listed(&list) {
            Ok(Some(needs)) if step.is_some() => {
                of_steps.extend(needs.into_iter().filter(|it| !it.contains(&position)))
            }
            Ok(Some(needs)) => stated.get_or_insert_default().extend(needs.into_iter().chain(wrapped.flatten())),
            Ok(None) | Err(_) if is_loose => {}
            Ok(None) => stated.get_or_insert_default().push(0..position),
            Err(word) => {
                let what = if word.is_empty() { "an empty list".into() } else { format!("`{word}`, which is no task") };
                return Err(Error::bad_input(format!("line {}: task {} depends on {what}", line.number, section.id))
                    .hint("list the numbers of tasks in this plan on that line, or write `Depends: none`"));
            }
        }
    }
    if !of_steps.is_empty() {
        stated.get_or_insert_with(|| vec![follows.clone()]).extend(of_steps);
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
