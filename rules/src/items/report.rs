//! The agent's convergence report: which files it names.

use std::collections::HashMap;

use super::file::Change;
use crate::verdict::reports::{FOLDER, report_path};

/// Each line in lower case, with every way of writing a path reduced to the plain one.
pub struct Report(Vec<String>);

/// The reports in a change, by their path in lower case.
pub struct Reports<'a>(HashMap<String, &'a str>);

impl<'a> Reports<'a> {
    pub fn of(change: &'a Change) -> Self {
        let files = change.range(FOLDER.to_owned()..).take_while(|(path, _)| path.starts_with(FOLDER));
        Self(files.filter_map(|(path, file)| Some((path.to_lowercase(), file.report.as_deref()?))).collect())
    }

    /// All that is written on a feature, under the name of any of its documents.
    pub fn on<'b>(&self, documents: impl Iterator<Item = &'b str>) -> Option<Report> {
        let mut paths: Vec<_> =
            documents.take_while(|_| !self.0.is_empty()).map(|it| report_path(it).to_lowercase()).collect();
        paths.dedup();
        let texts: Vec<_> = paths.iter().filter_map(|path| self.0.get(path).copied()).collect();
        (!texts.is_empty()).then(|| Report::new(&texts.join("\n\n")))
    }
}

impl Report {
    pub fn new(text: &str) -> Self {
        let spellings =
            [("\\_", "_"), ("\\[", "["), ("\\]", "]"), ("\\", "/"), ("%20", " "), ("../", " "), ("./", " ")];
        let plain = spellings.iter().fold(text.to_lowercase(), |text, (from, to)| text.replace(from, to));
        Self(plain.lines().map(|line| format!("{line}{}", alternatives(line))).collect())
    }

    pub fn names(&self, file: &str) -> bool {
        self.0.iter().any(|line| names(line, file))
    }

    /// Whether it names both files in one breath: on one line, or `other` on the next where that is wrapped.
    pub fn pairs(&self, file: &str, other: &str) -> bool {
        let is_wrapped = |line: &&String| !line.trim_start().starts_with(['-', '*', '|', '#']) || line.starts_with(' ');
        let mut lines = self.0.iter().enumerate().filter(|(_, line)| names(line, file));
        lines.any(|(at, line)| {
            names(line, other)
                || self.0.get(at + 1).filter(is_wrapped).is_some_and(|next| !line.ends_with('.') && names(next, other))
        })
    }
}

/// The paths that `src/{a,b}.rs` stands for. The braces stay too, since some frameworks put them in file names.
fn alternatives(line: &str) -> String {
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && !"_./-".contains(c);
    let expand = |(at, _): (usize, char)| {
        let (list, rest) = line[at + 1..line.floor_char_boundary(at + 300)].split_once('}')?;
        let before = line[line.floor_char_boundary(at.saturating_sub(100))..at].rsplit(is_outside).next()?;
        let after = rest.split(is_outside).next()?;
        Some(list.split(',').map(|it| format!(" {before}{}{after}", it.trim())).collect::<String>())
    };
    line.char_indices().filter(|it| it.1 == '{').filter_map(expand).collect()
}

/// Whether `file` stands in the line whole, or as the end of an absolute path.
fn names(line: &str, file: &str) -> bool {
    let file = file.to_lowercase();
    // Chinese and Japanese put no space after a word.
    let goes_on = |next: char| next.is_ascii_alphanumeric() || next == '/';
    line.match_indices(&file).any(|(at, _)| {
        let start = line[..at].rsplit(|c: char| !goes_on(c) && !"._-".contains(c)).next().unwrap_or_default();
        let is_absolute = start.starts_with('/') && start.ends_with('/');
        let after = line[at + file.len()..].trim_start_matches(['.', '_', '-']);
        (is_absolute || !start.contains(goes_on)) && !after.starts_with(goes_on)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_however_people_write_it() {
        let names = |text: &str| Report::new(text).names("src/my_a.rs");
        for text in [
            "Built in src/my_a.rs.",
            "# Title\r\n\r\n- `./src/my_a.rs:12`\r\n",
            "[it](../../../src/my_a.rs#L3)",
            "|**/work/src/my\\_a.rs**|",
            "_SRC\\My_A.rs_",
            "/src/my_a.rs",
            "src/my_a.rsを変更",
            "src/{lib, my_a}.rs",
        ] {
            assert!(names(text), "{text}");
        }
        for text in ["vendor/src/my_a.rs", "src/my_a.rs.bak", "src/my_a.rst", "my_a.rs", "src/", "old-src/my_a.rs"] {
            assert!(!names(text), "{text}");
        }
    }
}
