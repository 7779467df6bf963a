//! Lists of runs.

use donegate_rules::error::Result;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{self, Page, chip};
use crate::api::RunSummary;
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;

const PAGE_LENGTH: usize = 50;

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    page: usize,
}

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let (runs, page) = (server.runs.all_as_stored()?, call.query::<Position>()?.page);
    let shown: Vec<_> = runs.chunks(PAGE_LENGTH).nth(page).into_iter().flatten().collect();
    let content = html! {
        h1 { "Runs" }
        div #runs .stack data-live {
            (list(&shown, html! { "None yet." }, Timestamp::now()))
            p.row.spread {
                span { @if page > 0 { a href={ "?page=" (page - 1) } { "Newer" } } }
                @if runs.len().saturating_sub(1) / PAGE_LENGTH > page { a href={ "?page=" (page + 1) } { "Older" } }
            }
        }
    };
    Ok(Page { title: "Runs".into(), content })
}

pub fn list(runs: &[&RunSummary], if_empty: Markup, now: Timestamp) -> Markup {
    html! {
        @if runs.is_empty() { p.card.soft { (if_empty) } } @else {
            ul.card.list {
                @for run in runs {
                    li.stack {
                        a.whole.clamp href=(run_path(&run.run_id)) { (name(run)) }
                        p.soft {
                            (place(run)) " · "
                            @match run.ended_at {
                                Some(at) => { (layout::ago(at, now)) }
                                None => { (layout::span(now.duration_until(run.end_at))) " left" }
                            }
                        }
                        p.row { (chips(run)) }
                    }
                }
            }
        }
    }
}

/// Its last claim was held, and the next would be too.
pub fn is_held(run: &RunSummary) -> bool {
    run.ended_at.is_none() && run.gate_enabled && !run.breaker_tripped && run.consecutive_holds > 0 && run.unbuilt > 0
}

/// The start of its condition.
pub fn name(run: &RunSummary) -> String {
    let first_line = run.condition.lines().find(|line| !line.trim().is_empty()).unwrap_or(&run.topic_id);
    console::truncate_str(first_line, 140, "…").into_owned()
}

pub fn place(run: &RunSummary) -> String {
    format!("{} · {}", project(run), run.topic_id)
}

pub fn project(run: &RunSummary) -> String {
    run.work_tree.file_name().unwrap_or_default().display().to_string()
}

pub fn chips(run: &RunSummary) -> Markup {
    html! {
        @match &run.end_reason {
            None if is_held(run) => (chip("warn", format_args!("held {} of {}", run.consecutive_holds, run.breaker_k))),
            None => (chip("info", "live")),
            Some(_) if run.met && run.unbuilt == 0 => (chip("good", "met")),
            Some(reason) => (chip("plain", format_args!("ended: {}", console::truncate_str(reason, 24, "…")))),
        }
        @if run.breaker_tripped { " " (chip("bad", "breaker tripped")) }
        @if !run.gate_enabled { " " (chip("plain", "gate off")) }
        @if run.unbuilt > 0 {
            " " (chip(if run.ended_at.is_some() { "bad" } else { "warn" }, format_args!("{} unbuilt", run.unbuilt)))
        }
    }
}
