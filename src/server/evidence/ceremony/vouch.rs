//! Picks the changed lines that vouch for a document. No line vouches for two.

use std::collections::BTreeMap;

use super::Report;
use crate::server::evidence::change::{REQUIRED_LINES, enough, is_docs};
use crate::server::evidence::work::{Edit, FileWork, Lines};

/// For each file, the lines of it that vouch for one document.
pub type Vouchers = BTreeMap<String, Edit>;

const LISTED: usize = 10;

pub struct Claimant<'a> {
    pub report: &'a Report,
    /// Whether the report of a document that is still unbuilt names a file too.
    pub contested: &'a dyn Fn(&str) -> bool,
    /// What other documents have taken, by document.
    pub taken: &'a [(String, Vouchers)],
    /// Whether one of those documents is in this work tree, and its code therefore should be.
    pub is_here: &'a dyn Fn(&str) -> bool,
}

impl Claimant<'_> {
    /// Takes whole files, as few as it needs, and leaves the rest to other documents. An error says what
    /// is missing.
    pub fn vouchers(&self, work: &[FileWork]) -> Result<Vouchers, String> {
        let code: Vec<_> = work.iter().filter(|file| !is_docs(&file.path)).collect();
        let (named, unnamed): (Vec<&FileWork>, Vec<_>) = code.iter().partition(|file| self.report.names(&file.path));
        let displaced = self.displaced(work);
        let mut free: Vec<_> = named.iter().map(|file| (file.path.clone(), self.untaken(file, &displaced))).collect();
        free.retain(|(_, edit)| edit.count() > 0);
        free.sort_by_cached_key(|(path, edit)| ((self.contested)(path), std::cmp::Reverse(edit.count())));

        let needed = enough(free, |(_, edit)| edit.count());
        needed.map(Vouchers::from_iter).map_err(|lines| self.shortfall(lines, &named, &unnamed, &displaced))
    }

    /// The lines that vouch for another document and have left their file, perhaps for a new one.
    fn displaced(&self, work: &[FileWork]) -> Lines {
        let mut displaced = Lines::default();
        for (path, edit) in self.taken.iter().filter(|(document, _)| (self.is_here)(document)).flat_map(|it| &it.1) {
            let file = work.iter().find(|file| file.path == *path);
            displaced.add(&file.map_or_else(|| edit.added.clone(), |file| edit.added.without(&file.edit.added)));
        }
        displaced
    }

    fn untaken(&self, file: &FileWork, displaced: &Lines) -> Edit {
        let taken = self.taken.iter().filter_map(|(_, vouchers)| vouchers.get(&file.path));
        let Edit { added, removed } = taken.fold(file.edit.clone(), |edit, taken| edit.without(taken));
        Edit { added: added.unless_moved(displaced), removed }
    }

    fn shortfall(&self, lines: u64, named: &[&FileWork], unnamed: &[&FileWork], displaced: &Lines) -> String {
        let mut text = format!(
            "{} must name files, outside docs/ and not Markdown, in which this run changed at least \
             {REQUIRED_LINES} lines; those that it names have {lines}. Lines that were pulled, moved, there \
             before the run, in a submodule or in a file over 2 MiB do not count.",
            self.report.path
        );
        for (document, vouchers) in self.taken {
            for file in named.iter().filter(|file| vouchers.contains_key(&file.path)).take(LISTED) {
                text += &format!(" The changes so far in {} already vouch for {document}.", file.path);
            }
        }
        let others = unnamed
            .iter()
            .map(|file| (&file.path, self.untaken(file, displaced).count()))
            .filter(|(_, lines)| *lines > 0);
        let others: Vec<_> = others.take(LISTED).map(|(path, lines)| format!("{path} ({lines} lines)")).collect();
        if others.is_empty() {
            return text + " Build what the document describes first.";
        }
        text + &format!(" The run also changed {}: name, by its full path, any that carries it out.", others.join(", "))
    }
}
