//! A label on a scripted GitLab, and the template's job.

use super::*;
use crate::operator::fixtures::tool::installed;
use crate::support::{BINARY, Ran};

const EVENTS: &str = "/api/v4/projects/acme%2Fweb%2Fapp/merge_requests/7/resource_label_events";
const NOTES: &str = "/api/v4/projects/acme%2Fweb%2Fapp/merge_requests/7/notes";
const MEMBER: &str = "/api/v4/projects/acme%2Fweb%2Fapp/members/all/2";

/// A maintainer has labelled merge request 7 at the commit that is checked out. Also gives a job's variables.
fn labelled(sandbox: &Sandbox) -> (Canned, String) {
    let gitlab = Canned::start(json!({
        "/api/v4/projects/acme%2Fweb%2Fapp/merge_requests/7": {"author": {"id": 1}},
        "/api/v4/projects/acme%2Fweb%2Fapp/merge_requests/7/versions": [
            {"created_at": "2026-01-01T12:00:00.500Z", "head_commit_sha": "f".repeat(40)},
            {"created_at": "2026-01-01T11:00:00.000Z", "head_commit_sha": head(sandbox)},
            {"created_at": "2026-01-01T10:00:00.000Z", "head_commit_sha": "e".repeat(40)},
        ],
        EVENTS: [
            {"created_at": "2026-01-01T12:00:00.100Z", "action": "add", "label": {"name": LABEL}, "user": {"id": 2, "username": "mara"}},
            {"created_at": "2026-01-01T13:00:00.000Z", "action": "remove", "label": null},
        ],
        NOTES: [{"created_at": "2026-01-01T13:00:00.000Z", "system": false, "body": "changed target branch from `a` to `b`"}],
        MEMBER: {"access_level": 40},
        "/api/v4/users/2": {"bot": false},
    }));
    let (url, start) = (&gitlab.server.url, sandbox.sh("git merge-base main work"));
    let job = format!(
        "export CI_SERVER_URL={url} CI_API_V4_URL={url}/api/v4 CI_MERGE_REQUEST_PROJECT_PATH=acme/web/app GITLAB_TOKEN=right
        export CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_MERGE_REQUEST_DIFF_BASE_SHA={}",
        start.trim()
    );
    (gitlab, job)
}

#[test]
fn only_a_maintainers_label_defers() {
    let sandbox = unfinished("");
    let (gitlab, job) = labelled(&sandbox);
    let check = |variables| {
        sandbox.try_sh(&format!(
            "{job} CI_MERGE_REQUEST_LABELS=bug,{LABEL} {variables}; donegate check --defer-label {LABEL} --json"
        ))
    };
    check("").expect(0, &["deferred: TODO: later", "where mara set it"]);
    check("GITLAB_HOST=other.example").expect(3, &["no token", "GITLAB_TOKEN"]);
    for (path, pointer, value, cause) in [
        ("/api/v4/projects/acme%2Fweb%2Fapp/merge_requests/7", "/author/id", json!(2), "author"),
        ("/api/v4/users/2", "/bot", json!(true), "a bot"),
        (MEMBER, "/access_level", json!(30), "no maintainer"),
        (MEMBER, "", Value::Null, "no maintainer"),
        (EVENTS, "/1/label", json!({"name": LABEL}), "taken off"),
        (NOTES, "/0/system", json!(true), "the base has been changed"),
    ] {
        gitlab.with(path, pointer, value, || _ = check("").expect(3, &["defers nothing", cause]));
    }
}

#[test]
fn the_rules_are_those_of_the_target_branch_and_never_a_forks() {
    let lax = r#"mkdir -p .donegate; echo '{"items": {"listed": ["todo"]}}' >.donegate/config.json"#;
    for (before, since, variables) in [
        (lax, "rm -r .donegate", "CI_PROJECT_ID=1 CI_MERGE_REQUEST_PROJECT_ID=1"),
        ("", lax, "CI_PROJECT_ID=2 CI_MERGE_REQUEST_PROJECT_ID=1"),
    ] {
        let sandbox = unfinished(before);
        sandbox.sh(&format!("git switch -q main; {since}; commit"));
        let (job, clone) = (labelled(&sandbox).1, shallow_clone("work"));
        sandbox.try_sh(&format!("{job} {variables}; {clone}; donegate check --fetch")).expect(3, &["a.py:1"]);
    }
}

#[test]
#[ignore = "needs check-jsonschema: run .ci/run"]
fn the_template_is_sound_and_its_script_holds_a_merge_request() {
    let template = format!("{CONTRIB}/gitlab/donegate.yml");
    let tool = |program, arguments: &[&str]| {
        let ran = Ran::from(installed("schemathesis", program).args(arguments).arg(&template).output().unwrap());
        ran.expect(0, &[]).stdout.clone()
    };
    tool("check-jsonschema", &["--builtin-schema", "vendor.gitlab-ci"]);
    let to_json = "import json, sys, ruamel.yaml; print(json.dumps(ruamel.yaml.YAML().load(open(sys.argv[1]))))";
    let template: Value = serde_json::from_str(&tool("python", &["-c", to_json])).unwrap();
    let [script, variables, artifacts] = ["script", "variables", "artifacts"].map(|key| &template["donegate"][key]);
    let script = Vec::from_iter(script.as_array().unwrap().iter().filter_map(Value::as_str)).join("\n");

    let sandbox = unfinished("");
    let (_gitlab, job) = labelled(&sandbox);
    let run = |more: &str| {
        sandbox.try_sh(&format!(
            "{job} TMPDIR=~ DONEGATE_LABEL={} DONEGATE_URL='file://{BINARY}' DONEGATE_SHA256=$(sha256sum <'{BINARY}' | cut -c-64) {more}
            {}; {script}",
            variables["DONEGATE_LABEL"],
            shallow_clone("work")
        ))
    };
    run("").expect(3, &["a.py:1: TODO: later"]);
    let report: Value =
        serde_json::from_str(&sandbox.sh(&format!("cat ../ci/{}", artifacts["reports"]["codequality"]))).unwrap();
    assert_eq!((&report[0]["location"]["path"], &report[0]["severity"]), (&json!("a.py"), &json!("major")));
    run(&format!("CI_MERGE_REQUEST_LABELS={LABEL}")).expect(0, &["deferred: TODO: later"]);
    run(&format!("DONEGATE_SHA256={}", "0".repeat(64))).expect(1, &["did NOT match"]);
}
