//! The remotes as they were at registration, so that later edits redirect nothing.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::address::{fetch_urls, leads_to, without_credentials};
use super::authority::{ORIGIN, authorities};
use crate::system::environment::Environment;
use crate::system::git::{Git, Setting};

const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(30);

/// Settings that say how a remote is reached.
const TRANSPORT: [&str; 7] =
    ["credential.", "http.", "protocol.", "ssh.", "core.sshcommand", "core.askpass", "core.gitproxy"];

/// It holds no credential, and is safe to store.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Remotes {
    /// The project's own, and `origin`.
    pub(super) remotes: Vec<Remote>,
    pub(super) work_tree: PathBuf,
    pub(super) common_dir: PathBuf,
    pub(super) taken: Timestamp,
    /// Commits that existed already. Neither they nor their ancestors are evidence.
    pub(super) baseline: BTreeSet<String>,
    /// Where a shallow clone's history was cut.
    pub(super) shallow: Vec<String>,
    pub(super) object_format: String,
    /// As in a single-branch clone, a push may move no tracking ref.
    pub tracks_few_branches: bool,
    /// Transport settings may hold credentials, so only their digests are kept.
    transport: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Remote {
    pub name: String,
    pub url: String,
    pub branches: BTreeSet<String>,
    /// Where `donegate.remote` names another remote, only a merged pull request counts here.
    pub is_authority: bool,
}

impl Remotes {
    /// `common_dir` is the git folder that the repository's worktrees share.
    pub fn snapshot(work_tree: &Path, common_dir: &Path, env: &Environment) -> Result<Self> {
        let config = fs::read(common_dir.join("config")).unwrap_or_default().to_ascii_lowercase();
        let config = String::from_utf8_lossy(&config);
        if !config.contains("[remote") && !config.contains("[include") {
            return Ok(Self::default());
        }
        let taken = Timestamp::now();
        let git = Git::unattended(work_tree, env, Instant::now() + SNAPSHOT_TIMEOUT);
        let settings = git.settings().context("cannot read the repository's remotes")?;
        // It fails where there is no ref yet.
        let refs = git.args(["show-ref", "--head"]).text().unwrap_or_default();
        let refs: Vec<_> = refs.lines().filter_map(|line| line.split_once(' ')).collect();

        let mut urls = fetch_urls(&settings, work_tree);
        // A repository cannot confirm itself.
        urls.retain(|(_, url)| !leads_to(url, common_dir));
        let names: Vec<_> = urls.iter().map(|(name, _)| name.as_str()).collect();
        let authorities = authorities(&names, &settings);
        let asked = urls.iter().filter(|(name, _)| name == ORIGIN || authorities.contains(&name.as_str()));
        let remotes = asked.map(|(name, url)| {
            let prefix = format!("refs/remotes/{name}/");
            let branches = refs.iter().filter_map(|(_, full)| full.strip_prefix(&prefix)).map(str::to_owned).collect();
            let is_authority = authorities.contains(&name.as_str());
            Remote { name: name.clone(), url: without_credentials(url), branches, is_authority }
        });
        let shallow = fs::read_to_string(common_dir.join("shallow")).unwrap_or_default();
        let tips = refs.iter().filter(|(_, name)| *name == "HEAD" || name.starts_with("refs/remotes/"));
        let format = settings.iter().rfind(|(key, _)| key == "extensions.objectformat");
        let mut refspecs =
            settings.iter().filter(|(key, _)| key.starts_with("remote.") && key.ends_with(".fetch")).peekable();
        Ok(Self {
            remotes: remotes.collect(),
            work_tree: work_tree.to_owned(),
            common_dir: common_dir.to_owned(),
            taken,
            baseline: tips.map(|(id, _)| *id).chain(shallow.lines()).map(str::to_owned).collect(),
            shallow: shallow.lines().map(str::to_owned).collect(),
            object_format: format.map_or("sha1", |(_, format)| format).to_owned(),
            tracks_few_branches: refspecs.peek().is_some() && refspecs.all(|(_, refspec)| !refspec.contains('*')),
            transport: settings.iter().filter(|(key, _)| is_transport(key)).map(digest).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.remotes.is_empty()
    }

    /// For a hold, where `origin`'s default branch might be thought to count.
    pub fn note_on_fork(&self) -> Option<String> {
        let (authorities, forks): (Vec<_>, Vec<_>) = self.remotes.iter().partition(|remote| remote.is_authority);
        let (project, fork) = (&authorities.first()?.name, &forks.first()?.name);
        Some(format!("`donegate.remote` names {project}, so the default branch of {fork} does not count"))
    }

    /// Of today's settings, those for reaching a remote that were already there at registration. A header
    /// may have changed since: it is where short-lived tokens go, and it redirects nothing.
    pub(super) fn transport(&self, settings: &[Setting]) -> Vec<Setting> {
        let stands = |setting: &&Setting| {
            is_transport(&setting.0)
                && (setting.0.ends_with(".extraheader") || self.transport.contains(&digest(setting)))
        };
        settings.iter().filter(stands).cloned().collect()
    }

    /// The registered URL, with the credentials that today's settings give for that same URL.
    pub(super) fn url_with_credentials(&self, remote: &Remote, settings: &[Setting]) -> String {
        let mut urls = fetch_urls(settings, &self.work_tree);
        urls.retain(|(_, url)| without_credentials(url) == remote.url);
        let closest = urls.into_iter().max_by_key(|(name, _)| *name == remote.name);
        closest.map_or_else(|| remote.url.clone(), |(_, url)| url)
    }
}

fn is_transport(key: &str) -> bool {
    TRANSPORT.iter().any(|prefix| key.starts_with(prefix))
}

fn digest((key, value): &Setting) -> String {
    base16ct::lower::encode_string(&Sha256::digest(format!("{key}\n{value}")))
}
