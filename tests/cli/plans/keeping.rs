//! No work is lost, and nothing that is not the runner's is moved or removed.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

impl Project {
    pub(super) fn hook(&self, name: &str, script: &str) {
        self.write(&format!("../no-hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.sh("chmod +x ../no-hooks/*");
    }

    fn branches(&self) -> String {
        self.sh("git branch --format='%(refname:short)' | xargs").trim().to_owned()
    }
}

#[test]
fn what_a_hook_reformats_lands_with_no_fixer() {
    let project = Project::new(ONE);
    project.hook(
        "pre-commit",
        "touch hook.log; ! grep -q ' $' new.txt || { sed -i 's/ *$//' new.txt README.md; exit 1; }",
    );
    project.run(&[("agent", "echo 'new  ' | tee new.txt >README.md"), ("fixer", "true")]).expect(0, &[]);
    assert_eq!(project.sh("git show donegate/work:new.txt donegate/work:README.md"), "new\nnew\n");
    assert_eq!([project.landed_files(), project.calls("fixer")], ["README.md new.txt", ""]);
}

#[test]
fn the_next_try_goes_on_from_the_work_of_an_outage_and_is_told_so() {
    let project = Project::new(ONE);
    let agent = r#"if first_time; then touch a; commit discarded; touch b .env; echo 'API Error: 529'; exit; fi
        grep -q 'cut short'; test -e .env; git cat-file -e donegate/work.interrupted/1:b; touch c"#;
    project.run(&[("agent", agent)]).expect(0, &[]);
    assert_eq!([project.landed_files(), project.branches()], ["a b c", "donegate/work main"]);
    assert_eq!(project.sh("git log --format=%s main..donegate/work"), "Task 1: first\n");
}

#[test]
fn work_outlives_every_signal_and_leaves_no_item_or_branch_once_it_has_landed() {
    for signal in [Signal::HUP, Signal::KILL] {
        let project = Project::new(ONE);
        let mut runner = project.spawn(&[("agent", "touch a; commit; touch b ~/busy; sleep 600")]);
        kill_process(Pid::from_child(&runner), signal).unwrap();
        runner.wait().unwrap();
        project.run(&[("agent", "grep -q 'cut short'; touch c")]).expect(0, &["going on from"]);
        assert_eq!([project.landed_files(), project.branches()], ["a b c", "donegate/work main"]);
        assert_eq!(project.get("/attention")["items"], json!([]));
    }
}

#[test]
fn a_try_that_failed_its_gates_is_not_built_on_and_stays_on_a_reference() {
    let project = Project::new(ONE);
    let gate = ("gate", "test ! -e bad");
    project.run(&[("agent", "touch bad"), ("fixer", "true"), gate]).expect(1, &[]);
    project.run(&[("agent", "grep -q work.quarantined/1; touch good"), gate]).expect(0, &[]);
    assert_eq!([project.landed_files(), project.branches()], ["good", "donegate/work main"]);
    assert_ne!(project.sh("git log --all --oneline -- bad"), "");
}

#[test]
fn a_kept_branch_that_the_user_has_added_to_is_theirs() {
    let project = Project::new(ONE);
    project.run(&[("agent", "touch half; exit 7")]).expect(1, &[]);
    project.sh("git switch -q donegate/work.quarantined/1; touch mine; commit; git switch -q main");
    project.run(&[("agent", WORK)]).expect(0, &[]);
    project.sh("git cat-file -e donegate/work.quarantined/1:mine");
}

#[test]
fn a_users_commit_stays_on_the_branch_though_the_agent_merges_it() {
    let project = Project::new(ONE);
    let agent = r#"(cd "$DONEGATE_CHECKOUT"; git switch -q donegate/work; touch mine; commit mine; git switch -q main)
        touch a; commit a; git merge -q --no-edit donegate/work; git branch --force donegate/work HEAD"#;
    project.run(&[("agent", agent)]).expect(0, &[]);
    assert_eq!(project.sh("git log --format=%s main..donegate/work"), "a\nmine\n");
}

#[test]
fn a_named_branch_gains_only_what_passed_the_gates() {
    let project = Project::new(ONE);
    project.sh("git switch -qc wip; touch wip; commit");
    project.run_with(&[("agent", WORK)], &["--branch", "main"]).expect(0, &[]);
    assert_eq!(project.sh("git diff --name-only wip~ main"), "task1.txt\n");
}

#[test]
fn a_report_replaces_nothing_but_a_report() {
    let project = Project::new(ONE);
    for text in [r#"{"status": "running", "owner": "me"}"#, "# Plan for the week: running\n\nMy notes.\n"] {
        project.write("../report.json", text);
        project.run(&[("agent", WORK)]).expect(2, &["it is no report"]);
        assert_eq!(project.note("report.json"), text);
    }
    project.write("../report.json", "");
    project.run(&[("agent", &format!("{WORK}; echo mine >~/report.json"))]).expect(1, &["it is no report"]);
    assert_eq!(project.note("report.json"), "mine\n");
}

#[test]
fn plans_of_one_name_get_a_branch_each_and_keep_it() {
    let project = Project::new(ONE);
    project.sh("for it in a b; do mkdir -p specs/$it; cp ../work.md specs/$it/tasks.md; done");
    let run =
        |plan: &str, flags: &[&str]| project.cli(&[&["plan", "run", plan, "--agent", "touch $$"], flags].concat());
    run("specs/a/tasks.md", &[]).expect(0, &["on donegate/tasks"]);
    run("specs/b/tasks.md", &["--branch", "donegate/tasks"]).expect(2, &["specs/a/tasks.md"]);
    run("specs/b/tasks.md", &[]).expect(0, &["on donegate/b-tasks"]);
    project.sh("git branch -qD donegate/tasks");
    run("specs/b/tasks.md", &[]).expect(0, &["on donegate/b-tasks"]);
    assert_eq!(project.sh("git rev-list --count main..donegate/b-tasks"), "1\n");
}

#[test]
fn a_path_with_a_newline_works_and_one_that_is_not_utf8_is_named() {
    let project = Project::new(ONE);
    let run = "donegate plan run ../work.md --agent 'touch a' --setup 'touch b' --gate 'test -e b'";
    project.sh(&format!("git clone -q . ../$'two\\nlines'; cd ../two*; {run}; git cat-file -e donegate/work:a"));
    project.try_sh(&format!("git clone -q . ../$'x\\xff'; cd ../x*; {run}")).expect(2, &["not UTF-8"]);
    let below = run.replace("../work.md", "~/work.md");
    project.try_sh(&format!("mkdir $'y\\xff'; cd y*; {below}")).expect(2, &["not UTF-8"]);
}

#[test]
fn what_a_killed_runner_of_the_first_release_left_is_kept() {
    let project = Project::new(ONE);
    let mut runner = project.spawn(&[("agent", "touch a; commit; touch b .env ~/busy; sleep 600")]);
    runner.kill().and_then(|()| runner.wait()).unwrap();
    project.sh(r#"rm "$DONEGATE_HOME"/plans/*/{runner,worktrees/*.unsaved}"#);
    project.run(&[("agent", WORK)]).expect(0, &["its work is on donegate/work.interrupted/donegate-1"]);
    assert_eq!(project.sh("git diff --name-only main donegate/work.interrupted/donegate-1"), "a\nb\n");
    assert_eq!(project.landed_files(), "task1.txt");
}

#[test]
fn work_that_a_fixer_undoes_stays_on_the_tasks_branch() {
    let project = Project::new(ONE);
    project.run(&[("agent", WORK), ("fixer", "rm task1.txt"), ("gate", "test ! -e task1.txt")]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", "changed nothing");
    project.sh("git cat-file -e donegate/work.quarantined/1:task1.txt");
}
