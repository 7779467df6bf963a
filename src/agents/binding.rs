//! Which agent sessions have a live run. It is kept in plain files, so that a stop hook can tell without a
//! server: it must start none outside a run, and must bring back a dead one inside.

use std::fs;
use std::path::PathBuf;

use donegate_rules::error::Result;
use sha2::{Digest, Sha256};

use crate::system::files;
use crate::system::home::Home;

/// How agents tell the commands that they run which session those belong to.
const SESSION_VARIABLES: [&str; 3] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID"];

/// The session of the agent that started this process, if one did.
pub fn enclosing_session() -> Option<String> {
    SESSION_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).find(|id| !id.trim().is_empty())
}

pub struct Binding(PathBuf);

impl Binding {
    pub fn of(home: &Home, session: &str) -> Self {
        Self(home.state().join("sessions").join(base16ct::lower::encode_string(&Sha256::digest(session))))
    }

    pub fn run(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    pub fn bind(&self, run: &str) -> Result<()> {
        files::write_atomically(&self.0, run.as_bytes(), 0o600)
    }

    /// A later run of the session keeps its own binding.
    pub fn release(&self, run: &str) {
        if self.run().is_some_and(|bound| bound == run) {
            // One that stays behind only costs the hook a question.
            let _ = fs::remove_file(&self.0);
        }
    }
}
