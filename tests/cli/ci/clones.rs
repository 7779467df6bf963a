//! Clones that lack a part of the change.

use super::*;

#[test]
fn a_shallow_clone_fetches_no_more_than_it_needs() {
    let sandbox = unfinished("for n in $(seq 60); do git commit -q --allow-empty -m $n; done");
    let ran = sandbox.try_sh(&format!("{}; GITHUB_BASE_REF=main donegate check --fetch", shallow_clone("work")));
    ran.expect(3, &["a.py:1", "1 file left"]);
    assert_eq!(sandbox.sh("git -C ../ci rev-parse --is-shallow-repository"), "true\n");

    sandbox.sh("for n in $(seq 60); do git commit -q --allow-empty -m $n; done");
    let clone = shallow_clone("work");
    sandbox.try_sh(&format!("{clone}; donegate check --fetch --base origin/main")).expect(3, &["1 file left"]);
    sandbox
        .try_sh(&format!("{clone}; GITHUB_BASE_REF=gone donegate check --fetch"))
        .expect(2, &["origin/gone, is not in this clone, and git failed"]);
}

#[test]
fn the_merge_of_a_ci_is_fetched_from_a_depth_of_one() {
    let sandbox = unfinished("");
    sandbox.sh("git switch -qc merged main; git merge -q --no-edit work");
    let variables = "GITHUB_BASE_REF=main GITHUB_REF=refs/pull/7/merge GITHUB_SHA=$(git rev-parse HEAD)";
    sandbox
        .try_sh(&format!("{}; {variables} donegate check --fetch", shallow_clone("merged")))
        .expect(3, &["a.py:1", "1 file left"]);
}

#[test]
fn an_older_merge_base_is_not_taken_for_one_behind_the_cut() {
    let sandbox = Sandbox::with_repo();
    // `side` leads from the tip of `main` to the first commit in two steps, and the way to where `work` left is longer.
    sandbox.sh("git branch side; echo '# TODO: theirs' >b.py; commit; git branch work
        for n in 1 2 3 4; do git commit -q --allow-empty -m $n; done
        git switch -q side; build src/side.rs 1; commit; git switch -q main; git merge -q --no-edit side
        git switch -q work; build src/work.rs 1; commit
        git clone -q --depth 3 --no-single-branch file://$PWD ../ci");
    let refused = sandbox.try_sh("cd ../ci; GITHUB_BASE_REF=main donegate check");
    let remedy = refused.expect(2, &["too shallow"]).stderr.split('`').nth(1).unwrap();
    sandbox.try_sh(&format!("cd ../ci; {remedy}; GITHUB_BASE_REF=main donegate check")).expect(0, &["of 1 file"]);
}

#[test]
fn a_job_that_has_only_the_base_checked_out_never_passes_on_it() {
    let sandbox = unfinished("");
    sandbox.write("../event.json", json!({"pull_request": {"head": {"sha": head(&sandbox)}}}).to_string());
    let job = format!("{}; export GITHUB_BASE_REF=main GITHUB_EVENT_PATH=~/event.json", shallow_clone("main"));
    sandbox.try_sh(&format!("{job}; donegate check")).expect(2, &["no change to check"]);

    let job = format!("{job} GITHUB_EVENT_NAME=pull_request_target");
    let refused = sandbox.try_sh(&format!("{job}; donegate check"));
    let remedy = refused.expect(2, &["is not in this clone"]).stderr.split('`').nth(1).unwrap();
    sandbox.try_sh(&format!("{job}; {remedy}; donegate check")).expect(3, &["a.py:1", "1 file left"]);
}

#[test]
fn a_file_that_the_job_left_is_no_change() {
    let job = format!("{}; echo x >download; GITHUB_BASE_REF=main donegate check", shallow_clone("main"));
    unfinished("").try_sh(&job).expect(2, &["no change to check"]);
}

#[test]
fn a_tag_does_not_stand_in_for_the_base() {
    let sandbox = unfinished("");
    sandbox.sh("git tag origin/main; build src/more.rs 1; commit; git clone -q . ../ci");
    sandbox.try_sh("cd ../ci; GITHUB_BASE_REF=main donegate check").expect(3, &["a.py:1"]);
}

#[test]
fn a_fetch_finds_a_base_that_is_no_local_branch_whatever_it_is_called() {
    let sandbox = unfinished("");
    sandbox.sh("git branch -m main stable; git switch -q stable");
    for flags in ["", "--base stable"] {
        sandbox
            .try_sh(&format!("{}; donegate check --fetch {flags}", shallow_clone("work")))
            .expect(3, &["a.py:1", "against origin/stable"]);
    }
}

#[test]
fn the_changes_own_branch_is_not_guessed_for_its_base() {
    let sandbox = unfinished("");
    for clone in ["git clone -q . ~/ci; cd ~/ci".to_owned(), shallow_clone("work")] {
        for flags in ["", "--fetch"] {
            sandbox
                .try_sh(&format!(
                    "rm -rf ~/ci; {clone}; git remote set-head origin work; echo x >download; donegate check {flags}"
                ))
                .expect(2, &["own branch", "--base"]);
        }
    }
    sandbox.sh("git branch -D main; rm -rf ~/ci; git clone -q . ~/ci");
    sandbox.try_sh("cd ~/ci; build src/x.rs 2; donegate check").expect(0, &["of 1 file"]);
}

#[test]
fn a_hint_names_no_branch_that_was_only_guessed_and_no_other_option() {
    let sandbox = unfinished("");
    sandbox.sh("git branch -m main master; git switch -q master");
    let refused = sandbox.try_sh(&format!("{}; donegate check", shallow_clone("work")));
    let remedy = refused.expect(2, &["cannot tell"]).stderr.split('`').nth(3).unwrap();
    sandbox.try_sh(&format!("cd ~/ci; {remedy}; donegate check")).expect(3, &["a.py:1"]);
    sandbox.try_sh("cd ~/ci; donegate check --defer nosuch").expect(2, &["name one with `--defer`"]);
}
