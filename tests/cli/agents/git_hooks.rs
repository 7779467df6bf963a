//! The git hooks, beside the user's own and the hook managers'.

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::init::{project, snapshot};
use super::real;
use crate::operator::fixtures::tool::installed_at;
use crate::support::Sandbox;

const INIT: &str = "donegate init --agent claude";
const UNBUILT: &str = "docs/specs/new.md";
/// A hook that notes its name, arguments and input, and then refuses.
const RECORDER: &str = r#"echo "$(basename "$0") $1 $(cut -d' ' -f1)" >>"$HOME/calls"; . "$(dirname "$0")/status""#;
const RECORDED: &str = "pre-push origin refs/heads/main\n";

/// A published project with a live run, which has one unbuilt spec and a commit to push.
fn with_unbuilt_work() -> Sandbox {
    let mut sandbox = project();
    sandbox.sh("publish");
    sandbox.start();
    sandbox.register(json!({}));
    sandbox.sh(&format!("draft {UNBUILT}; commit"));
    sandbox
}

/// Shell text that puts a git with hooks in its configuration, and pre-commit, first on `PATH`.
fn newer_tools() -> String {
    format!("PATH={}:$PATH", installed_at("git-hooks/bin"))
}

#[test]
fn each_git_command_tells_the_server_where_it_ran() {
    tells_the_server(":");
}

fn tells_the_server(tools: &str) {
    let sandbox = project();
    sandbox.sh(&format!("{tools}; publish; {INIT}"));
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let endpoint = json!({"url": format!("http://{}", server.server_addr()), "token": "t", "pid": std::process::id()});
    std::fs::write(sandbox.home.join("endpoint.json"), endpoint.to_string()).unwrap();
    let hints = Arc::new(Mutex::new(Vec::<serde_json::Value>::new()));
    let heard = hints.clone();
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            heard.lock().unwrap().push(serde_json::from_reader(request.as_reader()).unwrap());
        }
    });

    let linked = sandbox.root.join("linked");
    for (command, count, folder) in [
        ("git switch -qc side", 1, &sandbox.repo),
        ("cd src; git commit -qm one --allow-empty", 1, &sandbox.repo),
        ("git commit -qm two --allow-empty --amend", 2, &sandbox.repo),
        ("git switch -q main; git merge -q side", 2, &sandbox.repo),
        ("git push -q", 1, &sandbox.repo),
        ("git worktree add -q ../linked; git -C ../linked commit -qm three --allow-empty", 2, &linked),
    ] {
        sandbox.sh(&format!("{tools}; {command}"));
        crate::support::eventually(command, || (hints.lock().unwrap().len() >= count).then_some(()));
        let hints = std::mem::take(&mut *hints.lock().unwrap());
        let folders: Vec<_> = hints.iter().map(|hint| Path::new(hint["workDir"].as_str().unwrap())).collect();
        assert_eq!(folders, vec![folder; count], "{command}");
    }
}

#[test]
fn a_push_lists_what_is_unbuilt_and_counts_no_hold() {
    let sandbox = with_unbuilt_work();
    sandbox.sh(INIT);
    sandbox.try_sh("git push -q").expect(0, &["1 unbuilt", UNBUILT]);
    sandbox.try_sh("git worktree add -q ../linked; cd ../linked; git push -q origin HEAD").expect(0, &[UNBUILT]);
    assert_eq!(sandbox.claim()["scopeAccretion"]["consecutiveHolds"], 1);
    sandbox.end("1");
    assert_eq!(sandbox.try_sh("git push -q origin HEAD:other").expect(0, &[]).text(), "");
}

#[test]
fn an_existing_hook_keeps_its_name_neighbours_arguments_input_and_status() {
    let script =
        |shebang: &str, path: &str| format!("cat >{path} <<'END'\n{shebang}\n{RECORDER}\nEND\nchmod +x {path}");
    for existing in [
        script("#!/usr/bin/env bash", ".git/hooks/pre-push"),
        script("#!/bin/sh -eu", ".git/hooks/pre-push"),
        script("# no shebang", ".git/hooks/pre-push"),
        script("#!/bin/sh", "dispatch") + "; ln -s ../../dispatch .git/hooks/pre-push",
        script("#!/bin/sh", ".git/hooks/dispatch") + "; ln -s dispatch .git/hooks/pre-push",
        format!("ln -s /bin/sh ~/other; {}", script("#!/usr/bin/env -S ${HOME}/other", ".git/hooks/pre-push")),
    ] {
        let sandbox = with_unbuilt_work();
        sandbox.sh(&format!("{existing}; echo 'exit 7' >.git/hooks/status"));
        let before = snapshot(&sandbox);
        sandbox.sh(&format!("{INIT}; {INIT}"));
        sandbox.try_sh("git push -q").expect(1, &[UNBUILT]);
        assert_eq!(sandbox.sh("cat ~/calls"), RECORDED, "{existing}");
        sandbox.try_sh("git hook run pre-push -- origin url").expect(7, &[]);
        sandbox.sh("donegate uninstall");
        assert_eq!(snapshot(&sandbox), before, "{existing}");
    }
}

#[test]
fn a_hook_that_was_switched_off_stays_off() {
    let sandbox = with_unbuilt_work();
    sandbox.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n");
    sandbox.try_sh(&format!("{INIT}; git push -q")).expect(0, &[UNBUILT]);
}

#[test]
fn git_works_with_the_server_down_or_the_program_gone() {
    let mut sandbox = with_unbuilt_work();
    sandbox.sh(r#"mkdir "$HOME/it's here"; cp "$(command -v donegate)" ~/it*/; ~/it*/donegate init --agent claude"#);
    sandbox.try_sh("git push -q").expect(0, &[UNBUILT]);
    sandbox.kill();
    let dead = sandbox.endpoint().map(|endpoint| endpoint.pid);
    for (branch, first) in [("one", ":"), ("two", "rm -r ~/it*")] {
        let work = format!("{first}; git switch -qc {branch}; draft src/lib.rs; commit; git push -q origin HEAD");
        assert_eq!(sandbox.try_sh(&work).expect(0, &[]).text(), "");
    }
    assert_eq!(sandbox.endpoint().map(|endpoint| endpoint.pid), dead);
}

#[test]
fn a_private_hooks_path_is_followed() {
    for folder in [".git/my-hooks", "build/hooks"] {
        let sandbox = with_unbuilt_work();
        sandbox.try_sh(&format!("git config core.hooksPath {folder}; {INIT}; git push -q")).expect(0, &[UNBUILT]);
    }
}

/// Each makes `$hooks` the hooks folder.
const NOT_OURS: [&str; 5] = [
    "hooks=~/shared; git config --global core.hooksPath '~/shared'",
    "hooks=~/shared; git config core.hooksPath ~/shared",
    "hooks=~/shared; rm -r .git/hooks; ln -s ~/shared .git/hooks",
    "hooks=.githooks; git config core.hooksPath .githooks",
    "hooks=.githooks; rm -r .git/hooks; ln -s ../.githooks .git/hooks",
];

/// Runs `init` and a push where the hooks folder is shared or tracked, and returns what they printed.
fn leaves_the_folder_alone(layout: &str, tools: &str) -> String {
    let sandbox = with_unbuilt_work();
    let ran = sandbox.try_sh(&format!(
        "{tools}; {layout}; mkdir $hooks; cat >$hooks/pre-push <<'END'\n#!/bin/sh\n{RECORDER}\nEND
         chmod +x $hooks/pre-push; : >$hooks/status; draft src/lib.rs; commit; cp -a $hooks ~/copy; cp .git/config ~/config
         {INIT}; diff -r $hooks ~/copy; git push -q; donegate uninstall; diff .git/config ~/config"
    ));
    ran.expect(0, &[]);
    assert_eq!(sandbox.sh("cat ~/calls"), RECORDED, "{layout}");
    ran.text()
}

#[test]
fn a_shared_or_tracked_folder_is_never_written() {
    for layout in NOT_OURS {
        let printed = leaves_the_folder_alone(layout, ":");
        // Which of the two depends on the age of this machine's git.
        assert!(printed.contains("no git hooks were installed") != printed.contains(UNBUILT), "{printed}");
    }
}

#[test]
#[ignore = "needs a recent git: run .ci/run"]
fn a_recent_git_gets_the_hooks_whatever_the_folder() {
    for layout in NOT_OURS {
        assert!(leaves_the_folder_alone(layout, &newer_tools()).contains(UNBUILT), "{layout}");
    }
    tells_the_server(&newer_tools());
}

#[test]
#[ignore = "needs the hook managers: run .ci/run"]
fn the_hook_managers_go_on_working() {
    let refuse = "sh -c 'touch ~/managed; exit 1'";
    let local =
        format!("{{id: a, name: a, entry: \"{refuse}\", language: system, always_run: true, stages: [pre-push]}}");
    let pre_commit = format!("repos: [{{repo: local, hooks: [{local}]}}]");
    let install_pre_commit = format!("{} install --hook-type pre-push", installed_at("git-hooks/bin/pre-commit"));
    let lefthook = format!("pre-push:\n  commands:\n    a:\n      run: {refuse}\n");
    let managers = [
        (".husky/pre-push", refuse, real::program("husky")),
        ("lefthook.yml", &lefthook, real::program("lefthook") + " install"),
        (".pre-commit-config.yaml", &pre_commit, install_pre_commit),
    ];
    for (file, content, install) in &managers {
        for order in [format!("{install}; {INIT}"), format!("{INIT}; {install}; {INIT}")] {
            for tools in [":".to_owned(), newer_tools()] {
                let sandbox = with_unbuilt_work();
                sandbox.write(file, content);
                sandbox.sh(&format!("{tools}; commit; {order}; git diff --exit-code"));
                let push = sandbox.try_sh(&format!("{tools}; git push -q"));
                assert_eq!(push.expect(1, &[]).text().matches("1 unbuilt").count(), 1, "{order}: {push:?}");
                sandbox.sh(&format!("{tools}; rm ~/managed; donegate uninstall; ! git push -q; rm ~/managed"));
                assert_eq!(sandbox.sh("grep -rl 'donegate git-hook' . || :"), "", "{order}");
            }
        }
    }
}
