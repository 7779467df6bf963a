//! A store that a released donegate wrote. `format-1.sh` made it.

use std::time::Duration;

use redb::{ReadableTable, TableDefinition, TableHandle};

use crate::support::{BINARY, Sandbox, deleted, unbuilt};

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/resilience/format-1.tar.gz");

/// The archive's repository and store, moved into a sandbox, with a century left for the run.
fn unpacked() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.sh(&format!("tar --extract --gzip --no-same-owner --file '{ARCHIVE}' --directory ~"));
    let moved = |text: &str| {
        let text = text.replace("/tmp/donegate-format-1", sandbox.root.to_str().unwrap());
        text.replace(r#""endAt":"20"#, r#""endAt":"21"#)
    };
    let database = redb::Database::open(sandbox.home.join("store.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    let names: Vec<_> = transaction.list_tables().unwrap().map(|table| table.name().to_owned()).collect();
    for name in names.iter().filter(|name| *name != "meta") {
        let mut table = transaction.open_table(TableDefinition::<&str, &[u8]>::new(name)).unwrap();
        let rows = table.iter().unwrap().map(Result::unwrap);
        let rows: Vec<_> = rows.map(|(key, value)| (key.value().to_owned(), value.value().to_vec())).collect();
        for (key, value) in rows {
            table.remove(key.as_str()).unwrap();
            table.insert(moved(&key).as_str(), moved(str::from_utf8(&value).unwrap()).as_bytes()).unwrap();
        }
    }
    transaction.commit().unwrap();
    sandbox
}

#[track_caller]
fn expect_whole(sandbox: &Sandbox) {
    let verdict = sandbox.claim();
    assert_eq!(unbuilt(&verdict), ["docs/specs/gone.md", "docs/specs/kept.md"]);
    assert_eq!(deleted(&verdict), ["docs/specs/gone.md"]);
    assert_eq!(verdict["scopeAccretion"]["consecutiveHolds"], 2);
    assert_eq!(sandbox.sh("donegate restore --print docs/specs/gone.md"), "What was deleted.\n");
}

#[test]
fn a_live_run_of_format_1_goes_on() {
    let mut sandbox = unpacked();
    sandbox.start();
    expect_whole(&sandbox);
    sandbox.sh("mv docs/specs/{kept,renamed}.md; mv docs/specs/{uncommitted,older}.md; draft docs/specs/new.md");
    sandbox.cli_with_input(&["ratify", "--stdin", "docs/specs/gone.md"], "123456\n").expect(0, &[]);
    sandbox.restart();
    assert_eq!(unbuilt(&sandbox.claim()), ["docs/specs/new.md", "docs/specs/renamed.md"]);
}

#[test]
fn an_upgrade_that_is_killed_loses_nothing() {
    // Ever later, until the server was up before the kill.
    for delay in std::iter::successors(Some(Duration::from_millis(2)), |delay| Some(delay.mul_f32(1.3))) {
        let mut sandbox = unpacked();
        let mut server = sandbox.launch(sandbox.command(BINARY));
        std::thread::sleep(delay);
        server.kill().unwrap();
        server.wait().unwrap();
        let was_up = sandbox.endpoint().is_some();
        sandbox.start();
        expect_whole(&sandbox);
        if was_up {
            break;
        }
    }
}
