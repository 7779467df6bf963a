//! `landed` and `completed` are true of the branch, and the gates test the very commit that lands.

use super::*;

#[test]
fn gates_do_not_see_what_does_not_land() {
    for (work, listed) in [
        ("mkdir build; touch build/needed; ln -s build/needed needed", "build/needed"),
        ("echo A=1 >.env; ln -s .env needed", ".env"),
        ("mkdir empty; ln -s empty needed", ""),
    ] {
        let project = Project::new(ONE);
        let fixer = ("fixer", r#"cat >~/prompt; test -e needed"#);
        project.run(&[("agent", work), fixer, ("gate", "! test -L needed || test -e needed")]).expect(1, &[listed]);
        project.expect_quarantine(0, "check-failed", "gate");
        assert!(project.note("prompt").contains(listed));
    }
}

#[test]
fn an_ignored_file_that_lands_nowhere_is_listed_and_kept() {
    let project = Project::new(ONE);
    project.run(&[("agent", &format!("{WORK}; mkdir build; echo mine >build/notes"))]).expect(0, &[]);
    assert_eq!(strings(&project.report()["tasks"][0]["withheld"]), ["build/notes"]);
    assert_eq!(project.sh("cat ../state/plans/*/logs/1/task-1/not-committed-1/build/notes"), "mine\n");
}

#[test]
fn a_gate_does_not_pass_on_an_earlier_gates_edit_but_may_use_its_output() {
    for (second, code) in [("! grep -q sloppy README.md", 1), ("test -e built", 0)] {
        let project = Project::new(ONE);
        let gates = ["--gate", "sed -i s/sloppy/neat/ README.md; git add README.md; touch built", "--gate", second];
        project.run_with(&[("agent", "echo sloppy >README.md"), ("fixer", "true")], &gates).expect(code, &[]);
    }
}

#[test]
fn a_task_that_the_branch_loses_is_not_landed() {
    let aside = "git worktree add -q ../aside donegate/work; cd ../aside";
    for undo in [
        "git branch --force donegate/work main".to_owned(),
        format!("{aside}; git revert --no-edit HEAD; git switch -q --detach"),
        format!("{aside}; git rm -q task1.txt; commit; git switch -q --detach"),
        "git branch -qD donegate/work".to_owned(),
    ] {
        let during = Project::new(TWO);
        during
            .run(&[("agent", &format!(r#"{WORK}; if on 2; then cd "$DONEGATE_CHECKOUT"; {undo}; fi"#))])
            .expect(1, &[]);
        assert_eq!(during.report()["tasks"][0]["state"], "removed", "{undo}");

        let after = Project::new(ONE);
        after.run(&[("agent", WORK)]).expect(0, &[]);
        after.sh(&undo);
        after.cli(&["plan", "report"]).expect(1, &["the branch has lost"]);
        assert_eq!(after.outcome(), "incomplete: 1 removed", "{undo}");
        after.run(&[("agent", WORK)]).expect(0, &[]);
        assert_eq!(after.landed_files(), "task1.txt");
    }
}

#[test]
fn a_squash_that_was_edited_since_is_not_done_again() {
    let project = Project::new(TWO);
    let agent = format!(r#"{WORK}; echo "$DONEGATE_TASK" >README.md"#);
    project.run(&[("agent", &agent)]).expect(0, &[]);
    project.sh("git merge -q --squash donegate/work; commit squashed; git branch -qD donegate/work
        echo mine | tee README.md >task2.txt; rm task1.txt; commit");
    project.run(&[("agent", &agent)]).expect(0, &[]);
    assert_eq!([project.calls("agent"), project.landed_files()], ["1 2", ""]);
}

#[test]
fn a_tip_that_the_user_has_broken_is_not_completed() {
    let project = Project::new(ONE);
    let run = || project.run_with(&[("agent", WORK)], &["--gate", "test ! -e bad"]);
    run().expect(0, &[]);
    project.sh("git switch -q donegate/work; touch bad; commit; git switch -q main");
    run().expect(1, &["a commit that no task made"]);
}

#[test]
fn two_tasks_that_make_the_same_change_both_land() {
    let project = Project::new(APART);
    let agent = r#"await '[ "$(wc -l <~/agent.calls)" = 2 ]'; echo same >same.txt"#;
    project.run_with(&[("agent", agent)], &["--jobs", "2"]).expect(0, &["2 landed"]);
}

#[test]
fn a_later_task_that_builds_an_earlier_tasks_spec_clears_it() {
    let project = Project::new(TWO);
    let agent = r"if on 1; then draft docs/specs/idea.md; elif on 2; then build src/idea.rs 12
        mkdir docs/specs/reports; echo src/idea.rs >docs/specs/reports/idea-convergence.md; fi";
    project.run(&[("agent", agent), ("gate", "true")]).expect(0, &[]);
    assert_eq!(project.outcome(), "completed: 1 landed, 1.f1 checked, 2 landed");
}

#[test]
fn a_spec_that_is_merged_in_from_the_agents_own_worktree_holds() {
    let project = Project::new(ONE);
    let agent = "on 1 || exit 0; git worktree add -qb side ~/side; (cd ~/side; draft docs/specs/idea.md; commit); git merge -q side";
    project.run(&[("agent", agent), ("gate", "true")]).expect(1, &[]);
    assert_eq!(strings(&project.report()["unbuilt"]), ["docs/specs/idea.md"]);
}
