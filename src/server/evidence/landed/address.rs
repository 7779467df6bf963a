//! Remote URLs, in each of the forms that git takes.

use std::path::{Path, PathBuf};

use gix_url::Scheme;
use sha2::{Digest, Sha256};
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
    let is_path =
        gix_url::parse(url.as_str()).is_ok_and(|it| it.scheme == Scheme::File && it.serialize_alternative_form);
    if is_path && !url.starts_with('~') { work_tree.join(url).to_string_lossy().into_owned() } else { url }
}

/// A form of the URL that is safe to store. Over HTTP the user name goes too, for it is often the token.
pub fn without_credentials(url: &str) -> String {
    match gix_url::parse(url) {
        _ if !url.contains('@') => url.to_owned(),
        Ok(mut parsed)
            if matches!(parsed.scheme, Scheme::File | Scheme::Git | Scheme::Ssh | Scheme::Http | Scheme::Https) =>
        {
            parsed.password = None;
            parsed.user.take_if(|_| parsed.scheme != Scheme::Ssh);
            parsed.to_bstring().to_string()
        }
        // Nobody knows where a helper's address keeps its secret. The digest finds the URL in git's settings again.
        _ => base16ct::lower::encode_string(&Sha256::digest(url)),
    }
}

/// Whether the URL leads to the repository whose git folder is `common_dir`, by any of its names.
pub fn leads_to(url: &str, common_dir: &Path) -> bool {
    let Some(url) = gix_url::parse(url).ok().filter(|url| url.scheme == Scheme::File) else { return false };
    let path = url.path.to_string();
    let path =
        path.strip_prefix("~/").zip(std::env::home_dir()).map_or(PathBuf::from(&path), |(rest, home)| home.join(rest));
    let mut folders = [path.with_added_extension("git"), path].into_iter().filter_map(|path| path.canonicalize().ok());
    folders.any(|place| {
        let work_tree = if place.is_file() { place.parent().unwrap_or(&place) } else { &place };
        place == common_dir
            || place.starts_with(common_dir.join("worktrees"))
            || donegate_watchers::discover(work_tree)
                .is_ok_and(|it| it.work_tree == work_tree && it.common_dir == common_dir)
    })
}

/// A repository on what may be a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosted {
    /// Where the host's web pages would be.
    pub site: Url,
    /// `owner/name`. On GitLab the owner may be several groups deep.
    pub repository: String,
    pub over_ssh: bool,
}

impl Hosted {
    pub fn parse(url: &str) -> Option<Self> {
        let url = gix_url::parse(url).ok()?;
        let (host, path) = (url.host()?.to_ascii_lowercase(), url.path.to_string());
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let (prefix, owner_and_name) = segments.split_at(segments.len().checked_sub(2)?);
        let is_a_folder = url.serialize_alternative_form && path.starts_with(['/', '~']) && !prefix.is_empty();
        let (site, repository) = match url.scheme {
            Scheme::Http | Scheme::Https => {
                let site = format!("{}://{host}:{}/{}", url.scheme, url.port_or_default()?, prefix.join("/"));
                (site, owner_and_name.join("/"))
            }
            Scheme::Ssh | Scheme::Git if !is_a_folder => (format!("https://{host}"), segments.join("/")),
            _ => return None,
        };
        Some(Self {
            site: Url::parse(&site).ok()?,
            repository: repository.strip_suffix(".git").unwrap_or(&repository).to_owned(),
            over_ssh: url.scheme == Scheme::Ssh,
        })
    }

    /// On a forge whose pages start at the path `root`, all that follows in a URL is the repository's name.
    pub fn served_under(mut self, root: &str) -> Self {
        let whole = format!("{}/{}", self.site.path().trim_end_matches('/'), self.repository);
        let inside = whole.strip_prefix(&format!("{}/", root.trim_end_matches('/'))).filter(|_| !self.over_ssh);
        self.repository = inside.unwrap_or(&whole[1..]).to_owned();
        self.site.set_path(root);
        self
    }

    pub fn host_and_port(&self) -> &str {
        &self.site[url::Position::BeforeHost..url::Position::AfterPort]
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
    fn tells_groups_from_the_path_of_their_forge() {
        for (url, root, repository) in [
            ("https://gitlab.com/acme/web/app.git", "", "acme/web/app"),
            ("git@gitlab.com:acme/web/app.git", "/", "acme/web/app"),
            ("https://example.com/lab/acme/web/app", "/lab", "acme/web/app"),
            ("https://example.com/labs/app", "/lab", "labs/app"),
            ("ssh://git@example.com:2222/lab/web/app", "/lab", "lab/web/app"),
        ] {
            assert_eq!(Hosted::parse(url).unwrap().served_under(root).repository, repository, "{url}");
        }
    }

    #[test]
    fn drops_credentials_and_nothing_else() {
        for (url, kept) in [
            ("https://token@host/a@b", "https://host/a@b"),
            ("https://me:p@ss@host:8443/a", "https://host:8443/a"),
            ("ssh://git@host/a", "ssh://git@host/a"),
            ("git@host:a", "git@host:a"),
            ("ssh://git:pass@host/a", "ssh://git@host/a"),
            ("/srv/a@b.git", "/srv/a@b.git"),
        ] {
            assert_eq!(without_credentials(url), kept);
        }
        for url in
            ["gcrypt::https://me:hunter2@host/a", "persistent-https://hunter2@host/a", "https://me:hunter2@host:port/a"]
        {
            assert!(!without_credentials(url).contains("hunter2"), "{url}");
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
