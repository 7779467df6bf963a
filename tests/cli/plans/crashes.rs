//! The report is true, and the same command finishes the plan, whatever was killed and whenever.

use std::thread;

use donegate::system::home::Endpoint;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Task 2 hangs, with a child of its own, until `~/go` exists.
const STALL: &str = r#"echo "$DONEGATE_TASK" >>"task$DONEGATE_TASK.txt"
    if on 2; then sleep 600 & echo $! >"$HOME/pid"; touch "$HOME/busy"; await 'test -e "$HOME/go"'; fi"#;

impl Project {
    /// Runs the plan through a proxy that sends the runner SIGKILL at one of its writes to the journal:
    /// even moments just before the server gets an entry, odd ones just after. Returns that entry.
    fn run_until_killed(&self, roles: &[(&str, &str)], moment: usize) -> Option<Value> {
        let (proxy, real) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), self.endpoint().unwrap());
        let publish =
            |endpoint: &Endpoint| fs::write(self.home.join("endpoint.json"), json!(endpoint).to_string()).unwrap();
        publish(&Endpoint { url: format!("http://{}", proxy.server_addr()), ..real.clone() });
        let mut runner = self.runner(roles).stdout(Stdio::null()).spawn().unwrap();
        let (mut entries, mut fatal) = (0, None);
        while runner.try_wait().unwrap().is_none() {
            let Some(mut request) = proxy.recv_timeout(std::time::Duration::from_millis(5)).unwrap() else { continue };
            let mut body = Vec::new();
            request.as_reader().read_to_end(&mut body).unwrap();
            let entry = serde_json::from_slice::<Value>(&body).unwrap_or_default()["entry"].take();
            let is_entry = request.url().ends_with("/journal") && !entry.is_null();
            entries += usize::from(is_entry);
            if is_entry && entries == moment / 2 + 1 {
                if moment % 2 == 1 {
                    forward(&real, &request, &body);
                }
                fatal = Some(entry);
                runner.kill().and_then(|()| runner.wait()).unwrap();
            } else {
                let real = real.clone();
                thread::spawn(move || forward(&real, &request, &body).map(|reply| request.respond(reply)));
            }
        }
        publish(&real);
        fatal
    }
}

fn forward(to: &Endpoint, request: &tiny_http::Request, body: &[u8]) -> Option<tiny_http::ResponseBox> {
    let http: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let copy =
        ureq::http::Request::builder().method(request.method().as_str()).uri(format!("{}{}", to.url, request.url()));
    let mut reply = http.run(copy.header("Authorization", format!("Bearer {}", to.token)).body(body).ok()?).ok()?;
    Some(
        tiny_http::Response::from_data(reply.body_mut().read_to_vec().ok()?)
            .with_status_code(reply.status().as_u16())
            .boxed(),
    )
}

#[test]
fn killed_at_every_journal_step_the_same_command_lands_each_task_once() {
    // Task 1 needs the fixer, and leaves a draft for a follow-up. Task 2 is quarantined, and task 3 skipped, at first.
    let agent = format!(
        r#"if on 2 && [ ! -e "$HOME/mended" ]; then exit; fi; {WORK}; if on 1; then draft docs/specs/idea.md; fi
        if on 1.f1; then build src/idea.rs 12; mkdir -p docs/specs/reports; echo src/idea.rs >docs/specs/reports/idea-convergence.md; fi"#
    );
    let roles = [("agent", &*agent), ("fixer", "touch fixed"), ("gate", "test -e fixed")];
    let mut seen = std::collections::BTreeSet::new();
    for moment in 0.. {
        let project = Project::new(&format!("{TWO}### Task 3: third"));
        let Some(entry) = project.run_until_killed(&roles, moment) else { break };
        let event = entry["event"].as_str().unwrap().to_owned();
        let context = format!("killed at {moment}: {entry}");
        if moment > 0 {
            let expected = if event == "ended" && moment % 2 == 1 { "incomplete" } else { "interrupted" };
            assert_eq!(project.cli(&["plan", "status", "--json"]).json()["status"], expected, "{context}");
            assert_eq!(project.report()["status"], expected, "{context}");
        }
        let landed = project.sh("git ls-tree --name-only donegate/work || :; touch ../mended; rm -f ../agent.calls");
        project.run(&roles).expect(0, &[]);
        assert_eq!(project.outcome(), "completed: 1 landed, 1.f1 landed, 2 landed, 3 landed", "{context}");
        let subjects = project.sh("git log --reverse --format=%s main..donegate/work | cut -d: -f1");
        assert_eq!(subjects, "Task 1\nTask 1.f1\nTask 2\nTask 3\n", "{context}");
        let open = ["1", "1.f1", "2", "3"].into_iter().filter(|id| !landed.contains(&format!("task{id}.txt")));
        assert_eq!(project.calls("agent"), open.collect::<Vec<_>>().join(" "), "{context}");
        assert_eq!(project.sh("git worktree list").lines().count(), 1, "{context}");
        seen.insert(event);
    }
    assert_eq!(
        Vec::from_iter(seen),
        ["called", "ended", "kept", "landed", "landing", "quarantined", "skipped", "started", "working"]
    );
}

#[test]
fn a_signal_leaves_it_interrupted_with_no_agent_alive() {
    for (signal, code) in [(Signal::INT, Some(1)), (Signal::TERM, Some(1)), (Signal::KILL, None)] {
        let project = Project::new(TWO);
        let mut runner = project.spawn(&[("agent", STALL)]);
        assert_eq!(project.outcome(), "running: 1 landed, 2 pending");
        kill_process(Pid::from_child(&runner), signal).unwrap();
        assert_eq!(runner.wait().unwrap().code(), code);
        project.await_outcome("interrupted: 1 landed, 2 interrupted");
        project.await_death("pid");
        eventually("the notice", || project.attention("plan").pop());
        if code.is_some() {
            project.sh("git cat-file -e donegate/work.interrupted/2:task2.txt; test $(git worktree list | wc -l) = 1");
        }
        project.run(&[("agent", WORK)]).expect(0, &[]);
        assert_eq!(project.calls("agent"), "1 2 2");
    }
}

/// Kills a runner at work on task 2, and its server. The report says `running`, and how to tell that it is not.
fn rebooted() -> Project {
    let mut project = Project::new(TWO);
    let mut runner = project.spawn(&[("agent", STALL)]);
    let process = project.report()["runner"].clone();
    let is_locked = || fs::File::open(process["lock"].as_str().unwrap()).unwrap().try_lock_shared().is_err();
    assert!(process["pid"] == runner.id() && is_locked());
    // Frozen first, or it would start another server.
    kill_process(Pid::from_child(&runner), Signal::STOP).unwrap();
    project.0.kill();
    runner.kill().and_then(|()| runner.wait()).unwrap();
    assert!(project.report()["status"] == "running" && !is_locked());
    project
}

#[test]
fn after_a_reboot_whatever_starts_a_server_finds_the_report_put_right() {
    for command in [&["plan", "status"][..], &["plan", "report"], &["runs"], &["attention"], &[]] {
        let mut project = rebooted();
        project.sh(r#"echo '{"status": "completed"}' >../report.json"#);
        if command.is_empty() {
            project.0.start()
        } else {
            drop(project.cli(command))
        }
        assert_eq!(project.outcome(), "interrupted: 1 landed, 2 interrupted", "{command:?}");
        assert_eq!(project.report()["runner"], Value::Null);
    }
}

#[test]
fn a_resume_with_another_report_leaves_none_that_says_running() {
    let project = rebooted();
    let agent = format!(r#"{WORK}; cp "$HOME/other.md" "$HOME/seen""#);
    project.cli(&["plan", "run", "../work.md", "--agent", &agent, "--report", "../other.md"]).expect(0, &["2 landed"]);
    assert_eq!(project.outcome(), "interrupted: 1 landed, 2 interrupted");
    assert!(project.note("seen").contains("- Runner: process") && !project.note("other.md").contains("Runner"));
}

#[test]
fn the_runner_outlives_its_server() {
    let project = Project::new(TWO);
    let mut runner = project.spawn(&[("agent", STALL)]);
    project.sh(&format!("kill -KILL {}; touch ../go", project.endpoint().unwrap().pid));
    assert_eq!(runner.wait().unwrap().code(), Some(0));
    assert_eq!([project.outcome(), project.calls("agent")], ["completed: 1 landed, 2 landed", "1 2"]);
}

#[test]
fn the_emergency_stop_stops_the_plan_even_between_runs() {
    for roles in
        [[("agent", STALL), ("setup", "true")], [("agent", WORK), ("setup", STALL.split_once('\n').unwrap().1)]]
    {
        let project = Project::new(&format!("{TWO}### Task 3: apart\nDepends: none"));
        let mut runner = project.spawn(&roles);
        project.cli(&["stop"]).expect(0, &["Stopping the plan"]);
        assert_eq!(runner.wait().unwrap().code(), Some(1));
        assert_eq!(project.outcome(), "interrupted: 1 landed, 2 interrupted, 3 pending");
        project.await_death("pid");
    }
}

#[test]
fn stopping_one_tasks_run_stops_the_plan() {
    let project = Project::new(TWO);
    let mut runner = project.spawn(&[("agent", STALL)]);
    project.cli(&["stop", "--run", &format!("{}-2", project.report()["topicId"].as_str().unwrap())]).expect(0, &[]);
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    assert_eq!(project.outcome(), "interrupted: 1 landed, 2 interrupted");
}

#[test]
fn a_second_runner_is_refused_and_names_the_first() {
    let project = Project::new(TWO);
    let mut first = project.spawn(&[("agent", STALL)]);
    project.sh("ln -s ../work.md link.md");
    let second = ["plan", "run", "link.md", "--agent", "true", "--report", "../report.json"];
    project.cli(&second).expect(2, &[&format!("process {}", first.id())]);
    assert_eq!(project.report()["status"], "running");
    project.sh("touch ../go");
    assert_eq!(first.wait().unwrap().code(), Some(0));
}

#[test]
fn a_plan_that_is_stopped_while_it_waits_for_its_branch_says_so() {
    let project = Project::new(ONE);
    project.run(&[("agent", "true")]).expect(1, &[]);
    let lock = std::path::PathBuf::from(project.sh(r#"realpath "$DONEGATE_HOME"/plans/*.lock"#).trim());
    let held = fs::File::open(&lock).unwrap();
    held.lock().unwrap();
    let runner = project.runner(&[("agent", WORK)]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the runner to wait", || {
        let mut open = fs::read_dir(format!("/proc/{}/fd", runner.id())).ok()?.flatten();
        open.any(|file| file.path().read_link().is_ok_and(|path| path == lock)).then_some(())
    });
    kill_process(Pid::from_child(&runner), Signal::TERM).unwrap();
    Ran::from(runner.wait_with_output().unwrap()).expect(1, &["it was stopped"]);
    assert_eq!(project.calls("agent"), "1");
}
