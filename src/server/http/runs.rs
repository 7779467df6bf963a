//! The routes that report. `{run}` is a topic or a run id.

use warp::http::Method;

use super::Route;
use super::route::response;
use crate::api::{Nothing, PathQuery, RunFilter};
use crate::server::runs::Look;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/status", "Show the server and what it watches", |server, _, _: Nothing| server.runs.status()),
        Route::get("/runs", "List runs", |server, _, filter: RunFilter| server.runs.list(&filter)),
        Route::get("/runs/{run}", "Show a run with its artifacts", |server, run, _: Nothing| {
            server.runs.detail(&server.runs.resolve(run)?, Look::Current)
        }),
        Route::get("/runs/{run}/ending", "Wait up to 25 seconds for a run to end", |server, run, _: Nothing| {
            server.runs.wait_for_end(&server.runs.resolve(run)?)
        }),
        Route::get("/runs/{run}/explain", "Say why a path holds, or does not", |server, run, query: PathQuery| {
            server.gate.explain(&server.runs.resolve(run)?, &query.path)
        }),
        Route::raw(Method::GET, "/runs/{run}/content", "Get the last content of an artifact", |server, call| {
            let content =
                server.runs.content(&server.runs.resolve(&call.parameter)?, &call.query::<PathQuery>()?.path)?;
            Ok(response("application/octet-stream", content.to_vec()))
        })
        .with_query::<PathQuery>(),
    ]
}
