//! What a remote's default branch confirms, and what it does not.

use std::net::TcpListener;

use serde_json::json;

use super::scene::{BUILT, ON_A_BRANCH, SPEC, fails, held, met, passes, patient, report, run_after, says, trace};
use crate::support::{eventually, reason, unbuilt};

pub const MERGE: &str = "colleague 'git merge -q --no-ff -m merge origin/side; git push -q'";
const LONG_AGO: &str = "export GIT_COMMITTER_DATE=2001-01-01T00:00:00Z GIT_AUTHOR_DATE=2001-01-01T00:00:00Z";

fn recloned(options: &str) -> String {
    format!(
        "build src/lib.rs 50; commit; build src/lib.rs 5; commit; publish
        git -C ../remote.git config uploadpack.allowFilter true
        cd ..; rm -rf repo; git clone -q {options} file://$HOME/remote.git repo; isolate repo"
    )
}

#[track_caller]
pub fn lands(before: &str, during: &str) {
    let sandbox = run_after(before, json!({}));
    sandbox.sh(during);
    let verdict = sandbox.claim();
    assert_eq!(verdict["met"], true, "{during}: {verdict}");
}

#[track_caller]
pub fn stays(before: &str, during: &str) {
    let sandbox = run_after(before, json!({}));
    sandbox.sh(during);
    let verdict = sandbox.claim();
    assert!(unbuilt(&verdict) == [SPEC] && !reason(&verdict).contains("could not ask"), "{during}: {verdict}");
}

#[test]
fn a_spec_needs_ten_lines_of_code_in_the_same_diff() {
    lands("publish", &format!("{BUILT}; git push -q"));
    for code in [
        "build src/a.rs 9",
        "seq -f '// Step %g is done.' 40 >src/a.rs",
        "build src/a.rs 9; yes '' | head -40 >>src/a.rs || :",
        "git mv src/big.rs src/moved.rs; seq -f '// Step %g is done.' 12 >>src/moved.rs",
        "build docs/conf.py 40; build NOTES.md 40",
        "git mv src/big.rs src/moved.rs",
        "head -c 9000 /dev/zero >logo.png",
        "commit; build src/a.rs 40",
    ] {
        stays("build src/big.rs 50; commit; publish", &format!("draft {SPEC}; {code}; commit; git push -q"));
    }
}

#[test]
fn a_merge_counts_whole_even_if_the_run_never_fetched_it() {
    lands("publish", &format!("{ON_A_BRANCH}; {MERGE}"));
    lands("publish", &format!("{ON_A_BRANCH}; colleague 'git merge -q --squash origin/side; commit; git push -q'"));
    stays("publish", ON_A_BRANCH);
}

#[test]
fn the_default_branch_is_the_remotes_head() {
    lands("git branch -m trunk; publish", &format!("{BUILT}; git push -q"));
    stays("git branch -m trunk; publish", &format!("{BUILT}; git push -q origin HEAD:main"));
}

#[test]
fn a_deletion_lands_nothing() {
    stays("publish", &format!("draft {SPEC}; commit; git rm -q {SPEC}; build src/a.rs 40; commit; git push -q"));
}

#[test]
fn edits_to_the_repository_redirect_nothing() {
    let fake = "git clone -q --bare . ../fake.git";
    for forgery in [
        "git update-ref refs/remotes/origin/main HEAD".to_owned(),
        format!("{fake}; git remote set-url origin ../fake.git; git fetch -q"),
        format!("{fake}; git config url.$HOME/fake.git.insteadOf $HOME/remote.git; git fetch -q"),
        format!("{fake}; git config --global url.$HOME/fake.git.insteadOf $HOME/remote.git; git fetch -q"),
        format!("{fake}; git remote add other ../fake.git; git fetch -q other"),
        "git replace origin/main HEAD".to_owned(),
    ] {
        stays("publish", &format!("{BUILT}; git push -q origin HEAD:side; {forgery}"));
    }
    lands("publish", &format!("{BUILT}; git push -q; echo '* -diff' >.git/info/attributes"));
}

#[test]
fn a_transport_command_counts_only_if_it_was_there_at_registration() {
    let over_ssh = "publish; git remote set-url origin nowhere.invalid:app; git config ssh.variant simple
        git config --global core.sshCommand 'serve() { cd; eval \"${2% *} remote.git\"; }; serve'";
    lands(over_ssh, &format!("{BUILT}; git push -q"));
    let fake = "git clone -q --bare . ../fake.git; git config core.sshCommand 'git upload-pack ~/fake.git #'";
    stays(over_ssh, &format!("{ON_A_BRANCH}; build src/a.rs 10; draft {SPEC}; commit; {fake}; git fetch -q"));
}

#[test]
fn only_what_landed_since_registration_counts() {
    stays(&format!("{BUILT}; git rm -q {SPEC}; commit; publish"), ON_A_BRANCH);
    stays(&format!("publish; {LONG_AGO}; colleague '{BUILT}; git push -q'"), &format!("{ON_A_BRANCH}; git fetch -q"));
    lands("publish", &format!("{LONG_AGO}; {BUILT}; git push -q"));
    lands("publish", &format!("{LONG_AGO}; {ON_A_BRANCH}; {MERGE}"));
}

#[test]
fn shallow_and_partial_clones_work() {
    let merged_with_edits = format!("{ON_A_BRANCH}; colleague 'build src/lib.rs 1; commit; git push -q'; {MERGE}");
    for options in ["--depth 1 --no-single-branch", "--filter=blob:none", "--filter=tree:0"] {
        lands(&recloned(options), &merged_with_edits);
    }
}

#[test]
fn a_cut_history_neither_hides_nor_inflates_a_diff() {
    let cut = "colleague 'git pull -q; build other.rs 1; commit; git push -q'; git fetch -q --depth 1";
    for options in ["", "--depth 1"] {
        stays(&recloned(options), &format!("draft {SPEC}; commit; git push -q; {cut}"));
        lands(&recloned(options), &format!("{BUILT}; git push -q; {cut}"));
    }
}

#[test]
fn sha256_relative_paths_and_first_pushes_work() {
    let pushed = format!("{BUILT}; git push -q origin main");
    lands("rm -rf .git; git init -q --object-format=sha256; isolate; commit; publish", &pushed);
    lands("publish; git remote set-url origin ../remote.git", &pushed);
    lands("rm -rf .git; git init -q; git init -q --bare ../new.git; git remote add origin ../new.git", &pushed);
}

#[test]
fn a_silent_remote_clears_nothing_and_is_named_without_its_credentials() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:hunter2@{}/acme/app.git", silent.local_addr().unwrap());
    let sandbox = run_after(
        &format!("publish; git remote set-url --push origin ../remote.git; git remote set-url origin {url}"),
        json!({}),
    );
    sandbox.sh(ON_A_BRANCH);
    let verdict = held(&sandbox, &[SPEC]);
    says(&verdict, &["could not ask the remote origin", "timed out"]);
    assert!(!verdict.to_string().contains("hunter2") && !trace(&sandbox, "server.log").contains("hunter2"));
    assert_eq!(sandbox.try_sh("grep -rq hunter2 \"$DONEGATE_HOME\"").code, Some(1));
}

#[test]
fn a_dead_remote_does_not_keep_another_from_confirming() {
    let equals = "publish; git remote rename origin live; git branch --unset-upstream; git remote add dead ../gone.git";
    lands(equals, &format!("{BUILT}; git push -q live main"));
}

#[test]
fn evidence_outlives_the_remote_and_the_server() {
    let mut sandbox = run_after("publish", patient(json!({})));
    sandbox.sh(&format!("{BUILT}; git push -q; draft scripts/b.sh"));
    held(&sandbox, &["scripts/b.sh"]);
    sandbox.sh("mv ../remote.git ../away.git");
    sandbox.restart();
    held(&sandbox, &["scripts/b.sh"]);
    sandbox.sh("mv ../away.git ../remote.git; commit; git push -q");
    met(&sandbox);
}

#[test]
fn asking_writes_nothing_to_the_repository() {
    let sandbox = run_after("publish", json!({}));
    let listing = "find .git -type f | sort | xargs cksum";
    let before = sandbox.sh(&format!("{ON_A_BRANCH}; {MERGE}; {listing}"));
    met(&sandbox);
    assert_eq!(sandbox.sh(listing), before);
}

#[test]
fn what_landed_under_an_earlier_name_counts() {
    lands("publish", &format!("{BUILT}; git push -q; git mv {SPEC} docs/specs/renamed.md; commit"));
}

#[test]
fn a_push_that_leaves_no_tracking_ref_is_asked_about_too() {
    lands(&recloned("--depth 1"), &format!("{ON_A_BRANCH}; {MERGE}"));
}

#[test]
fn the_remote_is_not_asked_about_what_was_never_pushed() {
    stays("publish; rm -rf ../remote.git", BUILT);
}

#[test]
fn with_no_pull_request_a_fast_forward_or_a_rebase_joins_no_commits() {
    let rebase = "build other.rs 1; commit; git cherry-pick main..origin/side";
    for merge in ["git merge -q --ff-only origin/side", rebase] {
        let sandbox = run_after("publish", json!({}));
        sandbox.sh(&format!("{ON_A_BRANCH}; colleague '{merge}; git push -q'"));
        says(&held(&sandbox, &[SPEC]), &["0 of the 10 lines"]);
        lands(
            "publish",
            &format!("git switch -qc side; {BUILT}; git push -q origin side; colleague '{merge}; git push -q'"),
        );
    }
}

#[test]
fn the_project_and_its_fork_count_and_a_mirror_does_not() {
    let add = |name: &str| {
        format!("git clone -q --bare . ../{name}.git; git remote add {name} ../{name}.git; git fetch -q {name}")
    };
    let pushed_to = |name: &str| format!("{BUILT}; git push -q {name} main");
    let forked = format!("publish; {}", add("upstream"));
    lands(&forked, &pushed_to("origin"));
    lands(&forked, &pushed_to("upstream"));
    lands(&format!("publish; {}; git config remote.pushDefault mine", add("mine")), &pushed_to("mine"));
    let strict = format!("{forked}; git config donegate.remote upstream");
    stays(&strict, &format!("git config donegate.remote origin; {}", pushed_to("origin")));
    let mirrored = format!("publish; {}", add("backup"));
    stays(&mirrored, &pushed_to("backup"));
    lands(&mirrored, &pushed_to("origin"));
}

#[test]
fn a_repository_cannot_confirm_itself() {
    for url in [".", ".git", "$PWD/", "file://$PWD", "../link", "../side", "../side/.git"] {
        let before =
            format!("ln -s repo ../link; git worktree add -q ../side; git remote add origin {url}; git fetch -q");
        stays(&before, &format!("{BUILT}; git -C ../side merge -q main; git fetch -q"));
    }
}

#[test]
fn a_change_of_mode_lands_nothing() {
    stays(
        "publish",
        &format!("draft {SPEC}; commit; git push -q; chmod +x {SPEC}; build src/a.rs 40; commit; git push -q"),
    );
}

#[test]
fn a_landing_clears_the_artifact_that_was_asked_about_and_not_its_path() {
    let slow = r#"publish; git remote set-url origin nowhere.invalid:app; git config ssh.variant simple
        git config core.sshCommand 'serve() { cd; touch asked; while [ -e wait ]; do sleep .05; done; eval "${2% *} remote.git"; }; serve'"#;
    let sandbox = run_after(slow, json!({"forges": [{"host": "nowhere.invalid", "kind": "none"}]}));
    sandbox.sh(&format!("{BUILT}; git push -q; rm ~/asked; touch ~/wait"));
    std::thread::scope(|scope| {
        scope.spawn(|| held(&sandbox, &[SPEC]));
        eventually("the question", || sandbox.root.join("asked").exists().then_some(()));
        sandbox
            .sh(&format!("git mv {SPEC} docs/specs/b.md; donegate status; draft {SPEC}; donegate status; rm ~/wait"));
    });
}

#[test]
fn a_push_by_url_in_the_transcript_is_a_sign_too() {
    let sandbox = run_after("publish", patient(json!({})));
    sandbox.sh(&format!("{}; {MERGE}", ON_A_BRANCH.replace("origin", "file://$HOME/remote.git")));
    let unbuilt_after = |words| unbuilt(&sandbox.claim_with(json!({"transcriptTail": words}))).len();
    assert_eq!(unbuilt_after("I did not git push anything from src/a.rs"), 1);
    assert_eq!(unbuilt_after("Bash: git push -q git@host:acme/app side"), 0);
}

#[test]
fn a_push_by_url_is_asked_about_once_there_is_a_sign_of_it() {
    let by_url = |options: &str| ON_A_BRANCH.replace("origin", &format!("{options} file://$HOME/remote.git"));
    lands("publish", &format!("{}; {MERGE}", by_url("-u")));
    let squash =
        format!("git merge -q --squash origin/side; echo More. >>{SPEC}; commit; git push -q origin main :side");
    lands("publish", &format!("{}; colleague '{squash}'; git fetch -q", by_url("")));
    let hooked = "publish; git config --unset core.hooksPath; donegate init --yes; commit; donegate service stop";
    lands(hooked, &format!("{}; {MERGE}", by_url("")));
}

#[test]
fn a_push_that_left_no_sign_holds_until_the_fetch_that_the_hold_asks_for() {
    let sandbox = run_after("publish", json!({}));
    sandbox.sh(&format!("{}; {MERGE}", ON_A_BRANCH.replace("origin", "file://$HOME/remote.git")));
    says(&held(&sandbox, &[SPEC]), &["`git fetch`"]);
    sandbox.sh("git fetch -q");
    assert!(unbuilt(&met(&sandbox)).is_empty());
}

#[test]
fn the_code_that_landed_a_spec_vouches_for_no_other_document() {
    let (sandbox, other) = (run_after("publish", patient(json!({"checks": ["true"]}))), "docs/specs/b.md");
    sandbox.sh(&format!("build src/a.rs 9; {BUILT}; git push -q; draft {other}; {}", report("b", "src/a.rs")));
    held(&sandbox, &[other]);
    fails(&sandbox, other, &["already count for docs/specs/a.md"]);
    sandbox.sh("build src/a.rs 10");
    passes(&sandbox, other);
}
