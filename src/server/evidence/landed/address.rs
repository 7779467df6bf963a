//! Remote URLs, in each of the forms that git takes.

use std::path::Path;

use url::Url;

use crate::system::git::Setting;

/// Each remote's name and the URL that git would fetch from, credentials and all.
pub fn fetch_urls(settings: &[Setting], work_tree: &Path) -> Vec<(String, String)> {
    let mut remotes: Vec<(String, String)> = Vec::new();
    for (key, url) in settings {
        let Some(name) = subsection(key, "remote.", ".url") else { continue };
        if !url.is_empty() && remotes.iter().all(|(known, _)| known != name) {
            remotes.push((name.to_owned(), anchored(rewritten(url, settings), work_tree)));
        }
    }
    remotes
}

fn subsection<'a>(key: &'a str, section: &str, variable: &str) -> Option<&'a str> {
    key.strip_prefix(section)?.strip_suffix(variable)
}

/// Applies the longest `insteadOf` that matches.
fn rewritten(url: &str, settings: &[Setting]) -> String {
    let rewrites = settings
        .iter()
        .filter_map(|(key, prefix)| Some((subsection(key, "url.", ".insteadof")?, url.strip_prefix(prefix)?)));
    rewrites.min_by_key(|(_, rest)| rest.len()).map_or_else(|| url.to_owned(), |(base, rest)| format!("{base}{rest}"))
}

fn anchored(url: String, work_tree: &Path) -> String {
    let is_path = url.split_once(':').is_none_or(|(before, _)| before.contains('/'));
    if is_path && !url.starts_with('~') { work_tree.join(url).to_string_lossy().into_owned() } else { url }
}

/// Over HTTP the user name goes too, for it is often the token.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((user, _)) if scheme.contains("ssh") && !user.contains(':') => url.to_owned(),
        Some((_, host)) => format!("{scheme}://{host}{path}"),
        None => url.to_owned(),
    }
}

/// A repository on what may be a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosted {
    /// Where the host's web pages would be.
    pub site: Url,
    /// `owner/name`.
    pub repository: String,
    pub over_ssh: bool,
}

impl Hosted {
    pub fn parse(url: &str) -> Option<Self> {
        let url = match url.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(url),
            (host, path) if !host.contains('/') => Url::parse(&format!("ssh://{host}/{path}")),
            _ => return None,
        };
        let url = url.ok()?;
        let segments: Vec<_> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
        let [prefix @ .., owner, name] = &segments[..] else { return None };
        let site = match url.scheme() {
            "http" | "https" => format!("{}/{}", url.origin().ascii_serialization(), prefix.join("/")),
            "ssh" | "git+ssh" | "git" if prefix.is_empty() => format!("https://{}", url.host_str()?),
            _ => return None,
        };
        Some(Self {
            site: Url::parse(&site).ok()?,
            repository: format!("{owner}/{}", name.strip_suffix(".git").unwrap_or(name)),
            over_ssh: url.scheme().ends_with("ssh"),
        })
    }

    pub fn host(&self) -> &str {
        self.site.host_str().unwrap_or_default()
    }

    /// Whether `name`, a host with or without its port or a URL, is this host.
    pub fn is_on(&self, name: &str) -> bool {
        let url = if name.contains("://") { Url::parse(name) } else { Url::parse(&format!("ssh://{name}")) };
        url.is_ok_and(|url| {
            url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(self.host()))
                && url.port().is_none_or(|port| Some(port) == self.site.port_or_known_default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_repository_in_each_form() {
        for (url, site) in [
            ("git@github.com:acme/app.git", "https://github.com/"),
            ("GitHub.com:/acme/app", "https://github.com/"),
            ("ssh://git@git.example.com:2222/acme/app.git", "https://git.example.com/"),
            ("https://token@github.com/acme/app.git/", "https://github.com/"),
            ("http://localhost:3000/forge/acme/app", "http://localhost:3000/forge"),
        ] {
            let hosted = Hosted::parse(url).unwrap();
            assert_eq!((hosted.site.as_str(), hosted.repository.as_str()), (site, "acme/app"), "{url}");
        }
        for url in ["/srv/acme/app.git", "file:///acme/app", "./a:b/c", "host:app.git", "host:/srv/git/app.git"] {
            assert_eq!(Hosted::parse(url), None, "{url}");
        }
    }

    #[test]
    fn drops_credentials_and_nothing_else() {
        for (url, kept) in [
            ("https://token@host/a@b", "https://host/a@b"),
            ("https://me:p@ss@host:8443/a", "https://host:8443/a"),
            ("ssh://git@host/a", "ssh://git@host/a"),
            ("git@host:a", "git@host:a"),
        ] {
            assert_eq!(without_credentials(url), kept);
        }
    }

    #[test]
    fn resolves_urls_as_git_does() {
        let settings = [
            ("url.https://short/.insteadof", "g"),
            ("url.https://long/.insteadof", "gh:"),
            ("remote.my.fork.url", "gh:me/app"),
            ("remote.my.fork.url", "only-pushed-to"),
            ("remote.near.url", "../near.git"),
        ];
        let urls = fetch_urls(&settings.map(|(key, value)| (key.into(), value.into())), Path::new("/work"));
        let expected = [("my.fork", "https://long/me/app"), ("near", "/work/../near.git")];
        assert_eq!(urls, expected.map(|(name, url)| (name.to_owned(), url.to_owned())));
    }
}
