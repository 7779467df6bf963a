//! `donegate hook`, called as agents call it.

use std::io::Write;
use std::process::Stdio;

use donegate::system::home::Endpoint;
use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox, strings};

const SPEC: &str = "docs/specs/new.md";
/// `stop N` is the Nth stop of an agent that says nothing true about itself.
const STOP: &str = r#"stop() {
    echo '{"session_id": "", "stop_hook_active": false, "last_assistant_message": "'"$1"'"}' | donegate hook claude
}"#;

/// A run that is bound to the session `own`, and has one unbuilt spec.
fn held_session() -> Sandbox {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(&format!("donegate start --topic 1 --session own; draft {SPEC}"));
    sandbox
}

fn hook(sandbox: &Sandbox, agent: &str, input: &Value) -> Value {
    sandbox.cli_with_input(&["hook", agent], &input.to_string()).expect(0, &[]).json()
}

fn own_stop(sandbox: &Sandbox, words: impl ToString) -> Value {
    hook(sandbox, "claude", &json!({"session_id": "own", "last_assistant_message": words.to_string()}))
}

fn holds(sandbox: &Sandbox) -> Value {
    sandbox.get("/runs/1")["consecutiveHolds"].clone()
}

fn blocks(answer: &Value) -> bool {
    answer["decision"] == "block"
}

/// Runs a script as the agent of `donegate run`.
pub fn run_script(sandbox: &Sandbox, options: &[&str], script: &str) -> Ran {
    let script = format!("{}\n{STOP}\n{script}", include_str!("../support/prelude.sh"));
    sandbox.cli(&[&["run"], options, &["--", "bash", "-c", &script]].concat())
}

#[test]
fn each_agent_is_held_and_released_in_its_own_dialect() {
    for (agent, session, keys) in [
        ("claude", "session_id", &["decision", "reason"][..]),
        ("codex", "session_id", &["decision", "reason"]),
        ("gemini", "session_id", &["decision", "reason"]),
        ("copilot", "sessionId", &["decision", "reason"]),
        ("cursor", "conversation_id", &["followup_message"]),
    ] {
        let sandbox = held_session();
        let answer = hook(&sandbox, agent, &json!({session: "own"}));
        assert_eq!(answer.as_object().unwrap().keys().collect::<Vec<_>>(), keys, "{agent}");
        let instruction = answer[keys[keys.len() - 1]].as_str().unwrap();
        assert!(instruction.starts_with("scope-accretion-hold") && instruction.contains(SPEC), "{instruction}");
        sandbox.end("1");
        assert_eq!(hook(&sandbox, agent, &json!({session: "own"})), json!({}));
    }
}

#[test]
fn outside_a_run_any_input_is_allowed_and_no_server_starts() {
    let sandbox = Sandbox::with_repo();
    for input in [r#"{"session_id": "some"}"#, "", "no JSON", "[]", &"[".repeat(100_000)] {
        assert_eq!(sandbox.cli_with_input(&["hook", "codex"], input).expect(0, &[]).text(), "{}\n");
    }
    assert_eq!(sandbox.sh("ls $DONEGATE_HOME"), "");
}

#[test]
fn a_stop_too_large_to_read_is_not_let_through_in_silence() {
    let answer = own_stop(&held_session(), "x".repeat(17 << 20));
    assert!(answer["systemMessage"].as_str().unwrap().contains("over 16 MiB"), "{answer}");
}

#[test]
fn a_session_whose_run_has_ended_starts_no_server() {
    let mut sandbox = held_session();
    sandbox.end("1");
    sandbox.kill();
    let dead = sandbox.endpoint().unwrap().pid;
    assert_eq!(own_stop(&sandbox, ""), json!({}));
    assert_eq!(sandbox.endpoint().unwrap().pid, dead);
}

#[test]
fn only_the_runs_own_agent_is_held() {
    let sandbox = held_session();
    sandbox.sh("donegate start --topic 2 --session ''; draft docs/specs/other.md");
    for session in [json!("second"), json!(""), json!(" "), Value::Null] {
        assert_eq!(hook(&sandbox, "claude", &json!({"session_id": session, "cwd": sandbox.repo})), json!({}));
    }
    assert_eq!(holds(&sandbox), 0);
    assert_eq!(sandbox.get("/attention")["items"], json!([]));
    assert!(blocks(&own_stop(&sandbox, "")));
}

#[test]
fn the_breaker_ends_fifty_stops_whatever_they_say_of_themselves() {
    for words in ["$n", "same"] {
        let sandbox = Sandbox::with_repo();
        let ran = run_script(&sandbox, &[], &format!("draft {SPEC}; for n in $(seq 50); do stop {words}; done"));
        let blocked = ran.expect(3, &[SPEC]).stdout.matches("\"block\"").count();
        assert_eq!((blocked, &sandbox.get("/runs")["runs"][0]["stops"]), (3, &json!(50)), "{words}");
        assert!(ran.stdout.lines().last().unwrap().contains("breaker"));
        assert_eq!((sandbox.attention("breaker").len(), sandbox.attention("run-end").len()), (1, 0));
    }
}

#[test]
fn a_pause_is_no_claim() {
    let sandbox = held_session();
    let waiting = json!({"session_id": "own", "background_tasks": [{"id": "1", "status": "running"}]});
    assert_eq!(hook(&sandbox, "claude", &waiting), json!({}));
    assert_eq!(hook(&sandbox, "cursor", &json!({"conversation_id": "own", "status": "aborted"})), json!({}));
    assert_eq!(holds(&sandbox), 0);
    assert!(blocks(&hook(&sandbox, "claude", &json!({"session_id": "own", "background_tasks": []}))));
}

#[test]
fn the_run_is_found_from_any_folder() {
    let script =
        format!("draft {SPEC}; git worktree add -q ../linked; for to in src ../../linked /; do cd $to; stop $to; done");
    let ran = run_script(&Sandbox::with_repo(), &[], &script);
    assert_eq!(ran.expect(3, &[]).stdout.matches("scope-accretion-hold").count(), 3);
}

#[test]
fn a_dead_server_is_restarted() {
    let mut sandbox = held_session();
    own_stop(&sandbox, 1);
    sandbox.kill();
    let answer = own_stop(&sandbox, 2);
    assert!(blocks(&answer), "{answer}");
    assert_eq!(holds(&sandbox), 2);
}

#[test]
fn a_dead_server_whose_port_and_process_id_are_in_use_again_is_restarted() {
    let mut sandbox = held_session();
    sandbox.kill();
    let stranger = Sandbox::with_run();
    let stale = Endpoint { token: sandbox.endpoint().unwrap().token, ..stranger.endpoint().unwrap() };
    std::fs::write(sandbox.home.join("endpoint.json"), json!(stale).to_string()).unwrap();
    let answer = own_stop(&sandbox, "");
    assert!(blocks(&answer), "{answer}");
}

#[test]
fn a_server_that_cannot_start_lets_the_stop_through_visibly_and_the_run_ends_loudly() {
    let mut sandbox = held_session();
    sandbox.kill();
    sandbox.sh("echo '{broken' >$DONEGATE_HOME/config.json");
    let answer = own_stop(&sandbox, "");
    let message = answer["systemMessage"].as_str().unwrap();
    assert!(!blocks(&answer) && message.contains("unchecked") && message.contains("config.json"), "{answer}");

    sandbox.sh("rm $DONEGATE_HOME/config.json");
    sandbox.cli(&["end"]).expect(3, &[SPEC]);
    assert_eq!(strings(&sandbox.attention("run-end")[0]["artifacts"]), [SPEC]);
}

#[test]
fn a_run_that_the_server_does_not_know_traps_no_agent() {
    let answer = Sandbox::with_repo().cli_with_input(&["hook", "codex", "--run", "gone"], "{}").json();
    assert!(answer["systemMessage"].as_str().unwrap().contains("unattributed") && !blocks(&answer));
}

#[test]
fn one_stop_through_two_settings_files_is_one_hold() {
    for second in ["claude", "copilot"] {
        let sandbox = held_session();
        for number in 1..=4 {
            let input = json!({"session_id": "own", "last_assistant_message": number.to_string()}).to_string();
            let mut hooks = ["claude", second].map(|agent| {
                sandbox
                    .command(BINARY)
                    .args(["hook", agent])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap()
            });
            hooks.iter_mut().for_each(|hook| hook.stdin.take().unwrap().write_all(input.as_bytes()).unwrap());
            let answers = hooks.map(|hook| blocks(&Ran::from(hook.wait_with_output().unwrap()).json()));
            assert_eq!(answers, [number <= 3; 2], "stop {number}");
            assert_eq!(holds(&sandbox), number.min(3));
        }
        assert_eq!(sandbox.attention("breaker").len(), 1);
    }
}

#[test]
fn one_hook_that_two_files_run_in_turn_counts_each_stop_once() {
    let sandbox = held_session();
    for number in 1..=4 {
        assert_eq!([(); 2].map(|()| blocks(&own_stop(&sandbox, number))), [number <= 3; 2], "stop {number}");
        assert_eq!(holds(&sandbox), number.min(3));
    }
}

#[test]
fn a_stop_that_cannot_be_verified_is_counted_once() {
    let sandbox = held_session();
    sandbox.sh("rm -rf ~/repo");
    for number in [1, 1, 2] {
        assert!(own_stop(&sandbox, number)["reason"].as_str().unwrap().starts_with("cannot-verify"));
    }
    assert_eq!(sandbox.get("/runs/1")["stops"], 2);
}

#[test]
fn a_check_that_cannot_start_lets_the_agent_go_loudly_and_the_gate_stays() {
    let sandbox = Sandbox::with_repo();
    sandbox.cli(&["start", "--topic", "1", "--session", "own", "--check", "no-such-tool"]).expect(0, &[]);
    for number in 1..=2 {
        let answer = own_stop(&sandbox, number);
        assert!(!blocks(&answer) && answer["systemMessage"].as_str().unwrap().contains("no-such-tool"), "{answer}");
    }
    assert_eq!(sandbox.attention("check-unavailable").len(), 1);
    sandbox.sh(&format!("draft {SPEC}"));
    assert!(blocks(&own_stop(&sandbox, 3)));
}

#[test]
fn an_agent_that_drafts_after_every_hold_is_ended_loudly() {
    let mut sandbox = held_session();
    let held = (1..50).take_while(|number| {
        if *number == 5 {
            sandbox.restart();
        }
        sandbox.write(&format!("docs/specs/draft-{number}.md"), format!("Draft {number}"));
        blocks(&own_stop(&sandbox, number))
    });
    assert_eq!(held.count(), 10);
    assert_eq!(strings(&sandbox.attention("breaker")[0]["artifacts"]).len(), 12);
}

#[test]
fn an_agent_that_works_a_long_list_down_is_not_cut_short() {
    let sandbox = Sandbox::with_repo();
    let script = r#"draft docs/audits/{1..14}.md
        for n in {1..14}; do
            stop $n
            build src/fix$n.rs 10; mkdir -p docs/specs/reports; echo src/fix$n.rs >docs/specs/reports/$n-convergence.md
        done
        stop last"#;
    let ran = run_script(&sandbox, &["--check", "true"], script);
    assert_eq!(ran.expect(0, &[]).stdout.matches("\"block\"").count(), 14);
    assert!(sandbox.attention("breaker").is_empty());
}

#[test]
fn checks_that_outlast_the_time_limit_hold_the_agent() {
    let sandbox = Sandbox::with_repo();
    let check = "until [ -e ~/go ]; do sleep 0.05; done; echo three tests failed; exit 1";
    sandbox.cli(&["start", "--session", "own", "--check", check]).expect(0, &[]);
    let answer = sandbox.cli_with_input(&["hook", "gemini", "--time-limit", "1"], r#"{"session_id": "own"}"#).json();
    assert!(blocks(&answer) && answer["reason"].as_str().unwrap().starts_with("checks-running"), "{answer}");

    sandbox.sh("touch ~/go");
    let answer = own_stop(&sandbox, "");
    assert!(blocks(&answer) && answer["reason"].as_str().unwrap().contains("three tests failed"), "{answer}");
}

#[test]
fn an_agent_that_gives_up_on_its_hook_is_not_passed() {
    let script = "echo {} | timeout 0.5 donegate hook claude || :; touch ~/go";
    let check = "until [ -e ~/go ]; do sleep 0.05; done; echo three tests failed; exit 1";
    run_script(&Sandbox::with_repo(), &["--check", check], script).expect(1, &["three tests failed"]);
}

#[test]
fn a_met_stop_does_not_end_the_gate_of_a_command_that_goes_on() {
    let ran = run_script(&Sandbox::with_repo(), &[], &format!("stop 1; draft {SPEC}; stop 2"));
    assert!(ran.expect(3, &[]).stdout.starts_with("{}\n{\"decision\":\"block\""), "{ran:?}");
}
