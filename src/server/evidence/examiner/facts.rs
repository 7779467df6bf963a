//! What a judge is told of a run.

use std::time::Duration;

use donegate_rules::error::Result;
use donegate_rules::items::is_docs;
use donegate_rules::unfinished;
use donegate_rules::verdict::{State, wording};

use super::Examiner;
use crate::server::evidence::judge::Facts;
use crate::server::runs::{OpenRun, Version, is_secret};

const LISTED: usize = 300;
/// More files than a prompt has room for.
const MOST_DIFFS: usize = 150;
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
const LONGEST_DIFF: usize = 160 << 10;
const GENERATED: [&str; 8] = [".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".map", ".snap", ".svg"];

impl Examiner<'_> {
    /// The files in `first` lead the diff.
    pub(in crate::server::evidence) fn facts(&self, checks: Vec<String>, first: &[String]) -> Result<Facts> {
        let (facts, files) = self.open(|open| Ok((listings(open), changed_files(open, first))))?;
        let diffs = files.iter().map(|(path, versions)| self.diff(path, versions)).collect();
        Ok(Facts { checks, diffs, ..facts })
    }

    fn diff(&self, path: &str, versions: &[Version; 2]) -> String {
        if is_secret(path, versions) {
            return format!("{path}: a secret file, which is not shown");
        }
        if versions.iter().any(|version| !version.has_lines()) {
            return format!("{path}: a binary or very large file");
        }
        let [before, now] = versions.each_ref().map(|version| String::from_utf8_lossy(version.bytes()));
        let [old, new] =
            versions.each_ref().map(|version| if *version == Version::Absent { "/dev/null" } else { path });
        let diff = similar::TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before.as_ref(), now.as_ref());
        let text = diff.unified_diff().header(old, new).to_string();
        text.split_inclusive('\n')
            .scan(0, |length, line| {
                *length += line.len();
                (*length <= LONGEST_DIFF).then_some(line)
            })
            .collect()
    }
}

fn listings(open: &OpenRun) -> Facts {
    let size = |(path, file): (&String, &std::sync::Arc<donegate_rules::items::FileChange>)| {
        format!("{}: +{} -{}", wording::inline(path), file.added(), file.removed())
    };
    let total = wording::count(open.change().len(), "file");
    let mut facts = Facts {
        condition: open.run.condition.clone(),
        plans: open.items.brief.texts.clone(),
        items: open.all_items().iter().take(LISTED).map(unfinished::item_in_full).collect(),
        changes: [total].into_iter().chain(open.change().iter().take(LISTED).map(size)).collect(),
        commits: open.subjects(LISTED),
        ..Facts::default()
    };
    for (path, artifact, state) in open.ledger.entries() {
        let list = match state {
            State::Advisory => &mut facts.advisory,
            _ if state.holds() => &mut facts.unbuilt,
            _ => &mut facts.cleared,
        };
        list.push(format!("{}: {}", wording::inline(path), wording::explanation(artifact, state)[0]));
    }
    facts
}

/// The most telling first: those that are asked about or have an item, then code, documents, and what tools write.
fn changed_files(open: &OpenRun, first: &[String]) -> Vec<(String, [Version; 2])> {
    let (items, mut paths) = (open.all_items(), Vec::from_iter(open.change().keys()));
    paths.sort_by_cached_key(|path| {
        let is_named = open.run.condition.contains(*path) || items.iter().any(|item| item.path == **path);
        (!first.contains(path), GENERATED.iter().any(|end| path.ends_with(end)), !is_named, is_docs(path))
    });
    paths.into_iter().take(MOST_DIFFS).filter_map(|path| Some((path.clone(), open.versions(path, None)?))).collect()
}
