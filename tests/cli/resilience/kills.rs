//! SIGKILL at random moments, under load, loses nothing that was acknowledged.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use donegate::system::home::Home;
use parking_lot::Mutex;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::operator::fixtures::receiver::{Receiver, respond};
use crate::support::{BINARY, Sandbox, eventually, post_until_answered, unbuilt};

const KILLS: usize = 200;
const PIN: &str = "739214";

/// What the server acknowledged of one run.
struct Acknowledged {
    topic: String,
    holds: u64,
    ratified: Option<String>,
}

#[test]
fn two_hundred_kills_lose_no_run_hold_ratification_or_notice() {
    let notices = Arc::new(Mutex::new(String::new()));
    let inbox = notices.clone();
    let webhook = Receiver::start(move |_, notice| {
        inbox.lock().push_str(&notice.to_string());
        respond(200, &json!({}))
    });
    let mut sandbox = Sandbox::with_repo();
    let patient = json!({"completionDiscipline": {"scopeAccretion": {"breakerK": 1_000}}});
    sandbox.configure(&json!({"autonomousSessions": patient, "webhook": {"url": webhook.url}}));
    sandbox.sh("git clone -q . ../one; git clone -q . ../two");
    sandbox.start();
    sandbox.cli_with_input(&["pin", "set", "--stdin"], PIN).expect(0, &[]);

    let (done, mut random) = (AtomicBool::new(false), TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let agents =
        ["one", "two"].map(|name| Agent { home: Home::at(sandbox.home.clone()), repo: sandbox.root.join(name) });
    let runs = std::thread::scope(|scope| {
        let working = agents.each_ref().map(|agent| scope.spawn(|| agent.work_until(&done)));
        for kill in 0..KILLS {
            // Some servers live to fold their log, and some die while they recover from the last one's death.
            let longest = if kill % 10 == 0 { 400 } else { 120 };
            std::thread::sleep(Duration::from_millis(random.random_range(0..longest)));
            sandbox.kill();
            if kill % 4 == 0 {
                let mut starting = sandbox.launch(sandbox.command(BINARY));
                std::thread::sleep(Duration::from_millis(random.random_range(0..40)));
                starting.kill().and_then(|()| starting.wait()).unwrap();
            }
            sandbox.start();
        }
        done.store(true, Ordering::Relaxed);
        working.into_iter().flat_map(|agent| agent.join().unwrap()).collect::<Vec<_>>()
    });

    assert!(sandbox.attention("store").is_empty());
    let items = sandbox.attention("run-end");
    assert_eq!(items.len(), runs.len());
    for Acknowledged { topic, holds, ratified } in runs {
        let run = sandbox.get(&format!("/runs/{topic}"));
        assert!(run["consecutiveHolds"].as_u64() >= Some(holds) && run["endReason"] == "done", "{run}");
        let state =
            |path| run["artifacts"].as_array().unwrap().iter().find(|it| it["path"] == path).map(|it| &it["state"]);
        assert!(ratified.is_none_or(|path| state(path).unwrap() == "ratified"), "{run}");
        eventually("the notice", || notices.lock().contains(&format!("{topic}-b.md")).then_some(()));
    }
}

struct Agent {
    home: Home,
    repo: PathBuf,
}

impl Agent {
    fn work_until(&self, done: &AtomicBool) -> Vec<Acknowledged> {
        let name = self.repo.file_name().map(Path::new).unwrap().display();
        (0..)
            .take_while(|n| *n == 0 || !done.load(Ordering::Relaxed))
            .map(|n| self.run(format!("{name}-{n}"), n % 8 == 0))
            .collect()
    }

    fn run(&self, topic: String, ratify: bool) -> Acknowledged {
        let (status, _) =
            self.post("/autonomous/register", &json!({"topicId": topic, "condition": "c", "workDir": self.repo}));
        assert!(matches!(status, 200 | 409), "a lost reply makes the next try a conflict");
        let paths = ["a", "b"].map(|letter| format!("docs/specs/{topic}-{letter}.md"));
        paths.iter().for_each(|path| std::fs::write(self.repo.join(path), path).unwrap());
        let mut holds = 0;
        for _ in 0..20 {
            let (_, verdict) = self.post("/autonomous/evaluate-completion", &json!({"topicId": topic}));
            let counted = verdict["scopeAccretion"]["consecutiveHolds"].as_u64().unwrap();
            assert!(counted > holds && unbuilt(&verdict) == paths, "after hold {holds}: {verdict}");
            holds = counted;
            // From here on only the store knows of them.
            paths.iter().for_each(|path| _ = std::fs::remove_file(self.repo.join(path)));
        }
        let [first, _] = paths;
        let request = json!({"pin": PIN, "artifacts": [first]});
        let ratified = ratify && self.post(&format!("/autonomous/{topic}/ratify-deferral"), &request).0 == 200;
        assert_eq!(self.post(&format!("/autonomous/{topic}/run-end"), &json!({"reason": "done"})).0, 200);
        Acknowledged { topic, holds, ratified: ratified.then_some(first) }
    }

    fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        post_until_answered(&self.home, path, body)
    }
}
