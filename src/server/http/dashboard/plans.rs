//! The list of plans, and one plan's tasks.

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Report, State, Status, TaskReport};
use maud::{Markup, html};

use super::layout::{self, Page, chip};
use super::places::Places;
use crate::server::Server;
use crate::server::http::Call;
use crate::server::notices::run_path;

pub fn path(topic: &str) -> String {
    format!("/dashboard/plans/{topic}")
}

pub fn list(server: &Server, call: &Call) -> Result<Page> {
    let plans = server.plans.reports();
    let places = Places::of(plans.iter().map(|plan| &plan.repository));
    let (shown, pages) = layout::paged(&plans, call);
    let content = html! {
        h1 { "Plans" }
        div #plans .stack {
            @if plans.is_empty() { p.card.soft { "None yet. " code { "donegate plan run" } " starts one." } }
            (rows(&Vec::from_iter(shown), &places))
            (pages)
        }
    };
    Ok(Page { title: "Plans".into(), content })
}

pub fn rows(plans: &[&Report], places: &Places) -> Markup {
    html! {
        ul.card.list {
            @for plan in plans {
                li.stack data-key=(plan.topic_id) {
                    a.whole.clamp href=(path(&plan.topic_id)) { "Plan " bdi { (plan.name()) } }
                    p.soft {
                        (layout::folders(&places.name(&plan.repository)))
                        @if plan.ended_at.is_some() { " · ended " } @else { " · started " }
                        (layout::clock(plan.ended_at.unwrap_or(plan.started_at)))
                    }
                    p.row { (chips(plan)) }
                }
            }
        }
    }
}

pub fn draw(server: &Server, call: &Call) -> Result<Page> {
    let plan = server.plans.report(&call.parameter)?;
    let content = html! {
        h1 { (plan.name()) }
        div #plan .stack {
            div.card.stack {
                p.row { (chips(&plan)) }
                @if let Some(reason) = &plan.reason { p { (layout::sentence(reason)) } }
                p.soft { "Tasks land on " code { (plan.branch) } "." }
            }
            @if !plan.unbuilt.is_empty() {
                h2 { "Left unbuilt" }
                ul.card.list {
                    @for path in &plan.unbuilt { li { (layout::path(path)) } }
                    li { a href=(run_path(&plan.topic_id)) { "Read them, or ratify their deferral" } }
                }
            }
            h2 { "Tasks" }
            ul.card.list { @for task in &plan.tasks { li.stack { (row(task)) } } }
        }
    };
    Ok(Page { title: plan.name(), content })
}

pub fn chips(plan: &Report) -> Markup {
    let tone = match plan.status {
        Status::Running => "info",
        Status::Completed => "good",
        Status::Incomplete | Status::Interrupted => "bad",
    };
    html! {
        (chip(tone, plan.status)) " " span.soft { (plan.tally()) }
    }
}

pub fn state(task: &TaskReport) -> Markup {
    let tone = match task.state {
        State::Landed | State::Checked | State::Ticked | State::Cleared => "good",
        State::Running | State::Waiting => "info",
        State::Quarantined | State::Removed => "bad",
        State::Skipped | State::Interrupted | State::Manual | State::Open => "warn",
        State::Pending => "plain",
    };
    chip(tone, task.state)
}

fn row(task: &TaskReport) -> Markup {
    html! {
        p.row.spread { span { b { (task.id) } " " (task.title) } (state(task)) }
        @match &task.run_id {
            Some(run) => p.soft { a href=(run_path(run)) { code { (task.detail()) } } },
            None if task.state == State::Pending || task.state.is_done() => {}
            None => p.soft { (task.detail()) },
        }
        @if !task.output().is_empty() { pre tabindex="0" { (task.output()) } }
        @for (label, value) in task.pointers() { p.soft { (label) ": " code { (value) } } }
    }
}
