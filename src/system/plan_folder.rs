//! A plan's name, and its folder in the server's home.

use std::path::{Path, PathBuf};

use donegate_rules::plan::digest;

use crate::system::home::Home;

const LONGEST_STEM: usize = 40;

/// Names a plan, its journal and its runner's lease. A plan is known by its repository and its path.
pub fn topic(common_dir: &Path, plan: &Path) -> String {
    let stem: String =
        slug(plan).chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(LONGEST_STEM).collect();
    let name = if stem == "plan" { stem } else { format!("plan-{stem}") };
    format!("{name}-{:.10}", digest(&[&common_dir.to_string_lossy(), &plan.to_string_lossy()]))
}

/// The stem of a plan's file, less what git allows in no branch's name.
pub fn slug(plan: &Path) -> String {
    let stem = plan.file_stem().unwrap_or_default().to_string_lossy().replace("..", "-").replace("@{", "-");
    let stem = stem.replace(|c: char| c.is_control() || " ~^:?*[\\".contains(c), "-");
    stem.trim_matches('.').trim_end_matches(".lock").to_owned()
}

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new(home: &Home, topic: &str) -> Self {
        Self(home.state().join("plans").join(topic))
    }

    pub fn worktrees(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    /// Of the first start, the second, and so on.
    pub fn logs(&self, start: u32) -> PathBuf {
        self.0.join("logs").join(start.to_string())
    }

    pub fn default_report(&self) -> PathBuf {
        self.0.join("report.md")
    }

    /// Beside the plans' folders, since plans may share a branch.
    pub fn branch_lock(&self, common_dir: &Path, branch: &str) -> PathBuf {
        self.0.with_file_name(format!("{}.lock", digest(&[&common_dir.to_string_lossy(), branch])))
    }
}
