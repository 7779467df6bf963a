//! The entry for pre-commit, under pre-commit itself.

use super::*;
use crate::operator::fixtures::tool::installed_at;

#[test]
#[ignore = "needs pre-commit: run .ci/run"]
fn pre_commit_refuses_to_push_an_unfinished_branch() {
    let pre_commit = installed_at("git-hooks/bin/pre-commit");
    let sandbox = unfinished(&format!("cp '{CONTRIB}/pre-commit/config.yaml' .pre-commit-config.yaml"));
    sandbox.sh(&format!(
        "git switch -q main; publish; git config --unset core.hooksPath; {pre_commit} install --hook-type pre-push"
    ));
    // The remote has the TODO already, and the branch that is pushed is not the one that is checked out.
    sandbox.sh("git switch -q work; build src/x.rs 2; commit; git switch -q main");
    sandbox.try_sh("git push -q origin work").expect(1, &["a.py:1: TODO: later"]);
    sandbox.sh("git switch -q work; echo 'x = 2' >a.py; commit; echo '# TODO: not pushed' >c.py");
    sandbox.try_sh("git push -q origin work").expect(0, &["Passed"]);
    sandbox.try_sh(&format!("{pre_commit} run --hook-stage manual")).expect(1, &["c.py:1"]);
}
