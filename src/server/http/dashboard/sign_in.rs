//! Signing in, by the link that `donegate dashboard` makes or with the PIN, and signing out.

use donegate_rules::error::{Context, Kind, Result};
use maud::html;
use serde::{Deserialize, Serialize};
use warp::http::{self, StatusCode, header};

use super::decisions::Form;
use super::layout::{self, Page};
use super::{access, document};
use crate::server::Server;
use crate::server::http::{Call, Response};

const PATH: &str = "/dashboard/sign-in";

#[derive(Serialize, Deserialize)]
struct Query {
    ticket: Option<String>,
    next: Option<String>,
    problem: Option<Problem>,
}

/// Why the last try failed. It travels in the address, so that a reload repeats no guess.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    WrongPin,
    NoPin,
    Locked,
    OldLink,
}

/// The address that was asked for, to come back to.
pub fn here(call: &Call) -> String {
    let kept: Vec<_> = call.query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("since=")).collect();
    if kept.is_empty() { call.path.clone() } else { format!("{}?{}", call.path, kept.join("&")) }
}

/// `next` is the page to show afterwards.
pub fn form(next: &str, problem: Option<Problem>) -> Response {
    let problem = problem.map_or("", |problem| match problem {
        Problem::WrongPin => "Wrong PIN. Five in a row lock this form for a while.",
        Problem::NoPin => "No PIN is set. Use the link.",
        Problem::Locked => "This form is locked for a while after too many wrong PINs. The link still works.",
        Problem::OldLink => "That link was used already, or is over ten minutes old.",
    });
    let content = html! {
        form.card.stack.narrow method="post" action=(PATH) {
            h1 { "Sign in" }
            p.soft { "Enter your PIN, or run " code { "donegate dashboard" } " for a link that signs you in." }
            input type="hidden" name="next" value=(next);
            div.confirm { (layout::confirmation("sign-in", html! { "Sign in" }, problem)) }
        }
    };
    document(Page { title: "Sign in".into(), content }.framed(None), Some(Kind::Unauthorized))
}

/// A chat program fetches a link to preview it, so only the form that it leads to uses it up.
pub fn draw(server: &Server, call: &Call) -> Result<Response> {
    let Query { ticket, next, problem } = call.query()?;
    if access::is_signed_in(server, call)? {
        return redirect(&own_page(next), None);
    }
    let Some(ticket) = ticket else { return Ok(form(&own_page(next), problem)) };
    let content = html! {
        form.card.stack.narrow method="post" action=(PATH) data-at-once {
            h1 { "Sign in" }
            input type="hidden" name="ticket" value=(ticket);
            button { "Sign in on this device" }
        }
    };
    Ok(document(Page { title: "Sign in".into(), content }.framed(None), None))
}

pub fn enter(server: &Server, call: &Call) -> Result<Response> {
    let (form, operator) = (Form::of(call), &server.operator);
    let session = match form.one("ticket") {
        Some(ticket) => operator.sign_in_by_ticket(&ticket),
        None => operator.sign_in_by_pin(form.one("pin").as_deref()),
    };
    let next = own_page(form.one("next"));
    let problem = match session {
        Ok(session) => return redirect(&next, Some(access::cookie(server, call, Some(&session)))),
        Err(error) => match error.kind {
            Kind::Unauthorized => Problem::OldLink,
            Kind::TooManyRequests => Problem::Locked,
            Kind::Forbidden if operator.pin_status()?.set => Problem::WrongPin,
            Kind::Forbidden => Problem::NoPin,
            _ => return Err(error),
        },
    };
    let query = serde_urlencoded::to_string(Query { ticket: None, next: Some(next), problem: Some(problem) });
    redirect(&format!("{PATH}?{}", query.context("cannot redirect")?), None)
}

pub fn leave(server: &Server, call: &Call) -> Result<Response> {
    access::session(call).map(|session| server.operator.sign_out(session)).transpose()?;
    redirect("/", Some(access::cookie(server, call, None)))
}

fn own_page(next: Option<String>) -> String {
    next.filter(|next| next.starts_with("/dashboard/") && !next.contains(char::is_control))
        .unwrap_or_else(|| "/".into())
}

pub fn redirect(to: &str, cookie: Option<String>) -> Result<Response> {
    let response = http::Response::builder().status(StatusCode::SEE_OTHER).header(header::LOCATION, to);
    let response = cookie.into_iter().fold(response, |response, cookie| response.header(header::SET_COOKIE, cookie));
    response.body(Vec::new()).context("cannot redirect")
}
