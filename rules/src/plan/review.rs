//! What a reviewer is asked, and how its answer becomes tasks.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Task, digest};

const MOST_FINDINGS: usize = 20;
const LONGEST_TITLE: usize = 120;
const LONGEST_FINDING: usize = 4096;
const LONGEST_PLAN: usize = 128 * 1024;
const LONGEST_DIFF: usize = 256 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    /// From 1, over all starts.
    pub round: u32,
    pub findings: Vec<Finding>,
    /// No round of this start follows, so the findings stay open.
    pub is_last: bool,
    /// Why there is no answer.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub title: String,
    pub text: String,
}

impl Review {
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        (1..).zip(&self.findings).map(|(number, Finding { title, text })| {
            let id = format!("R{}.{number}", self.round);
            let text = format!("A reviewer of the plan's branch found this. Fix it.\n\n{text}");
            Task { key: digest(&[&id, &text]), id, title: title.clone(), text, ..Task::default() }
        })
    }
}

/// `range` names the commits of the branch, and `left_out` the tasks that only a person can do.
pub fn prompt(plan: &str, range: &str, diff: &str, left_out: &[&str]) -> String {
    let cut = |text: &str, limit| match text.len() > limit {
        true => {
            format!("{}\n[The rest is left out. Read it in this folder.]", &text[..text.floor_char_boundary(limit)])
        }
        false => text.to_owned(),
    };
    let left_out = match left_out {
        [] => String::new(),
        ids => format!(" These tasks are left for a person, and are no findings: {}.", ids.join(", ")),
    };
    format!(
        "You are reviewing a branch that other agents built from the plan below. It is checked out in this folder, and \
         its commits are {range}. Its gates pass. Read it against the plan, and change no file.\n\n\
         Report only what must be fixed before it is merged: a part of the plan that is missing or only pretended, a \
         bug, a test that checks nothing, a security fault. Style and wishes are no findings.{left_out} Each finding \
         goes to an agent that sees nothing else of your answer, so name the file and say what is wrong.\n\n\
         End your answer with one JSON object, whose list is empty if nothing must be fixed:\n\
         {{\"findings\": [{{\"title\": \"one line\", \"detail\": \"where, what, and how to tell that it is fixed\"}}]}}\n\n\
         <plan>\n{}\n</plan>\n\n<diff>\n{}\n</diff>\n",
        cut(plan, LONGEST_PLAN),
        cut(diff, LONGEST_DIFF),
    )
}

/// The findings in an answer: its last JSON object that has some, else its list. `None` if it says neither that there
/// are some nor that there are none.
pub fn findings_in(answer: &str) -> Option<Vec<Finding>> {
    static ITEM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?mR)^(?:[-*] (?:\[ \] )?|[0-9]+[.)] |(?i-u:finding): *)(.+)$").unwrap());
    let json_at = |(at, _)| serde_json::Deserializer::from_str(&answer[at..]).into_iter::<Value>().next()?.ok();
    let json = answer.rmatch_indices('{').filter_map(json_at).find_map(|json| json["findings"].as_array().cloned());
    let mut findings: Vec<_> = match json {
        Some(list) => list.iter().map(from_json).collect(),
        None if says_all_is_well(answer, ITEM.is_match(answer)) => Vec::new(),
        None => Some(Vec::from_iter(ITEM.captures_iter(answer).map(|item| finding(&item[1]))))
            .filter(|it| !it.is_empty())?,
    };
    findings.truncate(MOST_FINDINGS);
    Some(findings)
}

/// Beside a list, "no issues" may be said of only the rest, or of only what one heading is about.
fn says_all_is_well(answer: &str, has_a_list: bool) -> bool {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"(?i-u)^[*# ]*(no (findings|issues|problems)\b|lgtm\b|looks good\b|none\.?$)",
            r"(?i-u)\b(but|except|however|apart from|other than|although)\b",
            r"(?i-u)\b(other|otherwise|else|elsewhere|rest|remaining|beyond|besides)\b",
            r"(?i-u)^[*# ]*(review |final )?(findings|issues|problems|verdict|conclusion|result|summary)[*: ]*$",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [none, reservation, of_the_rest, of_the_whole] = &*PATTERNS;
    let (mut headings, mut is_in_a_part) = (0, false);
    let has_parts = answer.lines().filter(|line| line.starts_with('#')).count() > 1;
    answer.lines().any(|line| {
        if line.starts_with('#') {
            headings += 1;
            let is_the_title = headings == 1 && (!has_parts || line.starts_with("# "));
            is_in_a_part = !is_the_title && !of_the_whole.is_match(line) && !none.is_match(line);
        }
        let is_partial = has_a_list && (is_in_a_part || of_the_rest.is_match(line));
        none.is_match(line) && !reservation.is_match(line) && !is_partial
    })
}

fn from_json(json: &Value) -> Finding {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Some(fields) = json.as_object() else { return finding(&text(json)) };
    let others = fields.iter().filter(|(name, _)| *name != "title").map(|(_, value)| value);
    finding(&fields.get("title").into_iter().chain(others).map(text).collect::<Vec<_>>().join("\n"))
}

fn finding(text: &str) -> Finding {
    let (text, title) = (text.trim(), text.trim().lines().next().unwrap_or_default());
    Finding {
        title: title[..title.floor_char_boundary(LONGEST_TITLE)].to_owned(),
        text: text[..text.floor_char_boundary(LONGEST_FINDING)].to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_says_nothing_is_no_clean_review() {
        for (answer, titles) in [
            ("I read it.\n```json\n{\"findings\": [{\"detail\": \"in a.rs {\", \"title\": \"a\"}]}\n```", Some("a")),
            (r#"- checked {"findings": ["x"]} and then {"findings": ["a", "b"]}"#, Some("a b")),
            (r#"{"findings": []}"#, Some("")),
            ("- read a.rs\n**No findings.**", Some("")),
            ("Two things:\r\n1. a\r\n- [ ] b\r\n", Some("a b")),
            ("Looks good, but:\n- a", Some("a")),
            ("1. a\n2. b\n\nNo issues in the other files.", Some("a b")),
            ("- a\nLooks good otherwise.", Some("a")),
            ("## Bugs\n- a\n## Security\nNone.", Some("a")),
            ("## Security\nNo issues found.\n## Bugs\n- a", Some("a")),
            ("## Read\n- a.rs\n## Findings\nNone.", Some("")),
            ("## My review\n- read a.rs\nNo findings.", Some("")),
            ("## Bugs\nNone.\n## Security\nNone.", Some("")),
            ("Done.", None),
            ("", None),
        ] {
            let found = findings_in(answer).map(|all| Vec::from_iter(all.into_iter().map(|it| it.title)).join(" "));
            assert_eq!(found.as_deref(), titles, "{answer}");
        }
    }
}
