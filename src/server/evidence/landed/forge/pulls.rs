//! Opens a branch's pull request, or brings the open one up to date.

use donegate_rules::error::{Error, Result};

use super::api::{Api, Pauses};
use super::interface::{Forge, Proposal, PullText};
use super::locate::{Location, Probes, locate};
use super::{connect, credentials};
use crate::config::ForgeKind;
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;

fn with_token<T>(visit: &Visit<'_>, ask: impl FnOnce(&dyn Forge, &Location) -> Result<T>) -> Result<T> {
    let location = locate(visit, &Probes::default()).ok_or_else(|| {
        Error::failed(format!("no forge is known to be behind the remote {}", visit.remote.name))
            .hint("name it under `forges` in the server's configuration")
    })?;
    let (authorization, pauses) = (credentials::authorization(visit, &location), Pauses::default());
    let api = Api::new(&location, authorization, &pauses, visit.inquiry.env, visit.deadline);
    api.require_token()?;
    ask(&*connect(api), &location)
}

/// Fails now where opening a pull request would fail after a night's work.
pub fn default_branch(visit: &Visit<'_>) -> Result<String> {
    with_token(visit, |forge, _| forge.default_branch())
}

/// `branch` was pushed to `pushed_to`. Returns the pull request's address.
pub fn propose(visit: &Visit<'_>, pushed_to: &str, branch: &str, base: &str, text: &PullText) -> Result<String> {
    with_token(visit, |forge, location| {
        let home = match Hosted::parse(pushed_to) {
            Some(home) if location.kind == ForgeKind::Gitlab => home.served_under(location.hosted.site.path()),
            home => home.unwrap_or_else(|| location.hosted.clone()),
        };
        forge.propose(&Proposal { home: &home.repository, branch, base, text })
    })
}
