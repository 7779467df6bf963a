use serde_json::json;

use super::{A, PIN, drafting, with_pin};
use crate::support::Sandbox;

fn try_pin(sandbox: &Sandbox, pin: &str) -> u16 {
    sandbox.post("/autonomous/1/scope-accretion-override", &json!({"pin": pin, "enabled": true, "reason": "test"})).0
}

#[test]
fn the_token_alone_decides_nothing() {
    let sandbox = drafting("1", &json!({}));
    super::raise(&sandbox, "item");
    for (path, body) in [
        ("/autonomous/1/ratify-deferral", json!({"all": true})),
        ("/autonomous/1/ratify-deferral", json!({"pin": null, "artifacts": [A]})),
        ("/autonomous/1/ratify-deferral", json!({"pin": "", "all": true})),
        ("/autonomous/1/scope-accretion-override", json!({"enabled": false, "reason": "in my way"})),
        ("/attention/acknowledge", json!({"all": true})),
        ("/pin", json!({"newPin": "111111"})),
    ] {
        assert_eq!(sandbox.post(path, &body).0, 403, "{path} {body}");
    }
    sandbox.cli_with_input(&["pin", "reset", "--stdin"], "111111\n").expect(1, &["while a run is live"]);
    // None of that was a guess, so nothing is locked.
    assert_eq!(try_pin(&sandbox, PIN), 200);
}

#[test]
fn a_first_pin_cannot_be_set_during_a_run() {
    let sandbox = Sandbox::with_run();
    sandbox.cli_with_input(&["pin", "set", "--stdin"], "111111\n").expect(1, &["while a run is live"]);
    assert_eq!(try_pin(&sandbox, "111111"), 403);
}

#[test]
fn changing_needs_the_old_pin_and_only_a_hash_is_kept() {
    let mut sandbox = drafting("1", &json!({}));
    let set = |input: &str| sandbox.cli_with_input(&["pin", "set", "--stdin"], input);
    set("purple monkey\n").expect(1, &["current PIN"]);
    set("000000\npurple monkey\n").expect(1, &["wrong PIN"]);
    set(&format!("{PIN}\n12\n")).expect(2, &["4 to 128 characters"]);
    set(&format!("\u{feff}{PIN}\r\n\r\npurple monkey \r\n")).expect(0, &[]);
    sandbox.restart();
    assert_eq!((try_pin(&sandbox, PIN), try_pin(&sandbox, "purple monkey")), (403, 200));
    assert_eq!(sandbox.try_sh("grep --recursive --files-with-matches 'purple monkey' ~").stdout, "");
}

#[test]
fn a_reset_is_loud() {
    let sandbox = with_pin(&json!({}));
    sandbox.cli_with_input(&["pin", "reset", "--stdin"], "111111\n").expect(0, &[]);
    assert_eq!(sandbox.attention("pin-reset").len(), 1);
    sandbox.register(json!({}));
    assert_eq!((try_pin(&sandbox, PIN), try_pin(&sandbox, "111111")), (403, 200));
}

#[test]
fn five_wrong_pins_lock_it_even_all_at_once_and_across_a_restart() {
    let mut sandbox = drafting("1", &json!({}));
    let mut statuses = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| try_pin(&sandbox, "000000"))).map(|guess| guess.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [403, 403, 403, 403, 403, 429, 429, 429]);
    sandbox.restart();
    assert_eq!(try_pin(&sandbox, PIN), 429);
    assert_eq!(sandbox.attention("pin-locked").len(), 1);
}

#[test]
fn a_right_pin_forgives_earlier_slips() {
    let sandbox = drafting("1", &json!({}));
    for _ in 0..2 {
        assert_eq!(["0", "0", "0", "0", PIN].map(|pin| try_pin(&sandbox, pin)), [403, 403, 403, 403, 200]);
    }
}

#[test]
#[ignore = "needs script, for a terminal: run .ci/run"]
fn a_terminal_is_shown_a_first_pin_once() {
    let minted = regex::Regex::new(r"your PIN is \D*(?:\d+m\D*)*(\d{8})").unwrap();
    for command in ["run -- true", "start", "init --yes"] {
        let mut sandbox = Sandbox::with_repo();
        sandbox.start();
        sandbox.try_sh(&format!("donegate {command}; donegate stop"));
        assert_eq!(sandbox.get("/pin")["set"], false, "{command} had no terminal");
        let at_terminal = || sandbox.sh(&format!("script --quiet --command 'donegate {command}' /dev/null"));
        let shown = at_terminal();
        assert!(!at_terminal().contains("PIN"));
        sandbox.register(json!({}));
        assert_eq!(try_pin(&sandbox, &minted.captures(&shown).expect(&shown)[1]), 200);
    }
}

#[test]
fn an_agent_that_ends_its_run_and_resets_the_pin_can_close_nothing() {
    let mut sandbox = drafting("1", &json!({}));
    sandbox.end("1");
    sandbox.cli_with_input(&["pin", "reset", "--stdin"], "111111\n").expect(0, &[]);
    sandbox.cli_with_input(&["pin", "set", "--stdin"], "111111\n222222\n").expect(0, &[]);
    sandbox.restart();
    sandbox.cli_with_input(&["ack", "--all", "--stdin"], "222222\n").expect(1, &["stays open", "24 h"]);
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": "222222", "all": true}));
    assert_eq!((sandbox.attention("run-end").len(), sandbox.attention("pin-reset").len()), (1, 1));
}

#[test]
fn a_first_pin_that_comes_after_a_loud_end_leaves_word_of_it() {
    let sandbox = Sandbox::with_run();
    sandbox.sh(&format!("draft {A}"));
    sandbox.end("1");
    sandbox.cli_with_input(&["pin", "set", "--stdin"], "111111\n").expect(0, &[]);
    sandbox.cli_with_input(&["ack", "--all", "--stdin"], "111111\n").expect(0, &["Acknowledged 1 item"]);
    let left = sandbox.attention("pin-set");
    assert!(left[0]["text"].as_str().unwrap().contains(A), "{left:?}");
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": "111111", "all": true}));
    super::raise(&sandbox, "other");
    sandbox
        .cli_with_input(&["ack", "--all", "--stdin"], "111111\n")
        .expect(0, &["Acknowledged 1 item", "is not closed: that stays open"]);
    assert!(sandbox.attention("early-deferral")[0]["text"].as_str().unwrap().contains(A));
}

#[test]
fn nor_can_a_first_pin_that_comes_between_two_runs_defer_unseen() {
    let sandbox = Sandbox::with_run();
    sandbox.end("1");
    sandbox.cli_with_input(&["pin", "set", "--stdin"], "111111\n").expect(0, &[]);
    sandbox.register(json!({}));
    sandbox.sh(&format!("draft {A}"));
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": "111111", "all": true}));
    assert_eq!(sandbox.attention("early-deferral").len(), 1);
}

#[test]
fn a_command_that_outlives_its_run_cannot_reset_the_pin() {
    let sandbox = with_pin(&json!({}));
    let agent = "donegate end; echo 111111 | donegate pin reset --stdin";
    sandbox.cli(&["run", "--", "sh", "-c", agent]).expect(1, &["its command or plan still runs"]);
    sandbox.cli_with_input(&["pin", "reset", "--stdin"], "111111\n").expect(0, &[]);
}
