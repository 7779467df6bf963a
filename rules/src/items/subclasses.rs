//! Which methods a subclass fills in. Those are abstract, whatever their language lets them say.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::code::{Source, defined_name, hash, identifiers};
use super::document;
use super::file::{Change, FileChange, LooseEnd};

/// The classes of one file that have a parent. Names are kept as their hashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Subclasses {
    /// A parent, and a class that names it.
    children: Vec<(u32, u32)>,
    /// A parent, and a method of such a class.
    methods: Vec<(u32, u32)>,
}

struct Class {
    indent: usize,
    parents: Vec<u32>,
}

impl Subclasses {
    pub fn read(source: &Source<'_>) -> Self {
        let (mut found, mut open) = (Self::default(), Vec::<Class>::new());
        let mut lines = source.lines.iter().filter(|line| !line.code.is_empty() && !line.is_in_string);
        while let Some(line) = lines.next() {
            let header = line.code.strip_prefix("class ").or_else(|| Some(line.code.split_once(" class ")?.1));
            if let (Some(module), Some(class)) = (line.code.strip_prefix("include "), open.last_mut()) {
                class.parents.extend(identifiers(module).map(hash));
            }
            let is_of_interest = header.is_some() || open.iter().any(|class| !class.parents.is_empty());
            let Some(name) = is_of_interest.then(|| defined_name(line.code)).flatten().map(hash) else { continue };
            let indent = line.raw.len() - line.raw.trim_start().len();
            open.retain(|class| class.indent < indent);
            if let Some(header) = header {
                let mut parents: Vec<_> = identifiers(header).skip(1).map(hash).collect();
                let mut last = header;
                while last.ends_with(['(', ','])
                    && let Some(next) = lines.next()
                {
                    parents.extend(identifiers(next.code).map(hash));
                    last = next.code;
                }
                found.children.extend(parents.iter().map(|parent| (*parent, name)));
                open.push(Class { indent, parents });
            } else if let Some(class) = open.last() {
                found.methods.extend(class.parents.iter().map(|parent| (*parent, name)));
            }
        }
        found
    }
}

impl FileChange {
    /// A class that was there before the run may have subclasses in files that the run left alone. `nearby` gives the
    /// contents of other files of this one's language, and is called only for a stub in such a class.
    pub fn look_for_subclasses<T: AsRef<[u8]>, I: Iterator<Item = T>>(
        &mut self,
        path: &str,
        nearby: impl FnOnce() -> I,
    ) {
        let classes = self.loose_ends.iter().filter_map(|end| end.class);
        let older: HashSet<_> = classes.filter(|class| self.existed && !self.names.defines(*class)).collect();
        let names_one = |line: &str| line.contains("class ") && identifiers(line).any(|it| older.contains(&hash(it)));
        for bytes in (!older.is_empty()).then(nearby).into_iter().flatten() {
            if let Some(text) = document::text(path, bytes.as_ref()).filter(|text| text.lines().any(names_one)) {
                let Subclasses { children, methods } = Subclasses::read(&Source::read(path, &text));
                self.subclasses.children.extend(children);
                self.subclasses.methods.extend(methods);
            }
        }
    }
}

/// The subclasses of a whole change, gathered once a stub asks for them.
pub struct Overrides<'a> {
    change: &'a Change,
    families: OnceCell<Families>,
}

struct Families {
    children: HashMap<u32, Vec<u32>>,
    methods: HashSet<(u32, u32)>,
}

impl<'a> Overrides<'a> {
    pub fn of(change: &'a Change) -> Self {
        Self { change, families: OnceCell::new() }
    }

    fn gather(&self) -> Families {
        let all = || self.change.values().flat_map(|file| file.versions()).map(|file| &file.subclasses);
        let mut children = HashMap::<_, Vec<_>>::new();
        all().flat_map(|it| &it.children).for_each(|(parent, child)| children.entry(*parent).or_default().push(*child));
        Families { children, methods: all().flat_map(|it| &it.methods).copied().collect() }
    }

    /// Whether it is a stub that a class below its own overrides.
    pub fn fill_in(&self, end: &LooseEnd) -> bool {
        let (Some(class), Some(method)) = (end.class, end.name) else { return false };
        let Families { children, methods } = self.families.get_or_init(|| self.gather());
        let (mut seen, mut unvisited) = (HashSet::new(), vec![class]);
        while let Some(class) = unvisited.pop() {
            if methods.contains(&(class, method)) {
                return true;
            }
            unvisited.extend(children.get(&class).into_iter().flatten().filter(|child| seen.insert(**child)));
        }
        false
    }
}
