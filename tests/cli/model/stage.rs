//! The stage with real files, git and server.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::oracle::{Answer, Listing, Paths, Which, files_in};
use super::player::{Server, Stage};
use crate::support::{self, BINARY, Sandbox};

/// A program that is named by its full path starts faster.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());

pub struct Real(Sandbox);

impl Real {
    fn place(&self, tree: &str, path: &str) -> PathBuf {
        self.0.root.join(tree).join(path)
    }

    fn with_parents(&self, tree: &str, path: &str) -> PathBuf {
        let place = self.place(tree, path);
        // Where a file is in the way, the write that follows fails too.
        let _ = fs::create_dir_all(place.parent().unwrap());
        place
    }

    /// What git printed, if it succeeded.
    fn output(&self, tree: &str, arguments: &[&str]) -> Option<String> {
        let output = self.0.command(&*GIT).current_dir(self.0.root.join(tree)).args(arguments).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn files_of(&self, tree: &str, commits: &[&str]) -> Vec<(String, Which)> {
        let lines = self.output(tree, &[&["grep", "^Line 1 "], commits, &["--"]].concat()).unwrap_or_default();
        let found = lines.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        found.map(|(path, line)| (path.to_owned(), files_in(line)[0])).collect()
    }
}

impl Stage for Real {
    fn new(first_files: &[(&str, String)]) -> Self {
        let sandbox = Sandbox::empty();
        let never_trips = json!({"completionDiscipline": {"scopeAccretion": {"breakerK": 1000}}});
        sandbox.configure(&json!({"autonomousSessions": never_trips}));
        first_files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox.sh("
            printf '[core]\\nhooksPath = ~/no-hooks\\neditor = true\\n[merge]\\ndirectoryRenames = false\\n' >>~/.gitconfig
            git init --quiet --template=; commit first; publish; colleague true");
        Self(sandbox)
    }

    fn listing(&self, tree: &str) -> Listing {
        let (root, mut listing) = (self.0.root.join(tree), Listing::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
                if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                } else {
                    let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
                    listing.insert(path, files_in(&fs::read_to_string(entry.path()).unwrap()));
                }
            }
        }
        listing
    }

    fn has(&self, tree: &str, path: &str) -> bool {
        self.place(tree, path).exists()
    }

    fn write(&mut self, tree: &str, path: &str, text: &str) -> bool {
        fs::write(self.with_parents(tree, path), text).is_ok()
    }

    fn read(&self, tree: &str, path: &str) -> String {
        fs::read_to_string(self.place(tree, path)).unwrap()
    }

    fn remove(&mut self, tree: &str, path: &str) -> bool {
        fs::remove_file(self.place(tree, path)).or_else(|_| fs::remove_dir_all(self.place(tree, path))).is_ok()
    }

    fn rename(&mut self, tree: &str, from: &str, to: &str) -> bool {
        fs::rename(self.place(tree, from), self.with_parents(tree, to)).is_ok()
    }

    fn git(&mut self, tree: &str, arguments: &[&str]) -> bool {
        self.output(tree, arguments).is_some()
    }

    fn interrupted(&self, tree: &str) -> Option<&'static str> {
        let own = self.place(tree, ".git");
        let git = if own.is_dir() { own } else { self.0.repo.join(".git/worktrees").join(tree) };
        let marks = [
            ("rebase-merge", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks.into_iter().find(|(mark, _)| git.join(mark).exists()).map(|(_, command)| command)
    }

    fn history(&self, tree: &str, tips: &str) -> Vec<(String, Which)> {
        self.files_of(tree, &Vec::from_iter(self.output(tree, &["rev-list", tips, "--"]).unwrap().lines()))
    }

    fn last_stash(&self, tree: &str) -> Vec<(String, Which)> {
        ["stash", "stash^3"].iter().flat_map(|part| self.files_of(tree, &[part])).collect()
    }

    fn is_on_a_branch(&self, path: &str) -> bool {
        let idle = "--format=%(if)%(worktreepath)%(then)%(else)%(refname)%(end)";
        let branches = self.output("repo", &["for-each-ref", idle, "refs/heads"]).unwrap();
        let has = |branch| self.output("repo", &["cat-file", "-e", &format!("{branch}:{path}")]).is_some();
        branches.split_whitespace().any(has)
    }

    fn switch_server(&mut self, from: Server, to: Server) {
        let signal =
            |signal| kill_process(Pid::from_raw(self.0.endpoint().unwrap().pid.cast_signed()).unwrap(), signal);
        match (from, to) {
            (_, Server::Down) => self.0.kill(),
            (_, Server::Paused) => signal(Signal::STOP).unwrap(),
            (Server::Paused, _) => signal(Signal::CONT).unwrap(),
            _ => self.0.start_with(self.0.command(std::env::var_os("DONEGATE_MODEL_BINARY").unwrap_or(BINARY.into()))),
        }
    }

    fn wait(&mut self) {}

    fn register(&mut self, tree: &str) {
        self.0.register(json!({"topicId": tree, "workDir": self.0.root.join(tree)}));
    }

    fn end(&mut self, tree: &str) {
        self.0.end(tree);
    }

    fn reconcile(&mut self, tree: &str) {
        self.0.post_ok(&format!("/autonomous/{tree}/run-end"), &json!({"terminal": false}));
    }

    fn ask(&mut self, tree: &str, by_claim: bool) -> Result<Answer, String> {
        let verdict = by_claim.then(|| self.0.claim_with(json!({"topicId": tree})));
        let run = self.0.get(&format!("/runs/{tree}"));
        let paths = |test: &dyn Fn(&&Value) -> bool| -> Paths {
            run["artifacts"]
                .as_array()
                .unwrap()
                .iter()
                .filter(test)
                .map(|it| it["path"].as_str().unwrap().into())
                .collect()
        };
        let holds = |artifact: &&Value| ["unbuilt", "awaiting-merge"].iter().any(|state| artifact["state"] == *state);
        let (unbuilt, present) = (paths(&holds), paths(&|it| holds(it) && it["deleted"] == false));
        let (deleted, doubted) = (&unbuilt - &present, paths(&|it| it["state"] == "advisory"));
        let agrees =
            |it: &Value| support::unbuilt(it).into_iter().eq(&unbuilt) && support::deleted(it).into_iter().eq(&deleted);
        match verdict {
            Some(verdict) if !agrees(&verdict) || !support::is_hold(&verdict) => {
                Err(format!("{verdict}, beside {unbuilt:?}"))
            }
            _ => Ok(Answer { unbuilt, deleted, doubted }),
        }
    }
}
