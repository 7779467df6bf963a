//! What `donegate run` makes of a known agent's command line. The agents here are stand-ins.

use crate::support::{Ran, Sandbox};

/// Runs a script in which `~/claude`, `~/codex` and `~/gemini` write a spec and run no hook.
fn with_stand_ins(script: &str) -> Ran {
    Sandbox::with_repo().try_sh(&format!(
        r#"for agent in claude codex gemini; do
               printf '#!/bin/sh\ncat; echo new >docs/specs/new.md\n' >~/$agent; chmod +x ~/$agent; mkdir ~/.$agent
           done
           run() {{ donegate run --no-judge "$@"; }}
           {script}"#
    ))
}

#[test]
fn the_prompt_is_the_default_condition_and_spares_the_document_that_it_names() {
    with_stand_ins("run -- ~/claude -p 'Write docs/specs/new.md'").expect(0, &["Write docs/specs/new.md"]);
    with_stand_ins("run --condition Go -- ~/claude -p 'Write docs/specs/new.md'").expect(0, &[]);
    with_stand_ins("run -- ~/claude -p 'Write docs/specs/other.md'").expect(3, &["docs/specs/new.md"]);
    with_stand_ins("run --condition 'Have docs/specs/new.md' -- ~/codex exec other").expect(0, &["Have docs/specs"]);
    let ran = with_stand_ins("echo Mend the parser >~/prompt; run -- ~/gemini <~/prompt");
    assert!(ran.stderr.contains("Mend the parser") && ran.stdout == "Mend the parser\n", "{ran:?}");
}

#[test]
fn a_hook_that_would_be_skipped_is_named_at_the_start_and_the_exit_still_catches_it() {
    for (script, cause) in [
        ("run -- ~/claude --safe-mode", "--safe-mode makes"),
        ("CLAUDE_CODE_SIMPLE=1 run -- ~/claude", "CLAUDE_CODE_SIMPLE"),
        ("run -- ~/claude --bg go", "--bg hands"),
        (r#"echo '{"disableAllHooks": true}' >~/.claude/settings.json; run -- ~/claude"#, "disableAllHooks"),
        (r#"run -- ~/claude --settings '{"disableAllHooks": true}'"#, "disableAllHooks"),
        ("run -- ~/codex --disable hooks", "hooks off"),
        ("echo features.hooks=false >~/.codex/config.toml; run -- ~/codex", "--enable hooks"),
        ("run -- ~/codex -c 'hooks.state={}'", "untrusted"),
        (r#"echo '{"hooksConfig": {"enabled": false}}' >~/.gemini/settings.json; run -- ~/gemini"#, "hooksConfig"),
        ("run -- ~/gemini -s", "sandbox"),
        ("touch ~/.gemini/extensions; run -- ~/gemini", "cannot be put"),
    ] {
        with_stand_ins(script).expect(3, &["warning:", cause, "never fired", "docs/specs/new.md"]);
    }
    for agent in ["claude", "codex", "gemini"] {
        assert!(!with_stand_ins(&format!("run -- ~/{agent}")).text().contains("warning:"));
    }
}

#[test]
fn settings_that_cannot_take_the_hook_are_refused() {
    with_stand_ins("run -- ~/claude --settings missing.json").expect(2, &["no file missing.json"]);
    with_stand_ins("run -- ~/claude --settings '{\"hooks\": 1}'").expect(2, &["`hooks` is not an object"]);
}

#[test]
fn the_extension_of_a_killed_run_is_swept_by_the_next() {
    let script =
        "printf '#!/bin/sh\\nkill -KILL $PPID' >~/gemini; run -- ~/gemini || :; ls ~/.gemini/extensions | wc -l
        printf '#!/bin/sh' >~/gemini; run -- ~/gemini; ls ~/.gemini/extensions | wc -l";
    assert_eq!(with_stand_ins(script).stdout, "1\n0\n");
}

const OTHER: &str = "git clone -q . '../the other'; mkdir -p ~/bin; export PATH=~/bin:$PATH
    printf '#!/bin/sh\\necho new >~/the\\\\ other/docs/specs/new.md' | tee ~/bin/codex >~/bin/claude; chmod +x ~/bin/*";

#[test]
fn the_repository_that_the_agent_is_sent_to_is_the_one_that_is_gated() {
    for line in [
        "codex -C '../the other'",
        "codex exec --cd='../the other/docs' go",
        "codex exec '-C../the other' go",
        "env -C '../the other' claude",
        "timeout 1h env --chdir=.. codex -C 'the other'",
    ] {
        with_stand_ins(&format!("{OTHER}; run -- {line}")).expect(3, &["the other as", "docs/specs/new.md"]);
    }
    with_stand_ins("run -- ~/codex -C missing").expect(2, &["is to work in"]);
    with_stand_ins(&format!("{OTHER}; run -- claude --add-dir src '../the other'"))
        .expect(0, &["the other, which this run does not watch"]);
}
