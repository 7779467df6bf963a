//! A document or a script, once read.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::code::{Source, is_source};
use super::symbols::Symbols;
use crate::paths;
use crate::plan::Action;
use crate::plan::parse::Outline;

/// A larger file is not read.
pub const LARGEST_FILE: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub(super) outline: Outline,
    pub(super) is_placeholder: bool,
    #[serde(default)]
    pub(super) symbols: Symbols,
}

/// `None` for a binary file, which no document is. UTF-16, as some Windows tools save it, is text.
pub(super) fn text<'a>(path: &str, bytes: &'a [u8]) -> Option<std::borrow::Cow<'a, str>> {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes[2..].as_chunks().0.iter().map(|it| unit(*it)).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, ..] => Some(wide(u16::from_le_bytes).into()),
        [0xfe, 0xff, ..] => Some(wide(u16::from_be_bytes).into()),
        _ if !paths::is_markdown(path) && memchr::memchr(0, bytes).is_some() => None,
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into))
        }
    }
}

impl Document {
    pub fn read(path: &str, content: &[u8]) -> Self {
        let Some(text) = text(path, &content[..content.len().min(LARGEST_FILE)]) else { return Self::default() };
        let source = (!paths::is_markdown(path)).then(|| Source::read(path, &text));
        match source.filter(|source| source.is_program() || !paths::name(path).contains('.')) {
            Some(source) => Self::of_script(&source),
            None => {
                let outline = Outline::read(&text);
                Self { is_placeholder: !outline.has_content, outline, symbols: Symbols::read(&text, true) }
            }
        }
    }

    pub(super) fn of_script(source: &Source<'_>) -> Self {
        // A package's marker, and a list of what it exports, are complete as they are.
        let is_marker = ["__init__", "mod", "index"].contains(&paths::stem(source.path));
        Self { is_placeholder: !is_marker && source.is_placeholder(), ..Self::default() }
    }

    /// A plan that a run is given, less what is done by then. `content` reads a file of the work tree.
    pub fn given(path: &str, plan: &[u8], content: &dyn Fn(&str) -> Option<Vec<u8>>) -> Self {
        let mut document = Self::read(path, plan);
        document.symbols = Symbols::read(&text(path, plan).unwrap_or_default(), false);
        let promises = &mut document.outline.promises;
        // A list at the top of the plan has no boxes. The tasks say whether its files are done.
        let mut is_open_in_a_task = HashMap::new();
        for promise in promises.iter().filter(|promise| promise.task.is_some()) {
            *is_open_in_a_task.entry(promise.path.clone()).or_insert(false) |= !promise.is_ticked;
        }
        let is_written = |path: &str| {
            content(path).is_some_and(|bytes| match text(path, &bytes) {
                Some(text) if is_source(path) => !Source::read(path, &text).is_placeholder(),
                Some(text) => !text.trim().is_empty(),
                None => true,
            })
        };
        let created: BTreeSet<_> = promises
            .iter()
            .filter(|it| it.action == Action::Create)
            .map(|it| (it.path.clone(), it.task.clone()))
            .collect();
        promises.retain(|promise| {
            let creates = created.contains(&(promise.path.clone(), promise.task.clone()))
                || promise.task.is_none() && created.iter().any(|it| it.0 == promise.path);
            !promise.is_ticked
                && is_open_in_a_task.get(&promise.path) != Some(&false)
                && !(creates && is_written(&promise.path))
        });
        // That earlier tasks are ticked says nothing of how this run will keep its books.
        promises.iter_mut().for_each(|promise| promise.is_left_open = false);
        document
    }

    /// It names no file and no other document, and has no box.
    pub(super) fn is_prose(&self) -> bool {
        let Outline { promises, citations, open_boxes, implements, removals, .. } = &self.outline;
        promises.len() + citations.len() + open_boxes.len() + implements.len() + removals.len() == 0
            && self.symbols.is_empty()
    }

    pub fn reads_as_plan(&self, path: &str) -> bool {
        let outline = &self.outline;
        let is_one = paths::is_called_a_plan(path)
            || (outline.has_boxes && paths::may_be_plan(path))
            || (outline.calls_itself_a_plan && paths::could_be_plan(path));
        is_one
            && (!outline.is_a_roadmap || paths::is_called_a_plan(path))
            && (!outline.promises.is_empty() || outline.has_steps)
    }

    /// The files that it says will be created, changed or removed.
    pub fn files(&self) -> Vec<String> {
        let paths: BTreeSet<_> = self.outline.promises.iter().map(|promise| promise.path.clone()).collect();
        paths.into_iter().collect()
    }

    /// What it asks for, in a few words each.
    pub fn open_items(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let promises = self.outline.promises.iter().filter(|it| !it.is_ticked && seen.insert(&it.path));
        promises.map(ToString::to_string).chain(self.outline.open_boxes.iter().map(|it| it.text.clone())).collect()
    }
}
