//! The words for unfinished work: in a hold, in a met claim, and in what the operator is told.

mod hold;
mod plain;

pub use hold::{Failures, Hold, ceremony_failures};

pub use plain::in_plain_words;

use crate::items::Item;
use crate::verdict::wording::{NAMED_PATHS, count, inline, title};
use crate::verdict::{Run, Unbuilt};

/// An attention item names this many items of each path.
pub const NAMED_ITEMS: usize = 3;

/// An item, after its path.
pub fn item(item: &Item) -> String {
    let line = item.line.map(|line| format!("line {line}: ")).unwrap_or_default();
    format!("{line}{}", inline(&item.text))
}

/// An item by itself.
pub fn item_in_full(it: &Item) -> String {
    let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = if it.path == "." { String::new() } else { format!("{}{line}: ", inline(&it.path)) };
    format!("{place}{}", inline(&it.text))
}

/// The items that do not hold, for the end of a met claim's reason.
pub fn listed(items: &[Item]) -> String {
    let listed = items.iter().filter(|item| !item.holds);
    let lines: String = listed.clone().take(NAMED_PATHS).map(|item| format!("\n  - {}", item_in_full(item))).collect();
    if lines.is_empty() { lines } else { format!("\nListed, and not holding ({}):{lines}", listed.count()) }
}

pub fn breaker(run: &Run, unbuilt: &Unbuilt, items: &[Item], rationale: &str) -> String {
    format!(
        "Run {} is exiting via scope-accretion breaker with {} unbuilt accreted artifacts, after {}.\n{}\
         Stop rationale: {rationale}",
        title(run),
        unbuilt.paths.len(),
        count(run.holds.total as usize, "hold"),
        list(unbuilt, items)
    )
}

pub fn run_end(run: &Run, outcome: &str, unbuilt: &Unbuilt, items: &[Item]) -> String {
    format!("Run {} ended: {outcome}.\n{}", title(run), list(unbuilt, items)).trim_end().to_owned()
}

pub fn list(unbuilt: &Unbuilt, items: &[Item]) -> String {
    let line = |path: &String| {
        let deleted = if unbuilt.deleted.binary_search(path).is_ok() { " (deleted)" } else { "" };
        let pushed = if unbuilt.pushed.binary_search(path).is_ok() { " (awaiting merge)" } else { "" };
        let unmet = items.iter().filter(|it| it.holds && it.path == *path).take(NAMED_ITEMS);
        let unmet: String = unmet.map(|it| format!("      {}\n", item(it))).collect();
        format!("  - {}{deleted}{pushed}\n{unmet}", inline(path))
    };
    unbuilt.paths.iter().take(NAMED_PATHS).map(line).chain([the_rest(unbuilt)]).collect()
}

fn the_rest(unbuilt: &Unbuilt) -> String {
    match unbuilt.paths.len().saturating_sub(NAMED_PATHS) {
        0 => String::new(),
        more => format!("  and {more} more (`donegate status` lists them all)\n"),
    }
}
