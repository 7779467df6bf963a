//! Attention items about a run, as things stand now.

use std::collections::HashSet;

use donegate_rules::error::Result;
use donegate_rules::unfinished;
use donegate_rules::verdict::wording::count;
use donegate_rules::verdict::{State, Unbuilt};

use super::{Look, OpenRun, Runs};
use crate::api::AttentionItem;

impl Runs {
    /// The open items, oldest first, each less the paths that have been deferred or built since it was raised.
    pub fn attention(&self) -> Result<Vec<AttentionItem>> {
        let mut items = self.attention.open()?;
        for item in items.iter_mut().filter(|item| !item.artifacts.is_empty()) {
            let Some(run) = item.run_id.as_ref().map(|id| self.stored(id)).transpose()?.flatten() else { continue };
            if run.is_live() || run.unbuilt != item.artifacts.len() || run.ratifications > 0 {
                narrow(item, &self.with_run(&run.id, Look::AsItIs, |open| Ok(open.unbuilt().paths))?);
            }
        }
        Ok(items)
    }
}

impl OpenRun<'_> {
    /// The paths whose deferral can be taken back.
    pub fn deferred(&self) -> Vec<String> {
        let artifacts = self.ledger.entries().filter(|(.., state)| *state == State::Ratified).map(|(path, ..)| path);
        let paths: std::collections::BTreeSet<_> = artifacts.chain(self.items.deferred().map(String::as_str)).collect();
        paths.into_iter().map(str::to_owned).collect()
    }
}

fn narrow(item: &mut AttentionItem, holding: &[String]) {
    let (holding, before) = (holding.iter().collect::<HashSet<_>>(), item.artifacts.len());
    item.artifacts.retain(|path| holding.contains(path));
    item.deleted.retain(|path| holding.contains(path));
    item.items.retain(|it| holding.contains(&it.path));
    let left = item.artifacts.len();
    if left == before {
        return;
    }
    let mut prose = item.text.lines().filter(|line| !line.starts_with("  "));
    let mut title = prose.next().unwrap_or_default().to_owned();
    for phrase in [|number| format!("{number} unbuilt"), |number| format!("{} left", count(number, "file"))] {
        if let Some(at) = title.rfind(&phrase(before)) {
            title.replace_range(at..at + phrase(before).len(), &phrase(left));
        }
    }
    let rest = Unbuilt { paths: item.artifacts.clone(), deleted: item.deleted.clone(), ..Unbuilt::default() };
    let mut lines = vec![format!("{title}\n{}", unfinished::list(&rest, &item.items)).trim_end().to_owned()];
    lines.push(format!("Deferred or built since: {}.", count(before - left, "other file")));
    item.text = lines.into_iter().chain(prose.map(str::to_owned)).collect::<Vec<_>>().join("\n");
}
