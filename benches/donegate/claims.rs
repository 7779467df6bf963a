//! Claims, registration, the full reconcile and memory, beside git and watchman.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{Samples, Table, millis, time};
use crate::peers::{git_sweep, watchman_crawl};
use crate::repositories;
use crate::support::{Sandbox, eventually, unbuilt};

const ROUNDS: usize = 200;
const FEW_ROUNDS: usize = 7;

pub fn small(table: &mut Table) {
    measure(table, "1,000 files", repositories::with_files(1_000));
}

pub fn large(table: &mut Table) {
    measure(table, "100,000 files", repositories::with_files(100_000));
}

pub fn huge(table: &mut Table) {
    measure(table, "1,000,000 files", repositories::with_files(1_000_000));
}

pub fn linux(table: &mut Table) {
    measure(table, "Linux", repositories::linux());
}

pub fn branches(table: &mut Table) {
    measure(table, "5,000 branches, 50,000 commits", repositories::with_branches(5_000, 50_000));
}

fn measure(table: &mut Table, input: &str, mut sandbox: Sandbox) {
    sandbox.configure(
        &json!({"autonomousSessions": {"completionDiscipline": {"scopeAccretion": {"breakerK": 1_000_000}}}}),
    );
    sandbox.start();
    let (registration, (crawl, watchman_memory)) = (registration(&sandbox, &json!({})), watchman_crawl(&sandbox));
    table.versus("registration", input, registration, "watchman's first crawl", crawl);

    sandbox.write("src/long.rs", repositories::rust_code(0, 2_000));
    sandbox.sh("commit");
    sandbox.restart();
    sandbox.register(json!({}));
    sandbox.sh("draft work.rs; commit; sleep 1");
    let sweep = git_sweep(&sandbox);
    sandbox.write("src/loose.py", repositories::stubs(0, 10));
    let claims = Samples::take(ROUNDS, |round| {
        let code = repositories::rust_code(0, 2_000).replace("total(200)", &format!("total(200) + {round}"));
        sandbox.write("src/long.rs", code);
        claim_listing(&sandbox, "src/loose.py")
    });
    table.versus("claim after an edit to 2,000 lines", input, claims.median(), "git sweep", sweep);
    let claims = Samples::take(ROUNDS, |_| claim_listing(&sandbox, "src/loose.py"));
    table.versus("a hold on ten items, repeated", input, claims.median(), "git sweep", sweep);
    let claims = Samples::take(ROUNDS, |round| {
        let path = format!("docs/specs/draft-{round}.md");
        fs::write(sandbox.repo.join(&path), format!("# Draft {round}\n")).unwrap();
        claim_listing(&sandbox, &path)
    });
    table.versus("claim after a write", input, claims.median(), "git sweep", sweep);
    table.row("the same, 99th percentile", input, millis(claims.percentile(99)));
    let claims = Samples::take(FEW_ROUNDS * 2, |round| {
        let path = format!("docs/specs/committed-{round}.md");
        sandbox.write(&path, format!("# Committed {round}\n"));
        sandbox.git(&["add", &path]);
        sandbox.git(&["commit", "--quiet", "--message", "draft"]);
        claim_listing(&sandbox, &path)
    });
    table.versus("claim after a commit", input, claims.median(), "git sweep", sweep);

    // It is packed, and has no entry in any log, as after a tool's commit and a `git gc`.
    sandbox.sh("draft docs/specs/unlogged.md; git add docs/specs/unlogged.md; tree=$(git write-tree); git reset -q
        commit=$(git commit-tree -m unlogged -p HEAD $tree); echo $commit | git pack-objects -q .git/objects/pack/pack
        git prune-packed; sleep 0.2; echo $commit >../commit");
    let commit = fs::read_to_string(sandbox.root.join("commit")).unwrap();
    sandbox.git(&["-c", "core.logAllRefUpdates=false", "branch", "unlogged", commit.trim()]);
    let claim = claim_listing(&sandbox, "docs/specs/unlogged.md");
    table.versus("claim after the first commit with no log", input, claim, "git sweep", sweep);

    let reconcile = || _ = sandbox.post_ok("/autonomous/1/run-end", &json!({"terminal": false}));
    table.versus("full reconcile", input, Samples::take(FEW_ROUNDS, |_| time(reconcile)).median(), "git sweep", sweep);
    table.versus("`donegate status`", input, command(&sandbox, &["status"]), "git sweep", sweep);
    std::thread::sleep(Duration::from_secs(2));
    let [settled, own, peak] = ["VmRSS", "RssAnon", "VmHWM"].map(|field| memory(&sandbox, field));
    table.row(
        "memory",
        input,
        format_args!(
            "{settled} MiB settled ({own} of it not mapped files), {peak} MiB peak; watchman has {watchman_memory} MiB"
        ),
    );
    sandbox.end("1");
    table.row("`donegate run -- true`", input, millis(command(&sandbox, &["run", "--", "true"])));
}

/// Each is the first that the server has of the repository.
pub fn registration(sandbox: &Sandbox, fields: &Value) -> Duration {
    let times = Samples::take(FEW_ROUNDS, |_| {
        let took = time(|| _ = sandbox.register(fields.clone()));
        sandbox.end("1");
        eventually("the watch to end", || sandbox.get("/status")["watches"][0].is_null().then_some(()));
        std::thread::sleep(Duration::from_millis(300));
        took
    });
    times.median()
}

/// Times a claim, whose answer must list `path`.
pub fn claim_listing(sandbox: &Sandbox, path: &str) -> Duration {
    let mut verdict = json!(null);
    let took = time(|| verdict = sandbox.claim());
    assert!(unbuilt(&verdict).contains(&path), "a stale answer");
    took
}

pub fn command(sandbox: &Sandbox, args: &[&str]) -> Duration {
    Samples::take(FEW_ROUNDS, |_| time(|| _ = sandbox.cli(args).expect(0, &[]))).median()
}

pub fn memory(sandbox: &Sandbox, field: &str) -> u64 {
    memory_of(sandbox.endpoint().unwrap().pid, field)
}

/// In MiB.
pub fn memory_of(pid: u32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.split_whitespace().skip_while(|word| word.strip_suffix(':') != Some(field)).nth(1).unwrap();
    kib.parse::<u64>().unwrap().div_ceil(1024)
}

impl Sandbox {
    /// Runs git with no shell around it, so that the claim comes straight after.
    pub fn git(&self, args: &[&str]) {
        assert!(self.command("git").args(args).output().unwrap().status.success(), "git {args:?}");
    }
}
