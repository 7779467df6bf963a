//! Measures what a run itself has changed in a work tree, committed or not.

mod authorship;
mod lines;
mod start;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use authorship::Edit;
use authorship::History;
use donegate_rules::error::Result;
pub use lines::Lines;
pub use start::Start;
pub use tree::Tree;

use super::blobs::Blobs;
use super::log::{self, RAW_LOG, parse_raw_log};
use crate::system::git::Git;

const MOST_FILES: usize = 1000;
const MOST_BRANCHES: usize = 20;
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// A file of which the run changed lines.
pub struct FileWork {
    pub path: String,
    pub edit: Edit,
    before: Vec<u8>,
    now: Vec<u8>,
}

impl FileWork {
    /// Against the commit that the run started from.
    pub fn diff(&self) -> String {
        let (before, now) = (String::from_utf8_lossy(&self.before), String::from_utf8_lossy(&self.now));
        let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before.as_ref(), now.as_ref());
        diff.unified_diff().header(&self.path, &self.path).to_string()
    }
}

/// How the run's commits touched one file.
#[derive(Default)]
struct Trail {
    /// The blob before and after each commit.
    steps: Vec<(String, String)>,
    first_commit: Option<i64>,
}

/// `commits` are the run's own. Where too many files changed to read all, those that are `wanted` come first.
pub fn measure(
    tree: &Tree,
    start: &Start,
    commits: &BTreeSet<String>,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<FileWork>> {
    let mut trails: Vec<_> = trails(tree, start, commits)?.into_iter().collect();
    trails.sort_by_cached_key(|(path, _)| !wanted(path));
    trails.truncate(MOST_FILES);
    let mut branches = tree.branch_tips()?;
    branches.retain(|(id, _)| !commits.contains(id));

    // Somebody else's later commit may be the run's own work, squashed.
    let sources = |trail: &Trail| {
        let older = branches.iter().filter(|(_, time)| trail.first_commit.is_none_or(|first| *time < first));
        older.map(|(id, _)| id).take(MOST_BRANCHES).chain(&start.elsewhere).collect::<BTreeSet<_>>()
    };
    let at = |commit: Option<&String>, path: &str| commit.map(|commit| format!("{commit}:{path}")).unwrap_or_default();
    let mut names = Vec::new();
    for (path, trail) in &trails {
        names.extend(start.commit.iter().chain(&tree.head).chain(sources(trail)).map(|commit| at(Some(commit), path)));
        names.extend(trail.steps.iter().flat_map(|(old, new)| [old.clone(), new.clone()]));
    }
    let blobs = Blobs::load(&tree.git, &names)?;
    let lines = |name: &str| Lines::of(blobs.content(name));

    let (mut histories, mut files) = (Vec::new(), Vec::new());
    for (path, trail) in &trails {
        let at_start = at(start.commit.as_ref(), path);
        if blobs.id(&at_start).is_none() && start.may_have_missed(tree, path) {
            continue;
        }
        let before = blobs.content(&at_start).to_vec();
        let now = tree.content(path).unwrap_or_default();
        let mut history = History {
            before: start.uncommitted.get(path).cloned().unwrap_or_else(|| Lines::of(&before)),
            now: Lines::of(&now),
            elsewhere: sources(trail).into_iter().map(|commit| lines(&at(Some(commit), path))).collect(),
            authored: Edit::default(),
        };
        // A file that outgrew the limit, or became a link, has not lost its lines.
        if now.is_empty() && tree.root.join(path).symlink_metadata().is_ok_and(|file| file.len() > 0) {
            continue;
        }
        history.authored = Edit::between(&lines(&at(tree.head.as_ref(), path)), &history.now);
        for (old, new) in &trail.steps {
            history.authored.add(&Edit::between(&lines(old), &lines(new)));
        }
        histories.push(history);
        files.push((path.clone(), before, now));
    }
    let edits = authorship::own_edits(&histories).into_iter().zip(files);
    let work = edits.map(|(edit, (path, before, now))| FileWork { path, edit, before, now });
    Ok(work.filter(|file| file.edit.count() > 0).collect())
}

/// What `commits` changed in `paths`. Those that git lacks are passed over.
pub(super) fn edits_in(git: &Git, commits: &[String], paths: &[&str]) -> Result<BTreeMap<String, Edit>> {
    let log = git.args(["log", "--ignore-missing", "--no-walk", "--first-parent", "-m", "--stdin"]).fed(commits);
    let log = parse_raw_log(&log.args(RAW_LOG).args(["--"]).args(paths).text()?);
    let entries: Vec<_> = log.into_iter().filter(|it| commits.contains(&it.id)).flat_map(|it| it.entries).collect();
    let names: Vec<_> = entries.iter().flat_map(|entry| [entry.old_blob.clone(), entry.new_blob.clone()]).collect();
    let (blobs, mut edits) = (Blobs::load(git, &names)?, BTreeMap::<_, Edit>::new());
    for entry in entries {
        let [old, new] = [&entry.old_blob, &entry.new_blob].map(|blob| Lines::of(blobs.content(blob)));
        edits.entry(entry.path).or_default().add(&Edit::between(&old, &new));
    }
    Ok(edits)
}

/// Every path that the run may have touched.
fn trails(tree: &Tree, start: &Start, commits: &BTreeSet<String>) -> Result<BTreeMap<String, Trail>> {
    let uncommitted = tree.dirty.iter().chain(start.uncommitted.keys());
    let mut trails: BTreeMap<_, _> = uncommitted.map(|path| (path.clone(), Trail::default())).collect();
    for commit in parse_raw_log(&log::of(&tree.git, commits, &RAW_LOG)?) {
        for entry in commit.entries {
            let trail = trails.entry(entry.path).or_default();
            trail.steps.push((entry.old_blob, entry.new_blob));
            trail.first_commit = Some(trail.first_commit.map_or(commit.time, |first| first.min(commit.time)));
        }
    }
    trails.retain(|path, _| !path.contains('\n') && !start.predates(tree, path));
    Ok(trails)
}
