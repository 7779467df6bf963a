//! Signs of a push by URL, which moves no tracking reference. A sign only makes the remote worth asking.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use donegate_rules::attribution::Stamp;
use donegate_watchers::stamp_of;
use parking_lot::Mutex;
use regex::bytes::Regex;

static REMOTE_BY_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?im-u)^\s*(push)?remote\s*=.*[:/]").expect("a valid pattern"));
static PUSH_BY_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)\bgit\b.* push( +-\S+)* +\S*[:/$]"#).expect("a valid pattern"));

/// Whether an agent's transcript has such a push in it.
pub fn tells_of_push_by_url(transcript: &str) -> bool {
    transcript.contains(" push ") && PUSH_BY_URL.is_match(transcript.as_bytes())
}

/// What each repository's settings said when they were last read.
#[derive(Default)]
pub(super) struct BoundBranches(Mutex<HashMap<PathBuf, (Stamp, bool)>>);

impl BoundBranches {
    /// `git push -u URL` and `gh pr checkout` make a URL a branch's remote. The file is read only once it has changed.
    pub fn any_in(&self, common_dir: &Path) -> bool {
        let config = common_dir.join("config");
        let Ok(stamp) = config.metadata().map(|metadata| stamp_of(&metadata)) else { return false };
        if let Some((_, is_bound)) = self.0.lock().get(&config).filter(|(known, _)| *known == stamp) {
            return *is_bound;
        }
        let is_bound = std::fs::read(&config).is_ok_and(|text| REMOTE_BY_URL.is_match(&text));
        self.0.lock().insert(config, (stamp, is_bound));
        is_bound
    }
}
