//! A project that passes its tests in the user's checkout works in a task's worktree, or is refused before any agent.

use super::*;

const MODULES: &str = r#"mkdir -p node_modules packages/lib; echo true | tee node_modules/dep.sh >packages/lib/main.sh
    ln -s ../packages/lib node_modules/near; ln -s "$PWD/packages/lib" node_modules/far
    echo {} >package.json; echo node_modules >>.gitignore; commit"#;

#[test]
fn dependency_folders_are_copied_and_their_links_lead_to_the_tasks_code() {
    for link in ["near", "far"] {
        let project = Project::new(APART);
        project.sh(MODULES);
        let agent = format!("{WORK}; if on 1; then echo false >packages/lib/main.sh; fi");
        let gate = format!("sh node_modules/dep.sh; sh node_modules/{link}/main.sh");
        project.run(&[("agent", &agent), ("fixer", "true"), ("gate", &gate)]).expect(1, &[]);
        assert_eq!(project.outcome(), "incomplete: 1 quarantined, 2 landed");
    }
}

#[test]
fn an_install_counts_only_with_its_manifest_and_never_reaches_the_user() {
    for (manifest, outcome) in
        [("true", "incomplete: 1 quarantined, 2 skipped"), ("echo >>package.json", "completed: 1 landed, 2 landed")]
    {
        let project = Project::new(TWO);
        project.sh(MODULES);
        let agent =
            format!("{WORK}; if on 1; then touch node_modules/new; {manifest}; else first_time || exit 0; exit 7; fi");
        let roles =
            [("agent", &*agent), ("fixer", "true"), ("gate", "test ! -e task1.txt || test -e node_modules/new")];
        project.run(&roles);
        assert_eq!(project.outcome(), outcome);
        project.sh("test ! -e node_modules/new");
    }
}

#[test]
fn what_a_task_installed_is_there_after_a_restart() {
    let project = Project::new(TWO);
    project.sh("echo node_modules >>.gitignore; commit");
    let gate = ("gate", "test ! -e package.json || test -e node_modules/new");
    project
        .run(&[("agent", "on 1 || exit 0; echo {} >package.json; mkdir node_modules; touch node_modules/new"), gate])
        .expect(1, &[]);
    project.run(&[("agent", WORK), gate]).expect(0, &[]);
}

#[test]
fn gates_that_cannot_run_are_refused_with_the_remedy_and_red_ones_are_not() {
    for (prepare, gate, code, said) in [
        ("", "no-such-tool", 2, "there is no `no-such-tool`"),
        ("touch .env other; echo -e '.env\\nother' >>.gitignore; commit", "test -e .env", 2, r"DONEGATE_CHECKOUT/.env"),
        ("mkdir build; touch build/lib", "test -e build/lib", 2, "the command that makes build"),
        ("echo true >check.sh; chmod +x check.sh", "./check.sh", 2, "check.sh is not committed"),
        ("echo true >check.sh; commit", "./check.sh", 2, "check.sh is not executable"),
        ("touch _version.py; echo _version.py >>.gitignore; commit", "test -e _version.py", 0, "gets a copy"),
        ("touch .env; echo .env >>.gitignore; commit", "! mkdir ~/flaky", 0, "1 landed"),
        ("", "test -e task1.txt", 0, "before any work"),
        ("", "./made.sh", 0, "before any work"),
    ] {
        let project = Project::new(ONE);
        project.sh(prepare);
        let agent = format!("{WORK}; echo true >made.sh; chmod +x made.sh");
        project.run_with(&[("agent", &agent)], &["--gate", gate]).expect(code, &[said]);
        assert_eq!(project.calls("agent").is_empty(), code == 2, "{gate}");
    }
    let project = Project::new(ONE);
    let gate = format!("cd {} && true", project.repo.display());
    project.run_with(&[("agent", WORK)], &["--gate", &gate]).expect(2, &["would test your checkout"]);
}

#[test]
fn a_setup_that_never_works_is_refused_and_one_that_fails_once_is_not() {
    let project = Project::new(APART);
    let run = |setup| project.run_with(&[("agent", WORK)], &["--setup", setup]);
    run("echo no lock file; exit 1").expect(2, &["no lock file", "make --setup work"]);
    assert_eq!([project.calls("agent"), project.outcome()], ["", "interrupted: 1 pending, 2 pending"]);
    run("! mkdir ~/flaky").expect(0, &["gate-red-env"]);
}

#[test]
fn commands_run_in_the_folder_that_matches_the_callers() {
    let project = Project::new(ONE);
    project.sh(
        "cd src; donegate plan run ~/work.md --setup 'test -e lib.rs' --agent 'touch a ../b' --gate 'test -e lib.rs'",
    );
    assert_eq!(project.landed_files(), "b src/a");
}

#[test]
fn submodules_come_from_the_checkout() {
    let project = Project::new(TWO);
    project.sh("git clone -q . ../library; git submodule -q add ~/library lib; commit; rm -rf ../library");
    project.run(&[("agent", WORK), ("gate", "test -e lib/README.md")]).expect(0, &[]);
    assert_eq!(project.landed_files(), "task1.txt task2.txt");
}

#[test]
fn a_signer_that_hangs_and_a_stale_lock_call_no_fixer() {
    let project = Project::with_settings(ONE, json!({"infraRetries": 0, "gateTimeoutMs": 3000}));
    project.hook("signer", "sleep 600");
    project.sh("git config commit.gpgSign true; git config gpg.program ~/no-hooks/signer");
    project.run(&[("agent", WORK), ("fixer", "true")]).expect(1, &[]);
    project.expect_quarantine(0, "infra", "cannot be signed");

    let project = Project::with_settings(ONE, json!({"infraRetries": 0}));
    project.hook("pre-commit", "git pack-refs || exit 1");
    project.sh("git config core.packedRefsTimeout 0; touch .git/packed-refs.lock");
    project.run(&[("agent", WORK), ("fixer", "true")]).expect(1, &[]);
    project.expect_quarantine(0, "infra", "packed-refs.lock is in the way");
}

#[test]
fn a_filter_finds_the_keys_of_git_crypt() {
    let project = Project::new(ONE);
    project.sh(r#"mkdir .git/git-crypt; touch .git/git-crypt/key; echo 'README.md filter=crypt' >.gitattributes
        for way in clean smudge; do git config filter.crypt.$way 'test -e "$(git rev-parse --git-dir)/git-crypt/key" && cat'; done
        git config filter.crypt.required true; commit"#);
    project.run(&[("agent", "echo more >>README.md")]).expect(0, &[]);
    project.sh("test -e .git/git-crypt/key");
}

#[test]
#[ignore = "needs Python: run .ci/run"]
fn an_editable_install_imports_the_tasks_code() {
    for venv in [".venv", "../outside"] {
        let project = Project::new(APART);
        project.sh(&format!(
            r#"mkdir src/pkg; echo 'x = 1' >src/pkg/__init__.py; printf '.venv\n__pycache__\n' >>.gitignore; commit
            python3 -m venv --without-pip {venv}; echo "$PWD/src" >"$(echo {venv}/lib/*/site-packages)/pkg.pth""#
        ));
        let agent = r#"touch "$VIRTUAL_ENV/mine"; if on 1; then echo 'not ( python'; else echo 'y = 2'; fi >>src/pkg/__init__.py"#;
        let run = format!(
            "donegate plan run ../work.md --report ../report.json --agent '{}'",
            project.script("agent", agent)
        );
        project
            .try_sh(&format!(r#". {venv}/bin/activate; {run} --fixer true --gate "python -c 'import pkg'""#))
            .expect(1, &[]);
        assert_eq!(project.outcome(), "incomplete: 1 quarantined, 2 landed");
        project.sh(&format!("test ! -e {venv}/mine"));

        // The same where it is not active, and only the gate names it.
        let gate = format!("{}/bin/python -c 'import pkg'", venv.replace("..", "$HOME"));
        let roles = [("agent", "echo 'not ( python' >>src/pkg/__init__.py"), ("fixer", "true")];
        project.run_with(&roles, &["--gate", &gate]).expect(1, &[]);
        project.expect_quarantine(0, "check-failed", "SyntaxError");
    }
}
