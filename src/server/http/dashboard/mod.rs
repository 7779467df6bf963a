//! The dashboard: pages drawn by the server, for a phone first.
//!
//! No page looks at a repository. One that is left open would otherwise turn every temporary file
//! that it caught into an artifact.

mod access;
mod artifact;
mod decisions;
mod home;
pub mod layout;
mod markdown;
mod places;
mod plan;
mod plans;
mod run;
mod runs;
mod sign_in;

use std::time::Duration;

use donegate_rules::error::{Error, Kind, Result};
use maud::{Markup, html};
use serde::Deserialize;
use warp::http::{HeaderValue, Method, StatusCode, header};

pub(super) use self::access::is_signed_in;
use self::layout::{Page, Surroundings};
use super::{Call, Response, Route, response};
use crate::server::Server;

pub(super) const ROOT: &str = "/dashboard";
const LONG_POLL: Duration = Duration::from_secs(20);
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

type Draw = fn(&Server, &Call) -> Result<Page>;

#[derive(Deserialize)]
struct Following {
    /// Answer once the change counter has left this value.
    since: Option<u64>,
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        page("/", "What needs a decision", home::draw),
        page("/dashboard/runs", "Every run", runs::draw),
        page("/dashboard/runs/{run}", "One run", run::draw),
        page("/dashboard/runs/{run}/artifact", "One artifact, with its content", artifact::draw),
        page("/dashboard/plans", "Every plan", plans::list),
        page("/dashboard/plans/{plan}", "One plan", plan::draw),
        action("/dashboard/plans/{plan}/retry", "Have a task tried again", decisions::retry),
        action("/dashboard/runs/{run}/ratify", "Defer what was ticked", decisions::defer),
        action("/dashboard/runs/{run}/revoke", "Take back the deferral of what was ticked", decisions::take_back),
        action("/dashboard/runs/{run}/override", "Turn a run's holds off or on", decisions::switch_gate),
        action("/dashboard/acknowledge", "Acknowledge what was ticked", decisions::acknowledge),
        guarded(Method::GET, "/dashboard/sign-in", "The page to sign in on", sign_in::draw),
        guarded(Method::POST, "/dashboard/sign-in", "Sign in with the PIN, or by a link", sign_in::enter),
        guarded(Method::POST, "/dashboard/sign-out", "Sign out", sign_in::leave),
        asset("/dashboard/style.css", "text/css", include_str!("assets/style.css")),
        asset("/dashboard/script.js", "text/javascript", include_str!("assets/script.js")),
        asset("/dashboard/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ]
}

/// A page for those who have signed in, which the script keeps current.
fn page(pattern: &'static str, summary: &'static str, draw: Draw) -> Route {
    guarded(Method::GET, pattern, summary, move |server, call| {
        if !access::is_signed_in(server, call)? {
            return Ok(sign_in::form(&sign_in::here(call), None));
        }
        let version = match call.query::<Following>()?.since {
            Some(seen) => server.store.changes.wait_past(seen, LONG_POLL),
            None => server.store.changes.get(),
        };
        framed(server, call, &draw(server, call)?, Some(version))
    })
}

/// A form's target.
fn action(pattern: &'static str, summary: &'static str, act: Draw) -> Route {
    guarded(Method::POST, pattern, summary, move |server, call| {
        if !access::is_signed_in(server, call)? {
            return Ok(sign_in::form("/", None));
        }
        framed(server, call, &act(server, call)?, None)
    })
}

fn asset(pattern: &'static str, content_type: &'static str, content: &'static str) -> Route {
    guarded(Method::GET, pattern, "A part of the dashboard", move |_, _| Ok(response(content_type, content.into())))
}

/// Answers for a path under [`ROOT`] that no route has.
pub(super) fn stray(server: &Server, call: &Call) -> Result<Response> {
    let path = call.path.trim_end_matches('/');
    let query = if call.query.is_empty() { String::new() } else { format!("?{}", call.query) };
    guard(server, call, false, || match path {
        ROOT => sign_in::redirect("/", None),
        _ if path != call.path => sign_in::redirect(&format!("{path}{query}"), None),
        _ => Err(Error::not_found("there is no such page")),
    })
}

fn guarded(
    method: Method,
    pattern: &'static str,
    summary: &'static str,
    answer: impl Fn(&Server, &Call) -> Result<Response> + Send + Sync + 'static,
) -> Route {
    let is_post = method == Method::POST;
    let handler = move |server: &Server, call: &Call| guard(server, call, is_post, || answer(server, call));
    Route::raw(method, pattern, summary, handler).without_token()
}

/// What holds for every answer here: only our own names, and only our own forms.
fn guard(server: &Server, call: &Call, is_post: bool, answer: impl FnOnce() -> Result<Response>) -> Result<Response> {
    let mut response =
        access::admit(server, call, is_post).and_then(|()| answer()).unwrap_or_else(|error| refusal(&error));
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

fn framed(server: &Server, call: &Call, page: &Page, version: Option<u64>) -> Result<Response> {
    let surroundings = Surroundings { path: &call.path, open_items: server.attention.open()?.len(), version };
    Ok(document(page.framed(Some(&surroundings)), None))
}

fn refusal(error: &Error) -> Response {
    let body = html! { p.problem { (layout::sentence(error)) } a href="/" { "Go to the first page" } };
    document(Page::answer("That did not work".into(), body).framed(None), Some(error.kind))
}

fn document(markup: Markup, failure: Option<Kind>) -> Response {
    let mut response = response("text/html; charset=utf-8", layout::without_overrides(markup.into_string()).into());
    *response.status_mut() = failure.and_then(|kind| StatusCode::from_u16(kind.status()).ok()).unwrap_or_default();
    response
}
