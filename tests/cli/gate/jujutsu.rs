//! A repository that is driven by a real jj.

use serde_json::json;

use crate::operator::fixtures::tool::installed;
use crate::support::{Sandbox, deleted, unbuilt};

/// What is unbuilt, and what of that is deleted, once `script` has run: the same whether the server saw it or not.
fn expect(script: &str, expected_unbuilt: &[&str], expected_deleted: &[&str]) {
    let jj = installed("jj", "jj").get_program().display().to_string();
    let with_jj =
        |script: &str| format!("jj() {{ JJ_USER=Agent JJ_EMAIL=agent@example.com '{jj}' \"$@\"; }}; {script}");
    for is_down in [false, true] {
        let mut sandbox = Sandbox::with_repo();
        sandbox
            .sh(&with_jj(&format!("{STUB}; jj git init --colocate; draft docs/specs/earlier.md; stub src/earlier.py; jj describe -m earlier; jj new main")));
        sandbox.start();
        sandbox.register(json!({}));
        if is_down {
            sandbox.kill();
        }
        sandbox.sh(&with_jj(script));
        if is_down {
            sandbox.start();
        }
        let verdict = sandbox.claim();
        assert_eq!(
            (unbuilt(&verdict), deleted(&verdict)),
            (expected_unbuilt.into(), expected_deleted.into()),
            "{is_down}"
        );
    }
}

#[test]
#[ignore = "needs jj: run .ci/run"]
fn a_spec_that_is_put_away_at_once_holds() {
    expect("draft docs/specs/a.md; jj describe -m draft; jj new main", &["docs/specs/a.md"], &["docs/specs/a.md"]);
}

#[test]
#[ignore = "needs jj: run .ci/run"]
fn a_spec_in_another_workspace_holds() {
    expect("jj workspace add ../side; cd ../side; draft docs/specs/a.md", &["docs/specs/a.md"], &[]);
}

#[test]
#[ignore = "needs jj: run .ci/run"]
fn an_earlier_change_that_is_taken_up_again_is_not_the_runs() {
    let script = "jj new 'description(glob:\"earlier*\")'; draft docs/specs/a.md; jj describe -m more";
    expect(script, &["docs/specs/a.md"], &[]);
}

const STUB: &str = r"stub() { printf 'def total(rows):\n    raise NotImplementedError\n' >>$1; }";

#[test]
#[ignore = "needs jj: run .ci/run"]
fn a_stub_in_another_workspace_holds_before_a_snapshot_and_after() {
    for then in ["true", "jj status", "jj commit -m stub"] {
        expect(&format!("{STUB}; jj workspace add ../side; cd ../side; stub src/a.py; {then}"), &["src/a.py"], &[]);
    }
}

#[test]
#[ignore = "needs jj: run .ci/run"]
fn what_jj_puts_into_a_workspace_is_not_the_runs() {
    expect("jj workspace add ../side; cd ../side; jj new 'description(glob:\"earlier*\")'; build src/b.rs 3", &[], &[]);
}
