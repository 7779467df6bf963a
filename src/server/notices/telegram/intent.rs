//! What the operator means by a message. Only a whole message ever confirms.

const AFFIRMATIVES: &[&str] = &[
    "yes",
    "y",
    "yep",
    "yeah",
    "yup",
    "ok",
    "okay",
    "sure",
    "confirm",
    "confirmed",
    "approve",
    "approved",
    "agreed",
    "ratified",
    "do it",
    "go ahead",
    "yes please",
    "yes ratify",
    "yes ratify them",
    "ratify them",
    "yes do it",
    "yes go ahead",
    "👍",
    "✅",
];
const DEFERRING: &[&str] = &["defer", "deferral", "deferrals", "deferring", "postpone"];
const NEGATIONS: &[&str] = &["no", "not", "never", "dont", "cant", "cannot", "wont", "nope", "stop", "without"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// The word "ratify" alone.
    Ratify,
    /// A plain yes, which counts only as a reply to a list.
    Affirm,
    /// Asks for the list.
    Defer,
    /// Asks about deferring, or mentions ratifying: worth a list, but not worth replacing one.
    Wonder,
    Other,
}

pub fn intent(text: &str) -> Intent {
    let text = text.trim().to_lowercase().replace('’', "'");
    // In a group, a command arrives as `/defer@name_of_bot`.
    let text = text.strip_prefix('/').and_then(|command| command.split('@').next()).unwrap_or(&text);
    let whole = text.trim_end_matches(['.', '!']).replace(',', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let has = |keywords| text.split([',', '.', ';', '!', '\n']).any(|clause| asserts(clause, keywords));
    match whole.as_str() {
        "ratify" => Intent::Ratify,
        whole if AFFIRMATIVES.contains(&whole) => Intent::Affirm,
        _ if has(DEFERRING) && !text.contains(['?', '？']) => Intent::Defer,
        _ if has(DEFERRING) || has(&["ratify"]) => Intent::Wonder,
        _ => Intent::Other,
    }
}

/// Whether a clause has one of `keywords` with no negation before it.
fn asserts(clause: &str, keywords: &[&str]) -> bool {
    let words = clause.split(|c: char| !c.is_alphanumeric() && c != '\'');
    words.take_while(|word| !NEGATIONS.contains(word) && !word.ends_with("n't")).any(|word| keywords.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_message_confirms() {
        let cases: [(Intent, &[&str]); 5] = [
            (Intent::Ratify, &["ratify", " Ratify. ", "RATIFY!", "/ratify", "/ratify@some_bot"]),
            (Intent::Affirm, &["yes", "Yes, please.", "OK!", "👍", "yes,  ratify"]),
            (
                Intent::Defer,
                &[
                    "defer those",
                    "Ratify deferral",
                    "let’s defer them until Monday",
                    "/defer@some_bot",
                    "no, defer them: they are not needed",
                ],
            ),
            (
                Intent::Wonder,
                &["ratify?", "can we defer those?", "I will ratify tomorrow", "ratify a.md", "\"ratify\""],
            ),
            (
                Intent::Other,
                &[
                    "don't ratify",
                    "Don’t defer those",
                    "do not ratify",
                    "no",
                    "eyes on it",
                    "yes?",
                    "yes but not b.md",
                    "yesterday",
                    "gratify",
                    "with deference",
                    "ok so what now",
                    "",
                    "👎",
                ],
            ),
        ];
        for (expected, texts) in cases {
            for text in texts {
                assert_eq!(intent(text), expected, "{text:?}");
            }
        }
    }
}
