//! The review, what a plan costs, and how its report reads.

use super::*;

const FINDS: &str = r#"echo '{"findings": [{"title": "rows are lost", "detail": "see task1.txt"}]}'"#;
const CLEAN: &str = r#"echo '{"findings": []}'"#;
const COSTS_ONE: &str = r#"echo '{"type":"result","result":"Should trim be on?","total_cost_usd":1.0,"usage":{"input_tokens":3,"output_tokens":4}}'"#;

#[test]
fn findings_become_tasks_until_a_review_finds_nothing() {
    let project = Project::new(ONE);
    let reviewer = format!("cat >~/asked; touch stray; if [ -e taskR1.1.txt ]; then {CLEAN}; else {FINDS}; fi");
    for _ in 0..2 {
        project
            .run(&[("agent", &format!("cat >~/prompt; {WORK}")), ("reviewer", &reviewer)])
            .expect(0, &["2 rounds, 1 finding fixed, 0 open"]);
    }
    assert_eq!([project.outcome(), project.calls("reviewer")], ["completed: 1 landed, R1.1 landed", "review review"]);
    assert_eq!(project.landed_files(), "task1.txt taskR1.1.txt");
    assert!(project.note("prompt").contains("see task1.txt"));
    assert!(["### Task 1: first", "+++ b/task1.txt"].iter().all(|text| project.note("asked").contains(text)));
}

#[test]
fn rounds_end_when_they_make_no_progress_or_are_used_up() {
    let new_each_time = r#"echo "- [ ] fault $(wc -l <~/reviewer.calls)""#;
    for (agent, reviewer, outcome) in [
        (&*format!("on 1 || exit 0; {WORK}"), FINDS, "incomplete: 1 landed, R1.1 quarantined"),
        (WORK, FINDS, "incomplete: 1 landed, R1.1 landed, R2.1 open"),
        (WORK, new_each_time, "incomplete: 1 landed, R1.1 landed, R2.1 landed, R3.1 open"),
    ] {
        let project = Project::new(ONE);
        project.run(&[("agent", agent), ("reviewer", reviewer)]).expect(1, &["1 open"]);
        assert_eq!(project.outcome(), outcome);
        project.run_with(&[("agent", agent)], &["--no-review"]).expect(0, &[]);
    }
}

#[test]
fn a_review_that_fails_is_not_taken_for_a_clean_one_and_is_tried_at_the_next_start() {
    let project = Project::new(ONE);
    project.run(&[("agent", WORK), ("reviewer", "echo Done.")]).expect(0, &["is not reviewed"]);
    project.run(&[("agent", WORK), ("reviewer", CLEAN)]).expect(0, &["0 open"]);
}

#[test]
fn max_cost_stops_before_the_next_call_and_the_same_command_goes_on() {
    let project = Project::new(&format!("{TWO}### Task 3: third"));
    let run = || project.run_with(&[("agent", &format!("{WORK}; {COSTS_ONE}"))], &["--max-cost", "1.5"]);
    run().expect(1, &["--max-cost"]);
    assert_eq!(project.outcome(), "interrupted: 1 landed, 2 landed, 3 pending");
    run().expect(0, &["9 tokens in and 12 out, $3.00"]);
    assert_eq!(project.report()["tasks"][0]["usage"]["costUsd"], 1.0);

    let project = Project::new(TWO);
    project.run_with(&[("agent", WORK)], &["--max-cost", "9"]).expect(1, &["reports no cost", "no cost reported"]);
    assert_eq!(project.report()["usage"]["costUsd"], Value::Null);
}

#[test]
fn max_time_stops_in_a_state_that_resumes() {
    let project = Project::new(ONE);
    project.run_with(&[("agent", "sleep 600")], &["--max-time", "1s"]).expect(1, &["--max-time"]);
    assert_eq!(project.report()["status"], "interrupted");
    project.run(&[("agent", WORK)]).expect(0, &[]);
}

#[test]
fn the_reports_first_screen_says_what_matters_and_raw_output_comes_last() {
    let project = Project::new(TWO);
    let gate = "test -e fixed; on 1 || { seq 5000; echo 'AssertionError: no rows'; seq 99; exit 1; }";
    project.run(&[("agent", &format!("{WORK}; {COSTS_ONE}")), ("fixer", "touch fixed"), ("gate", gate)]).expect(1, &[]);
    let report = project.cli(&["plan", "report"]).stdout;
    let first_screen = report.lines().take(30).collect::<Vec<_>>().join("\n");
    for said in [
        "2 files, +1 -0",
        "Task 2, second (quarantined, check-failed: the gate",
        "Should trim",
        "at least $2.00",
        "donegate plan run",
    ] {
        assert!(first_screen.contains(said), "{said}:\n{report}");
    }
    assert!(report.contains("fixer: changed fixed, after the gate"), "{report}");
    assert_eq!(
        report.split_once("## Output of task 2\n\n    AssertionError: no rows\n").unwrap().1.lines().count(),
        11
    );
}
