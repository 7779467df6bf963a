//! Tells which forge, if any, is behind a remote.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use donegate_rules::secret::Secret;
use parking_lot::Mutex;

use super::ForgeKind;
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;
use crate::system::net;

pub const GITHUB: &str = "github.com";
/// A host that is reached by SSH may have no web site, behind a firewall that never answers.
const BLIND_PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// A host that seemed to be no forge may only have been down.
const PROBE_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub struct Forge {
    pub kind: ForgeKind,
    pub hosted: Hosted,
    pub api_url: String,
    pub configured_token: Option<Secret>,
}

#[derive(Default)]
pub struct Probes(Mutex<HashMap<String, (ForgeKind, Instant)>>);

pub fn locate(visit: &Visit<'_>, probes: &Probes) -> Option<Forge> {
    let configured = |hosted: &Hosted| visit.inquiry.forges.iter().find(|forge| hosted.is_on(&forge.host));
    let mut hosted = Hosted::parse(&visit.remote.url)?;
    if hosted.over_ssh
        && configured(&hosted).is_none()
        && !hosted.is_on(GITHUB)
        && let Some(real_host) = ssh_host_name(visit, hosted.host())
    {
        hosted.site.set_host(Some(&real_host)).ok()?;
    }
    if matches!(hosted.host(), "ssh.github.com" | "www.github.com") {
        hosted.site.set_host(Some(GITHUB)).ok()?;
    }

    let settings = configured(&hosted);
    let site = hosted.site.as_str().trim_end_matches('/');
    let github_hosts_it = hosted.is_on(GITHUB) || hosted.host().ends_with(".ghe.com");
    let kind = match settings {
        Some(settings) => settings.kind,
        None if github_hosts_it => ForgeKind::Github,
        None => probes.kind_of(site, hosted.over_ssh, visit),
    };
    let usual_url = match kind {
        ForgeKind::Github if github_hosts_it => format!("https://api.{}", hosted.host()),
        ForgeKind::Github => format!("{site}/api/v3"),
        ForgeKind::Gitea | ForgeKind::Forgejo => format!("{site}/api/v1"),
        ForgeKind::None => return None,
    };
    let api_url = settings.and_then(|settings| settings.api_url.as_deref()).unwrap_or(&usual_url);
    Some(Forge {
        kind,
        api_url: api_url.trim_end_matches('/').to_owned(),
        configured_token: settings.and_then(|settings| settings.token.clone()).filter(|token| !token.is_empty()),
        hosted,
    })
}

/// People with several accounts reach a forge under an alias from their SSH configuration.
fn ssh_host_name(visit: &Visit<'_>, alias: &str) -> Option<String> {
    let configuration = visit.consult("ssh", &["-G", "--", alias], visit.inquiry.env)?;
    configuration.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
}

impl Probes {
    fn kind_of(&self, site: &str, over_ssh: bool, visit: &Visit<'_>) -> ForgeKind {
        if let Some((kind, when)) = self.0.lock().get(site)
            && (*kind != ForgeKind::None || when.elapsed() < PROBE_AGAIN_AFTER)
        {
            return *kind;
        }
        let timeout = if over_ssh { BLIND_PROBE_TIMEOUT } else { visit.time_left() / 2 };
        let found = probe(site, &net::client(site, visit.inquiry.env, timeout));
        if found.is_some() || over_ssh {
            self.0.lock().insert(site.to_owned(), (found.unwrap_or(ForgeKind::None), Instant::now()));
        }
        found.unwrap_or(ForgeKind::None)
    }
}

/// Asks a host what it is, with no credentials. `None` where it gave no answer.
fn probe(site: &str, client: &ureq::Agent) -> Option<ForgeKind> {
    let get = |path| client.get(format!("{site}{path}")).call().ok().filter(|reply| !reply.status().is_server_error());
    let mut version = get("/api/v1/version")?;
    let body: serde_json::Value = version.body_mut().with_config().limit(64 * 1024).read_json().unwrap_or_default();
    // An instance that shows nothing to strangers refuses in its own words.
    if body["version"].is_string() || body["message"].as_str().is_some_and(|text| text.contains("signed in user")) {
        return Some(ForgeKind::Gitea);
    }
    let is_github = get("/api/v3/meta")?.headers().keys().any(|name| name.as_str().starts_with("x-github-"));
    Some(if is_github { ForgeKind::Github } else { ForgeKind::None })
}
