//! What the runs of one repository want the watcher to look at.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::attribution::TreeChanges;
use donegate_rules::classes::{Links, is_a_tools, may_hold_work};
use donegate_rules::error::Result;
use donegate_rules::verdict::{ClassGlobs, Classes, Territory};
use donegate_watchers::{Checkout, IgnoreRules, Interest, RootId, names};
use parking_lot::Mutex;

/// One run's view, fixed at registration.
pub struct Scope {
    pub territory: Arc<Territory>,
    pub classes: Arc<Classes>,
    pub ignore: IgnoreRules,
    /// The work tree whose ignore files are read at registration, if not the run's own.
    pub ignore_files_in: Option<PathBuf>,
    /// The roots that were taken stock of.
    pub stocked: BTreeSet<RootId>,
    /// The folders of classes that are links to others in the work tree. These follow the run.
    pub links: Links,
    /// Those that lead out of it.
    pub outside_links: BTreeSet<String>,
}

impl Scope {
    pub fn new(territory: Arc<Territory>, classes: Arc<Classes>, ignore: IgnoreRules) -> Self {
        let (links, outside_links) = read_links(&classes, &territory.home.work_tree);
        Self { territory, classes, ignore, ignore_files_in: None, stocked: BTreeSet::new(), links, outside_links }
    }

    /// It may take a manifest beside it.
    pub fn may_have_class(&self, path: &str) -> bool {
        self.classes.within(path, &self.links, |_| true).is_some()
    }

    /// Reads the links again if one may be among the changes. Returns whether they have changed.
    pub fn follow_links(&mut self, changes: &TreeChanges) -> bool {
        if !changes.follows_a_gap && !changes.touched.iter().any(|path| self.classes.is_spelt_out(path)) {
            return false;
        }
        let (links, _) = read_links(&self.classes, &self.territory.home.work_tree);
        std::mem::replace(&mut self.links, links) != self.links
    }

    /// Whether a walk for this scope finds all that one for the other would.
    pub fn looks_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.classes, &other.classes)
            && self.ignore.sources() == other.ignore.sources()
            && self.links == other.links
    }

    /// Whether the run's work may be in this folder, given that it may be in its parent.
    pub fn wants_folder(&self, path: &str) -> bool {
        may_hold_work(path) && !self.ignore.matches(path, true)
    }

    /// Scratch folders are watched too, since a file may be moved through one.
    fn watches_folder(&self, path: &str) -> bool {
        !is_a_tools(path) && !self.ignore.matches(path, true)
    }
}

fn read_links(classes: &Classes, work_tree: &Path) -> (Links, BTreeSet<String>) {
    let (mut inside, mut outside) = (Links::new(), BTreeSet::new());
    for link in classes.folders().into_iter().filter(|folder| work_tree.join(folder).is_symlink()) {
        // A link to a folder above the work tree would take in all that is beside it.
        let target = work_tree.join(link).canonicalize().ok().filter(|it| it.is_dir() && !work_tree.starts_with(it));
        match target.as_ref().map(|target| target.strip_prefix(work_tree)) {
            Some(Ok(folder)) => _ = inside.insert(link.to_owned(), names::of(folder).into_owned()),
            Some(Err(_)) => _ = outside.insert(link.to_owned()),
            None => {}
        }
    }
    (inside, outside)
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
    distinct_classes: Vec<(Arc<Classes>, Links)>,
    /// A run that is being registered. It takes its ignore rules from this very walk.
    joining: Option<&'a mut Scope>,
}

impl<'a> Interests<'a> {
    pub fn new(scopes: Vec<&'a Scope>, joining: Option<&'a mut Scope>) -> Self {
        let mut distinct_classes: Vec<(Arc<Classes>, Links)> = Vec::new();
        for scope in scopes.iter().copied().chain(joining.as_deref()) {
            if !distinct_classes
                .iter()
                .any(|(known, links)| Arc::ptr_eq(known, &scope.classes) && *links == scope.links)
            {
                distinct_classes.push((scope.classes.clone(), scope.links.clone()));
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
        self.all().any(|scope| scope.watches_folder(path))
    }

    fn wants_file(&self, path: &str) -> bool {
        self.distinct_classes.iter().any(|(classes, links)| classes.within(path, links, |_| true).is_some())
    }

    fn follows_link(&self, path: &str) -> bool {
        self.all().any(|scope| scope.outside_links.contains(path))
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
