//! `donegate run --loop`, for agents that have no stop hook, and how such a command ends.

use super::stops::run_script;
use crate::support::{Sandbox, eventually, strings};

fn rounds(sandbox: &Sandbox) -> usize {
    sandbox.sh("cat ~/rounds").lines().count()
}

#[test]
fn the_command_starts_again_with_its_input_and_the_hold_until_it_has_built() {
    let sandbox = Sandbox::with_repo();
    sandbox.write(
        "../agent.sh",
        r#"echo >>~/rounds; cat >~/input; echo "$DONEGATE_HOLD" >~/variable
           if [ -z "$DONEGATE_HOLD" ]; then cp ~/input ~/first; echo '# New' >docs/specs/new.md; exit; fi
           seq 10 >src/new.rs; mkdir docs/specs/reports; echo src/new.rs >docs/specs/reports/new-convergence.md"#,
    );
    sandbox
        .cli_with_input(&["run", "--loop", "--check", "true", "--", "sh", "../agent.sh"], "the task\n")
        .expect(0, &[]);
    assert_eq!(rounds(&sandbox), 2);
    assert_eq!(sandbox.sh("cat ~/first"), "the task\n");
    let hold = sandbox.sh("cat ~/variable");
    assert!(hold.starts_with("scope-accretion-hold") && hold.contains("docs/specs/new.md"), "{hold}");
    assert_eq!(sandbox.sh("cat ~/input"), format!("the task\n\n{hold}"));
}

#[test]
fn every_loop_ends() {
    for (options, script, code, expected) in [
        (&["--loop"][..], "draft docs/specs/new.md", 3, 4),
        (&["--loop"], "draft docs/specs/new.md; exit 9", 3, 4),
        (&["--loop"], "draft docs/specs/$$.md", 3, 11),
        (&["--loop", "--check", "false"], ":", 1, 20),
        (&["--loop", "--check", "no-such-tool"], ":", 1, 1),
        (&["--loop", "--check", "./README.md"], ":", 1, 1),
        (&["--loop", "--check", "echo AssertionError; no-such-tool"], ":", 1, 20),
        (&["--loop"], "draft docs/specs/new.md; donegate end || :", 3, 1),
        (&["--loop"], "draft docs/specs/new.md; kill -INT $$", 3, 1),
        (&["--loop"], "rm -rf ~/repo", 1, 20),
        (&[], "draft docs/specs/new.md", 3, 1),
    ] {
        let sandbox = Sandbox::with_repo();
        let ran = run_script(
            &sandbox,
            options,
            &format!("echo >>~/rounds; [ $(wc -l <~/rounds) -lt 40 ] || kill $$; {script}"),
        );
        assert_eq!((ran.code, rounds(&sandbox)), (Some(code), expected), "{script}: {}", ran.text());
        assert!(!sandbox.get("/attention")["items"].as_array().unwrap().is_empty(), "{script}");
    }
}

#[test]
fn the_last_line_says_that_the_command_failed_whatever_the_verdict() {
    for (options, script, code, failed) in [
        (&[][..], "exit 7", 1, true),
        (&[], "draft docs/specs/new.md; exit 7", 3, true),
        (
            &["--loop", "--check", "test -e ~/twice"],
            "[ ! -e ~/once ] || touch ~/twice; mkdir ~/once || exit 7",
            1,
            true,
        ),
        (&["--loop", "--check", "test -e ~/twice"], "! mkdir ~/once || exit 7; touch ~/twice", 0, false),
    ] {
        let ran = run_script(&Sandbox::with_repo(), options, script);
        let last = ran.expect(code, &["the command exited with status 7"]).stderr.lines().last().unwrap();
        assert_eq!(last.contains("failed (the command"), failed, "{}", ran.text());
    }
}

#[test]
fn a_run_inside_a_run_declares_nothing_and_hides_no_draft_behind_the_outer_ones_success() {
    let start = "donegate start --declare docs/specs/new.md";
    let draft = "sh -c 'echo idea >docs/specs/new.md'";
    for inner in [
        format!("donegate run --declare docs/specs/new.md -- {draft} || :"),
        format!("{start}; {draft}"),
        format!(
            "donegate run -- sh -c 'git worktree add -q ../deeper; cd ../deeper; {start}; echo a >docs/specs/new.md' || :"
        ),
    ] {
        let sandbox = Sandbox::with_repo();
        let ran = run_script(&sandbox, &[], &format!("git worktree add -q ../inner; cd ../inner; {inner}"));
        let summary = ran.expect(3, &["is not declared"]).stderr.rsplit("nothing is left unbuilt").next().unwrap();
        assert!(summary.contains("docs/specs/new.md"), "{}", ran.text());
        let items = sandbox.attention("run-end");
        assert_eq!((items.len(), strings(&items[0]["artifacts"])), (1, vec!["docs/specs/new.md"]));
        assert_eq!(sandbox.get("/runs?live=true")["runs"], serde_json::json!([]));
    }
}

#[test]
fn a_signal_during_the_claim_ends_the_run_and_its_check() {
    let sandbox = Sandbox::with_repo();
    let check = "echo $$ >~/check; kill -INT $(cat ~/donegate); exec sleep 600";
    run_script(&sandbox, &["--check", check], "echo $PPID >~/donegate").expect(1, &["interrupted: "]);
    eventually("the check to end", || {
        (sandbox.try_sh("ps -o stat= -p $(cat ~/check) | grep -qv Z").code == Some(1)).then_some(())
    });
}
