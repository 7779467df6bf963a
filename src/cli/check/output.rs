//! The verdict, for each of its readers. A path or a line of the change stays text in every one.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use donegate_rules::error::{Error, Result};
use donegate_rules::items::standalone::Checked;
use donegate_rules::items::{Item, Kind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::cli::ui::{self, count, inline, style};

/// How many of the listed items of one file are shown to a person.
const LISTED_PER_FILE: usize = 3;
/// GitHub takes a summary of up to 1 MiB.
const MOST_ROWS: usize = 500;
const IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Style {
    /// For a terminal
    #[default]
    Text,
    /// The same as --json
    Json,
    /// A job summary or a comment
    Markdown,
    /// Annotations for GitHub, Gitea and Forgejo Actions
    Github,
    /// GitLab's code-quality report
    Gitlab,
    /// SARIF 2.1.0
    Sarif,
}

/// Reads `FORMAT=FILE`.
pub fn destination(written: &str) -> Result<(Style, PathBuf), String> {
    let (style, file) = written.split_once('=').ok_or("write it as FORMAT=FILE, such as `sarif=donegate.sarif`")?;
    Ok((Style::from_str(style, false).map_err(|_| format!("`{style}` is not one of the formats"))?, file.into()))
}

pub struct Report<'a> {
    pub checked: &'a Checked,
    /// How many the change has.
    pub files: usize,
    pub base: &'a str,
    /// Somebody chose to leave those items, so none of them is only counted.
    pub has_deferrals: bool,
    pub remark: Option<&'a str>,
}

impl Report<'_> {
    pub fn print(&self, style: Style) {
        ui::out(self.render(style));
        // These have no place for it.
        if let (Style::Json | Style::Gitlab | Style::Sarif, Some(remark)) = (style, self.remark) {
            ui::say(inline(remark));
        }
    }

    pub fn write(&self, style: Style, file: &Path) -> Result<()> {
        std::fs::write(file, format!("{}\n", console::strip_ansi_codes(&self.render(style))))
            .map_err(|error| Error::bad_input(format!("cannot write {}: {error}", file.display())))
    }

    fn render(&self, style: Style) -> String {
        let Self { checked, files, base, has_deferrals, remark } = *self;
        let shown = || if has_deferrals { checked.items.clone() } else { shortened(checked) };
        let remark = remark.map(|remark| format!(" {}", inline(remark))).unwrap_or_default();
        let listed = checked.items.iter().filter(|item| !item.holds).count();
        let verdict = match checked.unbuilt.len() {
            0 => "nothing holds".to_owned(),
            unbuilt => format!("{} left unbuilt", count(unbuilt, "file")),
        };
        let listed = if listed > 0 { format!("; {listed} listed to look over") } else { String::new() };
        let summary = format!(
            "{verdict} in a change of {} against {}{listed}. No test was run.{remark}",
            count(files, "file"),
            inline(base)
        );
        match style {
            Style::Text => text(&shown(), &summary),
            Style::Json => format!("{:#}", json!(checked)),
            Style::Markdown => markdown(&shown(), checked.met, &summary),
            Style::Github => shown()
                .iter()
                .map(annotation)
                .chain([format!("donegate: {summary}").replace("##[", "## [")])
                .collect::<Vec<_>>()
                .join("\n"),
            Style::Gitlab => format!("{:#}", checked.items.iter().map(code_quality).collect::<Value>()),
            Style::Sarif => format!("{:#}", sarif(checked)),
        }
    }
}

/// All that holds, and the first few of what each file has listed.
fn shortened(checked: &Checked) -> Vec<Item> {
    let groups = checked.items.chunk_by(|a, b| !a.holds && !b.holds && a.path == b.path);
    let shorten = |group: &[Item]| match group.split_at_checked(LISTED_PER_FILE) {
        Some((first, rest @ [next, _, ..])) => [
            first,
            &[Item::new(next.kind, &next.path, None, &format!("and {} more, which --json lists", rest.len()), false)],
        ]
        .concat(),
        _ => group.to_vec(),
    };
    groups.flat_map(shorten).collect()
}

fn place(item: &Item) -> String {
    format!("{}{}", inline(&item.path), item.line.map(|line| format!(":{line}")).unwrap_or_default())
}

fn text(items: &[Item], summary: &str) -> String {
    let line = |item: &Item| {
        let label = if item.holds { style("holds ").red().bold() } else { style("listed").dim() };
        format!("{label}  {}: {}", style(place(item)).bold(), inline(&item.text))
    };
    items.iter().map(line).chain([ui::ours(summary)]).collect::<Vec<_>>().join("\n")
}

/// A code span, in which Markdown links nothing and mentions nobody.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    format!("{fence} {text} {fence}")
}

fn markdown(items: &[Item], is_met: bool, summary: &str) -> String {
    let mut lines =
        vec![format!("### donegate: {}", if is_met { "passed" } else { "held" }), String::new(), code(summary)];
    for (title, holds) in [("Holds", true), ("Listed", false)] {
        let rows: Vec<_> = items.iter().filter(|item| item.holds == holds).collect();
        lines.extend((!rows.is_empty()).then(|| format!("\n**{title}**\n")));
        lines.extend(
            rows.iter().take(MOST_ROWS).map(|item| format!("- {}: {}", code(&place(item)), code(&inline(&item.text)))),
        );
        lines.extend((rows.len() > MOST_ROWS).then(|| format!("- and {} more", rows.len() - MOST_ROWS)));
    }
    lines.join("\n")
}

fn annotation(item: &Item) -> String {
    let data = |text: &str| inline(text).replace('%', "%25");
    let file = data(&item.path).replace(':', "%3A").replace(',', "%2C");
    let line = item.line.map(|line| format!(",line={line}")).unwrap_or_default();
    format!(
        "::{} file={file}{line},title=donegate {}::{}",
        if item.holds { "error" } else { "notice" },
        item.kind,
        data(&item.text)
    )
}

fn code_quality(item: &Item) -> Value {
    json!({
        "description": item.text,
        "check_name": format!("donegate/{}", item.kind),
        "fingerprint": item.id,
        "severity": if item.holds { "major" } else { "info" },
        "location": {"path": item.path, "lines": {"begin": item.line.unwrap_or(1)}},
    })
}

fn sarif(checked: &Checked) -> Value {
    let kinds: std::collections::BTreeSet<Kind> = checked.items.iter().map(|item| item.kind).collect();
    let result = |item: &Item| {
        let uri = utf8_percent_encode(&item.path, IN_A_URI).to_string();
        json!({
            "ruleId": item.kind,
            "level": if item.holds { "error" } else { "note" },
            // In SARIF's plain text, brackets make a link and braces a placeholder.
            "message": {"text": item.text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": item.line.unwrap_or(1)}}}],
            "partialFingerprints": {"donegate/v1": item.id},
        })
    };
    let rules: Value = kinds.iter().map(|kind| json!({"id": kind})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "donegate", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": checked.items.iter().map(result).collect::<Value>(),
        }],
    })
}
