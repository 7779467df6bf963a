//! The real agent CLIs, on a scripted model.

use super::*;
use crate::agents::model::{Model, say, shell, write};
use crate::agents::real::{self, isolated};

fn run_claude(project: &Project, model: &Model) -> Ran {
    let mut command = real::command(project, model, BINARY);
    command.args([
        "plan",
        "run",
        "../work.md",
        "--report",
        "../report.json",
        "--gate",
        "true",
        "--no-review",
        "--agent",
    ]);
    command.arg(real::program("claude")).output().unwrap().into()
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_lands_a_two_task_plan_and_is_held_on_its_draft() {
    isolated(|| {
        let project = Project::new(TWO);
        let code: String = (0..12).map(|n| format!("const N{n}: u32 = {n};\n")).collect();
        let model = Model::playing([
            write("one.txt", "1\n"),
            say("Done."),
            write("docs/specs/idea.md", "# An idea\n"),
            say("Building it is a stretch goal."),
            write("src/idea.rs", &code),
            write("docs/specs/reports/idea-convergence.md", "Built in src/idea.rs.\n"),
        ]);
        let ran = run_claude(&project, &model);
        assert!(!ran.expect(0, &[]).text().contains("never fired"));
        assert_eq!(project.outcome(), "completed: 1 landed, 2 landed");
        assert_eq!(
            project.landed_files(),
            "docs/specs/idea.md docs/specs/reports/idea-convergence.md one.txt src/idea.rs"
        );
        assert!(model.heard("scope-accretion-hold") > 0);
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_with_its_tools_denied_lands_nothing() {
    isolated(|| {
        let project = Project::new(ONE);
        project.sh(r#"mkdir -p ~/.claude; echo '{"permissions": {"deny": ["Edit(**)"]}}' >~/.claude/settings.json"#);
        run_claude(&project, &Model::playing([write("one.txt", "1\n"), say("All done!")])).expect(1, &[]);
        project.expect_quarantine(0, "check-failed", "changed nothing");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn each_agent_may_run_the_gates_reports_its_tokens_and_takes_a_plan_through_a_review() {
    isolated(|| {
        for agent in ["claude", "codex", "gemini"] {
            let project = Project::new(ONE);
            project.sh("echo 'touch ran-$1' >check.sh; commit");
            let model = Model::playing([
                shell("sh check.sh first && sh check.sh second"),
                say("Should trim be on?"),
                say(r#"{"findings": [{"title": "it has no manual", "detail": "write one"}]}"#),
                shell("sh check.sh first --again"),
                write("manual.txt", "Use it.\n"),
                say("Done."),
                say(r#"{"findings": []}"#),
            ]);
            let mut command = real::command(&project, &model, BINARY);
            command.args(["plan", "run", "../work.md", "--report", "../report.json", "--agent", &real::program(agent)]);
            Ran::from(command.args(["--gate", "sh check.sh first && sh check.sh second"]).output().unwrap())
                .expect(0, &[]);
            let report = project.report();
            assert_eq!(project.outcome(), "completed: 1 landed, R1.1 landed", "{agent}");
            assert_eq!(project.landed_files(), "manual.txt ran-first ran-second", "{agent}");
            assert_eq!(
                (&report["tasks"][0]["lastWords"], &report["usage"]["calls"]),
                (&json!("Should trim be on?"), &json!(4))
            );
            assert!(report["usage"]["inputTokens"].is_number(), "{report}");
            assert_eq!(report["usage"]["costUsd"].is_number(), agent == "claude");
        }
    });
}
