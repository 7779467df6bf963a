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

use self::connections::Proof;
pub use self::route::{Call, Response, Route, error_response, json_response, response};
use crate::server::Server;

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// How much of a request's body is waited for.
struct BodyLimits {
    kept: usize,
    /// A longer body is read this far and thrown away, so that its sender gets the answer and not a reset.
    discarded: usize,
    patience: Duration,
    refusal: &'static str,
}

const OF_CLIENTS: BodyLimits = BodyLimits {
    kept: MAX_BODY_BYTES,
    discarded: 64 << 20,
    patience: Duration::from_secs(30),
    refusal: "the body is over the limit of 1 MiB",
};
/// Enough to sign in.
const OF_STRANGERS: BodyLimits = BodyLimits {
    kept: 16 << 10,
    discarded: 64 << 10,
    patience: Duration::from_secs(5),
    refusal: "the body is over 16 KiB, the limit before signing in",
};

trait Chunks: Stream<Item = Result<Self::Chunk, warp::Error>> + Send + 'static {
    type Chunk: Buf + Send;
}

impl<B: Buf + Send, S: Stream<Item = Result<B, warp::Error>> + Send + 'static> Chunks for S {
    type Chunk = B;
}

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
    let request = request.and(warp::ext::get::<Proof>()).and(warp::body::stream());
    let filter = request.then(move |method, path: FullPath, query, headers, proof, body| {
        let call = Call {
            path: path.as_str().to_owned(),
            parameter: String::new(),
            query,
            headers,
            body: Bytes::new(),
            token: api.token.clone(),
        };
        let api = api.clone();
        async move { api.answer(method, call, proof, body).await.unwrap_or_else(|error| error_response(&error)) }
    });
    connections::accept(listener, warp::service(filter)).await;
}

impl Api {
    async fn answer(&self, method: Method, mut call: Call, proof: Proof, body: impl Chunks) -> Result<Response> {
        let at_path: Vec<_> =
            self.routes.iter().filter_map(|route| Some((route, route.matches(&call.path)?))).collect();
        let found = at_path.iter().find(|(route, _)| route.method == method);
        let is_a_page = found.map_or_else(|| call.path.starts_with(dashboard::ROOT), |(route, _)| !route.needs_token);
        let is_known = if is_a_page {
            dashboard::is_signed_in(&self.server, &call)?
        } else if let Err(refusal) = self.authorize(&call.headers) {
            // A connection that is closed with its body unread is reset, and may lose the answer.
            tokio::spawn(read_body(body, &OF_STRANGERS));
            return Err(refusal);
        } else {
            true
        };
        if is_known {
            proof.give();
        }
        let body = read_body(body, if is_known { &OF_CLIENTS } else { &OF_STRANGERS }).await;
        let Some((route, parameter)) = found else {
            return if is_a_page {
                dashboard::stray(&self.server, &call)
            } else {
                unknown(&call.path, at_path.iter().map(|(route, _)| *route))
            };
        };
        (call.parameter, call.body) = (parameter.clone(), body?);
        // The handler runs on this thread, which saves a claim two thread switches.
        tokio::task::block_in_place(|| route.handle(&self.server, &call))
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

async fn read_body(chunks: impl Chunks, limits: &BodyLimits) -> Result<Bytes> {
    let (mut chunks, mut body, mut length) = (std::pin::pin!(chunks), Vec::new(), 0);
    let read = async {
        while length <= limits.discarded
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|error| error.to_string())?;
            length += chunk.remaining();
            if length <= limits.kept {
                body.put(chunk);
            }
        }
        Ok(())
    };
    match tokio::time::timeout(limits.patience, read).await.unwrap_or_else(|_| Err("it took too long".to_owned())) {
        _ if length > limits.kept => {
            Err(Error::new(Kind::TooLarge, limits.refusal).hint("send less, such as a shorter transcript tail"))
        }
        Err(cause) => Err(Error::bad_input(format!("the body did not arrive: {cause}")).hint("send it again")),
        Ok(()) => Ok(body.into()),
    }
}
