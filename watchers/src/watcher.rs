//! Routes dirty places to the work tree or repository that they belong to, and looks at them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use donegate_rules::attribution::{Step, TreeChanges};

use crate::checkout::{Checkout, RootId};
use crate::error::{Error, Result};
use crate::events::{Dirty, Events, Touch, Wake, silent_file_system};
use crate::folders::Folders;
use crate::git::{RefMove, Repository};
use crate::layout::Layout;
use crate::tree::{Rescan, Tree};
use crate::walk::Interest;
use crate::{jj, names};

/// How often references are read again in one look while git keeps changing them.
const MAX_REF_PASSES: usize = 8;

#[derive(Default)]
pub struct Observation {
    pub trees: Vec<TreeChanges>,
    /// By the repository's common folder.
    pub moves: BTreeMap<PathBuf, Vec<RefMove>>,
    /// A root may have come or gone.
    pub roots_changed: bool,
    /// The trees are whole listings of work trees that their own runs have left.
    pub hands_over: bool,
}

/// Watches one repository's worktrees, and the checkouts that appear in nests.
pub struct Watcher {
    common_dir: PathBuf,
    pinned: Vec<Checkout>,
    layout: Layout,
    layout_is_stale: bool,
    trees: BTreeMap<RootId, Tree>,
    by_work_tree: HashMap<PathBuf, RootId>,
    repositories: BTreeMap<PathBuf, Repository>,
    /// Without events every look is a full scan; the error says why.
    events: std::result::Result<Events, String>,
    private_folder: PathBuf,
    wake: Wake,
    overflows: u64,
}

impl Watcher {
    /// `wake` is called from another thread when there is something to observe.
    pub fn new(common_dir: &Path, private_folder: &Path, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let wake: Wake = Arc::new(wake);
        Ok(Self {
            common_dir: common_dir.to_owned(),
            pinned: Vec::new(),
            layout: Layout::default(),
            layout_is_stale: true,
            trees: BTreeMap::new(),
            by_work_tree: HashMap::new(),
            repositories: BTreeMap::from([(common_dir.to_owned(), Repository::open(common_dir)?)]),
            events: Events::start(private_folder, wake.clone()),
            private_folder: private_folder.to_owned(),
            wake,
            overflows: 0,
        })
    }

    /// Names the checkouts that are roots even while they are missing. The last is scanned first.
    /// Call it whenever the interest in roots has changed.
    pub fn pin(&mut self, checkouts: Vec<Checkout>) {
        self.pinned = checkouts;
        self.layout_is_stale = true;
    }

    /// The repository that is watched, as against those in nests.
    pub fn home(&self) -> &Repository {
        &self.repositories[&self.common_dir]
    }

    /// Reads its configuration again.
    pub fn reload(&mut self) -> Result<()> {
        self.repositories.get_mut(&self.common_dir).map_or(Ok(()), Repository::reload)
    }

    /// Gives up on events: from now on every look is a full scan.
    pub fn scan_only(&mut self, why: String) {
        tracing::warn!("scanning {} in full: {why}", self.common_dir.display());
        self.events = Err(why);
    }

    /// Why every look is a full scan, if it is.
    pub fn scan_reason(&self) -> Option<&str> {
        self.events.as_ref().err().map(String::as_str)
    }

    /// How often events were lost and a full scan made up for them.
    pub fn overflows(&self) -> u64 {
        self.overflows
    }

    /// The next look scans these roots in full, though no event is known to be missing.
    pub fn rescan(&mut self, how: Rescan, roots: impl Fn(&Checkout) -> bool) {
        self.layout_is_stale = true;
        self.trees.values_mut().filter(|tree| roots(&tree.checkout)).for_each(|tree| tree.rescan(how));
        self.repositories.values_mut().for_each(Repository::distrust);
    }

    fn distrust(&mut self) {
        self.layout_is_stale = true;
        self.trees.values_mut().for_each(Tree::distrust);
        self.repositories.values_mut().for_each(Repository::distrust);
    }

    /// Whether the root's path still leads to the folder that is watched. If not, the next look scans.
    pub fn verify(&mut self, root: &RootId) -> bool {
        let was_replaced = self.trees.get(root).is_some_and(Tree::was_replaced);
        if was_replaced {
            self.restart_events();
        }
        !was_replaced
    }

    /// A root's files as of the last look, for a caller that has not followed its changes.
    pub fn listing(&self, root: &RootId) -> Option<TreeChanges> {
        self.trees.get(root).map(Tree::listing)
    }

    /// The names that the last look read in a root, if it was a full scan. The next look tells what has changed since.
    pub fn folders(&self, root: &RootId) -> Option<&Folders> {
        self.trees.get(root).map(|tree| &tree.folders)
    }

    /// Everything that changed since the last call, including every write that finished before this one.
    pub fn observe(&mut self, interest: &mut impl Interest) -> Observation {
        self.collect();
        self.layout_is_stale |= self
            .layout
            .missing
            .iter()
            .any(|work_tree| [".git", jj::FOLDER].iter().any(|name| work_tree.join(name).exists()));
        let mut observation = Observation { roots_changed: self.layout_is_stale, ..Observation::default() };
        if std::mem::take(&mut self.layout_is_stale) {
            self.survey(interest);
        }
        let first = self.pinned.last().map(|checkout| &checkout.id);
        let mut trees: Vec<_> = self.trees.values_mut().collect();
        trees.sort_by_key(|tree| Some(&tree.checkout.id) != first);
        observation.trees = trees.into_iter().filter_map(|it| it.look(self.events.as_ref().ok(), interest)).collect();

        // References come second and are read until they rest, so that they explain every file seen.
        for _ in 0..MAX_REF_PASSES {
            if !self.repositories.values().any(Repository::is_dirty) {
                break;
            }
            for (common_dir, repository) in &mut self.repositories {
                let moves = repository.read_moves(self.events.as_ref().ok());
                observation.moves.entry(common_dir.clone()).or_default().extend(moves);
            }
            if self.events.is_ok() && self.collect() {
                (self.wake)();
            }
        }
        if let Some(why) = self.events.as_ref().ok().and_then(Events::failure) {
            self.scan_only(why);
        }
        observation
    }

    /// A root's files of interest under a folder, as of the last look.
    pub fn files_under<'a>(&'a self, root: &RootId, folder: &'a str) -> impl Iterator<Item = &'a String> {
        self.trees.get(root).into_iter().flat_map(move |tree| tree.files_under(folder))
    }

    /// Those of `paths` that the next look will look at: they have had an event since the last, or cannot be read.
    pub fn unsettled(&self, root: &RootId, paths: &[&str]) -> BTreeSet<String> {
        let Some(tree) = self.trees.get(root) else { return BTreeSet::new() };
        let find = |dirty: &Dirty| {
            let was_touched = |place: &str| dirty.places.contains_key(&names::on_disk(&tree.checkout.work_tree, place));
            let is_due = |place: &str| tree.is_due(place) || was_touched(place);
            let unsettled = paths.iter().filter(|path| names::folders_above(path).chain([**path]).any(is_due));
            unsettled.map(|path| (*path).to_owned()).collect()
        };
        self.events.as_ref().map_or_else(|_| find(&Dirty::default()), |events| events.peek(find))
    }

    /// Why something that a repository was asked may have had a wrong answer.
    pub fn trouble(&self) -> Option<Error> {
        self.repositories.values().find_map(Repository::trouble)
    }

    /// The roots that are watched.
    pub fn roots(&self) -> impl Iterator<Item = &Checkout> {
        self.trees.values().map(|tree| &tree.checkout)
    }

    /// Every checkout in sight, wanted or not.
    pub fn checkouts(&self) -> impl Iterator<Item = &Checkout> {
        self.layout.checkouts.values()
    }

    pub fn root(&self, id: &RootId) -> Option<(&Checkout, &Repository)> {
        let checkout = &self.trees.get(id)?.checkout;
        Some((checkout, self.repositories.get(&checkout.common_dir)?))
    }

    pub fn repository(&self, common_dir: &Path) -> Option<&Repository> {
        self.repositories.get(common_dir)
    }

    /// The folders that the last look could not read: the root, the folder in it, and the cause.
    pub fn unreadable(&self) -> impl Iterator<Item = (&Checkout, &str, &str)> {
        self.trees.values().flat_map(|tree| {
            tree.unreadable.iter().map(move |(folder, cause)| (&tree.checkout, folder.as_str(), cause.as_str()))
        })
    }

    /// Hands the dirty places to their owners. Returns whether there were any.
    fn collect(&mut self) -> bool {
        let Ok(events) = &self.events else {
            self.distrust();
            return true;
        };
        let Dirty { places, steps, lost } = events.drain();
        if lost {
            self.overflows += 1;
            self.restart_events();
            return true;
        }
        let any = !places.is_empty();
        for (path, touch) in places {
            self.route(&path, touch);
        }
        for step in steps {
            let (Step::Moved(from, _) | Step::Left(from) | Step::Deleted(from)) = &step;
            let Some((root, from)) = self.locate(from).filter(|(_, path)| path.split('/').all(|it| it != ".git"))
            else {
                continue;
            };
            let step = match step {
                Step::Moved(_, to) => match self.locate(&to).filter(|(other, _)| *other == root) {
                    Some((_, to)) => Step::Moved(from, to),
                    None => Step::Left(from),
                },
                Step::Left(_) => Step::Left(from),
                Step::Deleted(_) => Step::Deleted(from),
            };
            self.trees.entry(root).and_modify(|tree| tree.note(step));
        }
        any
    }

    /// A new stream has no stale watch, and no late cookie that could pass for the next one.
    fn restart_events(&mut self) {
        if self.events.is_ok() {
            self.events = Events::start(&self.private_folder, self.wake.clone());
        }
        self.distrust();
    }

    fn route(&mut self, path: &Path, touch: Touch) {
        for (common_dir, repository) in &mut self.repositories {
            if let Ok(inside) = path.strip_prefix(common_dir) {
                self.layout_is_stale |= repository.mark(&names::of(inside), touch);
                return;
            }
        }
        self.layout_is_stale |= self.layout.workspace_list.starts_with(path);
        let located = self.locate(path);
        let in_root =
            |nest: &Path| located.as_ref().is_some_and(|it| self.trees[&it.0].checkout.work_tree.starts_with(nest));
        self.layout_is_stale |= self.layout.nests.iter().any(|nest| path.starts_with(nest) && !in_root(nest));
        if let Some((root, inside)) = located {
            self.layout_is_stale |= inside.is_empty() || inside == ".git";
            let foreign = |tree: &Tree| {
                let mut folders = names::folders_above(&inside);
                folders.any(|folder| folder == crate::NEST || tree.nested.contains(folder))
            };
            if let Some(tree) = self.trees.get_mut(&root).filter(|tree| !foreign(tree)) {
                tree.mark(inside, touch);
            }
        }
    }

    /// The innermost root that contains `path`, and the path within it.
    fn locate(&self, path: &Path) -> Option<(RootId, String)> {
        let (work_tree, root) = path.ancestors().find_map(|folder| self.by_work_tree.get_key_value(folder))?;
        Some((root.clone(), names::of(path.strip_prefix(work_tree).ok()?).into_owned()))
    }

    fn survey(&mut self, interest: &impl Interest) {
        self.layout = Layout::survey(self.home(), &self.pinned, interest.nests(), self.events.as_ref().ok());
        let mut former = std::mem::take(&mut self.trees);
        for checkout in self.layout.checkouts.values().filter(|checkout| interest.wants_root(checkout)) {
            if !self.repositories.contains_key(&checkout.common_dir) {
                let Ok(repository) = Repository::open(&checkout.common_dir) else { continue };
                self.repositories.insert(checkout.common_dir.clone(), repository);
            }
            let unmoved = former.get(&checkout.id).is_some_and(|tree| tree.checkout == *checkout);
            let kept = if unmoved { former.remove(&checkout.id) } else { None };
            let mut tree = kept.unwrap_or_else(|| Tree::new(checkout.clone()));
            let others = self.layout.checkouts.values().filter(|other| other.id != checkout.id);
            let inside = others.filter_map(|other| other.work_tree.strip_prefix(&checkout.work_tree).ok());
            let nested = inside.map(|folder| names::of(folder).into_owned()).collect();
            for folder in &std::mem::replace(&mut tree.nested, nested) ^ &tree.nested {
                tree.mark(folder, Touch::Replaced);
            }
            self.trees.insert(checkout.id.clone(), tree);
        }
        self.by_work_tree = self.roots().map(|root| (root.work_tree.clone(), root.id.clone())).collect();
        let in_use = |common_dir: &PathBuf| self.trees.values().any(|tree| tree.checkout.common_dir == *common_dir);
        self.repositories.retain(|common_dir, _| *common_dir == self.common_dir || in_use(common_dir));
        self.release(&former);

        let mut folders = self.by_work_tree.keys().chain(self.repositories.keys());
        let silent = folders.find_map(|folder| Some((folder.display().to_string(), silent_file_system(folder)?)));
        if let Some((folder, kind)) = silent.filter(|_| self.events.is_ok()) {
            self.scan_only(format!("{folder} is on {kind}, where changes can happen without a file event"));
        }
    }

    /// Removes the watches that only `former` roots needed.
    fn release(&self, former: &BTreeMap<RootId, Tree>) {
        let Some(events) = self.events.as_ref().ok().filter(|_| !former.is_empty()) else { return };
        let gone: HashSet<_> = former.values().map(|tree| tree.checkout.work_tree.as_path()).collect();
        let is_needed = |folder: &Path| {
            self.by_work_tree.contains_key(folder)
                || self.repositories.contains_key(folder)
                || folder == self.private_folder
        };
        events.unwatch(|path| {
            let innermost = path.ancestors().find(|folder| is_needed(folder) || gone.contains(folder));
            let guards_a_nest = self.layout.nests.iter().any(|nest| nest == path || nest.parent() == Some(path));
            innermost.is_some_and(|folder| !is_needed(folder)) && !guards_a_nest
        });
    }
}
