//! The routes that an agent's harness calls.

use super::Route;
use crate::api::{AttentionList, Claim, Nothing, RunEnd};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/autonomous/register", "Start a run", |server, _, request| server.register(request)),
        Route::post("/autonomous/evaluate-completion", "Claim that a run is done", |server, _, claim: Claim| {
            server.gate.claim(&claim)
        }),
        Route::post(
            "/autonomous/{topic}/run-end",
            "End a run, and report what is unbuilt",
            |server, topic, end: RunEnd| server.gate.run_end(topic, &end),
        ),
        Route::post("/hooks/git", "Say that a repository's references have moved", |server, _, hint| {
            server.runs.take_hint(&hint).map(|()| Nothing {})
        }),
        Route::get("/attention", "List the open attention items", |server, _, _: Nothing| {
            Ok(AttentionList { items: server.runs.attention()? })
        }),
        Route::post("/attention", "Raise an attention item, once for each id", |server, _, item| {
            server.attention.raise_for_client(item, &server.runs.live())
        }),
    ]
}
