//! `verify`, the approval of a project's commands, and honest work with no set-up.

use serde_json::json;

use super::scene::{SPEC, recording_judge, refused, report, run_with_variables, trace};
use crate::support::{BINARY, Ran, Sandbox};

const MAKEFILE: &str = r"printf 'test:\n\techo ran >>$(HOME)/tests\n' >Makefile; commit";
const PLAN: &str = "docs/plans/greeting.md";

fn run(sandbox: &Sandbox, options: &[&str], agent: &str) -> Ran {
    let script = format!("{}\n{agent}", include_str!("../support/prelude.sh"));
    sandbox.cli(&[&["run"], options, &["--", "bash", "-c", &script]].concat())
}

fn project(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(script);
    sandbox
}

fn with_checks(checks: &str) -> String {
    format!(r#"mkdir -p .donegate; echo '{{"checks": ["{checks}"]}}' >.donegate/config.json"#)
}

#[test]
fn a_solo_developer_with_no_configuration_ends_clean_only_by_building() {
    let sandbox = project(MAKEFILE);
    let builds =
        format!("draft {PLAN} scripts/greet.sh; build src/greet.rs 25; {}", report("greeting", "src/greet.rs"));
    run(&sandbox, &["--trust"], &builds).expect(
        0,
        &["make test (detected", "with no judge. The run made real changes in src/greet.rs", "scripts/greet.sh"],
    );
    assert_eq!(trace(&sandbox, "tests"), "ran\n");
    run(&sandbox, &[], &format!("draft {SPEC}; {}", report("a", "src/greet.rs"))).expect(3, &[SPEC]);
}

#[test]
fn detected_tests_wait_for_approval() {
    let sandbox = project(MAKEFILE);
    run(&sandbox, &[], "draft scripts/a.sh").expect(3, &["`make test`", "--trust"]);
    assert_eq!(trace(&sandbox, "tests"), "");
}

#[test]
fn a_projects_checks_are_approved_once_until_they_change() {
    let sandbox = project(&with_checks("echo one >>~/checks"));
    run(&sandbox, &[], "touch ~/started").expect(2, &["echo one", "--trust"]);
    assert!(!sandbox.root.join("started").exists());
    run(&sandbox, &["--trust"], &with_checks("echo two >>~/checks")).expect(0, &[]);
    run(&sandbox, &[], ":").expect(2, &["echo two"]);
    run(&sandbox, &["--check", "echo three >>~/checks"], ":").expect(0, &[]);
    sandbox.cli(&["init"]).expect(0, &["echo two"]);
    run(&sandbox, &[], ":").expect(0, &[]);
    assert_eq!(trace(&sandbox, "checks"), "one\nthree\ntwo\n");

    sandbox.sh("git clone -q . ../copy; cp -r .donegate ../copy");
    sandbox.try_sh("cd ../copy; donegate run -- true").expect(2, &["not approved"]);
}

#[test]
fn the_servers_own_checks_need_no_approval() {
    let sandbox = Sandbox::with_repo();
    sandbox.configure(&json!({"checks": ["echo 'two tests failed'; false"]}));
    run(&sandbox, &[], ":").expect(1, &["two tests failed"]);
}

#[test]
fn a_check_runs_where_its_author_meant() {
    let sandbox = project(&format!("mkdir web; cd web; {MAKEFILE}"));
    sandbox.sh("cd web; donegate run --trust -- sh -c 'echo x >../scripts/a.sh'");
    assert_eq!(trace(&sandbox, "tests"), "ran\n");
    sandbox.sh("cd web; donegate run --check 'test -e Makefile' -- true");
    sandbox.sh(&format!("{}; cd web; donegate run --trust -- true", with_checks("test -e README.md")));
}

#[test]
fn checks_get_the_runs_variables_and_never_another_projects_or_the_servers_secrets() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(
        "FIRST_TOKEN=hunter2 donegate run --check 'env >~/first' -- true; donegate run --check 'env >~/second' -- true",
    );
    assert!(trace(&sandbox, "first").contains("hunter2") && !trace(&sandbox, "second").contains("hunter2"));
    assert_eq!(sandbox.try_sh("grep -rq hunter2 \"$DONEGATE_HOME\"").code, Some(1));

    let variables =
        [("GH_TOKEN", "hunter2"), ("ANTHROPIC_API_KEY", "hunter2"), ("EDITOR", "ed"), ("GIT_CONFIG_KEY_0", "a.b")];
    let by_http = run_with_variables("", json!({"checks": ["env >~/env; false"]}), &variables);
    refused(&by_http, &["check-failed"]);
    assert!(["EDITOR=ed", "GIT_CONFIG_KEY_0"].iter().all(|kept| trace(&by_http, "env").contains(kept)));
    assert!(!trace(&by_http, "env").contains("hunter2"));
}

#[test]
fn verify_takes_a_path_from_any_folder_and_tells_by_its_exit_code() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(&format!("donegate start --check true; draft {SPEC} scripts/a.sh scripts/b.sh"));
    sandbox.cli(&["verify", SPEC]).expect(1, &["not passed", "a-convergence.md"]);
    sandbox.try_sh("cd scripts; donegate verify a.sh").expect(0, &["passed", "scripts/a.sh"]);
    let by_path_alone =
        sandbox.post_ok("/spec/conformance-check", &json!({"specPath": sandbox.repo.join("scripts/b.sh")}));
    assert_eq!(by_path_alone["passed"], true);
    sandbox.sh(&format!("build src/a.rs 10; {}", report("a", "src/a.rs")));
    assert_eq!(sandbox.cli(&["verify", "--json", SPEC]).json()["passed"], true);
    sandbox.cli(&["claim"]).expect(0, &["neither a judge nor a merged pull request", "changes in src/a.rs"]);
}

#[test]
fn the_claim_at_exit_does_not_ask_the_judge_the_same_again() {
    let sandbox = Sandbox::with_repo();
    sandbox.configure(&json!({"judge": recording_judge()}));
    let asked = || trace(&sandbox, "prompts").matches("Reply with").count();
    run(&sandbox, &[], "build src/a.rs 1; donegate claim").expect(0, &[]);
    assert_eq!(asked(), 1);
    run(&sandbox, &[], "donegate claim; build src/a.rs 1").expect(0, &[]);
    assert_eq!(asked(), 3);
    run(&sandbox, &["--no-judge"], ":").expect(0, &["not judged"]);
    assert_eq!(asked(), 3);
}

#[test]
fn a_judge_is_the_servers_to_name_and_must_be_well_formed() {
    let sandbox = project(r#"mkdir .donegate; echo '{"judge": {"command": "true"}}' >.donegate/config.json"#);
    run(&sandbox, &[], ":").expect(2, &["a project may not set `judge`"]);
    for (judge, phrase) in [
        (json!({}), "exactly one"),
        (json!({"command": "true", "openai": {"model": "m"}}), "exactly one"),
        (json!({"openai": {"model": "m", "baseUrl": "localhost:11434"}}), "not an HTTP URL"),
        (json!({"anthropic": {"modle": "m"}}), "modle"),
    ] {
        sandbox.configure(&json!({"judge": judge}));
        let served = Ran::from(sandbox.command(BINARY).args(["serve", "--listen", "127.0.0.1:0"]).output().unwrap());
        served.expect(2, &["line 1", phrase]);
    }
}
