//! What any document says will be built. Unlike the runner's reading, this refuses nothing.

use serde::{Deserialize, Serialize};

use super::intent::{self, Named, Setting};
use super::lines::{self, Kind, Line, Section};
use super::words::{self, Shape, has_any};
use super::{elements, sections};
use crate::plan::document::Action;

const MOST_LINES: usize = 100_000;
const LONGEST_LINE: usize = 4 << 10;
const LONGEST_TEXT: usize = 160;
/// Sections that tell how things are, in which a verb is no order.
const BACKGROUND: [&str; 31] = [
    "context",
    "background",
    "problem",
    "motivation",
    "why",
    "current",
    "existing",
    "reference",
    "references",
    "related",
    "relevant",
    "notes",
    "risks",
    "research",
    "example",
    "examples",
    "usage",
    "questions",
    "dependencies",
    "self-review",
    "history",
    "change log",
    "changelog",
    "parallel",
    "strategy",
    "previous",
    "record",
    "involved",
    "affected",
    "conventions",
    "timeline",
];
/// Work that leaves no line of code.
const WORDING: [&str; 19] = [
    "comment",
    "comments",
    "docstring",
    "docstrings",
    "jsdoc",
    "godoc",
    "rustdoc",
    "javadoc",
    "doc",
    "docs",
    "document",
    "documentation",
    "typo",
    "header",
    "license",
    "reformat",
    "formatting",
    "indentation",
    "whitespace",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outline {
    pub promises: Vec<Promise>,
    /// The source files that it places its work in without an order, as in "the parser lives in `src/parse.rs`".
    pub implied: Vec<Promise>,
    /// The paths that it names without saying that they will be written.
    pub citations: Vec<Mention>,
    /// Open boxes that name no file to write.
    pub open_boxes: Vec<OpenBox>,
    /// The documents that it says it carries out.
    pub implements: Vec<String>,
    /// The lines that remove something other than a whole file, which may be a test.
    pub removals: Vec<String>,
    /// It has tasks, or boxes.
    pub has_steps: bool,
    pub has_boxes: bool,
    /// Its title or its layout says that it is a plan.
    pub calls_itself_a_plan: bool,
    /// Its title says that it is a roadmap, a backlog or a template.
    pub is_a_roadmap: bool,
    /// It says something, beyond headings and words such as TBD.
    pub has_content: bool,
}

/// A file that a document says will be created, changed or removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Promise {
    pub path: String,
    pub action: Action,
    pub line: u32,
    pub task: Option<String>,
    /// It stands in a list of files, and not in a sentence.
    pub is_listed: bool,
    /// It is meant as a file of the project, even where there is none of that name.
    pub is_certain: bool,
    pub is_optional: bool,
    pub is_folder: bool,
    /// Its box is ticked, or all those of its task.
    pub is_ticked: bool,
    /// Its box is open, in a plan whose author does tick boxes.
    pub is_left_open: bool,
    /// A change of comments or of layout may be all that is asked.
    pub is_wording: bool,
    pub may_be_empty: bool,
    /// It is listed as a test, which may be one to run and not to write.
    pub may_only_run: bool,
    /// It takes something out of the file.
    pub removes_something: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mention {
    pub path: String,
    /// It stands in a code block, or is a folder or a pattern.
    pub is_faint: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenBox {
    pub line: u32,
    pub text: String,
}

/// What the headings above a line say of it.
#[derive(Clone, Copy)]
struct Scope {
    level: usize,
    setting: Setting,
    is_ruled_out: bool,
    is_optional: bool,
}

/// A box or a label, which bears on the lines under it.
struct Parent {
    indent: usize,
    tick: Option<bool>,
    setting: Option<Setting>,
    is_optional: bool,
}

struct Reader<'a> {
    lines: &'a [Line<'a>],
    tasks: &'a [Section<'a>],
    /// For each task: whether it is done, and whether it is about wording.
    traits: Vec<(bool, bool)>,
    uses_ticks: bool,
    outline: Outline,
}

impl Outline {
    pub fn read(text: &str) -> Self {
        let text = lines::clean(text);
        let end = text.match_indices('\n').nth(MOST_LINES).map_or(text.len(), |(at, _)| at);
        let (mut lines, _) = lines::read(&text[..end]);
        lines.iter_mut().for_each(|line| line.text = &line.text[..line.text.floor_char_boundary(LONGEST_LINE)]);
        let tasks = sections::find(&lines);
        let has_boxes = lines.iter().any(|line| line.tick().is_some());
        let title = lines[lines::front_matter(&lines)..].iter().find(|line| line.level().is_some());
        let is_on_tasks =
            |line: &Line<'_>| line.level().is_some() && has_any(line.text, &["tasks", "implementation plan"]);
        let outline = Self {
            has_steps: has_boxes || !tasks.is_empty(),
            has_boxes,
            calls_itself_a_plan: title.is_some_and(|it| has_any(it.text, &["plan", "tasks", "task id"]))
                || (has_boxes && lines.iter().any(is_on_tasks))
                || !elements::todos(&lines).is_empty()
                || !sections::marked(&lines).is_empty(),
            is_a_roadmap: title.is_some_and(|it| {
                it.level() == Some(1)
                    && it.text.rsplit(' ').next().is_some_and(|last| has_any(last, &["roadmap", "backlog", "template"]))
            }),
            has_content: lines.iter().any(says_something),
            ..Self::default()
        };
        let traits = |task: &Section<'_>| (is_done(&lines[task.lines.clone()]), has_any(task.title, &WORDING));
        let uses_ticks = lines.iter().any(|line| line.tick() == Some(true) || line.text == "status: completed");
        let mut reader =
            Reader { lines: &lines, traits: tasks.iter().map(traits).collect(), tasks: &tasks, uses_ticks, outline };
        reader.read();
        reader.outline.citations.sort_by(|a, b| (&a.path, a.is_faint).cmp(&(&b.path, b.is_faint)));
        reader.outline.citations.dedup_by(|a, b| a.path == b.path);
        reader.outline
    }
}

/// Whether a task is marked as done: by all its boxes, by its status, or by a tick after its title.
pub fn is_done(task: &[Line<'_>]) -> bool {
    let mut ticks = task
        .iter()
        .filter(|line| !line.is_starred() || line.number == task[0].number)
        .filter_map(Line::tick)
        .peekable();
    match ticks.peek() {
        Some(_) => ticks.all(|is_ticked| is_ticked),
        None => {
            elements::field(task, "status").is_some_and(|status| words::is_one_of(status, &["completed", "done"]))
                || ["[x]", "[X]"].iter().any(|tick| task[0].text.contains(tick))
        }
    }
}

fn says_something(line: &Line<'_>) -> bool {
    const EMPTY: [&str; 9] =
        ["todo", "tbd", "fixme", "wip", "placeholder", "coming soon", "to be written", "to be done", "fill in"];
    let text = line.text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = text.split_whitespace().take(9).collect();
    let opening = words[..if words.len() > 8 { 1 } else { words.len() }].join(" ").replace('_', " ");
    matches!(line.kind, Kind::Prose | Kind::Item(_) | Kind::Code) && !text.is_empty() && !has_any(&opening, &EMPTY)
}

impl Reader<'_> {
    fn read(&mut self) {
        let lines = self.lines;
        let listed = elements::entry(lines, "files_modified").iter().map(|line| (line.number, line.text));
        for (number, text) in
            listed.chain(self.tasks.iter().flat_map(|task| elements::element(&lines[task.lines.clone()], "files")))
        {
            let text = text.trim_start_matches("files_modified:");
            for entry in text.split(',') {
                let entry = entry.trim().trim_matches(['[', ']', '"', '\'', '-', ' ']);
                self.note(number, entry, intent::read(entry, Setting::List(Action::Change)), None, false);
            }
        }
        // Where each task lists its files in an element, the text around them only explains.
        let has_elements = !self.outline.promises.is_empty();
        let matter = lines::front_matter(lines);
        for task in self.tasks.iter().filter(|task| task.lines.start < matter) {
            let status = elements::field(&lines[task.lines.clone()], "status");
            let named = intent::read(task.title, Setting::Step);
            self.note(
                task.lines.start + 1,
                task.title,
                named,
                Some(status == Some("completed")),
                status == Some("cancelled"),
            );
        }
        let top = Scope { level: 0, setting: Setting::Prose, is_ruled_out: has_elements, is_optional: false };
        let (mut scopes, mut parents) = (vec![top], Vec::<Parent>::new());
        let mut at = matter;
        while let Some(line) = lines.get(at) {
            let (text, length) = unwrapped(&lines[at..]);
            at += length;
            if line.kind == Kind::Code {
                self.note_code(line.text);
            }
            if !line.is_text() {
                continue;
            }
            if let Some(level) = line.level() {
                scopes.retain(|scope| scope.level < level);
                scopes.push(self.scope(line, scopes[scopes.len() - 1]));
                parents.clear();
            }
            let scope = scopes[scopes.len() - 1];
            // A label that is no list item bears on the list that follows it, at its own depth.
            let depth = line.indent * 2 + usize::from(line.kind != Kind::Prose);
            parents.retain(|parent| parent.indent < depth);
            let tick = line.tick().or_else(|| parents.iter().rev().find_map(|parent| parent.tick));
            let starts_a_task =
                self.task_at(line.number).is_some_and(|it| self.tasks[it].lines.start + 1 == line.number);
            let setting = match parents.iter().rev().find_map(|parent| parent.setting) {
                _ if scope.is_ruled_out => Setting::Aside,
                _ if line.tick().is_some() || starts_a_task => Setting::Step,
                Some(Setting::List(_)) | None if line.kind == Kind::Prose && !text.starts_with(['|', '`', '*']) => {
                    if scope.setting == Setting::Aside {
                        Setting::Aside
                    } else {
                        Setting::Prose
                    }
                }
                said => said.unwrap_or(scope.setting),
            };
            let is_optional = scope.is_optional || line.is_starred() || parents.iter().any(|parent| parent.is_optional);
            let promised = self.note(line.number, &text, intent::read(&text, setting), tick, is_optional);
            if line.tick() == Some(false) && !promised {
                self.outline.open_boxes.push(OpenBox { line: line.number as u32, text: shorten(&text) });
            }
            if setting != Setting::Aside && intent::removes_something(&text) {
                self.outline.removals.push(text.to_string());
            }
            if line.level().is_none()
                && (line.tick().is_some() || text.trim_end_matches(['*', '_']).ends_with([':', '：']))
            {
                let is_optional = line.is_starred() || intent::is_conditional(&text);
                parents.push(Parent { indent: depth, tick: line.tick(), setting: label(&text, line), is_optional });
            }
        }
    }

    fn scope(&self, heading: &Line<'_>, outer: Scope) -> Scope {
        let level = heading.level().unwrap_or(1);
        let is_task = self.task_at(heading.number).is_some_and(|it| self.tasks[it].lines.start + 1 == heading.number);
        let is_plain = level > 1 && !is_task;
        let setting = match intent::list_of(&words::split(heading.text)) {
            Some(action) if is_plain && has_any(heading.text, &["file", "files"]) => Setting::List(action),
            _ if is_plain && has_any(heading.text, &BACKGROUND) => Setting::Aside,
            _ if is_task => Setting::Prose,
            _ => outer.setting,
        };
        let is_ruled_out = outer.is_ruled_out || (is_plain && intent::is_ruled_out(heading.text));
        Scope {
            level,
            setting,
            is_ruled_out,
            is_optional: outer.is_optional || (level > 1 && intent::is_conditional(heading.text)),
        }
    }

    fn task_at(&self, line: usize) -> Option<usize> {
        let at = self.tasks.partition_point(|task| task.lines.start < line).checked_sub(1)?;
        self.tasks[at].lines.contains(&(line - 1)).then_some(at)
    }

    /// Says whether the line promises any file.
    fn note(&mut self, line: usize, text: &str, named: Vec<Named>, tick: Option<bool>, is_optional: bool) -> bool {
        let (task, count) = (self.task_at(line), self.outline.promises.len());
        let (is_done, is_wording) = task.map_or((false, false), |at| self.traits[at]);
        if named.is_empty() {
            return false;
        }
        let is_final_check = task
            .is_some_and(|at| has_any(self.tasks[at].title, &["final", "verification", "acceptance"]) && !is_wording);
        let label = text.split([':', '`']).next().filter(|label| label.len() < 40).unwrap_or_default();
        let names_its_design = has_any(label, &["spec", "design", "implements", "source", "prd"]);
        let may_only_run = is_final_check || (has_any(label, &["test", "tests"]) && !label.contains('/'));
        // The words of a path, as in `docs/empty.md`, say nothing of the work.
        let words = text
            .split_whitespace()
            .filter(|word| !word.trim_end_matches('.').contains(['/', '.']))
            .collect::<Vec<_>>()
            .join(" ");
        let (is_wording, may_be_empty) =
            (is_wording || has_any(&words, &WORDING), has_any(&words, &["empty", "blank", "marker"]));
        let (sets_a_mode, removes_something) =
            (has_any(&words, &["executable", "chmod"]), intent::removes_something(&words));
        for Named { path, shape, action, is_direct, is_listed, is_optional: is_a_choice, is_a_place } in named {
            if names_its_design && path.ends_with(".md") {
                self.outline.implements.push(path.clone());
            }
            let is_one_file =
                shape != Shape::Vague || (is_direct && !path.ends_with('/') && !path.contains(['*', '<', '{', '.']));
            let is_folder = is_direct
                && action.is_some_and(|it| it != Action::Change)
                && path.ends_with('/')
                && !path.starts_with(['/', '.'])
                && !path.contains(['*', '<', '{']);
            self.outline.citations.extend(is_folder.then(|| Mention { path: path.clone(), is_faint: true }));
            let path = if is_folder { path.trim_end_matches('/').to_owned() } else { path };
            let Some(action) = action.filter(|_| is_one_file || is_folder) else {
                if is_a_place && shape == Shape::Code && path.contains('/') {
                    self.outline.implied.push(Promise {
                        path: path.clone(),
                        action: Action::Create,
                        line: line as u32,
                        is_certain: true,
                        ..Promise::default()
                    });
                }
                self.outline.citations.push(Mention { path, is_faint: shape == Shape::Vague });
                continue;
            };

            self.outline.promises.push(Promise {
                action,
                line: line as u32,
                task: task.map(|at| self.tasks[at].id.clone()),
                is_listed,
                is_folder,
                is_certain: match shape {
                    Shape::Code => true,
                    Shape::Data => is_direct && (is_listed || path.contains('/') || action == Action::Create),
                    Shape::Vague => action == Action::Create && path.contains('/') && !path.starts_with('/'),
                },
                // A change of mode leaves no trace in the file's lines.
                is_optional: is_optional || is_a_choice || (action == Action::Change && sets_a_mode),
                is_ticked: tick.unwrap_or(is_done),
                is_left_open: self.uses_ticks && tick == Some(false),
                is_wording,
                may_be_empty,
                may_only_run: may_only_run && is_listed && action == Action::Change,
                removes_something,
                path,
            });
        }
        self.outline.promises.len() > count
    }

    /// A code block names files in trees and in comments. It promises none.
    fn note_code(&mut self, text: &str) {
        if text.contains(['├', '└']) || text.starts_with(['#', '/']) || !text.contains(' ') {
            let paths = words::split(text).into_iter().flat_map(|word| words::paths(&word));
            let files = paths.filter(|(_, shape)| *shape == Shape::Code);
            self.outline.citations.extend(files.map(|(path, _)| Mention { path, is_faint: true }));
        }
    }
}

/// What a line that ends in a colon, or a box, makes of the list under it.
fn label(text: &str, line: &Line<'_>) -> Option<Setting> {
    let words = words::split(text);
    match intent::list_of(intent::statement(&words)) {
        Some(action) => Some(Setting::List(action)),
        None if line.tick().is_some() => Some(if intent::only_reads(&words) { Setting::Aside } else { Setting::Prose }),
        None => {
            (intent::is_ruled_out(text) || (words.len() <= 4 && has_any(text, &BACKGROUND))).then_some(Setting::Aside)
        }
    }
}

/// The first of `lines` with those that it is wrapped onto, and how many they are.
fn unwrapped<'a>(lines: &[Line<'a>]) -> (std::borrow::Cow<'a, str>, usize) {
    let mut text = std::borrow::Cow::Borrowed(lines[0].text);
    let mut length = 1;
    let may_wrap =
        matches!(lines[0].kind, Kind::Prose | Kind::Item(_)) && !lines[0].is_blank() && !text.starts_with(['|', '<']);
    while let Some(next) = lines.get(length).filter(|next| may_wrap && next.kind == Kind::Prose && !next.is_blank()) {
        let is_labelled = next.text.split_once(':').is_some_and(|(label, _)| label.split(' ').count() <= 2);
        let is_wrapped = lines[length - 1].raw.len() >= 50 || next.indent > lines[0].indent;
        if !is_wrapped || is_labelled || next.text.starts_with(['|', '<', 'T']) || text.len() > LONGEST_LINE {
            break;
        }
        text.to_mut().extend([" ", next.text]);
        length += 1;
    }
    (text, length)
}

fn shorten(text: &str) -> String {
    let text = text.replace("**", "");
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// "task 3 creates `src/b.py`".
impl std::fmt::Display for Promise {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.action {
            Action::Change => "changes",
            Action::Create => "creates",
            Action::Remove => "removes",
        };
        match &self.task {
            Some(task) => write!(f, "task {task} {verb} `{}`", self.path),
            None => write!(f, "it {verb} `{}`", self.path),
        }
    }
}
