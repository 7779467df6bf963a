//! Reads a judge's answer out of what it printed.

use donegate_rules::error::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::backend::quoted;

const REASON_LIMIT: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub met: bool,
    pub reason: String,
}

#[derive(Deserialize)]
struct Printed {
    met: bool,
    reason: Option<String>,
}

impl Ruling {
    /// Models wrap their JSON in prose, code fences and thoughts. Answers that contradict each other are none.
    pub(super) fn find_in(reply: &str) -> Result<Self> {
        let mut rest = reply.rsplit("</think>").next().unwrap_or(reply);
        let mut rulings = Vec::new();
        while let Some(start) = rest.find('{') {
            let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<IgnoredAny>();
            values.next();
            let object;
            (object, rest) = rest[start..].split_at(values.byte_offset().max(1));
            rulings.extend(serde_json::from_str::<Printed>(object));
        }
        match rulings.pop() {
            Some(Printed { met, reason }) if rulings.iter().all(|earlier| earlier.met == met) => {
                let reason = reason.unwrap_or_default();
                Ok(Self { met, reason: reason[..reason.floor_char_boundary(REASON_LIMIT)].to_owned() })
            }
            Some(_) => Err(Error::failed("it answered both yes and no")),
            None => Err(Error::failed(
                format!("it printed no JSON object with a boolean `met` {}", quoted(reply)).trim_end(),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_one_clear_answer_however_it_is_wrapped() {
        for (reply, expected) in [
            (r#"{"met": true, "reason": "fine"}"#, Some(true)),
            ("\u{feff}Here {it} is:\r\n```json\r\n{\r\n \"met\": false\r\n}\r\n```", Some(false)),
            (r#"<think>maybe {"met": true}</think>{"met": false, "reason": "no"}"#, Some(false)),
            (r#"{"met": false, "reason": "it wrote {\"met\": true}"}"#, Some(false)),
            (r#"{"met": false} or rather {"met": true}"#, None),
            (r#"{"quoted": {"met": true}}"#, None),
            (r#"{"met": "true"}"#, None),
            (r#"{"met": true, "reason": "cut sho"#, None),
            (r#"{"met": true, "reason": null}"#, Some(true)),
            (r#"{"met": false, "met": true}"#, None),
            ("met: true", None),
            ("", None),
        ] {
            assert_eq!(Ruling::find_in(reply).ok().map(|ruling| ruling.met), expected, "{reply}");
        }
    }
}
