//! File events that are lost or unavailable, and work trees that cannot be read.

use serde_json::json;

use crate::support::{BINARY, Sandbox, deleted, eventually, is_hold, reason, strings, unbuilt};

/// A run under a server whose user namespace has its own, lower, kernel limit.
fn limited(setting: &str, limit: u32) -> Sandbox {
    let mut sandbox = Sandbox::with_repo();
    let mut command = sandbox.command("unshare");
    let script = format!("echo {limit} >/proc/sys/user/{setting} && exec \"$@\"");
    command.args(["--user", "--map-root-user", "sh", "-c", &script, "sh", BINARY]);
    sandbox.start_with(command);
    sandbox.register(json!({}));
    sandbox
}

#[cfg(target_os = "linux")]
#[test]
fn an_overflowing_queue_is_made_up_for_by_a_scan() {
    let sandbox = Sandbox::with_run();
    let pid = sandbox.endpoint().unwrap().pid;
    sandbox.sh(&format!(
        "draft docs/specs/gone.md; donegate status; kill -STOP {pid}; trap 'kill -CONT {pid}' EXIT
         seq -f src/f%.0f $(($(cat /proc/sys/fs/inotify/max_queued_events) + 500)) | xargs touch
         rm docs/specs/gone.md; draft docs/specs/new/a.md scripts/b; git add scripts; git commit -qm b; rm scripts/b"
    ));
    let verdict = sandbox.claim();
    assert_eq!(unbuilt(&verdict), ["docs/specs/gone.md", "docs/specs/new/a.md", "scripts/b"]);
    assert_eq!(deleted(&verdict), ["docs/specs/gone.md", "scripts/b"]);
    sandbox.cli(&["status"]).expect(0, &["overflowed"]);
    sandbox.sh("draft docs/specs/new/c.md");
    assert!(unbuilt(&sandbox.claim()).contains(&"docs/specs/new/c.md"), "the new folder is watched");
}

#[test]
#[ignore = "needs user namespaces: run .ci/run"]
fn at_the_watch_limit_claims_scan_and_status_says_why() {
    let sandbox = limited("max_inotify_watches", 30);
    sandbox.sh("mkdir -p docs/specs/{1..40}; donegate status; draft docs/specs/{1,40}/a.md");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/1/a.md", "docs/specs/40/a.md"]);
    sandbox.cli(&["status"]).expect(0, &["scan in full", "max_user_watches"]);
}

#[test]
#[ignore = "needs user namespaces: run .ci/run"]
fn with_no_events_at_all_claims_scan_and_status_says_why() {
    let sandbox = limited("max_inotify_instances", 0);
    sandbox.sh("draft docs/specs/a.md");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/a.md"]);
    sandbox.cli(&["status"]).expect(0, &["scan in full", "max_user_instances"]);
}

#[test]
#[ignore = "needs user namespaces: run .ci/run"]
fn an_unreadable_class_folder_refuses_and_any_other_does_not() {
    let mut sandbox = Sandbox::with_repo();
    // Without a mapping the server has no privilege over files, even where the tests run as root.
    let mut command = sandbox.command("unshare");
    command.args(["--user", BINARY]);
    sandbox.start_with(command);
    sandbox.register(json!({}));
    sandbox.sh("mkdir -m 0 volume; draft ../hidden/a.md; chmod 300 ../hidden; mv ../hidden docs/specs/");
    let verdict = sandbox.claim();
    assert!(
        reason(&verdict).starts_with("cannot-verify") && reason(&verdict).contains("docs/specs/hidden"),
        "{verdict}"
    );
    sandbox.sh("chmod 700 docs/specs/hidden");
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/hidden/a.md"]);
    assert!(is_hold(&sandbox.claim()));
}

#[test]
fn a_folder_too_deep_to_read_refuses() {
    let sandbox = Sandbox::with_run();
    sandbox.sh("cd docs/specs; name=$(printf %0200d 0); for _ in {1..25}; do mkdir $name; cd $name; done; echo >a.md");
    assert!(reason(&sandbox.claim()).starts_with("cannot-verify"));
}

#[test]
fn a_root_that_vanishes_refuses_and_one_that_returns_is_watched_again() {
    let mut sandbox = Sandbox::with_run();
    sandbox.sh("draft docs/specs/a.md; donegate status; mv ../repo ../away");
    assert!(reason(&sandbox.claim()).starts_with("cannot-verify"));
    sandbox.restart();
    assert!(reason(&sandbox.claim()).starts_with("cannot-verify"));
    sandbox.sh("mv away repo; cd repo; donegate status; draft docs/specs/b.md");
    let verdict = sandbox.claim();
    assert_eq!((unbuilt(&verdict), deleted(&verdict)), (vec!["docs/specs/a.md", "docs/specs/b.md"], vec![]));
}

#[test]
fn a_git_folder_that_is_gone_or_damaged_refuses_until_it_is_mended() {
    for (harm, mend) in
        [("mv .git ../git", "mv ../git .git"), ("cp .git/HEAD ..; echo junk >.git/HEAD", "cp ../HEAD .git")]
    {
        let sandbox = Sandbox::with_run();
        sandbox.sh(harm);
        assert!(reason(&sandbox.claim()).starts_with("cannot-verify"), "{harm}");
        sandbox.sh(&format!("{mend}; draft docs/specs/a.md; commit; git rm -q docs/specs/a.md"));
        let verdict = sandbox.claim();
        assert!(is_hold(&verdict) && deleted(&verdict) == ["docs/specs/a.md"], "{harm}: {verdict}");
    }
}

#[test]
fn a_run_whose_root_is_gone_ends_loudly_and_keeps_its_drafts() {
    let sandbox = Sandbox::with_run();
    sandbox.sh("echo the plan >docs/specs/a.md; donegate status; rm -rf ../repo");
    assert_eq!(sandbox.end("1")["unbuiltEnumerated"], 1);
    assert_eq!(strings(&sandbox.attention("run-end")[0]["deleted"]), ["docs/specs/a.md"]);
    sandbox.cli(&["restore", "--run", "1", "--print", "docs/specs/a.md"]).expect(0, &["the plan"]);
}

#[test]
fn a_root_swapped_from_above_is_noticed() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.sh("git clone -q . ../outer/inner");
    sandbox.start();
    sandbox.register(json!({"workDir": sandbox.root.join("outer/inner")}));
    sandbox.sh("cd ..; mv outer old; cp -a old outer; draft outer/inner/docs/specs/a.md");
    let verdict = sandbox.claim();
    assert_eq!(unbuilt(&verdict), ["docs/specs/a.md"], "{verdict}\n{}", sandbox.log());
}

#[test]
fn a_reconcile_finds_nothing_that_the_events_missed() {
    let sandbox = Sandbox::with_run();
    sandbox.sh(
        "for n in $(seq 60); do draft docs/specs/$n/a/b/c.md; done; mv docs/specs/1 docs/specs/one; rm -r docs/specs/2
                donegate status; draft docs/specs/one/a/d.md docs/specs/2/a/b/e.md; sleep 0.05",
    );
    assert!(sandbox.end("1")["unbuiltEnumerated"].as_u64() >= Some(61));
    assert_eq!(sandbox.get("/status")["reconcileFinds"], 0);
}

#[test]
#[ignore = "needs faketime: run .ci/run"]
fn a_clock_that_jumps_loses_nothing() {
    let mut sandbox = Sandbox::with_repo();
    let library = sandbox.sh("faketime -m -f +0 sh -c 'printf %s \"$LD_PRELOAD\"'");
    let set_clock =
        |sandbox: &Sandbox, offset| sandbox.sh(&format!("echo {offset} >../clock.new; mv ../clock.new ../clock"));
    set_clock(&sandbox, "+0");
    let mut command = sandbox.command(BINARY);
    command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", sandbox.root.join("clock"));
    command.envs(["FAKETIME_NO_CACHE", "DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"].map(|name| (name, "1")));
    sandbox.start_with(command);
    sandbox.register(json!({}));
    sandbox.sh("draft docs/specs/a.md");
    sandbox.claim();

    set_clock(&sandbox, "-400d");
    assert_eq!(sandbox.claim()["scopeAccretion"]["consecutiveHolds"], 2);
    sandbox.sh("draft docs/specs/b.md");
    assert_eq!(unbuilt(&sandbox.claim()).len(), 2);
    set_clock(&sandbox, "+400d");
    let item = eventually("the run to expire", || sandbox.attention("run-end").pop());
    assert_eq!(strings(&item["artifacts"]), ["docs/specs/a.md", "docs/specs/b.md"]);
}

#[test]
fn the_end_of_a_run_finds_code_that_was_written_with_no_event() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.sh("ln src/lib.rs ../link.rs");
    sandbox.start();
    sandbox.register(json!({}));
    sandbox.sh("echo '// TODO: the rest' >>../link.rs");
    assert_eq!(sandbox.end("1")["unbuiltEnumerated"], 1);
}
