//! The forms' targets. Each acts on what its form names, so on nothing made since it was drawn.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::wording::count;
use maud::html;
use percent_encoding::percent_decode_str;

use super::layout::{self, Page};
use crate::api::{Acknowledgement, Override, Ratification};
use crate::server::Server;
use crate::server::http::Call;

pub struct Form(Vec<(String, String)>);

impl Form {
    pub fn of(call: &Call) -> Self {
        Self(url::form_urlencoded::parse(&call.body).into_owned().collect())
    }

    pub fn one(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    /// The values of the ticked boxes, which are percent-encoded so that a line break comes back as it went.
    fn ticked(&self, name: &str) -> Result<Vec<String>> {
        let values = self.0.iter().filter(|(key, _)| key == name);
        let values: Vec<_> = values.map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into()).collect();
        if values.is_empty() { Err(Error::bad_input(format!("tick at least one {name} first"))) } else { Ok(values) }
    }
}

pub fn ratify(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let request = Ratification { pin: form.one("pin"), artifacts: form.ticked("artifact")?, all: false };
    let ratified = server.operator.ratify(&call.parameter, request)?.ratified;
    let body = html! {
        p.soft { "Exactly these are deferred, and no longer hold the run." }
        ul.stack { @for path in &ratified { li { (layout::path(path)) } } }
    };
    Ok(Page::answer(format!("Ratified {}", count(ratified.len(), "artifact")), body))
}

pub fn switch_gate(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let (enabled, reason) = (form.one("gate").is_some_and(|it| it == "on"), form.one("reason").unwrap_or_default());
    server.operator.override_gate(&call.parameter, Override { pin: form.one("pin"), enabled, reason })?;
    Ok(if enabled {
        Page::answer("The gate is on".into(), html! { p { "Unbuilt artifacts hold this run again." } })
    } else {
        Page::answer(
            "The gate is off".into(),
            html! { p { "What the run leaves unbuilt is still reported at its end." } },
        )
    })
}

pub fn acknowledge(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let request = Acknowledgement { pin: form.one("pin"), ids: form.ticked("item")?, all: false };
    let closed = server.operator.acknowledge(request)?.acknowledged.len();
    let body = html! { p { "That ratifies nothing: a run's page still shows what it left unbuilt." } };
    Ok(Page::answer(format!("Acknowledged {}", count(closed, "item")), body))
}
