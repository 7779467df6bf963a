use serde_json::{Value, json};

use super::{A, B, PIN, drafting, raise};
use crate::support::{Ran, Sandbox, is_hold, strings, unbuilt};

fn ratify(sandbox: &Sandbox, mut body: Value) -> (u16, Value) {
    body["pin"] = PIN.into();
    sandbox.post("/autonomous/1/ratify-deferral", &body)
}

fn with_pin_on_stdin(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.cli_with_input(&[args, &["--stdin"]].concat(), PIN)
}

#[test]
fn ratifies_exactly_what_is_named_or_nothing() {
    let mut sandbox = drafting("1", &json!({}));
    for body in [
        json!({"artifacts": [A, "docs/specs/future.md"]}),
        json!({"artifacts": ["docs/specs/*.md"]}),
        json!({"artifacts": [A], "all": true}),
        json!({"artifacts": []}),
        json!({"all": false}),
    ] {
        assert_eq!(ratify(&sandbox, body.clone()).0, 400, "{body}");
    }
    assert_eq!(ratify(&sandbox, json!({"artifacts": [A, A]})), (200, json!({"ratified": [A]})));
    assert_eq!(ratify(&sandbox, json!({"artifacts": [A]})).0, 400);
    sandbox.restart();
    assert_eq!(unbuilt(&sandbox.claim()), [B]);
    assert_eq!(strings(&ratify(&sandbox, json!({"all": true})).1["ratified"]), [B]);
    sandbox.sh("draft docs/specs/c.md");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/c.md"]);
}

#[test]
fn ratifying_after_the_end_closes_the_item() {
    let mut sandbox = drafting("1", &json!({}));
    sandbox.end("1");
    sandbox.restart();
    assert_eq!(ratify(&sandbox, json!({"artifacts": [A]})).0, 200);
    assert_eq!(sandbox.attention("run-end").len(), 1);
    assert_eq!(ratify(&sandbox, json!({"all": true})).1["ratified"], json!([B]));
    assert_eq!(sandbox.attention("run-end").len(), 0);
}

#[test]
fn the_ratify_command_takes_paths_as_a_shell_completes_them() {
    let sandbox = drafting("1", &json!({}));
    with_pin_on_stdin(&sandbox, &["ratify"]).expect(2, &["--all"]);
    sandbox.cli(&["ratify", A]).expect(2, &["--stdin"]);
    assert!(sandbox.sh(&format!("cd docs; echo {PIN} | donegate ratify --stdin ./specs/a.md")).contains(A));
    with_pin_on_stdin(&sandbox, &["ratify", "--all"]).expect(0, &[B]);
    assert_eq!(sandbox.claim()["met"], true);
}

#[test]
fn the_override_switches_one_run_both_ways_and_its_end_stays_loud() {
    let mut sandbox = drafting("1", &json!({}));
    with_pin_on_stdin(&sandbox, &["override", "off", "--reason", " "]).expect(2, &["reason"]);
    with_pin_on_stdin(&sandbox, &["override", "off", "--reason", "drafts only"]).expect(0, &[]);
    with_pin_on_stdin(&sandbox, &["override", "on", "--reason", "on second thoughts"]).expect(0, &[]);
    assert!(is_hold(&sandbox.claim()));
    with_pin_on_stdin(&sandbox, &["override", "off", "--reason", "drafts only"]).expect(0, &[]);
    sandbox.restart();
    assert_eq!(sandbox.claim()["met"], true);
    assert_eq!(strings(&sandbox.attention("run-end")[0]["artifacts"]), [A, B]);
    with_pin_on_stdin(&sandbox, &["override", "on", "--reason", "late", "--topic", "1"]).expect(1, &["has ended"]);
}

#[test]
fn an_acknowledged_item_stays_gone() {
    let mut sandbox = drafting("1", &json!({}));
    let open = |sandbox: &Sandbox| sandbox.get("/attention")["items"].as_array().unwrap().clone();
    raise(&sandbox, "first");
    raise(&sandbox, "second");
    let first = open(&sandbox)[0]["id"].as_str().unwrap().to_owned();
    with_pin_on_stdin(&sandbox, &["ack", &first, "unknown"]).expect(2, &["unknown"]);
    assert_eq!(open(&sandbox).len(), 2);
    with_pin_on_stdin(&sandbox, &["ack", &first]).expect(0, &[]);
    assert_eq!(open(&sandbox).len(), 1);
    with_pin_on_stdin(&sandbox, &["ack", "--all"]).expect(0, &[]);
    sandbox.restart();
    raise(&sandbox, "first");
    assert_eq!(open(&sandbox).len(), 0);
}

#[test]
fn an_item_shows_what_is_left_and_a_deferral_can_be_taken_back() {
    let sandbox = drafting("1", &json!({}));
    sandbox.end("1");
    let decide = |words: &[&str]| sandbox.cli_with_input(&[&["ratify", "--stdin"], words].concat(), PIN);
    decide(&[A]).expect(0, &[]);
    let shown = sandbox.cli(&["attention"]);
    assert!(!shown.expect(0, &["1 file left unbuilt", B, "since: 1 other file"]).stdout.contains(A), "{shown:?}");
    decide(&["--undo", B]).expect(2, &["is not deferred"]);
    decide(&["--undo", A]).expect(0, &[A]);
    assert_eq!(sandbox.attention("run-end")[0]["artifacts"], json!([A, B]));

    decide(&["--all"]).expect(0, &[]);
    assert_eq!(sandbox.post("/autonomous/1/revoke-deferral", &json!({"all": true})).0, 403);
    assert!(sandbox.attention("run-end").is_empty());
    decide(&["--undo", B]).expect(0, &[]);
    assert_eq!(sandbox.attention("run-end")[0]["artifacts"], json!([B]));
}
