//! Which requests reach the dashboard, and the cookie of those who have signed in.

use donegate_rules::error::{Error, Kind, Result};
use sha2::{Digest, Sha256};
use url::Url;
use warp::http::header::{self, HeaderName};

use crate::server::Server;
use crate::server::http::Call;
use crate::server::operator::SESSION_LIFE;
use crate::system::net::is_loopback;

/// Another site can point its own name at this machine, or post a form to it. Both are refused.
pub fn admit(server: &Server, call: &Call, is_post: bool) -> Result<()> {
    let public = server.settings.current().dashboard.as_ref().map(|it| it.url.clone());
    let asked = text(call, &header::HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let is_ours = |asked: &Url| {
        let own = || Url::parse(&server.home.endpoint()?.url).ok();
        let has_the_host = |url: &Url| url.host() == asked.host();
        is_loopback(asked) || public.as_ref().is_some_and(has_the_host) || own().as_ref().is_some_and(has_the_host)
    };
    let Some(asked) = asked.filter(is_ours) else {
        return Err(Error::new(Kind::Forbidden, "the dashboard is not served under this name")
            .hint("if the name is yours, set `dashboard.url` in the server's config.json"));
    };
    let origin = text(call, &header::ORIGIN).and_then(|origin| Url::parse(origin).ok()).map(|url| url.origin());
    if is_post && ![Some(asked), public].iter().flatten().any(|ours| origin == Some(ours.origin())) {
        return Err(
            Error::new(Kind::Forbidden, "this form came from another site").hint("use the dashboard's own pages")
        );
    }
    Ok(())
}

pub fn is_signed_in(server: &Server, call: &Call) -> Result<bool> {
    session(call).map_or(Ok(false), |session| server.operator.is_signed_in(session))
}

pub fn session(call: &Call) -> Option<&str> {
    let name = cookie_name(call);
    let headers = call.headers.get_all(header::COOKIE).iter();
    let cookies = headers.flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
    cookies.filter_map(|it| str::from_utf8(it).ok()?.trim().split_once('=')).find(|it| it.0 == name).map(|it| it.1)
}

/// The `Set-Cookie` that keeps a session, or with none, forgets it.
pub fn cookie(server: &Server, call: &Call, session: Option<&str>) -> String {
    let settings = server.settings.current();
    let host = text(call, &header::HOST).unwrap_or_default();
    let is_https = settings.dashboard.as_ref().is_some_and(|it| it.link("") == format!("https://{host}"));
    // `Lax`, so that a link in a notice opens signed in.
    format!(
        "{}={}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{}",
        cookie_name(call),
        session.unwrap_or_default(),
        session.map_or(0, |_| SESSION_LIFE.as_secs()),
        if is_https { "; Secure" } else { "" }
    )
}

/// Browsers share cookies between ports, so each server has a name of its own.
fn cookie_name(call: &Call) -> String {
    format!("donegate-{}", base16ct::lower::encode_string(&Sha256::digest(&*call.token)[..3]))
}

fn text<'a>(call: &'a Call, name: &HeaderName) -> Option<&'a str> {
    call.headers.get(name)?.to_str().ok()
}
