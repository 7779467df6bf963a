//! Each task is held to its own items and to the judge.

use super::*;

const STUB: &str = r"printf 'def count():\n    raise NotImplementedError\n' >src/count.py";
const BODY: &str = r"printf 'def count():\n    return len(ROWS)\n' >src/count.py";

#[test]
fn a_stub_or_a_missing_file_goes_to_the_fixer() {
    let plan = "### Task 1: count\n- [ ] Create `src/count.py`\n";
    for agent in [STUB, WORK] {
        let project = Project::new(plan);
        project.run(&[("agent", agent), ("fixer", "true"), ("gate", BODY)]).expect(1, &[]);
        project.expect_quarantine(0, "check-failed", "src/count.py");
        project.run(&[("agent", agent), ("fixer", BODY)]).expect(0, &["fixer: changed src/count.py"]);
    }
}

#[test]
fn an_item_gives_its_line_in_the_plan() {
    let project = Project::new("# Counting\n\nSome background.\n\n### Task 1: count\n- [ ] Create `src/count.py`\n");
    project.run(&[("agent", WORK), ("fixer", "true")]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", ".md:6: ");
}

#[test]
fn what_a_later_task_names_holds_no_earlier_one() {
    let project = Project::new(&format!("{ONE}### Task 2: count\n- [ ] Implement count in `src/count.py`\n"));
    project.run(&[("agent", &format!("if on 1; then {STUB}; else {BODY}; fi")), ("fixer", "true")]).expect(0, &[]);
    assert_eq!(project.calls("fixer"), "");
}

#[test]
fn a_fixer_that_removes_the_failing_test_has_fixed_nothing() {
    for fixer in ["rm -f tests/test_total.sh", "sed -i /test_total/d run_tests.sh"] {
        let project = Project::new(ONE);
        project.sh(r#"mkdir tests; echo 'echo 6' >total.sh; echo 'test "$(sh total.sh)" = 6' >tests/test_total.sh
            printf 'set -e\n[ ! -e tests/test_total.sh ] || sh tests/test_total.sh\n' >run_tests.sh; commit"#);
        project
            .run_with(&[("agent", "echo 'echo 5' >total.sh"), ("fixer", fixer)], &["--gate", "sh run_tests.sh"])
            .expect(1, &[]);
        project.expect_quarantine(0, "check-failed", "test_total");
    }
}

#[test]
fn a_judges_refusal_is_for_the_fixer_and_its_failure_is_not() {
    let refuses = r#"cat >/dev/null; echo '{"met": false, "reason": "half is missing"}'"#;
    for (judge, class, evidence) in [(refuses, "check-failed", "half is missing"), ("exit 3", "infra", "judge")] {
        let mut project = Project::new(ONE);
        project.configure(&json!({"judge": {"command": judge}, "plans": {"infraRetries": 0, "fixAttempts": 1}}));
        project.0.restart();
        project.run(&[("agent", WORK), ("fixer", "true")]).expect(1, &[]);
        project.expect_quarantine(0, class, evidence);
        assert_eq!(project.calls("fixer").is_empty(), class == "infra");
    }
}

#[test]
fn plan_from_makes_a_task_of_a_stub() {
    let project = Project::new("");
    project.register(json!({}));
    project.sh(&format!("{STUB}; commit"));
    project.end("1");
    project.set_plan(&project.cli(&["plan", "from", "1"]).expect(0, &["### Task 1: finish", "src/count.py"]).stdout);
    project.run(&[("agent", BODY)]).expect(0, &["1 landed"]);
}

#[test]
fn a_fixer_may_update_a_gates_script_but_not_gut_it() {
    for (fixer, code) in [("echo 'exit 0' >check.sh", 1), ("sed -i s/old/new/ check.sh", 0)] {
        let project = Project::with_settings(ONE, json!({"fixAttempts": 1}));
        project.sh("echo old >name.txt; echo 'grep -q old name.txt' >check.sh; commit");
        let roles = [("agent", "echo new >name.txt"), ("fixer", fixer)];
        project.run_with(&roles, &["--gate", "sh check.sh"]).expect(code, &[]);
        if code == 1 {
            project.expect_quarantine(0, "check-failed", "weakened check.sh");
        }
    }
}
