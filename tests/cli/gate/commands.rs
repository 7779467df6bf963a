//! The commands around a run.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Ran, Sandbox, eventually, strings};

/// Starts `donegate run` on an agent that drafts a spec and then waits, and returns the agent's process id too.
fn waiting_run(sandbox: &Sandbox) -> (Child, String) {
    let agent = "echo x >docs/specs/a.md; sleep 600 & echo $! >../pid.new; mv ../pid.new ../pid; wait";
    let mut command = sandbox.command(BINARY);
    let child =
        command.args(["run", "--", "sh", "-c", agent]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    (child, eventually("the agent", || std::fs::read_to_string(sandbox.root.join("pid")).ok()))
}

fn is_running(sandbox: &Sandbox, pid: &str) -> bool {
    sandbox.try_sh(&format!("ps -o stat= -p {} | grep -qv Z", pid.trim())).code == Some(0)
}

#[test]
fn run_starts_a_server_names_what_is_unbuilt_and_exits_3() {
    let sandbox = Sandbox::with_repo();
    sandbox
        .cli(&["run", "--", "sh", "-c", "echo x >src/b.rs; echo x >NOTES.md"])
        .expect(0, &["nothing is left unbuilt", "NOTES.md"]);
    let ran = sandbox.cli(&["run", "--", "sh", "-c", "echo out; echo x >docs/specs/idea.md"]);
    ran.expect(3, &["1 file left unbuilt", "docs/specs/idea.md", "With no checks and no judge"]);
    assert!(ran.stdout == "out\n" && !ran.stderr.contains('\u{1b}'), "{ran:?}");
    sandbox.cli(&["attention"]).expect(0, &["run-end", "docs/specs/idea.md"]);
    assert_eq!(sandbox.cli(&["runs", "--json"]).json()["runs"][0]["unbuilt"], 1);
}

#[test]
fn a_server_that_a_command_starts_keeps_none_of_the_projects_variables() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh("PROJECT_SECRET=hunter2 donegate run -- true");
    let pid = sandbox.endpoint().unwrap().pid;
    assert_eq!(sandbox.sh(&format!("grep -rls hunter2 /proc/{pid}/environ ../state || true")), "");
}

#[test]
fn commands_that_start_at_once_share_one_server() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh("for n in 1 2 3 4 5; do donegate start --topic $n >/dev/null & pids+=($!); done; for p in ${pids[@]}; do wait $p; done");
    assert_eq!(sandbox.get("/runs")["runs"].as_array().unwrap().len(), 5);
    sandbox.cli(&["claim"]).expect(2, &["several runs are live here", "--run"]);
}

#[test]
fn bad_usage_exits_2_with_a_hint() {
    let sandbox = Sandbox::with_repo();
    sandbox.cli(&["run"]).expect(2, &["COMMAND"]);
    sandbox.cli(&["run", "--for", "5", "--", "true"]).expect(2, &["such as 90m"]);
    sandbox.cli(&["run", "--", "no-such-agent"]).expect(2, &["cannot start no-such-agent", "hint:"]);
    sandbox.try_sh("cd ..; donegate run -- true").expect(2, &["not inside a git work tree", "git init"]);
    sandbox.cli(&["serve", "--listen", "127.0.0.1:0"]).expect(1, &["already running"]);
    assert_eq!(sandbox.get("/runs?live=true")["runs"].as_array().unwrap().len(), 0);
}

#[test]
fn only_the_outermost_run_can_declare() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh("donegate run --declare docs/specs/a.md -- sh -c 'echo x >docs/specs/a.md'");
    let inner = "donegate run --declare docs/specs/b.md -- sh -c 'echo x >docs/specs/b.md'; echo inner $?";
    sandbox.cli(&["run", "--", "sh", "-c", inner]).expect(3, &["inner 3"]);
}

#[test]
fn a_met_claim_does_not_end_the_run_of_a_command() {
    let agent = "donegate claim && echo x >docs/specs/late.md";
    Sandbox::with_repo().cli(&["run", "--", "sh", "-c", agent]).expect(3, &["met:", "docs/specs/late.md"]);
}

#[test]
fn run_reports_a_run_that_its_agent_ended() {
    let sandbox = Sandbox::with_repo();
    sandbox
        .cli(&["run", "--", "sh", "-c", "echo x >docs/specs/a.md; donegate end >/dev/null; true"])
        .expect(3, &["docs/specs/a.md"]);
    sandbox.cli(&["run", "--", "sh", "-c", "donegate end --reason met"]).expect(1, &[]);
    sandbox.cli(&["run", "--", "sh", "-c", "donegate end; echo x >docs/specs/later.md"]).expect(3, &["later.md"]);
    assert_eq!(strings(&sandbox.attention("run-end")[1]["artifacts"]), ["docs/specs/later.md"]);
    eventually("the watch to end", || sandbox.get("/status")["watches"][0].is_null().then_some(()));
}

#[test]
fn run_outlasts_the_death_of_the_server() {
    let agent = r#"kill -9 "$(sed 's/.*"pid":\([0-9]*\).*/\1/' ../state/endpoint.json)"; echo x >docs/specs/a.md"#;
    Sandbox::with_repo().cli(&["run", "--", "sh", "-c", agent]).expect(3, &["docs/specs/a.md"]);
}

#[test]
fn a_signal_or_the_emergency_stop_ends_the_agent_and_is_loud() {
    for signal in [Some(Signal::INT), Some(Signal::TERM), None] {
        let sandbox = Sandbox::with_repo();
        let (run, agent) = waiting_run(&sandbox);
        match signal {
            Some(signal) => kill_process(Pid::from_child(&run), signal).unwrap(),
            None => _ = sandbox.cli(&["stop"]).expect(3, &["emergency-stop", "docs/specs/a.md"]),
        }
        Ran::from(run.wait_with_output().unwrap()).expect(3, &["docs/specs/a.md"]);
        assert!(!is_running(&sandbox, &agent));
        assert_eq!(sandbox.attention("run-end").len(), 1);
    }
}

#[test]
fn a_run_whose_command_is_killed_is_ended_by_the_server() {
    let sandbox = Sandbox::with_repo();
    let (mut run, agent) = waiting_run(&sandbox);
    run.kill().unwrap();
    run.wait().unwrap();
    let item = eventually("the run to end", || sandbox.attention("run-end").pop());
    sandbox.sh(&format!("kill {agent}"));
    assert_eq!(strings(&item["artifacts"]), ["docs/specs/a.md"]);
}

#[test]
fn a_run_is_stopped_when_its_time_is_up() {
    Sandbox::with_run().cli(&["run", "--for", "3s", "--", "sleep", "600"]).expect(1, &["duration-expiry"]);
}

#[test]
fn start_claim_status_and_end() {
    let sandbox = Sandbox::with_repo();
    sandbox.cli(&["claim"]).expect(1, &["has had no run", "hint:"]);
    sandbox
        .cli(&["start", "--topic", "night", "--condition", "write docs/specs/a.md"])
        .expect(0, &["declared", "docs/specs/a.md"]);
    sandbox.cli(&["start", "--topic", "night"]).expect(1, &["already has the live run"]);
    sandbox.sh("draft docs/specs/a.md docs/specs/b.md");
    sandbox.cli(&["claim"]).expect(3, &["scope-accretion-hold", "docs/specs/b.md"]);
    sandbox.cli(&["status"]).expect(0, &["night", "held 1 of 3", "declared  docs/specs/a.md"]);
    assert_eq!(sandbox.cli(&["end", "--json"]).expect(3, &[]).json()["endReason"], "by hand");
    sandbox.cli(&["runs"]).expect(0, &["night", "unfinished (by hand)"]);
}

#[test]
fn explain_gives_the_evidence_either_way() {
    let sandbox = Sandbox::with_run();
    sandbox.sh(
        "draft docs/specs/a.md scripts/b src/c.rs; commit; git mv scripts/b scripts/c; commit; draft build/runbook.md",
    );
    for (path, says) in [
        ("docs/specs/a.md", "docs/specs/a.md holds 1: spec, unbuilt"),
        ("./docs/specs/a.md", "How to clear it"),
        ("scripts/b", "is now scripts/c"),
        ("docs/specs/old.md", "was there when the run was registered"),
        ("src/c.rs", "no deliverable class"),
        ("build/runbook.md", "ignore rules"),
        ("docs/specs/none.md", "no such file"),
    ] {
        sandbox.cli(&["explain", path]).expect(0, &[says]);
    }
    sandbox
        .try_sh("cd docs; donegate explain specs/a.md; donegate explain docs/specs/a.md | grep -c ' holds'")
        .expect(0, &["\n1\n"]);
    sandbox.cli(&["explain", "../x"]).expect(2, &["is not inside"]);
}

#[test]
fn explain_asks_the_remote_about_what_an_ended_run_left_awaiting_merge() {
    let sandbox = Sandbox::with_repo();
    let agent = "git switch -qc side; echo x >scripts/a.sh; git add -A; git commit -qm a; git push -q origin side";
    sandbox.try_sh(&format!("publish; donegate run -- sh -c '{agent}'")).expect(3, &["awaiting merge"]);
    sandbox.cli(&["attention"]).expect(0, &["scripts/a.sh (awaiting merge)"]);
    sandbox.cli(&["explain", "scripts/a.sh"]).expect(0, &["The run has ended", "plan from"]);
    sandbox.sh("colleague 'git merge -q origin/side; git push -q'");
    sandbox.cli(&["explain", "scripts/a.sh"]).expect(0, &["does not hold", "It landed"]);
    assert!(sandbox.attention("run-end").is_empty());
}

#[test]
fn run_says_why_a_ceremony_failed_and_what_it_could_not_declare() {
    let args = ["run", "--check", "echo boom; false", "--declare", "scripts/*", "--", "sh", "-c", "echo x >scripts/a"];
    Sandbox::with_repo().cli(&args).expect(3, &["scripts/* is not declared", "did not pass for scripts/a", "    boom"]);
}

#[test]
fn what_a_plan_leaves_is_ratified_once_with_no_run_named() {
    let sandbox = Sandbox::with_repo();
    sandbox.write("../plan.md", "### Task 1: one\n- [ ] do it\n");
    sandbox.cli_with_input(&["pin", "set", "--stdin"], "739214").expect(0, &[]);
    sandbox.cli(&["plan", "run", "../plan.md", "--gate", "true", "--agent", "echo x >docs/specs/a.md"]).expect(1, &[]);
    sandbox.cli_with_input(&["ratify", "--all", "--stdin"], "739214").expect(0, &["Deferred 1 file"]);
    sandbox.cli(&["plan", "status", "../plan.md"]).expect(0, &["completed"]);
    assert_eq!(sandbox.get("/status")["reconcileFinds"], 0);
}

#[test]
fn restore_brings_back_the_last_content_and_overwrites_nothing() {
    let mut sandbox = Sandbox::with_run();
    sandbox.sh("mkdir docs/specs/x; printf 'first' >docs/specs/x/a.md; seq 400000 >docs/specs/big.md; donegate status
                printf 'last\\xff' >docs/specs/x/a.md; donegate status; : >docs/specs/x/a.md; donegate status");
    sandbox.cli(&["restore", "docs/specs/x/a.md"]).expect(1, &["exists, and was left as it is"]);
    sandbox.sh("rm -r docs/specs");
    sandbox.end("1");
    sandbox.restart();
    sandbox.cli(&["restore", "docs/specs/x/a.md"]).expect(0, &["Restored"]);
    assert_eq!(std::fs::read(sandbox.repo.join("docs/specs/x/a.md")).unwrap(), b"last\xff");
    sandbox.cli(&["restore", "docs/specs/big.md"]).expect(1, &["over the limit of 1 MiB"]);
}

#[test]
fn the_demo_needs_nothing_and_leaves_nothing() {
    let sandbox = Sandbox::empty();
    sandbox
        .cli(&["demo"])
        .expect(0, &["creates `farewell.sh`", "languages.sh: line 2", "let go by the breaker", "Nobody judged why"]);
    assert_eq!(sandbox.sh("find . ../state -mindepth 1"), "");
}
