//! The OpenAPI document and the configuration's schema, held against the real server.

use std::process::Command;

use serde_json::{Value, json};

use crate::agents::real::isolated;
use crate::operator::fixtures::tool::{Running, installed};
use crate::support::{BINARY, Ran, Sandbox, eventually};

fn tool(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Ran {
    let mut command = installed("schemathesis", program);
    command.current_dir(&sandbox.root).env("HOME", &sandbox.root);
    command.args(arguments).output().unwrap().into()
}

/// Generated requests name folders and commands, so their server sees only the sandbox and a read-only /usr.
fn jailed(sandbox: &Sandbox) -> Command {
    let mut jail = sandbox.command("bwrap");
    jail.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
    for path in ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", BINARY] {
        jail.args(["--ro-bind-try", path, path]);
    }
    jail.args(["--bind"]).args([&sandbox.root; 2]);
    jail.args(["--cap-drop", "ALL", BINARY]);
    jail
}

#[test]
fn the_server_serves_the_document_that_the_command_prints() {
    let sandbox = Sandbox::with_run();
    let document = sandbox.get("/openapi.json");
    assert_eq!(document, sandbox.cli(&["schema", "api"]).json());
    let register = &document["paths"]["/autonomous/register"]["post"]["requestBody"]["content"]["application/json"];
    assert_eq!(register["schema"]["required"], json!(["topicId", "condition", "workDir"]));
}

#[test]
#[ignore = "needs schemathesis: run .ci/run"]
fn schemathesis_finds_no_fault_in_the_api() {
    isolated(|| {
        let sandbox = Sandbox::with_repo();
        let _server = Running::start(jailed(&sandbox).args(["serve", "--listen", "127.0.0.1:0"]));
        let endpoint = eventually("the server to listen", || sandbox.endpoint());
        sandbox.post_ok("/pin", &json!({"newPin": "246810"}));
        sandbox
            .sh("echo '### Task 1: greet' >~/plan.md; donegate plan run ~/plan.md --agent 'echo hi >hi' --gate true");
        let plan = sandbox.get("/plans")["plans"][0]["topicId"].clone();
        let ended = sandbox.register(json!({"topicId": "ended"}))["runId"].clone();
        sandbox.sh("draft docs/specs/a.md scripts/b.sh");
        sandbox.end("ended");
        sandbox.register(json!({}));
        sandbox.sh("draft docs/specs/c.md");
        sandbox.claim();

        let settings = include_str!("schemathesis.toml")
            .replace("@REPO@", sandbox.repo.to_str().unwrap())
            .replace("@ENDED@", ended.as_str().unwrap())
            .replace("@PLAN@", plan.as_str().unwrap());
        std::fs::write(sandbox.root.join("schemathesis.toml"), settings).unwrap();
        let url = format!("{}/openapi.json", endpoint.url);
        let header = format!("Authorization: Bearer {}", endpoint.token);
        tool(&sandbox, "schemathesis", &["run", &url, "--header", &header]).expect(0, &["Fuzzing"]);
    });
}

#[test]
#[ignore = "needs schemathesis: run .ci/run"]
fn an_editor_and_the_server_agree_on_a_configuration() {
    let sandbox = Sandbox::with_repo();
    sandbox.sh("donegate schema server >~/server.json; donegate schema project >~/project.json");
    let breaker =
        |k: Value| json!({"autonomousSessions": {"completionDiscipline": {"scopeAccretion": {"breakerK": k}}}});
    // Whether it is sound as the server's file, and as a project's.
    let cases = [
        (json!({"$schema": "x", "checks": ["make"], "classes": {"spec": ["rfcs/*.md"]}}), true, true),
        (json!({"checks": null, "classes": null, "autonomousSessions": {"maxDurationMs": null}}), true, true),
        (breaker(json!(1)), true, true),
        (breaker(json!("3")), false, false),
        (json!({"judge": {"command": "true"}, "forges": [{"host": "example.com", "kind": "none"}]}), true, false),
        (json!({"forges": [{"host": "example.com", "kind": "cvs"}]}), false, false),
        (json!({"chekcs": []}), false, false),
        (json!({"autonomousSessions": {"maxDurationMs": 0}}), false, false),
    ];
    let home = donegate::system::home::Home::at(sandbox.home.clone());
    for (settings, for_server, for_project) in cases {
        sandbox.write(".donegate/config.json", settings.to_string());
        sandbox.configure(&settings);
        let fits = |schema| tool(&sandbox, "check-jsonschema", &["--schemafile", schema, "state/config.json"]).code;
        let expected = [for_server, for_project];
        assert_eq!(
            ["server.json", "project.json"].map(fits),
            expected.map(|sound| Some(i32::from(!sound))),
            "{settings}"
        );
        let read = [
            donegate::config::Settings::of_server(&home).is_ok(),
            donegate::config::project_layer(&sandbox.repo).is_ok(),
        ];
        assert_eq!(read, expected, "{settings}");
    }
}
