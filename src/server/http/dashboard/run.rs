//! One run: how it stands, its artifacts to tick, and its timeline.

use donegate_rules::error::{Error, Result};
use donegate_rules::verdict::State;
use donegate_rules::verdict::wording::inline;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::runs;
use crate::api::{ArtifactView, Event, PathQuery, RunDetail, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;
use crate::server::runs::Look;
use crate::system::files;
use crate::system::net;

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let RunDetail { summary: run, artifacts, timeline, blind_spot, .. } =
        server.runs.detail(&server.runs.resolve(&call.parameter)?, Look::AsItIs)?;
    let (here, title) = (run_path(&run.run_id), runs::name(&run));
    let (unbuilt, others): (Vec<_>, Vec<_>) = artifacts.iter().partition(|artifact| artifact.state.holds());
    let content = html! {
        div #headline .stack data-live {
            p.row { (runs::chips(&run)) span.soft { (runs::place(&run)) } }
            h1 { (title) }
            @if let Some(cause) = blind_spot { p.card.bad { "There may be more than this page shows: " (cause) "." } }
        }
        div.columns {
            div.column {
                (facts(&run, Timestamp::now()))
                form #ratify .stack method="post" action={ (here) "/ratify" }
                    data-in-place data-toggled hidden[unbuilt.is_empty()] {
                    div.row.spread { h2 { "Unbuilt" } button.quiet type="button" data-tick-all { "Tick all" } }
                    ul #unbuilt .card.list data-live { @for artifact in unbuilt { (row(&here, artifact)) } }
                    div.confirm.card { (layout::confirmation("ratify", html! { "Ratify" span data-ticked {} }, "")) }
                }
                section #others .stack data-live {
                    @if !others.is_empty() {
                        h2 { "Not holding" }
                        ul.card.list { @for artifact in others { (row(&here, artifact)) } }
                    }
                }
            }
            div.column {
                section.stack { h2 { "Timeline" } (events(&timeline)) }
                (particulars(&run))
                (gate_switch(&here, &run))
            }
        }
    };
    Ok(Page { title, content })
}

/// An artifact's evidence and last content, as text whatever it is.
pub fn artifact(server: &Server, call: &Call) -> Result<Page> {
    let (id, PathQuery { path }) = (server.runs.resolve(&call.parameter)?, call.query()?);
    let artifact = server.runs.detail(&id, Look::AsItIs)?.artifacts.into_iter().find(|it| it.path == path);
    let artifact = artifact.ok_or_else(|| Error::not_found(format!("this run has no artifact {path}")))?;
    let content = server.runs.with_run(&id, Look::AsItIs, |open| open.content(&path))?;
    let body = html! {
        p { (layout::path(&path)) }
        p.row { (chips(&artifact)) }
        ul.soft { @for line in &artifact.evidence { li { (line) } } }
        h2 { @if artifact.deleted { "Last content" } @else { "Content" } }
        @match content {
            // A parser drops the line break that follows the tag.
            Some(content) => pre { "\n" (files::decode(&content)) },
            None => p.soft { "None was kept: the limit is 1 MiB." },
        }
    };
    Ok(Page::answer(inline(path.rsplit('/').next().unwrap_or_default()).into_owned(), body))
}

fn facts(run: &RunSummary, now: Timestamp) -> Markup {
    html! {
        dl #facts .card.facts data-live {
            @match run.ended_at {
                Some(at) => div { dt { "Lasted" } dd { (layout::span(at.duration_since(run.started_at))) } },
                None => div { dt { "Time left" } dd { (layout::span(now.duration_until(run.end_at))) } },
            }
            div { dt { "Holds" } dd { (run.consecutive_holds) " of " (run.breaker_k) } }
            div { dt { "Unbuilt" } dd { (run.unbuilt) } }
        }
    }
}

fn row(here: &str, artifact: &ArtifactView) -> Markup {
    let path = net::escape(&artifact.path);
    let description = html! {
        span.stack {
            (layout::path(&artifact.path))
            span.row { (chips(artifact)) }
            @if artifact.state != State::Unbuilt { span.soft { (artifact.evidence.first().map_or("", String::as_str)) } }
        }
    };
    html! {
        li.artifact {
            @if artifact.state.holds() {
                label { input type="checkbox" name="artifact" value=(path); (description) }
            } @else {
                div { (description) }
            }
            a href={ (here) "/artifact?path=" (path) } aria-label={ "View " (inline(&artifact.path)) } data-in-place { "View" }
        }
    }
}

fn chips(artifact: &ArtifactView) -> Markup {
    let tone = match artifact.state {
        State::Unbuilt | State::AwaitingMerge => "warn",
        State::Landed | State::Verified => "good",
        State::Ratified => "info",
        State::Declared | State::Advisory => "plain",
    };
    html! {
        (chip(tone, artifact.state)) " "
        @if artifact.deleted { (chip("bad", "deleted")) " " }
        @if artifact.unreviewed { (chip("plain", "unreviewed")) " " }
        span.soft { (artifact.class) }
    }
}

fn events(timeline: &[Event]) -> Markup {
    html! {
        ol #timeline .card.timeline data-live reversed {
            @for event in timeline.iter().rev() { li { p { (event.text) } p.soft { (layout::clock(event.at)) } } }
        }
    }
}

fn particulars(run: &RunSummary) -> Markup {
    html! {
        dl.card.particulars {
            dt { "Condition" } dd.prose { (run.condition) }
            @if !run.declared.is_empty() { dt { "Declared" } @for path in &run.declared { dd { (layout::path(path)) } } }
            @if !run.checks.is_empty() { dt { "Checks" } @for check in &run.checks { dd { code { (check) } } } }
            @if run.judge.is_none() { dt { "Judge" } dd { "None, so the condition is not judged" } }
            dt { "Work tree" } dd { code { (run.work_tree.display()) } }
            dt { "Run id" } dd { code { (run.run_id) } }
        }
    }
}

fn gate_switch(here: &str, run: &RunSummary) -> Markup {
    let position = if run.gate_enabled { "off" } else { "on" };
    html! {
        details #gate .card data-toggled hidden[run.ended_at.is_some() || run.breaker_tripped] {
            summary #position data-live { "Turn the gate " (position) }
            form #override .stack method="post" action={ (here) "/override" } data-in-place {
                p #effect .soft data-live {
                    input type="hidden" name="gate" value=(position);
                    "While it is off, nothing holds this run. What it leaves unbuilt is still reported."
                }
                label { "Reason" input type="text" name="reason" maxlength="500" required; }
                div.confirm { (layout::confirmation("override", html! { "Switch" }, "")) }
            }
        }
    }
}
