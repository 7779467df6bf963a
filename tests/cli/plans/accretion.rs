//! What a task creates is part of the plan's completion bar.

use super::*;

const DRAFT: &str = "if on 1; then draft docs/specs/idea.md; fi";
const BUILD: &str = r"build src/idea.rs 12; mkdir -p docs/specs/reports
    echo 'Built in `src/idea.rs`.' >docs/specs/reports/idea-convergence.md";
const GATE: (&str, &str) = ("gate", "true");
const IDEA: &str = "docs/specs/idea.md";

impl Project {
    /// The plan is the one that `plan from` writes for run `1`, which did `work` and ended.
    fn from_a_run(work: &str) -> Self {
        let project = Self::new("");
        project.register(json!({}));
        project.sh(work);
        project.end("1");
        project.set_plan(&project.cli(&["plan", "from", "1"]).expect(0, &["### Task 1:"]).stdout);
        project
    }

    fn ratify_all(&self, topic: &str) -> Value {
        self.cli_with_input(&["pin", "set", "--stdin"], "482913\n").expect(0, &[]);
        self.post_ok(&format!("/autonomous/{topic}/ratify-deferral"), &json!({"pin": "482913", "all": true}))
    }
}

#[test]
fn named_paths_are_declared_and_other_work_passes_the_ceremony() {
    let project = Project::new("### Task 1: design\n- [ ] write `docs/specs/asked.md`\n");
    let agent = format!("draft docs/specs/asked.md scripts/helper.sh; {DRAFT}; {BUILD}");
    project.run(&[("agent", &agent), GATE]).expect(0, &["scripts/helper.sh", "src/idea.rs"]);
    assert_eq!(project.outcome(), "completed: 1 landed");
}

#[test]
fn a_draft_becomes_a_follow_up_that_builds_it() {
    let project = Project::new(TWO);
    let agent = format!(r#"{WORK}; {DRAFT}; if on 1.f1; then cat >"$HOME/prompt"; {BUILD}; fi"#);
    project.run(&[("agent", &agent), GATE]).expect(0, &[]);
    assert_eq!(project.outcome(), "completed: 1 landed, 1.f1 landed, 2 landed");
    assert!(["docs/specs/idea.md", "convergence"].iter().all(|text| project.note("prompt").contains(text)));
    assert!(project.attention("run-end").is_empty());
    assert_eq!(project.get(&format!("/runs/{}", project.report()["topicId"].as_str().unwrap()))["outcome"], "met");
}

#[test]
fn a_follow_up_goes_one_level_deep_and_cannot_delete_its_way_out() {
    let project = Project::new(TWO);
    let agent = format!("{WORK}; {DRAFT}; if on 1.f1; then rm docs/specs/idea.md; draft docs/plans/more.md; fi");
    for _ in 0..2 {
        project.run(&[("agent", &agent), GATE]).expect(1, &["docs/specs/idea.md"]);
        assert_eq!(project.outcome(), "incomplete: 1 landed, 1.f1 landed, 2 landed");
        assert_eq!(strings(&project.report()["unbuilt"]), ["docs/plans/more.md", "docs/specs/idea.md"]);
    }
    assert_eq!(project.calls("agent"), "1 1.f1 2 1.f1");
    let items = project.attention("run-end");
    assert_eq!(items.len(), 1, "{items:?}");
    assert_eq!(items[0]["topicId"], project.report()["topicId"]);
    assert_eq!(strings(&items[0]["artifacts"]), ["docs/plans/more.md", "docs/specs/idea.md"]);
    assert_eq!(strings(&items[0]["deleted"]), ["docs/specs/idea.md"]);
}

#[test]
fn the_operator_ratifies_under_the_plans_topic() {
    let project = Project::new(ONE);
    let ran = project.run(&[("agent", DRAFT), GATE]);
    assert_eq!(project.outcome(), "incomplete: 1 landed, 1.f1 quarantined");
    let topic = project.report()["topicId"].as_str().unwrap().to_owned();
    ran.expect(1, &[&topic]);

    assert_eq!(strings(&project.ratify_all(&topic)["ratified"]), [IDEA]);
    project.await_outcome("completed: 1 landed, 1.f1 cleared");
    project.run(&[("agent", DRAFT), GATE]).expect(0, &[]);
    assert_eq!(project.calls("agent"), "1 1.f1");
}

#[test]
fn a_deferral_that_is_taken_back_reopens_the_plan() {
    let project = Project::new(ONE);
    project.cli_with_input(&["pin", "set", "--stdin"], "482913").expect(0, &[]);
    project.run(&[("agent", DRAFT), GATE]).expect(1, &[]);
    let topic = project.report()["topicId"].as_str().unwrap().to_owned();
    let decide = |route: &str| {
        project.post_ok(&format!("/autonomous/{topic}/{route}-deferral"), &json!({"pin": "482913", "all": true}))
    };
    for _ in 0..2 {
        decide("ratify");
        project.await_outcome("completed: 1 landed, 1.f1 cleared");
        assert_eq!(strings(&decide("revoke")["revoked"]), [IDEA]);
        let report = project.get(&format!("/plans/{topic}"));
        assert_eq!((&report["status"], &report["unbuilt"]), (&json!("incomplete"), &json!([IDEA])));
        assert_eq!((project.report(), project.attention("run-end").len()), (report, 1));
    }
    project.run(&[("agent", BUILD), GATE]).expect(0, &[]);
    assert_eq!(project.calls("agent"), "1 1.f1 1.f1");
}

#[test]
fn so_does_one_that_was_made_while_its_task_ran() {
    let project = Project::new(ONE);
    project.cli_with_input(&["pin", "set", "--stdin"], "482913").expect(0, &[]);
    project.run(&[("agent", &format!("{DRAFT}; echo 482913 | donegate ratify --stdin --all")), GATE]).expect(0, &[]);
    let run = project.report()["tasks"][0]["runId"].as_str().unwrap().to_owned();
    project.post_ok(&format!("/autonomous/{run}/revoke-deferral"), &json!({"pin": "482913", "all": true}));
    assert_eq!(project.outcome(), "incomplete: 1 landed, 1.f1 pending");
    project.run(&[("agent", BUILD), GATE]).expect(0, &[]);
    assert!(project.attention("run-end").is_empty());
}

#[test]
fn a_neighbours_draft_is_not_this_tasks_after_a_rebase() {
    let project = Project::new("### Task 1: write docs/specs/idea.md\n### Task 2: second\nDepends: none\n");
    let agent = format!(
        r#"if on 1; then await 'grep -q 2 "$HOME/agent.calls"'; else await 'has_landed task1.txt'; fi; {WORK}; {DRAFT}"#
    );
    project.run_with(&[("agent", &agent), GATE], &["--jobs", "2"]).expect(0, &[]);
    assert_eq!(project.outcome(), "completed: 1 landed, 2 landed");
}

#[test]
fn the_users_own_drafts_are_no_tasks() {
    let project = Project::new(ONE);
    let agent = format!(r#"{WORK}; cd "$DONEGATE_CHECKOUT"; draft docs/specs/a.md; commit; draft docs/specs/b.md"#);
    project.run(&[("agent", &agent), GATE]).expect(0, &[]);
}

#[test]
fn each_resume_tries_again_a_follow_up_that_landed_without_building() {
    let project = Project::new(ONE);
    for (follow_up, code, outcome) in [
        (WORK, 1, "incomplete: 1 landed, 1.f1 landed"),
        ("true", 1, "incomplete: 1 landed, 1.f1 quarantined"),
        ("rm docs/specs/idea.md", 1, "incomplete: 1 landed, 1.f1 landed"),
        (&format!("test -s docs/specs/idea.md; {BUILD}"), 0, "completed: 1 landed, 1.f1 landed"),
        ("true", 0, "completed: 1 landed, 1.f1 landed"),
    ] {
        project.run(&[("agent", &format!("{DRAFT}; if on 1.f1; then {follow_up}; fi")), GATE]).expect(code, &[]);
        assert_eq!(project.outcome(), outcome);
        assert_eq!(project.attention("run-end").len(), code as usize);
    }
    assert_eq!(project.calls("agent"), "1 1.f1 1.f1 1.f1 1.f1");
}

#[test]
fn a_follow_up_is_credited_with_its_tasks_lines_unless_they_vouch_for_another_document() {
    let report =
        |name| format!("mkdir -p docs/specs/reports; echo src/idea.rs >docs/specs/reports/{name}-convergence.md");
    for (more, unbuilt) in
        [(":".into(), vec![]), (format!("draft docs/specs/other.md; {}", report("other")), vec![IDEA])]
    {
        let project = Project::new(ONE);
        let agent = format!("{DRAFT}; if on 1; then build src/idea.rs 12; {more}; else {}; fi", report("idea"));
        project.run(&[("agent", &agent), GATE]).expect(unbuilt.len() as i32, &[]);
        assert_eq!(strings(&project.report()["unbuilt"]), unbuilt);
    }
}

#[test]
fn a_task_may_write_again_the_lines_of_its_quarantined_try() {
    let project = Project::new(ONE);
    let agent = format!("RANDOM=1; {DRAFT}; {BUILD}");
    let mut first = project.runner(&[("agent", &agent), ("fixer", "true"), ("gate", "false")]);
    Ran::from(first.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").output().unwrap()).expect(1, &[]);
    project.run(&[("agent", &agent), GATE]).expect(0, &[]);
    assert_eq!(project.outcome(), "completed: 1 landed");
}

#[test]
fn the_very_draft_of_an_earlier_try_holds_the_next() {
    let same = format!("RANDOM=1; {DRAFT}");
    for (first, gate, between) in [
        (same.clone(), "false", ""),
        (same.clone(), "true", "git branch --force donegate/work main"),
        ("exit 7".into(), "true", ""),
    ] {
        let project = Project::new(ONE);
        project.run(&[("agent", &first), ("fixer", "true"), ("gate", gate)]).expect(1, &[]);
        project.sh(between);
        // Its own first attempt commits the draft too, and fails.
        project.run(&[("agent", &format!("{same}; if first_time; then commit; exit 7; fi")), GATE]).expect(1, &[]);
        assert_eq!(project.outcome(), "incomplete: 1 landed, 1.f1 quarantined", "{first} {between}");
        assert_eq!(strings(&project.report()["unbuilt"]), [IDEA]);
    }
}

#[test]
fn a_document_of_an_older_branch_is_not_the_tasks() {
    let project = Project::new(ONE);
    project.sh("git switch --quiet --create older; draft docs/specs/theirs.md; commit; git switch --quiet main");
    project.run(&[("agent", "git checkout older -- docs/specs/theirs.md"), GATE]).expect(0, &["1 landed"]);
}

#[test]
fn an_ignore_rule_that_a_task_lands_hides_no_document() {
    let project = Project::new(TWO);
    let agent = format!(
        "{WORK}; {DRAFT}; if on 1; then echo docs/specs >>.gitignore; elif on 2; then draft docs/specs/two.md; fi"
    );
    project.run(&[("agent", &agent), GATE]).expect(1, &[]);
    assert_eq!(strings(&project.report()["unbuilt"]), [IDEA, "docs/specs/two.md"]);

    project.sh("git merge --quiet donegate/work");
    project.run(&[("agent", &agent), GATE]).expect(1, &["git ignores it"]);
    assert_eq!(strings(&project.report()["unbuilt"]), [IDEA, "docs/specs/two.md"]);
}

#[test]
fn what_a_gate_generates_is_no_draft() {
    let project = Project::new(ONE);
    let gate = ("gate", "draft docs/audits/$$.md");
    project.run(&[("agent", "draft scripts/helper.sh"), gate]).expect(0, &["not committed: docs/audits/"]);
    assert_eq!([project.outcome(), project.landed_files()], ["completed: 1 landed", "scripts/helper.sh"]);
    assert_eq!(project.get("/attention")["items"], json!([]));
}

#[test]
fn a_task_that_is_done_over_is_not_cleared_by_its_earlier_follow_up() {
    let project = Project::new(ONE);
    project.run(&[("agent", &format!("{DRAFT}; if on 1.f1; then {BUILD}; fi")), GATE]).expect(0, &[]);
    project.sh("git rebase --quiet --onto main donegate/work~ donegate/work; git switch --quiet main");
    project.run(&[("agent", DRAFT), GATE]).expect(1, &[]);
    assert_eq!(strings(&project.report()["unbuilt"]), [IDEA]);
}

#[test]
fn the_draft_of_a_task_that_does_not_land_is_in_the_report_and_one_item() {
    let kill = r#"kill -KILL "$(grep -om1 '"pid":[0-9]*' "$DONEGATE_HOME"/leases/plan-* | cut -d: -f2)""#;
    for (ending, outcome) in [
        ("true", "incomplete: 1 quarantined"),
        ("exit 7", "incomplete: 1 quarantined"),
        (&format!("{}; sleep 600", kill.replace("KILL", "TERM")), "interrupted: 1 interrupted"),
        (kill, "interrupted: 1 interrupted"),
    ] {
        let project = Project::new(ONE);
        project.run(&[("agent", &format!("{DRAFT}; {ending}")), ("fixer", "true"), ("gate", "false")]);
        project.await_outcome(outcome);
        assert_eq!(strings(&project.report()["unbuilt"]), [IDEA], "{ending}");
        let items = eventually("the item", || Some(project.attention("run-end")).filter(|items| !items.is_empty()));
        assert_eq!((items.len(), strings(&items[0]["artifacts"])), (1, vec![IDEA]), "{ending}");
    }
}

#[test]
fn a_quarantined_task_is_not_charged_with_what_the_next_makes_in_its_worktree() {
    let project = Project::with_settings(APART, json!({"infraRetries": 0}));
    let agent = format!("if on 1; then {DRAFT}; exit 7; fi; draft scripts/helper.sh");
    project.run(&[("agent", &agent), GATE]).expect(1, &[]);
    assert_eq!(project.outcome(), "incomplete: 1 quarantined, 2 landed");
    assert_eq!(strings(&project.report()["unbuilt"]), [IDEA]);
    let first = project.get(&format!("/runs/{}-1", project.report()["topicId"].as_str().unwrap()));
    assert_eq!(first["artifacts"].as_array().unwrap().len(), 1, "{first}");
}

#[test]
fn a_quarantined_draft_stays_loud_until_it_is_made_again_or_ratified() {
    let quarantined = || {
        let project = Project::new(ONE);
        project.run(&[("agent", DRAFT), ("fixer", "true"), ("gate", "false")]).expect(1, &[IDEA]);
        project
    };
    for (retry, items) in [(WORK, 1), (&format!("{DRAFT}; {BUILD}"), 0)] {
        let project = quarantined();
        project.run(&[("agent", retry), GATE]).expect(0, &[]);
        assert_eq!((strings(&project.report()["unbuilt"]).len(), project.attention("run-end").len()), (0, items));
    }
    for task in ["", "-1"] {
        let project = quarantined();
        project.ratify_all(&format!("{}{task}", project.report()["topicId"].as_str().unwrap()));
        eventually("the report", || (project.report()["unbuilt"] == json!([])).then_some(()));
        assert!(project.attention("run-end").is_empty());
    }
}

#[test]
fn plan_from_builds_what_a_run_left() {
    let project = Project::from_a_run("draft docs/specs/idea.md");
    // To name it does not declare it, and the draft is there though it was never committed.
    project.run(&[("agent", &format!("test -s docs/specs/idea.md; {WORK}")), GATE]).expect(1, &[]);
    assert_eq!(strings(&project.report()["unbuilt"]), [IDEA]);
    assert_eq!(project.get("/runs/1")["unbuilt"], 1);
    project.run(&[("agent", BUILD), GATE]).expect(0, &[]);
    assert!(project.landed_files().contains(IDEA));
    assert_eq!(project.get("/attention")["items"], json!([]));
    project.cli(&["explain", IDEA, "--run", "1"]).expect(0, &["a plan built it"]);
}

#[test]
fn plan_from_closes_the_runs_item_once_all_of_it_is_built_or_ratified() {
    let project = Project::from_a_run("draft docs/specs/idea.md docs/specs/later.md");
    project.run(&[("agent", &format!("if on 1; then {BUILD}; else {WORK}; fi")), GATE]).expect(1, &[]);
    assert_eq!((&project.get("/runs/1")["unbuilt"], project.attention("run-end").len()), (&json!(1), 2));
    project.ratify_all(project.report()["topicId"].as_str().unwrap());
    project.await_outcome("completed: 1 landed, 2 landed, 2.f1 landed");
    assert!(project.attention("run-end").is_empty());
}

#[test]
fn the_way_to_merge_over_an_inherited_draft_loses_nothing() {
    for state in ["", "git add docs"] {
        let project = Project::from_a_run(&format!("draft docs/specs/idea.md notes.txt; {state}"));
        let before = project.sh("echo my own words >>docs/specs/idea.md; git status --porcelain");
        let ran = project.run(&[("agent", &format!("{BUILD}; echo Built. >>docs/specs/idea.md")), GATE]);
        assert_eq!(project.sh("git status --porcelain"), before);
        project.sh(ran.expect(0, &[]).stdout.lines().last().unwrap());
        assert_eq!(project.sh("git status --porcelain; tail -1 docs/specs/idea.md"), "?? notes.txt\nBuilt.\n");
        assert!(project.sh("git stash show --patch --include-untracked").contains("my own words"));
        assert!(!project.cli(&["plan", "status"]).stdout.contains("stash"));
    }
}

#[test]
fn one_task_cannot_switch_the_gate_off_for_the_next() {
    let project = Project::new(TWO);
    let off = json!({"autonomousSessions": {"completionDiscipline": {"scopeAccretion": {"enabled": false}}}});
    let agent = format!(
        "if on 1; then mkdir .donegate; echo '{off}' >.donegate/config.json; elif on 2; then draft docs/specs/a.md; fi"
    );
    project.run(&[("agent", &agent), GATE]).expect(1, &[]);
    assert_eq!(strings(&project.report()["unbuilt"]), ["docs/specs/a.md"]);
}

#[test]
fn a_task_that_ends_its_own_run_does_not_land() {
    let project = Project::new(ONE);
    project.run(&[("agent", &format!("donegate end; {DRAFT}")), GATE]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", "ended early");
}

#[test]
fn a_hiccup_in_the_ceremony_is_retried_and_sends_no_follow_up() {
    let project = Project::new(ONE);
    let gate = format!(r#"if [ "$(wc -l <"$HOME/gate.calls")" = 2 ]; then echo {INFRA}; exit 1; fi"#);
    project.run(&[("agent", "draft scripts/helper.sh"), ("gate", &gate)]).expect(0, &["gate-red-env"]);
    assert_eq!([project.outcome(), project.calls("agent")], ["completed: 1 landed", "1"]);
}
