//! The stage in memory. A server that is up looks after every change, and after every `wait`.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::attribution::{State, TreeChanges};
use donegate_rules::names;

use super::disk::Disk;
use super::git::Git;
use super::oracle::{Answer, COLLEAGUE, Listing, Which};
use super::player::{Server, Stage};
use super::server::{CLASSES, Run, root};

const A_WHILE: u64 = 1_100;

pub struct Memory {
    git: Git,
    runs: BTreeMap<String, Run>,
    server: Server,
}

impl Memory {
    fn change(&mut self, tree: &str, act: impl FnOnce(&mut Disk, u64) -> bool) -> bool {
        let now = self.git.tick();
        let done = act(&mut self.git.trees.get_mut(tree).unwrap().disk, now);
        self.look_if_up();
        done
    }

    fn look_if_up(&mut self) {
        if self.server == Server::Up {
            self.look(None);
        }
    }

    /// `asker` is the run whose young files are judged.
    fn look(&mut self, asker: Option<&str>) {
        self.git.tick();
        let trees = self.git.trees.iter_mut().filter(|(name, _)| *name != COLLEAGUE);
        let trees: Vec<_> = trees.filter_map(|(name, tree)| observe(name, &mut tree.disk)).collect();
        let homes: Vec<_> = self.runs.keys().cloned().collect();
        for (home, run) in &mut self.runs {
            run.look(&self.git, home, &homes, &trees, false, asker == Some(home));
        }
    }

    fn files_of(&self, commits: BTreeSet<usize>) -> Vec<(String, Which)> {
        let files = commits.into_iter().flat_map(|commit| self.git.commits[commit].files.iter());
        files.map(|(path, blob)| (path.clone(), self.git.blobs[blob].which)).collect()
    }
}

fn observe(name: &str, disk: &mut Disk) -> Option<TreeChanges> {
    let follows_a_gap = !disk.watched.contains("");
    let swept = if follows_a_gap { [String::new()].into() } else { std::mem::take(&mut disk.dirty) };
    let is_swept = |path: &&String| swept.iter().any(|place| names::is_within(path, place));
    let present = disk.files.keys().filter(is_swept).filter(|path| CLASSES.of(path).is_some()).cloned().collect();
    disk.watched.extend(disk.folders.iter().chain([&String::new()]).filter(is_swept).cloned());
    let steps = std::mem::take(&mut disk.steps);
    (!swept.is_empty()).then(|| TreeChanges { present, swept, steps, follows_a_gap, ..TreeChanges::none(root(name)) })
}

impl Stage for Memory {
    fn new(first_files: &[(&str, String)]) -> Self {
        Self { git: Git::new(first_files), runs: BTreeMap::new(), server: Server::Down }
    }

    fn listing(&self, tree: &str) -> Listing {
        let files = self.git.trees[tree].disk.files.iter();
        files.map(|(path, node)| (path.clone(), vec![self.git.blobs[&node.blob].which])).collect()
    }

    fn has(&self, tree: &str, path: &str) -> bool {
        self.git.trees[tree].disk.has(path)
    }

    fn write(&mut self, tree: &str, path: &str, text: &str) -> bool {
        let blob = self.git.store(text);
        self.change(tree, |disk, now| disk.write(path, blob, now))
    }

    fn read(&self, tree: &str, path: &str) -> String {
        self.git.blobs[&self.git.trees[tree].disk.files[path].blob].text.clone()
    }

    fn remove(&mut self, tree: &str, path: &str) -> bool {
        self.change(tree, |disk, _| disk.remove(path))
    }

    fn rename(&mut self, tree: &str, from: &str, to: &str) -> bool {
        self.change(tree, |disk, now| disk.rename(from, to, now))
    }

    fn git(&mut self, tree: &str, arguments: &[&str]) -> bool {
        let done = self.git.run(tree, arguments).is_some();
        self.look_if_up();
        done
    }

    fn interrupted(&self, _: &str) -> Option<&'static str> {
        None
    }

    fn history(&self, tree: &str, tips: &str) -> Vec<(String, Which)> {
        let tips = if tips == "HEAD" {
            vec![self.git.trees[tree].head]
        } else {
            self.git.branches.values().copied().collect()
        };
        self.files_of(self.git.ancestors(tips))
    }

    fn last_stash(&self, _: &str) -> Vec<(String, Which)> {
        self.files_of(self.git.stashes.last().copied().into_iter().collect())
    }

    fn is_on_a_branch(&self, path: &str) -> bool {
        let mut idle = self.git.branches.iter().filter(|(branch, _)| !self.git.is_checked_out(branch));
        idle.any(|(_, tip)| self.git.commits[*tip].files.contains_key(path))
    }

    fn switch_server(&mut self, _: Server, to: Server) {
        self.server = to;
        if to == Server::Down {
            self.runs.values_mut().for_each(Run::restart);
            for disk in self.git.trees.values_mut().map(|tree| &mut tree.disk) {
                (disk.watched, disk.dirty, disk.steps) = Default::default();
            }
        }
        self.look_if_up();
    }

    fn wait(&mut self) {
        self.git.now += A_WHILE;
        self.look_if_up();
    }

    fn register(&mut self, tree: &str) {
        self.look(None);
        let homes: Vec<_> = self.runs.keys().cloned().collect();
        self.runs.insert(tree.into(), Run::register(&self.git, tree, &homes));
    }

    fn end(&mut self, tree: &str) {
        let homes: Vec<_> = self.runs.keys().cloned().collect();
        self.runs.remove(tree);
        let present =
            self.git.trees[tree].disk.files.keys().filter(|path| CLASSES.of(path).is_some()).cloned().collect();
        let listing = [TreeChanges { present, swept: [String::new()].into(), ..TreeChanges::none(root(tree)) }];
        self.runs.iter_mut().for_each(|(home, run)| run.look(&self.git, home, &homes, &listing, true, true));
    }

    fn reconcile(&mut self, tree: &str) {
        self.git.trees.values_mut().for_each(|tree| _ = tree.disk.dirty.insert(String::new()));
        self.look(Some(tree));
    }

    fn ask(&mut self, tree: &str, by_claim: bool) -> Result<Answer, String> {
        self.look(Some(tree));
        let run = self.runs.get_mut(tree).unwrap();
        let unbuilt = if by_claim { run.ledger.list_for_claim() } else { run.ledger.unbuilt() };
        run.save();
        let doubted = run.ledger.entries().filter(|(_, it, state)| it.doubt.is_some() && *state == State::Advisory);
        let doubted = doubted.map(|(path, ..)| path.to_owned()).collect();
        Ok(Answer {
            unbuilt: unbuilt.paths.into_iter().collect(),
            deleted: unbuilt.deleted.into_iter().collect(),
            doubted,
        })
    }
}
