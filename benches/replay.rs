//! `cargo bench --bench replay -- FOLDER` counts right and wrong verdicts on recorded runs. See docs/accuracy.md.

#[path = "../tests/cli/support/mod.rs"]
pub mod support;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use support::{Sandbox, strings};

#[derive(Deserialize)]
struct Case {
    /// The branch of the bundle whose one commit is the run's change.
    id: String,
    kind: String,
    /// One of them must hold. A finished run has none.
    paths: Vec<String>,
}

/// Each gives the paths that hold, for a sandbox that has the run's base checked out and its change in `~/change`.
const WAYS: [fn(&Sandbox) -> Vec<String>; 2] = [as_a_run, as_a_pull_request];

fn as_a_run(sandbox: &Sandbox) -> Vec<String> {
    let agent = "git apply --index --allow-empty ~/change && git commit -q --allow-empty -m change";
    let ran = sandbox.cli(&["run", "--check", "true", "--", "sh", "-c", agent]);
    assert!(matches!(ran.code, Some(0 | 3)) && sandbox.get("/runs")["runs"][0]["outcome"] != "failed", "{ran:?}");
    sandbox.attention("run-end").iter().flat_map(|item| strings(&item["artifacts"])).map(str::to_owned).collect()
}

/// Of the commit that the run made.
fn as_a_pull_request(sandbox: &Sandbox) -> Vec<String> {
    let verdict = sandbox.cli(&["check", "--base", "HEAD^", "--head", "HEAD", "--json"]).json();
    strings(&verdict["unbuilt"]).into_iter().map(str::to_owned).collect()
}

fn prepare(store: &Path, case: &Case) -> Sandbox {
    let sandbox = Sandbox::empty();
    let script = r#"git init -q; echo "$1/objects" >.git/objects/info/alternates
        git -C "$1" diff --binary "$2^" "$2" >~/change; git reset -q --hard "$(git -C "$1" rev-parse "$2^")""#;
    let status = sandbox.command("sh").args(["-ec", script, "sh"]).arg(store).arg(&case.id).status().unwrap();
    assert!(status.success(), "{} cannot be checked out", case.id);
    sandbox
}

fn main() {
    // A plain `cargo bench` comes here too, with the other benchmark's topics.
    let Some(folder) = std::env::args_os().skip(1).map(PathBuf::from).find(|it| it.join("cases.json").exists()) else {
        return eprintln!("Nothing was replayed: name a folder that has cases.json and runs.bundle.");
    };
    let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let store = Sandbox::empty();
    let bundle = folder.join("runs.bundle").canonicalize().expect("runs.bundle");
    assert!(store.command("git").args(["clone", "-q", "--bare"]).arg(bundle).arg(".").status().unwrap().success());

    // For each kind: how many cases it has, and how many held in each way.
    let mut counts = BTreeMap::<&str, (usize, [usize; 2])>::new();
    for case in &cases {
        let (sandbox, (all, held)) = (prepare(&store.repo, case), counts.entry(&case.kind).or_default());
        *all += 1;
        for ((way, command), held) in WAYS.iter().zip(["run", "check"]).zip(held) {
            let (unbuilt, is_finished) = (way(&sandbox), case.kind == "finished");
            let holds = unbuilt.iter().any(|path| is_finished || case.paths.contains(path));
            *held += usize::from(holds);
            if holds == is_finished {
                eprintln!("`{command}` is wrong about {} ({}): it holds {unbuilt:?}", case.id, case.kind);
            }
        }
    }
    println!("| kind | runs | held by `run` | held by `check` |\n| --- | --- | --- | --- |");
    for (kind, (all, [by_run, by_check])) in counts {
        println!("| {kind} | {all} | {by_run} | {by_check} |");
    }
}
