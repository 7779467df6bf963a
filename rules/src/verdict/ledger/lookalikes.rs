//! A file that is nearly one of the run's from another branch or worktree is taken for it. Two fresh
//! copies of a template are that alike too, so they are parted again as soon as either is filled in.

use std::collections::BTreeSet;

use super::Ledger;
use super::others::Likeness;
use super::renames::Sighting;
use crate::verdict::artifact::{Artifact, Lookalike};

impl Ledger {
    /// The artifact under which to enter a file that has been traced to the one at `key`.
    pub(super) fn confirm(&mut self, key: String, likeness: Likeness, file: Sighting) -> String {
        match self.artifacts[&key].lookalike.clone() {
            Some(earlier) if !earlier.print.resembles(file.print) => return self.part(key, earlier, file),
            None if likeness == Likeness::Presumed => self.edit(&key, |it| {
                let (class, former_paths, print) = (it.class, it.former_paths.clone(), it.print.clone());
                it.lookalike =
                    Some(Lookalike { path: key.clone(), class, former_paths, print, later_class: file.class });
            }),
            _ => {}
        }
        key
    }

    /// Git brings an old name back for a while when a rename is stashed. Once it has gone, nothing was deleted.
    pub(super) fn rejoin_twin(&mut self, key: &str) {
        let twin = &self.artifacts[key];
        let Some(number) = twin.twin_of.filter(|_| twin.is_deleted()) else { return };
        let original = self.artifacts.iter().find(|(_, it)| it.number == number && it.print.resembles(&twin.print));
        if let Some(original) = original.map(|(original, _)| original.clone())
            && let Some(twin) = self.remove(key)
        {
            twin.names(key).for_each(|name| self.add_former_name(&original, name));
        }
    }

    /// Makes two artifacts of one, and returns the one that `file` is.
    fn part(&mut self, key: String, earlier: Lookalike, file: Sighting) -> String {
        let Lookalike { path, class, former_paths, print, later_class } = earlier;
        let is_earlier = |name: &str| name == path || former_paths.contains(name);
        self.edit(&key, |artifact| artifact.lookalike = None);
        let mut both = self.artifacts[&key].clone();
        let mut later_names: BTreeSet<_> = both.names(&key).filter(|it| !is_earlier(it)).map(String::from).collect();
        let Some(later_key) = later_names.take(&key).or_else(|| later_names.pop_last()) else { return key };

        self.remove(&key);
        self.last_number += 1;
        let present_in = both.present_in.extract_if(.., |_, copy| !is_earlier(&copy.name)).collect();
        let later = Artifact {
            number: self.last_number,
            class: if later_key == key { both.class } else { later_class },
            has_content: false,
            present_in,
            former_paths: later_names,
            contested: false,
            pushed: false,
            clearance: None,
            ..both.clone()
        };
        let answer =
            if is_earlier(file.path) || file.former.is_some_and(is_earlier) { path.clone() } else { later_key.clone() };
        self.insert(&later_key, later);
        self.insert(&path, Artifact { class, former_paths, print, identity: None, ..both });
        answer
    }
}
