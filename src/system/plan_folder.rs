//! A plan's name, and its folder in the server's home.

use std::path::{Path, PathBuf};

use donegate_rules::error::{Error, Result};
use donegate_rules::plan::digest;
use donegate_rules::plan::report::is_report;

use crate::system::files;
use crate::system::home::Home;

const LONGEST_STEM: usize = 40;
const LARGEST_REPORT: u64 = 64 << 20;

/// Names a plan, its journal and its runner's lease. A plan is known by its repository and its path.
pub fn topic(common_dir: &Path, plan: &Path) -> String {
    let stem: String =
        slug(plan).chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(LONGEST_STEM).collect();
    let name = if stem == "plan" { stem } else { format!("plan-{stem}") };
    format!("{name}-{:.10}", digest(&[&common_dir.to_string_lossy(), &plan.to_string_lossy()]))
}

/// The stem of a plan's file, less what git allows in no branch's name.
fn slug(plan: &Path) -> String {
    let stem = plan.file_stem().unwrap_or_default().to_string_lossy().replace("..", "-").replace("@{", "-");
    let stem = stem.replace(|c: char| c.is_control() || " ~^:?*[\\".contains(c), "-");
    stem.trim_matches('.').trim_end_matches(".lock").to_owned()
}

/// The names that a plan's branch may get, the best first. Many plans are called `tasks.md`.
pub fn branch_names(plan: &Path, topic: &str) -> impl Iterator<Item = String> {
    let (stem, folder) = (slug(plan), slug(&plan.parent().unwrap_or(plan).with_added_extension("md")));
    let numbered = (2..).map({
        let topic = topic.to_owned();
        move |number| format!("{topic}-{number}")
    });
    [stem.clone(), format!("{folder}-{stem}"), topic.to_owned()]
        .into_iter()
        .chain(numbered)
        .map(|name| format!("donegate/{name}"))
}

/// Refuses a path at which a report would take the place of anything but a report.
pub fn check_report_file(file: &Path) -> Result<()> {
    // A device such as /dev/null, or the link /dev/stdout, would be replaced by a file.
    let is_a_device = file.starts_with("/dev") && !file.starts_with("/dev/shm");
    let cause = match file.metadata() {
        Ok(metadata) if is_a_device || !metadata.is_file() => "it is no plain file",
        Ok(_) if !files::read_text(file, LARGEST_REPORT).is_ok_and(|text| text.is_none_or(|it| is_report(&it))) => {
            "there is a file already, and it is no report"
        }
        _ => return Ok(()),
    };
    Err(Error::bad_input(format!("cannot write the report {}: {cause}", file.display())).hint("name another file"))
}

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new(home: &Home, topic: &str) -> Self {
        Self(home.state().join("plans").join(topic))
    }

    /// Has a digest of the key that comes with each request of the plan's runner. The key is only in its memory.
    pub fn key_file(&self) -> PathBuf {
        self.0.join("runner")
    }

    /// What a task's agents wrote that may not be committed.
    pub fn withheld(&self, key: &str) -> PathBuf {
        self.0.join("not-committed").join(key)
    }

    /// The dependency folders as the plan's tasks have changed them.
    pub fn dependencies(&self) -> PathBuf {
        self.0.join("dependencies")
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

    /// Beside the plans' folders, since plans that an earlier version began may share a branch.
    pub fn branch_lock(&self, common_dir: &Path, branch: &str) -> PathBuf {
        self.0.with_file_name(format!("{}.lock", digest(&[&common_dir.to_string_lossy(), branch])))
    }
}
