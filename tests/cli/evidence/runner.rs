//! The command runner, with real processes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use donegate::system::job::{Cancel, Job};
use donegate_rules::failure::{Ending, tail};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::eventually;

const AMPLE: Duration = Duration::from_secs(120);

pub fn await_pid(file: &Path) -> i32 {
    eventually("a process id", || fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok())
}

pub fn await_death(pid: i32) {
    eventually("the process to die", || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z')).then_some(())
    });
}

#[test]
fn tells_how_a_command_ended() {
    let ending = |job: Job| job.run().ending;
    assert_eq!(ending(Job::shell("exit 7", AMPLE)), Ending::Exited(7));
    assert_eq!(ending(Job::shell("kill -9 $$", AMPLE)), Ending::Signalled(9));
    assert!(matches!(ending(Job::new(Command::new("/no/such/program"), AMPLE)), Ending::NotStarted(_)));
    let brief = Duration::from_millis(100);
    assert_eq!(ending(Job::shell("trap '' TERM; sleep 600", brief)), Ending::TimedOut(brief));
}

#[test]
fn gives_exactly_the_environment_folder_and_input() {
    let job = Job::shell(r#"echo "$A $B ${HOME-unset} $PWD"; /bin/cat"#, AMPLE);
    assert_eq!(job.env([("A", "1")]).var("B", "2").dir("/").input("fed").run().output, "1 2 unset /\nfed");
}

#[test]
fn large_input_flows_whether_or_not_it_is_read() {
    let input = "x".repeat(3_000_000);
    let mut echoed = Vec::new();
    let outcome = Job::shell("cat; echo aside >&2", AMPLE).input(&input).stdout_to(&mut echoed).run();
    assert_eq!((echoed.len(), outcome.output.as_str()), (input.len(), "aside\n"));
    assert!(Job::shell("true", AMPLE).input(&input).run().succeeded());
}

#[test]
fn keeps_both_ends_of_a_flood_and_copies_all_of_it() {
    let mut whole = Vec::new();
    let output = Job::shell("seq 500000; echo verdict >&2", AMPLE).copy_to(&mut whole).run().output;
    assert!(output.starts_with("1\n2\n") && output.ends_with("500000\nverdict\n"));
    assert!(output.len() < 70_000 && output.contains("bytes left out"));
    assert_eq!(whole.iter().filter(|byte| **byte == b'\n').count(), 500_001);
    assert_eq!(tail(&output, 18), "500000\nverdict");
    assert_eq!(tail("ééé", 3), "é");
}

#[test]
fn kills_what_a_command_leaves_behind() {
    let outcome = Job::shell("sleep 600 & echo $!", AMPLE).run();
    assert!(outcome.succeeded());
    await_death(outcome.output.trim().parse().unwrap());
}

#[test]
fn does_not_wait_for_a_process_that_left_the_group_with_the_pipe() {
    let outcome = Job::shell("bash -c 'set -m; sleep 600 & echo $!'", AMPLE).run();
    assert!(outcome.succeeded());
    kill_process(Pid::from_raw(outcome.output.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn is_cancelled_from_another_thread() {
    let folder = tempfile::tempdir().unwrap();
    let cancel = Cancel::default();
    std::thread::scope(|scope| {
        let job = || Job::shell("sleep 600 & echo $! >pid; wait", AMPLE).dir(&folder).cancel(&cancel).run();
        let running = scope.spawn(job);
        let grandchild = await_pid(&folder.path().join("pid"));
        cancel.cancel();
        assert_eq!(running.join().unwrap().ending, Ending::Cancelled);
        await_death(grandchild);
    });
}
