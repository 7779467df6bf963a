//! Whole plans, through the built binary.

mod accretion;
mod agents;
mod commands;
mod crashes;
mod fixtures;
mod items;
mod keeping;
mod kills;
mod kinds;
mod ladder;
mod landing;
mod limits;
mod pull_requests;
mod resuming;
mod review;
mod secrets;
mod sequences;
mod surroundings;
mod truth;
mod watching;

use std::fs;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Sandbox, eventually, post_until_answered, strings};

const INFRA: &str = "local-gate: parse-config timed out";
const ONE: &str = "### Task 1: first\n- [ ] do it\n";
const TWO: &str = "### Task 1: first\n- [ ] do it\n### Task 2: second\n- [ ] do it\n";
const APART: &str = "### Task 1: first\n### Task 2: second\nDepends: none\n";
const WORK: &str = r#"echo "$DONEGATE_TASK" >>"task$DONEGATE_TASK.txt""#;

/// What agents, fixers and gates may say, beside the vocabulary of `prelude.sh`.
const VERBS: &str = r#"
first_time() { mkdir "$HOME/once-${1:-x}" 2>/dev/null; }
on() { [ "$DONEGATE_TASK" = "$1" ]; }
await() { until eval "$1"; do sleep 0.02; done; }
has_landed() { git cat-file -e "donegate/work:$1" 2>/dev/null; }
"#;

/// A repository, a server whose ladder does not dawdle, and a plan at `~/work.md`.
struct Project(Sandbox);

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Project {
    fn new(plan: &str) -> Self {
        Self::with_settings(plan, json!({"retryDelayMs": 1}))
    }

    fn with_settings(plan: &str, settings: Value) -> Self {
        let mut sandbox = Sandbox::with_repo();
        sandbox.configure(&json!({"plans": settings}));
        sandbox.start();
        let project = Self(sandbox);
        project.set_plan(plan);
        project
    }

    fn set_plan(&self, plan: &str) {
        fs::write(self.root.join("work.md"), plan).unwrap();
    }

    /// A command that notes each call in `~/<role>.calls`, and then runs `body`. It does nothing for the gates
    /// that run with no task.
    fn script(&self, role: &str, body: &str) -> String {
        let prelude = include_str!("../support/prelude.sh");
        let note = format!(r#"[ -n "$DONEGATE_TASK" ] || exit 0; echo "$DONEGATE_TASK" >>"$HOME/{role}.calls""#);
        fs::write(self.root.join(format!("{role}.sh")), format!("{prelude}{VERBS}{note}\n{body}\n")).unwrap();
        format!(r#"bash "$HOME/{role}.sh""#)
    }

    /// `plan run` with a script for each role: `agent`, `fixer`, `gate`, `setup` or `repair`.
    fn runner(&self, roles: &[(&str, &str)]) -> Command {
        let mut command = self.command(BINARY);
        command.args(["plan", "run", "../work.md", "--report", "../report.json"]);
        for (role, body) in roles {
            command.arg(format!("--{role}")).arg(self.script(role, body));
        }
        command
    }

    fn run(&self, roles: &[(&str, &str)]) -> Ran {
        self.run_with(roles, &[])
    }

    fn run_with(&self, roles: &[(&str, &str)], flags: &[&str]) -> Ran {
        self.runner(roles).args(flags).output().unwrap().into()
    }

    /// Starts a runner, and waits until its agent has made `~/busy`.
    fn spawn(&self, roles: &[(&str, &str)]) -> Child {
        let runner = self.runner(roles).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the agent to start", || self.root.join("busy").exists().then_some(()));
        runner
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap_or_default()
    }

    /// The tasks that a role was called for, in order.
    fn calls(&self, role: &str) -> String {
        self.note(&format!("{role}.calls")).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.note("report.json")).unwrap_or_default()
    }

    /// Such as `incomplete: 1 landed, 2 skipped`.
    fn outcome(&self) -> String {
        let report = self.report();
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let tasks = report["tasks"].as_array().into_iter().flatten();
        let tasks: Vec<_> = tasks.map(|task| format!("{} {}", word(&task["id"]), word(&task["state"]))).collect();
        format!("{}: {}", word(&report["status"]), tasks.join(", "))
    }

    fn await_outcome(&self, outcome: &str) {
        eventually(outcome, || (self.outcome() == outcome).then_some(()));
    }

    #[track_caller]
    fn expect_quarantine(&self, position: usize, class: &str, evidence: &str) {
        let task = &self.report()["tasks"][position];
        assert_eq!((&task["state"], &task["failClass"]), (&json!("quarantined"), &json!(class)), "{task}");
        assert!(task["evidence"].as_str().unwrap().contains(evidence), "{task}");
    }

    /// The paths that the plan's branch changed.
    fn landed_files(&self) -> String {
        self.sh("git diff --name-only main donegate/work").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Waits for the end of the process whose id is in `~/<name>`.
    fn await_death(&self, name: &str) {
        let probe = format!("ps -o stat= -p {} | grep -qv Z", self.note(name).trim().parse::<u32>().unwrap());
        eventually("the process to end", || (self.try_sh(&probe).code == Some(1)).then_some(()));
    }
}
