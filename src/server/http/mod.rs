//! The HTTP API: a table of thin routes over the server, served by warp.

mod connections;
pub mod dashboard;
mod evidence;
mod gate;
pub mod openapi;
mod operator;
mod plans;
mod route;
mod runs;

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use donegate_rules::error::{Error, Kind, Result};
use futures_util::{Stream, StreamExt};
use subtle::ConstantTimeEq;
use warp::Filter;
use warp::http::{HeaderMap, Method, StatusCode, header};
use warp::path::FullPath;

pub use self::route::{Call, Response, Route, error_response, json_response, response};
use crate::server::Server;

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// An oversized body is read this far and thrown away, so that its sender gets the answer and not a reset.
const MAX_DISCARDED_BYTES: usize = 64 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(30);

pub fn routes() -> Vec<Route> {
    [
        gate::routes(),
        evidence::routes(),
        runs::routes(),
        plans::routes(),
        operator::routes(),
        openapi::routes(),
        dashboard::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

struct Api {
    server: Server,
    token: Arc<str>,
    routes: Vec<Route>,
}

/// Serves until the future is dropped.
pub async fn serve(listener: tokio::net::TcpListener, server: Server, token: &str) {
    let api = Arc::new(Api { server, token: token.into(), routes: routes() });
    let query = warp::query::raw().or(warp::any().map(String::new)).unify();
    let request = warp::method().and(warp::path::full()).and(query).and(warp::header::headers_cloned());
    let filter = request.and(warp::body::stream()).then(move |method, path: FullPath, query, headers, body| {
        let api = api.clone();
        async move {
            let body = read_body(body).await;
            // The handler runs on this thread, which saves a claim two thread switches.
            tokio::task::block_in_place(|| api.answer(method, path.as_str(), query, headers, body))
                .unwrap_or_else(|error| error_response(&error))
        }
    });
    connections::accept(listener, warp::service(filter)).await;
}

impl Api {
    fn answer(
        &self,
        method: Method,
        path: &str,
        query: String,
        headers: HeaderMap,
        body: Result<Bytes>,
    ) -> Result<Response> {
        let at_path: Vec<_> = self.routes.iter().filter_map(|route| Some((route, route.matches(path)?))).collect();
        let found = at_path.iter().find(|(route, _)| route.method == method);
        if found.is_none_or(|(route, _)| route.needs_token) {
            self.authorize(&headers)?;
        }
        let Some((route, parameter)) = found else { return unknown(path, at_path.iter().map(|(route, _)| *route)) };
        let call = Call {
            path: path.to_owned(),
            parameter: parameter.clone(),
            query,
            headers,
            body: body?,
            token: self.token.clone(),
        };
        route.handle(&self.server, &call)
    }

    fn authorize(&self, headers: &HeaderMap) -> Result<()> {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        if token.is_some_and(|token| token.as_bytes().ct_eq(self.token.as_bytes()).into()) {
            return Ok(());
        }
        Err(Error::new(Kind::Unauthorized, "the token is missing or wrong")
            .hint("send `Authorization: Bearer TOKEN`, with the token in endpoint.json"))
    }
}

fn unknown<'a>(path: &str, at_path: impl Iterator<Item = &'a Route>) -> Result<Response> {
    let allowed = at_path.map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ");
    if allowed.is_empty() {
        return Err(Error::not_found(format!("there is no route {path}")).hint("docs/api.md lists the routes"));
    }
    let mut response =
        error_response(&Error::bad_input(format!("{path} does not take this method")).hint(format!("use {allowed}")));
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response.headers_mut().extend(allowed.parse().ok().map(|allowed| (header::ALLOW, allowed)));
    Ok(response)
}

async fn read_body(chunks: impl Stream<Item = Result<impl Buf, warp::Error>>) -> Result<Bytes> {
    let (mut chunks, mut body, mut length) = (std::pin::pin!(chunks), Vec::new(), 0);
    let read = async {
        while length <= MAX_DISCARDED_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|error| error.to_string())?;
            length += chunk.remaining();
            if length <= MAX_BODY_BYTES {
                body.put(chunk);
            }
        }
        Ok(())
    };
    match tokio::time::timeout(BODY_PATIENCE, read).await.unwrap_or_else(|_| Err("it took too long".to_owned())) {
        _ if length > MAX_BODY_BYTES => Err(Error::new(Kind::TooLarge, "the body is over the limit of 1 MiB")
            .hint("send less, such as a shorter transcript tail")),
        Err(cause) => Err(Error::bad_input(format!("the body did not arrive: {cause}")).hint("send it again")),
        Ok(()) => Ok(body.into()),
    }
}
