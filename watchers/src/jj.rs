//! The workspaces of a jj repository that shares its work tree with git. Git itself knows nothing of them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use prost::Message;

use crate::checkout::{Checkout, RootId};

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
