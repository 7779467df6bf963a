//! The operator's side: the PIN, the dashboard, notices and metrics.

pub mod browsing;
mod channels;
mod dashboard;
mod decisions;
pub mod fixtures;
mod handling;
mod looking_back;
mod metrics;
mod outbox;
mod pin;
mod proxy;
mod telegram;

use serde_json::{Value, json};

use crate::support::{Sandbox, is_hold};

const PIN: &str = "482913";
const A: &str = "docs/specs/a.md";
const B: &str = "docs/specs/b.md";

/// A server with these settings and a PIN, and no run yet.
fn with_pin(settings: &Value) -> Sandbox {
    let mut sandbox = Sandbox::with_repo();
    sandbox.configure(settings);
    sandbox.start();
    sandbox.cli_with_input(&["pin", "set", "--stdin"], &format!("{PIN}\n")).expect(0, &[]);
    sandbox
}

/// The same, with a live run on `topic` that has drafted `A` and `B`.
fn drafting(topic: &str, settings: &Value) -> Sandbox {
    let sandbox = with_pin(settings);
    sandbox.register(json!({"topicId": topic}));
    sandbox.sh(&format!("draft {A} {B}"));
    sandbox
}

fn trip_breaker(sandbox: &Sandbox, topic: &str) {
    let holds = (0..10).take_while(|_| is_hold(&sandbox.claim_with(json!({"topicId": topic})))).count();
    assert_eq!(holds, 3);
}

/// Raises an attention item as a client would.
fn raise(sandbox: &Sandbox, title: &str) {
    sandbox.post_ok("/attention", &json!({"id": title, "title": title, "summary": "Details."}));
}
