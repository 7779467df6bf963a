//! A document's convergence report: reading it, and which files it names.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use donegate_rules::error::Result;
use donegate_rules::verdict::reports::{FOLDER, report_path};
use regex::Regex;

use crate::system::files;

const SIZE_LIMIT: u64 = 256 * 1024;

/// As in `src/{a,b}.rs`.
static ALTERNATIVES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)([\w./-]{0,100})\{([\w./, -]{1,200})\}([\w./-]{0,100})").expect("a valid pattern")
});

pub struct Report {
    pub path: String,
    pub text: String,
    /// Lowercase, with each way of writing a path reduced to the plain one.
    searchable: String,
}

impl Report {
    /// Finds the report in any letter case.
    pub fn of(document: &str, root: &Path) -> Result<Option<Self>> {
        let expected = report_path(document);
        let differently_cased = || {
            let listed = fs::read_dir(root.join(FOLDER)).ok()?.flatten();
            let mut paths = listed.map(|entry| format!("{FOLDER}/{}", entry.file_name().to_string_lossy()));
            paths.find(|path| path.to_lowercase() == expected.to_lowercase())
        };
        let path = if root.join(&expected).exists() { Some(expected.clone()) } else { differently_cased() };
        let Some(path) = path.filter(|path| root.join(path).symlink_metadata().is_ok_and(|file| file.is_file())) else {
            return Ok(None);
        };
        Ok(files::read_text(&root.join(&path), SIZE_LIMIT)?.map(|text| Self::new(path, text, root)))
    }

    fn new(path: String, text: String, root: &Path) -> Self {
        let absolute = format!("{}/", root.display());
        let spellings = [
            (absolute.as_str(), " "),
            ("\\_", "_"),
            ("\\[", "["),
            ("\\]", "]"),
            ("\\", "/"),
            ("%20", " "),
            ("../", " "),
            ("./", " "),
        ];
        let plain = spellings.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to)).to_lowercase();
        // The braces stay too, since some frameworks put them in file names.
        let expansions = ALTERNATIVES.captures_iter(&plain).flat_map(|found| {
            let (_, [before, alternatives, after]) = found.extract();
            alternatives.split(',').map(move |alternative| format!(" {before}{}{after}", alternative.trim()))
        });
        let searchable = format!("{plain}{}", expansions.collect::<String>());
        Self { path, text, searchable }
    }

    /// Whether `file` stands in the report whole, and not as part of a longer path.
    pub fn names(&self, file: &str) -> bool {
        let file = file.to_lowercase();
        self.searchable.match_indices(&file).any(|(at, _)| {
            let before = self.searchable[..at].trim_end_matches(['/', '_', '-']);
            let after = self.searchable[at + file.len()..].trim_start_matches(['.', '_', '-']);
            // Chinese and Japanese put no space after a word.
            let goes_on = |next: char| next.is_ascii_alphanumeric() || next == '/';
            !before.ends_with(goes_on) && !after.starts_with(goes_on)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_however_people_write_it() {
        let names = |text: &str| Report::new(String::new(), text.to_owned(), Path::new("/work")).names("src/my_a.rs");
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
