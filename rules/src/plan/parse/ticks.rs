//! Ticks a task's boxes, and leaves every other byte of the file as it is.

use super::{kinds, lines, sections};

pub fn tick(text: &str, position: usize) -> Option<String> {
    let clean = lines::clean(text);
    let (lines, _) = lines::read(&clean);
    let range = sections::find(&lines).swap_remove(position).lines;
    let (own, is_a_todo) = (&lines[range.clone()], range.start < lines::front_matter(&lines));
    let left: Vec<_> =
        kinds::manual_steps(own).chain(own[1..].iter().filter(|it| it.is_starred())).map(|it| it.number).collect();
    let (mut ticked, mut at) = (String::with_capacity(text.len()), 0);
    let mut pieces = text.split_inclusive(['\n', '\r']).peekable();
    while let Some(piece) = pieces.next() {
        let line = lines.get(at).filter(|line| range.contains(&at) && !left.contains(&line.number));
        let open = line.filter(|line| {
            line.tick() == Some(false) && !line.marks().contains(['~', '/']) && !line.marks().contains("[-]")
        });
        let hole =
            open.and_then(|_| ["[ ]", "[\u{a0}]", "[]"].into_iter().filter_map(|it| Some((piece.find(it)?, it))).min());
        match (hole, line.and_then(|line| line.text.strip_prefix("status:")).filter(|_| is_a_todo)) {
            (Some((_, hole)), _) => ticked += &piece.replacen(hole, "[x]", 1),
            (_, Some(status)) => ticked += &piece.replacen(&format!("status:{status}"), "status: completed", 1),
            _ => ticked += piece,
        }
        at += usize::from(!(piece.ends_with('\r') && pieces.peek() == Some(&"\n")));
    }
    (ticked != text).then_some(ticked)
}
