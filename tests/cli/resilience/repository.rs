//! A repository that cannot be read for a while.

use serde_json::json;

use crate::support::{BINARY, FIRST_COMMIT, Sandbox, deleted};

const PUT_AWAY: &str = "git switch -qc side; draft docs/specs/a.md; commit; git switch -q main";

#[track_caller]
fn expect_refusals(sandbox: &Sandbox) {
    for _ in 0..2 {
        let (_, reply) = sandbox.post("/autonomous/evaluate-completion", &json!({"topicId": 1}));
        assert!(reply["met"] != true && reply.to_string().contains("cannot read"), "{reply}");
    }
}

#[test]
fn an_object_that_cannot_be_read_refuses_until_it_can() {
    for object in ["side", "side^{tree}", "side:docs/specs", "side:docs/specs/a.md"] {
        let mut sandbox = Sandbox::with_run();
        sandbox.kill();
        let find = format!("git rev-parse '{object}' | sed 's,^..,.git/objects/&/,'");
        let file = sandbox.sh(&format!("{PUT_AWAY}; {find}"));
        let file = file.trim();
        sandbox.sh(&format!("mv {file} ../object; echo garbage >{file}"));
        sandbox.start();
        expect_refusals(&sandbox);
        sandbox.sh(&format!("mv ../object {file}"));
        assert_eq!(deleted(&sandbox.claim()), ["docs/specs/a.md"], "{object}");
    }
}

#[test]
#[ignore = "needs git 2.45 or later: run .ci/run"]
fn a_git_that_fails_under_a_reftable_refuses_until_it_works() {
    let mut sandbox = Sandbox::empty();
    sandbox.sh(&format!("git init --quiet --ref-format=reftable; isolate; {FIRST_COMMIT}"));
    sandbox
        .sh(r#"mkdir ../bin; printf '#!/bin/sh\n[ ! -e ~/broken ] && exec %s "$@"\n' "$(command -v git)" >../bin/git
        chmod +x ../bin/git"#);
    let mut server = sandbox.command(BINARY);
    server.env("PATH", format!("{}/bin:{}", sandbox.root.display(), std::env::var("PATH").unwrap()));
    sandbox.start_with(server);
    sandbox.register(json!({}));
    sandbox.sh(&format!("touch ~/broken; {PUT_AWAY}"));
    expect_refusals(&sandbox);
    sandbox.sh("rm ~/broken");
    assert_eq!(deleted(&sandbox.claim()), ["docs/specs/a.md"]);
}
