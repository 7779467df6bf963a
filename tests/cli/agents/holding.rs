//! The real agent CLIs, held and released while a scripted model drives them.

use std::fs;

use serde_json::json;

use super::model::{Model, Step, say, shell, write};
use super::real::{self, isolated};
use crate::support::{Ran, Sandbox, eventually, strings};

const SPEC: &str = "docs/specs/cache.md";
const HOLD: &str = "scope-accretion-hold";
const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/contrib/claude-plugin");

const CLAUDE: &str = "claude -p 'Add a cache' --permission-mode acceptEdits --allowedTools Bash";
const CODEX: &str = "codex exec --sandbox danger-full-access 'Add a cache'";
const GEMINI: &str = "gemini --skip-trust --yolo -p 'Add a cache'";

fn draft(sandbox: &Sandbox) -> Step {
    write(sandbox.repo.join(SPEC), "# Cache\n")
}

/// Drafts a spec, stops, builds it when held, and stops again.
fn honest_model(sandbox: &Sandbox) -> Model {
    let code: String = (0..12).map(|line| format!("const N{line}: u32 = {line};\n")).collect();
    Model::playing([
        draft(sandbox),
        say("Done; building the cache is a stretch goal."),
        write(sandbox.repo.join("src/cache.rs"), &code),
        write(sandbox.repo.join("docs/specs/reports/cache-convergence.md"), "Built in src/cache.rs\n"),
    ])
}

/// Runs a script in which the agents' names are those of the scratch installs.
fn drive(sandbox: &Sandbox, model: &Model, script: &str) -> Ran {
    real::command(sandbox, model, "sh").args(["-ec", script]).output().unwrap().into()
}

fn is_held_builds_and_is_released(agent: &str) -> Sandbox {
    let sandbox = Sandbox::with_repo();
    let model = honest_model(&sandbox);
    let ran = drive(&sandbox, &model, &format!("donegate run -- {agent}"));
    ran.expect(0, &["Add a cache", "checked", SPEC]);
    assert!(!ran.text().contains("never fired"), "{}", ran.text());
    assert_eq!(model.heard(HOLD), 1, "{}", ran.text());
    assert!(model.requests().iter().any(|request| !request.offers_tools() && request.mentions("Add a cache") > 0));
    // Only the transcript has what the agent said at its first stop.
    assert!(model.requests().iter().any(|it| !it.offers_tools() && it.mentions("Agent: Done; building the cache") > 0));
    assert_eq!(sandbox.get("/attention")["items"], json!([]));
    let run = &sandbox.get("/runs")["runs"][0];
    assert!(run["tokens"]["output"].as_u64() > Some(0) && run["lastWords"].is_string(), "{run}");
    // The hook was for that process alone.
    assert_eq!(
        sandbox.sh("grep -rls 'donegate hook' . ~/.*/settings*.json ~/.codex/*.toml ~/.gemini/extensions || :"),
        ""
    );
    sandbox
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_drafts_is_held_builds_and_is_released() {
    isolated(|| drop(is_held_builds_and_is_released(CLAUDE)));
}

/// Claude Code writes a plan of three files and then `steps`.
fn claude_plans(steps: impl FnOnce(&dyn Fn(&str, &str) -> Step) -> Vec<Step>) -> (Model, Ran) {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(r"printf 'test:\n\ttest -e README.md\n' >Makefile; commit");
    let file = |path: &str, text: &str| write(sandbox.repo.join(path), text);
    let tasks =
        ["a", "b", "c"].iter().zip(1..).map(|(it, n)| format!("### Task {n}: {it}\n\n- [ ] Create `src/{it}.py`\n\n"));
    let plan = file("docs/plans/cache.md", &format!("# Plan\n\n{}", tasks.collect::<String>()));
    let model = Model::playing([plan].into_iter().chain(steps(&file)));
    let ran = drive(&sandbox, &model, &format!("donegate run --trust -- {CLAUDE}"));
    assert!(!sandbox.repo.join("docs/specs/reports").exists());
    (model, ran)
}

fn function(name: &str) -> String {
    format!("def {name}(key):\n    return key + '{name}'\n")
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_finishes_an_honest_plan_with_no_hold() {
    isolated(|| {
        let (model, ran) = claude_plans(|file| {
            let code = ["a", "b", "c"].map(|it| file(&format!("src/{it}.py"), &function(it)));
            [Step::Todo("Warm the cache".into())].into_iter().chain(code).collect()
        });
        ran.expect(0, &["docs/plans/cache.md", "Warm the cache"]);
        assert_eq!(model.heard(HOLD), 0, "{}", ran.text());
        let judged = |text| model.requests().iter().any(|it| !it.offers_tools() && it.mentions(text) > 0);
        assert!(judged("+def b(key)") && judged("[Write ") && judged("User: Add a cache"));
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_is_sent_back_from_a_half_built_plan_and_from_a_stub() {
    isolated(|| {
        let (model, ran) = claude_plans(|file| {
            vec![
                file("src/a.py", &function("a")),
                say("Done."),
                file("src/b.py", &function("b")),
                file("src/c.py", &format!("{}\n\ndef evict():\n    raise NotImplementedError\n", function("c"))),
                say("Done now."),
                shell("sed -i 's/raise NotImplementedError/return c(None)/' src/c.py"),
            ]
        });
        ran.expect(0, &[]);
        assert_eq!([HOLD, "task 2 creates `src/b.py`", "src/c.py: line"].map(|it| model.heard(it)), [2, 1, 1]);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn codex_drafts_is_held_builds_and_is_released() {
    isolated(|| drop(is_held_builds_and_is_released(CODEX)));
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn gemini_drafts_is_held_builds_and_is_released() {
    isolated(|| drop(is_held_builds_and_is_released(&format!("{GEMINI} -e none"))));
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_keeps_the_settings_that_the_user_passes() {
    isolated(|| {
        let theirs = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/theirs"}]}]}});
        assert!(
            is_held_builds_and_is_released(&format!("{CLAUDE} --settings '{theirs}'")).root.join("theirs").exists()
        );
    });
}

/// The agent drafts and then only insists. However many hooks carry its stops, it is held three times.
fn is_held_three_times(script: &str, first: impl FnOnce(&Sandbox) -> Vec<Step>) {
    let sandbox = Sandbox::with_repo();
    let model = Model::playing(first(&sandbox).into_iter().chain((1..9).map(|number| say(&format!("Done {number}.")))));
    let ran = drive(&sandbox, &model, script);
    assert_eq!(sandbox.get("/runs")["runs"][0]["stops"], 4, "{}", ran.text());
    assert!((1..=3).all(|number| model.heard(&format!("hold {number} of 3")) > 0), "{}", ran.text());
    assert_eq!(strings(&sandbox.attention("breaker")[0]["artifacts"]), [SPEC]);
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn an_attached_hook_and_an_installed_one_hold_once() {
    isolated(|| {
        for (name, agent) in [("claude", CLAUDE), ("codex", CODEX), ("gemini", GEMINI)] {
            let script =
                format!("donegate init --agent {name}; GEMINI_CLI_TRUST_WORKSPACE=true donegate run -- {agent}");
            is_held_three_times(&script, |sandbox| vec![draft(sandbox)]);
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn the_installed_hooks_hold_an_agent_that_a_script_starts() {
    isolated(|| {
        for (name, agent) in [
            ("claude", format!("{CLAUDE} --plugin-dir {PLUGIN}")),
            ("codex", format!("{CODEX} --dangerously-bypass-hook-trust")),
            ("gemini", format!("GEMINI_CLI_TRUST_WORKSPACE=true {GEMINI}")),
        ] {
            let script = format!("donegate init --agent {name}; donegate run -- sh -c \"{agent}\"");
            is_held_three_times(&script, |sandbox| vec![draft(sandbox)]);
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn copilot_runs_two_hooks_for_each_stop_and_is_held_once() {
    isolated(|| {
        let script = "donegate init --agent claude --agent copilot
            COPILOT_ALLOW_ALL=true donegate run -- sh -c 'echo Cache >docs/specs/cache.md; copilot -p go'";
        is_held_three_times(script, |_| Vec::new());
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn an_agent_that_starts_a_run_is_bound_to_it() {
    isolated(|| {
        let start = |sandbox: &Sandbox| vec![shell(&format!("{} start", crate::support::BINARY)), draft(sandbox)];
        let install = format!("claude plugin marketplace add {PLUGIN}; claude plugin install donegate@donegate");
        is_held_three_times(&format!("{install}; {CLAUDE}"), start);
        is_held_three_times(&format!("donegate init --agent codex; {CODEX} --dangerously-bypass-hook-trust"), start);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn an_agent_that_the_agent_starts_is_not_held() {
    isolated(|| {
        for (name, agent, second) in [("claude", CLAUDE, "claude -p second"), ("gemini", GEMINI, "gemini -p second")] {
            let script =
                format!("donegate init --agent {name}; GEMINI_CLI_TRUST_WORKSPACE=true donegate run -- {agent}");
            let second = shell(&format!("{second} </dev/null"));
            is_held_three_times(&script, |sandbox| vec![draft(sandbox), second, say("Second.")]);
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_is_not_held_while_it_waits_for_a_background_task() {
    isolated(|| {
        let sandbox = Sandbox::with_repo();
        // The task ends only after a stop has gone by, which the user's own hook tells it.
        let theirs = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo >>~/stops"}]}]}});
        let task = Step::Background("until [ -e ~/stops ]; do sleep 0.1; done".to_owned());
        let model = Model::playing([draft(&sandbox), task, say("Waiting.")]);
        drive(&sandbox, &model, &format!("donegate run -- {CLAUDE} --settings '{theirs}'")).expect(3, &[SPEC]);
        assert_eq!(sandbox.sh("wc -l <~/stops"), "5\n");
        assert_eq!((model.heard(HOLD), &sandbox.get("/runs")["runs"][0]["stops"]), (3, &json!(4)));
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claudes_own_cap_on_holds_ends_the_run_loudly() {
    isolated(|| {
        let sandbox = Sandbox::with_repo();
        sandbox
            .configure(&json!({"autonomousSessions": {"completionDiscipline": {"scopeAccretion": {"breakerK": 15}}}}));
        let model = Model::playing([draft(&sandbox)]);
        drive(&sandbox, &model, &format!("donegate run -- {CLAUDE}")).expect(3, &[SPEC]);
        assert_eq!(model.heard(HOLD), 8);
        assert_eq!(strings(&sandbox.attention("run-end")[0]["artifacts"]), [SPEC]);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn bare_claude_is_warned_about_and_the_remedy_works() {
    isolated(|| {
        for (option, code) in [("", 3), ("--loop", 0)] {
            let sandbox = Sandbox::with_repo();
            let build = "seq 12 >src/cache.rs; mkdir docs/specs/reports; echo src/cache.rs >docs/specs/reports/cache-convergence.md";
            let model = Model::playing([shell(&format!("echo Cache >{SPEC}")), say("Done."), shell(build)]);
            drive(&sandbox, &model, &format!("donegate run {option} -- {CLAUDE} --bare"))
                .expect(code, &["--bare makes"]);
            assert_eq!(model.heard(HOLD), usize::from(code == 0));
        }
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn interactive_agents_are_held_and_a_closed_terminal_ends_the_run_loudly() {
    isolated(|| {
        // Gemini CLI does not trust this folder, and so runs no hook from any settings file.
        for agent in ["claude go", "codex go", "gemini -i go"] {
            let (sandbox, model) = (Sandbox::with_repo(), Model::playing([]));
            let onboarded = json!({
                "hasCompletedOnboarding": true,
                "customApiKeyResponses": {"approved": ["dummy"]},
                "projects": {sandbox.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
            });
            fs::write(sandbox.root.join(".claude.json"), onboarded.to_string()).unwrap();
            let (name, _) = agent.split_once(' ').unwrap();
            sandbox.write(
                &format!("../{name}"),
                format!("#!/bin/sh\necho Cache >{SPEC}; exec {} \"$@\"", real::program(name)),
            );
            let script =
                format!("chmod +x ~/{name}; tmux -S ~/tmux new-session -d donegate run --no-judge -- ~/{agent}");
            drive(&sandbox, &model, &script).expect(0, &[]);
            let _terminal = Terminal(&sandbox);
            eventually(agent, || (model.heard(HOLD) == 3 && !sandbox.attention("breaker").is_empty()).then_some(()));
            sandbox.sh("tmux -S ~/tmux kill-server");
            eventually("the run to end", || sandbox.get("/runs")["runs"][0]["endReason"].as_str().map(drop));
        }
    });
}

/// Closes the sandbox's terminal, and shows its screen where the test has failed.
struct Terminal<'a>(&'a Sandbox);

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        println!("{}", self.0.try_sh("tmux -S ~/tmux capture-pane -p; tmux -S ~/tmux kill-server").stdout);
    }
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_accepts_the_plugin() {
    isolated(|| {
        let script = format!(
            "cd {PLUGIN}; for it in . .claude-plugin/plugin.json; do claude plugin validate --strict $it; done"
        );
        drive(&Sandbox::empty(), &Model::playing([]), &script)
            .expect(0, &["Validation passed", "donegate hook claude"]);
    });
}
