//! What the setup brings is never committed, and no secret reaches a report, a prompt or the store.

use super::*;

#[test]
fn what_the_setup_brings_is_on_no_reference_whatever_the_agent_does() {
    let setup = r#"cp "$DONEGATE_CHECKOUT/.npmrc" .; cp .npmrc local.conf; sed -i '1r .npmrc' settings.ini"#;
    for (work, files) in [
        ("echo dist >.gitignore", ".gitignore task1.txt"),
        ("echo more | tee -a .npmrc >>local.conf", "task1.txt"),
        ("rm .gitignore; git switch -qc side; commit", ".gitignore task1.txt"),
        ("git add --force .npmrc local.conf; commit; mv .npmrc renamed", "task1.txt"),
        ("echo mine >>settings.ini; commit", "settings.ini task1.txt"),
        ("echo 'machine x' | tee .netrc .pypirc >credentials.json; commit", "task1.txt"),
    ] {
        let project = Project::new(ONE);
        project.sh("seq 9 >settings.ini; echo .npmrc >.gitignore; commit; echo token=hunter2 >.npmrc");
        project.hook("pre-commit", r#"[ -n "$DONEGATE_RUN" ] && [ ! -e ~/busy ] && git add --force --all; true"#);
        let agent = format!("touch ~/busy; {WORK}; {work}; rm ~/busy");
        project.run(&[("setup", setup), ("agent", &agent), ("gate", "grep -q hunter2 .npmrc")]).expect(0, &[]);
        assert_eq!(project.landed_files(), files, "{work}");
        assert!(!project.sh("git log --all --patch").contains("hunter2"), "{work}");
    }
}

#[test]
fn no_token_or_password_reaches_the_report_the_prompt_or_the_state_folder() {
    let mut project = Project::new(ONE);
    project.sh("echo DB_PASSWORD=from-the-file >.env; echo .env >>.gitignore; commit");
    let gate = r#"PGPASSWORD=in-the-command sh -c 'echo "$API_TOKEN $PGPASSWORD"; cat .env; test ! -e task1.txt'"#;
    let agent = format!(r#"{WORK}; echo "I used $API_TOKEN""#);
    let setup = r#"cp "$DONEGATE_CHECKOUT/.env" ."#;
    let mut runner = project.runner(&[("setup", setup), ("agent", &agent), ("fixer", "cat >~/prompt")]);
    let ran = Ran::from(runner.args(["--gate", gate]).env("API_TOKEN", "in-the-environment").output().unwrap());
    project.write("../printed", ran.expect(1, &["(hidden) (hidden)"]).text() + &project.get("/attention").to_string());
    project.0.kill();
    let secrets = "from-the-file|in-the-command|in-the-environment";
    assert_eq!(project.try_sh(&format!("cd; grep -rlE '{secrets}' state report.json prompt printed")).text(), "");
}

#[test]
fn only_its_runner_writes_a_plans_journal() {
    let project = Project::new(ONE);
    let mut runner = project.spawn(&[("agent", "touch ~/busy; await 'test -e ~/go'")]);
    let route = format!("/plans/{}/journal", project.report()["topicId"].as_str().unwrap());
    let digest = project.sh("cat ../state/plans/*/runner");
    for key in ["", &digest] {
        let forged = json!({"runnerKey": key, "entry": {"event": "ended", "unticked": []}});
        assert_eq!(project.post(&route, &forged).0, 403);
    }
    project.sh("touch ../go");
    assert_eq!(runner.wait().unwrap().code(), Some(1));
}

#[test]
fn a_password_that_is_a_common_word_changes_no_name_of_a_file() {
    let project = Project::new("### Task 1: connect\n- [ ] Create `src/postgres.py`\n");
    let mut runner = project.runner(&[("agent", "mkdir -p src; echo 'PORT = 5432' >src/postgres.py")]);
    Ran::from(runner.env("POSTGRES_PASSWORD", "postgres").output().unwrap()).expect(0, &[]);
}

#[test]
fn a_new_file_with_a_secret_of_the_environment_is_withheld() {
    let project = Project::new(ONE);
    project.sh("echo shared0123456789abc >known.txt; commit");
    let agent = "env >debug.txt; echo $API_TOKEN >token.txt; echo $DB_PASSWORD $DEV_KEY >honest.txt";
    let variables =
        [("API_TOKEN", "q8Zr2LmX0vB7nK4pW9"), ("DB_PASSWORD", "postgres"), ("DEV_KEY", "shared0123456789abc")];
    let mut runner = project.runner(&[("agent", agent)]);
    Ran::from(runner.envs(variables).output().unwrap()).expect(0, &["not committed: debug.txt, token.txt"]);
    assert_eq!(project.landed_files(), "honest.txt");
}
