//! What the runs of one repository want the watcher to look at.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use donegate_rules::error::Result;
use donegate_rules::verdict::{Class, ClassGlobs, Classes, Territory, classes};
use donegate_watchers::{Checkout, IgnoreRules, Interest};
use parking_lot::Mutex;

/// One run's view, fixed at registration.
pub struct Scope {
    pub territory: Arc<Territory>,
    pub classes: Arc<Classes>,
    pub ignore: IgnoreRules,
    /// The work tree whose ignore files are read at registration, if not the run's own.
    pub ignore_files_in: Option<PathBuf>,
}

impl Scope {
    pub fn class_of(&self, path: &str) -> Option<Class> {
        self.classes.of(path).filter(|_| !self.ignore.covers_file(path))
    }

    /// Whether a walk for this scope finds all that one for the other would.
    pub fn looks_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.classes, &other.classes) && self.ignore.sources() == other.ignore.sources()
    }

    pub fn wants_folder(&self, path: &str) -> bool {
        classes::may_hold_work(path) && !self.ignore.matches(path, true)
    }
}

/// Runs with the same globs share one matcher, so that a path is matched once for all of them.
#[derive(Default)]
pub(super) struct ClassCache(Mutex<HashMap<ClassGlobs, Arc<Classes>>>);

impl ClassCache {
    pub fn get(&self, globs: &ClassGlobs) -> Result<Arc<Classes>> {
        let mut cache = self.0.lock();
        if let Some(classes) = cache.get(globs) {
            return Ok(classes.clone());
        }
        let classes = Arc::new(Classes::new(globs)?);
        cache.retain(|_, classes| Arc::strong_count(classes) > 1);
        cache.insert(globs.clone(), classes.clone());
        Ok(classes)
    }
}

pub(super) struct Interests<'a> {
    scopes: Vec<&'a Scope>,
    distinct_classes: Vec<Arc<Classes>>,
    /// A run that is being registered. It takes its ignore rules from this very walk.
    joining: Option<&'a mut Scope>,
}

impl<'a> Interests<'a> {
    pub fn new(scopes: Vec<&'a Scope>, joining: Option<&'a mut Scope>) -> Self {
        let mut distinct_classes: Vec<Arc<Classes>> = Vec::new();
        for scope in scopes.iter().copied().chain(joining.as_deref()) {
            if !distinct_classes.iter().any(|known| Arc::ptr_eq(known, &scope.classes)) {
                distinct_classes.push(scope.classes.clone());
            }
        }
        Self { scopes, distinct_classes, joining }
    }

    fn all(&self) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().copied().chain(self.joining.as_deref())
    }
}

impl Interest for Interests<'_> {
    fn wants_root(&self, checkout: &Checkout) -> bool {
        // What is in a nest before a run is not that run's.
        let of_joining = |it: &Territory| it.covers(checkout) && checkout.common_dir == it.home.common_dir;
        self.scopes.iter().any(|scope| scope.territory.covers(checkout))
            || self.joining.as_ref().is_some_and(|scope| of_joining(&scope.territory))
    }

    fn wants_folder(&self, path: &str) -> bool {
        self.all().any(|scope| scope.wants_folder(path))
    }

    fn wants_file(&self, path: &str) -> bool {
        self.distinct_classes.iter().any(|classes| classes.of(path).is_some())
    }

    fn nests(&self) -> Vec<PathBuf> {
        let nests: std::collections::BTreeSet<_> = self.all().flat_map(|scope| &scope.territory.nests).collect();
        nests.into_iter().cloned().collect()
    }

    fn meet_ignore_file(&mut self, checkout: &Checkout, folder: &str) {
        if let Some(scope) = self.joining.as_mut().filter(|scope| scope.territory.home.id == checkout.id) {
            scope.ignore.load(scope.ignore_files_in.as_ref().unwrap_or(&checkout.work_tree), folder);
        }
    }
}
