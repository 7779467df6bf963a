//! What others take for the same job.

use std::process::Stdio;
use std::time::Duration;

use crate::claims::memory_of;
use crate::measure::{Samples, time};
use crate::support::{Sandbox, eventually};

/// What a gate without an index must run on every claim.
pub fn git_sweep(sandbox: &Sandbox) -> Duration {
    let commands: [&[&str]; 3] = [
        &["worktree", "list", "--porcelain"],
        &["log", "--branches", "--not", "HEAD~", "--diff-filter=ACR", "--name-only", "--pretty=format:"],
        &["status", "--porcelain", "--untracked-files=all"],
    ];
    Samples::take(7, |_| time(|| commands.iter().for_each(|args| sandbox.git(args)))).median()
}

/// From asking a running watchman to watch the repository until it can answer for it, and its resident MiB then.
pub fn watchman_crawl(sandbox: &Sandbox) -> (Duration, u64) {
    let watchman = |args: &[&str]| {
        let mut command = sandbox.command("watchman");
        command.arg(format!("--sockname={}/watchman.sock", sandbox.root.display())).args(args);
        command.env("TMPDIR", &sandbox.root).env("USER", "bench").stdout(Stdio::null()).stderr(Stdio::null());
        command
    };
    let ask = |args: &[&str]| watchman(&[&["--no-spawn", "--no-local"], args].concat()).status().unwrap().success();
    let repo = sandbox.repo.to_str().unwrap();
    let mut resident = 0;
    let crawls = Samples::take(3, |_| {
        let files =
            ["log", "pid", "state"].map(|file| format!("--{file}file={}/watchman.{file}", sandbox.root.display()));
        let mut server = watchman(&["--foreground", "--no-save-state"]).args(files).spawn().expect("install watchman");
        eventually("watchman", || ask(&["get-pid"]).then_some(()));
        let took = time(|| assert!(ask(&["watch", repo]) && ask(&["find", repo, "no-such-file"])));
        resident = memory_of(server.id(), "VmRSS");
        server.kill().unwrap();
        server.wait().unwrap();
        took
    });
    (crawls.median(), resident)
}

/// A tool that looks for unfinished work in a diff.
pub fn arma_veto(sandbox: &Sandbox, base: &str, head: &str) -> Duration {
    time(|| {
        let mut diff = sandbox.command("git").args(["diff", base, head]).stdout(Stdio::piped()).spawn().unwrap();
        let mut veto = sandbox.command("arma-veto");
        veto.stdin(diff.stdout.take().unwrap()).stdout(Stdio::null()).stderr(Stdio::null());
        veto.status().expect("install arma-veto");
        assert!(diff.wait().unwrap().success());
    })
}
