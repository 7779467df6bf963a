//! Deals out the changed lines, so that none vouches for two features.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::file::Change;
use super::report::Report;
use crate::paths;

/// What a document that names no files must be built by.
pub const REQUIRED_LINES: u64 = 10;

pub struct Pool<'a> {
    change: &'a Change,
    /// For each file, the documents whose plans name it. Each needs a line of its own there.
    planned: HashMap<&'a str, Vec<&'a str>>,
    /// For each file, how many lines reports have taken, and the last document that took any.
    reported: HashMap<&'a str, (u64, &'a str)>,
    /// The files that vouch for a document that is cleared. Of two copies, these are the original.
    cleared: BTreeSet<&'a str>,
    fresh: OnceCell<HashMap<&'a str, u64>>,
}

impl<'a> Pool<'a> {
    pub fn new(change: &'a Change, cleared: BTreeSet<&'a str>) -> Self {
        Self { change, cleared, planned: HashMap::new(), reported: HashMap::new(), fresh: OnceCell::new() }
    }

    /// Takes a line of `file` for a document that names it, or says which document has the last one.
    pub fn take_one(&mut self, file: &'a str, document: &'a str) -> Result<(), &'a str> {
        let (takers, change) = (self.planned.entry(file).or_default(), &self.change[file]);
        let lines = change.real_added.len().max(change.real_removed.len()).max(1);
        match takers.last() {
            _ if takers.contains(&document) => {}
            Some(last) if takers.len() >= lines => return Err(last),
            _ => takers.push(document),
        }
        Ok(())
    }

    pub fn is_planned(&self, file: &str) -> bool {
        self.planned.contains_key(file)
    }

    /// The real lines of each file that were not moved there, and are no copy of another file's.
    fn fresh(&self) -> &HashMap<&'a str, u64> {
        self.fresh.get_or_init(|| {
            let files = || self.change.iter().filter(|(path, file)| !file.is_foreign && !paths::is_markdown(path));
            let bag = |lines: &mut dyn Iterator<Item = &u32>| {
                lines.fold(HashMap::<u32, usize>::new(), |mut bag, line| {
                    *bag.entry(*line).or_default() += 1;
                    bag
                })
            };
            let added = bag(&mut files().flat_map(|it| &it.1.real_added));
            let mut seen = bag(&mut files().flat_map(|it| &it.1.real_removed));
            // As for git, a whole file has moved when half of it is found on the other side. Only the rest is new.
            let unless_moved = |lines: &[u32], other: &HashMap<u32, usize>| {
                let rest = lines.iter().filter(|line| !other.contains_key(line)).count();
                (if rest * 2 <= lines.len() { rest } else { lines.len() }) as u64
            };
            let mut in_order: Vec<_> = files().collect();
            in_order.sort_by_key(|(path, _)| (!self.cleared.contains(path.as_str()), !self.is_planned(path)));
            let count = |(path, file): (&'a String, &'a std::sync::Arc<super::FileChange>)| {
                let lines = unless_moved(&file.real_added, &seen) + unless_moved(&file.real_removed, &added);
                seen.extend(file.real_added.iter().map(|line| (*line, 1)));
                (path.as_str(), lines)
            };
            in_order.into_iter().map(count).collect()
        })
    }

    fn free(&self, file: &str) -> u64 {
        let taken = self.reported.get(file).map_or(0, |it| it.0);
        if self.is_planned(file) { 0 } else { self.fresh().get(file).map_or(0, |lines| lines.saturating_sub(taken)) }
    }

    /// Takes the required lines from `files`, in their order, or says how many they have.
    pub fn take_enough(&mut self, files: &[&'a str], document: &'a str) -> Result<Vec<&'a str>, u64> {
        let free: Vec<_> = files.iter().map(|file| (*file, self.free(file))).filter(|it| it.1 > 0).collect();
        let all = free.iter().map(|it| it.1).sum();
        if all < REQUIRED_LINES {
            return Err(all);
        }
        let (mut wanted, mut taken) = (REQUIRED_LINES, Vec::new());
        for (file, lines) in free {
            if wanted > 0 {
                let entry = self.reported.entry(file).or_insert((0, document));
                *entry = (entry.0 + lines.min(wanted), document);
                wanted -= lines.min(wanted);
                taken.push(file);
            }
        }
        Ok(taken)
    }

    /// The files of code that a report names.
    pub fn named_by(&self, report: &Report) -> Vec<&'a str> {
        let code = self.change.iter().filter(|(path, file)| file.real() > 0 && !paths::is_docs(path));
        code.map(|it| it.0.as_str()).filter(|path| report.names(path)).collect()
    }

    /// A file that the report puts in the place of `missing`. One file may stand for several, if it has lines for each.
    pub fn take_substitute(
        &mut self,
        report: &Report,
        missing: &str,
        document: &'a str,
        used: &BTreeSet<&str>,
    ) -> Option<&'a str> {
        let fits = |path: &&str| {
            let lines = if paths::is_markdown(path) {
                self.change[*path].real_added.len() as u64
            } else {
                self.fresh().get(path).copied().unwrap_or(0)
            };
            let needed = self.reported.get(path).map_or(1, |it| it.0 + REQUIRED_LINES);
            let is_a_document = self.change[*path].report.is_some() || *path == document;
            lines >= needed
                && !is_a_document
                && !used.contains(path)
                && !self.is_planned(path)
                && (paths::is_docs(missing) || !paths::is_docs(path))
        };
        let files = self.change.iter().filter(|it| it.1.exists).map(|it| it.0.as_str());
        let file = files.filter(|_| report.names(missing)).filter(fits).find(|path| report.pairs(missing, path))?;
        let entry = self.reported.entry(file).or_insert((0, document));
        entry.0 += REQUIRED_LINES;
        Some(file)
    }

    /// The document that the lines of a file vouch for.
    pub fn taker(&self, file: &str) -> Option<&'a str> {
        self.planned.get(file).and_then(|it| it.first().copied()).or_else(|| Some(self.reported.get(file)?.1))
    }
}
