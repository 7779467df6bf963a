//! Items that have been handed in. Those who merge a pull request accept what they saw in it.

use std::collections::{BTreeMap, BTreeSet};

use donegate_rules::items::Item;
use donegate_rules::verdict::State;
use donegate_watchers::Id;

use super::super::OpenRun;
use super::super::work::Ground;

/// How many files with items are looked for on the forge at once.
const MOST_FILES: usize = 200;

impl OpenRun<'_> {
    /// An artifact that holds lands as a whole, with its items.
    fn items_of_their_own(&self) -> impl Iterator<Item = &Item> {
        self.items.holding(self.ledger).filter(|item| !self.ledger.state(&item.path).is_some_and(State::holds))
    }

    /// Notes in which pushed versions each item is. `unseen` tells whether a push may have moved no reference.
    pub fn note_pushed_items(&mut self, unseen: impl FnOnce() -> bool) {
        let (Some(assessor), Some(watcher), Some(scope)) = (&self.assessor, self.watcher, self.scope) else { return };
        let unseen = self.items_of_their_own().next().is_some() && unseen();
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for item in self.items_of_their_own().take_while(|_| unseen || assessor.work.has_pushed()) {
            by_path.entry(&item.path).or_default().push(item);
        }
        let mut found = Vec::new();
        for (path, items) in by_path.into_iter().take(MOST_FILES) {
            for (blob, file) in assessor.work.pushed_versions(Ground { watcher, scope }, path, unseen) {
                found.extend(items.iter().filter(|item| file.shows(item)).map(|item| (item.id.clone(), blob)));
            }
        }
        for (id, blob) in found {
            self.items.unstored.notes |= self.items.notes.pushed.entry(id).or_default().insert(blob);
        }
    }

    /// Of the items that hold and were pushed, by their path and by the versions that have them.
    pub fn pushed_items(&self) -> BTreeMap<(&str, &BTreeSet<Id>), Vec<&Item>> {
        let (pushed, mut groups) = (&self.items.notes.pushed, BTreeMap::<_, Vec<_>>::new());
        for item in self.items_of_their_own().take_while(|_| !pushed.is_empty()) {
            pushed.get(&item.id).inspect(|blobs| groups.entry((item.path.as_str(), *blobs)).or_default().push(item));
        }
        groups
    }

    /// From now on these items of a path are only listed.
    pub fn accept_items(&mut self, path: &str, ids: &[String]) {
        self.items.edit(|notes| {
            notes.memory.accept(ids);
            notes.settled.insert(path.to_owned());
        });
        self.items.found.iter_mut().filter(|item| ids.contains(&item.id)).for_each(|item| item.holds = false);
        self.items.unstored.found = true;
    }
}
