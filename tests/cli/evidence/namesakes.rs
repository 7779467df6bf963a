//! A file that lands at an artifact's path: the run's own as reviewers left it, or somebody else's.

use serde_json::json;

use super::landed::{MERGE, lands, stays};
use super::scene::{BUILT, ON_A_BRANCH, SPEC, held, run_after, says};
use crate::support::deleted;

const THEIRS: &str = "colleague 'draft docs/specs/a.md; build src/theirs.rs 40; commit; git push -q'";
const SQUASH: &str = "colleague 'git merge -q --squash origin/side; commit; git push -q'";
const DELETE_BRANCH: &str = "colleague 'git push -q origin :side'";

fn review(edit: &str) -> String {
    format!("colleague 'git switch -q side; {edit}; commit; git push -q; git switch -q main'")
}

#[test]
fn a_colleagues_file_of_the_same_name_clears_nothing() {
    let sandbox = run_after("publish", json!({}));
    sandbox.sh(&format!("{ON_A_BRANCH}; {THEIRS}"));
    says(&held(&sandbox, &[SPEC]), &["did not grow from this run's"]);
    let pull = "git pull -q --no-rebase --no-edit origin main";
    for then in [
        "git switch -q main; git pull -q".to_owned(),
        format!("{pull} -X theirs; git push -q origin side"),
        "git pull -q --rebase -X ours origin main; git push -qf origin side".to_owned(),
        format!("{pull} || cat ../colleague/{SPEC} >{SPEC}; echo Ours. >>{SPEC}; commit; git push -q origin side"),
    ] {
        stays("publish", &format!("{ON_A_BRANCH}; {THEIRS}; {then}"));
    }
}

#[test]
fn nor_does_one_that_takes_the_place_of_an_uncommitted_draft() {
    for pull in ["rm docs/specs/a.md; git pull -q", "git fetch -q; linger; git reset -q --hard origin/main"] {
        let sandbox = run_after("publish", json!({}));
        let draft = sandbox.sh(&format!("draft {SPEC}; cat {SPEC}"));
        held(&sandbox, &[SPEC]);
        sandbox.sh(&format!("{THEIRS}; {pull}"));
        assert_eq!(deleted(&held(&sandbox, &[SPEC])), [SPEC]);
        sandbox.sh("colleague 'build src/theirs.rs 1; commit; git push -q'; git pull -q");
        held(&sandbox, &[SPEC]);
        assert_eq!(sandbox.sh(&format!("rm {SPEC}; donegate restore {SPEC} >&2; cat {SPEC}")), draft);
    }
}

#[test]
fn a_reviewer_may_edit_it() {
    let edit = review(&format!("sed -i 1d {SPEC}; seq 50 >>{SPEC}; build src/a.rs 1"));
    lands("publish", &format!("{ON_A_BRANCH}; {edit}; {SQUASH}; {DELETE_BRANCH}"));
}

#[test]
fn a_reviewer_may_rewrite_it_where_its_history_can_be_followed() {
    let rewritten = format!("{ON_A_BRANCH}; {}", review(&format!("draft {SPEC}; build src/a.rs 1")));
    lands("publish", &format!("{rewritten}; {MERGE}; {DELETE_BRANCH}"));
    lands("publish", &format!("{rewritten}; {SQUASH}"));
    lands("publish", &format!("{rewritten}; git fetch -q; {SQUASH}; {DELETE_BRANCH}"));
    for way in ["--no-ff --no-commit", "--squash"] {
        let in_the_merge = format!("git merge -q {way} origin/side; draft {SPEC}; commit; git push -q");
        lands("publish", &format!("{ON_A_BRANCH}; colleague '{in_the_merge}'; {DELETE_BRANCH}"));
    }
    lands("publish", &format!("draft {SPEC}; commit; git push -q; colleague 'git pull -q; {BUILT}; git push -q'"));
}

#[test]
fn the_runs_version_may_land_on_top_of_a_colleagues() {
    let merge = "git pull -q --no-rebase --no-edit -X ours origin main; git push -q origin side";
    lands("publish", &format!("{ON_A_BRANCH}; {THEIRS}; {merge}; {SQUASH}"));
}

#[test]
fn a_draft_that_the_operator_finishes_after_the_run_lands() {
    let sandbox = run_after("publish", json!({}));
    sandbox.sh(&format!("draft {SPEC}"));
    sandbox.end("1");
    sandbox.sh(&format!("echo Done. >>{SPEC}; build src/a.rs 10; commit; git push -q"));
    sandbox.cli(&["explain", SPEC]).expect(0, &["It landed"]);
}

#[test]
fn a_squash_is_known_by_the_runs_lines_though_every_file_was_edited() {
    let edit = review(&format!("draft {SPEC}; build src/a.rs 2"));
    lands("publish", &format!("{ON_A_BRANCH}; {edit}; {SQUASH}; {DELETE_BRANCH}"));
    let in_the_same_file = THEIRS.replace("theirs.rs 40", "a.rs 10");
    stays("build src/a.rs 500; commit; publish", &format!("{ON_A_BRANCH}; {in_the_same_file}"));
}

#[test]
fn of_two_drafts_at_one_path_only_the_one_that_landed_is_cleared() {
    let sandbox = run_after("publish", json!({}));
    sandbox.sh(&format!("git switch -qc side; draft {SPEC}; commit; git push -q origin side; git switch -q main"));
    held(&sandbox, &[SPEC]);
    sandbox.sh(&format!("{BUILT}; git push -q"));
    held(&sandbox, &[SPEC]);
    let artifacts = sandbox.get("/runs/1")["artifacts"].take();
    assert_eq!(artifacts.as_array().unwrap().iter().filter(|it| it["state"] == "landed").count(), 1, "{artifacts}");
}
