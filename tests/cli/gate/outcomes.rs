//! A run has one outcome: in the command's last line and exit code, in the API, and in the notice.

use serde_json::{Value, json};

use crate::operator::fixtures::receiver::Receiver;
use crate::support::{Sandbox, eventually};

const STOP: &str = r#"echo '{"last_assistant_message": "I gave up.\nThe key is hunter2hunter2, or swordfish99."}' | donegate hook claude"#;

#[test]
fn every_door_tells_the_same_outcome() {
    let spec = "echo x >docs/specs/a.md";
    let let_go = format!("{spec}; for _ in 1 2 3 4; do donegate claim; done; true");
    for (options, script, code, outcome, line) in [
        ("", "true", 0, "met", "met: nothing is left unbuilt"),
        ("", "echo x >NOTES.md", 0, "met", "met: nothing is left unbuilt; 1 listed to look over"),
        ("", "exit 7", 1, "failed", "failed (the command exited with status 7): nothing is left unbuilt"),
        ("", "kill -KILL $$", 1, "failed", "failed (the command was killed by signal 9): nothing is left unbuilt"),
        ("--check=false", "true", 1, "not-met", "not met: nothing is left unbuilt"),
        ("", spec, 3, "unbuilt", "unfinished: 1 file left unbuilt"),
        ("", &let_go, 3, "let-go", "let go by the breaker: 1 file left unbuilt"),
        ("--for=3s", "exec sleep 600", 1, "expired", "out of time (duration-expiry): nothing is left unbuilt"),
        (
            "",
            "donegate stop >/dev/null 2>&1; exec sleep 600",
            1,
            "stopped",
            "stopped (emergency-stop): nothing is left unbuilt",
        ),
    ] {
        let sandbox = Sandbox::with_repo();
        let ran = sandbox.try_sh(&format!("donegate run {options} -- sh -c '{script}'"));
        assert!(ran.expect(code, &[]).stderr.lines().last().unwrap().ends_with(line), "{script}: {ran:?}");
        let run = &sandbox.get("/runs")["runs"][0];
        assert_eq!((&run["outcome"], &run["met"]), (&json!(outcome), &json!(code == 0)), "{script}");
        assert!(line.starts_with(run["outcomeText"].as_str().unwrap()), "{run}");
    }
}

#[test]
fn a_failure_is_stored_and_sent_with_the_agents_last_words() {
    let (mut sandbox, notices) =
        (Sandbox::with_repo(), std::sync::Arc::new(std::sync::Mutex::new(Vec::<Value>::new())));
    let kept = notices.clone();
    let receiver = Receiver::start(move |_, body| {
        kept.lock().unwrap().push(body);
        tiny_http::Response::empty(200).boxed()
    });
    sandbox.configure(&json!({"webhook": {"url": receiver.url}}));
    std::fs::write(
        sandbox.root.join("agent"),
        format!(
            "echo API_KEY=swordfish99 >.env; echo '// TODO: parse' >src/a.rs; {}; exit 1",
            STOP.replace("echo", "printf %s")
        ),
    )
    .unwrap();
    sandbox.try_sh("API_TOKEN=hunter2hunter2 donegate run -- sh ~/agent").expect(3, &[]);
    let next_notice = || eventually("a notice", || notices.lock().unwrap().pop())["text"].to_string();
    let notice = next_notice();
    assert!(notice.contains("failed (the command exited with status 1)") && notice.contains("I gave up."), "{notice}");

    sandbox.restart();
    let run = &sandbox.get("/runs")["runs"][0];
    assert_eq!(run["command"], json!({"exited": 1}));
    assert!(run["lastWords"].as_str().unwrap().starts_with("I gave up.\nThe key is"), "{run}");
    assert!(notice.contains("line 1: ") && notice.contains("It changed"), "{notice}");
    assert!(["hunter2", "swordfish"].iter().all(|secret| !format!("{run}{notice}").contains(secret)));
    assert_eq!(sandbox.claim_with(json!({"topicId": run["topicId"]}))["met"], false);
    sandbox.cli(&["run", "--", "sh", "-c", "exit 2"]).expect(1, &[]);
    eventually("the notice of a bare failure", || next_notice().contains("status 2").then_some(()));
}
