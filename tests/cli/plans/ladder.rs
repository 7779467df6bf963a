//! Which failure goes to whom.

use super::*;

const FIX: (&str, &str) = ("fixer", r#"cat >"$HOME/fixer.prompt"; echo fixed >fixed.txt"#);

#[test]
fn infra_gets_the_repair_and_the_same_commit_again_and_never_the_fixer() {
    let project = Project::new(ONE);
    let gate = format!(
        r#"git rev-parse HEAD >>"$HOME/gated"; git diff --quiet HEAD
        echo litter | tee -a README.md >coverage.out; test -e warm || {{ echo {INFRA}; exit 1; }}"#
    );
    let repair = "first_time || touch warm; echo meddling >>src/lib.rs";
    project.run(&[("agent", WORK), FIX, ("gate", &gate), ("repair", repair)]).expect(0, &["gate-red-env"]);
    assert_eq!([project.calls("agent"), project.calls("repair"), project.calls("fixer")], ["1", "1 1", ""]);
    assert_eq!(project.note("gated"), project.sh("git rev-parse donegate/work").repeat(3));
    assert_eq!(project.landed_files(), "task1.txt");
}

#[test]
fn lasting_infra_is_quarantined_with_its_work_and_others_go_on() {
    let project = Project::new(&format!("{TWO}### Task 3: third\n### Task 4: apart\nDepends: none"));
    let gate = format!("if on 2; then echo {INFRA}; exit 1; fi");
    project.run(&[("agent", WORK), FIX, ("gate", &gate)]).expect(1, &["donegate/work.quarantined/2"]);
    assert_eq!(project.outcome(), "incomplete: 1 landed, 2 quarantined, 3 skipped, 4 landed");
    project.expect_quarantine(1, "infra", INFRA);
    assert_eq!([project.calls("gate"), project.calls("fixer")], ["1 2 2 2 2 4", ""]);
    assert_eq!(project.sh("git show donegate/work.quarantined/2:task2.txt"), "2\n");
    assert_eq!(project.landed_files(), "task1.txt task4.txt");
    let logs = project.report()["tasks"][1]["logs"].as_str().unwrap().to_owned();
    assert_eq!(project.sh(&format!("grep -l '^{INFRA}' {logs}/*-gate.log | wc -l")).trim(), "4");

    project.run(&[("agent", "echo other >other.txt"), ("gate", &gate)]).expect(1, &[]);
    project.sh(
        "git cat-file -e donegate/work.quarantined/2:task2.txt; git cat-file -e donegate/work.quarantined/2:other.txt",
    );
}

#[test]
fn broken_code_goes_to_the_fixer_with_the_evidence() {
    let project = Project::new(ONE);
    let gate = "echo litter >coverage.out; test -e fixed.txt || { echo 'AssertionError: 1 != 2'; exit 1; }";
    project.run(&[("agent", WORK), FIX, ("gate", gate)]).expect(0, &[]);
    assert!(["AssertionError: 1 != 2", "Task 1: first"].iter().all(|text| project.note("fixer.prompt").contains(text)));
    assert_eq!(project.landed_files(), "fixed.txt task1.txt");
    assert_eq!(project.sh("git log --format=%s main..donegate/work"), "Task 1: first\n");
}

#[test]
fn the_agent_is_the_default_fixer_a_bounded_number_of_times() {
    let project = Project::new(ONE);
    let gate = format!("echo {INFRA}; seq 200000; echo 'error[E0308]: mismatched'; seq 200000; exit 1");
    project.run(&[("agent", WORK), ("gate", &gate)]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", "200000");
    assert_eq!(project.calls("agent"), "1 1 1 1");
}

#[test]
fn a_failed_setup_and_a_missing_tool_are_infra() {
    for (role, body, agent_calls) in [("setup", "echo SyntaxError; exit 1", ""), ("gate", "no-such-tool", "1")] {
        let project = Project::new(ONE);
        project.run(&[("agent", WORK), FIX, (role, body)]).expect(1, &[]);
        project.expect_quarantine(0, "infra", role);
        assert_eq!([project.calls("agent"), project.calls("fixer")], [agent_calls, ""]);
    }
}

#[test]
fn a_usage_limit_with_exit_0_is_waited_out_beyond_the_infra_retries() {
    let project = Project::with_settings(ONE, json!({"retryDelayMs": 1, "infraRetries": 1}));
    let agent = format!(
        r#"if [ "$(wc -l <"$HOME/agent.calls")" -le 3 ]; then
          echo half >half.txt; echo "You've hit your session limit · resets 5pm (Europe/Vilnius)"
        else {WORK}; fi"#
    );
    project.run(&[("agent", &agent), FIX, ("gate", "true")]).expect(0, &["usage limit"]);
    assert_eq!([project.calls("agent"), project.calls("fixer")], ["1 1 1 1", ""]);
    assert_eq!(project.landed_files(), "half.txt task1.txt");
}

#[test]
fn an_agent_that_keeps_failing_lands_nothing() {
    for (ending, evidence) in [
        (r#"echo 'API Error: 529 {"type":"overloaded_error"}'"#, "API error"),
        ("echo 'Claude AI usage limit reached|1767225600'", "usage limit"),
        ("exit 7", "status 7"),
    ] {
        let project = Project::with_settings(ONE, json!({"retryDelayMs": 1, "usageLimitWaitMs": 5}));
        project.run(&[("agent", &format!("{WORK}; commit; {ending}")), FIX]).expect(1, &[]);
        project.expect_quarantine(0, "infra", evidence);
        assert_eq!([project.landed_files(), project.calls("fixer")], ["", ""]);
        assert_eq!(
            project.sh("git show donegate/work.quarantined/1:task1.txt").lines().count(),
            project.calls("agent").split(' ').count()
        );
    }
}

#[test]
fn an_answer_that_quotes_an_error_is_no_failure() {
    let project = Project::new(ONE);
    let agent =
        format!(r#"{WORK}; echo "API Error: 500"; echo "That, and \"You've hit your limit\", are now retried.""#);
    project.run(&[("agent", &agent)]).expect(0, &[]);
    assert_eq!(project.calls("agent"), "1");
}

#[test]
fn a_failed_fixer_costs_no_fix_and_the_next_goes_on_from_its_edits() {
    let project = Project::with_settings(ONE, json!({"retryDelayMs": 1, "fixAttempts": 1}));
    let fixer = "if first_time; then touch half.txt; echo 'API Error: 500'; else touch fixed.txt; fi";
    project.run(&[("agent", WORK), ("fixer", fixer), ("gate", "test -e fixed.txt")]).expect(0, &[]);
    assert_eq!(project.landed_files(), "fixed.txt half.txt task1.txt");
}

#[test]
fn a_child_of_a_command_that_is_ended_has_time_to_remove_its_lock() {
    let child = r#"trap 'sleep 0.02; rm "$HOME/lock"; exit' TERM; : >"$HOME/lock"; : >"$HOME/began"; sleep 600 & wait"#;
    let project = Project::with_settings(ONE, json!({"infraRetries": 0, "agentTimeoutMs": 3000}));
    project.run(&[("agent", &format!("{WORK}; ({child}) & wait"))]).expect(1, &[]);
    project.sh(r#"test -e "$HOME/began"; test ! -e "$HOME/lock""#);
}

#[test]
fn a_missed_deadline_ends_the_whole_command() {
    let hang = r#"sleep 600 & echo $! >"$HOME/pid"; wait"#;
    let project = Project::with_settings(ONE, json!({"infraRetries": 0, "agentTimeoutMs": 3000}));
    project.run(&[("agent", &format!("{WORK}; {hang}"))]).expect(1, &[]);
    project.expect_quarantine(0, "infra", "the agent timed out");
    project.await_death("pid");

    let project = Project::with_settings(ONE, json!({"fixAttempts": 0, "gateTimeoutMs": 3000}));
    project.run(&[("agent", WORK), ("gate", hang)]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", "timed out");
    project.await_death("pid");
}

#[test]
fn ticking_boxes_or_being_denied_every_tool_lands_nothing() {
    for (agent, evidence) in [
        ("echo 'I was not permitted to write any file.'", "not permitted"),
        ("git commit --quiet --allow-empty --message done", "changed nothing"),
        (r"sed -i 's/\[ \]/[x]/' work.md TODO.md; echo 'All done.' >>work.md; commit", "but the plan"),
        (r"mkdir done; sed 's/\[ \]/[x]/' work.md >done/work.md; rm work.md", "but the plan"),
        ("echo KEY=1 >.env", "but secrets"),
    ] {
        let project = Project::new(ONE);
        project.sh("mv ../work.md .; ln -s repo/work.md ..; echo '- [ ] all' >TODO.md; commit");
        project.run(&[("agent", agent), FIX, ("setup", "touch prepared"), ("gate", "true")]).expect(1, &[]);
        project.expect_quarantine(0, "check-failed", evidence);
        assert_eq!([project.calls("agent"), project.calls("fixer"), project.landed_files()], ["1", "", ""]);
    }
}
