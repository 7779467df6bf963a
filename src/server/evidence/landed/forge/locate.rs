//! Tells which forge, if any, is behind a remote.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use donegate_rules::secret::Secret;
use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use crate::config::ForgeKind;
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;
use crate::system::net;

pub const GITHUB: &str = "github.com";
pub const GITLAB: &str = "gitlab.com";
/// A host that is reached by SSH may have no web site, behind a firewall that never answers.
const BLIND_PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// A host that seemed to be no forge may only have been down.
const PROBE_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub struct Location {
    pub kind: ForgeKind,
    pub hosted: Hosted,
    pub api_url: String,
    pub configured_token: Option<Secret>,
}

/// A forge, and for GitLab the path under which it is served.
type Found = (ForgeKind, String);

#[derive(Default)]
pub struct Probes(Mutex<HashMap<String, (Found, Instant)>>);

pub fn locate(visit: &Visit<'_>, probes: &Probes) -> Option<Location> {
    let configured = |hosted: &Hosted| visit.inquiry.forges.iter().find(|forge| hosted.is_on(&forge.host));
    let mut hosted = Hosted::parse(&visit.remote.url)?;
    if hosted.over_ssh
        && configured(&hosted).is_none()
        && !hosted.is_on(GITHUB)
        && !hosted.is_on(GITLAB)
        && let Some(real_host) = ssh_host_name(visit, hosted.host())
    {
        hosted.site.set_host(Some(&real_host)).ok()?;
    }
    match hosted.host() {
        "ssh.github.com" | "www.github.com" => hosted.site.set_host(Some(GITHUB)).ok()?,
        "altssh.gitlab.com" | "www.gitlab.com" => hosted.site.set_host(Some(GITLAB)).ok()?,
        _ => {}
    }

    let settings = configured(&hosted);
    let given_url = settings.and_then(|settings| settings.api_url.as_deref()).map(|url| url.trim_end_matches('/'));
    let github_hosts_it = hosted.is_on(GITHUB) || hosted.host().ends_with(".ghe.com");
    let (kind, root) = match settings {
        Some(settings) => {
            let root = given_url.and_then(|url| Url::parse(url.strip_suffix("/api/v4")?).ok());
            (settings.kind, root.map(|url| url.path().to_owned()).unwrap_or_default())
        }
        None if github_hosts_it => (ForgeKind::Github, String::new()),
        None if hosted.is_on(GITLAB) => (ForgeKind::Gitlab, String::new()),
        None => probes.ask(&hosted, visit),
    };
    if kind == ForgeKind::Gitlab {
        hosted = hosted.served_under(&root);
    } else if hosted.repository.split('/').count() > 2 {
        return None;
    }
    let site = hosted.site.as_str().trim_end_matches('/');
    let usual_url = match kind {
        ForgeKind::Github if github_hosts_it => format!("https://api.{}", hosted.host()),
        ForgeKind::Github => format!("{site}/api/v3"),
        ForgeKind::Gitea | ForgeKind::Forgejo => format!("{site}/api/v1"),
        ForgeKind::Gitlab => format!("{site}/api/v4"),
        ForgeKind::None => return None,
    };
    Some(Location {
        kind,
        api_url: given_url.map_or(usual_url, str::to_owned),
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
    fn ask(&self, hosted: &Hosted, visit: &Visit<'_>) -> Found {
        let site = hosted.site.as_str();
        if let Some((found, when)) = self.0.lock().get(site)
            && (found.0 != ForgeKind::None || when.elapsed() < PROBE_AGAIN_AFTER)
        {
            return found.clone();
        }
        let timeout = if hosted.over_ssh { BLIND_PROBE_TIMEOUT } else { visit.time_left() / 2 };
        let answer = probe(&hosted.site, &net::client(site, visit.inquiry.env, timeout));
        let found = answer.clone().unwrap_or((ForgeKind::None, String::new()));
        if answer.is_some() || hosted.over_ssh {
            self.0.lock().insert(site.to_owned(), (found.clone(), Instant::now()));
        }
        found
    }
}

/// Asks a host what it is, with no credentials. `None` where it gave no answer.
fn probe(site: &Url, client: &ureq::Agent) -> Option<Found> {
    let (origin, folder) = (site.origin().ascii_serialization(), site.path().trim_end_matches('/'));
    let get = |root: &str, path: &str| {
        let mut reply = client.get(format!("{origin}{root}{path}")).call().ok()?;
        let body: Value = reply.body_mut().with_config().limit(64 * 1024).read_json().unwrap_or_default();
        (!reply.status().is_server_error()).then_some((reply, body))
    };
    let (_, body) = get(folder, "/api/v1/version")?;
    // An instance that shows nothing to strangers refuses in its own words.
    if body["version"].is_string() || body["message"].as_str().is_some_and(|text| text.contains("signed in user")) {
        return Some((ForgeKind::Gitea, String::new()));
    }
    if get(folder, "/api/v3/meta")?.0.headers().keys().any(|name| name.as_str().starts_with("x-github-")) {
        return Some((ForgeKind::Github, String::new()));
    }
    // A URL does not show where GitLab's own path ends and the groups begin.
    for root in folder.match_indices('/').map(|(end, _)| &folder[..end]).chain([folder]) {
        if get(root, "/api/v4/version")?.1["message"] == "401 Unauthorized" {
            return Some((ForgeKind::Gitlab, root.to_owned()));
        }
    }
    Some((ForgeKind::None, String::new()))
}
