//! Finds the token that the user already has for a forge, and never one that is for another host.

use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use donegate_rules::secret::Secret;

use super::locate::{GITHUB, GITLAB, Location};
use crate::config::ForgeKind;
use crate::server::evidence::landed::Visit;
use crate::server::evidence::landed::address::Hosted;
use crate::system::environment::Environment;
use crate::system::git::Git;

const CLOUD_VARIABLES: &[&str] = &["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE_VARIABLES: &[&str] = &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB_VARIABLES: &[&str] = &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"];
/// Those that glab reads, and then the one that a GitLab job has.
const GITLAB_HOST_VARIABLES: [&str; 4] = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"];
/// Completes a URL that gives a token in place of a user name, and no password.
const EMPTY_PASSWORD_HELPER: &str = "!echo password=; :";

/// The value of the `Authorization` header.
pub fn authorization(visit: &Visit<'_>, location: &Location) -> Option<Secret> {
    let hosted = &location.hosted;
    let token = (location.configured_token.as_ref().map(|token| token.expose().to_owned()))
        .or_else(|| from_environment(visit.inquiry.env, hosted))
        .or_else(|| match location.kind {
            ForgeKind::Github => from_gh(visit, hosted),
            // GitLab's API takes no user name. The password that git has for it is a token.
            ForgeKind::Gitlab => from_glab(visit, hosted).or_else(|| Some(from_git(visit, hosted)?.1)),
            _ => None,
        });
    let basic = || {
        let (user, password) = from_git(visit, hosted).filter(|_| location.kind != ForgeKind::Gitlab)?;
        Some(Secret::new(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))))
    };
    token.filter(|token| !token.is_empty()).map(bearer).or_else(basic)
}

pub fn bearer(token: String) -> Secret {
    Secret::new(format!("Bearer {token}"))
}

pub fn from_environment(env: &Environment, hosted: &Hosted) -> Option<String> {
    let get = |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
    let chosen_host = get("GH_HOST");
    // In a CI job, the job's own forge issued the token.
    let cloud_host =
        get("GITHUB_SERVER_URL").or(chosen_host.filter(|host| host.ends_with(".ghe.com"))).unwrap_or(GITHUB);
    let enterprise_host = chosen_host.filter(|_| !hosted.is_on(GITHUB));
    let gitlab_host = GITLAB_HOST_VARIABLES.into_iter().find_map(get).unwrap_or(GITLAB);
    [
        (enterprise_host, ENTERPRISE_VARIABLES),
        (Some(cloud_host), CLOUD_VARIABLES),
        (Some(gitlab_host), GITLAB_VARIABLES),
    ]
    .into_iter()
    .filter(|(host, _)| host.is_some_and(|host| hosted.is_on(host)))
    .find_map(|(_, names)| names.iter().copied().find_map(get))
    .map(str::to_owned)
}

/// What a forge's own program prints. It is not shown the variables, which it would hand back for any host at all.
fn ask(visit: &Visit<'_>, program: &str, arguments: &[&str]) -> Option<String> {
    let mut env = visit.inquiry.env.clone();
    for name in [CLOUD_VARIABLES, ENTERPRISE_VARIABLES, GITLAB_VARIABLES, &["OAUTH_TOKEN"]].concat() {
        env.remove(name);
    }
    env.extend(["GLAB_CHECK_UPDATE", "GLAB_SEND_TELEMETRY"].map(|name| (name.to_owned(), "false".to_owned())));
    visit.consult(program, arguments, &env).filter(|printed| !printed.is_empty() && !printed.contains('\n'))
}

fn from_gh(visit: &Visit<'_>, hosted: &Hosted) -> Option<String> {
    ask(visit, "gh", &["auth", "token", "--hostname", hosted.host_and_port()])
}

fn from_glab(visit: &Visit<'_>, hosted: &Hosted) -> Option<String> {
    let setting = |arguments: &[&str]| ask(visit, "glab", &[&["config", "get"], arguments].concat());
    // For a host that it does not know, glab gives its global token, which is its default host's.
    setting(&["token", "--host", hosted.host_and_port()]).filter(|token| {
        setting(&["token"]).as_ref() != Some(token) || setting(&["host"]).is_some_and(|host| hosted.is_on(&host))
    })
}

/// The user and password that git itself would send to the host, from the remote's URL or a credential helper.
fn from_git(visit: &Visit<'_>, hosted: &Hosted) -> Option<(String, String)> {
    let mut settings = visit.inquiry.remotes.transport(visit.settings);
    settings.push(("credential.helper".to_owned(), EMPTY_PASSWORD_HELPER.to_owned()));
    let git = Git::unattended("/".as_ref(), visit.inquiry.env, Instant::now() + visit.time_left() / 3);
    let git = git.configured_only_by(settings).var("GIT_ASKPASS", "false");
    let url = if visit.url.starts_with("http") { &visit.url } else { hosted.site.as_str() };
    let filled = git.args(["credential", "fill"]).fed([format!("url={url}")]).text().ok()?;
    let field = |name| filled.lines().find_map(|line| line.strip_prefix(name));
    Some((field("username=")?.to_owned(), field("password=")?.to_owned()))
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
            ("GITLAB_TOKEN=lab GH_TOKEN=cloud", "gitlab.com", Some("lab")),
            ("GITLAB_TOKEN=lab", "github.com", None),
            ("GITLAB_TOKEN=lab", "git.example.com", None),
            ("GITLAB_TOKEN=lab GITLAB_HOST=https://git.example.com", "git.example.com", Some("lab")),
            ("GITLAB_TOKEN=lab GITLAB_HOST=git.example.com", "gitlab.com", None),
            ("GITLAB_TOKEN=job CI_SERVER_URL=https://git.example.com", "git.example.com", Some("job")),
            ("GITLAB_TOKEN=job CI_SERVER_URL=https://git.example.com", "gitlab.com", None),
        ] {
            let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            let env = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let hosted = Hosted::parse(&format!("git@{host}:acme/app")).unwrap();
            assert_eq!(from_environment(&env, &hosted).as_deref(), expected, "{variables} for {host}");
        }
    }
}
