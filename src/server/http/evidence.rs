//! The routes that check an artifact, a stop or a task.

use super::Route;
use crate::api::{CeremonyRequest, Review, StopRequest};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post(
            "/spec/conformance-check",
            "Check an artifact, and clear it if it passes",
            |server, _, it: CeremonyRequest| server.evidence.verify(&it),
        ),
        Route::post(
            "/autonomous/evaluate-stop",
            "Ask whether a stated blocker is external",
            |server, _, it: StopRequest| server.evidence.evaluate_stop(&it),
        ),
        Route::post(
            "/runs/{run}/review",
            "List a run's items and ask its judge, with no claim",
            |server, run, it: Review| server.evidence.review(&server.runs.resolve(run)?, it),
        ),
    ]
}
