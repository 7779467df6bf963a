//! The forms' targets. Each acts on what its form names, so on nothing made since it was drawn.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::wording::count;
use maud::html;
use percent_encoding::percent_decode_str;

use super::layout::{self, Page};
use crate::api::{Acknowledged, Acknowledgement, Override, Ratification, TaskRetry};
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
        if values.is_empty() { Err(Error::bad_input("tick at least one first")) } else { Ok(values) }
    }

    fn choice(&self) -> Result<Ratification> {
        Ok(Ratification { pin: self.one("pin"), artifacts: self.ticked("artifact")?, all: false })
    }
}

pub fn defer(server: &Server, call: &Call) -> Result<Page> {
    let deferred = server.operator.ratify(&call.parameter, Form::of(call).choice()?)?.ratified;
    let title = format!("Deferred {}", count(deferred.len(), "file"));
    Ok(listing(title, "Exactly these no longer hold the run.", &deferred))
}

pub fn take_back(server: &Server, call: &Call) -> Result<Page> {
    let revoked = server.operator.take_back(&call.parameter, Form::of(call).choice()?)?.revoked;
    let title = format!("Took back {}", count(revoked.len(), "deferral"));
    Ok(listing(title, "These count as unbuilt again.", &revoked))
}

fn listing(title: String, lead: &str, paths: &[String]) -> Page {
    Page::answer(title, html! { p.soft { (lead) } ul.stack { @for path in paths { li { (layout::path(path)) } } } })
}

pub fn switch_gate(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let (enabled, reason) = (form.one("gate").is_some_and(|it| it == "on"), form.one("reason").unwrap_or_default());
    server.operator.override_gate(&call.parameter, Override { pin: form.one("pin"), enabled, reason })?;
    Ok(if enabled {
        Page::answer("Holds are on".into(), html! { p { "Unbuilt work holds this run again." } })
    } else {
        Page::answer(
            "Holds are off".into(),
            html! { p { "What the run leaves unbuilt is still reported at its end." } },
        )
    })
}

pub fn acknowledge(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let request = Acknowledgement { pin: form.one("pin"), ids: form.ticked("item")?, all: false };
    let Acknowledged { acknowledged, kept_open } = server.operator.acknowledge(request)?;
    let body = html! {
        p { "That defers nothing: a run's page still shows what it left unbuilt." }
        @if let Some(first) = kept_open.first() {
            p.problem { "Not closed: " (count(kept_open.len(), "item")) ". " (layout::sentence(&first.why)) }
        }
    };
    Ok(Page::answer(format!("Acknowledged {}", count(acknowledged.len(), "item")), body))
}

pub fn retry(server: &Server, call: &Call) -> Result<Page> {
    let form = Form::of(call);
    let [task, note] = ["task", "note"].map(|name| form.one(name).unwrap_or_default());
    let title = format!("Task {task} will be tried again");
    server.operator.retry(&call.parameter, &TaskRetry { pin: form.one("pin"), task, note })?;
    Ok(Page::answer(title, html! { p { "So will the tasks that were skipped because of it." } }))
}
