//! The secrets that a run has at hand. They are kept in memory, and never stored.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use donegate_rules::secret::{Scrubber, is_named_like_a_secret, is_secret_file};
use donegate_watchers::{Checkout, Id, Repository, names};

use crate::system::environment::{self, Environment};
use crate::system::files;

const MOST_TEXTS: usize = 200;
const LARGEST_TEXT: usize = 64 << 10;

#[derive(Default)]
pub struct Secrets {
    environment: Option<Arc<Environment>>,
    /// Made only once there is something to hide.
    of_variables: OnceCell<Scrubber>,
    /// What secret files have held since the start, though they may have been moved or removed since.
    seen: BTreeSet<String>,
    /// It takes a listing of all files, so it waits for a check or a judge.
    committed: OnceCell<BTreeSet<String>>,
}

impl Secrets {
    /// A restart loses the environment, and it may be sent again.
    pub fn see_environment(&mut self, environment: Option<&Arc<Environment>>) {
        if self.environment.is_none() && environment.is_some() {
            (self.environment, self.of_variables) = (environment.cloned(), OnceCell::new());
        }
    }

    pub(super) fn see_file(&mut self, work_tree: &Path, path: &str) {
        if self.seen.len() < MOST_TEXTS && is_named_like_a_secret(path) {
            self.seen.extend(on_disk(work_tree, path));
        }
    }

    /// Takes the values of secret variables out of a text.
    pub(super) fn hide(&self, text: &str) -> String {
        let variables = self.environment.iter().flat_map(|environment| environment.iter());
        let learn = || Scrubber::default().with_environment(variables).with_environment(environment::current());
        self.of_variables.get_or_init(learn).scrub(text)
    }

    /// The texts of the secret files that have been seen, and of those in the start commit.
    pub fn texts(&self, repository: &Repository, home: &Checkout, start: Option<Id>) -> impl Iterator<Item = &String> {
        let committed = self.committed.get_or_init(|| {
            let named = repository.differences(None, start).into_iter().filter(|it| is_named_like_a_secret(&it.path));
            let texts = named.flat_map(|file| {
                let bytes = file.new.and_then(|blob| repository.content(blob));
                let bytes = bytes.filter(|it| it.len() <= LARGEST_TEXT && is_secret_file(&file.path, || it));
                // Git may keep it encrypted.
                [bytes.map(|it| files::decode(&it)), on_disk(&home.work_tree, &file.path)]
            });
            texts.flatten().take(2 * MOST_TEXTS).collect()
        });
        self.seen.union(committed)
    }
}

fn on_disk(work_tree: &Path, path: &str) -> Option<String> {
    let file = Some(names::on_disk(work_tree, path)).filter(|file| file.is_file())?;
    files::read_text(&file, LARGEST_TEXT as u64).ok()?.filter(|text| is_secret_file(path, || text))
}
