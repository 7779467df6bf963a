//! The breaker's text has phrases that the API fixes. People are shown plainer ones.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::verdict::wording::count;

/// One line of an attention item's text.
pub fn in_plain_words(line: &str) -> String {
    static TRIPPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"is exiting via scope-accretion breaker with ([0-9]+) unbuilt accreted artifacts").unwrap()
    });
    if let Some(rationale) = line.strip_prefix("Stop rationale: ") {
        let (finding, why) = rationale.split_at(rationale.find(' ').unwrap_or(rationale.len()));
        return match finding {
            "buildable" => format!("The judge thinks that the rest is buildable{why}."),
            "external" => format!("The judge thinks that something external stopped it{why}."),
            _ => format!("Nobody judged why it stopped: a judge was unavailable{why}."),
        };
    }
    let let_go = |found: &Captures<'_>| {
        format!("was let go by the breaker with {} left unbuilt", count(found[1].parse().unwrap_or(0), "file"))
    };
    TRIPPED.replace(line, let_go).into_owned()
}
