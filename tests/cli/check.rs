//! `donegate check`: a change by itself, with no server.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, strings};

const PLAN: &str = "### Task 1: a\n- [ ] Create `src/a.py`\n### Task 2: b\n- [ ] Create `src/b.py`\n";
const CODE: &str = "def total(rows):\n    return sum(rows)\n";
const TODO: &str = "x = 1  # TODO: later\n";

/// A repository on the branch `work`, after `before` was committed to `main`.
fn branched(before: &str) -> Sandbox {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(&format!("{before}\ngit add -A; git commit -q --allow-empty -m older; git switch -qc work"));
    sandbox
}

fn check(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.cli(&[&["check"], flags].concat())
}

#[track_caller]
fn unbuilt(sandbox: &Sandbox, flags: &[&str]) -> String {
    let ran = check(sandbox, &[flags, &["--json"]].concat());
    let verdict = ran.json();
    assert_eq!(ran.code, Some(if verdict["met"] == true { 0 } else { 3 }), "{}", ran.text());
    strings(&verdict["unbuilt"]).join(" ")
}

#[test]
fn holds_a_half_built_plan_in_the_work_tree_and_in_a_commit() {
    let sandbox = branched("");
    sandbox.write("docs/plans/p.md", PLAN);
    sandbox.write("src/a.py", CODE);
    check(&sandbox, &[])
        .expect(3, &["docs/plans/p.md:4: task 2 creates `src/b.py`, which does not exist", "1 file left unbuilt"]);
    sandbox.sh("commit");
    sandbox.write("src/b.py", "print(1)\n");
    check(&sandbox, &[]).expect(0, &["nothing holds in a change of 3 files against main"]);
    assert_eq!(unbuilt(&sandbox, &["--head", "HEAD"]), "docs/plans/p.md");
    assert_eq!(unbuilt(&sandbox, &["--head", "HEAD", "--drafts"]), "");
    sandbox.try_sh("cd docs; donegate check --head HEAD --declare plans/p.md").expect(0, &["listed"]);
    sandbox
        .try_sh("git clone -q --bare . ../bare; cd ../bare; donegate check --base main --head work")
        .expect(3, &["src/b.py"]);
    assert!(sandbox.endpoint().is_none());
}

#[test]
fn measures_from_the_merge_base() {
    let sandbox = branched("echo '# TODO: older' >old.py");
    sandbox.sh("git mv old.py moved.py; git mv docs/specs/old.md docs/specs/done.md; commit");
    sandbox.sh(
        "git switch -q main; draft docs/specs/theirs.md; echo '# TODO: theirs' >theirs.py; commit; git switch -q work",
    );
    assert_eq!(unbuilt(&sandbox, &[]), "");
    sandbox.sh("git merge -q --no-edit main");
    assert_eq!(unbuilt(&sandbox, &[]), "");
}

#[test]
fn a_given_plan_is_read_as_the_base_has_it() {
    let sandbox = branched(&format!("cat >PLAN.md <<'E'\n{PLAN}E"));
    sandbox.write("src/a.py", CODE);
    sandbox.write("PLAN.md", "All done.\n");
    assert_eq!(unbuilt(&sandbox, &[]), "");
    assert_eq!(unbuilt(&sandbox, &["--plan", "PLAN.md"]), "PLAN.md");
    check(&sandbox, &["--plan", "other.md"]).expect(2, &["there is no plan at other.md"]);
}

#[test]
fn finds_classes_in_packages_and_through_links() {
    let sandbox =
        branched("mkdir -p web design; echo {} >web/package.json; touch design/.keep; ln -s ../design docs/plans");
    sandbox.sh("draft web/docs/specs/a.md other/docs/specs/b.md design/c.md");
    assert_eq!(unbuilt(&sandbox, &[]), "design/c.md web/docs/specs/a.md");
    sandbox.sh("commit");
    assert_eq!(unbuilt(&sandbox, &["--head", "HEAD"]), "design/c.md web/docs/specs/a.md");
}

#[test]
fn a_change_cannot_excuse_itself() {
    let config =
        r#"mkdir -p .donegate; echo '{"items": {"listed": ["todo"]}, "checks": ["touch ran"]}' >.donegate/config.json"#;
    let sandbox = branched("");
    sandbox.write("a.py", TODO);
    sandbox.write("PLAN.md", PLAN);
    sandbox.sh(&format!("{config}; printf 'src/*.py\\nPLAN.md\\n' >>.gitignore"));
    assert_eq!(unbuilt(&sandbox, &[]), "PLAN.md a.py");

    let sandbox = branched(config);
    sandbox.write("a.py", TODO);
    sandbox.write("build/b.py", TODO);
    check(&sandbox, &[]).expect(0, &["listed  a.py:1", "1 listed"]);
    assert!(!sandbox.repo.join("ran").exists());
    branched("mkdir .donegate; echo '{\"chekcs\": 1}' >.donegate/config.json")
        .cli(&["check"])
        .expect(2, &["config.json, line 1"]);
}

#[test]
fn generated_files_are_those_that_the_base_names() {
    let sandbox = branched("printf 'api/** linguist-generated\\nown.py -linguist-generated\\n' >.gitattributes");
    ["api/a.py", "api/own.py", "b.py"].iter().for_each(|path| sandbox.write(path, TODO));
    sandbox.sh("echo 'b.py linguist-vendored' >>.gitattributes");
    assert_eq!(unbuilt(&sandbox, &[]), "api/own.py b.py");
}

#[test]
fn a_deferral_covers_what_was_listed_then_and_is_shown() {
    let sandbox = branched("");
    sandbox.write("a.py", TODO);
    sandbox.sh("draft docs/specs/s.md; commit; git tag reviewed; sed -i '1i y = 2' a.py");
    check(&sandbox, &["--defer", "reviewed"])
        .expect(0, &["a.py:2: deferred: TODO: later", "docs/specs/s.md: deferred:"]);
    sandbox.sh("echo '# TODO: more' >>a.py");
    assert_eq!(unbuilt(&sandbox, &["--defer", "reviewed"]), "a.py");
    sandbox.sh("seq -f 'z = 0  # TODO: step %g' 9 >>a.py; commit");
    check(&sandbox, &["--defer", "HEAD", "--format", "markdown"]).expect(0, &["deferred: TODO: step 9"]);
}

#[test]
fn a_shallow_clone_gets_the_verdict_or_the_command_that_mends_it() {
    let sandbox = branched("");
    sandbox.write("a.py", TODO);
    sandbox.sh("commit; build src/x.rs 3; commit; git switch -q main; echo '# TODO: theirs' >b.py; commit");
    sandbox.sh("git switch -qc merged; git merge -q --no-edit work; git switch -q main");
    let clone = |flags: &str| sandbox.sh(&format!("rm -rf ../ci; git clone -q {flags} file://$PWD ../ci"));
    let in_ci = |script: &str| sandbox.try_sh(&format!("cd ../ci; {script}"));

    clone("--depth 1 -b work");
    in_ci("donegate check").expect(2, &["--base"]);
    let refused = in_ci("GITHUB_BASE_REF=main donegate check");
    refused.expect(2, &["origin/main, is not in this clone"]);
    let remedy = refused.stderr.split('`').nth(1).unwrap();
    in_ci(&format!("{remedy}; GITHUB_BASE_REF=main donegate check")).expect(3, &["a.py:1", "1 file left"]);

    clone("--depth 1 --no-single-branch -b work");
    in_ci("CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main donegate check").expect(2, &["too shallow", "--unshallow"]);

    clone("--depth 2 -b merged");
    in_ci("GITHUB_BASE_REF=main GITHUB_REF=refs/pull/7/merge GITHUB_SHA=$(git rev-parse HEAD) donegate check")
        .expect(3, &["a.py:1", "1 file left"]);

    sandbox.sh("git config uploadpack.allowFilter true");
    clone("--filter=blob:none -b main");
    let refused = in_ci("donegate check --base origin/main --head origin/work");
    refused.expect(2, &["partial clone"]);
    let remedy = refused.stderr.split('`').nth(1).unwrap();
    in_ci(&format!("{remedy}; donegate check --base origin/main --head origin/work")).expect(3, &["a.py:1"]);
}

#[test]
fn bad_input_is_never_a_pass() {
    let sandbox = Sandbox::with_repo();
    check(&sandbox, &[]).expect(2, &["no change to check"]);
    check(&sandbox, &["--base", "nowhere"]).expect(2, &["nowhere, is not in this clone"]);
    check(&sandbox, &["--base", "main", "--head", "nowhere"]).expect(2, &["`nowhere` names no commit"]);
    check(&sandbox, &["--base=--all"]).expect(2, &["is not one commit"]);
    sandbox
        .try_sh("git switch -q --orphan other; draft a.md; commit; donegate check --base main")
        .expect(2, &["share no history"]);
    sandbox.try_sh("cd /; donegate check").expect(2, &["git"]);
}

#[test]
fn a_path_and_a_line_stay_text_in_every_format() {
    let sandbox = branched("");
    let path = "a,b: <i>`\n::warning::%0A.py";
    sandbox.write(path, "# TODO: @all ``[x](y) \x1b[31m{0}\n");
    let print = |format: &str| check(&sandbox, &["--format", format]).expect(3, &[]).stdout.clone();

    let github = print("github");
    assert_eq!(github.lines().filter(|line| line.starts_with("::")).count(), 1, "{github}");
    assert!(github.starts_with("::error file=a%2Cb%3A <i>`") && github.contains("%250A.py,line=1,"), "{github}");

    let mut html = String::new();
    pulldown_cmark::Parser::new(&print("markdown")).for_each(|event| match event {
        pulldown_cmark::Event::Code(_) => {}
        other => html += &format!("{other:?}"),
    });
    assert!(!["@all", "<i>", "Link", "Html"].iter().any(|it| html.contains(it)), "{html}");
    assert!(!print("text").contains('\x1b') && print("text").lines().count() == 2);

    let gitlab: Value = serde_json::from_str(&print("gitlab")).unwrap();
    assert_eq!(gitlab[0]["location"], json!({"path": path, "lines": {"begin": 1}}));
    let sarif: Value = serde_json::from_str(&print("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "a%2Cb%3A%20%3Ci%3E%60%0A%3A%3Awarning%3A%3A%250A.py");
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("todo"), &json!("error")));
}

#[test]
fn a_todo_shows_no_token_and_no_line_of_a_secret_file() {
    let sandbox = branched("");
    sandbox.write("a.py", format!("# TODO: revoke ghp_{}\n", "a1".repeat(18)));
    sandbox.write("secrets.yaml", "# TODO: replace hunter2\n");
    check(&sandbox, &[]).expect(3, &["a.py:1: TODO: revoke (hidden)", "secrets.yaml:1: a TODO in a secret file"]);
}

#[test]
fn a_given_folder_or_spec_stands_for_its_tasks() {
    let sandbox =
        branched(&format!("mkdir -p specs/x; echo '# Login' >specs/x/spec.md; cat >specs/x/tasks.md <<'E'\n{PLAN}E"));
    sandbox.write("src/a.py", CODE);
    sandbox.sh("rm specs/x/tasks.md");
    for plan in ["specs/x", "specs/x/spec.md"] {
        assert!(unbuilt(&sandbox, &["--plan", plan]).contains("specs/x/tasks.md"), "{plan}");
    }
    sandbox.write("src/b.py", "print(1)\n");
    assert_eq!(unbuilt(&sandbox, &["--plan", "specs/x", "--plan", "specs/x/tasks.md"]), "");
}

#[test]
fn a_todo_shows_no_secret_of_the_environment() {
    let sandbox = branched("");
    sandbox.write("a.py", "# TODO: revoke hunter2-env\n");
    sandbox.try_sh("MY_API_KEY=hunter2-env donegate check").expect(3, &["a.py:1: TODO: revoke (hidden)"]);
}

#[test]
fn a_nul_or_a_very_long_line_hides_no_new_todo() {
    let sandbox = branched(r"echo 'x = 1' | tee a.py >b.py; printf '# \0\n# TODO: older\n' | tee c.py >d.py");
    sandbox.write("a.py", format!("x = 1\n# \0\n{TODO}"));
    sandbox.write("b.py", format!("x = '{}'\n{TODO}", "a".repeat(30_000)));
    sandbox.sh("echo '# TODO: write the export' >>c.py; echo 'y = 2' >>d.py");
    assert_eq!(unbuilt(&sandbox, &[]), "a.py b.py c.py");
}
