//! The workspaces of a jj repository that shares its work tree with git. Git itself knows nothing of them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use prost::Message;

use crate::checkout::{Checkout, RootId};
use crate::id::Id;

pub(crate) const FOLDER: &str = ".jj";
/// Within the main work tree. The paths in it start from the folder above its own.
pub(crate) const LIST: &str = ".jj/repo/workspace_store/index";

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    workspaces: Vec<Workspace>,
}

#[derive(Message)]
struct Workspace {
    #[prost(bytes = "vec", tag = "2")]
    path: Vec<u8>,
}

#[derive(Message)]
struct TreeState {
    /// Several, where the files are in conflict.
    #[prost(bytes = "vec", repeated, tag = "5")]
    trees: Vec<Vec<u8>>,
}

/// Where a workspace notes its last snapshot. `None` for a checkout of git's.
pub(crate) fn state_file(checkout: &Checkout) -> Option<PathBuf> {
    checkout.git_dir.ends_with(FOLDER).then(|| checkout.git_dir.join("working_copy/tree_state"))
}

/// The tree that jj last took from a workspace, or put there.
pub(crate) fn snapshot(state_file: &Path) -> Option<Id> {
    let state = TreeState::decode(&fs::read(state_file).ok()?[..]).ok()?;
    state.trees.first().filter(|tree| [20, 32].contains(&tree.len())).map(|tree| Id::new(tree))
}

pub(crate) fn workspaces(main_work_tree: &Path) -> impl Iterator<Item = PathBuf> {
    let list = fs::read(main_work_tree.join(LIST)).ok().and_then(|bytes| List::decode(&bytes[..]).ok());
    let paths = list.into_iter().flat_map(|list| list.workspaces).map(|it| it.path);
    paths.map(move |path| main_work_tree.join(".jj/repo").join(OsStr::from_bytes(&path)))
}

/// It has no HEAD and no index.
pub(crate) fn checkout_at(workspace: &Path, common_dir: &Path) -> Option<Checkout> {
    let git_dir = workspace.join(FOLDER).canonicalize().ok()?;
    let work_tree = git_dir.parent()?.to_owned();
    Some(Checkout { id: RootId::of(&git_dir), work_tree, git_dir, common_dir: common_dir.to_owned() })
}
