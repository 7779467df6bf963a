//! The commands under `## Validation Commands`.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::Regex;

use super::lines::{Kind, Line, join};
use super::sections::starts_a_task;
use crate::error::{Error, Result};

const MOST_GATES: usize = 100;
const LARGEST_LIST: usize = 64 << 10;

static HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^[^\pL]*validation\s+commands?\b").unwrap());
static TITLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\PL*validation\s+commands?\PL*$").unwrap());
static NONE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\W*((none|n/a)\b.*)?$").unwrap());
static CONTROL_FLOW: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(if|for|while|until|case|set|trap)\s|<<|[({|&]\s*$").unwrap());
/// A line that only changes the shell's state, for the lines after it.
static PREPARATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^((cd|export|source|\.)\s[^&;|#]*|\w+=("[^"]*"|'[^']*'|\$\(.*\)|\S*))$"#).unwrap());

/// Each list of gates, with the position of its heading.
pub fn find<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = Result<(usize, Vec<String>)>> {
    let is_list = |line: &Line<'_>| line.level().is_some() && HEADING.is_match(line.text);
    lines.iter().enumerate().filter(move |(_, line)| is_list(line)).map(move |(at, heading)| {
        let ends = |line: &Line<'_>| {
            starts_a_task(line) || is_list(line) || (line.level().is_some() && line.level() <= heading.level())
        };
        let body = lines[at + 1..].split(ends).next().unwrap_or_default();
        check_size(heading, 0, body.iter().map(|line| line.raw.len()).sum())?;
        let gates = commands(body);
        match body.iter().find(|line| line.kind == Kind::Prose && !NONE.is_match(line.text)) {
            Some(line) if gates.is_empty() => {
                Err(Error::bad_input(format!("line {}: Validation Commands has text, but no command", line.number))
                    .hint("write each command as a list item in backticks, or in a code block"))
            }
            _ => Ok((at, gates)),
        }
    })
}

/// For the commands of a plan or of one task, as far as the list under `heading`.
pub fn check_size(heading: &Line<'_>, count: usize, bytes: usize) -> Result<()> {
    if count <= MOST_GATES && bytes <= LARGEST_LIST {
        return Ok(());
    }
    let limit = format!("{MOST_GATES} commands and {} KiB", LARGEST_LIST >> 10);
    Err(Error::bad_input(format!("line {}: Validation Commands are limited to {limit}", heading.number))
        .hint("move them to a script, and list that"))
}

/// Nothing says where a list ends whose title is no heading, so it is not read.
pub fn unheaded(lines: &[Line<'_>]) -> Option<String> {
    let line = lines.iter().find(|line| line.kind == Kind::Prose && TITLE.is_match(line.text))?;
    Some(format!("line {} is no heading, so what follows it is no gate; write `## Validation Commands`", line.number))
}

fn commands(body: &[Line<'_>]) -> Vec<String> {
    let mut commands = Vec::new();
    let groups: Vec<_> = body.chunk_by(|one, next| one.kind == Kind::Code && next.kind == Kind::Code).collect();
    for (at, group) in groups.iter().enumerate() {
        let line = group[0];
        // Under a command in backticks, an indented item is a remark on it.
        let before = groups[..at].iter().rev().map(|group| group[0]).take(8).find(|other| other.indent < line.indent);
        let is_remark = before.is_some_and(|outer| matches!(outer.kind, Kind::Item(_)) && outer.text.contains('`'));
        match line.kind {
            Kind::Code => commands.extend(script(&join(*group))),
            _ if is_remark => {}
            Kind::Item(_) if line.text.contains('`') => commands.extend(code_spans(line.text)),
            Kind::Item(_) if !NONE.is_match(line.text) && !line.text.ends_with(':') => commands.push(line.text.into()),
            Kind::Prose if line.text.starts_with('`') => commands.extend(code_spans(line.text)),
            _ => {}
        }
    }
    commands
}

/// The first code span, and those that are joined to it: in "`a` and `b`, to test `c`", `a` and `b`.
fn code_spans(text: &str) -> Vec<String> {
    let mut spans = Vec::new();
    for event in Parser::new(text) {
        match event {
            Event::Code(code) => spans.push(code.into_string()),
            Event::Text(text)
                if !spans.is_empty() && !matches!(text.trim_matches([' ', ',']), "" | "and" | "then" | "&&") =>
            {
                break;
            }
            _ => {}
        }
    }
    spans
}

/// A gate for each line, since a script's status would be only that of its last one.
fn script(block: &str) -> Vec<String> {
    if CONTROL_FLOW.is_match(block) {
        return vec![format!("set -e\n{block}")];
    }
    let block = block.replace("\\\n", " ");
    let lines = block.lines().map(|line| line.trim().trim_start_matches("$ "));
    let (mut prepared, mut gates) = (String::new(), Vec::new());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if PREPARATION.is_match(line) {
            prepared += &format!("{line} && ");
        } else if gates.len() <= MOST_GATES {
            gates.push(format!("{prepared}{line}"));
        }
    }
    gates
}
