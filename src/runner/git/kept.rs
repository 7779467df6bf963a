//! The branches, beside the plan's, that keep work which has not landed.
//!
//! Their commits say whose work they have, so that it is found again whatever the journal missed.

use std::fmt::{self, Display};

use donegate_rules::error::Result;
use donegate_rules::plan::Task;
use serde::{Deserialize, Serialize};

use super::Branch;

const TRAILER: &str = "Donegate-Work";
const CARRIES: &str = "Donegate-Carries";
const REJECTED: &str = "Donegate-Rejected: yes";

/// Why work is kept. It is the middle of its branch's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Its try is still going on, or was cut short.
    Interrupted,
    Quarantined,
    Waiting,
}

impl Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Interrupted => "interrupted",
            Self::Quarantined => "quarantined",
            Self::Waiting => "waiting",
        })
    }
}

/// The task that some work was done for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub key: String,
    pub id: String,
    pub title: String,
}

impl From<&Task> for Label {
    fn from(Task { key, id, title, .. }: &Task) -> Self {
        Self { key: key.clone(), id: id.clone(), title: title.clone() }
    }
}

impl Label {
    /// The message of a commit that keeps its work, and the `carried` work of waiting tasks. No later try goes on from
    /// work that `is_rejected`.
    pub fn message(&self, body: &str, carried: Option<&str>, is_rejected: bool) -> String {
        let carried = carried.map(|commit| format!("{CARRIES}: {commit}\n")).unwrap_or_default();
        let lines: Vec<_> = body.lines().filter(|line| !line.contains("Donegate-")).collect();
        let rejected = if is_rejected { REJECTED } else { "" };
        format!(
            "Task {} (not landed): {}\n\n{}\n\n{TRAILER}: {}\n{carried}{rejected}",
            self.id,
            self.title,
            lines.join("\n").trim(),
            self.key
        )
    }
}

/// A commit of work that has not landed.
pub struct Snapshot {
    pub commit: String,
    pub message: String,
}

#[derive(Clone)]
pub struct KeptWork {
    pub branch: String,
    pub commit: String,
    message: String,
}

impl KeptWork {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { commit: self.commit.clone(), message: self.message.clone() }
    }

    pub fn is_of(&self, task: &Label) -> bool {
        // Before there was a trailer, the subject was all.
        let is_its_subject = |fate| self.message.trim_end() == format!("Task {} ({fate}): {}", task.id, task.title);
        self.message.lines().any(|line| line == format!("{TRAILER}: {}", task.key))
            || [Fate::Interrupted, Fate::Quarantined].into_iter().any(is_its_subject)
    }

    /// Whether it was done on top of this work of waiting tasks.
    pub fn carries(&self, commit: Option<&str>) -> bool {
        self.message.lines().find_map(|line| line.strip_prefix(CARRIES)?.strip_prefix(": ")) == commit
    }

    /// The messages of the agents' own commits.
    pub fn body(&self) -> &str {
        self.message.split_once('\n').map_or("", |(_, body)| body)
    }

    /// Whether something other than the work itself ended its try.
    pub fn may_go_on(&self) -> bool {
        let was_interrupted = self.branch.contains(&format!(".{}/", Fate::Interrupted));
        !self.message.contains(REJECTED) && (was_interrupted || self.message.contains(TRAILER))
    }
}

impl Branch<'_> {
    /// Oldest first.
    pub fn kept_work(&self) -> Result<Vec<KeptWork>> {
        let folders =
            [Fate::Interrupted, Fate::Quarantined, Fate::Waiting].map(|it| format!("{}.{it}", self.reference()));
        let format = "--format=%(refname:lstrip=2) %(objectname) %(contents)%00";
        let list = self.repository.git.args(["for-each-ref", "--sort=committerdate", format]).args(folders).text()?;
        let read = |entry: &str| {
            let mut fields = entry.trim_start().splitn(3, ' ').map(str::to_owned);
            Some(KeptWork { branch: fields.next()?, commit: fields.next()?, message: fields.next()? })
        };
        Ok(list.split('\0').filter_map(read).collect())
    }

    /// Puts work on a branch, durably. `earlier` is the work that it takes the place of, whose branch goes.
    pub fn keep(&self, work: Snapshot, fate: Fate, task: &Label, earlier: Option<&KeptWork>) -> Result<KeptWork> {
        let Snapshot { commit, message } = work;
        self.sync_objects(&commit)?;
        let put = |branch: &str, from: &str| {
            let update = ["-c", "core.fsync=reference", "update-ref", &format!("refs/heads/{branch}"), &commit, from];
            self.repository.git.args(update).bytes().map(|_| branch.to_owned())
        };
        let first = format!("{}.{fate}/{}", self.name, task.id);
        let earlier = earlier.filter(|earlier| self.is_as_left(earlier));
        if let Some(replaced) = earlier.filter(|earlier| earlier.branch.starts_with(&first)) {
            return Ok(KeptWork { branch: put(&replaced.branch, &replaced.commit)?, commit, message });
        }
        let branch = put(&first, "").or_else(|_| {
            let mut names = std::iter::once(first.clone()).chain((2..).map(|count| format!("{first}-{count}")));
            put(&names.find(|name| self.repository.tip_of(name).is_none()).unwrap_or_default(), "")
        })?;
        earlier.inspect(|earlier| self.delete(earlier));
        Ok(KeptWork { branch, commit, message })
    }

    /// The same work, as a commit that no later try goes on from.
    pub fn reject(&self, work: &KeptWork) -> Result<Snapshot> {
        let (parent, tree) = (format!("{}^", work.commit), format!("{}^{{tree}}", work.commit));
        let message = format!("{}\n{REJECTED}", work.message.replace(REJECTED, "").trim_end());
        let commit_tree = self.repository.git.args(["commit-tree", "--no-gpg-sign", "-p", &parent, &tree]);
        Ok(Snapshot { commit: commit_tree.fed([&message]).text()?, message })
    }

    /// Removes the branches of tasks that have landed. What did not land of them moves to `refs/donegate/`.
    pub fn tidy(&self, landed: &[Label], is_in_the_landing: impl Fn(&KeptWork) -> bool) -> Result<()> {
        let all = self.kept_work()?;
        for work in all.iter().filter(|work| landed.iter().any(|task| work.is_of(task)) && self.is_as_left(work)) {
            if !is_in_the_landing(work) {
                self.archive(&work.commit)?;
            }
            self.delete(work);
        }
        Ok(())
    }

    /// Keeps a commit from git's garbage collection, on a reference that no list of branches shows.
    pub fn archive(&self, commit: &str) -> Result<()> {
        self.repository.git.args(["update-ref", &format!("{}/{commit:.12}", self.archives()), commit]).bytes().map(drop)
    }

    pub fn archived(&self) -> Result<Vec<String>> {
        let commits = self.repository.git.args(["for-each-ref", "--format=%(objectname)", &self.archives()]).text()?;
        Ok(commits.lines().map(str::to_owned).collect())
    }

    fn archives(&self) -> String {
        format!("refs/donegate/{}", self.name.trim_start_matches("donegate/"))
    }

    /// A branch that the user has checked out, or has added to, is theirs.
    fn is_as_left(&self, work: &KeptWork) -> bool {
        let reference = format!("refs/heads/{}", work.branch);
        self.repository.tip_of(&work.branch).as_ref() == Some(&work.commit)
            && self.repository.is_in_use(&reference).is_ok_and(|is_in_use| !is_in_use)
    }

    /// One that cannot be deleted, for a stale lock say, does no harm, and the next start tries again.
    fn delete(&self, work: &KeptWork) {
        let _ = self
            .repository
            .git
            .args(["update-ref", "-d", &format!("refs/heads/{}", work.branch), &work.commit])
            .bytes();
    }
}
