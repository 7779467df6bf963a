//! The dashboard: pages drawn by the server, for a phone first.
//!
//! No page looks at a repository. One that is left open would otherwise turn every temporary file
//! that it caught into an artifact.

mod access;
mod decisions;
mod home;
pub mod layout;
mod plans;
mod run;
mod runs;
mod sign_in;

use std::time::Duration;

use donegate_rules::error::{Error, Kind, Result};
use maud::{Markup, html};
use serde::Deserialize;
use warp::http::{HeaderValue, Method, StatusCode, header};

use self::layout::{Page, Surroundings};
use super::{Call, Response, Route, response};
use crate::server::Server;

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
        page("/dashboard/runs/{run}/artifact", "One artifact, with its content", run::artifact),
        page("/dashboard/plans", "Every plan", plans::list),
        page("/dashboard/plans/{plan}", "One plan", plans::draw),
        action("/dashboard/runs/{run}/ratify", "Ratify what was ticked", decisions::ratify),
        action("/dashboard/runs/{run}/override", "Switch a run's gate", decisions::switch_gate),
        action("/dashboard/acknowledge", "Acknowledge what was ticked", decisions::acknowledge),
        guarded(Method::GET, "/dashboard/sign-in", "Sign in by a link", sign_in::by_ticket),
        guarded(Method::POST, "/dashboard/sign-in", "Sign in with the PIN", sign_in::by_pin),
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
            return Ok(sign_in::form(&call.path, None));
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

/// What holds for every route here: only our own names, and only our own forms.
fn guarded(
    method: Method,
    pattern: &'static str,
    summary: &'static str,
    answer: impl Fn(&Server, &Call) -> Result<Response> + Send + Sync + 'static,
) -> Route {
    let is_post = method == Method::POST;
    let handler = move |server: &Server, call: &Call| {
        let answer = access::admit(server, call, is_post).and_then(|()| answer(server, call));
        let mut response = answer.unwrap_or_else(|error| refusal(&error));
        for (name, value) in [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        Ok(response)
    };
    Route::raw(method, pattern, summary, handler).without_token()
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
    let mut response = response("text/html; charset=utf-8", markup.into_string().into());
    *response.status_mut() = failure.and_then(|kind| StatusCode::from_u16(kind.status()).ok()).unwrap_or_default();
    response
}
