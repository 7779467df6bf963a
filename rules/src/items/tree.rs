//! Finds the file that a document means, and what the change did to it.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::file::{Change, FileChange};
use super::inputs::{Found, Inputs};
use super::renames::pair_up_where;
use crate::names;
use crate::paths;

pub struct Tree<'a> {
    pub change: &'a Change,
    pub look: &'a dyn Fn(&str) -> Found,
    /// The changed paths by their last name, in lower case.
    by_name: OnceCell<HashMap<String, Vec<&'a str>>>,
}

pub enum Located<'a> {
    Changed(&'a str, &'a FileChange),
    Unchanged(Found),
}

impl<'a> Tree<'a> {
    pub fn new(inputs: &Inputs<'a>) -> Self {
        Self { change: inputs.change, look: inputs.look, by_name: OnceCell::new() }
    }

    /// Each changed file, once for each place in which the run changed it.
    pub fn versions(&self) -> impl Iterator<Item = (&'a str, &'a FileChange)> + use<'a> {
        self.change.iter().flat_map(|(path, file)| file.versions().map(move |version| (path.as_str(), version)))
    }

    /// Whether a changed line of code has this name in it.
    pub fn has_name(&self, name: u32) -> bool {
        self.versions().any(|(_, file)| file.names.has(name))
    }

    /// The changed files in a folder, which may be written with its start left off.
    pub fn within(&self, folder: &str) -> impl Iterator<Item = (&'a str, &'a FileChange)> + use<'a> {
        let inside = format!("/{folder}/");
        let files =
            self.change.iter().filter(move |(path, _)| path.starts_with(&inside[1..]) || path.contains(&inside));
        files.map(|(path, file)| (path.as_str(), &**file))
    }

    pub fn namesakes(&self, path: &str) -> &[&'a str] {
        let sort = || {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            for path in self.change.keys() {
                by_name.entry(paths::name(path).to_lowercase()).or_default().push(path.as_str());
            }
            by_name
        };
        self.by_name.get_or_init(sort).get(&paths::name(path).to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// A path is written from the top of the work tree, from the document's package, or with its start left off.
    pub fn locate(&self, document: &str, written: &str) -> Located<'a> {
        let (is_absolute, path) = (written.starts_with('/'), written.trim_start_matches('/'));
        if path.split('/').any(|name| matches!(name, "" | "." | ".." | ".git")) {
            return Located::Unchanged(Found::Ignored);
        }
        let changed = |path: &'a str| Located::Changed(path, &self.change[path]);
        let namesakes = self.namesakes(path);
        let spellings = || names::folders_above(document).rev().chain([""]).map(|folder| names::join(folder, path));
        if let Some(found) = spellings().find_map(|path| namesakes.iter().find(|it| **it == path)) {
            return changed(found);
        }
        let exact = spellings().map(|path| (self.look)(&path)).filter(|it| *it != Found::Missing);
        let exact = exact.min_by_key(|it| *it == Found::Ignored);
        let ends_with = |long: &str, short: &str| {
            let (long, short) = (long.to_lowercase(), short.to_lowercase());
            long.strip_suffix(&short).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        let is_meant = |it: &&&str| {
            let has_a_stray_top = path
                .split_once('/')
                .is_some_and(|(top, rest)| rest == **it && rest.contains('/') && (self.look)(top) == Found::Missing);
            (ends_with(it, path) && !paths::is_foreign(it) && !(it.starts_with("tmp/")))
                || (is_absolute && ends_with(path, it))
                || has_a_stray_top
        };
        // A bare name may be that of any file, also where the top of the tree has one of its own.
        let may_be_deeper = exact.is_none_or(|it| it == Found::Ignored) || !path.contains('/');
        match namesakes.iter().filter(is_meant).max_by_key(|it| self.change[**it].real()).filter(|_| may_be_deeper) {
            Some(found) => changed(found),
            None if is_absolute && exact.is_none() => Located::Unchanged(Found::Ignored),
            None => Located::Unchanged(exact.unwrap_or(Found::Missing)),
        }
    }

    /// The new name of a file that the run renamed.
    pub fn successor(&self, path: &str) -> Option<&'a str> {
        let gone = self.change.get(path).filter(|file| !file.exists)?.print.as_ref()?;
        let new: Vec<_> = self
            .change
            .iter()
            .filter(|it| !it.1.existed)
            .filter_map(|(path, file)| Some((path, file.print.as_ref()?)))
            .collect();
        let prints: Vec<_> = new.iter().map(|it| it.1).collect();
        pair_up_where(&[gone], &prints, |_, _| true).first().map(|pair| new[pair.1].0.as_str())
    }

    /// The files with real lines in a folder, or that match a pattern with one `*`.
    pub fn matches(&self, written: &str) -> impl Iterator<Item = &'a str> {
        let written = written.trim_start_matches('/');
        let (start, end) = written
            .split_once('*')
            .map_or((written, ""), |(start, _)| (start, written.rsplit('*').next().unwrap_or_default()));
        let start = if written.contains('*') { start.to_owned() } else { format!("{}/", start.trim_end_matches('/')) };
        // A top folder such as `src/` says nothing of where in it the work is.
        let is_telling = start.trim_end_matches('/').contains('/')
            || !["src/", "lib/", "tests/", "test/", "docs/", "/", ""].contains(&start.as_str());
        let range = self.change.range(start.clone()..).take_while(move |it| is_telling && it.0.starts_with(&start));
        range.filter(move |(path, file)| path.ends_with(end) && file.real() > 0).map(|it| it.0.as_str())
    }
}
