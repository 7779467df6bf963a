//! What gets onto the branch, and how.

use super::*;

#[test]
fn lands_a_commit_a_task_and_leaves_the_checkout_alone() {
    let project = Project::new(&format!("Use tabs.\n## Validation Commands\n- `test -e task1.txt`\n{TWO}"));
    project.sh("echo mine >>README.md; git add README.md; echo mine >notes.txt");
    let state = "git status --porcelain --branch; git rev-parse HEAD; git worktree list; git stash list";
    let before = project.sh(state);
    let mut runner = project.runner(&[("agent", &format!(r#"cat >"$HOME/prompt"; {WORK}; git add --all"#))]);
    // As under a git alias or hook.
    runner.env("GIT_DIR", project.repo.join(".git")).env("GIT_INDEX_FILE", project.repo.join(".git/index"));
    Ran::from(runner.output().unwrap()).expect(0, &["2 landed", "test -e task1.txt"]);
    assert_eq!(project.sh("git log --reverse --format=%s main..donegate/work"), "Task 1: first\nTask 2: second\n");
    assert_eq!(project.landed_files(), "task1.txt task2.txt");
    assert_eq!(project.sh(state), before);
    let prompt = project.note("prompt");
    assert!(prompt.contains("Task 2: second") && prompt.contains("Use tabs.") && !prompt.contains("first"), "{prompt}");
    assert_eq!(project.sh("find ../state/plans/*/worktrees -mindepth 1"), "");
}

#[test]
fn side_by_side_tasks_land_the_very_commits_that_passed_the_gates() {
    let plan: String = (1..=4).map(|n| format!("- [ ] T00{n} [P] part {n}\n")).collect();
    let project = Project::new(&format!("{plan}- [ ] T005 join them\n"));
    let agent = format!(
        r#"await '[ "$(wc -l <"$HOME/agent.calls")" -ge 4 ]'; if on T005; then ls taskT00[1-4].txt >all; fi; {WORK}"#
    );
    let gate = r#"test -z "$(git status --porcelain)"; git rev-parse HEAD >>"$HOME/gated""#;
    project.run_with(&[("agent", &agent), ("gate", gate)], &["--jobs", "4"]).expect(0, &["5 landed"]);
    let commits = project.sh("git rev-list main..donegate/work");
    assert_eq!(commits.lines().filter(|commit| project.note("gated").contains(commit)).count(), 5);
    assert_eq!(project.sh("git show donegate/work:all").lines().count(), 4);
}

/// Task 2 starts beside task 1, and ends after that has landed.
fn overtaken(work: &str) -> String {
    format!(
        r#"if on 1; then await 'grep -q 2 "$HOME/agent.calls"'; else await 'has_landed task1.txt'; fi; {WORK}; {work}"#
    )
}

#[test]
fn a_conflict_is_check_failed_and_its_markers_never_land() {
    let project = Project::new(APART);
    let agent = overtaken(r#"echo "$DONEGATE_TASK" >README.md"#);
    project.run_with(&[("agent", &agent), ("fixer", "touch README.md")], &["--jobs", "2"]).expect(1, &[]);
    project.expect_quarantine(1, "check-failed", "README.md");
    assert_eq!(project.sh("git show donegate/work:README.md donegate/work.quarantined/2:README.md"), "1\n2\n");

    let project = Project::new(APART);
    let fixer = "sed -i '/^[<=>]/d' README.md";
    project.run_with(&[("agent", &agent), ("fixer", fixer)], &["--jobs", "2"]).expect(0, &[]);
    assert_eq!(project.sh("git show donegate/work:README.md"), "1\n2\n");
}

#[test]
fn tasks_that_pass_alone_but_not_together_do_not_both_land() {
    let project = Project::new(APART);
    let gate = r#"if on 1; then await 'grep -q 2 "$HOME/gate.calls"'; else await 'has_landed task1.txt'; fi
        test ! -e task1.txt || test ! -e task2.txt"#;
    project.run_with(&[("agent", WORK), ("fixer", "true"), ("gate", gate)], &["--jobs", "2"]).expect(1, &[]);
    assert_eq!(project.outcome(), "incomplete: 1 landed, 2 quarantined");
}

#[test]
fn a_setup_made_stale_by_a_rebase_is_redone_before_any_fixer() {
    let project = Project::new(APART);
    let setup = "mkdir build; if [ -e task1.txt ]; then touch build/library; fi";
    let roles =
        [("agent", &*overtaken("")), ("setup", setup), ("fixer", "true"), ("gate", "on 1 || test -e build/library")];
    project.run_with(&roles, &["--jobs", "2"]).expect(0, &[]);
    assert_eq!(project.calls("fixer"), "");
}

#[test]
fn secrets_are_never_committed_even_by_the_agent() {
    let project = Project::new(ONE);
    let agent = r#"mkdir web; echo A=1 | tee .env web/.env.local .env.example >id_ed25519; commit
        echo '-----BEGIN EC PRIVATE KEY-----' >server.pem; echo '-----BEGIN CERTIFICATE-----' >ca.pem
        git init --quiet vendored; touch vendored/file"#;
    project
        .run(&[("agent", agent), ("gate", "test ! -e .env")])
        .expect(0, &["not committed", "server.pem", "vendored/"]);
    assert_eq!(project.sh("git log --format= --name-only main..donegate/work"), ".env.example\nca.pem\n");
}

#[test]
fn nothing_passes_from_task_to_task_but_the_branch() {
    let project = Project::new(APART);
    let agent = format!(
        "if on 1; then mkdir build; touch build/cache .env stray; echo x >README.md; rm .git; exit 1; fi
        test -z \"$(git status --porcelain --ignored)\"; {WORK}"
    );
    project.run(&[("agent", &agent)]).expect(1, &[]);
    assert_eq!(project.outcome(), "incomplete: 1 quarantined, 2 landed");
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
}

#[test]
fn what_a_passing_gate_edits_reaches_no_later_task() {
    let project = Project::new(TWO);
    project.run(&[("agent", WORK), ("gate", "echo x | tee -a README.md >coverage.out")]).expect(0, &[]);
    assert_eq!(project.landed_files(), "task1.txt task2.txt");
}

#[test]
fn whatever_the_agent_does_with_git_its_work_lands_once() {
    for (agent, subject, files) in [
        ("touch a; commit 'feat: a'; touch b", "feat: a", "a b"),
        ("git switch --quiet --create side; touch a; commit side", "side", "a"),
        ("git switch --quiet donegate/work; touch a; commit direct", "direct", "a"),
        ("touch a; touch \"$(git rev-parse --git-dir)/index.lock\"", "Task 1: first", "a"),
        ("rm README.md; mkdir README.md; touch README.md/a -- '-*'", "Task 1: first", "-* README.md README.md/a"),
        ("git update-index --assume-unchanged README.md; echo x >README.md", "Task 1: first", "README.md"),
        ("git update-index --skip-worktree README.md; echo x >README.md", "Task 1: first", "README.md"),
        ("rm -r src; ln -s docs src; chmod +x README.md", "Task 1: first", "README.md src src/lib.rs"),
    ] {
        let project = Project::new(ONE);
        project.run(&[("agent", agent)]).expect(0, &[]);
        assert_eq!(project.sh("git log --format=%s main..donegate/work").trim(), subject);
        assert_eq!(project.landed_files(), files);
    }
}

#[test]
fn an_agent_that_goes_back_in_history_undoes_no_task() {
    for (before, after) in [
        ("git reset --quiet --hard HEAD~", ""),
        ("git switch --quiet --create feature main", "commit"),
        ("git reset --quiet --soft HEAD~", "commit"),
        ("", "git add --all; git commit --quiet --amend --no-edit"),
    ] {
        let project = Project::new(TWO);
        let agent = format!("if on 1; then {WORK}; exit; fi\n{before}\n{WORK}\n{after}");
        project.run(&[("agent", &agent)]).expect(0, &["2 landed"]);
        assert_eq!(project.landed_files(), "task1.txt task2.txt", "{before}{after}");
    }
}

#[test]
fn the_markers_of_an_agents_own_unfinished_merge_never_land() {
    let agent = "git switch --quiet --create side; echo a >README.md; commit; git switch --quiet --detach main
        echo b >README.md; commit; git merge side || :";
    let project = Project::new(ONE);
    project.run(&[("agent", agent), ("fixer", "true")]).expect(1, &["donegate/work.quarantined/1"]);
    project.expect_quarantine(0, "check-failed", "README.md");

    let resolve = "echo both >README.md";
    for roles in
        [[("agent", agent), ("fixer", resolve)], [("agent", &format!("{agent}; {resolve}")), ("fixer", "true")]]
    {
        let project = Project::new(ONE);
        project.run(&roles).expect(0, &[]);
        assert_eq!(project.sh("git show donegate/work:README.md"), "both\n");
    }
}

#[test]
fn references_may_be_packed_or_in_a_reftable() {
    for flags in ["--ref-format=files", "--ref-format=reftable --object-format=sha256"] {
        let project = Project::new(TWO);
        project.sh(&format!("rm -rf .git; git init -q {flags}; isolate; commit"));
        project.run(&[("agent", WORK), ("gate", "git pack-refs --all")]).expect(0, &[]);
        assert_eq!([project.landed_files(), project.sh("git branch | wc -l")], ["task1.txt task2.txt", "2\n"]);
    }
}

#[test]
fn a_sparse_checkout_deletes_nothing() {
    let project = Project::new(ONE);
    project.sh("git sparse-checkout set src");
    project.run(&[("agent", WORK)]).expect(0, &[]);
    assert_eq!(project.landed_files(), "task1.txt");
}

#[test]
fn an_agent_cannot_move_the_branch_past_the_gates() {
    for (before, after) in [
        ("git switch --quiet donegate/work", ""),
        ("", "git branch --force donegate/work HEAD"),
        ("", "git update-ref refs/heads/donegate/work HEAD; touch more; commit"),
    ] {
        let project = Project::new(TWO);
        let agent = format!("if on 1; then {WORK}; exit; fi\n{before}\n{WORK}; commit\n{after}");
        project.run(&[("agent", &agent), ("fixer", "true"), ("gate", "on 1")]).expect(1, &[]);
        assert_eq!(project.landed_files(), "task1.txt", "{before}{after}");
    }
}

#[test]
fn a_git_hooks_refusal_is_a_gates_failure() {
    let project = Project::new(ONE);
    // Like husky's, this folder is ignored and so is in no other worktree.
    project.write("build/hooks/pre-commit", "#!/bin/sh\ntest -e fixed.txt || { echo lint refused; exit 1; }\n");
    project.sh("chmod +x build/hooks/*; git config core.hooksPath build/hooks");
    let agent = format!("{WORK}; git add --all; git commit --quiet --no-verify --message sly");
    project.run(&[("agent", &agent), ("fixer", "true")]).expect(1, &[]);
    project.expect_quarantine(0, "check-failed", "lint refused");
    project.run(&[("agent", WORK), ("fixer", "touch fixed.txt")]).expect(0, &[]);
    assert_eq!(project.landed_files(), "fixed.txt task1.txt");
}

#[test]
fn the_branch_is_never_moved_while_it_is_checked_out() {
    let project = Project::new(ONE);
    let agent = format!(r#"git -C "$DONEGATE_CHECKOUT" switch --quiet donegate/work; {WORK}"#);
    project.run(&[("agent", &agent), ("fixer", "true")]).expect(1, &[]);
    project.expect_quarantine(0, "infra", "checked out");
    assert_eq!([project.landed_files(), project.sh("git status --porcelain"), project.calls("fixer")], ["", "", ""]);

    project.run(&[("agent", WORK)]).expect(2, &["git switch --detach"]);
    assert_eq!(project.calls("agent"), "1");
    project.sh("git switch --quiet main");
    project.run(&[("agent", WORK)]).expect(0, &[]);
}

#[test]
fn edits_inside_a_submodule_are_named_and_reach_no_other_task() {
    let project = Project::new(TWO);
    project.sh("git clone --quiet . ../library; isolate ../library; git submodule --quiet add ~/library lib; commit");
    let agent = format!("test ! -e lib/mine; touch lib/mine; {WORK}");
    project
        .run(&[("setup", "git submodule --quiet update --init"), ("agent", &agent)])
        .expect(0, &["not committed: lib"]);
    assert_eq!([project.calls("agent"), project.landed_files()], ["1 2", "task1.txt task2.txt"]);
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
}
