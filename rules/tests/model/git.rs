//! As much of git as the sequences use. It follows renames without fail, and refuses where git would stop at a conflict.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use donegate_rules::attribution::{Fingerprint, Keeper};
use donegate_rules::git::Id;
use donegate_rules::names;

use super::disk::Disk;
use super::oracle::{COLLEAGUE, Which, files_in};

pub type Files = BTreeMap<String, Id>;
/// A commit, by its place in the order in which they were made.
pub type At = usize;

pub struct Blob {
    pub text: String,
    pub print: Fingerprint,
    pub which: Which,
}

pub struct Commit {
    pub files: Rc<Files>,
    pub parents: Vec<At>,
    pub amends: Option<At>,
    pub tree: String,
    pub keeper: Keeper,
    pub time: u64,
}

pub struct Tree {
    pub disk: Disk,
    pub index: Files,
    pub head: At,
    pub branch: Option<String>,
    log: Vec<At>,
}

#[derive(Default)]
pub struct Git {
    pub now: u64,
    pub trees: BTreeMap<String, Tree>,
    pub blobs: HashMap<Id, Blob>,
    pub commits: Vec<Commit>,
    pub branches: BTreeMap<String, At>,
    pub stashes: Vec<At>,
    /// The commits that the repository has, in the order in which it got them.
    pub received: Vec<At>,
    remote: BTreeMap<String, At>,
    /// What the repository, and what the colleague, last fetched.
    fetched: [BTreeMap<String, At>; 2],
}

impl Git {
    pub fn new(first_files: &[(&str, String)]) -> Self {
        let mut git = Self::default();
        let files = first_files.iter().map(|(path, text)| ((*path).to_owned(), git.store(text))).collect();
        let first = git.add(COLLEAGUE, files, Vec::new(), None, Keeper::Commit);
        git.remote.insert("main".into(), first);
        git.branches.insert("main".into(), first);
        for (tree, branch) in [("repo", Some("main".to_owned())), (COLLEAGUE, None)] {
            git.add_tree(tree, first, branch);
            git.run(tree, &["fetch"]);
        }
        git
    }

    pub fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    pub fn store(&mut self, text: &str) -> Id {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let id = Id::new(&hasher.finish().to_le_bytes());
        let blob =
            || Blob { text: text.into(), print: Fingerprint::new(id, text.as_bytes()), which: files_in(text)[0] };
        self.blobs.entry(id).or_insert_with(blob);
        id
    }

    pub fn ancestors(&self, tips: impl IntoIterator<Item = At>) -> BTreeSet<At> {
        let (mut found, mut stack) = (BTreeSet::new(), Vec::from_iter(tips));
        while let Some(commit) = stack.pop() {
            if found.insert(commit) {
                stack.extend(&self.commits[commit].parents);
            }
        }
        found
    }

    /// `None` where git would refuse, or stop.
    pub fn run(&mut self, tree: &str, arguments: &[&str]) -> Option<()> {
        let head = self.trees[tree].head;
        let side = usize::from(tree == COLLEAGUE);
        match *arguments {
            ["add", "--all"] => self.tree(tree).index = self.on_disk(tree),
            ["commit", _, _, ref options @ ..] => {
                let (files, amends) = (self.trees[tree].index.clone(), options.contains(&"--amend").then_some(head));
                (amends.is_some() || !options.is_empty() || files != *self.commits[head].files).then_some(())?;
                let parents = amends.map_or(vec![head], |head| self.commits[head].parents.clone());
                let commit = self.add(tree, files, parents, amends, Keeper::Commit);
                self.move_head(tree, commit);
            }
            ["switch", "--create", branch] => self.attach(tree, head, Some(branch))?,
            ["switch", "--detach", revision] => self.switch(tree, self.resolve(tree, revision)?, None)?,
            ["switch", branch] => self.switch(tree, *self.branches.get(branch)?, Some(branch))?,
            ["merge", how, revision] => self.merge(tree, self.resolve(tree, revision)?, how)?,
            ["rebase", _, revision] => self.rebase(tree, self.resolve(tree, revision)?)?,
            ["pull", how, .., branch] => {
                self.run(tree, &["fetch"]);
                let theirs = *self.remote.get(branch)?;
                if how == "--rebase" { self.rebase(tree, theirs)? } else { self.merge(tree, theirs, "--ff")? }
            }
            [verb @ ("cherry-pick" | "revert"), ref options @ .., revision] => {
                let commit = self.resolve(tree, revision)?;
                let [parent] = self.commits[commit].parents[..] else { return None };
                let (base, theirs) = if verb == "revert" { (commit, parent) } else { (parent, commit) };
                let files = self
                    .combine(base, &self.commits[head].files, theirs)
                    .filter(|it| *it != *self.commits[head].files)?;
                self.apply(tree, files, options.is_empty().then(|| vec![head]))?;
            }
            ["reset", how, revision] => {
                let commit = self.resolve(tree, revision)?;
                let files = self.commits[commit].files.clone();
                match how {
                    "--hard" => self.force(tree, &files),
                    "--mixed" => self.tree(tree).index = (*files).clone(),
                    _ => {}
                }
                self.move_head(tree, commit);
            }
            ["stash", how @ ("pop" | "apply")] => {
                let stash = *self.stashes.last()?;
                let files = self.combine(self.commits[stash].parents[0], &self.commits[head].files, stash)?;
                self.apply(tree, files, None)?;
                self.stashes.pop_if(|_| how == "pop");
            }
            ["stash", ..] => {
                let (files, clean) = (self.on_disk(tree), self.commits[head].files.clone());
                (files != *clean).then_some(())?;
                self.tree(tree).index.extend(files.clone());
                let stash = self.add(tree, files, vec![head], None, Keeper::Stash);
                self.stashes.push(stash);
                self.force(tree, &clean);
            }
            ["checkout", revision, "--", place] => {
                let files = self.commits[self.resolve(tree, revision)?].files.clone();
                let files = Some(files.iter().filter(|(path, _)| names::is_within(path, place)).collect::<Vec<_>>());
                files
                    .filter(|it| !it.is_empty())?
                    .into_iter()
                    .for_each(|(path, blob)| self.put(tree, path, Some(*blob)));
            }
            ["clean", ..] => {
                let untracked =
                    self.on_disk(tree).into_keys().filter(|path| !self.trees[tree].index.contains_key(path));
                untracked.collect::<Vec<_>>().iter().for_each(|path| self.put(tree, path, None));
            }
            ["fetch"] => {
                self.fetched[side] = self.remote.clone();
                let new = self
                    .ancestors(self.remote.values().copied())
                    .into_iter()
                    .filter(|it| side == 0 && !self.received.contains(it));
                self.received.extend(new.collect::<Vec<_>>());
            }
            ["push", .., refspec] => {
                let branch = refspec.rsplit([':', '/']).next()?;
                (branch != "main" || self.ancestors([head]).contains(&self.remote[branch])).then_some(())?;
                self.remote.insert(branch.into(), head);
                self.fetched[side].insert(branch.into(), head);
            }
            ["branch", "-D", branch] => {
                _ = self.branches.remove(Some(branch).filter(|it| !self.is_checked_out(it))?)?
            }
            ["branch", branch] => _ = self.branches.insert(branch.into(), head),
            ["worktree", "add", path, ref options @ ..] if !self.trees.contains_key(&path[3..]) => {
                let (branch, start) = if let ["-b", branch, start @ ..] = options {
                    (Some(*branch), start)
                } else {
                    (None, &options[1..])
                };
                let start = self.resolve(tree, start.first().unwrap_or(&"HEAD"))?;
                self.branches.extend(branch.map(|branch| (branch.to_owned(), start)));
                self.add_tree(&path[3..], start, branch.map(String::from));
            }
            ["worktree", "remove", .., path] => _ = self.trees.remove(&path[3..])?,
            _ => return None,
        }
        Some(())
    }

    pub fn is_checked_out(&self, branch: &str) -> bool {
        self.trees.values().any(|tree| tree.branch.as_deref() == Some(branch))
    }

    fn tree(&mut self, tree: &str) -> &mut Tree {
        self.trees.get_mut(tree).unwrap()
    }

    fn on_disk(&self, tree: &str) -> Files {
        self.trees[tree].disk.files.iter().map(|(path, node)| (path.clone(), node.blob)).collect()
    }

    fn resolve(&self, tree: &str, revision: &str) -> Option<At> {
        let Tree { head, log, .. } = &self.trees[tree];
        if let Some(back) = revision.strip_prefix("HEAD@{") {
            log.iter().rev().nth(back.trim_end_matches('}').parse().ok()?).copied()
        } else if let Some(back) = revision.strip_prefix("HEAD") {
            let back = back.strip_prefix('~').map_or(0, |back| back.parse().unwrap_or(1));
            (0..back).try_fold(*head, |commit, _| self.commits[commit].parents.first().copied())
        } else if let Some(branch) = revision.strip_prefix("origin/") {
            self.fetched[usize::from(tree == COLLEAGUE)].get(branch).copied()
        } else {
            self.branches.get(revision).copied()
        }
    }

    fn add(&mut self, tree: &str, files: Files, parents: Vec<At>, amends: Option<At>, keeper: Keeper) -> At {
        let (at, time) = (self.commits.len(), self.tick());
        self.commits.push(Commit { files: Rc::new(files), parents, amends, tree: tree.into(), keeper, time });
        self.received.extend((tree != COLLEAGUE).then_some(at));
        at
    }

    fn add_tree(&mut self, name: &str, head: At, branch: Option<String>) {
        self.trees
            .insert(name.into(), Tree { disk: Disk::default(), index: Files::new(), head, branch, log: vec![head] });
        self.force(name, &self.commits[head].files.clone());
    }

    fn move_head(&mut self, tree: &str, commit: At) {
        let tree = self.trees.get_mut(tree).unwrap();
        tree.head = commit;
        tree.log.push(commit);
        self.branches.extend(tree.branch.clone().map(|branch| (branch, commit)));
    }

    fn attach(&mut self, tree: &str, commit: At, branch: Option<&str>) -> Option<()> {
        self.tree(tree).branch = branch.map(String::from);
        self.move_head(tree, commit);
        Some(())
    }

    fn switch(&mut self, tree: &str, commit: At, branch: Option<&str>) -> Option<()> {
        branch.is_none_or(|branch| !self.is_checked_out(branch)).then_some(())?;
        self.apply(tree, (*self.commits[commit].files).clone(), None)?;
        self.attach(tree, commit, branch)
    }

    fn merge(&mut self, tree: &str, theirs: At, how: &str) -> Option<()> {
        let head = self.trees[tree].head;
        let base = *(&self.ancestors([head]) & &self.ancestors([theirs])).last().filter(|base| **base != theirs)?;
        let files = self.combine(base, &self.commits[head].files, theirs)?;
        let is_fast = how == "--ff" && base == head;
        self.apply(tree, files, (how != "--squash" && !is_fast).then(|| vec![head, theirs]))?;
        is_fast.then(|| self.move_head(tree, theirs));
        Some(())
    }

    fn rebase(&mut self, tree: &str, onto: At) -> Option<()> {
        let head = self.trees[tree].head;
        let mut steps = vec![(*self.commits[onto].files).clone()];
        for commit in &self.ancestors([head]) - &self.ancestors([onto]) {
            if let [parent] = self.commits[commit].parents[..] {
                steps.push(self.combine(parent, steps.last()?, commit)?);
            }
        }
        steps.iter().all(|files| self.can_apply(tree, files)).then_some(())?;
        for (at, files) in steps.into_iter().enumerate() {
            self.apply(tree, files, (at > 0).then(|| vec![self.trees[tree].head]))?;
            (at == 0).then(|| self.move_head(tree, onto));
        }
        Some(())
    }

    /// `ours`, with what was done between `base` and `theirs`.
    fn combine(&self, base: At, ours: &Files, theirs: At) -> Option<Files> {
        let by_file = |files: &Files| {
            let by_file: BTreeMap<_, _> =
                files.iter().map(|(path, blob)| (self.blobs[blob].which, (path.clone(), *blob))).collect();
            (by_file.len() == files.len()).then_some(by_file)
        };
        fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
            if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
        }
        let sides = [by_file(&self.commits[base].files)?, by_file(ours)?, by_file(&self.commits[theirs].files)?];
        let mut files = Files::new();
        for which in sides.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
            let [base, ours, theirs] = sides.each_ref().map(|side| side.get(which).cloned().unzip());
            if let (Some(path), blob) = (pick(base.0, ours.0, theirs.0)?, pick(base.1, ours.1, theirs.1)?) {
                files.insert(path, blob?).is_none().then_some(())?;
            }
        }
        Some(files)
    }

    /// The paths at which these files differ from HEAD's.
    fn differing(&self, tree: &str, files: &Files) -> Vec<String> {
        let head = &self.commits[self.trees[tree].head].files;
        let paths: BTreeSet<_> =
            head.keys().chain(files.keys()).filter(|path| head.get(*path) != files.get(*path)).collect();
        paths.into_iter().cloned().collect()
    }

    fn can_apply(&self, tree: &str, files: &Files) -> bool {
        let Tree { disk, index, head, .. } = &self.trees[tree];
        let head = &self.commits[*head].files;
        let is_clean = |path: &String| {
            disk.files.get(path).map(|it| &it.blob) == head.get(path) && index.get(path) == head.get(path)
        };
        self.differing(tree, files).iter().all(is_clean)
    }

    /// Goes from HEAD's files to these, and with `parents` commits them.
    fn apply(&mut self, tree: &str, files: Files, parents: Option<Vec<At>>) -> Option<()> {
        self.can_apply(tree, &files).then_some(())?;
        self.differing(tree, &files).iter().for_each(|path| self.put(tree, path, files.get(path).copied()));
        if let Some(parents) = parents {
            let commit = self.add(tree, files, parents, None, Keeper::Commit);
            self.move_head(tree, commit);
        }
        Some(())
    }

    fn force(&mut self, tree: &str, files: &Files) {
        let (on_disk, tracked) = (self.on_disk(tree), self.trees[tree].index.clone());
        let paths: BTreeSet<_> = tracked.keys().chain(files.keys()).collect();
        let stale = paths.into_iter().filter(|path| on_disk.get(*path) != files.get(*path));
        stale.for_each(|path| self.put(tree, path, files.get(path).copied()));
        self.tree(tree).index = files.clone();
    }

    fn put(&mut self, tree: &str, path: &str, blob: Option<Id>) {
        let now = self.tick();
        let Tree { disk, index, .. } = self.tree(tree);
        disk.remove(path);
        index.remove(path);
        match blob {
            Some(blob) => index.extend(disk.write(path, blob, now).then(|| (path.to_owned(), blob))),
            None => disk.remove_empty_folders(path),
        }
    }
}
