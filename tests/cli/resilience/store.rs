//! A store that is damaged, newer, taken, or out of room.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::{Sandbox, eventually, is_hold, unbuilt};

fn stopped_with_a_held_run() -> Sandbox {
    let mut sandbox = Sandbox::with_run();
    sandbox.sh("draft docs/specs/a.md");
    assert!(is_hold(&sandbox.claim()));
    sandbox.restart();
    sandbox.kill();
    sandbox
}

#[test]
fn a_damaged_store_is_set_aside_whole_and_reported() {
    for damage in [
        "echo garbage >store.redb",
        ": >store.redb",
        "truncate -s 5000 store.redb",
        "{ head -c 4096 store.redb; tail -c +4097 store.redb | tr a-y b-z; } >x; mv x store.redb",
    ] {
        let mut sandbox = stopped_with_a_held_run();
        let before = sandbox.sh(&format!("cd ../state; {damage}; cksum store.wal; wc -c <store.redb"));
        sandbox.start();
        let [item] = &sandbox.attention("store")[..] else { panic!("no item after `{damage}`") };
        assert!(item["text"].as_str().unwrap().contains("damaged-store-"));
        assert_eq!(sandbox.sh("cd ../state/damaged-store-*; cksum store.wal; wc -c <store.redb"), before, "{damage}");
        sandbox.register(json!({}));
    }
}

#[test]
fn a_newer_store_is_refused_by_name_and_left_alone() {
    let mut sandbox = stopped_with_a_held_run();
    let set_format = |format: u64| {
        let database = redb::Database::open(sandbox.home.join("store.redb")).unwrap();
        let transaction = database.begin_write().unwrap();
        transaction
            .open_table(redb::TableDefinition::<&str, u64>::new("meta"))
            .unwrap()
            .insert("format", format)
            .unwrap();
        transaction.commit().unwrap();
    };
    set_format(99);
    sandbox
        .cli(&["serve", "--listen", "127.0.0.1:0"])
        .expect(1, &["store format 99", "reads format 2", "upgrade donegate"]);
    set_format(2);
    sandbox.start();
    assert_eq!(sandbox.claim()["scopeAccretion"]["consecutiveHolds"], 2);
}

#[test]
fn a_second_server_is_refused_and_the_first_goes_on() {
    let sandbox = Sandbox::with_run();
    let pid = sandbox.endpoint().unwrap().pid;
    sandbox.cli(&["serve", "--listen", "127.0.0.1:0"]).expect(1, &["already running", &pid.to_string(), "hint:"]);
    assert_eq!((sandbox.endpoint().unwrap().pid, &sandbox.claim()["met"]), (pid, &json!(true)));
}

#[test]
fn a_server_whose_endpoint_file_is_deleted_is_found_again() {
    let sandbox = Sandbox::with_run();
    let pid = sandbox.endpoint().unwrap().pid;
    fs::remove_file(sandbox.home.join("endpoint.json")).unwrap();
    assert_eq!(sandbox.cli(&["status", "--json"]).json()["server"]["pid"], pid);
}

#[test]
fn locks_that_outlast_a_killed_server_are_waited_for() {
    for name in ["server.lock", "store.redb"] {
        let mut sandbox = stopped_with_a_held_run();
        let leftover = fs::File::open(sandbox.home.join(name)).unwrap();
        leftover.lock().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(500));
                leftover.unlock().unwrap();
            });
            sandbox.start();
        });
        assert_eq!(sandbox.claim()["scopeAccretion"]["consecutiveHolds"], 2, "{name}");
    }
}

#[test]
#[ignore = "needs user namespaces: run .ci/run"]
fn a_full_disk_acknowledges_only_what_it_keeps() {
    let mut sandbox = Sandbox::with_repo();
    // A small disk in a namespace of its own, which lasts while its holder's input is open.
    let mut holder = sandbox.command("unshare");
    let script = "mount -t tmpfs -o size=12m disk ../state && mkdir ../state/home && cat";
    let mut holder = holder
        .args(["--user", "--map-root-user", "--mount", "sh", "-c", script])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    sandbox.home = format!("/proc/{}/root{}/home", holder.id(), sandbox.home.display()).into();
    eventually("the disk", || sandbox.home.is_dir().then_some(()));
    sandbox.start();
    sandbox.register(json!({}));
    let ballast = sandbox.home.join("ballast");
    assert!(fs::write(&ballast, vec![1; 16 << 20]).is_err());

    let mut acknowledged = Vec::new();
    let refusal = (0..40).find_map(|n| {
        let path = format!("docs/specs/{n:02}.md");
        sandbox.write(&path, format!("line {n} ").repeat(30_000));
        let (status, reply) = sandbox.post("/autonomous/evaluate-completion", &json!({"topicId": 1}));
        acknowledged.extend((status == 200).then_some(path));
        (status != 200).then_some(reply)
    });
    assert!(refusal.unwrap()["error"].as_str().unwrap().contains("has room") && !acknowledged.is_empty());
    for _ in 0..5 {
        assert_eq!(sandbox.post("/autonomous/evaluate-completion", &json!({"topicId": 1})).0, 500);
    }
    assert!(sandbox.attention("breaker").is_empty(), "a claim that got no answer was counted");

    sandbox.kill();
    sandbox.sh("rm docs/specs/[0-9]*");
    fs::remove_file(&ballast).unwrap();
    sandbox.start();
    let verdict = sandbox.claim();
    assert!(acknowledged.iter().all(|path| unbuilt(&verdict).contains(&path.as_str())), "{verdict}");

    assert!(fs::write(&ballast, vec![1; 16 << 20]).is_err());
    (0..8).for_each(|n| sandbox.write(&format!("scripts/{n}"), format!("step {n} ").repeat(100_000)));
    assert_eq!(sandbox.post("/autonomous/evaluate-completion", &json!({"topicId": 1})).0, 500);
    fs::remove_file(&ballast).unwrap();
    assert!(unbuilt(&sandbox.claim()).contains(&"scripts/7"), "it recovers with no restart");
    sandbox.kill();
    drop(holder.stdin.take());
    holder.wait().unwrap();
}
