//! The commands under `## Validation Commands`.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::{Captures, Regex};

use super::lines::{Kind, Line, join};
use super::sections::starts_a_task;
use crate::error::{Error, Result};

const MOST_GATES: usize = 100;
const LARGEST_LIST: usize = 64 << 10;

static HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^[^\pL]*validation\s+commands?\b").unwrap());
static TITLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\PL*validation\s+commands?\PL*$").unwrap());
static NONE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\W*((none|n/a)\b.*)?$").unwrap());
static CONTROL_FLOW: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(if|for|while|until|case|set|trap|pushd)\s|<<|[({|&]\s*$").unwrap());
/// A line that only changes the shell's state, for the lines after it.
static PREPARATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^((cd|export|source|\.)\s[^&;|#]*|\w+=("[^"]*"|'[^']*'|\$\(.*\)|\S*))$"#).unwrap());
/// Plain words that tell what is expected, as "All tests should pass" does.
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    let opening = r"[A-Z][a-z]+|all|no|every|the|ensure|make sure|\w+( \w+)* (should|must)";
    Regex::new(&format!(r"^({opening})(,? [\w(][\w%'()-]*)+[.!]?$")).unwrap()
});
static FOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[\w./-]+/$").unwrap());
/// What stands between two commands of one item.
static JOINT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[ ,;]*(and|then|and then|&&|\+)?[ ,]*$").unwrap());
/// The same in "Backend: `cargo test`; frontend: `npm test`".
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^ *[,;] *((back|front)end|web|api|client|server|lint|tests?|types|build): *$").unwrap()
});
static TRAILING_COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^([^"'#]*[^"'#\s])\s+#.*"#).unwrap());
static SOURCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)((?:^|&&|;)[ \t]*)source +([^\s;&]+)").unwrap());
static BASH_ONLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(^|&&|;|\bif)[ \t]*(\[\[ |pushd |shopt |set -[a-z -]*o pipefail)").unwrap());

/// Each list of gates, with the position of its heading.
pub fn find<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = Result<(usize, Vec<String>)>> {
    lists(lines).map(|(at, body)| {
        let heading = &lines[at];
        check_size(heading, 0, body.iter().map(|line| line.raw.len()).sum())?;
        let gates = commands(body);
        let is_text = |line: &&Line<'_>| line.kind == Kind::Prose || is_a_sentence(line);
        match body.iter().filter(is_text).find(|line| !NONE.is_match(line.text)) {
            Some(line) if gates.is_empty() => {
                Err(Error::bad_input(format!("line {}: Validation Commands has text, but no command", line.number))
                    .hint("write each command as a list item in backticks, or in a code block"))
            }
            _ => Ok((at, gates.into_iter().map(portable).collect())),
        }
    })
}

fn lists<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = (usize, &'a [Line<'a>])> {
    let is_list = |line: &Line<'_>| line.level().is_some() && HEADING.is_match(line.text);
    lines.iter().enumerate().filter(move |(_, line)| is_list(line)).map(move |(at, heading)| {
        let ends = |line: &Line<'_>| {
            starts_a_task(line) || is_list(line) || (line.level().is_some() && line.level() <= heading.level())
        };
        (at, lines[at + 1..].split(ends).next().unwrap_or_default())
    })
}

/// The first command in a sentence or a table of the list, which its author may take for a gate.
pub fn passed_over(lines: &[Line<'_>]) -> Option<String> {
    lists(lines).find_map(|(_, body)| {
        let gates = commands(body).join("\n");
        let is_left = |code: &str| is_like_a_command(code) && !gates.contains(code);
        let line = body.iter().find(|line| line.is_text() && line.text.split('`').skip(1).step_by(2).any(is_left))?;
        Some(format!("line {} has a command that is no gate; to make it one, give it a list item", line.number))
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
    let (mut commands, mut prepared) = (Vec::new(), String::new());
    let groups: Vec<_> = body.chunk_by(|one, next| one.kind == Kind::Code && next.kind == Kind::Code).collect();
    for (at, group) in groups.iter().enumerate() {
        let line = group[0];
        // Under a command in backticks, an indented item is a remark on it.
        let before = groups[..at].iter().rev().map(|group| group[0]).take(8).find(|other| other.indent < line.indent);
        let is_remark = before.is_some_and(|outer| matches!(outer.kind, Kind::Item(_)) && outer.text.contains('`'));
        let folder = before.filter(|outer| matches!(outer.kind, Kind::Item(_))).and_then(|outer| folder_of(outer.text));
        match line.kind {
            Kind::Code => {
                let fence = groups[..at].last().map_or("", |fence| fence[0].text);
                commands.extend(script(&without_output(fence, &join(*group))))
            }
            _ if is_a_sentence(&line) => {}
            _ if folder_of(line.text).is_some() => {}
            Kind::Item(_) if folder.is_some() => {
                let mut there = format!("{prepared}cd {} && ", folder.unwrap_or_default());
                commands.extend(item(code_spans(line.text), &mut there));
            }
            _ if is_remark => {}
            Kind::Item(_) if line.text.contains('`') => commands.extend(item(code_spans(line.text), &mut prepared)),
            Kind::Item(_) if !NONE.is_match(line.text) && !line.text.ends_with(':') => {
                commands.extend(item(vec![line.text.into()], &mut prepared))
            }
            Kind::Prose if line.text.starts_with('`') => commands.extend(item(code_spans(line.text), &mut prepared)),
            Kind::Heading(_) => prepared.clear(),
            _ => {}
        }
        if commands.len() > MOST_GATES {
            break;
        }
    }
    commands
}

fn is_a_sentence(line: &Line<'_>) -> bool {
    matches!(line.kind, Kind::Item(_)) && SENTENCE.is_match(line.text)
}

/// In a copy of a terminal, only what follows a prompt is a command.
fn without_output(fence: &str, block: &str) -> String {
    let is_a_script = ["sh", "bash", "zsh", "shell"].contains(&fence.trim_start_matches(['`', '~', ' ']));
    let joined = block.replace("\\\n", " ");
    let typed: Vec<_> = joined.lines().filter_map(|line| line.trim_start().strip_prefix("$ ")).collect();
    let typed = typed.join("\n");
    // A loop or a here-document goes on in lines that have no prompt.
    if is_a_script || typed.is_empty() || CONTROL_FLOW.is_match(&typed) { block.to_owned() } else { typed }
}

/// The first code span, and those that are joined to it: in "`a` and `b`, to test `c`", `a` and `b`.
fn code_spans(text: &str) -> Vec<String> {
    let (mut spans, mut gap) = (Vec::<String>::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Code(code) => {
                let gap = std::mem::take(&mut gap);
                match &mut spans[..] {
                    // "In `web/`, run `npm test`"
                    [folder] if FOLDER.is_match(folder) => *folder = format!("cd {folder}"),
                    [_, ..] if !(JOINT.is_match(&gap) || LABEL.is_match(&gap) && is_like_a_command(&code)) => break,
                    _ => {}
                }
                spans.push(code.into_string());
            }
            Event::Text(text) => gap += &text,
            _ => {}
        }
    }
    spans
}

/// The folder that an item such as "`web/`:" names for the items under it.
fn folder_of(text: &str) -> Option<&str> {
    text.trim_end_matches(':').strip_prefix('`')?.strip_suffix('`').filter(|it| FOLDER.is_match(it))
}

fn is_like_a_command(code: &str) -> bool {
    code.contains(' ') && code.starts_with(|c: char| c.is_ascii_lowercase() || c == '.')
}

/// The gates of one item. What it prepares is for its own commands, or for the later items if it has none.
fn item(spans: Vec<String>, prepared: &mut String) -> Vec<String> {
    let (mut own, mut gates) = (prepared.clone(), Vec::new());
    let only_prepares = spans.iter().all(|span| PREPARATION.is_match(span));
    for (at, span) in spans.iter().enumerate().take(2 * MOST_GATES) {
        let prepares = PREPARATION.is_match(span);
        // A script that is sourced last may be the check itself.
        if !prepares || (at + 1 == spans.len() && (span.starts_with("source") || span.starts_with('.'))) {
            gates.push(format!("{own}{span}"));
        }
        if prepares {
            own += &format!("{span} && ");
        }
    }
    if only_prepares {
        *prepared = own;
    }
    gates
}

/// Gates run in `/bin/sh`, and plans are written for bash.
fn portable(gate: String) -> String {
    if BASH_ONLY.is_match(&gate) && !gate.starts_with("bash ") {
        return format!("bash -c '{}'", gate.replace('\'', r"'\''"));
    }
    let dotted = |found: &Captures<'_>| {
        // Unlike `source`, `.` looks for a bare name only in `PATH`.
        let folder = if found[2].contains(['/', '$', '"', '\'']) { "" } else { "./" };
        format!("{}. {folder}{}", &found[1], &found[2])
    };
    // In quotes it is another program's text.
    let (plain, quoted) = gate.split_at(gate.find(['"', '\'']).unwrap_or(gate.len()));
    SOURCE.replace_all(plain, dotted).into_owned() + quoted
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
        let bare = TRAILING_COMMENT.replace(line, "$1");
        if PREPARATION.is_match(&bare) {
            prepared += &format!("{bare} && ");
        } else if gates.len() <= MOST_GATES {
            gates.push(format!("{prepared}{line}"));
        }
    }
    gates
}
