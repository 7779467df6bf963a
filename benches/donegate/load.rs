//! Many artifacts, many runs, a long past, a busy build, and nothing at all.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::claims::{claim_listing, command, memory};
use crate::measure::{Samples, Table, millis, time};
use crate::repositories;
use crate::support::Sandbox;

const BUILDS: usize = 5;

pub fn started(files: usize) -> Sandbox {
    let mut sandbox = repositories::with_files(files);
    let patient = json!({"completionDiscipline": {"scopeAccretion": {"breakerK": 1_000_000}}});
    sandbox.configure(&json!({"autonomousSessions": patient}));
    sandbox.start();
    sandbox
}

pub fn artifacts(table: &mut Table) {
    for count in [100, 1_000, 10_000] {
        let (sandbox, input) = (started(1_000), format!("{count} artifacts"));
        sandbox.register(json!({}));
        (0..count).for_each(|n| sandbox.write(&format!("docs/specs/idea-{n}.md"), format!("# Idea {n}\n")));
        sandbox.claim();
        std::thread::sleep(Duration::from_secs(1));
        let claims = Samples::take(50, |round| {
            let path = format!("docs/specs/draft-{round}.md");
            sandbox.write(&path, &path);
            claim_listing(&sandbox, &path)
        });
        table.row("claim after a write", &input, millis(claims.median()));
        table.row("`donegate status`", &input, millis(command(&sandbox, &["status"])));
        table.row("memory", &input, format_args!("{} MiB peak", memory(&sandbox, "VmHWM")));
    }
}

pub fn past_runs(table: &mut Table) {
    let (mut sandbox, mut made) = (started(100), 0);
    for count in [1_000, 10_000] {
        for topic in std::mem::replace(&mut made, count)..count {
            sandbox.register(json!({"topicId": topic}));
            sandbox.end(&topic.to_string());
        }
        sandbox.kill();
        let input = format!("{count} past runs");
        table.row("server start after SIGKILL", &input, millis(time(|| sandbox.start())));
        table.row("`donegate runs`", &input, millis(command(&sandbox, &["runs"])));
        sandbox.register(json!({}));
        let claims = Samples::take(50, |round| {
            let path = format!("docs/specs/draft-{count}-{round}.md");
            sandbox.write(&path, &path);
            claim_listing(&sandbox, &path)
        });
        table.row("claim after a write", &input, millis(claims.median()));
        sandbox.end("1");
        // Each later run would note the drafts as uncommitted at its start.
        sandbox.sh("git clean -fq docs");
        let size = fs::metadata(sandbox.home.join("store.redb")).unwrap().len();
        table.row("store", &input, format_args!("{} MiB", size.div_ceil(1 << 20)));
    }
}

/// Each run has its own worktree of one repository, writes, and claims: first as fast as it can, then with pauses.
pub fn live_runs(table: &mut Table) {
    let sandbox = started(1_000);
    sandbox.sh("for n in $(seq 100); do git worktree add -q --detach ../w$n; mkdir -p ../w$n/docs/specs; done; sync");
    let work_tree = |topic: u64| sandbox.root.join(format!("w{topic}"));
    (1..=100).for_each(|topic| _ = sandbox.register(json!({"topicId": topic, "workDir": work_tree(topic)})));
    for (input, pause) in [("100 runs, each every 100 ms", 100), ("100 runs, each without pause", 0)] {
        let agent = |topic: u64| {
            let mut connection = crate::wire::Connection::to(&sandbox);
            std::thread::sleep(Duration::from_millis(pause * topic / 100));
            let claims = (0..40).map(|round| {
                std::thread::sleep(Duration::from_millis(pause));
                let path = format!("docs/specs/{topic}-{}.md", round % 4);
                fs::write(work_tree(topic).join(&path), format!("# {round}\n")).unwrap();
                time(|| assert!(connection.claim(topic).contains(&path)))
            });
            claims.collect::<Vec<_>>()
        };
        let claims: Samples = std::thread::scope(|scope| {
            let agents: Vec<_> = (1..=100).map(|topic| scope.spawn(move || agent(topic))).collect();
            agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect()
        });
        let [median, p99] = [claims.median(), claims.percentile(99)].map(millis);
        table.row("claim after a write", input, format_args!("{median}, 99th percentile {p99}"));
    }
}

pub fn overhead(table: &mut Table) {
    let sandbox = started(100_000);
    sandbox.sh("printf '/out/\\n*.o\\n' >.gitignore; commit");
    sandbox.register(json!({}));
    // A thread that ends takes its time with it, so the idle ones must have gone.
    std::thread::sleep(Duration::from_secs(15));
    let (before, idle) = (processor_time(&sandbox), Duration::from_secs(20));
    std::thread::sleep(idle);
    let share = (processor_time(&sandbox) - before).div_duration_f64(idle);
    table.row("idle", "100,000 files", format_args!("{:.3}% of a core", share * 100.0));
    sandbox.end("1");

    for (input, folder) in
        [("100,000 files in an ignored folder", "out"), ("100,000 ignored files among sources", "crates")]
    {
        let objects = || (0..100_000).map(|n| format!("{folder}/c{}/src/m{}/f{n}.o", n / 500, n / 20));
        let build = || time(|| objects().for_each(|path| sandbox.write(&path, "object")));
        // The file system avoids inodes that were freed in the last seconds, which slows the next build severalfold.
        let clean = || _ = sandbox.sh("git clean -fdXq; sync; sleep 7");
        let (mut alone, mut watched, mut spent) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..BUILDS {
            alone.push(build());
            clean();
            sandbox.register(json!({}));
            let before = processor_time(&sandbox);
            watched.push(build());
            spent.push(processor_time(&sandbox).saturating_sub(before));
            sandbox.end("1");
            clean();
        }
        let [alone, watched, spent] = [alone, watched, spent].map(|times| millis(Samples::from_iter(times).median()));
        table.row("a build", input, format_args!("{watched} watched, {alone} not; {spent} of the server's time"));
    }
}

fn processor_time(sandbox: &Sandbox) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", sandbox.endpoint().unwrap().pid)).unwrap().flatten();
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    Duration::from_nanos(stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
}
