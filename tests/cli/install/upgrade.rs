use serde_json::json;

use crate::support::{BINARY, Sandbox, deleted, unbuilt};

/// Installs the program as a package manager does: a new file, moved over the old.
fn install() -> String {
    format!("mkdir -p ~/bin; cp '{BINARY}' ~/bin/new; mv ~/bin/new ~/bin/donegate; PATH=~/bin:$PATH")
}

#[test]
fn an_upgrade_keeps_a_run_with_its_holds_and_deleted_content() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(&format!("{}; donegate status", install()));
    sandbox.register(json!({}));
    let content = sandbox.sh("draft docs/specs/a.md docs/specs/b.md; cat docs/specs/b.md");
    sandbox.claim();
    sandbox.sh("rm docs/specs/b.md");
    let (before, old) = (sandbox.claim(), sandbox.endpoint().unwrap());

    sandbox.try_sh(&format!("{}; donegate service status", install())).expect(1, &["replaced", "service restart"]);
    sandbox.sh("~/bin/donegate service restart; ~/bin/donegate service status");
    let (after, new) = (sandbox.claim(), sandbox.endpoint().unwrap());
    assert!(new.pid != old.pid && new.token == old.token);
    assert_eq!(
        (unbuilt(&after), deleted(&after)),
        (vec!["docs/specs/a.md", "docs/specs/b.md"], vec!["docs/specs/b.md"])
    );
    let holds = |verdict: &serde_json::Value| verdict["scopeAccretion"]["consecutiveHolds"].as_u64().unwrap();
    assert_eq!(holds(&after), holds(&before) + 1);
    assert_eq!(sandbox.sh("donegate restore --print docs/specs/b.md"), content);
}

#[test]
fn an_upgrade_in_the_middle_of_a_check_keeps_the_claim_and_its_environment() {
    let sandbox = Sandbox::with_repo();
    let check = r#"[ "$PROJECT_KEY" = "$(cat ~/key)" ] && if [ ! -e ~/began ]; then touch ~/began; sleep 600; fi"#;
    sandbox.configure(&json!({"checks": [check]}));
    let ran = sandbox.try_sh(&format!(
        "{install}; echo hunter2 >~/key; PROJECT_KEY=hunter2 donegate run -- true & run=$!
        until [ -e ~/began ]; do kill -0 $run; sleep 0.05; done
        {install}; donegate service restart; wait $run",
        install = install()
    ));
    ran.expect(0, &[]);
    assert_eq!(sandbox.get("/runs")["runs"][0]["met"], true);
    sandbox.sh("! grep -r hunter2 $DONEGATE_HOME");
}

#[test]
fn a_restart_under_a_plan_keeps_the_environment_of_its_ceremony() {
    let sandbox = Sandbox::with_repo();
    sandbox.write("../plan.md", "### Task 1: automate\n");
    let agent = "echo make all >scripts/new.sh; donegate service restart";
    let gate = r#"[ "$PROJECT_KEY" = hunter2 ]"#;
    let ran =
        sandbox.try_sh(&format!("PROJECT_KEY=hunter2 donegate plan run ../plan.md --agent '{agent}' --gate '{gate}'"));
    assert!(!ran.expect(0, &[]).text().contains("1.f1"), "{}", ran.text());
}

#[test]
fn a_restart_keeps_the_address_that_the_server_was_given() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    for _ in 0..2 {
        let old = sandbox.endpoint().unwrap().pid;
        sandbox.cli(&["service", "restart"]).expect(0, &[]);
        let new = sandbox.endpoint().unwrap().pid;
        assert!(new != old && sandbox.sh(&format!("ps -ww -o args= -p {new}")).contains("--listen 127.0.0.1:0"));
    }
}
