//! The operator's routes. The token lets a caller in; a decision takes the PIN as well.

use jiff::Timestamp;
use warp::http::Method;

use super::{Route, response};
use crate::api::{NewPin, Nothing};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/pin", "Say whether a PIN is set", |daemon, _, _: Nothing| daemon.pin_status()),
        Route::post("/pin", "Set, change or reset the PIN", |daemon, _, request: NewPin| daemon.set_pin(&request)),
        Route::post("/autonomous/{topic}/ratify-deferral", "Defer unbuilt artifacts", |daemon, topic, request| {
            daemon.ratify(topic, request)
        }),
        Route::post("/autonomous/{topic}/scope-accretion-override", "Switch a run's gate", |daemon, topic, request| {
            daemon.override_gate(topic, request)
        }),
        Route::post("/attention/acknowledge", "Close attention items", |daemon, _, request| {
            daemon.acknowledge(request)
        }),
        Route::post("/sign-in-links", "Make a link to the dashboard", |daemon, _, _: Nothing| daemon.sign_in_link()),
        Route::get("/notices", "Show how each channel fares", |daemon, _, _: Nothing| daemon.channels()),
        Route::post("/notices/test", "Try every channel", |daemon, _, _: Nothing| daemon.test_channels()),
        Route::get("/metrics/features", "Get the gate's counters", |daemon, _, _: Nothing| {
            Ok(daemon.figures()?.features())
        }),
        Route::raw(Method::GET, "/metrics", "Get the metrics as Prometheus text", |daemon, _| {
            let text = daemon.figures()?.prometheus(Timestamp::now())?;
            Ok(response("text/plain; version=0.0.4; charset=utf-8", text.into()))
        }),
    ]
}
