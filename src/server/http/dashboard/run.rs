//! One run: how it stands, what it left, and what the agent said.

use std::collections::BTreeMap;

use donegate_rules::error::Result;
use donegate_rules::items::Item;
use donegate_rules::plan::report::Report;
use donegate_rules::unfinished;
use donegate_rules::verdict::State;
use donegate_rules::verdict::wording::inline;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::{artifact, markdown, plan, plans, runs};
use crate::api::{ArtifactView, DEFAULT_CONDITION, Event, RunDetail, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;
use crate::server::runs::Look;
use crate::system::net;

/// What is known of one path.
#[derive(Default)]
struct Row<'a> {
    artifact: Option<&'a ArtifactView>,
    items: Vec<&'a Item>,
}

type Rows<'a> = BTreeMap<&'a String, Row<'a>>;

fn rows(run: &RunDetail) -> Rows<'_> {
    let mut rows = Rows::new();
    run.artifacts.iter().for_each(|artifact| rows.entry(&artifact.path).or_default().artifact = Some(artifact));
    run.items.iter().for_each(|item| rows.entry(&item.path).or_default().items.push(item));
    rows
}

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let detail = server.runs.detail(&server.runs.resolve(&call.parameter)?, Look::AsItIs)?;
    let RunDetail { summary: run, timeline, blind_spot, last_failure, .. } = &detail;
    let plan = run.plan.as_ref().and_then(|topic| server.plans.report(topic).ok());
    let (here, holding, mut others) = (run_path(&run.run_id), detail.unbuilt(), rows(&detail));
    let mut take =
        |is_wanted: &dyn Fn(&String) -> bool| -> Rows { others.extract_if(.., |path, _| is_wanted(path)).collect() };
    // Once a task is over, its plan knows what has become of its drafts.
    let is_settled = |path: &String| {
        plan.as_ref().is_some_and(|plan| run.ended_at.is_some() && !plan.unbuilt.contains(path))
            && detail.artifacts.iter().any(|it| it.path == *path)
    };
    let settled = take(&|path| holding.contains(path) && is_settled(path));
    let (unbuilt, deferred) =
        (take(&|path| holding.contains(path)), take(&|path| detail.deferred.binary_search(path).is_ok()));
    let content = html! {
        div #headline .stack {
            (headline(run, plan.as_ref()))
            @if let Some(cause) = blind_spot { p.card.bad { "There may be more than this page shows: " (cause) "." } }
        }
        div.columns {
            div.column {
                @if plan.is_none() { (facts(run, Timestamp::now())) }
                @if let Some(failure) = last_failure { (refusal(failure)) }
                @if let Some(words) = &run.last_words {
                    section #words .stack { h2 { "The agent's last words" } div.card { (markdown::document(words)) } }
                }
                (choice(&here, "ratify", "Unbuilt", "Defer", &unbuilt))
                (choice(&here, "revoke", "Deferred", "Take back", &deferred))
                @if !settled.is_empty() {
                    section #settled .stack {
                        h2 { "Settled later in the plan" }
                        ul.card.list { @for path in settled.keys() { li { (layout::path(path)) } } }
                    }
                }
                @if !others.is_empty() {
                    section #others .stack {
                        h2 { "Not holding" }
                        ul.card.list { @for (path, it) in &others { (row(&here, path, it, false)) } }
                    }
                }
            }
            div.column {
                @if !timeline.is_empty() { section.stack { h2 { "Timeline" } (events(timeline)) } }
                @if run.plan.as_ref() != Some(&run.run_id) { (particulars(&detail)) }
                @if run.ended_at.is_none() && !run.breaker_tripped { (switch(&here, run)) }
            }
        }
    };
    Ok(Page { title: format!("{}: {}", run.topic_id, run.outcome), content })
}

fn headline(run: &RunSummary, plan: Option<&Report>) -> Markup {
    let Some(plan) = plan else {
        return html! {
            p.row { (runs::chips(run)) }
            h1 { (runs::name(run)) }
            p.soft { bdi { (run.work_tree.file_name().unwrap_or_default().display()) } " · started " (layout::clock(run.started_at)) }
            @if run.outcome_text != run.outcome.to_string() { p #outcome { (layout::sentence(&run.outcome_text)) } }
        };
    };
    let task = plan.tasks.iter().find(|task| task.run_id.as_ref() == Some(&run.run_id));
    html! {
        p.row { @match task { Some(task) => (plan::state(task)), None => (plans::chips(plan)) } }
        h1 {
            @match task {
                Some(task) => { "Task " (task.id) ": " bdi { (task.title) } }
                None if plan.topic_id == run.run_id => "What the plan left unbuilt",
                None => "A try at a task",
            }
        }
        p.soft { "Plan " a href=(plans::path(&plan.topic_id)) { bdi { (plan.name()) } } }
    }
}

fn facts(run: &RunSummary, now: Timestamp) -> Markup {
    html! {
        dl #facts .card.facts {
            @match run.ended_at {
                Some(at) => div { dt { "Lasted" } dd { (layout::span(at.duration_since(run.started_at))) } },
                None => div { dt { "Time left" } dd { (layout::span(now.duration_until(run.end_at))) } },
            }
            div { dt { "Holds" } dd { (run.consecutive_holds) " of " (run.breaker_k) } }
            div { dt { "Unbuilt" } dd { (run.unbuilt) } }
        }
    }
}

/// A list to tick, and the form that acts on the ticks.
fn choice(here: &str, action: &str, heading: &str, verb: &str, rows: &Rows) -> Markup {
    html! {
        @if !rows.is_empty() {
            form id=(action) .stack.ticks method="post" action={ (here) "/" (action) } data-in-place {
                div.row.spread { h2 { (heading) } button.quiet type="button" data-tick-all { "Tick all to " (verb.to_lowercase()) } }
                ul.card.list { @for (path, it) in rows { (row(here, path, it, true)) } }
                (layout::confirm_ticks(action, verb))
            }
        }
    }
}

fn row(here: &str, path: &str, Row { artifact, items }: &Row, can_be_ticked: bool) -> Markup {
    let (query, holds) = (net::escape(path), items.iter().any(|item| item.holds));
    let description = html! {
        span.stack {
            @if path == "." { b { "The run as a whole" } } @else { (layout::path(path)) }
            @match artifact {
                Some(artifact) if !holds || artifact.state.holds() => {
                    span.row { (artifact::chips(artifact)) }
                    @if !can_be_ticked || artifact.state == State::AwaitingMerge {
                        span.soft { (artifact.evidence.first().map_or("", String::as_str)) }
                    }
                }
                _ if holds => span.row { (chip("warn", "unfinished")) },
                _ => {}
            }
            @for item in items { span.item.soft[!item.holds] dir="auto" { (layout::with_code(&unfinished::item(item))) } }
        }
    };
    html! {
        li.artifact data-key=(query) {
            @if can_be_ticked { label { (layout::tick_box("artifact", path)) (description) } } @else { div { (description) } }
            @if artifact.is_some() {
                a href={ (here) "/artifact?path=" (query) } aria-label={ "View " (inline(path)) } data-in-place { "View" }
            }
        }
    }
}

fn refusal(failure: &str) -> Markup {
    let (cause, output) = failure.split_once('\n').unwrap_or((failure, ""));
    // The first word is the kind, for programs.
    let cause = cause.split_once(": ").filter(|(kind, _)| !kind.contains(' ')).map_or(cause, |(_, cause)| cause);
    html! {
        section #failure .card.stack.bad {
            h2 { "What failed last" }
            p { (layout::with_code(&layout::sentence(cause.trim_end_matches('.')))) }
            @if !output.trim().is_empty() { (layout::output(output)) }
        }
    }
}

fn events(timeline: &[Event]) -> Markup {
    html! {
        ol #timeline .card.timeline reversed {
            @for (number, event) in timeline.iter().enumerate().rev() {
                li data-key=(number) { p { (layout::with_code(&event.text)) } p.soft { (layout::clock(event.at)) } }
            }
        }
    }
}

fn particulars(RunDetail { summary: run, diffstat, .. }: &RunDetail) -> Markup {
    let checks: Vec<_> = run.checks.iter().chain(&run.tests).collect();
    html! {
        dl.card.particulars {
            @if run.condition != DEFAULT_CONDITION { dt { "Goal" } dd.prose { (run.condition) } }
            @if let Some(command) = run.command { dt { "Command" } dd { "It " (command) } }
            @if !run.declared.is_empty() { dt { "Declared" } @for path in &run.declared { dd { (layout::path(path)) } } }
            dt { "Changed" } dd { (diffstat) }
            @if let Some(tokens) = run.tokens { dt { "Cost" } dd { (tokens) } }
            dt { "Checked by" }
            @for check in &checks { dd { code { (check) } } }
            @if checks.is_empty() { dd { @if run.plan.is_some() { "The plan's gates" } @else { "No tests or checks" } } }
            @if run.judge.is_none() { dt { "Judge" } dd { "None, so the goal is not judged" } }
            @if run.plan.is_none() { dt { "Work tree" } dd { code dir="ltr" { (layout::folders(&run.work_tree.to_string_lossy())) } } }
            dt { "Topic" } dd { code { (run.topic_id) } }
            dt { "Run id" } dd { code { (run.run_id) } }
        }
    }
}

/// Each direction is a form of its own, so that what was typed for one is never sent for the other.
fn switch(here: &str, run: &RunSummary) -> Markup {
    let position = if run.gate_enabled { "off" } else { "on" };
    html! {
        details #gate .card data-key=(position) {
            summary { "Turn holds " (position) }
            form #override .stack method="post" action={ (here) "/override" } data-in-place {
                input type="hidden" name="gate" value=(position);
                p.soft { "While they are off, this run may end with work unbuilt. That is still reported." }
                label { "Reason" input type="text" name="reason" maxlength="500" autocomplete="off" required; }
                div.confirm { (layout::confirmation("override", html! { "Turn " (position) }, "")) }
            }
        }
    }
}
