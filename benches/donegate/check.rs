//! `donegate check`, on real changes and in a large repository.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::measure::{Samples, Table, time};
use crate::peers::{arma_veto, git_sweep};
use crate::repositories;
use crate::support::{BINARY, Sandbox};

const CHANGED: usize = 50;

/// `--runs=FOLDER` has `runs.bundle`, with a branch of one commit for each `id` in its `cases.json`.
pub fn runs(table: &mut Table) {
    let Some(folder) = std::env::args().find_map(|it| Some(Path::new(it.strip_prefix("--runs=")?).to_owned())) else {
        return eprintln!("check-runs is left out: it needs --runs=FOLDER");
    };
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let (sandbox, bundle) = (Sandbox::empty(), folder.join("runs.bundle").canonicalize().unwrap());
    sandbox.git(&["clone", "--quiet", "--bare", bundle.to_str().unwrap(), "."]);
    let both = |case: &Value| {
        let head = case["id"].as_str().unwrap();
        let base = format!("{head}^");
        (check(&sandbox, &["--base", &base, "--head", head]), arma_veto(&sandbox, &base, head))
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = cases.iter().map(both).unzip();
    let [ours, theirs] = [ours, theirs].map(|times| Samples::from_iter(times).median());
    table.versus(
        "`donegate check`",
        format_args!("{} real runs", cases.len()),
        ours,
        "git diff into arma-veto",
        theirs,
    );
}

pub fn large(table: &mut Table) {
    let sandbox = repositories::with_files(100_000);
    (0..CHANGED).for_each(|n| sandbox.write(&repositories::source_file(n * 2_000), repositories::rust_code(n, 100)));
    sandbox.sh("sleep 1; commit; git status >/dev/null; sync");
    let (sweep, input) = (git_sweep(&sandbox), format!("{CHANGED} changed files among 100,000"));
    for (what, head) in
        [("`donegate check` of a commit", &["--head", "HEAD"][..]), ("`donegate check` of the work tree", &[])]
    {
        let times = Samples::take(15, |_| check(&sandbox, &[&["--base", "HEAD~"], head].concat()));
        table.versus(what, &input, times.median(), "git sweep", sweep);
    }
}

fn check(sandbox: &Sandbox, range: &[&str]) -> Duration {
    let mut command = sandbox.command(BINARY);
    command.arg("check").args(range).stdout(Stdio::null());
    time(|| assert!(matches!(command.status().unwrap().code(), Some(0 | 3)), "{range:?}"))
}
