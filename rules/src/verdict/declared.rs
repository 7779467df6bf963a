//! The paths that the operator asked for, which therefore never hold.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::classes::{Class, Classes};
use crate::names;

/// Formats that keep a feature's tasks in `tasks.md`, beside a document of one of these names.
pub const BESIDE_TASKS: [&str; 6] = ["spec.md", "plan.md", "proposal.md", "design.md", "requirements.md", "bugfix.md"];

/// Reads paths as people write them: from the root, from the working folder, or in full.
pub struct PathReader<'a> {
    pub work_tree: &'a Path,
    /// The working folder as it was given, which may lead through a symbolic link.
    pub work_dir: &'a Path,
    /// The working folder, relative to the work tree.
    pub subfolder: &'a Path,
}

impl PathReader<'_> {
    /// What `text` may mean, relative to the work tree. Nothing if it leads outside.
    pub fn meanings(&self, text: &str) -> Vec<String> {
        let path = Path::new(text.trim());
        let readings = if path.is_absolute() {
            let through_work_dir = path.strip_prefix(self.work_dir).map(|rest| self.subfolder.join(rest));
            [through_work_dir.ok(), path.strip_prefix(self.work_tree).ok().map(Path::to_owned)]
        } else {
            [Some(self.subfolder.join(path)), Some(path.to_owned())]
        };
        let mut meanings: Vec<_> = readings.iter().flatten().filter_map(|path| tidy(path)).collect();
        meanings.dedup();
        meanings
    }

    /// The deliverables that a text spells out. A folder or a pattern names no file, and declares nothing.
    pub fn spelt_out(&self, text: &str, classes: &Classes) -> BTreeSet<String> {
        (possible_paths(text).flat_map(|word| self.meanings(word)))
            .filter(|path| classes.of(path).is_some_and(|class| class != Class::Note))
            .collect()
    }
}

/// The words of a text that may each be the path of one file.
pub fn possible_paths(text: &str) -> impl Iterator<Item = &str> {
    let quoted = ['`', '"', '\''].into_iter().flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let words = text.split(|c: char| c.is_whitespace() || "`\"'()[]<>,;|“”‘’«»，。、：".contains(c)).map(|word| {
        let word = word.trim_start_matches(['*', '@', '_']).trim_end_matches(['.', ':', '!', '?', '*', '_', '…']);
        word.split(['#', ':', '—']).next().unwrap_or(word)
    });
    let spaced = quoted.filter(|it| it.contains(' ') && it.contains('/') && it.to_lowercase().ends_with(".md"));
    let ends: Vec<_> = spaced.clone().map(|path| path.as_bytes().as_ptr_range().end).collect();
    // The last word of a quoted path with spaces is no file of its own.
    let words = words.filter(move |word| word.contains('/') || !ends.contains(&word.as_bytes().as_ptr_range().end));
    words.flat_map(unspaced).chain(spaced).filter(|word| !word.ends_with('/') && !word.contains(['*', '{', '?']))
}

/// Chinese and Japanese put no space around a path, so one ends with its extension and may begin after their letters.
fn unspaced(word: &str) -> Vec<&str> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(.+?\.[[:alnum:]]+)(?:[[:^ascii:]]|$)|.+").expect("a valid pattern"));
    if word.is_ascii() {
        return vec![word];
    }
    let paths = PATH.captures_iter(word).filter_map(|found| Some(found.get(1).or(found.get(0))?.as_str()));
    paths.flat_map(|path| [path, path.trim_start_matches(|c: char| !c.is_ascii())]).collect()
}

fn tidy(path: &Path) -> Option<String> {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => tidy.push(name),
            Component::ParentDir if !tidy.pop() => return None,
            _ => {}
        }
    }
    // The text is already in the spelling that names use.
    Some(tidy.to_str()?.to_owned()).filter(|path| !names::split(path).1.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::ClassGlobs;

    #[test]
    fn only_paths_that_are_spelt_out_are_declared() {
        let reader = PathReader { work_tree: Path::new("/r"), work_dir: Path::new("/link"), subfolder: Path::new("") };
        let classes = Classes::new(&ClassGlobs::default()).unwrap();
        for (condition, declared) in [
            ("Write docs/specs/a.md.", &["docs/specs/a.md"][..]),
            ("see [it](./docs/specs/a.md#goal), and **scripts/b.sh**!", &["docs/specs/a.md", "scripts/b.sh"]),
            ("_docs/specs/a.md_ and docs/specs/c.md…", &["docs/specs/a.md", "docs/specs/c.md"]),
            ("add `docs/specs/big plan.md`", &["docs/specs/big plan.md"]),
            ("/r/docs/audits/a.md and /link/scripts/x", &["docs/audits/a.md", "scripts/x"]),
            ("仕様をdocs/specs/設計.mdとscripts/b.shに書く", &["docs/specs/設計.md", "scripts/b.sh"]),
            ("écris docs/specs/été.md et scripts/café", &["docs/specs/été.md", "scripts/café"]),
            ("five specs under docs/specs, as docs/specs/*.md, with scripts/ too", &[]),
            ("../docs/specs/a.md, /elsewhere/scripts/a.sh, old/docs/specs/a.md, README.md", &[]),
        ] {
            assert_eq!(Vec::from_iter(reader.spelt_out(condition, &classes)), declared, "{condition}");
        }
    }
}
