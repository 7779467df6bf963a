//! One run: how it stands, what it left, and what the agent said.

use donegate_rules::error::Result;
use donegate_rules::plan::report::Report;
use donegate_rules::verdict::State;
use donegate_rules::verdict::wording::inline;
use jiff::Timestamp;
use maud::{Markup, html};

use super::layout::{self, Page};
use super::{artifact, markdown, plans, runs};
use crate::api::{ArtifactView, DEFAULT_CONDITION, Event, RunDetail, RunSummary};
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;
use crate::server::runs::Look;
use crate::system::net;

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let RunDetail { summary: run, artifacts, deferred, timeline, blind_spot, .. } =
        server.runs.detail(&server.runs.resolve(&call.parameter)?, Look::AsItIs)?;
    let plan = run.plan.as_ref().and_then(|topic| server.plans.report(topic).ok());
    let here = run_path(&run.run_id);
    let (unbuilt, others): (Vec<_>, Vec<_>) = artifacts.iter().partition(|artifact| artifact.state.holds());
    let (deferred, others): (Vec<_>, Vec<_>) = others.into_iter().partition(|it| deferred.contains(&it.path));
    // Once a task is over, its plan knows what has become of its drafts.
    let is_still_unbuilt =
        |it: &&ArtifactView| run.ended_at.is_none() || plan.as_ref().is_none_or(|plan| plan.unbuilt.contains(&it.path));
    let (unbuilt, settled): (Vec<_>, Vec<_>) = unbuilt.into_iter().partition(is_still_unbuilt);
    let run = RunSummary { unbuilt: unbuilt.len(), ..run.clone() };
    let content = html! {
        div #headline .stack {
            (headline(&run, plan.as_ref()))
            @if let Some(cause) = blind_spot { p.card.bad { "There may be more than this page shows: " (cause) "." } }
        }
        div.columns {
            div.column {
                @if plan.is_none() { (facts(&run, Timestamp::now())) }
                @if let Some(words) = &run.last_words {
                    section #words .stack { h2 { "The agent's last words" } div.card { (markdown::document(words)) } }
                }
                (choice(&here, "ratify", "Unbuilt", "Defer", &unbuilt))
                (choice(&here, "revoke", "Deferred", "Take back", &deferred))
                @if !settled.is_empty() {
                    section #settled .stack {
                        h2 { "Settled later in the plan" }
                        ul.card.list { @for artifact in settled { li { (layout::path(&artifact.path)) } } }
                    }
                }
                @if !others.is_empty() {
                    section #others .stack {
                        h2 { "Also made" }
                        ul.card.list { @for artifact in others { (row(&here, artifact, false)) } }
                    }
                }
            }
            div.column {
                @if !timeline.is_empty() { section.stack { h2 { "Timeline" } (events(&timeline)) } }
                @if run.plan.as_ref() != Some(&run.run_id) { (particulars(&run)) }
                @if run.ended_at.is_none() && !run.breaker_tripped { (switch(&here, &run)) }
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
            p.soft { (layout::folders(&run.work_tree.to_string_lossy())) }
            @if run.outcome_text != run.outcome.to_string() { p #outcome { (layout::sentence(&run.outcome_text)) } }
        };
    };
    let task = plan.tasks.iter().find(|task| task.run_id.as_ref() == Some(&run.run_id));
    html! {
        p.row { @match task { Some(task) => (plans::state(task)), None => (plans::chips(plan)) } }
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
fn choice(here: &str, action: &str, heading: &str, verb: &str, artifacts: &[&ArtifactView]) -> Markup {
    html! {
        @if !artifacts.is_empty() {
            form id=(action) .stack.ticks method="post" action={ (here) "/" (action) } data-in-place {
                div.row.spread { h2 { (heading) } button.quiet type="button" data-tick-all { "Tick all to " (verb.to_lowercase()) } }
                ul.card.list { @for artifact in artifacts { (row(here, artifact, true)) } }
                (layout::confirm_ticks(action, verb))
            }
        }
    }
}

fn row(here: &str, artifact: &ArtifactView, can_be_ticked: bool) -> Markup {
    let path = net::escape(&artifact.path);
    let description = html! {
        span.stack {
            (layout::path(&artifact.path))
            span.row { (artifact::chips(artifact)) }
            @if !can_be_ticked || artifact.state == State::AwaitingMerge { span.soft { (artifact.evidence.first().map_or("", String::as_str)) } }
        }
    };
    html! {
        li.artifact data-key=(path) {
            @if can_be_ticked { label { (layout::tick_box("artifact", &artifact.path)) (description) } } @else { div { (description) } }
            a href={ (here) "/artifact?path=" (path) } aria-label={ "View " (inline(&artifact.path)) } data-in-place { "View" }
        }
    }
}

fn events(timeline: &[Event]) -> Markup {
    html! {
        ol #timeline .card.timeline reversed {
            @for (number, event) in timeline.iter().enumerate().rev() {
                li data-key=(number) { p { (event.text) } p.soft { (layout::clock(event.at)) } }
            }
        }
    }
}

fn particulars(run: &RunSummary) -> Markup {
    html! {
        dl.card.particulars {
            @if run.condition != DEFAULT_CONDITION { dt { "Goal" } dd.prose { (run.condition) } }
            @if let Some(command) = run.command { dt { "Command" } dd { "It " (command) } }
            @if !run.declared.is_empty() { dt { "Asked for" } @for path in &run.declared { dd { (layout::path(path)) } } }
            @if !run.checks.is_empty() { dt { "Checked by" } @for check in &run.checks { dd { code { (check) } } } }
            @if run.judge.is_none() { dt { "Judge" } dd { "None, so the goal is not judged" } }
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
