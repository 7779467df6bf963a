//! Which commit of a pull request a maintainer's label defers.

use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use url::Url;

use super::api::{Api, Pauses};
use super::locate::Location;
use super::{connect, credentials};
use crate::config::ForgeKind;
use crate::server::evidence::landed::address::Hosted;
use crate::system::environment::Environment;

const TIMEOUT: Duration = Duration::from_secs(60);

/// A pull request, as its CI job names it.
pub struct CiPull {
    pub site: String,
    pub api_url: String,
    pub repository: String,
    pub number: u64,
}

pub struct Deferral {
    pub by: String,
    pub commit: String,
}

impl CiPull {
    /// The error says why the label defers nothing.
    pub fn deferral(&self, label: &str, env: &Environment) -> Result<Deferral> {
        let api_url = self.api_url.trim_end_matches('/').to_owned();
        let kind = match api_url.rsplit('/').next() {
            Some("v4") => ForgeKind::Gitlab,
            Some("v1") => ForgeKind::Gitea,
            _ => ForgeKind::Github,
        };
        let site = Url::parse(&self.site).context("the forge's address")?;
        let hosted = Hosted { site, repository: self.repository.clone(), over_ssh: false };
        let variable = if kind == ForgeKind::Gitlab { "GITLAB_TOKEN" } else { "GITHUB_TOKEN" };
        let token = credentials::from_environment(env, &hosted).ok_or_else(|| {
            Error::failed("there is no token with which to ask who set it").hint(format!("give the job {variable}"))
        })?;
        let (location, pauses) = (Location { kind, hosted, api_url, configured_token: None }, Pauses::default());
        let api = Api::new(&location, Some(credentials::bearer(token)), &pauses, env, Instant::now() + TIMEOUT);
        let labelling = connect(api).labelling(self.number, label)?;
        let labelling = labelling.ok_or_else(|| Error::failed("it has been taken off"))?;

        let by = labelling.by;
        let cause = match labelling.head {
            _ if labelling.is_by_a_bot => format!("{by} set it, and is a bot or an app"),
            _ if labelling.is_by_the_author => format!("{by} set it, and is the pull request's author"),
            _ if !labelling.is_by_a_maintainer => format!("{by} set it, and is no maintainer"),
            _ if labelling.base_has_changed => "the base has been changed since it was set".to_owned(),
            None => "the forge does not show at which commit it was set".to_owned(),
            Some(commit) => return Ok(Deferral { by, commit }),
        };
        Err(Error::failed(cause).hint("a maintainer other than the author can take it off and set it again"))
    }
}
