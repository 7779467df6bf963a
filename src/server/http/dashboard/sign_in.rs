//! Signing in, by the link that `donegate dashboard` makes or with the PIN, and signing out.

use donegate_rules::error::{Context, Error, Kind, Result};
use maud::html;
use serde::Deserialize;
use warp::http::{self, StatusCode, header};

use super::decisions::Form;
use super::layout::{self, Page};
use super::{access, document};
use crate::server::Server;
use crate::server::http::{Call, Response};

#[derive(Deserialize)]
struct Link {
    ticket: Option<String>,
}

/// `next` is the page to show afterwards.
pub fn form(next: &str, problem: Option<&Error>) -> Response {
    let content = html! {
        form.card.stack.narrow method="post" action="/dashboard/sign-in" {
            h1 { "Sign in" }
            p.soft { "Enter your PIN, or run " code { "donegate dashboard" } " for a link that signs you in." }
            input type="hidden" name="next" value=(next);
            div.confirm {
                (layout::confirmation("sign-in", html! { "Sign in" }, &problem.map(layout::sentence).unwrap_or_default()))
            }
        }
    };
    let page = Page { title: "Sign in".into(), content };
    document(page.framed(None), Some(problem.map_or(Kind::Unauthorized, |error| error.kind)))
}

pub fn by_ticket(server: &Server, call: &Call) -> Result<Response> {
    match call.query::<Link>()?.ticket {
        Some(ticket) => enter(server, call, "/", server.operator.sign_in_by_ticket(&ticket)),
        None => redirect("/", None),
    }
}

pub fn by_pin(server: &Server, call: &Call) -> Result<Response> {
    let form = Form::of(call);
    let next = form.one("next").filter(|next| next.starts_with("/dashboard/")).unwrap_or_else(|| "/".into());
    enter(server, call, &next, server.operator.sign_in_by_pin(form.one("pin").as_deref()))
}

pub fn leave(server: &Server, call: &Call) -> Result<Response> {
    access::session(call).map(|session| server.operator.sign_out(session)).transpose()?;
    redirect("/", Some(access::cookie(server, call, None)))
}

fn enter(server: &Server, call: &Call, next: &str, session: Result<String>) -> Result<Response> {
    match session {
        Ok(session) => redirect(next, Some(access::cookie(server, call, Some(&session)))),
        Err(_) if access::is_signed_in(server, call)? => redirect(next, None),
        Err(error) => Ok(form(next, Some(&error))),
    }
}

fn redirect(to: &str, cookie: Option<String>) -> Result<Response> {
    let response = http::Response::builder().status(StatusCode::SEE_OTHER).header(header::LOCATION, to);
    let response = cookie.into_iter().fold(response, |response, cookie| response.header(header::SET_COOKIE, cookie));
    response.body(Vec::new()).context("cannot redirect")
}
