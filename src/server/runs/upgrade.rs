//! Turns the rows of store format 1, which kept each artifact as it was by its path, into facts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use donegate_rules::attribution::{
    Artifact, Clearance, Fact, Fingerprint, Keeper, Ledger, OnDisk, Origin, Place, Stat,
};
use donegate_rules::classes::{Class, Classes};
use donegate_rules::error::Result;
use donegate_rules::git::{Id, RootId};
use donegate_rules::verdict::Run;
use donegate_watchers::{IgnoreSources, Mark};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::records::{RUNS, RunTable, START, Start, store_facts};
use crate::server::store::{Batch, Store, Table};

const RUN_IDS: Table<()> = Table::new("runs");
const OLD_START: RunTable<OldStart> = RunTable::new("start");
const ARTIFACTS: RunTable<OldArtifact> = RunTable::new("artifact");
const RECEIPTS: RunTable<Receipt> = RunTable::new("receipt");

#[derive(Serialize, Deserialize)]
struct OldStart {
    baseline: Baseline,
    mark: Mark,
    ignore: IgnoreSources,
}

#[derive(Serialize, Deserialize)]
struct Baseline {
    files: BTreeMap<RootId, BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldArtifact {
    number: u64,
    class: Class,
    origin: Origin,
    first_seen: Timestamp,
    print: Fingerprint,
    has_content: bool,
    present_in: BTreeMap<RootId, OnDisk>,
    former_paths: BTreeSet<String>,
    committed: Vec<Id>,
    kept_by: Keeper,
    noticed: bool,
    contested: bool,
    ignored: bool,
    pushed: bool,
    clearance: Option<Clearance>,
}

/// Somebody else's file that came during the run, or that no commit has.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    present_in: BTreeSet<RootId>,
    print: Option<Fingerprint>,
}

/// The rows that make every run of format 1 one of format 2. A run that cannot be read stays as it is, to be
/// reported like any damaged one.
pub fn upgrade(store: &Store) -> Result<Batch> {
    let mut batch = Batch::default();
    for id in store.keys(&RUN_IDS)? {
        match store.get(&RUNS, &id).and_then(|run| run.map(|run| upgrade_run(store, &run)).transpose()) {
            Ok(rows) => batch.extend(rows.unwrap_or_default()),
            Err(error) => tracing::error!(run = id, "{error}"),
        }
    }
    Ok(batch)
}

fn upgrade_run(store: &Store, run: &Run) -> Result<Batch> {
    let (id, classes, mut batch) = (&run.id, Classes::new(&run.classes)?, Batch::default());
    let artifacts = ARTIFACTS.all(store, id)?.into_iter().map(|(path, old)| (path, old.upgraded(&classes)));
    let mut ledger = Ledger::of_artifacts(artifacts.collect());
    if let Some(OldStart { baseline: Baseline { mut files }, mark, ignore }) = OLD_START.get(store, id, "")? {
        let (taken, stocked) = (ledger.places(), files.keys().cloned().collect());
        let mut drafts = Vec::new();
        for (path, Receipt { present_in, print }) in RECEIPTS.all(store, id)? {
            present_in.into_iter().for_each(|root| _ = files.entry(root).or_default().insert(path.clone()));
            let roots = files.iter().filter(|(_, paths)| paths.contains(&path)).map(|(root, _)| root.clone());
            drafts.extend(roots.filter_map(|root| Some((root, path.clone(), print.clone()?))));
        }
        let is_free = |root: &RootId, path: &String| !taken.contains(&(root.clone(), path.clone()));
        for (root, paths) in files {
            let paths = paths.into_iter().filter(|path| is_free(&root, path)).collect();
            // Each is read again, since what it has become is not on record.
            ledger.record(Fact::Stock {
                root,
                since: SystemTime::UNIX_EPOCH,
                commit: run.start_commit,
                paths,
                at_start: true,
            });
        }
        for (root, path, print) in drafts.into_iter().filter(|(root, path, _)| is_free(root, path)) {
            let (at, stat) = (Place { root, class: classes.of(&path), path }, Stat::of_content(print));
            ledger.record(Fact::Prior { at, stat, at_start: true, is_committed: false });
        }
        START.put(&mut batch, id, "", &Start { mark, ignore, stocked, outside_links: BTreeSet::new() });
    }
    store.remove_all(&mut batch, &ARTIFACTS.table, &ARTIFACTS.key(id, ""))?;
    store.remove_all(&mut batch, &RECEIPTS.table, &RECEIPTS.key(id, ""))?;
    store_facts(&mut batch, id, ledger.take_edits());
    Ok(batch)
}

impl OldArtifact {
    fn upgraded(self, classes: &Classes) -> Artifact {
        let former = self.former_paths.iter().map(|path| classes.of(path).unwrap_or(self.class));
        Artifact {
            number: self.number,
            classes: former.chain([self.class]).collect(),
            kept: self.has_content.then_some(self.print.blob),
            present_in: self.present_in,
            former_paths: self.former_paths,
            committed: self.committed,
            kept_by: self.kept_by,
            noticed: self.noticed,
            contested: self.contested,
            ignored: self.ignored,
            pushed: self.pushed,
            clearance: self.clearance,
            ..Artifact::new(self.class, self.origin, self.first_seen, self.print)
        }
    }
}
