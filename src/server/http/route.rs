//! One route: its address, its types, and the blocking function behind it.

use std::sync::Arc;

use bytes::Bytes;
use donegate_rules::error::{Context, Error, Kind, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use warp::http::{HeaderMap, HeaderValue, Method, StatusCode, header};

use crate::api::ErrorReply;
use crate::server::Server;
use crate::system::json;

pub type Response = warp::http::Response<Vec<u8>>;
type Handler = Box<dyn Fn(&Server, &Call) -> Result<Response> + Send + Sync>;
pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;
/// It gets the path's parameter, which is empty if there is none.
type Act<In, Out> = fn(&Server, &str, In) -> Result<Out>;

pub trait Input: DeserializeOwned + JsonSchema + 'static {}
impl<T: DeserializeOwned + JsonSchema + 'static> Input for T {}
pub trait Output: Serialize + JsonSchema + 'static {}
impl<T: Serialize + JsonSchema + 'static> Output for T {}

pub struct Call {
    pub path: String,
    /// The value of the pattern's one `{parameter}`, decoded.
    pub parameter: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The server's API token, for a route that does its own sign-in.
    pub token: Arc<str>,
}

pub struct Route {
    pub method: Method,
    /// Such as `/runs/{run}/explain`.
    pub pattern: &'static str,
    pub summary: &'static str,
    pub needs_token: bool,
    pub query: Option<Describe>,
    pub request: Option<Describe>,
    /// Absent for a reply that is not JSON.
    pub reply: Option<Describe>,
    handler: Handler,
}

impl Route {
    /// JSON in, JSON out.
    pub fn post<In: Input, Out: Output>(pattern: &'static str, summary: &'static str, act: Act<In, Out>) -> Self {
        let route = Self::typed(Method::POST, pattern, summary, Call::json, act);
        Self { request: Some(SchemaGenerator::subschema_for::<In>), ..route }
    }

    /// A query in, JSON out.
    pub fn get<In: Input, Out: Output>(pattern: &'static str, summary: &'static str, act: Act<In, Out>) -> Self {
        Self::typed(Method::GET, pattern, summary, Call::query, act).with_query::<In>()
    }

    fn typed<In: Input, Out: Output>(
        method: Method,
        pattern: &'static str,
        summary: &'static str,
        read: fn(&Call) -> Result<In>,
        act: Act<In, Out>,
    ) -> Self {
        let handler = move |server: &Server, call: &Call| json_response(&act(server, &call.parameter, read(call)?)?);
        Self { reply: Some(SchemaGenerator::subschema_for::<Out>), ..Self::raw(method, pattern, summary, handler) }
    }

    pub fn raw(
        method: Method,
        pattern: &'static str,
        summary: &'static str,
        handler: impl Fn(&Server, &Call) -> Result<Response> + Send + Sync + 'static,
    ) -> Self {
        let handler = Box::new(handler);
        Self { method, pattern, summary, needs_token: true, query: None, request: None, reply: None, handler }
    }

    #[must_use]
    pub fn with_query<In: JsonSchema>(self) -> Self {
        Self { query: Some(In::json_schema), ..self }
    }

    /// For a route that checks by itself who is asking.
    #[must_use]
    pub fn without_token(self) -> Self {
        Self { needs_token: false, ..self }
    }

    /// The value of the parameter, if this route is at `path`.
    pub(super) fn matches(&self, path: &str) -> Option<String> {
        let Some((before, rest)) = self.pattern.split_once('{') else {
            return (path == self.pattern).then(String::new);
        };
        let value = path.strip_prefix(before)?.strip_suffix(rest.split_once('}')?.1)?;
        let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        (!value.is_empty() && !value.contains('/')).then(|| decoded.into_owned())
    }

    pub(super) fn handle(&self, server: &Server, call: &Call) -> Result<Response> {
        (self.handler)(server, call)
    }
}

impl Call {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let invalid = |cause: String| Error::bad_input(cause).hint("send one JSON object, as docs/api.md describes");
        let text = crate::system::files::decode(&self.body);
        let text = json::with_whole_characters(&text);
        let value: serde_json::Map<_, _> = serde_json::from_str(if text.is_empty() { "{}" } else { &text })
            .map_err(|error| invalid(format!("the body is not a JSON object: {error}")))?;
        serde_path_to_error::deserialize(json::plain(value.into())).map_err(|it| invalid(format!("in the body: {it}")))
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        let invalid = |error| Error::bad_input(format!("in the query: {error}")).hint("docs/api.md describes it");
        serde_urlencoded::from_str(&self.query).map_err(invalid)
    }
}

pub fn response(content_type: &'static str, body: Vec<u8>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json_response(reply: &impl Serialize) -> Result<Response> {
    Ok(response("application/json", serde_json::to_vec(reply).context("cannot encode the reply")?))
}

pub fn error_response(error: &Error) -> Response {
    if error.kind == Kind::Failed {
        tracing::error!("{error}");
    }
    let reply =
        ErrorReply { error: error.to_string(), hint: error.hint.clone(), existing_run_id: error.existing_run.clone() };
    let mut response = json_response(&reply).unwrap_or_default();
    *response.status_mut() = StatusCode::from_u16(error.kind.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
}
