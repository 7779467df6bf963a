//! The one HTTP client for outside services: forges, model APIs and notice channels.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustls_native_certs::load_certs_from_paths;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

use crate::system::environment::Environment;

/// A blocking client for `url`, with the proxy and the certificates that `env` names. It hands back error
/// statuses as replies. `timeout` bounds each whole request.
pub fn client(url: &str, env: &Environment, timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(trusted_roots(env))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .proxy(Url::parse(url).ok().and_then(|url| proxy_for(&url, env)))
        .tls_config(tls)
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .user_agent(concat!("donegate/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}

/// Percent-encodes a path, for use in a URL or a form.
pub fn escape(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The library reads these variables only from this process, and a run has its own.
fn proxy_for(url: &Url, env: &Environment) -> Option<Proxy> {
    // A local model or a local webhook is out of any proxy's reach.
    if url.scheme() == "http" && is_loopback(url) {
        return None;
    }
    let given = variable(env, &format!("{}_proxy", url.scheme())).or_else(|| variable(env, "all_proxy"))?;
    let given =
        Proxy::new(given).ok().filter(|it| matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    if let Some(user) = given.username() {
        proxy = proxy.username(user).password(given.password().unwrap_or_default());
    }
    // As for curl and git, a domain exempts the hosts in it.
    let exempt = variable(env, "no_proxy").unwrap_or_default().split([',', ' ']).filter(|host| !host.is_empty());
    exempt.fold(proxy, |proxy, host| proxy.no_proxy(host).no_proxy(&format!(".{host}"))).build().ok()
}

fn trusted_roots(env: &Environment) -> RootCerts {
    let (file, folders) = (variable(env, "SSL_CERT_FILE"), variable(env, "SSL_CERT_DIR"));
    if file.or(folders).is_none() {
        return RootCerts::PlatformVerifier;
    }
    let folders = folders.into_iter().flat_map(std::env::split_paths);
    let in_folders = folders.flat_map(|folder| load_certs_from_paths(None, Some(&folder)).certs);
    let roots = load_certs_from_paths(file.map(Path::new), None).certs.into_iter().chain(in_folders);
    roots.map(|root| Certificate::from_der(&root).to_owned()).into()
}

fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a str> {
    [name, &name.to_uppercase()]
        .into_iter()
        .filter_map(|name| env.get(name))
        .map(String::as_str)
        .find(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_takes_the_proxy_of_its_scheme_unless_its_host_is_exempt() {
        for (variables, url, expected) in [
            ("HTTPS_PROXY=secure:1 HTTP_PROXY=plain:1", "https://example.com", Some("secure")),
            ("HTTPS_PROXY=secure:1 HTTP_PROXY=plain:1", "http://example.com", Some("plain")),
            ("HTTPS_PROXY=secure:1", "http://example.com", None),
            ("https_proxy= ALL_PROXY=http://any:1", "https://example.com", Some("any")),
            ("ALL_PROXY=socks5://any:1", "https://example.com", None),
            ("http_proxy=plain:1", "http://localhost:11434", None),
            ("HTTPS_PROXY=secure:1 NO_PROXY=a.test,example.com", "https://git.example.com", None),
            ("HTTPS_PROXY=secure:1 NO_PROXY=ample.com,", "https://example.com", Some("secure")),
        ] {
            let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            let env = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let proxy = proxy_for(&url.parse().unwrap(), &env).filter(|it| !it.is_no_proxy(&url.parse().unwrap()));
            assert_eq!(proxy.as_ref().map(Proxy::host), expected, "{variables} for {url}");
        }
    }
}
