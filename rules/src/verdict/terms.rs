//! What a run must pass beyond the gate. Fixed at registration.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::judge::JudgeSettings;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// Run for a done-claim and for the ceremony.
    pub checks: Vec<String>,
    /// Run for the ceremony alone.
    pub ceremony_checks: Vec<String>,
    /// The detected test command. It runs for the ceremony, and for a claim where the run has changed code.
    #[serde(default)]
    pub tests: Option<String>,
    /// Where they run, within a root.
    pub folder: PathBuf,
    pub check_timeout_ms: u64,
    /// Without its key.
    pub judge: Option<JudgeSettings>,
    pub max_refusals: u32,
}

impl Terms {
    /// Whether a claim that the gate lets through has more to pass.
    pub fn assess_claims(&self) -> bool {
        !self.checks.is_empty() || self.tests.is_some() || self.judge.is_some()
    }

    pub fn allow_ceremony(&self) -> bool {
        self.assess_claims() || !self.ceremony_checks.is_empty()
    }

    pub fn all_checks(&self) -> Vec<String> {
        [&self.checks[..], &self.ceremony_checks].concat()
    }
}
