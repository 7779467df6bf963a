//! Chooses what happens next, a few steps at a time, so that most of them make sense where they fall.

use fastrand::Rng;

use super::oracle::COLLEAGUE;
use super::player::{Player, Stage};

/// `*` is the file's name, `#` one of a few folders.
const PLACES: [&str; 12] = [
    "docs/specs/*.md",
    "docs/specs/*.md",
    "docs/specs/#/*.md",
    "docs/plans/#/deep/*.md",
    "docs/audits/*.md",
    "docs/incidents/*.md",
    "ops/*-Runbook.md",
    "scripts/*.sh",
    "scripts/#/*.py",
    "notes/*.txt",
    "docs/*.md",
    "tmp/*.md",
];

pub struct Generator {
    rng: Rng,
    names: usize,
    branches: Vec<String>,
    remote_branches: Vec<String>,
    /// How many more rounds pass before the first run registers.
    prologue: usize,
    /// Sequences differ in kind, so that some go deep in one tree and others spread over many.
    most_worktrees: usize,
    most_runs: usize,
    claim_percent: u32,
    /// How often a name is one that a file has had, and how often a new file is a use of the template.
    reuse_percent: u32,
    template_percent: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            names: 0,
            branches: vec!["main".into()],
            remote_branches: vec!["main".into()],
            prologue: rng.usize(..20),
            most_worktrees: rng.usize(..4),
            most_runs: rng.usize(1..=2),
            claim_percent: rng.u32(5..35),
            reuse_percent: [0, 25, 60][rng.usize(..3)],
            template_percent: [0, 0, 50][rng.usize(..3)],
            rng,
        }
    }

    pub fn next(&mut self, player: &Player<impl Stage>) -> Vec<String> {
        let trees: Vec<_> = player.oracle.trees.keys().map(String::as_str).filter(|tree| *tree != COLLEAGUE).collect();
        let tree = if self.chance(40) { "repo" } else { self.pick(&trees) };
        let runs = &player.oracle.runs;
        self.prologue = self.prologue.saturating_sub(1);

        let has_room = runs.len() < self.most_runs && !runs.contains_key(tree);
        let script = if self.prologue == 0 && (runs.is_empty() || has_room && self.chance(40)) {
            format!("{tree} register")
        } else if let Some(command) = player.stage.interrupted(tree) {
            within(tree, &self.resolve(command))
        } else {
            match self.rng.u32(..100) {
                0..36 => within(tree, &self.file_work(player, tree)),
                36..78 => within(tree, &self.git_work(player, tree)),
                78..85 => self.colleague_work(player, tree),
                85..93 => self.worktree_work(player, &trees),
                93..99 if !runs.is_empty() => self.pick(&["kill", "kill", "pause", "pause", "pause", "start"]).into(),
                _ => format!("{tree} end"),
            }
        };
        let mut steps: Vec<_> = script.split("; ").map(String::from).collect();
        steps.extend(self.chance(15).then(|| "wait".to_owned()));
        if !runs.is_empty() && self.chance(self.claim_percent) {
            steps.push(self.pick(&["claim", "claim", "claim", "claim", "claim", "list", "reconcile"]).into());
        }
        steps
    }

    fn file_work(&mut self, player: &Player<impl Stage>, tree: &str) -> String {
        let files: Vec<_> = player.oracle.trees[tree].keys().collect();
        let Some(path) = self.rng.choice(files.clone()).filter(|_| self.chance(65)) else { return self.write(player) };
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        match self.rng.u32(..20) {
            0..3 => format!("edit {path}"),
            3..5 => format!("save {path}"),
            5..9 => format!("remove {path}"),
            9 => format!("remove {folder}"),
            10..12 => {
                let parent = self.pick(&["docs/specs", "docs/audits", "scripts", "notes"]);
                format!("move {folder} {parent}/{}", self.name("d"))
            }
            _ => {
                let (to, other, reuses) = (self.path(player), self.pick(&files), self.chance(self.reuse_percent));
                let how = match self.rng.u32(..6) {
                    0 if reuses => format!("replace {path} {other}"),
                    1 if reuses => format!("swap {path} {other}"),
                    2 if reuses => format!("move {path} {to}; move {other} {path}"),
                    3.. if reuses => format!("move {path} {to}; {} {path}", self.verb()),
                    _ => format!("move {path} {to}"),
                };
                how + &self.pick(&["", "", "; edit @", "; save @", "; commit"]).replace('@', &to)
            }
        }
    }

    fn git_work(&mut self, player: &Player<impl Stage>, tree: &str) -> String {
        let (revision, branch) = (self.revision(), self.pick(&self.branches.clone()));
        let source = self.pick(&[tree, "repo", COLLEAGUE]);
        let file = self.rng.choice(player.oracle.trees[source].keys());
        // Git refuses most of these in a tree with changes.
        let tidy = self.pick(&["commit; ", "commit; ", "commit; ", "git stash --include-untracked; ", ""]);
        match self.rng.u32(..40) {
            0..4 => "commit".into(),
            4..8 => format!("{}; commit", self.write(player)),
            8..10 => "commit --amend".into(),
            10..13 => format!("git switch --create {}", self.new_branch()),
            13..17 => format!("{tidy}git switch {branch}"),
            17..19 => format!("{tidy}git switch --detach {revision}"),
            19..22 => format!("{tidy}git merge {} {revision}", self.pick(&["--ff", "--no-ff"])),
            22..24 => format!("{tidy}git merge --squash {revision}{}", self.pick(&["; commit", "; commit", ""])),
            24..27 => format!("{tidy}git rebase {} {revision}", self.pick(&["--autostash", "--force-rebase"])),
            27..29 => format!("{tidy}git cherry-pick {}{revision}", self.pick(&["", "", "--no-commit "])),
            29 => format!("{tidy}git revert {}", self.pick(&["HEAD", "HEAD~"])),
            30..33 => format!("git reset {} {revision}", self.pick(&["--hard", "--hard", "--soft", "--mixed"])),
            33 => self.pick(&["git stash --include-untracked", "git add --all; git stash"]).into(),
            34..36 => self.pick(&["git stash pop", "git stash pop", "git stash apply"]).into(),
            36 => {
                format!("git checkout {revision} -- {}", file.filter(|_| self.chance(50)).map_or("docs", |path| path))
            }
            37 => format!("git push --force origin HEAD:refs/heads/{}", self.remote_branch()),
            38 if branch != "main" => {
                self.branches.retain(|other| *other != branch);
                format!("git branch -D {branch}")
            }
            _ => self
                .pick(&[
                    "git gc --quiet",
                    "git pack-refs --all",
                    "git reflog expire --expire=now --all; git gc --quiet --prune=now",
                    "git clean -fd",
                    "git add --all",
                    "git push origin HEAD:main",
                ])
                .into(),
        }
    }

    /// The colleague pushes something, which the tree then takes in.
    fn colleague_work(&mut self, player: &Player<impl Stage>, tree: &str) -> String {
        let base = self.pick(&self.remote_branches.clone());
        let target = if base == "main" && self.chance(50) { "main".into() } else { self.remote_branch() };
        let change = if self.chance(50) { self.write(player) } else { self.file_work(player, COLLEAGUE) };
        let refspec = if target == "main" { "HEAD:main".into() } else { format!("+HEAD:refs/heads/{target}") };
        let theirs = format!("git fetch; git reset --hard origin/{base}; {change}; commit; git push origin {refspec}");
        let ours = match self.rng.u32(..4) {
            0 => format!("commit; git pull --no-rebase origin {target}"),
            1 => format!("git pull --rebase --autostash origin {target}"),
            _ => "git fetch".into(),
        };
        format!("{}; {}", within(COLLEAGUE, &theirs), within(tree, &ours))
    }

    fn worktree_work(&mut self, player: &Player<impl Stage>, trees: &[&str]) -> String {
        let linked: Vec<_> = trees.iter().filter(|tree| **tree != "repo").collect();
        if linked.len() < self.most_worktrees {
            let head = if self.chance(75) { format!("-b {}", self.new_branch()) } else { "--detach".into() };
            let start = self.pick(&["HEAD", "HEAD", "main", "origin/main"]);
            return format!("repo git worktree add ../wt{} {head} {start}", self.rng.usize(1..=4));
        }
        match self.rng.choice(linked) {
            Some(tree) => format!("repo git worktree remove --force ../{tree}"),
            None => within("repo", &self.write(player)),
        }
    }

    fn resolve(&mut self, command: &str) -> String {
        match self.rng.u32(..4) {
            0 | 1 => format!("git {command} --abort"),
            _ if command == "rebase" => "git add --all; git rebase --continue".into(),
            _ => "commit --allow-empty".into(),
        }
    }

    fn write(&mut self, player: &Player<impl Stage>) -> String {
        format!("{} {}", self.verb(), self.path(player))
    }

    fn verb(&mut self) -> &'static str {
        if self.chance(self.template_percent) { "template" } else { "write" }
    }

    fn revision(&mut self) -> String {
        match self.rng.u32(..10) {
            0..5 => self.pick(&self.branches.clone()),
            5..7 => format!("origin/{}", self.pick(&self.remote_branches.clone())),
            7..9 => format!("HEAD~{}", self.rng.usize(1..=2)),
            _ => format!("HEAD@{{{}}}", self.rng.usize(1..=5)),
        }
    }

    fn new_branch(&mut self) -> String {
        let name = self.name("b");
        self.branches.push(name.clone());
        name
    }

    /// A branch of the remote other than its default, old or new.
    fn remote_branch(&mut self) -> String {
        let name = format!("r{}", self.rng.usize(1..=3));
        self.remote_branches.push(name.clone());
        name
    }

    fn path(&mut self, player: &Player<impl Stage>) -> String {
        if self.chance(self.reuse_percent / 2) {
            return self.pick(&player.oracle.used_names()).clone();
        }
        let name = self.name("f");
        self.pick(&PLACES).replace('*', &name).replace('#', self.pick(&["x", "y"]))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }
}

fn within(tree: &str, steps: &str) -> String {
    steps.split("; ").map(|step| format!("{tree} {step}")).collect::<Vec<_>>().join("; ")
}
