//! `donegate run` and `donegate stop` when the server or the machine lets them down.

use std::process::{Child, Stdio};

use donegate::system::server_process::is_server;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Ran, Sandbox, eventually};

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).unwrap();
}

/// Starts a run, and returns once `script` or one of its checks has made `~/ready`.
fn run_until_ready(sandbox: &Sandbox, options: &[&str], script: &str) -> Child {
    let mut command = sandbox.command(BINARY);
    let run = command.arg("run").args(options).args(["--", "sh", "-c", script]).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the command", || sandbox.root.join("ready").exists().then_some(()));
    run
}

fn ended(mut run: Child) -> Ran {
    eventually("the run to exit", || run.try_wait().unwrap());
    run.wait_with_output().unwrap().into()
}

#[test]
fn the_emergency_stop_needs_no_help_from_the_server() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    let run = run_until_ready(&sandbox, &[], "echo x >docs/specs/a.md; touch ~/ready; exec sleep 600");
    let server = sandbox.endpoint().unwrap().pid;
    signal(server, Signal::STOP);
    sandbox.cli(&["stop"]).expect(1, &["Stopping the command of run-", "the server does not answer"]);
    // The command shares this pipe, so it has gone too.
    ended(run).expect(1, &["the server does not answer"]);
    signal(server, Signal::CONT);
    eventually("the list", || sandbox.attention("run-end").pop());
}

#[test]
fn a_run_that_waits_for_a_frozen_server_obeys_a_signal() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    let run = run_until_ready(&sandbox, &["--check", "touch ~/ready; sleep 600"], "true");
    signal(sandbox.endpoint().unwrap().pid, Signal::STOP);
    signal(run.id(), Signal::TERM);
    ended(run).expect(1, &["the server does not answer"]);
}

#[test]
fn a_run_outlasts_its_state_folder_and_its_server_then_goes() {
    let sandbox = Sandbox::with_repo();
    let script = "echo x >docs/specs/a.md; cp $DONEGATE_HOME/endpoint.json ~; rm -r $DONEGATE_HOME; sleep 2
        donegate runs; echo y >docs/specs/b.md";
    sandbox.cli(&["run", "--", "sh", "-c", script]).expect(3, &["docs/specs/a.md", "docs/specs/b.md"]);
    let first = donegate::system::home::Home::at(sandbox.root.clone()).endpoint().unwrap().pid;
    eventually("the first server to go", || (!is_server(first)).then_some(()));
    assert!(is_server(sandbox.endpoint().unwrap().pid));
}

#[test]
fn one_callers_limits_do_not_reach_the_checks_of_another() {
    for ulimit in ["ulimit -S", "ulimit"] {
        let sandbox = Sandbox::with_repo();
        sandbox.sh(&format!("{ulimit} -n 200; {ulimit} -t 5000; donegate runs"));
        let check = "[ $(ulimit -n) -gt 200 ] && [ $(ulimit -t) != 5000 ]";
        sandbox.cli(&["run", "--check", check, "--", "true"]).expect(0, &[]);
    }
}

#[test]
fn a_server_comes_back_on_the_port_that_it_was_given() {
    let mut sandbox = Sandbox::with_repo();
    // No other test takes a port of this address meanwhile.
    let address = if cfg!(target_os = "linux") { "127.0.0.47:0" } else { "127.0.0.1:0" };
    let mut first = sandbox.command(BINARY).args(["serve", "--listen", address]).stderr(Stdio::null()).spawn().unwrap();
    let url = eventually("the server", || sandbox.endpoint()).url;
    sandbox.kill();
    first.wait().unwrap();
    sandbox.sh("donegate runs");
    assert_eq!(sandbox.endpoint().unwrap().url, url);
    sandbox.sh("donegate service stop; donegate runs");
    assert_ne!(sandbox.endpoint().unwrap().url, url);
}

#[test]
fn a_run_whose_end_waits_for_its_remote_keeps_no_other_repository_waiting() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.sh(r#"git clone -q . ../other; publish; git remote set-url origin nowhere.invalid:app; git config ssh.variant simple
        git config core.sshCommand 'serve() { cd; touch asked; while [ -e wait ]; do sleep .05; done; eval "${2% *} remote.git"; }; serve'"#);
    sandbox.configure(&serde_json::json!({"forges": [{"host": "nowhere.invalid", "kind": "none"}]}));
    sandbox.start();
    let script = "echo x >docs/specs/a.md; git add .; git commit -qm a; git push -q; rm ~/asked; touch ~/wait ~/ready; kill -KILL $PPID";
    ended(run_until_ready(&sandbox, &[], script));
    eventually("the question", || sandbox.root.join("asked").exists().then_some(()));
    // An end that the registration made itself would ask the remote a second time.
    std::fs::remove_file(sandbox.root.join("asked")).unwrap();
    sandbox.register(serde_json::json!({"workDir": sandbox.root.join("other")}));
    assert!(!sandbox.root.join("asked").exists());
    sandbox.sh("rm ~/wait");
}

#[test]
fn a_restore_that_cannot_be_written_leaves_nothing_in_the_way_of_the_next() {
    let sandbox = Sandbox::with_run();
    sandbox.sh("draft docs/specs/a.md; donegate status; rm docs/specs/a.md");
    sandbox.try_sh("trap '' XFSZ; ulimit -f 0; donegate restore docs/specs/a.md").expect(1, &["cannot write"]);
    sandbox.cli(&["restore", "docs/specs/a.md"]).expect(0, &["Restored"]);
}
