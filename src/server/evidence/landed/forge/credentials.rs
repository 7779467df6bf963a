//! Finds the token that the user already has for a forge, and never one that is for another host.

use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use donegate_rules::secret::Secret;

use super::ForgeKind;
use super::locate::{Forge, GITHUB};
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;
use crate::system::environment::Environment;
use crate::system::git::Git;

const CLOUD_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
/// Completes a URL that gives a token in place of a user name, and no password.
const EMPTY_PASSWORD_HELPER: &str = "!echo password=; :";

/// The value of the `Authorization` header.
pub fn authorization(visit: &Visit<'_>, forge: &Forge) -> Option<Secret> {
    let token = (forge.configured_token.as_ref().map(|token| token.expose().to_owned()))
        .or_else(|| from_environment(visit.inquiry.env, &forge.hosted))
        .or_else(|| (forge.kind == ForgeKind::Github).then(|| from_gh(visit, &forge.hosted))?);
    let basic = || Some(format!("Basic {}", BASE64_STANDARD.encode(from_git(visit, &forge.hosted)?)));
    token.map(|token| format!("Bearer {token}")).or_else(basic).map(Secret::new)
}

fn from_environment(env: &Environment, hosted: &Hosted) -> Option<String> {
    let get = |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
    let chosen_host = get("GH_HOST");
    // In a CI job, the job's own forge issued the token.
    let cloud_host =
        get("GITHUB_SERVER_URL").or(chosen_host.filter(|host| host.ends_with(".ghe.com"))).unwrap_or(GITHUB);
    let enterprise_host = chosen_host.filter(|_| !hosted.is_on(GITHUB));
    [(enterprise_host, ENTERPRISE_VARIABLES), (Some(cloud_host), CLOUD_VARIABLES)]
        .into_iter()
        .filter(|(host, _)| host.is_some_and(|host| hosted.is_on(host)))
        .find_map(|(_, names)| names.into_iter().find_map(get))
        .map(str::to_owned)
}

fn from_gh(visit: &Visit<'_>, hosted: &Hosted) -> Option<String> {
    // gh would hand these back for any host at all.
    let mut env = visit.inquiry.env.clone();
    env.retain(|name, _| !CLOUD_VARIABLES.iter().chain(&ENTERPRISE_VARIABLES).any(|token| token == name));
    let host = &hosted.site[url::Position::BeforeHost..url::Position::AfterPort];
    visit.consult("gh", &["auth", "token", "--hostname", host], &env).filter(|token| !token.is_empty())
}

/// The `user:password` that git itself would send to the host, from the remote's URL or a credential helper.
fn from_git(visit: &Visit<'_>, hosted: &Hosted) -> Option<String> {
    let mut settings = visit.inquiry.remotes.transport(visit.settings);
    settings.push(("credential.helper".to_owned(), EMPTY_PASSWORD_HELPER.to_owned()));
    let git = Git::unattended("/".as_ref(), visit.inquiry.env, Instant::now() + visit.time_left() / 3);
    let git = git.configured_only_by(settings).var("GIT_ASKPASS", "false");
    let url = if visit.url.starts_with("http") { &visit.url } else { hosted.site.as_str() };
    let filled = git.args(["credential", "fill"]).fed([format!("url={url}")]).text().ok()?;
    let field = |name| filled.lines().find_map(|line| line.strip_prefix(name));
    Some(format!("{}:{}", field("username=")?, field("password=")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_goes_only_to_its_own_host() {
        let enterprise = "GH_TOKEN=cloud GH_ENTERPRISE_TOKEN=own GH_HOST=git.example.com";
        for (variables, host, expected) in [
            ("GH_TOKEN=first GITHUB_TOKEN=second", "github.com", Some("first")),
            ("GH_TOKEN= GITHUB_TOKEN=second", "github.com", Some("second")),
            ("GH_TOKEN=cloud", "git.example.com", None),
            ("GH_TOKEN=cloud", "github.com.example.com", None),
            ("GH_ENTERPRISE_TOKEN=own", "git.example.com", None),
            (enterprise, "git.example.com", Some("own")),
            (enterprise, "github.com", Some("cloud")),
            (enterprise, "other.example.com", None),
            ("GH_TOKEN=tenant GH_HOST=acme.ghe.com", "acme.ghe.com", Some("tenant")),
            ("GH_TOKEN=tenant GH_HOST=acme.ghe.com", "github.com", None),
            ("GITHUB_TOKEN=job GITHUB_SERVER_URL=https://git.example.com", "git.example.com", Some("job")),
            ("GITHUB_TOKEN=job GITHUB_SERVER_URL=https://git.example.com", "github.com", None),
        ] {
            let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            let env = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let hosted = Hosted::parse(&format!("git@{host}:acme/app")).unwrap();
            assert_eq!(from_environment(&env, &hosted).as_deref(), expected, "{variables} for {host}");
        }
    }
}
