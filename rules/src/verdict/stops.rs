//! The done-claims that an agent's own stops make: one stop counts once, and new drafts cannot go on for ever.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many times an agent may answer a hold with a new list that is no shorter.
pub const MAX_NEW_LISTS: u32 = 10;
/// Copies of one hook run at the same time or straight after each other.
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(5);
const MAX_SOURCES: usize = 8;

/// One call of a stop hook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arrival {
    /// A digest of the agent's session id.
    pub session: u32,
    /// A digest of which hook was called, where an agent may have several.
    pub source: u32,
    /// A digest of what the agent told the hook. Absent where a stop cannot arrive twice.
    pub content: Option<u32>,
    /// When the hook was started.
    #[schemars(with = "Option<crate::time::Rfc3339>")]
    pub began: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stops {
    pub count: u32,
    /// Since the gate was last clear.
    new_lists: u32,
    /// How many artifacts the last held stop had.
    held: usize,
    /// The arrivals of the last stop.
    last: Vec<Arrival>,
    last_at: Option<Timestamp>,
    echo: Echo,
}

/// What is made of a hook that says the very same again, straight after its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Echo {
    #[default]
    Unheard,
    /// It was taken for the same hook in a second settings file.
    Excused,
    /// It came a third time, so it is an agent whose stops all look alike.
    Habit,
}

impl Stops {
    /// Records an arrival, and says how many stops it adds: none for a copy of the last one, and two where it
    /// shows that the arrival before it was no copy.
    pub fn add(&mut self, arrival: &Arrival, now: Timestamp) -> u32 {
        let may_be_a_copy = arrival.content.is_some()
            && self.last.len() < MAX_SOURCES
            && self.last.first().is_some_and(|first| first.session == arrival.session);
        let from_this_source: Vec<_> = self.last.iter().filter(|seen| seen.source == arrival.source).collect();
        let is_echo = may_be_a_copy
            && from_this_source.last().is_some_and(|seen| seen.content == arrival.content)
            && self.last_at.is_some_and(|at| now.duration_since(at) < SAME_MOMENT);
        // An agent cannot stop again before it has had its answer.
        let began_before_the_answer = arrival.began.is_some() && arrival.began < self.last_at;
        let added;
        (added, self.echo) = match (from_this_source.len(), self.echo) {
            (0, echo) if may_be_a_copy => (0, echo),
            _ if !is_echo => (1, Echo::Unheard),
            (_, echo) if began_before_the_answer => (0, echo),
            (1, Echo::Unheard | Echo::Excused) => (0, Echo::Excused),
            (_, Echo::Excused) => (2, Echo::Habit),
            (_, echo) => (1, echo),
        };
        if added > 0 {
            self.last.clear();
        }
        self.last.push(arrival.clone());
        (self.count, self.last_at) = (self.count + added, Some(now));
        added
    }

    /// Notes that a stop found another list than the claim before it. Working a list down costs nothing.
    pub fn see_new_list(&mut self, length: usize) {
        if length == 0 {
            self.new_lists = 0;
        } else if length >= self.held {
            self.new_lists += 1;
        }
        self.held = length;
        // An arrival that finds a new list is held on it, excused or not.
        self.echo = if self.echo == Echo::Excused { Echo::Unheard } else { self.echo };
    }

    pub fn has_drafted_too_often(&self) -> bool {
        self.new_lists > MAX_NEW_LISTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_arrivals_are_a_stop_over_again() {
        // Each arrival is its session, source, content and second, and `<` if it began a second earlier.
        for (case, arrivals, stops) in [
            ("two hooks, three stops", &["aa10", "ab20", "aa31", "ab41", "ab52", "aa62"][..], 3),
            ("a slow second hook", &["aa10", "ab29"], 1),
            ("one hook in two files", &["aa10", "aa10", "aa21", "aa21"], 2),
            ("stops that all look alike", &["aa10"; 6], 6),
            ("three that look alike", &["aa10"; 3], 3),
            ("look-alikes through two hooks", &["aa10", "ab10", "aa10", "ab10", "aa10", "ab10"], 3),
            ("look-alikes through two files at once", &["aa11", "aa11<", "aa12", "aa12<", "aa13", "aa13<"], 3),
            ("one hook in three files at once", &["aa11", "aa11<", "aa11<"], 1),
            ("the same words later", &["aa10", "aa19"], 2),
            ("two sessions", &["aa10", "bb10"], 2),
            ("an attached hook", &["aa-0", "aa-0"], 2),
        ] {
            let mut seen = Stops::default();
            for arrival in arrivals {
                let [session, source, content, second] = [0, 1, 2, 3].map(|at| arrival.as_bytes()[at]);
                let content = (content != b'-').then_some(content.into());
                let at = |second: u8| Timestamp::from_second(second.into()).unwrap();
                let began = Some(at(second - u8::from(arrival.ends_with('<'))));
                seen.add(&Arrival { session: session.into(), source: source.into(), content, began }, at(second));
            }
            assert_eq!(seen.count, stops, "{case}");
        }
    }
}
