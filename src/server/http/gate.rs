//! The routes that an agent's harness calls.

use super::Route;
use crate::api::{AttentionList, Claim, Nothing, RunEnd};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/autonomous/register", "Start a run", |daemon, _, request| daemon.register(request)),
        Route::post("/autonomous/evaluate-completion", "Claim that a run is done", |daemon, _, claim: Claim| {
            daemon.claim(&claim)
        }),
        Route::post(
            "/autonomous/{topic}/run-end",
            "End a run, and report what is unbuilt",
            |daemon, topic, end: RunEnd| daemon.run_end(topic, &end),
        ),
        Route::post("/hooks/git", "Say that a repository's references have moved", |daemon, _, hint| {
            daemon.take_hint(&hint).map(|()| Nothing {})
        }),
        Route::get("/attention", "List the open attention items", |daemon, _, _: Nothing| {
            Ok(AttentionList { items: daemon.attention()? })
        }),
        Route::post("/attention", "Raise an attention item, once for each id", |daemon, _, item| {
            daemon.raise_for_client(item)
        }),
    ]
}
