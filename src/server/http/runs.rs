//! The routes that report. `{run}` is a topic or a run id.

use warp::http::Method;

use super::Route;
use super::route::response;
use crate::api::{Nothing, PathQuery, RunFilter};
use crate::server::daemon::Look;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/status", "Show the server and what it watches", |daemon, _, _: Nothing| daemon.status()),
        Route::get("/runs", "List runs", |daemon, _, filter: RunFilter| daemon.runs(&filter)),
        Route::get("/runs/{run}", "Show a run with its artifacts", |daemon, run, _: Nothing| {
            daemon.run_detail(&daemon.resolve(run)?, Look::Current)
        }),
        Route::get("/runs/{run}/ending", "Wait up to 25 seconds for a run to end", |daemon, run, _: Nothing| {
            daemon.wait_for_end(&daemon.resolve(run)?)
        }),
        Route::get("/runs/{run}/explain", "Say why a path holds, or does not", |daemon, run, query: PathQuery| {
            daemon.explain(&daemon.resolve(run)?, &query.path)
        }),
        Route::raw(Method::GET, "/runs/{run}/content", "Get the last content of an artifact", |daemon, call| {
            let content = daemon.content(&daemon.resolve(&call.parameter)?, &call.query::<PathQuery>()?.path)?;
            Ok(response("application/octet-stream", content.to_vec()))
        })
        .with_query::<PathQuery>(),
    ]
}
