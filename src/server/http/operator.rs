//! The operator's routes. The token lets a caller in; a decision takes the PIN as well.

use jiff::Timestamp;
use warp::http::Method;

use super::{Route, response};
use crate::api::{NewPin, Nothing};
use crate::config::Settings;
use crate::server::metrics::Figures;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/pin", "Say whether a PIN is set", |server, _, _: Nothing| server.operator.pin_status()),
        Route::post("/pin", "Set, change or reset the PIN", |server, _, request: NewPin| {
            server.operator.set_pin(&request)
        }),
        Route::post("/autonomous/{topic}/ratify-deferral", "Defer unbuilt artifacts", |server, topic, request| {
            server.operator.ratify(topic, request)
        }),
        Route::post("/autonomous/{topic}/revoke-deferral", "Take a deferral back", |server, topic, request| {
            server.operator.take_back(topic, request)
        }),
        Route::post(
            "/autonomous/{topic}/scope-accretion-override",
            "Turn a run's holds off or on",
            |server, topic, request| server.operator.override_gate(topic, request),
        ),
        Route::post("/attention/acknowledge", "Close attention items", |server, _, request| {
            server.operator.acknowledge(request)
        }),
        Route::post("/sign-in-links", "Make a link to the dashboard", |server, _, _: Nothing| {
            server.operator.sign_in_link()
        }),
        Route::get("/notices", "Show how each channel fares", |server, _, _: Nothing| server.outbox.channels()),
        Route::post("/notices/test", "Try every channel", |server, _, _: Nothing| {
            server.outbox.test_channels(&Settings::of_server(&server.home)?)
        }),
        Route::get("/metrics/features", "Count holds, trips and deferrals", |server, _, _: Nothing| {
            Ok(Figures::of(server)?.features())
        }),
        Route::raw(Method::GET, "/metrics", "Get the metrics as Prometheus text", |server, _| {
            let text = Figures::of(server)?.prometheus(Timestamp::now())?;
            Ok(response("text/plain; version=0.0.4; charset=utf-8", text.into()))
        }),
    ]
}
