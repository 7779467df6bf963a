//! Items in holds, at the breaker, in ratifications and at a run's end.

use serde_json::{Value, json};

use super::{items, project, run, run_after, sh, stop};
use crate::evidence::scene::says;
use crate::support::{Sandbox, is_hold, reason, strings, unbuilt};

const PIN: &str = "482913";

fn run_with_pin() -> Sandbox {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    sandbox.cli_with_input(&["pin", "set", "--stdin"], PIN).expect(0, &[]);
    sandbox.register(json!({"checks": ["true"]}));
    sandbox
}

fn ratify(sandbox: &Sandbox, path: &str) -> Value {
    sandbox.post_ok("/autonomous/1/ratify-deferral", &json!({"pin": PIN, "artifacts": [path]}))
}

#[test]
fn a_hold_says_what_is_missing_and_urges_nothing_else() {
    let sandbox = run_after("publish", json!({}));
    sh(
        &sandbox,
        "plan docs/plans/p.md src/a.py src/b.py src/c.py; code src/a.py; stub src/d.py; draft docs/specs/s.md",
    );
    let verdict = stop(&sandbox);
    says(&verdict, &["task 2 creates `src/b.py`, which does not exist", "src/d.py: line", "s-convergence.md"]);
    assert!(!["10 ", "merge ", "push"].iter().any(|word| reason(&verdict).contains(word)), "{}", reason(&verdict));
    sandbox.cli(&["status"]).expect(0, &["src/b.py", "src/d.py:"]);
    sandbox.cli(&["explain", "src/d.py"]).expect(0, &["src/d.py holds", "total", "Write the code"]);
    sandbox.cli(&["verify", "docs/plans/p.md"]).expect(1, &["src/b.py"]);
}

#[test]
fn finished_work_leaves_nothing_behind_and_says_what_vouches_for_it() {
    let sandbox = project("");
    run(&sandbox, &["--check", "true"], "plan docs/plans/p.md src/a.py; code src/a.py")
        .expect(0, &["changes in src/a.py"]);
    assert_eq!(sandbox.sh("git status --porcelain -uall"), "?? docs/plans/p.md\n?? src/a.py\n");
}

#[test]
fn another_set_of_items_restarts_the_count_and_an_edit_around_one_does_not() {
    let mut sandbox = run_after("", json!({}));
    let count = |sandbox: &Sandbox| stop(sandbox)["scopeAccretion"]["consecutiveHolds"].clone();
    sh(&sandbox, "stub src/a.py");
    assert_eq!(count(&sandbox), 1);
    sh(&sandbox, "sed -i '1i import os' src/a.py");
    sandbox.restart();
    assert_eq!(count(&sandbox), 2);
    sh(&sandbox, "stub src/a.py second");
    assert_eq!([count(&sandbox), count(&sandbox), count(&sandbox)], [1, 2, 3]);
    assert!(!is_hold(&stop(&sandbox)));
    let item = &sandbox.attention("breaker")[0];
    assert!(strings(&item["artifacts"]) == ["src/a.py"] && item["text"].as_str().unwrap().contains("second"), "{item}");
    assert!(sandbox.attention("run-end").is_empty());
}

#[test]
fn ratifying_a_path_defers_the_items_that_it_has_then() {
    let mut sandbox = run_with_pin();
    sh(&sandbox, "stub src/a.py; plan docs/plans/p.md src/b.py");
    ratify(&sandbox, "src/a.py");
    ratify(&sandbox, "docs/plans/p.md");
    sandbox.restart();
    assert_eq!(sandbox.get("/runs/1")["unbuilt"], 0);
    sh(&sandbox, "stub src/a.py later");
    let verdict = stop(&sandbox);
    assert_eq!((unbuilt(&verdict), items(&verdict, true, "kind")), (vec!["src/a.py"], vec!["stub"]));
}

#[test]
fn items_outlast_the_run_until_they_are_deferred() {
    let mut sandbox = run_with_pin();
    sh(&sandbox, "stub src/a.py");
    assert_eq!(sandbox.end("1")["unbuiltEnumerated"], 1);
    sh(&sandbox, "rm src/a.py");
    sandbox.restart();
    assert_eq!(unbuilt(&sandbox.claim()), ["src/a.py"]);
    assert_eq!(strings(&sandbox.attention("run-end")[0]["artifacts"]), ["src/a.py"]);
    ratify(&sandbox, "src/a.py");
    assert!(sandbox.attention("run-end").is_empty() && sandbox.get("/runs/1")["unbuilt"] == 0);
}

#[test]
fn a_neighbours_stub_never_becomes_this_runs() {
    let sandbox = run_after("git worktree add -q ../other", json!({}));
    sandbox.register(json!({"topicId": "2", "workDir": sandbox.root.join("other")}));
    sh(&sandbox, "cd ../other; stub src/a.py; commit; stub src/b.py");
    assert_eq!(sandbox.end("2")["unbuiltEnumerated"], 2);
    sh(&sandbox, "cd ../other; code src/a.py src/b.py; stub src/c.py");
    assert_eq!(unbuilt(&stop(&sandbox)), ["src/c.py"]);
}

#[test]
fn a_stub_that_two_runs_could_claim_holds_neither() {
    let sandbox = run_after("git worktree add -q ../other; git worktree add -q ../third", json!({}));
    sandbox.register(json!({"topicId": "2", "workDir": sandbox.root.join("other")}));
    sh(&sandbox, "cd ../third; stub src/a.py; commit; stub src/b.py");
    assert_eq!(sandbox.end("2")["unbuiltEnumerated"], 0);
    assert_eq!(stop(&sandbox)["met"], true);
}

#[test]
fn a_deferral_of_items_can_be_taken_back() {
    for has_ended in [false, true] {
        let sandbox = run_with_pin();
        sh(&sandbox, "stub src/a.py");
        has_ended.then(|| sandbox.end("1"));
        ratify(&sandbox, "src/a.py");
        sandbox.post_ok("/autonomous/1/revoke-deferral", &json!({"pin": PIN, "all": true}));
        assert_eq!(unbuilt(&stop(&sandbox)), ["src/a.py"]);
    }
}

#[test]
fn a_draft_that_is_added_later_joins_its_plan() {
    let sandbox = run_after("", json!({}));
    sh(&sandbox, "draft docs/specs/idea.md");
    assert_eq!(unbuilt(&stop(&sandbox)), ["docs/specs/idea.md"]);
    sh(&sandbox, "plan docs/superpowers/plans/cache.md src/a.py; code src/a.py");
    stop(&sandbox);
    sh(&sandbox, "draft docs/superpowers/specs/cache-design.md");
    assert_eq!(unbuilt(&stop(&sandbox)), ["docs/specs/idea.md"]);
}

#[test]
fn the_end_finds_a_stub_that_no_event_told_of() {
    let sandbox = run_after("code src/a.py; commit; ln src/a.py ../other-name.py", json!({}));
    sh(&sandbox, "stub ../other-name.py");
    assert_eq!(sandbox.end("1")["unbuiltEnumerated"], 1);
}

#[test]
fn a_large_work_tree_is_read_after_registration_and_tells_older_lines_apart() {
    // Long names make the index large with few files.
    let many = "d=$(printf 'x%.0s' {1..250}); mkdir -p $d/$d/$d/$d; (cd $d/$d/$d/$d; seq 2100 | xargs touch); commit";
    let sandbox = run_after(&format!("{many}; stub src/old.py; sleep 0.05"), json!({}));
    sh(&sandbox, "stub src/a.py");
    assert_eq!(unbuilt(&stop(&sandbox)), ["src/a.py"]);
    sh(&sandbox, "code src/old.py; commit");
    assert_eq!(unbuilt(&stop(&sandbox)), ["src/a.py"]);
}

#[test]
fn a_claim_reflects_the_write_just_before_it() {
    let sandbox = run_after("", json!({}));
    for number in 0..40 {
        sandbox.write(&format!("src/new{number}/deep/a.py"), "def total():\n    raise NotImplementedError\n");
        assert_eq!(unbuilt(&sandbox.claim()).len(), number + 1);
    }
}
