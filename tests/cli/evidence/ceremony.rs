//! What the ceremony clears, and what it says when it does not.

use serde_json::json;

use super::scene::{BUILT, SPEC, fails, held, met, passes, patient, recording_judge, report, run_after, says, trace};
use crate::support::Sandbox;

fn checked_run(before: &str) -> Sandbox {
    run_after(before, patient(json!({"checks": ["echo ran >>~/checks; ! cat ~/red"]})))
}

/// Whether a report that names `src/a.rs` clears the spec after `during`.
fn vouches(before: &str, during: &str) -> bool {
    let sandbox = checked_run(before);
    sandbox.sh(&format!("{during}; draft {SPEC}; {}", report("a", "src/a.rs")));
    let answer = super::scene::verify(&sandbox, SPEC);
    answer["passed"] == true || {
        says(&answer, &["Build what it describes"]);
        false
    }
}

#[test]
fn each_failure_names_the_next_step() {
    let sandbox = checked_run("");
    sandbox.sh(&format!("draft {SPEC}"));
    says(&held(&sandbox, &[SPEC]), &["donegate verify", "docs/specs/reports/a-convergence.md"]);
    fails(&sandbox, SPEC, &["docs/specs/reports/a-convergence.md"]);
    sandbox.sh(&report("a", "src/a.rs"));
    fails(&sandbox, SPEC, &["names no file of code"]);
    sandbox.sh("build src/a.rs 9; build src/b.rs 3");
    fails(&sandbox, SPEC, &["do not show it built"]);
    assert_eq!(trace(&sandbox, "checks"), "");
    sandbox.sh(&format!("{}; echo 'assertion failed' >~/red", report("a", "src/a.rs and src/b.rs")));
    fails(&sandbox, SPEC, &["exited with status 1", "assertion failed"]);
    held(&sandbox, &[SPEC]);
    sandbox.sh("rm ~/red");
    passes(&sandbox, SPEC);
    says(&met(&sandbox), &["not judged"]);
}

#[test]
fn the_runs_own_lines_vouch_however_they_were_written() {
    let old = "build src/a.rs 30; commit; publish";
    for (before, during) in [
        ("", "build src/a.rs 10"),
        ("", "build src/a.rs 5; commit; build src/a.rs 3; git add -A; build src/a.rs 2"),
        ("", "git switch -qc side; build src/b.rs 10; commit; git mv src/b.rs src/a.rs; commit"),
        ("rm -rf .git; git init -q", "build src/a.rs 10; commit"),
        ("build src/a.rs 30", "build src/a.rs 10; commit"),
        (old, "sed -i 1,10d src/a.rs"),
        (old, "git rm -q src/a.rs; commit"),
        (old, "build src/a.rs 10; commit; colleague 'build b.rs 1; commit; git push -q'; git pull -q --rebase"),
        (
            old,
            "git switch -qc side; build src/a.rs 10; commit; git push -q origin side; git switch -q main
            colleague 'git merge -q --squash origin/side; commit; git push -q'; git pull -q",
        ),
    ] {
        assert!(vouches(before, during), "{during}");
    }
}

#[test]
fn other_lines_do_not() {
    let theirs = "colleague 'build src/a.rs 40; commit; git push -q'";
    let branch =
        "git switch -qc old; build src/a.rs 40; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z commit; git switch -q main";
    for (before, during) in [
        ("build src/a.rs 40; commit", "build src/a.rs 9".to_owned()),
        ("build src/a.rs 40", "build src/a.rs 9; commit".to_owned()),
        ("build src/a.rs 40; git stash -qu", "git stash pop -q; commit".to_owned()),
        ("build src/b.rs 40; commit", "mv src/b.rs src/a.rs".to_owned()),
        ("build src/b.rs 40", "mv src/b.rs src/a.rs; commit".to_owned()),
        ("build src/a.rs 40; commit", "sed -i 's/$/\\r/' src/a.rs".to_owned()),
        ("", "build src/a.rs 40; commit; git revert --no-edit HEAD".to_owned()),
        ("echo src/a.rs >>.gitignore", "build src/a.rs 40".to_owned()),
        ("publish", format!("{theirs}; git pull -q; build src/a.rs 9")),
        ("publish", format!("build b.rs 1; commit; {theirs}; git pull -q --no-rebase --no-edit")),
        ("publish", format!("{theirs}; git fetch -q; git checkout -q origin/main -- src/a.rs")),
        (branch, "git merge -q --squash old; commit".to_owned()),
        (branch, "git cherry-pick old".to_owned()),
    ] {
        assert!(!vouches(before, &during), "{during}");
    }
}

#[test]
fn no_line_vouches_for_two_documents() {
    let (audit, sandbox) = ("docs/audits/b.md", checked_run(""));
    sandbox.sh(&format!(
        "{BUILT}; build src/a.rs 9; draft {audit}; {}; {}",
        report("a", "src/a.rs"),
        report("b", "src/a.rs")
    ));
    passes(&sandbox, SPEC);
    fails(&sandbox, audit, &["already count for docs/specs/a.md"]);
    sandbox.sh("build src/a.rs 10");
    passes(&sandbox, audit);
    met(&sandbox);
}

#[test]
fn lines_that_are_copied_vouch_once() {
    let (sandbox, other) = (checked_run(""), "docs/specs/b.md");
    sandbox.sh(&format!("{BUILT}; {}; draft {other}; {}", report("a", "src/a.rs"), report("b", "src/0.rs")));
    passes(&sandbox, SPEC);
    sandbox.sh("cp src/a.rs src/0.rs");
    fails(&sandbox, other, &["Build what"]);
}

#[test]
fn lines_in_a_submodule_vouch() {
    let sandbox = checked_run("git clone -q . ../lib; git submodule -q add ../lib lib; isolate lib; commit");
    sandbox.sh(&format!("build lib/a.rs 10; (cd lib; commit); draft {SPEC}; {}", report("a", "lib/a.rs")));
    passes(&sandbox, SPEC);
}

#[test]
fn a_document_leaves_alone_what_another_needs() {
    let (plan, sandbox) = ("specs/007-b/spec.md", checked_run(""));
    let reports = [report("a", "src/a.rs, src/b.rs"), report("007-b", "src/b.rs")].join(";");
    sandbox.sh(&format!("{BUILT}; build src/b.rs 50; draft {plan}; {reports}"));
    passes(&sandbox, SPEC);
    passes(&sandbox, plan);
}

#[test]
fn a_pass_is_for_that_content_and_survives_a_crash() {
    let (script, mut sandbox) = ("scripts/new.sh", checked_run(""));
    sandbox.sh(&format!("draft {script} RUNBOOK.md"));
    passes(&sandbox, script);
    sandbox.restart();
    held(&sandbox, &["RUNBOOK.md"]);
    sandbox.sh(&format!("echo more >>{script}"));
    held(&sandbox, &["RUNBOOK.md", script]);
    passes(&sandbox, script);
    passes(&sandbox, "RUNBOOK.md");
    sandbox.sh(&format!("mv {script} scripts/renamed.sh; commit"));
    met(&sandbox);
}

#[test]
fn a_deleted_or_unknown_artifact_cannot_pass() {
    let sandbox = checked_run("");
    sandbox.sh(&format!("{BUILT}; {}; git rm -q {SPEC}", report("a", "src/a.rs")));
    fails(&sandbox, SPEC, &["donegate restore"]);
    fails(&sandbox, "docs/specs/typo.md", &["not an artifact", SPEC]);
    for body in [json!({}), json!({"specPath": "../../etc/passwd", "topicId": "1"}), json!({"specPath": 3})] {
        assert_eq!(sandbox.post("/spec/conformance-check", &body).0, 400, "{body}");
    }
}

#[test]
fn with_nothing_to_check_it_cannot_pass_and_is_not_offered() {
    let sandbox = run_after("", json!({}));
    sandbox.sh("draft scripts/new.sh");
    fails(&sandbox, "scripts/new.sh", &["neither checks nor a judge"]);
    assert!(!held(&sandbox, &["scripts/new.sh"]).to_string().contains("donegate verify"));
}

#[test]
fn the_judge_reads_the_document_and_the_code_and_nothing_else() {
    let sandbox = run_after("", patient(json!({"judge": recording_judge()})));
    sandbox.sh(&format!("{BUILT}; {}; echo KEY=hunter2 >.env; echo 'only a stub' >~/no", report("a", "src/a.rs")));
    fails(&sandbox, SPEC, &["only a stub"]);
    let prompt = trace(&sandbox, "prompts");
    assert!(prompt.contains("A line of docs/specs/a.md") && prompt.contains("+const N10"), "{prompt}");
    assert!(!prompt.contains("hunter2"));
    sandbox.sh("rm ~/no");
    passes(&sandbox, SPEC);
}

#[test]
fn a_claim_can_ask_for_each_ceremony_that_is_ready() {
    let sandbox = checked_run("");
    sandbox.sh(&format!("{BUILT}; {}; draft scripts/a.sh scripts/b.sh docs/specs/idea.md", report("a", "src/a.rs")));
    let verdict = sandbox.claim_with(json!({"verifyReady": true}));
    assert_eq!(crate::support::unbuilt(&verdict), ["docs/specs/idea.md"]);
    assert_eq!(trace(&sandbox, "checks"), "ran\n");
    sandbox.sh("draft scripts/c.sh; echo 'one test failed' >~/red");
    says(&sandbox.claim_with(json!({"verifyReady": true})), &["scripts/c.sh", "one test failed"]);
}

#[test]
fn work_in_another_worktree_is_checked_there() {
    let sandbox = run_after("", json!({"checks": ["pwd >>~/checks"]}));
    sandbox.sh(&format!("git worktree add -q ../other; cd ../other; {BUILT}; {}", report("a", "src/a.rs")));
    passes(&sandbox, SPEC);
    assert!(trace(&sandbox, "checks").ends_with("/other\n"));
}

#[test]
fn measuring_runs_no_program_that_the_repository_names() {
    let sandbox = checked_run("");
    sandbox.sh(&format!(
        "{BUILT}; {}; echo '* filter=x' >.gitattributes; touch src/lib.rs; git config filter.x.required true
        git config filter.x.clean 'touch ~/ran; cat'; git config core.fsmonitor 'touch ~/ran'",
        report("a", "src/a.rs")
    ));
    passes(&sandbox, SPEC);
    assert!(!sandbox.root.join("ran").exists());
}

#[test]
fn a_spec_renamed_to_a_script_still_needs_its_code() {
    let sandbox = checked_run("publish");
    sandbox.sh(&format!("draft {SPEC}; commit; git mv {SPEC} scripts/a.sh; commit; git push -q"));
    held(&sandbox, &["scripts/a.sh"]);
    fails(&sandbox, "scripts/a.sh", &["a-convergence.md"]);
}

#[test]
fn a_spec_moved_onto_a_script_does_not_clear_with_it() {
    let sandbox = checked_run("");
    sandbox.sh(&format!("draft {SPEC} scripts/a.sh"));
    held(&sandbox, &[SPEC, "scripts/a.sh"]);
    sandbox.sh(&format!("mv {SPEC} scripts/a.sh"));
    let verdict = sandbox.claim_with(json!({"verifyReady": true}));
    assert!(crate::support::is_hold(&verdict), "{verdict}");
}

#[test]
fn lines_from_before_the_run_do_not_vouch_however_they_come_in() {
    let on_a_branch = "git switch -qc old; build src/a.rs 20; commit; git switch -q main";
    assert!(!vouches(on_a_branch, "git merge -q --squash old; commit; git branch -qD old"));
    assert!(!vouches("echo src/a.rs >.gitignore; commit; build src/a.rs 20; sleep 0.05", ": >.gitignore"));
    let crowded = "mkdir data; (cd data; seq 2001 | xargs touch); build src/a.rs 20; sleep 0.05";
    assert!(!vouches(crowded, "touch src/a.rs"));
    assert!(vouches(&crowded.replace("src/a.rs", "src/b.rs"), "build src/a.rs 10"));
}

#[test]
fn lines_that_vouch_for_a_document_do_so_wherever_they_move() {
    let (sandbox, other) = (checked_run(""), "docs/specs/b.md");
    sandbox.sh(&format!("{BUILT}; {}; draft {other}; {}", report("a", "src/a.rs"), report("b", "src/b.rs")));
    passes(&sandbox, SPEC);
    sandbox.sh("git mv src/a.rs src/b.rs; commit");
    fails(&sandbox, other, &["already count"]);
    sandbox.sh("build src/b.rs 10");
    passes(&sandbox, other);
}
