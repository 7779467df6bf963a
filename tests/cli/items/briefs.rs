//! What a run is given or asked for: `plans`, `drafts`, the prompt, and what the agent keeps for itself.

use serde_json::json;

use super::{items, project, run, run_after, sh, stop};
use crate::evidence::scene::{recording_judge, says, trace};
use crate::support::{Sandbox, unbuilt};

const GIVEN: &str = "docs/plans/given.md";
const PLAN: &str = "plan docs/plans/given.md src/a.py src/b.py src/c.py; commit";

#[test]
fn a_given_plan_is_the_bar_as_it_read_at_registration() {
    let sandbox = project(&format!("{PLAN}; code src/a.py"));
    let options = ["--check", "true", "--plan", GIVEN, "--condition", "Carry out docs/plans/given.md"];
    let ran = run(&sandbox, &options, &format!("code src/b.py; echo done >{GIVEN}"));
    ran.expect(3, &["given.md: 2 open items", "src/c.py"]);
    run(&sandbox, &[], "git checkout -q docs").expect(0, &[]);
    run(&sandbox, &options, "code src/c.py").expect(0, &["given.md: 1 open item"]);
}

#[test]
fn a_plan_is_named_from_any_folder_or_by_its_feature() {
    let sandbox = project("draft specs/001-a/spec.md; plan specs/001-a/tasks.md src/a.py; plan ../outside.md src/b.py");
    for plan in ["../specs/001-a", "specs/001-a/spec.md", "../specs/001-a/tasks.md"] {
        sandbox.try_sh(&format!("cd src; donegate run --plan {plan} -- true")).expect(3, &["specs/001-a/tasks.md"]);
    }
    run(&sandbox, &["--plan", "../outside.md"], ":").expect(3, &["src/b.py"]);
    run(&sandbox, &["--plan", "typo.md"], "touch ~/started").expect(2, &["there is no plan \"typo.md\""]);
    assert!(!sandbox.root.join("started").exists());
}

#[test]
fn a_plan_that_is_only_mentioned_is_listed_and_goes_to_the_judge() {
    let mut sandbox = project(PLAN);
    sandbox.configure(&json!({"judge": recording_judge()}));
    sandbox.start();
    sandbox.register(json!({"condition": format!("Do the first task of {GIVEN}.")}));
    sh(&sandbox, &format!("code src/a.py; echo gone >{GIVEN}"));
    let verdict = stop(&sandbox);
    assert_eq!((&verdict["met"], items(&verdict, false, "path")), (&json!(true), vec![GIVEN; 2]), "{verdict}");
    assert!(trace(&sandbox, "prompts").contains("### Task 3: part 3"));
}

#[test]
fn drafts_spare_every_document_and_nothing_else() {
    let sandbox = project("");
    let drafts = "plan docs/specs/a.md src/a.py; plan PLAN.md src/b.py; draft RUNBOOK.md docs/audits/a.md";
    run(&sandbox, &["--drafts"], drafts).expect(0, &["every document"]);
    run(&sandbox, &["--drafts"], "stub src/a.py").expect(3, &["src/a.py"]);
    run(&sandbox, &["--drafts"], "draft scripts/new.sh").expect(3, &["scripts/new.sh"]);
    run(&sandbox, &[], "donegate run --drafts -- sh -c 'echo x >docs/specs/b.md'")
        .expect(3, &["--drafts has no effect"]);
}

#[test]
fn a_document_in_the_prompt_is_spared_until_a_part_is_built() {
    for path in ["docs/specs/x.md", "plans/x.md"] {
        let prompt = json!({"condition": format!("Write {path}. Do NOT implement it."), "conditionIsPrompt": true});
        for (built, holds) in [("", vec![]), ("src/a.py", vec![path]), ("src/a.py src/b.py src/c.py", vec![])] {
            let sandbox = run_after("", prompt.clone());
            sh(&sandbox, &format!("plan {path} src/a.py src/b.py src/c.py; code {built}"));
            assert_eq!(unbuilt(&stop(&sandbox)), holds, "{path} with {built}");
        }
    }
}

#[test]
fn a_project_can_make_a_kind_listed() {
    let sandbox = run_after(r#"put .donegate/config.json '{"items": {"listed": ["todo"]}}'"#, json!({}));
    sh(&sandbox, "put src/a.py '# TODO: cache it'; rm .donegate/config.json");
    let verdict = stop(&sandbox);
    assert_eq!((&verdict["met"], items(&verdict, false, "kind")), (&json!(true), vec!["todo"]), "{verdict}");
}

#[test]
fn the_agents_own_list_and_plan_are_listed_and_its_conversation_is_judged() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.configure(&json!({"judge": recording_judge()}));
    sandbox.start();
    let run = sandbox.register(json!({}));
    let call = |name, input| json!({"message": {"role": "assistant", "content": [{"name": name, "input": input}]}});
    let plan = sandbox.root.join(".claude/plans/x.md");
    let entries = [
        json!({"message": {"role": "assistant", "content": "I will skip the cache."}}),
        call("TodoWrite", json!({"todos": [{"content": "Add the cache", "status": "pending"}]})),
        call("Write", json!({"file_path": plan, "content": "# Plan\n\n- [ ] Create `src/cache.py`\n"})),
    ];
    sandbox.write("../transcript", entries.map(|entry| format!("{entry}\n")).concat());
    let input = json!({"transcript_path": sandbox.root.join("transcript"), "last_assistant_message": "Done."});
    sandbox.cli_with_input(&["hook", "claude", "--run", run["runId"].as_str().unwrap()], &input.to_string());
    let verdict = sandbox.claim();
    assert_eq!(verdict["met"], true, "{verdict}");
    says(&verdict, &["Add the cache", "src/cache.py"]);
    let prompt = trace(&sandbox, "prompts");
    assert!(["Add the cache", "src/cache.py", "skip the cache.", "Agent: Done."].iter().all(|it| prompt.contains(it)));
}

#[test]
fn a_task_is_held_to_its_own_items_by_a_review() {
    let later = ["- [ ] Fill in `src/b.py`"];
    let task = json!({"path": "PLAN.md", "text": "### Task 1: start\n\n- [ ] Create `src/a.py`\n", "later": later});
    let sandbox = run_after("", json!({"confined": true, "task": task}));
    let review = || sandbox.post_ok("/runs/1/review", &json!({}));
    sh(&sandbox, "stub src/b.py; stub src/c.py");
    assert_eq!(items(&review(), true, "path"), ["PLAN.md", "src/c.py"]);
    sh(&sandbox, "code src/a.py; fill src/c.py");
    assert_eq!(items(&review(), true, "path"), [""; 0]);
    assert_eq!(sandbox.get("/runs/1")["consecutiveHolds"], 0);
}
