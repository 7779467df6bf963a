//! SIGKILL of the server at random moments loses no journal entry, and costs no task an attempt.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use donegate::system::home::Home;
use donegate::system::lease::Lease;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

const KILLS: usize = 60;
const TASKS: usize = 8;

#[test]
fn kills_under_load_lose_no_acknowledged_entry() {
    let mut project = Project::new(ONE);
    let (home, done) = (Home::at(project.home.clone()), AtomicBool::new(false));
    let scribes = ["plan-a", "plan-b", "plan-c"].map(|topic| Scribe::new(&home, topic, &project));
    let mut random = fastrand::Rng::with_seed(7);
    let written = thread::scope(|scope| {
        let writing = scribes.each_ref().map(|scribe| scope.spawn(|| scribe.write_until(&done)));
        for _ in 0..KILLS {
            thread::sleep(Duration::from_millis(random.u64(..80)));
            project.0.restart();
        }
        done.store(true, Ordering::Relaxed);
        writing.map(|scribe| scribe.join().unwrap())
    });
    project.0.restart();

    for (scribe, acknowledged) in scribes.iter().zip(written) {
        let mut journal = project.get(&format!("/plans/{}/journal", scribe.topic))["entries"].take();
        let journal = journal.as_array_mut().unwrap();
        let gist = |entry: &Value| format!("{} {} {}", entry["event"], entry["key"], entry["number"]);
        // An entry whose reply was lost is sent again.
        journal.dedup_by_key(|entry| gist(entry));
        assert_eq!(Vec::from_iter(journal.iter().map(gist)), Vec::from_iter(acknowledged.iter().map(gist)));
        let file: Value = serde_json::from_str(&project.note(&format!("{}.json", scribe.topic))).unwrap();
        assert_eq!(file, project.get(&format!("/plans/{}", scribe.topic)));
        assert_eq!(file["status"], "incomplete");
    }
}

#[test]
fn a_kill_during_every_task_costs_none_an_attempt() {
    let plan: String = (1..=TASKS).map(|n| format!("### Task {n}: part {n}\n")).collect();
    let project = Project::with_settings(&plan, json!({"infraRetries": 0}));
    // Each task waits for the last one's kill, and has a script, so that the kills fall into ceremonies too.
    let agent = r#"await '[ "$(cat "$HOME/kills")" -ge $((DONEGATE_TASK - 1)) ] 2>/dev/null'
        draft "scripts/$DONEGATE_TASK.sh"; touch "$HOME/worked-$DONEGATE_TASK""#;
    project.sh("echo 0 >../kills");
    let runner = project.runner(&[("agent", agent), ("gate", "true")]).stdout(Stdio::piped()).spawn().unwrap();
    let (mut random, mut killed) = (fastrand::Rng::with_seed(7), 0);
    for task in 1..TASKS {
        eventually("the agent", || project.root.join(format!("worked-{task}")).exists().then_some(()));
        killed = eventually("a server", || project.endpoint().filter(|server| server.pid != killed)).pid;
        thread::sleep(Duration::from_millis(random.u64(..200)));
        kill_process(Pid::from_raw(killed.cast_signed()).unwrap(), Signal::KILL).unwrap();
        eventually("the next server", || project.endpoint().filter(|server| server.pid != killed));
        fs::write(project.root.join("kills"), task.to_string()).unwrap();
    }
    Ran::from(runner.wait_with_output().unwrap()).expect(0, &["8 landed"]);
    assert_eq!(project.calls("agent"), "1 2 3 4 5 6 7 8");
    assert_eq!(project.sh("git rev-list --count main..donegate/work"), "8\n");
}

/// Writes a journal as fast as it is taken, holding the lease as a runner does.
struct Scribe<'a> {
    home: &'a Home,
    topic: &'a str,
    start: Value,
    _lease: Lease,
}

impl<'a> Scribe<'a> {
    fn new(home: &'a Home, topic: &'a str, project: &Project) -> Self {
        let lock = Lease::named(home, topic);
        let key_file = donegate::system::plan_folder::Folder::new(home, topic).key_file();
        fs::create_dir_all(key_file.parent().unwrap()).unwrap();
        fs::write(key_file, donegate_rules::plan::digest(&[topic])).unwrap();
        let tasks = ["a", "b", "c"].map(|key| json!({"key": key, "id": key, "title": key, "ticked": false}));
        let start = json!({
            "event": "started", "runner": {"pid": 1, "lock": lock}, "plan": topic, "repository": project.root,
            "topicId": topic, "branch": topic, "report": project.root.join(format!("{topic}.json")),
            "tasks": tasks, "onBranch": [],
        });
        Self { home, topic, start, _lease: Lease::take(&lock).unwrap().unwrap() }
    }

    /// Starts the plan and takes it to its end, over and over. Returns the entries that were acknowledged.
    fn write_until(&self, done: &AtomicBool) -> Vec<Value> {
        let starts = (1..).take_while(|number| *number == 1 || !done.load(Ordering::Relaxed));
        let entries = starts.flat_map(|number: u32| {
            let mut start = self.start.clone();
            start["number"] = number.into();
            [
                start,
                json!({"event": "working", "key": "a", "step": "agent", "logs": ""}),
                json!({"event": "landing", "key": "a", "landing": {"commit": number.to_string()}}),
                json!({"event": "landed", "key": "a"}),
                json!({"event": "quarantined", "key": "b", "failClass": "infra", "evidence": number.to_string()}),
                json!({"event": "skipped", "key": "c", "because": "it needs b"}),
                json!({"event": "ended", "unticked": []}),
            ]
        });
        let route = format!("/plans/{}/journal", self.topic);
        let recording = |entry: &Value| json!({"runnerKey": self.topic, "seen": u32::MAX, "entry": entry});
        entries.inspect(|entry| assert_eq!(post_until_answered(self.home, &route, &recording(entry)).0, 200)).collect()
    }
}
