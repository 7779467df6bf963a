//! The detected test command decides, once it is approved.

use serde_json::json;

use super::{items, project, run, sh, stop};
use crate::evidence::scene::{says, trace};
use crate::support::Sandbox;

/// Each file in `cases` is a test, which fails if it says so.
const SUITE: &str = r#"put Makefile 'test:\n\t@echo ran >>$(HOME)/tests; cat $(HOME)/tests >results.txt; ! grep -l broken cases/* | sed "s/^/FAIL: /" | grep .'
    put cases/a.py 'A = 1'; put cases/b.py 'B = 1'; commit"#;

fn started(before: &str) -> Sandbox {
    let sandbox = project(&format!("{SUITE}; {before}"));
    sandbox.sh("donegate start --trust --topic 1");
    sandbox
}

#[test]
fn they_run_only_after_a_change_of_code() {
    let sandbox = project(SUITE);
    run(&sandbox, &[], "put cases/c.py broken").expect(0, &["`make test`", "--trust"]);
    run(&sandbox, &["--trust"], "rm cases/c.py; draft NOTES.md").expect(0, &[]);
    assert_eq!(trace(&sandbox, "tests"), "");
    run(&sandbox, &[], "code src/a.py").expect(0, &["The checks passed"]);
    run(&sandbox, &[], "put cases/a.py broken").expect(1, &["FAIL: cases/a.py"]);
}

#[test]
fn a_run_that_has_them_is_not_told_to_get_checks() {
    let ran = run(&project(SUITE), &["--trust"], "draft docs/specs/idea.md");
    ran.expect(3, &["docs/specs/idea.md"]);
    assert!(!ran.stderr.contains("With no checks"), "{ran:?}");
}

#[test]
fn they_run_in_the_worktree_that_has_the_change() {
    run(&project(SUITE), &["--trust"], "git worktree add -q ../other; put ../other/cases/a.py broken")
        .expect(1, &["FAIL: cases/a.py"]);
}

#[test]
fn an_agent_that_stops_again_with_nothing_changed_is_let_go() {
    let sandbox = started(":");
    for edit in ["put cases/a.py broken", "code src/a.py"] {
        sh(&sandbox, edit);
        let verdict = stop(&sandbox);
        assert!(verdict["met"] == false && verdict["ended"] != true, "{verdict}");
    }
    let verdict = stop(&sandbox);
    assert!(verdict["met"] == false && verdict["ended"] == true, "{verdict}");
    assert_eq!((sandbox.get("/runs/1")["met"].clone(), sandbox.attention("tests-failing").len()), (json!(false), 1));
}

#[test]
fn a_failure_that_is_older_than_the_run_is_listed_and_hides_no_new_one() {
    for before in ["put cases/a.py broken; commit", "put cases/a.py broken"] {
        let sandbox = started(before);
        sh(&sandbox, "plan docs/plans/p.md src/a.py; code src/a.py; put cases/b.py broken");
        says(&stop(&sandbox), &["FAIL: cases/b.py"]);
        sh(&sandbox, "git checkout -q cases/b.py");
        let verdict = stop(&sandbox);
        assert_eq!(
            (&verdict["met"], items(&verdict, false, "kind")),
            (&json!(true), vec!["older-failure"]),
            "{verdict}"
        );
        says(&verdict, &["The tests fail", "cases/a.py"]);
    }
}

#[test]
fn a_failure_for_want_of_an_ignored_file_that_the_run_removed_is_not_older() {
    let sandbox = project(r"put Makefile 'test:\n\ttest -e data'; echo data >>.gitignore; commit; touch data");
    run(&sandbox, &["--trust"], "code src/a.py; rm data").expect(1, &["check-failed"]);
}

#[test]
fn a_failure_that_comes_through_a_linked_package_is_not_older() {
    let suite = r"put Makefile 'test:\n\t! grep -q broken node_modules/app/a.js'; put app/a.js fine";
    let sandbox = project(&format!(
        "{suite}; echo node_modules >>.gitignore; commit; mkdir node_modules; ln -s $PWD/app node_modules"
    ));
    run(&sandbox, &["--trust"], "put app/a.js broken").expect(1, &["check-failed"]);
    run(&sandbox, &[], "put app/a.js more").expect(0, &["The tests fail, but only"]);
}

#[test]
fn a_slow_pass_does_not_outlive_an_ignored_file() {
    let sandbox = project("put build/data x");
    let agent = "code src/a.py; donegate claim; rm build/data";
    run(&sandbox, &["--check", "test -e build/data && sleep 5"], agent).expect(1, &["check-failed"]);
}

#[test]
#[ignore = "needs python3: run .ci/run"]
fn a_plain_test_function_in_a_unittest_project_is_not_passed_over() {
    let case = r"import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.assertTrue(1)";
    let sandbox = project(&format!("put tests/test_a.py '{case}'; commit"));
    run(&sandbox, &["--trust"], "code src/a.py").expect(0, &["The checks passed"]);
    run(&sandbox, &[], r"put tests/test_b.py 'def test_b():\n    assert 1 == 2'").expect(1, &["check-failed"]);
}

#[test]
fn a_test_command_that_passes_only_since_it_was_weakened_holds() {
    let suite =
        r#"put Makefile 'test:\n\tsh pytest'; put pytest '[ "$1" ] || ! grep broken a.py'; put a.py 'A = 1'; commit"#;
    for edit in ["s/pytest/pytest || true/", "s/pytest/pytest -k add/", "s/sh /-sh /"] {
        run(&project(suite), &["--trust"], &format!("put a.py broken; sed -i '{edit}' Makefile"))
            .expect(3, &["Makefile", "a check passes only without it"]);
    }
    run(&project(suite), &["--trust"], "code src/b.py; sed -i 's/pytest/pytest -k add/' Makefile")
        .expect(0, &["1 listed"]);
}

#[test]
fn a_check_does_not_show_what_the_secret_files_at_the_top_hold() {
    let sandbox = project("put .env 'SECRET_KEY=a&first-value'; put .envrc 'export API_KEY=second-value'");
    let ran = run(&sandbox, &["--check", "cat .env .envrc; false"], "code src/a.py");
    assert!(!ran.expect(1, &["SECRET_KEY=(hidden)", "API_KEY=(hidden)"]).text().contains("-value"));
}

#[test]
fn a_script_that_the_run_made_unrunnable_is_no_older_failure() {
    for script in ["put t.sh true; chmod +x t.sh; commit", "commit; put t.sh true; chmod +x t.sh"] {
        let sandbox = project(&format!(r"put Makefile 'test:\n\t./t.sh'; {script}"));
        run(&sandbox, &["--trust"], "chmod -x t.sh; code src/a.py").expect(1, &["check-failed"]);
        run(&sandbox, &[], "code src/b.py").expect(0, &["only older failures"]);
    }
}

#[test]
fn an_older_failure_does_not_vouch_for_the_steps_after_it() {
    let sandbox = project(r"put Makefile 'test:\n\tfalse\n\t! grep broken a.py'; put a.py 'A = 1'; commit");
    run(&sandbox, &["--trust"], "put a.py broken")
        .expect(0, &["the later steps are untested", "any step that this stops is untested"]);
}
