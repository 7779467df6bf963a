//! The files that a project's `.gitattributes` calls generated or vendored.

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

const MOST_RULES: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attributes {
    /// Each pattern, and whether it sets the attribute or takes it back. The last that matches counts.
    rules: Vec<(String, bool)>,
    #[serde(skip)]
    matcher: OnceLock<GlobSet>,
}

impl Attributes {
    pub const FILE: &str = ".gitattributes";

    pub fn read(text: &str) -> Self {
        let rule = |line: &str| {
            let mut words = line.split_whitespace();
            let pattern = words.next().filter(|it| !it.starts_with('#'))?;
            let word = words.find(|it| it.contains("linguist-generated") || it.contains("linguist-vendored"))?;
            let glob = if pattern.contains('/') {
                pattern.trim_start_matches('/').to_owned()
            } else {
                format!("**/{pattern}")
            };
            GlobBuilder::new(&glob)
                .build()
                .ok()
                .map(|_| (glob, !word.starts_with(['-', '!']) && !word.ends_with("=false")))
        };
        Self { rules: text.lines().filter_map(rule).take(MOST_RULES).collect(), matcher: OnceLock::new() }
    }

    pub fn is_foreign(&self, path: &str) -> bool {
        let build = || {
            let globs =
                self.rules.iter().filter_map(|(glob, _)| GlobBuilder::new(glob).literal_separator(true).build().ok());
            GlobSet::new(globs).unwrap_or_default()
        };
        self.matcher.get_or_init(build).matches(path).last().is_some_and(|at| self.rules[*at].1)
    }
}
