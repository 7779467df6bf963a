//! A label on a scripted GitHub, and the action, whose steps `act` runs.

use super::*;
use crate::agents::real::isolated;
use crate::operator::fixtures::tool::installed_at;
use crate::support::BINARY;

const EVENTS: &str = "/repos/acme/app/issues/7/events";
const ACTIVITY: &str = "/repos/fork/app/activity";
const PERMISSION: &str = "/repos/acme/app/collaborators/mara/permission";

/// A maintainer has labelled pull request 7 at the commit that is checked out. It has had one more push since.
fn labelled(sandbox: &Sandbox) -> Canned {
    let reviewed = head(sandbox);
    sandbox.sh("sed -i '1i y = 2' a.py; commit");
    Canned::start(json!({
        "/repos/acme/app/pulls/7": {"user": {"id": 1}, "head": {"ref": "work", "repo": {"full_name": "fork/app"}}},
        EVENTS: [
            {"event": "labeled", "label": {"name": LABEL}, "created_at": "2026-01-01T12:00:00Z",
                "actor": {"id": 2, "login": "mara", "type": "User"}, "performed_via_github_app": null},
            {"event": "unlabeled", "label": {"name": "bug"}},
        ],
        PERMISSION: {"permission": "write"},
        ACTIVITY: [
            {"timestamp": "2026-01-01T12:00:00Z", "after": "f".repeat(40)},
            {"timestamp": "2026-01-01T11:00:00Z", "after": reviewed},
        ],
    }))
}

fn write_event(sandbox: &Sandbox, label: &str) {
    let (head, base) = (json!({"sha": head(sandbox), "ref": "work"}), json!({"ref": "main"}));
    let pull = json!({"number": 7, "head": head, "base": base, "labels": [{"name": label}]});
    sandbox.write("../event.json", json!({"number": 7, "pull_request": pull}).to_string());
}

fn variables(github: &Canned) -> String {
    let url = &github.server.url;
    format!("GITHUB_SERVER_URL={url} GITHUB_API_URL={url} GITHUB_REPOSITORY=acme/app")
}

#[test]
fn only_a_maintainers_label_defers_and_only_what_held_then() {
    let sandbox = unfinished("");
    let github = labelled(&sandbox);
    let job = format!("export {} GITHUB_EVENT_PATH=~/event.json", variables(&github));
    let check = |token| sandbox.try_sh(&format!("{job} GITHUB_TOKEN={token}; donegate check --defer-label {LABEL}"));
    write_event(&sandbox, "bug");
    assert!(!check("right").expect(3, &[]).text().contains("label"));

    write_event(&sandbox, LABEL);
    check("right").expect(0, &["a.py:2: deferred: TODO: later", "where mara set it"]);
    check("").expect(3, &["defers nothing", "GITHUB_TOKEN"]);
    check("wrong").expect(3, &["defers nothing", "404"]);
    for (path, pointer, value, cause) in [
        (EVENTS, "/0/actor/id", json!(1), "the pull request's author"),
        (EVENTS, "/0/actor/type", json!("Bot"), "a bot"),
        (EVENTS, "/0/performed_via_github_app", json!({"id": 3}), "a bot or an app"),
        (EVENTS, "/1/label/name", json!(LABEL), "taken off"),
        (EVENTS, "/1/event", json!("base_ref_changed"), "the base has been changed"),
        (PERMISSION, "/permission", json!("read"), "no maintainer"),
        (ACTIVITY, "", json!([]), "at which commit"),
        (ACTIVITY, "/1/after", json!("e".repeat(40)), "not in this clone"),
    ] {
        github.with(path, pointer, value, || _ = check("right").expect(3, &["defers nothing", cause]));
    }
    sandbox.sh("echo '# TODO: more' >>a.py; commit");
    check("right").expect(3, &["holds   a.py:3: TODO: more", "listed  a.py:2: deferred"]);
}

#[test]
#[ignore = "needs act and actionlint: run .ci/run"]
fn the_workflow_holds_a_pull_request_until_it_is_deferred_or_finished() {
    isolated(|| {
        let sandbox = unfinished(&format!("cp -R '{CONTRIB}/github' .github"));
        sandbox.sh(&installed_at("workflows/bin/actionlint"));
        let github = labelled(&sandbox);
        sandbox.sh("echo 'runs: broken' >.github/actions/donegate/action.yml; git commit -qa --amend --no-edit");
        let sum = sandbox.sh(&format!("sha256sum <'{BINARY}' | cut -c-64"));
        // With only the system's folders on the PATH, the program can come from nowhere but its download.
        let act = |label, sum: &str| {
            write_event(&sandbox, label);
            sandbox.try_sh(&format!(
                "{}; echo {} | tr ' ' '\\n' >~/job.env
                PATH=/usr/bin:/bin TMPDIR=~ DOCKER_HOST=unix://$HOME/none ACT_DISABLE_VERSION_CHECK=1 {} pull_request_target \
                  -P ubuntu-latest=-self-hosted --no-cache-server --eventpath ~/event.json --env-file ~/job.env \
                  --secret GITHUB_TOKEN=right --var 'DONEGATE_URL=file://{BINARY}' --var DONEGATE_SHA256={sum}",
                shallow_clone("main"),
                variables(&github),
                installed_at("workflows/bin/act"),
            ))
        };
        act("bug", "0").expect(1, &["not the checksum"]);
        act("bug", &sum).expect(1, &["::error file=a.py,line=2", "### donegate: held"]);
        act(LABEL, &sum).expect(0, &["### donegate: passed", "deferred: TODO: later", "where mara set it"]);
        sandbox.sh("echo 'x = 2' >a.py; commit");
        act("bug", &sum).expect(0, &["nothing holds in a change of 2 files"]);
    });
}
