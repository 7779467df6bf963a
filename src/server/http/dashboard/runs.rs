//! Lists of runs.

use std::cmp::Reverse;
use std::path::PathBuf;

use donegate_rules::error::Result;
use donegate_rules::verdict::Outcome;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::{self, Page, chip};
use super::places::Places;
use crate::api::{DEFAULT_CONDITION, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;

/// A field that was left empty is sent empty.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    search: String,
    repository: PathBuf,
    outcome: String,
    from: String,
    to: String,
}

impl Filter {
    fn admits(&self, run: &RunSummary, zone: &TimeZone) -> bool {
        let has = |word: &str| {
            let texts = [&run.condition, &run.topic_id, &run.run_id].into_iter().chain(&run.last_words);
            texts.map(|text| text.to_lowercase()).any(|text| text.contains(word))
        };
        let day = |at| zone.to_datetime(at).date();
        (self.repository.as_os_str().is_empty() || self.repository == run.work_tree)
            && (self.outcome.is_empty() || self.outcome == run.outcome.to_string())
            && self.from.parse().ok().is_none_or(|from: Date| run.ended_at.is_none_or(|end| day(end) >= from))
            && self.to.parse().ok().is_none_or(|to: Date| day(run.started_at) <= to)
            && self.search.to_lowercase().split_whitespace().all(has)
    }
}

/// The live runs, and then the others as they ended, last first. A plan's runs are shown under their plan.
pub fn outside_plans(server: &Server) -> Result<Vec<RunSummary>> {
    let mut runs = server.runs.all_as_stored()?;
    runs.retain(|run| run.plan.is_none());
    runs.sort_by_key(|run| Reverse(run.ended_at.unwrap_or(Timestamp::MAX)));
    Ok(runs)
}

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let (all, filter, zone) = (outside_plans(server)?, call.query::<Filter>()?, TimeZone::system());
    let places = Places::of(all.iter().map(|run| &run.work_tree));
    let found: Vec<_> = all.iter().filter(|run| filter.admits(run, &zone)).collect();
    let (shown, pages) = layout::paged(&found, call);
    let content = html! {
        h1 { "Runs" }
        @if !all.is_empty() { (form(&filter, &places, found.len() < all.len())) }
        div #runs .stack {
            (list(shown, &places, html! { @if all.is_empty() { "None yet." } @else { "No run matches." } }))
            (pages)
        }
    };
    Ok(Page { title: "Runs".into(), content })
}

fn form(filter: &Filter, places: &Places, is_in_use: bool) -> Markup {
    html! {
        form #filter .stack role="search" {
            div.search {
                input type="search" name="search" value=(filter.search) aria-label="Search" placeholder="Goal, topic or last words";
                button { "Find" }
            }
            details open[is_in_use] {
                summary { "Filter" }
                div.fields {
                    label { "Repository" select name="repository" {
                        option value="" { "All" }
                        @for (folder, name) in places.all() {
                            option value=(folder.display()) data-key=(folder.display()) selected[*folder == filter.repository] { (name) }
                        }
                    } }
                    label { "Outcome" select name="outcome" {
                        option value="" { "All" }
                        @for outcome in Outcome::ALL.map(|it| it.to_string()) { option selected[outcome == filter.outcome] { (outcome) } }
                    } }
                    label { "From" input type="date" name="from" value=(filter.from); }
                    label { "To" input type="date" name="to" value=(filter.to); }
                }
            }
        }
    }
}

pub fn list(runs: &[&RunSummary], places: &Places, if_empty: Markup) -> Markup {
    html! {
        @if runs.is_empty() { p.card.soft { (if_empty) } } @else {
            ul.card.list {
                @for run in runs {
                    li.stack data-key=(run.run_id) {
                        a.whole.clamp dir="auto" href=(run_path(&run.run_id)) { (name(run)) }
                        p.soft {
                            (layout::folders(&places.name(&run.work_tree)))
                            @match run.ended_at {
                                Some(at) => { " · ended " (layout::clock(at)) }
                                None => { " · started " (layout::clock(run.started_at)) }
                            }
                        }
                        p.row { (chips(run)) }
                    }
                }
            }
        }
    }
}

/// Its last claim was held, and the next would be too, or would trip the breaker.
pub fn is_held(run: &RunSummary) -> bool {
    run.ended_at.is_none() && run.gate_enabled && !run.breaker_tripped && run.consecutive_holds > 0 && run.unbuilt > 0
}

/// A condition is worded as if it were true, so it is marked as the goal.
pub fn name(run: &RunSummary) -> Markup {
    let first_line = run.condition.lines().find(|line| !line.trim().is_empty());
    html! {
        @match first_line.filter(|line| *line != DEFAULT_CONDITION) {
            Some(line) => { span.lead { "Goal: " } bdi { (console::truncate_str(line, 140, "…")) } }
            None => bdi { (run.topic_id) },
        }
    }
}

pub fn chips(run: &RunSummary) -> Markup {
    let is_settled = run.unbuilt == 0;
    html! {
        @match run.outcome {
            Outcome::Live if is_held(run) => (chip("warn", format_args!("held {} of {}", run.consecutive_holds, run.breaker_k))),
            Outcome::Live if run.breaker_tripped => { (chip("info", "live")) " " (chip("bad", "breaker tripped")) }
            Outcome::Live => (chip("info", "live")),
            Outcome::Met => (chip("good", run.outcome)),
            Outcome::Stopped | Outcome::Interrupted => (chip("warn", run.outcome)),
            Outcome::Unbuilt | Outcome::LetGo if is_settled => (chip("plain", format_args!("{}, since settled", run.outcome))),
            outcome => (chip("bad", outcome)),
        }
        @if !run.gate_enabled { " " (chip("plain", "holds off")) }
        @if !is_settled {
            " " (chip(if run.ended_at.is_some() { "bad" } else { "warn" }, format_args!("{} unbuilt", run.unbuilt)))
        }
        @if run.listed > 0 { " " (chip("plain", format_args!("{} listed", run.listed))) }
    }
}
