//! Finds the checkouts that belong together: a repository's worktrees, and those in nests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::checkout::{Checkout, RootId, checkout_at, linked_git_dirs, linked_work_tree, subfolders};
use crate::events::Events;
use crate::git::Repository;
use crate::jj;

/// `.worktrees/feature/login` is common, because people name the folder after the branch.
const NEST_DEPTH: usize = 3;

#[derive(Default)]
pub(crate) struct Layout {
    pub checkouts: BTreeMap<RootId, Checkout>,
    /// Worktrees that git knows and that are not there. No event will tell of their return.
    pub missing: Vec<PathBuf>,
    pub nests: Vec<PathBuf>,
    /// Where jj would list its workspaces.
    pub workspace_list: PathBuf,
}

impl Layout {
    /// `pinned` checkouts are part of the layout even while they cannot be found.
    pub fn survey(repository: &Repository, pinned: &[Checkout], nests: Vec<PathBuf>, events: Option<&Events>) -> Self {
        let checkouts = pinned.iter().map(|checkout| (checkout.id.clone(), checkout.clone())).collect();
        let mut layout = Self { checkouts, nests, ..Self::default() };
        // Git may be adding a worktree at this moment, so each folder is watched before it is read.
        let watch = |folders: &[PathBuf]| events.into_iter().for_each(|events| events.watch(folders.to_vec()));
        let common_dir = repository.common_dir();
        watch(&[common_dir.to_owned(), common_dir.join("worktrees")]);
        let git_dirs = linked_git_dirs(common_dir);
        watch(&git_dirs);
        let linked = git_dirs.iter().filter_map(|git_dir| linked_work_tree(git_dir));
        for work_tree in linked.chain(repository.main_work_tree()) {
            match checkout_at(&work_tree) {
                Some(checkout) => layout.add(checkout),
                None => layout.missing.push(work_tree),
            }
        }
        if let Some(main) = repository.main_work_tree().and_then(|it| it.canonicalize().ok()) {
            let list = main.join(jj::LIST);
            let folders: Vec<_> = list.ancestors().skip(1).take_while(|it| *it != main).map(Path::to_owned).collect();
            folders.iter().rev().for_each(|folder| watch(std::slice::from_ref(folder)));
            for workspace in jj::workspaces(&main) {
                match checkout_at(&workspace).or_else(|| jj::checkout_at(&workspace, common_dir)) {
                    Some(checkout) => layout.add(checkout),
                    None => layout.missing.push(workspace),
                }
            }
            layout.workspace_list = list;
        }
        for nest in layout.nests.clone() {
            watch(nest.parent().map(Path::to_owned).as_slice());
            layout.search(&nest, NEST_DEPTH, events);
        }
        layout
    }

    fn add(&mut self, checkout: Checkout) {
        self.checkouts.insert(checkout.id.clone(), checkout);
    }

    fn search(&mut self, folder: &Path, depth: usize, events: Option<&Events>) {
        if let Some(events) = events {
            events.watch([folder.to_owned()]);
        }
        if let Some(checkout) = checkout_at(folder) {
            self.add(checkout);
        } else if depth > 0 && !folder.ends_with(".git") {
            for subfolder in subfolders(folder) {
                self.search(&subfolder, depth - 1, events);
            }
        }
    }
}
