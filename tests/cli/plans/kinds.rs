//! Plans run as they are written: checks, tests that come first, steps for a person, ticks, and edits under way.

use super::*;

const TESTS_FIRST: &str = "## Tests first (these must fail)\n- [ ] T001 [P] Add a failing test in t_a.sh\n\
    - [ ] T002 [P] Add a failing test in t_b.sh\n## Core\n- [ ] T003 Write a.sh\n- [ ] T004 Write b.sh\n- [ ] T005 Write c.sh\n";
const WRITE_THEM: &str = r#"case $DONEGATE_TASK in
    *1) echo 'sh a.sh' >t_a.sh;; *2) echo 'sh b.sh' >t_b.sh;; *3) echo 'echo a' >a.sh;; *5) echo 'echo c' >c.sh;;
    *4) if [ -e ~/broken ]; then echo false; else echo 'echo b'; fi >b.sh;; esac"#;
const RUN_THEM: (&str, &str) = ("gate", "for it in t_*.sh; do [ ! -e $it ] || sh $it || exit 1; done");

impl Project {
    fn with_tracked(plan: &str) -> Self {
        let project = Self::new(plan);
        project.sh("mv ../work.md .; ln -s repo/work.md ..; commit");
        project
    }
}

#[test]
fn a_task_that_only_verifies_is_checked_if_its_gates_pass() {
    let plan = format!("{ONE}### Task 2: Verify acceptance criteria\n- [ ] run the whole suite\n");
    let agent = format!("on 2 || {WORK}");
    for (project, commits) in [(Project::new(&plan), "1\n"), (Project::with_tracked(&plan), "2\n")] {
        project.run(&[("agent", &agent), ("fixer", "true"), ("gate", "on 1")]).expect(1, &[]);
        for _ in 0..2 {
            project.run(&[("agent", &agent), ("gate", "true")]).expect(0, &[]);
        }
        assert_eq!([project.outcome(), project.calls("agent")], ["completed: 1 landed, 2 checked", "1 2 2"]);
        assert_eq!(project.sh("git rev-list --count main..donegate/work"), commits);
    }
}

#[test]
fn failing_tests_land_in_one_commit_with_what_makes_them_pass() {
    let project = Project::with_tracked(TESTS_FIRST);
    project.run_with(&[("agent", WRITE_THEM), ("fixer", "true"), RUN_THEM], &["--jobs", "2"]).expect(0, &["5 landed"]);
    assert_eq!([project.calls("agent"), project.calls("fixer")], ["T001 T002 T003 T004 T005", ""]);
    assert_eq!(project.sh("git diff --name-only main donegate/work~ | xargs"), "a.sh b.sh t_a.sh t_b.sh work.md\n");
    assert_eq!(project.sh("git rev-list --count main..donegate/work; git branch | wc -l"), "2\n2\n");
    assert_eq!(project.sh("git show donegate/work:work.md"), TESTS_FIRST.replace("[ ]", "[x]"));
}

#[test]
fn failing_tests_that_nothing_makes_pass_do_not_land_and_are_not_written_again() {
    let project = Project::new(TESTS_FIRST.rsplit_once("- [ ] T005").unwrap().0);
    let roles = [("agent", WRITE_THEM), ("fixer", "true"), RUN_THEM];
    project.sh("touch ../broken");
    project.run(&roles).expect(1, &[]);
    assert_eq!(project.outcome(), "incomplete: T001 waiting, T002 waiting, T003 waiting, T004 quarantined");
    assert_eq!(project.landed_files(), "");
    project.sh("rm ../broken ../agent.calls");
    project.run(&roles).expect(0, &["4 landed"]);
    assert_eq!(project.calls("agent"), "T004");
}

#[test]
fn a_persons_task_blocks_only_what_says_that_it_needs_it() {
    let plan = "### Task 1: Manually test on a real device\n- [ ] manual: try it by hand\n### Task 2: second\n### Task 3: third\nDepends: 1\n";
    let project = Project::new(plan);
    project.run(&[("agent", WORK)]).expect(1, &["only a person"]);
    assert_eq!(project.outcome(), "incomplete: 1 manual, 2 landed, 3 skipped");
    project.set_plan(&plan.replace("[ ]", "[x]"));
    project.run(&[("agent", WORK)]).expect(0, &[]);
    assert_eq!(project.calls("agent"), "2 3");
}

#[test]
fn neighbours_ticks_do_not_conflict_and_an_agents_tick_does_not_land() {
    let plan = "- [ ] T001 [P] one\r\n- [ ] T002 [P] two\r\n- [ ] T003 three\r\n";
    let project = Project::with_tracked(plan);
    let agent =
        format!(r#"await '[ "$(wc -l <~/agent.calls)" -ge 2 ]'; sed -i 's/\[ \]/[x]/' work.md; on T003 || {WORK}"#);
    project.run_with(&[("agent", &agent), ("fixer", "true")], &["--jobs", "2"]).expect(1, &["2 landed"]);
    assert_eq!(
        [project.sh("git show donegate/work:work.md"), project.calls("fixer")],
        [plan.replacen("[ ]", "[x]", 2), String::new()]
    );
}

#[test]
fn an_edit_takes_effect_at_the_next_task() {
    for (edit, code, outcome) in [
        (
            r"sed -i 's/second/other/' ~/work.md; echo '### Task 3: new' >>~/work.md",
            0,
            "completed: 1 landed, 2 landed, 3 landed",
        ),
        ("sed -i '3,$d' ~/work.md", 0, "completed: 1 landed"),
        ("echo 'Depends: 9' >>~/work.md", 1, "incomplete: 1 landed, 2 landed"),
    ] {
        let project = Project::new(TWO);
        project
            .run(&[("agent", &format!("cat >>~/prompts; {WORK}; if on 1; then {edit}; fi"))])
            .expect(code, &["was edited"]);
        assert_eq!(project.outcome(), outcome);
        assert_eq!(project.note("prompts").contains("second"), code == 1);
    }
}

#[test]
fn a_running_plan_tries_a_quarantined_task_again_with_a_note() {
    let project = Project::new(&format!("{TWO}### Task 3: apart\nDepends: none"));
    let agent = format!(
        "if on 1; then grep -q 'use tabs' || exit 0; elif on 3; then touch ~/busy; await 'test -e ~/go'; fi; {WORK}"
    );
    project.cli_with_input(&["pin", "set", "--stdin"], "482913").expect(0, &[]);
    let mut runner = project.spawn(&[("agent", &agent)]);
    let route = format!("/plans/{}/retry", project.report()["topicId"].as_str().unwrap());
    assert_eq!(project.post(&route, &json!({"task": "1"})).0, 403);
    assert_eq!(project.post(&route, &json!({"pin": "482913", "task": "3"})).0, 409);
    project.post_ok(&route, &json!({"pin": "482913", "task": "1", "note": "use tabs"}));
    project.sh("touch ../go");
    assert_eq!(runner.wait().unwrap().code(), Some(0));
    assert_eq!(project.calls("agent"), "1 3 1 2");
}

#[test]
fn a_parent_of_sub_tasks_is_not_run_and_is_ticked_with_them() {
    let plan =
        "- [ ] 1. Build the data layer\n  - Create `src/store.sh`\n- [ ] 1.1 rows\n- [ ] 1.2 tables\n- [ ] 2. views\n";
    let project = Project::with_tracked(plan);
    let agent = format!("on 2 || grep -q 'data layer'; {WORK}");
    project.run(&[("agent", &agent), ("fixer", "echo 'echo stored' >src/store.sh")]).expect(0, &[]);
    assert_eq!([project.calls("agent"), project.calls("fixer")], ["1.1 1.2 2", "1.2"]);
    assert_eq!(project.sh("git show donegate/work~2:work.md"), plan.replace("[ ] 1.1", "[x] 1.1"));
    assert_eq!(project.sh("git show donegate/work:work.md"), plan.replace("[ ]", "[x]"));
    project
        .cli(&["plan", "check", "work.md"])
        .expect(0, &["data layer (done when its sub-tasks are)", "3 tasks to run"]);
}

#[test]
fn a_plan_is_ticked_in_the_encoding_that_it_was_saved_in() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|latin| latin as u8).collect(),
    ];
    let plan = "### Task 1: café\r\n- [ ] à la carte\r\n";
    for encode in encodings {
        let project = Project::with_tracked(ONE);
        fs::write(project.root.join("work.md"), encode(plan)).unwrap();
        project.sh("commit");
        project.run(&[("agent", WORK)]).expect(0, &[]);
        project.sh("git show donegate/work:work.md >../ticked");
        assert_eq!(fs::read(project.root.join("ticked")).unwrap(), encode(&plan.replace("[ ]", "[x]")));
    }
}

#[test]
fn a_task_that_makes_folders_is_told_how_they_are_kept() {
    let project = Project::new("- [ ] T001 Create the project structure\n");
    project.run(&[("agent", "mkdir models; if grep -q gitkeep; then touch models/.gitkeep; fi")]).expect(0, &[]);
}

#[test]
fn the_report_shows_that_the_agent_of_a_checked_task_saw_a_failure() {
    let project = Project::new("### Task 1: first\n### Final task: Final verification\n- [ ] run it\n");
    let agent = format!(r"if on 1; then {WORK}; else printf 'Lint: 0 failed\nVerification FAILED\nBye\n'; fi");
    project.run(&[("agent", &agent)]).expect(0, &[]);
    assert_eq!(project.outcome(), "completed: 1 landed, final checked");
    project.cli(&["plan", "report", "../work.md"]).expect(0, &["said last\n\n- Task final: Verification FAILED"]);
}

#[test]
fn the_report_notes_open_boxes_that_are_in_no_task() {
    let project = Project::new(&format!("{ONE}### Cleanup\n- [ ] tidy up\n"));
    project.run(&[("agent", WORK)]).expect(0, &[]);
    project.cli(&["plan", "report", "../work.md"]).expect(0, &["line 4 is in no task, and is not run"]);
}
