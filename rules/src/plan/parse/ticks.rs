//! Ticks a task's boxes, and leaves every other byte of the file as it is.

use std::collections::BTreeSet;

use super::lines::{self, Line, Section};
use super::parents::Parent;
use super::{kinds, outline};

/// The numbers of the lines that are ticked once the task at `position` is done.
pub fn due(position: usize, tasks: &[Section<'_>], parents: &[Parent<'_>], lines: &[Line<'_>]) -> BTreeSet<usize> {
    let own = |at: usize| &lines[tasks[at].lines.clone()];
    let mut due: BTreeSet<_> = own(position).iter().map(|line| line.number).collect();
    for left in kinds::manual_steps(own(position)).chain(own(position)[1..].iter().filter(|it| it.is_starred())) {
        due.remove(&left.number);
    }
    let is_done =
        |at| if at == position { kinds::manual_steps(own(at)).next().is_none() } else { outline::is_done(own(at)) };
    let finished = parents.iter().filter(|it| it.tasks.contains(&position) && it.tasks.clone().all(is_done));
    due.extend(finished.map(|parent| parent.section.lines.start + 1));
    due
}

/// `lines` are those of `text`.
pub fn tick(text: &str, lines: &[Line<'_>], due: &BTreeSet<usize>) -> Option<String> {
    let matter = lines::front_matter(lines);
    let (mut ticked, mut at) = (String::with_capacity(text.len()), 0);
    let mut pieces = text.split_inclusive(['\n', '\r']).peekable();
    while let Some(piece) = pieces.next() {
        let line = lines.get(at).filter(|line| due.contains(&line.number));
        let open = line.filter(|line| {
            line.tick() == Some(false) && !line.marks().contains(['~', '/']) && !line.marks().contains("[-]")
        });
        let hole =
            open.and_then(|_| ["[ ]", "[\u{a0}]", "[]"].into_iter().filter_map(|it| Some((piece.find(it)?, it))).min());
        match (hole, line.and_then(|line| line.text.strip_prefix("status:")).filter(|_| at < matter)) {
            (Some((_, hole)), _) => ticked += &piece.replacen(hole, "[x]", 1),
            (_, Some(status)) => ticked += &piece.replacen(&format!("status:{status}"), "status: completed", 1),
            _ => ticked += piece,
        }
        at += usize::from(!(piece.ends_with('\r') && pieces.peek() == Some(&"\n")));
    }
    (ticked != text).then_some(ticked)
}
