//! Settles a new run's checks and judge.

use std::path::Path;

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::Terms;
use donegate_rules::verdict::judge::JudgeSettings;
use donegate_watchers::Checkout;

use super::Runs;
use crate::api::Registration;
use crate::checks::approval::{Approvals, ProjectCommands, without_blanks};
use crate::config::Settings;

const DEFAULT_CHECK_TIMEOUT_MS: u64 = 30 * 60 * 1000;
const DEFAULT_MAX_REFUSALS: u32 = 20;

impl Runs {
    pub(super) fn terms(
        &self,
        request: &Registration,
        checkout: &Checkout,
        subfolder: &Path,
        settings: &Settings,
    ) -> Result<Terms> {
        let configured = settings.judge.clone().map(|judge| judge.with_key_from(None));
        let judge = configured.or_else(|| request.default_judge.clone().map(JudgeSettings::from_command));
        let mut terms = Terms {
            checks: without_blanks(request.checks.as_ref().unwrap_or(&settings.checks)),
            ceremony_checks: without_blanks(&request.ceremony_checks),
            tests: None,
            folder: request.checks.as_ref().map(|_| subfolder.to_owned()).unwrap_or_default(),
            check_timeout_ms: settings.check_timeout_ms.map_or(DEFAULT_CHECK_TIMEOUT_MS, Into::into),
            judge: judge.filter(|_| !request.no_judge),
            max_refusals: settings.max_refusals.map_or(DEFAULT_MAX_REFUSALS, Into::into),
        };
        let approvals = Approvals { home: &self.home, checkout };
        if !request.approved_only || request.checks.is_some() {
            return approvals.grant(&terms.checks).map(|()| terms);
        }
        let ProjectCommands { commands, detected } = ProjectCommands::of(&checkout.work_tree, subfolder, settings)?;
        match (detected, approvals.cover(&commands)) {
            (true, true) => terms.tests = commands.into_iter().next(),
            (false, false) => {
                let error =
                    Error::bad_input(format!("the project's checks are not approved: `{}`", commands.join("`, `")));
                return Err(error.hint("they run outside the agent's sandbox; if you accept that, add --trust once"));
            }
            _ => {}
        }
        Ok(terms)
    }
}
