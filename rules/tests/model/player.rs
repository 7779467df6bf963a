//! Plays a script on a stage, and tells the model what it did.
//!
//! Steps are separated by lines or semicolons. One that makes no sense where it stands does nothing, so any part of a
//! script is a script.
//!
//! | step | meaning |
//! | --- | --- |
//! | `TREE write\|template PATH` | a new file; uses of the template share most of their lines |
//! | `TREE edit\|save\|remove PATH` | `save` edits through a temporary file |
//! | `TREE move FROM TO` | a file or a folder, to a free name |
//! | `TREE replace FROM TO`, `TREE swap ONE OTHER` | files |
//! | `TREE commit [OPTION]...` | commits everything |
//! | `TREE git ARGUMENT...` | |
//! | `TREE register`, `TREE end` | the run in that tree |
//! | `claim`, `list`, `reconcile` | asks about every live run |
//! | `kill`, `pause`, `start` | the server misses what follows, or is late for it, until it is next needed |
//! | `wait` | time passes, where the stage has a clock of its own |

use super::oracle::{Answer, COLLEAGUE, Fault, Listing, Mismatch, Oracle, Paths, Which, text};

const FIRST_FILES: [&str; 4] = ["docs/specs/old.md", "docs/audits/older.md", "scripts/tool.sh", "notes/memo.txt"];

#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    Up,
    Paused,
    Down,
}

/// Work trees with git and a server. The trees `repo` and `colleague` are clones of one remote.
pub trait Stage {
    fn new(first_files: &[(&str, String)]) -> Self;
    fn listing(&self, tree: &str) -> Listing;
    fn has(&self, tree: &str, path: &str) -> bool;
    fn write(&mut self, tree: &str, path: &str, text: &str) -> bool;
    fn read(&self, tree: &str, path: &str) -> String;
    fn remove(&mut self, tree: &str, path: &str) -> bool;
    fn rename(&mut self, tree: &str, from: &str, to: &str) -> bool;
    fn git(&mut self, tree: &str, arguments: &[&str]) -> bool;
    /// The merge, rebase or the like that has stopped at a conflict in this tree.
    fn interrupted(&self, tree: &str) -> Option<&'static str>;
    /// The files in the history of the tree's `HEAD`, or of all `--branches`.
    fn history(&self, tree: &str, tips: &str) -> Vec<(String, Which)>;
    fn last_stash(&self, tree: &str) -> Vec<(String, Which)>;
    /// Whether the path is at the tip of a branch that nobody has checked out.
    fn is_on_a_branch(&self, path: &str) -> bool;

    fn switch_server(&mut self, from: Server, to: Server);
    fn wait(&mut self);
    fn register(&mut self, tree: &str);
    fn end(&mut self, tree: &str);
    fn reconcile(&mut self, tree: &str);
    /// `Err` for a claim that is not held.
    fn ask(&mut self, tree: &str, by_claim: bool) -> Result<Answer, String>;
}

pub struct Player<S> {
    pub oracle: Oracle,
    pub stage: S,
    /// Steps that changed files, git or the server. Questions, and commands that git refused, do not count.
    pub operations: u64,
    /// Answers that were compared with the model.
    pub claims: u64,
    server: Server,
    worktree_removed: bool,
    /// The trees that have stashed since the last claim.
    stashers: Paths,
}

/// Plays a script, and fails at the first answer that the model rejects.
#[track_caller]
pub fn replay<S: Stage>(script: &str) {
    let mut player = Player::<S>::new();
    for step in script.split(['\n', ';']).map(str::trim).filter(|step| !step.is_empty()) {
        player.play(step).unwrap_or_else(|mismatch| panic!("{mismatch}"));
    }
    assert!(player.claims > 0, "the script asks nothing");
}

impl<S: Stage> Player<S> {
    pub fn new() -> Self {
        let mut oracle = Oracle::default();
        let first =
            FIRST_FILES.map(|path| (path, text(oracle.written(COLLEAGUE, "docs/specs/first.md", false), false)));
        let (operations, claims, worktree_removed, stashers) = Default::default();
        let (stage, server) = (S::new(&first), Server::Down);
        let mut player = Self { oracle, stage, operations, claims, server, worktree_removed, stashers };
        player.look_at("repo");
        player.look_at(COLLEAGUE);
        player
    }

    pub fn play(&mut self, step: &str) -> Result<(), Mismatch> {
        let done = match step.split(' ').collect::<Vec<_>>()[..] {
            [question @ ("claim" | "list" | "reconcile")] => return self.ask(question),
            ["start"] => self.switch_server(Server::Up),
            ["kill"] => self.switch_server(Server::Down),
            ["pause"] => self.server == Server::Up && self.switch_server(Server::Paused),
            ["wait"] => {
                self.stage.wait();
                false
            }
            [tree, ..] if !self.oracle.trees.contains_key(tree) => false,
            [tree, ref action @ ..] => {
                if self.needs_a_witness(tree, action) {
                    self.ask("claim")?;
                }
                self.act(tree, action)
            }
            [] => false,
        };
        self.operations += u64::from(done);
        Ok(())
    }

    /// Whether an action wipes out the only record of who made something. Nobody could answer for what
    /// happened just before such a step without having looked, so a claim comes first.
    fn needs_a_witness(&self, tree: &str, action: &[&str]) -> bool {
        match action {
            ["register" | "end"] | ["git", "reflog", "expire", ..] => true,
            ["git", "stash", "pop"] => self.oracle.runs.len() > 1 && self.stashers.iter().any(|other| other != tree),
            _ => false,
        }
    }

    fn act(&mut self, tree: &str, action: &[&str]) -> bool {
        let is_file = |path: &str| self.oracle.trees[tree].contains_key(path);
        let edited = |path: &str| format!("{}Edit {}.\n", self.stage.read(tree, path), self.operations);
        let done = match *action {
            ["register"] if tree != COLLEAGUE && !self.oracle.runs.contains_key(tree) => {
                self.stage.register(tree);
                self.oracle.register(tree);
                true
            }
            ["end"] => self.oracle.runs.remove(tree).map(|_| self.stage.end(tree)).is_some(),
            [how @ ("write" | "template"), path] if !self.stage.has(tree, path) => {
                let text = text(self.oracle.written(tree, path, how == "template"), how == "template");
                self.stage.write(tree, path, &text)
            }
            ["edit", path] if is_file(path) => self.stage.write(tree, path, &edited(path)),
            ["save", path] if is_file(path) => {
                let temporary = format!("{path}~");
                self.stage.write(tree, &temporary, &edited(path)) && self.stage.rename(tree, &temporary, path)
            }
            ["remove", path] => self.stage.remove(tree, path),
            ["move", from, to] if self.stage.has(tree, from) && !self.stage.has(tree, to) => {
                self.rename(tree, from, to)
            }
            ["replace", from, to] if from != to && is_file(from) && is_file(to) => self.rename(tree, from, to),
            ["swap", one, other] if one != other && is_file(one) && is_file(other) => {
                self.oracle.moved(tree, one);
                self.oracle.moved(tree, other);
                [(one, "swapped"), (other, one), ("swapped", other)]
                    .iter()
                    .all(|it| self.stage.rename(tree, it.0, it.1))
            }
            ["commit", ref options @ ..] => self.commit(tree, options),
            ["git", ref arguments @ ..] => self.run_git(tree, arguments),
            ["register" | "write" | "template" | "edit" | "save" | "move" | "replace" | "swap", ..] => false,
            _ => panic!("unknown step: {action:?}"),
        };
        if self.oracle.trees.contains_key(tree) {
            self.look_at(tree);
        }
        done
    }

    fn rename(&mut self, tree: &str, from: &str, to: &str) -> bool {
        self.oracle.moved(tree, from);
        // No event comes from a folder that is not watched yet.
        self.oracle.lost_sight();
        self.stage.rename(tree, from, to)
    }

    fn commit(&mut self, tree: &str, options: &[&str]) -> bool {
        let message = format!("--message=change {}", self.operations);
        self.stage.git(tree, &["add", "--all"]);
        self.oracle.recorded(tree);
        let done = self.stage.git(tree, &[&["commit", "--quiet", &message], options].concat());
        if done {
            self.oracle.committed(tree);
        }
        done
    }

    fn run_git(&mut self, tree: &str, arguments: &[&str]) -> bool {
        if let ["worktree", "remove", .., path] = arguments
            && self.oracle.runs.contains_key(&path[3..])
        {
            return false;
        }
        self.oracle.recorded(tree);
        let done = self.stage.git(tree, arguments);
        match *arguments {
            ["gc", .., "--prune=now"] => self.oracle.pruned(),
            ["stash", ..] => {
                self.stashers.insert(tree.into());
                self.oracle.stashed(&self.stage.last_stash(tree));
            }
            ["worktree", "add", path, ..] if done => {
                self.oracle.lost_sight();
                self.look_at(&path[3..]);
            }
            ["worktree", "remove", .., path] if done => {
                self.oracle.trees.remove(&path[3..]);
                self.worktree_removed = true;
            }
            ["push", .., "HEAD:main"] if done => self.oracle.published(&self.stage.history(tree, "HEAD")),
            _ => {}
        }
        done
    }

    fn ask(&mut self, question: &str) -> Result<(), Mismatch> {
        self.switch_server(Server::Up);
        self.stashers.clear();
        if std::mem::take(&mut self.worktree_removed) {
            self.oracle.reflog_lost(&self.stage.history("repo", "--branches"));
        }
        for tree in self.oracle.runs.clone().keys() {
            if question == "reconcile" {
                self.stage.reconcile(tree);
            }
            // A claim that is met would end the run.
            let by_claim = question == "claim" && self.oracle.must_hold(tree);
            let answer =
                self.stage.ask(tree, by_claim).map_err(|detail| Mismatch { fault: Fault::WrongVerdict, detail })?;
            self.oracle.check(tree, &answer, |path| self.stage.is_on_a_branch(path))?;
            self.oracle.answered(tree, &answer, by_claim);
            self.claims += 1;
        }
        self.oracle.looked();
        Ok(())
    }

    fn switch_server(&mut self, to: Server) -> bool {
        let from = std::mem::replace(&mut self.server, to);
        if to == Server::Down {
            self.oracle.lost_sight();
        }
        (from != to).then(|| self.stage.switch_server(from, to)).is_some()
    }

    fn look_at(&mut self, tree: &str) {
        self.oracle.saw(tree, self.stage.listing(tree));
    }
}
