//! Which of a plan's landings a branch has: as they were made, rebased or squashed, and not undone since.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use donegate_rules::error::Result;
use donegate_rules::plan::journal::Landing;
use regex::Regex;

use crate::system::git::{Call, Git};

/// Names a task's key in its commit, which a rebase of the branch keeps.
pub const TRAILER: &str = "Donegate-Task";
/// A squash may have been edited, and has lost the lines that a later task changed.
const SHARE_OF_LINES: f64 = 0.8;

static REVERTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"This reverts commit ([0-9a-f]{7,})(?:, reversing\s+changes made to ([0-9a-f]{7,}))?").unwrap()
});

#[derive(Default)]
struct Commit {
    id: String,
    message: String,
    /// By the header of each file's patch.
    files: HashMap<String, Patch>,
}

#[derive(Default)]
struct Patch {
    /// The blobs before and after.
    blobs: (String, String),
    added: HashSet<String>,
    removed: HashSet<String>,
}

/// The keys of those `landings` that the commit `tip` has. It runs no program that the repository configures.
pub fn confirm(git: &Git, tip: &str, landings: &BTreeMap<String, Landing>) -> Result<BTreeSet<String>> {
    if landings.is_empty() {
        return Ok(BTreeSet::new());
    }
    let commits = landings.values().filter(|landing| !landing.checked).map(|landing| &landing.commit);
    let first = git.args(["merge-base", "--octopus"]).args(commits).text();
    // Older history cannot have them. If their commits were pruned, all of it is searched.
    let older = Vec::from_iter(first.ok().map(|first| format!("^{first}^@")));
    let marked = read(log(git).args(["--grep", TRAILER, "--grep", "This reverts commit", tip]).args(&older))?;
    let reverted = reverted(git, &marked)?;

    let mut carriers: HashMap<&str, &str> = HashMap::new();
    for commit in marked.iter().rev() {
        carriers.extend(commit.keys().map(|key| (key, &*commit.id)));
    }
    let undone = undone_by_hand(git, tip)?;
    let stands = |commit: &str| !undone.contains(commit) && !reverted.iter().any(|id| commit.starts_with(id));
    let made = landings.iter().filter(|(_, landing)| !landing.checked && stands(&landing.commit));
    let (named, unnamed): (Vec<_>, Vec<_>) = made.partition(|(key, _)| carriers.contains_key(key.as_str()));
    let mut confirmed: BTreeSet<_> =
        named.into_iter().filter(|(key, _)| stands(carriers[key.as_str()])).map(|(key, _)| key.clone()).collect();

    let lost: Vec<_> = unnamed.iter().map(|(_, landing)| landing.commit.as_str()).collect();
    let squashed = squashed(git, tip, &older, &lost, stands)?;
    confirmed.extend(unnamed.iter().filter(|(_, it)| squashed.contains(&it.commit)).map(|(key, _)| (*key).clone()));

    // What was only checked has no commit of its own, and stands with the commit that it checked.
    let is_whole = landings.iter().all(|(key, landing)| landing.checked || confirmed.contains(key));
    let is_there = |commit: &str| is_whole || git.args(["merge-base", "--is-ancestor", commit, tip]).bytes().is_ok();
    confirmed.extend(landings.iter().filter(|(_, it)| it.checked && is_there(&it.commit)).map(|(key, _)| key.clone()));
    Ok(confirmed)
}

/// The commits that `git revert` has undone, unless that was reverted in turn. `marked` is newest first.
fn reverted(git: &Git, marked: &[Commit]) -> Result<Vec<String>> {
    let mut reverted: Vec<String> = Vec::new();
    for commit in marked {
        if reverted.iter().any(|id| commit.id.starts_with(id)) {
            continue;
        }
        for found in REVERTS.captures_iter(&commit.message) {
            reverted.push(found[1].to_owned());
            if let Some(mainline) = found.get(2) {
                let merged = git.args(["rev-list", "--ignore-missing", &found[1], &format!("^{}", mainline.as_str())]);
                reverted.extend(merged.text()?.lines().map(str::to_owned));
            }
        }
    }
    Ok(reverted)
}

/// The tasks' commits whose files somebody else has put back as they were before, on the branch itself. Once a task
/// is merged into HEAD, to edit its files is only to go on with the project.
fn undone_by_hand(git: &Git, tip: &str) -> Result<HashSet<String>> {
    let unmerged = ["--ignore-missing", tip, "^HEAD"];
    let mut undone = HashSet::new();
    if read(log(git).args(["-1", "--invert-grep", "--grep", TRAILER]).args(unmerged))?.is_empty() {
        return Ok(undone);
    }
    let commits = read(with_patches(log(git)).args(["--reverse", "--topo-order"]).args(unmerged))?;
    let (mut blobs, mut tasks) = (HashMap::new(), Vec::<&Commit>::new());
    for commit in &commits {
        blobs.extend(commit.files.iter().map(|(file, patch)| (file, &patch.blobs.1)));
        if commit.keys().next().is_some() {
            tasks.push(commit);
            continue;
        }
        for task in tasks.iter().filter(|task| task.files.keys().any(|file| commit.files.contains_key(file))) {
            match task.files.iter().all(|(file, patch)| *blobs[file] == patch.blobs.0) {
                true => undone.insert(task.id.clone()),
                false => undone.remove(&task.id),
            };
        }
    }
    Ok(undone)
}

/// Those of `lost` whose change some other commit of the branch has made, and the commits that they were built on.
fn squashed(
    git: &Git,
    tip: &str,
    older: &[String],
    lost: &[&str],
    stands: impl Fn(&str) -> bool,
) -> Result<HashSet<String>> {
    let each = || log(git).args(["--no-walk", "--ignore-missing", "--stdin"]).fed(lost);
    let lost = if lost.is_empty() { Vec::new() } else { read(with_patches(each()))? };
    if lost.is_empty() {
        return Ok(HashSet::new());
    }
    let paths = each().args(["--format=", "--name-only", "--no-renames", "-z"]).paths()?;
    let paths = paths.iter().map(|path| path.to_string_lossy()).filter(|path| !path.contains('\n'));
    let input = ["--".to_owned()].into_iter().chain(paths.map(String::from).collect::<BTreeSet<_>>());
    let mut others = read(with_patches(log(git)).args([tip]).args(older).args(["--stdin"]).fed(input))?;
    others.retain(|commit| commit.keys().next().is_none() && stands(&commit.id));
    let found: Vec<_> =
        lost.iter().filter(|it| others.iter().any(|other| other.repeats(it))).map(|it| &it.id).collect();
    if found.is_empty() {
        return Ok(HashSet::new());
    }
    Ok(git.args(["rev-list", "--stdin"]).args(older).fed(found).text()?.lines().map(str::to_owned).collect())
}

impl Commit {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.message.lines().filter_map(|line| line.trim().strip_prefix(TRAILER)?.strip_prefix(": "))
    }

    /// Whether it makes most of the change that `other` makes.
    fn repeats(&self, other: &Self) -> bool {
        let (mut lines, mut repeated) = (0, 0);
        for (file, theirs) in &other.files {
            let lines_of = |patch: &'_ Patch| match (theirs.added.is_empty(), theirs.removed.is_empty()) {
                (false, _) => patch.added.clone(),
                (true, false) => patch.removed.clone(),
                (true, true) => HashSet::from([patch.blobs.1.clone()]),
            };
            let wanted = lines_of(theirs);
            lines += wanted.len();
            repeated += self.files.get(file).map_or(0, |ours| lines_of(ours).intersection(&wanted).count());
        }
        repeated > 0 && repeated as f64 >= lines as f64 * SHARE_OF_LINES
    }
}

impl Patch {
    /// The plan's own boxes are no part of a task's work.
    fn only_ticks(&self) -> bool {
        let unticked =
            |lines: &HashSet<String>| lines.iter().map(|it| it.replace("[x]", "[ ]")).collect::<HashSet<_>>();
        self.added != self.removed && unticked(&self.added) == unticked(&self.removed)
    }
}

fn log(git: &Git) -> Call {
    git.args(["--literal-pathspecs", "log", "--no-show-signature", "--no-color", "--format=%x00%x01%H %B%x00%x02"])
}

fn with_patches(log: Call) -> Call {
    log.args(["--patch", "--unified=0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv"])
}

fn read(log: Call) -> Result<Vec<Commit>> {
    let commit = |text: &str| {
        let (id, rest) = text.split_once(' ')?;
        let (message, patches) = rest.split_once("\0\x02")?;
        let mut commit = Commit { id: id.to_owned(), message: message.to_owned(), ..Commit::default() };
        for text in patches.split("\ndiff --git ").skip(1) {
            let (header, hunks) = text.split_once("\n@@").unwrap_or((text, ""));
            let blobs =
                header.lines().find_map(|line| line.strip_prefix("index ")?.split(' ').next()?.split_once(".."));
            let lines = |sign| hunks.lines().filter_map(|line| line.strip_prefix(sign)).map(str::to_owned).collect();
            let blobs = blobs.map(|(old, new)| (old.to_owned(), new.to_owned())).unwrap_or_default();
            let patch = Patch { blobs, added: lines('+'), removed: lines('-') };
            commit.files.extend((!patch.only_ticks()).then_some((header.lines().next()?.to_owned(), patch)));
        }
        Some(commit)
    };
    Ok(log.text()?.split("\0\x01").filter_map(commit).collect())
}
